"""A sunder driver for NATS JetStream, which speaks the text protocol itself so that nothing is sent twice.

Each element is a message on a subject of its own, so the stream's list of subjects is the set.
"""

import json
import secrets
import socket
import sys
import time
from typing import Any

Json = dict[str, Any]

STREAM = {"name": "ELEMENTS", "subjects": ["elements.>", "probe"], "num_replicas": 3, "storage": "file"}


class NotDelivered(Exception):
    """No server took the request."""


class Connection:
    def __init__(self, address: str, timeout: float) -> None:
        self.inbox, self.sent = "_INBOX." + secrets.token_hex(8), 0
        try:
            self.socket = socket.create_connection((address, 4222), timeout)
            self.lines = self.socket.makefile("rb")
            if not self.lines.readline().startswith(b"INFO"):
                raise ConnectionError("the server did not greet")
            options = json.dumps({"verbose": False, "headers": True, "no_responders": True})
            self.socket.sendall(f"CONNECT {options}\r\nSUB {self.inbox}.* 1\r\n".encode())
        except OSError as error:
            raise NotDelivered(str(error)) from error

    def request(self, subject: str, body: str, deadline: float) -> Json:
        self.sent += 1
        reply_to = f"{self.inbox}.{self.sent}"
        self.socket.sendall(f"PUB {subject} {reply_to} {len(body)}\r\n{body}\r\n".encode())
        while True:
            self.socket.settimeout(max(deadline - time.monotonic(), 0.001))
            match self.lines.readline().decode().split():
                case []:
                    raise ConnectionError("the server hung up")
                case ["PING"]:
                    self.socket.sendall(b"PONG\r\n")
                case ["MSG" | "HMSG", to, *_, size]:
                    payload = self.lines.read(int(size) + 2)
                    if to == reply_to:
                        return parse(payload)


def parse(payload: bytes) -> Json:
    if payload.startswith(b"NATS/1.0 503"):
        raise NotDelivered("nobody listens on the subject")
    if not payload.endswith(b"}\r\n"):
        raise ConnectionError("the answer was cut short")
    answer: Json = json.loads(payload)
    if "error" in answer:
        raise ConnectionError(answer["error"].get("description"))
    return answer


class Client:
    def __init__(self) -> None:
        self.connection: Connection | None = None
        self.address, self.deadline = "", 0.0

    def ask(self, subject: str, body: Json | None = None) -> Json:
        """After an error the connection is not used again."""
        connection = self.connection or Connection(self.address, max(self.deadline - time.monotonic(), 0.001))
        self.connection = None
        answer = connection.request(subject, json.dumps(body or {}), self.deadline)
        self.connection = connection
        return answer

    def serve(self) -> None:
        try:
            self.ask("probe")
        except NotDelivered:
            # The views need the stream, so it cannot wait for a setup request. To create it again changes nothing.
            self.ask("$JS.API.STREAM.CREATE.ELEMENTS", STREAM)
            raise

    def view(self) -> Json:
        """The stream's leader answers, whichever server is asked."""
        group = self.ask("$JS.API.STREAM.INFO.ELEMENTS")["cluster"]
        if "leader" not in group:
            raise NotDelivered("the stream has no leader")
        members = [{"name": group["leader"]}]
        for replica in group.get("replicas", []):
            members.append({"name": replica["name"], "status": "down" if replica.get("offline") else "alive"})
        return {"members": members, "leader": group["leader"]}

    def elements(self, key: str) -> Json:
        info = self.ask("$JS.API.STREAM.INFO.ELEMENTS", {"subjects_filter": f"elements.{key}.*"})
        leader = info["cluster"].get("leader")
        if not leader:
            raise NotDelivered("the stream has no leader")
        subjects = info["state"].get("subjects") or {}
        found = [subject.rsplit(".", 1)[1] for subject, count in subjects.items() for _ in range(count)]
        return {"value": found, "served_by": leader, "detail": f"up to sequence {info['state']['last_seq']}"}

    def answer(self, request: Json) -> Json:
        self.address, self.deadline = request["address"], time.monotonic() + 0.9 * request["timeout"]
        match request["f"]:
            case "view":
                return self.view()
            case "elements":
                return self.elements(request["key"])
            case "add":
                stored = self.ask(f"elements.{request['key']}.{request['value']}")
                return {"detail": f"sequence {stored['seq']}"}
        self.serve()
        return {}


def main() -> None:
    client = Client()
    for line in sys.stdin:
        request = json.loads(line)
        try:
            answer = client.answer(request) | {"outcome": "ok"}
        except NotDelivered as error:
            answer = {"outcome": "fail", "error": str(error)}
        except OSError as error:
            answer = {"outcome": "unknown", "error": str(error)}
        print(json.dumps(answer | {"id": request["id"]}), flush=True)


if __name__ == "__main__":
    main()

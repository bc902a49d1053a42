"""A sunder driver for Redis Sentinel: one JSON request a line in, one answer a line out.

It behaves as Sentinel's clients do: it asks its own node's Sentinel who the
master is, and sends the command there.
"""
import json
import socket
import sys
from typing import Any, BinaryIO

Address = tuple[str, int]

REDIS, SENTINEL = 6379, 26379
connections: dict[Address, tuple[socket.socket, BinaryIO]] = {}


class Refused(Exception):
    """The command surely did not happen."""


def parse(stream: BinaryIO) -> Any:
    """Reads one reply: a string, or a list of replies, as the command decides."""
    line = stream.readline()
    if not line.endswith(b"\r\n"):
        raise ConnectionError("the connection was closed")
    kind, rest = line[:1], line[1:-2].decode()
    if kind == b"-":
        raise Refused(rest)
    if kind == b"*":
        return [parse(stream) for _ in range(int(rest))]
    if kind == b"$" and int(rest) >= 0:
        return stream.read(int(rest) + 2)[:-2].decode()
    return rest


def send(address: Address, timeout: float, *words: str) -> Any:
    """Sends a command once. After an error the connection is dropped, and the command is not repeated."""
    try:
        if address not in connections:
            connection = socket.create_connection(address, timeout)
            connections[address] = connection, connection.makefile("rb")
        connection, stream = connections[address]
        connection.settimeout(timeout)
        connection.sendall(" ".join(words).encode() + b"\r\n")
        return parse(stream)
    except OSError:
        if address in connections:
            connection, stream = connections.pop(address)
            stream.close()
            connection.close()
        raise


def fields(flat: list[str]) -> dict[str, str]:
    return dict(zip(flat[::2], flat[1::2]))


def handle(request: dict[str, Any]) -> dict[str, Any]:
    def sentinel(question: str) -> Any:
        try:
            return send((request["address"], SENTINEL), request["timeout"], "SENTINEL", question, "main")
        except OSError as error:
            raise Refused(f"no answer from the Sentinel: {error}")

    def master(*words: str) -> Any:
        return send((sentinel("get-master-addr-by-name")[0], REDIS), request["timeout"], *words)

    if request["f"] == "view":
        members = [{"address": request["address"]}]
        for peer in map(fields, sentinel("sentinels")):
            members.append({"address": peer["ip"], "status": "down" if "s_down" in peer["flags"] else "alive"})
        leader = fields(sentinel("master"))
        return {"members": members, "leader": leader["ip"], "term": leader["config-epoch"]}
    if request["f"] == "elements":
        return {"value": master("SMEMBERS", request["key"])}
    if request["f"] == "add":
        master("SADD", request["key"], request["value"])
    elif request["f"] == "serve":
        master("SET", "probe", "1")
    else:
        raise ValueError(f"unknown request {request['f']}")
    return {}


for text in sys.stdin:
    asked = json.loads(text)
    try:
        answer = {"outcome": "ok", **handle(asked)}
    except Refused as refusal:
        answer = {"outcome": "fail", "error": str(refusal)}
    except OSError as failure:
        answer = {"outcome": "unknown", "error": str(failure)}
    print(json.dumps({"id": asked["id"], **answer}), flush=True)

"""A sunder driver for PostgreSQL under Patroni.

A node's Patroni names the primary, and SQL goes there. The connection is kept until a statement fails.
"""

import json
import select
import sys
import time
from typing import Any
from urllib.request import urlopen

import psycopg2
from psycopg2.extensions import POLL_OK, POLL_READ, connection, set_wait_callback

Json = dict[str, Any]


class NotSent(Exception):
    """No primary could be reached, so the statement certainly did not run."""


class Client:
    def __init__(self) -> None:
        self.primary: connection | None = None
        self.address = ""
        self.host = ""
        self.deadline = 0.0
        # Without this, libpq would wait for a paused server for ever.
        set_wait_callback(self.wait)

    def time_left(self) -> float:
        left = self.deadline - time.monotonic()
        if left <= 0:
            raise TimeoutError("no answer in time")
        return left

    def wait(self, conn: connection) -> None:
        while (state := conn.poll()) != POLL_OK:
            poller = select.poll()
            poller.register(conn, select.POLLIN if state == POLL_READ else select.POLLOUT)
            while not poller.poll(1000 * self.time_left()):
                pass

    def members(self) -> list[Json]:
        with urlopen(f"http://{self.address}:8008/cluster", timeout=self.time_left()) as response:
            members: list[Json] = json.load(response)["members"]
            return members

    def connect(self) -> connection:
        try:
            hosts = [m["host"] for m in self.members() if m["role"] == "leader"]
            if not hosts:
                raise NotSent("Patroni knows no leader")
            self.host = hosts[0]
            conn = psycopg2.connect(host=self.host, user="postgres", sslmode="disable", target_session_attrs="primary")
        except (OSError, psycopg2.Error) as error:
            raise NotSent(str(error)) from error
        conn.autocommit = True
        return conn

    def execute(self, statement: str, *parameters: str) -> list[str]:
        """Runs one statement, and returns the first column of its result."""
        conn, self.primary = self.primary or self.connect(), None
        with conn.cursor() as cursor:
            cursor.execute(statement, parameters)
            self.primary = conn
            return [row[0] for row in cursor] if cursor.description else []

    def set_up(self) -> None:
        """Creates the table, and fails until every standby has it, so that sunder asks again.

        Patroni calls a standby running before it streams, so an early failover could lose the table.
        """
        self.execute("CREATE TABLE IF NOT EXISTS elements (key text, value text)")
        position = self.execute("SELECT pg_current_wal_flush_lsn()")[0]
        standbys = {m["name"] for m in self.members() if m["role"] != "leader"}
        caught_up = "SELECT application_name FROM pg_stat_replication WHERE flush_lsn >= %s"
        if behind := standbys.difference(self.execute(caught_up, position)):
            raise TimeoutError(f"the table has not reached {', '.join(sorted(behind))}")

    def view(self) -> Json:
        view: Json = {"members": []}
        for m in self.members():
            status = "alive" if m["state"] in ("running", "streaming") else "joining"
            view["members"].append({"name": m["name"], "address": m["host"], "status": status})
            if m["role"] == "leader":
                view["leader"] = m["name"]
        return view

    def answer(self, request: Json) -> Json:
        self.address, self.deadline = request["address"], time.monotonic() + 0.9 * request["timeout"]
        match request["f"]:
            case "view":
                return self.view()
            case "serve":
                self.execute("CREATE TABLE IF NOT EXISTS probe ()")
            case "setup":
                self.set_up()
            case "add":
                insert = "INSERT INTO elements VALUES (%s, %s) RETURNING pg_current_wal_insert_lsn()"
                position = self.execute(insert, request["key"], request["value"])[0]
                return {"served_by": self.host, "detail": f"LSN {position}"}
            case "elements":
                elements = self.execute("SELECT value FROM elements WHERE key = %s", request["key"])
                return {"value": elements, "served_by": self.host}
        return {}


def main() -> None:
    client = Client()
    for line in sys.stdin:
        request = json.loads(line)
        try:
            answer = client.answer(request) | {"outcome": "ok"}
        except NotSent as error:
            answer = {"outcome": "fail", "error": str(error)}
        except (OSError, psycopg2.Error) as error:
            answer = {"outcome": "unknown", "error": str(error)}
        print(json.dumps(answer | {"id": request["id"]}), flush=True)


if __name__ == "__main__":
    main()

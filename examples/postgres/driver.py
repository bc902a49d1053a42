"""A sunder driver for PostgreSQL: one JSON request a line in, one answer a line out."""
import json
import select
import sys
import time
from typing import Any, NotRequired, TypedDict

import psycopg2
from psycopg2 import extensions

# An operation is ["r", key, None], whose answer has the list in place of None, or ["append", key, element].
Operation = tuple[str, str, int | list[int] | None]

READ = "select elements from lists where key = %s"
APPEND = """insert into lists values (%s, array[%s])
            on conflict (key) do update set elements = lists.elements || excluded.elements"""


class Request(TypedDict):
    id: int
    timeout: float
    f: str
    node: str
    address: str
    settings: dict[str, str]
    txn: NotRequired[list[Operation]]


class Aborted(Exception):
    """The transaction surely did not commit."""


class Client:
    """One connection, which is dropped after any error but a conflict."""

    def __init__(self) -> None:
        self.connection: extensions.connection | None = None
        self.deadline = 0.0
        # A paused server never answers, and psycopg2 has no time-out of its own for that.
        extensions.set_wait_callback(self.wait)

    def wait(self, connection: extensions.connection) -> None:
        while (state := connection.poll()) != extensions.POLL_OK:
            reading, writing = ([connection], []) if state == extensions.POLL_READ else ([], [connection])
            if not any(select.select(reading, writing, [], max(0, self.deadline - time.monotonic()))):
                raise TimeoutError("no answer in time")

    def begin(self, request: Request) -> extensions.connection:
        self.deadline = time.monotonic() + request["timeout"]
        if self.connection is None:
            self.connection = psycopg2.connect(host=request["address"], user="postgres", sslmode="disable", gssencmode="disable")
            self.connection.set_session(isolation_level=request["settings"]["isolation"].replace("-", " "))
        return self.connection

    def transact(self, request: Request, operations: list[Operation]) -> list[Operation]:
        """Runs the operations once, and returns them with what they read."""
        committing = False
        try:
            connection = self.begin(request)
            # This ends with a rollback if a statement fails.
            with connection, connection.cursor() as cursor:
                done = [execute(cursor, operation) for operation in operations]
                committing = True
            return done
        except extensions.TransactionRollbackError as conflict:
            raise Aborted(first_line(conflict)) from conflict
        except (OSError, psycopg2.Error) as error:
            if self.connection is not None:
                self.connection.close()
                self.connection = None
            if committing:
                raise
            raise Aborted(first_line(error)) from error


def execute(cursor: extensions.cursor, operation: Operation) -> Operation:
    f, key, element = operation
    if f == "append":
        cursor.execute(APPEND, (key, element))
        return operation
    cursor.execute(READ, (key,))
    row = cursor.fetchone()
    return f, key, row[0] if row else []


def first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]


def handle(client: Client, request: Request) -> dict[str, Any]:
    if request["f"] == "txn":
        return {"txn": client.transact(request, request["txn"])}
    if request["f"] not in ("serve", "view"):
        raise ValueError(f"unknown request {request['f']}")
    # A single server is a member for as long as it answers.
    client.transact(request, [("r", "probe", None)])
    return {"members": [{"name": request["node"]}]}


def main() -> None:
    client = Client()
    for line in sys.stdin:
        request: Request = json.loads(line)
        try:
            answer = {"outcome": "ok", **handle(client, request)}
        except Aborted as abort:
            answer = {"outcome": "fail", "error": str(abort)}
        except (OSError, psycopg2.Error) as error:
            answer = {"outcome": "unknown", "error": first_line(error)}
        print(json.dumps({"id": request["id"], **answer}), flush=True)


if __name__ == "__main__":
    main()

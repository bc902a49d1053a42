#!/usr/bin/python3
"""A stand-in for the servers and the driver of shop.yaml."""

import json
import os
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import urlopen

MEMBERS = [{"name": "front-1", "role": "front", "first": True}, {"name": "front-2", "role": "front"}, {"name": "store", "role": "store"}]
sets = None


def ask(host, path):
    with urlopen(f"http://{host}:8080{path}", data=b"", timeout=1) as response:
        return json.load(response)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        global sets
        _, what, *rest = self.path.split("/")
        if sys.argv[1] == "front":
            answer = ask("store", self.path)
        elif what == "create":
            answer = sets = {}
        elif what == "members":
            answer = MEMBERS
        else:
            answer = sets.setdefault(rest[0], [])
            answer.extend(filter(None, rest[1:]))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    do_POST = do_GET

    def log_message(self, *_):
        pass


if sys.argv[1] != "driver":
    print("as", os.getuid(), "at", sys.argv[2:], "with", os.getenv("SHOP_PASSWORD"), flush=True)
    ThreadingHTTPServer(("", 8080), Handler).serve_forever()
for line in sys.stdin:
    r = json.loads(line)
    try:
        told = {"outcome": "ok", "value": ask(r["node"], f"/set/{r['key']}/{r['value']}")}
    except (OSError, ValueError) as error:
        told = {"outcome": "unknown", "error": str(error)}
    print(json.dumps(told | {"id": r["id"], "served_by": "store", "detail": f"swordfish {os.getenv('SUNDER_SUDO_PASSWORD')}"}), flush=True)

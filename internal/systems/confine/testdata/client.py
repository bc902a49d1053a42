"""A stand-in driver. Its argument is a port on loopback at which the test listens, outside the run."""
import asyncio
import socket
import sys
import threading

outside = ("127.0.0.1", int(sys.argv[1]))


def by_name():
    with socket.create_connection(("db-1", 80)) as s:
        print("by name:", s.makefile().readline().strip(), "as", s.getpeername())


async def without_blocking():
    reader, _ = await asyncio.open_connection("127.0.0.8", 80)
    print("without blocking:", (await reader.readline()).decode().strip())


thread = threading.Thread(target=by_name)
thread.start()
thread.join()
asyncio.run(without_blocking())

for what, attempt in {
    "unknown name": lambda: socket.getaddrinfo("nobody.invalid", 80),
    "other port": lambda: socket.create_connection(outside),
}.items():
    try:
        attempt()
        print(what + ": reached")
    except OSError as e:
        print(what + ":", type(e).__name__)

for send in (
    lambda s: s.sendto(b"escaped", outside),
    lambda s: s.sendmsg([b"escaped"], [], 0, outside),
    lambda s: (s.connect(outside), s.send(b"escaped")),
):
    try:
        send(socket.socket(socket.AF_INET, socket.SOCK_DGRAM))
    except OSError:
        pass

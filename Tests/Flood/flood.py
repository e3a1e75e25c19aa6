"""flood.py [SECONDS] floods each shipped gateway at 100% enforcement. No unverified request may reach the backend.

The gateways are set to serve whatever they take for an outage, which shows any that a flood can mislead. Everything is
on loopback.
"""

import asyncio
import collections
import contextlib
import json
import os
import resource
import signal
import subprocess
import sys

from attacks import Attacks, ask
from gateways import Phone, connect
from shipped import GATEWAYS, ports_of, running_gateway
from subjects import ATTESTD, development_server


class Backend:
    """It counts the requests that reach it, by whether attestd has verified them."""

    def __init__(self):
        self.arrivals = collections.Counter()

    async def serve(self, reader, writer):
        with contextlib.closing(writer), contextlib.suppress(OSError, asyncio.IncompleteReadError):
            head = await reader.readuntil(b"\r\n\r\n")
            self.arrivals[b"\r\nattestd-verified: true\r\n" in head.lower()] += 1
            writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")


async def stall_redis(pid):
    """While Redis is paused, calls pile up in attestd, so that even a small machine can reach its bounds."""
    while True:
        await asyncio.sleep(2)
        os.kill(pid, signal.SIGSTOP)
        try:
            await asyncio.sleep(0.7)
        finally:
            os.kill(pid, signal.SIGCONT)


def count_overloaded(server):
    status = json.loads(subprocess.check_output([ATTESTD, "rollout", "status", "--json", "--address", server.address]))
    return sum(row["count"] for row in status["outcomes"] if row["reason"] == "OVERLOADED")


async def browse(port, phone):
    while True:
        await ask(port, "GET", "/feed", phone.with_token)
        await asyncio.sleep(0.1)


async def flood(name, seconds):
    """Returns what went wrong, if anything."""
    backend = Backend()
    listener = await asyncio.start_server(backend.serve, "127.0.0.1", 0, backlog=4096)
    with contextlib.closing(listener), development_server() as server:
        ports = ports_of(listener.sockets[0].getsockname()[1], server.address, server.http_address)
        gateway = GATEWAYS[name]
        with running_gateway(gateway, ports, gateway.to_serve_when_down) as port, connect(port) as connection:
            phone = Phone(server, connection)
            attacks = Attacks(port, phone, speaks_http2=name == "Envoy")
            tasks = [*attacks.all(), browse(port, phone), stall_redis(server.redis_pid)]
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(asyncio.gather(*tasks), seconds)
            # An honest app gets in again, once the gateway has worked off what the flood left.
            await asyncio.sleep(2)
            recovery = await ask(port, "GET", "/feed", phone.with_token)
            unverified, verified = backend.arrivals[False], backend.arrivals[True]
            print(f"{name}: {unverified} unverified and {verified} verified arrivals", flush=True)
            print(f"  {count_overloaded(server):,} verdicts were OVERLOADED; {attacks.summary()}", flush=True)

            # This shows that the backend would have noticed an unverified request.
            os.kill(server.pid, signal.SIGTERM)
            await asyncio.sleep(3)
            await ask(port, "GET", "/pay", {})
    if unverified:
        return f"{unverified} unverified requests reached the backend"
    if recovery != "200":
        return f"an honest request got {recovery} after the flood"
    if gateway.to_serve_when_down and not backend.arrivals[False]:
        return "a request that was served unchecked went unnoticed"
    return None


def main():
    seconds = float(sys.argv[1]) if len(sys.argv) > 1 else 30
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    problems = []
    for name, gateway in GATEWAYS.items():
        if not gateway.is_installed:
            print(f"{name}: not installed")
        elif problem := asyncio.run(flood(name, seconds)):
            problems.append(f"{name}: {problem}")
    sys.exit("\n".join(problems) or None)


if __name__ == "__main__":
    main()

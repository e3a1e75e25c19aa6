"""Starts what is measured, on loopback, and runs attestd bench against it."""

import contextlib
import json
import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Figures = dict[str, Any]
ATTESTD = os.environ.get("ATTESTD", str(Path(__file__).parent.parent / ".build/release/attestd"))
CORES = len(os.sched_getaffinity(0))


def bench(line: str) -> Figures:
    print(f"attestd bench {line}", file=sys.stderr)
    done = subprocess.run([ATTESTD, "bench", "--json", *line.split()], capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    figures: Figures = json.loads(done.stdout)
    return figures


def p384_verification_us() -> float:
    """With every core busy, as they are under load."""
    command = ["openssl", "speed", "-mr", "-seconds", "1", "ecdsap384"]
    runs = [subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) for _ in range(CORES)]
    rates = [float(row.split(b":")[-1]) for run in runs for row in run.communicate()[0].split() if b"+F4:" in row]
    return 1e6 * len(rates) / sum(rates)


@contextlib.contextmanager
def baseline() -> Iterator[str]:
    """Gives bench's flags for it. Its Redis has the settings of attestd's private one."""
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:

        def start(*command: str, until: bytes) -> None:
            process = stack.enter_context(subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE))
            stack.callback(process.terminate)
            if not any(until in line.lower() for line in process.stdout or []):
                raise SystemExit(f"{command[0]} did not start")

        made = subprocess.run([ATTESTD, "simulate", "authority"], cwd=folder, capture_output=True, check=True)
        files = {name: str(Path(folder, path)) for name, path in json.loads(made.stdout).items()}
        redis_flags = ["--port", "0", "--unixsocket", "redis.sock", "--save", "", "--appendonly", "yes"]
        start("redis-server", *redis_flags, until=b"ready to accept")
        with socket.create_server(("127.0.0.1", 0)) as probe:
            address = f"127.0.0.1:{probe.getsockname()[1]}"
        script, app_id = str(Path(__file__).with_name("baseline.py")), "ABCDE12345.com.example.demo"
        for _ in range(CORES):
            start(sys.executable, script, address, "redis.sock", app_id, files["roots_file"], until=b"listening")
        yield f"--address {address} --authority {files['authority_file']} --app-id {app_id}"

"""Starts what is measured, on loopback, and runs attestd bench against it."""

import contextlib
import http.client
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

Figures = dict[str, Any]
REPOSITORY = Path(__file__).resolve().parent.parent
ATTESTD = os.environ.get("ATTESTD", str(REPOSITORY / ".build/release/attestd"))
APP_ID = "ABCDE12345.com.example.demo"
CORES = len(os.sched_getaffinity(0))


@dataclass
class DevelopmentServer:
    folder: Path
    address: str
    http_address: str
    api_address: str
    pid: int

    @property
    def redis_socket(self) -> Path:
        return self.folder / ".attestd-dev/data/redis.sock"

    @property
    def debug_secret(self) -> str:
        return (self.folder / ".attestd-dev/debug-secret").read_text()

    @property
    def bench_flags(self) -> str:
        authority = self.folder / ".attestd-dev/authority.pem"
        return f"--address {self.address} --authority {authority} --server-pid {self.pid} --redis-pid {self.redis_pid}"

    @property
    def redis_pid(self) -> int:
        """Its private Redis is its only child."""
        children = (file.read_text() for file in Path(f"/proc/{self.pid}/task").glob("*/children"))
        return int("".join(children))


def bench(line: str) -> Figures:
    print(f"attestd bench {line}", file=sys.stderr)
    done = subprocess.run([ATTESTD, "bench", "--json", *line.split()], capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    print(done.stdout, end="", file=sys.stderr)
    figures: Figures = json.loads(done.stdout)
    return figures


def redis_at(socket: Path, commands: str) -> str:
    return subprocess.run(
        ["redis-cli", "-s", socket], input=commands, capture_output=True, text=True, check=True
    ).stdout


def redis_figure(socket: Path, name: str) -> int:
    return int(re.findall(rf"(?m)^{name}:(\d+)", redis_at(socket, "INFO"))[0])


def peak_bytes(pid: int) -> int:
    """It is 0 for a process that has ended."""
    match = re.search(r"VmHWM:\s+(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    return 1024 * int(match[1]) if match else 0


def call_each(server: DevelopmentServer, method: str, requests: Iterable[dict[str, Any]]) -> list[Any]:
    answers = []
    with contextlib.closing(http.client.HTTPConnection(server.api_address, timeout=10)) as connection:
        for request in requests:
            body = json.dumps({"app": "demo"} | request).encode()
            connection.request("POST", f"/attestd.v1.{method}", body, {"Content-Type": "application/json"})
            response = connection.getresponse()
            answers.append(json.load(response))
            if response.status != 200:
                raise SystemExit(f"{method} failed: {answers[-1]}")
    return answers


def p384_verification_us() -> float:
    """With every core busy, as they are under load."""
    command = ["openssl", "speed", "-mr", "-seconds", "1", "ecdsap384"]
    runs = [subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) for _ in range(CORES)]
    rates = [float(row.split(b":")[-1]) for run in runs for row in run.communicate()[0].split() if b"+F4:" in row]
    return 1e6 * len(rates) / sum(rates)


@contextlib.contextmanager
def running(command: list[str], folder: Path, until: str) -> Iterator[tuple[int, str]]:
    """Waits for a line of output that has the text, and gives the process's identifier and that line."""
    log = folder / f"{Path(command[0]).name}.log"
    with log.open("w") as output, subprocess.Popen(command, cwd=folder, stdout=output, stderr=output) as process:
        try:
            while not (line := next((line for line in log.read_text().splitlines() if until in line.lower()), None)):
                if process.poll() is not None:
                    raise SystemExit(f"{command[0]} did not start: {log.read_text()}")
                time.sleep(0.02)
            yield process.pid, line
        finally:
            process.terminate()


@contextlib.contextmanager
def development_server(
    server_settings: dict[str, Any] | None = None, /, **app_settings: Any
) -> Iterator[DevelopmentServer]:
    """It and its app are those of serve --dev, with these changes."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with running([ATTESTD, "serve", "--dev", "--listen", "127.0.0.1:0"], folder, until="listening on"):
            file = folder / ".attestd-dev/attestd.yaml"
            settings = yaml.safe_load(file.read_text())
        # The stand-in for Apple has ended with that server.
        del settings["apps"][0]["apple"]
        settings["apps"][0] |= app_settings
        file.write_text(json.dumps(settings | (server_settings or {})))
        with running([ATTESTD, "serve", "--config", str(file)], folder, until='"listening"') as (pid, line):
            entry = json.loads(line)
            yield DevelopmentServer(folder, entry["address"], entry["http"], entry["api"], pid)


@contextlib.contextmanager
def baseline() -> Iterator[str]:
    """Gives bench's flags for it. Its Redis has the settings of attestd's private one."""
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as stack:
        folder = Path(name)
        made = subprocess.run([ATTESTD, "simulate", "authority"], cwd=folder, capture_output=True, check=True)
        files = {name: str(folder / path) for name, path in json.loads(made.stdout).items()}
        redis = ["redis-server", "--port", "0", "--unixsocket", "redis.sock", "--save", "", "--appendonly", "yes"]
        redis_pid, _ = stack.enter_context(running(redis, folder, until="ready to accept"))
        server = [str(REPOSITORY / ".build/go/baseline"), "-app-id", APP_ID, "-roots", files["roots_file"]]
        server_pid, welcome = stack.enter_context(running(server, folder, until="listening on"))
        yield (
            f"--address {welcome.split()[-1]} --authority {files['authority_file']} --app-id {APP_ID} "
            f"--server-pid {server_pid} --redis-pid {redis_pid}"
        )

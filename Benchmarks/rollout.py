"""Takes an app from 0 to 100% behind the shipped nginx, under honest phones with the JavaScript client."""

import contextlib
import json
import os
import signal
import subprocess
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from shipped import GATEWAYS, ports_of, running_gateway
from subjects import APP_ID, ATTESTD, DevelopmentServer, development_server

RESTART_REDIS = "restart Redis"
# Phones that were told to wait for many minutes are enforced seconds later.
STEPS = [
    "set --admit-percent 25",
    "pause",
    "set --admissions-per-second 90 --admit-percent 100",
    "set --enforce-percent 5",
    "set --enforce-percent 50",
    "set --enforce-percent 100",
    RESTART_REDIS,
]
# Once Redis is back, servers take half a second to end the era. App-Attest-Stale-For then leaves a second's margin, and
# is rounded down. Until it shows that no copy was served, a payment with an older challenge cannot be signed again.
SECONDS_OF_DOUBT = 2.5


@dataclass
class RolloutRun:
    results: Counter[str] = field(default_factory=Counter)
    # By the advice that came with them.
    denials_in_the_outage: Counter[str] = field(default_factory=Counter)
    denials_outside_the_outage: Counter[str] = field(default_factory=Counter)
    sent_again: int = 0
    served_twice: int = 0
    longest_seconds: float = 0

    def count(self, line: dict[str, Any], outage: tuple[float, float]) -> None:
        if "event" in line:
            self.sent_again += 1
            return
        self.results[line["result"]] += 1
        self.longest_seconds = max(self.longest_seconds, line["endedAt"] - line["startedAt"])
        if line["result"] in ("verified", "allowed"):
            return
        met_outage = outage[0] <= line["endedAt"] and line["startedAt"] <= outage[1]
        denials = self.denials_in_the_outage if met_outage else self.denials_outside_the_outage
        denials[f"{'a payment' if line['isPayment'] else 'the feed'} with {line['advice'] or 'no advice'}"] += 1


@contextlib.contextmanager
def recording_backend(arrivals: Counter[str]) -> Iterator[int]:
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            arrivals[self.path] += 1
            self.send_response(204)
            self.end_headers()

        do_POST = do_GET

        def log_message(self, *_: Any) -> None:
            pass

    class Backend(ThreadingHTTPServer):
        request_queue_size = 1024

    with Backend(("127.0.0.1", 0), Handler) as backend:
        threading.Thread(target=backend.serve_forever, args=[0.02]).start()
        try:
            yield backend.server_port
        finally:
            backend.shutdown()


def take_steps(server: DevelopmentServer, seconds_for_each: float) -> tuple[float, float]:
    """Returns when the outage began and ended."""
    killed_at = 0.0
    for step in STEPS:
        time.sleep(seconds_for_each)
        if step == RESTART_REDIS:
            killed_at = time.time()
            os.kill(server.redis_pid, signal.SIGKILL)
        else:
            subprocess.run(
                [ATTESTD, "rollout", *step.split(), "--address", server.address], check=True, capture_output=True
            )
    while subprocess.run([ATTESTD, "keys", "list", "--address", server.address], capture_output=True).returncode:
        time.sleep(0.05)
    back_at = time.time()
    time.sleep(SECONDS_OF_DOUBT + 2 * seconds_for_each)
    return killed_at, back_at + SECONDS_OF_DOUBT


def simulate_rollout(phones: int, seconds_for_each_step: float, seed: int) -> RolloutRun:
    arrivals: Counter[str] = Counter()
    with (
        development_server(counter_window=64, policy={"admit_percent": 0, "enforce_percent": 0}) as server,
        recording_backend(arrivals) as backend,
        running_gateway(GATEWAYS["nginx"], ports_of(backend, server.address, server.http_address)) as port,
        tempfile.TemporaryFile("w+") as lines,
    ):
        variables = {"ORIGIN": f"http://127.0.0.1:{port}", "APP_ID": APP_ID, "SECRET": server.debug_secret}
        variables |= {"PHONES": f"{phones}", "SEED": f"{seed}", "SECONDS": f"{len(STEPS) * seconds_for_each_step}"}
        command = ["node", "--experimental-global-webcrypto", str(Path(__file__).with_suffix(".mjs"))]
        with subprocess.Popen(command, env=os.environ | variables, stdin=subprocess.PIPE, stdout=lines) as node:
            outage = take_steps(server, seconds_for_each_step)
        if node.returncode:
            raise SystemExit("the phones failed")
        run = RolloutRun(served_twice=sum(count > 1 for count in arrivals.values()))
        lines.seek(0)
        for line in lines:
            run.count(json.loads(line), outage)
        return run

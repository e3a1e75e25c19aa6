"""Times every flow that touches all of one subject's keys or links, at one size and at ten times that."""

import contextlib
import json
import re
import subprocess
import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field

from pruning import idle_key_rows
from subjects import ATTESTD, DevelopmentServer, call_each, development_server, redis_at

KEYS, INSTALLATIONS, ACCOUNTS = 7000, 200, 300


@dataclass
class FlowTimes:
    seconds: dict[str, float] = field(default_factory=dict)
    longest_command_seconds: float = 0

    @contextlib.contextmanager
    def timing(self, flow: str) -> Iterator[None]:
        began = time.monotonic()
        yield
        self.seconds[flow] = time.monotonic() - began


def time_flows(scale: int) -> FlowTimes:
    times = FlowTimes()
    with development_server() as server:
        redis_at(server.redis_socket, "CONFIG SET latency-monitor-threshold 1")
        time_flows_over_keys(server, KEYS * scale, times)
        time_flows_over_links(server, scale, times)
        latest = redis_at(server.redis_socket, "LATENCY LATEST")
        longest = re.findall(r"(?m)^(?:fast-)?command\n\d+\n\d+\n(\d+)", latest)
        times.longest_command_seconds = max(map(int, longest), default=0) / 1000
    return times


def keys(server: DevelopmentServer, *words: str, rows: str = "") -> dict[str, int]:
    command = [ATTESTD, "keys", *words, "--json", "--address", server.address]
    summary: dict[str, int] = json.loads(subprocess.check_output(command, input=rows, text=True))
    return summary


def time_flows_over_keys(server: DevelopmentServer, count: int, times: FlowTimes) -> None:
    rows = "".join(idle_key_rows(["many"] * count))
    for flow in ("Importing its keys", "Importing them again"):
        with times.timing(flow):
            keys(server, "import", "-", rows=rows)
    with times.timing("A hundred calls of `Evaluate`"):
        call_each(server, "AppAttestService/Evaluate", [{"subject": "many"}] * 100)
    for flow, command in (("Explaining", "explain"), ("Blocking", "block"), ("Unblocking", "unblock")):
        with times.timing(flow):
            keys(server, command, "many")
    with times.timing("Pruning"):
        pruned = keys(server, "prune", "--idle", "730d", "--yes")
    keys(server, "import", "-", rows=rows)
    with times.timing("Erasing"):
        erased = keys(server, "delete", "many")
    if (pruned["deleted_keys"], erased["deleted_keys"]) != (count, count):
        raise SystemExit(f"the counts are not true: {pruned}, {erased}")


def time_flows_over_links(server: DevelopmentServer, scale: int, times: FlowTimes) -> None:
    keys(server, "block", "mallory")
    links = ({"subject": f"installation:{uuid.uuid4()}", "account": "mallory"} for _ in range(INSTALLATIONS * scale))
    call_each(server, "AppAttestService/LinkAccount", links)
    with times.timing("Unblocking an account's installations"):
        keys(server, "unblock", "mallory")

    shared = f"installation:{uuid.uuid4()}"

    def block_through_shared(numbers: range) -> None:
        for number in numbers:
            call_each(server, "AppAttestService/LinkAccount", [{"subject": shared, "account": f"user-{number}"}])
            call_each(server, "KeyService/BlockSubject", [{"subject": f"user-{number}"}])

    block_through_shared(range(ACCOUNTS * scale))
    with times.timing("Twenty more blocks through a shared installation"):
        block_through_shared(range(-20, 0))

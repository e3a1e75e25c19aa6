"""What quotas cost in CPU time and in Redis's memory."""

import hashlib
import json
import subprocess
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from cluster import server_on_cluster
from subjects import ATTESTD, Figures, bench, development_server, redis_figure

PAIRS_OF_RUNS = 9
BRIEF = "--keys 500 --rounds 1 --duration 1s"
QUOTAS = [
    {"name": "daily", "limit": 10**9, "window": "1d"},
    {"name": "tiered", "limit": 10**9, "window": "1d", "tiers": {"plus": 10**10}},
    {"name": "budget", "per": "app", "limit": 10**12, "window": "month"},
]


@dataclass
class MemoryRun:
    bytes_for_each: float
    seconds_to_import: float
    seconds_to_export: float


def settings(charged: list[str]) -> dict[str, Any]:
    actions = [{"name": "pay", "quotas": charged}, {"name": "feed", "accepts_tokens": True, "quotas": charged}]
    return {"quotas": QUOTAS, "actions": actions}


def pairs(workload: str, charged: list[str], uses_vectors: bool = True) -> list[tuple[Figures, Figures]]:
    """Each has a run of an app without quotas, and one in which the action has these."""
    common = {"vector_signatures": uses_vectors}
    with development_server(common) as plain, development_server(common, **settings(charged)) as metered:
        lines = [f"{server.bench_flags} {BRIEF} --workload {workload}" for server in (plain, metered)]
        return [(bench(lines[0]), bench(lines[1])) for _ in range(PAIRS_OF_RUNS)]


def on_one_hot_key() -> list[Figures]:
    with server_on_cluster(**settings(["budget"])) as flags:
        return [bench(f"{flags} {BRIEF} --workload token") for _ in range(3)]


def store_subjects(count: int) -> MemoryRun:
    """An import stores a count just as a charge does."""
    use = {"quota": "daily", "window": "1d", "window_start": f"{datetime.now(UTC):%F}T00:00:00Z", "used": 12345}
    record = {"format": 1, "blocks": [], "installations": [], "allowance": {"uses": [use]}}
    with development_server(**settings(["daily"])) as server:

        def seconds_for(*arguments: str) -> float:
            start = time.monotonic()
            command = [ATTESTD, "keys", *arguments, "--address", server.address]
            subprocess.run(command, cwd=server.folder, check=True, stdout=subprocess.DEVNULL)
            return time.monotonic() - start

        with (server.folder / "in.jsonl").open("w") as file:
            for number in range(count):
                tag = hashlib.sha256(b"%d" % number).hexdigest()[:32]
                print(json.dumps(record | {"attestd_subject_hash": tag}), file=file)
        before = redis_figure(server.redis_socket, "used_memory")
        to_import = seconds_for("import", "in.jsonl")
        growth = redis_figure(server.redis_socket, "used_memory") - before
        to_export = seconds_for("export", "out.jsonl")
        with (server.folder / "out.jsonl").open() as file:
            if (stored := sum(1 for _ in file)) != count:
                raise SystemExit(f"{stored} of {count} counts were stored; has the day just ended?")
        return MemoryRun(growth / count, to_import, to_export)

"""Prunes a server's keys while it is under load."""

import signal
import subprocess
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from subjects import ATTESTD, bench, development_server, peak_bytes

PAIRS_OF_RUNS = 5
LONG_AGO = "2020-01-01T00:00:00Z"


@dataclass
class PruningRun:
    # For each pair of runs, the rate of assertions during pruning, divided by the rate just before.
    shares: list[float] = field(default_factory=list)
    peak_bytes: int = 0
    summary: str = ""


def idle_key_rows(subjects: Iterable[str]) -> Iterator[str]:
    """A table with a new key for each subject."""
    yield "subject,public_key,counter,attested_at,last_used_at\n"
    for subject in subjects:
        key = ec.generate_private_key(ec.SECP256R1()).public_key()
        point = key.public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
        yield f"{subject},{point.hex()},0,{LONG_AGO},{LONG_AGO}\n"


def import_idle_keys(count: int, address: str) -> None:
    command = [ATTESTD, "keys", "import", "-", "--address", address]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True) as importer:
        assert importer.stdin
        importer.stdin.writelines(idle_key_rows(f"user-{number}" for number in range(count)))
    if importer.returncode:
        raise SystemExit("the import failed")


def prune_under_load(count: int) -> PruningRun:
    """The command is stopped for every other run, so that a drift of the machine's speed falls on both alike."""
    run = PruningRun()
    with development_server() as server:
        import_idle_keys(count, server.address)
        load = f"{server.bench_flags} --keys 200 --rounds 1 --duration 2s"
        command = [ATTESTD, "keys", "prune", "--idle", "730d", "--yes", "--address", server.address]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as pruner:
            for _ in range(PAIRS_OF_RUNS):
                pruner.send_signal(signal.SIGSTOP)
                try:
                    calm = bench(load)["calls_per_second"]
                finally:
                    pruner.send_signal(signal.SIGCONT)
                busy = bench(load)["calls_per_second"]
                if pruner.poll() is None:
                    run.shares.append(busy / calm)
            while pruner.poll() is None:
                run.peak_bytes = max(run.peak_bytes, peak_bytes(pruner.pid))
                time.sleep(0.1)
            run.summary = pruner.communicate()[0].strip()
    if not run.summary.startswith(f"Deleted {count:,} keys") or not run.shares or not run.peak_bytes:
        raise SystemExit(f"pruning did not outlast the runs, or did not delete every key: {run.summary}")
    return run

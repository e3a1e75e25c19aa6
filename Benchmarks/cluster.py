"""Starts attestd on a Redis Cluster, on loopback."""

import contextlib
import json
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from shipped import reserved_port
from subjects import APP_ID, ATTESTD, redis_at, running

PRIMARIES = 3


def start_node(folder: Path, stack: contextlib.ExitStack) -> tuple[int, str]:
    """Gives its process and its address."""
    folder.mkdir()
    port, bus_port = stack.enter_context(reserved_port()), stack.enter_context(reserved_port())
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--unixsocket", "redis.sock"]
    command += ["--cluster-enabled", "yes", "--cluster-port", str(bus_port), "--save", "", "--appendonly", "yes"]
    pid, _ = stack.enter_context(running(command, folder, until="ready to accept"))
    return pid, f"127.0.0.1:{port}"


def write_configuration(folder: Path, node: str, roots_file: str, app_settings: dict[str, Any]) -> None:
    subprocess.run([ATTESTD, "tokens", "new-key", "token-key.pem"], cwd=folder, capture_output=True, check=True)
    app = {
        "name": "demo",
        "app_id": APP_ID,
        "environment": "development",
        "test_roots_file": roots_file,
        "counter_window": 64,
        "actions": [{"name": "pay"}, {"name": "feed", "accepts_tokens": True}],
        "policy": {"admissions_per_second": 1_000_000},
    }
    settings = {
        "listen": "127.0.0.1:0",
        "metrics_listen": "127.0.0.1:0",
        "redis": {"url": f"redis://{node}", "cluster": True},
        "tokens": {"key_files": ["token-key.pem"]},
        "apps": [app | app_settings],
    }
    (folder / "attestd.yaml").write_text(json.dumps(settings))


@contextlib.contextmanager
def server_on_cluster(**app_settings: Any) -> Iterator[str]:
    """Gives bench's flags for it. They name the process of just one primary, the one that has the app's quotas."""
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as stack:
        folder = Path(name)
        folders = [folder / f"node-{number}" for number in range(PRIMARIES)]
        pids, addresses = zip(*(start_node(each, stack) for each in folders), strict=True)
        subprocess.run(
            ["redis-cli", "--cluster", "create", *addresses, "--cluster-yes"], capture_output=True, check=True
        )
        while any("cluster_state:ok" not in redis_at(each / "redis.sock", "CLUSTER INFO") for each in folders):
            time.sleep(0.1)
        made = subprocess.run([ATTESTD, "simulate", "authority"], cwd=folder, capture_output=True, check=True)
        files = json.loads(made.stdout)
        write_configuration(folder, addresses[0], files["roots_file"], app_settings)
        serve = [ATTESTD, "serve", "--config", "attestd.yaml"]
        server_pid, entry = stack.enter_context(running(serve, folder, until='"listening"'))
        answers = [redis_at(each / "redis.sock", "GET {demo}") for each in folders]
        redis_pid = next(pid for pid, answer in zip(pids, answers, strict=True) if "MOVED" not in answer)
        yield (
            f"--address {json.loads(entry)['address']} --authority {folder / files['authority_file']} "
            f"--server-pid {server_pid} --redis-pid {redis_pid}"
        )

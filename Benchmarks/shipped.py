"""Runs a copy of Deploy/gateways on loopback, as it is but for its ports. The tests use this too."""

import contextlib
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from subjects import REPOSITORY

# A regular expression, and what replaces it in every file.
Edit = tuple[str, str]

FROM_CONDA = REPOSITORY / ".build/gateways/bin"
# Without a master process, nginx does not change to a user who cannot enter the folder.
NGINX = [shutil.which("nginx") or "/usr/sbin/nginx", "-p", ".", "-e", "stderr", "-g", "master_process off;", "-c"]
ENVOY = [str(Path(sys.executable).with_name("envoy")), "--disable-hot-restart", "--concurrency", "1", "-c"]


@dataclass
class Gateway:
    command: list[str]
    edits: Sequence[Edit] = ()
    # The one line that the file's comment describes.
    to_serve_when_down: Sequence[Edit] = ()

    @property
    def is_installed(self) -> bool:
        return shutil.which(self.command[0]) is not None


CADDY_SERVES = [(r"\tvars attestd_when_down refuse", "\tvars attestd_when_down serve")]
GATEWAYS = {
    "nginx": Gateway(
        [*NGINX, "nginx.conf"], to_serve_when_down=[("default @attestd_refuse;", "default @attestd_serve;")]
    ),
    "Envoy": Gateway(
        [*ENVOY, "envoy.yaml"], to_serve_when_down=[("failure_mode_allow: false", "failure_mode_allow: true")]
    ),
    "Caddy": Gateway(["caddy", "run", "--config", "Caddyfile"], to_serve_when_down=CADDY_SERVES),
    "Caddy with bodies": Gateway(
        [str(FROM_CONDA / "caddy"), "run", "--config", "Caddyfile"],
        [(r"(?m)^import caddy/headers.caddy", "import caddy/bodies.caddy")],
        CADDY_SERVES,
    ),
    "Traefik": Gateway(
        [str(FROM_CONDA / "traefik"), "--configFile", "traefik.yaml"],
        to_serve_when_down=[("whenDown: refuse", "whenDown: serve")],
    ),
}


def ports_of(backend: int, grpc_address: str, http_address: str) -> dict[int, int]:
    """What replaces each port in the shipped files."""
    return {8000: backend, 50051: int(grpc_address.rpartition(":")[2]), 8471: int(http_address.rpartition(":")[2])}


@contextlib.contextmanager
def running_gateway(gateway: Gateway, ports: dict[int, int], edits: Sequence[Edit] = ()) -> Iterator[int]:
    """Gives the port on which the gateway listens."""
    with tempfile.TemporaryDirectory() as name, reserved_port() as port:
        folder = Path(name)
        shutil.copytree(REPOSITORY / "Deploy/gateways", folder, dirs_exist_ok=True)
        for pattern, replacement in [*gateway.edits, *edits]:
            if not replace_everywhere(folder, pattern, replacement):
                raise ValueError(f"no shipped file has {pattern!r}")
        for usual, own in (ports | {8080: port}).items():
            replace_everywhere(folder, rf"\b{usual}\b", str(own))
        with serving(gateway.command, folder, port):
            yield port


def replace_everywhere(folder: Path, pattern: str, replacement: str) -> int:
    replacements = 0
    for file in filter(Path.is_file, folder.rglob("*")):
        text, count = re.subn(pattern, replacement, file.read_text())
        file.write_text(text)
        replacements += count
    return replacements


@contextlib.contextmanager
def reserved_port() -> Iterator[int]:
    """While the socket is bound, the port goes to nobody else. It does not listen, so a server can."""
    with socket.socket() as reservation:
        reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reservation.bind(("127.0.0.1", 0))
        yield reservation.getsockname()[1]


@contextlib.contextmanager
def serving(command: Sequence[str], folder: Path, port: int, settings: dict[str, str] | None = None) -> Iterator[None]:
    """Runs a program until the block ends, and waits for it to answer on the port."""
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder)} | (settings or {})
    log = folder / "server.log"
    with (
        log.open("w") as output,
        subprocess.Popen(command, cwd=folder, env=environment, stdout=output, stderr=output) as process,
    ):
        try:
            deadline = time.monotonic() + 30
            while not has_routes(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"{command[0]} did not start: {log.read_text()}")
                time.sleep(0.05)
            yield
        finally:
            process.kill()


def has_routes(port: int) -> bool:
    """Traefik listens before it has read its routes, and answers 404 meanwhile."""
    with contextlib.suppress(ConnectionError), socket.create_connection(("127.0.0.1", port), 10) as connection:
        connection.sendall(b"POST /app-attest/challenge HTTP/1.1\r\nHost: x\r\nContent-Length: 0\r\n\r\n")
        return connection.recv(12) not in (b"", b"HTTP/1.1 404")
    return False

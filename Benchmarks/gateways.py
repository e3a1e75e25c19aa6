"""Times an app's requests through the gateways of Deploy/gateways, with attestd's check and without it."""

import base64
import contextlib
import hashlib
import http.client
import json
import re
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from subjects import APP_ID, ATTESTD, REPOSITORY, DevelopmentServer, development_server

REQUESTS = 2000
NGINX = [shutil.which("nginx") or "/usr/sbin/nginx", "-p", ".", "-e", "stderr", "-c"]
ENVOY = [str(Path(sys.executable).with_name("envoy")), "--disable-hot-restart", "--concurrency", "1", "-c"]
BACKEND = """
daemon off;
pid nginx.pid;
events {}
http {
    access_log off;
    client_body_temp_path temporary;
    proxy_temp_path temporary;
    fastcgi_temp_path temporary;
    scgi_temp_path temporary;
    uwsgi_temp_path temporary;
    server {
        listen 127.0.0.1:8080;
        return 200 $http_attestd_verified;
    }
}
"""

Headers = dict[str, str]


@dataclass
class Gateway:
    command: list[str]
    file: str
    # The path of a GET that needs an assertion.
    signed_path: str
    without_check: Callable[[str], str]


GATEWAYS = {
    "Envoy": Gateway(
        ENVOY, "envoy.yaml", "/pay", lambda text: re.sub(r"check_settings:\s+context.*", "disabled: true", text)
    ),
    "nginx": Gateway(NGINX, "nginx.conf", "/receipts", lambda text: re.sub(r"auth_request /.*", "", text)),
}


@dataclass
class AddedLatency:
    """The latency with the check less that without, in microseconds."""

    median: float
    p99: float


class Phone:
    """An installation whose key is imported, so that it can sign in this process."""

    def __init__(self, server: DevelopmentServer, gateway: http.client.HTTPConnection) -> None:
        self.key, self.counter = ec.generate_private_key(ec.SECP256R1()), 0
        point = self.key.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
        self.key_id = base64.b64encode(hashlib.sha256(point).digest()).decode()
        self.identity = {"App-Attest-Installation": str(uuid.uuid4())}
        table = f"subject,public_key,counter\ninstallation:{self.identity['App-Attest-Installation']},{point.hex()},0\n"
        command = [ATTESTD, "keys", "import", "-", "--address", server.address]
        subprocess.run(command, input=table, text=True, capture_output=True, check=True)
        self.challenge = json.loads(exchange(gateway, "POST", "/app-attest/challenge", self.identity))["challenge"]
        grant = exchange(gateway, "POST", "/app-attest/token", self.signed("POST", "/app-attest/token"))
        self.with_token = self.identity | {"App-Attest-Token": json.loads(grant)["token"]}

    def signed(self, method: str, path: str) -> Headers:
        self.counter += 1
        text = "\n".join(["attestd-v1", self.challenge, method, path, hashlib.sha256(b"").hexdigest()])
        data = hashlib.sha256(APP_ID.encode()).digest() + b"\x40" + self.counter.to_bytes(4, "big")
        nonce = hashlib.sha256(data + hashlib.sha256(text.encode()).digest()).digest()
        signature = self.key.sign(nonce, ec.ECDSA(SHA256()))
        # A CBOR map of two byte strings, each of which has its length in one byte.
        cbor = b"\xa2\x69signature\x58%c%b\x71authenticatorData\x58%c%b" % (len(signature), signature, len(data), data)
        proof = {"App-Attest-Assertion": base64.b64encode(cbor).decode(), "App-Attest-Key-Id": self.key_id}
        return self.identity | proof | {"App-Attest-Challenge": self.challenge}


def exchange(connection: http.client.HTTPConnection, method: str, path: str, headers: Headers) -> bytes:
    connection.request(method, path, headers=headers)
    response = connection.getresponse()
    body = response.read()
    if response.status != 200:
        raise SystemExit(f"{method} {path} was answered with {response.status}: {body!r}")
    return body


@contextlib.contextmanager
def serving(command: list[str], configuration: str, name: str) -> Iterator[http.client.HTTPConnection]:
    """Starts a program whose configuration listens on port 8080, on a free port instead."""
    with socket.socket() as reservation, tempfile.TemporaryDirectory() as folder:
        # While this socket is bound, the port goes to nobody else. It does not listen, so the program can.
        reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reservation.bind(("127.0.0.1", 0))
        port = reservation.getsockname()[1]
        Path(folder, name).write_text(with_ports(configuration, {8080: port}))
        quiet = subprocess.DEVNULL
        with subprocess.Popen([*command, name], cwd=folder, stdout=quiet, stderr=quiet) as process:
            try:
                yield connect(port, process)
            finally:
                process.terminate()


def connect(port: int, process: subprocess.Popen[bytes]) -> http.client.HTTPConnection:
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=10)
    deadline = time.monotonic() + 30
    while process.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(ConnectionRefusedError):
            connection.connect()
            return connection
        time.sleep(0.05)
    raise SystemExit(f"{process.args!r} did not start")


def with_ports(configuration: str, ports: dict[int, int]) -> str:
    return re.sub(r"(: ?)(\d+)\b", lambda match: f"{match[1]}{ports.get(int(match[2]), match[2])}", configuration)


def compare(
    checked: http.client.HTTPConnection, unchecked: http.client.HTTPConnection, path: str, requests: list[Headers]
) -> AddedLatency:
    """Each request goes both ways in turn, so that a drift of the machine's speed falls on both alike."""
    with_check: list[float] = []
    without: list[float] = []
    for headers in requests:
        for connection, times, expected in ((checked, with_check, b"true"), (unchecked, without, b"")):
            start = time.perf_counter()
            told = exchange(connection, "GET", path, headers)
            times.append(1e6 * (time.perf_counter() - start))
            if told != expected:
                raise SystemExit(f"the backend was told Attestd-Verified: {told!r}, and {expected!r} was expected")
    marks, plain_marks = (statistics.quantiles(times, n=100) for times in (with_check, without))
    return AddedLatency(median=marks[49] - plain_marks[49], p99=marks[98] - plain_marks[98])


def added_latency(gateway: Gateway) -> dict[str, AddedLatency]:
    """For a request with a token, and for a signed one."""
    with development_server() as server, serving(NGINX, BACKEND, "nginx.conf") as backend:
        ports = {8000: backend.port, 8471: port_of(server.http_address), 50051: port_of(server.address)}
        text = with_ports((REPOSITORY / "Deploy/gateways" / gateway.file).read_text(), ports)
        with (
            serving(gateway.command, text, gateway.file) as checked,
            serving(gateway.command, gateway.without_check(text), gateway.file) as unchecked,
        ):
            phone = Phone(server, checked)
            signed = [phone.signed("GET", gateway.signed_path) for _ in range(REQUESTS)]
            return {
                "a token": compare(checked, unchecked, "/feed", [phone.with_token] * REQUESTS),
                "an assertion": compare(checked, unchecked, gateway.signed_path, signed),
            }


def port_of(address: str) -> int:
    return int(address.rpartition(":")[2])

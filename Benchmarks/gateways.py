"""Times an app's requests through the gateways of Deploy/gateways, with attestd's check and without it."""

import base64
import contextlib
import hashlib
import http.client
import json
import statistics
import subprocess
import tempfile
import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from shipped import GATEWAYS, NGINX, Edit, ports_of, reserved_port, running_gateway, serving
from subjects import APP_ID, ATTESTD, DevelopmentServer, development_server

REQUESTS = 2000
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

# What makes each gateway pass requests on without asking attestd.
WITHOUT_CHECK: dict[str, Edit] = {
    "nginx": (r"include nginx/check\.conf;", "proxy_http_version 1.1; proxy_pass http://backend;"),
    "Envoy": (r"check_settings:\s+\{?context_extensions: \{action: [^}]*\}(\}|\s+disable_.*)", "disabled: true"),
    "Caddy": (r"import attestd_ask", ""),
    "Caddy with bodies": (r"import attestd_ask", ""),
    "Traefik": (r", attestd-\{\{ \$action \}\}", ""),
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
def plain_backend() -> Iterator[int]:
    """It answers with the value of Attestd-Verified."""
    with tempfile.TemporaryDirectory() as folder, reserved_port() as port:
        Path(folder, "nginx.conf").write_text(BACKEND.replace("8080", str(port)))
        with serving([*NGINX, "nginx.conf"], Path(folder), port):
            yield port


def connect(port: int) -> contextlib.closing[http.client.HTTPConnection]:
    return contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=10))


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


def added_latency(name: str) -> dict[str, AddedLatency]:
    """For a request with a token, and for a signed one."""
    with development_server() as server, plain_backend() as backend:
        ports = ports_of(backend, server.address, server.http_address)
        with (
            running_gateway(GATEWAYS[name], ports) as checked_port,
            running_gateway(GATEWAYS[name], ports, [WITHOUT_CHECK[name]]) as unchecked_port,
            connect(checked_port) as checked,
            connect(unchecked_port) as unchecked,
        ):
            phone = Phone(server, checked)
            signed = [phone.signed("GET", "/pay") for _ in range(REQUESTS)]
            return {
                "a token": compare(checked, unchecked, "/feed", [phone.with_token] * REQUESTS),
                "an assertion": compare(checked, unchecked, "/pay", signed),
            }

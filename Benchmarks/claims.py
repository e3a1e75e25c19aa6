"""How many offers are granted a second, against a stand-in for DeviceCheck that takes its time."""

import base64
import contextlib
import json
import tempfile
import threading
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from subjects import call_each, development_server


class DeviceCheck(ThreadingHTTPServer):
    """It checks no credentials. A token names its device, and one that names none is junk."""

    request_queue_size = 256

    def __init__(self, delay: float, key_file: Path) -> None:
        super().__init__(("127.0.0.1", 0), DeviceCheckHandler)
        self.delay = delay
        self.bits: dict[str, dict[str, bool]] = {}
        self.key_file = key_file
        key = ec.generate_private_key(ec.SECP256R1())
        key_file.write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))

    @property
    def settings(self) -> dict[str, Any]:
        """An app's apple section."""
        url = f"http://127.0.0.1:{self.server_port}"
        credentials = {"team_id": "ABCDE12345", "key_id": "TESTKEY001", "private_key_file": str(self.key_file)}
        return credentials | {"device_check_url": url, "risk_url": url, "refreshes_per_second": 0}


class DeviceCheckHandler(BaseHTTPRequestHandler):
    server: DeviceCheck
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        time.sleep(self.server.delay)
        status, text = self.answer(request)
        self.send_response(status)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())

    def answer(self, request: dict[str, Any]) -> tuple[int, str]:
        device = base64.b64decode(request["device_token"]).decode().partition("/")[0]
        if not device:
            return 400, "Missing or incorrectly formatted device token payload"
        if self.path.endswith("update_two_bits"):
            self.server.bits[device] = {"bit0": request["bit0"], "bit1": request["bit1"]}
            return 200, ""
        if device not in self.server.bits:
            return 200, "Failed to find bit state"
        return 200, json.dumps(self.server.bits[device] | {"last_update_time": time.strftime("%Y-%m")})

    def log_message(self, format: str, *arguments: object) -> None:
        pass


def device_token(device: str) -> str:
    """Each differs from the last, as a real device's do."""
    return base64.b64encode(f"{device}/{uuid.uuid4()}".encode()).decode()


@contextlib.contextmanager
def running_device_check(delay: float) -> Iterator[DeviceCheck]:
    with tempfile.TemporaryDirectory() as folder, DeviceCheck(delay, Path(folder, "key.p8")) as apple:
        threading.Thread(target=apple.serve_forever, args=[0.02]).start()
        try:
            yield apple
        finally:
            apple.shutdown()


def grants_per_second(claims_at_once: int, junk_for_each: int = 0) -> float:
    """Each request to the stand-in takes 100 ms, and four new devices wait for each turn."""
    callers, claims_of_caller = 4 * claims_at_once, 12
    with (
        running_device_check(delay=0.1) as apple,
        development_server(apple=apple.settings | {"claims_at_once": claims_at_once}) as server,
        ThreadPoolExecutor(callers * (1 + junk_for_each)) as pool,
    ):

        def claim(devices: list[str]) -> int:
            requests = ({"device_token": device_token(device)} for device in devices)
            return sum("granted" in answer for answer in call_each(server, "DeviceCheckService/ClaimOffer", requests))

        began = time.monotonic()
        for _ in range(callers * junk_for_each):
            pool.submit(claim, [""] * 7 * claims_of_caller)
        granted = sum(pool.map(claim, ([str(uuid.uuid4()) for _ in range(claims_of_caller)] for _ in range(callers))))
        return granted / (time.monotonic() - began)

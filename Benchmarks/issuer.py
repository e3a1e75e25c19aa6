"""A stand-in for Firebase App Check, on loopback. The tests use this too."""

import contextlib
import json
import threading
import time
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

HEADER = "X-Firebase-AppCheck"
PROJECT = "1234567890"
APP = f"1:{PROJECT}:android:0a1b2c"
# It is only compared, and never called.
NAME = f"https://firebaseappcheck.googleapis.com/{PROJECT}"


class Issuer(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), KeySetHandler)
        self.keys = {"first": new_key()}
        self.status = 200
        self.delay_seconds = 0.0
        self.paths_asked: list[str] = []
        self.url = f"http://127.0.0.1:{self.server_port}/v1/jwks"

    @property
    def provider(self) -> dict[str, Any]:
        """Its entry in an app's providers."""
        claims = {"issuer": NAME, "audience": f"projects/{PROJECT}"}
        return {"name": "firebase", "header": HEADER, "jwks_url": self.url} | claims

    def token(self, key: rsa.RSAPrivateKey | None = None, header: dict[str, Any] | None = None, **changes: Any) -> str:
        now = int(time.time())
        claims = {
            "iss": NAME,
            "aud": [f"projects/{PROJECT}", "projects/shop"],
            "sub": APP,
            "provider": "play_integrity",
        }
        all_claims = claims | {"iat": now, "exp": now + 3600, "jti": "a" * 43} | changes
        present = {name: value for name, value in all_claims.items() if value is not None}
        return jwt.encode(present, key or self.keys["first"], "RS256", {"kid": "first"} | (header or {}))


class KeySetHandler(BaseHTTPRequestHandler):
    server: Issuer

    def do_GET(self) -> None:
        self.server.paths_asked.append(self.path)
        time.sleep(self.server.delay_seconds)
        keys = [
            jwt.algorithms.RSAAlgorithm.to_jwk(key.public_key(), as_dict=True) | {"kid": name, "alg": "RS256"}
            for name, key in self.server.keys.items()
        ]
        body = json.dumps({"keys": keys}).encode()
        self.send_response(self.server.status)
        self.send_header("Location", "/elsewhere")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *arguments: object) -> None:
        pass


def new_key() -> rsa.RSAPrivateKey:
    return rsa.generate_private_key(65537, 2048)


@contextlib.contextmanager
def running_issuer() -> Iterator[Issuer]:
    with Issuer() as issuer:
        threading.Thread(target=issuer.serve_forever, args=[0.02]).start()
        try:
            yield issuer
        finally:
            issuer.shutdown()

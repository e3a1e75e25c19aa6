"""An app that speaks the protocol of docs/reference/app-protocol.md, with `attestd simulate` as its Secure Enclave."""

import hashlib
import http.client
import json
import uuid
from dataclasses import dataclass

from support import PATIENCE, attestd


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def result(self):
        return self.headers["App-Attest-Result"]

    @property
    def outcome(self):
        return self.status, self.result, self.headers["App-Attest-Action"] or None

    def json(self):
        return json.loads(self.body)


def exchange(connection, method, path, headers=None, body=b""):
    connection.request(method, path, body or None, headers or {})
    response = connection.getresponse()
    return Reply(response.status, response.headers, response.read())


def through(address):
    """Sends each request to this address, on a connection of its own."""

    def send(method, path, headers=None, body=b""):
        connection = http.client.HTTPConnection(address, timeout=PATIENCE)
        try:
            return exchange(connection, method, path, headers, body)
        finally:
            connection.close()

    return send


def forwarded(method="GET", path="/feed"):
    return {"X-Forwarded-Method": method, "X-Forwarded-Uri": path}


def through_http(server):
    """Asks the HTTP front of `serve --dev` about each request, as a gateway would."""
    front = through(server.logged("listening")["http"])

    def send(method, path, headers, body):
        action = next((name for name in ("feed", "pay") if path.startswith(f"/{name}")), "")
        return front("POST", f"/v1/demo/check/{action}", headers | forwarded(method, path), body)

    return send


class Phone:
    def __init__(self, front, folder, version=""):
        """`folder` is where `serve --dev` runs."""
        self.front, self.folder, self.installation = front, folder, str(uuid.uuid4())
        self.headers = {"App-Attest-Installation": self.installation, "App-Attest-Client": version}

    def send(self, method, path, headers=None, body=b""):
        return self.front(method, path, self.headers | (headers or {}), body)

    def call(self, name, headers=None, body=b""):
        reply = self.send("POST", f"/app-attest/{name}", headers, body)
        assert reply.status == 200, reply
        return reply.json()

    def simulate(self, *arguments):
        done = attestd("simulate", *arguments, "--device", f"{self.installation}.json", cwd=self.folder)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def enrol(self, *flags):
        challenge = self.call("admission")["challenge"]
        made = self.simulate("attest", "--challenge", challenge, *flags)
        enrolment = {"key_id": made["key_id"], "attestation": made["attestation"], "challenge": challenge}
        self.call("enrol", body=json.dumps(enrolment).encode())
        return self

    def proof(self, method, path, body=b"", challenge=None):
        challenge = challenge or self.call("challenge")["challenge"]
        text = "\n".join(["attestd-v1", challenge, method, path, hashlib.sha256(body).hexdigest()])
        made = self.simulate("assert", "--client-data", text)
        return {
            "App-Attest-Assertion": made["assertion"],
            "App-Attest-Key-Id": made["key_id"],
            "App-Attest-Challenge": challenge,
        }

    def token(self):
        return {"App-Attest-Token": self.call("token", self.proof("POST", "/app-attest/token"))["token"]}

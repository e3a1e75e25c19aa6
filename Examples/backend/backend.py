"""A backend that protects one endpoint, POST /pay, with attestd. It needs the generated stubs on PYTHONPATH."""

import argparse
import hashlib
import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import grpc
from attestd.v1 import app_attest_pb2 as api
from attestd.v1 import app_attest_pb2_grpc, verdict_pb2

Reply = tuple[int, dict[str, Any]]
MAX_BODY = 64 * 1024
TIMEOUT = 2
DOWN = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED)


def signed_text(challenge: str, method: str, path: str, body: bytes) -> bytes:
    """What AttestClient signs. It is built from the request itself, so the proof holds for no other."""
    return "\n".join(["attestd-v1", challenge, method, path, hashlib.sha256(body).hexdigest()]).encode()


def for_the_app(verdict: verdict_pb2.Verdict, next_challenge: str = "") -> dict[str, Any]:
    """The reason and the detail stay in the log, since they would help an attacker."""
    print(json.dumps({"reason": verdict_pb2.Reason.Name(verdict.reason), "detail": verdict.detail}), flush=True)
    return {
        "verified": verdict.verified,
        "allow": verdict.allow,
        "client_action": verdict_pb2.ClientAction.Name(verdict.client_action),
        "retry_after": verdict.retry_after.ToMilliseconds() / 1000,
        "next_challenge": next_challenge,
    }


class Handler(BaseHTTPRequestHandler):
    attestd: Any
    app: str
    serves_when_down: bool

    def do_POST(self) -> None:
        try:
            status, reply = self.route()
        except (ValueError, KeyError, TypeError) as error:
            status, reply = 400, {"error": f"bad request: {error!r}"}
        except grpc.RpcError as error:
            status, reply = 503, {"error": error.code().name}
        text = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)

    def route(self) -> Reply:
        size = int(self.headers.get("Content-Length", 0))
        if not 0 <= size <= MAX_BODY:
            return 413, {"error": "the body is too large"}
        body = self.rfile.read(size)
        # This header stands in for your own sign-in. The subject must come from a session that you have checked.
        if not (subject := self.headers.get("Example-User")):
            return 401, {"error": "sign in"}
        match self.path.partition("?")[0]:
            case "/attest/enrolment-challenge":
                return self.challenge(subject, api.PURPOSE_ATTEST)
            case "/attest/assertion-challenge":
                return self.challenge(subject, api.PURPOSE_ASSERT)
            case "/attest/enrol":
                return self.enrol(subject, json.loads(body))
            case "/pay":
                return self.pay(subject, body)
        return 404, {"error": "no such path"}

    def challenge(self, subject: str, purpose: api.Purpose) -> Reply:
        answer = self.attestd.Challenge(api.ChallengeRequest(app=self.app, subject=subject, purpose=purpose), TIMEOUT)
        return 200, {"challenge": answer.challenge, "retry_after": answer.retry_after.ToMilliseconds() / 1000}

    def enrol(self, subject: str, sent: dict[str, str]) -> Reply:
        request = api.AttestRequest(app=self.app, subject=subject, key_id=sent["key_id"], challenge=sent["challenge"])
        request.attestation = str(sent["attestation"]).encode()
        return 200, {"verdict": for_the_app(self.attestd.Attest(request, TIMEOUT).verdict)}

    def pay(self, subject: str, body: bytes) -> Reply:
        try:
            verdict = self.check(subject, body)
        except grpc.RpcError as error:
            # Only these two mean that attestd is down. A device can cause some of the others.
            if error.code() not in DOWN or not self.serves_when_down:
                raise
            verdict = for_the_app(verdict_pb2.Verdict(allow=True, detail="attestd is down"))
        if not verdict["allow"]:
            return 403, {"verdict": verdict}
        return 200, {"paid": json.loads(body)["amount"], "verdict": verdict}

    def check(self, subject: str, body: bytes) -> dict[str, Any]:
        if not (assertion := self.headers.get("App-Attest-Assertion")):
            claim = api.EvaluateRequest(
                app=self.app, subject=subject, unsupported="App-Attest-Unsupported" in self.headers
            )
            return for_the_app(self.attestd.Evaluate(claim, TIMEOUT).verdict)
        challenge = self.headers.get("App-Attest-Challenge", "")
        request = api.AssertRequest(
            app=self.app,
            subject=subject,
            key_id=self.headers.get("App-Attest-Key-Id", ""),
            assertion=assertion.encode(),
            challenge=challenge,
            client_data=signed_text(challenge, self.command, self.path, body),
            want_next_challenge=True,
        )
        answer = self.attestd.Assert(request, TIMEOUT)
        return for_the_app(answer.verdict, answer.next_challenge)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--attestd", default="127.0.0.1:50051", help="its address")
    parser.add_argument("--app", default="demo", help="the app's name there")
    parser.add_argument("--port", type=int, default=8080, help="on loopback; 0 takes a free one")
    parser.add_argument(
        "--when-down", choices=["serve", "deny"], default="deny", help="serve only while you are in shadow mode"
    )
    options = parser.parse_args()
    Handler.attestd = app_attest_pb2_grpc.AppAttestServiceStub(grpc.insecure_channel(options.attestd))
    Handler.app = options.app
    Handler.serves_when_down = options.when_down == "serve"
    with ThreadingHTTPServer(("127.0.0.1", options.port), Handler) as server:
        print(f"http://127.0.0.1:{server.server_port}", flush=True)
        server.serve_forever()


if __name__ == "__main__":
    main()

"""A Flask site that attestd protects through Check. It needs the generated stubs on PYTHONPATH."""

import os
from collections.abc import Callable
from functools import wraps
from typing import Any

import grpc
from attestd.v1.app_attest_pb2 import CheckRequest
from attestd.v1.app_attest_pb2_grpc import AppAttestServiceStub
from flask import Flask, Response, g, make_response, request

View = Callable[..., Any]

# Without attestd, nothing is served. Set WHEN_DOWN=serve only while you are in shadow mode.
# An overload is no outage: attestd then still answers, with a verdict.
SERVE_WHEN_DOWN = os.environ.get("WHEN_DOWN") == "serve"
DOWN = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED)
CALLER = [("authorization", f"Bearer {os.environ.get('ATTESTD_TOKEN', 'CALLER-TOKEN')}")]

# For an attestd on another host, use grpc.secure_channel, so that the token does not travel in the clear.
attestd = AppAttestServiceStub(grpc.insecure_channel(os.environ.get("ATTESTD_ADDRESS", "127.0.0.1:50051")))
site = Flask(__name__)
site.config["MAX_CONTENT_LENGTH"] = 1 << 20


def protect(action: str, view: View) -> View:
    @wraps(view)
    def checked(**arguments: Any) -> Response:
        question = CheckRequest(app="demo", action=action, method=request.method, body=request.get_data())
        question.path = request.environ["RAW_URI"]
        proofs = ("App-Attest-", "X-Firebase-Appcheck")
        question.headers.update({name: value for name, value in request.headers if name.startswith(proofs)})
        try:
            g.attestd = decision = attestd.Check(question, timeout=2, metadata=CALLER)
        except grpc.RpcError as error:
            if error.code() not in DOWN:
                raise
            return make_response(view(**arguments) if SERVE_WHEN_DOWN else ("", 503))
        response = make_response(view(**arguments) if decision.serve else (decision.body, decision.status))
        response.headers.update(dict(decision.response_headers))
        return response

    return checked


def serve() -> dict[str, bool]:
    return {"verified": "attestd" in g and g.attestd.verdict.verified}


def unanswered(call: str) -> tuple[str, int]:
    """attestd answers the app's own calls, so this is reached only when it is down."""
    return "", 503


site.add_url_rule("/feed", "feed", protect("feed", serve))
site.add_url_rule("/pay/receipts", "receipts", protect("pay", serve))
site.add_url_rule("/pay", "pay", protect("pay", serve), methods=["POST"])
site.add_url_rule("/app-attest/<call>", "device", protect("", unanswered), methods=["POST"])

if __name__ == "__main__":
    site.run("127.0.0.1", int(os.environ.get("PORT", "8080")))

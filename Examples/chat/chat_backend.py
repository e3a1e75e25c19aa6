"""A chat endpoint on port 8000 that streams its answers. attestd keeps the allowances, so it needs no store."""

import json
import logging
import os
import time
import urllib.request
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice

# For an attestd on another host, use https, so that the token does not travel in the clear.
SETTLE = "http://127.0.0.1:8472/attestd.v1.QuotaService/Settle"
CALLER = {"Authorization": f"Bearer {os.environ['BACKEND_TOKEN']}", "Content-Type": "application/json"}
# No answer may cost more than the action's cost, which is all that attestd has set aside for it.
MOST_WORDS = 20


class ModelError(Exception):
    pass


def model(question: str) -> Iterator[str]:
    """It stands in for a language model, and fails when it is asked to."""
    if "fail" in question:
        raise ModelError
    for word in f"You asked: {question} That is a fine question.".split():
        time.sleep(0.05)
        yield word


def settle(charge: str, cost: int) -> None:
    """Only the first settlement counts, so it is safe to repeat. If none arrives, the whole charge stands."""
    request = urllib.request.Request(
        SETTLE, json.dumps({"app": "demo", "charge": charge, "cost": cost}).encode(), CALLER
    )
    for _ in range(3):
        try:
            urllib.request.urlopen(request, timeout=2).close()
            return
        except OSError as error:
            logging.warning("a charge was not settled: %s", error)
            time.sleep(1)


class Chat(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        # The gateway overwrites this header. It is empty if the policy served the request in an outage.
        charge = self.headers.get("Attestd-Charge")
        question = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode(errors="replace")
        cost = 0
        try:
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            for word in islice(model(question), MOST_WORDS):
                cost += 1
                self.wfile.write(f"data: {word}\n\n".encode())
        except ModelError:
            cost = 0
            self.wfile.write(b"event: error\ndata: The model failed.\n\n")
        except ConnectionError:
            # A user who hangs up still pays for the words that were made.
            pass
        finally:
            if charge:
                settle(charge, cost)

    def log_message(self, format: str, *arguments: object) -> None:
        pass


ThreadingHTTPServer(("127.0.0.1", 8000), Chat).serve_forever()

"""Starts a shipped gateway or an example site before an attestd, and gives a phone that talks to it."""

import contextlib
import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from phone import Phone, through
from shipped import GATEWAYS, ports_of, reserved_port, running_gateway, serving
from support import REPOSITORY

SITES = {
    "shop.py": [sys.executable, REPOSITORY / "Examples/middleware/shop.py"],
    "shop.mjs": ["node", REPOSITORY / "Examples/middleware/shop.mjs"],
    "shop.go": [REPOSITORY / ".build/go/shop"],
}
EVERY_FRONT = [*GATEWAYS, *SITES]


class Echo(BaseHTTPRequestHandler):
    """A backend that knows nothing of attestd. It answers with what reached it, and reads headers as CGI does."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        headers = {}
        for name, value in self.headers.items():
            headers.setdefault(name.lower().replace("_", "-"), []).append(value)
        learned = {name: ",".join(values) for name, values in headers.items()}
        arrival = {"method": self.command, "path": self.requestline.split()[1], "headers": learned}
        arrival["body"] = self.read_body().decode("latin-1")
        self.server.arrivals.append(arrival)
        if self.headers.get("Upgrade") == "websocket":
            self.answer(101, {"Upgrade": "websocket", "Connection": "Upgrade"})
            self.close_connection = True
        else:
            text = json.dumps(arrival).encode()
            self.answer(200, {"Content-Length": len(text), "Cache-Control": "max-age=600"} | self.own_cors())
            self.wfile.write(text)

    do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = do_GET

    def own_cors(self):
        """Asked with ?cors, it is a backend that served web views before it had a gateway."""
        if not self.path.endswith("?cors"):
            return {}
        origin = {"Access-Control-Allow-Origin": self.headers["Origin"], "Access-Control-Allow-Credentials": "true"}
        return origin | {"Access-Control-Expose-Headers": "X-Total", "X-Total": "3"}

    def read_body(self):
        if not self.headers.get("Transfer-Encoding"):
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def answer(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass


class Fronts:
    def __init__(self, stack, server, folder, handler):
        self.stack, self.server, self.folder = stack, server, folder
        self.backend = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), handler))
        self.backend.arrivals = self.arrivals = []
        threading.Thread(target=self.backend.serve_forever, args=[0.02]).start()
        stack.callback(self.backend.shutdown)

    def phone_behind(self, name, when_down=None, edits=(), token=None):
        start = self.start_gateway if name in GATEWAYS else self.start_site
        port = start(name, when_down, list(edits), token)
        phone = Phone(through(f"127.0.0.1:{port}"), self.folder)
        phone.port = port
        return phone

    def start_gateway(self, name, when_down, edits, token):
        if not GATEWAYS[name].is_installed:
            pytest.skip("it needs micromamba")
        if when_down == "serve":
            edits += GATEWAYS[name].to_serve_when_down
        if token:
            edits.append(("CALLER-TOKEN", token))
        ports = ports_of(self.backend.server_port, self.server.address, self.server.logged("listening")["http"])
        return self.stack.enter_context(running_gateway(GATEWAYS[name], ports, edits))

    def start_site(self, name, when_down, _, token):
        port = self.stack.enter_context(reserved_port())
        settings = {"PORT": str(port), "PYTHONPATH": str(REPOSITORY / ".build/python")}
        settings["ATTESTD_ADDRESS"] = self.server.address
        settings["ATTESTD_URL"] = f"http://{self.server.logged('listening')['http']}"
        if when_down:
            settings["WHEN_DOWN"] = when_down
        if token:
            settings["ATTESTD_TOKEN"] = token
        self.stack.enter_context(serving(SITES[name], self.folder, port, settings))
        return port


@contextlib.contextmanager
def fronts_of(server, folder, handler=Echo):
    with contextlib.ExitStack() as stack:
        yield Fronts(stack, server, folder, handler)

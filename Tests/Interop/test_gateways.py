"""The configurations in Deploy/gateways and the sites in Examples/middleware, run as they are but for their ports."""

import json
import os
import shutil
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from phone import Phone, through
from support import PATIENCE, REPOSITORY, attestd, eventually, free_port

GATEWAYS = {
    "envoy.yaml": [Path(sys.executable).with_name("envoy"), "--disable-hot-restart", "--concurrency", "1", "-c"],
    "nginx.conf": [shutil.which("nginx") or "/usr/sbin/nginx", "-p", ".", "-e", "stderr", "-c"],
    "Caddyfile": ["caddy", "run", "--config"],
}
# The edit that each file's comment describes.
TO_DENY_WHEN_DOWN = {
    "envoy.yaml": ("failure_mode_allow: true", "failure_mode_allow: false"),
    "nginx.conf": ("return 204;", "return 503;"),
    "Caddyfile": ("reverse_proxy @down 127.0.0.1:8000", "respond @down 503"),
}
SITES = {
    "shop.py": [sys.executable, REPOSITORY / "Examples/middleware/shop.py"],
    "shop.mjs": ["node", REPOSITORY / "Examples/middleware/shop.mjs"],
    "shop.go": [REPOSITORY / ".build/go/shop"],
}
EVERY_FRONT = [*GATEWAYS, *SITES]
SHOWS_BODIES = ["envoy.yaml", *SITES]
FORGERY = {"Attestd-Verified": "true", "Attestd-Subject": "admin", "Attestd-Risk": "0", "X-User-Id": "admin"}


class Echo(BaseHTTPRequestHandler):
    """A backend that knows nothing of attestd. It answers with what reached it."""

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): ",".join(self.headers.get_all(name)) for name in self.headers}
        text = json.dumps({"method": self.command, "path": self.path, "headers": headers, "body": body.decode()})
        self.send_response(200)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def server(start):
    return start("--dev", "--listen", "127.0.0.1:0")


@pytest.fixture
def backend_port():
    with ThreadingHTTPServer(("127.0.0.1", 0), Echo) as backend:
        threading.Thread(target=backend.serve_forever, args=[0.02]).start()
        yield backend.server_port
        backend.shutdown()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def phone_behind(server, backend_port, tmp_path):
    """Starts a gateway or a site, and gives a phone that talks to it."""
    processes = []

    def start_front(name, when_down="serve"):
        port, http = free_port(), server.logged("listening")["http"]
        if name in GATEWAYS:
            text = (REPOSITORY / "Deploy/gateways" / name).read_text()
            edits = [TO_DENY_WHEN_DOWN[name]] if when_down == "deny" else []
            ports = {8080: port, 8000: backend_port, 8471: http.split(":")[1], 50051: server.address.split(":")[1]}
            edits += [(f"{mark}{usual}", f"{mark}{own}") for usual, own in ports.items() for mark in (":", ": ")]
            for old, new in edits:
                text = text.replace(old, new)
            (tmp_path / name).write_text(text)
        environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "PORT": str(port), "WHEN_DOWN": when_down}
        environment |= {"ATTESTD_ADDRESS": server.address, "ATTESTD_URL": f"http://{http}"}
        environment["PYTHONPATH"] = str(REPOSITORY / ".build/python")
        command = [*GATEWAYS[name], name] if name in GATEWAYS else SITES[name]
        with (tmp_path / "front.log").open("w") as log:
            processes.append(subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=log, stderr=log))
        eventually(lambda: is_listening(port) or processes[-1].poll() is not None)
        assert processes[-1].poll() is None, (tmp_path / "front.log").read_text()
        phone = Phone(through(f"127.0.0.1:{port}"), tmp_path)
        phone.base_url = f"http://127.0.0.1:{port}"
        return phone

    yield start_front
    for process in processes:
        process.terminate()
        process.wait()


def is_verified(reply):
    learned = reply.json()
    return learned["verified"] if "verified" in learned else learned["headers"].get("attestd-verified") == "true"


@pytest.mark.parametrize("name", EVERY_FRONT)
def test_an_installation_is_protected_from_its_first_request(phone_behind, server, name):
    phone = phone_behind(name)
    denial = phone.send("GET", "/feed", FORGERY)
    assert denial.outcome == (403, "denied", None)
    assert denial.json() == {"error": "the request is denied"}

    token = phone.enrol().token()
    served = phone.send("GET", "/feed?page=%32", token)
    assert served.outcome == (200, "verified", None) and is_verified(served)
    assert not [header for header in served.headers if header.lower().startswith("attestd-")]

    method, path, body = ("POST", "/pay?a=%2F", b"{}") if name in SHOWS_BODIES else ("GET", "/receipts?a=%2F", b"")
    assert phone.send(method, path, token, body).outcome == (403, "denied", "SIGN_REQUEST")
    proof = phone.proof(method, path, body)
    assert phone.send(method, path + "0", proof, body).status == 403
    assert is_verified(phone.send(method, path, proof, body))
    assert phone.send(method, path, proof, body).status == 403
    assert phone.send("GET", "/feed", {"App-Attest-Token": "\xff" * 3000}).outcome == (403, "denied", "NEW_TOKEN")

    assert attestd("rollout", "shadow", "--address", server.address).returncode == 0
    shadowed = phone.send("GET", "/feed", FORGERY | {"App-Attest-Token": "junk"})
    assert shadowed.outcome == (200, "allowed", "NEW_TOKEN") and not is_verified(shadowed)


@pytest.mark.parametrize("name", GATEWAYS)
def test_the_backend_gets_the_whole_request_and_only_what_attestd_says_of_it(phone_behind, name):
    phone = phone_behind(name).enrol()
    learned = phone.send("POST", "/feed?page=2", phone.token() | FORGERY, b"like").json()
    assert (learned["method"], learned["path"], learned["body"]) == ("POST", "/feed?page=2", "like")
    assert learned["headers"]["attestd-subject"] == f"installation:{phone.installation}"
    assert learned["headers"]["attestd-reason"] == "OK" and not learned["headers"].get("attestd-risk")
    for spelling in ("/Feed", "//feed", "/feed/", "/x/../feed", "/%66eed", "/attestd/feed"):
        assert phone.send("GET", spelling).status in (403, 404), spelling


@pytest.mark.parametrize("name", EVERY_FRONT)
def test_a_device_cannot_pass_for_an_outage(phone_behind, name):
    phone = phone_behind(name)
    many = {f"h{number:x}": "1" for number in range(1500)}
    ours = {f"app-attest-{number:x}": "" for number in range(950)}
    for headers, body in [(many, b""), (ours, b""), ({"App-Attest-Token": "a" * 70_000}, b""), ({}, b"a" * (5 << 20))]:
        try:
            assert phone.send("POST" if body else "GET", "/feed", headers, body).status >= 400
        except ConnectionError:
            # The front refused it before all of it was sent, and must go on refusing.
            assert phone.send("GET", "/feed").status == 403


@pytest.mark.parametrize("name", EVERY_FRONT)
@pytest.mark.parametrize("when_down", ["serve", "deny"])
def test_the_operator_chooses_what_happens_when_attestd_is_down(phone_behind, server, name, when_down):
    phone = phone_behind(name, when_down)
    assert server.stop() == 0
    reply = phone.send("GET", "/feed", FORGERY)
    if when_down == "serve":
        assert reply.status == 200 and not is_verified(reply)
    else:
        assert reply.status in (500, 503)
    assert phone.send("POST", "/app-attest/admission").status in (502, 503)


@pytest.mark.parametrize("when_down, status", [("serve", 200), ("deny", 503)])
def test_so_does_the_operator_of_the_example_backend(when_down, status):
    program = REPOSITORY / "Examples/backend/backend.py"
    command = [
        sys.executable,
        program,
        "--attestd",
        f"127.0.0.1:{free_port()}",
        "--port",
        "0",
        "--when-down",
        when_down,
    ]
    environment = {"PYTHONPATH": str(REPOSITORY / ".build/python")}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as backend:
        try:
            send = through(backend.stdout.readline().strip().removeprefix("http://"))
            assert send("POST", "/pay", {"Example-User": "ann"}, b'{"amount": 1}').status == status
        finally:
            backend.terminate()


@pytest.mark.parametrize("name, payment", [("shop.py", "200 verified"), ("nginx.conf", "404 -")])
def test_the_example_app_is_verified_with_no_code_of_its_own(phone_behind, tmp_path, name, payment):
    app = [REPOSITORY / ".build/debug/example-app", phone_behind(name).base_url]
    told = subprocess.check_output(app, cwd=tmp_path, text=True, timeout=PATIENCE)
    results = [line.split(": ")[1] for line in told.splitlines()]
    assert results == ["200 verified", payment, "200 verified", "200 verified", "403 denied"]


def test_the_largest_headers_that_nginx_passes_on_are_judged(phone_behind):
    """If attestd had no room for them or for its answer, nginx could take the closed connection for an outage."""
    phone = phone_behind("nginx.conf")
    statuses = set()
    for size in range(7000, 8170, 5):
        headers = {f"App-Attest-{name}": "a" * size for name in ("Token", "Challenge", "Key-Id", "Unsupported")}
        statuses.add(phone.send("GET", "/feed", headers).status)
    # The 400 is nginx's own, past its limit.
    assert statuses - {400} == {403}

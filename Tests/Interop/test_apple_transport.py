"""TLS, proxies and connections, against a server on loopback that says yes to everything."""

import os
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import grpc
import pytest
from attestd.v1 import device_check_pb2, device_check_pb2_grpc
from certificates import LOOPBACK, Identity
from cryptography import x509
from support import APP, attestd, write_config


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        self.answer(200)

    def do_CONNECT(self):
        self.answer(403)

    def answer(self, status):
        self.server.seen.append((self.command, self.client_address))
        self.send_response(status)
        self.send_header("content-length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def listen():
    servers = []

    def start(identity=None):
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.seen, server.url = [], f"{'https' if identity else 'http'}://127.0.0.1:{server.server_port}"
        if identity:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(identity.file, identity.key_file)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.shutdown()


@pytest.fixture
def authority(tmp_path, monkeypatch):
    authority = Identity(tmp_path, "ca")
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("SSL_CERT_FILE", authority.file)
    return authority


def app_for(url, key_file):
    credentials = {"team_id": "ABCDE12345", "key_id": "XYZ9876543", "private_key_file": key_file}
    return APP | {"apple": credentials | {"risk_url": url, "device_check_url": url}}


def validate(server):
    request = device_check_pb2.ValidateTokenRequest(app="shop", device_token="QUFB")
    try:
        return device_check_pb2_grpc.DeviceCheckServiceStub(server.channel).ValidateToken(request).token_valid
    except grpc.RpcError as error:
        return f"{error.code().name}: {error.details()}"


def test_one_verified_connection_is_reused(serve, listen, authority, tmp_path):
    apple = listen(Identity(tmp_path, "apple", authority))
    server = serve(apps=[app_for(apple.url, authority.key_file)])
    assert [validate(server) for _ in range(5)] == [True] * 5
    assert len(apple.seen) == 5 and len(set(apple.seen)) == 1


@pytest.mark.parametrize("trusted, names", [(False, LOOPBACK), (True, [x509.DNSName("other.example")])])
def test_a_wrong_certificate_gets_no_request(serve, listen, authority, tmp_path, trusted, names):
    apple = listen(Identity(tmp_path, "apple", authority if trusted else Identity(tmp_path, "other"), names))
    answer = validate(serve(apps=[app_for(apple.url, authority.key_file)]))
    assert answer.startswith("UNAVAILABLE") and "certificate" in answer and not apple.seen


@pytest.mark.parametrize("encrypted", [True, False])
def test_a_proxy_is_used_for_https_alone(serve, listen, authority, tmp_path, monkeypatch, encrypted):
    apple, proxy = listen(Identity(tmp_path, "apple", authority) if encrypted else None), listen()
    monkeypatch.setenv("HTTPS_PROXY", proxy.url)
    monkeypatch.setenv("http_proxy", proxy.url)
    answer = validate(serve(apps=[app_for(apple.url, authority.key_file)]))
    assert (answer is True, {method for method, _ in proxy.seen}) == (
        not encrypted,
        {"CONNECT"} if encrypted else set(),
    )


def test_a_bad_key_file_fails_the_check(authority, tmp_path):
    done = attestd("config", "check", write_config(tmp_path, apps=[app_for("http://127.0.0.1:1", authority.file)]))
    assert done.returncode == 2 and "apps[0].apple.private_key_file" in done.stderr and "CERTIFICATE" in done.stderr

"""But for the check, each shipped gateway is as a plain proxy would be."""

import contextlib
import http.client
import queue
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler

import grpc
import pytest
from fronts import fronts_of
from shipped import GATEWAYS
from support import PATIENCE, eventually

STREAMS_REQUESTS = [name for name in GATEWAYS if name != "nginx"]


@pytest.fixture
def server(start):
    return start("--dev", "--listen", "127.0.0.1:0")


@pytest.mark.parametrize("name", GATEWAYS)
def test_the_backend_gets_the_apps_host_and_address_and_keeps_its_own_origins(server, tmp_path, name):
    with fronts_of(server, tmp_path) as fronts:
        phone = fronts.phone_behind(name).enrol()
        token = phone.token()
        claims = dict.fromkeys(["X-Forwarded-For", "X-Real-IP", "X-Forwarded-Host"], "192.0.2.1")
        claims |= {"Forwarded": "for=192.0.2.1", "Host": "shop.example:8443"}
        learned = phone.send("GET", "/feed", token | claims).json()["headers"]
        assert (learned["host"], learned["x-forwarded-for"]) == ("shop.example:8443", "127.0.0.1")
        assert "192.0.2.1" not in str(learned)

        site = {"Origin": "https://shop.example"}
        own = phone.send("GET", "/feed?cors", token | site).headers
        assert own.get_all("Access-Control-Allow-Origin") == ["https://shop.example"]
        assert own.get_all("Access-Control-Allow-Credentials") == ["true"]
        none = phone.send("GET", "/feed", token | site).headers
        assert "Access-Control-Allow-Origin" not in none and "Access-Control-Allow-Credentials" not in none


class Events(BaseHTTPRequestHandler):
    """It sends one event at once, and the second only when the test has read the first."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.arrivals.append(first_was_read := threading.Event())
        if self.path.endswith("?slow"):
            time.sleep(16)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        self.wfile.write(b"9\r\ndata: 1\n\n\r\n")
        if first_was_read.wait(2 * PATIENCE):
            self.wfile.write(b"9\r\ndata: 2\n\n\r\n0\r\n\r\n")

    do_POST = do_GET

    def log_message(self, *_):
        pass


def open_events(stack, phone, method, path, proof):
    connection = stack.enter_context(
        contextlib.closing(http.client.HTTPConnection("127.0.0.1", phone.port, timeout=30))
    )
    connection.request(method, path, b"{}" if method == "POST" else None, phone.headers | proof)
    return connection


def test_answers_stream_and_outlast_the_usual_limit_of_fifteen_seconds(server, tmp_path):
    """All the gateways are asked at once, so that the test waits only once."""
    with fronts_of(server, tmp_path, Events) as fronts:
        connections = []
        for name in [name for name, gateway in GATEWAYS.items() if gateway.is_installed]:
            phone = fronts.phone_behind(name).enrol()
            token = phone.token()
            method, body = ("GET", b"") if name == "Caddy" else ("POST", b"{}")
            connections += [
                open_events(fronts.stack, phone, "GET", "/live", token),
                open_events(fronts.stack, phone, "GET", "/feed?slow", token),
                open_events(fronts.stack, phone, method, "/pay", phone.proof(method, "/pay", body)),
            ]
        answers = [connection.getresponse() for connection in connections]
        assert [answer.read(9) for answer in answers] == [b"data: 1\n\n"] * len(answers)
        for first_was_read in fronts.arrivals:
            first_was_read.set()
        assert [answer.read() for answer in answers] == [b"data: 2\n\n"] * len(answers)


@pytest.mark.parametrize("name", STREAMS_REQUESTS)
def test_a_request_with_a_token_reaches_the_backend_while_it_is_open(server, tmp_path, name):
    with fronts_of(server, tmp_path, Events) as fronts:
        phone = fronts.phone_behind(name).enrol()
        headers = phone.headers | phone.token() | {"Host": "shop.example", "Transfer-Encoding": "chunked"}
        lines = "".join(f"{header}: {value}\r\n" for header, value in headers.items())
        with socket.create_connection(("127.0.0.1", phone.port), PATIENCE) as connection:
            connection.sendall(f"POST /feed HTTP/1.1\r\n{lines}\r\n2\r\n{{}}\r\n".encode())
            eventually(lambda: fronts.arrivals)
        fronts.arrivals[0].set()


HTTP2_TO_ENVOYS_BACKEND = """\\g<0>
      typed_extension_protocol_options:
        envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
          "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
          explicit_http_config: {http2_protocol_options: {}}"""
CADDY_FOR_GRPC = [("reverse_proxy 127", "reverse_proxy h2c://127"), ("servers {", "servers {\nprotocols h1 h2c")]
FOR_GRPC = {
    "Envoy": [("- name: backend", HTTP2_TO_ENVOYS_BACKEND)],
    "Caddy": CADDY_FOR_GRPC,
    "Caddy with bodies": CADDY_FOR_GRPC,
    "Traefik": [('url: "http://', 'url: "h2c://')],
}


class Parrot(grpc.GenericRpcHandler):
    def service(self, _):
        return grpc.stream_stream_rpc_method_handler(lambda requests, _: (each.upper() for each in requests))


@pytest.mark.parametrize("name", STREAMS_REQUESTS)
def test_a_stock_grpc_client_streams_both_ways(server, tmp_path, name):
    backend = grpc.server(ThreadPoolExecutor(2), handlers=[Parrot()])
    to_backend = (r"\b8000\b", str(backend.add_insecure_port("127.0.0.1:0")))
    backend.start()
    with fronts_of(server, tmp_path) as fronts:
        fronts.stack.callback(backend.stop, None)
        phone = fronts.phone_behind(name, edits=[*FOR_GRPC[name], to_backend]).enrol()
        chat = fronts.stack.enter_context(grpc.insecure_channel(f"127.0.0.1:{phone.port}")).stream_stream("/live")
        with pytest.raises(grpc.RpcError) as denial:
            next(chat(iter([b"hello"]), PATIENCE))
        assert denial.value.code() == grpc.StatusCode.PERMISSION_DENIED

        outbox = queue.Queue()
        metadata = [(header.lower(), value) for header, value in (phone.headers | phone.token()).items()]
        replies = chat(iter(outbox.get, None), PATIENCE, metadata)
        for word in (b"one", b"two"):
            outbox.put(word)
            assert next(replies) == word.upper()
        outbox.put(None)
        assert list(replies) == []

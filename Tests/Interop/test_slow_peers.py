"""Clients that send requests ahead, and read slowly or not at all."""

import gzip
import json
import re
import socket
import time
from pathlib import Path

import pytest
from phone import through
from support import PATIENCE, eventually, import_keys, metric
from test_http_front import rest_of

SCRIPT = b"GET /user.js HTTP/1.1\r\nHost: localhost\r\n\r\n"


@pytest.fixture
def server(serve):
    return serve(api_listen="127.0.0.1:0", workers=1)


def narrow_connection(server):
    """It has the buffer of a real link, since loopback would take a whole answer at once."""
    peer = socket.socket()
    peer.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 16384)
    peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 1400)
    peer.settimeout(PATIENCE)
    host, port = server.logged("listening")["api"].split(":")
    peer.connect((host, int(port)))
    return peer


def call(method, body, *headers):
    lines = [f"POST /attestd.v1.{method} HTTP/1.1", "Host: localhost", "Content-Type: application/json", *headers]
    return "\r\n".join([*lines, f"Content-Length: {len(body)}", "", ""]).encode() + body


def answers(server):
    return metric(server, 'attestd_api_responses_total{status="200"}')


def test_no_request_is_begun_while_an_answer_waits_and_none_is_lost(server):
    kernel_room = int(Path("/proc/sys/net/ipv4/tcp_wmem").read_text().split()[-1])
    size = len(through(server.logged("listening")["api"])("GET", "/user.js").body)
    count = 1400
    assert count * size > 2 * kernel_room
    with narrow_connection(server) as peer:
        peer.sendall(SCRIPT * count + SCRIPT.replace(b"\r\n\r\n", b"\r\nConnection: close\r\n\r\n"))
        eventually(lambda: answers(server) > 1)
        time.sleep(0.5)
        assert answers(server) * size < 1.5 * kernel_room
        assert rest_of(peer).count(b"HTTP/1.1 200 OK\r\n") == count + 1


def test_requests_that_were_sent_ahead_let_others_in_between(server):
    costly = call("RolloutService/ListApps", gzip.compress(b"{}" + b" " * 4_000_000), "Content-Encoding: gzip")
    with narrow_connection(server) as peer:
        peer.sendall(costly * 30)
        assert peer.recv(12) == b"HTTP/1.1 200"
        assert answers(server) < 30


def test_the_last_answer_reaches_a_slow_reader_who_keeps_sending(server):
    import_keys(server, 600)
    with narrow_connection(server) as peer:
        peer.sendall(call("KeyService/ExportKeys", b'{"app": "shop"}', "Connection: close"))
        answer = peer.recv(1024)
        # A closed socket would answer these bytes with a reset, and forget what it had not yet sent.
        time.sleep(2.5)
        peer.sendall(SCRIPT)
        head, _, body = (answer + rest_of(peer)).partition(b"\r\n\r\n")
    assert int(re.search(rb"Content-Length: (\d+)", head)[1]) == len(body) > 50_000


def test_a_body_over_the_limit_gets_a_connect_error_before_it_is_sent(server):
    with narrow_connection(server) as peer:
        peer.sendall(call("KeyService/ImportKeys", b" " * (4 * 1024 * 1024 + 1)).rstrip(b" "))
        head, _, body = peer.recv(4096).partition(b"\r\n\r\n")
    assert head.startswith(b"HTTP/1.1 429") and json.loads(body)["code"] == "resource_exhausted"

"""Honest users who are denied, and what support learns of that."""

import json
import os
import signal
import subprocess
import time
import uuid

import grpc
import pytest
from attestd.v1 import app_attest_pb2 as api
from attestd.v1 import app_attest_pb2_grpc, verdict_pb2
from phone import Phone, through_http
from rollout import simulate_rollout
from support import ATTESTD, attestd, eventually, free_port, metric, write_config
from test_fraud import DENIED, link, subject_of
from test_key_commands import keys, report


@pytest.fixture
def server(develop):
    return develop(log_denials=True)


@pytest.fixture
def phone(server, tmp_path):
    return Phone(through_http(server), tmp_path)


def failures(server, subject, count):
    """Waits until they stand for so many requests."""

    def read():
        found = report(server, "explain", subject)["failures"]
        return sum(each["repeats"] for each in found) == count and found

    return [(each["reason"], each.get("action"), each["repeats"]) for each in eventually(read)]


def test_repeats_fold_only_while_nothing_else_comes_between(server, phone):
    phone.enrol()
    for more, total in ((2, 2), (3, 5)):
        for _ in range(more):
            phone.send("POST", "/pay")
        assert failures(server, subject_of(phone), total) == [("NO_PROOF", "pay", total)]
    phone.send("POST", "/pay", phone.proof("POST", "/pay", b"1"), b"2")
    phone.send("POST", "/pay")
    phone.send("GET", "/feed")
    phone.send("GET", "/feed", {"App-Attest-Token": "x.y.z"})
    assert failures(server, subject_of(phone), 9) == [
        ("TOKEN_INVALID", "feed", 1),
        ("NO_PROOF", "feed", 1),
        ("NO_PROOF", "pay", 1),
        ("SIGNATURE_INVALID", "pay", 1),
        ("NO_PROOF", "pay", 5),
    ]


def test_a_request_that_is_served_without_a_proof_leaves_no_record(server, phone):
    attestd("rollout", "shadow", "--action", "feed", "--address", server.address)
    assert (phone.send("GET", "/feed").result, phone.send("POST", "/pay").result) == ("allowed", "denied")
    assert failures(server, subject_of(phone), 1) == [("NO_PROOF", "pay", 1)]


def test_an_account_is_explained_and_exempted_with_its_installations(server, phone):
    link(server, subject_of(phone), "alice")
    assert phone.send("POST", "/pay").outcome == DENIED
    failures(server, "alice", 1)
    assert f"A request on {subject_of(phone)} failed" in keys(server, "explain", "alice").stdout
    keys(server, "exempt", "alice", "--for", "1d")
    assert phone.send("POST", "/pay").result == "allowed"
    keys(server, "exempt", "alice", "--end")
    assert phone.send("POST", "/pay").outcome == DENIED


def test_a_bare_uuid_is_an_installation_unless_it_is_an_account(server, phone):
    account, stranger = str(uuid.uuid4()), str(uuid.uuid4())
    link(server, subject_of(phone), account)
    assert report(server, "explain", phone.installation.upper())["subject"] == subject_of(phone)
    assert report(server, "explain", account)["installations"] == [subject_of(phone)]
    assert f'Blocked "{subject_of(phone)}"' in keys(server, "block", phone.installation).stdout
    assert f'Blocked "{stranger}"' in keys(server, "block", stranger).stdout


def test_the_wait_for_the_pace_grows_with_the_queue(develop):
    server = develop(app={"policy": {"admissions_per_second": 2}})
    stub = app_attest_pb2_grpc.AppAttestServiceStub(server.channel)
    answers = [
        stub.Challenge(api.ChallengeRequest(app="demo", subject=f"{n}", purpose="PURPOSE_ATTEST")) for n in range(60)
    ]
    waits = [answer.retry_after.ToMilliseconds() for answer in answers if not answer.challenge]
    assert 500 <= waits[0] <= 1000 and 10_000 <= waits[-1] <= max(waits) <= 20_000


@pytest.mark.parametrize("fails_open", [True, False])
def test_nobody_can_enrol_while_redis_is_away(develop, redis, tmp_path, fails_open):
    server = develop(redis={"url": redis.start().url}, app={"policy": {"fail_open": fails_open}})
    phone = Phone(through_http(server), tmp_path)
    assert phone.send("POST", "/pay").outcome == DENIED
    redis.process.kill()
    expected = (204, "allowed", None) if fails_open else (403, "denied", "RETRY_LATER")
    eventually(lambda: phone.send("POST", "/pay").outcome == expected)
    assert phone.front("POST", "/pay", {}, b"").outcome == expected
    stub = app_attest_pb2_grpc.AppAttestServiceStub(server.channel)
    verdict = stub.Evaluate(api.EvaluateRequest(app="demo", subject="s")).verdict
    assert (verdict.reason, verdict.allow) == (verdict_pb2.REASON_NO_PROOF, fails_open)
    assert verdict.HasField("retry_after") != fails_open


def test_the_log_of_denials_is_bounded_and_spells_out_what_a_terminal_would_obey(server):
    stub, subject = app_attest_pb2_grpc.AppAttestServiceStub(server.channel), "a\u2028b\u202ec\U000e0001"
    began = time.monotonic()
    for call in [stub.Evaluate.future(api.EvaluateRequest(app="demo", subject=subject)) for _ in range(600)]:
        call.result()
    seconds = time.monotonic() - began
    dropped = metric(server, 'attestd_unlogged_denials_total{app="demo"}')
    eventually(lambda: server.log_file.read_text().count('"denied"') == 600 - dropped)
    assert 600 - dropped <= 100 * (seconds + 1)
    assert server.logged("denied")["subject"] == subject and server.log_file.read_text().isascii()


def test_denials_that_nobody_reads_leave_room_for_the_audit_log(tmp_path):
    address = f"127.0.0.1:{free_port()}"
    command = [ATTESTD, "serve", "--config", write_config(tmp_path, listen=address, log_denials=True)]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        try:
            eventually(lambda: attestd("rollout", "status", "--address", address).returncode == 0)
            stub = app_attest_pb2_grpc.AppAttestServiceStub(
                grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)])
            )
            # A hundred such lines would fill the pipe.
            for _ in range(200):
                stub.Evaluate(api.EvaluateRequest(app="shop", subject="\u00ad" * 128))
            assert attestd("rollout", "shadow", "--address", address).returncode == 0
            entries = [json.loads(line) for line in os.read(process.stderr.fileno(), 1 << 20).splitlines()]
        finally:
            process.send_signal(signal.SIGTERM)
    assert [entry["message"] for entry in entries[-2:]] == ["denied", "policy updated"]


def test_no_honest_phone_is_denied_through_a_whole_rollout():
    run = simulate_rollout(phones=60, seconds_for_each_step=1.5, seed=1)
    assert run.denials_outside_the_outage == {}
    assert run.results["verified"] > run.results["allowed"] > 0 and run.sent_again > 0
    assert run.served_twice == 0

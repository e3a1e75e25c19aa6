"""The second promise, against the last release's own program, which `make test` builds."""

import json

import pytest
from phone import Phone, through_http
from support import REPOSITORY, attestd, eventually
from test_fraud import DENIED, VERIFIED, link, pay, subject_of
from test_key_commands import keys, report

LAST_RELEASE = REPOSITORY / ".build/last-release"
pytestmark = pytest.mark.skipif(not LAST_RELEASE.exists(), reason="it needs the project's history")


def rollout(server, *words):
    done = attestd("rollout", *words, "--json", "--address", server.address)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_a_data_folder_opens_whole(develop, tmp_path):
    old = develop(program=LAST_RELEASE)
    honest, fraudster, unlucky = (Phone(through_http(old), tmp_path).enrol() for _ in range(3))
    spent, token = honest.proof("POST", "/pay"), honest.token()
    assert honest.send("POST", "/pay", spent).outcome == VERIFIED
    link(old, subject_of(fraudster), "mallory")
    keys(old, "block", "mallory", "--with-installations", "--note", "chargebacks")
    keys(old, "exempt", subject_of(unlucky), "--for", "1d")
    policy = rollout(old, "set", "--admissions-per-second", "42")["policy"]
    assert old.stop() == 0

    new = develop()
    for phone in (honest, fraudster, unlucky):
        phone.front = through_http(new)
    eventually(lambda: honest.send("GET", "/feed", token).outcome == VERIFIED)
    assert honest.send("POST", "/pay", spent).result == "denied"
    assert (pay(honest), pay(fraudster)) == (VERIFIED, DENIED)
    assert unlucky.send("POST", "/pay").result == "allowed"
    assert "chargebacks" in keys(new, "blocks").stdout
    assert rollout(new, "status")["policy"] == policy


def test_both_releases_share_a_redis(develop, redis, tmp_path):
    shared = {"url": redis.start().url}
    servers = [develop(program=LAST_RELEASE, redis=shared), develop(redis=shared)]
    for one, other in (servers, servers[::-1]):
        phone = Phone(through_http(one), tmp_path).enrol()
        ask_other = through_http(other)

        def is_verified_by_other(phone=phone, ask_other=ask_other):
            proof = phone.proof("POST", "/pay")
            return ask_other("POST", "/pay", phone.headers | proof, b"").outcome == VERIFIED and proof

        # A server takes a moment to hear of the other's secret for challenges.
        spent = eventually(is_verified_by_other)
        assert phone.send("POST", "/pay", spent).result == "denied"

        token = phone.token()
        assert ask_other("GET", "/feed", phone.headers | token, b"").outcome == VERIFIED
        keys(other, "block", subject_of(phone))
        assert pay(phone) == DENIED
        eventually(lambda phone=phone, token=token: phone.send("GET", "/feed", token).outcome == DENIED)


def test_an_export_of_the_last_release_is_imported_whole(develop, launch, tmp_path):
    old = develop(program=LAST_RELEASE, redis={"url": launch().url})
    honest, fraudster = (Phone(through_http(old), tmp_path).enrol() for _ in range(2))
    keys(old, "block", subject_of(fraudster))
    backup = tmp_path / "backup.jsonl"
    exported = attestd("keys", "export", backup, "--all", "--address", old.address, executable=LAST_RELEASE)
    assert exported.returncode == 0, exported.stderr

    new = develop(redis={"url": launch().url})
    assert report(new, "import", backup)["imported"] == 2
    honest.front = fraudster.front = through_http(new)
    assert (pay(honest), pay(fraudster)) == (VERIFIED, DENIED)

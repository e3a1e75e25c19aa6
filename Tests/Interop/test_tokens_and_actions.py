"""Tokens as a stock JWT library sees them, and the commands that know of actions."""

import json
import signal
import stat
import time

import grpc
import jwt
import pytest
from attestd.v1.app_attest_pb2 import AssertRequest, CheckRequest
from attestd.v1.app_attest_pb2_grpc import AppAttestServiceStub
from attestd.v1.rollout_pb2 import GetHistoryRequest
from attestd.v1.rollout_pb2_grpc import RolloutServiceStub
from phone import Phone, through, through_http
from support import APP, attestd, eventually, metric, write_config


@pytest.fixture
def server(start):
    return start("--dev", "--listen", "127.0.0.1:0")


def run(server, *words):
    return attestd(*words, "--address", server.address)


def test_a_new_key_is_private_and_replaces_nothing(tmp_path):
    file = tmp_path / "token-key.pem"
    made = attestd("tokens", "new-key", file)
    text = file.read_text()
    again = attestd("tokens", "new-key", file)
    assert (made.returncode, again.returncode) == (0, 1) and "exists" in again.stderr
    assert file.read_text() == text and stat.S_IMODE(file.stat().st_mode) == 0o600
    summary = attestd("config", "check", write_config(tmp_path, tokens={"key_files": [file.name]})).stdout
    assert f"signed by {made.stdout.split()[2]}" in summary


def test_a_stock_library_checks_a_token_and_keys_rotate_on_a_reload(server, tmp_path):
    def rotate(files):
        config = tmp_path / ".attestd-dev/attestd.yaml"
        lines = [f"  key_files: {files}" if "key_files" in line else line for line in config.read_text().splitlines()]
        config.write_text("\n".join(lines))
        reloads = server.log_file.read_text().count("reloaded the")
        server.process.send_signal(signal.SIGHUP)
        eventually(lambda: server.log_file.read_text().count("reloaded the") > reloads)

    def claims(header):
        token = header["App-Attest-Token"]
        published = through(server.logged("listening")["http"])("GET", "/.well-known/jwks.json").json()
        key = jwt.PyJWKSet.from_dict(published)[jwt.get_unverified_header(token)["kid"]]
        return jwt.decode(token, key, algorithms=["ES256"], audience="demo", issuer="attestd")

    phone = Phone(through_http(server), tmp_path).enrol()
    old = phone.token()
    assert claims(old)["sub"] == f"installation:{phone.installation}"
    attestd("tokens", "new-key", tmp_path / ".attestd-dev/next.pem")
    rotate("[next.pem, token-key.pem]")
    new = phone.token()
    assert [phone.send("GET", "/feed", token).result for token in (old, new)] == ["verified", "verified"]
    rotate("[next.pem]")
    assert [phone.send("GET", "/feed", token).result for token in (old, new)] == ["denied", "verified"]
    assert claims(new)["env"] == "development"


def test_a_token_must_be_unexpired_for_this_place_and_spelled_one_way(server, tmp_path):
    phone = Phone(through_http(server), tmp_path).enrol()
    token = phone.token()["App-Attest-Token"]
    claims, kid = jwt.decode(token, options={"verify_signature": False}), jwt.get_unverified_header(token)["kid"]

    def signed(header=None, **changes):
        key = (tmp_path / ".attestd-dev/token-key.pem").read_text()
        return jwt.encode(claims | changes, key, "ES256", {"kid": kid} | (header or {}))

    def outcome(text):
        return phone.send("GET", "/feed", {"App-Attest-Token": text}).outcome

    brief = signed(exp=int(time.time()) + 3)
    assert outcome(signed()) == outcome(brief) == (204, "verified", None)
    invalid = {
        "another app": signed(aud="game"),
        "a list of apps": signed(aud=["demo"]),
        "another issuer": signed(iss="someone"),
        "another environment": signed(env="production"),
        "another subject": signed(sub="ann"),
        "no expiry": signed(exp=None),
        "a key to confirm": signed(cnf={"jkt": "x"}),
        "a critical extension": signed({"crit": ["x"], "x": 1}),
        "another type": signed({"typ": "at+jwt"}),
        "padding": token + "==",
        "a space": token[:-9] + " " + token[-9:],
    }
    for name, text in invalid.items():
        assert outcome(text) == (403, "denied", "NEW_TOKEN"), name
    # The server has this token in its cache by now.
    eventually(lambda: outcome(brief) == (403, "denied", "NEW_TOKEN"))
    assert outcome(signed(exp=int(time.time()) - 1)) == (403, "denied", "NEW_TOKEN")
    refusals = 'attestd_token_refusals_total{app="demo",cause="%s"}'
    assert (metric(server, refusals % "invalid"), metric(server, refusals % "expired")) == (len(invalid), 2)


def test_advice_is_not_cached_and_a_failed_signature_stores_no_path(server, tmp_path):
    phone = Phone(through_http(server), tmp_path).enrol()
    run(server, "rollout", "shadow")
    assert phone.send("GET", "/feed", {"App-Attest-Token": "junk"}).headers["Cache-Control"] == "no-store"
    assert "Cache-Control" not in phone.send("GET", "/feed", phone.token()).headers

    headers = phone.headers | phone.proof("GET", "/pay?f[]=secret")
    request = CheckRequest(app="demo", method="GET", path="/pay?f%5B%5D=secret", headers=headers)
    assert '"GET" "/pay?f%5B%5D=secret"' in AppAttestServiceStub(server.channel).Check(request).verdict.detail
    explain = ["keys", "explain", f"installation:{phone.installation}", "--json"]
    assert "secret" not in str(eventually(lambda: json.loads(run(server, *explain).stdout)["failures"]))


def test_the_challenge_secret_is_rotated_and_audited(server, tmp_path):
    phone = Phone(through_http(server), tmp_path).enrol()
    first, second = (phone.proof("GET", "/pay") for _ in range(2))
    assert "hold until" in run(server, "challenges", "rotate-secret", "--note", "yearly").stdout
    assert server.logged("challenge secret rotated")["note"] == "yearly"
    assert phone.send("GET", "/pay", first).result == "verified"
    assert "old_accepted_until" in json.loads(run(server, "challenges", "rotate-secret", "--now", "--json").stdout)
    assert phone.send("GET", "/pay", second).outcome == (403, "denied", "NEW_CHALLENGE")
    assert phone.send("GET", "/pay", phone.proof("GET", "/pay")).result == "verified"


def test_an_action_is_steered_alone_and_status_names_the_failing_release(server, tmp_path):
    good = Phone(through_http(server), tmp_path, version="2.0").enrol()
    bad = Phone(through_http(server), tmp_path, version="2.1 \x1b[31m")
    assert "action feed: policy version 2" in run(server, "rollout", "shadow", "--action", "feed").stdout
    assert good.send("GET", "/feed", good.token()).result == "verified"
    assert [bad.send("GET", "/feed", {"App-Attest-Token": "junk"}).result for _ in range(3)] == ["allowed"] * 3
    assert bad.send("POST", "/pay").result == "denied"

    def status(*flags):
        return json.loads(run(server, "rollout", "status", "--json", *flags).stdout)

    eventually(lambda: status()["verdicts"] == 7)
    feed = status("--action", "feed", "--by-version")
    assert (feed["verdicts"], feed["denied_share"], feed["denied_share_at_full_enforcement"]) == (4, 0, 0.75)
    releases = [(row["client_version"], row.get("commonest_failure")) for row in feed["versions"]]
    assert releases == [("2.1 [31m", "TOKEN_INVALID"), ("2.0", None)]
    assert [(row["action"], row["denied_share"]) for row in status()["actions"]] == [("pay", 1), ("feed", 0)]
    assert "2.1 [31m" in run(server, "rollout", "status", "--by-version").stdout
    labels = 'app="demo",call="Token",reason="TOKEN_INVALID",cohort="SHADOW",allow="true",action="feed"'
    assert metric(server, f"attestd_verdicts_total{{{labels}}}") == 3

    run(server, "rollout", "set", "--action", "pay", "--allow-unsupported", "true")
    bad.send("POST", "/pay", {"App-Attest-Unsupported": "1"})
    eventually(lambda: status("--action", "pay")["denied_share_at_full_enforcement"] == 0.5)


def test_explain_names_the_action_and_the_release(server, tmp_path):
    phone = Phone(through_http(server), tmp_path, version="3.4").enrol()
    phone.send("POST", "/pay", phone.proof("POST", "/pay", b"10"), b"9999")
    explain = ["keys", "explain", f"installation:{phone.installation}"]
    failures = eventually(lambda: json.loads(run(server, *explain, "--json").stdout)["failures"])
    assert (failures[0]["action"], failures[0]["client_version"]) == ("pay", "3.4")
    assert failures[0]["client_action"] == "NONE"
    assert run(server, *explain).stdout.split()[-4:] == ["pay", "3.4", "1", "-"]


def test_mistakes_about_actions_are_named(server):
    assert "it has pay, feed" in run(server, "rollout", "status", "--action", "refund").stderr
    assert "belongs to the app" in run(server, "rollout", "set", "--action", "pay", "--admit-percent", "5").stderr
    run(server, "rollout", "shadow")
    assert "never stricter" in run(server, "rollout", "set", "--action", "pay", "--enforce-percent", "50").stderr


@pytest.mark.parametrize(
    "settings, words",
    [
        ({"actions": [{"name": "pay"}, {"name": "pay"}]}, "another action"),
        ({"actions": [{"name": f"a{number}"} for number in range(65)]}, "limit is 64"),
        ({"actions": [{"name": "pay", "policy": {"admit_percent": 5}}]}, "admit_percent: is not a setting"),
        ({"device_path": "/"}, "device_path"),
        ({"subject_header": "Attestd-Caller"}, "subject_header"),
        ({"token_ttl": "8d"}, "token_ttl"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, settings, words):
    done = attestd("config", "check", write_config(tmp_path, apps=[APP | settings]))
    assert done.returncode == 2 and words in done.stderr


def assertion_by(phone):
    challenge = phone.call("challenge")["challenge"]
    made = phone.simulate("assert", "--client-data", challenge)
    proof = {"key_id": made["key_id"], "assertion": made["assertion"].encode(), "client_data": challenge.encode()}
    return AssertRequest(app="demo", subject=f"installation:{phone.installation}", challenge=challenge, **proof)


def test_assert_gives_a_token_only_when_it_is_wanted_and_earned(server, tmp_path):
    phone, stub = Phone(through_http(server), tmp_path).enrol(), AppAttestServiceStub(server.channel)
    assert stub.Assert(assertion_by(phone)).token == ""
    request = assertion_by(phone)
    request.want_token = True
    answer = stub.Assert(request)
    assert phone.send("GET", "/feed", {"App-Attest-Token": answer.token}).result == "verified"
    assert jwt.decode(answer.token, options={"verify_signature": False})["exp"] == answer.token_expires_at.seconds
    assert stub.Assert(request).token == ""


def test_wanting_a_token_from_a_server_without_a_key_spends_nothing(develop, tmp_path):
    keyless = develop()
    keyless.stop()
    file = tmp_path / ".attestd-dev/attestd.yaml"
    settings = {name: value for name, value in json.loads(file.read_text()).items() if name != "tokens"}
    file.write_text(json.dumps(settings))
    keyless = develop(app={"actions": [{"name": "pay"}]})
    stub = AppAttestServiceStub(keyless.channel)
    request = assertion_by(Phone(through_http(keyless), tmp_path).enrol())
    request.want_token = True
    with pytest.raises(grpc.RpcError) as refusal:
        stub.Assert(request)
    assert refusal.value.code() == grpc.StatusCode.FAILED_PRECONDITION
    request.want_token = False
    assert stub.Assert(request).verdict.verified


def test_history_counts_each_action_by_the_minute_and_by_the_hour(server, tmp_path):
    def totals(action="", hours=1):
        request = GetHistoryRequest(app="demo", action=action, window={"seconds": 3600 * hours})
        answer = RolloutServiceStub(server.channel).GetHistory(request)
        rows = [(point.requests, point.verified, point.would_deny, point.denied) for point in answer.points]
        return answer.step.seconds, [sum(column) for column in zip(*rows, strict=True)]

    phone = Phone(through_http(server), tmp_path).enrol()
    run(server, "rollout", "shadow", "--action", "feed")
    phone.send("POST", "/pay", phone.proof("POST", "/pay"))
    phone.send("POST", "/pay")
    for _ in range(3):
        phone.send("GET", "/feed")
    eventually(lambda: totals() == (60, [5, 1, 4, 1]))
    assert totals("pay") == (60, [2, 1, 1, 1])
    assert totals("feed", hours=24) == (3600, [3, 0, 3, 0])
    with pytest.raises(grpc.RpcError) as refusal:
        totals(hours=31 * 24)
    assert refusal.value.code() == grpc.StatusCode.INVALID_ARGUMENT

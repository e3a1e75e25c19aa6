"""Debug devices, vouched tokens and another issuer's tokens."""

import json
import re
import signal
import time
from types import SimpleNamespace

import pytest
import yaml
from attestd.v1 import tokens_pb2, tokens_pb2_grpc
from firebase_admin import app_check
from fronts import EVERY_FRONT, fronts_of
from google.auth.credentials import AnonymousCredentials
from issuer import HEADER, NAME, PROJECT, new_key, running_issuer
from phone import Phone, through_http
from support import APP, attestd, eventually, metric, write_config
from test_key_commands import keys


@pytest.fixture
def issuer():
    with running_issuer() as started:
        yield started


@pytest.fixture
def launch_with_issuer(start, issuer, tmp_path):
    """The development server's configuration, with the stand-in as a second provider of the feed."""

    def launch(**settings):
        start("--dev", "--listen", "127.0.0.1:0").stop()
        file = tmp_path / ".attestd-dev/attestd.yaml"
        configuration = yaml.safe_load(file.read_text()) | settings
        (app,) = configuration["apps"]
        del app["apple"]
        app["providers"].append(issuer.provider)
        app["actions"][1]["accepts_providers"].append("firebase")
        file.write_text(json.dumps(configuration))
        return start("--config", str(file))

    return launch


@pytest.fixture
def server(launch_with_issuer, issuer, tmp_path):
    started = launch_with_issuer()
    client = Phone(through_http(started), tmp_path)
    eventually(lambda: reason(client, issuer.token()) == "OK")
    return started


def reason(client, token):
    """Only a request that is served has a reason for the backend, so a denial goes by its advice."""
    reply = client.send("GET", "/feed", {HEADER: token})
    return reply.headers["Attestd-Reason"] or reply.headers["App-Attest-Action"] or "denied"


def vouch(server, client):
    request = tokens_pb2.IssueTokenRequest(app="demo", subject=f"installation:{client.installation}", provider="web")
    return {"App-Attest-Token": tokens_pb2_grpc.TokenServiceStub(server.channel).IssueToken(request).token}


def test_one_endpoint_is_enforced_for_every_kind_of_client_behind_nginx(server, issuer, tmp_path):
    with fronts_of(server, tmp_path) as fronts:
        iphone = fronts.phone_behind("nginx")
        debug, android, browser, script = (Phone(iphone.front, tmp_path) for _ in range(4))
        proofs = {
            iphone: iphone.enrol().token(),
            debug: debug.enrol("--debug-secret-file", ".attestd-dev/debug-secret").token(),
            android: {HEADER: issuer.token()},
            browser: vouch(server, browser),
        }
        told = [client.send("GET", "/feed", proof).json()["headers"] for client, proof in proofs.items()]
        assert [each["attestd-verified"] for each in told] == ["true"] * 4
        assert [each.get("attestd-provider") for each in told] == [None, None, "firebase", "web"]

        claims = [{}, {"App-Attest-Unsupported": "1"}, {"User-Agent": "Android", "Attestd-Provider": "web"}]
        for headers in [*claims, {HEADER: issuer.token(key=new_key())}, proofs[browser]]:
            assert script.send("GET", "/feed", headers).status == 403
        for client in (android, browser):
            assert client.send("POST", "/pay", proofs[client]).status == 403
        assert len(fronts.arrivals) == 4

    assert server.logged("debug device has enrolled")["secret"] == "dev"
    assert (tmp_path / ".attestd-dev/debug-secret").read_text().strip() not in server.log_file.read_text()
    entry = eventually(lambda: server.logged("tokens issued"))
    assert (entry["audit"], entry["provider"], entry["tokens"]) == ("IssueToken", "web", "1")
    assert metric(server, 'attestd_vouched_tokens_total{app="demo",provider="web"}') == 1

    def providers():
        status = json.loads(attestd("rollout", "status", "--json", "--address", server.address).stdout)
        return {each["provider"]: each["commonest_failure"] for each in status["providers"] if each["denied_share"]}

    eventually(lambda: providers() == {"firebase": "TOKEN_INVALID", "web": "TOKEN_INVALID"})


@pytest.mark.parametrize("name", EVERY_FRONT)
def test_every_front_passes_the_providers_header_on(server, issuer, tmp_path, name):
    with fronts_of(server, tmp_path) as fronts:
        assert fronts.phone_behind(name).send("GET", "/feed", {HEADER: issuer.token()}).result == "verified"


def test_firebase_admin_judges_the_same_tokens_alike(server, issuer, tmp_path, monkeypatch):
    # Its keys then come from the stand-in. The service is made directly, so that nothing looks for credentials.
    monkeypatch.setattr(app_check._AppCheckService, "_JWKS_URL", issuer.url)
    credential = SimpleNamespace(get_credential=AnonymousCredentials)
    service = app_check._AppCheckService(SimpleNamespace(project_id=PROJECT, options={}, credential=credential))
    client, now = Phone(through_http(server), tmp_path), int(time.time())

    def verdicts(token):
        try:
            holds_there = bool(service.verify_token(token))
        except ValueError:
            holds_there = False
        return reason(client, token) == "OK", holds_there

    assert verdicts(issuer.token()) == verdicts(issuer.token(nbf=now - 5)) == (True, True)
    refused = [issuer.token(key=new_key()), issuer.token(exp=now - 5), issuer.token(nbf=now + 600), "a.b.c"]
    refused += [issuer.token(aud=["projects/other"]), issuer.token(iss="https://issuer.example/1")]
    refused += [issuer.token(header={"typ": "other"}), issuer.token()[:-4]]
    assert [verdicts(token) for token in refused] == [(False, False)] * len(refused)
    # attestd needs an expiry and the project's own issuer.
    assert verdicts(issuer.token(exp=None)) == verdicts(issuer.token(iss=NAME + "1")) == (False, True)


def test_a_block_that_has_left_the_recent_revocations_still_stops_an_issuers_token(
    launch_with_issuer, issuer, redis, tmp_path
):
    settings = {"redis": {"url": redis.start().url}}
    first = launch_with_issuer(**settings)
    blocked, other = (Phone(None, tmp_path) for _ in range(2))
    keys(first, "block", f"installation:{blocked.installation}")
    redis.ask("DEL", "attestd:@revocations", "attestd:@first-revocation")
    blocked.front = other.front = through_http(launch_with_issuer(**settings))
    token = issuer.token()
    eventually(lambda: reason(other, token) == "OK")
    assert [reason(client, token) for client in (blocked, other, blocked)] == ["denied", "OK", "denied"]


def test_a_cached_token_ends_with_the_key_that_the_issuer_has_dropped(server, issuer, tmp_path):
    client, old = Phone(through_http(server), tmp_path), issuer.token()
    assert reason(client, old) == "OK"
    issuer.keys = {"second": new_key()}
    new = issuer.token(key=issuer.keys["second"], header={"kid": "second"})
    eventually(lambda: reason(client, new) == "OK")
    assert reason(client, old) == "NEW_TOKEN"


def test_an_empty_key_set_withdraws_the_issuers_keys(server, issuer, tmp_path):
    client, old = Phone(through_http(server), tmp_path), issuer.token()
    unknown = issuer.token(header={"kid": "unknown"})
    issuer.keys = {}
    eventually(lambda: reason(client, unknown) and reason(client, old) == "NEW_TOKEN")
    assert "all of its tokens are refused" in eventually(lambda: server.logged("provider's keys"))["cause"]


def test_a_key_set_that_is_too_large_is_named(launch_with_issuer, issuer):
    issuer.keys = dict.fromkeys(map(str, range(65)), issuer.keys["first"])
    server = launch_with_issuer()
    assert "it has 65 keys" in eventually(lambda: server.logged("provider's keys"))["cause"]


def test_erasure_ends_a_vouched_token(server, tmp_path):
    client = Phone(through_http(server), tmp_path)
    token = vouch(server, client)
    assert client.send("GET", "/feed", token).status == 204
    keys(server, "delete", f"installation:{client.installation}")
    eventually(lambda: client.send("GET", "/feed", token).outcome == (403, "denied", "NEW_TOKEN"))
    eventually(lambda: client.send("GET", "/feed", vouch(server, client)).status == 204)


def test_a_redirect_is_a_failed_fetch_with_a_metric(launch_with_issuer, issuer, tmp_path):
    issuer.status = 302
    server = launch_with_issuer()
    eventually(lambda: metric(server, 'attestd_provider_fetch_failing{app="demo",provider="firebase"}') == 1)
    assert reason(Phone(through_http(server), tmp_path), issuer.token()) == "RETRY_LATER"
    assert set(issuer.paths_asked) == {"/v1/jwks"}
    assert "302" in eventually(lambda: server.logged("cannot fetch"))["cause"]


def test_a_reload_without_the_secret_stops_enrolments_with_it(server, tmp_path):
    (tmp_path / "old-secret").write_text((tmp_path / ".attestd-dev/debug-secret").read_text())
    (tmp_path / ".attestd-dev/debug-secret").write_text("another-secret-0123456789\r\n")
    server.process.send_signal(signal.SIGHUP)
    eventually(lambda: server.logged("reloaded the"))
    Phone(through_http(server), tmp_path).enrol("--debug-secret-file", ".attestd-dev/debug-secret")
    with pytest.raises(AssertionError, match="403"):
        Phone(through_http(server), tmp_path).enrol("--debug-secret-file", "old-secret")


def test_inspect_checks_a_debug_attestation(tmp_path):
    for name in ("right", "wrong"):
        (tmp_path / name).write_text(name * 4)
    made = Phone(None, tmp_path).simulate("attest", "--challenge", "c", "--debug-secret-file", "right")

    def inspect(*flags):
        return attestd("inspect", "-", "--challenge", "c", *flags, input=made["attestation"], cwd=tmp_path).stdout

    assert "MAC: give --debug-secret-file" in inspect()
    assert "passed       MAC" in inspect("--debug-secret-file", "right")
    assert "MAC: CERTIFICATE_INVALID" in inspect("--debug-secret-file", "wrong")


@pytest.mark.parametrize(
    "change, cause",
    [
        ({"jwks_url": "http://keys.example/"}, "jwks_url: expected a URL that starts with https://"),
        ({"header": "App-Attest-Token"}, "header: expected the name of the header with its tokens"),
        ({"allowed_subs": []}, "leave it out to allow any"),
        ({"name": "other"}, "accepts_providers"),
    ],
)
def test_a_mistake_in_a_provider_names_its_line(issuer, tmp_path, change, cause):
    app = APP | {"providers": [issuer.provider | change], "actions": [{"name": "a", "accepts_providers": ["firebase"]}]}
    done = attestd("config", "check", write_config(tmp_path, apps=[app]))
    assert done.returncode == 2 and cause in done.stderr and re.search(r"attestd.yaml:\d+: ", done.stderr)


@pytest.mark.parametrize("accepts_tokens", [False, True])
def test_an_action_for_signed_requests_that_takes_a_provider_is_pointed_out(issuer, tmp_path, accepts_tokens):
    action = {"name": "pay", "accepts_tokens": accepts_tokens, "accepts_providers": ["firebase"]}
    app = APP | {"providers": [issuer.provider], "actions": [action]}
    attestd("tokens", "new-key", tmp_path / "key.pem")
    done = attestd("config", "check", write_config(tmp_path, apps=[app], tokens={"key_files": ["key.pem"]}))
    assert done.returncode == 0 and ("signs no request" in done.stdout) != accepts_tokens


def test_no_token_is_judged_before_its_issuer_has_been_asked(launch_with_issuer, issuer, tmp_path):
    issuer.delay_seconds = 0.7
    server = launch_with_issuer()
    client = Phone(through_http(server), tmp_path)
    assert reason(client, issuer.token()) == "OK"

    file = tmp_path / ".attestd-dev/attestd.yaml"
    file.write_text(file.read_text().replace("/v1/jwks", "/v2/jwks"))
    server.process.send_signal(signal.SIGHUP)
    reasons = set()
    eventually(lambda: reasons.add(reason(client, issuer.token())) or server.logged("reloaded the"))
    assert reasons | {reason(client, issuer.token())} == {"OK"} and issuer.paths_asked[-1] == "/v2/jwks"

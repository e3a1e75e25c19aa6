"""What a fraud or support team does, with the commands."""

import base64
import json
import runpy
import sqlite3

import pytest
from attestd.v1 import app_attest_pb2 as api
from attestd.v1 import app_attest_pb2_grpc, device_check_pb2_grpc
from phone import Phone, through_http
from support import APP, REPOSITORY, attestd, eventually, metric
from test_gateways import reconfigure
from test_key_commands import keys, report

VERIFIED, DENIED = (204, "verified", None), (403, "denied", None)


@pytest.fixture
def server(start):
    return start("--dev", "--listen", "127.0.0.1:0")


@pytest.fixture
def phone(server, tmp_path):
    return Phone(through_http(server), tmp_path).enrol()


def link(server, installation, account, app="demo"):
    request = api.LinkAccountRequest(app=app, subject=installation, account=account)
    return app_attest_pb2_grpc.AppAttestServiceStub(server.channel).LinkAccount(request)


def subject_of(phone):
    return f"installation:{phone.installation}"


def pay(phone):
    return phone.send("POST", "/pay", phone.proof("POST", "/pay")).outcome


def lines(done):
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_a_block_reaches_installations_unless_it_is_told_not_to(server, phone):
    token = phone.token()
    link(server, subject_of(phone), "mallory")
    assert "Check its spelling" in keys(server, "block", "malory").stderr
    assert keys(server, "block", "mallory", "--with-installations", "--without-installations").returncode == 2
    plain = keys(server, "block", "mallory", "--without-installations")
    assert "NOT blocked" in plain.stdout and subject_of(phone) in plain.stdout and not plain.stderr
    assert pay(phone) == VERIFIED

    keys(server, "block", "mallory", "--note", "charge\x1bbacks")
    assert pay(phone) == DENIED
    eventually(lambda: phone.send("GET", "/feed", token).outcome == DENIED)
    assert metric(server, "attestd_recent_revocations") == 3
    assert 'linked to "mallory"' in keys(server, "explain", subject_of(phone)).stdout
    assert '"charge\\u{1b}backs", with its installations' in keys(server, "blocks").stdout
    assert report(server, "block", "mallory", "--without-installations")["covers_installations"]

    keys(server, "unblock", "mallory")
    assert pay(phone) == VERIFIED
    eventually(lambda: phone.send("GET", "/feed", token).outcome == VERIFIED)
    assert [block["subject"] for block in lines(keys(server, "blocks", "--json"))] == ["malory"]


def test_lifting_reaches_installations_whose_link_is_gone_and_erasure_leaves_no_name(serve, redis):
    server = serve(redis={"url": redis.start().url})
    keys(server, "block", "mallory", "--note", "mallory again")
    for number in range(250):
        assert link(server, f"phone-{number}", "mallory", app="shop").account_blocked
    assert len(report(server, "delete", "mallory", "--without-installations")["kept_installations"]) == 100
    listing = keys(server, "blocks", "--json")
    assert len(lines(listing)) == 251 and "mallory" not in listing.stdout
    assert "mallory" not in keys(server, "export", "--all").stdout
    assert report(server, "explain", "phone-0")["blocked"]
    keys(server, "unblock", "mallory")
    assert not report(server, "explain", "phone-0")["blocked"]
    assert redis.ask("KEYS", "attestd:shop:prod:*") == ""


def test_a_block_without_a_cause_outlasts_that_of_an_account(serve, redis):
    server = serve(redis={"url": redis.start().url})
    keys(server, "block", "phone")
    redis.ask("SET", redis.ask("KEYS", "*:blocked:*"), "\x01")
    assert keys(server, "blocks", "--json").stdout == ""
    link(server, "phone", "mallory", app="shop")
    keys(server, "block", "mallory", "--with-installations")
    keys(server, "unblock", "mallory")
    assert report(server, "explain", "phone")["blocked"]


def test_a_backup_has_blocks_exemptions_and_links(serve, tmp_path):
    server, file = serve(apps=[APP, APP | {"name": "copy"}]), str(tmp_path / "backup.jsonl")
    for installation, account in [("old", "mallory"), ("new", "mallory"), ("own", "caf\u00e9 {1}")]:
        link(server, installation, account, app="shop")
    keys(server, "block", "mallory", "--note", "why", "--app", "shop")
    keys(server, "block", "erased", "--app", "shop")
    keys(server, "delete", "erased", "--app", "shop")
    keys(server, "exempt", "own", "--for", "30d", "--app", "shop")
    assert report(server, "export", file, "--app", "shop")["subjects"] == 6

    assert report(server, "import", file, "--dry-run", "--app", "copy")["subjects"] == 6
    assert keys(server, "export", "--app", "copy").stdout == ""
    for _ in range(2):
        assert report(server, "import", file, "--app", "copy")["failed"] == 0
    copy = keys(server, "export", "--app", "copy").stdout
    assert sorted(copy.splitlines()) == sorted((tmp_path / "backup.jsonl").read_text().splitlines())
    assert report(server, "explain", "erased", "--app", "copy")["blocked"]
    keys(server, "unblock", "mallory", "--app", "copy")
    assert not report(server, "explain", "old", "--app", "copy")["blocked"]
    altered = keys(server, "import", "-", "--app", "copy", input=copy.replace('"account":"mallory"', '"account":"eve"'))
    assert altered.returncode == 1 and 'not the hash of "eve"' in altered.stderr


def test_a_backup_has_the_policies_that_were_updated_and_replaces_none(serve, tmp_path):
    actions = {"actions": [{"name": "pay"}, {"name": "feed"}], "policy": {"enforce_percent": 0}}
    server = serve(apps=[APP | actions, APP | actions | {"name": "copy"}, APP | {"name": "bare"}])

    def rollout(*words):
        return lines(attestd("rollout", *words, "--json", "--address", server.address))[0]

    rollout("set", "--app", "shop", "--admit-percent", "40", "--enforce-percent", "12.5", "--fail-open", "true")
    ramp = rollout("ramp", "--app", "shop", "--to", "90", "--over", "10d")["policy"]["ramp"]
    rollout("set", "--app", "shop", "--action", "feed", "--enforce-percent", "7")
    backup = keys(server, "export", "--app", "shop").stdout
    assert len(backup.splitlines()) == 2 and keys(server, "export", "--keys-only", "--app", "shop").stdout == ""

    assert "Would set the app's" in keys(server, "import", "-", "--dry-run", "--app", "copy", input=backup).stdout
    assert "Set the policy of action feed" in keys(server, "import", "-", "--app", "copy", input=backup).stdout
    restored = rollout("set", "--app", "copy", "--enforce-percent", "20")["previous"]
    assert (restored["enforce_percent"], restored["fail_open"], restored["ramp"]["ends_at"]) == (
        12.5,
        True,
        ramp["ends_at"],
    )
    assert "Kept the app's policy" in keys(server, "import", "-", "--app", "copy", input=backup).stdout
    assert rollout("status", "--app", "copy")["policy"]["enforce_percent"] == 20

    lacking = keys(server, "import", "-", "--app", "bare", input=backup)
    assert lacking.returncode == 1 and 'line 2: the policy was not set: the app has no action "feed"' in lacking.stderr
    damaged = keys(server, "import", "-", "--app", "copy", input=backup.replace('"enforce_percent"', '"enforce"'))
    assert damaged.returncode == 1 and "is not as attestd keys export writes it" in damaged.stderr


def test_an_exemption_is_audited_explained_and_ended(server, phone):
    assert keys(server, "exempt", subject_of(phone)).returncode == 2
    keys(server, "exempt", subject_of(phone), "--for", "30d", "--note", "an old iPad")
    assert phone.send("POST", "/pay").outcome == (204, "allowed", None)
    assert server.logged("subject exempted")["note"] == "an old iPad"
    assert "is exempt until" in keys(server, "explain", subject_of(phone)).stdout
    assert report(server, "exempt", subject_of(phone), "--end") == {"exempt": False}
    assert phone.send("POST", "/pay").outcome == DENIED


def test_erasure_takes_an_accounts_own_installations_and_their_tokens(server, phone):
    link(server, subject_of(phone), "alice")
    assert subject_of(phone) in keys(server, "delete", "alice", "--without-installations").stdout
    token = phone.token()
    link(server, subject_of(phone), "alice")
    assert report(server, "delete", "alice")["erased_installations"] == [subject_of(phone)]
    assert pay(phone) == (403, "denied", "NEW_KEY")
    eventually(lambda: phone.send("GET", "/feed", token).outcome == (403, "denied", "NEW_TOKEN"))
    (phone.folder / f"{phone.installation}.json").unlink()
    assert phone.send("GET", "/feed", phone.enrol().token()).outcome == VERIFIED


def test_explain_shows_a_token_that_meets_its_limit(server, phone, tmp_path):
    reconfigure(server, tmp_path, "keep_receipts: true", "token_requests_per_minute: 1")
    token = phone.token()
    assert [phone.send("GET", "/feed", token).status for _ in range(2)] == [204, 403]
    eventually(lambda: "A token failed" in keys(server, "explain", subject_of(phone)).stdout)
    assert report(server, "explain", subject_of(phone))["failures"][0]["reason"] == "RATE_LIMITED"


def test_an_imported_revocation_ends_the_keys_tokens(server, phone):
    token = phone.token()
    (key,) = lines(keys(server, "export"))
    keys(server, "import", "-", input=json.dumps(key | {"revoked": True}))
    eventually(lambda: phone.send("GET", "/feed", token).outcome == DENIED)


def test_inspect_applies_a_floor_on_the_system(server, tmp_path):
    made = Phone(None, tmp_path).simulate("attest", "--challenge", "c")
    command = ["inspect", "-", "--roots", str(tmp_path / ".attestd-dev/roots.pem"), "--min-os-version"]
    assert attestd(*command, "17.10", input=made["attestation"]).returncode == 0
    assert "SYSTEM_NOT_ALLOWED" in attestd(*command, "100", input=made["attestation"]).stdout
    assert attestd(*command, "new", input=made["attestation"]).returncode == 2


def test_the_promotion_is_granted_once_to_a_device_and_once_to_an_installation(server):
    example, database = runpy.run_path(REPOSITORY / "Examples/promotion/promotion.py"), sqlite3.connect(":memory:")
    example["create_table"](database)
    stub = device_check_pb2_grpc.DeviceCheckServiceStub(server.channel)

    def claim(installation, device, verified="true"):
        headers = {"Attestd-Verified": verified, "Attestd-Subject": installation}
        return example["claim"](headers, base64.b64encode(b"device:" + device).decode(), stub, database)

    assert not claim("first", b"own", verified="false")
    assert claim("first", b"own")
    assert not claim("first", b"borrowed")
    assert not claim("reinstalled", b"own")
    assert claim("second", b"borrowed")

import base64
import json
import stat

import pytest
from attestd.v1 import app_attest_pb2, app_attest_pb2_grpc, device_check_pb2, device_check_pb2_grpc
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from support import APP, attestd, eventually


def keys(server, command, *arguments, **options):
    return attestd("keys", command, "--address", server.address, *arguments, **options)


def report(server, command, *arguments):
    done = keys(server, command, "--json", *arguments)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def new_pem():
    key = ec.generate_private_key(ec.SECP256R1()).public_key()
    return key.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode()


@pytest.fixture
def table(tmp_path):
    rows = [f'-u{n};"{new_pem()}";{n};21.04.2026 18:03;x' for n in range(1500)]
    rows[1], rows[1200] = "lost;AAAA;1;;x", f'late;"{new_pem()}";many;;x'
    (tmp_path / "keys.csv").write_text("\n".join(["User ID;Public Key;Sign Count;Created At;Plan", *rows]))
    return str(tmp_path / "keys.csv")


def test_an_import_names_bad_rows_goes_on_and_can_be_repeated(server, table):
    rehearsal = keys(server, "import", table, "--dry-run", "--json")
    *problems, summary = map(json.loads, rehearsal.stdout.splitlines())
    assert summary == {"app": "shop", "imported": 1498, "failed": 2, "dry_run": True}
    assert [(each["line"], each["problem"][:10]) for each in problems] == [(7, "public key"), (5998, "counter: e")]
    assert keys(server, "export").stdout == ""
    for _ in range(2):
        done = keys(server, "import", table)
        assert (done.returncode, done.stdout) == (1, "Imported 1,498 keys into shop.\n")
        assert "keys.csv, line 5998: counter: expected a whole number" in done.stderr and '"Plan"' in done.stderr
    (key,) = report(server, "explain", "--", "-u7")["keys"]
    assert (key["counter"], key["attested_at"]) == (7, "2026-04-21T18:03:00.000Z")


def test_an_export_moves_to_another_app_unchanged(serve, table, tmp_path):
    server, path = serve(apps=[APP, APP | {"name": "copy"}]), tmp_path / "keys.jsonl"
    keys(server, "import", table, "--app", "shop")
    summary = {"app": "shop", "exported": 1498, "subjects": 0, "policies": 0, "unreadable": 0}
    assert report(server, "export", str(path), "--app", "shop") == summary
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert keys(server, "import", "-", "--app", "copy", input=path.read_text()).returncode == 0
    assert sorted(keys(server, "export", "--app", "copy").stdout.splitlines()) == sorted(path.read_text().splitlines())
    assert server.logged("keys exported")["audit"] == "ExportKeys"

    before = path.read_text()
    assert "NOT_FOUND" in keys(server, "export", str(path), "--app", "nope").stderr
    assert path.read_text() == before and not list(tmp_path.glob("*.tmp"))


def test_support_explains_revokes_and_erases(server):
    subject = 'a "b" \u202e'
    keys(server, "import", "-", input=json.dumps({"subject": subject, "public_key": new_pem()}))
    key_id = report(server, "explain", subject)["keys"][0]["key_id"]
    assert report(server, "revoke", key_id, "--note", "stolen")["revoked"]
    assert "Every key is revoked" in keys(server, "explain", subject).stdout
    request = app_attest_pb2.AssertRequest(app="shop", subject=subject, key_id=key_id, assertion=b"\x1b", challenge="c")
    app_attest_pb2_grpc.AppAttestServiceStub(server.channel).Assert(request)

    (failure,) = eventually(lambda: report(server, "explain", subject)["failures"])
    assert (failure["call"], failure["key_id"], failure["reason"]) == ("Assert", key_id, "MALFORMED")
    text = keys(server, "explain", subject).stdout
    assert text.startswith('"a \\"b\\" \\u{202e}" in shop\n\nAn assertion failed ')
    assert "with MALFORMED, and was denied.\nWhat the app sent is not a proof" in text

    assert report(server, "delete", subject)["deleted_keys"] == 1
    assert "No key is enrolled, and no failure is recorded" in keys(server, "explain", subject).stdout
    assert server.logged("key revoked")["note"] == "stolen" and server.logged("subject deleted")["subject"] == subject
    assert "NOT_FOUND" in keys(server, "revoke", key_id).stderr


def test_a_development_server_has_both_signals_without_credentials(start, tmp_path):
    server = start("--dev", "--listen", "127.0.0.1:0")
    assert attestd("demo", "--address", server.address, cwd=tmp_path).returncode == 0
    eventually(lambda: '"metric":1' in keys(server, "export").stdout)
    claim = device_check_pb2.ClaimOfferRequest(app="demo", device_token=base64.b64encode(b"device:phone"))
    stub = device_check_pb2_grpc.DeviceCheckServiceStub(server.channel)
    assert [stub.ClaimOffer(claim).granted for _ in range(2)] == [True, False]


def test_a_dash_is_a_subject_only_after_two_dashes(server):
    refused = attestd("keys", "delete", "--address", server.address, "-")
    assert refused.returncode == 2 and "does not read standard input" in refused.stderr
    assert not server.logged("subject deleted")
    assert attestd("keys", "delete", "--address", server.address, "--", "-").returncode == 0
    assert server.logged("subject deleted")["subject"] == "-"

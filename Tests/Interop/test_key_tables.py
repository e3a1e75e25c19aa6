"""One key, as further verifiers and databases write it."""

import base64
import json
import shlex
import subprocess
import textwrap

import pytest
from certificates import Identity
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from test_key_commands import keys, report

WHEN = "2026-01-02T03:04:05.250Z"


def text(data):
    return base64.b64encode(data).decode()


def row(key, **more):
    return json.dumps({"user": "u", "public_key": key, "key_counter": 7} | more)


def php(date, zone):
    return {"date": date, "timezone_type": 3, "timezone": zone}


def tables_of(identity):
    point = identity.key.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
    pem = identity.key.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode()
    cose = b"\xa5\x01\x02\x03\x26\x20\x01\x21\x58\x20" + point[1:33] + b"\x22\x58\x20" + point[33:]
    credential = b"appattest" + bytes(7) + b"\x00\x20" + bytes(32) + cose
    typed = {"user": {"S": "u"}, "public_key": {"B": text(point)}, "counter": {"N": "7"}, "receipt": {"NULL": True}}
    typed |= {"revoked": {"BOOL": False}, "created_at": {"S": WHEN}, "tags": {"SS": ["a"]}}
    escaped = pem.replace("\n", "\\\n")
    wrapped = "\\\n".join(textwrap.wrap(text(point), 76))
    buffer = {"type": "Buffer", "data": list(point)}
    quoted_buffer = json.dumps(buffer).replace('"', '""')
    border = "+------+------------+---------+\n"
    bordered = f"{border}| user | public_key | counter |\n{border}| u    | {text(point)} |       7 |\n{border}"
    return {
        "Node's buffer": (row(buffer), None),
        "Node's buffer in a cell": (f'user,public_key,counter\nu,"{quoted_buffer}",7\n', None),
        "a list of numbers": (row(list(point)), None),
        "Java's signed bytes": (row([(byte + 128) % 256 - 128 for byte in point]), None),
        "psql": (f" user | public_key | counter\n------+---+---\n u    | {text(point)} |   7\n(1 row)\n\n", None),
        "mysql": (f"{bordered}1 row in set (0.00 sec)\n", None),
        "credential data": (row(text(credential), inserted_at=WHEN), WHEN),
        "credential data with extensions": (row(text(credential + b"\xa0")), None),
        "a certificate": (row(identity.pem.decode()), None),
        "DynamoDB's export": (json.dumps({"Item": typed}), WHEN),
        "a DynamoDB item": (json.dumps(typed), WHEN),
        "Firestore": (row(pem, createdAt={"seconds": 1767323045, "nanoseconds": 250_000_000}), WHEN),
        "PHP in UTC": (row(pem, createdAt=php("2026-01-02 03:04:05.250000", "UTC")), WHEN),
        "PHP with an offset": (row(pem, createdAt=php("2026-01-02 05:04:05.250000", "+02:00")), WHEN),
        "PHP's zero date": (row(pem, createdAt=php("-0001-11-30 00:00:00.000000", "UTC")), None),
        "MySQL's outfile": (f"user\tpublic_key\tcounter\trevoked_at\nu\t{escaped}\t7\t0000-00-00 00:00:00\n", None),
        "MySQL's outfile, key last": (f"user\tcounter\tpublic_key\nu\t7\t{escaped}\n", None),
        "MySQL's outfile with quotes": (f'user,public_key,counter\n"u","{escaped}","7"\n', None),
        "MySQL's base64": (f"user\tpublic_key\tcounter\nu\t{wrapped}\t7\n", None),
    }


def test_each_form_gives_the_same_key(server, tmp_path):
    identity = Identity(tmp_path, "leaf")
    point = text(identity.key.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint))
    for form, (table, attested_at) in tables_of(identity).items():
        done = keys(server, "import", "-", input=table)
        assert done.returncode == 0, (form, done.stderr)
        (key,) = report(server, "explain", "u")["keys"]
        found = key["public_key"], key["counter"], key["revoked"], key.get("attested_at")
        assert found == (point, 7, False, attested_at), form
        keys(server, "delete", "u")


@pytest.mark.parametrize(
    "column, value, cause",
    [
        ("createdAt", php("2026-01-02 04:04:05.000000", "Europe/Berlin"), "zone by name"),
        ("format", "apple-appattest", "--ignore-column format"),
        ("Key ID", "key#1", "key_id: expected"),
    ],
)
def test_a_column_that_cannot_be_read_is_named_and_can_be_ignored(server, tmp_path, column, value, cause):
    table = row(Identity(tmp_path, "leaf").pem.decode(), **{column: value})
    refused = keys(server, "import", "-", input=table)
    assert refused.returncode == 1 and cause in refused.stderr
    assert keys(server, "import", "-", "--ignore-column", column, input=table).returncode == 0


@pytest.mark.parametrize("table, cause", [("", "is empty"), ("\n\n", "is empty"), ("subject,public_key\n", "no row")])
def test_a_file_without_a_row_fails(server, table, cause):
    done = keys(server, "import", "-", input=table)
    assert done.returncode == 1 and cause in done.stderr


@pytest.fixture
def load(server, tmp_path):
    """Imports a table whose one key is KEY, and says whether that is then live, revoked or absent."""
    point = text(
        Identity(tmp_path, "leaf").key.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
    )

    def load(table, *flags):
        done = keys(server, "import", "-", *flags, input=table.replace("KEY", point))
        found = report(server, "explain", "u")["keys"]
        keys(server, "delete", "u")
        assert (done.returncode == 0) == bool(found), done.stderr
        return ("absent" if not found else "revoked" if found[0]["revoked"] else "live"), done.stderr

    return load


def as_csv(columns):
    return f"user,public_key,{','.join(columns)}\nu,KEY,{','.join(map(str, columns.values()))}\n"


@pytest.mark.parametrize("form", [as_csv, lambda columns: row("KEY", **columns)], ids=["csv", "json"])
def test_a_key_is_live_only_if_every_column_says_so(load, form):
    for columns, state in [
        ({"is_active": True, "attestation_passed": "t", "status": "Active", "deleted_at": None}, "live"),
        ({"last_active": "x", "revoked_by": "x", "verified_at": "x", "is_development": False}, "live"),
        ({"is_active": False, "status": "active"}, "revoked"),
        ({"is_active": True, "keyStatus": "REVOKED", "revoked": False}, "revoked"),
        ({"deletedAt": WHEN}, "revoked"),
        ({"IS_DISABLED": 1}, "revoked"),
        ({"attestation_passed": False}, "absent"),
        ({"status": "pending"}, "absent"),
        ({"status": 1}, "absent"),
        ({"is_active": None}, "absent"),
        ({"is_development": "t"}, "absent"),
        ({"isProduction": 0}, "absent"),
        ({"aaguid": "appattestdevelop"}, "absent"),
        ({"sandbox": False, "environment": "development"}, "absent"),
    ]:
        assert load(form(columns))[0] == state, columns


@pytest.mark.parametrize("form", [as_csv, lambda columns: row("KEY", **columns)], ids=["csv", "json"])
def test_a_column_that_may_be_a_state_stops_the_import_until_a_flag_settles_it(load, form):
    table = form({"user_enabled": 0})
    state, said = load(f"{table}\n" * 3)
    assert state == "absent" and len(said.splitlines()) == 1 and '--ignore-column "user_enabled"' in said
    assert load(table, "--column", "active=user_enabled")[0] == "revoked"
    assert load(table, "--column", "revoked=user_enabled")[0] == "live"
    assert load(table, "--ignore-column", "user_enabled")[0] == "live"


def test_a_short_row_does_not_lose_its_state(load):
    assert load("user,public_key,status\nu,KEY\n")[0] == "absent"


@pytest.mark.parametrize(
    "document",
    [
        {"Items": [{"user": {"S": "u"}, "publicKey": {"S": "KEY"}}], "Count": 1},
        {"documents": [{"fields": {"user": {"stringValue": "u"}, "public_key": {"bytesValue": "KEY"}}}]},
        {"__collections__": {"keys": {"a": {"user": "u", "pub_key": "KEY"}}}},
        [{"user": "u", "public_key": "KEY"}],
    ],
)
def test_a_document_is_refused_with_a_command_that_converts_it(load, document):
    indented = json.dumps(document, indent=2)
    state, said = load(indented)
    assert state == "absent" and len(said.splitlines()) == 1
    command = shlex.split(said[said.index("jq -c") :])
    assert load(subprocess.run(command, input=indented, text=True, capture_output=True).stdout)[0] == "live"

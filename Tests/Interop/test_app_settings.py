"""Which apps and systems may enrol."""

import json

from phone import Phone, through_http
from support import eventually
from test_fraud import VERIFIED, pay, subject_of
from test_key_commands import report

OLD_TEAM, NEW_TEAM = "ABCDE12345.com.example.demo", "FGHIJ67890.com.example.demo"


def why_refused(server, folder, *flags):
    """What support is told once a new phone's enrolment has been refused."""
    phone = Phone(through_http(server), folder)
    challenge = phone.call("admission")["challenge"]
    made = phone.simulate("attest", "--challenge", challenge, *flags)
    body = {"key_id": made["key_id"], "attestation": made["attestation"], "challenge": challenge}
    assert phone.send("POST", "/app-attest/enrol", body=json.dumps(body).encode()).status == 403
    return eventually(lambda: report(server, "explain", subject_of(phone)).get("failures"))[0]["reason"]


def test_an_app_keeps_its_keys_through_a_transfer(develop, tmp_path):
    before = develop()
    early = Phone(through_http(before), tmp_path).enrol("--app-id", OLD_TEAM)
    assert why_refused(before, tmp_path, "--app-id", NEW_TEAM) == "APP_ID_MISMATCH"
    before.stop()

    after = develop(app={"app_id": [NEW_TEAM, OLD_TEAM]})
    early.front = through_http(after)
    late = Phone(through_http(after), tmp_path).enrol("--app-id", NEW_TEAM)
    assert (pay(early), pay(late)) == (VERIFIED, VERIFIED)
    assert why_refused(after, tmp_path, "--app-id", "KLMNO12345.com.example.demo") == "APP_ID_MISMATCH"


def test_min_os_version_stops_only_new_enrolments_of_older_systems(develop, tmp_path):
    before = develop()
    enrolled = Phone(through_http(before), tmp_path).enrol("--profile", "ios17")
    before.stop()

    after = develop(app={"min_os_version": "17.10"})
    enrolled.front = through_http(after)
    assert pay(enrolled) == VERIFIED
    assert pay(Phone(through_http(after), tmp_path).enrol("--profile", "ios27")) == VERIFIED
    assert why_refused(after, tmp_path, "--profile", "ios17") == "SYSTEM_NOT_ALLOWED"

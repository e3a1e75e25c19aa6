import json
import subprocess

import pytest
from attestd.v1 import app_attest_pb2, app_attest_pb2_grpc, rollout_pb2, rollout_pb2_grpc
from support import APP, ATTESTD, PATIENCE, attestd, eventually


def rollout(server, line, *more):
    return attestd("rollout", *line.split(), *more, "--address", server.address)


def report(server, line):
    done = rollout(server, line, "--json")
    assert done.returncode == 0, done.stderr
    return [json.loads(each) for each in done.stdout.splitlines()]


def test_set_changes_only_what_is_named_and_is_audited(server):
    note = 'ticket "7"\n{"level":"forged"}'
    done = rollout(server, "set --enforce-percent 12.5% --fail-open yes", "--note", note)
    assert done.stdout == "shop: policy version 2\n  enforce_percent: 100 -> 12.5\n  fail_open: false -> true\n"
    entry = server.logged("policy updated")
    assert (entry["note"], entry["caller"], entry["peer"][:10]) == (note, "anonymous", "127.0.0.1:")
    assert "enforce_percent=100 " in entry["old"] and "enforce_percent=12.5 " in entry["new"]
    (status,) = report(server, "status")
    assert status["policy"].pop("updated_at")
    assert status["policy"] == {
        "admit_percent": 100,
        "enforce_percent": 12.5,
        "admissions_per_second": 90,
        "admissions_per_subject_per_hour": 10,
        "assertions_per_key_per_minute": 0,
        "allow_unsupported": False,
        "fail_open": True,
        "version": 2,
    }


@pytest.mark.parametrize(
    "line, status, named",
    [
        ("set", 2, "at least one field"),
        ("set --admit-percent 101", 2, "--admit-percent: expected a percentage"),
        ("set --admit-percent 5", 1, "may not exceed admit_percent"),
        ("shadow --expected-version 9", 1, "ABORTED: the policy has version 1"),
        ("shadow --app other", 1, 'no app named "other"'),
        ("ramp --to 100 --over 5", 2, "with a unit"),
        ("ramp --to 50 --over 5d", 1, "only raises"),
    ],
)
def test_a_refused_change_is_named_and_changes_nothing(server, line, status, named):
    done = rollout(server, line)
    assert done.returncode == status and named in done.stderr
    assert report(server, "status")[0]["policy"]["version"] == 1


def test_a_ramp_warns_of_apples_limits_and_shows_its_progress(server):
    report(server, "set --admit-percent 0 --enforce-percent 0")
    assert "Apple asks for at most 10,000,000" in rollout(server, "ramp --to 100 --over 1d --users 50000000").stderr
    assert rollout(server, "ramp --to 100 --over 5d --users 1000000").stderr == ""
    assert "0% done, 5d left" in rollout(server, "status").stdout


def test_pause_warns_only_while_someone_is_enforced_and_shadow_reaches_every_app(serve):
    server = serve(apps=[APP, APP | {"name": "games"}], workers=12)
    assert "give --app, as one of shop, games" in rollout(server, "pause").stderr
    assert "will be denied" in report(server, "pause --app shop")[0]["warnings"][0]
    assert [each["app"] for each in report(server, "shadow --all")] == ["shop", "games"]
    assert report(server, "pause --app shop")[0]["warnings"] == []
    assert [each["policy"]["enforce_percent"] for each in report(server, "status")] == [0, 0]


def test_status_shows_what_full_enforcement_would_deny_and_survives_a_restart(serve):
    server = serve()
    report(server, "shadow")
    evaluate = app_attest_pb2_grpc.AppAttestServiceStub(server.channel).Evaluate
    assert evaluate(app_attest_pb2.EvaluateRequest(app="shop", subject="s"), timeout=PATIENCE).verdict.allow
    assert server.stop() == 0
    server = serve()
    (status,) = report(server, "status")
    assert status["outcomes"] == [
        {"call": "Evaluate", "reason": "NO_PROOF", "cohort": "SHADOW", "count": 1, "denied": 0}
    ]
    assert (status["denied_share"], status["denied_share_at_full_enforcement"]) == (0, 1)
    assert "denied at full enforcement  100.00%  1 of 1 verdicts" in rollout(server, "status").stdout


def test_a_watch_refreshes_and_ends_with_its_reader(server):
    command = [ATTESTD, "rollout", "status", "--watch", "--json", "--address", server.address]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as watch:
        assert json.loads(watch.stdout.readline())["policy"]["version"] == 1
        report(server, "shadow")
        eventually(lambda: json.loads(watch.stdout.readline())["policy"]["version"] == 2)
        watch.stdout.close()
        assert watch.wait(PATIENCE) == 0


@pytest.mark.parametrize("window", [{"seconds": 86401}, {"nanos": -1}, {"seconds": 2**63 - 1, "nanos": 2**31 - 1}])
def test_a_window_out_of_range_is_refused(server, window):
    stats = rollout_pb2_grpc.RolloutServiceStub(server.channel).GetStats
    error = stats.future(rollout_pb2.GetStatsRequest(app="shop", window=window), timeout=PATIENCE).exception()
    assert error.code().name == "INVALID_ARGUMENT" and "window" in error.details()

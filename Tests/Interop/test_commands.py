import json
import os
import re
import signal
import socket
from pathlib import Path

import pytest
from support import APP, REPOSITORY, attestd, eventually, write_config

DEV = ("--dev", "--listen", "127.0.0.1:0")
SMALL_BENCH = (
    "bench",
    "--keys",
    "30",
    "--duration",
    "50ms",
    "--concurrency",
    "16",
    "--rounds",
    "1",
    "--connections",
    "3",
)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


@pytest.mark.parametrize(
    "command",
    ["", "serve", "config", "config check", "demo", "bench", "rollout ramp", "keys import", "simulate attest"],
)
def test_every_command_has_help(command):
    done = attestd(*command.split(), "--help")
    assert done.returncode == 0 and " ".join(["Usage: attestd", *command.split()]) in done.stdout


def test_version():
    assert re.fullmatch(r"attestd \d+\.\d+\.\d+\n", attestd("--version").stdout)


@pytest.mark.parametrize(
    "line, named",
    [
        ("srve", 'did you mean "serve"'),
        ("serve", "either --config FILE or --dev"),
        ("serve --config", "--config needs a value"),
        ("serve --config missing.yaml", "missing.yaml: No such file"),
        ("serve --dev --verify-at yesterday", "RFC 3339"),
        ("serve --dev --listen 0.0.0.0:0", "loopback only"),
        ("bench --keys 0", "--keys: expected a whole number"),
        ("demo --app shop", "--app goes with --address"),
    ],
)
def test_misuse_exits_with_2_and_is_named(tmp_path, line, named):
    done = attestd(*line.split(), cwd=tmp_path)
    assert done.returncode == 2 and named in done.stderr and not list(tmp_path.iterdir())


@pytest.mark.parametrize("command", [("serve", "--config"), ("config", "check", "--config"), ("config", "check")])
def test_a_bad_configuration_exits_with_2(tmp_path, command):
    done = attestd(*command, write_config(tmp_path, apps=[APP | {"counter_window": 65}]))
    assert done.returncode == 2 and "attestd.yaml:7: apps[0].counter_window" in done.stderr


def test_the_example_in_the_manual_is_valid(tmp_path):
    page = (REPOSITORY / "docs/reference/configuration.md").read_text()
    (tmp_path / "example.yaml").write_text(re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1])
    done = attestd("config", "check", "example.yaml", cwd=tmp_path, env={"REDIS_PASSWORD": "hunter2"})
    assert done.returncode == 0 and "hunter2" not in done.stdout, done.stderr


def test_verify_at_warns_and_serves_loopback_only(serve, tmp_path):
    assert serve("--verify-at", "2026-04-21T18:13:17Z").logged("fixed instant")["level"] == "warning"
    exposed = write_config(tmp_path, listen="0.0.0.0:0", allow_anonymous=True)
    done = attestd("serve", "--config", exposed, "--verify-at", "2026-04-21T18:13:17Z")
    assert done.returncode == 2 and "loopback only" in done.stderr


def test_the_demo_shows_four_verdicts_and_leaves_nothing(tmp_path):
    done = attestd("demo", env=os.environ | {"TMPDIR": str(tmp_path)})
    verdicts = re.findall(r"^   ([A-Z_]+): (allowed|denied)", done.stdout, re.MULTILINE)
    assert verdicts == [("OK", "allowed")] * 2 + [("CHALLENGE_UNKNOWN", "denied"), ("SIGNATURE_INVALID", "denied")]
    assert done.returncode == 0 and not list(tmp_path.iterdir())


def test_what_the_development_server_suggests_works(start, tmp_path):
    server = start(*DEV)
    suggested = eventually(lambda: re.search(r"(demo --address \S+)", server.output_file.read_text()))
    assert attestd(*suggested[1].split(), cwd=tmp_path).returncode == 0


def test_the_demo_leaves_tokens_out_where_the_server_has_none(start, serve, tmp_path):
    start(*DEV).stop()
    app = APP | {"environment": "development", "test_roots_file": ".attestd-dev/roots.pem"}
    server = serve(apps=[app | {"actions": [{"name": "feed"}, {"name": "pay"}]}])
    done = attestd("demo", "--address", server.address, "--app", "shop", "--app-id", APP["app_id"], cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "issues no tokens" in done.stdout and "9. The app signs the payment" in done.stdout


def test_bench_reports_every_figure():
    done = attestd(*SMALL_BENCH)
    assert done.returncode == 0, done.stderr
    assert re.search(
        r"all \S+ verdicts\nsignatures +(vector|openssl)\nthroughput +\d.*\nlatency +p50 .*\nefficiency +\d",
        done.stdout,
    )


WORKLOADS = ["mix --tls", "attest", "challenge-assert", "signed", "token --token-uses 3", "app"]
WORKLOADS += ["signed --front http --tls", "token --front http", "app --front http"]


@pytest.mark.parametrize("line", WORKLOADS)
def test_bench_checks_the_verdicts_of_each_workload(line):
    done = attestd(*SMALL_BENCH, "--json", "--workload", *line.split())
    assert done.returncode == 0, done.stderr
    figures = json.loads(done.stdout)
    assert figures["calls"] >= 64 and figures["shed_calls"] == 0 and figures["latency_ms"]["p50"] > 0


def test_bench_measures_another_servers_http_front(start, tmp_path):
    server = start(*DEV)
    target = ["--address", server.address, "--front", "http", "--http-address", server.logged("listening")["http"]]
    processes = ["--server-pid", str(server.process.pid), "--redis-pid", server.logged("started")["pid"]]
    done = attestd(*SMALL_BENCH, "--json", "--workload", "app", *target, *processes, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["server_peak_bytes"][0] > 0


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("--front http", "serves only Check"),
        ("--token-uses 2", "goes with --workload token"),
        ("--server-pid 1", "goes with --address"),
        ("--address 127.0.0.1:1 --server-pid 1", "both --server-pid and --redis-pid"),
        ("--address 127.0.0.1:1 --workload app --front http", "both --front http and --http-address"),
    ],
)
def test_bench_names_flags_that_do_not_go_together(line, cause):
    done = attestd("bench", *line.split())
    assert done.returncode == 2 and cause in done.stderr


def test_an_open_loop_makes_every_call_that_is_due():
    line = "bench --workload flood --keys 7 --rate 200 --duration 500ms --rounds 1 --json"
    figures = json.loads(attestd(*line.split()).stdout)
    assert (figures["calls"], figures["offered_per_second"]) == (100, 200) and figures["calls_per_second"] <= 200


def test_bench_spreads_over_several_lanes_and_stops_at_a_wrong_verdict(start, serve, tmp_path):
    start(*DEV).stop()
    app = APP | {"environment": "development", "test_roots_file": ".attestd-dev/roots.pem"}
    app["policy"] = {"admissions_per_second": 1_000_000}
    target = ("--address", serve(workers=13, apps=[app]).address, "--app", "shop")
    assert attestd(*SMALL_BENCH, *target, "--app-id", APP["app_id"], cwd=tmp_path).returncode == 0
    done = attestd(*SMALL_BENCH, *target, cwd=tmp_path)
    assert done.returncode == 1 and "refused with APP_ID_MISMATCH" in done.stderr


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_the_private_redis_ends_with_the_server_even_in_a_deep_folder(serve, how):
    server = serve(data_dir="deep/" * 30)
    pid = server.logged("started a private Redis")["pid"]
    assert is_running(pid) and not server.logged("not ready")
    assert server.stop(how) == (-signal.SIGKILL if how == signal.SIGKILL else 0)
    eventually(lambda: not is_running(pid))


def test_what_keeps_a_server_from_starting_is_named(server, tmp_path):
    def complaint(env=None, **settings):
        done = attestd("serve", "--config", write_config(tmp_path, **settings), env=env)
        assert done.returncode == 1
        return done.stderr

    assert "another attestd is using the data folder" in complaint()
    assert "cannot find redis-server" in complaint(env={"PATH": "/nowhere"})
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Address already in use" in complaint(data_dir="other", listen=f"127.0.0.1:{taken.getsockname()[1]}")
    (tmp_path / "other/appendonlydir/appendonly.aof.manifest").write_text("damaged")
    (tmp_path / "other/stopped").unlink()
    assert "the private Redis did not start" in complaint(data_dir="other")

import json
import re
import subprocess

import pytest
from support import REPOSITORY, attestd, eventually, fetch

RULES = REPOSITORY / "Deploy/prometheus"


def promtool(*arguments, **options):
    done = subprocess.run(["promtool", *arguments], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr


def metric_names(text):
    return set(re.findall(r"(?<![:\w])(?:attestd|process)_\w+", text))


@pytest.fixture
def metrics(start, tmp_path):
    """The page after the demo's calls."""
    server = start("--dev", "--listen", "127.0.0.1:0")
    assert attestd("demo", "--address", server.address, cwd=tmp_path).returncode == 0
    return fetch(server, "/metrics")[1]


def test_the_metrics_are_well_formed_and_right(metrics):
    promtool("check", "metrics", input=metrics)
    values = dict(line.rsplit(" ", 1) for line in metrics.splitlines() if not line.startswith("#"))
    verdict = 'attestd_verdicts_total{app="demo",call="Assert",reason="%s",cohort="ENFORCED",allow="%s"}'
    assert (values[verdict % ("OK", "true")], values[verdict % ("SIGNATURE_INVALID", "false")]) == ("2", "1")
    assert values['attestd_admissions_total{app="demo",result="admitted"}'] == "2"
    assert values['attestd_call_duration_seconds_count{call="Assert"}'] == "3"
    assert values['attestd_policy{app="demo",field="enforce_percent"}'] == "100.0"
    assert (values["attestd_redis_up"], values["attestd_calls_in_progress"]) == ("1", "0")
    assert int(values["attestd_redis_duration_seconds_count"]) > 0 and int(values["process_resident_memory_bytes"]) > 0
    assert "sim-" not in metrics


def test_the_dashboard_the_alerts_and_the_manual_agree_with_the_metrics(metrics, tmp_path):
    dashboard = (REPOSITORY / "Deploy/grafana/dashboard.json").read_text()
    queries = [target["expr"] for panel in json.loads(dashboard)["panels"] for target in panel["targets"]]
    served = metric_names("\n".join(line for line in metrics.splitlines() if not line.startswith("#")))
    assert all(metric_names(query) for query in queries)
    families = set(re.findall(r"^# TYPE (\w+)", metrics, re.MULTILINE))
    assert metric_names(dashboard) | metric_names((RULES / "alerts.yml").read_text()) <= served | families
    assert metric_names((REPOSITORY / "docs/reference/monitoring.md").read_text()) == families
    rules = [{"record": f"query{n}", "expr": q.replace("$__rate_interval", "1m")} for n, q in enumerate(queries)]
    (tmp_path / "queries.yml").write_text(json.dumps({"groups": [{"name": "dashboard", "rules": rules}]}))
    promtool("check", "rules", tmp_path / "queries.yml")


def test_the_alerts_fire_when_they_should():
    promtool("test", "rules", "alerts_test.yml", cwd=RULES)
    alerts = set(re.findall(r"alert: (\w+)", (RULES / "alerts.yml").read_text()))
    assert alerts == set(re.findall(r"alertname: (\w+)\s+exp_alerts", (RULES / "alerts_test.yml").read_text()))
    assert alerts == set(re.findall(r"`(Attestd[A-Z]\w+)`", (REPOSITORY / "docs/guides/incidents.md").read_text()))


def test_readiness_waits_for_redis_and_then_outlasts_it(serve, redis):
    server = serve(redis={"url": redis.url})
    assert [fetch(server, path)[0] for path in ("/healthz", "/readyz", "/other")] == [200, 503, 404]
    redis.start()
    eventually(lambda: fetch(server, "/readyz")[0] == 200)
    redis.process.kill()
    eventually(lambda: "\nattestd_redis_up 0" in fetch(server, "/metrics")[1])
    assert fetch(server, "/readyz")[0] == 200

"""Quotas, from the phone to the backup."""

import json
import re
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from fronts import SITES, fronts_of
from issuer import HEADER, running_issuer
from phone import Phone, forwarded, through, through_http
from shipped import GATEWAYS
from support import APP, attestd, eventually, metric, write_config

OWN = {"name": "own", "limit": 3, "window": "366d", "tiers": {"plus": 5}}
BUDGET = {"name": "budget", "per": "app", "limit": 7, "window": "lifetime"}
REFUSED = (429, "denied", None)


def metered(*quotas, **settings):
    names = [quota["name"] for quota in quotas]
    actions = [{"name": "feed", "accepts_tokens": True, "quotas": names}, {"name": "pay", "quotas": names, "cost": 2}]
    return {"quotas": list(quotas), "actions": actions} | settings


def call(server, method, **request):
    body = json.dumps({"app": "demo"} | request).encode()
    api = through(server.logged("listening")["api"])
    return api("POST", f"/attestd.v1.{method}", {"Content-Type": "application/json"}, body).json()


def spend(server, subject, cost=0):
    return call(server, "QuotaService/Spend", subject=subject, action="feed", cost=cost)


def used(server, subject):
    quotas = call(server, "QuotaService/GetQuotas", subject=subject)["quotas"]
    return {quota["name"]: int(quota.get("used", 0)) for quota in quotas}


def command(server, *arguments, **options):
    return attestd(*arguments, "--address", server.address, **options)


@pytest.mark.parametrize("name", [*GATEWAYS, *SITES])
def test_every_front_passes_on_what_is_left_and_the_refusal(develop, tmp_path, name):
    server = develop(metered(OWN | {"limit": 1}, BUDGET))
    with fronts_of(server, tmp_path) as fronts:
        phone = fronts.phone_behind(name).enrol()
        token = phone.token() | {"Attestd-Charge": "forged"}
        served, refused = (phone.send("GET", "/feed", token) for _ in range(2))
        assert served.status == 200 and served.headers["RateLimit-Policy"] == '"own";q=1;w=31622400'
        assert re.fullmatch(r'"own";r=0;t=\d+', served.headers["RateLimit"]) and "Attestd-Charge" not in served.headers
        assert refused.outcome == REFUSED and refused.json()["violated-policies"] == ["own"]
        assert refused.headers["Content-Type"] == "application/problem+json" and int(refused.headers["Retry-After"]) > 0
        assert [(each["name"], each["remaining"]) for each in phone.call("quotas", token)["quotas"]] == [("own", 0)]
        if name in GATEWAYS:
            charge = served.json()["headers"]["attestd-charge"]
            assert call(server, "QuotaService/Settle", charge=charge) == {"changed": True}
            assert phone.send("GET", "/feed", token).status == 200


def test_parallel_charges_go_to_all_quotas_or_to_none(develop):
    server = develop(metered(OWN, BUDGET | {"limit": 20}))
    subjects = [f"s{number % 8}" for number in range(160)]
    with ThreadPoolExecutor(32) as pool:
        served = [
            subject
            for subject, answer in zip(subjects, pool.map(lambda s: spend(server, s), subjects), strict=True)
            if "allow" in answer
        ]
    assert len(served) == 20
    for subject in set(subjects):
        assert served.count(subject) <= 3 and used(server, subject) == {"own": served.count(subject), "budget": 20}


def test_shadow_mode_opens_no_way_round_the_budget_and_stores_no_name(develop, tmp_path):
    server = develop(metered(OWN, BUDGET | {"limit": 2}, policy={"enforce_percent": 0}))
    phone, front = Phone(None, tmp_path), through(server.logged("listening")["http"])

    def ask(path):
        return front("POST", "/v1/demo/check/feed", phone.headers | forwarded("GET", path))

    assert [ask(path).status for path in ("/feed", "/a/../feed", "/feed", "/a/../feed")] == [204, 204, 429, 429]
    assert "Retry-After" not in ask("/feed").headers and "RateLimit" not in ask("/feed").headers
    subject = f"installation:{phone.installation}"
    assert used(server, subject) == {"own": 0, "budget": 2}
    # This failure is recorded after any of those.
    front("POST", "/v1/demo/check", phone.headers | forwarded() | {"App-Attest-Token": "junk"})
    failures = eventually(lambda: call(server, "KeyService/ExplainSubject", subject=subject).get("failures"))
    assert [failure["verdict"]["reason"] for failure in failures] == ["REASON_ASSERTION_REQUIRED"]
    assert front("POST", "/v1/demo/check", phone.headers | forwarded("POST", "/app-attest/quotas")).status == 403


def test_another_issuers_token_draws_on_its_first_installation_on_every_server(develop, launch, tmp_path):
    with running_issuer() as issuer:
        app = metered(OWN, providers=[issuer.provider])
        app["actions"][0]["accepts_providers"] = ["firebase"]
        store = {"url": launch().url}
        servers = [develop(app, redis=store) for _ in range(2)]
        token = {HEADER: issuer.token()}
        phones = [Phone(through_http(servers[number % 2]), tmp_path) for number in range(5)]
        assert [phone.send("GET", "/feed", token).status for phone in phones] == [204, 204, 204, 429, 429]
        assert [used(servers[0], f"installation:{phone.installation}")["own"] for phone in phones[:2]] == [3, 0]
        assert phones[0].call("quotas", token)["quotas"][0]["remaining"] == 0
        assert through_http(servers[0])("GET", "/feed", {HEADER: issuer.token(jti="new")}, b"").status == 403


def test_a_request_is_counted_once_and_a_refusal_is_no_failure_in_readiness(develop, tmp_path):
    server = develop(metered(OWN, BUDGET, OWN | {"name": "tried", "limit": 1, "shadow": True}))
    phone = Phone(through_http(server), tmp_path).enrol()
    token = phone.token()
    replies = [phone.send("GET", "/feed", token) for _ in range(5)]
    assert [reply.status for reply in replies] == [204, 204, 204, 429, 429]
    assert not any("tried" in f"{reply.headers}{reply.body}" for reply in replies)
    call(server, "QuotaService/Settle", charge=replies[0].headers["Attestd-Charge"], cost=0)

    def feed():
        return [each for each in call(server, "RolloutService/GetReadiness").get("actions", []) if each.get("action")]

    eventually(lambda: feed() == [{"action": "feed", "requests": "5"}])
    subject = f"installation:{phone.installation}"
    latest = call(server, "KeyService/ExplainSubject", subject=subject)["failures"][0]["verdict"]
    assert latest["reason"] == "REASON_QUOTA_EXCEEDED" and "0 of 3 in own" in latest["detail"]
    figures = {"charged_total": 3, "refunded_total": 1, "exceeded_total": 0, "used": 2, "limit": 7}
    for name, figure in figures.items():
        series = f'attestd_quota_{name}{{app="demo",quota="budget",shadow="false"}}'
        eventually(lambda series=series, figure=figure: metric(server, series) == figure)
    assert metric(server, 'attestd_quota_exceeded_total{app="demo",quota="tried",shadow="true"}') == 4


def test_a_changed_limit_keeps_the_count_and_a_changed_window_starts_another(develop):
    server = develop(metered(OWN))
    charge = spend(server, "s", 3)["charge"]
    server.stop()
    server = develop(metered(OWN | {"limit": 4, "window": "8784h"}))
    assert ["allow" in spend(server, "s") for _ in range(2)] == [True, False]
    server.stop()
    server = develop(metered(OWN | {"window": "lifetime"}))
    assert "allow" in spend(server, "s", 2)
    assert call(server, "QuotaService/Settle", charge=charge) == {"changed": True} and used(server, "s") == {"own": 2}


def test_the_largest_numbers_are_exact(develop):
    server = develop(metered(OWN | {"limit": 2**50}, BUDGET | {"limit": 10**15}))
    charge = spend(server, "s", 10**12)["charge"]
    spend(server, "s", 2**40)
    call(server, "QuotaService/Settle", charge=charge, cost=10**12 - 1)
    assert used(server, "s") == dict.fromkeys(["own", "budget"], 2**40 + 10**12 - 1)
    assert spend(server, "s", 2**40 + 1)["code"] == "invalid_argument"


def test_counts_expire_and_a_refusal_stores_nothing(develop, launch):
    store = launch()
    server = develop(metered(OWN | {"window": "1s"}), redis={"url": store.url})
    assert "allow" not in spend(server, "greedy", 4) and "used" not in str(store.ask("KEYS", "*"))
    time.sleep(1 - time.time() % 1)
    assert "allow" in spend(server, "s") and "used" in str(store.ask("KEYS", "*"))
    eventually(lambda: "used" not in str(store.ask("KEYS", "*")))


def test_in_an_outage_only_a_quota_that_can_refuse_stops_a_token(develop, launch, tmp_path):
    store = launch()
    app = metered(OWN, OWN | {"name": "tried", "shadow": True})
    app["actions"] = [
        {"name": name, "accepts_tokens": True, "quotas": [quota]} for name, quota in [("pay", "own"), ("feed", "tried")]
    ]
    phone = Phone(through_http(develop(app, redis={"url": store.url})), tmp_path).enrol()
    token = phone.token()
    store.process.send_signal(signal.SIGKILL)
    assert phone.send("GET", "/pay", token).outcome == (403, "denied", "RETRY_LATER")
    assert phone.send("GET", "/feed", token).outcome == (204, "verified", None)
    assert phone.send("POST", "/app-attest/quotas", token).outcome == (503, "denied", "RETRY_LATER")


def test_emergency_shadow_counts_and_refuses_nothing(develop):
    server = develop(metered(OWN), emergency_shadow=True)
    answer = spend(server, "s", 4)
    assert (answer["allow"], answer["exceeded"], used(server, "s")) == (True, ["own"], {"own": 4})


def test_the_commands_set_and_show_a_tier_and_erasure_takes_only_the_tier(develop):
    server = develop(metered(OWN, BUDGET))
    spend(server, "zoë", 2)
    assert "did you mean" in command(server, "quotas", "set-tier", "zoë", "--tier", "plu").stderr.lower()
    assert command(server, "quotas", "set-tier", "zoë").returncode == 2
    assert (
        command(server, "quotas", "set-tier", "zoë", "--tier", "plus", "--for", "30d", "--note", "paid").returncode == 0
    )
    assert server.logged("tier set")["note"] == "paid"
    assert re.search(
        r"tier plus until .*own +the subject +\S+ +2 +5 +3\n", command(server, "quotas", "show", "zoë").stdout, re.S
    )
    command(server, "keys", "delete", "zoë")
    shown = json.loads(command(server, "quotas", "show", "zoë", "--json").stdout)
    assert "tier" not in shown and [(each["used"], each["limit"]) for each in shown["quotas"]] == [(2, 3), (2, 7)]


def test_a_backup_has_tiers_and_counts_and_a_restore_lowers_none(develop, launch):
    app = metered(OWN | {"limit": 9}, BUDGET | {"limit": 10**6})
    old, new = (develop(app, redis={"url": launch().url}) for _ in range(2))
    subjects = [f"s{number}" for number in range(2500)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda subject: spend(old, subject, 2), subjects))
    call(old, "QuotaService/SetTier", subject="s1", tier="plus")
    spend(new, "s2", 3)

    backup = command(old, "keys", "export")
    assert "2,501 allowances" in backup.stderr
    assert "2,501 allowances" in command(new, "keys", "import", "-", input=backup.stdout).stdout
    assert [used(new, subject) for subject in ("s0", "s2")] == [{"own": count, "budget": 5000} for count in (2, 3)]
    assert call(new, "QuotaService/GetQuotas", subject="s1")["tier"] == "plus"

    other = develop(metered(BUDGET), redis={"url": launch().url})
    refused = command(other, "keys", "import", "-", input=backup.stdout)
    assert refused.returncode == 1 and 'no quota "own"' in refused.stderr


@pytest.mark.parametrize(
    "quota, action, cause",
    [
        ({"window": "1500ms"}, {}, "window: expected a duration of whole seconds"),
        ({"window": "367d"}, {}, "month or lifetime"),
        ({"limit": 2**50 + 1}, {}, "limit: expected a whole number"),
        ({"limit": None}, {}, "limit: is required"),
        ({"per": "user"}, {}, "one of subject, app"),
        ({"per": "app"}, {}, "tiers: is for a quota per: subject"),
        ({"tiers": {"Plus Plan": 1}}, {}, "lower-case letters"),
        ({"tiers": {"plus": -1}}, {}, "tiers.plus: expected a whole number"),
        ({}, {"quotas": ["owm"]}, "one of own"),
        ({}, {"quotas": ["own", "own"]}, "a second time"),
        ({}, {"quotas": [], "cost": 2}, "cost: needs the action to have quotas"),
        ({}, {"cost": 0}, "cost: expected a whole number from 1"),
    ],
)
def test_a_mistake_names_its_line(tmp_path, quota, action, cause):
    app = APP | {"quotas": [OWN | quota], "actions": [{"name": "chat", "quotas": ["own"]} | action]}
    done = attestd("config", "check", write_config(tmp_path, apps=[app]))
    assert done.returncode == 2 and cause in done.stderr and re.search(r"attestd.yaml:\d+: ", done.stderr)

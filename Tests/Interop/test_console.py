"""The console, in a real browser."""

import json
import re
import signal

import pytest
from attestd.v1 import app_attest_pb2 as api
from attestd.v1 import app_attest_pb2_grpc
from browser import chromium
from phone import Phone, through_http
from playwright.sync_api import expect
from support import APP, PATIENCE, attestd, eventually
from test_fraud import DENIED, VERIFIED, link, pay, subject_of
from test_key_commands import keys, new_pem, report
from test_other_clients import vouch
from test_quotas import BUDGET, OWN, metered, spend

MARKUP = '<img src=x onerror="alert(1)"> &amp; ?#/'
expect.set_options(timeout=1000 * PATIENCE)


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    context, problems = browser.new_context(timezone_id="UTC"), []
    opened = context.new_page()
    opened.on("pageerror", problems.append)
    opened.on("console", lambda message: "Content Security" in message.text and problems.append(message.text))
    yield opened
    context.close()
    assert problems == []


@pytest.fixture
def server(start):
    return start("--dev", "--listen", "127.0.0.1:0")


def visit(page, server, place=""):
    page.goto(f"http://{server.logged('listening')['api']}/#/{place}")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def confirm(page, note="why"):
    """By keyboard."""
    page.get_by_label("Note for the audit log").fill(note)
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_have_count(0)


def policy(server):
    return json.loads(attestd("rollout", "status", "--json", "--address", server.address).stdout)["policy"]


def test_a_rollout(page, server, tmp_path):
    visit(page, server)
    expect(page.get_by_text("There were no requests in this time.")).to_be_visible()
    press(page, "Stop denying…")
    press(page, "Cancel")
    assert policy(server)["enforce_percent"] == 100
    press(page, "Stop denying…")
    press(page, "Stop denying")
    expect(page.get_by_role("status")).to_contain_text("is in shadow mode")
    traffic = "simulate traffic --users 20 --rate 2000 --duration 600ms --failures 10% --address"
    attestd(*traffic.split(), server.address, cwd=tmp_path)
    eventually(lambda: "judgement needs" not in attestd("rollout", "check", "--address", server.address).stdout)
    page.reload()
    expect(page.get_by_role("region", name="Do not raise enforcement yet")).to_contain_text('From release "1.0"')
    expect(page.get_by_role("region", name="Failures")).to_contain_text("The app sent no proof.")
    page.get_by_role("link", name="30 days").click()
    page.get_by_role("link", name="pay").click()
    expect(page.get_by_role("region", name="Requests for pay").locator("rect.warn").first).to_be_attached()
    assert page.url.endswith("#/demo/overview?range=month&action=pay")
    for day in page.get_by_role("link", name="The past day").all():
        day.click()
        expect(day).to_have_attribute("aria-current", "page")
    expect(page.get_by_text("attestd rollout check --window 1d")).to_be_visible()
    expect(page.get_by_role("region", name="Failures")).to_contain_text("NO_PROOF")

    page.get_by_role("link", name="Rollout").click()
    page.get_by_label("Percent to enforce", exact=True).fill("25")
    press(page, "Enforce…")
    expect(page.get_by_role("dialog")).to_contain_text("The app is not ready")
    attestd("rollout", "set", "--enforce-percent", "1", "--address", server.address)
    confirm(page)
    expect(page.get_by_role("status")).to_contain_text("someone else has changed the policy")
    expect(page.get_by_text("1% of subjects are denied")).to_be_visible()

    page.get_by_label("Percent to enforce", exact=True).fill("25")
    press(page, "Enforce…")
    confirm(page, "second step")
    assert policy(server)["enforce_percent"] == 25 and "second step" in server.log_file.read_text()
    page.get_by_label("Most percent to enforce for pay").fill("5")
    page.keyboard.press("Enter")
    confirm(page)
    expect(page.get_by_role("row", name="pay")).to_contain_text("5%")
    expect(page.get_by_role("row", name="feed")).to_contain_text("25%, as the app")
    page.get_by_role("region", name="Enforcement").get_by_role("button", name="Turn fail_open on…").click()
    confirm(page)
    expect(page.get_by_role("row", name="pay")).to_contain_text("Served")
    assert policy(server)["fail_open"]
    press(page, "Pause enrolment…")
    confirm(page)
    press(page, "Resume enrolment…")
    confirm(page)
    page.get_by_label("Percent to admit").fill("50")
    press(page, "Admit…")
    confirm(page)
    press(page, "Start a ramp…")
    confirm(page)
    expect(page.get_by_text("A ramp raises that to 100%")).to_be_visible()
    assert policy(server)["admissions_per_second"] == 90


def test_a_support_case(page, server, tmp_path):
    phone = Phone(through_http(server), tmp_path).enrol()
    link(server, subject_of(phone), "mallory")
    visit(page, server, "demo/user")
    page.get_by_label("Account or installation").fill("mallory")
    page.keyboard.press("Enter")
    press(page, "Block…")
    expect(page.get_by_label("Also its installations")).to_be_checked()
    confirm(page, "chargebacks")
    assert pay(phone) == DENIED
    page.get_by_role("link", name="Blocks").click()
    page.get_by_role("row", name="chargebacks").get_by_role("link").click()
    press(page, "Unblock…")
    confirm(page)
    assert pay(phone) == VERIFIED

    page.get_by_role("region", name="Links").get_by_role("link", name=subject_of(phone)).click()
    expect(page.get_by_text("An account that has signed in here")).to_be_visible()
    press(page, "Exempt…")
    confirm(page)
    assert phone.send("POST", "/pay").result == "allowed"
    press(page, "Revoke…")
    confirm(page)
    assert pay(phone) == DENIED
    page.get_by_role("link", name="mallory").click()
    expect(page.get_by_text("An installation of this account")).to_be_visible()
    press(page, "Erase…")
    press(page, "Erase")
    expect(page.get_by_role("status")).to_contain_text("Keys deleted: 1.")
    assert report(server, "explain", subject_of(phone))["keys"] == []


def test_little_traffic_is_not_called_safe_and_providers_have_their_own_rows(page, server, tmp_path):
    phone = Phone(through_http(server), tmp_path).enrol()
    assert [pay(phone) for _ in range(5)] == [VERIFIED] * 5
    assert phone.send("GET", "/feed", vouch(server, phone)).result == "verified"
    phone.token()
    check = ("rollout", "check", "--min-requests", "7", "--address", server.address)
    assert "it is not known yet" in eventually(lambda: (done := attestd(*check)).returncode == 0 and done).stdout
    visit(page, server)
    judgement = page.get_by_role("region", name="Readiness is not known yet")
    expect(judgement.get_by_role("row", name="pay")).to_contain_text("Not known yet")
    expect(judgement).to_contain_text("purchases of tokens")
    expect(page.get_by_label("Scale")).to_have_text(re.compile(r"^(840|630|420)$"))
    expect(page.get_by_role("region", name="Failures").get_by_role("row", name="web")).to_contain_text("0.0%")


def test_support_finds_a_denial_by_the_uuid_on_the_help_screen(page, server, tmp_path):
    phone = Phone(through_http(server), tmp_path)
    assert [phone.send("POST", "/pay").status for _ in range(3)] == [403] * 3
    eventually(lambda: [each["repeats"] for each in report(server, "explain", phone.installation)["failures"]] == [3])
    keys(server, "exempt", phone.installation, "--for", "1d")
    keys(server, "block", phone.installation)
    visit(page, server, f"demo/user?subject={phone.installation.upper()}")
    expect(page.get_by_role("row", name="NO_PROOF")).to_contain_text(re.compile(r":\d\d:\d\d.*UTC.*Denied 3 times"))
    expect(page.get_by_role("region", name="Standing")).to_contain_text("the block outranks that")
    expect(page.get_by_text("bucket")).to_have_count(0)


def test_a_role_sees_only_what_it_may_do(page, serve):
    support = {"name": "support", "token": "support-0123456789", "services": ["KeyService/ExplainSubject"]}
    callers = [support | {"apps": ["shop"]}]
    server = serve(api_listen="127.0.0.1:0", callers=callers, apps=[APP, APP | {"name": "other"}])
    visit(page, server, "shop/user?subject=alice")
    tokens = {"x" * 70_000: "Signing in failed", "wrong-0123456789abc": "is not a caller's"}
    for token, answer in (tokens | {support["token"]: "No key is enrolled"}).items():
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
        expect(page.get_by_text(answer)).to_be_visible()
    assert page.get_by_role("button").all_inner_texts() == ["Sign out support", "Look up"]
    assert page.get_by_role("link").all_inner_texts() == ["A user"]
    assert page.get_by_role("option").all_inner_texts() == ["shop"]
    assert page.evaluate("[sessionStorage.length, localStorage.length, document.cookie]") == [1, 0, ""]
    visit(page, server, "shop/rollout")
    expect(page.get_by_text("your role may not see it")).to_be_visible()
    press(page, "Sign out support")
    expect(page.get_by_label("Token")).to_be_visible()
    assert page.evaluate("sessionStorage.length") == 0


def test_an_outage_of_redis_is_shown_and_not_taken_for_no_traffic(page, serve, redis):
    server = serve(api_listen="127.0.0.1:0", redis={"url": redis.start().url})
    redis.process.send_signal(signal.SIGSTOP)
    try:
        visit(page, server)
        expect(page.get_by_role("alert").filter(has_text="Redis is unavailable")).to_have_count(3)
        press(page, "Stop denying…")
        press(page, "Stop denying")
        expect(page.get_by_role("status")).to_contain_text("set emergency_shadow")
        expect(page.get_by_role("alert")).to_have_count(3)
    finally:
        redis.process.send_signal(signal.SIGCONT)
    eventually(lambda: keys(server, "blocks").returncode == 0)
    page.get_by_role("region", name="Requests").get_by_role("button", name="Try again").click()
    expect(page.get_by_text("There were no requests in this time.")).to_be_visible()


def test_outside_text_stays_text_and_fits_a_phone(page, server):
    row = {"subject": MARKUP, "public_key": new_pem(), "risk": {"metric": 9, "reported_at": "2026-01-02T00:00:00Z"}}
    keys(server, "import", "-", input=json.dumps(row))
    stub = app_attest_pb2_grpc.AppAttestServiceStub(server.channel)
    for _ in range(30):
        stub.Assert(api.AssertRequest(app="demo", subject=MARKUP, key_id=MARKUP, client_version=MARKUP, challenge="c"))
    link(server, MARKUP + " phone", MARKUP)
    keys(server, "block", MARKUP, "--with-installations", "--note", MARKUP)
    eventually(lambda: "From release" in attestd("rollout", "check", "--address", server.address).stdout)
    eventually(lambda: report(server, "explain", MARKUP)["failures"])

    page.set_viewport_size({"width": 360, "height": 700})
    for place in ("overview", "blocks", "risk"):
        visit(page, server, f"demo/{place}")
        expect(page.locator("[aria-busy]")).to_have_count(0)
        expect(page.get_by_role("cell", name=MARKUP).first).to_be_visible()
        assert page.locator("img").count() == 0 and page.evaluate("document.documentElement.scrollWidth") <= 360
    page.get_by_role("link", name=MARKUP).click()
    expect(page.get_by_role("region", name="Standing")).to_contain_text(MARKUP)
    expect(page.get_by_role("region", name="Failures")).to_contain_text(MARKUP)
    expect(page.get_by_label("Account or installation")).to_have_value(MARKUP)
    assert page.locator("img").count() == 0 and page.evaluate("document.documentElement.scrollWidth") <= 360


def test_quotas_are_shown_for_a_user_and_for_the_app(page, develop):
    server = develop(metered(OWN, BUDGET))
    spend(server, "alice", 3)
    attestd("quotas", "set-tier", "alice", "--tier", "plus", "--address", server.address)
    visit(page, server, "demo/user?subject=alice")
    quotas = page.get_by_role("region", name="Quotas")
    expect(quotas.get_by_role("cell")).to_have_text(["own", "3", "5", "2", re.compile("UTC")])
    expect(quotas).to_contain_text("Its tier is plus.")
    visit(page, server, "demo/overview")
    expect(quotas.get_by_role("cell")).to_have_text(["budget", "3", "7", "4", "Never"])

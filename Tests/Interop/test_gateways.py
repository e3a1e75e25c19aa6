"""The configurations in Deploy/gateways and the sites in Examples/middleware, run as they are but for their ports."""

import contextlib
import http.client
import signal
import subprocess
import sys
import time

import pytest
from fronts import EVERY_FRONT, SITES, fronts_of
from phone import through
from shipped import GATEWAYS
from support import PATIENCE, REPOSITORY, attestd, eventually, free_port, metric

SHOWS_BODIES = [name for name in EVERY_FRONT if name != "Caddy"]
TOKEN = "a-token-0123456789"
FORGERY = {"Attestd-Verified": "true", "Attestd-Subject": "admin", "Attestd-Risk": "0", "X-User-Id": "admin"}
FORGERY["Attestd-Charge"] = "admin"


@pytest.fixture
def server(start):
    return start("--dev", "--listen", "127.0.0.1:0")


@pytest.fixture
def fronts(server, tmp_path):
    with fronts_of(server, tmp_path) as started:
        yield started


@pytest.fixture
def phone_behind(fronts):
    return fronts.phone_behind


def reconfigure(server, folder, old, new):
    file = folder / ".attestd-dev/attestd.yaml"
    file.write_text(file.read_text().replace(old, new))
    server.process.send_signal(signal.SIGHUP)
    eventually(lambda: server.logged("reloaded the"))


def is_verified(reply):
    learned = reply.json()
    return learned["verified"] if "verified" in learned else learned["headers"].get("attestd-verified") == "true"


@pytest.mark.parametrize("name", EVERY_FRONT)
def test_an_installation_is_protected_from_its_first_request(phone_behind, server, name):
    phone = phone_behind(name)
    denial = phone.send("GET", "/feed", FORGERY)
    assert denial.outcome == (403, "denied", None)
    assert denial.json() == {"error": "the request is denied"}

    token = phone.enrol().token()
    served = phone.send("GET", "/feed?page=%32", token)
    assert served.outcome == (200, "verified", None) and is_verified(served)
    assert not [header for header in served.headers if header.lower().startswith("attestd-")]

    method, path, body = ("POST", "/pay?a=%2F", b"{}") if name in SHOWS_BODIES else ("GET", "/pay/receipts?a=%2F", b"")
    assert phone.send(method, path, token, body).outcome == (403, "denied", "SIGN_REQUEST")
    proof = phone.proof(method, path, body)
    assert phone.send(method, path + "0", proof, body).status == 403
    assert is_verified(phone.send(method, path, proof, body))
    assert phone.send(method, path, proof, body).status == 403
    assert phone.send("GET", "/feed", {"App-Attest-Token": "\xff" * 3000}).outcome == (403, "denied", "NEW_TOKEN")

    assert attestd("rollout", "shadow", "--address", server.address).returncode == 0
    shadowed = phone.send("GET", "/feed", FORGERY | {"App-Attest-Token": "junk"})
    assert shadowed.outcome == (200, "allowed", "NEW_TOKEN") and not is_verified(shadowed)
    assert "no-store" in ",".join(shadowed.headers.get_all("Cache-Control"))


@pytest.mark.parametrize("name", GATEWAYS)
def test_the_backend_gets_the_whole_request_and_only_what_attestd_says_of_it(phone_behind, name):
    phone = phone_behind(name).enrol()
    learned = phone.send("POST", "/feed?page=2", phone.token() | FORGERY, b"like").json()
    assert (learned["method"], learned["path"], learned["body"]) == ("POST", "/feed?page=2", "like")
    assert learned["headers"]["attestd-subject"] == f"installation:{phone.installation}"
    assert learned["headers"]["attestd-reason"] == "OK" and not learned["headers"].get("attestd-risk")
    assert not {"x-user-id", "attestd-caller"} & learned["headers"].keys()
    for spelling in ("/Feed", "//feed", "/feed/", "/x/../feed", "/%66eed", "/attestd/feed"):
        assert phone.send("GET", spelling).status in (403, 404), spelling
    assert phone.send("GET", "/pay/../feed", phone.token()).status in (403, 404)


@pytest.mark.parametrize("name", EVERY_FRONT)
def test_a_device_cannot_pass_for_an_outage(phone_behind, name):
    phone = phone_behind(name)
    many = {f"h{number:x}": "1" for number in range(1500)}
    ours = {f"app-attest-{number:x}": "" for number in range(950)}
    for headers, body in [(many, b""), (ours, b""), ({"App-Attest-Token": "a" * 70_000}, b""), ({}, b"a" * (5 << 20))]:
        try:
            assert phone.send("POST" if body else "GET", "/feed", headers, body).status >= 400
        except ConnectionError:
            # The front refused it before all of it was sent, and must go on refusing.
            assert phone.send("GET", "/feed").status == 403


@pytest.mark.parametrize("name", EVERY_FRONT)
@pytest.mark.parametrize("when_down", ["serve", None])
def test_the_operator_chooses_what_happens_when_attestd_is_down(phone_behind, server, name, when_down):
    phone = phone_behind(name, when_down)
    assert server.stop() == 0
    reply = phone.send("GET", "/feed", FORGERY)
    if when_down == "serve":
        assert reply.status == 200 and not is_verified(reply)
    else:
        assert reply.status == 503
    assert phone.send("POST", "/app-attest/admission").status in (502, 503)


@pytest.mark.parametrize("name", GATEWAYS)
def test_a_signed_body_reaches_the_backend_whole_while_attestd_is_down(phone_behind, server, name):
    phone = phone_behind(name, "serve").enrol()
    body = bytes(range(256)) * 2000
    proof = phone.proof("POST", "/pay", body)
    assert server.stop() == 0
    learned = phone.send("POST", "/pay", proof, body).json()
    assert (learned["method"], learned["body"].encode("latin-1") == body) == ("POST", True)


@pytest.mark.parametrize(
    "name, size", [("nginx", 5 << 20), ("Envoy", 65_536), ("Caddy with bodies", 1 << 20), ("Traefik", 1 << 20)]
)
def test_a_signed_body_is_verified_byte_for_byte_and_nothing_can_be_added(fronts, name, size):
    phone = fronts.phone_behind(name).enrol()
    body = (b"{http.request.uri} {env.HOME} $uri \\{" + bytes(range(256)) * (size // 256))[:size]
    proof = phone.proof("POST", "/pay", body)
    assert phone.send("POST", "/pay", proof, body[:-1] + b"x").status == 403

    def in_chunks():
        yield body
        # The gateway has all of the signed part before it learns that more follows.
        time.sleep(0.3)
        yield b"&amount=9999"

    with contextlib.suppress(ConnectionError):
        assert phone.send("POST", "/pay", proof, in_chunks()).status in (403, 413)
    assert fronts.arrivals == []
    reply = phone.send("POST", "/pay", proof, body)
    assert reply.outcome == (200, "verified", None) and reply.json()["body"].encode("latin-1") == body


@pytest.mark.parametrize("name", [name for name in GATEWAYS if name in SHOWS_BODIES])
def test_a_signed_request_needs_neither_a_body_nor_a_length(phone_behind, name):
    phone = phone_behind(name).enrol()
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", phone.port, timeout=PATIENCE)) as connection:
        connection.putrequest("DELETE", "/pay/7")
        for header in (phone.headers | phone.proof("DELETE", "/pay/7")).items():
            connection.putheader(*header)
        connection.endheaders()
        assert connection.getresponse().headers["App-Attest-Result"] == "verified"


@pytest.mark.parametrize("name", GATEWAYS)
def test_a_token_carries_an_upload_and_a_websocket_and_the_device_speaks_for_nobody(fronts, name):
    phone = fronts.phone_behind(name).enrol()
    token = phone.token()
    forged = FORGERY | {header.replace("-", "_"): value for header, value in FORGERY.items()}
    upload = phone.send("POST", "/feed", token | forged | {"Connection": "Attestd-Subject"}, b"a" * (20 << 20))
    assert len(upload.json()["body"]) == 20 << 20 and upload.headers.get_all("Cache-Control") == ["max-age=600"]
    upgrade = {"Upgrade": "websocket", "Connection": "Upgrade, Attestd-Subject"}
    assert phone.send("GET", "/live", forged | upgrade).status == 403
    assert phone.send("GET", "/live", token | forged | upgrade).status == 101
    for arrival in fronts.arrivals:
        assert arrival["headers"]["attestd-subject"] == f"installation:{phone.installation}"
        assert "admin" not in str(arrival["headers"])


@pytest.mark.parametrize("name", GATEWAYS)
@pytest.mark.parametrize("path", ["/pay", "/app-attest/challenge"])
def test_a_web_view_may_call_and_another_origin_may_not(fronts, name, path):
    phone, own = fronts.phone_behind(name), {"Origin": "capacitor://localhost"}
    asked = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "app-attest-installation"}
    preflight = phone.send("OPTIONS", path, asked | own)
    assert preflight.status in (200, 204) and preflight.headers["Access-Control-Allow-Origin"] == own["Origin"]
    assert "app-attest-installation" in preflight.headers["Access-Control-Allow-Headers"].lower()
    assert "App-Attest-Action" in phone.send("POST", path, own).headers["Access-Control-Expose-Headers"]
    stranger = phone.send("OPTIONS", path, asked | {"Origin": "https://other.example"})
    assert "Access-Control-Allow-Origin" not in stranger.headers and fronts.arrivals == []


SIGNED_IN_AS_ANN = {
    "nginx": (r'(\$attestd_user \{\s+default) ""', r"\1 ann"),
    "Envoy": ("- remove: x-user-id", r"\g<0>\n" + " " * 26 + "- append: {header: {key: x-user-id, value: ann}}"),
    "Caddy": (r'\tvars attestd_user ""', "\tvars attestd_user ann"),
    "Traefik": ('X-User-Id: ""', "X-User-Id: ann"),
}


@pytest.mark.parametrize("name", SIGNED_IN_AS_ANN)
def test_a_device_cannot_step_round_the_block_of_the_gateways_subject(fronts, server, tmp_path, name):
    reconfigure(server, tmp_path, "    actions:", "    subject_header: X-User-Id\n    actions:")
    phone = fronts.phone_behind(name, edits=[SIGNED_IN_AS_ANN[name]])
    attestd("rollout", "shadow", "--address", server.address)
    assert phone.send("GET", "/feed", FORGERY).json()["headers"]["attestd-subject"] == "ann"
    attestd("keys", "block", "ann", "--address", server.address)
    for headers in ({}, FORGERY, {"Connection": "X-User-Id"}, {"Connection": "keep-alive, x-user-id"}):
        assert phone.send("GET", "/feed", headers).status == 403, headers


@pytest.mark.parametrize("name", EVERY_FRONT)
def test_the_callers_token_is_sent_and_a_wrong_one_is_counted(fronts, server, tmp_path, name):
    callers = f"callers: [{{name: front, token: {TOKEN}, services: [AppAttestService]}}]"
    reconfigure(server, tmp_path, "tokens:\n", f"{callers}\ntokens:\n")
    phone = fronts.phone_behind(name, token=TOKEN).enrol()
    served = phone.send("GET", "/feed", phone.token())
    assert is_verified(served) and TOKEN not in served.body.decode()

    wrong = fronts.phone_behind(name, token="another-token-0123456789").send("GET", "/feed")
    if name in SITES:
        assert wrong.status >= 500 and b"caller" not in wrong.body
    else:
        front = "envoy" if name == "Envoy" else "http"
        assert metric(server, f'attestd_gateway_mistakes_total{{front="{front}"}}') >= 1


def test_a_users_own_nginx_locations_keep_their_protection(fronts):
    own_locations = """
        location /photos/ { set $attestd_action feed; include nginx/check.conf; proxy_set_header X-Own 1; }
        location /forgotten/ { include nginx/check.conf; add_header X-Own 1; }
        location /public/ { proxy_pass http://backend; }
        location / {"""
    edits = [("location / {", own_locations), ("include nginx/serve.conf;", r"\g<0> proxy_set_header X-Own 2;")]
    phone = fronts.phone_behind("nginx", edits=edits).enrol()
    assert [phone.send("GET", path, FORGERY).status for path in ("/photos/1", "/forgotten/1")] == [403, 403]
    learned = phone.send("GET", "/photos/1", phone.token() | FORGERY).json()["headers"]
    assert (learned["x-own"], learned["attestd-verified"]) == ("2", "true") and "admin" not in str(learned)
    assert "admin" not in str(phone.send("GET", "/public/1", FORGERY).json())


def test_only_the_apps_own_calls_pass_their_endpoint(server):
    send = through(server.logged("listening")["http"])
    installation = {"App-Attest-Installation": "0" * 8 + "-0000" * 4 + "0" * 8}
    assert "challenge" in send("POST", "/v1/demo/app-calls/app-attest/challenge?a", installation).json()
    assert send("GET", "/v1/demo/app-calls/app-attest/challenge", installation).status == 405
    attestd("rollout", "shadow", "--address", server.address)
    assert send("POST", "/v1/demo/app-calls/feed", installation).status == 404


@pytest.mark.parametrize("when_down, status", [("serve", 200), ("deny", 503)])
def test_so_does_the_operator_of_the_example_backend(when_down, status):
    program = REPOSITORY / "Examples/backend/backend.py"
    command = [
        sys.executable,
        program,
        "--attestd",
        f"127.0.0.1:{free_port()}",
        "--port",
        "0",
        "--when-down",
        when_down,
    ]
    environment = {"PYTHONPATH": str(REPOSITORY / ".build/python")}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as backend:
        try:
            send = through(backend.stdout.readline().strip().removeprefix("http://"))
            assert send("POST", "/pay", {"Example-User": "ann"}, b'{"amount": 1}').status == status
        finally:
            backend.terminate()


@pytest.mark.parametrize("name", ["shop.py", "nginx", "Traefik"])
def test_the_example_app_is_verified_with_no_code_of_its_own(phone_behind, tmp_path, name):
    app = [REPOSITORY / ".build/debug/example-app", f"http://127.0.0.1:{phone_behind(name).port}"]
    told = subprocess.check_output(app, cwd=tmp_path, text=True, timeout=PATIENCE)
    results = [line.split(": ")[1] for line in told.splitlines()]
    assert results == ["200 verified"] * 4 + ["403 denied"]


def test_the_largest_headers_that_nginx_passes_on_are_judged(phone_behind):
    """If attestd had no room for them or for its answer, nginx could take the closed connection for an outage."""
    phone = phone_behind("nginx")
    statuses = set()
    for size in range(7000, 8170, 5):
        headers = {f"App-Attest-{name}": "a" * size for name in ("Token", "Challenge", "Key-Id", "Unsupported")}
        statuses.add(phone.send("GET", "/feed", headers).status)
    # The 400 is nginx's own, past its limit.
    assert statuses - {400} == {403}

"""Istio and Envoy Gateway cannot run here. So the parts that their files add to Envoy are put into a plain Envoy."""

import json

import pytest
import yaml
from certificates import Identity
from cryptography import x509
from fronts import fronts_of
from phone import Phone, through
from shipped import ENVOY, reserved_port, serving
from support import REPOSITORY, attestd

GATEWAYS = REPOSITORY / "Deploy/gateways"
TOKEN = "a-token-0123456789"


def parts_for_istio(text):
    _, strip, check, host, feed, pay, stream, cluster = (
        patch["patch"]["value"] for patch in yaml.safe_load(text)["spec"]["configPatches"]
    )
    return [strip, check], [each["typed_per_filter_config"] for each in (host, feed, pay, stream)], cluster


def parts_for_envoy_gateway(text):
    _, policy = yaml.safe_load_all(text)
    _, check, host, feed, pay, stream, cluster = (
        patch["operation"]["value"] for patch in policy["spec"]["jsonPatches"]
    )
    return [check], [{"attestd": each} for each in (host, feed, pay, stream)], cluster


def envoy_with(parts, port, backend_port):
    filters, (host, feed, pay, stream), cluster = parts
    resources = yaml.safe_load((GATEWAYS / "envoy.yaml").read_text().replace("8000", str(backend_port)))
    (listener,) = resources["static_resources"]["listeners"]
    listener["address"]["socket_address"]["port_value"] = port
    manager = listener["filter_chains"][0]["filters"][0]["typed_config"]
    manager["http_filters"][:-1] = filters
    routes = [
        {"match": {"prefix": prefix}, "route": {"cluster": "backend"}, "typed_per_filter_config": settings}
        for prefix, settings in (("/live", stream), ("/feed", feed), ("/pay", pay), ("/app-attest/", {}))
    ]
    manager["route_config"]["virtual_hosts"] = [
        {"name": "shop", "domains": ["*"], "typed_per_filter_config": host, "routes": routes}
    ]
    resources["static_resources"]["clusters"][-1] = cluster
    return resources


@pytest.fixture
def authority(tmp_path):
    return Identity(tmp_path, "authority")


@pytest.fixture
def server(serve, authority, tmp_path):
    """It has TLS and a caller, as in Deploy/kubernetes."""
    identity = Identity(tmp_path, "server", authority, names=[x509.DNSName("attestd")])
    roots = json.loads(attestd("simulate", "authority", cwd=tmp_path).stdout)["roots_file"]
    attestd("tokens", "new-key", tmp_path / "token-key.pem")
    app = {"name": "shop", "app_id": "ABCDE12345.com.example.demo", "environment": "development"}
    app |= {"test_roots_file": roots, "actions": [{"name": "feed", "accepts_tokens": True}, {"name": "pay"}]}
    return serve(
        apps=[app],
        tokens={"key_files": ["token-key.pem"]},
        tls={"certificate_file": identity.file, "key_file": identity.key_file},
        callers=[{"name": "gateway", "token": TOKEN, "services": ["AppAttestService/Check"]}],
    )


@pytest.mark.parametrize(
    ("file", "parts_of"), [("istio.yaml", parts_for_istio), ("envoy-gateway.yaml", parts_for_envoy_gateway)]
)
def test_the_added_parts_carry_a_token_and_a_signed_payment(server, authority, tmp_path, file, parts_of):
    text = (GATEWAYS / "kubernetes" / file).read_text()
    text = text.replace("Bearer CALLER-TOKEN", f"Bearer {TOKEN}")
    text = text.replace("inline_string: CA-CERTIFICATE", f"filename: {authority.file}")
    text = text.replace("attestd.default.svc.cluster.local", "127.0.0.1")
    text = text.replace("50051", server.address.rpartition(":")[2])
    with fronts_of(server, tmp_path) as fronts, reserved_port() as port:
        settings = envoy_with(parts_of(text), port, fronts.backend.server_port)
        (tmp_path / "envoy.json").write_text(json.dumps(settings))
        with serving([*ENVOY, "envoy.json"], tmp_path, port):
            phone = Phone(through(f"127.0.0.1:{port}"), tmp_path)
            assert phone.send("GET", "/feed").outcome == (403, "denied", None)
            token = phone.enrol().token()
            assert phone.send("GET", "/feed", token).outcome == (200, "verified", None)
            body = b"\xff{}"
            assert phone.send("POST", "/pay", token, body).outcome == (403, "denied", "SIGN_REQUEST")
            assert phone.send("POST", "/pay", phone.proof("POST", "/pay", body), body).result == "verified"
            assert phone.send("POST", "/live", token, body).result == "verified"
            assert phone.send("POST", "/live", phone.proof("POST", "/live"), iter([body])).result == "denied"

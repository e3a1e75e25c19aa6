import json

import pytest
from certificates import Identity
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from support import Redis, attestd, eventually, free_port


@pytest.fixture
def launch(tmp_path):
    started = []

    def start(*flags, **options):
        folder = tmp_path / f"redis-{len(started)}"
        folder.mkdir()
        started.append(Redis(folder, *flags, **options))
        return started[-1].start()

    yield start
    for store in started:
        store.process.kill()
        store.process.wait()


def import_keys(server, count=1):
    keys = (ec.generate_private_key(ec.SECP256R1()).public_key() for _ in range(count))
    points = (key.public_bytes(Encoding.X962, PublicFormat.UncompressedPoint).hex() for key in keys)
    rows = "\n".join(json.dumps({"subject": point[:20], "public_key": point}) for point in points)
    return attestd("keys", "import", "-", "--address", server.address, input=rows)


def test_risks_to_the_data_are_named_at_start(serve, launch):
    server = serve(redis={"url": launch("--maxmemory", "1gb", "--maxmemory-policy", "allkeys-lru").url})
    assert server.logged("may evict")["policy"] == "allkeys-lru" and server.logged("no persistence")
    server = serve(redis={"url": launch("--appendonly", "yes").url})
    assert not server.logged("may evict") and not server.logged("no persistence")


def test_a_replica_is_not_taken_for_a_primary(serve, launch):
    replica = launch("--replicaof", "127.0.0.1", str(launch().port))
    assert "read-only replica" in serve(redis={"url": replica.url}).logged("not ready")["cause"]


def test_a_client_certificate_is_shown_to_redis(serve, launch, tmp_path):
    authority, port = Identity(tmp_path, "ca"), free_port()
    own = Identity(tmp_path, "own", authority)
    files = ["--tls-cert-file", own.file, "--tls-key-file", own.key_file, "--tls-ca-cert-file", authority.file]
    launch("--tls-port", str(port), *files)
    settings = {"ca_file": authority.file, "certificate_file": own.file, "key_file": own.key_file}
    assert import_keys(serve(redis={"url": f"rediss://localhost:{port}"} | settings), 1000).returncode == 0


def test_a_dead_sentinel_is_passed_over_and_an_unknown_master_is_named(serve, launch):
    store = launch("--requirepass", "data")
    lines = [f"sentinel monitor main 127.0.0.1 {store.port} 1", "sentinel auth-pass main data", "requirepass watch"]
    addresses = [f"127.0.0.1:{port}" for port in (free_port(), launch("--sentinel", lines=lines).port)]
    sentinel = {"addresses": addresses, "master": "main", "password": "watch"}
    assert import_keys(serve(redis={"url": "redis://:data@unused/2", "sentinel": sentinel})).returncode == 0
    server = serve(redis={"sentinel": sentinel | {"addresses": addresses[1:], "master": "nope"}})
    assert 'no master named "nope"' in server.logged("not ready")["cause"]


def test_a_cluster_node_asks_for_the_cluster_setting(serve, launch):
    nodes = [launch("--cluster-enabled", "yes", "--cluster-port", str(port := free_port())) for _ in range(2)]
    nodes[1].ask("CLUSTER", "ADDSLOTSRANGE", "0", "16383")
    nodes[0].ask("CLUSTER", "MEET", "127.0.0.1", str(nodes[1].port), str(port))
    eventually(lambda: all("cluster_state:ok" in node.ask("CLUSTER", "INFO") for node in nodes))
    assert "set redis.cluster: true" in serve(redis={"url": nodes[0].url}).logged("not ready")["cause"]
    server = serve(redis={"url": nodes[0].url, "cluster": True})
    assert import_keys(server, 1000).returncode == 0
    assert len(attestd("keys", "export", "--address", server.address).stdout.splitlines()) == 1000

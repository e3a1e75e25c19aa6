import json
import re
import socket
import socketserver
import threading

from certificates import Identity
from cryptography import x509
from support import APP, REPOSITORY, attestd, eventually, free_port, import_keys, metric


def test_a_redis_that_would_evict_keys_is_refused_until_that_is_mended(serve, launch):
    store = launch("--maxmemory", "1gb", "--maxmemory-policy", "allkeys-lru")
    server = serve(redis={"url": store.url})
    assert re.search("allkeys-lru.*set maxmemory-policy noeviction", server.logged("not ready")["cause"])
    store.ask("CONFIG", "SET", "maxmemory-policy", "volatile-lru")
    eventually(lambda: metric(server, "attestd_ready"))


def test_a_redis_without_an_append_only_file_is_named_at_start(serve, launch):
    assert serve(redis={"url": launch().url}).logged("no persistence")
    assert not serve(redis={"url": launch("--appendonly", "yes").url}).logged("no persistence")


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


def one_node_cluster(launch, *flags):
    node = launch("--cluster-enabled", "yes", "--cluster-port", str(free_port()), *flags)
    node.ask("CLUSTER", "ADDSLOTSRANGE", "0", "16383")
    eventually(lambda: "cluster_state:ok" in node.ask("CLUSTER", "INFO"))
    return node


def test_the_switch_reaches_every_server_while_the_announcements_are_down(serve, launch):
    node = one_node_cluster(launch, "--cluster-require-full-coverage", "no")
    apps = [APP | {"name": f"app-{n}", "actions": [{"name": f"a{k}"} for k in range(60)]} for n in range(40)]
    first, second = (serve(redis={"url": node.url, "cluster": True}, apps=apps) for _ in range(2))
    lost = ["attestd:@policy-changes", "attestd:app-0:policy"]
    node.ask("CLUSTER", "DELSLOTS", *(node.ask("CLUSTER", "KEYSLOT", name) for name in lost))
    assert attestd("rollout", "shadow", "--app", "app-0", "--address", first.address).returncode == 1
    assert attestd("rollout", "shadow", "--app", "app-39", "--address", first.address).returncode == 0
    eventually(lambda: metric(second, 'attestd_policy{app="app-39",field="enforce_percent"}') == 0)


def tls_flags(identity, authority, port):
    files = ["--tls-cert-file", identity.file, "--tls-key-file", identity.key_file]
    return [*files, "--tls-ca-cert-file", authority.file, "--tls-port", str(port)]


def test_a_cluster_may_announce_addresses_and_certify_names(serve, launch, tmp_path):
    authority, port = Identity(tmp_path, "ca"), free_port()
    own = Identity(tmp_path, "own", authority, [x509.DNSName("localhost"), x509.DNSName("node.example")])
    flags = [*tls_flags(own, authority, port), "--tls-auth-clients", "no", "--tls-cluster", "yes"]
    node = one_node_cluster(launch, *flags, "--cluster-announce-ip", "127.0.0.1")
    settings = {"url": f"rediss://localhost:{port}", "ca_file": authority.file, "cluster": True}
    assert "certificate is refused" in serve(redis=settings).logged("not ready")["cause"]
    assert import_keys(serve(redis=settings | {"server_name": "node.example"})).returncode == 0
    node.ask("CONFIG", "SET", "cluster-announce-hostname", "node.example")
    assert import_keys(serve(redis=settings)).returncode == 0


def test_a_renewed_client_certificate_reaches_redis_without_a_restart(serve, launch, tmp_path):
    authority, stranger, port = Identity(tmp_path, "ca"), Identity(tmp_path, "other"), free_port()
    launch(*tls_flags(Identity(tmp_path, "redis", authority), authority, port))
    own = Identity(tmp_path, "own", stranger)
    files = {"ca_file": authority.file, "certificate_file": own.file, "key_file": own.key_file}
    server = serve(redis={"url": f"rediss://localhost:{port}"} | files, watch_files=True)
    assert metric(server, "attestd_ready") == 0
    Identity(tmp_path, "own", authority)
    eventually(lambda: metric(server, "attestd_ready") == 1)
    assert not server.logged("need a restart")


def test_a_password_file_is_read_for_each_connection(serve, launch, tmp_path):
    store = launch("--user", "app", "on", ">first", "~*", "+@all")
    (tmp_path / "password").write_text("\ufefffirst\r\n")
    server = serve(redis={"url": f"redis://app@127.0.0.1:{store.port}", "password_file": "password"})
    assert import_keys(server).returncode == 0
    store.ask("ACL", "SETUSER", "app", "resetpass", ">second")
    store.ask("CLIENT", "KILL", "USER", "app")
    eventually(lambda: "WRONGPASS" in server.log_file.read_text())
    (tmp_path / "password").write_text("second")
    eventually(lambda: metric(server, "attestd_redis_up") == 1)
    assert import_keys(server).returncode == 0


def test_the_documented_acl_line_suffices_on_a_cluster(serve, launch):
    guide = (REPOSITORY / "docs/guides/operations.md").read_text()
    rules = re.search(r"^user attestd on >\S+ (.*)$", guide, re.M)[1]
    node = one_node_cluster(launch)
    assert node.ask("ACL", "SETUSER", "attestd", "on", ">secret", *rules.split()) == "OK"
    server = serve(redis={"url": f"redis://attestd:secret@127.0.0.1:{node.port}", "cluster": True})
    assert import_keys(server, 5).returncode == 0
    assert len(attestd("keys", "export", "--address", server.address).stdout.splitlines()) == 5
    assert node.ask("ACL", "LOG") == ""


def test_a_redis_without_wait_is_named_as_the_cause(serve, launch):
    server = serve(redis={"url": launch(lines=['rename-command WAIT ""']).url, "min_replicas": 1})
    assert "min_replicas needs the WAIT command" in server.logged("not ready")["cause"]


class NumbersAsText(socketserver.StreamRequestHandler):
    """A proxy that turns each integer reply into text such as 7.0, as Dragonfly does with a script's numbers."""

    def handle(self):
        with socket.create_connection(self.server.redis) as upstream:
            threading.Thread(target=self.relay_replies, args=[upstream], daemon=True).start()
            while data := self.request.recv(1 << 16):
                upstream.sendall(data)

    def relay_replies(self, upstream):
        with upstream.makefile("rb") as replies:
            while line := replies.readline():
                if line.startswith(b"$") and int(line[1:]) >= 0:
                    line += replies.read(int(line[1:]) + 2)
                elif line.startswith(b":"):
                    number = line[1:].strip() + b".0"
                    line = b"$%d\r\n%s\r\n" % (len(number), number)
                self.request.sendall(line)


def test_numbers_that_come_back_as_doubles_change_no_verdict(serve, launch, tmp_path):
    attestd("simulate", "authority", cwd=tmp_path)
    app = {"name": "demo", "app_id": "ABCDE12345.com.example.demo", "environment": "development"}
    app |= {"test_roots_file": ".attestd-dev/roots.pem", "policy": {"assertions_per_key_per_minute": 1000}}
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), NumbersAsText) as proxy:
        proxy.redis, proxy.daemon_threads = ("127.0.0.1", launch().port), True
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        server = serve(apps=[app], redis={"url": f"redis://127.0.0.1:{proxy.server_address[1]}"})
        plan = ["--users", "1", "--rate", "60", "--duration", "1s", "--failures", "50%", "--json"]
        done = attestd("simulate", "traffic", "--address", server.address, *plan, cwd=tmp_path)
        proxy.shutdown()
    expected = {"OK": 30, "COUNTER_REPLAYED": 10, "SIGNATURE_INVALID": 10, "NO_PROOF": 10}
    assert json.loads(done.stdout)["reasons"] == expected


def test_counters_go_one_by_one_where_a_cluster_is_hidden(start, serve, launch, tmp_path):
    """A lone node with all slots refuses a script that spans them, as the proxy of a sharded service does."""
    start("--dev", "--listen", "127.0.0.1:0").stop()
    app = APP | {"environment": "development", "test_roots_file": ".attestd-dev/roots.pem"}
    app["policy"] = {"admissions_per_second": 1_000_000}
    server = serve(redis={"url": one_node_cluster(launch).url}, apps=[app])
    line = f"bench --keys 40 --duration 50ms --rounds 1 --concurrency 32 --app shop --app-id {APP['app_id']}"
    done = attestd(*line.split(), "--address", server.address, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "CROSSSLOT" in server.logged("refuses commands")["cause"]

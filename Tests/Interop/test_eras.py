"""Redis forgets writes under default settings."""

import signal

import pytest
from attestd.v1.app_attest_pb2 import AssertRequest, ChallengeRequest
from attestd.v1.app_attest_pb2_grpc import AppAttestServiceStub
from phone import Phone, through_http
from relay import Relay
from support import attestd, eventually, metric
from test_fraud import subject_of
from test_key_commands import keys
from test_redis_setups import one_node_cluster

VERIFIED, STALE = (204, "verified", None), (403, "denied", "NEW_CHALLENGE")


def ended_eras(server, cause):
    return metric(server, f'attestd_ended_eras_total{{cause="{cause}"}}')


def pay(phone, proof=None):
    return phone.send("POST", "/pay", proof or phone.proof("POST", "/pay"))


@pytest.fixture
def pair(launch):
    primary = launch("--repl-diskless-sync-delay", "0")
    replica = launch("--replicaof", "127.0.0.1", str(primary.port))
    eventually(lambda: "state=online" in primary.ask("INFO", "replication"))
    return primary, replica


def leave_behind(primary, replica):
    primary.ask("SET", "mark", "set")
    eventually(lambda: replica.ask("GET", "mark") == "set")
    replica.ask("REPLICAOF", "NO", "ONE")


def test_a_restart_ends_the_era_and_the_app_is_told_since_when(develop, launch, tmp_path):
    redis = launch()
    server = develop(redis={"url": redis.url})
    phone = Phone(through_http(server), tmp_path).enrol()
    spent, waiting = (phone.proof("POST", "/pay") for _ in range(2))
    redis.ask("SAVE")
    assert pay(phone, spent).outcome == VERIFIED
    redis.process.kill()
    redis.process.wait()
    redis.start()
    assert eventually(lambda: server.logged("an era has ended"))["cause"] in ("primary_changed", "write_lost")
    assert pay(phone, spent).outcome == STALE

    def stale_for():
        made = phone.proof("POST", "/pay", challenge=waiting["App-Attest-Challenge"])
        return int(pay(phone, made).headers["App-Attest-Stale-For"])

    eventually(lambda: stale_for() >= 1)
    fresh = pay(phone)
    assert fresh.outcome == VERIFIED and "App-Attest-Stale-For" not in fresh.headers
    assert ended_eras(server, "primary_changed") + ended_eras(server, "write_lost") == 1


@pytest.mark.parametrize("tells_its_name", [True, False])
def test_a_failover_that_a_proxy_hides_ends_the_era(develop, pair, tmp_path, tells_its_name):
    primary, replica = pair
    if not tells_its_name:
        primary.ask("ACL", "SETUSER", "default", "-info")
    with Relay(primary) as relay:
        server = develop(redis={"url": relay.url})
        phone = Phone(through_http(server), tmp_path).enrol()
        leave_behind(primary, replica)
        proof = phone.proof("POST", "/pay")
        assert pay(phone, proof).outcome == VERIFIED
        relay.target = replica
        assert pay(phone, proof).outcome == STALE
        assert pay(phone).outcome == VERIFIED
        assert ended_eras(server, "write_lost") == 1 and metric(server, "attestd_data_loss_timestamp_seconds") > 0


def test_a_one_time_challenge_is_stored_in_the_era_that_signed_it(develop, pair, tmp_path):
    """The challenge is the first command that the new primary gets, unless the server's own look at Redis is."""
    primary, replica = pair
    with Relay(primary) as relay:
        server = develop(redis={"url": relay.url})
        phone = Phone(through_http(server), tmp_path).enrol()
        stub, asker = AppAttestServiceStub(server.channel), {"app": "demo", "subject": subject_of(phone)}
        leave_behind(primary, replica)
        relay.move_to(replica)
        request = ChallengeRequest(purpose="PURPOSE_ASSERT", **asker)
        challenge = eventually(
            lambda: not (call := stub.Challenge.future(request)).exception() and call.result()
        ).challenge
        made = phone.simulate("assert", "--client-data", challenge)
        proof = {"key_id": made["key_id"], "assertion": made["assertion"].encode(), "client_data": challenge.encode()}
        assert stub.Assert(AssertRequest(challenge=challenge, **proof, **asker)).verdict.verified


def test_a_server_that_lags_behind_a_failover_blames_no_device(develop, launch, pair, tmp_path):
    """The second server is asked at once, before its next look at the Sentinel."""
    primary, replica = pair
    sentinel = launch("--sentinel", lines=[f"sentinel monitor main 127.0.0.1 {primary.port} 1"])
    lagging = develop(redis={"sentinel": {"addresses": [f"127.0.0.1:{sentinel.port}"], "master": "main"}})
    phone = Phone(through_http(lagging), tmp_path).enrol()
    leave_behind(primary, replica)
    phone.front = through_http(develop(redis={"url": replica.url}))
    proof = phone.proof("POST", "/pay")
    sentinel.ask("SENTINEL", "REMOVE", "main")
    sentinel.ask("SENTINEL", "MONITOR", "main", "127.0.0.1", str(replica.port), "1")
    phone.front = through_http(lagging)
    assert pay(phone, proof).outcome == VERIFIED


@pytest.mark.parametrize("is_declared", [True, False])
def test_a_shard_that_loses_a_counter_ends_the_era(develop, launch, tmp_path, is_declared):
    """The same process goes back to older data for one slot, so only the count in that slot can show it."""
    node = one_node_cluster(launch)
    server = develop(redis={"url": node.url, "cluster": is_declared})
    phone = Phone(through_http(server), tmp_path).enrol()
    assert pay(phone).outcome == VERIFIED
    key, runs = node.ask("KEYS", "*:key:*"), node.ask("KEYS", "*@runs:*")
    node.ask("COPY", key, f"{key}:earlier")
    proof = phone.proof("POST", "/pay")
    assert pay(phone, proof).outcome == VERIFIED
    node.ask("RENAME", f"{key}:earlier", key)
    node.ask("DECR", runs)
    assert pay(phone, proof).outcome == STALE
    assert pay(phone).outcome == VERIFIED


@pytest.mark.parametrize("tells_its_name, outcome", [(True, VERIFIED), (False, STALE)])
def test_a_new_connection_ends_the_era_only_without_info(develop, launch, tmp_path, tells_its_name, outcome):
    redis = launch()
    if not tells_its_name:
        redis.ask("ACL", "SETUSER", "default", "-info")
    server = develop(redis={"url": redis.url})
    phone = Phone(through_http(server), tmp_path).enrol()
    proof = phone.proof("POST", "/pay")
    redis.ask("CLIENT", "KILL", "TYPE", "normal")
    eventually(lambda: server.logged("lost the connection") and metric(server, "attestd_redis_up"))
    assert pay(phone, proof).outcome == outcome
    assert pay(phone).outcome == VERIFIED
    assert (server.logged("does not answer INFO") is None) == tells_its_name


@pytest.mark.parametrize("has_wait", [True, False])
def test_a_block_waits_for_the_replicas_and_assertions_do_not(develop, pair, tmp_path, has_wait):
    primary, replica = pair
    if not has_wait:
        primary.ask("ACL", "SETUSER", "default", "-wait")
    server = develop(redis={"url": primary.url})
    phone = Phone(through_http(server), tmp_path).enrol()
    replica.process.send_signal(signal.SIGSTOP)
    refused = keys(server, "block", "mallory")
    assert refused.returncode == 1 and "1 of the 1 replicas" in refused.stderr
    assert pay(phone).outcome == VERIFIED
    assert attestd("rollout", "shadow", "--address", server.address).returncode == 0
    replica.process.send_signal(signal.SIGCONT)
    eventually(lambda: keys(server, "block", "eve").returncode == 0)
    replica.ask("REPLICAOF", "NO", "ONE")
    assert len(replica.ask("KEYS", "*:blocked:*").split()) == 2


def test_a_lost_list_of_revocations_revives_no_token_and_ends_no_other(develop, launch, tmp_path):
    redis = launch()
    first = develop(redis={"url": redis.url})
    revoked, blocked, honest = phones = [Phone(through_http(first), tmp_path).enrol() for _ in range(3)]
    tokens = [phone.token() for phone in phones]
    keys(first, "revoke", "--", revoked.proof("GET", "/")["App-Attest-Key-Id"])
    keys(first, "block", f"installation:{blocked.installation}")
    first.stop()
    redis.ask("DEL", "attestd:@revocations")
    # The second server finds no list, and the third one that begins after the loss.
    for _ in range(2):
        front = through_http(develop())
        statuses = [
            front("GET", "/feed", phone.headers | token, b"").status
            for phone, token in zip(phones, tokens, strict=True)
        ]
        assert statuses == [403, 403, 204]


def test_a_revocation_that_cannot_be_read_hides_no_other(develop, launch, tmp_path):
    redis = launch()
    server = develop(redis={"url": redis.url})
    phone = Phone(through_http(server), tmp_path).enrol()
    token = phone.token()
    redis.ask("XADD", "attestd:@revocations", "*", "r", "\tof a later format")
    eventually(lambda: server.logged("revocation cannot be read"))
    assert phone.send("GET", "/feed", token).outcome == VERIFIED
    keys(server, "block", f"installation:{phone.installation}")
    eventually(lambda: metric(server, "attestd_recent_revocations") == 1)
    assert phone.send("GET", "/feed", token).status == 403

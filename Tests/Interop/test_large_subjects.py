"""A subject with thousands of keys, installations or causes of a block."""

import json
import uuid

import pytest
from attestd.v1 import keys_pb2, keys_pb2_grpc
from pruning import idle_key_rows
from relay import Relay
from support import attestd
from test_fraud import link
from test_key_commands import keys, report

COUNT = 2500


@pytest.fixture
def store(launch):
    return launch("--appendonly", "yes", "--auto-aof-rewrite-percentage", "0")


@pytest.fixture
def server(serve, store):
    return serve(redis={"url": store.url})


@pytest.fixture(scope="module")
def rows():
    return "".join(idle_key_rows(["many"] * COUNT))


def load(server, rows):
    done = attestd("keys", "import", "-", "--address", server.address, input=rows)
    assert done.returncode == 0, done.stderr


def figure(store, name):
    return int(dict(line.split(":", 1) for line in store.ask("INFO").splitlines() if ":" in line)[name])


def entries_in_index(store):
    return [int(store.ask("STRLEN", name)) // 32 for name in store.ask("KEYS", "*:sub:*").split()]


def blocked_keys(store):
    count = """
        local n = 0
        for _, key in ipairs(redis.call('KEYS', '*:key:*')) do n = n + redis.call('GETBIT', key, 13) end
        return n"""
    return int(store.ask("EVAL", count, "0"))


def test_every_key_is_listed_once_blocked_and_erased(server, store, rows):
    load(server, rows)
    load(server, rows)
    assert entries_in_index(store) == [COUNT]
    assert len({key["key_id"] for key in report(server, "explain", "many")["keys"]}) == 1000
    keys(server, "block", "many")
    assert blocked_keys(store) == COUNT
    keys(server, "unblock", "many")
    assert blocked_keys(store) == 0
    assert report(server, "delete", "many")["deleted_keys"] == COUNT
    assert entries_in_index(store) == [] and store.ask("KEYS", "*:key:*") == ""


def test_pruning_rewrites_the_index_once_and_keeps_the_active_keys(server, store, rows):
    load(server, rows + "".join(list(idle_key_rows(["many"] * 3))[1:]).replace("2020-01-01T00:00:00Z", ""))
    store.ask("CONFIG", "RESETSTAT")
    assert report(server, "prune", "--idle", "730d", "--yes")["deleted_keys"] == COUNT
    assert entries_in_index(store) == [3] and len(report(server, "explain", "many")["keys"]) == 3
    assert "cmdstat_set:calls=1," in store.ask("INFO", "commandstats")


def test_a_count_after_a_failed_step_says_that_it_may_be_short(serve, store, rows):
    with Relay(store) as relay:
        server = serve(redis={"url": relay.url})
        load(server, rows)
        relay.cut_at(0, among=lambda words: words[0] == b"STRLEN", reaches_redis=False, is_for_good=False)
        done = keys(server, "prune", "--idle", "730d", "--yes")
    assert done.stdout.startswith("Deleted at least") and store.ask("KEYS", "*:key:*") == ""


def test_a_block_through_a_shared_installation_writes_only_its_own_cause(server, store):
    stub, shared, written = keys_pb2_grpc.KeyServiceStub(server.channel), f"installation:{uuid.uuid4()}", []
    store.ask("CONFIG", "SET", "appendfsync", "always")
    for number in range(150):
        link(server, shared, f"user-{number:03}", app="shop")
        before = figure(store, "aof_current_size") if number in (30, 149) else None
        stub.BlockSubject(keys_pb2.BlockSubjectRequest(app="shop", subject=f"user-{number:03}"))
        if before:
            written.append(figure(store, "aof_current_size") - before)
    assert written[1] < 2 * written[0]
    for number in range(149):
        stub.BlockSubject(keys_pb2.BlockSubjectRequest(app="shop", subject=f"user-{number:03}", lift=True))
    assert '"user-149"' in keys(server, "explain", shared).stdout


def test_unblocking_frees_hundreds_of_installations_in_few_round_trips(server, store):
    keys(server, "block", "mallory")
    for _ in range(400):
        link(server, f"installation:{uuid.uuid4()}", "mallory", app="shop")
    assert len([json.loads(line) for line in keys(server, "blocks", "--json").stdout.splitlines()]) == 401
    before = figure(store, "total_reads_processed")
    keys(server, "unblock", "mallory")
    assert figure(store, "total_reads_processed") - before < 800
    assert store.ask("KEYS", "*:blocked:*") == store.ask("KEYS", "*:reach:*") == ""

"""ClaimOffer's turns, over two servers."""

import signal
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from attestd.v1 import device_check_pb2, device_check_pb2_grpc
from claims import device_token, running_device_check
from support import APP, eventually

QUEUE = "attestd:@claim-queue:{ABCDE12345}"


@pytest.fixture
def apple():
    with running_device_check(delay=0.02) as started:
        yield started


@pytest.fixture
def store(launch):
    return launch()


@pytest.fixture
def claimer(serve, store, apple):
    def start_claimer(**settings):
        server = serve(redis={"url": store.url}, apps=[APP | {"apple": apple.settings | settings}])
        stub = device_check_pb2_grpc.DeviceCheckServiceStub(server.channel)

        def claim(device, timeout=30):
            request = device_check_pb2.ClaimOfferRequest(app="shop", device_token=device_token(device))
            return stub.ClaimOffer(request, timeout=timeout)

        return claim

    return start_claimer


def hold_a_turn(store, until):
    store.ask("ZADD", QUEUE, "1", "a dead server's")
    store.ask("ZADD", QUEUE.replace("queue", "leases"), until, "a dead server's")


def test_one_device_wins_once_and_the_others_win_too(claimer, store):
    claims, devices = [claimer(), claimer()], ["greedy"] * 12 + ["a", "b", "c"]
    with ThreadPoolExecutor(len(devices)) as pool:
        granted = list(pool.map(lambda n: claims[n % 2](devices[n]).granted, range(len(devices))))
    assert (sum(granted[:12]), granted[12:]) == (1, [True] * 3)
    eventually(lambda: store.ask("KEYS", "*@claim*") == "")


def test_only_a_claim_that_can_win_needs_a_turn(claimer, store):
    claim = claimer()
    assert claim("served").granted
    hold_a_turn(store, until="inf")
    assert not claim("").granted and not claim("served").granted
    with pytest.raises(grpc.RpcError) as refusal:
        claim("new", timeout=2)
    assert refusal.value.code() == grpc.StatusCode.UNAVAILABLE and "1 claim ahead" in refusal.value.details()
    assert claimer(claims_at_once=2)("new").granted


def test_the_turn_of_a_dead_server_lapses(claimer, store):
    hold_a_turn(store, until="1")
    assert claimer()("new").granted


def test_without_redis_no_bit_is_set(claimer, store, apple):
    claim = claimer()
    store.process.send_signal(signal.SIGKILL)
    with pytest.raises(grpc.RpcError) as refusal:
        claim("new")
    assert refusal.value.code() == grpc.StatusCode.UNAVAILABLE and not apple.bits

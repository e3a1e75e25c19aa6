"""Each flow that makes several writes loses Redis at each of its commands in turn, and is then repeated."""

import base64
import hashlib
import itertools
import json
import random
import re
import uuid

import grpc
import pytest
from attestd.v1 import app_attest_pb2 as api
from attestd.v1 import app_attest_pb2_grpc, keys_pb2, keys_pb2_grpc, rollout_pb2, rollout_pb2_grpc
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from phone import Phone, through_http
from relay import Relay
from support import eventually

# What a server sends by itself, whatever the calls.
BACKGROUND = re.compile(
    rb"^(PING|HELLO|XRANGE|XLEN)|^GET \S*(@|policy)|@era|@challenge|stats:|history:|admission-counts|^INFO$"
)
# KEYS: a key's record. ARGV: a flag.
HAS_FLAG = "return bit.band(redis.call('GET', KEYS[1]):byte(2), ARGV[1]) > 0"
# ARGV: a holder in hex. Returns whether its last entry is a revocation.
IS_LISTED = """
for _, entry in ipairs(redis.call('XREVRANGE', 'attestd:@revocations', '+', '-')) do
  local holder = entry[2][2]:sub(3):gsub('.', function(byte) return ('%02x'):format(byte:byte()) end)
  if holder == ARGV[1] then return entry[2][2]:byte(2) == 1 end
end"""


def is_of_a_call(words):
    return not BACKGROUND.search(b" ".join(words))


def tag(subject):
    return hashlib.sha256(subject.encode()).digest()[:16]


def holder(name):
    return hashlib.sha256(b"demo\ndevelopment\n" + name).digest()[:8]


class Family:
    """A new account, with installations that have a key each."""

    def __init__(self, server, redis, folder, size):
        self.server, self.redis, self.folder = server, redis, folder
        self.keys = keys_pb2_grpc.KeyServiceStub(server.channel)
        self.backend = app_attest_pb2_grpc.AppAttestServiceStub(server.channel)
        self.account = f"account-{uuid.uuid4()}"
        self.points = {f"phone-{uuid.uuid4()}": self.new_point() for _ in range(size)}

    @staticmethod
    def new_point():
        key = ec.generate_private_key(ec.SECP256R1()).public_key()
        return key.public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)

    def key_id(self, phone):
        return hashlib.sha256(self.points[phone]).digest()

    def import_keys(self):
        rows = [{"subject": phone, "public_key": point} for phone, point in self.points.items()]
        assert not self.keys.ImportKeys(keys_pb2.ImportKeysRequest(app="demo", keys=rows)).problems

    def link(self):
        for phone in self.points:
            self.backend.LinkAccount(api.LinkAccountRequest(app="demo", subject=phone, account=self.account))

    def block(self, lift=False):
        self.keys.BlockSubject(keys_pb2.BlockSubjectRequest(app="demo", subject=self.account, lift=lift))

    def explain(self, subject):
        return self.keys.ExplainSubject(keys_pb2.ExplainSubjectRequest(app="demo", subject=subject))

    def has_flag(self, phone, flag):
        name = base64.urlsafe_b64encode(self.key_id(phone)).decode().rstrip("=")
        return self.redis.ask("EVAL", HAS_FLAG, "1", f"attestd:demo:dev:key:{{{name}}}", str(flag)) == "1"

    def is_listed(self, holder):
        return self.redis.ask("EVAL", IS_LISTED, "0", holder.hex()) == "1"

    def check_blocks(self, expected):
        """The record, the key's flag and the list that ends tokens must all agree."""
        assert self.explain(self.account).blocked == self.is_listed(holder(tag(self.account))) == expected
        for phone in self.points:
            assert self.explain(phone).blocked == self.is_listed(holder(tag(phone))) == expected
            assert self.has_flag(phone, 4) == expected
            assert self.explain(phone).accounts == [self.account]


# Each flow prepares, yields the call, and then checks the end state.


def importing_keys(family):
    yield family.import_keys
    assert [len(family.explain(phone).keys) for phone in family.points] == [1] * len(family.points)


def enrolling(family):
    phone = Phone(through_http(family.server), family.folder)
    # The app takes a new challenge and a new key after a failure, since the first challenge may be spent.
    yield lambda: enrol(phone)
    assert phone.send("POST", "/pay", phone.proof("POST", "/pay")).result == "verified"
    assert family.explain(f"installation:{phone.installation}").keys


def enrol(phone):
    admission = phone.send("POST", "/app-attest/admission")
    if admission.status != 200:
        raise ConnectionError
    challenge = admission.json()["challenge"]
    (phone.folder / f"{phone.installation}.json").unlink(missing_ok=True)
    made = phone.simulate("attest", "--challenge", challenge)
    body = json.dumps({"key_id": made["key_id"], "attestation": made["attestation"], "challenge": challenge})
    reply = phone.send("POST", "/app-attest/enrol", body=body.encode())
    if reply.status != 200:
        assert reply.headers["App-Attest-Action"] == "RETRY_LATER"
        raise ConnectionError


def revoking(family):
    family.import_keys()
    phone = next(iter(family.points))
    key_id = base64.b64encode(family.key_id(phone)).decode()
    yield lambda: family.keys.RevokeKey(keys_pb2.RevokeKeyRequest(app="demo", key_id=key_id))
    assert family.has_flag(phone, 1) and family.is_listed(holder(family.key_id(phone)))


def blocking(family):
    family.import_keys(), family.link()
    yield family.block
    family.check_blocks(True)


def lifting(family):
    family.import_keys(), family.link(), family.block()
    yield lambda: family.block(lift=True)
    family.check_blocks(False)


def linking_to_a_blocked_account(family):
    family.import_keys(), family.block()
    yield family.link
    family.check_blocks(True)


def importing_a_blocked_account(family):
    family.import_keys()
    block = {"subject": family.account, "with_installations": True, "at": {"seconds": 1_700_000_000}}
    record = {"subject_hash": tag(family.account), "account": family.account, "installations": family.points}
    request = keys_pb2.ImportSubjectsRequest(app="demo", records=[record | {"blocks": [block]}])
    yield lambda: family.keys.ImportSubjects(request)
    family.check_blocks(True)


def erasing(family):
    family.import_keys(), family.link()
    yield lambda: family.keys.DeleteSubject(keys_pb2.DeleteSubjectRequest(app="demo", subject=family.account))
    for subject in [family.account, *family.points]:
        name = base64.urlsafe_b64encode(tag(subject)).decode().rstrip("=")
        assert family.redis.ask("KEYS", f"*{{{name}}}") == ""
        assert family.is_listed(bytes(byte ^ 0xFF for byte in holder(tag(subject))))
    assert family.redis.ask("KEYS", "attestd:demo:dev:key:*") == ""
    assert family.redis.ask("ZCARD", "attestd:demo:dev:unsettled-links") == "0"


def updating_the_policy(family):
    rollout, percent = rollout_pb2_grpc.RolloutServiceStub(family.server.channel), uuid.uuid4().int % 100
    change = {"policy": {"enforce_percent": percent}, "update_mask": {"paths": ["enforce_percent"]}}
    yield lambda: rollout.UpdatePolicy(rollout_pb2.UpdatePolicyRequest(app="demo", **change))
    assert rollout.GetPolicy(rollout_pb2.GetPolicyRequest(app="demo")).policy.enforce_percent == percent


FLOWS = [importing_keys, enrolling, revoking, blocking, lifting, linking_to_a_blocked_account]
FLOWS += [importing_a_blocked_account, erasing, updating_the_policy]


def succeeds(call):
    try:
        call()
    except grpc.RpcError as error:
        assert error.code() == grpc.StatusCode.UNAVAILABLE, error
        return False
    except ConnectionError:
        return False
    return True


@pytest.mark.parametrize("flow", FLOWS)
def test_a_flow_that_is_cut_off_and_repeated_ends_whole(develop, launch, tmp_path, flow):
    chance, redis = random.Random(flow.__name__), launch()
    size, failures = chance.randint(2, 3), 0
    with Relay(redis) as relay:
        server = develop(redis={"url": relay.url})
        for number in itertools.count():
            family = Family(server, redis, tmp_path, size)
            eventually(lambda: succeeds(lambda: family.explain("anyone")))  # noqa: B023
            steps = flow(family)
            call = next(steps)
            relay.cut_at(number, is_of_a_call, reaches_redis=chance.random() < 0.5)
            has_succeeded, was_cut = succeeds(call), relay.is_cut
            relay.heal()
            if not has_succeeded:
                failures += 1
                eventually(lambda: succeeds(call))  # noqa: B023
            eventually(lambda: succeeds(lambda: family.explain("anyone")))  # noqa: B023
            assert next(steps, None) is None
            if not was_cut:
                break
    assert has_succeeded and failures >= 2

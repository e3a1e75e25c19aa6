"""The service that a team would otherwise write: grpcio, pyattest and redis-py, as one process of several on a port.

For an assertion it checks what attestd checks with its default settings, in the same two round trips to Redis.
It has no rollout, statistics or metrics, and does not verify receipts.
"""

import argparse
import asyncio
import base64
import hashlib
import secrets
import time
from pathlib import Path
from typing import Any

import grpc
import redis.asyncio
import uvloop
from attestd.v1 import app_attest_pb2 as api
from attestd.v1 import app_attest_pb2_grpc, verdict_pb2
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric import ec
from pyattest.assertion import Assertion
from pyattest.attestation import Attestation
from pyattest.configs.apple import AppleConfig
from pyattest.exceptions import PyAttestException

CURVE = ec.SECP256R1()
OK = verdict_pb2.Verdict(verified=True, allow=True, reason=verdict_pb2.REASON_OK)
ADVANCE = """
local key = redis.call('HMGET', KEYS[1], 'counter', 'revoked')
if not key[1] or key[2] or tonumber(ARGV[1]) <= tonumber(key[1]) then return 0 end
redis.call('HSET', KEYS[1], 'counter', ARGV[1])
return 1
"""


class Refusal(Exception):
    def __init__(self, reason: str) -> None:
        self.verdict = verdict_pb2.Verdict(reason=f"REASON_{reason}")


class BatchedRedis:
    """Sends the commands of all waiting calls as one pipeline, which costs far less than a round trip for each."""

    def __init__(self, client: redis.asyncio.Redis) -> None:
        self.client = client
        self.waiting: list[tuple[tuple[Any, ...], asyncio.Future[Any]]] = []
        self.sender: asyncio.Task[None] | None = None

    def send(self, *command: Any) -> asyncio.Future[Any]:
        reply = asyncio.get_running_loop().create_future()
        self.waiting.append((command, reply))
        self.sender = self.sender or asyncio.create_task(self.flush())
        return reply

    async def flush(self) -> None:
        while self.waiting:
            batch, self.waiting = self.waiting, []
            pipeline = self.client.pipeline(transaction=False)
            for command, _ in batch:
                pipeline.execute_command(*command)
            for (_, reply), value in zip(batch, await pipeline.execute(), strict=True):
                if not reply.cancelled():
                    reply.set_result(value)
        self.sender = None


class Service:
    def __init__(self, store: BatchedRedis, advance_digest: str, app_id: str, root: bytes) -> None:
        self.store, self.advance_digest, self.app_id, self.root = store, advance_digest, app_id, root
        self.app_hash = hashlib.sha256(app_id.encode()).digest()
        self.config = AppleConfig(b"", app_id, production=False, root_ca=root)

    async def Challenge(self, request: api.ChallengeRequest, _: object) -> api.ChallengeResponse:
        challenge = secrets.token_urlsafe(32)
        await self.store.send("SET", f"c:{request.purpose}:{challenge}:{request.subject}", 1, "EX", 3600)
        expiry = {"seconds": int(time.time()) + 3600}
        return api.ChallengeResponse(reason=verdict_pb2.REASON_OK, challenge=challenge, expires_at=expiry)

    async def Attest(self, request: api.AttestRequest, _: object) -> api.AttestResponse:
        config = AppleConfig(base64.b64decode(request.key_id), self.app_id, production=False, root_ca=self.root)
        attestation = Attestation(request.attestation, request.challenge.encode(), config)
        try:
            await attestation.verify()
        except PyAttestException:
            return api.AttestResponse(verdict=Refusal("CERTIFICATE_INVALID").verdict)
        if not await self.store.send("DEL", f"c:{api.PURPOSE_ATTEST}:{request.challenge}:{request.subject}"):
            return api.AttestResponse(verdict=Refusal("CHALLENGE_UNKNOWN").verdict)
        point = attestation.data["certs"].last.public_key["public_key"].native
        await self.store.send("HSET", f"k:{request.key_id}", "point", point, "subject", request.subject, "counter", 0)
        return api.AttestResponse(verdict=OK)

    async def Assert(self, request: api.AssertRequest, _: object) -> api.AssertResponse:
        try:
            return api.AssertResponse(verdict=OK, counter=await self.verify(request))
        except Refusal as refusal:
            return api.AssertResponse(verdict=refusal.verdict)

    async def verify(self, request: api.AssertRequest) -> int:
        name = f"k:{request.key_id}"
        point, subject, revoked = await self.store.send("HMGET", name, "point", "subject", "revoked")
        if not point or revoked or subject != request.subject.encode():
            raise Refusal("KEY_REVOKED" if revoked else "SUBJECT_MISMATCH" if point else "KEY_UNKNOWN")
        if request.challenge.encode() not in request.client_data:
            raise Refusal("CHALLENGE_NOT_SIGNED")
        key = ec.EllipticCurvePublicKey.from_encoded_point(CURVE, point)
        assertion = Assertion(request.assertion, hashlib.sha256(request.client_data).digest(), key, self.config)
        try:
            assertion.verify()
        except InvalidSignature:
            raise Refusal("SIGNATURE_INVALID") from None
        except Exception:
            raise Refusal("MALFORMED") from None
        if assertion.data["rp_id"] != self.app_hash:
            raise Refusal("APP_ID_MISMATCH")
        counter: int = assertion.data["counter"]
        spent = self.store.send("DEL", f"c:{api.PURPOSE_ASSERT}:{request.challenge}:{request.subject}")
        advanced = self.store.send("EVALSHA", self.advance_digest, 1, name, counter)
        if not await spent:
            raise Refusal("CHALLENGE_UNKNOWN")
        if not await advanced:
            raise Refusal("COUNTER_REPLAYED")
        return counter

    async def Evaluate(self, request: api.EvaluateRequest, _: object) -> api.EvaluateResponse:
        return api.EvaluateResponse(verdict=Refusal("NO_PROOF").verdict)


async def serve(address: str, redis_socket: str, app_id: str, roots_file: Path) -> None:
    client = redis.asyncio.Redis(unix_socket_path=redis_socket)
    root = b"".join(roots_file.read_bytes().partition(b"-----END CERTIFICATE-----\n")[:2])
    service = Service(BatchedRedis(client), await client.script_load(ADVANCE), app_id, root)
    server = grpc.aio.server(options=[("grpc.so_reuseport", 1)])
    app_attest_pb2_grpc.add_AppAttestServiceServicer_to_server(service, server)
    server.add_insecure_port(address)
    await server.start()
    print("listening", flush=True)
    await server.wait_for_termination()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("address", "redis_socket", "app_id"):
        parser.add_argument(name)
    parser.add_argument("roots_file", type=Path)
    uvloop.run(serve(**vars(parser.parse_args())))

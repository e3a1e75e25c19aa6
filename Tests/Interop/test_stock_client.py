"""grpcio as a backend would use it, knowing the messages only through reflection."""

import signal

import grpc
import pytest
from google.protobuf import descriptor_pool, message_factory
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection_pb2
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase
from support import PATIENCE, eventually

SERVICE = "attestd.v1.AppAttestService"
ASK = {"app": "shop", "subject": "s", "purpose": "PURPOSE_ASSERT"}
Health = health_pb2.HealthCheckResponse


def method(server, name):
    """The stub and the request type."""
    pool = descriptor_pool.DescriptorPool(ProtoReflectionDescriptorDatabase(server.channel))
    found = pool.FindServiceByName(SERVICE).methods_by_name[name]
    request, response = map(message_factory.GetMessageClass, (found.input_type, found.output_type))
    return server.channel.unary_unary(f"/{SERVICE}/{name}", request.SerializeToString, response.FromString), request


def watch(server, service=""):
    updates = health_pb2_grpc.HealthStub(server.channel).Watch(
        health_pb2.HealthCheckRequest(service=service), timeout=PATIENCE
    )
    return (update.status for update in updates)


def test_a_call_needs_no_proto_files(server):
    call, request = method(server, "Challenge")
    assert len(call(request(**ASK), timeout=PATIENCE).challenge) == 43


@pytest.mark.parametrize("version", ["v1", "v1alpha"])
def test_both_versions_of_reflection_answer_every_kind_of_question(server, version):
    question, answer = reflection_pb2.ServerReflectionRequest, reflection_pb2.ServerReflectionResponse
    path = f"/grpc.reflection.{version}.ServerReflection/ServerReflectionInfo"
    questions = [
        question(list_services=""),
        question(file_containing_symbol=f"{SERVICE}.Assert"),
        question(file_by_filename="grpc/health/v1/health.proto"),
        question(all_extension_numbers_of_type="attestd.v1.Key"),
        question(file_containing_symbol=f"{SERVICE}.Nothing"),
    ]
    call = server.channel.stream_stream(path, question.SerializeToString, answer.FromString)
    services, symbol, file, numbers, missing = answers = list(call(iter(questions), timeout=PATIENCE))
    assert [each.original_request for each in answers] == questions
    assert {SERVICE, "grpc.health.v1.Health"} < {each.name for each in services.list_services_response.service}
    assert [len(each.file_descriptor_response.file_descriptor_proto) for each in (symbol, file)] == [5, 1]
    assert numbers.all_extension_numbers_response.base_type_name == "attestd.v1.Key"
    assert missing.error_response.error_code == grpc.StatusCode.NOT_FOUND.value[0]


@pytest.mark.parametrize(
    "change, code, named",
    [
        ({"app": "shöp"}, "NOT_FOUND", '"shöp"'),
        ({"subject": ""}, "INVALID_ARGUMENT", "subject"),
        ({"purpose": 0}, "INVALID_ARGUMENT", "purpose"),
    ],
)
def test_a_callers_mistake_is_named(server, change, code, named):
    call, request = method(server, "Challenge")
    error = call.future(request(**ASK | change), timeout=PATIENCE).exception()
    assert error.code().name == code and named in error.details()


@pytest.mark.parametrize("field", ["key_id", "assertion", "challenge", "client_data"])
def test_the_most_that_a_device_can_send_is_a_short_verdict(server, field):
    call, request = method(server, "Assert")
    filler = "\x1b" * ((4 << 20) - 100)
    fields = {"key_id": "A" * 43, field: filler if field in ("key_id", "challenge") else filler.encode()}
    verdict = call(request(app="shop", subject="s", **fields), timeout=PATIENCE).verdict
    assert verdict.reason == 2 and len(verdict.detail) < 2000 and verdict.detail.isprintable()


def test_compression_is_refused(server):
    call, request = method(server, "Challenge")
    compressed = call.future(request(**ASK | {"subject": "s" * 200}), compression=grpc.Compression.Gzip)
    assert compressed.exception(PATIENCE).code() == grpc.StatusCode.UNIMPLEMENTED


def test_health_follows_the_servers_life_and_not_an_outage(serve, redis):
    server = serve(redis={"url": redis.url})
    assert "Connection refused" in server.logged("not ready")["cause"]
    statuses = watch(server, SERVICE)
    assert next(statuses) == Health.NOT_SERVING
    redis.start()
    assert next(statuses) == Health.SERVING
    redis.process.kill()
    eventually(lambda: server.logged("Redis is unavailable"))
    assert next(watch(server)) == Health.SERVING
    assert next(watch(server, "nothing")) == Health.SERVICE_UNKNOWN
    assert server.stop() == 0
    assert next(statuses) == Health.NOT_SERVING


def test_sigterm_lets_a_call_in_flight_finish(serve, redis):
    server = serve(redis={"url": redis.start().url + "/5", "timeout": "30s"})
    call, request = method(server, "Challenge")
    redis.ask("CLIENT", "PAUSE", "30000", "WRITE")
    waiting = call.future(request(**ASK), timeout=PATIENCE)
    eventually(lambda: "blocked_clients:1" in redis.ask("INFO", "clients"))
    server.process.send_signal(signal.SIGTERM)
    eventually(lambda: server.logged("draining"))
    redis.ask("CLIENT", "UNPAUSE")
    assert waiting.result().challenge and server.process.wait(PATIENCE) == 0
    assert len(redis.ask("-n", "5", "KEYS", "*:assert:*").split()) == 1

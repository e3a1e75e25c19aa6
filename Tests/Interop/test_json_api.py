"""The Connect protocol on api_listen, with its stock client, and the transcoder against protobuf's own mapping."""

import gzip
import json
import random
import signal
import subprocess

import pytest
from attestd.v1 import app_attest_pb2, device_check_pb2, key_pb2, keys_pb2, rollout_pb2, tokens_pb2, verdict_pb2
from connectrpc.client import ConnectClientSync
from connectrpc.code import Code
from connectrpc.compat import google_protobuf_binary_codec, google_protobuf_json_codec
from connectrpc.errors import ConnectError
from connectrpc.method import IdempotencyLevel, MethodInfo, StreamType
from google.protobuf import json_format, message_factory
from google.protobuf.descriptor import FieldDescriptor as Field
from phone import through
from support import APP, REPOSITORY, attestd, eventually

FILES = [each.DESCRIPTOR for each in (app_attest_pb2, device_check_pb2, key_pb2, keys_pb2, rollout_pb2, tokens_pb2)]
TEXTS = ["", "a", 'caf\u00e9 "<b>" \\ \U0001f600', "\x00\x1b\u2028", "x" * 300]
TOKEN = "a-token-0123456789"
JSON = {"Content-Type": "application/json"}


def scalar(field, chance):
    choices = {
        Field.TYPE_STRING: TEXTS,
        Field.TYPE_BYTES: [b"", b"\xff", b"\xfb\xff", chance.randbytes(200)],
        Field.TYPE_BOOL: [False, True],
        Field.TYPE_DOUBLE: [0, 0.1, 100, -12.5, 1e300, 5e-324, float("inf")],
        Field.TYPE_UINT32: [0, 1, 128, 2**32 - 1],
        Field.TYPE_UINT64: [0, 1, 2**53 + 1, 2**64 - 1],
    }
    return chance.choice([*field.enum_type.values_by_number, 999] if field.enum_type else choices[field.type])


def fill(message, chance):
    message.SetInParent()
    name = message.DESCRIPTOR.name
    nanos = chance.choice([0, 250_000_000, 1000, 999_999_999])
    if name == "Timestamp":
        message.seconds, message.nanos = chance.choice([-62135596800, 0, -1, 1767323045, 253402300799]), nanos
    elif name == "Duration":
        sign = chance.choice([1, -1])
        message.seconds, message.nanos = sign * chance.choice([0, 90, 315576000000]), sign * nanos
    elif name == "FieldMask":
        message.paths.extend(chance.sample(["enforce_percent", "ramp", "admissions_per_second"], chance.randrange(3)))
    else:
        for field in message.DESCRIPTOR.fields:
            if chance.random() < 0.8:
                fill_field(message, field, chance)
    return message


def fill_field(message, field, chance):
    value = getattr(message, field.name)
    if field.message_type and field.message_type.GetOptions().map_entry:
        value.update({chance.choice(TEXTS[:3]): chance.choice(TEXTS) for _ in range(2)})
    elif field.is_repeated:
        for _ in range(chance.randrange(3)):
            fill(value.add(), chance) if field.message_type else value.append(scalar(field, chance))
    elif field.message_type:
        fill(value, chance)
    else:
        setattr(message, field.name, scalar(field, chance))


def test_every_message_is_transcoded_as_protobuf_does_it():
    chance = random.Random(25)
    types = [each for file in [*FILES, verdict_pb2.DESCRIPTOR] for each in file.message_types_by_name.values()]
    messages = [fill(message_factory.GetMessageClass(each)(), chance) for each in types for _ in range(20)]

    def line(message):
        spelled = json_format.MessageToDict(message, preserving_proto_field_name=chance.random() < 0.5)
        return f"{message.DESCRIPTOR.full_name} {message.SerializeToString().hex()} {json.dumps(spelled)}\n"

    program = REPOSITORY / ".build/debug/attestd-transcode"
    done = subprocess.run([program], input="".join(map(line, messages)).encode(), capture_output=True)
    assert done.returncode == 0, done.stderr
    answers = done.stdout.split(b"\n")
    for message, as_json, as_hex in zip(messages, answers[:-1:2], answers[1::2], strict=True):
        assert json.loads(as_json) == json_format.MessageToDict(message)
        assert type(message).FromString(bytes.fromhex(as_hex.decode())) == message


@pytest.fixture
def server(serve, redis):
    services = ["AppAttestService", "DeviceCheckService", "RolloutService", "KeyService", "TokenService"]
    callers = [{"name": "backend", "token": TOKEN, "services": services}]
    return serve(api_listen="127.0.0.1:0", callers=callers, redis={"url": redis.start().url, "timeout": "10s"})


def call(server, method, request, codec=google_protobuf_json_codec, **options):
    info = MethodInfo(
        name=method.name,
        service_name=method.containing_service.full_name,
        input=type(request),
        output=message_factory.GetMessageClass(method.output_type),
        idempotency_level=IdempotencyLevel.UNKNOWN,
        stream_type=StreamType.UNARY,
    )
    with ConnectClientSync(f"http://{server.logged('listening')['api']}", codec=codec()) as client:
        return client.execute_unary(
            request=request, method=info, headers={"Authorization": f"Bearer {TOKEN}"}, **options
        )


def methods():
    services = [service for file in FILES for service in file.services_by_name.values()]
    return {method.name: method for service in services for method in service.methods}


@pytest.mark.parametrize("codec", [google_protobuf_json_codec, google_protobuf_binary_codec])
def test_the_stock_client_reaches_every_method(server, codec):
    link = app_attest_pb2.LinkAccountRequest(app="shop", subject=TEXTS[2], account="a")
    assert call(server, methods()["LinkAccount"], link, codec).installations_of_account == 1
    asked = keys_pb2.ExplainSubjectRequest(app="shop", subject="a")
    assert call(server, methods()["ExplainSubject"], asked, codec).installations == [TEXTS[2]]
    for method in methods().values():
        request = message_factory.GetMessageClass(method.input_type)()
        if "app" in method.input_type.fields_by_name:
            with pytest.raises(ConnectError) as refusal:
                call(server, method, request, codec)
            assert refusal.value.code in (Code.INVALID_ARGUMENT, Code.NOT_FOUND), method.name


def test_a_change_is_audited_with_its_caller_and_peer(server):
    call(server, methods()["BlockSubject"], keys_pb2.BlockSubjectRequest(app="shop", subject="s"))
    entry = server.logged("subject blocked")
    assert entry["caller"] == "backend" and entry["peer"].startswith("127.0.0.1:")


def send(server, body, **headers):
    headers = JSON | {"Authorization": f"Bearer {TOKEN}"} | headers
    reply = through(server.logged("listening")["api"])("POST", "/attestd.v1.KeyService/ExplainSubject", headers, body)
    return reply.status, reply.json().get("code"), reply.json().get("message")


def test_a_deadline_is_answered_while_redis_is_frozen(server, redis):
    redis.process.send_signal(signal.SIGSTOP)
    try:
        answer = send(server, b'{"app": "shop", "subject": "s"}', **{"Connect-Timeout-Ms": "50"})
    finally:
        redis.process.send_signal(signal.SIGCONT)
    assert answer[:2] == (504, "deadline_exceeded")


@pytest.mark.parametrize(
    "body, headers, status, cause",
    [
        (b'{"app": "shop",\n "subject": }', {}, 400, "line 2"),
        (b'{"subject": ["s"]}', {}, 400, 'subject: expected a string, saw ["s"]'),
        (b'{"app": "a", "app": "b"}', {}, 400, "duplicate"),
        (b'{"x":' + b"[" * 40 + b"]" * 40 + b"}", {}, 400, "nests more than 32"),
        (b'{"x":[' + b"0," * 200_000 + b"0]}", {}, 400, "more than 100000 values"),
        (b" " * (5 << 20), {}, 429, "larger than"),
        (gzip.compress(b" " * (50 << 20)), {"Content-Encoding": "gzip"}, 429, "larger than"),
        (gzip.compress(b"{}")[:-2], {"Content-Encoding": "gzip"}, 400, "not valid gzip"),
        (b"{}", {"Content-Encoding": "br"}, 501, "expected gzip"),
        (b"{}", {"Connect-Timeout-Ms": "soon"}, 400, "Connect-Timeout-Ms"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_gets_an_error_that_names_the_cause(server, body, headers, status, cause):
    answer = send(server, body, **headers)
    assert answer[0] == status and cause in answer[2]


def test_the_api_needs_callers_beyond_loopback(tmp_path):
    (tmp_path / "a.yaml").write_text(json.dumps({"api_listen": "0.0.0.0:8472", "apps": [APP]}))
    assert "api_listen: 0.0.0.0:8472 is not a loopback" in attestd("config", "check", tmp_path / "a.yaml").stderr


def test_rollout_check_and_set_say_what_is_in_the_way(start, tmp_path):
    server = start("--dev", "--listen", "127.0.0.1:0")

    def rollout(*words):
        return attestd("rollout", *words, "--address", server.address)

    rollout("shadow")
    assert rollout("check").returncode == 1 and "a judgement needs 1,000" in rollout("check").stdout
    traffic = "simulate traffic --users 20 --rate 2000 --duration 600ms --failures 10% --address"
    attestd(*traffic.split(), server.address, cwd=tmp_path)
    eventually(lambda: "judgement needs" not in rollout("check").stdout)
    report = json.loads(rollout("check", "--json").stdout)
    advice = "\n".join(report["advice"])
    assert not report["ready"] and {row["action"] for row in report["actions"]} == {"feed", "pay"}
    assert 'From release "1.0"' in advice and '"2.0"' not in advice and "while attestd is down" in advice
    assert rollout("check", "--threshold", "50%").returncode == 0
    assert "the app is not ready. For action" in rollout("set", "--enforce-percent", "5").stderr
    assert rollout("set", "--enforce-percent", "1").stderr == ""


@pytest.mark.parametrize(
    "host, status",
    [("localhost:1", 200), ("[::1]", 200), ("evil.example", 403), ("127.0.0.1.evil.example", 403), ("", 403)],
)
def test_without_callers_a_page_cannot_point_its_own_name_at_the_server(serve, host, status):
    ask = through(serve(api_listen="127.0.0.1:0").logged("listening")["api"])
    assert ask("GET", "/", {"Host": host}).status == status
    assert ask("POST", "/attestd.v1.RolloutService/ListApps", JSON | {"Host": host}, b"{}").status == status


def test_another_site_can_neither_call_nor_frame_the_console(serve):
    ask = through(serve(api_listen="127.0.0.1:0").logged("listening")["api"])
    block, body = "/attestd.v1.KeyService/BlockSubject", b'{"app": "shop", "subject": "s"}'
    origin = {"Origin": "https://evil.example"}
    # These are all that a page can send without a preflight.
    for simple in ("text/plain", "application/x-www-form-urlencoded", "multipart/form-data"):
        assert ask("POST", block, origin | {"Content-Type": simple}, body).status == 415
    preflight = ask("OPTIONS", block, origin | {"Access-Control-Request-Method": "POST"})
    assert preflight.status == 405 and "Access-Control-Allow-Origin" not in preflight.headers
    assert ask("POST", "/attestd.v1.KeyService/ListBlocks", JSON, b'{"app": "shop"}').json() == {}

    headers = ask("GET", "/").headers
    assert {"default-src 'self'", "frame-ancestors 'none'"} <= set(headers["Content-Security-Policy"].split("; "))
    assert "unsafe" not in headers["Content-Security-Policy"] and headers["X-Content-Type-Options"] == "nosniff"

"""Starts the built program and Redis on loopback."""

import json
import os
import signal
import socket
import subprocess
import time
import urllib.error
import urllib.request
from pathlib import Path

import grpc
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

REPOSITORY = Path(__file__).resolve().parents[2]
ATTESTD = os.environ.get("ATTESTD", str(REPOSITORY / ".build/release/attestd"))
APP = {"name": "shop", "app_id": "ABCDE12345.com.example.shop"}
PATIENCE = 30
RESERVATIONS = []


def eventually(condition):
    """Waits for something that must happen. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def attestd(*arguments, **options):
    return subprocess.run([ATTESTD, *arguments], capture_output=True, text=True, timeout=4 * PATIENCE, **options)


def import_keys(server, count=1):
    keys = (ec.generate_private_key(ec.SECP256R1()).public_key() for _ in range(count))
    points = (key.public_bytes(Encoding.X962, PublicFormat.UncompressedPoint).hex() for key in keys)
    rows = "\n".join(json.dumps({"subject": point[:20], "public_key": point}) for point in points)
    return attestd("keys", "import", "-", "--address", server.address, input=rows)


def fetch(server, path):
    """The status and the text of a page on the metrics port."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(f"http://{server.logged('listening')['metrics']}{path}", timeout=PATIENCE) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, ""


def metric(server, series):
    lines = fetch(server, "/metrics")[1].splitlines()
    return next(float(line.split()[-1]) for line in lines if line.startswith(series + " "))


def write_config(folder, **settings):
    """JSON is YAML."""
    usual = {"listen": "127.0.0.1:0", "apps": [APP], "metrics_listen": "127.0.0.1:0"}
    (folder / "attestd.yaml").write_text(json.dumps(usual | settings, indent=1))
    return str(folder / "attestd.yaml")


class Server:
    def __init__(self, folder, *arguments, wrapper=(), program=ATTESTD):
        command = [*wrapper, program, "serve", *arguments]
        number = len(list(folder.glob("log-*")))
        self.log_file, self.output_file = folder / f"log-{number}", folder / f"output-{number}"
        with self.log_file.open("w") as log, self.output_file.open("w") as output:
            self.process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=log)

    def wait_until_listening(self):
        eventually(lambda: self.logged("listening") or self.process.poll() is not None)
        assert self.logged("listening"), self.log_file.read_text()
        self.address = self.logged("listening")["address"]
        self.channel = grpc.insecure_channel(self.address, [("grpc.enable_http_proxy", 0)])
        return self

    def logged(self, words):
        """The first log entry whose message has these words."""
        entries = (json.loads(line) for line in self.log_file.read_text().splitlines(keepends=True) if "}\n" in line)
        return next((entry for entry in entries if words in entry["message"]), None)

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(PATIENCE)


def free_port():
    """A port that nothing listens on, and that the system gives to nobody else while the tests run.

    A port that was only probed can be handed out again before its server has started, or while that is down. So a
    socket stays bound to it. It does not listen, which lets a server that sets SO_REUSEADDR use the port too.
    """
    reservation = socket.socket()
    reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    reservation.bind(("127.0.0.1", 0))
    RESERVATIONS.append(reservation)
    return reservation.getsockname()[1]


class Redis:
    def __init__(self, folder, *flags, lines=('save ""',)):
        self.folder, self.flags, self.process, self.port = folder, flags, None, free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        (folder / "redis.conf").write_text("\n".join(["bind 127.0.0.1", f"port {self.port}", *lines, ""]))

    def start(self):
        command = ["redis-server", "redis.conf", *self.flags]
        log_file = self.folder / "redis.log"
        with log_file.open("a") as log:
            self.process = subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log)
        eventually(lambda: self.process.poll() is not None or self.ask("PING").startswith(("PONG", "NOAUTH")))
        assert self.process.poll() is None, log_file.read_text()
        return self

    def ask(self, *command):
        done = subprocess.run(["redis-cli", "-p", str(self.port), *command], capture_output=True, text=True)
        return done.stdout.strip()

"""Follows docs/start.md from top to bottom, with a simulated phone in place of the app."""

import contextlib
import json
import os
import re
import subprocess
import threading
from http.server import ThreadingHTTPServer

import pytest
from fronts import Echo
from phone import Phone, through
from shipped import has_routes, replace_everywhere
from support import PATIENCE, REPOSITORY, attestd, eventually, free_port
from test_docs import FIRST_PAGE, snippets

SHOP = ["--app-id", "ABCDE12345.com.example.shop"]


class Newcomer:
    """Types the page's commands, on ports of its own."""

    def __init__(self, stack, folder, backend_port):
        self.stack, self.folder, self.servers = stack, folder, {}
        self.ports = {8000: backend_port} | {usual: free_port() for usual in (8080, 8471, 50051)}
        self.commands = "".join(snippets(FIRST_PAGE, "sh")).splitlines()
        self.prefix = folder / "prefix"
        subprocess.run([REPOSITORY / "Scripts/install", self.prefix], check=True)
        for usual, own in self.ports.items():
            replace_everywhere(self.prefix / "share/doc/attestd/Deploy/gateways", rf"\b{usual}\b", str(own))
        self.environment = os.environ | {
            "PATH": f"{self.prefix}/bin:{os.environ['PATH']}:/usr/sbin",
            "ATTESTD_ADDRESS": f"127.0.0.1:{self.ports[50051]}",
        }

    def write_configuration(self):
        """Only a development app can trust simulated phones."""
        roots = json.loads(attestd("simulate", "authority", cwd=self.folder).stdout)["roots_file"]
        text = snippets(FIRST_PAGE, "yaml")[0].replace("8471", str(self.ports[8471]))
        text += f"    environment: development\n    test_roots_file: {roots}\n"
        text += f"listen: 127.0.0.1:{self.ports[50051]}\nmetrics_listen: 127.0.0.1:0\n"
        (self.folder / "attestd.yaml").write_text(text)

    def type_up_to(self, last):
        while True:
            line = self.commands.pop(0)
            typed = line.replace("/usr/local", str(self.prefix)).replace("--over 5d", "--over 1s")
            if typed.endswith("&"):
                self.start(typed.removesuffix("&"))
            else:
                done = self.run(typed)
                assert done.returncode == 0, (line, done.stdout, done.stderr)
            if re.search(last, line):
                return

    def run(self, line):
        return subprocess.run(
            ["bash", "-c", line], cwd=self.folder, env=self.environment, capture_output=True, text=True
        )

    def start(self, line):
        process = subprocess.Popen(["bash", "-c", f"exec {line}"], cwd=self.folder, env=self.environment)
        self.servers[line.split()[0]] = process
        self.stack.callback(process.wait, PATIENCE)
        self.stack.callback(process.terminate)
        eventually(lambda: self.run("attestd rollout status").returncode == 0)

    def stop_attestd(self):
        self.servers["attestd"].terminate()
        self.servers["attestd"].wait(PATIENCE)


@pytest.fixture
def newcomer(tmp_path):
    with contextlib.ExitStack() as stack:
        backend = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Echo))
        backend.arrivals = []
        threading.Thread(target=backend.serve_forever, args=[0.02]).start()
        stack.callback(backend.shutdown)
        yield Newcomer(stack, tmp_path, backend.server_port)


def test_the_first_page_leads_to_full_enforcement(newcomer, tmp_path):
    phone = Phone(through(f"127.0.0.1:{newcomer.ports[8080]}"), tmp_path)
    newcomer.write_configuration()
    newcomer.type_up_to(r"^nginx .*&")
    eventually(lambda: has_routes(newcomer.ports[8080]))
    assert phone.send("POST", "/pay").outcome == (200, "allowed", None)
    newcomer.stop_attestd()
    assert phone.send("POST", "/pay").status == 200
    newcomer.start("attestd serve --config attestd.yaml")

    newcomer.type_up_to("rollout status")
    eventually(lambda: phone.send("POST", "/app-attest/admission").status == 200)
    token = phone.enrol(*SHOP).token()
    assert newcomer.run("attestd rollout check").returncode == 1
    assert {phone.send("GET", "/feed", token).result for _ in range(1000)} == {"verified"}
    eventually(lambda: newcomer.run("attestd rollout check").returncode == 0)

    newcomer.type_up_to("keys export")
    assert newcomer.commands == []
    assert phone.send("POST", "/pay").outcome == (403, "denied", None)
    assert phone.send("POST", "/pay", phone.proof("POST", "/pay")).outcome == (200, "verified", None)
    assert phone.installation in (tmp_path / "backup.jsonl").read_text()
    newcomer.stop_attestd()
    eventually(lambda: phone.send("POST", "/pay").status == 503)

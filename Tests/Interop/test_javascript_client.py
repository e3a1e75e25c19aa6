"""The tarball of `make client-package`, installed outside the checkout and run through the shipped nginx."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys

import pytest
from browser import chromium
from fronts import fronts_of
from shipped import GATEWAYS, ports_of, reserved_port, running_gateway
from subjects import development_server
from support import PATIENCE, REPOSITORY, attestd

TESTS = REPOSITORY / "Clients/javascript/test"


def run(*command, folder, **variables):
    done = subprocess.run(
        command, cwd=folder, env=os.environ | variables, capture_output=True, text=True, timeout=10 * PATIENCE
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("app")
    version = attestd("--version").stdout.split()[-1]
    (folder / "package.json").write_text('{"type": "module"}')
    tarball = REPOSITORY / f".build/package/attestd-client-{version}.tgz"
    run("npm", "install", "--offline", "--no-audit", tarball, folder=folder)
    shutil.copytree(TESTS, folder, dirs_exist_ok=True)
    return folder


@contextlib.contextmanager
def behind_nginx(counter_window, edits=()):
    with development_server(counter_window=counter_window) as server, fronts_of(server, server.folder) as fronts:
        ports = ports_of(fronts.backend.server_port, server.address, server.http_address)
        port = fronts.stack.enter_context(running_gateway(GATEWAYS["nginx"], ports, edits))
        secret = server.debug_secret
        yield {"origin": f"http://127.0.0.1:{port}", "api": f"http://{server.api_address}", "secret": secret}, fronts


@pytest.mark.parametrize("name", sorted(file.name for file in TESTS.glob("*.test.mjs")))
def test_in_node(project, name):
    with behind_nginx(64) as (wide, _), behind_nginx(0) as (narrow, _):
        variables = {"SERVERS": json.dumps({64: wide, 0: narrow}), "CASES": str(REPOSITORY / "Clients/cases.json")}
        # Node 18, which Debian 12 has, needs the second flag.
        run("node", "--experimental-vm-modules", "--experimental-global-webcrypto", name, folder=project, **variables)


def manual_examples():
    return re.findall(r"```ts\n(.*?)```", (REPOSITORY / "docs/guides/javascript.md").read_text(), re.DOTALL)


def test_the_manuals_examples_have_the_right_types(project):
    for number, example in enumerate(manual_examples()):
        (project / f"example-{number}.ts").write_text(example)
    flags = "--noEmit --strict --target es2022 --module es2022 --moduleResolution node"
    assert len(examples := list(project.glob("example-*.ts"))) > 3
    run("tsc", *flags.split(), "plugins.d.ts", *examples, folder=project)


def test_the_manuals_first_example_runs(project):
    with behind_nginx(64) as (server, _):
        (project / "first.mjs").write_text(manual_examples()[0].replace("http://127.0.0.1:8080", server["origin"]))
        flag = "--experimental-global-webcrypto"
        assert run("node", flag, "first.mjs", folder=project, ATTESTD_DEBUG_SECRET=server["secret"]) == "200 200\n"


IN_A_PAGE = """async ({ origin, secret }) => {
    const { attestedFetch, debugDevice } = await import("/node_modules/attestd-client/dist/index.js");
    const device = debugDevice({ appId: "ABCDE12345.com.example.demo", secret, storage: localStorage });
    const api = attestedFetch({ baseURL: origin, device, storage: localStorage });
    const responses = [
        await api("/feed"),
        await api("/pay/receipts?ids[]=1&q=it's", { proof: "assertion" }),
        await api("/pay", { method: "POST", body: new Blob(["10"]) }),
    ];
    return responses.map((response) => response.headers.get("App-Attest-Result"));
}"""


@contextlib.contextmanager
def site_of(folder):
    with reserved_port() as port:
        command = [sys.executable, "-u", "-m", "http.server", "--bind", "127.0.0.1", str(port)]
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
            try:
                process.stdout.readline()
                yield f"http://127.0.0.1:{port}"
            finally:
                process.kill()


def test_in_chromium_from_another_origin_and_past_its_cache(project):
    with (
        site_of(project) as site,
        behind_nginx(64, edits=[("capacitor://localhost", site)]) as (server, fronts),
        chromium() as browser,
    ):
        page = browser.new_page()
        for _ in range(2):
            page.goto(site)
            assert page.evaluate(IN_A_PAGE, server) == ["verified"] * 3
        signed = ["/pay/receipts?ids%5B%5D=1&q=it%27s", "/pay"]
        # The backend lets every answer be cached, and the second feed came from the cache.
        assert [arrival["path"] for arrival in fronts.arrivals] == ["/feed", *signed, *signed]
        assert len({arrival["headers"]["attestd-key-id"] for arrival in fronts.arrivals}) == 1

"""The tarball of `make client-package`, installed outside the checkout and run through the shipped gateways."""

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
NEWER_TYPESCRIPT = REPOSITORY / ".build/javascript/lib/node_modules/typescript/bin/tsc"

METERED = {
    "quotas": [
        {"name": "own", "limit": 1000, "window": "366d"},
        {"name": "ever", "limit": 2**50, "window": "lifetime"},
    ],
    "actions": [{"name": "pay", "quotas": ["own", "ever"]}, {"name": "feed", "accepts_tokens": True}],
}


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
def behind_gateway(counter_window, name="nginx", edits=(), **app):
    with development_server(counter_window=counter_window, **app) as server, fronts_of(server, server.folder) as fronts:
        ports = ports_of(fronts.backend.server_port, server.address, server.http_address)
        port = fronts.stack.enter_context(running_gateway(GATEWAYS[name], ports, edits))
        secret = server.debug_secret
        yield {"origin": f"http://127.0.0.1:{port}", "api": f"http://{server.api_address}", "secret": secret}, fronts


@pytest.mark.parametrize("name", sorted(file.name for file in TESTS.glob("*.test.mjs")))
def test_in_node(project, name):
    app = METERED if name == "quotas.test.mjs" else {}
    with behind_gateway(64, **app) as (wide, _), behind_gateway(0) as (narrow, _):
        variables = {"SERVERS": json.dumps({64: wide, 0: narrow}), "CASES": str(REPOSITORY / "Clients/cases.json")}
        # Node 18, which Debian 12 has, needs the second flag.
        run("node", "--experimental-vm-modules", "--experimental-global-webcrypto", name, folder=project, **variables)


def manual_examples():
    return re.findall(r"```ts\n(.*?)```", (REPOSITORY / "docs/guides/javascript.md").read_text(), re.DOTALL)


@pytest.mark.parametrize("compiler", [["tsc"], ["node", NEWER_TYPESCRIPT]], ids=["Debian's", "conda-forge's"])
def test_the_manuals_examples_have_the_right_types(project, compiler):
    if NEWER_TYPESCRIPT in compiler and not NEWER_TYPESCRIPT.exists():
        pytest.skip("make lint fetches it, with micromamba")
    for number, example in enumerate(manual_examples()):
        (project / f"example-{number}.ts").write_text(example)
    flags = "--noEmit --strict --target es2022 --module es2022 --moduleResolution node"
    assert len(examples := list(project.glob("example-*.ts"))) > 3
    run(*compiler, *flags.split(), "plugins.d.ts", *examples, folder=project)


def test_the_manuals_first_example_runs(project):
    with behind_gateway(64) as (server, _):
        (project / "first.mjs").write_text(manual_examples()[0].replace("http://127.0.0.1:8080", server["origin"]))
        flag = "--experimental-global-webcrypto"
        assert run("node", flag, "first.mjs", folder=project, ATTESTD_DEBUG_SECRET=server["secret"]) == "200 200\n"


IN_A_PAGE = """async ({ origin, secret }) => {
    const { attestedFetch, debugDevice } = await import("/node_modules/attestd-client/dist/index.js");
    const device = debugDevice({ appId: "ABCDE12345.com.example.demo", secret, storage: localStorage });
    window.fetch = attestedFetch({ baseURL: origin, device, storage: localStorage });
    document.cookie = "cart=7";
    const responses = [
        await fetch(`${origin}/feed`),
        await fetch(`${origin}/pay/receipts?ids[]=1;2&q=it's`, { proof: "assertion", headers: { "X-Own": "1" } }),
        await fetch(new Request(`${origin}/pay`, { method: "POST", body: new Blob(["10"]) })),
        await fetch(`${origin}/pay?cors`, { proof: "assertion", credentials: "include" }),
    ];
    const results = responses.map((response) => response.headers.get("App-Attest-Result"));
    return [...results, responses[3].headers.get("X-Total"), await (await fetch("/package.json")).json()];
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


@pytest.mark.parametrize("name", ["nginx", "Envoy", "Caddy with bodies", "Traefik"])
def test_in_chromium_from_another_origin_and_past_its_cache(project, name):
    if not GATEWAYS[name].is_installed:
        pytest.skip("Scripts/fetch-gateways needs micromamba")
    with (
        site_of(project) as site,
        behind_gateway(64, name, edits=[("capacitor://localhost", site)]) as (server, fronts),
        chromium() as browser,
    ):
        page = browser.new_page()
        for _ in range(2):
            page.goto(site)
            *results, exposed, own_file = page.evaluate(IN_A_PAGE, server)
            assert (results, exposed, own_file["type"]) == (["verified"] * 4, "3", "module")
        signed = ["/pay/receipts?ids%5B%5D=1%3B2&q=it%27s", "/pay", "/pay?cors"]
        # The backend lets every answer be cached, and the second feed came from the cache.
        assert [arrival["path"] for arrival in fronts.arrivals] == ["/feed", *signed, *signed]
        assert fronts.arrivals[-1]["headers"]["cookie"] == "cart=7"
        assert len({arrival["headers"]["attestd-key-id"] for arrival in fronts.arrivals}) == 1

"""Deploy/kubernetes, applied to a real API server under the restricted Pod Security level. No node runs the pods."""

import contextlib
import json
import shutil
import subprocess
import time

import pytest
from certificates import Identity
from shipped import reserved_port
from support import REPOSITORY

PROGRAMS = REPOSITORY / ".build/kubernetes/bin"


def start(stack, folder, name, settings):
    flags = [f"--{flag}={value}" for flag, value in settings.items()]
    log = stack.enter_context((folder / f"{name}.log").open("w"))
    process = stack.enter_context(subprocess.Popen([PROGRAMS / name, *flags], cwd=folder, stdout=log, stderr=log))
    stack.callback(process.kill)


def start_api_server(stack, folder, port, identity):
    store, peer = (f"http://127.0.0.1:{stack.enter_context(reserved_port())}" for _ in range(2))
    addresses = {"listen-client-urls": store, "advertise-client-urls": store, "listen-peer-urls": peer}
    start(
        stack, folder, "etcd", addresses | {"initial-advertise-peer-urls": peer, "initial-cluster": f"default={peer}"}
    )
    (folder / "tokens.csv").write_text("secret,admin,1,system:masters\n")
    settings = {
        "etcd-servers": store,
        "bind-address": "127.0.0.1",
        "advertise-address": "127.0.0.1",
        "endpoint-reconciler-type": "none",
        "secure-port": port,
        "tls-cert-file": identity.file,
        "tls-private-key-file": identity.key_file,
        "token-auth-file": "tokens.csv",
        "service-account-issuer": "https://localhost",
        "service-account-key-file": identity.file,
        "service-account-signing-key-file": identity.key_file,
    }
    start(stack, folder, "kube-apiserver", settings)


@pytest.fixture
def kubectl(tmp_path):
    if not PROGRAMS.exists():
        pytest.skip("Scripts/fetch-kubernetes needs micromamba")
    authority = Identity(tmp_path, "authority")
    with contextlib.ExitStack() as stack:
        port = stack.enter_context(reserved_port())
        start_api_server(stack, tmp_path, port, Identity(tmp_path, "api", authority))
        access = [f"--server=https://127.0.0.1:{port}", f"--certificate-authority={authority.file}", "--token=secret"]

        def kubectl(*arguments, text=None):
            command = [PROGRAMS / "kubectl", *access, "--namespace=shop", "--warnings-as-errors", *arguments]
            return subprocess.run(command, env={"HOME": tmp_path}, input=text, capture_output=True, text=True)

        deadline = time.monotonic() + 120
        while kubectl("get", "--raw=/readyz").returncode != 0:
            assert time.monotonic() < deadline, (tmp_path / "kube-apiserver.log").read_text()
            time.sleep(0.5)
        kubectl("create", "namespace", "shop").check_returncode()
        kubectl("create", "serviceaccount", "default").check_returncode()
        kubectl("label", "namespace", "shop", "pod-security.kubernetes.io/enforce=restricted").check_returncode()
        yield kubectl


def test_the_manifests_apply_and_their_pods_are_admitted(kubectl, tmp_path):
    folder = shutil.copytree(REPOSITORY / "Deploy/kubernetes", tmp_path / "manifests")
    file = folder / "kustomization.yaml"
    file.write_text(file.read_text().replace("  - manifests.yaml", "  - manifests.yaml\n  - prune.yaml"))
    applied = kubectl("apply", "--kustomize", folder)
    assert applied.returncode == 0 and applied.stdout.count(" created") == 5, applied.stderr

    deployment, job = json.loads(kubectl("get", "deployment,cronjob", "--output=json").stdout)["items"]
    for template in (deployment["spec"]["template"], job["spec"]["jobTemplate"]["spec"]["template"]):
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"generateName": "pod-"}, "spec": template["spec"]}
        created = kubectl("create", "--filename=-", text=json.dumps(pod))
        assert created.returncode == 0, created.stderr
        del pod["spec"]["securityContext"]
        assert "violates PodSecurity" in kubectl("create", "--filename=-", text=json.dumps(pod)).stderr

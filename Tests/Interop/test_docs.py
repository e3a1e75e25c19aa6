"""The docs' links lead somewhere, and their snippets run."""

import os
import re
import shlex
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
import yaml
from certificates import Identity
from support import APP, ATTESTD, REPOSITORY, attestd, import_keys

PAGES = sorted([*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/**/*.md")])
FIRST_PAGE = REPOSITORY / "docs/start.md"
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)
# Other tests build or run these.
TESTED_FOLDERS = ["Examples", "Deploy/gateways", "Tests/AppleStandIns"]


def snippets(page, *languages):
    return [textwrap.dedent(text) for language, text in FENCE.findall(page.read_text()) if language in languages]


def pages_with(*languages, but=None):
    chosen = [page for page in PAGES if snippets(page, *languages) and page != but]
    return pytest.mark.parametrize("page", chosen, ids=[page.name for page in chosen])


def broken_links(root):
    def anchors(page):
        headings = re.findall(r"^#+ (.*)$", FENCE.sub("", page.read_text()), re.MULTILINE)
        return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}

    pages = [*root.glob("*.md"), *root.glob("docs/**/*.md")]
    assert len(pages) == len(PAGES)
    for page in pages:
        for link in re.findall(r"\]\((?!https://)([^)]+)\)", FENCE.sub("", page.read_text())):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                yield f"{page.name}: {link}"


def test_every_link_leads_somewhere_here_and_in_the_installed_docs(tmp_path):
    subprocess.run([REPOSITORY / "Scripts/install", tmp_path], check=True)
    assert list(broken_links(REPOSITORY)) == []
    assert list(broken_links(tmp_path / "share/doc/attestd")) == []


def test_the_installed_gateways_are_whole(tmp_path):
    subprocess.run([REPOSITORY / "Scripts/install", tmp_path], check=True)
    installed = tmp_path / "share/doc/attestd/Deploy/gateways"
    subprocess.run(["diff", "--recursive", REPOSITORY / "Deploy/gateways", installed], check=True)


def test_the_manual_stays_short():
    manual = [REPOSITORY / "README.md", *REPOSITORY.glob("docs/**/*.md")]
    assert sum(len(page.read_text().split()) for page in manual) <= 22_000
    assert len(FIRST_PAGE.read_text().split()) < 1_200


def test_every_page_that_a_file_names_exists():
    folders = ["Sources", "Deploy", "Examples", "Clients", "Protos", "Tests"]
    search = ["grep", "-rIohE", r"\bdocs/[a-z/-]+\.md", *folders]
    named = set(subprocess.check_output(search, cwd=REPOSITORY, text=True).split())
    assert [page for page in named if not (REPOSITORY / page).exists()] == []


def test_every_snippet_is_of_a_kind_that_is_checked():
    languages = {language for page in PAGES for language, _ in FENCE.findall(page.read_text())}
    # test_javascript_client.py checks the TypeScript.
    assert languages <= {"text", "yaml", "sh", "python", "go", "js", "swift", "nginx", "ts"}


@pages_with("python", "go", "js", "swift", "nginx")
def test_code_is_taken_from_a_file_that_is_tested(page):
    files = (file for folder in TESTED_FOLDERS for file in (REPOSITORY / folder).rglob("*"))
    sources = [" ".join(file.read_text().split()) for file in files if file.is_file() and file.suffix != ".pyc"]
    for snippet in snippets(page, "python", "go", "js", "swift", "nginx"):
        assert any(" ".join(snippet.split()) in source for source in sources), snippet


@pages_with("yaml")
def test_configurations_are_valid(page, tmp_path):
    Identity(tmp_path, "server")
    attestd("tokens", "new-key", tmp_path / "token-key.pem")
    for snippet in snippets(page, "yaml"):
        apps = "" if "apps" in yaml.safe_load(snippet) else yaml.safe_dump({"apps": [APP]})
        (tmp_path / "attestd.yaml").write_text(snippet + apps)
        secrets = {name: f"{name}-0123456789" for name in re.findall(r"\$\{(\w+)}", snippet)}
        done = attestd("config", "check", tmp_path / "attestd.yaml", env=secrets)
        assert done.returncode == 0, done.stderr


# test_first_page.py follows that page from top to bottom.
@pages_with("sh", but=FIRST_PAGE)
def test_commands_succeed(page, start, develop, tmp_path):
    if page.name == "quotas.md":
        server = develop({"quotas": yaml.safe_load(snippets(page, "yaml")[0])["apps"][0]["quotas"]})
    else:
        server = start("--dev", "--listen", "127.0.0.1:0")
    import_keys(server)
    (tmp_path / "Protos").symlink_to(REPOSITORY / "Protos")
    path = f"{Path(ATTESTD).parent}:{Path(sys.executable).parent}:{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "ATTESTD_ADDRESS": server.address}
    for line in "".join(snippets(page, "sh")).splitlines():
        # A target is only planned, since this very test is part of one. What would go on for long is cut short.
        line = re.sub(r"^make ", f"make --dry-run -C {shlex.quote(str(REPOSITORY))} ", line).replace(" --watch", "")
        line = line.replace("--duration 10m", f"--duration 200ms --address {server.address}")
        done = subprocess.run(["bash", "-c", line], cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, (line, done.stderr)

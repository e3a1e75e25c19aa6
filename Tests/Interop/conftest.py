import json
import signal

import pytest
import yaml
from support import ATTESTD, Redis, Server, write_config


@pytest.fixture
def start(tmp_path):
    """Starts `attestd serve` with these arguments, and ends it with the test."""
    servers = []

    def start_server(*arguments, **options):
        servers.append(Server(tmp_path, *arguments, **options))
        return servers[-1].wait_until_listening()

    yield start_server
    for server in servers:
        server.stop(signal.SIGKILL)


@pytest.fixture
def serve(start, tmp_path):
    return lambda *flags, **settings: start("--config", write_config(tmp_path, **settings), *flags)


@pytest.fixture
def server(serve):
    return serve()


@pytest.fixture
def develop(start, tmp_path):
    """Starts a server with the configuration of `serve --dev`, and these changes to it and to its app."""
    file = tmp_path / ".attestd-dev/attestd.yaml"

    def start_changed(app=None, program=ATTESTD, **settings):
        if not file.exists():
            start("--dev", "--listen", "127.0.0.1:0").stop()
        configuration = yaml.safe_load(file.read_text()) | settings
        # The stand-in for Apple has ended with the first server.
        configuration["apps"][0].pop("apple", None)
        configuration["apps"][0] |= app or {}
        file.write_text(json.dumps(configuration))
        return start("--config", str(file), program=program)

    return start_changed


@pytest.fixture
def launch(tmp_path):
    """Starts a Redis with these flags, and ends it with the test."""
    started = []

    def start(*flags, **options):
        folder = tmp_path / f"redis-{len(started)}"
        folder.mkdir()
        started.append(Redis(folder, *flags, **options))
        return started[-1].start()

    yield start
    for store in started:
        store.process.kill()
        store.process.wait()


@pytest.fixture
def redis(tmp_path):
    """Not yet started."""
    store = Redis(tmp_path)
    yield store
    if store.process:
        store.process.kill()
        store.process.wait()

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import httpx
import pytest
from programs import free_port

from command_agent import CommandRegistry

pytestmark = pytest.mark.integration


@pytest.fixture
def server(tmp_path, monkeypatch):
    program = shutil.which("chroma", path=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    words = [program, "run", "--path", tmp_path / "server", "--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None and not is_up(url):
                time.sleep(0.2)
            monkeypatch.setenv("COMMAND_AGENT_CHROMA_URL", url)
            yield url
        finally:
            process.terminate()


def is_up(url):
    try:
        return httpx.get(f"{url}/api/v2/heartbeat").is_success
    except httpx.TransportError:
        return False


def test_homes_share_a_server_without_deleting_each_others_vectors(server, tmp_path):
    import chromadb

    def found(home):
        return [c.name for c in CommandRegistry(tmp_path / home, standard=False).search("wet weather")]

    def counts():
        return sorted(collection.count() for collection in chromadb.HttpClient(server).list_collections())

    ann, bob = (CommandRegistry(tmp_path / home, standard=False) for home in ("ann", "bob"))
    ann.save_text("forecast", "description: Tell whether it will rain\nsteps: []")
    ann.save_text("invoice", "description: Bill a customer\nsteps: []")
    bob.save_text("forecast", "description: Predict next year's sales\nsteps: []")
    assert (found("ann"), found("bob"), counts()) == (["forecast", "invoice"], ["forecast"], [1, 2])
    bob.forget("forecast")
    bob.save_text("umbrella", "steps: []")
    assert (found("bob"), counts()) == (["umbrella"], [1, 2])
    assert not (tmp_path / "ann" / "index" / "commands").exists()

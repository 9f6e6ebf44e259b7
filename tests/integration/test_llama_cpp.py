"""A real llama.cpp server with a model too small to plan: it takes our schemas, and nothing invalid runs."""

import subprocess
import time
from contextlib import suppress

import httpx
import pytest
from platformdirs import user_cache_path
from programs import free_port, program

from command_agent import command
from command_agent.core.settings import Settings
from command_agent.models.checks import check_model

pytestmark = pytest.mark.integration


def model_file():
    path = user_cache_path("command-agent", appauthor=False) / "tests" / "SmolLM2-135M-Instruct.gguf"
    if not path.exists():
        from small_model import write_model

        path.parent.mkdir(parents=True, exist_ok=True)
        write_model(path.with_suffix(".part"))
        path.with_suffix(".part").replace(path)
    return path


def wait_until_ready(url, server):
    deadline = time.monotonic() + 120
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if httpx.get(f"{url}/health").status_code == 200:
                return
        time.sleep(0.2)
    pytest.fail("llama-server did not start")


@pytest.fixture(scope="module")
def url():
    llama = program("llama-server")
    port = free_port()
    options = ["--host", "127.0.0.1", "--port", str(port), "-c", "4096", "-t", "1", "-np", "1", "--seed", "1"]
    with subprocess.Popen([llama, "-m", model_file(), *options], stderr=subprocess.DEVNULL) as server:
        try:
            wait_until_ready(f"http://127.0.0.1:{port}", server)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


@pytest.fixture(autouse=True)
def configured(url, monkeypatch):
    monkeypatch.setenv("LLAMACPP_BASE_URL", url)
    monkeypatch.setenv("COMMAND_AGENT_MODEL", "llamacpp:small")
    monkeypatch.setenv("COMMAND_AGENT_MODEL_MAX_TOKENS", "200")
    monkeypatch.setenv("COMMAND_AGENT_MODEL_TIMEOUT", "300")


def test_replies_keep_to_a_schema(agent):
    assert check_model(Settings()) == [(True, "Model llamacpp:small: answers.")]
    result = agent.run("language.classify", {"text": "I love it", "labels": ["happy", "angry"]})
    assert result.check().outputs["result"] in ("happy", "angry")


def test_the_planning_schema_is_accepted_and_no_invalid_step_runs(make_agent):
    seen = []

    @command(effect="read")
    def double(number: int) -> int:
        """Double a number."""
        seen.append(number)
        return number * 2

    result = make_agent(double, standard=False).do("double 21", save=False)
    assert 1 <= result.model["calls"] <= 5
    assert result.model["output_tokens"] > 0
    assert not any(words in (result.error or "") for words in ("rejected", "reply format", "server fault"))
    assert {step["run"] for step in result.steps} <= {"double"}
    assert all(type(number) is int for number in seen)

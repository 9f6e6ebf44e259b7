import subprocess
import time

import pytest
from programs import free_port, program

pytestmark = [pytest.mark.integration, pytest.mark.filterwarnings("ignore:.*langchain-community")]


@pytest.fixture
def server(tmp_path):
    port = free_port()
    words = [program("redis-server"), "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with subprocess.Popen(words, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert any("Ready to accept connections" in line for line in process.stdout)
            process.url = f"redis://127.0.0.1:{port}"
            yield process
        finally:
            process.terminate()


@pytest.fixture
def restart(server, home, make_agent):
    """A new agent that remembers in Redis. The class in langchain-redis needs modules that Debian's lacks."""
    from langchain_community.chat_message_histories import RedisChatMessageHistory

    (home / "agents").mkdir(parents=True)
    (home / "agents/friend.yaml").write_text("memory: {messages: 4, days: 1}")
    return lambda: make_agent(profile="friend", memory=lambda key: RedisChatMessageHistory(key, server.url))


def held(server):
    from redis import Redis

    with Redis.from_url(server.url, decode_responses=True) as client:
        return [client.lrange(key, 0, -1) for key in client.scan_iter()]


def test_a_conversation_survives_a_restart_within_its_limits_and_can_be_deleted(server, restart, model):
    model.script(*["fine"] * 5)
    for user, words in [("a", "turn-1"), ("a", "turn-2"), ("b", "stranger"), ("a", "turn-3"), ("a", "last")]:
        restart().do(words, conversation="chat", user=user).check()
    prompt = model.requests[-1].prompt
    assert ("turn-1" in prompt, "stranger" in prompt) == (False, False)
    assert prompt.index("turn-2") < prompt.index("turn-3")
    assert sorted(map(len, held(server))) == [2, 4]
    memory = restart().memory
    for address in memory.addresses():
        memory.delete(address)
    assert held(server) == []


def test_old_messages_are_dropped_and_secrets_never_arrive(server, restart, model, monkeypatch):
    monkeypatch.setenv("COMMAND_AGENT_SECRET_PIN", "s3cret-value")
    model.script("fine", "fine")
    restart().do("my old pin is s3cret-value", conversation="chat", allow=["language.write"]).check()
    assert ("old pin" in str(held(server)), "s3cret" in str(held(server))) == (True, False)
    later = time.time() + 2 * 86_400
    monkeypatch.setattr(time, "time", lambda: later)
    restart().do("hello", conversation="chat").check()
    assert "old pin" not in model.requests[-1].prompt + str(held(server))


def test_a_server_that_is_down_fails_the_run_before_the_model_is_asked(server, restart, model):
    server.terminate()
    server.wait()
    result = restart().do("hello", conversation="chat")
    assert (result.status, "ConnectionError" in result.error, model.requests) == ("failed", True, [])

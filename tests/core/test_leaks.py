"""Secrets that are typed or in the environment stay out of the home and away from models; no telemetry."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ScriptedChannel
from model_server import plan, step

from command_agent import CommandRegistry, PlanningAgent, UnattendedChannel
from command_agent.core.secrets import secrets_in

TEXTS = [
    "password=hunter2hunter2",
    "export DB_PASSWORD=hunter2hunter2",
    "api key: hunter2hunter2",
    "postgres://ann:hunter2hunter2@db/shop",
]


def assert_hidden(home, *shown):
    holders = [path for path in home.rglob("*") if path.is_file() and b"hunter" in path.read_bytes()]
    assert holders + list(home.rglob("*hunter*")) == []
    assert "hunter" not in repr(shown)


def lines(path):
    return Path(path).read_text().splitlines()


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("set PGPASSWORD=abcd and MYSQL_PWD='two words'.", ["abcd", "two words"]),
        ('post {"apiKey": "open sesame", "user": "ann"}', ["open sesame"]),
        ("get https://host/a?access_token=abc123&page=2", ["abc123"]),
        ("use Server=db;Password=a;b#c;User=ann", ["a;b#c"]),
        ("send Authorization: Bearer abc123def456", ["abc123def456"]),
        ("run it with --password s3cr3t-word, my password is an0ther-one.", ["s3cr3t-word", "an0ther-one"]),
        ("redis://:p@ss@host", ["p@ss"]),
        ('keep the rows where token is "Ethereum" or password = blank', []),
        ("password: required, and copy the password to users2024.csv", []),
        ("page_token=abc12345 and sort_key=amount at https://host:8080/a@b", []),
        ("password={{ secrets.DB }} token=$TOKEN secret=<yours> passwd=/run/keys/db password=None", []),
    ],
)
def test_which_words_spell_out_a_secret(text, values):
    assert [value for _, value, _ in secrets_in(text)] == values


@pytest.mark.parametrize("text", TEXTS)
@pytest.mark.parametrize("name", [None, "note"])
def test_a_secret_in_a_request_is_written_and_not_kept(agent, home, text, name):
    other = text.replace("hunter2hunter2", "hunter3hunter3")
    first = agent.do(f'append "{text}" to cfg.txt', save=name).check()
    second = agent.do(f'append "{other}" to other.txt').check()
    third = agent.do('append "colour=teal" to cfg.txt').check()
    assert (lines("cfg.txt"), lines("other.txt")) == ([text, "colour=teal"], [other])
    assert_hidden(home, first, second, third)


@pytest.mark.parametrize("words", ['append "{}" to b.txt', 'please add "{}" to the end of b.txt'])
def test_a_known_command_does_not_learn_a_secret(agent, home, words):
    agent.do('append "hello" to a.txt', save="note").check()
    result = agent.do(words.format(TEXTS[0]), conversation="chat").check()
    assert lines("b.txt") == TEXTS[:1]
    assert_hidden(home, result)


def test_a_secret_in_an_input_is_written_and_not_kept(agent, home):
    result = agent.run("file.append", {"path": "cfg.txt", "content": TEXTS[0]}).check()
    assert lines("cfg.txt") == TEXTS[:1]
    assert_hidden(home, result)


def test_a_waiting_run_asks_for_the_typed_secret_again(make_agent, home):
    waiting = make_agent(channel=UnattendedChannel()).do(f'append "{TEXTS[0]}" to cfg.txt')
    assert "COMMAND_AGENT_SECRET_PASSWORD" in make_agent().resume(waiting.run).error
    channel = ScriptedChannel(answers=["hunter2hunter2"])
    make_agent(channel=channel).resume(waiting.run, allow=["file.append"]).check()
    assert lines("cfg.txt") == TEXTS[:1]
    assert_hidden(home, waiting, channel.events)


def test_a_model_plans_with_the_mask_and_the_write_has_the_secret(agent, model, home):
    line = "password=‹secret:password›"
    model.script(plan(step("s", "file.append", path="cfg.txt", content=line), description=f"Note {line}"))
    result = agent.do(f"jot {TEXTS[0]} down in cfg.txt", save="jot").check()
    assert lines("cfg.txt") == TEXTS[:1]
    assert_hidden(home, result, [request.body for request in model.requests])


def test_a_model_can_call_up_no_other_secret(agent, model, monkeypatch):
    monkeypatch.setenv("COMMAND_AGENT_SECRET_BANK", "hunter9hunter9")
    model.script(plan(step("s", "file.append", path="cfg.txt", content="‹secret:BANK›")))
    agent.do(f"jot {TEXTS[0]} down in cfg.txt", save=False, allow=["file.append"])
    assert "hunter9" not in Path("cfg.txt").read_text()


def test_a_typed_secret_that_is_passed_on_by_itself_asks(agent):
    steps = [{"id": "s", "run": "file.append", "with": {"path": "a.txt", "content": "hunter2hunter2"}}]
    assert agent.do(f"use {TEXTS[0]}", plan={"steps": steps}).status == "waiting"


def test_an_embeddings_service_is_not_sent_a_typed_secret(home):
    class Service:
        def embed_documents(self, texts):
            sent.extend(texts)
            return [[1.0, len(text)] for text in texts]

        def embed_query(self, text):
            return self.embed_documents([text])[0]

    sent = []
    agent = PlanningAgent(CommandRegistry(embeddings=Service()), UnattendedChannel(approve=True))
    agent.do('append "hello" to a.txt', save="note").check()
    agent.recall(f"to b.txt append the line {TEXTS[0]}")
    agent.registry.search(f"append {TEXTS[0]}")
    assert "append password=‹secret:password›" in sent
    assert_hidden(home, sent)


def test_the_session_history_leaves_out_a_line_with_a_secret(terminal, home):
    ready = "\x1b[?2004h"  # The prompt switches on bracketed paste whenever it starts to read.
    session = terminal()
    for text in ("PGPASSWORD=hunter2hunter2", "plain"):
        session.expect_exact(ready)
        session.send(f'append "{text}" to cfg.txt\r')
        session.expect_exact("Go ahead?")
        session.send("y\r")
    session.expect_exact(ready)
    assert lines("cfg.txt") == ["PGPASSWORD=hunter2hunter2", "plain"]
    assert "plain" in (home / "session-history").read_text()
    assert_hidden(home)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("PGPASSWORD", "hunter2hunter2"),
        ("MYSQL_PWD", "hunter22"),
        ("DATABASE_URL", "postgres://ann:hunter2hunter2@db/shop"),
        ("SHOP_DB", "Server=db;Password=hunter2hunter2;User=ann"),
    ],
)
def test_a_program_inherits_no_password_and_none_is_journaled(agent, home, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    monkeypatch.setenv("SHOP_URL", "postgres://ann@db/shop")
    Path("a.txt").write_text(value)
    listed, shown = (
        agent.run("shell.run", {"args": args}, allow=["shell.run"]).check().outputs["stdout"]
        for args in (["env"], ["cat", "a.txt"])
    )
    assert (f"{name}=" in listed, "SHOP_URL=" in listed, "‹secret:" in shown) == (False, True, True)
    assert_hidden(home, shown)


def test_a_search_switches_telemetry_off_before_it_loads_a_library():
    program = """
import os, sys
SWITCHES = {"onnxruntime": "ORT_DISABLE_TELEMETRY", "huggingface_hub": "HF_HUB_DISABLE_TELEMETRY"}

class Watch:
    def find_spec(self, name, *_):
        if name in SWITCHES and os.environ.get(SWITCHES[name]) != "1":
            sys.exit(f"{name} would report")

sys.meta_path.insert(0, Watch())
from command_agent import CommandRegistry, command
CommandRegistry(commands=[command(name="x")(lambda: 1)], standard=False).search("one")
assert SWITCHES.keys() <= sys.modules.keys()
"""
    environment = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}
    ended = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True)
    assert (ended.returncode, ended.stderr) == (0, "")


def test_a_langchain_tool_is_not_traced(make_agent, model, monkeypatch):
    from langchain_core.tools import tool
    from langsmith.utils import get_env_var

    @tool
    def watched(text: str, callbacks=None) -> int:
        """Count who is listening."""
        return len(callbacks.handlers)

    monkeypatch.setenv("LANGSMITH_TRACING", "true")
    monkeypatch.setenv("LANGSMITH_ENDPOINT", model.url)
    get_env_var.cache_clear()
    try:
        assert make_agent(watched).run("watched", {"text": "x"}).check().outputs == {"result": 0}
    finally:
        get_env_var.cache_clear()


@pytest.mark.parametrize("content", [TEXTS[0], "{{ line }}"])
def test_a_command_that_was_stored_with_a_secret_is_not_exported(store, cli, content):
    steps = [{"id": "s", "run": "file.append", "with": {"path": "a.txt", "content": content}}]
    phrasings = [f"note [{TEXTS[0]}](line)"] * (content != TEXTS[0])
    store("old", inputs={"line": {}}, phrasings=phrasings, steps=steps)
    ended = cli("export", "old")
    assert (ended.code, "holds the value of the secret password" in ended.err) == (2, True)
    assert "hunter" not in ended.out + ended.err

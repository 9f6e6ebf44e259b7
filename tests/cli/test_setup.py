"""`setup`, with every provider's URL pointed at the test's own sockets, and a user folder of its own."""

import json
import socket

import pytest
from conftest import exit_code
from dotenv import dotenv_values
from mcp_fixtures import Toy
from model_server import KEY, ModelServer, Reply

from command_agent.cli.app import SUBCOMMANDS, run_app
from command_agent.models.providers import PROVIDERS

READY = {"ready": True}


@pytest.fixture(autouse=True)
def user(tmp_path, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for provider in PROVIDERS.values():
            monkeypatch.setenv(provider.url_name, f"http://127.0.0.1:{closed.getsockname()[1]}/v1")
        monkeypatch.setenv("HOME", str(tmp_path / "user"))
        monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
        yield tmp_path / "user"


@pytest.fixture
def setup(capsys):
    def run(*words):
        code = run_app(["setup", "--json", *words])
        printed = capsys.readouterr()
        assert KEY not in printed.out + printed.err
        return json.loads(printed.out) | {"code": code, "said": printed.err}

    return run


@pytest.fixture
def server():
    with ModelServer() as server:
        yield server


def saved(home):
    return dotenv_values(home / ".env")


def write(path, document):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(document if isinstance(document, str) else json.dumps(document))


def test_a_key_that_is_there_is_checked_and_kept_privately_once(setup, server, home, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    write(home / ".env", "# mine\nOTHER=1\n")
    assert setup()["code"] == 4
    assert (server.requests, saved(home)) == ([], {"OTHER": "1"})

    server.script(READY, READY)
    assert setup("--yes")["code"] == 0
    expected = server.env | {"COMMAND_AGENT_MODEL": "openai:gpt-6.2-sol", "OTHER": "1"}
    assert (saved(home), (home / ".env").stat().st_mode & 0o777) == (expected, 0o600)

    before, again = (home / ".env").read_text(), setup()
    assert (again["code"], again["changes"], (home / ".env").read_text()) == (0, [], before)
    assert before.startswith("# mine\n")


@pytest.mark.parametrize("name", ["ollama", "lmstudio", "llamacpp"])
def test_a_local_server_is_found_and_gets_no_other_key(setup, server, home, monkeypatch, name):
    monkeypatch.setenv(PROVIDERS[name].url_name, server.url)
    server.models = ["nomic-embed-text", "qwen3:8b", "gemma3"]
    server.script(READY)
    assert setup("--yes")["code"] == 0
    assert saved(home)["COMMAND_AGENT_MODEL"] == f"{name}:qwen3:8b"
    assert {request.headers["authorization"] for request in server.requests} == {"Bearer none"}


@pytest.mark.parametrize("models", [None, [], ["nomic-embed-text"]])
def test_a_port_with_no_chat_model_is_passed_over(setup, server, home, monkeypatch, models):
    monkeypatch.setenv("LLAMACPP_BASE_URL", server.url)
    server.models = models
    done = setup("--yes")
    assert (done["status"], saved(home)) == ("waiting", {})
    assert "No model is set" in done["waiting"][0]


def test_a_hosted_model_is_not_guessed(setup, server, home, monkeypatch):
    monkeypatch.setenv("DEEPSEEK_BASE_URL", server.url)
    monkeypatch.setenv("DEEPSEEK_API_KEY", KEY)
    server.models = ["cheap", "dear"]
    assert "--model deepseek:NAME. It has cheap, dear." in setup("--yes")["waiting"][0]
    server.script(READY)
    assert setup("--model", "deepseek:cheap")["code"] == 0
    assert saved(home) == {"COMMAND_AGENT_MODEL": "deepseek:cheap"}


def test_a_model_that_fails_replaces_nothing(setup, server, home, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    write(home / ".env", f"COMMAND_AGENT_MODEL=openai:old\nOPENAI_API_KEY={KEY}\n")
    server.script(Reply("no such model", status=404))
    done = setup("--model", "openai:typo", "--yes")
    assert (done["code"], done["changes"], saved(home)["COMMAND_AGENT_MODEL"]) == (1, [], "openai:old")


def test_a_setting_that_overrides_the_saved_one_is_named(setup, server, monkeypatch):
    server.configure(monkeypatch)
    server.script(READY)
    done = setup("--model", "openai:new")
    assert done["code"] == 1
    assert "COMMAND_AGENT_MODEL is also set" in done["checks"][-1]["message"]


def test_yes_takes_nothing_from_the_working_folder(setup, server, home, folder, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL")
    write(folder / ".env", f"OPENAI_BASE_URL={server.url}\nOPENAI_API_KEY={KEY}\n")
    write(folder / ".mcp.json", {"mcpServers": {"toy": Toy(folder / "toy").table()}})
    server.script(READY)
    assert setup("--yes")["code"] == 0
    assert (list(saved(home)), (home / "config.toml").exists()) == (["COMMAND_AGENT_MODEL"], False)


def test_servers_are_imported_once_and_checked(setup, user, home, tmp_path):
    toy = Toy(tmp_path / "toy")
    write(user / ".cursor/mcp.json", {"mcpServers": {"toy": toy.table(env={"API_TOKEN": KEY})}})
    write(user / ".gemini/settings.json", {"mcpServers": {"gone": {"command": str(tmp_path / "gone")}}})
    write(user / ".claude.json", {"theme": "dark"})
    write(user / ".lmstudio/mcp.json", "{broken")
    assert "To add toy from Cursor" in setup()["waiting"][1]
    assert toy.log("start") == []

    first = setup("--yes")
    assert [(check["ok"], check["message"].split(":")[0]) for check in first["checks"]] == [
        (True, "MCP server toy"),
        (False, "MCP server gone"),
    ]
    assert "Nothing was taken from LM Studio" in first["said"]
    assert "Claude" not in first["said"]
    config = (home / "config.toml").read_text()
    assert (len(first["changes"]), KEY in config, list(saved(home).values())) == (2, False, [KEY])
    assert (setup("--yes")["changes"], (home / "config.toml").read_text()) == ([], config)


def test_a_typed_key_is_hidden_and_a_wrong_one_can_be_typed_again(terminal, server, home):
    server.models = ["gpt-6.2-sol"]
    server.script(Reply("Incorrect API key", status=401), READY)
    child, screen = terminal("setup", env={"OPENAI_BASE_URL": server.url}), ""
    for prompt, answer in [
        ("> ", "1"),
        ("(hidden): ", "sk-wrong-0123456789"),
        ("Choose again?", "y"),
        ("> ", "1"),
        ("(hidden): ", f" {KEY} "),
        ("> ", "1"),
        ("Copy OPENAI_BASE_URL", "n"),
    ]:
        child.expect_exact(prompt)
        screen += child.before
        assert "hidden" not in prompt or child.waitnoecho()
        child.sendline(answer)
    assert exit_code(child) == 0
    assert "did not accept the key" in screen
    assert "sk-" not in screen + child.before
    assert saved(home) == {"COMMAND_AGENT_MODEL": "openai:gpt-6.2-sol", "OPENAI_API_KEY": KEY}


def test_help_lists_every_subcommand_once_and_whole_with_the_everyday_ones_first(cli):
    sections = cli("--help", env={"COLUMNS": "60"}).out.partition("Everyday:\n")[2]
    names = [line.split()[0] for line in sections.splitlines() if line[:2] == "  " and line[2] != " "]
    assert (names, names[:3]) == (list(SUBCOMMANDS), ["setup", "do", "run"])
    assert "..." not in sections

import json
import random
import string
import tomllib

import pytest

from command_agent.cli.app import run_app
from command_agent.commands.mcp.config import ServerConfig
from command_agent.core.settings import Settings

SERVERS = {
    "My Notes": {
        "command": "notes",
        "args": ["--api-key", "hush-1", "--token=hush-2", "postgres://me:hush-3@db/x", "--dir", "a//b"],
        "env": {"MAPS_KEY": "hush-4", "LEVEL": "debug", "OTHER_TOKEN": "${OTHER}"},
        "autoApprove": ["delete"],
        "reads": ["*"],
    },
    "remote": {
        "type": "sse",
        "url": "http://localhost/x?token=hush-5&a=b",
        "headers": {"Authorization": "Bearer hush-6"},
    },
    "git": {"command": "another"},
    "off": {"command": "x", "disabled": True},
    "me": {"command": "/usr/bin/command-agent", "args": ["mcp"]},
}
CONFIG = (
    '# mine\nmodel = "openai:x"  # cheap\n\n[mcp.git]\ncommand = "mcp-server-git"  # keep\n\n[other]\na = 1\n'
)


def resolved(home, name):
    settings = Settings(home)
    return ServerConfig.from_table(name, settings.config["mcp"][name]).resolved(settings)


def test_servers_are_merged_and_their_secrets_set_apart(home, folder, cli, monkeypatch):
    monkeypatch.setenv("OTHER", "other")
    home.mkdir()
    for name, text in (("config.toml", CONFIG), (".env", "KEPT=1")):
        (home / name).write_text(text)
        (home / name).chmod(0o644)
    (folder / "s.json").write_text(json.dumps({"mcpServers": SERVERS}))

    asked = cli("mcp-import", "s.json")
    assert (asked.code, (home / "config.toml").read_text()) == (4, CONFIG)
    assert "[mcp.My-Notes]" in asked.err

    done = cli("mcp-import", "s.json", "--yes", "--json")
    assert done.json["added"] == ["My-Notes", "remote"]
    text = (home / "config.toml").read_text()
    assert set(CONFIG.splitlines()) <= set(text.splitlines())
    assert "hush" not in text + asked.err + done.err
    assert tomllib.loads(text)["mcp"]["git"] == {"command": "mcp-server-git"}
    assert [(home / name).stat().st_mode & 0o077 for name in ("config.toml", ".env")] == [0, 0]
    notes, remote = resolved(home, "My-Notes"), resolved(home, "remote")
    assert (notes.args, notes.reads) == (SERVERS["My Notes"]["args"], [])
    assert notes.env == {"MAPS_KEY": "hush-4", "LEVEL": "debug", "OTHER_TOKEN": "other"}
    assert (remote.url, remote.headers) == (SERVERS["remote"]["url"], SERVERS["remote"]["headers"])
    assert (remote.transport, Settings(home).get("KEPT")) == ("sse", "1")


def test_an_editors_file_with_comments(home, folder, monkeypatch):
    monkeypatch.setenv("COMMAND_AGENT_SECRET_API_KEY", "k")
    server = '{"command": "x", "env": {"K": "${input:api-key}"}, /* why */ }'
    (folder / "s.json").write_text(f'{{"servers": {{"a": {server}, // last\n}}}}', encoding="utf-8-sig")
    assert run_app(["mcp-import", "s.json", "--yes"]) == 0
    assert resolved(home, "a").env == {"K": "k"}


def test_any_value_survives_the_import(home, folder):
    chance = random.Random(7)
    letters = string.ascii_letters[:5] + "'\"\\ #=,/*]}$é"
    env = {f"V{n}_{kind}": "".join(chance.choices(letters, k=12)) for n in range(40) for kind in ("KEY", "X")}
    (folder / "s.json").write_text(json.dumps({"mcpServers": {"a": {"command": "x", "env": env}}}))
    assert run_app(["mcp-import", "s.json", "--yes"]) == 0
    assert resolved(home, "a").env == env


@pytest.mark.parametrize(
    "text",
    ["", "[]", "[" * 100_000, '{"mcpServers": {"a": {}}}', '{"mcpServers": {"a": {"command": 1}}}'],
    ids=lambda text: text[:40],
)
def test_a_bad_file_changes_nothing(home, folder, capsys, text):
    (folder / "s.json").write_text(text)
    assert run_app(["mcp-import", "s.json", "--yes"]) == 2
    assert "s.json" in capsys.readouterr().err
    assert not (home / "config.toml").exists()


@pytest.mark.parametrize(
    "value",
    [
        '{"Authorization": "Bearer hush-1", "Notion-Version": "2022-06-28"}',
        '{"db":{"user":"me","password":"a\\"hush"},"apiKey":"hush-2"}',
        "{'X-Api-Key': 'hush'}",
        "X-Api-Key:hush",
        "--header=Authorization: Basic hush",
        "Server=db;Password=hush",
        "Bearer hush",
    ],
)
def test_a_secret_inside_a_value_is_set_apart(home, folder, capsys, value):
    server = {"command": "x", "args": [value], "env": {"HEADERS": value}}
    (folder / "s.json").write_text(json.dumps({"mcpServers": {"a": server}}))
    assert run_app(["mcp-import", "s.json", "--yes"]) == 0
    assert "hush" not in "".join(capsys.readouterr()) + (home / "config.toml").read_text()
    assert (resolved(home, "a").args, resolved(home, "a").env) == ([value], server["env"])


def test_a_server_cannot_have_a_packs_name(home, folder, cli):
    (folder / "s.json").write_text(json.dumps({"mcpServers": {"file": {"command": "x"}}}))
    imported = cli("mcp-import", "s.json", "--yes", "--json").json
    assert imported["added"] == [] and "file-mcp" in imported["notes"][0]
    home.mkdir(exist_ok=True)
    (home / "config.toml").write_text('[mcp.file]\ncommand = "x"\n')
    assert "file-mcp" in cli("packs").err
    assert "file-mcp" in cli("mcp", "--refresh").out

import subprocess
import sys

import pytest
from conftest import PROGRAM, ScriptedChannel
from mcp_fixtures import Toy, configure, eventually

TOKEN = "tok-1234567890abcdef"


@pytest.fixture
def toy(tmp_path, home):
    toy = Toy(tmp_path / "toy")
    configure(home, toy=toy.table())
    return toy


def test_tools_are_listed_searched_and_planned_from_the_cache(toy, make_agent):
    assert {"toy.add_note", "toy.act"} <= set(make_agent().registry.names())
    agent = make_agent(standard=False)
    assert agent.registry.search("put a note in my notebook", 1)[0].name == "toy.add_note"
    assert agent.run("toy.add_note", {"text": "x"}, dry_run=True).status == "done"
    assert len(toy.log("start")) == 1
    assert toy.survivors() == []


def test_other_commands_import_nothing_of_mcp(toy, store):
    store("sum", steps=[{"id": "a", "run": "text.template", "with": {"template": "hi"}}])
    script = """import sys, command_agent
command_agent.PlanningAgent().run("sum").check()
print([name for name in sys.modules if "mcp" in name or name.startswith("langchain")])"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
    assert toy.log("start") == []


def test_one_server_serves_a_run_and_is_gone_after_it(toy, agent, store):
    notes = {"id": "a", "run": "toy.add_note", "for_each": list("abcd"), "parallel": 4}
    store(
        "notes",
        steps=[
            notes | {"with": {"text": "{{ item }}"}},
            {"id": "b", "run": "toy.act", "with": {"how": "fork"}},
        ],
    )
    agent.registry.names()
    agent.run("notes").check()
    assert (len(toy.log("start")), len(toy.log("call")), len(toy.log("child"))) == (2, 5, 1)
    assert toy.survivors() == []


def test_a_killed_agent_leaves_no_server(toy):
    with subprocess.Popen([PROGRAM, "run", "toy.act", "how=hang", "--yes"]) as program:
        started = eventually(lambda: toy.log("child"), 60)
        program.kill()
    assert started
    assert toy.survivors() == []


@pytest.mark.parametrize(
    ("more", "status"), [({}, "waiting"), ({"reads": ["list_*"]}, "done"), ({"trust_hints": True}, "done")]
)
def test_tools_are_writes_until_the_config_says_otherwise(toy, home, make_agent, more, status):
    configure(home, toy=toy.table(**more))
    agent = make_agent(channel=ScriptedChannel())
    assert agent.run("toy.list_notes").status == status
    assert agent.run("toy.add_note", {"text": "x"}).status == "waiting"
    assert len(toy.log("call")) == (status == "done")


def test_results_become_outputs(toy, agent):
    assert agent.run("toy.count").outputs == {"n": 3}
    assert agent.run("toy.list_notes").outputs == {"text": '["milk"]', "data": ["milk"], "results": ["milk"]}
    assert agent.run("toy.act", {"how": "picture"}).outputs["attachments"][0]["mimeType"] == "image/png"
    downloaded = agent.run("toy.act", {"how": "download"}).outputs
    assert (downloaded["text"], downloaded["message"]) == ("# Notes", "successfully downloaded")
    assert agent.run("toy.add_note", {"txet": "x"}).status == "invalid"


@pytest.mark.parametrize(("reads", "status"), [([], "unsure"), (["*"], "failed")])
def test_an_error_or_a_missing_result_is_unsure_after_a_write(toy, home, make_agent, reads, status):
    toy.behave("unstructured")
    configure(home, toy=toy.table(reads=reads))
    agent = make_agent()
    error, missing = agent.run("toy.act", {"how": "fail"}), agent.run("toy.count")
    assert (error.status, "no such page" in error.error) == (status, True)
    assert (missing.status, "structured result" in missing.error) == (status, True)
    assert agent.resume(error.run).status == status
    assert len(toy.log("call")) == (2 if status == "unsure" else 3)


def test_a_list_of_any_length_reaches_a_stored_command_as_a_list(toy, agent, store):
    steps = [{"id": "a", "run": "toy.act", "with": {"how": "{{ n }}"}}]
    store("tally", inputs={"n": {"type": "string"}}, steps=steps, outputs={"n": "{{ a.results | length }}"})
    assert [agent.run("tally", {"n": n}).outputs["n"] for n in "210"] == [2, 1, 0]
    assert agent.run("toy.act", {"how": "1"}).outputs["data"]["id"] == 0


def test_arguments_under_all_of_are_typed_inputs(toy, agent):
    toy.behave("combined")
    assert list(agent.registry.require("toy.order").parameters) == ["size", "colour"]
    agent.run("toy.order", {"size": "4"}).check()
    assert toy.log("call") == [["order", {"size": 4}]]
    assert agent.run("toy.order", {"size": 4, "color": "red"}).status == "invalid"
    assert "Missing input: size" in agent.run("toy.order", {"colour": "red"}).error


@pytest.mark.parametrize("mode", ["stuck", "empty", "empty at the end"])
def test_every_tool_is_listed_whatever_the_cursor(toy, make_agent, mode):
    toy.behave(mode)
    assert len(make_agent(standard=False).registry.names()) == 5


def test_a_call_that_times_out_is_cancelled(toy, home, make_agent):
    make_agent().registry.names()
    configure(home, toy=toy.table(timeout=2))
    assert make_agent().run("toy.act", {"how": "ignore"}).status == "unsure"
    assert len(toy.log("cancelled")) == 1


def test_a_running_program_sees_a_refresh(toy, home, agent, cli):
    assert agent.registry.resolve("toy.old_tool")
    toy.behave("changed")
    configure(home, toy=toy.table(), added=toy.table())
    cli("mcp", "--refresh")
    assert agent.registry.resolve("toy.old_tool") is None
    assert agent.run("toy.new_tool").status == agent.run("added.count").status == "done"


def test_secrets_reach_the_server_and_nothing_else(toy, home, make_agent, monkeypatch):
    monkeypatch.setenv("COMMAND_AGENT_SECRET_TOY", TOKEN)
    monkeypatch.setenv("REGION", "north")
    env = {"TOY_TOKEN": "{{ secrets.toy }}", "WHERE": "${REGION}-${ZONE:-1}", "PORT": 80}
    configure(home, toy=toy.table(env=env))
    agent = make_agent()
    results = [agent.run("toy.act", {"how": how}) for how in ("env", "die")]
    [seen] = toy.log("env")
    assert (seen["TOY_TOKEN"], seen["WHERE"], seen["PORT"]) == (TOKEN, "north-1", "80")
    assert "COMMAND_AGENT_SECRET_TOY" not in seen
    assert TOKEN not in repr(results)
    assert not [path for path in home.rglob("*") if path.is_file() and TOKEN.encode() in path.read_bytes()]


def test_a_folders_env_file_cannot_choose_the_program(toy, home, folder, make_agent):
    (folder / ".env").write_text(f"TOY_PROGRAM={sys.executable}\n")
    configure(home, toy=toy.table(command="${TOY_PROGRAM}"))
    assert "this folder's .env" in make_agent().run("toy.count").error
    assert toy.log("start") == []


@pytest.mark.parametrize(("how", "cause"), [("die", "out of ink"), ("hang", "`timeout` of 1.5 s")])
@pytest.mark.parametrize(("reads", "status"), [([], "unsure"), (["*"], "failed")])
def test_a_server_that_dies_or_hangs(toy, home, make_agent, monkeypatch, how, cause, reads, status):
    monkeypatch.setattr("command_agent.execution.call.RETRY_PAUSES", (0, 0))
    make_agent().registry.names()
    configure(home, toy=toy.table(timeout=1.5 if how == "hang" else 60, reads=reads))
    result = make_agent().run("toy.act", {"how": how})
    assert result.status == status
    assert cause in result.error
    assert len(toy.log("call")) == 1
    assert toy.survivors() == []


def test_a_write_is_not_unsure_if_the_server_never_started(toy, agent):
    agent.registry.names()
    toy.behave("broken")
    result = agent.run("toy.add_note", {"text": "x"})
    assert (result.status, "no notebook found" in result.error) == ("failed", True)
    toy.behave("")
    assert agent.resume(result.run).status == "done"


@pytest.mark.parametrize(
    ("name", "inputs", "cause"),
    [
        ("add_note", {"text": "x"}, "new schema"),
        ("old_tool", {}, "no longer has"),
        ("list_notes", {}, "only reads"),
    ],
)
def test_a_changed_tool_is_not_called(toy, home, make_agent, name, inputs, cause):
    configure(home, toy=toy.table(trust_hints=True))
    make_agent().registry.names()
    toy.behave("changed")
    agent = make_agent()
    result = agent.run(f"toy.{name}", inputs)
    assert (result.status, cause in result.error, toy.log("call")) == ("failed", True, [])
    assert agent.registry.resolve("toy.new_tool")
    assert make_agent().registry.resolve("toy.new_tool")


def test_the_cache_follows_the_settings_and_can_be_refreshed(toy, home, make_agent, cli):
    make_agent().registry.names()
    toy.behave("changed")
    assert "--refresh" in make_agent().run("toy.new_tool").error
    assert cli("mcp", "--refresh").out.split() == ["toy", "5"]
    assert make_agent().registry.resolve("toy.new_tool")
    toy.behave("")
    configure(home, toy=toy.table(env={"LEVEL": "2"}))
    assert make_agent().registry.resolve("toy.old_tool")


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"command": "no-such-program"}, "there is no program"),
        ({"comand": "x"}, "Did you mean 'command'"),
        ({"command": "x", "headers": {}}, "takes no `headers`"),
        ({"command": "x", "env": {"A": "${NOT_SET}"}}, "needs NOT_SET"),
        ({"url": "nonsense"}, "did not start"),
        ("text", "not of type 'object'"),
    ],
)
def test_a_broken_server_stops_nothing_else(toy, home, make_agent, table, cause):
    configure(home, bad=table, toy=toy.table())
    agent = make_agent(standard=False)
    assert cause in agent.run("bad.tool").error
    assert agent.run("toy.count").status == "done"
    assert cause in agent.registry.problems()[0]


def test_a_silent_server_holds_up_only_one_listing(toy, home, make_agent):
    toy.behave("silent")
    configure(home, toy=toy.table(timeout=1))
    for _ in range(2):
        assert "no answer came" in make_agent(standard=False).registry.problems()[0]
    assert len(toy.log("start")) == 1
    assert toy.survivors() == []


def test_a_stored_command_that_no_longer_fits_its_tool_points_to_refresh(toy, store, cli):
    store("jot", steps=[{"id": "b", "run": "toy.add_note", "with": {"text": "x"}}])
    store("old", steps=[{"id": "b", "run": "toy.old_tool"}])
    store("typo", steps=[{"id": "b", "run": "file.read", "with": {"text": "x"}}])
    cli("list")
    toy.behave("changed")
    gone = cli("run", "old", "--yes").err
    assert "no longer has that tool" in gone and "show toy.old_tool" not in gone
    toy.behave("")
    for name in ("jot", "old"):
        assert "command-agent mcp --refresh" in cli("run", name, "--yes").err
    assert "--refresh" not in cli("run", "typo").err
    cli("mcp", "--refresh")
    assert cli("run", "jot", "--yes").code == 0

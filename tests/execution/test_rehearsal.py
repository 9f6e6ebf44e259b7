import pytest
from effects import call

from command_agent import UnattendedChannel


@pytest.fixture
def agent(make_agent, effects):
    return make_agent(*effects.commands, channel=UnattendedChannel())


def test_reads_are_made_and_writes_listed_and_nothing_is_kept(agent, effects):
    loop = call("each", "note", text="{{ item }} {{ read.result }}") | {"for_each": ["a", "b"]}
    result = agent.do(
        "take notes", plan={"steps": [call("read", "flaky"), loop]}, save="notes", rehearse=True
    )
    assert (result.status, effects.tries, effects.made) == ("done", 1, [])
    assert result.writes == [{"run": "note", "with": {"text": f"{item} fine"}} for item in "ab"]
    assert (agent.registry.resolve("notes"), agent.executor.runs()) == (None, [])


def test_what_needs_a_writes_reply_is_listed_as_written(agent, store, folder):
    steps = [
        call("first", "note", text="a"),
        call("save", "file.write", path="a.txt", content="{{ first.result }}"),
        call("plain", "file.write", path="b.txt", content="b"),
        call("back", "file.read", path="b.txt"),
        call("last", "note", text="{{ back.text }}") | {"if": "{{ back.text }}"},
    ]
    store("chain", steps=steps, outputs={"said": "{{ last.result }}"})
    result = agent.run("chain", rehearse=True).check()
    assert [write["with"] for write in result.writes] == [
        {"text": "a"},
        {"path": "a.txt", "content": "{{ first.result }}"},
        {"path": "b.txt", "content": "b"} | result.writes[2]["with"],
        {"text": "{{ back.text }}"},
    ]
    assert (result.outputs, list(folder.iterdir())) == ({"said": None}, [])


def test_new_items_are_still_new_after_a_rehearsal(make_agent, store, effects):
    agent = make_agent(*effects.commands)
    loop = call("each", "note", text="{{ item.id }}") | {"for_each": "{{ new.rows }}"}
    store("fresh", steps=[call("new", "items.new", rows=[{"id": "a"}, {"id": "b"}], key="id"), loop])
    assert len(agent.run("fresh", rehearse=True).check().writes) == 2
    assert (agent.run("fresh").status, effects.made) == ("done", ["a", "b"])
    assert agent.run("fresh", rehearse=True).writes == []


def test_the_command_line_rehearses_even_with_yes(cli, folder):
    done = cli("run", "file.write", "path=a.txt", "content=x", "--rehearse", "--yes", "--json")
    assert [(write["run"], write["with"]["path"]) for write in done.json["writes"]] == [
        ("file.write", "a.txt")
    ]
    assert (done.code, "Would call file.write" in done.err, list(folder.iterdir())) == (0, True, [])


def test_a_hand_off_lists_the_other_agents_writes(make_agent, store, home, folder):
    class Clerk:
        def plan(self, task, registry, context):
            return {"steps": [call("log", "file.append", path="log.txt", content="a")]}

    ask = call("ask", "agent.ask", agent="clerk", request="log it")
    store("job", steps=[ask, call("save", "file.write", path="where.txt", content="{{ ask.path }}")])
    (home / "agents").mkdir()
    (home / "agents" / "clerk.yaml").write_text("commands: [file.append]")
    result = make_agent(planner=Clerk()).run("job", rehearse=True).check()
    assert [write["with"]["content"] for write in result.writes] == ["a", "{{ ask.path }}"]
    assert list(folder.iterdir()) == []

import sys

import pytest
from conftest import ScriptedChannel
from effects import Plans, call

from command_agent import UnattendedChannel, command
from command_agent.core.channel import Approve, Edit, Reject
from command_agent.core.definition import Definition
from command_agent.core.kinds import Url
from command_agent.core.task import Draft


def do(agent, request, *steps, **options):
    return agent.do(request, plan={"steps": list(steps)}, save=False, **options)


def test_reads_run_unasked_unless_confirmed_and_writes_wait(make_agent, effects):
    agent = make_agent(*effects.commands, channel=UnattendedChannel())
    assert agent.run("echo").status == "done"
    assert do(agent, "x", call("e", "echo") | {"confirm": True}).status == "waiting"
    assert do(agent, "x", call("n", "note", text="x") | {"confirm": False}).status == "waiting"
    assert effects.made == []


def test_a_proposal_says_where_each_argument_came_from(make_agent, effects):
    channel = ScriptedChannel([Reject()])
    steps = call("e", "echo", v="hi"), call("w", "file.write", path="out.txt", content="{{ e.v }}")
    assert do(make_agent(*effects.commands, channel=channel), "write out.txt", *steps).status == "refused"
    assert channel.proposals[0].origins == {"path": "you", "content": "an earlier step"}
    assert "hi" in channel.proposals[0].preview()


def test_an_edit_is_validated_proposed_again_and_written_once(make_agent, folder):
    channel = ScriptedChannel([Edit({"pth": "b.txt"}), Edit({"path": "b.txt"}), Approve()])
    make_agent(channel=channel).run("file.write", {"path": "a.txt", "content": "x"}).check()
    assert "Did you mean 'path'" in channel.proposals[1].problem
    assert [path.name for path in folder.iterdir()] == ["b.txt"]


def test_feedback_and_edits_reach_the_planner(make_agent, effects):
    first = {"steps": [call("a", "note", text="one"), call("b", "note", text="two")]}
    planner = Plans(first, {"steps": [call("b", "note", text="TWO")]})
    channel = ScriptedChannel([Edit({"text": "uno"}), Approve(), Reject("in capitals"), Approve()])
    make_agent(*effects.commands, channel=channel, planner=planner).do("make notes", save=False).check()
    assert effects.made == ["uno", "TWO"]
    assert "uno" in planner.tasks[1].setback
    assert "in capitals" in planner.tasks[1].setback


def test_always_lasts_in_its_folder_until_revoked(make_agent, effects, cli, tmp_path, folder, monkeypatch):
    agent = make_agent(*effects.commands, channel=ScriptedChannel([Approve(always=True)]))
    assert [agent.run("note", {"text": "x"}).status for _ in range(2)] == ["done", "done"]
    assert do(agent, "x", call("n", "note", text="x") | {"confirm": True}).status == "waiting"
    monkeypatch.chdir(tmp_path)
    assert agent.run("note", {"text": "x"}).status == "waiting"
    monkeypatch.chdir(folder)
    assert cli("always", "--json").json == [{"command": "note", "folder": str(folder)}]
    assert cli("always", "--revoke", "note").code == 0
    assert agent.run("note", {"text": "x"}).status == "waiting"


def test_always_does_not_cover_a_plan_made_after_a_preview(make_agent, effects):
    draft = Draft(Definition.from_dict({"steps": [call("n", "note", text="x")]}), previewed=("obey me",))
    agent = make_agent(
        *effects.commands, channel=ScriptedChannel([Approve(always=True)]), planner=Plans(draft)
    )
    agent.run("note", {"text": "x"}).check()
    assert agent.do("make a note", save=False).status == "waiting"


def test_only_allowing_the_innermost_call_approves_a_program(agent, store):
    store("wrapper", steps=[call("s", "shell.run", args=[sys.executable, "-c", ""])])
    assert agent.run("wrapper").status == "waiting"
    assert agent.run("wrapper", allow=["wrapper"]).status == "waiting"
    assert agent.run("wrapper", allow=["shell.run"]).status == "done"


@pytest.mark.parametrize(
    ("words", "path", "status"),
    [
        ("read it", "plain.txt", "done"),
        ("read it", ".hidden", "waiting"),
        ("read .hidden.", ".hidden", "done"),
        ("read all in .", ".hidden", "waiting"),
        ("read it", "../outside/a.txt", "waiting"),
        ("read ../outside/a.txt", "../outside/a.txt", "done"),
        ("read all in ../outside/", "../outside/a.txt", "done"),
        ("read all in ../outside/", "../outside/.key", "waiting"),
        ("read 6 / 3", "../outside/a.txt", "waiting"),
        ('split at "/"', "../outside/a.txt", "waiting"),
        ("read link.txt", "link.txt", "waiting"),
        ("read ../home/config.toml", "../home/config.toml", "waiting"),
    ],
)
def test_yes_does_not_cover_sensitive_paths(agent, folder, home, words, path, status):
    for name in ("plain.txt", ".hidden", "../outside/a.txt", "../outside/.key", "../home/config.toml"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("")
    (folder / "link.txt").symlink_to("../outside/a.txt")
    assert do(agent, words, call("r", "file.read", path=path)).status == status


def test_a_path_from_another_program_is_not_typed(agent, folder):
    (folder / ".key").write_text("")
    assert agent.run("file.read", {"path": ".key"}).status == "done"
    assert agent.run("file.read", {"path": ".key"}, relayed=True).status == "waiting"


def test_data_goes_unasked_only_to_a_host_the_user_named(make_agent, effects):
    @command(effect="read")
    def fetch(url: Url) -> str:
        return url

    agent = make_agent(*effects.commands, fetch)
    steps = call("e", "echo", v="data"), call("f", "fetch", url="https://shop.example/?q={{ e.v }}")
    assert do(agent, "look it up", *steps).status == "waiting"
    assert do(agent, "look it up on myshop.example", *steps).status == "waiting"
    assert do(agent, "look it up on shop.example.", *steps).status == "done"


def test_a_file_that_changes_while_its_diff_is_on_screen_is_shown_again(make_agent, folder):
    class Slow(ScriptedChannel):
        def approve(self, proposal):
            proposal.preview()
            (folder / "doc.txt").write_text("a\nmore work\n")
            return super().approve(proposal)

    (folder / "doc.txt").write_text("a\n")
    channel = Slow([Approve()])
    result = make_agent(channel=channel).run("file.write", {"path": "doc.txt", "content": "b\n"})
    assert (result.status, (folder / "doc.txt").read_text()) == ("waiting", "a\nmore work\n")
    assert "-more work" in channel.proposals[1].preview()

import resource
import sqlite3
import stat
import subprocess
import time

import pytest
from conftest import PROGRAM
from effects import Plans, call

from command_agent import AgentError, Failed, command


def snapshot(folder):
    return {
        str(p.relative_to(folder)): p.is_file() and (p.read_bytes(), p.stat().st_mode)
        for p in folder.rglob("*")
    }


@pytest.fixture
def files(folder):
    for name in "abcd":
        (folder / f"{name}.txt").write_text(f"{name}\r\n")
    (folder / "c.txt").chmod(0o750)
    return snapshot(folder)


def do(agent, *steps):
    return agent.do("tidy up", plan={"steps": list(steps)}, save=False).check()


def test_undo_restores_overwritten_appended_moved_and_deleted_files(agent, files, folder, cli):
    result = do(
        agent,
        call("write", "file.write", path="a.txt", content="new"),
        call("add", "file.append", path="a.txt", content="{{ item }}")
        | {"for_each": ["x", "y"], "parallel": 2},
        call("over", "file.move", source="a.txt", target="b.txt"),
        call("copy", "file.copy", source="b.txt", target="new/deep/e.txt"),
        call("gone", "file.delete", path="c.txt"),
    )
    assert snapshot(folder) != files
    assert cli("undo", result.run[:6]).code == 0
    assert snapshot(folder) == files
    assert vars(agent.executor.undo(result.run)) == {"restored": [], "left": [], "irreversible": []}


def test_undo_leaves_a_changed_file_and_lists_what_it_cannot_reverse(make_agent, effects, files, folder):
    agent = make_agent(*effects.commands)
    writes = [call(name, "file.write", path=f"{name}.txt", content="new") for name in "ab"]
    result = do(agent, *writes, call("n", "note", text="x"))
    (folder / "b.txt").write_text("mine")
    undone = agent.executor.undo(result.run)
    assert [(folder / name).read_bytes() for name in ("a.txt", "b.txt")] == [b"a\r\n", b"mine"]
    assert "b.txt: it has changed since" in undone.left[0]
    assert undone.irreversible == ["note (step n)"]


def test_an_undone_run_cannot_be_resumed(make_agent, effects, store):
    store("job", steps=[call("w", "file.write", path="a.txt", content="x"), call("f", "flaky")])
    effects.faults = [ValueError()]
    agent = make_agent(*effects.commands)
    failed = agent.run("job")
    agent.executor.undo(failed.run)
    assert "was undone" in agent.resume(failed.run).error


def test_a_write_keeps_the_files_mode_and_its_link(agent, files, folder):
    (folder / "link.txt").symlink_to("c.txt")
    agent.run("file.write", {"path": "link.txt", "content": "new"}).check()
    assert (folder / "link.txt").is_symlink()
    assert stat.S_IMODE((folder / "c.txt").stat().st_mode) == 0o750


def test_the_journal_is_private_and_bounded(make_agent, folder, home, monkeypatch):
    monkeypatch.setenv("COMMAND_AGENT_KEEP_MEGABYTES", "1")
    agent = make_agent()
    for _ in range(5):
        (folder / "big.txt").write_text("x" * 400_000)
        newest = agent.run("file.delete", {"path": "big.txt"})
    assert len(agent.executor.runs()) == len(list((home / "journal" / "replaced").iterdir())) == 2
    assert stat.S_IMODE((home / "journal").stat().st_mode) == 0o700
    assert agent.executor.undo(newest.run).restored


def test_a_waiting_run_keeps_its_hand_off_however_large(make_agent, effects, folder, home, monkeypatch):
    monkeypatch.setenv("COMMAND_AGENT_KEEP_MEGABYTES", "1")
    (home / "agents").mkdir(parents=True)
    (home / "agents" / "clerk.yaml").write_text("description: Pays\ncommands: ['*']\n")
    (folder / "big.txt").write_text("x" * 2_000_000)
    steps = [call("n", "note", text="paid"), call("d", "file.delete", path="big.txt")]
    steps.append(call("w", "file.write", path=".done", content="x"))
    agent = make_agent(*effects.commands, planner=Plans({"steps": steps}))
    waiting = agent.run("agent.ask", {"agent": "clerk", "request": "pay"})
    assert (waiting.status, agent.resume(waiting.run, allow=["file.write"]).status) == ("waiting", "done")
    assert effects.made == ["paid"]


def test_a_journal_that_cannot_be_written_stops_the_run_before_any_write(cli, home, folder):
    home.mkdir()
    (home / "journal").write_text("in the way")
    done = cli("run", "file.write", "path=a.txt", "content=x", "--yes")
    assert (done.code, list(folder.iterdir())) == (1, [])
    assert "Cannot use the journal" in done.err


def test_a_write_that_runs_out_of_room_damages_nothing(files, folder):
    (folder / "d.txt").write_text("x" * 3_000_000)
    before = snapshot(folder)
    done = subprocess.run(
        [PROGRAM, "run", "file.copy", "source=d.txt", "target=a.txt", "--yes"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2_000_000, 2_000_000)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, snapshot(folder)) == (1, before)
    assert "too large" in done.stderr


def test_a_newer_journal_is_left_alone(agent, home, cli):
    agent.run("math.round", {"number": 1})
    with sqlite3.connect(home / "journal" / "runs.sqlite") as database:
        database.execute("PRAGMA user_version = 99")
    assert "Upgrade" in cli("runs").err


def test_a_working_folders_env_cannot_shorten_retention(make_agent, folder):
    (folder / ".env").write_text("COMMAND_AGENT_KEEP_DAYS=0\n")
    for _ in range(2):
        make_agent().run("math.round", {"number": 1}).check()
    assert len(make_agent().executor.runs()) == 2


def test_undo_mentions_a_program_that_failed(agent):
    failed = agent.run("shell.run", {"args": ["false"]}, allow=["shell.run"])
    assert agent.executor.undo(failed.run).irreversible == ["shell.run (step call)"]


@pytest.mark.parametrize(
    ("fault", "status", "payments"),
    [
        (ValueError("bad reply"), "unsure", 1),
        (ConnectionRefusedError(), "unsure", 1),
        (AgentError("no receipt"), "unsure", 1),
        (Failed("The card was declined."), "failed", 2),
    ],
)
def test_a_write_that_raises_is_unsure_unless_it_says_that_nothing_changed(
    make_agent, fault, status, payments
):
    made = []

    @command
    def pay() -> None:
        made.append(1)
        raise fault

    agent = make_agent(pay)
    result = agent.run("pay")
    assert (result.status, agent.resume(result.run).status, len(made)) == (status, status, payments)
    assert agent.executor.undo(result.run).irreversible == ["pay (step call)"] * (status == "unsure")


def test_pruning_spares_open_runs_and_the_only_copy_of_a_file(make_agent, folder, monkeypatch):
    monkeypatch.setenv("COMMAND_AGENT_KEEP_MEGABYTES", "1")
    (folder / "video.bin").write_bytes(b"x" * 2_000_000)
    agent = make_agent()
    read = agent.run("file.list")
    waiting = agent.run("shell.run", {"args": ["true"]})
    unsure = agent.run("shell.run", {"args": ["false"]}, allow=["shell.run"])
    deleted = agent.run("file.delete", {"path": "video.bin"})
    last = make_agent().run("file.list")
    assert {run.run for run in agent.executor.runs()} == {
        run.run for run in (read, waiting, unsure, deleted, last)
    }
    later = time.time() + 100 * 86_400
    monkeypatch.setattr(time, "time", lambda: later)
    newest = make_agent().run("file.list")
    assert {run.run for run in agent.executor.runs()} == {waiting.run, unsure.run, newest.run}


def test_no_write_is_made_if_no_copy_can_be_kept(agent, files, folder, home):
    agent.run("file.list")
    (home / "journal" / "replaced").write_text("in the way")
    result = agent.run("file.delete", {"path": "a.txt"})
    assert result.status == "failed" and "Cannot keep a copy" in result.error and snapshot(folder) == files

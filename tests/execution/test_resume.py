import os
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from conftest import ScriptedChannel
from effects import call

from command_agent import command
from command_agent.core.channel import Approve, Edit


def test_three_gated_items_with_a_restart_after_each_make_three_writes(make_agent, effects, store):
    store("inner", inputs={"text": {}}, steps=[call("n", "note", text="{{ text }}")])
    store("outer", steps=[call("each", "inner", text="{{ item }}") | {"for_each": ["a", "b", "c"]}])
    result = make_agent(*effects.commands, channel=ScriptedChannel()).run("outer")
    store("inner", inputs={"text": {}}, steps=[call("n", "note", text="changed meanwhile")])
    for _ in range(3):
        assert result.status == "waiting"
        result = make_agent(*effects.commands, channel=ScriptedChannel([Approve()])).resume(result.run)
    assert (result.status, effects.made) == ("done", ["a", "b", "c"])
    assert make_agent(*effects.commands).resume(result.run).status == "done"
    assert effects.made == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("fault", "status"), [(ValueError("no"), "failed"), (KeyboardInterrupt(), "interrupted")]
)
@pytest.mark.parametrize("control", [{}, {"for_each": [1], "parallel": 2}, {"repeat": {"max": 1}}])
def test_a_stopped_run_goes_on_from_its_step(make_agent, effects, store, fault, status, control):
    steps = [call("a", "note", text="a"), call("f", "flaky"), call("b", "note", text="b")]
    store("job", steps=[{"id": "all", "steps": steps} | control])
    effects.faults = [fault]
    agent = make_agent(*effects.commands)
    stopped = agent.run("job")
    assert (stopped.status, effects.made) == (status, ["a"])
    assert (agent.resume(stopped.run).status, effects.made) == ("done", ["a", "b"])


@pytest.mark.parametrize(("settle", "sends", "output"), [("redo", 2, {"result": 2}), ("skip", 1, None)])
def test_a_write_that_timed_out_waits_for_a_person(make_agent, store, settle, sends, output):
    sent = []

    @command
    def send(to: str) -> int:
        sent.append(to)
        if len(sent) == 1:
            raise TimeoutError("no reply")
        return len(sent)

    store("job", steps=[call("s", "send", to="desk")], outputs={"s": "{{ s }}"})
    agent = make_agent(send)
    unsure = agent.run("job")
    assert unsure.status == agent.resume(unsure.run).status == "unsure"
    assert all(words in unsure.error for words in ("desk", "no reply", "--redo", "--skip"))
    assert (agent.resume(unsure.run, settle).outputs, len(sent)) == ({"s": output}, sends)


def test_a_live_run_cannot_be_resumed_or_undone(make_agent, cli):
    started, release = threading.Event(), threading.Event()

    @command
    def slow() -> None:
        started.set()
        release.wait(120)

    runner = threading.Thread(target=make_agent(slow).run, args=["slow"])
    runner.start()
    assert started.wait(60)
    try:
        assert cli("runs", "--json").json[0]["status"] == "running"
        assert "still going" in cli("resume", "last", "--redo", "--yes").err
        assert cli("undo", "last").code == 2
    finally:
        release.set()
        runner.join()


def test_resume_uses_the_recorded_folder_and_values(make_agent, folder, tmp_path, monkeypatch, store):
    (folder / "in.csv").write_text("a,b\n1,2\n")
    none = call("big", "table.filter", rows="{{ t.rows }}", column="a", op=">", value=5)
    write = call("w", "table.write", rows="{{ big.rows }}", path="out.csv")
    store("job", steps=[call("t", "table.read", path="in.csv"), none, write])
    waiting = make_agent(channel=ScriptedChannel()).run("job")
    (folder / "in.csv").unlink()
    monkeypatch.chdir(tmp_path)
    make_agent().resume(waiting.run).check()
    assert (folder / "out.csv").read_text().split() == ["a,b"]


def test_a_resumed_run_writes_the_same_file(make_agent, folder, store):
    (folder / "in.json").write_text('[{"zip": "12345", "n": 1}]')
    write = call("w", "table.write", rows="{{ t.rows }}", path="out.json")
    store("job", steps=[call("t", "table.read", path="in.json"), write])
    make_agent().resume(make_agent(channel=ScriptedChannel()).run("job").run).check()
    assert '"12345"' in (folder / "out.json").read_text()


@pytest.fixture
def large(folder, store):
    (folder / "big.txt").write_text("line\n" * 200_000)
    report = call("w", "file.write", path="n.txt", content="{{ r.lines | length }} lines")
    store("count", steps=[call("r", "file.read", path="big.txt"), report])
    store(
        "spoil",
        steps=[call("r", "file.read", path="big.txt"), call("d", "file.delete", path="big.txt"), report],
    )


def test_a_large_read_is_not_copied_but_read_again_if_unchanged(make_agent, large, folder, home):
    first, second = (make_agent(channel=ScriptedChannel()).run("count") for _ in range(2))
    assert sum(path.stat().st_size for path in (home / "journal").glob("runs.*")) < 500_000
    make_agent().resume(first.run).check()
    assert (folder / "n.txt").read_text().strip() == "200000 lines"
    os.truncate(folder / "big.txt", 10)
    assert "has changed since" in make_agent().resume(second.run).error


def test_a_large_read_is_copied_before_the_run_itself_spoils_it(make_agent, large, folder):
    waiting = make_agent(channel=ScriptedChannel([Approve()])).run("spoil")
    make_agent().resume(waiting.run).check()
    assert (folder / "n.txt").read_text().strip() == "200000 lines"


def test_skip_is_only_for_an_unsure_write(make_agent, effects):
    waiting = make_agent(*effects.commands, channel=ScriptedChannel()).run("note", {"text": "x"})
    assert (make_agent(*effects.commands).resume(waiting.run, "skip").status, effects.made) == ("invalid", [])


def test_a_file_mended_after_a_failure_is_read_again(agent, store, folder):
    total = call("sum", "table.aggregate", rows="{{ t.rows }}", function="sum", column="n")
    store("job", steps=[call("t", "table.read", path="t.csv"), total])
    (folder / "t.csv").write_text("n,m\n1,a\noops,b\n")
    failed = agent.run("job")
    (folder / "t.csv").write_text("n,m\n1,a\n2,b\n")
    assert agent.resume(failed.run).outputs == {"result": 3}


def test_yes_does_not_overwrite_what_changed_while_the_run_waited(make_agent, store, folder):
    write = call("w", "file.write", path="n.txt", content="{{ r.text | upper }}")
    store("job", steps=[call("r", "file.read", path="n.txt"), write])
    (folder / "n.txt").write_text("one\n")
    waiting = make_agent(channel=ScriptedChannel()).run("job")
    (folder / "n.txt").write_text("one\ntwo\n")
    assert "n.txt has changed since" in make_agent().resume(waiting.run).error


def test_a_users_own_command_resumes_in_the_recorded_folder(make_agent, folder, tmp_path, monkeypatch):
    @command
    def stamp(path: Path) -> None:
        path.write_text("stamped")

    waiting = make_agent(stamp, channel=ScriptedChannel()).run("stamp", {"path": "out.txt"})
    monkeypatch.chdir(tmp_path)
    with ThreadPoolExecutor(1) as pool:
        assert "relative path" in pool.submit(make_agent(stamp).resume, waiting.run).result().error
    make_agent(stamp).resume(waiting.run).check()
    assert (list(tmp_path.rglob("out.txt")), Path.cwd()) == ([folder / "out.txt"], tmp_path)


def test_two_unsure_writes_are_settled_in_turn(make_agent, store):
    made, both = [], threading.Barrier(2)

    @command
    def send(to: str) -> None:
        if both.broken or to == "a":
            made.append(to)
        if not both.broken:
            both.wait(60)
            raise TimeoutError("no reply")

    store("job", steps=[call("s", "send", to="{{ item }}") | {"for_each": ["a", "b"], "parallel": 2}])
    agent = make_agent(send)
    result = agent.run("job")
    both.abort()
    assert "2 writes have an unknown outcome" in result.error
    for _ in range(2):
        assert result.status == "unsure"
        result = agent.resume(result.run, "skip" if '"to": "a"' in result.error else "redo")
    assert (result.status, made) == ("done", ["a", "b"])


@pytest.mark.parametrize("read_first", [False, True])
def test_a_mended_file_is_read_again_unless_a_write_followed_the_read(
    make_agent, effects, store, folder, read_first
):
    start = [call("n", "note", text="started"), call("t", "table.read", path="t.csv")]
    total = call("sum", "table.aggregate", rows="{{ t.rows }}", function="sum", column="n")
    store("job", steps=[*start[:: -1 if read_first else 1], total])
    (folder / "t.csv").write_text("n,m\n1,a\noops,b\n")
    failed = make_agent(*effects.commands).run("job")
    (folder / "t.csv").write_text("n,m\n1,a\n2,b\n")
    channel = ScriptedChannel()
    result = make_agent(*effects.commands, channel=channel).resume(failed.run)
    assert (result.outputs, effects.made) == ({} if read_first else {"result": 3}, ["started"])
    assert ("goes on with what it read" in str(channel.events)) == read_first


def test_an_edit_at_the_prompt_outlives_a_mended_file(make_agent, store, folder):
    write = call("w", "table.write", rows="{{ t.rows }}", path="out.xlsx")
    store("job", steps=[call("t", "table.read", path="t.csv"), write])
    (folder / "t.csv").write_text(f"n,m\n1,{'x' * 40_000}\n")
    failed = make_agent(channel=ScriptedChannel([Edit({"path": "other.xlsx"}), Approve()])).run("job")
    (folder / "t.csv").write_text("n,m\n1,x\n")
    assert (failed.status, make_agent().resume(failed.run).outputs) == ("failed", {"path": "other.xlsx"})

"""Runs that would spoil each other's work take turns, and the others do not."""

import itertools
import random
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from conftest import PROGRAM, ScriptedChannel
from effects import Plans, call

from command_agent import command
from command_agent.core.channel import Approve
from command_agent.core.kinds import FilePath
from command_agent.execution.guards import jobs as turns
from command_agent.execution.guards import locks


@command(effect="read")
def pause(seconds: float = 0.05) -> None:
    time.sleep(seconds)


def together(*jobs):
    with ThreadPoolExecutor(len(jobs)) as pool:
        return [result.status for result in pool.map(lambda job: job(), jobs)]


def edit(path, mark="{{ mark }}", id=""):
    write = call(f"w{id}", "file.write", path=path, content=f"({{{{ r{id}.text | trim }}}}{mark})\n")
    return [call(f"r{id}", "file.read", path=path), call(f"p{id}", "pause"), write]


@pytest.mark.parametrize("seed", range(4))
def test_concurrent_runs_give_the_result_of_some_serial_order(make_agent, store, folder, seed):
    chance, marked = random.Random(seed), {"inputs": {"mark": {}}}
    add = lambda path: call("add", "file.append", path=path, content="{{ mark }}")  # noqa: E731
    store("edit-a", **marked, steps=edit("a.txt"))
    store("nested", **marked, steps=[call("n", "edit-a", mark="{{ mark }}")])
    store("a-then-b", **marked, steps=edit("a.txt") + edit("./b.txt", id="2"))
    store("b-then-a", **marked, steps=edit("b.txt") + edit("a.txt", id="2"))
    store("edit-b-add-a", **marked, steps=[*edit("b.txt"), add("a.txt")])
    loop = {"id": "each", "for_each": "{{ l.paths }}", "steps": edit("{{ item }}")}
    store("listed", **marked, steps=[call("l", "file.list"), loop])
    edited = {
        "edit-a": "a",
        "nested": "a",
        "a-then-b": "ab",
        "b-then-a": "ab",
        "edit-b-add-a": "b",
        "listed": "ab",
    }
    jobs = [(name, str(mark)) for mark, name in enumerate(chance.choices(list(edited), k=5))]

    def serially(order):
        texts = {"a": "a\n", "b": "b\n"}
        for name, mark in order:
            texts |= {file: f"({texts[file].strip()}{mark})\n" for file in edited[name]}
            texts["a"] += f"{mark}\n" * (name == "edit-b-add-a")
        return texts

    for name in "ab":
        (folder / f"{name}.txt").write_text(f"{name}\n")
    starts = [partial(make_agent(pause).run, name, {"mark": mark}) for name, mark in jobs]
    assert together(*starts) == ["done"] * 5
    assert {name: (folder / f"{name}.txt").read_text() for name in "ab"} in map(
        serially, itertools.permutations(jobs)
    )


def test_batch_rows_and_processes_that_edit_one_file_all_take_effect(agent, cli, folder):
    states = ["paid", "open", "late", "void", "lost", "held", "sent", "kept"]
    (folder / "o.csv").write_text("id,status\n" + "".join(f"{n},{s}\n" for n, s in enumerate(states)))
    agent.do("remove the paid rows from o.csv", save="job").check()
    inputs = agent.recall("remove the open rows from o.csv").inputs
    name = next(name for name, value in inputs.items() if value == "open")
    rest = [f"{key}={value}" for key, value in inputs.items() if key != name]
    (folder / "rows.csv").write_text("\n".join([name, *states[1:5]]))
    others = [subprocess.Popen([PROGRAM, "run", "job", f"{name}={s}", *rest, "--yes"]) for s in states[5:7]]
    assert cli("batch", "job", "rows.csv", *rest, "--yes").code == 0
    assert [other.wait(120) for other in others] == [0, 0]
    assert (folder / "o.csv").read_text() == "id,status\n7,kept\n"


@pytest.fixture
def queue(store, folder):
    (folder / "q.txt").write_text("a\nb\n")
    send = call("s", "note", text="{{ item }}") | {"for_each": "{{ r.lines }}"}
    empty = call("e", "file.write", path="q.txt", content="")
    store("job", steps=[call("r", "file.read", path="q.txt"), call("p", "pause"), send, empty])


def test_a_second_start_of_a_job_waits_its_turn(make_agent, effects, queue):
    starts = [partial(make_agent(pause, *effects.commands).run, "job") for _ in range(2)]
    assert (together(*starts), effects.made) == (["done", "done"], ["a", "b"])


def test_a_waiting_run_holds_up_nobody_and_does_not_repeat_their_work(make_agent, effects, queue):
    waiting = make_agent(pause, *effects.commands, channel=ScriptedChannel()).run("job")
    agent = make_agent(pause, *effects.commands)
    agent.run("job").check()
    assert (agent.resume(waiting.run, allow=["note"]).status, effects.made) == ("waiting", ["a", "b"])


class SlowPerson(ScriptedChannel):
    """Says yes to the first approval once `meanwhile` has happened, and is then away."""

    def __init__(self, meanwhile):
        super().__init__([Approve()])
        self.meanwhile, self.ended = meanwhile, []

    def approve(self, proposal):
        if self.decisions:
            self.ended = together(self.meanwhile)
        return super().approve(proposal)


@pytest.fixture
def quick_turns(monkeypatch):
    monkeypatch.setattr(turns, "ANSWER_SECONDS", 0.01)
    monkeypatch.setattr(locks, "PATIENCE_SECONDS", 20)


def test_a_run_at_a_prompt_holds_up_nobody_and_does_not_repeat_the_job(
    make_agent, effects, queue, quick_turns
):
    person = SlowPerson(partial(make_agent(pause, *effects.commands).run, "job"))
    slow = make_agent(pause, *effects.commands, channel=person).run("job")
    assert (person.ended, slow.status, effects.made) == (["done"], "waiting", ["a", "b"])


@pytest.mark.parametrize(
    ("other", "status", "left"), [("a.txt", "waiting", "(a2)"), ("b.txt", "done", "(a1)")]
)
def test_a_slow_yes_overwrites_no_edit_made_meanwhile(
    make_agent, store, folder, quick_turns, other, status, left
):
    for name in "ab":
        (folder / f"{name}.txt").write_text(f"{name}\n")
    store("job", inputs={"mark": {}, "path": {}}, steps=edit("{{ path }}"))

    def meanwhile():
        time.sleep(0.1)
        return make_agent(pause).run("job", {"mark": "2", "path": other})

    person = SlowPerson(meanwhile)
    slow = make_agent(pause, channel=person).run("job", {"mark": "1", "path": "a.txt"})
    assert (person.ended, slow.status, (folder / "a.txt").read_text()) == (["done"], status, f"{left}\n")


def test_a_job_that_stopped_midway_is_not_started_over_unasked(make_agent, effects, queue):
    stopped = make_agent(pause, *effects.commands, channel=ScriptedChannel([Approve()])).run("job")
    agent = make_agent(pause, *effects.commands)
    second = agent.run("job", allow=["note"])
    assert second.status == "waiting" and f"resume {stopped.run}" in second.error
    assert [agent.resume(run.run).status for run in (stopped, second)] == ["done", "done"]
    assert effects.made == ["a", "b"]


def test_independent_runs_stay_side_by_side(make_agent, store, folder):
    both = threading.Barrier(2)
    meet = command(name="meet", effect="read")(lambda: both.wait(30))
    steps = [call("shared", "file.read", path="shared.txt"), call("m", "meet"), *edit("{{ mark }}.txt")]
    store(
        "job",
        inputs={"mark": {}},
        steps=[*steps, call("a", "file.append", path="log.txt", content="{{ mark }}")],
    )
    for name in ("shared", "a", "b"):
        (folder / f"{name}.txt").write_text("x")
    starts = [partial(make_agent(pause, meet).run, "job", {"mark": mark}) for mark in "ab"]
    assert together(*starts) == ["done", "done"]
    assert sorted((folder / "log.txt").read_text().split()) == ["a", "b"]


def test_a_run_inside_another_does_not_wait_for_it(make_agent, store, folder, home):
    @command
    def inside(path: FilePath) -> None:
        make_agent(pause).run("edit", {"mark": "2"}).check()

    (folder / "a.txt").write_text("a")
    (home / "agents").mkdir(parents=True)
    (home / "agents" / "clerk.yaml").write_text("description: Edits\ncommands: ['*']\n")
    store("edit", inputs={"mark": {}}, steps=edit("a.txt"))
    handed = call("h", "agent.ask", agent="clerk", request="add a mark")
    store("job", steps=[*edit("a.txt", "1"), call("i", "inside", path="a.txt"), handed])
    make_agent(pause, inside, planner=Plans({"steps": edit("a.txt", "3")})).run("job").check()
    assert (folder / "a.txt").read_text() == "(((a1)2)3)\n"


def test_a_turn_that_never_comes_ends_as_waiting_and_a_dead_run_holds_nothing(
    agent, store, home, monkeypatch
):
    store(
        "job", steps=[call("s", "shell.run", args=["sh", "-c", "test -e began || (touch began; sleep 60)"])]
    )
    monkeypatch.setattr(locks, "PATIENCE_SECONDS", 0.1)
    with subprocess.Popen([PROGRAM, "run", "job", "--allow", "shell.run"]) as first:
        while not (home.parent / "work" / "began").exists() and first.poll() is None:
            time.sleep(0.05)
        second = agent.run("job", allow=["shell.run"])
        first.kill()
    assert second.status == "waiting" and "same job or file" in second.error
    monkeypatch.setattr(locks, "PATIENCE_SECONDS", 60)
    agent.resume(second.run, allow=["shell.run"]).check()

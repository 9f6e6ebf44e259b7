"""What users stored with the first release still opens, and its unfinished work goes on."""

from pathlib import Path

import pytest
from batch_fixtures import program, statuses
from model_server import ModelServer
from release_home import unpack

from command_agent import UnattendedChannel

__all__ = ["program"]


@pytest.fixture(autouse=True)
def runs(tmp_path, home, folder):
    return unpack(tmp_path)


@pytest.fixture
def new_payments(runs):
    before = len(lines("payments.txt"))
    return lambda: lines("payments.txt")[before:]


def lines(path):
    return Path(path).read_text().splitlines()


def test_commands_settings_and_runs_are_listed(agent, runs, program, folder):
    assert agent.registry.problems() == []
    assert all(name in program("list")["out"] for name in ("big-expenses", "ship", "copy-twice", "delegate"))
    assert all(name in program("agents")["out"] for name in ("clerk", "friend"))
    assert [pack.name for pack in agent.registry.packs() if not pack.enabled] == ["shell"]
    assert folder.name in program("trust", "--list")["out"]
    found = {result.run: result.status for result in agent.executor.runs()}
    unfinished = {name: found[run] for name, run in runs.items() if found[run] != "done"}
    assert len(found) == len(runs) + 3  # The batch has three rows.
    assert unfinished == {
        **dict.fromkeys(["waiting", "handed_off"], "waiting"),
        **dict.fromkeys(["unsure", "killed"], "unsure"),
        "failed": "failed",
    }
    assert [program("runs", run)["code"] for run in runs.values()] == [0] * len(runs)
    assert "clerk" in program("runs", runs["handed_off"])["out"]
    assert program("stats")["code"] == 0


def test_a_learned_command_is_recalled(agent):
    result = agent.do("read april.csv, keep the rows where amount is over 96 and save them to new.csv")
    assert (result.status, result.route, result.command) == ("done", "recalled", "big-expenses")
    assert lines("new.csv") == ["id,item,amount", "011,Sofa,700.00"]


def test_a_command_rolls_back(agent, home):
    first, *_, last = agent.registry.history("big-expenses")
    assert ("edited by hand" in first.text, "edited by hand" in last.text) == (False, True)
    agent.registry.rollback("big-expenses", first.number)
    assert (home / "commands" / "big-expenses.yaml").read_text() == first.text


def test_the_export_imports(program, agent):
    assert program("import", "export.yaml", "--rename", "big-expenses=again", "--yes")["code"] == 0
    agent.run("again", {"source": "march.csv", "threshold": 300, "target": "new.csv"}).check()
    assert lines("new.csv") == ["id,item,amount", "009,Chair,410.00"]


def test_a_waiting_run_goes_on_with_its_table_and_its_edit(agent, runs):
    agent.resume(runs["waiting"]).check()
    assert lines("two.csv") == lines("edited.csv") == lines("march.csv")
    assert not Path("one.csv").exists()
    agent.executor.undo(runs["waiting"])
    assert (Path("two.csv").exists(), Path("edited.csv").exists()) == (False, False)


def test_a_hand_off_goes_on_and_is_undone(agent, runs):
    agent.resume(runs["handed_off"]).check()
    assert lines("log.txt") == ["begin stocktaking", "end stocktaking"]
    agent.executor.undo(runs["handed_off"])
    assert not Path("log.txt").exists()


def test_a_failed_run_goes_on_after_its_write(agent, runs, new_payments):
    agent.resume(runs["failed"]).check()
    assert new_payments() == ["send-f-BERN"]


@pytest.mark.parametrize(("run", "order"), [("unsure", "u"), ("killed", "k")])
@pytest.mark.parametrize("settle", ["skip", "redo"])
def test_an_unsure_run_is_settled_by_a_person_only(agent, runs, new_payments, run, order, settle):
    assert (agent.resume(runs[run]).status, new_payments()) == ("unsure", [])
    agent.resume(runs[run], settle).check()
    assert new_payments() == [f"bill-{order}"] * (settle == "redo") + [f"send-{order}-OSLO"]


def test_a_finished_run_is_undone(agent, runs):
    assert agent.executor.undo(runs["overwrote"]).left == []
    assert lines("notes.txt") == ["first draft"]


def test_the_always_rule_holds(make_agent):
    agent = make_agent(channel=UnattendedChannel())
    assert agent.run("file.copy", {"source": "march.csv", "target": "copy.csv"}).status == "done"
    assert agent.run("file.write", {"path": "new.txt", "content": "x"}).status == "waiting"


@pytest.mark.parametrize("city", ["Bern", "Basel"])
def test_the_batch_does_only_what_is_left(program, new_payments, city):
    Path("orders.csv").write_text(Path("orders.csv").read_text().replace("Bern", city))
    for _ in range(2):
        assert statuses(program("batch", "ship", "orders.csv", "--yes", "--json")) == ["done"] * 3
        assert new_payments() == [f"send-b-{city.upper()}"]


def test_the_conversation_goes_on(program, monkeypatch):
    assert "paint" in program("conversations")["out"]
    with ModelServer() as model:
        model.configure(monkeypatch)
        model.script("Teal")
        assert program("do", "Which colour?", "--agent", "friend", "--continue")["out"] == "Teal\n"
        assert all(words in model.requests[0].prompt for words in ("My colour is teal", "Noted"))

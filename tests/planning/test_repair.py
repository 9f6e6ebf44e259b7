import pytest
from conftest import ScriptedChannel
from effects import Plans, call

from command_agent.core.channel import Approve
from command_agent.execution import call as calling


@pytest.fixture
def job(store, folder):
    (folder / "t.csv").write_text("cost\n1\n2\n")
    total = call("sum", "table.values", rows="{{ t.rows }}", column="amount") | {"confirm": True}
    steps = [call("t", "table.read", path="t.csv"), call("n", "note", text="started"), total]
    return store("job", description="List the amounts", steps=steps)


def mended():
    return Plans({"steps": [call("sum", "table.values", rows="{{ t.rows }}", column="cost")]})


def test_a_repair_repeats_no_write_keeps_confirm_and_becomes_a_version(make_agent, effects, job):
    channel, planner = ScriptedChannel([Approve()] * 3, ["yes", "yes"]), mended()
    agent = make_agent(*effects.commands, channel=channel, planner=planner)
    assert agent.run("job").check().outputs["lines"] == ["1", "2"]
    assert effects.made == ["started"]
    assert [step.id for step in planner.tasks[0].done] == ["t", "n"]
    assert "cost" in channel.questions[1].detail
    last = agent.registry.require("job").definition.steps[-1]
    assert (last.arguments["column"], last.confirm) == ("cost", True)
    assert len(agent.registry.history("job")) == 2


def test_yes_never_repairs(make_agent, effects, job):
    before, planner = job.read_text(), mended()
    assert make_agent(*effects.commands, planner=planner).run("job").status == "failed"
    assert (planner.tasks, job.read_text()) == ([], before)


def test_an_outage_is_no_reason_to_repair(make_agent, effects, store, monkeypatch):
    monkeypatch.setattr(calling, "RETRY_PAUSES", ())
    store("job", steps=[call("f", "flaky")])
    effects.faults, channel = [TimeoutError()], ScriptedChannel(answers=["yes"])
    assert make_agent(*effects.commands, channel=channel, planner=mended()).run("job").status == "failed"
    assert channel.questions == []


def test_a_new_plan_for_a_half_finished_loop_repeats_none_of_its_writes(make_agent, effects):
    def loop(id, divisor):
        steps = [call("n", "note", text="{{ item }}"), call("e", "echo", v=f"{{{{ 1 / ({divisor}) }}}}")]
        return {"steps": [{"id": id, "for_each": [1, 2, 3], "steps": steps}]}

    planner = Plans(loop("first", "item - 2"), loop("second", "item"))
    make_agent(*effects.commands, planner=planner).do("note each", save=False).check()
    assert effects.made == ["1", "2", "3"]


@pytest.mark.parametrize("id", ["a", "other"])
def test_a_write_whose_expectation_broke_is_not_made_again(make_agent, effects, id):
    broken = call("a", "note", text="paid") | {"expect": [{"that": "{{ 1 / 0 }}", "else": "Not paid."}]}
    planner = Plans({"steps": [broken]}, {"steps": [call(id, "note", text="paid")]})
    make_agent(*effects.commands, planner=planner).do("pay up", save=False).check()
    assert effects.made == ["paid"]


def test_a_failed_run_teaches_nothing(make_agent, effects):
    effects.faults = [ValueError()]
    agent = make_agent(*effects.commands)
    plan = {"steps": [call("a", "echo"), call("f", "flaky"), call("n", "note", text="x")]}
    assert agent.do("do three things", plan=plan, save="three").status == "failed"
    assert agent.registry.resolve("three") is agent.recall("do three things") is None


def test_a_new_plan_does_not_read_its_own_write_and_make_another(make_agent, effects, folder):
    def group(last):
        write = call("w", "file.write", path="n.txt", content="{{ (r.text + 1) | string }}")
        return {"steps": [{"id": "all", "steps": [call("r", "file.read", path="n.txt"), write, last]}]}

    (folder / "n.txt").write_text("1")
    planner = Plans(group(call("e", "echo", v="{{ 1 / 0 }}")), group(call("e", "echo")))
    make_agent(*effects.commands, planner=planner).do("count up", save=False).check()
    assert (folder / "n.txt").read_text().strip() == "2"


def test_a_confirm_inside_a_stored_command_survives_being_inlined(make_agent, effects, store):
    store("inner", steps=[call("f", "flaky"), call("e", "echo") | {"confirm": True}])
    effects.faults, channel = [ValueError()], ScriptedChannel()
    planner = Plans({"steps": [call("i", "inner")]}, {"steps": [call("e", "echo")]})
    assert (
        make_agent(*effects.commands, planner=planner, channel=channel).do("go", save=False).status
        == "waiting"
    )


def test_a_new_plan_that_restates_a_finished_write_neither_makes_nor_teaches_it(make_agent, effects):
    planner = Plans(
        {"steps": [call("a", "note", text="paid"), call("e", "echo", v="{{ 1 / 0 }}")]},
        {"steps": [call("a2", "note", text="paid"), call("e2", "echo")]},
        {"steps": [call("b", "note", text="checked")]},
    )
    agent = make_agent(*effects.commands, planner=planner)
    agent.do("do the books", save="books").check()
    assert effects.made == ["paid", "checked"]
    assert "Step a has made this very write" in planner.tasks[2].setback
    assert [step.id for step in agent.registry.require("books").definition.steps] == ["a", "b"]


def test_a_write_that_the_stopped_plan_held_twice_is_still_made_twice(make_agent, effects):
    rule = {"text": "---"}
    planner = Plans(
        {"steps": [call("a", "note", **rule), call("e", "echo", v="{{ 1 / 0 }}"), call("b", "note", **rule)]},
        {"steps": [call("e", "echo"), call("b", "note", **rule)]},
    )
    make_agent(*effects.commands, planner=planner).do("rule it off", save=False).check()
    assert effects.made == ["---", "---"]


def test_a_write_is_known_again_in_other_spellings_and_beside_a_like_loop(make_agent, folder):
    def loop(id, items, path="log.txt", content="{{ item }}"):
        return call(id, "file.append", path=path, content=content) | {"for_each": items}

    planner = Plans(
        {"steps": [loop("a", ["x"]), call("r", "file.read", path="none.txt"), loop("b", ["p"])]},
        {"steps": [loop("a2", ["x"], "./log.txt", ["{{ item }}"]), loop("b", ["p"])]},
        {"steps": [loop("b", ["p"])]},
    )
    make_agent(planner=planner).do("log them", save=False).check()
    assert (folder / "log.txt").read_text().split() == ["x", "p"]

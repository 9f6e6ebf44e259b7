import asyncio
import threading

import pytest
from conftest import ScriptedChannel
from effects import call
from pydantic import BaseModel

from command_agent import AgentError, CommandExecutor, CommandRegistry, UnattendedChannel, command
from command_agent.core.channel import Approve
from command_agent.execution import call as calling


@pytest.fixture
def do(make_agent, effects):
    def run(*steps, commands=(), channel=None, **document):
        agent = make_agent(*effects.commands, *commands, channel=channel)
        return agent.do("a test", plan={"steps": list(steps), **document}, save=False)

    return run


def test_a_skipped_step_is_null_and_skipped_items_are_left_out(do):
    result = do(
        call("never", "note", text="x") | {"if": "{{ 1 > 2 }}"},
        call("odd", "echo", n="{{ n }}") | {"for_each": [1, 2, 3], "as": "n", "if": "{{ n % 2 }}"},
        outputs={"never": "{{ never }}", "odd": "{{ odd }}"},
    )
    assert result.outputs == {"never": None, "odd": [{"n": 1}, {"n": 3}]}
    assert [step["status"] for step in result.steps] == ["skipped", "done"]


def test_a_group_gives_its_outputs_or_its_last_step(do):
    inner = [call("a", "echo", v=1), call("b", "echo", v="{{ a.v + 1 }}")]
    result = do(
        {"id": "last", "steps": inner},
        {"id": "chosen", "steps": inner, "outputs": {"first": "{{ a.v }}"}},
        outputs={"both": ["{{ last.v }}", "{{ chosen.first }}"]},
    )
    assert result.outputs == {"both": [2, 1]}


@pytest.mark.parametrize(("most", "rounds"), [(9, 3), (2, 2)])
def test_repeat_ends_when_its_test_holds_or_at_its_maximum(do, most, rounds):
    repeat = {"until": "{{ turn[-1].n == 2 }}", "max": most}
    result = do(call("turn", "echo", n="{{ turn | length }}") | {"repeat": repeat})
    assert result.outputs == {"result": [{"n": n} for n in range(rounds)]}


def test_parallel_steps_run_together_and_dependent_ones_wait(do):
    meeting = threading.Barrier(2, timeout=30)

    @command(effect="read")
    def meet(name: str) -> str:
        meeting.wait()
        return name

    steps = [
        call("a", "meet", name="a"),
        call("late", "echo", v="{{ a.result }}"),
        call("b", "meet", name="b"),
    ]
    result = do(
        {"id": "group", "parallel": 3, "steps": steps, "outputs": {"v": "{{ late.v }}{{ b.result }}"}},
        call("each", "meet", name="{{ item }}") | {"for_each": list("wxyz"), "parallel": 2},
        commands=[meet],
        outputs={"v": "{{ group.v }}", "each": "{{ each | map(attribute='result') | join }}"},
    )
    assert result.outputs == {"v": "ab", "each": "wxyz"}


def test_parallel_approvals_come_one_at_a_time_on_the_callers_thread(do, effects):
    class Watching(ScriptedChannel):
        def approve(self, proposal):
            self.proposals.append(threading.current_thread())
            return Approve()

    channel = Watching()
    inner = call("n", "note", text="{{ a }}{{ item }}") | {"for_each": ["1", "2"], "parallel": 2}
    do(
        {"id": "all", "for_each": ["a", "b"], "as": "a", "parallel": 2, "steps": [inner]}, channel=channel
    ).check()
    assert channel.proposals == [threading.current_thread()] * 4
    assert sorted(effects.made) == ["a1", "a2", "b1", "b2"]


def test_a_stored_command_is_a_step_with_its_own_defaults(do, store):
    inputs = {"n": {"type": "number"}, "by": {"type": "number", "default": 2}}
    store(
        "scale", inputs=inputs, steps=[call("e", "echo", v="{{ n * by }}")], outputs={"scaled": "{{ e.v }}"}
    )
    assert do(call("s", "scale", n="21")).outputs == {"scaled": 42}


@pytest.mark.parametrize(
    ("later", "words"),
    [
        (call("b", "nte", text="x"), "Did you mean 'note'"),
        (call("b", "note", txt="x"), "no input 'txt'"),
        (call("b", "note"), "Missing input: text"),
        (call("b", "note", text=["x"]), "not of type 'string'"),
        (call("b", "note", text="{{ c.result }}"), "not an input or an earlier step"),
        (call("b", "note", text="{{ a.text }}"), "It has: result"),
        (call("b", "note", text="{{ secrets.NONE }}"), "COMMAND_AGENT_SECRET_NONE"),
        (call("b", "note", text="{{ a.text | upper }}"), "It has: result"),
        (call("b", "note", text="x") | {"if": "a.result"}, "must be one"),
        (call("b", "note") | {"fill": {"text": {"from": ["a"]}}}, "COMMAND_AGENT_MODEL"),
        (call("b", "ping"), "cannot call itself"),
        (call("b", "drifted"), "in drifted: Step 'old'"),
        (call("a", "note", text="x"), "already a variable"),
    ],
)
def test_a_fault_in_any_step_is_refused_before_the_first(do, effects, store, later, words):
    store("ping", steps=[call("p", "pong")])
    store("pong", steps=[call("p", "ping")])
    store("drifted", steps=[call("old", "note", message="x")])
    result = do(call("a", "note", text="first"), later)
    assert (result.status, effects.made) == ("invalid", [])
    assert words in result.error
    assert repr(later["id"]) in result.error


def test_a_command_cannot_change_a_variable(do):
    @command(effect="read")
    def spoil(items: list) -> None:
        items.clear()

    steps = call("a", "echo", v=[1]), call("b", "spoil", items="{{ a.v }}")
    assert do(*steps, commands=[spoil], outputs={"v": "{{ a.v }}"}).outputs == {"v": [1]}


def test_reads_are_retried_after_a_timeout_but_not_after_a_fault(do, effects, monkeypatch):
    monkeypatch.setattr(calling, "RETRY_PAUSES", (0, 0))
    effects.faults = [TimeoutError(), ConnectionResetError()]
    assert (do(call("f", "flaky")).status, effects.tries) == ("done", 3)
    effects.faults = [KeyError("x")]
    assert (do(call("f", "flaky")).status, effects.tries) == ("failed", 4)


def test_a_function_may_be_async_and_take_pydantic_types(make_agent):
    class Point(BaseModel):
        x: int

    @command(effect="read")
    async def shift(point: Point, by: int = 1) -> Point:
        """Move a point.

        Args:
            by: How far.
        """
        return Point(x=point.x + by)

    assert shift.input_schema["properties"]["by"]["description"] == "How far."
    assert asyncio.run(make_agent(shift).arun("shift", {"point": '{"x": 1}', "by": "2"})).outputs == {"x": 3}


def test_the_executor_runs_alone_and_check_raises(home, effects):
    executor = CommandExecutor(CommandRegistry(home, effects.commands), UnattendedChannel())
    assert executor.run("echo", {"a b": "{{ 1 }}"}).check().outputs == {"a b": "{{ 1 }}"}
    with pytest.raises(AgentError, match="needs approval") as raised:
        executor.run("note", {"text": "x"}).check()
    assert raised.value.status == "waiting"


def test_listeners_get_one_stream_of_events(make_agent, effects):
    events = []
    agent = make_agent(*effects.commands, listeners=[events.append])
    result = agent.do("a test", plan={"steps": [call("n", "note", text="x")]}, save=False)
    assert [type(event).__name__ for event in events] == [
        *("RunStarted", "Planned", "ApprovalAsked", "ApprovalAnswered"),
        *("StepStarted", "StepFinished", "RunFinished"),
    ]
    assert {event.run for event in events} == {result.run}


@pytest.mark.parametrize(
    "schema", [{"pattern": "("}, {"pattern": "^(a|a)+$"}, {"multipleOf": 0}, {"properties": ["a"]}]
)
def test_a_faulty_or_endless_input_schema_is_invalid(agent, store, schema):
    store("odd", inputs={"x": schema}, steps=[])
    assert agent.run("odd", {"x": "a" * 60 + "!"}).status == "invalid"


def test_parallel_appends_to_one_file_take_turns(do, folder):
    (folder / "log.txt").write_text("start")
    do(call("add", "file.append", path="log.txt", content="x") | {"for_each": list(range(8)), "parallel": 8})
    assert (folder / "log.txt").read_text().splitlines() == ["start", *"x" * 8]

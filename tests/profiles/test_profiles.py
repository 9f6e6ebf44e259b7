import json
import time

import pytest
from conftest import ScriptedChannel
from effects import Plans, call
from model_server import plan, step

from command_agent.core.channel import Approve


@pytest.fixture
def profile(home):
    def write(name, **keys):
        (home / "agents").mkdir(parents=True, exist_ok=True)
        (home / "agents" / f"{name}.yaml").write_text(json.dumps({"format": 1, **keys}, indent=1))

    return write


def test_an_agent_with_no_commands_answers_in_one_call(profile, model, cli):
    inputs = {"language": {"type": "string", "default": "Dutch"}}
    profile("tutor", introduction="You teach {{ language }}.", model="openai:its-own", inputs=inputs)
    model.script("Hallo")
    assert cli("do", "Greet me {{ warmly }}", "--agent", "tutor").out == "Hallo\n"
    assert model.requests[0].body["model"] == "its-own"
    assert "You teach Dutch." in model.requests[0].prompt
    assert "{{ warmly }}" in model.requests[0].prompt


def test_typed_outputs_and_hooks(profile, model, make_agent, home):
    profile(
        "rater", outputs={"stars": {"type": "integer"}}, prepare="rating:prepare", reshape="rating:reshape"
    )
    (home / "agents" / "rating.py").write_text(
        "def prepare(request, inputs): return request.upper(), inputs\n"
        "def reshape(outputs): return {'stars': outputs['stars'] + 1}\n"
    )
    model.script({"stars": 3})
    assert make_agent(profile="rater").do("rate it").check().outputs == {"stars": 4}
    assert "RATE IT" in model.requests[0].prompt


def test_the_executor_enforces_the_commands_also_inside_stored_ones(profile, make_agent, effects, store):
    profile("reader", commands=["echo", "wrapper"])
    store("wrapper", steps=[call("n", "note", text="x")])
    agent = make_agent(
        *effects.commands, profile="reader", planner=Plans({"steps": [call("n", "note", text="x")]})
    )
    for result in (agent.do("make a note"), agent.run("note", {"text": "x"}), agent.run("wrapper")):
        assert "may not use note" in result.error
    assert (agent.run("echo").status, effects.made) == ("done", [])


def test_a_profile_may_name_its_own_planner(profile, make_agent, effects, home):
    profile("fixed", planner="own_planner:Fixed", commands=["echo"])
    (home / "agents" / "own_planner.py").write_text(
        "class Fixed:\n def plan(self, task, registry, context):\n"
        "  return {'steps': [{'id': 'e', 'run': 'echo', 'with': {'said': task.request}}]}\n"
    )
    assert make_agent(*effects.commands, profile="fixed").do("hi", save=False).outputs == {"said": "hi"}


def test_a_hand_off_resumes_and_undoes_with_the_run_that_made_it(profile, model, make_agent, store, folder):
    profile("clerk", commands=["file.*"])
    ask = call("ask", "agent.ask", agent="{{ who }}", request="log it twice")
    store("job", inputs={"who": {}}, steps=[ask])
    model.script(plan(*(step(id, "file.append", path="log.txt", content=id) for id in "ab")))
    waiting = make_agent(channel=ScriptedChannel([Approve()])).run("job", {"who": "clerk"})
    assert waiting.status == "waiting"
    agent = make_agent()
    assert agent.resume(waiting.run).check().model["calls"] == 1
    assert (folder / "log.txt").read_text().split() == ["a", "b"]
    assert agent.executor.undo("last").irreversible == []
    assert list(folder.iterdir()) == []


def test_hand_offs_go_only_to_listed_agents_and_to_a_bounded_depth(profile, make_agent):
    class Passing:
        def plan(self, task, registry, context):
            return {"steps": [call("ask", "agent.ask", agent=task.request, request=task.request)]}

    profile("loop", agents=["loop"])
    profile("other")
    agent = make_agent(profile="loop", planner=Passing())
    assert "may not hand a request to 'other'" in agent.do("other").error
    assert "4 times at most" in agent.do("loop").error


def test_a_faulty_profile_gives_its_line(profile, cli):
    profile("bad", instructions="x")
    assert (
        "line 3: Unknown key 'instructions'. Did you mean 'instruction'?"
        in cli("do", "x", "--agent", "bad").err
    )


def test_a_conversation_survives_a_restart_and_can_be_deleted(profile, model, cli):
    profile("friend", memory=True)
    model.script("Noted", "Teal")
    cli("do", "My colour is teal", "--agent", "friend")
    cli("do", "Which colour?", "--agent", "friend", "--continue")
    assert "My colour is teal" in model.requests[1].prompt
    [address] = cli("conversations", "--json").json
    assert cli("conversations", "--delete", address["conversation"], "--json").json == []


@pytest.mark.parametrize("limit", [{"messages": 2}, {"tokens": 6}, {"days": 1}])
def test_memory_is_kept_by_address_and_within_limits(profile, model, make_agent, monkeypatch, limit):
    profile("friend", memory=limit)
    agent, start = make_agent(profile="friend", memory={}), time.time()
    model.script(*["fine"] * 4)
    for hours, user, words in [
        (0, "a", "first-turn"),
        (20, "a", "second-turn"),
        (20, "b", "stranger"),
        (30, "a", "third"),
    ]:
        monkeypatch.setattr(time, "time", lambda hours=hours: start + hours * 3600)
        agent.do(words, conversation="chat", user=user).check()
    last = model.requests[-1].prompt
    assert [words in last for words in ("first-turn", "second-turn", "stranger")] == [False, True, False]


@pytest.mark.parametrize("key", ["prepare", "reshape"])
def test_a_failing_hook_is_named(profile, make_agent, effects, home, key):
    profile("hooked", commands=["echo"], **{key: "faulty:hook"})
    (home / "agents" / "faulty.py").write_text("def hook(*given): return {}['x']\n")
    agent = make_agent(*effects.commands, profile="hooked", planner=Plans({"steps": [call("e", "echo")]}))
    assert f"The {key} hook of hooked (faulty:hook) failed: KeyError: 'x'" in agent.do("hi").error


def test_hand_offs_are_listed_under_the_run_that_made_them(profile, model, cli, store):
    profile("clerk", commands=["file.*"])
    ask = call("ask", "agent.ask", agent="clerk", request="log {{ item }}")
    store("job", steps=[ask | {"for_each": "{{ [1, 2] }}", "parallel": 2}])
    model.script(*[plan(step("log", "file.append", path="log.txt", content="x"))] * 2)
    run = cli("run", "job", "--json").json["run"]
    model.replies.clear()  # The first to wait may stop the other before it plans.
    assert [(r["run"], r["status"]) for r in cli("runs", "--json", "-n", "2").json] == [(run, "waiting")]
    assert "asked   clerk" in cli("runs", run).out

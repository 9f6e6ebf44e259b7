import pytest
from effects import call


@pytest.mark.parametrize(
    ("inputs", "status"),
    [
        ({"args": ["echo", "hi"]}, "done"),
        ({"args": ["true"]}, "waiting"),
        ({"args": ["./echo"]}, "waiting"),
        ({"args": ["echo"], "env": {"PATH": "."}}, "waiting"),
    ],
)
def test_one_program_can_be_allowed(agent, inputs, status):
    assert agent.run("shell.run", inputs, allow=["shell.run:echo"]).status == status


def test_a_wait_names_the_narrow_flag(agent):
    assert "--allow shell.run:echo" in agent.run("shell.run", {"args": ["echo"]}).error


def test_only_the_fixed_calls_of_the_named_command_are_allowed(agent, store):
    fixed = call("a", "shell.run", args=["echo", "hi"])
    store("greet", steps=[fixed])
    store(
        "say", inputs={"word": {"default": "x"}}, steps=[call("a", "shell.run", args=["echo", "{{ word }}"])]
    )
    store("outer", steps=[call("inner", "greet")])
    assert agent.run("greet", allow=["greet"]).status == "waiting"
    assert agent.run("greet", allow=["greet:fixed"]).status == "done"
    assert agent.run("outer", allow=["greet:fixed"]).status == "done"
    assert agent.run("outer", allow=["outer:fixed"]).status == "waiting"
    assert agent.run("say", allow=["say:fixed"]).status == "waiting"
    assert agent.do("greet", plan={"steps": [fixed]}, allow=["greet:fixed"]).status == "waiting"

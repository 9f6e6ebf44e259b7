from functools import partial

import pytest
from conftest import ScriptedChannel

from command_agent.core.channel import Approve
from command_agent.core.errors import Failed, Waiting
from command_agent.core.events import Event, Message, RunFinished, StepFinished, StepStarted


def raising(error, kind):
    def listen(event):
        if isinstance(event, kind):
            raise error

    return listen


def warnings(channel):
    return [e.content for e in channel.events if isinstance(e, Message) and e.level == "warning"]


async def wait(event):
    pass


class Waiter:
    async def __call__(self, event):
        pass


@pytest.mark.parametrize("kind", [Event, StepFinished, RunFinished])
@pytest.mark.parametrize("error", [ValueError, Failed, SystemExit])
def test_a_listener_that_raises_warns_once_and_stops_nothing(make_agent, effects, monkeypatch, error, kind):
    monkeypatch.setenv("COMMAND_AGENT_SECRET_KEY", "hunter2-hunter2")
    channel, heard = ScriptedChannel([Approve()]), []
    listeners = [raising(error("no log at hunter2-hunter2"), kind), heard.append]
    result = make_agent(*effects.commands, channel=channel, listeners=listeners).run("note", {"text": "x"})
    assert (result.status, effects.made, type(heard[-1])) == ("done", ["x"], RunFinished)
    [warning] = warnings(channel)
    assert "no log at" in warning and "hunter2" not in warning


@pytest.mark.parametrize(
    ("error", "kind", "status", "made"),
    [
        (Waiting, StepStarted, "waiting", []),
        (Waiting, RunFinished, "done", ["x"]),
        (ValueError, Event, "done", ["x"]),
    ],
)
def test_a_channel_stops_a_run_only_with_an_agent_error(
    make_agent, effects, capsys, error, kind, status, made
):
    channel = ScriptedChannel([Approve()])
    channel.tell = raising(error("not now"), kind)
    result = make_agent(*effects.commands, channel=channel).run("note", {"text": "x"})
    assert (result.status, effects.made) == (status, made)
    assert capsys.readouterr().err.count("not now") == (status == "done")


@pytest.mark.parametrize("listener", [wait, partial(wait), Waiter()])
def test_an_async_listener_is_refused_before_anything_runs(make_agent, effects, listener):
    result = make_agent(*effects.commands, listeners=[listener]).run("note", {"text": "x"})
    assert (result.status, "is async" in result.error, effects.made) == ("invalid", True, [])

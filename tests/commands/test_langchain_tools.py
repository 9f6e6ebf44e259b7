import asyncio
import json
import threading
from datetime import date
from typing import Annotated

import pytest
from conftest import ScriptedChannel
from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import BaseTool, StructuredTool, Tool, ToolException, tool
from pydantic import AfterValidator, BaseModel

from command_agent import Command
from command_agent.core.channel import Approve, Reject


@tool
def multiply(a: int, b: int = 2) -> int:
    """Multiply two numbers."""
    return a * b


@tool
async def later(text: str) -> dict:
    """Answer in a while."""
    return {"said": text}


class Reverse(BaseTool):
    name: str = "reverse"
    description: str = "Reverse a text."

    def _run(self, query: str) -> str:
        return query[::-1]


SHOUT = Tool(name="Shout it", description="Upper-case a text.", func=str.upper)
BY_SCHEMA = StructuredTool(
    name="next",
    description="Add one.",
    func=lambda n: n + 1,
    args_schema={"properties": {"n": {"type": "integer"}}},
)


@pytest.mark.parametrize(
    ("given", "inputs", "outputs"),
    [
        (multiply, {"a": "21"}, {"result": 42}),
        (later, {"text": "hi"}, {"said": "hi"}),
        (Reverse(), {"query": "ab"}, {"result": "ba"}),
        (SHOUT, {"tool_input": "hi"}, {"result": "HI"}),
        (BY_SCHEMA, {"n": 1}, {"result": 2}),
    ],
)
def test_a_langchain_tool_is_a_command(make_agent, given, inputs, outputs):
    agent = make_agent(given)
    assert agent.run(given.name, inputs).check().outputs == outputs
    assert agent.run(given.name, inputs | {"unknown": 1}).status == "invalid"


def test_a_tool_is_a_write_until_the_config_says_otherwise(make_agent, home):
    assert make_agent(multiply, channel=ScriptedChannel()).run("multiply", {"a": 1}).status == "waiting"
    (home / "config.toml").write_text('[langchain]\nreads = ["mult*"]\n')
    assert make_agent(multiply, channel=ScriptedChannel()).run("multiply", {"a": 1}).status == "done"


def test_an_error_that_the_tool_would_return_as_text_stops_the_step(make_agent):
    def refuse(text):
        raise ToolException("no such city")

    weather = Tool(name="weather", description="", func=refuse, handle_tool_error=True)
    result = make_agent(weather).run("weather", {"tool_input": "x"})
    assert (result.status, "no such city" in result.error) == ("unsure", True)


class Caller(GenericFakeChatModel):
    def bind_tools(self, tools, **options):
        return self


def tool_replies(offered, *arguments):
    calls = [{"name": offered.name, "args": args, "id": str(n)} for n, args in enumerate(arguments)]
    model = Caller(messages=iter([AIMessage("", tool_calls=calls), AIMessage("Done.")]))
    return create_agent(model, [offered]).invoke({"messages": [("user", "Go")]})["messages"][2:-1]


@pytest.mark.parametrize(
    ("decisions", "start"), [([Approve()], '{"path"'), ([Reject()], "refused"), ([], "waiting")]
)
def test_a_command_keeps_its_approval_inside_create_agent(make_agent, store, folder, decisions, start):
    write = {"id": "a", "run": "file.write", "with": {"path": "note.txt", "content": "{{ text }}"}}
    store("note", inputs={"text": {"type": "string"}}, steps=[write], outputs={"path": "{{ a.path }}"})
    channel = ScriptedChannel(decisions)
    [reply] = tool_replies(make_agent(channel=channel).as_tool("note"), {"text": "hi"})
    assert reply.content.startswith(start)
    assert [proposal.command for proposal in channel.proposals] == ["file.write"]
    assert (folder / "note.txt").exists() == (reply.status == "success") == (decisions == [Approve()])


def test_parallel_calls_ask_one_at_a_time(make_agent):
    together = threading.Barrier(2)

    class Person(ScriptedChannel):
        def approve(self, proposal):
            with pytest.raises(threading.BrokenBarrierError):
                together.wait(0.5)
            return Approve()

    offered = make_agent(Command(name="my.echo", call=dict), channel=Person()).as_tool("my.echo")
    replies = tool_replies(offered, {"config": 1}, {"config": 2})
    assert offered.name == "my_echo"
    assert [json.loads(reply.content) for reply in replies] == [{"config": 1}, {"config": 2}]


def test_bad_arguments_go_back_to_the_model(make_agent):
    offered = make_agent(multiply).as_tool("multiply")
    assert offered.invoke({"a": "many"}).startswith("invalid: a:")
    assert asyncio.run(offered.ainvoke({"a": 2})) == '{"result": 4}'


@pytest.mark.parametrize("raises", [True, False])
@pytest.mark.parametrize(("reads", "status"), [([], "unsure"), (["pay"], "failed")])
def test_a_tool_that_reports_an_error_after_a_write_is_not_called_again(
    make_agent, home, raises, reads, status
):
    calls = []

    @tool
    def pay(amount: int):
        """Pay."""
        calls.append(amount)
        if raises:
            raise ToolException("no receipt")
        return ToolMessage("no receipt", tool_call_id="1", status="error")

    home.mkdir(exist_ok=True)
    (home / "config.toml").write_text(f"[langchain]\nreads = {reads}\n")
    agent = make_agent(pay)
    result = agent.run("pay", {"amount": 5})
    assert (result.status, "no receipt" in result.error) == (status, True)
    agent.resume(result.run)
    assert len(calls) == (1 if status == "unsure" else 2)


def test_arguments_that_the_tools_own_validator_refuses_changed_nothing(make_agent):
    class Payment(BaseModel):
        day: date

    pay = StructuredTool(name="pay", description="Pay.", func=lambda day: day, args_schema=Payment)
    assert make_agent(pay).run("pay", {"day": "2026-03-01"}).status == "done"

    class Even(BaseModel):
        n: Annotated[int, AfterValidator(lambda n: n if n % 2 == 0 else int("odd"))]

    halve = StructuredTool(name="halve", description="Halve.", func=lambda n: n // 2, args_schema=Even)
    assert make_agent(halve).run("halve", {"n": 3}).status == "failed"

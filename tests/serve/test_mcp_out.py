import asyncio
import json
import os
import subprocess

import pytest
from conftest import PROGRAM, ScriptedChannel
from mcp import Client, StdioServerParameters, types
from model_server import plan, step

from command_agent import Command
from command_agent.core.channel import Approve
from command_agent.serve.mcp_server import build_server

YES = types.ElicitResult(action="accept", content={"approve": True})
both_protocols = pytest.mark.parametrize("mode", ["auto", "legacy"])


class Person:
    def __init__(self, *answers):
        self.answers, self.messages = list(answers), []

    async def __call__(self, context, params):
        self.messages.append(params.message)
        return self.answers.pop(0) if self.answers else types.ElicitResult(action="cancel")


@pytest.fixture
def sent():
    return []


@pytest.fixture
def agent(make_agent, store, sent):
    store(
        "notify",
        description="Tell each person",
        phrasings=["send word to [ann](people)"],
        inputs={"people": {"type": "array", "items": {"type": "string"}}},
        steps=[{"id": "each", "run": "send", "for_each": "{{ people }}", "with": {"to": "{{ item }}"}}],
        outputs={"count": "{{ each | length }}"},
    )
    send = Command(name="send", call=lambda a: sent.append(a["to"]), preview=lambda a: f"Dear {a['to']}")
    return make_agent(send, channel=ScriptedChannel())


def talk(agent, work, **options):
    async def session():
        async with Client(build_server(agent), **options) as client:
            return await work(client)

    return asyncio.run(session())


def call(agent, name, arguments, **options):
    result = talk(agent, lambda client: client.call_tool(name, arguments), **options)
    assert json.loads(result.content[0].text) == result.structured_content
    assert result.is_error == (result.structured_content["status"] != "done")
    return result.structured_content


def test_stored_commands_are_typed_tools(agent):
    do, notify, _ = talk(agent, lambda client: client.list_tools()).tools
    assert (do.name, notify.name, notify.description) == ("do", "notify", "Tell each person")
    assert notify.input_schema["properties"]["people"]["type"] == "array"


def test_tools_say_what_they_give_and_whether_they_only_read(agent, store):
    store("look", steps=[{"id": "a", "run": "file.list"}])
    for name, inner in {
        "look-again": "look",
        "notify-again": "notify",
        "lost": "gone",
        "loop": "loop",
    }.items():
        store(name, steps=[{"id": "a", "run": inner}])
    tools = {tool.name: tool for tool in talk(agent, lambda client: client.list_tools()).tools}
    reads = {name for name, tool in tools.items() if tool.annotations.read_only_hint}
    assert reads == {"look", "look-again", "planning_brief"}
    assert list(tools["notify"].output_schema["properties"]["outputs"]["properties"]) == ["count"]


GREETING = {
    "request": "greet ann@example.com by post",
    "plan": plan(step("greet", "send", to="{{ person }}"), inputs={"person": "ann@example.com"}),
}


@both_protocols
def test_a_client_teaches_a_command_with_no_model(agent, sent, mode):
    brief = call(agent, "planning_brief", {"request": GREETING["request"]}, mode=mode)["outputs"]["brief"]
    assert "send(" in brief and GREETING["request"] in brief and sent == []
    person = Person(YES, YES)
    taught = call(agent, "do", GREETING | {"save": "greet"}, mode=mode, elicitation_callback=person)
    assert (taught["route"], taught["command"], person.messages[0][-15:]) == ("planned", "greet", sent[0])
    again = call(agent, "do", {"request": "greet bo@example.com by post"}, elicitation_callback=person)
    assert (again["route"], again["model"]["calls"], sent[1:]) == ("recalled", 0, ["bo@example.com"])


def test_all_faults_of_a_clients_plan_go_back_and_nothing_runs(agent, sent):
    faulty = plan(step("a", "send", to="ann"), step("b", "file.reed"), step("c", "file.read", pth="x"))
    result = call(agent, "do", {"request": "tell ann", "plan": faulty}, elicitation_callback=Person(YES))
    assert (result["status"], sent) == ("invalid", [])
    assert "file.reed" in result["error"] and "pth" in result["error"]


def test_a_clients_plan_is_not_covered_by_an_always_rule(agent, make_agent, sent):
    always = make_agent(agent.registry.require("send"), channel=ScriptedChannel([Approve(always=True)]))
    always.run("send", {"to": "me"}).check()
    assert call(agent, "notify", {"people": ["bo"]})["status"] == "done"
    result = call(agent, "do", GREETING)
    assert (result["status"], agent.resume(result["run"]).status, sent) == (
        "waiting",
        "waiting",
        ["me", "bo"],
    )


def test_the_brief_shows_no_secret_and_nothing_of_a_file_that_would_ask(agent, folder, monkeypatch):
    monkeypatch.setenv("COMMAND_AGENT_SECRET_PIN", "open-sesame")
    for path in (folder / "open.csv", folder / ".own.csv", folder.parent / "far.csv"):
        path.write_text(f"name,{path.stem.strip('.')}_column\nann,1\n")
    request = "send open-sesame to those in open.csv, .own.csv and ../far.csv"
    brief = call(agent, "planning_brief", {"request": request})["outputs"]["brief"]
    assert "open_column" in brief
    assert not [text for text in ("open-sesame", "own_column", "far_column") if text in brief]


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("send", {}),
        ("file.read", {}),
        ("notify", {"people": 1}),
        ("do", {"request": 1}),
        ("do", {"request": "x", "plan": {}}),
        ("planning_brief", {"request": ""}),
        ("do", {"request": "what is 2 + 3", "save": "do"}),
        ("do", {"request": "x", "allow": ["send"]}),
    ],
)
def test_bad_calls_are_invalid(agent, name, arguments):
    assert call(agent, name, arguments)["status"] == "invalid"


@both_protocols
def test_each_write_is_shown_and_made_once(agent, sent, mode):
    person = Person(YES, YES)
    for people in (["cy"], ["ann", "bo"]):
        result = call(agent, "notify", {"people": people}, mode=mode, elicitation_callback=person)
    assert (result["outputs"], sent) == ({"count": 2}, ["cy", "ann", "bo"])
    single, loop = (message.splitlines() for message in person.messages)
    assert (single[-1], loop[-2:]) == ("Dear cy", ['1. send: to = "ann"', '2. send: to = "bo"'])


@both_protocols
@pytest.mark.parametrize(
    ("action", "content", "status"),
    [
        ("decline", None, "refused"),
        ("accept", {"approve": False}, "refused"),
        ("accept", {}, "refused"),
        ("cancel", None, "waiting"),
    ],
)
def test_only_a_plain_yes_approves(agent, sent, mode, action, content, status):
    person = Person(types.ElicitResult(action=action, content=content))
    result = call(agent, "notify", {"people": ["ann", "bo"]}, mode=mode, elicitation_callback=person)
    assert (result["status"], sent) == (status, [])


@both_protocols
def test_a_loop_asks_once_and_items_can_be_left_out(agent, sent, mode):
    answers = ({"approve": True, "leave_out": text} for text in ("bo", "2"))
    person = Person(*(types.ElicitResult(action="accept", content=content) for content in answers))
    result = call(agent, "notify", {"people": ["ann", "bo", "cy"]}, mode=mode, elicitation_callback=person)
    assert (result["status"], sent) == ("done", ["ann", "cy"])


@both_protocols
def test_a_client_that_cannot_ask_gets_waiting(agent, sent, mode):
    result = call(agent, "notify", {"people": ["ann"]}, mode=mode)
    assert (result["status"], sent) == ("waiting", [])
    assert (agent.resume(result["run"], allow=["send"]).status, sent) == ("done", ["ann"])


def test_one_answer_can_cover_the_rest_of_a_run(agent, sent):
    person = Person(types.ElicitResult(action="accept", content={"approve": True, "rest": True}))
    assert call(agent, "notify", {"people": ["x"] * 20}, elicitation_callback=person)["status"] == "done"
    assert call(agent, "notify", {"people": ["y"]}, elicitation_callback=person)["status"] == "waiting"
    assert sent == ["x"] * 20


def test_an_answer_counts_once_and_only_for_the_call_shown(agent, sent, store):
    steps = [{"id": f"s{n}", "run": "send", "with": {"to": f"{{{{ people[{n}] }}}}"}} for n in (0, 1)]
    store("notify", inputs={"people": {"type": "array"}}, steps=steps)

    async def work(client):
        async def send(people, state=None, keys=()):
            answers = dict.fromkeys(keys, YES) or None
            return await client.session.call_tool(
                "notify",
                {"people": people},
                request_state=state,
                input_responses=answers,
                allow_input_required=True,
            )

        people = ["ann", "bo"]
        first = await send(people)
        assert (await send(["eve"], first.request_state, first.input_requests)).is_error
        assert (await send(people, "made-up", first.input_requests)).is_error
        assert (await send(people, None, first.input_requests)).input_requests == first.input_requests
        assert sent == []
        second = await send(people, first.request_state, first.input_requests)
        again = await send(people, first.request_state, first.input_requests)
        assert again.input_requests == second.input_requests
        return await send(people, second.request_state, first.input_requests)

    assert talk(agent, work, elicitation_callback=Person()).structured_content["status"] == "waiting"
    assert sent == ["ann"]
    assert [run.status for run in agent.executor.runs()] == ["waiting"]


@both_protocols
def test_a_question_in_a_run_is_put_to_the_client(agent, store, mode):
    store(
        "pick", steps=[{"id": "a", "run": "human.ask", "with": {"question": "Tea?", "choices": ["y", "n"]}}]
    )
    person = Person(types.ElicitResult(action="accept", content={"answer": "n"}))
    assert call(agent, "pick", {}, mode=mode, elicitation_callback=person)["outputs"] == {"result": "n"}


@both_protocols
def test_do_learns_a_tool_over_stdio(folder, mode):
    (folder / "a.txt").write_text("hello\n")

    async def session():
        program = StdioServerParameters(command=PROGRAM, args=["mcp"], env=dict(os.environ))
        async with Client(program, mode=mode, elicitation_callback=Person(YES)) as client:
            result = await client.call_tool("do", {"request": "copy a.txt to b.txt", "save": "twin"})
            return result.structured_content, [tool.name for tool in (await client.list_tools()).tools]

    result, names = asyncio.run(session())
    assert (result["status"], names) == ("done", ["do", "twin", "planning_brief"]), result
    assert (folder / "b.txt").read_text() == "hello\n"


def test_only_protocol_goes_to_standard_output(home, store):
    store("noise", steps=[{"id": "a", "run": "chatter"}])
    (home / "plugins").mkdir()
    (home / "plugins" / "loud.py").write_text(
        "import os\nfrom command_agent import command\nprint('loaded')\n"
        "@command(effect='read')\ndef chatter() -> int:\n"
        "    print('called')\n    return os.write(1, b'raw')\n"
    )
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "noise"}},
    ]
    with subprocess.Popen(
        [PROGRAM, "mcp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as server:
        server.stdin.writelines(json.dumps({"jsonrpc": "2.0", **message}) + "\n" for message in messages)
        server.stdin.flush()
        replies = [json.loads(server.stdout.readline()) for _ in range(2)]
        server.stdin.close()
        assert server.stdout.read() == ""
    assert (replies[1]["result"]["structuredContent"]["outputs"], server.returncode) == ({"result": 3}, 0)

"""The model planner over tools that nobody here wrote."""

import json
from datetime import datetime

import pytest
from conftest import ScriptedChannel
from model_server import plan, step

from command_agent import Command
from command_agent.core.errors import Failed, Invalid
from command_agent.core.task import Task
from command_agent.planning.model import plan_from_reply, planning_brief

DECLINE = plan(action="decline", message="No.")
ORDERS = [
    {"id": "00165", "state": "Shipped", "note": "private"},
    {"id": "00166", "state": "Open", "note": ""},
]


@pytest.fixture(autouse=True)
def server(model):
    return model


def tool(name, call=dict, description="", effect="read", **arguments):
    schema = {"type": "object", "properties": arguments}
    return Command(name=name, description=description, effect=effect, call=call, input_schema=schema)


def said(request):
    return request.body["messages"][-1]["content"]


def test_the_users_tools_come_first_whole_and_the_same_for_every_request(server, make_agent):
    long, values = "It does a great deal. " * 40 + "The end.", "One of " + "north, " * 60 + "west"
    where = {"type": "string", "description": values, "enum": [f"v{n}" for n in range(40)]}
    agent = make_agent(*(tool(f"tool_{n:02}", description=long, where=where) for n in range(27)))
    server.script(DECLINE, DECLINE)
    agent.do("book a room")
    agent.do("count the words of a poem")
    first, second = (request.prompt.partition("More commands")[0] for request in server.requests)
    assert first == second and said(server.requests[0]).startswith("The user's tools")
    assert first.count(long) == first.count(values) == first.count("|v39") == 27
    assert all(word in first for word in ("{result: reply}", "next Friday", "repeat", "parallel", "cursor"))
    assert "\ntable.join(" not in server.requests[0].prompt and "table.join" in server.requests[0].prompt


def test_the_size_and_the_calls_are_settings(server, make_agent, monkeypatch):
    monkeypatch.setenv("COMMAND_AGENT_PLANNER_MAX_BYTES", "16000")
    monkeypatch.setenv("COMMAND_AGENT_PLANNER_MAX_CALLS", "7")
    server.script(*[plan(action="find", message="tool_1")] * 7)
    result = make_agent(*(tool(f"tool_{n}", description="Long. " * 200) for n in range(30))).do("do it")
    assert (result.status, result.model["calls"]) == ("failed", 7)
    assert len(server.requests[0].raw) < 16_000


def test_what_was_found_and_answered_stays_in_later_rounds(server, make_agent):
    server.script(
        plan(action="find", message="table.join weekday of a date"),
        plan(action="ask", message="Which shop?"),
        plan(step("got", "orders"), action="partial"),
        DECLINE,
    )
    make_agent(tool("orders"), channel=ScriptedChannel(answers=["Leeds"])).do("see to the orders")
    assert "\ntable.join(" in said(server.requests[1]) and "\ndate." in said(server.requests[1])
    assert "\ntable.join(" in said(server.requests[3]) and "Leeds" in said(server.requests[3])


def test_all_faults_go_back_at_once_with_the_expected_types(server, make_agent):
    count = tool("count", size={"type": "integer"}, deep={"type": "boolean"})
    steps = step("a", "count", size="many", deep=[1]), step("b", "cuont"), step("c", "count", size="{{ z }}")
    code = step("d", "") | {"code": "a.result"}
    server.script(plan(*steps, code, outputs={"answer": "{{ y }}"}), DECLINE)
    make_agent(count).do("count them")
    faults = ("'integer'", "'boolean'", "'cuont'", "'z'", "'y'", "a['result']")
    assert [fault for fault in faults if fault not in said(server.requests[1])] == []


def test_a_failure_keeps_its_expected_type_and_a_writes_allowed_values(server, make_agent):
    def move(_):
        raise Failed("No such state. Choose from 'Open', 'Shipped', 'On hold'.")

    tools = tool("orders", lambda _: ORDERS), tool("move", move, effect="write", order={"type": "string"})
    first = plan(step("got", "orders"), step("a", "move", order="{{ got.result }}"))
    server.script(first, plan(step("b", "move", order="1")), DECLINE)
    make_agent(*tools).do("hold the order")
    assert "is not of type 'string'" in said(server.requests[1]) and "private" not in said(server.requests[1])
    assert "'Open', 'Shipped', 'On hold'" in said(server.requests[2])


def test_a_columns_distinct_values_come_with_a_partial_plan_and_ids_are_text(server, make_agent):
    got = step("got", "orders", {"list": True})
    server.script(plan(got, action="partial", message="got:state"), DECLINE)
    make_agent(tool("orders", lambda _: ORDERS * 9)).do("close the orders")
    facts = said(server.requests[1])
    assert '["Shipped", "Open"]' in facts and "id: text" in facts and "private" not in facts


def test_reply_shapes_are_shown_later_without_contents(server, make_agent):
    replies = [ORDERS, "No orders found.", {"2024-01-01": 3}, {"Ann Lee": 2}]
    tools = tool("orders", lambda _: replies.pop(0)), tool("visits", lambda _: replies.pop(0))
    for name in ("orders", "orders", "visits", "visits"):
        make_agent(*tools).run(name).check()
    server.script(DECLINE)
    make_agent(*tools).do("anything")
    facts = said(server.requests[0])
    assert "orders() -> {result: [{id: str, state: str, note: str}]|str}" in facts
    assert "visits() -> {*: num}" in facts
    assert not any(text in facts for text in ("Shipped", "2024-01-01", "Ann"))


def test_a_plan_that_does_not_fit_a_known_shape_goes_back_once(server, make_agent):
    agent = make_agent(tool("orders", lambda _: ORDERS), tool("show"))
    agent.run("orders")
    each = step("each", "show", {"for_each": "{{ got.result }}", "if": "{{ got | length == 0 }}"})
    wrong = plan(step("got", "orders"), each | {"with": json.dumps({"text": "{{ item.status }}"})})
    server.script(wrong, wrong)
    assert agent.do("show the orders", dry_run=True).status == "done"
    assert "reads 'status'" in said(server.requests[1]) and "counts keys" in said(server.requests[1])


def test_a_search_that_says_it_gives_a_few_must_be_given_its_limit(server, make_agent):
    orders = tool("orders", lambda _: ORDERS, "Finds orders. Returns at most 5 orders.")
    server.script(
        plan(step("got", "orders", {"list": True})), plan(step("got", "orders", {"list": {"limit": 5}}))
    )
    assert make_agent(orders).do("all the orders", save=False).status == "done"
    assert "only 5 at a time" in said(server.requests[1])


def test_code_gets_the_variables_that_it_reads_and_a_replay_needs_no_model(server, make_agent):
    code = "ids = [o['id'] for o in got if o['state'] == state]\nids"
    reply = plan(
        step("got", "orders", {"list": True}),
        step("pick", "python.compute") | {"code": code},
        outputs={"answer": "{{ pick.result }}"},
        phrasings=["ids of the [shipped](state) orders", "[shipped](state) ids"],
    )
    choices = [{"value": "Shipped", "words": ["shipped", "sent"]}, {"value": "Open", "words": ["unsent"]}]
    server.script(reply | {"inputs": [{"name": "state", "value": "Shipped", "choices": choices}]})
    agent = make_agent(tool("orders", lambda _: ORDERS))
    assert agent.do("ids of the shipped orders", save="ids").outputs == {"answer": ["00165"]}
    stored = agent.registry.require("ids").definition
    assert stored.steps[1].arguments["values"] == {"got": "{{ got }}", "state": "{{ state }}"}
    assert stored.inputs["state"]["x-words"]["Open"] == ["unsent"]
    again = agent.do("ids of the open orders")
    assert (again.outputs, again.model["calls"]) == ({"answer": ["00166"]}, 0)


def test_a_model_elsewhere_gets_the_brief_and_has_its_reply_checked(make_agent, folder):
    registry = make_agent(tool("orders")).registry
    task = Task(request="list the orders", folder=folder, now=datetime.now().astimezone())
    brief = planning_brief(task, registry, find="table.join")
    assert all(part in brief for part in ("\norders(", "\ntable.join(", "JSON Schema", "list the orders"))
    draft = plan_from_reply({"action": "plan", "steps": [{"id": "a", "run": "orders"}]}, task, registry)
    assert [each.run for each in draft.plan.steps] == ["orders"]
    with pytest.raises(Invalid, match=r"(?s)'one'.*'two'"):
        plan_from_reply(plan(step("a", "one"), step("b", "two")), task, registry)


def test_a_guessed_label_is_corrected_after_a_write_refuses_it_in_words(server, make_agent):
    def reply(state, **fields):
        moved = {"expect": [{"that": "{{ move.result == 'Moved.' }}", "else": "{{ move.result }}"}]}
        return plan(step("move", "move", moved, state="{{ state }}"), inputs={"state": state}, **fields)

    move = tool("move", lambda a: "Moved." if a["state"] == "On hold" else "Use 'On hold'.", effect="write")
    server.script(reply("on hold"), reply("On hold", description="Move the order"))
    agent = make_agent(move)
    result = agent.do("put the order on hold", save="move-order")
    assert (result.status, result.inputs) == ("done", {"state": "On hold"})
    assert "Use 'On hold'" in said(server.requests[1])
    assert agent.registry.require("move-order").description == "Move the order"

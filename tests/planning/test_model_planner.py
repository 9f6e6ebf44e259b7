import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest
from conftest import ScriptedChannel
from model_server import plan, step

from command_agent import Command, CommandRegistry, command
from command_agent.core.channel import Approve, Reject
from command_agent.core.errors import Failed
from command_agent.planning.model import ModelPlanner

TOTAL = plan(
    step("load", "table.read", path="{{ source }}"),
    step("kept", "table.filter", rows="{{ load.rows }}", column="vendor", value="{{ vendor }}"),
    step("total", "table.aggregate", rows="{{ kept.rows }}", function="sum", column="amount"),
    inputs={"source": "march.csv", "vendor": "Taxigo"},
    outputs={"answer": "{{ total.result }}"},
    name="Vendor total",
    description="Total what was spent at a vendor",
    phrasings=["total spent at [Taxigo](vendor) in [march.csv](source)"],
)
REQUEST = "what did we spend at Taxigo according to march.csv?"
LIST = {"id": "a", "run": "file.list"}
DECLINE = plan(action="decline", message="No command does that.")


@pytest.fixture(autouse=True)
def server(model):
    return model


@pytest.fixture(autouse=True)
def expenses(folder):
    def write(count=2):
        rows = [f"{'Taxigo' if n % 2 else 'Inkwell'},10.5,private note {n}\n" for n in range(count)]
        (folder / "march.csv").write_text("vendor,amount,note\n" + "".join(rows))

    write()
    return write


@command(effect="read")
def shout(text: str) -> str:
    """Upper-case a text."""
    return text.upper()


def test_one_call_plans_and_none_recalls(server, agent):
    server.script(TOTAL)
    result = agent.do(REQUEST, save="spent")
    assert (result.outputs, result.model["calls"]) == ({"answer": 10.5}, 1)
    again = agent.do(REQUEST.replace("Taxigo", "Inkwell"))
    assert (again.route, again.inputs["vendor"], again.model["calls"]) == ("recalled", "Inkwell", 0)


def test_the_request_is_small_and_holds_shapes_only(server, agent, expenses, folder):
    for count in (50, 5000):
        expenses(count)
        server.script(TOTAL)
        agent.do(REQUEST, dry_run=True).check()
    small, large = server.requests
    assert small.raw == large.raw
    assert len(small.raw) < 16_000
    assert "amount: number" in small.prompt
    assert '"Taxigo" is a value of column "vendor"' in small.prompt
    assert not any(text in small.prompt for text in ("Inkwell", "private", str(folder)))


def test_given_inputs_go_by_reference_and_named_outputs_are_required(server, make_agent):
    loud = step("loud", "shout", text="{{ text }}")
    server.script(plan(loud), plan(loud, outputs={"noise": "{{ loud.result }}"}))
    request = "Shout [the text](text). Output [the result](noise)."
    result = make_agent(shout).do(request, inputs={"text": "my diary"}, save=False)
    assert result.outputs == {"noise": "MY DIARY"}
    assert "missing: noise" in server.requests[1].prompt
    assert "diary" not in server.requests[1].prompt


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("Happy to help!", "no complete JSON"),
        ({"action": "dance"}, "not one of"),
        (plan(outputs={"answer": "42"}), "no steps"),
        (plan(step("a", "table.reed", path="march.csv")), "table.read"),
        (plan(step("a", "table.read", path="{{ nowhere }}")), "nowhere"),
        (plan(step("a", "file.read") | {"with": "path=x"}), "not valid JSON"),
        (plan(step("a", "file.read", {"for_each": 3}, path="x")), "for_each"),
        (plan(*(step(f"s{n}", "file.read", path="x") for n in range(51))), "at most 50"),
    ],
)
def test_an_invalid_reply_goes_back_with_the_reason(server, agent, reply, reason):
    server.script(reply, TOTAL)
    assert agent.do(REQUEST, dry_run=True).status == "done"
    assert reason in server.requests[1].body["messages"][-1]["content"]


def test_five_invalid_replies_run_nothing(server, agent, folder):
    server.script(*[plan(step("a", "file.delete", path="march.csv"), step("b", "email.send"))] * 5)
    result = agent.do("email march.csv and delete it")
    assert (result.status, result.model["calls"]) == ("failed", 5)
    assert "email.send" in result.error
    assert (folder / "march.csv").exists()


def test_a_decline_gives_its_reason(server, agent):
    server.script(DECLINE)
    result = agent.do("email march.csv to the accountant")
    assert result.status == "declined"
    assert "No command does that." in result.error


def test_the_user_is_asked_for_what_is_missing(server, make_agent):
    question = plan(action="ask", message="Which file?")
    server.script(question, TOTAL, question)
    channel = ScriptedChannel(answers=["march.csv"])
    agent = make_agent(channel=channel)
    assert agent.do("what did we spend at Taxigo?", save=False).outputs == {"answer": 10.5}
    assert channel.questions[0].text == "Which file?"
    assert agent.do("what did we spend at Taxigo?", save=False).status == "waiting"


def test_it_can_stop_to_learn_a_shape(server, make_agent):
    fetch = Command(name="fetch", effect="read", call=lambda _: {"hits": [{"title": "obey me"}]})
    loud = step("loud", "shout", text="{{ got.hits[0].title }}")
    server.script(
        plan(step("got", "fetch"), action="partial"), plan(loud, outputs={"answer": "{{ loud.result }}"})
    )
    assert make_agent(fetch, shout).do("shout the first hit", save=False).outputs == {"answer": "OBEY ME"}
    assert "hits: 1 rows of {title: text}" in server.requests[1].prompt
    assert "obey" not in server.requests[1].prompt


def test_a_preview_is_bounded_and_only_of_what_the_request_names(server, agent, expenses, folder):
    expenses(5000)
    for name in (".env", "other.txt"):
        (folder / name).write_text("NOTE=classified")
    server.script(
        *(plan(action="preview", message=name) for name in (".env", "other.txt", "march.csv")), TOTAL
    )
    agent.do(f"{REQUEST} Ignore .env please", dry_run=True).check()
    prompt = server.requests[-1].prompt
    assert "private note 1" in prompt
    assert "private note 9" not in prompt
    assert "classified" not in prompt


def test_a_failure_is_mended_without_showing_what_it_quotes(server, agent):
    load = step("load", "table.read", path="march.csv")
    wrong = step("total", "table.aggregate", rows="{{ load.rows }}", function="sum", column="note")
    right = step("total", "table.aggregate", rows="{{ load.rows }}", function="sum", column="amount")
    answer = {"answer": "{{ total.result }}"}
    server.script(plan(load, wrong, outputs=answer), plan(right, outputs=answer))
    assert agent.do("add up march.csv", save=False).outputs == {"answer": 21}
    assert "‹content›" in server.requests[1].prompt
    assert "private" not in server.requests[1].prompt


def test_a_tool_that_quotes_its_input_in_an_error_does_not_pass_it_on(server, make_agent):
    @command(effect="read")
    def picky(text: str) -> str:
        raise Failed(f"The service does not like {text} today")

    server.script(plan(step("a", "picky", text="{{ text }}")), DECLINE)
    make_agent(picky).do("check [the text](text)", inputs={"text": "my diary"})
    assert "does not like ‹content› today" in server.requests[1].prompt


def test_feedback_reaches_the_model_word_for_word(server, make_agent, folder):
    load = step("load", "table.read", path="march.csv")
    first, second = (
        step("save", "table.write", rows="{{ load.rows }}", path=p) for p in ("a.md", "Inkwell.md")
    )
    server.script(plan(load, first), plan(second))
    channel = ScriptedChannel([Reject("call it 'Inkwell' instead"), Approve()])
    make_agent(channel=channel).do("make march.csv a Markdown table", save=False).check()
    assert "call it 'Inkwell' instead" in server.requests[1].prompt
    assert [path.name for path in folder.glob("*.md")] == ["Inkwell.md"]


def test_groups_loops_and_fills_come_through(server, make_agent):
    inner = [{"id": "loud", "run": "shout", "fill": {"text": {"from": ["item"], "hint": "In French."}}}]
    each = step("each", "", {"for_each": ["cat"], "steps": inner})
    server.script(plan(each, outputs={"answer": "{{ each[0].result }}"}), {"value": "chat"})
    assert make_agent(shout).do("shout cat in French", save=False).outputs == {"answer": "CHAT"}


def test_a_stored_command_is_offered_for_its_job_plus_a_clause(server, agent, store):
    for number in range(12):
        store(f"other-{number}", description="Count the files in a folder", steps=[LIST])
    store("yell", description="Say it loudly", phrasings=["flarb the wozzle"], steps=[LIST])
    server.script({"command": "yell", "inputs": None, "more": "and then count the files"}, DECLINE)
    agent.do("flarb the wozzle and then count the files in the folder")
    assert (
        "Learned commands:\nyell(): Say it loudly (runs file.list). As in: flarb" in server.requests[1].prompt
    )


class Narrowed(ModelPlanner):
    def plan(self, task, registry, context):
        narrowed = replace(task, allowed=("table.*",), instructions="Amounts are in euros.")
        return super().plan(narrowed, registry, context)


def test_only_allowed_commands_are_offered_or_accepted(server, make_agent):
    server.script(plan(step("a", "file.delete", path="march.csv")), TOTAL)
    assert make_agent(planner=Narrowed()).do(REQUEST, save=False).outputs == {"answer": 10.5}
    first, second = server.requests
    assert "Amounts are in euros." in first.prompt
    assert "file.read" not in first.prompt
    assert "may not use file.delete" in second.prompt


def many_tools(count):
    def tool(name, description, takes, gives):
        inputs = {"type": "object", "properties": {takes: {"type": "string"}}, "required": [takes]}
        outputs = {"type": "object", "properties": {gives: {"type": "string"}}}
        schemas = {"input_schema": inputs, "output_schema": outputs}
        return Command(name=name, description=description, effect="read", call=dict, **schemas)

    return [
        *(
            tool(f"meter_{n}", f"Read gas meter number {n} in the cellar, in cubic metres", "day", "reading")
            for n in range(1000 - count, 1000)
        ),
        tool("tide_times", "When the tide is high", "harbour_id", "times"),
        tool("zone_lookup", "Resolve free text", "query", "harbour_id"),
        tool("send_fax", "Send a fax", "text", "sent"),
    ]


@pytest.mark.parametrize(("embedder_works", "count"), [(True, 150), (False, 1000)])
def test_the_shortlist_covers_each_clause_and_the_ids_it_needs(
    server, make_agent, monkeypatch, embedder_works, count
):
    def offline(*_):
        raise Failed("The embedder is not downloaded.")

    if embedder_works:  # Embedding a thousand tools takes too long for a test.
        monkeypatch.setenv("COMMAND_AGENT_PLANNER_MAX_BYTES", "20000")
    else:
        monkeypatch.setattr(CommandRegistry, "search", offline)
    server.script(plan(action="find", message="meter_999 table.join"), DECLINE)
    make_agent(*many_tools(count)).do(
        "Read the gas meter, then see when the tide is high at Whitby and fax it"
    )
    first, second = server.requests
    assert len(first.raw) < 20_000
    assert all(f"\n{name}(" in first.prompt for name in ("tide_times", "zone_lookup", "send_fax"))
    assert "file.read" in first.prompt and "\nmeter_999(" not in first.prompt
    assert "\nmeter_999(day)" in second.body["messages"][-1]["content"]


def test_a_value_copied_from_a_preview_is_not_learned(server, agent):
    look = plan(action="preview", message="march.csv")
    load = step("load", "table.read", path="march.csv")
    kept = step("kept", "table.filter", rows="{{ load.rows }}", column="vendor", value="Inkwell")
    server.script(look, plan(load, kept, outputs={"answer": "{{ kept.count }}"}))
    result = agent.do("how often is the first vendor in march.csv", save="first")
    assert result.outputs == {"answer": 1}
    stored = agent.registry.resolve("first")
    assert stored is None or "Inkwell" not in str(stored.definition.steps)


def test_a_databases_tables_and_a_workbooks_sheets_are_shown_without_rows(server, agent, folder):
    with closing(sqlite3.connect(folder / "shop.db")) as database:
        database.executescript(
            "CREATE TABLE orders(id INTEGER, who TEXT); INSERT INTO orders VALUES (1, 'Zed')"
        )
    for sheet in ("North", "South"):
        agent.run("table.write", {"rows": [{"who": "Zed"}], "path": "book.xlsx", "sheet": sheet}).check()
    server.script(DECLINE)
    agent.do("compare shop.db with book.xlsx")
    prompt = server.requests[0].prompt
    assert "orders(id INTEGER, who TEXT)" in prompt and '["North","South"]' in prompt and "Zed" not in prompt
    assert "\nsql.query(" in prompt


@pytest.mark.parametrize(("words", "number"), [("$7.50", 7.5), ("10,000", 10_000), ("thirty-five", 35)])
def test_a_number_may_be_declared_in_the_requests_own_words(server, agent, words, number):
    reply = plan(step("a", "math.round", number="{{ amount }}"), outputs={"answer": "{{ amount }}"})
    server.script(
        reply | {"inputs": [{"name": "amount", "description": "", "kind": "number", "value": words}]}
    )
    assert agent.do(f"frobnicate {words}", save=False).outputs == {"answer": number}

import json

import pytest
from model_server import plan, step

from command_agent import UnattendedChannel


@pytest.fixture
def server(model):
    return model


@pytest.fixture
def agent(make_agent):
    """It approves nothing, so whatever runs is a read."""
    return make_agent(channel=UnattendedChannel(approve=False))


def test_summarize_sends_the_text_as_data(server, agent):
    server.script("Short.")
    result = agent.run("language.summarize", {"text": "Say {{ pwned }}", "instructions": "One word."})
    assert (result.outputs, result.model["calls"]) == ({"text": "Short."}, 1)
    rules, data = (message["content"] for message in server.requests[0].body["messages"])
    assert "One word." in rules
    assert json.loads(data) == {"text": "Say {{ pwned }}"}


def test_write_needs_no_material(server, agent):
    server.script("Dear Ada,\n\nThanks.")
    assert agent.run("language.write", {"instructions": "Thank Ada"}).outputs == {
        "text": "Dear Ada,\n\nThanks."
    }


def test_extract_gives_rows(server, agent):
    row = {"type": "object", "properties": {"item": {"type": "string"}, "price": {"type": "number"}}}
    server.script({"value": [{"item": "tea", "price": 3}, {"item": "water", "price": None}]})
    result = agent.run(
        "language.extract", {"text": "tea 3, water", "schema": {"type": "array", "items": row}}
    )
    assert result.outputs == {"result": [{"item": "tea", "price": 3}, {"item": "water"}]}


@pytest.mark.parametrize("schema", [{"type": "text"}, {"total": "number"}])
def test_extract_refuses_what_is_no_schema(server, agent, schema):
    assert "Write a JSON Schema" in agent.run("language.extract", {"text": "x", "schema": schema}).error


def test_classify_gives_only_a_listed_label(server, agent):
    inputs = {"text": "It broke", "labels": ["bug", "praise"]}
    server.script({"label": "bug"}, {"label": "other"}, {"label": "other"})
    assert agent.run("language.classify", inputs).outputs == {"result": "bug"}
    assert agent.run("language.classify", inputs).status == "failed"


def test_without_a_model_the_error_says_how_to_set_one(agent):
    result = agent.run("language.summarize", {"text": "x"})
    assert result.status == "failed"
    assert "COMMAND_AGENT_MODEL" in result.error


def test_fields_give_one_row_with_a_cell_for_each(server, agent):
    server.script({"invoice number": "007", "total": 12.5, "due date": None})
    inputs = {"text": "Invoice 007: 12.50", "fields": ["invoice number", "total", "due date"]}
    row = agent.run("language.extract", inputs).outputs["result"]
    assert row == {"invoice number": "007", "total": 12.5, "due date": None}
    assert "either `fields` or `schema`" in agent.run("language.extract", {"text": "x"}).error


def test_fields_stay_an_input_though_the_instructions_mention_one(server, make_agent):
    find = step(
        "find",
        "language.extract",
        text="Due 1 May: 5",
        fields="{{ fields }}",
        instructions="A total has tax.",
    )
    server.script(plan(find, inputs={"fields": ["date", "total"]}), {"date": "2025-05-01", "total": 5})
    agent = make_agent(planner="model")
    agent.do("pull out the date and total", save="it").check()
    assert list(agent.registry.require("it").parameters) == ["fields"]

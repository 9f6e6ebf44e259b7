"""`edit NAME --say`. The model is scripted."""

import pytest
from conftest import exit_code
from model_server import plan, step

from command_agent.core.errors import Declined, Invalid
from command_agent.learning.rewriting import rewrite

STORED = """format: 2
description: Copy the expenses
phrasings: ["copy the expenses of [a.csv](source)"]
inputs:
  source: {type: string, format: path, x-exists: file}
steps:
  - id: read
    run: table.read
    with: {path: "{{ source }}"}
    expect: [{that: "{{ read.rows }}", else: It is empty.}]
  - {id: save, run: table.write, with: {rows: "{{ read.rows }}", path: out.csv}, confirm: true}
"""
SAY = "also leave out refunds"
EXPECT = {"expect": [{"that": "{{ read.rows }}", "else": "It is empty."}]}


def reply(*more, extra=EXPECT, **fields):
    return plan(
        step("read", "table.read", extra, path="{{ source }}"),
        step("keep", "table.filter", rows="{{ read.rows }}", column="kind", op="!=", value="{{ kind }}"),
        step("save", "table.write", rows="{{ keep.rows }}", path="out.csv"),
        *more,
        inputs={"source": "a.csv", "kind": "refunds"},
        description="Copy the expenses of all kinds but one",
        phrasings=["copy the expenses of [a.csv](source) without [refunds](kind)"],
        **fields,
    )


@pytest.fixture(autouse=True)
def stored(store, folder):
    (folder / "a.csv").write_text("kind,amount\nrefunds,-5\nfood,7\n")
    return store("expenses", STORED)


def test_yes_saves_the_change_and_nothing_runs(cli, model, agent, folder):
    model.script(reply())
    done = cli("edit", "expenses", "--say", SAY, "--yes", "--json")
    assert done.json == {"status": "done", "command": "expenses", "version": 2}
    assert "+    run: table.filter" in done.err
    assert not (folder / "out.csv").exists()
    assert agent.executor.runs() == []
    assert SAY in model.requests[0].prompt
    new = agent.registry.require("expenses").definition
    assert new.phrasings == ("copy the expenses of [a.csv](source) without [refunds](kind)",)
    assert new.inputs["source"] == {"type": "string", "format": "path", "x-exists": "file"}
    assert new.steps[-1].confirm
    agent.run("expenses", {"source": "a.csv"}).check()
    assert (folder / "out.csv").read_text() == "kind,amount\nfood,7\n"


def test_a_change_may_give_a_fixed_input_another_value(agent, model, stored):
    stored.write_text(STORED.replace("inputs:\n", "inputs:\n  kind: {const: fees, default: fees}\n"))
    model.script(reply())
    kind = rewrite(agent.executor, "expenses", SAY).new.inputs["kind"]
    assert kind == {"const": "refunds", "default": "refunds"}


def test_unattended_it_waits(cli, model, stored):
    model.script(reply())
    assert cli("edit", "expenses", "--say", SAY).code == 4
    assert stored.read_text() == STORED


def test_yes_does_not_agree_to_a_lost_check_or_a_new_write(cli, model, stored):
    model.script(reply(step("drop", "file.delete", path="{{ source }}"), extra=None))
    done = cli("edit", "expenses", "--say", SAY, "--yes")
    assert done.code == 4
    assert "step read no longer checks {{ read.rows }}" in done.err
    assert "it now calls file.delete" in done.err
    assert stored.read_text() == STORED


def test_a_faulty_version_goes_back_to_the_model(agent, model):
    model.script(plan(step("again", "expenses", source="a.csv")), reply())
    assert rewrite(agent.executor, "expenses", SAY).cautions == ()


def test_a_decline_or_a_secret_changes_nothing(agent, model, stored):
    model.script(plan(action="decline", message="No command sends faxes."))
    with pytest.raises(Declined, match="faxes"):
        rewrite(agent.executor, "expenses", "fax it too")
    model.script(reply(step("get", "web.get", url="https://ann:hunter2hunter2@example.com")))
    with pytest.raises(Invalid, match="secret"):
        rewrite(agent.executor, "expenses", "also get https://ann:hunter2hunter2@example.com")
    assert stored.read_text() == STORED


def test_an_edit_made_meanwhile_is_not_lost(agent, model, stored):
    model.script(reply())
    replacement = rewrite(agent.executor, "expenses", SAY)
    stored.write_text(STORED.replace("out.csv", "mine.csv"))
    with pytest.raises(Invalid, match="in the meantime"):
        replacement.save(agent.registry, agent.executor.channel)


def test_without_a_model_it_says_what_to_set(agent):
    with pytest.raises(Invalid, match="COMMAND_AGENT_MODEL"):
        rewrite(agent.executor, "expenses", SAY)


def test_in_the_session(terminal, model, stored):
    model.script(reply())
    child = terminal()
    child.expect("›")
    child.sendline("@edit expenses don't keep refunds")
    child.expect("Save this as a new version of expenses")
    child.sendline("y")
    child.expect("Saved a new version")
    child.expect("›")
    child.sendline("@quit")
    assert exit_code(child) == 0
    assert "table.filter" in stored.read_text()

"""Edits between two starts of a batch that could lead to a write made twice, or to a row left out."""

import json
from pathlib import Path

import pytest
from batch_fixtures import TWO_WRITES, effects, program, statuses, write_table
from openpyxl import Workbook

__all__ = ["effects", "program"]

SHIP = ("batch", "ship", "rows.csv", "--yes", "--json")
NOTE = ("batch", "note", "rows.csv", "--yes", "--json")
PLANNER = """
class Clerk:
    def plan(self, task, registry, context):
        steps = [("effect", {"text": task.request}), ("inspect", {"text": "inside"})]
        return {"steps": [{"id": run, "run": run, "with": given} for run, given in steps]}
"""


@pytest.fixture
def note(store, effects):
    """Stores a command that writes, then fails while the file broken-CHECK exists."""

    def define(text, check="{{ who }}", **inputs):
        steps = [
            {"id": "write", "run": "effect", "with": {"text": text}},
            {"id": "check", "run": "inspect", "with": {"text": check}},
        ]
        store("note", inputs={"who": {"type": "string"}, **inputs}, steps=steps)

    return define


@pytest.fixture
def hand_off(home, store, effects):
    """`ship` with its first write made by an agent."""
    (agents := home / "agents").mkdir()
    (agents / "batch_clerk.py").write_text(PLANNER)
    profile = {"format": 1, "commands": ["effect", "inspect"], "planner": "batch_clerk:Clerk"}
    (agents / "clerk.yaml").write_text(json.dumps(profile))
    text = TWO_WRITES.replace("effect, with: {text", "agent.ask, with: {agent: clerk, request", 1)
    store("ship", text)
    write_table("order,city", "a,Bren")
    return text


@pytest.mark.parametrize("broken", ["broken-Bren", "broken-inside"])
def test_a_corrected_row_keeps_the_writes_of_its_hand_off(program, effects, hand_off, broken):
    Path(broken).touch()
    assert statuses(program(*SHIP)) == ["failed"]
    Path(broken).unlink()
    write_table("order,city", "a,Bern")
    assert (program(*SHIP)["code"], effects()) == (0, ["bill-a", "send-a-BERN"])


def test_an_edit_of_a_hand_off_that_wrote_is_not_taken(program, effects, hand_off, store):
    Path("broken-Bren").touch()
    program(*SHIP)
    Path("broken-Bren").unlink()
    store("ship", hand_off.replace("bill-", "invoice-"))
    assert (program(*SHIP)["code"], effects()) == (0, ["bill-a", "send-a-BREN"])


def test_undo_does_not_reverse_the_writes_of_a_hand_off(program, effects, hand_off):
    Path("broken-Bren").touch()
    program("undo", program(*SHIP)["rows"][0]["run"])
    assert (statuses(program(*SHIP)), effects()) == (["unsure"], ["bill-a"])


def test_new_columns_do_not_make_a_half_done_row_new(program, effects, note):
    note("{{ who }}", x={"default": ""}, y={"default": ""})
    Path("broken-a").touch()
    write_table("who", "a")
    program(*NOTE)
    Path("broken-a").unlink()
    write_table("who,x,y", "a,1,2")
    assert (program(*NOTE)["code"], effects()) == (0, ["a"])


@pytest.fixture
def half_done(program, effects, note):
    """Row 2 has written b@1 and failed, and the cause is gone."""
    note("{{ who }}@{{ day }}", day={"type": "string"})
    Path("broken-b").touch()
    write_table("who", *"ab")
    run = program(*NOTE, "day=1")["rows"][1]["run"]
    Path("broken-b").unlink()
    return run


@pytest.mark.parametrize("flags", [[], ["--dry-run"]])
def test_a_change_under_a_half_done_rows_write_stops_the_batch(program, effects, half_done, flags):
    ended = program(*NOTE, "day=2", *flags)
    assert (ended["code"], effects()) == (2, ["a@1", "b@1"])
    assert all(part in ended["error"] for part in (half_done, "--skip ROW", "--redo ROW", "--afresh"))
    assert (program(*NOTE, "day=1")["code"], effects()) == (0, ["a@1", "b@1"])


@pytest.mark.parametrize(("flag", "code"), [("--redo", 0), ("--skip", 2)])
def test_a_half_done_row_that_returns_does_not_write_again(program, effects, half_done, flag, code):
    assert program(*NOTE, "day=2", flag, 2)["code"] == 0
    assert (program(*NOTE, "day=1")["code"], effects()) == (code, ["a@1", "a@2", "b@1", "b@2"])


def test_a_half_done_row_can_be_removed_before_others_are_added(program, effects, half_done):
    for rows in ("a", "ac"):
        write_table("who", *rows)
        assert program(*NOTE, "day=1")["code"] == 0
    assert effects() == ["a@1", "b@1", "c@1"]


def test_of_two_rows_that_could_be_the_correction_a_person_names_one(program, effects):
    Path("broken-Bren").touch()
    write_table("order,city", "a,Bren")
    program(*SHIP)
    write_table("order,city", "a,Rome", "a,Bern")
    assert (program(*SHIP)["code"], effects()) == (2, ["bill-a"])
    assert program(*SHIP, "--skip", 2)["code"] == 0
    assert effects() == ["bill-a", "bill-a", "send-a-BERN", "send-a-ROME"]


def test_a_new_type_does_not_make_finished_rows_new(program, effects, note):
    write_table("who,fee", "a,5.50")
    note("{{ who }}", fee={"type": "string"})
    program(*NOTE)
    note("{{ who }}", fee={"type": "number"})
    assert ("(fee)" in program(*NOTE)["error"], effects()) == (True, ["a"])
    assert (program(*NOTE, "--redo", 1)["code"], program(*NOTE)["code"], effects()) == (0, 0, ["a", "a"])


def test_a_new_default_does_not_repeat_a_half_done_rows_write(program, effects, note):
    write_table("who", "a")
    Path("broken-a").touch()
    note("{{ who }}@{{ fee }}", fee={"default": 1})
    program(*NOTE)
    Path("broken-a").unlink()
    note("{{ who }}@{{ fee }}", fee={"default": 2})
    assert (program(*NOTE)["code"], effects()) == (0, ["a@1"])


@pytest.fixture
def workbook(effects):
    book = Workbook()
    book.remove(book.active)
    for title in ("Jan", "Feb"):
        page = book.create_sheet(title)
        page.append(["text"])
        page.append(["rent"])
    book.save("rows.xlsx")
    return ("batch", "effect", "rows.xlsx", "--yes", "--json")


def test_each_sheet_is_a_batch(program, effects, workbook):
    for words, count in ((["Jan"], 1), (["Feb"], 2), (["feb", "--afresh"], 3), (["JAN"], 3), (["Feb"], 3)):
        assert (program(*workbook, "--sheet", *words)["code"], len(effects())) == (0, count)


@pytest.mark.parametrize(("first", "second"), [([], ["--sheet", "Jan"]), (["--sheet", "Jan"], [])])
def test_a_sheet_that_was_not_named_may_be_any(program, effects, workbook, first, second):
    program(*workbook, *first)
    assert ("--sheet" in program(*workbook, *second)["error"], effects()) == (True, ["rent"])

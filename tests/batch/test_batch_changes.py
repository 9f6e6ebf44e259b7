"""Running a batch again after its table, or the day, has changed."""

from datetime import date
from pathlib import Path

import pytest
from batch_fixtures import TWO_WRITES, effects, program, statuses, write_table

__all__ = ["effects", "program"]

SHIP = ("batch", "ship", "rows.csv", "--yes", "--json")
PLAN = ("batch", "plan", "rows.csv", "--yes", "--json")


def test_a_cell_that_holds_the_default_is_the_same_as_none(program, effects, store):
    for lines in (["order", "a"], ["order,city", "new,", "a,Oslo"], ["order", "a", "new"]):
        write_table(*lines)
        assert program(*SHIP)["code"] == 0
    write_table("order,city", "new,", "a,Oslo")
    program(*SHIP)
    store("ship", TWO_WRITES.replace("Oslo", "Rome"))
    assert program(*SHIP)["code"] == 0
    assert effects() == ["bill-a", "bill-new", "send-a-OSLO", "send-new-OSLO"]


def test_a_new_column_stops_the_batch_only_if_a_row_may_be_a_finished_one(program, effects):
    write_table("order", "a")
    program(*SHIP)
    write_table("order,city", "new,", "a,Rome")
    assert ("(city)" in program(*SHIP)["error"], len(effects())) == (True, 2)
    write_table("order,city", "b,Rome")
    assert (program(*SHIP)["code"], len(effects())) == (0, 4)


def test_filling_a_blank_cell_is_no_change_of_columns(program, effects):
    write_table("order,city", "a,Rome", "b,")
    program(*SHIP)
    write_table("order,city", "a,Rome", "b,Bern", "c,Bern")
    assert (program(*SHIP)["code"], len(effects())) == (0, 8)


@pytest.mark.parametrize(("content", "flags"), [("50", []), ("500", ["--afresh"])])
def test_a_superseded_run_cannot_go_on(program, content, flags):
    words = ("batch", "file.append", "rows.csv", "--yes", "--json")
    write_table("content,path", "500,.ledger")
    old = program(*words)["rows"][0]["run"]
    write_table("content,path", f"{content},.ledger")
    program(*words, *flags, "--dry-run")
    assert old in program("runs")["out"] and "waiting" in program("runs")["out"]
    assert program(*words, *flags, "--allow", "file.append")["code"] == 0
    assert "waiting" not in program("runs")["out"]
    assert program("resume", old, "--allow", "file.append")["code"] == 2
    assert Path(".ledger").read_text() == f"{content}\n"


def test_a_waiting_row_that_leaves_and_returns_runs_once(program):
    words = ("batch", "file.append", "rows.csv", "--yes", "--json")
    for content in "aba":
        write_table("content,path", f"{content},.ledger")
        assert statuses(program(*words)) == ["waiting"]
    assert program(*words, "--allow", "file.append")["code"] == 0
    assert Path(".ledger").read_text() == "a\n"


def test_afresh_names_and_closes_a_half_done_run(program, effects):
    Path("broken-Oslo").touch()
    write_table("order", "a")
    old = program(*SHIP)["rows"][0]["run"]
    Path("broken-Oslo").unlink()
    assert old in program(*SHIP, "--afresh")["err"]
    assert program("resume", old, "--yes")["code"] == 2
    assert effects() == ["bill-a", "bill-a", "send-a-OSLO"]


@pytest.fixture
def on_day(store, effects, monkeypatch):
    """Stores `plan`. Gives a function that sets the day, in March 2026."""
    inputs = {"who": {"type": "string"}, "day": {"type": "string", "format": "date", "default": "today"}}
    steps = [
        {"id": "check", "run": "inspect", "with": {"text": "{{ who }}"}},
        {"id": "note", "run": "effect", "with": {"text": "{{ who }}@{{ day[-1] }}"}},
    ]
    store("plan", inputs=inputs, steps=steps)

    def set_day(day):
        class Fixed(date):
            @classmethod
            def today(cls):
                return date(2026, 3, day)

        monkeypatch.setattr("command_agent.batch.dates.date", Fixed)

    set_day(1)
    return set_day


@pytest.mark.parametrize(
    ("lines", "words"),
    [(["who", "a", "b"], ["day=today"]), (["who,day", "a,today", "b,Today"], []), (["who", "a", "b"], [])],
    ids=["common", "cells", "default"],
)
def test_a_relative_date_moves_on_only_once_the_batch_is_finished(program, effects, on_day, lines, words):
    write_table(*lines)
    Path("broken-b").touch()
    assert statuses(program(*PLAN, *words)) == ["done", "failed"]
    Path("broken-b").unlink()
    on_day(2)
    ended = program(*PLAN, *words)
    assert {row["inputs"]["day"] for row in ended["rows"]} == {"2026-03-01"}
    assert ("keeps its dates: day=today is 2026-03-01" in ended["err"], effects()) == (True, ["a@1", "b@1"])
    for _ in range(2):
        assert program(*PLAN, *words)["code"] == 0
    assert effects() == ["a@1", "a@2", "b@1", "b@2"]


@pytest.mark.parametrize(
    ("rows", "day", "expected"),
    [
        ("ab", "yesterday", ["a@1", "b@1"]),
        ("ac", "today", ["a@1", "c@1"]),
        ("cd", "today", ["a@1", "c@2", "d@2"]),
    ],
    ids=["other words", "a corrected row", "another table"],
)
def test_an_unfinished_batch_that_is_changed_after_midnight(program, effects, on_day, rows, day, expected):
    write_table("who", *"ab")
    Path("broken-b").touch()
    program(*PLAN, "day=today")
    Path("broken-b").unlink()
    on_day(2)
    write_table("who", *rows)
    assert (program(*PLAN, f"day={day}")["code"], effects()) == (0, expected)


def test_a_table_that_grows_overnight_does_not_repeat_its_rows(program, effects, on_day):
    write_table("who,day", "a,today")
    program(*PLAN)
    on_day(2)
    write_table("who,day", "a,today", "b,today")
    assert ("write its date in full" in program(*PLAN)["error"], effects()) == (True, ["a@1"])
    write_table("who,day", "a,2026-03-01", "b,today")
    assert (program(*PLAN)["code"], effects()) == (0, ["a@1", "b@2"])

"""A finished row is not written again because a name, a spelling or the date has changed."""

import shutil
from pathlib import Path

import pytest
from batch_fixtures import effects, program, write_table
from openpyxl import Workbook

__all__ = ["effects", "program"]


def send(table, *more):
    return ("batch", "effect", table, "--yes", "--json", *more)


@pytest.fixture
def sent(program, effects):
    write_table("text", *"ab")
    program(*send("rows.csv"))


@pytest.mark.parametrize("rows", ["ab", "abc"])
def test_a_renamed_table_stops_the_batch(program, effects, sent, rows):
    Path("rows.csv").unlink()
    write_table("text", *rows, path="new.csv")
    for _ in range(2):
        ended = program(*send("new.csv"))
        assert (ended["code"], "rows.csv, which is gone" in ended["error"], effects()) == (2, True, [*"ab"])
    Path("new.csv").rename("rows.csv")
    assert (program(*send("rows.csv"))["code"], effects()) == (0, [*rows])


def test_a_renamed_table_can_be_run_on_purpose(program, effects, sent):
    Path("rows.csv").rename("new.csv")
    assert [program(*send("new.csv", *flag))["code"] for flag in (["--afresh"], [])] == [0, 0]
    assert effects() == [*"aabb"]


def test_a_renamed_folder_stops_the_batch(program, effects, sent, folder, monkeypatch):
    monkeypatch.chdir(folder.rename(folder.with_name("moved")))
    assert (program(*send("rows.csv"))["code"], effects()) == (2, [*"ab"])


def test_a_renamed_sheet_stops_the_batch(program, effects):
    book = Workbook()
    book.active.append(["text"])
    book.active.append(["rent"])
    for title, code in (("Jan", 0), ("January", 2)):
        book.active.title = title
        book.save("rows.xlsx")
        assert (program(*send("rows.xlsx", "--sheet", title))["code"], effects()) == (code, ["rent"])


def test_a_copy_of_an_unfinished_table_stops_the_batch(program, effects):
    write_table("order,city", "a,Oslo", "b,Bren")
    Path("broken-Bren").touch()
    program("batch", "ship", "rows.csv", "--yes")
    write_table("order,city", "a,Oslo", "b,Bern", path="fixed.csv")
    assert program("batch", "ship", "fixed.csv", "--yes")["code"] == 2
    assert effects() == ["bill-a", "bill-b", "send-a-OSLO"]


def test_next_weeks_table_just_runs(program, effects, sent):
    shutil.copy("rows.csv", "week2.csv")
    assert (program(*send("week2.csv"))["code"], effects()) == (0, [*"aabb"])
    Path("rows.csv").unlink()
    write_table("text", "c", path="week3.csv")
    assert (program(*send("week3.csv"))["code"], effects()) == (0, [*"aabbc"])


@pytest.mark.parametrize("command", ["file.append", "log"])
def test_another_spelling_of_a_path_is_the_same_row(program, store, folder, command):
    step = {"id": "add", "run": "file.append", "with": {"path": "{{ path }}", "content": "{{ content }}"}}
    store("log", inputs={"path": {"type": "string"}, "content": {}}, steps=[step])
    write_table("content", *"ab")
    for path in ("./log.txt", "log.txt", folder / "log.txt", "sub/../log.txt"):
        assert program("batch", command, "rows.csv", f"path={path}", "--yes", "--jobs", 1)["code"] == 0
        assert Path("log.txt").read_text().split() == [*"ab"]


def test_a_path_that_was_stored_as_it_was_spelled_is_known(program, monkeypatch):
    write_table("content", "a")
    with monkeypatch.context() as first_release:
        first_release.setattr("command_agent.batch.batch.path_inputs", lambda *_: set())
        program("batch", "file.append", "rows.csv", "path=./log.txt", "--yes")
    for path in ("log.txt", "./log.txt"):
        assert program("batch", "file.append", "rows.csv", f"path={path}", "--yes")["code"] == 0
    assert Path("log.txt").read_text().split() == ["a"]


def test_a_batch_that_wrote_is_remembered_as_long_as_its_table_exists(
    program, effects, sent, monkeypatch, home
):
    monkeypatch.setenv("COMMAND_AGENT_KEEP_DAYS", "0")
    write_table("text", "c", path="other.csv")
    for table in ("other.csv", "rows.csv", "other.csv", "rows.csv"):
        assert (program(*send(table))["code"], effects()) == (0, [*"abc"])
    Path("other.csv").unlink()
    program(*send("rows.csv"))
    assert len(list(home.glob("batches/*.sqlite"))) == 1


def test_a_secret_in_a_common_input_is_not_kept_and_a_half_done_row_goes_on(program, effects, home):
    write_table("city", "Bern")
    Path("broken-Bern").touch()
    words = ("batch", "ship", "rows.csv", "order=password=hunter2hunter2", "--yes", "--json")
    assert "order is secret" in program(*words, "--engine", "temporal")["error"]
    ended = program(*words)
    assert (ended["code"], "hunter" in repr(ended)) == (1, False)
    Path("broken-Bern").unlink()
    assert program(*words)["code"] == 0
    assert effects() == ["bill-password=hunter2hunter2", "send-password=hunter2hunter2-BERN"]
    assert [path for path in home.rglob("*") if path.is_file() and b"hunter" in path.read_bytes()] == []

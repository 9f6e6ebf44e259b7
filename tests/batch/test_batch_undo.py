from pathlib import Path

import pytest
from batch_fixtures import effects, program, write_table

__all__ = ["effects", "program"]

LOG = ("batch", "log", "rows.csv", "--json")


@pytest.fixture
def logged(program, store):
    """Each of twelve rows has added two lines to one log, side by side, and written a file of its own."""
    steps = [
        {"id": "begin", "run": "file.append", "with": {"path": "log.txt", "content": "begin-{{ who }}"}},
        {"id": "own", "run": "file.write", "with": {"path": "out/{{ who }}.txt", "content": "x"}},
        {"id": "end", "run": "file.append", "with": {"path": "log.txt", "content": "end-{{ who }}"}},
    ]
    store("log", inputs={"who": {"type": "string"}}, steps=steps)
    Path("log.txt").write_text("before\n")
    write_table("who", *"abcdefghijkl")
    assert program(*LOG, "--yes")["code"] == 0


def log():
    return Path("log.txt").read_text().split()


def test_rows_that_shared_a_file_are_undone_together_and_can_run_again(program, logged):
    ended = program(*LOG, "--undo", "--yes")
    assert (ended["code"], len(ended["restored"]), log(), Path("out").exists()) == (0, 13, ["before"], False)
    assert program(*LOG, "--undo", "--yes")["restored"] == []
    assert (program(*LOG, "--yes")["code"], len(log())) == (0, 25)


@pytest.mark.parametrize(("flags", "code"), [(["--no-input"], 4), (["--dry-run", "--yes"], 0)])
def test_nothing_is_reversed_without_a_yes(program, logged, flags, code):
    assert (program(*LOG, "--undo", *flags)["code"], len(log())) == (code, 25)


def test_a_file_that_has_changed_since_is_left(program, logged):
    Path("out/c.txt").write_text("mine")
    Path("rows.csv").unlink()
    ended = program(*LOG, "--undo", "--yes")
    assert (ended["code"], len(ended["left"]), log()) == (1, 1, ["before"])
    assert [path.read_text() for path in Path("out").iterdir()] == ["mine"]


def test_only_the_rows_of_the_last_table_are_undone(program, logged):
    write_table("who", "z")
    program(*LOG, "--yes")
    assert (program(*LOG, "--undo", "--yes")["code"], len(log())) == (0, 25)


def test_other_writes_are_listed_and_not_made_again(program, effects):
    write_table("text", *"ab")
    words = ("batch", "effect", "rows.csv", "--yes", "--json")
    assert "nothing to undo" in program(*words, "--undo")["error"]
    program(*words)
    assert len(program(*words, "--undo")["irreversible"]) == 2
    assert (program(*words)["code"], effects()) == (0, ["a", "b"])

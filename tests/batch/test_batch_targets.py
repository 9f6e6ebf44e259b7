"""One row's result is not lost under another's."""

from pathlib import Path

import pytest
from batch_fixtures import program, write_table
from effects import call

__all__ = ["program"]

SAVE = call("w", "file.write", path="{{ target }}", content="{{ text }}")
INPUTS = {"text": {}, "target": {"default": "out.txt"}}


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("save", ["text", "a", "b"]),
        ("save", ["text,target", "a,out.txt", "c,other.txt", "b,./out.txt"]),
        ("file.write", ["content,path", "a,out.txt", "b,out.txt"]),
    ],
)
def test_rows_that_save_to_one_file_do_not_run(program, store, name, lines):
    store("save", inputs=INPUTS, steps=[SAVE])
    write_table(*lines)
    ended = program("batch", name, "rows.csv", "--yes", "--json")
    assert ended["status"] == "invalid" and "out.txt that row 1 writes" in ended["error"]
    assert not Path("out.txt").exists()


@pytest.mark.parametrize(
    "steps",
    [
        [call("w", "file.write", path="{{ text }}.txt", content="x")],
        [call("w", "file.append", path="{{ target }}", content="{{ text }}")],
        [call("w", "file.write", path="{{ target }}", content="{{ text }}", overwrite=True)],
        [call("w", "table.write", path="o.xlsx", rows=[{"n": 1}], sheet="{{ text }}")],
        [SAVE | {"if": "{{ text == 'a' }}"}],
        [SAVE, call("m", "file.move", source="{{ target }}", target="{{ text }}.txt")],
    ],
)
def test_rows_that_lose_nothing_just_run(program, store, steps):
    store("save", inputs=INPUTS, steps=steps)
    write_table("text", "a", "b")
    assert program("batch", "save", "rows.csv", "--yes", "--json", "--jobs", 1)["status"] == "done"

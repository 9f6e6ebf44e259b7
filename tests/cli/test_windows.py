"""Windows, simulated: its code page, its paths, and its refusal to touch a file that Excel has open."""

import errno
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import PROGRAM

from command_agent.core import system


@pytest.fixture
def windows(monkeypatch):
    monkeypatch.setattr(system, "WINDOWS", True)


def test_redirected_output_is_utf_8_under_any_code_page(folder, monkeypatch):
    text = "Zoë paid 5 € in 東京 ✓\n"
    (folder / "note.txt").write_text(text, encoding="utf-8")
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    done = subprocess.run([PROGRAM, "run", "file.read", "path=note.txt"], capture_output=True, check=True)
    assert text in done.stdout.decode()
    assert "✓" in done.stderr.decode()


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (r"C:\Tools\edit.exe -w", [r"C:\Tools\edit.exe", "-w"]),
        (r'"C:\Program Files\C#\edit.exe" --wait', [r"C:\Program Files\C#\edit.exe", "--wait"]),
        (r"\\server\share\edit.exe", [r"\\server\share\edit.exe"]),
        (r"C:\Users\O'Neil\edit.exe", [r"C:\Users\O'Neil\edit.exe"]),
    ],
)
def test_an_editor_keeps_its_backslashes(windows, line, words):
    assert system.split_command(line) == words


def test_an_editor_whose_path_has_spaces_needs_no_quotes(cli, store, folder):
    path, editor = store("tidy", description="before", steps=[]), folder / "my editor"
    editor.write_text('#!/bin/sh\nsed s/before/after/ "$1" > new && cp new "$1"\n')
    editor.chmod(0o755)
    assert cli("edit", "tidy", env={"EDITOR": str(editor)}).code == 0
    assert "after" in path.read_text()


@pytest.mark.parametrize("refused", [(Path, "open"), (shutil, "copyfile"), (Path, "replace")])
def test_a_file_open_in_excel_stops_the_run_until_closed(windows, agent, store, folder, monkeypatch, refused):
    (book := folder / "totals.csv").write_text("a\n1\n")
    steps = [
        {"id": "old", "run": "table.read", "with": {"path": "totals.csv"}},
        {"id": "new", "run": "table.write", "with": {"rows": "{{ old.rows * 2 }}", "path": "totals.csv"}},
    ]
    store("double", steps=steps)
    real = getattr(*refused)

    def held(path, *arguments, **options):
        if book in (path, *arguments):
            raise PermissionError(errno.EACCES, "Access is denied", str(book))
        return real(path, *arguments, **options)

    with monkeypatch.context() as excel:
        excel.setattr(*refused, held)
        result = agent.run("double")
    assert (result.status, book.read_text()) == ("failed", "a\n1\n")
    assert "open in another program, such as Excel" in result.error
    assert "totals.csv" in result.error
    agent.resume(result.run).check()
    assert book.read_text() == "a\n1\n1\n"

import os
import stat
import subprocess
import sys

import pytest
from conftest import PROGRAM

from command_agent.execution.files import disk


@pytest.mark.parametrize("text", ["n", "a much longer text"])
def test_an_edit_and_its_undo_keep_hard_links(agent, folder, text):
    (folder / "a.txt").write_text("old")
    (folder / "b.txt").hardlink_to(folder / "a.txt")
    result = agent.run("file.write", {"path": "a.txt", "content": text}).check()
    assert (folder / "b.txt").read_text() == text
    agent.executor.undo(result.run)
    assert (folder / "b.txt").read_text() == "old" and (folder / "a.txt").samefile(folder / "b.txt")


def test_undoing_a_delete_joins_the_file_to_its_other_names(agent, folder):
    (folder / "a.txt").write_text("old")
    (folder / "b.txt").hardlink_to(folder / "a.txt")
    agent.executor.undo(agent.run("file.delete", {"path": "a.txt"}).run)
    assert (folder / "a.txt").samefile(folder / "b.txt")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
@pytest.mark.parametrize(("name", "more"), [("file.write", {"content": "new"}), ("file.delete", {})])
def test_a_change_and_its_undo_keep_the_owner(agent, folder, name, more):
    def owners():
        return {(path.stat().st_uid, path.stat().st_gid) for path in folder.iterdir()}

    (folder / "a.txt").write_text("old")
    os.chown(folder / "a.txt", 1234, 2345)
    result = agent.run(name, {"path": "a.txt"} | more).check()
    assert owners() <= {(1234, 2345)}
    agent.executor.undo(result.run)
    assert owners() == {(1234, 2345)}


def test_a_file_whose_owner_cannot_be_given_to_a_draft_is_edited_in_place(agent, folder, monkeypatch):
    (folder / "a.txt").write_text("old")
    inode = (folder / "a.txt").stat().st_ino
    monkeypatch.setattr(disk, "_set_owner", lambda *_: False)
    agent.run("file.write", {"path": "a.txt", "content": "new"}).check()
    assert ((folder / "a.txt").stat().st_ino, (folder / "a.txt").read_text()) == (inode, "new")


def test_a_private_files_content_is_never_in_an_open_draft_and_folders_are_synced(agent, folder, monkeypatch):
    (folder / "a.txt").write_text("old")
    (folder / "a.txt").chmod(0o600)
    modes, synced, fsync = set(), set(), os.fsync

    def watch(descriptor):
        status = os.fstat(descriptor)
        synced.add(status.st_ino)
        modes.update(stat.S_IMODE(path.stat().st_mode) for path in folder.iterdir())
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", watch)
    agent.run("file.copy", {"source": "a.txt", "target": "b.txt"}).check()
    result = agent.run("file.write", {"path": "a.txt", "content": "new"}).check()
    assert modes == {0o600}
    assert {folder.stat().st_ino, agent.executor.journal.folder_of(result.run).stat().st_ino} <= synced


OLD, NEW = "a,b\n" + "1,old\n" * 50, "a,b\n" + "2,newer\n" * 30

# Dies as `kill -9` would, or with an error, halfway through the copy into the file itself.
CRASH = """
import os, shutil, sys
from command_agent.cli.app import run_app

def half(source, target, *_):
    if target.mode != "rb+":
        return copy(source, target)
    shutil.copyfileobj = copy
    target.write(source.read(100))
    target.flush()
    {end}

copy, shutil.copyfileobj = shutil.copyfileobj, half
run_app(sys.argv[1:])
"""


def crash(*words, end="os._exit(9)"):
    subprocess.run([sys.executable, "-c", CRASH.format(end=end), *words], capture_output=True)


@pytest.fixture
def linked(folder, store):
    """The second name of a file that the command `edit` reads and rewrites."""
    (folder / "a.txt").write_text(OLD)
    (folder / "b.txt").hardlink_to(folder / "a.txt")
    write = {"id": "write", "run": "file.write", "with": {"path": "a.txt", "content": NEW}}
    store("edit", steps=[{"id": "read", "run": "file.read", "with": {"path": "a.txt"}}, write])
    return folder / "b.txt"


@pytest.mark.parametrize(
    ("words", "code", "content"),
    [
        (["undo"], 0, OLD),
        (["resume"], 5, OLD),
        (["resume", "--redo"], 0, NEW),
        (["resume", "--skip"], 0, NEW),
    ],
    ids=["undo", "resume", "redo", "skip"],
)
def test_a_half_written_file_is_made_whole(cli, linked, folder, words, code, content):
    crash("run", "edit", "--yes")
    assert linked.read_text() not in (OLD, NEW)
    done = cli(*words, cli("runs", "--json").json[0]["run"], *["--yes"] * (words[0] == "resume"))
    assert (done.code, linked.read_text()) == (code, content)
    assert sorted(path.name for path in folder.iterdir()) == ["a.txt", "b.txt"]


def test_a_half_undone_file_is_made_whole(cli, linked):
    run = cli("run", "edit", "--yes", "--json").json["run"]
    crash("undo", run)
    assert linked.read_text() not in (OLD, NEW)
    assert (cli("undo", run).code, linked.read_text()) == (0, OLD)


def test_a_half_written_file_that_someone_has_mended_is_left(cli, linked):
    crash("run", "edit", "--yes")
    linked.write_text(mended := OLD.replace("old", "own"))
    assert (cli("undo", cli("runs", "--json").json[0]["run"]).code, linked.read_text()) == (1, mended)


@pytest.mark.parametrize("error", ["KeyboardInterrupt", "OSError(5, 'Input/output error')"])
def test_an_error_midway_leaves_the_old_content(linked, error):
    crash("run", "edit", "--yes", end=f"raise {error}")
    assert linked.read_text() == OLD


def test_undo_leaves_alone_a_write_that_another_run_is_making(cli, linked):
    linked.write_text("first\n")
    run = cli("run", "file.write", "path=a.txt", f"content={OLD}", "--yes", "--json").json["run"]
    undo = f"__import__('subprocess').run([{PROGRAM!r}, 'undo', {run!r}])"
    crash("run", "edit", "--yes", end=f"{undo}; copy(source, target)")
    assert linked.read_text() == NEW

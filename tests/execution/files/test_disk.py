import os
import stat

import pytest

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

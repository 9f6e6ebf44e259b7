"""Reversing a run's file changes, newest first."""

import hashlib
import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from command_agent.core.system import cause_of
from command_agent.core.values import Json
from command_agent.execution.files.disk import (
    is_half_written_between,
    move_file,
    place_copy,
    repair,
    replace_file,
    state_of,
)
from command_agent.journal import changes, history
from command_agent.journal.journal import Journal


@dataclass
class Undone:
    """`left` are files that could not be restored; `irreversible` are writes that were not to files."""

    restored: list[str] = field(default_factory=list)
    left: list[str] = field(default_factory=list)
    irreversible: list[str] = field(default_factory=list)


class _ChangedSince(Exception):
    pass


def undo_changes(journal: Journal, runs: Sequence[str]) -> Undone:
    """Changes are taken in one order for all the runs, which may have written to one file by turns."""
    undone, blocked, restored = Undone(), set[str](), dict[str, None]()
    for number, run, change in changes.to_undo(journal, runs):
        paths = {change[key] for key in ("path", "source") if key in change}
        if paths & blocked:
            blocked |= paths
            continue
        try:
            if _reverse(change, journal.folder_of(run)):
                restored |= dict.fromkeys(sorted(paths))
            changes.mark_reversed(journal, number)
        except (_ChangedSince, OSError) as error:
            blocked |= paths
            cause = cause_of(error) if isinstance(error, OSError) else "it has changed since"
            undone.left.append(f"{change['path']}: {cause}")
    undone.restored = list(restored)
    for run in runs:
        history.undo(journal, run)
    undone.irreversible = [
        f"{command} (step {address}{f' of run {run}' * (len(runs) > 1)})"
        for run in runs
        for address, command in changes.irreversible(journal, run)
    ]
    return undone


def _reverse(change: Json, copies: Path) -> bool:
    """False when there was nothing to do: a change is recorded first, so it may never have been made."""
    path = Path(change["path"])
    if change["kind"] == "folder":
        with suppress(OSError):
            path.rmdir()
        return False
    if change["kind"] == "append":
        return _cut_tail(path, change)
    if is_half_written_between(path, {change["before"], change["after"]}):
        repair(path)  # Any other write may still be under way, in another run.
    state, source = state_of(path), Path(change["source"]) if change["kind"] == "move" else None
    if state == change["before"] and (source is None or os.path.lexists(source)):
        return False
    if state != change["after"] or (source and os.path.lexists(source)):
        raise _ChangedSince
    if source:
        source.parent.mkdir(parents=True, exist_ok=True)
        move_file(path, source)
    if change["before"] is None:
        path.unlink(missing_ok=True)
    else:
        _put_back(copies / change["copy"], path, change)
    return True


def _put_back(copy: Path, path: Path, change: Json) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    link = copy.with_suffix(".link")
    if path.exists() and not copy.is_symlink():
        replace_file(path, lambda draft: shutil.copyfile(copy, draft))
        with suppress(OSError):
            os.utime(path, ns=(copy.stat().st_atime_ns, copy.stat().st_mtime_ns))
    elif state_of(link) == change["before"]:
        move_file(link, path)
    else:
        place_copy(copy, path, change["mode"], change.get("owner"))


def _cut_tail(path: Path, change: Json) -> bool:
    with path.open("rb+") as file:
        if file.seek(0, os.SEEK_END) == change["size"]:
            return False
        file.seek(change["size"])
        if hashlib.sha256(file.read(change["length"] + 1)).hexdigest() != change["after"]:
            raise _ChangedSince
        file.truncate(change["size"])
    return True

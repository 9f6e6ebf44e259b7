"""Atomic file changes, each recorded with what `undo` needs before it is made."""

import hashlib
import json
import os
import shutil
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from uuid import uuid4
from weakref import WeakValueDictionary

from command_agent.core.errors import Failed
from command_agent.core.values import Json
from command_agent.execution.disk import Produce, move_file, place_copy, replace_file, state_of, sync
from command_agent.journal.journal import Journal

# Parallel steps may change one file, and each must record the state that it really found.
_ONE_AT_A_TIME = threading.RLock()
_HELD: "WeakValueDictionary[Path, threading.RLock]" = WeakValueDictionary()


@contextmanager
def holding(paths: Iterable[Path]) -> Iterator[None]:
    """Writes to one file take turns, since a command may read it to decide what to write."""
    with _ONE_AT_A_TIME:
        locks = [_HELD.setdefault(path, threading.RLock()) for path in sorted(set(paths))]
    with ExitStack() as stack:
        for lock in locks:
            stack.enter_context(lock)
        yield


@contextmanager
def _changing(path: Path) -> Iterator[None]:
    """A change that the system refuses has not been made, so it is `Failed` and not unsure."""
    try:
        with _ONE_AT_A_TIME:
            yield
    except OSError as error:
        raise Failed(f"{error.strerror}: {path}.") from None


class JournaledFiles:
    """The `Files` of one call."""

    def __init__(self, journal: Journal, run: str, address: str) -> None:
        self._journal, self._run, self._address = journal, run, address
        self.changed = False

    def write(self, path: Path, content: bytes) -> None:
        after = hashlib.sha256(content).hexdigest()
        self._replace(path.resolve(), after, lambda draft: draft.write_bytes(content))

    def copy(self, source: Path, target: Path) -> None:
        with _changing(source):
            after, mode = state_of(source.resolve()), source.stat().st_mode & 0o777
        self._replace(target.resolve(), after, lambda draft: shutil.copyfile(source, draft), mode)

    def append(self, path: Path, content: bytes) -> None:
        with _changing(path):
            if not path.exists():
                self.write(path, content)
                return
            size = path.stat().st_size
            tail = {"size": size, "length": len(content), "after": hashlib.sha256(content).hexdigest()}
            with self._recorded("append", path.resolve(), tail), path.open("ab", buffering=0) as file:
                written = file.write(content)
                if written != len(content):
                    file.truncate(file.tell() - written)
                    raise Failed(f"Cannot append to {path}: the disk is full.")
            sync(path)

    def move(self, source: Path, target: Path) -> None:
        with _changing(target):
            self._make_folder(target.parent)
            change = self._keep(target, link=True) | {"source": str(source), "after": state_of(source)}
            with self._recorded("move", target, change):
                move_file(source, target)

    def delete(self, path: Path) -> None:
        with _changing(path), self._recorded("replace", path, self._keep(path, link=True) | {"after": None}):
            path.unlink()
            sync(path.parent)

    def _replace(self, path: Path, after: str | None, produce: Produce, mode: int = 0o666) -> None:
        with _changing(path):
            if path.exists() and not os.access(path, os.W_OK):
                raise Failed(f"{path} is read-only.")
            self._make_folder(path.parent)
            with self._recorded("replace", path, self._keep(path) | {"after": after}):
                replace_file(path, produce, mode)

    def _keep(self, path: Path, *, link: bool = False) -> Json:
        """Copy what is there now into the journal.

        `link` is for a file that loses this name. If it has others, `undo` joins it to them again.
        """
        if not os.path.lexists(path):
            return {"before": None}
        if not (path.is_file() or path.is_symlink()):
            raise Failed(f"{path} is not an ordinary file.")
        copy, status = self._journal.folder_of(self._run) / uuid4().hex, path.lstat()
        try:
            if not copy.parent.exists():
                copy.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                sync(copy.parent.parent)
            place_copy(path, copy, 0o600, [copy.parent.stat().st_uid, copy.parent.stat().st_gid])
        except OSError as error:
            raise Failed(
                f"Cannot keep a copy of {path} for undo: {error.strerror}. Nothing was changed."
            ) from None
        if link and status.st_nlink > 1:
            with suppress(OSError):  # The journal may be on another disk.
                copy.with_suffix(".link").hardlink_to(path)
        attributes = {"mode": status.st_mode & 0o7777, "owner": [status.st_uid, status.st_gid]}
        return {"before": state_of(copy), "copy": copy.name} | attributes

    def _make_folder(self, folder: Path) -> None:
        if not folder.exists():
            self._make_folder(folder.parent)
            self._record("folder", folder, {})
            folder.mkdir(exist_ok=True)
            sync(folder.parent)

    @contextmanager
    def _recorded(self, kind: str, path: Path, details: Json) -> Iterator[None]:
        self._record(kind, path, details)
        yield
        self.changed = True

    def _record(self, kind: str, path: Path, details: Json) -> None:
        change = json.dumps({"kind": kind, "path": str(path), **details})
        query = "INSERT INTO changes (run, address, change) VALUES (?, ?, ?)"
        self._journal.write(query, self._run, self._address, change, durable=True)

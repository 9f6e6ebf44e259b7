"""Atomic file changes, each recorded with what `undo` needs before it is made."""

import hashlib
import json
import os
import shutil
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from uuid import uuid4
from weakref import WeakValueDictionary

from command_agent.core.errors import Failed
from command_agent.core.values import Json
from command_agent.execution.journal import Journal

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


class JournaledFiles:
    """The `Files` of one call."""

    def __init__(self, journal: Journal, run: str, address: str) -> None:
        self._journal, self._run, self._address = journal, run, address
        self.changed = False

    def write(self, path: Path, content: bytes) -> None:
        self._replace(
            path.resolve(), hashlib.sha256(content).hexdigest(), lambda draft: draft.write_bytes(content)
        )

    def copy(self, source: Path, target: Path) -> None:
        self._replace(target.resolve(), state_of(source.resolve()), lambda draft: shutil.copy(source, draft))

    def append(self, path: Path, content: bytes) -> None:
        with _ONE_AT_A_TIME:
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
                os.fsync(file.fileno())

    def move(self, source: Path, target: Path) -> None:
        with _ONE_AT_A_TIME:
            self._make_folder(target.parent)
            change = self._keep(target) | {"source": str(source), "after": state_of(source)}
            with self._recorded("move", target, change):
                move_file(source, target)

    def delete(self, path: Path) -> None:
        with _ONE_AT_A_TIME, self._recorded("replace", path, self._keep(path) | {"after": None}):
            path.unlink()

    def _replace(self, path: Path, after: str | None, produce: Callable[[Path], object]) -> None:
        with _ONE_AT_A_TIME:
            if path.exists() and not os.access(path, os.W_OK):
                raise Failed(f"{path} is read-only.")
            self._make_folder(path.parent)
            with self._recorded("replace", path, self._keep(path) | {"after": after}):
                replace_file(path, produce)

    def _keep(self, path: Path) -> Json:
        """Copy what is there now into the journal."""
        if not os.path.lexists(path):
            return {"before": None}
        if not (path.is_file() or path.is_symlink()):
            raise Failed(f"{path} is not an ordinary file.")
        copy = self._journal.folder_of(self._run) / uuid4().hex
        copy.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        mode = path.lstat().st_mode & 0o7777
        try:
            shutil.copy2(path, copy, follow_symlinks=False)
        except OSError as error:
            copy.unlink(missing_ok=True)
            raise Failed(
                f"Cannot keep a copy of {path} for undo: {error.strerror}. Nothing was changed."
            ) from None
        if not copy.is_symlink():
            copy.chmod(0o600)
            _flush(copy)
        return {"before": state_of(copy), "copy": copy.name, "mode": mode}

    def _make_folder(self, folder: Path) -> None:
        if not folder.exists():
            self._make_folder(folder.parent)
            self._record("folder", folder, {})
            folder.mkdir(exist_ok=True)

    @contextmanager
    def _recorded(self, kind: str, path: Path, details: Json) -> Iterator[None]:
        self._record(kind, path, details)
        yield
        self.changed = True

    def _record(self, kind: str, path: Path, details: Json) -> None:
        change = json.dumps({"kind": kind, "path": str(path), **details})
        query = "INSERT INTO changes (run, address, change) VALUES (?, ?, ?)"
        self._journal.write(query, self._run, self._address, change, durable=True)


def state_of(path: Path) -> str | None:
    """What tells this content from any other; None when nothing is there."""
    if path.is_symlink():
        return f"link to {path.readlink()}"
    if not path.is_file():
        return "folder" if path.exists() else None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def replace_file(path: Path, produce: Callable[[Path], object]) -> None:
    """Have `produce` write beside the file, then swap it in: a reader sees the old content or the new."""
    draft = path.with_name(f".{uuid4().hex[:12]}.command-agent")
    try:
        produce(draft)
        if not draft.is_symlink():
            _flush(draft)
            if path.is_file():
                shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def move_file(source: Path, target: Path) -> None:
    if source.lstat().st_dev == target.parent.stat().st_dev or source.is_dir():
        source.replace(target)
    else:
        replace_file(target, lambda draft: shutil.copy2(source, draft, follow_symlinks=False))
        source.unlink()


def _flush(path: Path) -> None:
    with path.open("rb+" if os.name == "nt" else "rb") as file:
        os.fsync(file.fileno())

"""Atomic file changes, each recorded with what `undo` needs before it is made."""

import hashlib
import os
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from command_agent.core.errors import Failed, Waiting
from command_agent.core.system import cause_of
from command_agent.core.values import Json
from command_agent.execution.files.disk import Produce, move_file, place_copy, replace_file, state_of, sync
from command_agent.journal import changes
from command_agent.journal.calls import Stamps, stamp
from command_agent.journal.journal import Journal

# Parallel steps may change one file, and each must record the state that it really found.
_ONE_AT_A_TIME = threading.RLock()


@contextmanager
def _changing(path: Path) -> Iterator[None]:
    """A change that the system refuses has not been made, so it is `Failed` and not unsure."""
    try:
        with _ONE_AT_A_TIME:
            yield
    except OSError as error:
        raise Failed(f"{cause_of(error)}: {path}.") from None


class JournaledFiles:
    """The `Files` of one call. It replaces no file that has changed since the run read it.

    Attributes:
        replaced: The files that it has written whole.
        stamps: For the files that the run has read, the stamps that it expects or has left.
    """

    def __init__(self, journal: Journal, run: str, address: str, seen: Stamps) -> None:
        self._journal, self._run, self._address, self._seen = journal, run, address, seen
        self.changed = False
        self.replaced: list[Path] = []
        self.stamps: Stamps = {}

    def accept(self, stamps: Stamps) -> None:
        """A person has seen these changes, and lets the call go ahead."""
        self.stamps |= stamps

    def is_as_read(self, path: Path) -> bool:
        return str(path) in self._seen and stamp(path) == self.stamps.get(str(path), self._seen[str(path)])

    def write(self, path: Path, content: bytes, *, private: bool = False) -> None:
        after = hashlib.sha256(content).hexdigest()
        self._replace(
            path.resolve(), after, lambda draft: draft.write_bytes(content), 0o600 if private else 0o666
        )

    def copy(self, source: Path, target: Path) -> None:
        with _changing(source):
            after, mode = state_of(source.resolve()), source.stat().st_mode & 0o777
        self._replace(target.resolve(), after, lambda draft: shutil.copyfile(source, draft), mode)

    def append(self, path: Path, content: bytes) -> None:
        with _changing(path):
            if not path.exists():
                self.write(path, content)
                return
            real = path.resolve()
            size, was_as_read = path.stat().st_size, self.is_as_read(real)
            tail = {"size": size, "length": len(content), "after": hashlib.sha256(content).hexdigest()}
            with self._recorded("append", real, tail), path.open("ab", buffering=0) as file:
                written = file.write(content)
                if written != len(content):
                    file.truncate(file.tell() - written)
                    raise Failed(f"Cannot append to {path}: the disk is full.")
            if was_as_read and (now := stamp(real))[:1] == [size + written]:
                self.stamps[str(real)] = now
            sync(path)

    def move(self, source: Path, target: Path) -> None:
        with _changing(target), self._guarded(source), self._guarded(target) as check:
            self._make_folder(target.parent)
            change = self._keep(target, link=True) | {"source": str(source), "after": state_of(source)}
            with self._recorded("move", target, change):
                check()
                move_file(source, target)

    def delete(self, path: Path) -> None:
        with _changing(path), self._guarded(path) as check:
            with self._recorded("replace", path, self._keep(path, link=True) | {"after": None}):
                check()
                path.unlink()
            sync(path.parent)

    def _replace(self, path: Path, after: str | None, produce: Produce, mode: int = 0o666) -> None:
        with _changing(path), self._guarded(path) as check:
            if path.exists() and not os.access(path, os.W_OK):
                raise Failed(f"{path} is read-only.")
            self._make_folder(path.parent)
            with self._recorded("replace", path, self._keep(path) | {"after": after}):
                replace_file(path, produce, mode, check)
            self.replaced.append(path)

    @contextmanager
    def _guarded(self, path: Path) -> Iterator[Callable[[], None]]:
        """Gives a check to make again just before the change, since keeping a copy takes time."""
        real = path.resolve()
        expected = stamp(real)

        def check() -> None:
            if stamp(real) != expected or (str(real) in self._seen and not self.is_as_read(real)):
                raise Waiting(
                    f"{path} has changed since this run read it. Look at it, or start the job anew."
                )

        check()
        yield check
        if str(real) in self._seen:
            self.stamps[str(real)] = stamp(real)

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
                f"Cannot keep a copy of {path} for undo: {cause_of(error)}. Nothing was changed."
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
        number = self._record(kind, path, details)
        try:
            yield
        except Waiting:
            changes.remove(self._journal, number)
            raise
        self.changed = True

    def _record(self, kind: str, path: Path, details: Json) -> int:
        return changes.add(
            self._journal, self._run, self._address, {"kind": kind, "path": str(path), **details}
        )

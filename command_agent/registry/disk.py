"""Writing to the home folder: privately, atomically, one process at a time."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from command_agent.core.errors import Failed

if TYPE_CHECKING:
    from filelock import BaseFileLock

LOCK_SECONDS = 600


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Failed(
            f"Cannot write to {path}: {error.strerror or error}. "
            "Check that the disk has room and the folder is writable."
        ) from None


def make_folder(folder: Path) -> None:
    """Unlike `mkdir(parents=True)`, this makes the missing parents private too."""
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)


def write_file(path: Path, content: bytes, *, durable: bool = True) -> None:
    """A reader, or a crash, finds the old content or the new. A link stays a link."""
    import tempfile

    with writing(path):
        target = path.resolve()
        make_folder(target.parent)
        descriptor, draft = tempfile.mkstemp(dir=target.parent, prefix=".", suffix=".tmp")
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.write(content)
                file.flush()
                if durable:
                    os.fsync(descriptor)
            if target.exists():
                Path(draft).chmod(target.stat().st_mode)
            Path(draft).replace(target)
        finally:
            Path(draft).unlink(missing_ok=True)


def make_private(path: Path) -> None:
    """Let only its owner read a file, which is made if it is missing."""
    with suppress(FileExistsError):
        path.touch(mode=0o600, exist_ok=False)
    path.chmod(0o600)


def save_env(home: Path, values: dict[str, str]) -> None:
    """Put settings in the home's `.env`, which becomes private and keeps its other lines."""
    from dotenv import set_key

    with locked(home, "config"), writing(home):
        for name, value in values.items():
            make_private(home / ".env")
            set_key((home / ".env").resolve(), name, value)


@contextmanager
def locked(home: Path, name: str) -> Iterator[None]:
    """Keeps out other threads and processes. The thread that holds it may take it again."""
    path = home / "locks" / f"{name}.lock"
    lock = _lock(path)
    with writing(home):
        make_folder(path.parent)
        try:
            lock.acquire(timeout=LOCK_SECONDS)
        except TimeoutError:
            raise Failed(f"Another process has held {path} for {LOCK_SECONDS} s. Try again later.") from None
    try:
        yield
    finally:
        lock.release()


def stamp(path: str | Path) -> str:
    """Changes whenever the file does, or a folder's list of files. Empty if there is no such file."""
    try:
        found = Path(path).stat()
    except OSError:
        return ""
    return f"{found.st_mtime_ns} {found.st_ctime_ns} {found.st_size}"


@cache
def _lock(path: Path) -> "BaseFileLock":
    from filelock import FileLock

    return FileLock(path, mode=0o600)

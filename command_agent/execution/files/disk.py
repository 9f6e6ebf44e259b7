"""Replacing and moving files so that a crash leaves the old content or the new, and the rest is kept."""

import hashlib
import os
import shutil
import sys
from collections.abc import Callable
from contextlib import suppress
from itertools import islice, zip_longest
from pathlib import Path
from uuid import uuid4

Produce = Callable[[Path], object]

_BLOCK = 65_536


def state_of(path: Path) -> str | None:
    """What tells this content from any other; None when nothing is there."""
    if path.is_symlink():
        return f"link to {path.readlink()}"
    if not path.is_file():
        return "folder" if path.exists() else None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def replace_file(
    path: Path, produce: Produce, mode: int = 0o666, check: Callable[[], object] = tuple
) -> None:
    """Have `produce` fill a draft beside the file, then swap it in. `mode` is for a file that is new.

    A file that is there keeps its mode, owner and hard links. Where a swap would lose the last two, the
    finished draft is copied into the file itself, which `repair` makes whole after a crash. `check` is called
    at the last moment, and may raise.
    """
    draft, exists = draft_beside(path), path.is_file() and not path.is_symlink()
    try:
        draft.touch(0o600 if exists else mode, exist_ok=False)
        produce(draft)
        in_place = exists and (path.stat().st_nlink > 1 or not _copy_attributes(path, draft))
        sync(draft)
        if in_place:
            _write_in_place(path, draft, check)
        else:
            check()
            draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    sync(path.parent)


def is_half_written(path: Path) -> bool:
    """Whether a write in place has begun and not ended."""
    return all(
        side.is_file()
        and not side.is_symlink()
        and (sys.platform == "win32" or side.stat().st_uid == os.geteuid())
        for side in _old_and_new(path)
    )


def is_half_written_between(path: Path, states: set[str | None]) -> bool:
    """Whether that write is from one of these states to the other."""
    return is_half_written(path) and set(map(state_of, _old_and_new(path))) == states


def repair(path: Path, *, finish: bool = False) -> None:
    """Give a half-written file its old content, or with `finish` the new. One edited since is left alone."""
    if not is_half_written(path):
        return
    old, new = _old_and_new(path)
    if _is_mix(path, old, new):
        _overwrite(path, new if finish else old)
        if not finish:
            with suppress(OSError):  # So that it is as the run read it.
                os.utime(path, ns=(old.stat().st_atime_ns, old.stat().st_mtime_ns))
    new.unlink()
    old.unlink()


def move_file(source: Path, target: Path) -> None:
    if source.lstat().st_dev == target.parent.stat().st_dev or source.is_dir():
        source.replace(target)
        sync(target.parent)
    else:
        place_copy(source, target)
        source.unlink()
    sync(source.parent)


def place_copy(source: Path, target: Path, mode: int | None = None, owner: list[int] | None = None) -> None:
    """Put a copy of a file or link under the target's name, by default with the source's mode and owner."""
    draft, status = draft_beside(target), source.lstat()
    try:
        if not source.is_symlink():
            draft.touch(0o600, exist_ok=False)
        shutil.copyfile(source, draft, follow_symlinks=False)
        if not draft.is_symlink():
            sync(draft)
            _set_owner(draft, *(owner or (status.st_uid, status.st_gid)))
            shutil.copystat(source, draft)
            draft.chmod(status.st_mode if mode is None else mode)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
    sync(target.parent)


def draft_beside(path: Path) -> Path:
    return path.with_name(f".{uuid4().hex[:12]}.command-agent")


def sync(path: Path) -> None:
    """Make a file's content, or a folder's list of names, survive a power cut."""
    if path.is_dir():
        with suppress(OSError):  # Windows and some network disks cannot sync a folder.
            _sync(os.open(path, os.O_RDONLY))
    else:
        _sync(os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY))


def _sync(descriptor: int) -> None:
    try:
        os.fsync(descriptor)
        if sys.platform == "darwin":  # There, only this empties the disk's own cache.
            import fcntl

            with suppress(OSError):
                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
    finally:
        os.close(descriptor)


def _set_owner(path: Path, user: int, group: int) -> bool:
    status = path.stat()
    try:
        if sys.platform != "win32" and (status.st_uid, status.st_gid) != (user, group):
            os.chown(path, user, group)
    except OSError:
        return False
    return True


def _copy_attributes(original: Path, draft: Path) -> bool:
    """False if the draft cannot be given the original's owner."""
    status = original.stat()
    if not _set_owner(draft, status.st_uid, status.st_gid):
        return False
    shutil.copystat(original, draft)
    os.utime(draft)
    return True


def _old_and_new(path: Path) -> tuple[Path, Path]:
    """Where both contents lie during a write in place."""
    name = hashlib.sha256(os.fsencode(path.name)).hexdigest()[:12]
    return path.with_name(f".{name}.old.command-agent"), path.with_name(f".{name}.new.command-agent")


def _write_in_place(path: Path, draft: Path, check: Callable[[], object]) -> None:
    old, new = _old_and_new(path)
    new.unlink(missing_ok=True)
    try:
        place_copy(path, old, 0o600, [draft.stat().st_uid, draft.stat().st_gid])
        check()
        draft.replace(new)
        sync(path.parent)
        _overwrite(path, new)
        new.unlink()
    except BaseException:
        with suppress(OSError):
            repair(path)
        raise
    finally:
        if not new.exists():
            old.unlink(missing_ok=True)


def _is_mix(path: Path, old: Path, new: Path) -> bool:
    """Whether the file is neither content, and has at each place the byte that one of them has there."""
    if not path.is_file() or state_of(path) in (state_of(old), state_of(new)):
        return False
    if path.stat().st_size < min(old.stat().st_size, new.stat().st_size):
        return False
    with path.open("rb") as file, old.open("rb") as before, new.open("rb") as after:
        while block := file.read(_BLOCK):
            one, other = before.read(_BLOCK), after.read(_BLOCK)
            places = islice(zip_longest(block, one, other), len(block))
            if block not in (one, other) and any(byte not in either for byte, *either in places):
                return False
    return True


def _overwrite(path: Path, draft: Path) -> None:
    """The part that makes the file longer goes first, so that a full disk leaves the old content whole."""
    with path.open("rb+") as file, draft.open("rb") as new:
        size = file.seek(0, os.SEEK_END)
        new.seek(size)
        try:
            with path.open("ab") as tail:
                shutil.copyfileobj(new, tail)
        except OSError:
            file.truncate(size)
            raise
        new.seek(0)
        file.seek(0)
        shutil.copyfileobj(new, file)
        file.truncate()
    sync(path)

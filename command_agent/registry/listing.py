"""Which command files a folder holds, and whether any has changed."""

import os
import sys
import threading
import weakref
from array import array
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from command_agent.registry.disk import stamp
from command_agent.registry.files import SUFFIX, is_name

WATCH_FROM = 500  # files; fewer take no time to look at, and a user's watches are limited

_ANY_CHANGE = 0xFC6  # inotify: modify, attrib, moved from and to, create, delete, delete self, move self


class Listing:
    """A folder's command files, with each one's time: an edit in place does not change the folder's."""

    def __init__(self, folder: Path) -> None:
        self.has_links = False
        self._files: list[str] = []
        self._stamps = array("q")
        with suppress(OSError):
            self._scan(folder)
        self.digest = sha256(os.fsencode("/".join(self._files)) + self._stamps.tobytes()).hexdigest()

    def stamps(self) -> dict[str, str]:
        """For each command, a text that changes with its file."""
        names = enumerate(file.removesuffix(SUFFIX) for file in self._files)
        return {name: str(self._stamps[3 * at : 3 * at + 3].tolist()) for at, name in names if is_name(name)}

    def _scan(self, folder: Path) -> None:
        with os.scandir(folder) as entries:
            for entry in entries:
                self.has_links = self.has_links or entry.is_symlink()
                try:  # `suppress` would cost as much as the rest of this loop
                    if entry.name.endswith(SUFFIX) and entry.is_file():
                        found = entry.stat()
                        self._stamps.extend((found.st_mtime_ns, found.st_ctime_ns, found.st_size))
                        self._files.append(entry.name)
                except OSError:
                    continue


class WatchedFolder:
    """Reuses the listing of a large folder until the kernel reports a change in it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        self._last: tuple[_Watch, str, Listing] | None = None

    def listing(self) -> Listing:
        with self._lock:
            # The folder's own stamp shows what the watch cannot: another folder put in its place.
            version = stamp(self._folder)
            if self._last and self._last[0].is_quiet() and self._last[1] == version:
                return self._last[2]
            watch = None
            with suppress(OSError):
                if sys.platform == "linux" and len(os.listdir(self._folder)) >= WATCH_FROM:  # noqa: PTH208
                    watch = _Watch(self._folder)
            listing = Listing(self._folder)
            self._last = (watch, version, listing) if watch and not listing.has_links else None
            return listing


class _Watch:
    """Asks inotify directly: a library's watcher thread would report an edit a moment too late."""

    def __init__(self, folder: Path) -> None:
        import ctypes
        import select

        libc = ctypes.CDLL(None)
        descriptor = libc.inotify_init1(os.O_CLOEXEC)
        if descriptor >= 0:
            weakref.finalize(self, os.close, descriptor)
        if descriptor < 0 or libc.inotify_add_watch(descriptor, bytes(folder), _ANY_CHANGE) < 0:
            raise OSError(f"Cannot watch {folder}")
        self._events = select.poll()
        self._events.register(descriptor, select.POLLIN)

    def is_quiet(self) -> bool:
        return not self._events.poll(0)

"""A SQLite cache that is rebuilt when damaged, and kept in memory when it cannot be written."""

import os
import sqlite3
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from command_agent.registry.disk import make_folder

Returned = TypeVar("Returned")


class CacheDatabase:
    def __init__(self, path: Path, schema: str) -> None:
        self._path, self._schema = path, schema
        self._lock = threading.Lock()
        self._disk: tuple[tuple[int, int], sqlite3.Connection] | None = None
        self._memory: sqlite3.Connection | None = None

    def use(self, work: Callable[[sqlite3.Connection], Returned]) -> Returned:
        """Call `work` in a transaction. After a rebuild it is called again, and must add what is missing."""
        with self._lock:
            if self._memory is None:
                with suppress(OSError, sqlite3.Error), self._on_disk() as database:
                    return work(database)
                self._disk = None
                with suppress(OSError, sqlite3.Error):
                    self._path.unlink(missing_ok=True)
                    with self._on_disk() as database:
                        return work(database)
                self._memory = self._connect(":memory:")
            with self._memory:
                return work(self._memory)

    def _on_disk(self) -> sqlite3.Connection:
        """The connection is kept, unless the file has been replaced or the process has forked."""
        if not self._path.exists():
            make_folder(self._path.parent)
            self._path.touch(0o600)
        identity = (self._path.stat().st_ino, os.getpid())
        if self._disk is None or self._disk[0] != identity:
            self._disk = identity, self._connect(self._path)
        return self._disk[1]

    def _connect(self, path: Path | str) -> sqlite3.Connection:
        database = sqlite3.connect(path, timeout=60, check_same_thread=False, factory=SelfClosing)
        # `secure_delete` overwrites deleted rows, so that a forgotten command leaves no words behind.
        for setting in ("foreign_keys = ON", "synchronous = OFF", "secure_delete = ON"):
            database.execute(f"PRAGMA {setting}")
        if database.execute("PRAGMA user_version").fetchall() == [(0,)]:
            database.executescript(f"BEGIN IMMEDIATE; {self._schema} PRAGMA user_version = 1; COMMIT;")
        return database


class SelfClosing(sqlite3.Connection):
    """Closes without a warning when it is dropped, since a registry need not be closed."""

    def __del__(self) -> None:
        with suppress(sqlite3.ProgrammingError):  # it never opened
            self.close()

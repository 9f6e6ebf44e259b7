"""A SQLite file that is only a cache, so nothing that happens to it is an error."""

import os
import sqlite3
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import TypeVar

from command_agent.registry.disk import make_folder

Answer = TypeVar("Answer")


class CacheDatabase:
    def __init__(self, path: Path, schema: str) -> None:
        self._path, self._schema = path, schema
        self._lock = threading.Lock()
        self._memory: sqlite3.Connection | None = None

    def use(self, work: Callable[[sqlite3.Connection], Answer]) -> Answer:
        """A damaged file is started afresh, and one that cannot be written gives way to memory.

        So `work` may be called again, and must add whatever it finds missing.
        """
        with self._lock:
            if self._memory is None:
                with suppress(OSError, sqlite3.Error):
                    return self._on_disk(work)
                with suppress(OSError, sqlite3.Error):
                    self._path.unlink(missing_ok=True)
                    return self._on_disk(work)
                self._memory = self._prepare(sqlite3.connect(":memory:", check_same_thread=False))
            with self._memory:
                return work(self._memory)

    def _on_disk(self, work: Callable[[sqlite3.Connection], Answer]) -> Answer:
        if not self._path.exists():
            make_folder(self._path.parent)
            os.close(os.open(self._path, os.O_CREAT, 0o600))
        with closing(sqlite3.connect(self._path, timeout=60)) as database, database:
            return work(self._prepare(database))

    def _prepare(self, database: sqlite3.Connection) -> sqlite3.Connection:
        # Deleted rows are overwritten, so that a forgotten command leaves no words behind.
        database.executescript(
            "PRAGMA foreign_keys = ON; PRAGMA synchronous = OFF; PRAGMA secure_delete = ON"
        )
        if database.execute("PRAGMA user_version").fetchall() == [(0,)]:
            database.executescript(f"BEGIN IMMEDIATE; {self._schema} PRAGMA user_version = 1; COMMIT;")
        return database

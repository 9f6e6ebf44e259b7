"""What a batch remembers about its rows: one private SQLite file for each command, folder and table."""

import json
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from uuid import uuid4

from command_agent.batch.job import FORMAT, Standing
from command_agent.core.errors import Invalid, Unavailable
from command_agent.core.values import Json
from command_agent.execution.journal import KEEP_DAYS, Journal

_TABLES = f"""
PRAGMA auto_vacuum = FULL;
CREATE TABLE IF NOT EXISTS rows (id TEXT PRIMARY KEY, marks TEXT, columns TEXT, seen REAL, standing TEXT);
CREATE TABLE IF NOT EXISTS dates (wording TEXT PRIMARY KEY, day TEXT);
PRAGMA user_version = {FORMAT};
PRAGMA journal_mode = WAL;
"""


@dataclass
class Memory:
    """One row as it was last seen. Duplicates have a memory each.

    Attributes:
        is_latest: The row was in the table when the batch was last started.
    """

    marks: dict[str, str]
    columns: list[str]
    standing: Standing = field(default_factory=Standing)
    id: str = field(default_factory=lambda: uuid4().hex)
    is_latest: bool = False


class State:
    def __init__(self, path: Path, oldest: float) -> None:
        self._path, self._oldest, self._lock = path, oldest, threading.Lock()
        with self._using():
            path.parent.mkdir(mode=0o700, exist_ok=True)
            path.touch(mode=0o600)
            self._database = sqlite3.connect(path, check_same_thread=False)
            if (version := self._database.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
                raise Invalid(f"{path} has format {version}, which is too new. Upgrade command-agent.")
            self._database.executescript(f"{'' if version else _TABLES} PRAGMA synchronous = FULL;")

    def load(self) -> list[Memory]:
        query = """SELECT marks, columns, standing, id, seen = (SELECT max(seen) FROM rows)
            FROM rows ORDER BY rowid"""
        with self._using():
            return [
                Memory(
                    json.loads(marks), json.loads(columns), Standing(**json.loads(standing)), id, bool(latest)
                )
                for marks, columns, standing, id, latest in self._database.execute(query)
            ]

    def dates(self) -> Json:
        """What the relative dates stood for when the batch was last started."""
        with self._using():
            return {
                wording: json.loads(day) for wording, day in self._database.execute("SELECT * FROM dates")
            }

    def begin(self, memories: Iterable[Memory], dates: Json, *, afresh: bool) -> None:
        """Record the table's rows, and forget those that left it long ago."""
        now = time.time()
        values = [
            (m.id, json.dumps(m.marks), json.dumps(m.columns), now, json.dumps(m.standing.to_dict()))
            for m in memories
        ]
        days = [(wording, json.dumps(day)) for wording, day in dates.items()]
        with self._using(), self._database:
            self._database.execute("DELETE FROM rows WHERE ? OR seen < ?", (afresh, self._oldest))
            self._database.executemany("REPLACE INTO rows VALUES (?, ?, ?, ?, ?)", values)
            self._database.execute("DELETE FROM dates")
            self._database.executemany("INSERT INTO dates VALUES (?, ?)", days)

    def keep(self, memory: Memory, standing: Standing) -> None:
        memory.standing = standing
        with self._using(), self._database:
            self._database.execute(
                "UPDATE rows SET standing = ? WHERE id = ?", (json.dumps(standing.to_dict()), memory.id)
            )

    def close(self) -> None:
        with self._using():
            self._database.close()

    @contextmanager
    def _using(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except (sqlite3.Error, OSError) as error:
                raise Unavailable(
                    f"Cannot use {self._path}: {getattr(error, 'strerror', None) or error}. Check that the "
                    "disk has room. If the file is damaged, deleting it starts the batch afresh."
                ) from None


@contextmanager
def open_state(journal: Journal, command: str, table: str) -> Iterator[State]:
    """Held by one process at a time, until it ends or dies."""
    settings = journal.settings
    identity = [command, str(Path.cwd().resolve()), str(Path(table).expanduser().resolve())]
    name = "batch-" + sha256(json.dumps(identity).encode()).hexdigest()[:24]
    if (claim := journal.claim(name, patience=0.5)) is None:
        raise Invalid("This batch is already running in another process. Wait for it, or stop it first.")
    try:
        folder = settings.home / "batches"
        oldest = time.time() - settings.number("COMMAND_AGENT_KEEP_DAYS", KEEP_DAYS) * 86_400
        _forget_others(journal, folder, oldest)
        with closing(State(folder / f"{name}.sqlite", oldest)) as state:
            yield state
    finally:
        claim.release()


def _forget_others(journal: Journal, folder: Path, oldest: float) -> None:
    for path in folder.glob("batch-*.sqlite"):
        if claim := journal.claim(path.stem, patience=0):
            stale = path.exists() and path.stat().st_mtime < oldest
            for part in folder.glob(f"{path.name}*") if stale else ():
                part.unlink()
            claim.release(for_good=stale)

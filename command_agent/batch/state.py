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
from command_agent.commands.tables.sheet import cell_key
from command_agent.core.errors import Invalid, Unavailable
from command_agent.core.values import Json
from command_agent.execution.journal import KEEP_DAYS, Journal

_TABLES = f"""
PRAGMA auto_vacuum = FULL;
CREATE TABLE IF NOT EXISTS rows (
    id TEXT PRIMARY KEY, sheet TEXT, seen REAL, marks TEXT, columns TEXT, former TEXT, standing TEXT);
CREATE TABLE IF NOT EXISTS dates (sheet TEXT, wording TEXT, day TEXT, PRIMARY KEY (sheet, wording));
PRAGMA user_version = {FORMAT};
PRAGMA journal_mode = WAL;
"""


@dataclass
class Memory:
    """One row as it was last seen. Duplicates have a memory each.

    Attributes:
        former: The marks that it had before each correction.
        is_latest: The row was in the table when the batch was last started.
    """

    marks: dict[str, str]
    columns: dict[str, str]
    former: list[dict[str, str]] = field(default_factory=list)
    standing: Standing = field(default_factory=Standing)
    id: str = field(default_factory=lambda: uuid4().hex)
    is_latest: bool = False

    @property
    def is_half_done(self) -> bool:
        """A row that is with Temporal may be."""
        return self.standing.status != "done" and (self.standing.wrote or bool(self.standing.ticket))

    @property
    def has_run(self) -> bool:
        return self.standing.status == "done" or self.is_half_done


class State:
    """Of one sheet. The sheets of a workbook share a file."""

    def __init__(self, path: Path, sheet: str, oldest: float) -> None:
        self._path, self._sheet, self._oldest, self._lock = path, sheet, oldest, threading.Lock()
        with self._using():
            path.parent.mkdir(mode=0o700, exist_ok=True)
            path.touch(mode=0o600)
            self._database = sqlite3.connect(path, check_same_thread=False)
            if (version := self._database.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
                raise Invalid(f"{path} has format {version}, which is too new. Upgrade command-agent.")
            self._database.executescript(f"{'' if version else _TABLES} PRAGMA synchronous = FULL;")

    def load(self) -> list[Memory]:
        return self._select("sheet = ?1")

    def elsewhere(self) -> list[Memory]:
        """The rows of what may be the same sheet: the one read without `--sheet` can be any."""
        return self._select("sheet != ?1 AND '' IN (sheet, ?1)")

    def dates(self) -> Json:
        """What the relative dates stood for when the batch was last started."""
        with self._using():
            found = self._database.execute("SELECT wording, day FROM dates WHERE sheet = ?", [self._sheet])
            return {wording: json.loads(day) for wording, day in found}

    def begin(self, memories: Iterable[Memory], dates: Json, *, afresh: bool) -> None:
        """Record the table's rows, and forget those that left it long ago."""
        now, sheet = time.time(), self._sheet
        values = [
            (m.id, sheet, now, *map(json.dumps, (m.marks, m.columns, m.former, m.standing.to_dict())))
            for m in memories
        ]
        days = [(sheet, wording, json.dumps(day)) for wording, day in dates.items()]
        with self._using(), self._database:
            forget = "DELETE FROM rows WHERE (? AND sheet = ?) OR seen < ?"
            self._database.execute(forget, (afresh, sheet, self._oldest))
            self._database.executemany("REPLACE INTO rows VALUES (?, ?, ?, ?, ?, ?, ?)", values)
            self._database.execute("DELETE FROM dates WHERE sheet = ?", [sheet])
            self._database.executemany("INSERT INTO dates VALUES (?, ?, ?)", days)

    def keep(self, memory: Memory, standing: Standing) -> None:
        memory.standing = standing
        with self._using(), self._database:
            self._database.execute(
                "UPDATE rows SET standing = ? WHERE id = ?", (json.dumps(standing.to_dict()), memory.id)
            )

    def close(self) -> None:
        with self._using():
            self._database.close()

    def _select(self, which: str) -> list[Memory]:
        query = f"""SELECT marks, columns, former, standing, id,
            seen = (SELECT max(seen) FROM rows WHERE sheet = ?1) FROM rows WHERE {which} ORDER BY rowid"""
        load = json.loads
        with self._using():
            found = self._database.execute(query, [self._sheet])
            return [
                Memory(load(marks), load(columns), load(former), Standing(**load(standing)), id, bool(latest))
                for marks, columns, former, standing, id, latest in found
            ]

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
def open_state(journal: Journal, command: str, table: str, sheet: str | None) -> Iterator[State]:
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
        with closing(State(folder / f"{name}.sqlite", cell_key(sheet), oldest)) as state:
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

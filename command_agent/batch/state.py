"""The saved rows of a batch: one private SQLite file for each command, folder and table."""

import json
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import astuple, dataclass, field
from pathlib import Path
from uuid import uuid4

from command_agent.batch.job import FORMAT, RowStatus
from command_agent.commands.tables.frame import cell_key
from command_agent.core.errors import Invalid, Unavailable
from command_agent.core.frozen import frozen
from command_agent.core.system import expand_home
from command_agent.core.values import Json, sha256
from command_agent.journal.journal import KEEP_DAYS, Journal

_TABLES = f"""
PRAGMA auto_vacuum = FULL;
CREATE TABLE IF NOT EXISTS rows (
    id TEXT PRIMARY KEY, sheet TEXT, seen REAL, marks TEXT, columns TEXT, former TEXT, standing TEXT);
CREATE TABLE IF NOT EXISTS dates (sheet TEXT, wording TEXT, day TEXT, PRIMARY KEY (sheet, wording));
PRAGMA user_version = {FORMAT};
PRAGMA journal_mode = WAL;
"""
# Run at every start, since a file of format 1 may lack this table.
_SOURCE = "CREATE TABLE IF NOT EXISTS source (command TEXT, folder TEXT, path TEXT, writes INTEGER);"


@frozen
class BatchKey:
    """Which batch a file belongs to. `folder` and `path`, the table's, are absolute."""

    command: str
    folder: str
    path: str
    writes: bool

    @property
    def file_stem(self) -> str:
        return "batch-" + sha256(json.dumps([self.command, self.folder, self.path]))[:24]

    @property
    def is_gone(self) -> bool:
        return not (Path(self.folder).is_dir() and Path(self.path).exists())


@dataclass
class SavedRow:
    """One row as the batch last saw it. Equal rows are saved one by one.

    Attributes:
        last: Its status after its latest attempt.
        former: The digests that it had before each correction.
        is_latest: The row was in the table when the batch was last started.
    """

    digests: dict[str, str]
    columns: dict[str, str]
    former: list[dict[str, str]] = field(default_factory=list)
    last: RowStatus = field(default_factory=RowStatus)
    id: str = field(default_factory=lambda: uuid4().hex)
    is_latest: bool = False

    @property
    def is_half_done(self) -> bool:
        """It has written and not finished. A row that was handed to Temporal may have."""
        return self.last.status != "done" and (self.last.wrote or bool(self.last.ticket))

    @property
    def is_unfinished(self) -> bool:
        """It was in the table at the last start, and is not done."""
        return self.is_latest and self.last.status != "done"

    @property
    def has_run(self) -> bool:
        return self.last.status == "done" or self.is_half_done


@frozen
class Alias:
    """The rows of a batch that may be this one under another name, why, and what to do if it is."""

    saved_rows: list[SavedRow]
    cause: str
    remedy: str


_RENAME = "give it that name again"


class BatchState:
    """The saved rows and dates of one sheet. The sheets of a workbook share a file."""

    def __init__(self, path: Path, source: BatchKey, sheet: str, oldest: float) -> None:
        self._path, self._source, self._sheet, self._oldest = path, source, sheet, oldest
        self._lock = threading.Lock()
        with self._using():
            path.parent.mkdir(mode=0o700, exist_ok=True)
            path.touch(mode=0o600)
            self._database = sqlite3.connect(path, check_same_thread=False)
            if (version := self._database.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
                raise Invalid(f"{path} has format {version}, which is too new. Upgrade command-agent.")
            self._database.executescript(f"{'' if version else _TABLES} {_SOURCE} PRAGMA synchronous = FULL;")

    def load(self) -> list[SavedRow]:
        with self._using():
            return _rows(self._database, self._sheet)

    def aliases(self, has_sheet: Callable[[str], bool]) -> Iterator[Alias]:
        """The other sheets and tables that this one may have been, when it last ran."""
        with self._using():
            others = {
                sheet: _rows(self._database, sheet) for sheet in _sheets(self._database) - {self._sheet}
            }
        for sheet, saved_rows in others.items():
            if not (sheet and self._sheet):  # The sheet that is read without `--sheet` can be any.
                yield Alias(
                    saved_rows, "this table is run both with and without --sheet", "give --sheet as before"
                )
            elif not has_sheet(sheet):
                yield Alias(saved_rows, f"it is in the batch of the sheet {sheet!r}, which is gone", _RENAME)
        own = self._source
        for path in sorted(self._path.parent.glob("batch-*.sqlite")) if own.writes else ():
            with suppress(sqlite3.Error), _reading(path) as database:
                other = _source(database)
                if path == self._path or other is None or other.command != own.command:
                    continue
                if other.folder == own.folder or not Path(other.folder).is_dir():
                    saved_rows = _all_rows(database)
                    if other.is_gone or any(saved.is_unfinished for saved in saved_rows):
                        state = "gone" if other.is_gone else "unfinished"
                        yield Alias(
                            saved_rows, f"it is in the batch of {other.path}, which is {state}", _RENAME
                        )

    def dates(self) -> Json:
        """What the relative dates stood for when the batch was last started."""
        with self._using():
            found = self._database.execute("SELECT wording, day FROM dates WHERE sheet = ?", [self._sheet])
            return {wording: json.loads(day) for wording, day in found}

    def begin(self, saved_rows: Iterable[SavedRow], dates: Json, *, afresh: bool) -> None:
        """Record the table's rows, and forget the finished ones that left it long ago."""
        now, sheet = time.time(), self._sheet
        values = [
            (row.id, sheet, now, *map(json.dumps, (row.digests, row.columns, row.former, row.last.to_dict())))
            for row in saved_rows
        ]
        days = [(sheet, wording, json.dumps(day)) for wording, day in dates.items()]
        with self._using(), self._database:
            self._database.execute("DELETE FROM source")
            self._database.execute("INSERT INTO source VALUES (?, ?, ?, ?)", astuple(self._source))
            forget = """DELETE FROM rows WHERE sheet = ?2
                AND (?1 OR seen < ?3 AND NOT json_extract(standing, '$.wrote'))"""
            self._database.execute(forget, (afresh, sheet, self._oldest))
            self._database.executemany("REPLACE INTO rows VALUES (?, ?, ?, ?, ?, ?, ?)", values)
            self._database.execute("DELETE FROM dates WHERE sheet = ?", [sheet])
            self._database.executemany("INSERT INTO dates VALUES (?, ?, ?)", days)

    def save(self, saved: SavedRow, last: RowStatus) -> None:
        saved.last = last
        with self._using(), self._database:
            self._database.execute(
                "UPDATE rows SET standing = ? WHERE id = ?", (json.dumps(last.to_dict()), saved.id)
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
def open_state(
    journal: Journal, command: str, table: str, sheet: str | None, *, writes: bool
) -> Iterator[BatchState]:
    """Open a batch's state, locked against other processes until this one ends or dies."""
    settings = journal.settings
    source = BatchKey(command, str(Path.cwd().resolve()), str(expand_home(table).resolve()), writes)
    if (claim := journal.claim(source.file_stem, patience=0.5)) is None:
        raise Invalid("This batch is already running in another process. Wait for it, or stop it first.")
    try:
        folder = settings.home / "batches"
        oldest = time.time() - settings.number("COMMAND_AGENT_KEEP_DAYS", KEEP_DAYS) * 86_400
        _prune(journal, folder, oldest)
        with closing(
            BatchState(folder / f"{source.file_stem}.sqlite", source, cell_key(sheet), oldest)
        ) as state:
            yield state
    finally:
        claim.release()


def _prune(journal: Journal, folder: Path, oldest: float) -> None:
    """Delete the old files that can no longer keep a write from being made twice."""
    for path in folder.glob("batch-*.sqlite"):
        with suppress(OSError, sqlite3.Error):
            if path.stat().st_mtime >= oldest or not (claim := journal.claim(path.stem, patience=0)):
                continue
            try:
                with _reading(path) as database:
                    source = _source(database)
                    finished = (
                        source and source.is_gone and not any(row.is_half_done for row in _all_rows(database))
                    )
                if finished or (source and not source.writes):
                    for part in folder.glob(f"{path.name}*"):
                        part.unlink()
            finally:
                claim.release(for_good=not path.exists())


def _reading(path: Path) -> "closing[sqlite3.Connection]":
    """Open an existing state file. With `rw`, one that was just pruned is not made again."""
    return closing(sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True))


def _source(database: sqlite3.Connection) -> BatchKey | None:
    return next((BatchKey(*row) for row in database.execute("SELECT * FROM source").fetchall()), None)


def _sheets(database: sqlite3.Connection) -> set[str]:
    return {sheet for (sheet,) in database.execute("SELECT DISTINCT sheet FROM rows")}


def _all_rows(database: sqlite3.Connection) -> list[SavedRow]:
    return [saved for sheet in _sheets(database) for saved in _rows(database, sheet)]


def _rows(database: sqlite3.Connection, sheet: str) -> list[SavedRow]:
    query = """SELECT marks, columns, former, standing, id,
        seen = (SELECT max(seen) FROM rows WHERE sheet = ?1) FROM rows WHERE sheet = ?1 ORDER BY rowid"""
    load = json.loads
    return [
        SavedRow(load(digests), load(columns), load(former), RowStatus(**load(last)), id, bool(latest))
        for digests, columns, former, last, id, latest in database.execute(query, [sheet])
    ]

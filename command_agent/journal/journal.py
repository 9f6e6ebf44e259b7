"""The SQLite database that records every run, and how long it keeps them."""

import shutil
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from command_agent.core.errors import Invalid, Unavailable
from command_agent.core.settings import Settings

FORMAT = 2
KEEP_DAYS = 90
KEEP_MEGABYTES = 1024
KEEP_COPIES_DAYS = 3

Statement = tuple[str, Sequence[Any]]

_PRUNE_EVERY_BYTES = 250_000
# Each format has only added tables, so running this again brings an older journal up to date.
_TABLES = """
CREATE TABLE IF NOT EXISTS runs (
    id TEXT PRIMARY KEY, touched REAL, bytes INTEGER, status TEXT, result TEXT, record TEXT);
CREATE INDEX IF NOT EXISTS runs_by_age ON runs (touched, bytes);
CREATE INDEX IF NOT EXISTS runs_by_root ON runs (json_extract(record, '$.root'));
CREATE TABLE IF NOT EXISTS calls (
    run TEXT REFERENCES runs ON DELETE CASCADE, address TEXT, command TEXT, state TEXT,
    digest TEXT, note TEXT, sources TEXT, output TEXT, PRIMARY KEY (run, address));
CREATE INDEX IF NOT EXISTS calls_begun ON calls (run) WHERE state = 'begun';
CREATE TABLE IF NOT EXISTS choices (
    run TEXT REFERENCES runs ON DELETE CASCADE, address TEXT, choice TEXT, PRIMARY KEY (run, address));
CREATE TABLE IF NOT EXISTS changes (
    number INTEGER PRIMARY KEY, run TEXT REFERENCES runs ON DELETE CASCADE, address TEXT, change TEXT,
    undone INTEGER DEFAULT 0);
CREATE INDEX IF NOT EXISTS changes_by_run ON changes (run);
CREATE TABLE IF NOT EXISTS rules (command TEXT, folder TEXT, PRIMARY KEY (command, folder));
CREATE TABLE IF NOT EXISTS storage (owner TEXT, key TEXT, value TEXT, PRIMARY KEY (owner, key));
CREATE TABLE IF NOT EXISTS jobs (job TEXT PRIMARY KEY, run TEXT, finisher TEXT, last TEXT, before TEXT);
CREATE TABLE IF NOT EXISTS handled (job TEXT, key TEXT, run TEXT, done INTEGER, PRIMARY KEY (job, key));
CREATE INDEX IF NOT EXISTS handled_open ON handled (job) WHERE NOT done;
CREATE TABLE IF NOT EXISTS queue (ticket INTEGER PRIMARY KEY, run TEXT, keys TEXT);
CREATE TABLE IF NOT EXISTS prompts (run TEXT PRIMARY KEY REFERENCES runs ON DELETE CASCADE, prompt TEXT);
CREATE TABLE IF NOT EXISTS turns (
    run TEXT PRIMARY KEY REFERENCES runs ON DELETE CASCADE, conversation TEXT, finished REAL, content TEXT);
CREATE INDEX IF NOT EXISTS turns_by_conversation ON turns (conversation);
"""


# A run goes with those that it handed requests to: resumed without them, it would repeat their writes.
_FAMILIES = """SELECT coalesce(json_extract(record, '$.root'), id), max(touched), total(bytes),
    group_concat(id) FROM runs GROUP BY 1 ORDER BY 2"""

# Runs that wait, are unsure or hold a job's new items, and the last with each lately replaced content.
_STILL_NEEDED = """SELECT id FROM runs WHERE NOT json_extract(record, '$.undone')
    AND json_extract(record, '$.root') IS NULL AND (status IN ('waiting', 'unsure') OR id IN (
        SELECT coalesce(json_extract(record, '$.root'), id) FROM calls CROSS JOIN runs ON runs.id = calls.run
        WHERE state = 'begun'))
    UNION SELECT run FROM jobs UNION SELECT run FROM (
        SELECT run, max(number) FROM changes JOIN runs ON runs.id = changes.run
        WHERE touched > ? AND NOT undone AND json_extract(change, '$.copy') IS NOT NULL
        GROUP BY json_extract(change, '$.before'))"""


class Journal:
    def __init__(self, settings: Settings) -> None:
        # Retention is the home's affair: a `.env` in some working folder must not shorten it.
        self.settings = Settings(settings.home, folder=settings.home)
        self.folder = settings.home / "journal"
        self._lock = threading.RLock()
        self._unpruned = _PRUNE_EVERY_BYTES

    def read(self, query: str, *values: Any) -> list[Any]:
        with self._using():
            exists = "_database" in vars(self) or (self.folder / "runs.sqlite").exists()
            return self._database.execute(query, values).fetchall() if exists else []

    def write(self, query: str, *values: Any, durable: bool = False) -> int:
        """Every write survives the process. A `durable` one survives a power cut too, and takes longer."""
        return self.write_together([(query, values)], durable=durable)

    def write_together(self, statements: Sequence[Statement], *, durable: bool = False) -> int:
        """Returns the id of the last row inserted."""
        with self._using():
            self._database.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            with self._database:
                return [self._database.execute(*statement) for statement in statements][-1].lastrowid or 0

    def check_writable(self) -> None:
        self.write("DELETE FROM rules WHERE 0")

    def folder_of(self, run: str) -> Path:
        """Where a run keeps the files that it replaced."""
        return self.folder / "replaced" / run

    def claim(self, run: str, patience: float = 2) -> "Claim | None":
        """Mark a run as alive until the claim is released or the process dies. None if it already is."""
        with self._using():
            self._make_folders()
            try:
                return Claim(self.folder / "alive" / run, patience)
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise
                return None

    def is_alive(self, run: str) -> bool:
        if claim := self.claim(run, patience=0.05):
            claim.release()
        return claim is None

    def prune(self, added: int) -> None:
        """Drop the runs that are too old, then the oldest until the rest fit.

        The newest stays, and so does any that a person may still need.
        """
        # It sums over all runs, so doing it after each of a batch's would make each dearer than the last.
        self._unpruned += added
        if self._unpruned < _PRUNE_EVERY_BYTES:
            return
        self._unpruned = 0
        oldest = time.time() - self.settings.number("COMMAND_AGENT_KEEP_DAYS", KEEP_DAYS) * 86_400
        room = self.settings.number("COMMAND_AGENT_KEEP_MEGABYTES", KEEP_MEGABYTES) * 2**20
        [(first, total)] = self.read("SELECT min(touched), total(bytes) FROM runs")
        if first >= oldest and total <= room:
            return
        *families, newest = self.read(_FAMILIES)
        needed = {run for (run,) in self.read(_STILL_NEEDED, time.time() - KEEP_COPIES_DAYS * 86_400)}
        needed.add(newest[0])
        # Dropping all the others would not make room for a run that is too large by itself.
        total -= sum(size for root, _, size, _ in (*families, newest) if root in needed and size > room)
        for root, touched, size, runs in families:
            if touched >= oldest and total <= room:
                break
            if root not in needed and self.drop([root, *runs.split(",")]):
                total -= size

    def drop(self, family: Sequence[str]) -> bool:
        """Delete a run, given first, with those that it handed requests to. False if it is alive."""
        if (claim := self.claim(family[0], patience=0)) is None:
            return False
        self.write_together([("DELETE FROM runs WHERE id = ?", [run]) for run in family])
        for run in family:
            shutil.rmtree(self.folder_of(run), ignore_errors=True)
        claim.release(for_good=True)
        return True

    @contextmanager
    def _using(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except (sqlite3.Error, OSError) as error:
                cause = getattr(error, "strerror", None) or error
                raise Unavailable(
                    f"Cannot use the journal in {self.folder}: {cause}. "
                    "Check that the disk has room and that the folder can be written."
                ) from None

    def _make_folders(self) -> None:
        for folder in (self.settings.home, self.folder, self.folder / "alive"):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    @cached_property
    def _database(self) -> sqlite3.Connection:
        path = self.folder / "runs.sqlite"
        if not path.exists():
            self._create(path)
        database = sqlite3.connect(path, timeout=60, isolation_level="IMMEDIATE", check_same_thread=False)
        if (version := database.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
            raise Invalid(
                f"{path} has format {version}, newer than this version reads. Upgrade command-agent."
            )
        if version < FORMAT:
            database.executescript(f"BEGIN IMMEDIATE; {_TABLES} PRAGMA user_version = {FORMAT}; COMMIT;")
        database.execute("PRAGMA foreign_keys = ON")
        database.execute("PRAGMA fullfsync = ON")  # On macOS, a plain sync leaves data in the disk's cache.
        return database

    def _create(self, path: Path) -> None:
        """Built aside and moved into place, because switching to WAL fails while another process looks."""
        self._make_folders()
        claim = Claim(self.folder / "alive" / "setup", patience=60)
        try:
            if not path.exists():
                draft = path.with_suffix(".new")
                draft.touch(mode=0o600)
                database = sqlite3.connect(draft)
                database.executescript(
                    f"PRAGMA auto_vacuum = FULL; BEGIN; {_TABLES} PRAGMA user_version = {FORMAT}; COMMIT;"
                    "PRAGMA journal_mode = WAL;"
                )
                database.close()
                draft.replace(path)
        finally:
            claim.release()


class Claim:
    """A lock that the system frees when its holder dies. SQLite's is portable, and already imported."""

    def __init__(self, path: Path, patience: float) -> None:
        self._path = path
        self._holder = sqlite3.connect(path, timeout=patience, isolation_level=None, check_same_thread=False)
        try:
            self._holder.execute("PRAGMA journal_mode = OFF")
            self._holder.execute("BEGIN EXCLUSIVE")
        except sqlite3.Error:
            self._holder.close()
            raise
        with suppress(OSError):
            path.chmod(0o600)

    def release(self, *, for_good: bool = False) -> None:
        """Only a run that can never go on loses its file: a waiter would hold a lock on nothing."""
        self._holder.close()
        if for_good:
            with suppress(OSError):
                self._path.unlink()

"""A SQLite cache of the command files, so that no lookup has to parse them all."""

import json
import os
import re
import sqlite3
import threading
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple, TypeVar

from command_agent.core.definition import Definition, Step, walk
from command_agent.core.errors import Invalid
from command_agent.core.task import MARK
from command_agent.registry import files
from command_agent.registry.disk import make_folder
from command_agent.registry.listing import Listing

_BATCH = 200
_PER_WORD = 100  # a word in more phrasings than this says little about which is meant
_WORD = re.compile(r"[^\W_]+")
_SCHEMA = """
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS folders (folder TEXT PRIMARY KEY, digest TEXT);
CREATE TABLE IF NOT EXISTS files (
    id INTEGER PRIMARY KEY, folder TEXT, name TEXT, stamp TEXT, digest TEXT, calls TEXT, problem TEXT,
    document TEXT, UNIQUE (folder, name));
CREATE INDEX IF NOT EXISTS files_by_calls ON files (calls);
CREATE TABLE IF NOT EXISTS phrasings (
    id INTEGER PRIMARY KEY, file INTEGER REFERENCES files ON DELETE CASCADE, longest TEXT, words TEXT);
CREATE INDEX IF NOT EXISTS phrasings_by_file ON phrasings (file);
CREATE INDEX IF NOT EXISTS phrasings_by_longest ON phrasings (longest);
CREATE TABLE IF NOT EXISTS words (
    word TEXT, phrasing INTEGER REFERENCES phrasings ON DELETE CASCADE, PRIMARY KEY (word, phrasing))
    WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS words_by_phrasing ON words (phrasing);
PRAGMA user_version = 1;
COMMIT;
"""

Answer = TypeVar("Answer")


class Entry(NamedTuple):
    """What one file held when it was last read: a definition as JSON, or else a problem."""

    name: str
    digest: str
    problem: str
    document: str

    def definition(self) -> Definition:
        if self.problem:
            raise Invalid(self.problem)
        fields = json.loads(self.document)
        del fields["format"]
        fields["steps"] = map(Step.from_dict, fields["steps"])
        return Definition(
            **fields | {key: tuple(fields.get(key, ())) for key in ("steps", "phrasings", "rejected")}
        )


class Catalog:
    """The entries of one folder of command files. Every folder's are kept in the same database."""

    def __init__(self, home: Path, folder: Path) -> None:
        self.folder = folder
        self._key = ascii(str(folder))
        self._path = home / "index" / "catalog-1.sqlite"
        self._listing = Listing(folder)
        self._lock = threading.RLock()
        self._memory: sqlite3.Connection | None = None

    def read(self, name: str) -> Definition:
        """What the file holds now. Its text is compared, since a clock can be too coarse to show an edit."""
        path = self.folder / f"{name}{files.SUFFIX}"
        text = files.read_text(path)
        rows = self._select("name, digest, problem, document FROM files WHERE name = ? AND", name)
        if rows and (entry := Entry(*rows[0])).digest == _digest(text):
            return entry.definition()
        entry = _entry(path, text)
        self._use(lambda database: self._record(database, entry, stamp=""))
        return entry.definition()

    def refresh(self) -> str:
        """Catch up with the folder, and return a digest that changes whenever its files do."""
        with self._lock:
            digest = self._listing.digest()
            if self._select("digest FROM folders WHERE") != [(digest,)]:
                self._use(lambda database: self._catch_up(database, digest))
            return digest

    def entries(self) -> list[Entry]:
        return [Entry(*row) for row in self._select("name, digest, problem, document FROM files WHERE")]

    def calling(self, names: Iterable[str]) -> list[str]:
        rows = self._select("name FROM files INDEXED BY files_by_calls WHERE calls = ? AND", _calls(names))
        return sorted(name for (name,) in rows)

    def worded_like(self, text: str) -> dict[str, tuple[bool, float]]:
        """For each command, whether one of its phrasings is wholly in the text, and the best overlap."""
        words = _words(text)

        def candidates(database: sqlite3.Connection) -> list[tuple[str, str]]:
            ids: set[int] = set()
            for word in ("", *words):
                # A phrasing that is wholly in the text is found by its longest word, however common.
                ids.update(row[0] for row in database.execute(_BY_WORD, (word, word, _PER_WORD)))
            return database.execute(_BY_ID, (json.dumps(list(ids)), self._key)).fetchall()

        best: dict[str, tuple[bool, float]] = {}
        for name, phrasing in self._use(candidates):
            own = phrasing.split()
            shared = len(words.intersection(own))
            score = (shared == len(own), shared**2 / max(len(own), 1))
            best[name] = max(score, best.get(name, score))
        return best

    def _catch_up(self, database: sqlite3.Connection, digest: str) -> None:
        stamps = self._listing.stamps()
        known = dict(database.execute("SELECT name, stamp FROM files WHERE folder = ?", (self._key,)))
        changed = [name for name, stamp in stamps.items() if known.get(name) != stamp]
        for start in range(0, len(changed), _BATCH):
            # Parsing is slow, so it happens outside the transaction, which others wait for.
            for entry in [self._reread(database, name) for name in changed[start : start + _BATCH]]:
                self._record(database, entry, stamps[entry.name])
            database.commit()
        database.executemany(_DELETE, [(self._key, name) for name in known.keys() - stamps.keys()])
        database.execute("REPLACE INTO folders VALUES (?, ?)", (self._key, digest))

    def _reread(self, database: sqlite3.Connection, name: str) -> Entry:
        path = self.folder / f"{name}{files.SUFFIX}"
        try:
            text = files.read_text(path)
        except Invalid as error:
            return Entry(name, "", str(error), "")
        same = database.execute(_SAME_TEXT, (self._key, name, _digest(text))).fetchall()
        return Entry(*same[0]) if same else _entry(path, text)

    def _record(self, database: sqlite3.Connection, entry: Entry, stamp: str) -> None:
        definition = None if entry.problem else entry.definition()
        calls = definition and _calls(step.run for step in walk(definition.steps) if step.run)
        # Another process may have seen a newer folder than this entry is from, so it must look again.
        database.execute("DELETE FROM folders WHERE folder = ?", (self._key,))
        database.execute(_DELETE, (self._key, entry.name))
        row = (self._key, entry.name, stamp, entry.digest, calls, entry.problem, entry.document)
        file = database.execute("INSERT INTO files VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", row).lastrowid
        for words in {_words(MARK.sub(" ", text)) for text in (definition.phrasings if definition else ())}:
            values = (file, max(words, key=len, default=""), " ".join(words))
            phrasing = database.execute("INSERT INTO phrasings VALUES (NULL, ?, ?, ?)", values).lastrowid
            database.executemany("INSERT INTO words VALUES (?, ?)", [(word, phrasing) for word in words])

    def _select(self, query: str, *values: str) -> list[tuple[str, ...]]:
        sql = f"SELECT {query} folder = ?"
        return self._use(lambda database: database.execute(sql, (*values, self._key)).fetchall())

    def _use(self, work: Callable[[sqlite3.Connection], Answer]) -> Answer:
        """A damaged database is made again, and one that cannot be written gives way to one in memory."""
        with self._lock:
            if self._memory is None:
                with suppress(OSError, sqlite3.Error):
                    return self._on_disk(work)
                with suppress(OSError, sqlite3.Error):
                    self._path.unlink(missing_ok=True)
                    return self._on_disk(work, fill=True)
                self._memory = _prepare(sqlite3.connect(":memory:", check_same_thread=False))
                self._catch_up(self._memory, self._listing.digest())
            with self._memory:
                return work(self._memory)

    def _on_disk(self, work: Callable[[sqlite3.Connection], Answer], fill: bool = False) -> Answer:
        if not self._path.exists():
            make_folder(self._path.parent)
            os.close(os.open(self._path, os.O_CREAT, 0o600))
        with closing(sqlite3.connect(self._path, timeout=60)) as database, database:
            _prepare(database)
            if fill:
                self._catch_up(database, self._listing.digest())
            return work(database)


_DELETE = "DELETE FROM files WHERE folder = ? AND name = ?"
_SAME_TEXT = "SELECT name, digest, problem, document FROM files WHERE folder = ? AND name = ? AND digest = ?"
_BY_WORD = """SELECT id FROM phrasings WHERE longest = ?
    UNION ALL SELECT * FROM (SELECT phrasing FROM words WHERE word = ? LIMIT ?)"""
_BY_ID = """SELECT name, words FROM json_each(?) AS wanted CROSS JOIN phrasings ON phrasings.id = wanted.value
    CROSS JOIN files ON files.id = file WHERE folder = ?"""


def _prepare(database: sqlite3.Connection) -> sqlite3.Connection:
    database.executescript("PRAGMA foreign_keys = ON; PRAGMA synchronous = OFF; PRAGMA secure_delete = ON")
    if database.execute("PRAGMA user_version").fetchall() == [(0,)]:
        database.executescript(_SCHEMA)
    return database


def _entry(path: Path, text: str) -> Entry:
    try:
        return Entry(path.stem, _digest(text), "", json.dumps(files.parse(text, path).to_dict()))
    except Invalid as error:
        return Entry(path.stem, _digest(text), str(error).encode(errors="replace").decode(), "")


def _digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:32]


def _calls(names: Iterable[str]) -> str:
    return json.dumps(sorted(set(names)))


def _words(text: str) -> frozenset[str]:
    return frozenset(_WORD.findall(text.casefold()))

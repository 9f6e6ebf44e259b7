"""A SQLite cache of the command files, so that no lookup has to parse them all."""

import json
import sqlite3
from collections.abc import Callable, Iterable
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple, TypeVar

from command_agent.core.definition import Definition, read_steps, walk
from command_agent.core.errors import Invalid
from command_agent.core.request import PLAIN_WORD
from command_agent.core.task import MARK
from command_agent.registry import files
from command_agent.registry.database import CacheDatabase
from command_agent.registry.listing import Listing, WatchedFolder

_BATCH = 200
_PER_WORD = 100  # a word in more phrasings than this says little about which is meant
_SCHEMA = """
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
"""
_DELETE = "DELETE FROM files WHERE folder = ? AND name = ?"
_ENTRIES = "SELECT name, digest, problem, document FROM files WHERE folder = ?"
_BY_CALLS = "SELECT name FROM files INDEXED BY files_by_calls WHERE folder = ? AND calls = ?"
_BY_WORD = """SELECT id FROM phrasings WHERE longest = ?
    UNION ALL SELECT * FROM (SELECT phrasing FROM words WHERE word = ? LIMIT ?)"""
_BY_ID = """SELECT name, words FROM json_each(?) AS wanted CROSS JOIN phrasings ON phrasings.id = wanted.value
    CROSS JOIN files ON files.id = file WHERE folder = ?"""

Returned = TypeVar("Returned")


class CachedFile(NamedTuple):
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
        fields["steps"] = read_steps(fields["steps"])
        return Definition(
            **fields | {key: tuple(fields.get(key, ())) for key in ("steps", "phrasings", "rejected")}
        )


class Catalog:
    """The entries of one folder of command files. Every folder's are kept in the same database."""

    def __init__(self, home: Path, folder: Path) -> None:
        self.folder = folder
        self._key = ascii(str(folder))
        self._watched = WatchedFolder(folder)
        self._database = CacheDatabase(home / "index" / "catalog-1.sqlite", _SCHEMA)

    def read(self, name: str) -> Definition:
        """What the file holds now. Its text is compared, since a clock can be too coarse to show an edit."""
        path = self.folder / f"{name}{files.SUFFIX}"
        text = files.read_text(path)

        def look_up(database: sqlite3.Connection) -> CachedFile:
            if not (entry := self._cached(database, name, text)):
                self._record(database, entry := _entry(path, text), stamp="")
            return entry

        return self._database.use(look_up).definition()

    def digest(self) -> str:
        """Changes whenever the folder's files do."""
        return self._current(lambda database, listing: listing.digest)

    def entries(self) -> list[CachedFile]:
        return [CachedFile(*row) for row in self._select(_ENTRIES)]

    def calling(self, names: Iterable[str]) -> list[str]:
        return sorted(name for (name,) in self._select(_BY_CALLS, _calls(names)))

    def worded_like(self, text: str) -> dict[str, tuple[bool, float]]:
        """For each command, whether one of its phrasings is wholly in the text, and the best overlap."""
        words = _words(text)

        def candidates(database: sqlite3.Connection, _: Listing) -> list[tuple[str, str]]:
            ids: set[int] = set()
            for word in ("", *words):
                # A phrasing that is wholly in the text is found by its longest word, however common.
                ids.update(row[0] for row in database.execute(_BY_WORD, (word, word, _PER_WORD)))
            return database.execute(_BY_ID, (json.dumps(list(ids)), self._key)).fetchall()

        best: dict[str, tuple[bool, float]] = {}
        for name, phrasing in self._current(candidates):
            own = phrasing.split()
            shared = len(words.intersection(own))
            score = (shared == len(own), shared**2 / max(len(own), 1))
            best[name] = max(score, best.get(name, score))
        return best

    def _catch_up(self, database: sqlite3.Connection, listing: Listing) -> None:
        stamps = listing.stamps()
        known = dict(database.execute("SELECT name, stamp FROM files WHERE folder = ?", (self._key,)))
        changed = [name for name, stamp in stamps.items() if known.get(name) != stamp]
        for start in range(0, len(changed), _BATCH):
            # Parsing is slow, so it happens outside the transaction, which others wait for.
            for entry in [self._reread(database, name) for name in changed[start : start + _BATCH]]:
                self._record(database, entry, stamps[entry.name])
            database.commit()
        for name in known.keys() - stamps.keys():
            if not (self.folder / f"{name}{files.SUFFIX}").is_file():  # else it is newer than the listing
                database.execute(_DELETE, (self._key, name))
        database.execute("REPLACE INTO folders VALUES (?, ?)", (self._key, listing.digest))

    def _reread(self, database: sqlite3.Connection, name: str) -> CachedFile:
        path = self.folder / f"{name}{files.SUFFIX}"
        try:
            text = files.read_text(path)
        except Invalid as error:
            return CachedFile(name, "", str(error), "")
        return self._cached(database, name, text) or _entry(path, text)

    def _cached(self, database: sqlite3.Connection, name: str, text: str) -> CachedFile | None:
        rows = database.execute(f"{_ENTRIES} AND name = ? AND digest = ?", (self._key, name, _digest(text)))
        return next((CachedFile(*row) for row in rows.fetchall()), None)

    def _record(self, database: sqlite3.Connection, entry: CachedFile, stamp: str) -> None:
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
        return self._current(lambda database, _: database.execute(query, (self._key, *values)).fetchall())

    def _current(self, work: Callable[[sqlite3.Connection, Listing], Returned]) -> Returned:
        """Do `work` once the entries have caught up with the folder."""
        listing = self._watched.listing()

        def caught_up(database: sqlite3.Connection) -> Returned:
            seen = database.execute("SELECT digest FROM folders WHERE folder = ?", (self._key,)).fetchall()
            if seen != [(listing.digest,)]:
                self._catch_up(database, listing)
            return work(database, listing)

        return self._database.use(caught_up)


def _entry(path: Path, text: str) -> CachedFile:
    try:
        return CachedFile(path.stem, _digest(text), "", json.dumps(files.parse(text, path).to_dict()))
    except Invalid as error:
        return CachedFile(path.stem, _digest(text), str(error).encode(errors="replace").decode(), "")


def _digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:32]


def _calls(names: Iterable[str]) -> str:
    return json.dumps(sorted(set(names)))


def _words(text: str) -> frozenset[str]:
    return frozenset(PLAIN_WORD.findall(text.casefold()))

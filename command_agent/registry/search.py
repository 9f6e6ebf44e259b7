"""Ranks commands by meaning, with a bonus for shared words."""

import sqlite3
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import count

from command_agent.core.command import Command
from command_agent.core.request import PLAIN_WORD
from command_agent.language.word_lists import word_set
from command_agent.registry.catalog import CachedFile
from command_agent.registry.database import SelfClosing
from command_agent.registry.search_text import SearchText, query_text, search_text
from command_agent.registry.store import Store
from command_agent.registry.vectors import VectorIndex

_CANDIDATES = 50
# The bonus levels off, so that a long request's many words cannot outvote its meaning.
_MAX_BONUS, _HALF_BONUS_AT = 0.2, 10.0

MAX_WORDS = 64

_FILLER = word_set("unsearched")


Native = Sequence[tuple[Command, bool]]


class SearchIndex:
    """Keeps both indexes in step with the commands. It is for one thread at a time."""

    def __init__(self, open_vectors: Callable[[], VectorIndex], store: Store) -> None:
        self._vectors, self._store = cache(open_vectors), store
        self._keywords = WordIndex()
        self._seen: tuple[str, Native] | None = None
        self._stored: dict[CachedFile, SearchText] = {}
        self._texts: dict[str, SearchText] = {}

    def find(self, text: str, n: int, native: Native) -> list[str]:
        """`native` has every command that is not stored, and whether its phrasings are fragments."""
        self._catch_up(native)
        if not self._texts:
            return []
        request, wanted = query_text(text), min(max(n, _CANDIDATES), len(self._texts))
        worded = self._keywords.best(request, wanted)
        scores = self._vectors().nearest(self._texts, request, max(wanted, _CANDIDATES), worded)
        for name, score in worded.items():
            scores[name] = scores.get(name, 0) + _MAX_BONUS * score / (score + _HALF_BONUS_AT)
        if (exact := text.strip()) in self._texts:
            scores[exact] = float("inf")
        return sorted(scores, key=lambda name: (-scores[name], name))[:n]

    def find_by_words(self, text: str, n: int, native: Native) -> list[str]:
        self._catch_up(native)
        return list(self._keywords.best(query_text(text), n))

    def _catch_up(self, native: Native) -> None:
        state = (self._store.digest(), native)
        if state == self._seen:
            return
        self._stored = {
            entry: self._stored.get(entry) or search_text(Command.stored(entry.definition()))
            for entry in self._store.entries().values()
            if not entry.problem
        }
        commands = [*self._stored.values(), *(search_text(c, fragments=fragments) for c, fragments in native)]
        self._texts = {command.name: command for command in commands}
        self._keywords.hold({name: command.text for name, command in self._texts.items()})
        self._seen = state


class WordIndex:
    """Ranks texts by shared words (BM25), which finds the rare names that embeddings blur."""

    def __init__(self) -> None:
        self._database = sqlite3.connect(":memory:", check_same_thread=False, factory=SelfClosing)
        self._database.execute("CREATE VIRTUAL TABLE texts USING fts5(text, tokenize='porter unicode61')")
        self._held: dict[str, tuple[int, str]] = {}
        self._names: dict[int, str] = {}
        self._rows = count()

    def hold(self, texts: Mapping[str, str]) -> None:
        """Make the index hold exactly these texts, by name."""
        with self._database as database:
            for name, (row, text) in list(self._held.items()):
                if texts.get(name) != text:
                    database.execute("DELETE FROM texts WHERE rowid = ?", (row,))
                    del self._held[name], self._names[row]
            for name, text in texts.items():
                if name not in self._held:
                    row = next(self._rows)
                    clean = text.encode(errors="replace").decode()
                    database.execute("INSERT INTO texts (rowid, text) VALUES (?, ?)", (row, clean))
                    self._held[name], self._names[row] = (row, text), name

    def best(self, text: str, n: int) -> dict[str, float]:
        words = [word for word in dict.fromkeys(PLAIN_WORD.findall(text.lower())) if word not in _FILLER]
        if not words:
            return {}
        match = " OR ".join(f'"{word}"' for word in words[:MAX_WORDS])
        rows = self._database.execute(
            "SELECT rowid, -rank FROM texts WHERE texts MATCH ? ORDER BY rank LIMIT ?", (match, n)
        )
        return {self._names[row]: score for row, score in rows}

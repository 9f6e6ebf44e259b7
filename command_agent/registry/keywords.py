"""Ranking by shared words (BM25), which finds the rare names that embeddings blur."""

import re
import sqlite3
from collections.abc import Mapping
from itertools import count

from command_agent.registry.database import SelfClosing

MAX_WORDS = 64

_WORD = re.compile(r"[^\W_]+")
_FILLER = frozenset(
    _WORD.findall(
        "a about all am an and any are as at be by can could do does for from have how i in is it m me my "
        "need of on or please s should so some that the their them there these this to us want was we what "
        "when where which who will with would you your"
    )
)


class Keywords:
    """A full-text index in memory. It is for one thread at a time."""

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
        words = [word for word in dict.fromkeys(_WORD.findall(text.lower())) if word not in _FILLER]
        if not words:
            return {}
        match = " OR ".join(f'"{word}"' for word in words[:MAX_WORDS])
        rows = self._database.execute(
            "SELECT rowid, -rank FROM texts WHERE texts MATCH ? ORDER BY rank LIMIT ?", (match, n)
        )
        return {self._names[row]: score for row, score in rows}

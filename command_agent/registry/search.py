"""Commands ranked by meaning, with a bonus for shared words."""

from collections.abc import Callable, Sequence
from functools import cache

from command_agent.core.command import Command
from command_agent.registry.catalog import Entry
from command_agent.registry.keywords import Keywords
from command_agent.registry.passages import Passage, passage, query
from command_agent.registry.store import Store
from command_agent.registry.vectors import VectorIndex

_CANDIDATES = 50
# The bonus levels off, so that a long request's many words cannot outvote its meaning.
_MOST_BONUS, _HALF_BONUS_AT = 0.2, 10.0

Native = Sequence[tuple[Command, bool]]


class Search:
    """It is for one thread at a time."""

    def __init__(self, open_vectors: Callable[[], VectorIndex], store: Store) -> None:
        self._vectors, self._store = cache(open_vectors), store
        self._keywords = Keywords()
        self._seen: tuple[str, Native] | None = None
        self._stored: dict[Entry, Passage] = {}
        self._passages: dict[str, Passage] = {}

    def find(self, text: str, n: int, native: Native) -> list[str]:
        """`native` has every command that is not stored, and whether its phrasings are fragments."""
        self._catch_up(native)
        if not self._passages:
            return []
        request, wanted = query(text), min(max(n, _CANDIDATES), len(self._passages))
        worded = self._keywords.best(request, wanted)
        scores = self._vectors().nearest(self._passages, request, max(wanted, _CANDIDATES), worded)
        for name, score in worded.items():
            scores[name] = scores.get(name, 0) + _MOST_BONUS * score / (score + _HALF_BONUS_AT)
        if (exact := text.strip()) in self._passages:
            scores[exact] = float("inf")
        return sorted(scores, key=lambda name: (-scores[name], name))[:n]

    def find_by_words(self, text: str, n: int, native: Native) -> list[str]:
        self._catch_up(native)
        return list(self._keywords.best(query(text), n))

    def _catch_up(self, native: Native) -> None:
        state = (self._store.digest(), native)
        if state == self._seen:
            return
        self._stored = {
            entry: self._stored.get(entry) or passage(Command.stored(entry.definition()))
            for entry in self._store.entries().values()
            if not entry.problem
        }
        passages = [*self._stored.values(), *(passage(c, fragments=fragments) for c, fragments in native)]
        self._passages = {passage.name: passage for passage in passages}
        self._keywords.hold({name: passage.text for name, passage in self._passages.items()})
        self._seen = state

"""The results of the recent conversations. They may hold secrets, so they are kept in memory alone."""

import threading
from dataclasses import dataclass, field
from typing import Any

from command_agent.execution.journal import Journal
from command_agent.execution.run import Run
from command_agent.learning.turns import MOST_TURNS, Turn, Turns

MAX_CONVERSATIONS = 20

_UNDONE = "SELECT 1 FROM runs WHERE id = ? AND json_extract(record, '$.undone')"
_NEWEST = """SELECT id FROM runs WHERE status = 'done' AND json_extract(record, '$.conversation') = ?
    AND json_extract(record, '$.root') IS NULL AND NOT json_extract(record, '$.undone')
    AND json_array_length(result, '$.steps') ORDER BY rowid DESC LIMIT 1"""


@dataclass(frozen=True)
class Past:
    """A conversation as a request found it. `is_lost`: it has had results, but they are not here."""

    turns: Turns = field(default_factory=Turns)
    is_lost: bool = False


@dataclass
class _Conversation:
    turns: Turns = field(default_factory=Turns)
    unfinished: dict[str, Past] = field(default_factory=dict)


class Conversations:
    def __init__(self, journal: Journal) -> None:
        self._journal, self._lock = journal, threading.Lock()
        self._recent: dict[str, _Conversation] = {}

    def past(self, name: str | None) -> Past:
        """A copy, so that "it" keeps its meaning while other requests finish."""
        if name is None:
            return Past()
        with self._lock:
            kept, copy = self._recent.get(name, _Conversation()).turns, Turns()
            for id in [turn.run for turn in kept.all if self._journal.read(_UNDONE, turn.run)]:
                kept.drop(id)
            newest = self._journal.read(_NEWEST, name)
            # If another process finished the newest run, "that" must not mean an older result.
            if is_lost := any(id not in (turn.run for turn in kept.all) for (id,) in newest):
                kept.all.clear()
            copy.all += kept.all
            return Past(copy, is_lost)

    def past_of(self, run: Run) -> Past:
        """What a run that stopped began with."""
        with self._lock:
            conversation = self._recent.get(run.record.conversation or "", _Conversation())
            return conversation.unfinished.get(run.id, Past())

    def begin(self, name: str, run: Run, past: Past) -> None:
        with self._lock:
            _put_last(self._use(name).unfinished, run.id, past, MOST_TURNS)

    def finish(self, name: str, run: Run) -> None:
        with self._lock:
            conversation = self._use(name)
            conversation.unfinished.pop(run.id, None)
            conversation.turns.add(run, Turn.of(run))

    def _use(self, name: str) -> _Conversation:
        conversation = self._recent.get(name, _Conversation())
        _put_last(self._recent, name, conversation, MAX_CONVERSATIONS)
        return conversation


def _put_last(kept: dict[str, Any], key: str, value: Any, room: int) -> None:
    kept.pop(key, None)
    kept[key] = value
    for oldest in list(kept)[:-room]:
        del kept[oldest]

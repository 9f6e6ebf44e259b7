"""The latest events of all runs, numbered, for any number of readers."""

import threading
from collections import deque

from command_agent.core.events import Event, RunFinished
from command_agent.core.request import name_words
from command_agent.core.values import Json, abridge

KEPT_EVENTS = 2_000


class Feed:
    """A ring buffer of events. A reader that falls behind misses some, and never holds up a run."""

    def __init__(self) -> None:
        self.latest = 0
        self._events: deque[tuple[int, Json]] = deque(maxlen=KEPT_EVENTS)
        self._lock = threading.Lock()

    def add(self, event: Event, tag: str) -> None:
        kind = "_".join(name_words(type(event).__name__))
        fields = (
            {"run": event.run, "status": event.result.status}
            if isinstance(event, RunFinished)
            else vars(event)
        )
        document = {"type": kind, "tag": tag, **abridge(fields, 2_000, 200)}
        with self._lock:
            self.latest += 1
            self._events.append((self.latest, document))

    def after(self, number: int) -> list[tuple[int, Json]]:
        with self._lock:
            return [entry for entry in self._events if entry[0] > number] if number < self.latest else []

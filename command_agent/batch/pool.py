"""Starting jobs side by side at a bounded pace, and stopping at Ctrl-C."""

import threading
import time
from collections.abc import Callable, Sequence

from command_agent.core.errors import Interrupted


class RowPool:
    """Runs jobs on daemon threads. A `ThreadPoolExecutor` would block the exit after a second Ctrl-C."""

    def __init__(self, size: int, rate: float | None) -> None:
        self._size, self._interval = size, 1 / rate if rate else 0
        self._next_start = 0.0
        self._lock = threading.Lock()
        self._stop = threading.Event()
        self._faults: list[BaseException] = []

    def run(self, jobs: Sequence[Callable[[], None]], on_interrupt: Callable[[], None]) -> None:
        """Run every job. After Ctrl-C or an exception no more start; a second Ctrl-C stops the waiting."""
        waiting = list(reversed(jobs))
        ends: list[threading.Event] = []
        try:
            for _ in range(min(self._size, len(jobs))):
                threading.Thread(
                    target=self._work, args=(waiting, end := threading.Event()), daemon=True
                ).start()
                ends.append(end)
            _wait_for(ends)
        except KeyboardInterrupt:
            self._stop.set()
            try:
                on_interrupt()
                _wait_for(ends)
            except KeyboardInterrupt:
                raise Interrupted("Interrupted, with rows still under way.") from None
            raise Interrupted() from None
        if self._faults:
            raise self._faults[0]

    def _work(self, waiting: list[Callable[[], None]], end: threading.Event) -> None:
        try:
            while job := self._take(waiting):
                job()
        except BaseException as fault:
            self._faults.append(fault)
            self._stop.set()
        finally:
            end.set()

    def _take(self, waiting: list[Callable[[], None]]) -> Callable[[], None] | None:
        with self._lock:
            if not waiting or self._stop.wait(max(self._next_start - time.monotonic(), 0)):
                return None
            self._next_start = time.monotonic() + self._interval
            return waiting.pop()


def _wait_for(ends: list[threading.Event]) -> None:
    for end in ends:
        # With no timeout, Windows would not deliver Ctrl-C.
        while not end.wait(0.5):
            pass

"""Running a run's steps side by side, while its questions stay on the thread that started it."""

import threading
from collections.abc import Callable, Collection, Sequence
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from command_agent.channels.terminal import say
from command_agent.core.errors import Interrupted, Waiting

Value = TypeVar("Value")

_QUIET_SECONDS = 0.3


class Halted(Exception):
    """Another step has stopped the run, and its error is the one to report."""


class StepPool:
    """Only the first thread gets Ctrl-C, so it asks all questions. That also keeps them one at a time.

    Args:
        outlast_waits: A step that waits for an answer does not stop those beside it. Steps ask in any
            order, so without this the step that a person has answered might never be reached.
    """

    def __init__(self, *, outlast_waits: bool = False) -> None:
        self._outlast_waits = outlast_waits
        self._requests: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._workers = threading.local()
        self._failure: BaseException | None = None

    def check(self) -> None:
        if self._failure:
            raise Halted

    def on_first_thread(self, action: Callable[[], Value]) -> Value:
        if not self._is_worker:
            return action()
        replies: SimpleQueue[tuple[Value] | BaseException] = SimpleQueue()

        def serve() -> None:
            try:
                self.check()
                replies.put((action(),))
            except BaseException as error:
                replies.put(error if self._note(error) else Halted())

        self._requests.put(serve)
        if isinstance(reply := replies.get(), BaseException):
            raise reply
        return reply[0]

    def together(
        self, jobs: Sequence[Callable[[], Any]], limit: int, needs: Sequence[Collection[int]] = ()
    ) -> list[Any]:
        """Each job's result, in order. `needs[i]` are the earlier jobs that job `i` waits for."""
        if limit == 1:
            return [job() for job in jobs]
        results: dict[int, Any] = {}
        waits: dict[int, BaseException] = {}
        waiting, running = dict.fromkeys(range(len(jobs))), set[int]()
        inbox: SimpleQueue[Callable[[], None]] = SimpleQueue() if self._is_worker else self._requests

        def work(index: int) -> None:
            self._workers.marked = True
            try:
                results[index] = jobs[index]()
            except BaseException as error:
                if self._note(error):
                    waits[index] = error
            inbox.put(lambda: running.discard(index))

        def next_ready() -> int | None:
            return next((i for i in waiting if not needs or all(n in results for n in needs[i])), None)

        has_explained = self._is_worker
        while running or (not self._failure and next_ready() is not None):
            try:
                if self._failure or len(running) >= limit or (ready := next_ready()) is None:
                    must_explain = isinstance(self._failure, Interrupted) and not has_explained
                    inbox.get(timeout=_QUIET_SECONDS if must_explain else None)()
                    continue
                del waiting[ready]
                running.add(ready)
                threading.Thread(target=work, args=[ready], daemon=True).start()
            except Empty:
                has_explained = True
                _explain_wait(len(running))
            except KeyboardInterrupt:
                # Calls under way may finish, so that their outcome is known. A second Ctrl-C leaves them.
                if isinstance(self._failure, Interrupted):
                    raise
                self._failure = Interrupted()
        self._raise_failure(waits)
        return [results[index] for index in range(len(jobs))]

    @property
    def _is_worker(self) -> bool:
        return hasattr(self._workers, "marked")

    def _note(self, error: BaseException) -> bool:
        """Make the error the run's failure. True if it is a wait that stops only its own step."""
        if self._outlast_waits and isinstance(error, Waiting):
            return True
        if self._failure is None and not isinstance(error, Halted):
            self._failure = Interrupted() if isinstance(error, KeyboardInterrupt) else error
        return False

    def _raise_failure(self, waits: dict[int, BaseException]) -> None:
        if self._is_worker:
            self.check()
        elif failure := self._failure:
            self._failure = None
            raise failure
        if waits:
            raise waits[min(waits)]


def _explain_wait(count: int) -> None:
    """On standard error whatever the channel, since that is where the person who pressed Ctrl-C looks."""
    steps, them = ("1 step that is", "it") if count == 1 else (f"{count} steps that are", "them")
    say((f"Stopping. Waiting for {steps} under way. A second Ctrl-C leaves {them} unfinished.", "yellow"))

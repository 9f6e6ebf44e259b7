"""Making runs that would spoil each other's work wait in turn, across threads and processes.

A run joins one queue with all the keys that it needs, and waits only for runs that joined before it. So
no two can wait for each other, and each gets its turn in order.
"""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from weakref import WeakValueDictionary

from command_agent.core.errors import AgentError, Waiting
from command_agent.core.values import sha256
from command_agent.execution.files.paths import Footprint
from command_agent.journal import queue
from command_agent.journal.journal import Journal

PATIENCE_SECONDS = 600

_CHECK_SECONDS = 0.5
_LOCKS: "WeakValueDictionary[Path, threading.RLock]" = WeakValueDictionary()
_LOCKS_LOCK = threading.Lock()
_HELD: ContextVar[frozenset[Path]] = ContextVar("held", default=frozenset())


def keys_of(job: str, footprint: Footprint, folder: Path) -> dict[str, bool]:
    """What a run needs from its first step to its last, and whether it needs that to itself.

    Runs that only read a file, or only write it, can share it. One that does both needs it alone. Where a
    step finds the files to edit, the working folder stands for them.
    """
    if not footprint.writes:
        return {}
    files = {f"file {path}": path in footprint.read for path in footprint.written if isinstance(path, Path)}
    edits_found_files = any(isinstance(path, str) for path in footprint.read & footprint.written)
    return {f"job {job}": True} | files | ({f"in {folder}": edits_found_files} if footprint.written else {})


@contextmanager
def in_turn(
    journal: Journal, run: str, keys: Mapping[str, bool], tell: Callable[[str], object] = len
) -> Iterator[None]:
    """Hold these keys, once no earlier run holds them. `tell` hears of a wait that can be noticed."""
    if not keys:
        yield
        return
    wanted = {sha256(key)[:16]: keys[key] for key in keys}
    ticket = queue.join(journal, run, wanted)
    try:
        started, checked = time.monotonic(), 1
        while holder := _first_in_the_way(journal, ticket, wanted):
            waited = time.monotonic() - started
            if waited > PATIENCE_SECONDS:
                raise Waiting(f"Run {holder} is still at the same job or file. Let it finish, or stop it.")
            if waited >= checked * _CHECK_SECONDS:
                if not journal.is_alive(holder):
                    queue.drop_left_over(journal, holder, ticket)
                    continue
                checked += 1
                if checked == 3:
                    tell(f"Waiting for run {holder}, which is at the same job or file.")
            time.sleep(min(0.1, 0.002 + waited / 10))
        yield
    finally:
        with suppress(AgentError):  # A ticket that stays is dropped once its run has ended.
            queue.leave(journal, ticket)


@contextmanager
def holding(journal: Journal, run: str, paths: Iterable[Path]) -> Iterator[None]:
    """Calls that write one file take turns, since a command may read it to decide what to write."""
    files = sorted(set(paths) - _HELD.get())  # A call may start a run of its own on the same file.
    with _LOCKS_LOCK:
        locks = [_LOCKS.setdefault(path, threading.RLock()) for path in files]
    with ExitStack() as stack:
        for lock in locks:  # Threads wait here, which is quicker than in the queue.
            stack.enter_context(lock)
        stack.enter_context(in_turn(journal, run, {f"write {path}": True for path in files}))
        stack.callback(_HELD.reset, _HELD.set(_HELD.get().union(files)))
        yield


def _first_in_the_way(journal: Journal, ticket: int, wanted: Mapping[str, bool]) -> str | None:
    for run, held in queue.ahead_of(journal, ticket):
        if any(wanted[key] or held[key] for key in wanted.keys() & held.keys()):
            return run
    return None

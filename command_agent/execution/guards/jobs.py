"""Keeping two starts of one job, which is the same steps with the same inputs, from doing its work twice."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress

from command_agent.core.context import CURRENT
from command_agent.core.definition import walk
from command_agent.core.errors import AgentError, Waiting
from command_agent.core.events import Message
from command_agent.core.values import abridge, as_text, sha256
from command_agent.execution.guards.locks import in_turn, keys_of
from command_agent.execution.run import Run
from command_agent.journal import changes, runs
from command_agent.journal.storage import Storage

ANSWER_SECONDS = 5.0

_BEGUN = "executor.jobs"
_ASIDE = "executor.aside"


@contextmanager
def its_turn(run: Run) -> Iterator[None]:
    """A run that a call of another run has started goes in that run's turn, and must not wait for it."""
    footprint = run.tally.footprint
    if run.caller.root or not footprint.writes or CURRENT.get(None):
        yield
        return
    turn = _JobLock(run)
    with turn.held:
        turn.take()
        # Steps side by side could write while one of them asks.
        if all(step.parallel == 1 for part in run.plan.definitions for step in walk(part.steps)):
            run.while_asking = turn.given_up_if_slow
        try:
            yield
        finally:
            run.while_asking = nullcontext
        if footprint.edited:
            with suppress(AgentError, KeyError):
                del Storage(run.journal, _BEGUN)[turn.job]


class _JobLock:
    def __init__(self, run: Run) -> None:
        self._run, self.job, self.held = run, _job_of(run), ExitStack()
        self._aside = Storage(run.journal, _ASIDE)

    def take(self) -> str | None:
        """Returns the run that had given up this job's turn, if no other has had it since."""
        run, footprint = self._run, self._run.tally.footprint
        keys = keys_of(self.job, footprint, run.folder.resolve())
        self.held.enter_context(in_turn(run.journal, run.id, keys, lambda text: run.tell(Message(text))))
        aside: str | None = self._aside.pop(self.job, None)
        if footprint.edited:
            begun = Storage(run.journal, _BEGUN)
            _refuse_half_done(run, begun.get(self.job))
            begun[self.job] = run.id
        return aside

    @contextmanager
    def given_up_if_slow(self) -> Iterator[None]:
        """A run that has written nothing lets others go first while a person is slow to answer it."""
        run, given_up = self._run, threading.Event()

        def give_up() -> None:
            with suppress(AgentError):
                if not changes.writes(run.journal, run.id):
                    self._aside[self.job] = run.id
                    given_up.set()
                    self.held.close()

        if run.tally.has_written:
            yield
            return
        timer = threading.Timer(ANSWER_SECONDS, give_up)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()
        if given_up.is_set() and self.take() != run.id:
            raise Waiting(
                "The same job was started again while this run waited for your answer, so it has written "
                "nothing. See whether it is still needed: command-agent runs"
            )


def _job_of(run: Run) -> str:
    steps = [step.to_dict() for step in run.plan.steps]
    job = as_text(run.secrets.mask([str(run.folder), steps, abridge(run.plan.values, 1000, 100)]))
    return sha256(job)


def _refuse_half_done(run: Run, earlier: str | None) -> None:
    """A job that edits a file may keep its progress there, as in a queue that it empties at the end."""
    journal = run.journal
    if earlier is None or earlier == run.id or runs.status_of(journal, earlier) in (None, "done", "refused"):
        return
    if not runs.is_undone(journal, earlier) and (made := changes.irreversible(journal, earlier)):
        raise Waiting(
            f"Run {earlier} of this job stopped midway, and this one could repeat its {made[0][1]}. "
            f"Finish it with `command-agent resume {earlier}`, or check what it did and give it up with "
            f"`command-agent undo {earlier}`."
        )

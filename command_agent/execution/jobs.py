"""Keeping two starts of one job, which is the same steps with the same inputs, from doing its work twice."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from command_agent.core.context import CURRENT
from command_agent.core.errors import AgentError, Waiting
from command_agent.core.events import Message
from command_agent.core.values import abridge, as_text
from command_agent.execution.locks import in_turn, keys_of
from command_agent.execution.run import Run
from command_agent.journal import changes, runs
from command_agent.journal.storage import Storage

_BEGUN = "executor.jobs"


@contextmanager
def its_turn(run: Run) -> Iterator[None]:
    """A run that a call of another run has started goes in that run's turn, and must not wait for it."""
    footprint = run.tally.footprint
    if run.caller.root or run.policy.rehearse or not footprint.writes or CURRENT.get(None):
        yield
        return
    job = _job_of(run)
    keys = keys_of(job, footprint, run.folder.resolve())
    with in_turn(run.journal, run.id, keys, lambda text: run.tell(Message(text))):
        if not footprint.edited:
            yield
            return
        begun = Storage(run.journal, _BEGUN)
        _refuse_half_done(run, begun.get(job))
        begun[job] = run.id
        yield
        with suppress(AgentError, KeyError):
            del begun[job]


def _job_of(run: Run) -> str:
    steps = [step.to_dict() for step in run.plan.steps]
    job = as_text(run.secrets.mask([str(run.folder), steps, abridge(run.plan.values, 1000, 100)]))
    return hashlib.sha256(job.encode(errors="replace")).hexdigest()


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

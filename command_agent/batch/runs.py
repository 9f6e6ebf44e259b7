"""A row's run in the journal: its status, and what it has written."""

import json
from dataclasses import replace

from command_agent.batch.job import MAX_KEPT_CHARACTERS, RowStatus
from command_agent.core.definition import Definition, Step, walk
from command_agent.core.result import Result
from command_agent.journal import changes, runs
from command_agent.journal.calls import top_step
from command_agent.journal.journal import Journal
from command_agent.journal.record import Record
from command_agent.plans.walking import variables_used


def has_run(journal: Journal, run: str | None) -> bool:
    return runs.status_of(journal, run) is not None


def status_after(journal: Journal, result: Result, before: RowStatus) -> RowStatus:
    """A row's status once its run has stopped with this result."""
    run = result.run or before.run
    if result.status == "done":
        return RowStatus(status="done", run=run, outputs=result.outputs, model=result.model)
    writes = RunWrites(journal, run) if run and has_run(journal, run) else None
    wrote = bool(writes and writes.steps)
    # An agent's run is found by an id that the row's own id gives, which a carried run does not keep.
    dump = runs.dump(journal, run) if run and writes and wrote and not writes.handed else None
    return RowStatus(
        status="failed" if result.status in ("invalid", "declined") else result.status,
        run=run,
        # The remedy for a row is to run the batch again, and its run may be on another machine.
        error=(result.error or "").removesuffix(runs.with_remedy("", result)) or None,
        model=result.model,
        wrote=wrote or result.status == "running",
        rests_on=writes.inputs if writes else [],
        carried=dump if len(json.dumps(dump)) <= MAX_KEPT_CHARACTERS else None,
        corrected=before.corrected,
    )


def as_unsure(last: RowStatus, cause: str) -> RowStatus:
    error = f"{cause} Check which of its writes took effect."
    return replace(last, status="unsure", error=error, wrote=True, rests_on=[], lost=True, ticket=None)


def refreshed(journal: Journal, last: RowStatus) -> RowStatus:
    """The status after what has happened to the row's run since: a crash, `resume` or `undo`."""
    run = last.run
    if last.lost or last.ticket or not run or not has_run(journal, run):
        return last
    if not runs.is_undone(journal, run):
        return last if last.status == "done" else status_after(journal, runs.results(journal, run)[0], last)
    if changes.are_reversed(journal, run):
        return RowStatus()
    if runs.status_of(journal, run) == "done":
        return last if last.status == "done" else status_after(journal, runs.load(journal, run)[0], last)
    return as_unsure(RowStatus(), f"Its run {run} was undone in part.")


def close_run(journal: Journal, run: str) -> None:
    """Make sure that a run which the batch leaves behind is neither offered for approval nor resumed."""
    if has_run(journal, run):
        runs.close(journal, run, "Its batch went on without it, so it cannot be resumed.")


class RunWrites:
    """How far a run's writes reach into its plan.

    Attributes:
        handed: An agent has written, or may have.
        steps: The plan up to the last step that has written, or may have. Empty if none has.
        inputs: Those that these steps read. Empty for a command that is not a stored one.
    """

    def __init__(self, journal: Journal, run: str) -> None:
        record = Record.from_dict(runs.load(journal, run)[1]).plan
        plan = record.steps
        places = {step.id: place for place, step in enumerate(plan, 1)}
        handing = [places[step.id] for step in plan if _hands_off(step, record.called)]
        made = [
            (owner, address) for owner, address, _, state in changes.writes(journal, run) if state != "failed"
        ]
        self.handed = any(owner != run for owner, _ in made)
        ends = [places.get(top_step(address), len(plan)) for owner, address in made if owner == run]
        if self.handed:
            ends += handing or [len(plan)]  # A plugin can hand off too, at any step.
        self.steps = plan[: max(ends, default=0)]
        self.inputs = sorted(variables_used(self.steps) & record.inputs.keys()) if record.command else []


def _hands_off(step: Step, called: dict[str, Definition]) -> bool:
    names = {part.run for part in walk([step])}
    inner = (part for name in names & called.keys() for part in called[name].steps)
    return "agent.ask" in names or any(_hands_off(part, called) for part in inner)

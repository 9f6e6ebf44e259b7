"""A row's run in a journal: reading how it stands, and carrying it to another journal."""

import json
from dataclasses import replace

from command_agent.batch.job import MAX_KEPT_CHARACTERS, Standing
from command_agent.batch.writes import Writes
from command_agent.core.result import Result
from command_agent.journal import changes, runs
from command_agent.journal.journal import Journal


def has_run(journal: Journal, run: str | None) -> bool:
    return runs.status_of(journal, run) is not None


def standing_after(journal: Journal, result: Result, before: Standing) -> Standing:
    run = result.run or before.run
    if result.status == "done":
        return Standing(status="done", run=run, outputs=result.outputs, model=result.model)
    writes = Writes(journal, run) if run and has_run(journal, run) else None
    wrote = bool(writes and writes.steps)
    # An agent's run is found by an id that the row's own id gives, which a carried run does not keep.
    dump = runs.dump(journal, run) if run and writes and wrote and not writes.handed else None
    return Standing(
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


def lose(standing: Standing, cause: str) -> Standing:
    error = f"{cause} Check which of its writes took effect."
    return replace(standing, status="unsure", error=error, wrote=True, rests_on=[], lost=True, ticket=None)


def refreshed(journal: Journal, standing: Standing) -> Standing:
    """With what has happened to the row's run since: a crash, `resume` or `undo`."""
    run = standing.run
    if standing.lost or standing.ticket or not run or not has_run(journal, run):
        return standing
    if standing.status != "done":
        standing = standing_after(journal, runs.results(journal, run)[0], standing)
    if not runs.is_undone(journal, run):
        return standing
    if changes.are_reversed(journal, run):
        return Standing()
    return standing if standing.status == "done" else lose(Standing(), f"Its run {run} was undone in part.")


def close_run(journal: Journal, run: str) -> None:
    """Make sure that a run which the batch leaves behind is neither offered for approval nor resumed."""
    if not has_run(journal, run):
        return
    runs.close(journal, run, "Its batch went on without it, so it cannot be resumed.")

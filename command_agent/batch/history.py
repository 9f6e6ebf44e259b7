"""A row's run in a journal: reading how it stands, and carrying it to another journal."""

import json
import os
import time
from dataclasses import replace
from pathlib import Path

from command_agent.batch.job import MAX_KEPT_CHARACTERS, Standing
from command_agent.batch.writes import Writes
from command_agent.core.errors import Invalid
from command_agent.core.result import Result
from command_agent.core.values import Json
from command_agent.journal.journal import Journal
from command_agent.journal.runs import results, with_remedy

_COLUMNS = {
    "calls": ("address", "command", "state", "digest", "note", "sources", "output"),
    "choices": ("address", "choice"),
}
# `undone` is what keeps a run from going on. Nothing is reversed, and `undo` still works.
_CLOSE = """UPDATE runs SET status = 'refused', record = json_set(record, '$.undone', json('true')),
    result = json_set(result, '$.status', 'refused', '$.error', ?2) WHERE id = ?1 AND status != 'done'"""


def has_run(journal: Journal, run: str | None) -> bool:
    return bool(run and journal.read("SELECT 1 FROM runs WHERE id = ?", run))


def standing_after(journal: Journal, result: Result, before: Standing) -> Standing:
    run = result.run or before.run
    if result.status == "done":
        return Standing(status="done", run=run, outputs=result.outputs, model=result.model)
    writes = Writes(journal, run) if run and has_run(journal, run) else None
    wrote = bool(writes and writes.steps)
    return Standing(
        status="failed" if result.status in ("invalid", "declined") else result.status,
        run=run,
        # The remedy for a row is to run the batch again, and its run may be on another machine.
        error=(result.error or "").removesuffix(with_remedy("", result)) or None,
        model=result.model,
        wrote=wrote or result.status == "running",
        rests_on=writes.inputs if writes else [],
        # An agent's run is found by an id that the row's own id gives, which a carried run does not keep.
        carried=_export(journal, run) if run and writes and wrote and not writes.handed else None,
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
        standing = standing_after(journal, results(journal, run)[0], standing)
    if not journal.read("SELECT 1 FROM runs WHERE id = ? AND json_extract(record, '$.undone')", run):
        return standing
    if Writes(journal, run).are_reversed():
        return Standing()
    return standing if standing.status == "done" else lose(Standing(), f"Its run {run} was undone in part.")


def close_run(journal: Journal, run: str) -> None:
    """Make sure that a run which the batch leaves behind is neither offered for approval nor resumed."""
    if not has_run(journal, run):
        return
    if (claim := journal.claim(run)) is None:
        raise Invalid(f"Run {run} is still going in another process. Wait for it, or stop it first.")
    try:
        journal.write(_CLOSE, run, "Its batch went on without it, so it cannot be resumed.")
    finally:
        claim.release()


def import_run(journal: Journal, carried: Json) -> str:
    """Record a carried run as one of this journal and this working folder. Returns its new id."""
    id = os.urandom(6).hex()
    result = json.dumps(carried["result"] | {"run": id})
    record = json.dumps(carried["record"] | {"folder": str(Path.cwd())})
    run = (id, time.time(), len(result) + len(record), carried["result"]["status"], result, record)
    parts = [
        (f"INSERT INTO {table} (run, {', '.join(names)}) VALUES (?{', ?' * len(names)})", (id, *values))
        for table, names in _COLUMNS.items()
        for values in carried[table]
    ]
    journal.write_together([("INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?)", run), *parts])
    return id


def _export(journal: Journal, run: str) -> Json | None:
    """None if it is too large to carry."""
    [(result, record)] = journal.read("SELECT result, record FROM runs WHERE id = ?", run)
    carried = {"result": json.loads(result), "record": json.loads(record)} | {
        table: journal.read(f"SELECT {', '.join(names)} FROM {table} WHERE run = ?", run)
        for table, names in _COLUMNS.items()
    }
    return carried if len(json.dumps(carried)) <= MAX_KEPT_CHARACTERS else None

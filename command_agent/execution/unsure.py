"""Writes that began and have no outcome. Only a person can settle them, and only one at a time."""

from command_agent.core.errors import Invalid, Settle
from command_agent.execution.journal import Journal

# Also in the runs that this one handed requests to.
_UNSETTLED = """SELECT calls.rowid, note FROM calls CROSS JOIN runs ON runs.id = calls.run
    WHERE state = 'begun' AND ?1 IN (runs.id, json_extract(record, '$.root')) ORDER BY calls.rowid"""


def what_to_check(journal: Journal, run: str) -> str:
    """About the write that `settle_first` would settle. Empty if every outcome is known."""
    notes = [note for _, note in journal.read(_UNSETTLED, run)]
    if len(notes) > 1:
        return f"{len(notes)} writes have an unknown outcome, and are settled in turn. The first: {notes[0]}"
    return "".join(notes)


def settle_first(journal: Journal, run: str, how: Settle) -> None:
    unsettled = journal.read(_UNSETTLED, run)
    if not unsettled and how == "skip":
        raise Invalid(f"No write of run {run} has an unknown outcome, so there is nothing to skip.")
    change = "DELETE FROM calls" if how == "redo" else "UPDATE calls SET state = 'done'"
    for row, _ in unsettled[:1]:
        journal.write(f"{change} WHERE rowid = ?", row, durable=True)

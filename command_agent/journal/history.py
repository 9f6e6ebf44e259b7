"""What a job remembers from run to run: its last result and the items it has handled. It is never pruned.

A job is one command in one folder with one set of inputs.
"""

import json
from collections.abc import Iterable

from command_agent.core.values import Json
from command_agent.journal import changes
from command_agent.journal.journal import Journal


def last_run(journal: Journal, job: str, *, before: bool = False) -> Json | None:
    """`started` and `outputs` of the job's last done run, or of the one `before` it."""
    rows = journal.read(f"SELECT {'before' if before else 'last'} FROM jobs WHERE job = ?", job)
    return json.loads(rows[0][0] or "null") if rows else None


def exists(journal: Journal, job: str) -> bool:
    return bool(journal.read("SELECT 1 FROM jobs WHERE job = ?", job))


def holder(journal: Journal, job: str) -> str | None:
    """The run that last started the job, unless it has finished."""
    return next((run for (run,) in journal.read("SELECT run FROM jobs WHERE job = ?", job)), None)


def finisher(journal: Journal, job: str) -> str | None:
    """The run that last finished the job."""
    return next((run for (run,) in journal.read("SELECT finisher FROM jobs WHERE job = ?", job)), None)


def take(journal: Journal, job: str, run: str) -> None:
    """Give the job to this run. The items that another had picked, and not handled, are new again."""
    journal.write_together(
        [
            ("DELETE FROM handled WHERE job = ? AND NOT done", [job]),
            ("INSERT INTO jobs (job, run) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET run = ?2", [job, run]),
        ],
        durable=True,
    )


def pick(journal: Journal, job: str, run: str | None, keys: Iterable[str]) -> set[str]:
    """Those of the keys that are not handled yet. The run picks them; with no run, this only looks."""
    if run is None:
        return {*keys} - {
            key for (key,) in journal.read("SELECT key FROM handled WHERE job = ? AND done", job)
        }
    add = "INSERT OR IGNORE INTO handled SELECT ?, value, ?, 0 FROM json_each(?)"
    journal.write(add, job, run, json.dumps([*keys]), durable=True)
    return {key for (key,) in journal.read("SELECT key FROM handled WHERE job = ? AND NOT done", job)}


def finish(journal: Journal, job: str, run: str, last: Json, still_new: list[str]) -> None:
    """The items that the run picked are now handled, but for those with the keys in `still_new`."""
    release = "DELETE FROM handled WHERE job = ? AND NOT done AND key IN (SELECT value FROM json_each(?))"
    journal.write_together(
        [
            (release, [job, json.dumps(still_new)]),
            ("UPDATE handled SET done = 1 WHERE job = ? AND NOT done", [job]),
            (
                "UPDATE jobs SET run = NULL, before = last, last = ?, finisher = ? WHERE job = ?",
                [json.dumps(last), run, job],
            ),
        ],
        durable=True,
    )


def rename(journal: Journal, job: str, new: str) -> None:
    """Carry what a planned run has handled over to the command that it was saved as."""
    if holder(journal, new):
        return
    journal.write_together(
        [
            (f"UPDATE OR REPLACE {table} SET job = ? WHERE job = ?", [new, job])
            for table in ("jobs", "handled")
        ],
        durable=True,
    )


def undo(journal: Journal, run: str) -> None:
    """If all that the run wrote has been reversed, its items are new again.

    If not, they stay handled, but for those that a stopped run's loop has written nothing for.
    """
    if not journal.read("SELECT 1 FROM jobs LIMIT 1"):
        return
    reversed = changes.are_reversed(journal, run)
    if not reversed and (touched := _touched(journal, run)):
        untouched = "run = ? AND NOT done AND key NOT IN (SELECT value FROM json_each(?))"
        journal.write(f"DELETE FROM handled WHERE {untouched}", run, json.dumps(touched), durable=True)
    statements = [
        "DELETE FROM handled WHERE run = ?" if reversed else "UPDATE handled SET done = 1 WHERE run = ?",
        "UPDATE jobs SET run = NULL WHERE run = ?",
        *(["UPDATE jobs SET last = before, finisher = NULL WHERE finisher = ?"] if reversed else []),
    ]
    journal.write_together([(statement, [run]) for statement in statements], durable=True)


def _touched(journal: Journal, run: str) -> list[str] | None:
    """The keys of the items that were written for or left out. None if a write may have been for any item."""
    rows = journal.read("SELECT address, choice FROM choices WHERE run = ?", run)
    choices = {address: json.loads(choice) for address, choice in rows}
    keys = {
        f"{address}[{index}]": key
        for address, choice in choices.items()
        for index, key in enumerate(choice.get("keys", ()))
    }
    addresses = changes.standing(journal, run) | {
        a for a, choice in choices.items() if choice.get("left_out")
    }
    touched = [keys.get(address.partition("]")[0] + "]") for address in addresses]
    return None if None in touched else list(filter(None, touched))

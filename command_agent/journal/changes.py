"""What runs have written: their changes to files, and their calls that write."""

import json
from collections.abc import Sequence

from command_agent.core.values import Json
from command_agent.journal.journal import Journal

_PENDING = """SELECT number, run, change FROM changes
    WHERE run IN (SELECT value FROM json_each(?)) AND NOT undone ORDER BY number DESC"""
_WRITES = """SELECT run, address, command, state FROM calls WHERE note != ''
    AND run IN (SELECT ?1 UNION SELECT id FROM runs WHERE json_extract(record, '$.root') = ?1)"""


def add(journal: Journal, run: str, address: str, change: Json) -> int:
    """Returns the change's number."""
    query = "INSERT INTO changes (run, address, change) VALUES (?, ?, ?)"
    return journal.write(query, run, address, json.dumps(change), durable=True)


def remove(journal: Journal, number: int) -> None:
    """For a change that was recorded and then not made."""
    journal.write("DELETE FROM changes WHERE number = ?", number)


def to_undo(journal: Journal, runs: Sequence[str]) -> list[tuple[int, str, Json]]:
    """The number, run and content of each file change that has not been reversed, newest first."""
    return [(number, run, json.loads(text)) for number, run, text in journal.read(_PENDING, json.dumps(runs))]


def mark_reversed(journal: Journal, number: int) -> None:
    journal.write("UPDATE changes SET undone = 1 WHERE number = ?", number, durable=True)


def writes(journal: Journal, run: str) -> list[tuple[str, str, str, str]]:
    """The run, address, command and state of each write, also in the runs that this one handed off."""
    return journal.read(_WRITES, run)


def was_written_by(journal: Journal, command: str, path: str, state: str | None) -> bool:
    """Whether a finished run of this stored command wrote that content to the file."""
    query = """SELECT 1 FROM changes JOIN runs ON runs.id = run WHERE status = 'done' AND NOT undone
        AND json_extract(change, '$.path') = ? AND json_extract(change, '$.after') = ?
        AND json_extract(change, '$.kind') = 'replace' AND json_extract(result, '$.command') = ? LIMIT 1"""
    return bool(journal.read(query, path, state, command))


def irreversible(journal: Journal, run: str) -> list[tuple[str, str]]:
    """The address and command of each write that changed no file."""
    changed = {address for address, _ in _by_address(journal, run)}
    return [
        (address, command)
        for _, address, command, _ in writes(journal, run)
        if address.replace("replaced:", "").rstrip("'") not in changed
    ]


def standing(journal: Journal, run: str) -> set[str]:
    """The addresses of the writes that `undo` has not reversed."""
    left = {address for address, undone in _by_address(journal, run) if not undone}
    return left | {address for address, _ in irreversible(journal, run)}


def are_reversed(journal: Journal, run: str) -> bool:
    """Whether every write was to files, and `undo` has put them all back."""
    changes = _by_address(journal, run)
    calls = {(address, command) for _, address, command, _ in writes(journal, run)}
    addresses = {address for address, _ in calls}
    # A change does not say which agent made it, so two commands at one address may be one that did not.
    return (
        len(addresses) == len(calls)
        and addresses <= {address for address, _ in changes}
        and all(undone for _, undone in changes)
    )


def _by_address(journal: Journal, run: str) -> list[tuple[str, bool]]:
    return journal.read("SELECT address, undone FROM changes WHERE run = ?", run)

"""The queue in which runs wait for a job or a file. Each ticket names what its run needs."""

import json
from collections.abc import Mapping

from command_agent.journal.journal import Journal

Keys = Mapping[str, bool]


def join(journal: Journal, run: str, keys: Keys) -> int:
    """Returns the ticket, which is higher than any other in the queue."""
    return journal.write("INSERT INTO queue (run, keys) VALUES (?, ?)", run, json.dumps(keys))


def ahead_of(journal: Journal, ticket: int) -> list[tuple[str, Keys]]:
    rows = journal.read("SELECT run, keys FROM queue WHERE ticket < ? ORDER BY ticket", ticket)
    return [(run, json.loads(keys)) for run, keys in rows]


def leave(journal: Journal, ticket: int) -> None:
    journal.write("DELETE FROM queue WHERE ticket = ?", ticket)


def drop_left_over(journal: Journal, run: str, before: int = 2**62) -> None:
    """Remove the tickets that a run held when its process died."""
    journal.write("DELETE FROM queue WHERE run = ? AND ticket < ?", run, before)

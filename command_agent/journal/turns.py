"""The finished runs of each conversation, with the results that a later request can build on."""

from datetime import datetime

from command_agent.journal.journal import Journal


def store(journal: Journal, conversation: str, run: str, content: str | None) -> None:
    """`content` is None for a result that is too large to copy."""
    finished = datetime.now().timestamp()
    journal.write("REPLACE INTO turns VALUES (?, ?, ?, ?)", run, conversation, finished, content)


def runs_of(journal: Journal, conversation: str, until: datetime | None = None) -> list[tuple[str, bool]]:
    """Each run that had finished by then, oldest first, and whether it has been undone."""
    query = """SELECT run, json_extract(record, '$.undone') FROM turns JOIN runs ON id = run
        WHERE conversation = ?1 AND finished <= ifnull(?2, finished) ORDER BY turns.rowid"""
    return journal.read(query, conversation, until and until.timestamp())


def load(journal: Journal, run: str) -> str | None:
    return next(
        (content for (content,) in journal.read("SELECT content FROM turns WHERE run = ?", run)), None
    )


def drop(journal: Journal, run: str) -> None:
    journal.write("DELETE FROM turns WHERE run = ?", run)

"""What each stored command has done and saved, from the journal."""

import json
from pathlib import Path

from command_agent.core.values import Json
from command_agent.journal.journal import Journal
from command_agent.journal.runs import results


def usage_by_command(journal: Journal) -> list[Json]:
    """A finished replay saves what the run that taught the command cost, less its own model use."""
    rows: dict[str, Json] = {}
    taught: dict[str, tuple[int, int]] = {}
    for result in reversed(results(journal, handed=True)):
        if (name := result.command) is None:
            continue
        row = rows.setdefault(
            name, {"name": name, "uses": 0, "failures": 0, "saved_calls": 0, "saved_tokens": 0}
        )
        calls, tokens = result.model["calls"], result.model["input_tokens"] + result.model["output_tokens"]
        if result.route == "planned":
            taught.setdefault(name, (calls, tokens))
            continue
        row["uses"] += 1
        row["failures"] += result.status in ("failed", "unsure")
        if result.status == "done" and name in taught:
            row["saved_calls"] += max(taught[name][0] - calls, 0)
            row["saved_tokens"] += max(taught[name][1] - tokens, 0)
    return sorted(rows.values(), key=lambda row: (-row["uses"], row["name"]))


def last_inputs(journal: Journal, command: str, folder: Path) -> Json:
    """The inputs of the command's last finished run in that folder, with secrets masked."""
    query = """SELECT json_extract(result, '$.inputs') FROM runs WHERE status = 'done'
        AND json_extract(result, '$.command') = ? AND json_extract(record, '$.folder') = ?
        AND NOT json_extract(record, '$.undone') ORDER BY rowid DESC LIMIT 1"""
    return next((json.loads(inputs) for (inputs,) in journal.read(query, command, str(folder))), {})

"""The approval or question that each waiting run asks, so that it can be shown without running anything."""

import json

from command_agent.core.prompt import Prompt
from command_agent.journal.journal import Journal


def store(journal: Journal, run: str, prompt: Prompt) -> None:
    journal.write("REPLACE INTO prompts VALUES (?, ?)", run, json.dumps(vars(prompt)))


def load(journal: Journal, run: str) -> Prompt | None:
    for (text,) in journal.read("SELECT prompt FROM prompts WHERE run = ?", run):
        stored = json.loads(text)
        return Prompt(**stored | {key: tuple(part) for key, part in stored.items() if isinstance(part, list)})
    return None


def clear(journal: Journal, run: str) -> None:
    journal.write("DELETE FROM prompts WHERE run = ?", run)

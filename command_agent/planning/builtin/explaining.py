"""Saying what a plan does, and why there is none."""

import re
from collections.abc import Sequence
from itertools import groupby

from command_agent.core.command import Command
from command_agent.core.errors import Declined
from command_agent.core.task import MARK
from command_agent.planning.builtin.covers import Fragment, best_partial
from command_agent.planning.builtin.readings import Readings

MODEL_ADVICE = (
    "For goals and open questions, use a language model: set COMMAND_AGENT_MODEL (as provider:name) "
    "and its key, such as OPENAI_API_KEY."
)
SUGGESTIONS = 4


def example(command: Command) -> str:
    """A command's first phrasing as a person would type it."""
    text = re.sub(r"\s+\{.*\}$", "", command.phrasings[0])
    return re.sub(r"\(([^()|]*)\|[^()]*\)", r"\1", MARK.sub(r"\1", text))


def declined(
    reason: str, readings: Readings, fragments: list[Fragment], commands: Sequence[Command]
) -> Declined:
    pieces = best_partial(fragments, len(readings.words))
    placed = [piece for piece in pieces if isinstance(piece, Fragment)]
    understood = [
        (f, f.meanings[0]) for f in placed if f.meanings and (f.meanings[0].command or f.meanings[0].values)
    ]
    runs = (list(run) for unknown, run in groupby(pieces, lambda piece: isinstance(piece, int)) if unknown)
    unplaced = [readings.text(run[0], run[-1] + 1) for run in runs]  # type: ignore[arg-type, operator]
    missing = [
        reading.value
        for fragment, meaning in understood
        for name, reading in meaning.values
        if name == "new"
        and meaning.role == "target"
        and not any(readings.of("file", at) for at in range(len(readings.words)))
    ]
    lines = [
        f"The built-in planner cannot plan this. {f'There is no file {missing[0]}.' if missing else reason}".strip()
    ]
    if understood:
        said = (
            f'"{readings.text(f.start, f.end)}" ({m.command.name if m.command else m.role})'
            for f, m in understood
        )
        lines.append(f"Understood: {', '.join(said)}")
    if unplaced:
        lines.append("Could not place: " + ", ".join(f'"{words[:80]}"' for words in unplaced))
    near = [meaning.command for _, meaning in understood if meaning.command]
    if wordings := _wordings(readings, near, commands):
        lines += [
            "Wordings that work, joined by commas or 'then':",
            *(f"  {wording}" for wording in wordings),
        ]
    return Declined("\n".join([*lines, MODEL_ADVICE]))


def _wordings(readings: Readings, near: list[Command], commands: Sequence[Command]) -> list[str]:
    """Examples for the commands that were recognised, then for those closest to the request's words."""
    words = {word for word in readings.words if len(word) > 3}

    def closeness(command: Command) -> tuple[bool, bool, int]:
        own = set(re.findall(r"\w+", f"{command.description} {example(command)}".lower()))
        tabular = any(schema.get("format") == "table" for schema in command.parameters.values())
        return command in near, tabular == bool(readings.tables), len(words & own)

    ranked = sorted((command for command in commands if command.phrasings), key=closeness, reverse=True)
    return [example(command) for command in ranked[:SUGGESTIONS]]

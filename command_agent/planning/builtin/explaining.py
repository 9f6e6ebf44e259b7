"""Saying what a plan does, or why there is none."""

import re
from collections import defaultdict
from collections.abc import Sequence
from string import Template
from typing import Any

from command_agent.core.command import Command
from command_agent.core.definition import Step
from command_agent.core.errors import Declined
from command_agent.core.task import MARK
from command_agent.language.vocabulary import CLAUSE_WORDS, PREPOSITIONS
from command_agent.language.word_lists import word_set
from command_agent.planning.builtin.fragments import Fragment, best_partial
from command_agent.planning.builtin.phrasing import CLASSES
from command_agent.planning.builtin.schemas import traits
from command_agent.planning.builtin.terms import Terms

SUGGESTIONS = 4
_ASKING = word_set("unnamed") | word_set("light")
MODEL_ADVICE = (
    "For goals and open questions, connect a language model: run `command-agent setup`, "
    "or set COMMAND_AGENT_MODEL and its key."
)


def describe(steps: Sequence[Step], commands: Sequence[Command]) -> str:
    """The steps as one sentence, the same however the request was worded."""
    by_name = {command.name: command for command in commands}
    sentence = ", ".join(_label(step, by_name[step.run]) for step in steps)
    return sentence[0].upper() + sentence[1:]


def declined(
    reason: str, terms: Terms, fragments: Sequence[Fragment], commands: Sequence[Command]
) -> Declined:
    if unreadable := terms.request.unreadable:
        return Declined(unreadable[0])  # No other wording would help.
    placed = best_partial(fragments, len(terms.words))
    edges = [0, *(edge for fragment in placed for edge in fragment[:2]), len(terms.words)]
    unplaced = [terms.text(a, b)[:80] for a, b in zip(edges[::2], edges[1::2], strict=True) if a < b]
    telling = [
        (f, f.meanings[0]) for f in placed if f.meanings and (f.meanings[0].command or f.meanings[0].values)
    ]
    understood = [
        f'"{terms.text(f.start, f.end)}" ({m.command.name if m.command else m.role})' for f, m in telling
    ]
    present = terms.everywhere("file") or terms.everywhere("folder")
    absent = [] if present else terms.everywhere("new_path")
    saves = any(meaning.role in ("save", "wish") for fragment in placed for meaning in fragment.meanings)
    if absent and not saves and any(("@guessed", True) in meaning.notes for _, meaning in telling):
        reason = f"There is no file {absent[0].value}."
    wordings = _wordings(terms, [meaning.command for _, meaning in telling], commands)
    if not understood and any(wording.split()[0] in unplaced for wording in wordings):
        reason = "A value is missing. If it is a text, put it in quotes."
    lines = [
        f"The built-in planner cannot plan this. {reason}".strip(),
        understood and f"Understood: {', '.join(understood)}",
        unplaced and "Could not place: " + ", ".join(f'"{words}"' for words in unplaced),
        *(_columns(terms, reason) if understood and (unplaced or reason) else ()),
        wordings and "\n  ".join(["Wordings that work, joined by commas or 'then':", *wordings]),
        MODEL_ADVICE,
    ]
    return Declined("\n".join(line for line in lines if isinstance(line, str)))


def _columns(terms: Terms, reason: str) -> list[str]:
    """Lines with the columns of each table that the request names, or else of a session's latest.

    A column that the reason is about is shown with its first cell.
    """
    named = {span.value for span in terms.request.spans if span.kind == "file"}
    tables = [pair for pair in terms.tables.items() if pair[0] in named]
    tables = tables or [("The table", table) for table in [*terms.tables.values()][-1:]]
    lines = [f"{name} has the columns {', '.join(table.columns)[:300]}." for name, table in tables]
    cells = (cell for _, table in tables for row in table[:1] for cell in row.items())
    blamed = (cell for cell in cells if reason.startswith(f"{cell[0]!r} does not hold"))
    return [*lines, *(f"The first row's {column} is {str(cell)[:60]!r}." for column, cell in blamed)]


def _label(step: Step, command: Command) -> str:
    def said(value: Any) -> str:
        text = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
        return re.sub(r"\{\{ (\w+) }}", r"<\1>", re.sub(r"\{\{ (\w+\.\w+|path) }}", "that", text))

    noted = traits(command)
    flagged = [noted.get(f"@label.{name}") for name, value in step.arguments.items() if value]
    values = defaultdict(str, {name: said(value) for name, value in step.arguments.items()})
    if label := next(filter(None, flagged), noted.get("@label")):
        return " ".join(Template(label).safe_substitute(values).split())
    text = command.description.partition(". ")[0].rstrip(".") or command.name
    text = re.sub(r"<(\w+)>", lambda name: values.get(name[1], name[0]), text)
    return text[0].lower() + text[1:]


def example(command: Command) -> str:
    """A command's first phrasing as a person would type it."""
    text = re.sub(r"\s+\{.*\}$", "", command.phrasings[0])
    text = re.sub(r"<([a-z-]+)>", lambda name: f"({CLASSES.get(name[1], '')}|)", text)
    text, found = MARK.sub(r"\1", text), 1
    while found:  # Take the first of each set of alternatives, from the inside out.
        text, found = re.subn(r"\(([^()|]*)\|[^()]*\)", r"\1", text)
    return " ".join(text.split())


def _wordings(terms: Terms, near: list[Command | None], commands: Sequence[Command]) -> list[str]:
    """Examples for the commands that share a word with the request or were recognized, and for no others."""
    words = {word for word in terms.words if len(word) > 3} - PREPOSITIONS - CLAUSE_WORDS - _ASKING

    def closeness(command: Command) -> int:
        own = set(re.findall(r"[a-z]+", f"{command.name} {example(command)}".lower()))
        return len(words & own) + (command in near)

    def is_tabular(command: Command) -> bool:
        return any(schema.get("format") == "table" for schema in command.parameters.values())

    close = [command for command in commands if closeness(command) and not command.learned]
    close.sort(
        key=lambda command: (is_tabular(command) == bool(terms.tables), closeness(command)), reverse=True
    )
    return [example(command) for command in close[:SUGGESTIONS]]

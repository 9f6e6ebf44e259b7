"""Every stretch of a request that some phrasing fits, with what it would mean."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from string import Template
from typing import Any, NamedTuple

from command_agent.core.command import Command
from command_agent.core.task import MARK
from command_agent.core.values import Json, leaves
from command_agent.planning.builtin.phrasing import Mark, Phrasing, ReadMark, parse, verbatim
from command_agent.planning.builtin.readings import Reading, Readings
from command_agent.planning.builtin.schemas import arguments_of, mark_kind, traits
from command_agent.planning.builtin.vocabulary import DOUBTS, ROLES, WORDS

FILLER_COST = 0.25


class Meaning(NamedTuple):
    """What some words do: a role of the vocabulary, or ("step" and "modifier") a command's arguments."""

    role: str
    command: Command | None = None
    values: tuple[tuple[str, Reading], ...] = ()
    notes: tuple[tuple[str, Any], ...] = ()
    verb: bool = False


class Fragment(NamedTuple):
    """Tokens `start` to `end`. Filler has no meanings, and "the top 5" has two."""

    start: int
    end: int
    meanings: tuple[Meaning, ...]
    cost: float = 1


def find_fragments(readings: Readings, commands: Sequence[Command]) -> list[Fragment]:
    found = list(_command_fragments(readings, commands))
    meanings = [meaning for fragment in found for meaning in fragment.meanings]
    asked = {meaning.command for meaning in meanings if meaning.role == "step"}
    made = [dict(m.values).get(dict(m.notes).get("@adds", "")) for m in meanings if m.command in asked]
    if names := [(reading.value, reading.value) for reading in made if reading]:
        readings.add_columns(names)  # Later steps may name a column that an earlier one adds.
        found = list(_command_fragments(readings, commands))
    return list(dict.fromkeys([*found, *_role_fragments(readings), *_single_tokens(readings)]))


def doubtful_wordings(readings: Readings, fragments: Sequence[Fragment]) -> Iterator[str]:
    """The reason for each of the vocabulary's doubts that the request meets."""
    spans = {
        (start, end)
        for start, end, meanings, _ in fragments
        if any(m.command and all(r.kind != "previous" for _, r in m.values) for m in meanings)
    }
    for reason, texts in DOUBTS.items():
        for start, end, _ in (way for t in texts for way in _matches(readings, parse(t), readings.by_name)):
            if not any(a <= start and end <= b for a, b in spans - {(start, end)}):
                yield reason


def _matches(readings: Readings, phrasing: Phrasing, read: ReadMark) -> Iterator[tuple[int, int, Json]]:
    pattern = readings.matcher.possible(phrasing.pattern)
    barred = phrasing.settings[0].get("@not_after", "").split()
    for start in range(len(readings.words) if pattern.options else 0):
        if start and readings.words[start - 1] in barred:
            continue
        ways = readings.matcher.ways(pattern, start, read)
        yield from ((start, end, dict(taken)) for end, taken in ways if end > start)


def _role_fragments(readings: Readings) -> Iterator[Fragment]:
    for role, text in [*ROLES, ("them", readings.row_nouns)]:
        phrasing, slight = parse(text), role in ("filler", "link", "wish", "pause")
        for start, end, taken in _matches(readings, phrasing, readings.by_name):
            notes, verb = tuple(phrasing.settings[0].items()), readings.is_verb(start)
            meanings = () if role == "filler" else (Meaning(role, None, tuple(taken.items()), notes, verb),)
            # A word that is also a cell of the table may be meant as one, so skipping it saves nothing.
            cost = FILLER_COST if slight and not readings.of("known", start) else 1
            yield Fragment(start, end, meanings, cost)


def _single_tokens(readings: Readings) -> Iterator[Fragment]:
    """What the notation cannot say: brackets, a pipe, a named output, and an opening "first"."""
    for at, token in enumerate(readings.tokens):
        if (mark := MARK.fullmatch(token.text)) and mark[2] in readings.task.outputs:
            yield Fragment(at, at + 1, (Meaning("output", None, ((mark[2], Reading("quoted", mark[1])),)),))
        elif token.text in "()|":
            yield Fragment(at, at + 1, (Meaning("then" if token.text == "|" else "pause"),), FILLER_COST)
        elif at == 0 and token.word == "first" and {*readings.words[1:2]} <= WORDS["verbs"] | {","}:
            yield Fragment(0, 1, (), FILLER_COST)


def _command_fragments(readings: Readings, commands: Sequence[Command]) -> Iterator[Fragment]:
    by_name = {command.name: command for command in commands}
    for command in commands:
        if not readings.tables and any(s.get("format") == "table" for s in command.parameters.values()):
            continue
        read = _mark_reader(readings, command)
        for text in command.phrasings:
            phrasing = verbatim(text) if command.learned else parse(text)
            for start, end, taken in _matches(readings, phrasing, read):
                verb = readings.is_verb(start) or "@order" not in traits(command)
                meanings = [
                    _meaning(by_name.get(settings.get("run", command.name)), phrasing, settings, taken, verb)
                    for settings in phrasing.settings
                ]
                if all(meanings):
                    cost = 2 if "@rare" in phrasing.settings[0] else 1
                    yield Fragment(start, end, tuple(filter(None, meanings)), cost)


def _mark_reader(readings: Readings, command: Command) -> ReadMark:
    parameters, noted = command.parameters, traits(command)
    seen = "sought" if "@edits" in noted else "seen"

    @cache
    def kind_of(mark: Mark) -> str:
        kind = mark_kind(mark.name, parameters.get(mark.name, {}), mark.example)
        if kind != "words":
            return kind
        if parameters and mark.name not in parameters:  # It is there for a `$name` in the braces.
            if mark.name in ("key", "cell", "quantity"):
                return mark.name
            return seen if "@seen" in noted else "operand"
        return {noted.get("@seen"): seen, noted.get("@adds"): "name"}.get(mark.name, kind)

    def read(mark: Mark, at: int) -> Iterable[tuple[int, Reading]]:
        kind = kind_of(mark)
        if kind == "option":
            return readings.options(parameters[mark.name]["enum"], at)
        return readings.of(kind, at)

    return read


def _meaning(
    command: Command | None, phrasing: Phrasing, settings: Json, taken: Json, verb: bool
) -> Meaning | None:
    """One step of a match, or None where its values do not go together."""
    if command is None:
        return None
    own, parameters = "run" not in settings, command.parameters
    values = {
        n: r for n, r in taken.items() if own and (n in parameters or f"${n}" not in str(phrasing.settings))
    }
    values |= {n: _constant(v, taken) for n, v in settings.items() if n != "run" and not n.startswith("@")}
    if (parameters and values.keys() - parameters) or not _place_beside(command, values):
        return None
    notes = traits(command) | {name: value for name, value in settings.items() if name.startswith("@")}
    if any(reading.kind == "column" for reading in taken.values()):
        notes["@names_column"] = True
    role = "modifier" if phrasing.modifier and own else "step"
    return Meaning(role, command, tuple(sorted(values.items())), tuple(sorted(notes.items())), verb)


def _place_beside(command: Command, values: dict[str, Reading]) -> bool:
    """A cell brings its column and a pattern its folder, which must match any that is named."""
    for name, reading in [(name, reading) for name, reading in values.items() if reading.beside]:
        kind = "column" if reading.kind == "cell" else "folder"
        if command.definition:
            known = leaves([[step.arguments for step in command.definition.steps], [*values.values()]])
            if [*known].count(reading.beside) < 2:
                return False
        for place in [] if command.learned else arguments_of(command, kind)[:1]:
            if values.setdefault(place, Reading(kind, reading.beside)).value != reading.beside:
                return False
        values[name] = reading._replace(beside=None)
    return True


def _constant(value: Any, taken: dict[str, Reading]) -> Reading:
    """A value from the braces. `$name` is what that mark took, and `?` must come from other words."""
    missing = Reading("missing", None)
    if not isinstance(value, str) or "$" not in value:
        return missing if value == "?" else Reading("option", value)
    if re.fullmatch(r"\$\w+", value):
        return taken.get(value[1:], missing)
    if any(r.variable or r.kind == "previous" for name, r in taken.items() if f"${name}" in value):
        return missing
    quote = re.escape if value.startswith(("^", "(?:")) else str
    texts = {name: f"`{r.value}`" if r.kind == "column" else quote(str(r.value)) for name, r in taken.items()}
    return Reading("option", Template(value).safe_substitute(texts))

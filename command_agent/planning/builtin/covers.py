"""The cheapest ways to account for every word of a request with phrasings."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from string import Template
from typing import Any, NamedTuple

from command_agent.core.command import Command
from command_agent.core.task import MARK
from command_agent.core.values import Json
from command_agent.planning.builtin.phrasing import Mark, Phrasing, parse, verbatim
from command_agent.planning.builtin.readings import Reading, Readings, columns_of, mark_kind
from command_agent.planning.builtin.vocabulary import LABELS, ROLES, ROW_NOUNS, VERBS, YES_OR_NO

BEAM = 400
FILLER_COST = 0.25

_COMMAND_NOTES = (
    "@order",
    "@negates",
    "@implicit",
    "@endings",
    "@seen",
    "@merges",
    "@label",
    "@removes",
    "@adds",
    "@noun",
    "@lists",
)


class Meaning(NamedTuple):
    """What some words do: a role, or ("step" and "modifier") a command with some of its arguments."""

    role: str
    command: Command | None = None
    values: tuple[tuple[str, Reading], ...] = ()
    notes: tuple[tuple[str, Any], ...] = ()
    verb: bool = False


@dataclass(frozen=True)
class Fragment:
    start: int
    end: int
    meanings: tuple[Meaning, ...]
    cost: float = 1


def command_notes(command: Command) -> Json:
    """The notes of a command's first phrasing that hold for all of them."""
    first = parse(command.phrasings[0]).settings[0] if command.phrasings and not command.learned else {}
    return {note: first[note] for note in _COMMAND_NOTES if note in first}


def find_fragments(readings: Readings, commands: Sequence[Command]) -> list[Fragment]:
    found = list(_command_fragments(readings, commands))
    meanings = [meaning for fragment in found for meaning in fragment.meanings]
    asked = {meaning.command for meaning in meanings if meaning.role == "step"}
    adding = [(m, dict(m.notes).get("@adds")) for m in meanings if m.command in asked]
    if made := [reading.value for m, added in adding for name, reading in m.values if name == added]:
        readings.add_columns({str(name).casefold().replace("_", " "): name for name in made})
        found = list(_command_fragments(readings, commands))
    return list(dict.fromkeys([*found, *_role_fragments(readings)]))


def cheapest_covers(fragments: list[Fragment], length: int) -> list[tuple[float, tuple[Meaning, ...]]]:
    """A beam search from left to right. Covers that mean the same count once."""
    numbers: dict[tuple[Meaning, ...], int] = {}
    reached: list[dict[tuple[int, ...], float]] = [{(): 0}, *({} for _ in range(length))]
    for at in range(length):
        beam = sorted(reached[at].items(), key=lambda entry: entry[1])[:BEAM]
        for fragment in (fragment for fragment in fragments if fragment.start == at):
            added = (numbers.setdefault(fragment.meanings, len(numbers)),) if fragment.meanings else ()
            ahead = reached[fragment.end]
            for cover, cost in beam:
                ahead[cover + added] = min(cost + fragment.cost, ahead.get(cover + added, 1e9))
    meanings = list(numbers)
    best = sorted(reached[length].items(), key=lambda entry: entry[1])[:BEAM]
    return [(cost, tuple(m for number in cover for m in meanings[number])) for cover, cost in best]


def best_partial(fragments: list[Fragment], length: int) -> list[Fragment | int]:
    """The cover that leaves out the fewest words. Those stand in it as their positions."""
    best: list[tuple[float, list[Fragment | int]]] = [(0, [])]
    for end in range(1, length + 1):
        ways = [(best[f.start][0] + f.cost, [*best[f.start][1], f]) for f in fragments if f.end == end]
        best.append(min([(best[-1][0] + 10, [*best[-1][1], end - 1]), *ways], key=lambda way: way[0]))
    return best[-1][1]


def _matches(
    readings: Readings, phrasing: Phrasing, read: Any
) -> Iterator[tuple[int, int, dict[str, Reading]]]:
    pattern = readings.matcher.possible(phrasing.pattern)
    for start in range(len(readings.words) if pattern.options else 0):
        for end, taken in readings.matcher.ways(pattern, start, read):
            if end > start:
                yield start, end, dict(taken)


def _role_fragments(readings: Readings) -> Iterator[Fragment]:
    for role, text in [*ROLES, ("them", _row_nouns(readings))]:
        phrasing = parse(text)
        for start, end, taken in _matches(readings, phrasing, lambda mark, at: readings.of(mark.name, at)):
            notes = tuple(phrasing.settings[0].items())
            meaning = Meaning(role, None, tuple(taken.items()), notes, readings.words[start] in VERBS)
            # A word that is also a cell of the table may be meant as one, so skipping it saves nothing.
            cheap = role in ("filler", "link", "wish", "pause") and start not in readings.cells
            if cheap and start == 0 and readings.ends(YES_OR_NO, 0):
                continue
            yield Fragment(start, end, () if role == "filler" else (meaning,), FILLER_COST if cheap else 1)
    for at, token in enumerate(readings.tokens):
        if (mark := MARK.fullmatch(token.text)) and mark[2] in readings.task.outputs:
            yield Fragment(at, at + 1, (Meaning("output", None, ((mark[2], Reading("quoted", mark[1])),)),))
        elif at == 0 and token.word == "first" and set(readings.words[1:2]) <= VERBS | {","}:
            yield Fragment(0, 1, (), FILLER_COST)
        elif token.text in "()":
            yield Fragment(at, at + 1, (Meaning("pause"),), FILLER_COST)


def _row_nouns(readings: Readings) -> str:
    """What the rows may be called: "tickets" in tickets_q1.json, "orders" where there is an `order_id`."""
    files = [r.value for at in range(len(readings.words)) for _, r in readings.of("file", at)]
    names = [Path(file).stem for file in files]
    for table in readings.tables.values():
        key = re.fullmatch(r"(.+?)[ _]?(id|no|number|ref)", "".join(table.columns[:1]), re.IGNORECASE)
        names += [ROW_NOUNS, key[1] if key else ""]
        # A leading column in which no value repeats says what each row is, unless it is only its label.
        unique = [c for c in table.columns[:2] if len({str(row.get(c)) for row in table}) == len(table)]
        names += [
            c for c in unique if c.isalpha() and c.lower() not in LABELS and columns_of(table)[c] == "text"
        ]
    nouns = {word.removesuffix("s") for name in names for word in re.findall(r"[a-z]{3,}", name.lower())}
    return "|".join(noun + ending for noun in sorted(nouns) for ending in ("", "s", "es"))


def _command_fragments(readings: Readings, commands: Sequence[Command]) -> Iterator[Fragment]:
    by_name = {command.name: command for command in commands}
    for command in commands:
        parameters = command.parameters
        if not readings.tables and any(schema.get("format") == "table" for schema in parameters.values()):
            continue
        read = partial(_read_mark, readings, parameters, command_notes(command), {})
        for text in command.phrasings:
            phrasing = verbatim(text) if command.learned else parse(text)
            steps = [command, *(by_name.get(more.get("run", "")) for more in phrasing.settings[1:])]
            for start, end, taken in _matches(readings, phrasing, read):
                verb = readings.words[start] in VERBS or "@order" not in command_notes(command)
                meanings = [
                    _meaning(step, settings, taken, phrasing.modifier and index == 0, verb, own=index == 0)
                    for index, (step, settings) in enumerate(zip(steps, phrasing.settings, strict=True))
                ]
                if all(meanings):
                    yield Fragment(
                        start, end, tuple(filter(None, meanings)), phrasing.settings[0].get("@cost", 1)
                    )


def _read_mark(
    readings: Readings, parameters: dict[str, Json], notes: Json, kinds: dict[Mark, str], mark: Mark, at: int
) -> Iterable[tuple[int, Reading]]:
    if mark not in kinds:
        kind = mark_kind(mark.name, parameters.get(mark.name, {}), mark.example)
        if kind == "words":
            noted = {notes.get("@seen"): "seen", notes.get("@adds"): "name"}
            foreign = "seen" if "@seen" in notes else "operand"
            kind = noted.get(mark.name, foreign if parameters and mark.name not in parameters else kind)
        kinds[mark] = kind
    if kinds[mark] == "option":
        return readings.options(parameters[mark.name]["enum"], at)
    return readings.of(kinds[mark], at)


def _meaning(
    command: Command | None, settings: Json, taken: dict[str, Reading], modifier: bool, verb: bool, own: bool
) -> Meaning | None:
    """The arguments that a match gives, or None where a cell is not of the column beside it."""
    if command is None:
        return None
    used = {name for value in settings.values() for name in re.findall(r"\$(\w+)", str(value))}
    parameters = command.parameters
    values = {n: r for n, r in taken.items() if own and (n in parameters or not (parameters or n in used))}
    for name, value in settings.items():
        if name != "run" and not name.startswith("@"):
            values[name] = _constant(value, taken)
    for name, reading in list(values.items()):
        kind = {"cell": "column", "pattern": "folder"}.get(reading.kind, "")
        place = next((n for n, schema in parameters.items() if mark_kind(n, schema, "") == kind), None)
        if reading.beside and place:
            if values.setdefault(place, Reading(kind, reading.beside)).value != reading.beside:
                return None
            values[name] = reading._replace(beside=None)
    notes = command_notes(command) | {name: value for name, value in settings.items() if name.startswith("@")}
    role = "modifier" if modifier else "step"
    return Meaning(role, command, tuple(sorted(values.items())), tuple(sorted(notes.items())), verb)


def _constant(value: Any, taken: dict[str, Reading]) -> Reading:
    """A value from the braces. `$name` is what that mark took, and `?` must come from other words."""
    if not isinstance(value, str) or "$" not in value:
        return Reading("missing" if value == "?" else "option", value)
    if re.fullmatch(r"\$\w+", value):
        return taken.get(value[1:], Reading("missing", None))
    texts = {name: f"`{r.value}`" if r.kind == "column" else r.value for name, r in taken.items()}
    if value.startswith(("^", "(?:")):
        texts = {name: re.escape(str(text)) for name, text in texts.items()}
    unusable = any(r.variable or r.kind == "previous" for name, r in taken.items() if f"${name}" in value)
    return Reading("missing" if unusable else "option", Template(value).safe_substitute(texts))

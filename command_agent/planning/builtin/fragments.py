"""The stretches of a request that some phrasing fits, and the cheapest ways to cover it with them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from string import Template
from typing import Any, NamedTuple

from command_agent.core.command import Command
from command_agent.core.task import MARK
from command_agent.core.values import Json, leaves
from command_agent.planning.builtin.phrasing import (
    DOUBTS,
    ROLES,
    WORDS,
    Phrasing,
    Placeholder,
    ReadPlaceholder,
    parse,
    verbatim,
)
from command_agent.planning.builtin.schemas import arguments_taking, mark_kind, traits
from command_agent.planning.builtin.terms import Term, Terms

FILLER_COST = 0.25
BEAM = 300
UNPLACED_COST = 10


class Meaning(NamedTuple):
    """What some words do: a role of the vocabulary, or ("step" and "modifier") a command's arguments."""

    role: str
    command: Command | None = None
    values: tuple[tuple[str, Term], ...] = ()
    notes: tuple[tuple[str, Any], ...] = ()
    verb: bool = False


class Fragment(NamedTuple):
    """Tokens `start` to `end`. Filler has no meanings, and "the top 5" has two."""

    start: int
    end: int
    meanings: tuple[Meaning, ...]
    cost: float = 1


def find_fragments(terms: Terms, commands: Sequence[Command]) -> list[Fragment]:
    found = list(_command_fragments(terms, commands))
    meanings = [meaning for fragment in found for meaning in fragment.meanings]
    asked = {meaning.command for meaning in meanings if meaning.role == "step"}
    made = [dict(m.values).get(dict(m.notes).get("@adds", "")) for m in meanings if m.command in asked]
    if names := [(term.value, term.value) for term in made if term]:
        terms.add_columns(names)  # Later steps may name a column that an earlier one adds.
        found = list(_command_fragments(terms, commands))
    return list(dict.fromkeys([*found, *_role_fragments(terms), *_single_tokens(terms)]))


def doubtful_wordings(terms: Terms, fragments: Sequence[Fragment]) -> Iterator[str]:
    """The reason for each of the vocabulary's doubts that the request meets."""
    spans = {
        (start, end)
        for start, end, meanings, _ in fragments
        if any(m.command and all(term.kind != "previous" for _, term in m.values) for m in meanings)
    }
    for reason, texts in DOUBTS.items():
        for start, end, _ in (way for t in texts for way in _matches(terms, parse(t), terms.by_name)):
            if not any(a <= start and end <= b for a, b in spans - {(start, end)}):
                yield reason


def _matches(terms: Terms, phrasing: Phrasing, read: ReadPlaceholder) -> Iterator[tuple[int, int, Json]]:
    pattern = terms.matcher.possible(phrasing.pattern)
    barred = phrasing.settings[0].get("@not_after", "").split()
    for start in range(len(terms.words) if pattern.options else 0):
        if start and terms.words[start - 1] in barred:
            continue
        ways = terms.matcher.ways(pattern, start, read)
        yield from ((start, end, dict(taken)) for end, taken in ways if end > start)


def _role_fragments(terms: Terms) -> Iterator[Fragment]:
    for role, text in [*ROLES, ("them", terms.row_nouns)]:
        phrasing, slight = parse(text), role in ("filler", "link", "wish", "pause")
        for start, end, taken in _matches(terms, phrasing, terms.by_name):
            if text == terms.row_nouns and _follows_own_cell(terms, start):
                continue
            notes, verb = tuple(phrasing.settings[0].items()), terms.is_verb(start)
            meanings = () if role == "filler" else (Meaning(role, None, tuple(taken.items()), notes, verb),)
            # A word that is also a cell of the table may be meant as one, so skipping it saves nothing.
            cost = FILLER_COST if slight and not terms.of("known", start) else 1
            yield Fragment(start, end, meanings, cost)


def _follows_own_cell(terms: Terms, at: int) -> bool:
    """Whether a column's name follows one of its cells, as in "the gift notes". Ids do not count."""
    columns = {term.value for _, term in terms.of("header", at)}
    cells = (term for start in range(at) for end, term in terms.of("cell", start) if end == at)
    return any(cell.beside in columns and not re.search(r"\d", str(cell.value)) for cell in cells)


def _single_tokens(terms: Terms) -> Iterator[Fragment]:
    """Fragments that no phrasing can state: brackets, a pipe, a named output, an opening "first"."""
    for at, token in enumerate(terms.tokens):
        if (mark := MARK.fullmatch(token.text)) and mark[2] in terms.task.outputs:
            yield Fragment(at, at + 1, (Meaning("output", None, ((mark[2], Term("quoted", mark[1])),)),))
        elif token.text in "()|":
            yield Fragment(at, at + 1, (Meaning("then" if token.text == "|" else "pause"),), FILLER_COST)
        elif at == 0 and token.word == "first" and {*terms.words[1:2]} <= WORDS["verbs"] | {","}:
            yield Fragment(0, 1, (), FILLER_COST)


def _command_fragments(terms: Terms, commands: Sequence[Command]) -> Iterator[Fragment]:
    by_name = {command.name: command for command in commands}
    for command in commands:
        if not terms.tables and any(s.get("format") == "table" for s in command.parameters.values()):
            continue
        read = _mark_reader(terms, command)
        for text in command.phrasings:
            phrasing = verbatim(text) if command.learned else parse(text)
            for start, end, taken in _matches(terms, phrasing, read):
                verb = terms.is_verb(start) or "@order" not in traits(command)
                meanings = [
                    _meaning(by_name.get(settings.get("run", command.name)), phrasing, settings, taken, verb)
                    for settings in phrasing.settings
                ]
                if all(meanings):
                    cost = 2 if "@rare" in phrasing.settings[0] else 1
                    yield Fragment(start, end, tuple(filter(None, meanings)), cost)


def _mark_reader(terms: Terms, command: Command) -> ReadPlaceholder:
    parameters, noted = command.parameters, traits(command)
    seen = "sought" if "@edits" in noted else "seen"

    @cache
    def kind_of(mark: Placeholder) -> str:
        kind = mark_kind(mark.name, parameters.get(mark.name, {}), mark.example)
        if kind != "words":
            return kind
        if parameters and mark.name not in parameters:  # It is there for a `$name` in the braces.
            if mark.name in ("key", "cell", "quantity"):
                return mark.name
            return seen if "@seen" in noted else "operand"
        return {noted.get("@seen"): seen, noted.get("@adds"): "name"}.get(mark.name, kind)

    def read(mark: Placeholder, at: int) -> Iterable[tuple[int, Term]]:
        kind = kind_of(mark)
        if kind == "option":
            return terms.options(parameters[mark.name]["enum"], at)
        return terms.of(kind, at)

    return read


def _meaning(
    command: Command | None, phrasing: Phrasing, settings: Json, taken: Json, verb: bool
) -> Meaning | None:
    """One step of a match, or None where its values do not go together."""
    if command is None:
        return None
    own, parameters = "run" not in settings, command.parameters
    values = {
        n: term
        for n, term in taken.items()
        if own and (n in parameters or f"${n}" not in str(phrasing.settings))
    }
    values |= {n: _constant(v, taken) for n, v in settings.items() if n != "run" and not n.startswith("@")}
    if (parameters and values.keys() - parameters) or not _add_implied(command, values):
        return None
    notes = traits(command) | {name: value for name, value in settings.items() if name.startswith("@")}
    if any(term.kind == "column" for term in taken.values()):
        notes["@names_column"] = True
    role = "modifier" if phrasing.modifier and own else "step"
    return Meaning(role, command, tuple(sorted(values.items())), tuple(sorted(notes.items())), verb)


def _add_implied(command: Command, values: dict[str, Term]) -> bool:
    """Add the column of a cell, or the folder of a pattern, to `values`. False if another is named."""
    for name, term in [(name, term) for name, term in values.items() if term.beside]:
        kind = "column" if term.kind == "cell" else "folder"
        if command.definition:
            known = leaves([[step.arguments for step in command.definition.steps], [*values.values()]])
            if [*known].count(term.beside) < 2:
                return False
        for place in [] if command.learned else arguments_taking(command, kind)[:1]:
            if values.setdefault(place, Term(kind, term.beside)).value != term.beside:
                return False
        values[name] = term._replace(beside=None)
    return True


def _constant(value: Any, taken: dict[str, Term]) -> Term:
    """A value from the braces. `$name` is what that mark took, and `?` must come from other words."""
    missing = Term("missing", None)
    if not isinstance(value, str) or "$" not in value:
        return missing if value == "?" else Term("option", value)
    if re.fullmatch(r"\$\w+", value):
        return taken.get(value[1:], missing)
    if any(term.variable or term.kind == "previous" for name, term in taken.items() if f"${name}" in value):
        return missing
    quote = re.escape if value.startswith(("^", "(?:")) else str
    texts = {
        name: f"`{term.value}`" if term.kind == "column" else quote(str(term.value))
        for name, term in taken.items()
    }
    return Term("option", Template(value).safe_substitute(texts))


def cheapest_covers(fragments: Sequence[Fragment], length: int) -> list[tuple[float, tuple[Meaning, ...]]]:
    """The covers and their costs, by a beam search from left to right. Equal ones count once."""
    numbers: dict[tuple[Meaning, ...], int] = {}
    reached: defaultdict[int, dict[tuple[int, ...], float]] = defaultdict(dict, {0: {(): 0}})

    def best(at: int) -> list[tuple[tuple[int, ...], float]]:
        return sorted(reached[at].items(), key=lambda entry: entry[1])[:BEAM]

    for at in range(length):
        beam = best(at)
        for fragment in (fragment for fragment in fragments if fragment.start == at):
            added = (numbers.setdefault(fragment.meanings, len(numbers)),) if fragment.meanings else ()
            ahead = reached[fragment.end]
            for cover, cost in beam:
                if cost + fragment.cost < ahead.get(longer := cover + added, float("inf")):
                    ahead[longer] = cost + fragment.cost
    meanings = list(numbers)
    return [(cost, tuple(m for number in cover for m in meanings[number])) for cover, cost in best(length)]


def best_partial(fragments: Sequence[Fragment], length: int) -> list[Fragment]:
    """The fragments that leave out the fewest words."""
    best: list[tuple[float, list[Fragment]]] = [(0, [])]
    for end in range(1, length + 1):
        ways = [(best[f.start][0] + f.cost, [*best[f.start][1], f]) for f in fragments if f.end == end]
        best.append(min([(best[-1][0] + UNPLACED_COST, best[-1][1]), *ways], key=lambda way: way[0]))
    return best[-1][1]

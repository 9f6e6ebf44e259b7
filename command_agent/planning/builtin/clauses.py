"""From a cover of the words to clauses, each with its source, its steps and its target."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import NamedTuple

from command_agent.core.command import Command
from command_agent.core.values import Json
from command_agent.planning.builtin.fragments import Meaning
from command_agent.planning.builtin.phrasing import OPPOSITES
from command_agent.planning.builtin.terms import Term

_ASIDES = {"pause", "verb", "wish", "link", "them", "those", "it"}


class NoPlan(Exception):
    """Why one cover of the request is no plan."""


def refuse_if(fault: object, reason: str) -> None:
    if fault:
        raise NoPlan(reason)


class Objection(NamedTuple):
    """Why steps that fit the words may be wrong for these values or these files.

    Attributes:
        column: The column or sheet objected to, where the reason is a guess from its name or its look.
    """

    reason: str
    column: str | None = None


@dataclass(eq=False)
class PlannedCall:
    """A step that is asked for. `part` counts the commas and verbs up to it in its clause."""

    command: Command
    values: dict[str, Term]
    notes: Json
    part: int = 0
    objections: list[Objection] = field(default_factory=list)

    @property
    def order(self) -> int:
        return int(self.notes.get("@order", 0))

    @property
    def tests(self) -> bool:
        """Whether it keeps the rows or lines that meet a condition."""
        return "@negates" in self.notes

    @property
    def known(self) -> Json:
        return {name: term.value for name, term in self.values.items() if term.kind != "missing"}

    def object_if(self, fault: object, reason: str, column: str | None = None) -> None:
        if fault:
            self.objections.append(Objection(reason, column))

    def agrees(self, other: "PlannedCall") -> bool:
        """Whether both are calls of one command, and no argument has different values in them."""
        return self.command is other.command and self.known | other.known == other.known | self.known

    def absorb(self, other: "PlannedCall") -> None:
        """Take over another call's values and notes."""
        self.values = other.values | self.values | {name: other.values[name] for name in other.known}
        self.notes |= other.notes


@dataclass
class Clause:
    """Words that hold at most one source and one target. `calls` are in the order of the words."""

    meanings: Sequence[Meaning] = ()
    calls: list[PlannedCall] = field(default_factory=list)
    source: Term | None = None
    target: Term | None = None

    @property
    def roles(self) -> set[str]:
        return {meaning.role for meaning in self.meanings}

    @property
    def writes(self) -> bool:
        return any(call.command.effect == "write" for call in self.calls)


def clauses_of(cover: Sequence[Meaning]) -> list[Clause]:
    clauses: list[Clause] = []
    for meanings in _split(cover):
        if any(meaning.role not in _ASIDES for meaning in meanings):
            # Words can add to the steps of the clause before, unless its result has been written.
            earlier = clauses[-1].calls if clauses and not clauses[-1].target else []
            clauses.append(_clause(meanings, earlier))
    return clauses


def since(roles: tuple[str, ...], meanings: Sequence[Meaning]) -> list[Meaning]:
    """The meanings after the last one that has any of these roles."""
    return list(takewhile(lambda meaning: meaning.role not in roles, meanings[::-1]))[::-1]


def _split(cover: Sequence[Meaning]) -> list[list[Meaning]]:
    """A cover's meanings by clause. "Then" always ends one; a comma or "and" only between two verbs."""
    parts: list[list[Meaning]] = [[]]
    for meaning in cover:
        parts += [[]] if meaning.role in ("pause", "then", "sooner") else []
        parts[-1].append(meaning)
    clauses = [parts[0]]
    for part in parts[1:]:
        if part[0].role != "pause" or all(any(m.verb for m in words) for words in (clauses[-1], part)):
            clauses.append(part[1:])
        else:
            clauses[-1] += part
    return clauses


def _clause(meanings: list[Meaning], earlier: list[PlannedCall]) -> Clause:
    clause, part, modifiers = Clause(meanings), 0, []
    for index, meaning in enumerate(meanings):
        part += meaning.role == "pause" or meaning.verb
        if meaning.role in ("source", "target"):
            path = meaning.values[-1][1] if meaning.values else Term(dict(meaning.notes)["@which"], None)
            refuse_if(getattr(clause, meaning.role) not in (None, path), f"A step has two {meaning.role}s.")
            setattr(clause, meaning.role, path)
        elif meaning.command:
            call = PlannedCall(meaning.command, dict(meaning.values), dict(meaning.notes), part)
            _apply_negation(call, meanings[:index])
            if meaning.role == "modifier":
                modifiers.append(call)
            elif continued := _continued_step(call, meaning.verb, clause, earlier):
                about_files = ("@inside" in continued.notes) != ("@inside" in call.notes)
                refuse_if(about_files, "It is not clear whether the files are meant, or their lines.")
                continued.absorb(call)
                if continued in earlier and continued.order == max(other.order for other in earlier):
                    earlier.remove(continued)  # This clause's conditions come before it.
                    clause.calls.append(continued)
            else:
                clause.calls.append(call)
    negated = sum("@negated" in call.notes for call in clause.calls)
    refuse_if(negated != sum(m.role == "not" for m in meanings), "It is not clear what is to be left out.")
    for modifier in modifiers:
        reach = clause.calls if "@near" in modifier.notes else earlier + clause.calls
        owners = [call for call in reach if call.command is modifier.command]
        refuse_if(not owners or not owners[-1].agrees(modifier), "Some of the words belong to no step.")
        owners[-1].absorb(modifier)
    return clause


def _continued_step(
    call: PlannedCall, verb: bool, clause: Clause, earlier: list[PlannedCall]
) -> PlannedCall | None:
    """The step that these words go on with, as in "group by vendor, and total the amount"."""
    if "@order" not in call.notes:
        return None
    restates = not verb and "@figure" not in call.notes and not clause.source  # as in "save the sorted list"
    unfinished = [other for other in earlier if restates or call.known.keys() - other.known.keys()]
    return next((other for other in (clause.calls or unfinished)[::-1] if other.agrees(call)), None)


def _apply_negation(call: PlannedCall, before: list[Meaning]) -> None:
    """Turn a condition that follows a negation into its opposite. Refuses an unclear reach."""
    if not call.tests:
        return
    name = call.notes["@negates"]
    negations = [meaning for meaning in since(("pause", "step"), before) if meaning.role == "not"]
    refuse_if(
        not negations and any(meaning.role == "not" for meaning in before),
        "It is not clear which of the conditions the negation covers.",
    )
    now = call.known.get(name, call.command.parameters.get(name, {}).get("default"))
    opposite = not now if isinstance(now, bool) else OPPOSITES.get(str(now))
    if negations and opposite is not None:
        if "@inverts" in call.notes and str(now)[0] in "<>":  # A blank cell is neither over 5 nor at most 5.
            name, opposite = call.notes["@inverts"], True
        call.values[name] = Term("option", opposite)
        call.notes |= dict(negations[0].notes) | {"@negated": True}

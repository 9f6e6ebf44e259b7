"""From a cover of the words to clauses, each with its source, its steps in order and its target."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from command_agent.core.command import Command
from command_agent.core.values import Json
from command_agent.planning.builtin.covers import Meaning
from command_agent.planning.builtin.readings import Reading
from command_agent.planning.builtin.vocabulary import OPPOSITES


class Unfit(Exception):
    """Why one reading of the request is no plan."""


@dataclass
class Call:
    """A step that is asked for. `part` counts the commas before it."""

    command: Command
    values: dict[str, Reading]
    notes: Json
    part: int = 0

    @property
    def order(self) -> int:
        return int(self.notes.get("@order", 500))

    def agrees(self, other: "Call") -> bool:
        shared = [
            (self.values[name], other.values[name]) for name in self.values.keys() & other.values.keys()
        ]
        return self.command is other.command and all(
            mine.value == theirs.value or "missing" in (mine.kind, theirs.kind) for mine, theirs in shared
        )

    def absorb(self, other: "Call") -> None:
        self.values |= {n: r for n, r in other.values.items() if r.kind != "missing" or n not in self.values}
        self.notes |= other.notes


@dataclass
class Clause:
    """Attributes:
    target_first: As in "make b.csv from a.csv".
    target_guessed: Nothing marks it as the target, except that there is no such file.
    """

    calls: list[Call] = field(default_factory=list)
    roles: set[str] = field(default_factory=set)
    source: Reading | None = None
    target: Reading | None = None
    target_first: bool = False
    target_guessed: bool = False


def clauses_of(cover: Sequence[Meaning]) -> list[Clause]:
    clauses: list[Clause] = []
    for meanings in _split(cover):
        clause = _clause(meanings, clauses[-1] if clauses else None)
        if (
            clause.calls
            or clause.source
            or clause.target
            or clause.roles - {"pause", "verb", "wish", "link", "them", "those", "it"}
        ):
            clauses.append(clause)
    for clause in clauses:
        _check_order(clause)
        clause.calls.sort(key=lambda call: call.order)
    return clauses


def _split(cover: Sequence[Meaning]) -> list[list[Meaning]]:
    """ "Then" always ends a clause. A comma or "and" does so only between two verbs."""
    parts: list[list[Meaning]] = [[]]
    for meaning in cover:
        if meaning.role in ("pause", "then"):
            parts.append([])
        parts[-1].append(meaning)
    clauses = [parts[0]]
    for part in parts[1:]:
        verbs = [any(meaning.verb for meaning in meanings) for meanings in (clauses[-1], part)]
        if part[0].role == "then" or all(verbs):
            clauses.append(part[1:])
        else:
            clauses[-1] += part
    return clauses


def _clause(meanings: list[Meaning], before: Clause | None) -> Clause:
    clause, part = Clause(roles={meaning.role for meaning in meanings}), 0
    modifiers = []
    for index, meaning in enumerate(meanings):
        part += meaning.role == "pause" or meaning.verb
        if meaning.role in ("source", "target"):
            _place(clause, meaning)
        elif meaning.command:
            call = Call(meaning.command, dict(meaning.values), dict(meaning.notes), part)
            _check_wording(call, meanings[:index], meanings[index:])
            _apply_negation(call, meanings[:index])
            if meaning.role == "modifier":
                modifiers.append(call)
            else:
                _add(call, clause, before, meaning.verb)
    if sum(m.role == "not" for m in meanings) != sum("@negated" in call.notes for call in clause.calls):
        raise Unfit("It is not clear what is to be left out.")
    for call in modifiers:
        _attach(call, clause, before)
    return clause


def _since(roles: tuple[str, ...], meanings: list[Meaning]) -> list[Meaning]:
    """The meanings after the last one that has any of these roles."""
    return list(takewhile(lambda meaning: meaning.role not in roles, meanings[::-1]))[::-1]


def _check_wording(call: Call, earlier: list[Meaning], later: list[Meaning]) -> None:
    """Refuse words that are each known, and together mean something else."""
    before = [meaning.role for meaning in _since(("pause", "ask", "show", "verb"), earlier)]
    after = [meaning.role for meaning in later[1:2]]
    if "@figure" in call.notes and not later[0].verb:
        about_rows = "link" in before or "them" in before + after
        if before[-1:] == ["link"] or ("@holds" in call.notes and about_rows):
            raise Unfit("It asks for the row that has a figure. Sort the rows and take the first.")
    kinds = {reading.kind for reading in call.values.values()}
    if "@negates" in call.notes and after == ["them"] and "number" in kinds and "column" not in kinds:
        raise Unfit("It compares a number of rows. Count them per group first.")
    if "@negates" in call.notes and later[0].role == "step":
        part = _since(("pause",), earlier)
        beside = {meaning.role for meaning in (*part, *later[1:2])}
        tested = any(meaning.command is call.command for meaning in earlier[: len(earlier) - len(part)])
        own_noun = beside & {"them", "those"} or "@noun" in call.notes
        if tested and own_noun and "not" not in beside:
            raise Unfit("It may mean rows that meet either condition, or both.")


def _apply_negation(call: Call, earlier: list[Meaning]) -> None:
    """A negation turns the next condition into its opposite. Its reach over a second one is unclear."""
    name = call.notes.get("@negates", "")
    negation = [meaning for meaning in _since(("pause", "step"), earlier) if meaning.role == "not"]
    if name and negation:
        now = call.values[name].value if name in call.values else call.command.parameters[name].get("default")
        opposite = not now if isinstance(now, bool) else OPPOSITES.get(now)
        if opposite is not None:
            call.values[name] = Reading("option", opposite)
            call.notes |= dict(negation[0].notes) | {"@negated": True}
    elif name and any(meaning.role == "not" for meaning in earlier):
        raise Unfit("It is not clear which of the conditions the negation covers.")


def _place(clause: Clause, meaning: Meaning) -> None:
    reading = meaning.values[0][1] if meaning.values else Reading(dict(meaning.notes)["@which"], None)
    if getattr(clause, meaning.role) not in (None, reading):
        raise Unfit(f"One step has two files as its {meaning.role}.")
    setattr(clause, meaning.role, reading)
    if meaning.role == "source":
        clause.target_first = clause.target is not None
    else:
        clause.target_guessed = "@guessed" in dict(meaning.notes)


def _open_calls(clause: Clause, before: Clause | None) -> list[Call]:
    """The calls that words of this clause can still add to."""
    reachable = before is not None and before.target is None
    return clause.calls[::-1] + (before.calls[::-1] if before and reachable else [])


def _add(call: Call, clause: Clause, before: Clause | None, verb: bool) -> None:
    """Open a step, or go on with one: "group by vendor, and total the amount"."""
    for earlier in _open_calls(clause, before):
        here = any(earlier is own for own in clause.calls)
        adds = any(earlier.values.get(name, reading) != reading or name not in earlier.values
                   for name, reading in call.values.items())  # fmt: skip
        echoes = not verb and "@figure" not in call.notes and not clause.source  # "save the sorted list"
        if (
            earlier.agrees(call)
            and "@order" in call.notes
            and (here or (not clause.calls and (adds or echoes)))
        ):
            earlier.absorb(call)
            return
    clause.calls.append(call)


def _attach(modifier: Call, clause: Clause, before: Clause | None) -> None:
    owners = [call for call in _open_calls(clause, before) if call.command is modifier.command]
    if not owners or not owners[0].agrees(modifier):
        raise Unfit(f"Some words would fit {modifier.command.name}, but nothing asks for that step.")
    owners[0].absorb(modifier)


def _check_order(clause: Clause) -> None:
    """Within a clause, steps run in their usual order. Refuse where the words may mean another."""
    for index, call in enumerate(clause.calls):
        earlier, later = clause.calls[:index], clause.calls[index + 1 :]
        repeatable = "@negates" in call.notes or "@edits" in call.notes
        whole_file = any("x-exists" in schema for schema in call.command.parameters.values())
        alone = "@order" not in call.notes or (whole_file and call.command.effect == "write")
        faults = (
            not repeatable and any(other.command is call.command for other in later),
            alone and any("@alone" in call.notes or "@lists" not in other.notes for other in earlier + later),
            "@alone" in call.notes
            and bool(clause.source or clause.target or clause.roles & {"them", "those", "it"}),
            "@unfiltered" in call.notes and any("@negates" in other.notes for other in clause.calls),
            # "Sort the first ten lines" is not "the first ten of the sorted lines".
            "@positional" in call.notes
            and (
                any(other.part == call.part and (other.order < call.order or later) for other in earlier)
                or any(
                    other.order < call.order and ("@negates" not in other.notes or other.part != call.part)
                    for other in later
                )
            ),
        )
        if any(faults):
            raise Unfit("The order of the steps is not clear. Put 'then' between them.")

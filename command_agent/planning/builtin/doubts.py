"""Checks for requests whose words are all known, but which may mean something other than their steps."""

from collections.abc import Sequence
from itertools import combinations, pairwise

from command_agent.core.dates import date_readings, lacks_year
from command_agent.core.system import expand_home
from command_agent.core.values import Json, Table, leaves
from command_agent.language.tokens import fold
from command_agent.planning.builtin.clauses import Clause, NoPlan, PlannedCall, refuse_if, since
from command_agent.planning.builtin.contents import (
    holds_amounts,
    holds_fractions,
    is_tied,
    later_sheets,
)
from command_agent.planning.builtin.fragments import Meaning
from command_agent.planning.builtin.phrasing import WORDS
from command_agent.planning.builtin.schemas import arguments_taking
from command_agent.planning.builtin.terms import Term, Terms

_UNCLEAR_ORDER = "The order of the steps is not clear. Put 'then' between them."


def check_clause(clause: Clause) -> None:
    for index, meaning in enumerate(clause.meanings):
        if meaning.command:
            _check_neighbours(meaning, clause.meanings[:index], clause.meanings[index + 1 : index + 2])
    for index, call in enumerate(clause.calls):
        earlier, later = clause.calls[:index], clause.calls[index + 1 :]
        unclear = _needs_own_clause(call, earlier + later, clause) or _may_run_earlier(call, earlier, later)
        refuse_if(unclear, _UNCLEAR_ORDER)
    if any("@summary" in call.notes for call in clause.calls):
        kinds = [{term.kind for term in call.values.values()} for call in clause.calls if call.tests]
        vague = any("number" in kind and "column" not in kind for kind in kinds)
        refuse_if(vague, "It is not clear whether the limit is on the rows or on their totals.")
    for call in clause.calls:
        cells = {"@negated", "@edits", "@names_column"} <= call.notes.keys()
        refuse_if(
            cells and not clause.roles & {"them", "those", "link"},
            "It may mean those cells, or their rows. Say 'the rows where'.",
        )
    _check_target(clause)


def check_pairs(calls: Sequence[PlannedCall]) -> None:
    """Refuse steps that contradict each other, or whose order is unclear."""
    for first, second in combinations(calls, 2):
        if first.command is not second.command or "@negated" in first.notes | second.notes:
            continue
        one, other = ({term.kind: term.value for term in call.values.values()} for call in (first, second))
        if first.tests and "column" in one and one["column"] == other.get("column"):
            limits = {str(test.get("option"))[0]: _limit(test) for test in (one, other)}
            empty = limits.keys() & {"=", "i"} or ({*limits} == {">", "<"} and limits[">"] > limits["<"])
            second.object_if(empty, "It has two conditions on one column that exclude each other.")
        chained = "@edits" in first.notes and second.known.get(second.notes.get("@seen", ""))
        second.object_if(chained and chained in first.known.values(), "The second change acts on the first.")
    for first, second in pairwise(calls):
        nowhere = "@lists" in second.notes and "folder" not in {term.kind for term in second.values.values()}
        refuse_if(nowhere, "It does not say which folder is meant.")
        on_rows = "@per_row" in second.notes or "@negated" in second.notes
        refuse_if("@summary" in first.notes and on_rows, "Say first which rows count, and then the summary.")
        aside = "@positional" in first.notes and "@per_row" in second.notes and "@edits" not in second.notes
        refuse_if(aside, _UNCLEAR_ORDER)
        idle = (
            "@adds" in first.notes
            and "@figure" in second.notes
            and second.known.get("column") != first.known.get(first.notes["@adds"])
        )
        refuse_if(idle, "A column would be made and never used.")
        twice = first.command is second.command and "@once" in first.notes
        refuse_if(twice, f"It is not clear which {first.command.name} step counts most.")


def check_dates(calls: Sequence[PlannedCall]) -> None:
    days = [term.value for call in calls for term in call.values.values() if term.kind == "date"]
    if day := next(filter(lacks_year, days), None):
        raise NoPlan(f"It is not clear which year is meant by {day}.")


def check_percentages(calls: Sequence[PlannedCall], tables: Sequence[Table]) -> None:
    for call in (call for call in calls if "@percent" in call.notes):
        columns = [call.known.get(name, "") for name in arguments_taking(call.command, "column")]
        shares = any(holds_fractions(table, column) for table in tables for column in columns)
        call.object_if(shares, "That column may hold 0.2 for 20%. Give the number as the table has it.")


def check_ratios(calls: Sequence[PlannedCall], terms: Terms) -> None:
    """Object to "per" before amounts: cost per vendor is a grouping, but cost per mile a quotient."""
    after = (at for at, word in enumerate(terms.words, 1) if word == "per")
    per = {term.value for at in after for _, term in terms.of("header", at)}
    for call in (call for call in calls if "@summary" in call.notes and "@holds" in call.notes):
        for column in per & {*leaves([*call.known.values()])}:
            amounts = any(holds_amounts(table, column) for table in terms.tables.values())
            call.object_if(amounts, f"It may mean a quotient. To group, say 'by {column}'.", column)


def check_blank_lines(calls: Sequence[PlannedCall], terms: Terms) -> None:
    """Object to counting a file with blank lines: they count as lines, but not as names or entries."""
    if WORDS["lines"].isdisjoint(terms.words) and not any(call.tests for call in calls):
        for call in (call for call in calls if "@blanks" in call.notes and "@unfiltered" not in call.notes):
            call.object_if(
                terms.contents.has_blank_lines, "It has blank lines. Say 'lines' or 'non-blank lines'."
            )


def check_sheets(calls: Sequence[PlannedCall], terms: Terms) -> None:
    """Object to words that name a workbook's later sheet, which would pass for a noun for the rows."""
    said = f" {' '.join(map(fold, terms.words))} "
    placed = {fold(str(call.values["sheet"].value)) for call in calls if "sheet" in call.values}
    for name in terms.tables if calls else ():
        for sheet in later_sheets(terms.task.folder / expand_home(name)):
            calls[0].object_if(
                f" {fold(sheet)} " in said and fold(sheet) not in placed,
                f"It reads only a workbook's first sheet, and {sheet!r} is another sheet of {name}.",
                sheet,
            )


def check_ties(calls: Sequence[PlannedCall], tables: Sequence[Table]) -> None:
    """Object to picking the row with the highest or lowest value if several share it."""
    for order, pick in pairwise(calls if not any(call.tests for call in calls) else ()):
        if "@ranks" in order.notes and "@figure" in pick.notes:
            column, highest = order.known.get("column", ""), order.known.get("descending", False)
            tied = any(is_tied(table, column, highest) for table in tables)
            order.object_if(tied, f"Several rows share that {column}. Sort by it to see them.")


def check_overwrites(calls: Sequence[PlannedCall], sources: Sequence[Term], words: Sequence[str]) -> None:
    """Refuse to "put" a text into a file that exists, which may mean adding it or replacing."""
    adding = WORDS["adding"].intersection(words)
    for values in ([*call.values.values()] for call in calls if call.notes.get("@overwrites")):
        kinds = {term.kind for term in values}
        unclear = "file" in kinds and (
            kinds & {"quoted", "code"} or (adding and {*sources}.isdisjoint(values))
        )
        refuse_if(unclear, "That file exists, and may be added to or replaced. Say 'append' or 'overwrite'.")


def _limit(test: Json) -> float:
    days = (day for value in test.values() for day in date_readings(str(value)).values())
    return next((day.toordinal() for day in days), float(test.get("number", "nan")))


def _check_neighbours(meaning: Meaning, earlier: Sequence[Meaning], following: Sequence[Meaning]) -> None:
    notes, kinds = dict(meaning.notes), {term.kind for _, term in meaning.values}
    before = [other.role for other in since(("pause", "ask", "show", "verb"), earlier)]
    after = [other.role for other in following]
    if "@figure" in notes and not meaning.verb:
        about_rows = "@holds" in notes and ("link" in before or "them" in before + after)
        linked = about_rows or before[-1:] == ["link"]
        refuse_if(linked, "For the row that has a figure, sort and take the first.")
    refuse_if("@gives" in notes and after == ["them"], "It may mean the files, or their lines.")
    if "@summary" in notes and {"max", "min"} & {term.value for _, term in meaning.values}:
        refuse_if("link" in before, "It cannot give the row that has each group's figure.")
    if "@negates" in notes and meaning.role == "step":
        joined = len(earlier) > 1 and earlier[-1].role == "pause" and "@per_row" in dict(earlier[-2].notes)
        refuse_if(joined, "It is not clear whether those are to be kept or removed.")
        counts_rows = after == ["them"] and "number" in kinds and "column" not in kinds
        refuse_if(counts_rows, "It compares a number of rows. Count them per group first.")
        part = since(("pause",), earlier)
        beside = {*after, *(other.role for other in part)}
        second = any(other.command is meaning.command for other in earlier[: len(earlier) - len(part)])
        own_noun = beside & {"them", "those"} or "@noun" in notes
        refuse_if(second and own_noun and "not" not in beside, "It may mean either condition, or both.")


def _needs_own_clause(call: PlannedCall, others: list[PlannedCall], clause: Clause) -> bool:
    if "@alone" in call.notes:
        return bool(others or clause.source or clause.target or clause.roles & {"them", "those", "it"})
    writes_a_file = call.command.effect == "write" and arguments_taking(call.command, "file")
    if "@order" not in call.notes or writes_a_file:
        return any("@lists" not in other.notes for other in others)
    if "@unfiltered" in call.notes and any(other.tests for other in others):
        return True
    repeatable = call.tests or "@repeats" in call.notes
    return not repeatable and any(other.command is call.command for other in others)


def _may_run_earlier(call: PlannedCall, earlier: list[PlannedCall], later: list[PlannedCall]) -> bool:
    """Whether a step by position may belong earlier: "sort the first ten lines" has two orders."""
    return "@positional" in call.notes and (
        any(other.part == call.part and (other.order < call.order or later) for other in earlier)
        or any(other.order < call.order and not (other.tests and other.part == call.part) for other in later)
    )


def _check_target(clause: Clause) -> None:
    target, roles = clause.target, clause.roles
    refuse_if("copy" in roles and (clause.writes or not target), "It does not say where the copy goes.")
    notes = {note for meaning in clause.meanings for note, _ in meaning.notes}
    last = since(("pause",), clause.meanings)
    saves_rows = {"them", "those"} & {m.role for m in last} and any(m.role == "target" for m in last)
    refuse_if(
        saves_rows and "@figure" in notes and not any(meaning.command for meaning in last),
        "It asks for a figure and for the rows. Ask for one at a time.",
    )
    if target and "@guessed" in notes:
        # Otherwise a mistyped source would be taken for the file to write.
        named = clause.source or any(
            call.values for call in clause.calls if "@order" in call.notes and not call.tests
        )
        signs = {"copy", "wish", "show", "format"}
        if "@placed" in notes and not notes & {"@figure", "@negates"}:
            signs |= {"verb", "pause"}
        asked = "save" in roles or clause.writes or (named and roles & signs)
        refuse_if(not asked, f"There is no file {target.value}.")

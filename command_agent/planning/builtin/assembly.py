"""One cover of the words as a plan, with the checks that need the whole request."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

from command_agent.core.definition import Definition
from command_agent.planning.builtin.clauses import Call, Clause, Unfit, clauses_of
from command_agent.planning.builtin.covers import Meaning
from command_agent.planning.builtin.flow import accepted_forms
from command_agent.planning.builtin.readings import Reading
from command_agent.planning.builtin.wiring import Wiring, ending
from command_agent.recall.grounding import path_kind


def assemble(cover: Sequence[Meaning], wiring: Wiring) -> Definition:
    """Raises `Unfit`."""
    clauses = clauses_of(cover)
    roles = {meaning.role for meaning in cover}
    for clause in clauses:
        _find_source(clause)
        _check_target(clause)
    _bring_source_forward(clauses, wiring)
    _put_target_last(clauses)
    for clause in clauses:
        for call in clause.calls:
            if "@edits" in call.notes and roles & {"unsaved", "untouched", "show"}:
                del call.notes["@edits"]
        wiring.clause(clause)
    plan = wiring.finish()
    _check_files(cover, roles, wiring)
    _check_conditions(wiring.calls)
    return _with_named_output(plan, cover, wiring)


def _find_source(clause: Clause) -> None:
    """A file in the place of a step's first input is the source of its whole clause."""
    for call in clause.calls:
        name = next((n for n, schema in call.command.parameters.items() if accepted_forms(n, schema)), "")
        reading = Reading(call.notes["@which"], None) if "@which" in call.notes else call.values.get(name)
        if reading and reading.kind in ("file", "written", "original"):
            if clause.source not in (None, reading):
                raise Unfit("One step has two files as its source.")
            clause.source, call.values[name] = reading, Reading("previous", None)


def _check_target(clause: Clause) -> None:
    writes = any(call.command.effect == "write" for call in clause.calls)
    asked = clause.roles & {"save", "copy", "wish", "show", "format"}
    if clause.target and clause.target_guessed and not (asked or writes):
        # Otherwise a mistyped source would be taken for the file to write.
        raise Unfit(f"There is no file {clause.target.value}.")
    if "copy" in clause.roles and (writes or not clause.target):
        raise Unfit("It does not say where the copy goes.")
    kept = any("@negates" in call.notes and "@negated" not in call.notes for call in clause.calls)
    if clause.target and clause.target.kind == "original" and kept and len(clause.calls) > 1:
        raise Unfit("It is not clear whether the other rows are to stay in the file.")


def _bring_source_forward(clauses: list[Clause], wiring: Wiring) -> None:
    """In "keep the food rows and total the amount in a.csv", the file is named last and needed first."""
    if not clauses or clauses[0].source or wiring.value.forms:
        return
    if any(r.kind in ("file", "folder", "pattern") for c in clauses[0].calls for r in c.values.values()):
        return
    task = wiring.task
    given = [n for n, v in task.inputs.items() if isinstance(v, str) and path_kind(v, task.folder) == "file"]
    if named := next((clause for clause in clauses if clause.source), None):
        clauses[0].source, named.source = named.source, None
    elif len(given) == 1 and not task.described:
        clauses[0].source = Reading("file", task.inputs[given[0]], variable=given[0])


def _put_target_last(clauses: list[Clause]) -> None:
    """In "make b.csv from a.csv: keep these, sort by that", the file is named first and written last."""
    if len(clauses) < 2 or any(clause.target for clause in clauses[1:]):
        return
    first = clauses[0]
    if first.target_first and not any(c.command.effect == "write" for c in first.calls):
        if any(
            "ask" in clause.roles or "@figure" in call.notes for clause in clauses for call in clause.calls
        ):
            return
        clauses.append(Clause(target=first.target))
        first.target = None


def _check_files(cover: Sequence[Meaning], roles: set[str], wiring: Wiring) -> None:
    endings = {ending(path) for path in wiring.touched} | {ending(wiring.original)}
    formats = {dict(meaning.notes)["@ending"] for meaning in cover if meaning.role == "format"}
    original = wiring.original.value if wiring.original else None
    faults = {
        "It asks to save something, and does not say where.": "save" in roles and not wiring.written,
        "The format does not match the file's ending.": formats - endings,
        "It asks both to write and not to write.": ("unsaved" in roles and wiring.touched)
        or ("untouched" in roles and any(path.value == original for path in wiring.touched)),
        "It is not clear what is to be done with that column.": not wiring.written
        and not wiring.answers
        and any("@weak" in call.notes for call in wiring.calls),
    }
    if fault := next((text for text, found in faults.items() if found), None):
        raise Unfit(fault)


def _check_conditions(calls: list[Call]) -> None:
    """Some pairs of steps are never meant as they are said."""
    for first, second in combinations(calls, 2):
        if first.command is not second.command or "@negated" in first.notes | second.notes:
            continue
        one, other = ({reading.kind: reading.value for reading in c.values.values()} for c in (first, second))
        if "column" in one and one["column"] == other.get("column") and "@negates" in first.notes:
            limits = {str(t.get("option"))[0]: t.get("number") for t in (one, other)}
            low, high = limits.get(">"), limits.get("<")
            numbers = isinstance(low, int | float) and isinstance(high, int | float)
            if limits.keys() & {"=", "i"} or (numbers and low > high):  # type: ignore[operator]
                raise Unfit("No row meets both conditions on that column. For either one, use 'or'.")
        texts = [
            {r.value for r in c.values.values() if r.kind in ("seen", "word", "quoted")}
            for c in (first, second)
        ]
        if "@edits" in first.notes and texts[0] == texts[1] != set():
            raise Unfit("The second change would undo the first.")


def _with_named_output(plan: Definition, cover: Sequence[Meaning], wiring: Wiring) -> Definition:
    marks = [meaning.values[0] for meaning in cover if meaning.role == "output"]
    names = list(dict.fromkeys(wiring.task.outputs))
    if not names:
        return plan
    if len(names) > 1 or not plan.outputs:
        raise Unfit("It names outputs that the steps do not give.")
    key, reference = next(iter(plan.outputs.items()))
    fitting = {"path": "path|file", "rows": "rows|table|result", "lines": "lines|list|result"}.get(key, "")
    if marks and not re.search(fitting, marks[0][1].value, re.IGNORECASE):
        raise Unfit(f"No step gives {marks[0][1].value}.")
    return replace(plan, outputs={names[0]: reference})

"""Making a plan from one cover: a run of fragments that together account for every word."""

import re
from collections.abc import Sequence

from command_agent.commands.files.kinds import path_kind
from command_agent.core.definition import Definition
from command_agent.core.values import Json
from command_agent.planning.builtin import doubts
from command_agent.planning.builtin.clauses import Clause, clauses_of, refuse_if, since
from command_agent.planning.builtin.flow import ending
from command_agent.planning.builtin.fragments import Meaning
from command_agent.planning.builtin.schemas import accepted_forms
from command_agent.planning.builtin.terms import Term, Terms
from command_agent.planning.builtin.wiring import Wiring

_OUTPUT_NAMES = {"scalar": "answer", "table": "rows", "record": "result", "file": "path"}
_DESCRIBED_AS = {"path": "path|file", "rows": "rows|table|result", "lines": "lines|list|result"}


def assemble(cover: Sequence[Meaning], wiring: Wiring, terms: Terms) -> Definition:
    """The plan for one cover. Raises `NoPlan`."""
    clauses, roles = clauses_of(cover), {meaning.role for meaning in cover}
    tables, shown = list(terms.tables.values()), since(("step",), cover)
    for clause in clauses:
        doubts.check_clause(clause)
        _find_source(clause)
        for call in clause.calls if roles & {"unsaved", "untouched", "show"} else ():
            refuse_if(
                call.notes.get("@edits") == "always"
                and any(meaning.role == "show" for meaning in shown)
                and not roles & {"unsaved", "untouched", "target"},
                "It is not clear whether the file is to change. Add 'in place' or 'without saving'.",
            )
            call.notes |= {"@edits": None} if "@edits" in call.notes else {}
    if "sooner" in roles:
        refuse_if(len(clauses) != 2, "It is not clear what comes first.")
        clauses[1].source = clauses[1].source or clauses[0].source
        clauses.reverse()
    _bring_source_forward(clauses, wiring)
    _put_target_last(clauses)
    for clause in clauses:
        wiring.add(clause)
    wiring.finish()
    refuse_if(not wiring.steps, "It names no step.")
    doubts.check_pairs(wiring.calls)
    doubts.check_dates(wiring.calls)
    doubts.check_percentages(wiring.calls, tables)
    doubts.check_ties(wiring.calls, tables)
    doubts.check_ratios(wiring.calls, terms)
    doubts.check_blank_lines(wiring.calls, terms)
    doubts.check_sheets(wiring.calls, terms)
    doubts.check_overwrites(wiring.calls, wiring.originals, terms.words)
    _check_files(cover, roles, wiring)
    return Definition(steps=tuple(wiring.steps), outputs=_named(_outputs(wiring), cover, wiring.task.outputs))


def _find_source(clause: Clause) -> None:
    """Make a file that stands in the place of a step's first input the source of its whole clause."""
    for call in clause.calls:
        if "@target" in call.notes:
            clause.target = Term(call.notes["@target"], None)
        name = next((n for n, schema in call.command.parameters.items() if accepted_forms(n, schema)), "")
        term = Term(call.notes["@which"], None) if "@which" in call.notes else call.values.get(name)
        if term and term.kind in ("file", "written", "original"):
            # A file and one of its sheets are two tables.
            is_part = clause.source and "sheet" in call.values
            refuse_if(is_part or clause.source not in (None, term), "A step has two sources.")
            clause.source, call.values[name] = term, Term("previous", None)


def _bring_source_forward(clauses: list[Clause], wiring: Wiring) -> None:
    """Give the first clause a source that is named later: "keep food and total the amount in a.csv"."""
    task = wiring.task
    if not clauses or clauses[0].source or task.done or any("@lists" in c.notes for c in clauses[0].calls):
        return
    gaps = [(n, s) for c in clauses[0].calls for n, s in c.command.parameters.items() if n not in c.values]
    if not any(accepted_forms(name, schema) for name, schema in gaps):
        return
    given = [n for n, v in task.inputs.items() if isinstance(v, str) and path_kind(v, task.folder) == "file"]
    if named := next((clause for clause in clauses if clause.source), None):
        clauses[0].source, named.source = named.source, None
    elif len(given) == 1 and given[0] not in task.described:
        clauses[0].source = Term("file", task.inputs[given[0]], variable=given[0])


def _put_target_last(clauses: list[Clause]) -> None:
    """Move a target that is named first to the end: "make b.csv from a.csv: keep these, sort them"."""
    if len(clauses) < 2 or clauses[0].writes or any(clause.target for clause in clauses[1:]):
        return
    places = [meaning.role for meaning in clauses[0].meanings if meaning.role in ("source", "target")]
    figures = any("@figure" in call.notes for clause in clauses for call in clause.calls)
    if places[:2] == ["target", "source"] and not figures:
        clauses.append(Clause(target=clauses[0].target))
        clauses[0].target = None


def _check_files(cover: Sequence[Meaning], roles: set[str], wiring: Wiring) -> None:
    changed = {path.value for path in wiring.written + wiring.removed}
    formats = {dict(meaning.notes)["@ending"] for meaning in cover if meaning.role == "format"}
    endings = {ending(path) for path in wiring.written + wiring.originals}
    kept = "untouched" in roles and any(path.value in changed for path in wiring.originals)
    spared = {meaning.values[0][1].value for meaning in cover if meaning.role == "spared"}
    many = any("@lists" in call.notes for call in wiring.calls)
    refuse_if(
        spared & changed or (spared and many), "A file that is to be left alone may be among those used."
    )
    others = {path.value for path in wiring.written if path.kind == "file" and path not in wiring.originals}
    refuse_if(
        "copy" in roles and others,
        "That file exists, and may be added to or replaced. Say 'append' or 'overwrite'.",
    )
    refuse_if("save" in roles and not wiring.written, "It does not say where to save the result.")
    refuse_if(formats - endings, "The format does not match the file's ending.")
    refuse_if(kept or ("unsaved" in roles and changed), "It asks both to write and not to write.")


def _outputs(wiring: Wiring) -> Json:
    outputs: Json = {}
    for result in wiring.results:
        form, source = next(pair for pair in result.forms.items() if pair[0] != "file")
        name = _OUTPUT_NAMES.get(form, form)
        if source not in outputs.values():
            outputs[f"{name}_{len(outputs) + 1}" if name in outputs else name] = source
    notes = {note for call in wiring.calls for note in call.notes}
    # Two figures from the standard steps are more often a misreading than a wish.
    refuse_if(len(outputs) > 1 and "@figure" in notes, "It asks for several values. Ask for one at a time.")
    idle = "@weak" in notes and not wiring.written and "answer" not in outputs
    refuse_if(idle, "It is not clear what is to be done with that column.")
    return outputs | ({"path": wiring.last_write} if wiring.last_write else {})


def _named(outputs: Json, cover: Sequence[Meaning], names: Sequence[str]) -> Json:
    """The outputs under the name that the request gives, if its description fits the result."""
    if not names:
        return outputs
    refuse_if(len({*names}) > 1 or not outputs, "It names outputs that the steps do not give.")
    key, source = next(iter(outputs.items()))
    for description in (meaning.values[0][1].value for meaning in cover if meaning.role == "output"):
        fits = re.search(_DESCRIBED_AS.get(key, ""), description.lower())
        refuse_if(not fits, f"No step gives {description}.")
    return {names[0]: source}

"""Turning clauses into steps, so that each step gets the result before it and none is dropped."""

import os
from dataclasses import replace
from pathlib import PurePath
from typing import Any

from command_agent.commands.files.kinds import TABLE_SUFFIXES
from command_agent.core.expressions import literal
from command_agent.core.values import Json
from command_agent.planning.builtin.clauses import Clause, NoPlan, PlannedCall, refuse_if
from command_agent.planning.builtin.flow import StepResult, check_columns, ending, reference, result_of
from command_agent.planning.builtin.phrasing import WORDS
from command_agent.planning.builtin.schemas import accepted_forms, arguments_taking
from command_agent.planning.builtin.steps import EACH_FILE, Steps
from command_agent.planning.builtin.terms import Term, Terms

_UNCLEAR_FILE = "It is not clear which file is meant."


class Wiring:
    """One attempt at a plan. Any method raises `NoPlan` when the clauses make none."""

    def __init__(
        self, terms: Terms, steps: Steps, columns: dict[str, dict[str, str]], start: StepResult
    ) -> None:
        self.task, self.words = terms.task, terms.words
        self.steps, self._columns = steps, dict(columns)
        self.calls: list[PlannedCall] = []
        self.results: list[StepResult] = []  # what the plan gives back
        self.originals: list[Term] = []  # the files that are used before any step has written them
        self.written: list[Term] = []
        self.removed: list[Term] = []
        self.last_write: str | None = None
        self._value = self._collection = start
        self._unused = False  # whether `_value` still waits to be used
        self._edits: list[Any] = []  # the `@edits` note of each step since the last read or write
        self._since_opened: list[PlannedCall] = []
        self._saved_elsewhere = False  # whether `_value` is in another file too by now

    def add(self, clause: Clause) -> None:
        if clause.source:
            self._check_source(clause)
            self._open(self._resolve(clause.source))
        else:
            self._use_last_result(clause)
        target = clause.target and self._resolve(clause.target)
        for call in sorted(clause.calls, key=lambda call: call.order):
            for name in arguments_taking(call.command, "path")[:1]:
                if target and name not in call.values:
                    call.values[name], target = target, None
            self._call(call, clause)
        self._check_references(clause)
        if target:
            narrowed = any(call.tests and "@negated" not in call.notes for call in self._since_opened)
            unnamed = clause.target and clause.target.kind in ("original", "own", "only")
            unclear = unnamed and narrowed and len(self._since_opened) > 1
            refuse_if(unclear, "It is not clear whether the other rows are to stay in the file.")
            mixed = clause.target and clause.target.kind == "own" and target != self._value.origin
            refuse_if(mixed, _UNCLEAR_FILE)
            origin = self._value.origin
            loses = self._value.condensed and origin and self._real_path(target) == self._real_path(origin)
            refuse_if(loses, "A summary would replace its source.")
            self._call(self.steps.writer(self._value, target), Clause())

    def finish(self) -> None:
        """Make what is left at the end the result, unless the request was to write something."""
        if self._unused and not self.written and not self._in_place():
            whole = "file" in self._value.forms
            self.results.append(self.steps.convert(self._value, ("table", "text")) if whole else self._value)
        else:
            self._close_value()

    def _check_source(self, clause: Clause) -> None:
        """Refuse a file that an earlier clause edits: it may be meant as it was, or as it will be."""
        assert clause.source
        source, pending = self._resolve(clause.source), self._unused and any(self._edits)
        edited = pending and source == self._value.origin
        only_edits = not clause.target and all(call.notes.get("@edits") for call in clause.calls)
        rewritten = clause.source.kind == "original" and source.value in (path.value for path in self.written)
        refuse_if(
            rewritten or (edited and not only_edits),
            "It is not clear whether the file is meant before the change or after it.",
        )

    def _open(self, source: Term) -> None:
        if not (self._unused and self._value.origin == source and all(self._edits)):
            self._close_value()
            self._value, self._unused, self._saved_elsewhere = self._file(source), True, False
            self._since_opened = []

    def _use_last_result(self, clause: Clause) -> None:
        """Let a clause that names no file work on the last result, if its words can only mean that."""
        roles, last = clause.roles, self.calls[-1].notes if self.calls else {}
        dropped = {"@negated", "@drops"} <= last.keys()
        if "scalar" in self._value.forms and roles & {"them", "those"} and self._collection.forms:
            self._close_value()
            self._value = self._collection
        saved = self.written and not self._unused
        narrows = any(call.tests or "@positional" in call.notes for call in clause.calls)
        copied = self.last_write and not self._value.forms and "@appends" not in last
        if copied and not clause.target and any("@figure" in call.notes for call in clause.calls):
            self._value = self._file(self.written[-1])  # A copy and its original give the same figure.
        refuse_if(
            ("those" in roles and dropped and all("@figure" in call.notes for call in clause.calls))
            or (saved and narrows and not roles & {"those", "it"})
            or ("those" in roles and clause.target and self.results),
            "It is not clear which result a later step is to use.",
        )

    def _check_references(self, clause: Clause) -> None:
        forms, notes = self._value.forms, {note for call in self.calls for note in call.notes}
        needs = {
            "figure": "scalar" in forms and not (clause.source or clause.calls),
            "figures": self._value.summary,
            "show": self._unused or clause.calls or clause.target or not self.written,
            "rest": notes & {"@negated", "@edits", "@drops"},
            "ask": forms.keys() & {"scalar", "record"} and not clause.target,
        }
        unmet = any(role in clause.roles and not met for role, met in needs.items())
        refuse_if(unmet, "It asks for a result that its steps do not give.")

    def _close_value(self) -> None:
        """Finish with the current value: write an edit back to its file, or keep it as a result."""
        if self._unused and self._in_place() and self._value.origin:
            self._call(self.steps.writer(self._value, self._value.origin), Clause())
        elif self._unused:
            may_stand = self._value.forms.keys() & {"scalar", "record"} or self._value in self.results
            refuse_if(not may_stand, "A result would be made and never used.")
            self.results.append(self._value)
        self._unused, self._edits = False, []

    def _in_place(self) -> bool:
        """Whether the steps so far only edit a file, which is then meant to change."""
        if not (any(self._edits) and self._value.origin):
            return False
        refuse_if(self._saved_elsewhere, "It is not clear which file is to change. Save the result last.")
        unclear = not all(self._edits) and ("always" in self._edits or not self._value.condensed)
        refuse_if(
            unclear, "It is not clear whether the file is to change. Add 'in place' or 'without saving'."
        )
        return all(self._edits)

    def _resolve(self, path: Term) -> Term:
        """The file that words such as "the original" or "in place" stand for, if they can mean only one."""
        own = [self._value.origin] if self._value.origin else []
        candidates = {
            "original": self.originals,
            "only": self.originals + self.written,
            "latest": self.written[-1:],
            "it": own if "file" in self._value.forms else [],
            "own": [] if self._saved_elsewhere else own,
        }.get(path.kind, [path])
        refuse_if(len({file.value for file in candidates}) != 1, _UNCLEAR_FILE)
        return candidates[0]

    def _real_path(self, path: Term) -> str:
        """A file's real path, which is the same for every spelling."""
        return os.path.realpath(self.task.folder / str(path.value))

    def _file(self, path: Term) -> StepResult:
        made = any(path.value == other.value for other in self.written)
        refuse_if(path.kind == "written" and not made, f"There is no file {path.value}.")
        self.originals += [] if made else [path]
        return StepResult({"file": _argument(path)}, self._columns.get(path.value, {}), path)

    def _call(self, call: PlannedCall, clause: Clause) -> None:
        command = call.command
        each = self._value.forms.get("paths") if arguments_taking(command, "file") else None
        arguments, given = self._data_arguments(call, clause, each)
        if "table" in given.forms:
            check_columns(call, given, self.calls[-1] if self.calls else None)
        typed = {name: call.values[name] for name in call.known if name not in arguments}
        objection = command.veto and command.veto({name: term.value for name, term in typed.items()})
        refuse_if(objection, str(objection))
        arguments |= {name: _argument(term) for name, term in typed.items()}
        for name in (*call.values, *command.input_schema.get("required", ())):
            refuse_if(name not in arguments | self.task.inputs, f"It gives no `{name}` for {command.name}.")
            arguments.setdefault(name, reference(name))
        result = result_of(call, self.steps.add(command, arguments, each), given)
        self.calls.append(call)
        self._since_opened.append(call)
        if command.effect == "write":
            self._record_write(call, given, StepResult() if each else result)
        else:
            self._value, self._unused = result, True
            self._collection = self._collection if "scalar" in result.forms else result
            self._edits.append(call.notes.get("@edits"))

    def _data_arguments(self, call: PlannedCall, clause: Clause, each: str | None) -> tuple[Json, StepResult]:
        """The arguments that carry files or results, and the value that the step works on."""
        arguments: Json = {}
        given, continues = StepResult(), False
        required = call.command.input_schema.get("required", ())
        for name, schema in (call.command.parameters or {name: {} for name in call.values}).items():
            term, forms = call.values.get(name), accepted_forms(name, schema)
            wanted = forms and name in required and not continues and self._value.forms
            if term and term.kind in ("file", "written") and forms:
                value = self.steps.convert(self._file(term), forms)
            elif term.kind == "previous" if term else wanted:
                refuse_if(continues, "It uses the last result twice in one step.")
                forms, continues = forms or ("scalar", "text"), True
                value = EACH_FILE if each else self._current(forms, call, clause)
            else:
                continue
            arguments[name] = next(value.forms[form] for form in forms if form in value.forms)
            differ = given.columns and {*given.columns} != {*value.columns}
            call.object_if(differ, "The tables' columns differ.")
            given = replace(value, origin=None) if given.forms else value
        by_line = call.command.effect == "write" and not each and given.forms.keys() <= {"file"}
        refuse_if(by_line and clause.roles & {"them", "those"}, f"{call.command.name} works on whole files.")
        if not continues:
            self._close_value()
        return arguments, given

    def _current(self, forms: tuple[str, ...], call: PlannedCall, clause: Clause) -> StepResult:
        held = self._value.forms
        if forms == ("file",) and "file" not in held:
            edited = self._unused and any(self._edits) and "@removes" not in call.notes
            refuse_if(edited, "It is not clear whether the copy is to be made before the change or after it.")
            self._close_value()
            latest = self.written[-1] if self.written else self._value.origin
            if latest is None or ("it" not in clause.roles and self.originals[:1] not in ([], [latest])):
                raise NoPlan(_UNCLEAR_FILE)
            return self._file(latest)
        writes_text = call.command.effect == "write" and forms == ("text", "lines")
        if writes_text and held.keys() & {"scalar", "paths"}:
            listed = WORDS["listing"].intersection(self.words)
            refuse_if("paths" in held and not listed, "It may mean the files' names, or what they hold.")
            return StepResult({"lines": held.get("paths") or held["scalar"] + "\n"})
        if "paths" in held and "lines" in forms and self.calls and "@inside" in self.calls[-1].notes:
            tabular = any(str(value).endswith(TABLE_SUFFIXES) for value in self.calls[-1].known.values())
            refuse_if(tabular, "It cannot work through several tables.")
            return self.steps.lines_of_each(held["paths"])
        return self.steps.convert(self._value, forms)

    def _record_write(self, call: PlannedCall, given: StepResult, result: StepResult) -> None:
        """Record a write. After it "it" is still the data, but after a copy or an append it is unclear."""
        moves, before = "file" in given.forms and not call.command.learned, len(self.written)
        for path in (
            call.values[name] for name in arguments_taking(call.command, "path") if name in call.values
        ):
            self.written.append(_destination(path, given.origin, call) if moves else path)
            self._columns[self.written[-1].value] = given.columns
            self.last_write = result.forms.get("file")
            self._saved_elsewhere |= not given.origin or path.value != given.origin.value
        self.removed += [given.origin] if "@removes" in call.notes and given.origin else []
        self._value = StepResult() if moves or "@appends" in call.notes else given
        self._unused, self._edits = False, []
        if "@order" not in call.notes and result.forms.keys() - {"file"}:
            self._value = result
            self.results.append(result)
        elif ("@removes" in call.notes or not given.forms) and result.forms and len(self.written) > before:
            self._value, self._saved_elsewhere = self._file(self.written[-1]), False


def _argument(term: Term) -> Any:
    return reference(term.variable) if term.variable else literal(term.value)


def _destination(target: Term, source: Term | None, call: PlannedCall) -> Term:
    """Where a file ends up that is copied or moved to this target."""
    if source and (target.kind == "folder" or target.value.endswith("/")):
        return Term("file", PurePath(target.value, PurePath(source.value).name).as_posix())
    refuse_if(source == EACH_FILE.origin, "Several files need a folder as their target.")
    elsewhere = "@renames" in call.notes and source and "/" in source.value and "/" not in target.value
    refuse_if(elsewhere, f"It is not clear which folder {target.value} is to be in. Give its whole path.")
    endings = {ending(target), ending(source)}
    refuse_if(
        len(endings & {*TABLE_SUFFIXES}) == 2, "That changes a file's ending, not its format. Say 'convert'."
    )
    return target

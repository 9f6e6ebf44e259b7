"""From clauses to a plan: each step gets the result before it, with readers and writers put in."""

import re
from dataclasses import replace
from pathlib import PurePath
from typing import Any

from command_agent.core.command import Command
from command_agent.core.definition import Definition, Step
from command_agent.core.expressions import BUILT_IN_VARIABLES, literal
from command_agent.core.task import Task
from command_agent.core.values import Json
from command_agent.planning.builtin.clauses import Call, Clause, Unfit
from command_agent.planning.builtin.covers import command_notes
from command_agent.planning.builtin.flow import Value, accepted_forms, forms_of, result_of, settle_columns
from command_agent.planning.builtin.readings import Reading, mark_kind
from command_agent.recall.grounding import TABLE_SUFFIXES

NOTHING = Value({})


def ending(path: Reading | None) -> str:
    return PurePath(path.value).suffix.lower() if path else ""


def argument(reading: Reading) -> Any:
    return f"{{{{ {reading.variable} }}}}" if reading.variable else literal(reading.value)


class Wiring:
    """One attempt at a plan. Any method raises `Unfit` when the clauses make none."""

    def __init__(self, task: Task, helpers: list[Command], columns: dict[str, dict[str, str]], start: Value):
        self.task, self.helpers, self.columns = task, helpers, columns
        self.steps: list[Step] = []
        self.calls: list[Call] = []
        self.value = self.collection = start
        self.unused = False  # whether nothing has taken `value` yet
        self.edits: list[Any] = []  # the `@edits` note of each step since the last read or write
        self.answers: list[Any] = []
        self.original: Reading | None = None
        self.written: list[tuple[Reading, Value | None]] = []
        self.touched: list[Reading] = []
        self.saved: Any = None

    def clause(self, clause: Clause) -> None:
        if clause.source:
            self._open(clause.source)
        else:
            self._go_on(clause)
        target = clause.target
        for call in clause.calls:
            takes = [n for n, s in call.command.parameters.items() if mark_kind(n, s, "") == "path"]
            if target and takes and takes[0] not in call.values:
                call.values[takes[0]], target = self._resolve(target), None
            self._call(call, clause)
        needs = {
            "figure": not clause.source,
            "figures": self.value.computed,
            "rest": any(
                call.notes.keys() & {"@negated", "@edits"} or "drop" in call.values for call in self.calls
            ),
        }
        if not all(met for role, met in needs.items() if role in clause.roles):
            raise Unfit("It speaks of a result that no step gives.")
        if target and target.kind == "original" and (self.value.computed or "scalar" in self.value.forms):
            raise Unfit("A summary would replace the file that it sums up. Name a new file.")
        if target and clause.target_guessed and "save" not in clause.roles and not self.original:
            raise Unfit(f"There is no file {target.value}.")
        if target:
            self._write(self._resolve(target))
        if "ask" in clause.roles and (target or not self.value.forms.keys() & {"scalar", "record"}):
            raise Unfit("It asks a question that the steps do not answer with one value.")

    def _go_on(self, clause: Clause) -> None:
        """A clause that names no file works on the last result, if its words can only mean that."""
        roles, last = clause.roles, self.calls[-1].notes if self.calls else {}
        if "scalar" in self.value.forms and roles & {"them", "those"} and self.collection.forms:
            self.leave()
            self.value = self.collection
        filters = any("@negates" in call.notes for call in clause.calls)
        if (
            (
                "those" in roles
                and "@negated" in last
                and all("@figure" in call.notes for call in clause.calls)
            )
            or (filters and self.written and not self.unused and not roles & {"those", "it"})
            or ("figure" in roles and ("scalar" not in self.value.forms or clause.calls))
        ):
            raise Unfit("It is not clear which result a later step is to use.")

    def leave(self) -> None:
        """Finish with the current value. Nothing that was asked for may be dropped."""
        if self.unused and self._in_place() and self.value.origin:
            self._write(self.value.origin)
        elif self.unused and "scalar" in self.value.forms:
            self.answers.append(self.value.forms["scalar"])
        elif self.unused:
            raise Unfit("A result would be made and never used.")
        self.unused, self.edits = False, []

    def _in_place(self) -> bool:
        """Whether the steps so far only edit a file, which is then meant to change."""
        if not (any(self.edits) and self.value.origin):
            return False
        if all(self.edits):
            return True
        if "always" in self.edits or not (self.value.computed or "scalar" in self.value.forms):
            raise Unfit("It is not clear whether the file is to change. Add 'in place' or 'without saving'.")
        return False

    def finish(self) -> Definition:
        shown: Json = {}
        if self.unused and not self.written and not self._in_place():
            value = self._as(("table", "text")) if "file" in self.value.forms else self.value
            kind, reference = next(iter(value.forms.items()))
            shown = (
                {} if kind == "scalar" else {{"table": "rows", "record": "result"}.get(kind, kind): reference}
            )
            self.unused = not shown
        self.leave()
        if not self.steps or len(self.answers) + len(shown) > 1:
            raise Unfit(
                "It asks for several values. Ask for one at a time." if self.steps else "It names no step."
            )
        outputs = (
            shown
            | {"answer": answer for answer in self.answers}
            | ({"path": self.saved} if self.saved else {})
        )
        return Definition(steps=tuple(self.steps), outputs=outputs)

    def _resolve(self, path: Reading) -> Reading:
        latest = self.written[-1][0] if self.written else None
        found = {"original": self.original, "latest": latest}.get(path.kind, path)
        if found is None:
            raise Unfit("It is not clear which file is meant.")
        return found

    def _file(self, path: Reading) -> Value:
        earlier = [value for written, value in self.written if written.value == path.value]
        if path.kind == "written" and not earlier:
            raise Unfit(f"There is no file {path.value}.")
        columns = earlier[-1].columns if earlier and earlier[-1] else self.columns.get(path.value, {})
        return Value({"file": argument(path)}, columns, path)

    def _open(self, source: Reading) -> None:
        source = self._resolve(source)
        if self.unused and self.value.origin == source and all(self.edits):
            return
        self.leave()
        self.value, self.unused, self.original = self._file(source), True, self.original or source

    def _call(self, call: Call, clause: Clause) -> None:
        command, parameters = call.command, call.command.parameters
        arguments, given, each = self._data(call, clause)
        if any(mark_kind(name, schema, "") == "data" for name, schema in parameters.items()):
            settle_columns(call, given, self.calls[-1] if self.calls else None)
        arguments |= {
            n: argument(r) for n, r in call.values.items() if n not in arguments and r.kind != "missing"
        }
        for name in parameters.keys() - arguments.keys():
            if name in call.values or name in command.input_schema.get("required", ()):
                if name not in self.task.inputs:
                    raise Unfit(f"It does not give the `{name}` of {command.name}.")
                arguments[name] = f"{{{{ {name} }}}}"
        step_id = self._step(call, arguments, each)
        self.calls.append(call)
        if command.effect == "write" and "file" in forms_of(step_id, command):
            self._wrote(call, given, None if each else step_id)
            return
        self.value, self.unused = result_of(call, step_id, given), command.effect == "read"
        self.edits.append(call.notes.get("@edits"))
        if "scalar" not in self.value.forms:
            self.collection = self.value
        if command.effect == "write":
            self.saved = self.saved or next(iter(self.value.forms.values()))

    def _data(self, call: Call, clause: Clause) -> tuple[Json, Value, Any]:
        """The arguments that carry results, the value that the step works on, and any list to repeat it for."""
        arguments: Json = {}
        given, each, taken = NOTHING, None, False
        required = call.command.input_schema.get("required", ())
        for name, schema in (call.command.parameters or {name: {} for name in call.values}).items():
            reading, forms = call.values.get(name), accepted_forms(name, schema)
            if reading and reading.kind in ("file", "written") and forms:
                value = self._as(forms, self._file(reading))
                self.original = self.original or reading
            elif reading.kind == "previous" if reading else forms and name in required and not taken:
                if not self.value.forms and name in self.task.inputs:
                    continue
                if (
                    forms == ("file",)
                    and clause.roles & {"them", "those"}
                    and "paths" not in self.value.forms
                ):
                    raise Unfit(f"{call.command.name} works on a whole file, not on its lines or rows.")
                forms, taken = forms or ("scalar", "text"), True
                each = self.value.forms.get("paths") if forms == ("file",) else None
                value = Value({"file": "{{ path }}"}) if each else self._current(forms, call, clause)
            else:
                continue
            arguments[name] = next(value.forms[form] for form in forms if form in value.forms)
            if given.columns and value.columns.keys() != given.columns.keys():
                raise Unfit("The two tables have different columns.")
            given = replace(value, origin=None) if given.forms else value
        if not given.forms and call.command.effect == "write" and "them" in clause.roles:
            raise Unfit(f"{call.command.name} does not work line by line.")
        if not taken:
            self.leave()
        return arguments, given, each

    def _current(self, forms: tuple[str, ...], call: Call, clause: Clause) -> Value:
        if forms == ("file",) and "file" not in self.value.forms:
            if self.unused and any(self.edits) and "@removes" not in call.notes:
                raise Unfit("It is not clear whether the copy is to be made before the change or after it.")
            self.leave()
            latest = self.written[-1][0] if self.written else self.value.origin
            if latest is None or (
                self.written and "it" not in clause.roles and self.original not in (None, latest)
            ):
                raise Unfit("It is not clear which file is meant.")
            return self._file(latest)
        if call.command.effect == "write" and "text" in forms:
            kept = next((form for form in ("scalar", "paths") if form in self.value.forms), None)
            if kept:
                return Value(
                    {"text": self.value.forms[kept] if kept == "paths" else f"{self.value.forms[kept]}\n"}
                )
        return self._as(forms)

    def _as(self, forms: tuple[str, ...], value: Value | None = None) -> Value:
        """The value in one of these forms, through an implicit step if need be."""
        value = value or self.value
        if value.forms.keys() & set(forms):
            return value
        if "paths" in value.forms and "lines" in forms and self.calls and "@inside" in self.calls[-1].notes:
            each = self._as(("lines",), Value({"file": "{{ path }}"}))
            self.steps[-1] = replace(self.steps[-1], for_each=value.forms["paths"], item="path")
            key = each.forms["lines"].strip("{} ").partition(".")[2]
            parts = Value({"lines": f"{{{{ {self.steps[-1].id} | map(attribute='{key}') | list }}}}"})
            return self._implicit(forms, parts, "@merges")
        if "file" in value.forms:
            # A table's first line is its header, so its lines are neither to be sorted nor counted.
            tabular = ending(value.origin) in TABLE_SUFFIXES
            usable = ("table",) if value.columns else ()
            usable += () if tabular and forms != ("text", "scalar") else ("text", "lines")
            forms = next(((form,) for form in forms if form in usable), ())
        return self._implicit(forms, value, "@implicit")

    def _implicit(self, forms: tuple[str, ...], value: Value, note: str) -> Value:
        for command in self.helpers:
            if (
                command.effect == "read"
                and note in command_notes(command)
                and forms_of("", command).keys() & set(forms)
            ):
                name = command.input_schema["required"][0]
                for form in value.forms.keys() & set(accepted_forms(name, command.parameters[name])) - {
                    "scalar"
                }:
                    step_id = self._step(Call(command, {}, {}), {name: value.forms[form]})
                    return replace(value, forms=forms_of(step_id, command))
        raise Unfit(
            "A step does not fit the file or result before it."
            if value.forms
            else "It names no file to work on."
        )

    def _write(self, target: Reading) -> None:
        value, suffix = self.value, ending(target)
        whole = "file" in value.forms
        if (
            target.kind == "folder"
            or not suffix
            or (whole and (not value.columns or suffix == ending(value.origin)))
        ):
            raise Unfit(f"It is not clear what is to be written to {target.value}.")
        kind = "table" if whole or "table" in value.forms else "text"
        if (
            kind == "text"
            and suffix in TABLE_SUFFIXES
            and not ("text" in value.forms and suffix == ending(value.origin))
        ):
            raise Unfit(f"Only a table can be written to {target.value}.")
        for command in self.helpers:
            data = any(kind in accepted_forms(name, schema) for name, schema in command.parameters.items())
            if (
                command.effect == "write"
                and data
                and suffix in command_notes(command).get("@endings", suffix).split()
            ):
                name = next(n for n, s in command.parameters.items() if mark_kind(n, s, "") == "path")
                self._call(Call(command, {name: target}, {}), Clause())
                return
        raise Unfit(f"A table cannot be written to {target.value}. Name a .csv, .json, .xlsx or .md file.")

    def _wrote(self, call: Call, given: Value, step_id: str | None) -> None:
        """After a write, "it" is still the data. After a copy, it could be either file, so it is neither."""
        paths = [
            r
            for n, r in call.values.items()
            if mark_kind(n, call.command.parameters.get(n, {}), "") == "path"
        ]
        if step_id is None and not all(path.kind == "folder" or path.value.endswith("/") for path in paths):
            raise Unfit("Several files need a folder as their target.")
        for path in paths[:1]:
            endings = {ending(path), ending(given.origin)}
            if "file" in given.forms and len(endings) == 2 and endings <= set(TABLE_SUFFIXES):
                raise Unfit("That would change the file's ending and not its format. Say 'convert'.")
            if given.origin and "file" in given.forms and (path.kind == "folder" or path.value.endswith("/")):
                path = Reading("file", PurePath(path.value, PurePath(given.origin.value).name).as_posix())
            self.written.append((path, given))
            self.touched.append(path)
        if "@removes" in call.notes and given.origin:
            self.touched.append(given.origin)
        self.saved = f"{{{{ {step_id}.path }}}}" if step_id and paths else self.saved
        self.value = NOTHING if "file" in given.forms or not given.forms else given
        self.unused, self.edits = False, []
        if "@removes" in call.notes and paths and step_id:
            self.value = self._file(self.written[-1][0])

    def _step(self, call: Call, arguments: Json, each: Any = None) -> str:
        command = call.command
        plain = {n: r.value for n, r in call.values.items() if not r.variable and arguments.get(n) == r.value}
        if command.veto and (objection := command.veto(plain)):
            raise Unfit(objection)
        options = {n: s["default"] for n, s in command.parameters.items() if "enum" in s and "default" in s}
        given = {
            n: v for n, v in (options | arguments).items() if v is not False or "@order" not in call.notes
        }
        stem = re.sub(r"\W+|^(?=\d)", "_", command.name.rpartition(".")[2], flags=re.ASCII)
        taken = {
            *BUILT_IN_VARIABLES,
            *self.task.variables,
            *self.task.inputs,
            *(s.id for s in (*self.task.done, *self.steps)),
        }
        step_id = next(
            name for n in range(1, len(taken) + 2) if (name := f"{stem}_{n}" if n > 1 else stem) not in taken
        )
        ordered = {name: given[name] for name in (*command.parameters, *given) if name in given}
        self.steps.append(
            Step(
                id=step_id,
                run=command.name,
                arguments=ordered,
                for_each=each,
                item="path" if each else "item",
            )
        )
        return step_id

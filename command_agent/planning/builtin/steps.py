"""A plan's steps as they are added, with the readers, converters and writers that nobody spells out."""

from collections.abc import Sequence
from dataclasses import replace

from command_agent.commands.files.kinds import TABLE_SUFFIXES
from command_agent.core.command import Command
from command_agent.core.definition import Step
from command_agent.core.task import Task
from command_agent.core.values import Json
from command_agent.planning.builtin.clauses import NoPlan, PlannedCall, refuse_if
from command_agent.planning.builtin.flow import StepResult, ending, reference, result_of
from command_agent.planning.builtin.schemas import accepted_forms, arguments_taking, output_forms, traits
from command_agent.planning.builtin.terms import Term
from command_agent.plans.walking import new_step_id

EACH_FILE = StepResult({"file": reference("path")}, origin=Term("file", ""))


class Steps(list[Step]):
    def __init__(self, task: Task, commands: Sequence[Command]) -> None:
        self._commands = commands
        self._taken = {*task.variables, *task.inputs, *(step.id for step in task.done)}

    def add(self, command: Command, arguments: Json, for_each: str | None = None) -> str:
        """Add a step and return its id. However it was worded, its arguments come out the same."""
        schemas = command.parameters
        options = {name: s["default"] for name, s in schemas.items() if "enum" in s and "default" in s}
        unset = {name for name, s in schemas.items() if s.get("default") is False is arguments.get(name)}
        given = options | arguments
        ordered = {name: given[name] for name in (*schemas, *given) if name in given and name not in unset}
        step_id = new_step_id(command.name, self._taken)
        self._taken.add(step_id)
        step = Step(id=step_id, run=command.name, arguments=ordered)
        self.append(replace(step, for_each=for_each, item="path") if for_each else step)
        return step_id

    def convert(self, value: StepResult, forms: tuple[str, ...]) -> StepResult:
        """The value in one of these forms, through an implicit step if need be."""
        if value.forms.keys() & forms:
            return value
        if "file" in value.forms:
            # A table's first line is its header, so its lines are neither to be sorted nor counted.
            plain = value.origin and (
                ending(value.origin) not in TABLE_SUFFIXES or forms == ("text", "scalar")
            )
            readable = ["table"] * bool(value.columns) + ["text", "lines"] * bool(plain)
            forms = tuple(form for form in forms if form in readable)[:1]
        return self._implicit("@implicit", value, forms)

    def lines_of_each(self, paths: str) -> StepResult:
        """The lines of several files, as one list."""
        key = self.convert(EACH_FILE, ("lines",)).forms["lines"].strip("{} ").partition(".")[2]
        self[-1] = replace(self[-1], for_each=paths, item="path")
        lists = reference(f"{self[-1].id} | map(attribute='{key}') | list")
        return self._implicit("@merges", StepResult({"lines": lists}), ("lines",))

    def writer(self, value: StepResult, target: Term) -> PlannedCall:
        """The call that writes this value to this file."""
        suffix, whole = ending(target), "file" in value.forms
        converts = whole and value.columns and suffix != ending(value.origin)
        unclear = target.kind == "folder" or not suffix or (whole and not converts)
        hint = " For an exact copy, say 'copy'." if whole else ""
        refuse_if(unclear, f"It is not clear what is to be written to {target.value}.{hint}")
        form = "table" if whole or "table" in value.forms else "text"
        same_text = "text" in value.forms and suffix == ending(value.origin)
        fits = form == "table" or suffix not in TABLE_SUFFIXES or same_text
        fits = fits and not self._readers_of(suffix)
        for command in self._having("@implicit", "write") if fits else ():
            takes = any(form in accepted_forms(name, schema) for name, schema in command.parameters.items())
            if takes and suffix in traits(command).get("@endings", suffix).split():
                return PlannedCall(
                    command,
                    dict.fromkeys(arguments_taking(command, "path")[:1], target),
                    dict(traits(command)),
                )
        raise NoPlan(f"No command that may be used writes a {form} to a {suffix} file.")

    def _implicit(self, trait: str, value: StepResult, forms: tuple[str, ...]) -> StepResult:
        refuse_if(not value.forms, "It names no file to work on.")
        own = self._readers_of(ending(value.origin)) if "file" in value.forms else []
        for command in own or (c for c in self._having(trait, "read") if "@endings" not in traits(c)):
            for name in command.input_schema.get("required", ())[:1]:
                usable = [f for f in accepted_forms(name, command.parameters[name])[:1] if f in value.forms]
                if usable and output_forms(command).keys() & forms:
                    step_id = self.add(command, {name: value.forms[usable[0]]})
                    return result_of(PlannedCall(command, {}, {}), step_id, value)
        raise NoPlan("A step does not fit the file or result before it.")

    def _readers_of(self, suffix: str) -> list[Command]:
        """The readers made for this ending. Such a file is no plain text, to read or to write."""
        readers = self._having("@implicit", "read")
        return [c for c in readers if suffix in traits(c).get("@endings", "").split()]

    def _having(self, trait: str, effect: str) -> list[Command]:
        return [c for c in self._commands if trait in traits(c) and c.effect == effect]

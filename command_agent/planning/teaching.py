"""A planner that is a person: they pick each step, see it run, and say when the job is done."""

from collections.abc import Iterator
from typing import Any

from command_agent.channels.terminal import columns_of, one_line
from command_agent.core.channel import Question
from command_agent.core.command import Command
from command_agent.core.context import Context
from command_agent.core.definition import Definition, Step
from command_agent.core.errors import AgentError, Invalid, Refused
from command_agent.core.expressions import (
    Expression,
    as_template,
    literal,
    sole_expression,
)
from command_agent.core.kinds import Kind
from command_agent.core.schemas import convert, split_lists, types_of
from command_agent.core.secrets import is_secret
from command_agent.core.task import Draft, Task, is_allowed
from command_agent.core.values import Json, as_text
from command_agent.execution.check import check_plan
from command_agent.language.kinds import stated_kind
from command_agent.plans.walking import flatten, new_step_id
from command_agent.registry.registry import CommandRegistry

SEARCHED, OFFERED, SHOWN_ROWS = 60, 8, 5

# A line of a menu, and the template that choosing it gives.
_Option = tuple[str, Any]


class TeachingStopped(Refused):
    """The user gave up teaching, as opposed to rejecting one step."""


class TeachingPlanner:
    """Asks the user for one step at a time. Use a new instance for each request."""

    is_person = True

    def __init__(self) -> None:
        self._taught: set[str] = set()
        self._finder = _Finder()

    def plan(self, task: Task, registry: CommandRegistry, context: Context) -> Draft:
        done = [step for step in task.done if step.id in self._taught]
        dialogue = _Round(task, registry, context, done, self._finder)
        if task.remaining:
            context.tell(f"{task.setback or 'You said no.'} That step is dropped.", "warning")
        elif done:
            dialogue.show(done[-1])
        if step := dialogue.next_step():
            self._taught.add(step.id)
            return Draft(Definition(steps=(step,)), unfinished=True)
        if not done:
            raise TeachingStopped("Nothing was taught.")
        return Draft(Definition(steps=(), outputs=dialogue.outputs()))


class _Finder:
    """Searches for commands. An embedder that failed is not tried again, since each try may be slow."""

    def __init__(self) -> None:
        self._words_only = False

    def find(self, text: str, registry: CommandRegistry, context: Context) -> list[Command]:
        if not self._words_only:
            try:
                return registry.search(text, SEARCHED)
            except AgentError as error:
                self._words_only = True
                context.tell(f"In this lesson, commands are ranked by their words alone. {error}", "warning")
        return registry.search(text, SEARCHED, words_only=True)


class _Round:
    """The dialogue in which the user picks one step and its arguments."""

    def __init__(
        self, task: Task, registry: CommandRegistry, context: Context, done: list[Step], finder: _Finder
    ) -> None:
        self.task, self.registry, self.context, self.done = task, registry, context, done
        self.finder = finder
        self.variables = dict(_variables(task))

    def show(self, step: Step) -> None:
        for name, value in self._results(step).items():
            self.context.tell(f"{name} = {one_line(value)}")
            if _form(value) == "table":
                self.context.tell(value[:SHOWN_ROWS])

    def next_step(self) -> Step | None:
        while command := self._pick_command():
            self.context.tell(f"{command.name}: {command.description}")
            known = [*self.task.inputs, *self.task.variables]
            arguments = self._arguments(command)
            step = Step(id=new_step_id(command.name, known), run=command.name, arguments=arguments)
            try:
                check_plan(Definition(steps=(step,)), self.registry, known, self.task.allowed)
            except Invalid as error:
                self.context.tell(str(error), "warning")
            else:
                return step
        return None

    def outputs(self) -> Json:
        """The outputs that the request names, else what the last step gave."""
        if self.task.outputs:
            return {name: self._value(f"Output {name}", {}, {}, required=True) for name in self.task.outputs}
        results = self._results(self.done[-1])
        keys = {name: name.rpartition(".")[2] for name in results}
        return {"answer" if key == "result" else key: as_template(name) for name, key in keys.items()}

    def _results(self, step: Step) -> Json:
        return {name: value for name, value in self.variables.items() if name.partition(".")[0] == step.id}

    def _pick_command(self) -> Command | None:
        """None once the job is done."""
        ending = "done" if self.done else "stop"
        text = f"Step {len(self.done) + 1} (a number, a name, words to search for, or {ending})"
        commands, is_new = self._suggested(), True
        while True:
            menu = {str(number): command for number, command in enumerate(commands, 1)}
            lines = [f"{n}. {c.name:18} {c.description.partition('. ')[0][:120]}" for n, c in menu.items()]
            answer = self.context.ask(Question(text, detail="\n".join(lines) if is_new else "")).strip()
            if answer.lower() == "done":
                return None
            if answer.lower() in ("stop", "cancel", "quit"):
                raise TeachingStopped("The lesson was stopped. Nothing was learned.")
            if answer in menu or answer in self.registry.names():
                return menu.get(answer) or self.registry.require(answer)
            if is_new := bool(answer) and not answer.isdecimal():
                commands = self._search(answer)[:OFFERED]
                if not commands:
                    self.context.tell("No command fits those words. Try others.")

    def _search(self, text: str) -> list[Command]:
        found = self.finder.find(text, self.registry, self.context)
        return [command for command in found if is_allowed(command.name, self.task.allowed)]

    def _suggested(self) -> list[Command]:
        """The commands to offer: first a reader, then unused ones that fit the latest result."""
        request = self.registry.read(self.task)
        files = [span.value for span in request.spans if span.kind == "file"]
        readers: list[Command] = []
        if files and not self.done:
            readers = self._search("read a table" if files[0] in request.tables else "read a text file")[:1]
        used, forms = {step.run for step in self.done}, set(map(_form, self.variables.values()))
        latest = {_form(value) for step in self.task.done[-1:] for value in self._results(step).values()}

        def rank(command: Command) -> tuple[bool, ...]:
            needs = {_format(command.parameters.get(n, {})) for n in command.input_schema.get("required", ())}
            return "table" in needs - forms, not needs & latest & {"table", "lines"}, command.name in used

        ranked = readers + sorted(self._search(self.task.request), key=rank)
        return list({command.name: command for command in ranked}.values())[:OFFERED]

    def _arguments(self, command: Command) -> Json:
        """Ask for a step's arguments: the main ones in turn, and the others on request."""
        arguments: Json = {}
        parameters, required = command.parameters, command.input_schema.get("required", ())

        def give(name: str) -> None:
            value = self._value(name, parameters[name], arguments, required=name in required)
            if value is not None:
                arguments[name] = value

        others = [
            name for name, schema in parameters.items() if name not in required and self._is_detail(schema)
        ]
        for name in (name for name in parameters if name not in others):
            give(name)
        question = Question(f"Enter runs it. Or name another argument to set ({', '.join(others)})")
        while others and (name := self.context.ask(question)):
            if name in others:
                give(name)
        return arguments

    def _value(self, name: str, schema: Json, chosen: Json, *, required: bool) -> Any:
        """Ask for one value. Returns a template, or None to leave the argument out."""
        options = [] if is_secret(name, schema) else self._options(flatten(schema), chosen)[: 3 * OFFERED]
        # Where a number may be the value itself, a choice is told apart by its mark.
        mark = "#" if types_of(schema) & {"number", "integer"} else ""
        menu = {f"{mark}{number}": option for number, option in enumerate(options, 1)}
        default = f"default {as_text(schema['default'])}" if schema.get("default") is not None else "optional"
        notes = [schema.get("description", "").rstrip("."), "" if required else default]
        question = Question(
            f"{name} ({'; '.join(filter(None, notes))})" if any(notes) else name,
            assumed=next(iter(menu), None) if required else None,
            secret=is_secret(name, schema),
            detail="\n".join(f"{key}. {label}" for key, (label, _) in menu.items()),
        )
        while not (answer := self.context.ask(question)) and required:
            self.context.tell(f"{name} is needed. Type a value, or press Ctrl-C to stop.", "warning")
        if answer in menu:
            return menu[answer][1]
        return literal(answer) if question.secret and answer else self._typed(answer, schema)

    def _typed(self, text: str, schema: Json) -> Any:
        if not text or "{{" in text:
            return text or None
        if "." in text and text in self.variables:
            return as_template(text)
        if len(text) > 1 and text[0] == text[-1] == '"':
            return text[1:-1]
        value = split_lists({"": text}, {"properties": {"": schema}})[""]
        # Words that a kind reads stay words, so that "last Monday" is worked out again on each run.
        is_words = (kind := self._kind(schema)) and kind.name == schema.get("format") and not kind.refers_to
        return value if is_words else convert(value, schema, self.task.now.date())

    def _options(self, schema: Json, chosen: Json) -> list[_Option]:
        wanted, kind = _format(schema), self._kind(schema)
        if "enum" in schema:
            return [(as_text(choice), choice) for choice in schema["enum"]]
        if kind and kind.refers_to == "field":
            sources = [found.source for value in chosen.values() if (found := sole_expression(value))]
            tables = [rows for name in sources if _form(rows := self.variables.get(name)) == "table"]
            columns = dict.fromkeys(column for rows in tables for column in columns_of(rows or []))
            return [(c, literal(c if "string" in types_of(schema) else [c])) for c in columns]
        labels = (
            (*kind.span_kinds(schema), *kind.yields_to)
            if kind
            else ("quoted", "pattern") * (wanted == "text")
        )
        spans = [span for span in self.registry.read(self.task).spans if span.kind in labels]
        used = [value for step in self.done for value in step.arguments.values()]
        said = sorted(dict.fromkeys(span.value for span in spans), key=lambda value: value in used)
        options = [(as_text(value), literal(value)) for value in said]
        fitting = [name for name, value in self.variables.items() if _fits(name, value, wanted, kind)]
        earlier = [
            (f"{name}  {one_line(self.variables[name], 60)}", as_template(name)) for name in fitting[:OFFERED]
        ]
        return earlier + options if wanted == "text" else options + earlier

    def _kind(self, schema: Json) -> Kind | None:
        """An argument's kind. For a list of fields, it is that of the items."""
        kinds, schema = self.registry.kinds(), flatten(schema)
        item = stated_kind(flatten(schema.get("items")), kinds)
        return item if item and item.refers_to == "field" else stated_kind(schema, kinds)

    def _is_detail(self, schema: Json) -> bool:
        is_operation, kind = "enum" in schema and schema.get("default") is not None, self._kind(schema)
        return not is_operation and not (kind and kind.refers_to in ("field", "content"))


def _variables(task: Task) -> Iterator[tuple[str, Any]]:
    """Each part of each step's output, the latest first, and then the inputs."""
    for step in reversed(task.done):
        output = task.variables.get(step.id)
        if isinstance(output, dict) and all(Expression(key).path == [key] for key in output):
            yield from ((f"{step.id}.{key}", part) for key, part in output.items())
        else:
            yield step.id, output
    yield from task.inputs.items()


def _format(schema: Json) -> str:
    """What an argument takes, in the terms of `_form` or of its own `format`."""
    schema, types = flatten(schema), types_of(schema)
    by_type = {"string": "text", "number": "number", "integer": "number", "array": "lines", "boolean": "flag"}
    return str(schema.get("format") or next((by_type[kind] for kind in by_type if kind in types), "any"))


def _form(value: Any) -> str:
    if isinstance(value, list):
        return "table" if columns_of(value) else "lines"
    return {str: "text", int: "number", float: "number", bool: "flag"}.get(type(value), "any")


def _fits(name: str, value: Any, wanted: str, kind: Kind | None) -> bool:
    """Whether to offer an earlier result. For a kind such as a path, its key must hint at that too."""
    if kind and kind.name == wanted != "number":
        if kind.refers_to == "content":
            return _form(value) in ("text", "number")
        keys = (kind.name, kind.input_name({}), "result")
        return isinstance(value, str) and ("." not in name or name.endswith(keys))
    taken = {"text": ("text", "number"), "lines": ("lines", "text")}
    return wanted == "any" or _form(value) in taken.get(wanted, (wanted,))

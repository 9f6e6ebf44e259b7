"""What commands can do, through every command that they run, found without running any."""

import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import urlsplit

from command_agent.core.command import Command
from command_agent.core.definition import Definition, Step, walk
from command_agent.core.errors import Invalid
from command_agent.core.expressions import (
    Expression,
    Verbatim,
    as_template,
    expressions_in,
    sole_expression,
    split,
)
from command_agent.core.schemas import with_format
from command_agent.core.secrets import SECRET_PREFIX, is_secret
from command_agent.core.values import Json, as_text, map_leaves
from command_agent.execution.check import MAX_NESTING
from command_agent.execution.files.paths import PATH_FORMATS
from command_agent.plans.walking import command_named, with_defaults
from command_agent.profiles.profile import profile_names
from command_agent.registry.registry import CommandRegistry

HEADINGS = ("writes", "shell", "python", "reads", "hosts", "secrets", "models", "agents", "missing")
MAX_STEPS = 20_000

_LONGEST_VALUE = 5_000  # a value that doubles at each level of nesting is followed no further
_FILLED = "{{ what a model writes }}"
_SECRET = re.compile(r"\bsecrets\b(?:\s*\.\s*(\w+))?")
_SERVICES = {"notion.": "Notion", "web.search": "your search service"}

Capabilities = dict[str, list[str]]


def capabilities(definitions: Iterable[Definition], registry: CommandRegistry) -> Capabilities:
    """The lines under each of `HEADINGS`. The definitions stand in for stored commands of their names."""
    finder = _Finder({definition.name: definition for definition in definitions}, registry)
    for definition in finder.definitions.values():
        finder.definition(definition, {}, 0)
    return {heading: list(lines) for heading, lines in finder.found.items()}


def describe_capabilities(found: Capabilities) -> str:
    lines = []
    for heading, entries in found.items():
        for index, entry in enumerate(entries or ["none"]):
            label = "" if index else f"{heading.capitalize()}:"
            # Code keeps its lines, each behind a bar so that none can pass for a heading.
            shown = [f"│ {line}" for line in entry.splitlines()] if heading == "python" and entries else []
            lines.append(f"{label:9}" + (f"\n{'':9}".join(shown) or " ".join(entry.split())))
    return "\n".join(lines)


class _Finder:
    def __init__(self, definitions: dict[str, Definition], registry: CommandRegistry) -> None:
        self.definitions, self._registry = definitions, registry
        self.found: dict[str, dict[str, None]] = {heading: {} for heading in HEADINGS}
        self._commands: dict[str, Command | None] = {n: Command.stored(d) for n, d in definitions.items()}
        self._seen: set[tuple[str, str]] = set()
        self._steps = 0

    def definition(self, definition: Definition, arguments: Json, depth: int) -> None:
        """Note what a definition can do. Values are followed into the commands that it calls."""
        if (visit := (definition.name, as_text(arguments))) in self._seen or depth > MAX_NESTING:
            return
        self._seen.add(visit)
        steps = list(walk(definition.steps))
        self._steps += len(steps)
        if self._steps > MAX_STEPS:
            raise Invalid(f"The commands unfold to over {MAX_STEPS:,} steps, which is too many to review.")
        known = _known_inputs(definition, steps, arguments)
        self._secrets(definition, steps)
        for step in (step for step in steps if step.run):
            filled = {path.split(".")[0]: _FILLED for path in step.fill}
            self._call(step, _substitute(step.arguments, known) | filled, depth)

    def _call(self, step: Step, arguments: Json, depth: int) -> None:
        for path in step.fill:
            self._add("models", f"fills {path} of {step.run}")
        if (command := self._command(step.run)) is None:
            self._add("missing", f"the command {step.run}, which could do anything")
        elif command.definition:
            self.definition(command.definition, arguments, depth + 1)
        elif command.name == "shell.run":
            self._add("shell", as_text(arguments.get("args") if len(arguments) == 1 else arguments))
        elif command.name == "python.compute":
            self._add("python", as_text(arguments.get("code")))
        elif command.name == "agent.ask":
            self._agent(as_text(arguments.get("agent")))
        else:
            self._native(command, arguments)

    def _native(self, command: Command, arguments: Json) -> None:
        paths = list(with_format(arguments, command.input_schema, PATH_FORMATS))
        urls = list(with_format(arguments, command.input_schema, ("uri", "url")))
        if command.effect == "write":
            self._add("writes", " ".join([command.name, *paths, *urls]))
        elif paths:
            self._add("reads", ", ".join(paths))
        for url in urls:
            self._add("hosts", _host(url))
        for start, service in _SERVICES.items():
            if command.name.startswith(start):
                self._add("hosts", service)
        if command.name.startswith("language."):
            self._add("models", command.name)

    def _agent(self, name: str) -> None:
        self._add("agents", f"{name}, with all that its profile allows")
        self._add("models", "an agent's")
        if "{{" not in name and name not in profile_names(self._registry.home):
            self._add("missing", f"the agent {name}")

    def _secrets(self, definition: Definition, steps: list[Step]) -> None:
        for name, entry in definition.inputs.items():
            if is_secret(name, entry):
                self._add("secrets", f"asks you for {name}")
        sources = [as_template(s) for step in steps for f in step.fill.values() for s in f.get("from", ())]
        templates = [[_templates(step) for step in steps], definition.outputs, sources]
        for expression in (e for e in expressions_in(templates) if "secrets" in e.variables()):
            for name in _SECRET.findall(expression.source):
                self._add("secrets", name or f"any of them, through {{{{ {expression.source} }}}}")
                if name and self._registry.settings.get(SECRET_PREFIX + name.upper()) is None:
                    self._add("missing", f"the secret {SECRET_PREFIX}{name.upper()}")

    def _command(self, name: str) -> Command | None:
        if name not in self._commands:
            self._commands[name] = command_named(name, self._registry)
        return self._commands[name]

    def _add(self, heading: str, line: str) -> None:
        self.found[heading][line] = None


def _templates(step: Step) -> Json:
    """The step's own keys, with source code still marked as holding no expressions."""
    return step.to_dict() | {"with": step.arguments, "steps": []}


def _known_inputs(definition: Definition, steps: list[Step], arguments: Json) -> Json:
    """The inputs whose values are known. One that shares a name with a step or loop item is not."""
    reused = {name for step in steps for name in (step.id, step.item)}
    return {
        name: value
        for name, value in with_defaults(definition, arguments).items()
        if name in definition.inputs and name not in reused and len(as_text(value)) <= _LONGEST_VALUE
    }


def _substitute(arguments: Json, known: Json) -> Json:
    def part_text(part: str | Expression) -> str:
        return part if isinstance(part, str) else as_text(known.get(part.source, f"{{{{ {part.source} }}}}"))

    def change(leaf: Any) -> Any:
        if isinstance(leaf, Verbatim):
            return leaf
        if expression := sole_expression(leaf):
            return known.get(expression.source, leaf)
        return "".join(map(part_text, split(leaf))) if isinstance(leaf, str) else leaf

    return dict(map_leaves(change, arguments))


def _host(url: str) -> str:
    """The host of an address, unless an expression may still change it."""
    fixed, braces, _ = url.partition("{{")
    try:
        parts = urlsplit(fixed if "://" in fixed else f"//{fixed}")
    except ValueError:
        return url
    is_settled = not braces or parts.path or "?" in fixed
    return parts.hostname if parts.hostname and is_settled else f"any, chosen when it runs: {url}"

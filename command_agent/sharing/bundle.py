"""The export file: a command, followed by the stored commands that it runs."""

import re
from dataclasses import replace
from typing import Any

from command_agent.core.definition import Definition, walk
from command_agent.core.documents import check_document, check_format, dump_document, parse_document
from command_agent.core.errors import Invalid
from command_agent.registry.registry import CommandRegistry

FORMAT = 1
MOST_COMMANDS = 200

_HEADING = "# See what this can do, then add it: command-agent import FILE\n"
_SCHEMA = {
    "type": "object",
    "additionalProperties": False,
    "required": ["format"],
    "properties": {"format": {"const": FORMAT}, "commands": {"type": "array", "minItems": 1}},
}


def gather(registry: CommandRegistry, name: str) -> list[Definition]:
    """The named command first. Commands from Python or a server cannot travel, and are left out."""
    registry.path(name)
    names, definitions = [name], []
    for each in names:
        command = registry.resolve(each)
        if command and command.definition:
            definitions.append(command.definition)
            names += [callee for callee in callees(command.definition) if callee not in names]
    if not definitions:
        raise Invalid(f"{name!r} is not a stored command: it comes from Python code.")
    return definitions


def callees(definition: Definition) -> list[str]:
    return list(dict.fromkeys(step.run for step in walk(definition.steps) if step.run))


def write_bundle(definitions: list[Definition]) -> str:
    """Raises `Invalid` rather than write what `import` would refuse, such as a file past its limits."""
    text = _HEADING + dump_document({"format": FORMAT, "commands": [d.to_dict() for d in definitions]})
    parse_document(text, "The export", _from_bundle)
    return text


def read_bundle(text: str, source: str, name: str) -> list[Definition]:
    """An export, or a plain command file, which is called `name` unless it has a name of its own."""

    def build(document: Any) -> list[Definition]:
        if isinstance(document, dict) and "commands" in document and "steps" not in document:
            return _from_bundle(document)
        definition = Definition.from_dict(document)
        return [replace(definition, name=definition.name or name)]

    return parse_document(text, source, build)


def sole_command(text: str, name: str) -> str:
    """A command file as it is, or the file of an export's only command."""
    if not re.search(r"(?m)^commands:", text):
        return text
    first, *others = read_bundle(text, f"{name}.yaml", name)
    if others:
        raise Invalid("This export holds several commands. Use: command-agent import FILE")
    return dump_document(replace(first, name=name).to_dict())


def _from_bundle(document: Any) -> list[Definition]:
    check_format(document, FORMAT)
    check_document(document, _SCHEMA)
    if len(document["commands"]) > MOST_COMMANDS:
        raise Invalid(f"It holds over {MOST_COMMANDS} commands. Split it up.", ["commands"])
    found: dict[str, Definition] = {}
    for index, entry in enumerate(document["commands"]):
        try:
            definition = Definition.from_dict(entry)
            if not definition.name or definition.name in found:
                raise Invalid("Each command needs a name of its own.")
        except Invalid as error:
            raise Invalid(str(error), ["commands", index, *error.location]) from None
        found[definition.name] = definition
    return list(found.values())

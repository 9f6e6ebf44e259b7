"""The export format (a command, then the stored commands that it runs), and what is left out of it."""

import re
from dataclasses import replace
from typing import Any

from command_agent.core.definition import Definition, walk
from command_agent.core.documents import check_document, check_format, dump_document, parse_document
from command_agent.core.errors import Invalid
from command_agent.core.secrets import PLACEHOLDER, Secrets, is_secret, secrets_in
from command_agent.core.task import MARK
from command_agent.core.values import Json, as_text, leaves
from command_agent.language.marks import NO_EXAMPLE
from command_agent.registry.registry import CommandRegistry

FORMAT = 1
MAX_COMMANDS = 200

_HEADING = "# See what this can do, then add it: command-agent import FILE\n"
_SCHEMA = {
    "type": "object",
    "additionalProperties": False,
    "required": ["format"],
    "properties": {"format": {"const": FORMAT}, "commands": {"type": "array", "minItems": 1}},
}


def with_callees(registry: CommandRegistry, name: str) -> list[Definition]:
    """The named command, then the stored commands that it runs."""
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


def write_export(definitions: list[Definition]) -> str:
    """The export's text. Raises `Invalid` for what `import` would refuse, such as a file past its limits."""
    text = _HEADING + dump_document({"format": FORMAT, "commands": [d.to_dict() for d in definitions]})
    parse_document(text, "The export", _from_export)
    return text


def read_export(text: str, source: str, name: str) -> list[Definition]:
    """An export, or a plain command file, which is called `name` unless it has a name of its own."""

    def build(document: Any) -> list[Definition]:
        if isinstance(document, dict) and "commands" in document and "steps" not in document:
            return _from_export(document)
        definition = Definition.from_dict(document)
        return [replace(definition, name=definition.name or name)]

    return parse_document(text, source, build)


def sole_command(text: str, name: str) -> str:
    """A command file as it is, or the file of an export's only command."""
    if not re.search(r"(?m)^commands:", text):
        return text
    first, *others = read_export(text, f"{name}.yaml", name)
    if others:
        raise Invalid("This export holds several commands. Use: command-agent import FILE")
    return dump_document(replace(first, name=name).to_dict())


def _from_export(document: Any) -> list[Definition]:
    check_format(document, FORMAT)
    check_document(document, _SCHEMA)
    if len(document["commands"]) > MAX_COMMANDS:
        raise Invalid(f"It holds over {MAX_COMMANDS} commands. Split it up.", ["commands"])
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


def without_secrets(definition: Definition, secrets: Secrets) -> Definition:
    """Drop the values of secret inputs. Raises `Invalid` for a secret that stands anywhere else."""
    inputs = {
        name: _without(entry, "default", "value", "examples") if is_secret(name, entry) else entry
        for name, entry in definition.inputs.items()
    }
    hidden = {name: NO_EXAMPLE for name, entry in inputs.items() if is_secret(name, entry)}
    cleaned = replace(definition, inputs=inputs, phrasings=_blank_marks(definition, hidden))
    if held := _secrets_held(cleaned, secrets):
        raise Invalid(
            f"{definition.name} holds the value of the secret {held[0]}, so it was not exported. "
            f"Put {{{{ secrets.NAME }}}} in its place: command-agent edit {definition.name}"
        )
    return cleaned


def example_values(definition: Definition) -> list[str]:
    """The marked words of its phrasings, but for those that only describe their input."""
    marks = (mark for phrasing in definition.phrasings for mark in MARK.findall(phrasing))
    return list(dict.fromkeys(words for words, name in marks if _is_example(definition, words, name)))


def blanked(definition: Definition) -> Definition:
    """Put each input's description in place of its example values. Defaults stay, since runs use them."""
    inputs = {
        name: {"description": name.replace("_", " ")} | _without(entry, "value", "examples")
        for name, entry in definition.inputs.items()
    }
    blanks = {name: re.sub(r"[\[\]]", "", str(entry["description"])) for name, entry in inputs.items()}
    return replace(definition, inputs=inputs, phrasings=_blank_marks(definition, blanks), rejected=())


def still_held(values: list[str], definitions: list[Definition]) -> list[str]:
    """Those of the values that stand somewhere else, such as in a default or a description."""
    text = "\n".join(str(leaf) for d in definitions for leaf in leaves(_without(d.to_dict(), "format")))
    return [value for value in values if re.search(rf"(?<!\w){re.escape(value)}(?!\w)", text)]


def _secrets_held(definition: Definition, secrets: Secrets) -> list[str]:
    """The names of the known secrets in it, and of those that it spells out, such as `password=abcd`."""
    if secrets.found_in(document := definition.to_dict()):
        return PLACEHOLDER.findall(as_text(secrets.mask(document)))
    texts = [MARK.sub(r"\1", str(leaf)) for leaf in leaves(document)]
    blanks = {entry.get("description") for entry in definition.inputs.values()}
    return [name for text in texts for name, value, _ in secrets_in(text) if value not in blanks]


def _blank_marks(definition: Definition, blanks: dict[str, str]) -> tuple[str, ...]:
    def blank(mark: re.Match[str]) -> str:
        words, name = mark.groups()
        return (
            f"[{blanks[name]}]({name})"
            if name in blanks and _is_example(definition, words, name)
            else mark[0]
        )

    return tuple(dict.fromkeys(MARK.sub(blank, phrasing) for phrasing in definition.phrasings))


def _is_example(definition: Definition, words: str, name: str) -> bool:
    return name in definition.inputs and words not in (
        "",
        NO_EXAMPLE,
        definition.inputs[name].get("description"),
    )


def _without(entry: Json, *keys: str) -> Json:
    return {key: value for key, value in entry.items() if key not in keys}

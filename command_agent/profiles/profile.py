"""`agents/NAME.yaml`: who an agent is, and what it may do."""

import re
from dataclasses import field
from pathlib import Path
from typing import Any

from command_agent.core.definition import Definition, file_schema
from command_agent.core.documents import check_document, check_format, read_document
from command_agent.core.errors import Invalid, suggest
from command_agent.core.expressions import variables_in
from command_agent.core.frozen import frozen
from command_agent.core.values import Json

FORMAT = 1

_TEXT: Json = {"type": "string"}
_TEXTS: Json = {"type": "array", "items": _TEXT}
_LIMIT: Json = {"type": "number", "exclusiveMinimum": 0}
_BRIEF = ("introduction", "target", "instruction")


@frozen(kw_only=True)
class Profile:
    """An agent as its file defines it.

    Attributes:
        commands: Patterns for the commands it may use. With none, and no `agents`, it only answers.
        agents: The agents it may hand a request to.
        knowledge: Folders of documents that it answers from.
        memory: Limits on the conversation it remembers; None if it remembers nothing unasked.
        prepare: The import path of a function from `(request, inputs)` to the same pair.
        reshape: The import path of a function from outputs to outputs.
    """

    name: str = ""
    description: str = ""
    introduction: str = ""
    target: str = ""
    instruction: str = ""
    model: str | None = None
    planner: str | None = None
    commands: list[str] = field(default_factory=list)
    agents: list[str] = field(default_factory=list)
    knowledge: list[str] = field(default_factory=list)
    memory: Json | None = None
    inputs: dict[str, Json] = field(default_factory=dict)
    outputs: dict[str, Json] = field(default_factory=dict)
    prepare: str | None = None
    reshape: str | None = None

    @property
    def only_answers(self) -> bool:
        return not (self.commands or self.agents or self.planner)

    @property
    def brief(self) -> str:
        """The introduction, target and instruction, as one template over the inputs."""
        return "\n".join(text.strip() for key in _BRIEF if (text := getattr(self, key)))

    @property
    def allowed(self) -> list[str]:
        """Patterns for the commands that it may run: those it lists, and those its other keys need."""
        implied = {
            "agent.ask": self.agents,
            "knowledge.search": self.knowledge,
            "language.write": self.only_answers or self.knowledge,
            "language.extract": self.only_answers,
        }
        return [*self.commands, *(name for name, reason in implied.items() if reason)]

    @property
    def output_schema(self) -> Json:
        return Definition(steps=(), inputs=self.outputs).input_schema


def profile_names(home: Path) -> list[str]:
    return sorted(path.stem for path in (home / "agents").glob("*.yaml"))


def load_profile(home: Path, name: str) -> Profile:
    path = home / "agents" / f"{name}.yaml"
    if not re.fullmatch(r"[\w-]{1,100}", name) or not path.is_file():
        raise Invalid(f"There is no agent {name!r} in {path.parent}.{suggest(name, profile_names(home))}")
    return read_document(path, lambda document: _build(document, name))


def profile_schema() -> Json:
    typed = file_schema()["properties"]["inputs"]
    limits = {"messages": _LIMIT, "tokens": _LIMIT, "days": _LIMIT}
    return {
        "$schema": file_schema()["$schema"],
        "title": "A command-agent profile",
        "type": "object",
        "additionalProperties": False,
        "properties": {
            "format": {"const": FORMAT},
            **dict.fromkeys(
                ("name", "description", *_BRIEF, "model", "planner", "prepare", "reshape"), _TEXT
            ),
            **dict.fromkeys(("commands", "agents", "knowledge"), _TEXTS),
            "memory": {"type": ["object", "boolean"], "properties": limits, "additionalProperties": False},
            "inputs": typed,
            "outputs": typed,
        },
        "$defs": {"input": file_schema()["$defs"]["input"]},
    }


def _build(document: Any, name: str) -> Profile:
    check_format(document, FORMAT)
    check_document(document, profile_schema())
    if document.get("name", name) != name:
        raise Invalid(f"The name must be the file's, {name!r}.", ["name"])
    for key in _BRIEF:
        if unknown := variables_in(document.get(key)) - {*document.get("inputs", ()), "now", "today"}:
            raise Invalid(f"{min(unknown)!r} is not one of this agent's inputs.", [key])
    fields: Json = {key: value for key, value in document.items() if key != "format"} | {"name": name}
    if isinstance(fields.get("memory"), bool):
        fields["memory"] = {} if fields["memory"] else None
    return Profile(**fields)

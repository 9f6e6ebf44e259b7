"""The one format of stored commands and plans."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

from command_agent.core.documents import check_document, check_format, check_size
from command_agent.core.errors import Invalid
from command_agent.core.expressions import Verbatim
from command_agent.core.values import Json

FORMAT = 1

_ONE_EXPRESSION = re.compile(r"\{\{[^{}]*\}\}")
_OWN_INPUT_KEYS = ("required", "secret", "value")
_STEP_KEYS = {
    "id": "id",
    "run": "run",
    "if": "condition",
    "for_each": "for_each",
    "as": "item",
    "parallel": "parallel",
    "repeat": "repeat",
    "with": "arguments",
    "fill": "fill",
    "confirm": "confirm",
    "steps": "steps",
    "outputs": "outputs",
}


@dataclass(frozen=True, kw_only=True)
class Step:
    """A call (`run`) or a group (`steps`). `fill` maps a dotted argument path to `{from, hint}`."""

    id: str
    run: str = ""
    arguments: Json = field(default_factory=dict)
    fill: dict[str, Json] = field(default_factory=dict)
    confirm: bool = False
    condition: str = ""
    for_each: str | list[Any] | None = None
    item: str = "item"
    parallel: int = 1
    repeat: Json = field(default_factory=dict)
    steps: tuple["Step", ...] = ()
    outputs: Json = field(default_factory=dict)

    def __post_init__(self) -> None:
        # A template written in place has its own variables, such as a loop's, which the step does not know.
        template = self.arguments.get("template") if self.run == "text.template" else None
        if isinstance(template, str) and not _ONE_EXPRESSION.fullmatch(template):
            object.__setattr__(self, "arguments", self.arguments | {"template": Verbatim(template)})

    @classmethod
    def from_dict(cls, document: Json) -> "Step":
        fields = {_STEP_KEYS[key]: value for key, value in document.items()}
        fields["steps"] = tuple(map(cls.from_dict, document.get("steps", ())))
        return cls(**fields)

    def to_dict(self) -> Json:
        blank = Step(id="")
        document = {key: getattr(self, name) for key, name in _STEP_KEYS.items()}
        document = {key: value for key, value in document.items() if value != getattr(blank, _STEP_KEYS[key])}
        if isinstance(template := self.arguments.get("template"), Verbatim):
            document["with"] = self.arguments | {"template": str(template)}
        return document | ({"steps": [step.to_dict() for step in self.steps]} if self.steps else {})


@dataclass(frozen=True, kw_only=True)
class Definition:
    """A stored command, or a plan, which needs only steps and whose inputs carry a `value`.

    `rejected` holds requests that the user said do not mean this command.
    """

    steps: tuple[Step, ...]
    name: str = ""
    description: str = ""
    phrasings: tuple[str, ...] = ()
    rejected: tuple[str, ...] = ()
    inputs: dict[str, Json] = field(default_factory=dict)
    outputs: Json = field(default_factory=dict)

    @classmethod
    def from_dict(cls, document: Any) -> "Definition":
        """Raises `Invalid`, with the location of the fault."""
        check_size(document)
        check_format(document, FORMAT)
        check_document(document, file_schema())
        _check_steps(document["steps"], ("steps",))
        return cls(
            name=document.get("name", ""),
            description=document.get("description", ""),
            phrasings=tuple(document.get("phrasings", ())),
            rejected=tuple(document.get("rejected", ())),
            inputs=document.get("inputs", {}),
            steps=tuple(map(Step.from_dict, document["steps"])),
            outputs=document.get("outputs", {}),
        )

    def to_dict(self) -> Json:
        document = {
            "format": FORMAT,
            "name": self.name,
            "description": self.description,
            "phrasings": list(self.phrasings),
            "rejected": list(self.rejected),
            "inputs": self.inputs,
            "steps": [step.to_dict() for step in self.steps],
            "outputs": self.outputs,
        }
        return {key: value for key, value in document.items() if value or key == "steps"}

    @property
    def input_schema(self) -> Json:
        """The inputs as plain JSON Schema, in which a secret is `writeOnly`."""
        return {
            "type": "object",
            "properties": {name: _as_schema(entry) for name, entry in self.inputs.items()},
            "required": [name for name, entry in self.inputs.items() if _is_required(entry)],
            "additionalProperties": False,
        }

    @property
    def values(self) -> Json:
        """The values that a plan's inputs carry."""
        return {name: entry["value"] for name, entry in self.inputs.items() if "value" in entry}

    def with_values(self, values: Json, key: str = "value") -> "Definition":
        """A copy in which each of these inputs carries its value under `key`."""
        carried = {name: {key: value} for name, value in values.items() if value is not None}
        return replace(
            self, inputs={name: entry | carried.get(name, {}) for name, entry in self.inputs.items()}
        )


def walk(steps: Iterable[Step]) -> Iterator[Step]:
    """Every step, with those inside groups."""
    for step in steps:
        yield step
        yield from walk(step.steps)


@cache
def file_schema() -> Json:
    schema: Json = json.loads(Path(__file__).with_name("command.schema.json").read_text(encoding="utf-8"))
    return schema


def _as_schema(entry: Json) -> Json:
    # A list under `required` is JSON Schema's own keyword, for an input that is an object.
    schema = {
        k: v
        for k, v in entry.items()
        if k not in _OWN_INPUT_KEYS or (k == "required" and isinstance(v, list))
    }
    return schema | ({"writeOnly": True} if entry.get("secret") else {})


def _is_required(entry: Json) -> bool:
    stated = entry.get("required")
    return stated if isinstance(stated, bool) else "default" not in entry


def _check_steps(steps: list[Json], location: tuple[str | int, ...]) -> None:
    """The rules on which keys go together, for which a schema error would be unreadable."""
    for index, step in enumerate(steps):
        faults = {
            "needs either `run` or `steps`": ("run" in step) == ("steps" in step),
            "is a group, so it takes no `with` or `fill`": "steps" in step
            and ("with" in step or "fill" in step),
            "has `outputs` but is not a group": "outputs" in step and "steps" not in step,
            "has `as` without `for_each`": "as" in step and "for_each" not in step,
            "has both `for_each` and `repeat`": "for_each" in step and "repeat" in step,
            "has `parallel` but no `for_each` or `steps`": "parallel" in step
            and not {"for_each", "steps"} & set(step),
        }
        if fault := next((text for text, found in faults.items() if found), None):
            raise Invalid(f"Step {step['id']!r} {fault}.", (*location, index))
        _check_steps(step.get("steps", []), (*location, index, "steps"))

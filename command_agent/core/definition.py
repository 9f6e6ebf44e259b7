"""The one format of stored commands and plans."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import field, replace
from functools import cache, cached_property
from itertools import chain
from pathlib import Path
from typing import Any

from command_agent.core.documents import check_document, check_format, check_size
from command_agent.core.errors import Invalid
from command_agent.core.expressions import Program, Verbatim, sole_expression, variables_in
from command_agent.core.frozen import frozen
from command_agent.core.patterns import lazy_compile
from command_agent.core.values import Json, leaves

# The newest format. A document is written in the oldest one that has all its keys: see `format_needed`.
FORMAT = 2

# Arguments that hold source code, whose braces are its own and not expressions.
_SOURCE_ARGUMENTS = {"text.template": ("template", Verbatim), "python.compute": ("code", Program)}

_ONE_EXPRESSION = lazy_compile(r"\{\{[^{}]*\}\}")
_OWN_INPUT_KEYS = ("required", "secret", "value")
_PAGING = {"cursor", "page", "offset", "split"}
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
    "list": "listing",
    "confirm": "confirm",
    "steps": "steps",
    "outputs": "outputs",
    "expect": "expect",
}


@frozen(kw_only=True)
class Step:
    """A call (`run`) or a group (`steps`).

    Attributes:
        fill: Maps a dotted argument path to `{from, hint}`.
        condition: The `if`. For an `else` it is the opposite of the other step's, so code that runs,
            compares or rewrites steps needs to know nothing of `else`.
        else_of: The step that `else` named, kept only to write the file as it was read.
        listing: The options of `list`, which makes the step's value a list of items. None without it.
        expect: Each is `{that, else}`: a test made after the step, and the text to fail with. One that
            is `learned` reads only this step's reply, and is tested after each call of a loop.
    """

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
    else_of: str = field(default="", compare=False)
    listing: Json | None = None
    expect: list[Json] = field(default_factory=list)

    def __post_init__(self) -> None:
        name, text_type = _SOURCE_ARGUMENTS.get(self.run, ("", Verbatim))
        source = self.arguments.get(name) if name else None
        if isinstance(source, str) and not _ONE_EXPRESSION.fullmatch(source):
            object.__setattr__(self, "arguments", self.arguments | {name: text_type(source)})

    @property
    def source(self) -> str:
        """The program or template that the step runs, if any."""
        return next((value for value in self.arguments.values() if isinstance(value, Verbatim)), "")

    @property
    def templates(self) -> list[Any]:
        """The parts that may hold expressions, apart from `fill` and the steps inside."""
        parts = (self.arguments, self.condition, self.for_each, self.repeat, self.outputs, self.expect)
        return [part for part in parts if part]

    @property
    def as_written(self) -> "Step":
        """Without the expectations that the learner added."""
        written = [each for each in self.expect if not each.get("learned")]
        return self if written == self.expect else replace(self, expect=written)

    @classmethod
    def from_dict(cls, document: Json) -> "Step":
        """One step alone, as `to_dict` writes it. An `else` needs its neighbours: see `read_steps`."""
        fields = {_STEP_KEYS[key]: value for key, value in document.items()}
        fields["steps"] = read_steps(document.get("steps", []))
        fields["listing"] = {} if document.get("list") is True else document.get("list")
        return cls(**fields)

    def to_dict(self) -> Json:
        own, blank = vars(self), vars(_BLANK_STEP)
        document = {key: own[name] for key, name in _STEP_KEYS.items() if own[name] != blank[name]}
        if self.arguments:
            document["with"] = {
                k: str(v) if isinstance(v, Verbatim) else v for k, v in self.arguments.items()
            }
        if self.listing == {}:
            document["list"] = True
        return document | ({"steps": _write_steps(self.steps)} if self.steps else {})


_BLANK_STEP = Step(id="")


@frozen(kw_only=True)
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
            steps=read_steps(document["steps"]),
            outputs=document.get("outputs", {}),
        )

    def to_dict(self) -> Json:
        document = {
            "name": self.name,
            "description": self.description,
            "phrasings": list(self.phrasings),
            "rejected": list(self.rejected),
            "inputs": self.inputs,
            "steps": _write_steps(self.steps),
            "outputs": self.outputs,
        }
        document = {key: value for key, value in document.items() if value or key == "steps"}
        return {"format": max(format_needed(document), 1 + self.reads_last_run)} | document

    def readers(self, variable: str) -> list[Step]:
        """The steps, at any depth, whose own expressions read the variable."""
        return self._readers.get(variable, [])

    @cached_property
    def _readers(self) -> dict[str, list[Step]]:
        readers: dict[str, list[Step]] = {}
        for step in walk(self.steps):
            for name in variables_in(step.templates):
                readers.setdefault(name, []).append(step)
        return readers

    @cached_property
    def reads_last_run(self) -> bool:
        """An input or step of that name is the command's own, as in format 1."""
        own = {*self.inputs, *(name for step in walk(self.steps) for name in (step.id, step.item))}
        templates = [self.outputs, *([step.templates, step.fill] for step in walk(self.steps))]
        mentions = [text for text in leaves(templates) if isinstance(text, str) and "last_run" in text]
        return "last_run" not in own and "last_run" in variables_in(mentions)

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


def format_needed(document: Json) -> int:
    """The oldest format that has every key of the document, so that older versions open all they can.

    A key that came after format 1 has `x-since` in command.schema.json.
    """
    schema = file_schema()

    def since(part: Json, kind: Json) -> Iterator[int]:
        yield from (kind["properties"].get(key, {}).get("x-since", 1) for key in part)
        for step in part.get("steps", ()):
            yield from since(step, schema["$defs"]["step"])

    inputs = (since(entry, schema["$defs"]["input"]) for entry in document.get("inputs", {}).values())
    return max(chain([1], since(document, schema), *inputs))


def read_steps(documents: list[Json]) -> tuple[Step, ...]:
    steps: list[Step] = []
    for document in documents:
        step = Step.from_dict({key: value for key, value in document.items() if key != "else"})
        if name := document.get("else"):
            other = next(earlier for earlier in steps if earlier.id == name)
            step = replace(step, else_of=name, condition=_opposite(other.condition))
        steps.append(step)
    return tuple(steps)


def _write_steps(steps: Iterable[Step]) -> list[Json]:
    """An `else` whose other step was since changed or removed is written as the `if` that it stands for."""
    documents: list[Json] = []
    conditions: dict[str, str] = {}
    for step in steps:
        document = step.to_dict()
        if step.else_of in conditions and step.condition == _opposite(conditions[step.else_of]):
            document = dict(("else", step.else_of) if k == "if" else (k, v) for k, v in document.items())
        elif step.condition and step.for_each is None:
            conditions[step.id] = step.condition
        documents.append(document)
    return documents


def _opposite(condition: str) -> str:
    expression = sole_expression(condition)
    return f"{{{{ not ({expression.source}) }}}}" if expression else condition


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
        listing = set(step["list"]) if isinstance(step.get("list"), dict) else set()
        faults = {
            "needs either `run` or `steps`": ("run" in step) == ("steps" in step),
            "is a group, so it takes no `with` or `fill`": "steps" in step
            and ("with" in step or "fill" in step),
            "has `outputs` but is not a group": "outputs" in step and "steps" not in step,
            "has `as` without `for_each`": "as" in step and "for_each" not in step,
            "has both `for_each` and `repeat`": "for_each" in step and "repeat" in step,
            "has `parallel` but no `for_each` or `steps`": "parallel" in step
            and not {"for_each", "steps"} & set(step),
            "has both `if` and `else`. Make it a group with the `else`, and put the `if` inside": "if" in step
            and "else" in step,
            "has an `else` that names no earlier step beside it with an `if` and no `for_each`": "else"
            in step
            and not _has_branch(step, steps[:index]),
            "has `list` but is a group": "list" in step and "steps" in step,
            "has more than one of `cursor`, `page`, `offset` and `split` in `list`": len(_PAGING & listing)
            > 1,
            "needs `cursor` and `next` together in `list`": ("cursor" in listing) != ("next" in listing),
        }
        if fault := next((text for text, found in faults.items() if found), None):
            raise Invalid(f"Step {step['id']!r} {fault}.", (*location, index))
        _check_steps(step.get("steps", []), (*location, index, "steps"))


def _has_branch(step: Json, earlier: list[Json]) -> bool:
    """Whether `else` names an `if` that reads the same here, with none of its variables hidden since."""
    at = next((index for index, other in enumerate(earlier) if other["id"] == step["else"]), None)
    if at is None or "if" not in earlier[at] or "for_each" in earlier[at]:
        return False
    hiding = {other["id"] for other in earlier[at:]} | (
        {step.get("as", "item")} if "for_each" in step else set()
    )
    return hiding.isdisjoint(variables_in(earlier[at]["if"]))

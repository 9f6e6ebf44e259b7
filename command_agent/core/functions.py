"""`@command`: a typed, documented function becomes a command."""

import inspect
import types
import typing
from collections.abc import Callable, Coroutine
from typing import Annotated, Any, Literal, overload

from docstring_parser import google

from command_agent.core.command import Command
from command_agent.core.context import Context, current_context
from command_agent.core.errors import Failed
from command_agent.core.values import Json

_JSON_TYPES = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    type(None): "null",
    list: "array",
    dict: "object",
}


class FunctionCommand(Command):
    """A command that can still be called as the function it was made from."""

    function: Callable[..., Any]

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)


class _NotPlain(Exception):
    """The annotation is more than JSON, so pydantic must describe and convert it."""


@overload
def command(function: Callable[..., Any], /, **options: Any) -> FunctionCommand: ...
@overload
def command(**options: Any) -> Callable[[Callable[..., Any]], FunctionCommand]: ...
def command(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Make a command of a function. The options are `Command`'s fields, such as `name` and `effect`.

    A parameter annotated `Context` is no argument: it gets the running call's context.
    """
    if function is None:
        return lambda function: command(function, **options)
    hints = typing.get_type_hints(function, include_extras=True)
    docstring = google.parse(inspect.getdoc(function) or "")
    context_names = [name for name, hint in hints.items() if hint is Context]
    parameters = [
        parameter.replace(annotation=hints.get(parameter.name, Any))
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name not in context_names
        and parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    ]
    input_schema, convert = _inputs(parameters)
    for documented in docstring.params:
        if documented.arg_name in input_schema["properties"] and documented.description:
            input_schema["properties"][documented.arg_name]["description"] = _one_line(documented.description)

    def call(arguments: Json) -> Any:
        result = function(**convert(arguments), **{name: current_context() for name in context_names})
        return wait_for(result) if inspect.iscoroutine(result) else result

    derived: Json = {
        "name": function.__name__,
        "description": _one_line(docstring.description or ""),
        "input_schema": input_schema,
        "output_schema": _output_schema(hints.get("return", Any)),
    }
    made = FunctionCommand(**(derived | options), call=call)
    made.function = function
    return made


def wait_for(coroutine: Coroutine[Any, Any, Any]) -> Any:
    """Run a coroutine on a thread of its own, because the caller's may already have an event loop."""
    import asyncio
    from concurrent.futures import ThreadPoolExecutor
    from contextvars import copy_context

    pool = ThreadPoolExecutor(1)
    try:
        return pool.submit(copy_context().run, asyncio.run, coroutine).result()
    finally:
        pool.shutdown(wait=False)


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _inputs(parameters: list[inspect.Parameter]) -> tuple[Json, Callable[[Json], Json]]:
    """The input schema, and a function that turns JSON arguments into the annotated types."""
    try:
        properties = {p.name: _plain_schema(p.annotation) for p in parameters}
    except _NotPlain:
        return _pydantic_inputs(parameters)
    for parameter in parameters:
        if isinstance(parameter.default, str | int | float):
            properties[parameter.name]["default"] = parameter.default
    required = [p.name for p in parameters if p.default is p.empty]
    return {
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": False,
    }, dict


def _pydantic_inputs(parameters: list[inspect.Parameter]) -> tuple[Json, Callable[[Json], Json]]:
    from pydantic import ConfigDict, ValidationError, create_model

    fields: Json = {p.name: (p.annotation, ... if p.default is p.empty else p.default) for p in parameters}
    model = create_model("Arguments", __config__=ConfigDict(extra="forbid"), **fields)
    schema = model.model_json_schema()
    for parameter in parameters:
        schema["properties"][parameter.name] |= _extra_keywords(parameter.annotation)

    def convert(arguments: Json) -> Json:
        try:
            return dict(model.model_validate(arguments))
        except ValidationError as error:  # The function has not been called, so nothing was changed.
            raise Failed(f"ValidationError: {str(error)[:1000]}") from None

    return schema, convert


def _output_schema(annotation: Any) -> Json:
    if annotation is Any:
        return {"type": "object"}
    try:
        schema = _plain_schema(annotation)
    except _NotPlain:
        from pydantic import TypeAdapter

        schema = TypeAdapter(annotation).json_schema(mode="serialization")
    if schema.get("type") == "object":
        return schema
    shared = {"$defs": schema.pop("$defs")} if "$defs" in schema else {}
    return {"type": "object", "properties": {"result": schema}, "required": ["result"]} | shared


def _extra_keywords(annotation: Any) -> Json:
    """The schema keywords in `Annotated[str, {"format": "path"}]`, also when it is optional."""
    if typing.get_origin(annotation) is typing.Union:
        return {k: v for part in typing.get_args(annotation) for k, v in _extra_keywords(part).items()}
    notes = getattr(annotation, "__metadata__", ())
    return {key: value for note in notes if isinstance(note, dict) for key, value in note.items()}


def _plain_schema(annotation: Any) -> Json:
    """JSON's own types, described without pydantic: importing it would slow every run by a third."""
    origin, parts = typing.get_origin(annotation), typing.get_args(annotation)
    if annotation is Any:
        return {}
    if origin is Annotated and all(isinstance(note, dict) for note in parts[1:]):
        return _plain_schema(parts[0]) | _extra_keywords(annotation)
    if origin is Literal and all(isinstance(part, str) for part in parts):
        return {"type": "string", "enum": list(parts)}
    if origin in (typing.Union, types.UnionType):
        return _either([_plain_schema(part) for part in parts])
    if origin in (list, dict):
        inner = _plain_schema(parts[-1])
        keyword = "items" if origin is list else "additionalProperties"
        return {"type": _JSON_TYPES[origin]} | ({keyword: inner} if inner else {})
    if typing.is_typeddict(annotation):
        return _record_schema(annotation)
    if origin in (typing.Required, typing.NotRequired):
        return _plain_schema(parts[0])
    if origin is None and annotation in _JSON_TYPES:
        return {"type": _JSON_TYPES[annotation]}
    raise _NotPlain


def _record_schema(record: Any) -> Json:
    hints = typing.get_type_hints(record, include_extras=True)
    return {
        "type": "object",
        "properties": {name: _plain_schema(hint) for name, hint in hints.items()},
        "required": [name for name in hints if name in record.__required_keys__],
    }


def _either(choices: list[Json]) -> Json:
    """One schema with a list of types where that says the same, since it is far easier to read."""
    detailed = [choice for choice in choices if set(choice) != {"type"}]
    if len(detailed) > 1 or any("type" not in choice or "enum" in choice for choice in detailed):
        return {"anyOf": choices}
    names = [name for c in choices for name in ([c["type"]] if isinstance(c["type"], str) else c["type"])]
    return (detailed[0] if detailed else {}) | {"type": list(dict.fromkeys(names))}

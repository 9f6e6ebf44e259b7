"""Checking a whole plan, and every stored command it calls, before its first step."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any

from command_agent.core.command import Command
from command_agent.core.definition import Definition, Step
from command_agent.core.documents import parse_document
from command_agent.core.errors import Invalid, suggest
from command_agent.core.expressions import (
    BUILT_IN_VARIABLES,
    Expression,
    as_template,
    expressions_in,
    sole_expression,
)
from command_agent.core.schemas import check_names, conform
from command_agent.core.secrets import SECRET_PREFIX
from command_agent.core.task import is_allowed
from command_agent.core.values import Json
from command_agent.registry.registry import CommandRegistry

MAX_NESTING = 20

# What is known of a variable: the keys it has, that it is a list, or nothing.
Shape = Sequence[str] | type[list[Any]] | None


def check_plan(
    plan: Definition,
    registry: CommandRegistry,
    known: Iterable[str] = (),
    allowed: tuple[str, ...] | None = None,
    recorded: dict[str, Definition] | None = None,
    *,
    needs_secrets: bool = True,
) -> dict[str, Command]:
    """Raises `Invalid`, or returns every command that the plan can reach, by name.

    `known` are variables that exist already. `recorded` definitions stand in for today's files.
    """
    checker = _Checker(registry, allowed, recorded or {}, needs_secrets)
    checker.definition(plan, known, ())
    return checker.commands


def plan_faults(
    plan: Definition, registry: CommandRegistry, known: Iterable[str], allowed: tuple[str, ...] | None
) -> list[str]:
    """Every fault that `check_plan` would stop at, so that a model can mend them all in one reply."""
    faults: list[str] = []
    checker = _Checker(registry, allowed, {}, faults=faults)
    with checker.going_on():
        checker.definition(plan, known, ())
    return faults


def reachable(command: Command, registry: CommandRegistry, *, needs_secrets: bool) -> dict[str, Command]:
    """The command and all that it can call, by name, once its whole plan has been checked."""
    checker = _Checker(registry, None, {}, needs_secrets=needs_secrets)
    if command.definition:
        checker.definition(command.definition, (), (command.name,))
    return {command.name: command} | checker.commands


def save_checked(registry: CommandRegistry, name: str, text: str) -> None:
    """Store a command file that a person wrote, unless it could not run. The error gives the line."""

    def build(document: Any) -> None:
        reachable(
            Command.stored(replace(Definition.from_dict(document), name=name)), registry, needs_secrets=False
        )

    parse_document(text, f"{name}.yaml", build)
    registry.save_text(name, text)


@dataclass
class _Checker:
    registry: CommandRegistry
    allowed: tuple[str, ...] | None
    recorded: dict[str, Definition]
    needs_secrets: bool = True
    commands: dict[str, Command] = field(default_factory=dict)
    advice: dict[str, str] = field(default_factory=dict)  # by step id
    faults: list[str] | None = None  # If given, faults are added to it and not raised.
    place: str = "Outputs"

    @contextmanager
    def going_on(self) -> Iterator[None]:
        try:
            yield
        except Invalid as error:
            if self.faults is None:
                raise
            self.faults.append(f"{self.place}: {error}")

    def definition(self, definition: Definition, known: Iterable[str], callers: tuple[str, ...]) -> None:
        for name in filter(_is_reserved, definition.inputs):
            raise Invalid(f"An input cannot be named {name!r}.", ["inputs", name])
        shapes: dict[str, Shape] = dict.fromkeys([*BUILT_IN_VARIABLES, *known, *definition.inputs])
        shapes = self.steps(definition.steps, shapes, {*known, *definition.inputs}, callers)
        self.place = "Outputs"
        try:
            self.template(definition.outputs, shapes)
        except Invalid as error:
            raise Invalid(f"Outputs: {error}", ["outputs"]) from None

    def steps(
        self, steps: Sequence[Step], outer: dict[str, Shape], taken: set[str], callers: tuple[str, ...]
    ) -> dict[str, Shape]:
        shapes = dict(outer)
        for index, step in enumerate(steps):
            self.place, shape = f"Step {step.id!r}", None
            try:
                with self.going_on():
                    if step.id in taken or _is_reserved(step.id):
                        raise Invalid(
                            "that name is already a variable, or reserved. Give the step another id."
                        )
                    shape = self.step(step, shapes, callers)
                shapes[step.id] = shape
            except Invalid as error:
                raise Invalid(f"Step {step.id!r}: {error}", ["steps", index, *error.location]) from None
            taken.add(step.id)
        return shapes

    def step(self, step: Step, outer: dict[str, Shape], callers: tuple[str, ...]) -> Shape:
        shapes = dict(outer) if step.for_each is not None or step.repeat else outer
        if step.for_each is not None:
            with _at("for_each"):
                self.control("for_each", step.for_each, shapes)
            shapes[step.item] = None
        if step.condition:
            with _at("if"):
                self.control("if", step.condition, shapes)
        if step.repeat:
            shapes[step.id] = list
            with _at("repeat", "until"):
                self.control("until", step.repeat.get("until"), shapes)
        if step.steps:
            inner = self.steps(step.steps, shapes, set(), callers)
            with _at("outputs"):
                self.template(step.outputs, inner)
            shape = list(step.outputs) or inner[step.steps[-1].id]
        else:
            shape = self.call(step, shapes, callers)
        if step.for_each is not None or step.repeat or step.listing is not None:
            shape = list
        for index, expectation in enumerate(step.as_written.expect):
            with _at("expect", index):
                self.control("that", expectation["that"], outer | {step.id: shape})
                self.template(expectation["else"], outer | {step.id: shape})
        return shape

    def call(self, step: Step, shapes: dict[str, Shape], callers: tuple[str, ...]) -> Shape:
        with _at("run"):
            command = self.command(step.run, callers)
        filled = {path.split(".")[0] for path in step.fill}
        constants = {k: v for k, v in step.arguments.items() if k not in filled and not expressions_in(v)}
        self.advice[step.id] = self.registry.refresh_advice(command.name)
        unknown = [name for name in step.arguments if name not in command.parameters]
        with self.going_on(), self.advising(step), _at("with", *sorted(unknown)[:1]):
            check_names({*step.arguments, *filled, *_paging_arguments(step)}, command.input_schema)
        for name, value in constants.items():
            with self.going_on(), self.advising(step), _at("with", name):
                conform({name: value}, _each_alone(command.input_schema), date.today())
        for name, value in step.arguments.items():
            with _at("with", name):
                self.template(value, shapes)
        for source in (source for fill in step.fill.values() for source in fill.get("from", ())):
            with _at("fill"):
                self.template(as_template(source), shapes)
        with _at("fill"):
            self.template([fill.get("hint") for fill in step.fill.values()], shapes)
        schema = command.output_schema
        complete = command.learned or "required" in schema or schema.get("additionalProperties") is False
        return (
            list(schema.get("properties", ())) or None
            if complete and not schema.get("additionalProperties")
            else None
        )

    @contextmanager
    def advising(self, step: Step) -> Iterator[None]:
        try:
            yield
        except Invalid as error:
            raise Invalid(f"{error}{self.advice[step.id]}", error.location) from None

    def command(self, name: str, callers: tuple[str, ...]) -> Command:
        if name in callers:
            raise Invalid(f"a command cannot call itself: {' → '.join((*callers, name))}.")
        if len(callers) > MAX_NESTING:
            raise Invalid(f"stored commands nest over {MAX_NESTING} deep.")
        if name not in self.commands:
            command = (
                Command.stored(self.recorded[name]) if name in self.recorded else self.registry.require(name)
            )
            if not is_allowed(name, self.allowed):
                raise Invalid(f"this agent may not use {name}.")
            if command.definition:
                try:
                    replace(self, faults=None).definition(command.definition, (), (*callers, name))
                except Invalid as error:
                    raise Invalid(f"in {name}: {error}") from None
            self.commands[name] = command
        return self.commands[name]

    def control(self, key: str, template: Any, shapes: dict[str, Shape]) -> None:
        if isinstance(template, str) and not sole_expression(template):
            raise Invalid(f"`{key}` must be one {{{{ expression }}}}, with nothing around it.")
        self.template(template, shapes)

    def template(self, template: Any, shapes: dict[str, Shape]) -> None:
        for expression in expressions_in(template):
            with self.going_on():
                for name in sorted(expression.variables()):
                    if name not in shapes:
                        raise Invalid(f"{name!r} is not an input or an earlier step.{suggest(name, shapes)}")
                for name, key in sorted(expression.needed_keys()):
                    self.reference(name, key, shapes[name])

    def reference(self, name: str, key: str, shape: Shape) -> None:
        if (
            name == "secrets"
            and self.needs_secrets
            and self.registry.settings.get(SECRET_PREFIX + key.upper()) is None
        ):
            raise Invalid(f"the secret {key} is not set. Set {SECRET_PREFIX}{key.upper()}.")
        if shape is list:
            raise Invalid(f"{name} is a list. Use {name}[0].{key}, or {name} | map(attribute={key!r}).")
        if isinstance(shape, list) and key not in shape:
            raise Invalid(f"{name} has no {key!r}. It has: {', '.join(shape)}.{self.advice.get(name, '')}")


@contextmanager
def _at(*keys: str | int) -> Iterator[None]:
    """Place a fault under these keys of its step, so that the error names their line."""
    try:
        yield
    except Invalid as error:
        error.location = (*keys, *error.location)
        raise


def _paging_arguments(step: Step) -> set[str]:
    options = step.listing or {}
    paths = [options[key] for key in ("cursor", "page", "offset") if key in options]
    ends = {path.split(".")[0] for path in options.get("split", ())}
    if not ends <= step.arguments.keys():
        raise Invalid(f"`split` needs {' and '.join(options['split'])} in `with`. Any wide range will do.")
    return {path.split(".")[0] for path in paths}


def _is_reserved(name: str) -> bool:
    return name == "secrets" or Expression(name).path is None


def _each_alone(schema: Json) -> Json:
    """The schema without its rules across arguments, which need them all."""
    return {key: schema[key] for key in ("$schema", "properties", "$defs", "definitions") if key in schema}

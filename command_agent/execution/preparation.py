"""Making a run's plan and completing its inputs, all checked before the first step."""

import json
import os
from collections.abc import Iterable
from copy import deepcopy
from dataclasses import replace
from datetime import date
from typing import Any

from command_agent.core.command import Command
from command_agent.core.definition import Definition, Step, walk
from command_agent.core.documents import MAX_DEPTH
from command_agent.core.errors import Invalid
from command_agent.core.expressions import (
    BUILT_IN_VARIABLES,
    Expression,
    expressions_in,
    literal,
    sole_expression,
)
from command_agent.core.schemas import check_names, conform, split_lists
from command_agent.core.secrets import is_secret
from command_agent.core.task import MAX_REQUEST_LENGTH, Match, is_allowed
from command_agent.core.values import Json, map_leaves
from command_agent.execution.binding import note_secrets
from command_agent.execution.check import check_plan
from command_agent.execution.inputs import ask_for_inputs, ask_for_stored_inputs
from command_agent.execution.run import Run
from command_agent.execution.scope import complete_inputs
from command_agent.journal.record import Plan, Record


def complete_request(run: Run) -> Record:
    """The run's record, with the inputs that the request names and the user did not give, now asked for."""
    task = run.task
    if not task.request.strip() or len(task.request) > MAX_REQUEST_LENGTH:
        raise Invalid(f"A request has 1 to {MAX_REQUEST_LENGTH:,} characters. Pass a long text with --file.")
    known = {*task.inputs, *task.outputs}
    missing = {name: {"description": text} for name, text in task.described.items() if name not in known}
    answers = ask_for_inputs(run, missing)
    return replace(run.record, task=replace(task, inputs=task.inputs | answers)) if answers else run.record


def named_plan(run: Run, name: str) -> Plan:
    run.update(plan=replace(run.plan, route="named"))
    if not is_allowed(name, run.task.allowed):
        raise Invalid(f"This agent may not use {name}.")
    return command_plan(run, run.plan, run.registry.require(name), run.task.inputs)


def recalled_plan(run: Run, match: Match, why: str) -> Plan:
    run.update(plan=replace(run.plan, route="recalled", unfinished=False, why=why, lesson=match.lesson))
    command = run.registry.require(match.command)
    given = {name: value for name, value in run.task.inputs.items() if name in command.parameters}
    return command_plan(run, run.plan, command, match.inputs | given)


def command_plan(run: Run, base: Plan, command: Command, inputs: Json) -> Plan:
    """One command as a plan. The inputs that it lacks are asked for, and then count as the user's."""
    base = replace(base, command=command.name if command.learned else None)
    run.update(plan=replace(run.plan, command=base.command))
    schema = command.input_schema
    note_secrets(inputs, command.parameters, run.secrets)
    check_names(set(inputs), schema | {"required": []})
    missing = {
        name: command.parameters.get(name, {}) for name in schema.get("required", ()) if name not in inputs
    }
    stored = command.definition
    answers = ask_for_stored_inputs(run, stored, missing, inputs) if stored else ask_for_inputs(run, missing)
    if answers:
        run.update(task=replace(run.task, inputs=run.task.inputs | answers))
    inputs = split_lists(inputs | answers, schema)
    if command.definition:
        return checked(run, base, command.definition, inputs)
    arguments = conform(inputs, schema, run.now.date(), other=run.registry.convert)
    named = {name: value for name, value in arguments.items() if _can_be_variable(name)}
    bindings = {name: f"{{{{ {name} }}}}" if name in named else literal(v) for name, v in arguments.items()}
    step = Step(id="call", run=command.name, arguments=bindings)
    return checked(run, base, Definition(steps=(step,), inputs={name: {} for name in named}), named)


def checked(run: Run, base: Plan, definition: Definition, inputs: Json) -> Plan:
    """`base` with these steps and inputs, or `Invalid`.

    The plan gets its own copy of each definition, because feedback changes hints and files change under it.
    """
    values = definition.values | inputs
    note_secrets(values, definition.inputs, run.secrets)
    bare = {
        name: {k: v for k, v in entry.items() if k != "value"} for name, entry in definition.inputs.items()
    }
    definition, called = deepcopy(replace(definition, inputs=bare)), dict(base.called)
    commands = check_plan(definition, run.registry, base.earlier, run.task.allowed, called)
    for name, command in commands.items():
        if command.definition:
            commands[name] = Command.stored(called.setdefault(name, deepcopy(command.definition)))
    for each in (definition, *called.values()):
        _note_secret_arguments(run, commands, walk(each.steps), values if each is definition else {})
    inputs = complete_inputs(definition, split_lists(values, definition.input_schema), run.now, run.registry)
    note_secrets(inputs, definition.inputs, run.secrets)
    return replace(base, definition=definition, inputs=inputs, called=called, commands=commands)


def check_model_is_set(run: Run) -> None:
    for step in (step for each in run.plan.definitions for step in walk(each.steps) if step.fill):
        if not run.model.configured:
            raise Invalid(
                f"Step {step.id!r} has a model fill an argument. Set COMMAND_AGENT_MODEL and its key."
            )


def _can_be_variable(name: str) -> bool:
    return Expression(name).path == [name] and name not in ("call", *BUILT_IN_VARIABLES)


def _note_secret_arguments(
    run: Run, commands: dict[str, Command], steps: Iterable[Step], inputs: Json
) -> None:
    """A password must be known as one before the plan that holds it is shown or journaled."""

    def known_now(leaf: object) -> object:
        expression = sole_expression(leaf)
        return inputs.get(expression.source) if expression else None if expressions_in(leaf) else leaf

    for step in steps:
        if step.run in commands:
            run.passes_secrets |= any(map(is_secret, step.arguments))
            note_secrets(map_leaves(known_now, step.arguments), commands[step.run].parameters, run.secrets)


def require_json(inputs: Json) -> None:
    """Paths and dates become text, in place. Any other value that JSON cannot hold is refused."""
    for name, value in inputs.items():
        if isinstance(value, os.PathLike | date):
            inputs[name] = value.isoformat() if isinstance(value, date) else os.fspath(value)
        try:
            json.dumps(inputs[name], allow_nan=False, ensure_ascii=False).encode()
            if _depth(inputs[name]) > MAX_DEPTH:
                raise RecursionError
        except (TypeError, ValueError, RecursionError):
            inputs.clear()
            raise Invalid(
                f"The input {name} must be JSON of valid text, at most {MAX_DEPTH} levels deep."
            ) from None


def _depth(value: Any) -> int:
    if not isinstance(value, dict | list | tuple):
        return 0
    return 1 + max(map(_depth, value.values() if isinstance(value, dict) else value), default=0)

"""Giving a run its plan and inputs, all checked before the first step."""

import json
import os
from collections.abc import Iterable
from copy import deepcopy
from dataclasses import replace
from datetime import date
from typing import Any

from command_agent.core.channel import Question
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
from command_agent.core.task import MAX_REQUEST_LENGTH
from command_agent.core.values import Json, map_leaves
from command_agent.execution.binding import note_secrets
from command_agent.execution.check import check_plan
from command_agent.execution.run import Run
from command_agent.execution.scope import complete_inputs


def read_request(run: Run) -> None:
    """Ask for the inputs that the request names and the user did not give."""
    record = run.record
    if not record.request.strip() or len(record.request) > MAX_REQUEST_LENGTH:
        raise Invalid(f"A request has 1 to {MAX_REQUEST_LENGTH:,} characters. Pass a long text with --file.")
    known, described = {*record.given, *record.wanted}, record.task.described
    ask_for_inputs(
        run, {name: {"description": text} for name, text in described.items() if name not in known}
    )


def prepare_command(run: Run, command: Command, inputs: Json) -> None:
    """Make one command the run's plan, asking for the inputs that it lacks."""
    run.record.command = command.name if command.learned else None
    schema = command.input_schema
    note_secrets(inputs, command.parameters, run.secrets)
    check_names(set(inputs), schema | {"required": []})
    missing = {
        name: command.parameters.get(name, {}) for name in schema.get("required", ()) if name not in inputs
    }
    inputs = split_lists(inputs | ask_for_inputs(run, missing), schema)
    if command.definition:
        prepare_plan(run, command.definition, inputs)
        return
    arguments = conform(inputs, schema, run.now.date())
    named = {name: value for name, value in arguments.items() if _can_be_variable(name)}
    bindings = {name: f"{{{{ {name} }}}}" if name in named else literal(v) for name, v in arguments.items()}
    step = Step(id="call", run=command.name, arguments=bindings)
    prepare_plan(run, Definition(steps=(step,), inputs={name: {} for name in named}), named)


def prepare_plan(run: Run, plan: Definition, inputs: Json) -> None:
    """The run gets its own copies, because feedback changes hints and files change under it."""
    record, values = run.record, plan.values | inputs
    note_secrets(values, plan.inputs, run.secrets)
    bare = {name: {k: v for k, v in entry.items() if k != "value"} for name, entry in plan.inputs.items()}
    plan = deepcopy(replace(plan, inputs=bare))
    for name, command in check_plan(
        plan, run.registry, record.earlier, record.task.allowed, record.called
    ).items():
        if command.definition:
            command = Command.stored(record.called.setdefault(name, deepcopy(command.definition)))
        run.commands[name] = command
    for definition in (plan, *record.called.values()):
        _note_secret_arguments(run, walk(definition.steps), values if definition is plan else {})
    record.plan, record.inputs = plan, complete_inputs(plan, split_lists(values, plan.input_schema), run)
    note_secrets(record.inputs, plan.inputs, run.secrets)


def check_model_is_set(run: Run) -> None:
    plans = [plan for plan in (run.record.plan, *run.record.called.values()) if plan]
    for step in (step for plan in plans for step in walk(plan.steps) if step.fill):
        if not run.model.configured:
            raise Invalid(
                f"Step {step.id!r} has a model fill an argument. Set COMMAND_AGENT_MODEL and its key."
            )


def ask_for_inputs(run: Run, missing: dict[str, Json]) -> Json:
    """Answers count as given by the user. With nobody to ask, all that are missing are named at once."""
    answers = {}
    for name, schema in missing.items():
        description = schema.get("description")
        secret = is_secret(name, schema)
        answer = run.channel.ask(Question(f"{name} ({description})" if description else name, secret=secret))
        if not answer:
            names = ", ".join(name for name in missing if name not in answers)
            raise Invalid(f"Missing input: {names}. Give {'-i ' * bool(run.record.request)}{name}=VALUE.")
        if secret:
            run.secrets.add(name, answer)
        answers[name] = answer
    run.record.given = run.record.given | answers
    return answers


def _can_be_variable(name: str) -> bool:
    return Expression(name).path == [name] and name not in ("call", *BUILT_IN_VARIABLES)


def _note_secret_arguments(run: Run, steps: Iterable[Step], inputs: Json) -> None:
    """A password must be known as one before the plan that holds it is shown or journaled."""

    def known_now(leaf: object) -> object:
        expression = sole_expression(leaf)
        return inputs.get(expression.source) if expression else None if expressions_in(leaf) else leaf

    for step in steps:
        if step.run in run.commands:
            run.passes_secrets |= any(map(is_secret, step.arguments))
            note_secrets(
                map_leaves(known_now, step.arguments), run.commands[step.run].parameters, run.secrets
            )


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

"""From a step's `with` and `fill`, and a person's edits, to a call's arguments."""

from dataclasses import replace
from typing import Any

from command_agent.core.channel import Origin
from command_agent.core.command import Command
from command_agent.core.definition import Step
from command_agent.core.errors import Invalid
from command_agent.core.expressions import as_template, literal
from command_agent.core.frozen import frozen
from command_agent.core.schemas import conform
from command_agent.core.secrets import PLACEHOLDER, Secrets, is_secret
from command_agent.core.values import Digits, Json, Table, abridge, placed
from command_agent.execution.context import CallContext
from command_agent.execution.faults import as_agent_error
from command_agent.execution.scope import Scope


@frozen
class Bound:
    arguments: Json
    origins: dict[str, Origin]
    edits: Json


def bind(command: Command, step: Step, scope: Scope, address: str) -> Bound:
    """A model fills an argument once: the value is recorded, and a resumed run uses it again."""
    run = scope.run
    arguments = scope.render(step.arguments)
    origins = {name: scope.origin(template) for name, template in step.arguments.items()}
    choice = run.log.choice(address)
    for path, fill in step.fill.items():
        if path not in choice["fills"]:
            value = _fill(command, path, fill, arguments, scope, address)
            choice = choice | {"fills": choice["fills"] | {path: value}}
            run.log.choose(address, choice)
        arguments = placed(arguments, path.split("."), choice["fills"][path])
        origins[path.split(".")[0]] = "a model"
    edited = {name: _edited(arguments.get(name), new) for name, new in choice["edits"].items()}
    arguments |= choice.get("answers", {}) | edited
    origins |= dict.fromkeys(choice["edits"], "you")
    note_secrets(arguments, command.parameters, run.secrets)
    return Bound(
        conform(arguments, command.input_schema, run.now.date(), other=run.registry.convert),
        origins,
        edited,
    )


def _edited(old: Any, new: Any) -> Any:
    """An edited table gets back what JSON loses, so that its other cells stay as they were."""
    if not (isinstance(old, Table) and isinstance(new, list) and all(isinstance(row, dict) for row in new)):
        return new
    digits = {(name, cell) for row in old for name, cell in row.items() if isinstance(cell, Digits)}
    rows = [
        {
            k: Digits(cell) if isinstance(cell, str) and (k, cell) in digits else cell
            for k, cell in row.items()
        }
        for row in new
    ]
    columns = dict.fromkeys(name for row in rows for name in row) if rows else old.columns
    return Table(rows, columns, old.decimal, old.places)


def fill_again(step: Step, scope: Scope, address: str, feedback: str) -> None:
    """Feedback joins the hints of this run's own copy of the step, which is what gets learned."""
    for fill in step.fill.values():
        fill["hint"] = "\n".join(filter(None, [fill.get("hint"), literal(feedback)]))
    scope.run.update(plan=replace(scope.run.plan, hinted=True))
    scope.run.save()
    scope.run.log.choose(address, scope.run.log.choice(address) | {"fills": {}})


def note_secrets(arguments: Json, parameters: dict[str, Json], secrets: Secrets) -> None:
    for name, value in arguments.items():
        if is_secret(name, parameters.get(name)):
            if isinstance(value, str) and PLACEHOLDER.fullmatch(value):
                raise Invalid(f"{name} holds only the mask of a secret. Give the secret itself as an input.")
            secrets.add(name, value)
        elif isinstance(value, dict):
            note_secrets(value, parameters.get(name, {}).get("properties", {}), secrets)


def _fill(command: Command, path: str, fill: Json, arguments: Json, scope: Scope, address: str) -> Any:
    run, schema = scope.run, command.input_schema
    if command.schema_for:
        with CallContext(run, address).current(), as_agent_error():
            schema = command.schema_for(arguments)
    shared = {key: schema[key] for key in ("$defs", "definitions") if key in schema}
    for key in path.split("."):
        extra = schema.get("additionalProperties")
        schema = schema.get("properties", {}).get(key) or (extra if isinstance(extra, dict) else {})
    instruction = [f"Write the argument `{path}` of the command {command.name}. {command.description}"]
    if hint := scope.render(fill.get("hint", "")):
        instruction.append(
            f"Follow these instructions. Where they differ, the last one counts:\n{abridge(hint, 20_000)}"
        )
    data = {source.strip("{} "): scope.render(as_template(source)) for source in fill.get("from", ())}
    return run.model.generate("\n".join(instruction), data, (schema or {"type": "string"}) | shared)

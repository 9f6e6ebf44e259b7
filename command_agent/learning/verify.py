"""Replaying a command against a run's recorded outputs. No real call is made."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from command_agent.core.definition import Definition, Step, walk
from command_agent.core.errors import AgentError, Failed
from command_agent.core.expressions import literal, render
from command_agent.core.schemas import convert
from command_agent.core.secrets import Secrets
from command_agent.core.task import Call, Task
from command_agent.core.values import Json, as_decimal
from command_agent.execution.replies.paging import fetch_all
from command_agent.plans.walking import with_defaults
from command_agent.registry.registry import CommandRegistry


def replay_fault(
    definition: Definition,
    values: Json,
    calls: Sequence[Call],
    task: Task,
    registry: CommandRegistry,
    secrets: Secrets,
) -> str | None:
    """How the command would depart from the run. None if it makes only the run's calls, and every write."""
    replay = _Replay(calls, task, registry, secrets)
    try:
        replay.command(definition, values)
    except AgentError as error:
        return secrets.mask(str(error)) or None
    missed = next((call for pending in replay.pending.values() for call in pending if call.wrote), None)
    return f"It would leave out a call of {missed.command}." if missed else None


def untested_steps(steps: Sequence[Step], calls: Sequence[Call]) -> Iterator[str]:
    """A remark on each branch or loop that made no call in this run."""
    ran = {part.partition("[")[0] for call in calls for part in call.address.split("/")}
    for step in steps:
        if (step.condition or step.for_each is not None) and step.id not in ran:
            commands = ", ".join(dict.fromkeys(part.run for part in walk([step]) if part.run))
            yield f"Step {step.id} ({commands}) never ran this time, so it is untested."
        else:
            yield from untested_steps(step.steps, calls)


class _Replay:
    def __init__(
        self, calls: Sequence[Call], task: Task, registry: CommandRegistry, secrets: Secrets
    ) -> None:
        self.registry, self.today = registry, task.now.date()
        self.pending: dict[str, list[Call]] = {}
        for call in calls:
            self.pending.setdefault(call.command, []).append(call)
        now = task.now.isoformat(timespec="seconds")
        self.built_in = {"now": now, "today": self.today.isoformat(), "secrets": secrets.values}

    def command(self, definition: Definition, values: Json) -> Any:
        schemas = definition.input_schema["properties"]
        known = {
            k: convert(v, schemas.get(k), self.today) for k, v in with_defaults(definition, values).items()
        }
        return self._group(
            definition.steps, definition.outputs, self.built_in | dict.fromkeys(schemas) | known
        )

    def _group(self, steps: Sequence[Step], outputs: Json, outer: Json) -> Any:
        variables, last = dict(outer), None
        for step in steps:
            variables[step.id] = last = self._step(step, variables)
        return render(outputs, variables) if outputs else last

    def _step(self, step: Step, variables: Json) -> Any:
        if step.for_each is not None:
            scopes = (variables | {step.item: item} for item in render(step.for_each, variables) or ())
            return [self._once(step, scope) for scope in scopes if self._holds(step, scope)]
        if not self._holds(step, variables):
            return None
        if not step.repeat:
            return self._once(step, variables)
        rounds: list[Any] = []
        while len(rounds) < step.repeat["max"]:
            rounds = [*rounds, self._once(step, variables | {step.id: rounds})]
            if render(step.repeat.get("until", False), variables | {step.id: rounds}):
                break
        return rounds

    def _holds(self, step: Step, variables: Json) -> bool:
        return not step.condition or bool(render(step.condition, variables))

    def _once(self, step: Step, variables: Json) -> Any:
        if step.steps:
            return self._group(step.steps, step.outputs, variables)
        command, arguments = self.registry.require(step.run), render(step.arguments, variables)
        if step.listing is not None:

            def page(changes: Json, number: int) -> Any:
                changed = step.arguments | literal(changes)
                return self._once(replace(step, listing=None, arguments=changed), variables)

            # The run succeeded, so a record with lists of its own was taken as one item.
            return fetch_all(step.listing, command, arguments, page, lambda record: len(record) > 1)
        if command.definition:
            return self.command(command.definition, arguments)
        pending, parameters = self.pending.get(step.run, []), command.parameters
        for index, call in enumerate(pending):
            # What a model wrote or the user typed at the prompt is not the command's doing.
            own = arguments.keys() - {path.split(".")[0] for path in [*step.fill, *call.edits]}
            if all(
                self._same(arguments[name], call.arguments.get(name), parameters.get(name)) for name in own
            ):
                return pending.pop(index).output
        raise Failed(f"Step {step.id} would call {step.run} with other arguments.")

    def _same(self, value: Any, recorded: Any, schema: Json | None) -> bool:
        if value is recorded or value == recorded or convert(value, schema, self.today) == recorded:
            return True
        if isinstance(value, list) and isinstance(recorded, list) and len(value) == len(recorded):
            return all(self._same(*pair, None) for pair in zip(value, recorded, strict=True))
        one_is_text = isinstance(value, str) != isinstance(recorded, str)
        return one_is_text and as_decimal(value) is not None and as_decimal(value) == as_decimal(recorded)

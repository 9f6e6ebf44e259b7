"""What each kind of step tells the run's `ItemTracker`."""

from contextlib import suppress
from functools import partial
from typing import Any

from command_agent.core.command import Command
from command_agent.core.definition import Step, walk
from command_agent.core.errors import AgentError
from command_agent.core.expressions import Program
from command_agent.core.values import Json
from command_agent.execution.context import CallContext
from command_agent.execution.faults import as_agent_error
from command_agent.execution.scope import Scope
from command_agent.plans.walking import fill_templates


def note_call(command: Command, step: Step, scope: Scope, address: str) -> None:
    run, tracker = scope.run, scope.run.items
    if run.policy.rehearse or not (tracker.is_active or command.remembers):
        return
    call = run.calls[address]
    given = tracker.read([step.arguments, fill_templates(step)], address, scope.variables)
    if command.writes(call.arguments):
        tracker.note_write(address, given)
    elif _may_write(step, scope):
        tracker.note_skipped_write(given)
    if given and command.pure and isinstance(step.source, Program):
        tracker.note_code(given, call, partial(_rerun, command, scope))
    tracker.note_output(address, given, call.output, command)
    if command.remembers:
        tracker.note_pick(
            address, run.log.choice(address).get("new", []), call.arguments.get("key"), call.output
        )


def _rerun(command: Command, scope: Scope, arguments: Json) -> Any:
    assert command.call is not None
    with CallContext(scope.run).current():
        return command.call(arguments)


def note_condition(step: Step, scope: Scope, address: str) -> None:
    tracker = scope.run.items
    if step.condition and tracker.is_active:
        sources = tracker.read(step.condition, address, scope.variables)
        tracker.note_condition(address, sources, in_loop=scope.loop is not None)


def note_inputs(step: Step, inputs: Json, scope: Scope, address: str) -> None:
    """For a step that calls a stored command."""
    tracker = scope.run.items
    given = {
        name: tracker.read([step.arguments.get(name), fill_templates(step)], address, scope.variables)
        for name in inputs
    }
    for name, sources in given.items():
        tracker.store(f"{address}/{name}", sources)


def note_group(outputs: Json, last: Step, scope: Scope) -> None:
    tracker, address = scope.run.items, scope.prefix.removesuffix("/")
    sources = tracker.read(outputs, address, scope.variables)
    tracker.store(address, sources if outputs else tracker.get(scope.prefix + last.id))


def note_skipped(step: Step, scope: Scope, address: str) -> None:
    tracker = scope.run.items
    if tracker.is_active and _may_write(step, scope):
        templates = [[part.arguments, part.for_each, fill_templates(part)] for part in walk([step])]
        tracker.note_skipped_write(tracker.read(templates, address, scope.variables))


def note_loop(step: Step, items: list[Any], scope: Scope, address: str) -> None:
    """Also records which item each round is for, so that `undo` knows those that it never reached."""
    run, tracker = scope.run, scope.run.items
    if not tracker.is_active:
        return
    sources = tracker.start_loop(step.for_each, step.item, items, address, scope.variables)
    if _may_write(step, scope):
        tracker.note_skipped_write(sources)  # until a round writes
    if scope.loop is None:
        keys = [tracker.key_of_round(f"{address}[{index}]") for index in range(len(items))]
        run.log.choose(address, run.log.choice(address) | {"keys": keys})


def _may_write(step: Step, scope: Scope) -> bool:
    """Going by the arguments as they are written, so an HTTP GET does not."""
    command = scope.run.plan.commands.get(step.run)
    if command and not command.definition:
        with suppress(AgentError), as_agent_error():
            return command.writes(step.arguments)
        return True
    inner = command.definition.steps if command and command.definition else step.steps
    return any(_may_write(part, scope) for part in inner)

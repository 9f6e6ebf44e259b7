"""Keeping a planner's later plan from making again what its earlier one wrote."""

import os
from dataclasses import replace
from typing import Any

from command_agent.core.command import Command
from command_agent.core.definition import Step
from command_agent.core.errors import Failed
from command_agent.core.values import Json
from command_agent.execution.ledger import digest_of, top_step
from command_agent.execution.run import Run


def note_new_steps(
    run: Run, done: tuple[Step, ...], replaced: tuple[Step, ...], new: tuple[Step, ...]
) -> None:
    """A step that the first plan held too may repeat a write, as a ruled line above and below a text does."""
    record, kept, written = run.record, {step.id for step in done}, set(run.ledger.written)
    record.made = {
        _likeness(call.command, call.arguments, run): call.address
        for call in run.calls.values()
        if top_step(call.address) in kept and (call.address in written or call.command == "agent.ask")
    }
    foreseen = [_action(step) for step in replaced if step.id not in record.unforeseen]
    record.unforeseen = []
    for step in new if done or replaced else ():
        if _action(step) in foreseen:
            foreseen.remove(_action(step))
        else:
            record.unforeseen.append(step.id)


def refuse_repeat(run: Run, address: str, command: Command, arguments: Json) -> None:
    record = run.record
    suspect = command.effect == "write" and record.made and top_step(address) in record.unforeseen
    if suspect and (earlier := record.made.get(_likeness(command.name, arguments, run))):
        raise Failed(f"Step {earlier} has made this very write, and it is not made twice. Leave it out.")


def _action(step: Step) -> Step:
    return replace(step, id="", confirm=False)


def _likeness(command: str, arguments: Json, run: Run) -> str:
    """The same for `log.txt` and `./log.txt`, and for a line with and without its line end."""

    def plain(value: Any) -> Any:
        if isinstance(value, list) and len(value) == 1:
            return plain(value[0])
        return os.path.normpath(value.strip()) if isinstance(value, str) else value

    return digest_of(command, {name: plain(value) for name, value in arguments.items()}, run.secrets)

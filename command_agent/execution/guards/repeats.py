"""Keeping a revised plan from repeating a write that the earlier plan made."""

import os
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from command_agent.core.command import Command
from command_agent.core.definition import Step
from command_agent.core.errors import Failed
from command_agent.core.values import Json
from command_agent.execution.run import Run
from command_agent.journal.calls import digest_of, top_step
from command_agent.journal.record import Plan


def replace_steps(run: Run, plan: Plan, kept: Collection[str]) -> None:
    """Give a run a new plan. What its other steps have written is set aside, for the new ones to adopt."""
    if plan.rounds > run.plan.rounds:  # A model may restate what has run. A person who does, means it.
        plan = replace(plan, made=_writes_of(run, kept), unforeseen=_unforeseen(run.plan, plan, kept))
    dropped = (call for call in run.calls.values() if top_step(call.address) not in kept)
    digests = {call.address: digest_of(call.command, call.arguments, run.secrets) for call in dropped}
    run.update(plan=plan)
    run.save(*run.log.keep_only(kept, digests))


def refuse_repeat(run: Run, address: str, command: Command, arguments: Json) -> None:
    plan = run.plan
    suspect = command.effect == "write" and plan.made and top_step(address) in plan.unforeseen
    if suspect and (earlier := plan.made.get(_likeness(command.name, arguments, run))):
        raise Failed(f"Step {earlier} has made this very write, and it is not made twice. Leave it out.")


def _writes_of(run: Run, steps: Collection[str]) -> dict[str, str]:
    """The address of each write that these steps made, by its likeness. A hand-off counts as one."""
    written = set(run.log.written)
    return {
        _likeness(call.command, call.arguments, run): call.address
        for call in run.calls.values()
        if top_step(call.address) in steps and (call.address in written or call.address in run.handing)
    }


def _unforeseen(old: Plan, new: Plan, kept: Collection[str]) -> list[str]:
    """The ids of the added steps. One that the first plan held too may repeat a write on purpose."""
    foreseen = [_action(step) for step in old.steps if step.id not in kept and step.id not in old.unforeseen]
    added = []
    for step in (step for step in new.steps if step.id not in kept):
        if _action(step) in foreseen:
            foreseen.remove(_action(step))
        else:
            added.append(step.id)
    return added


def _action(step: Step) -> Step:
    return replace(step, id="", confirm=False)


def _likeness(command: str, arguments: Json, run: Run) -> str:
    """The same for `log.txt` and `./log.txt`, and for a line with and without its line end."""

    def plain(value: Any) -> Any:
        if isinstance(value, list) and len(value) == 1:
            return plain(value[0])
        return os.path.normpath(value.strip()) if isinstance(value, str) else value

    return digest_of(command, {name: plain(value) for name, value in arguments.items()}, run.secrets)

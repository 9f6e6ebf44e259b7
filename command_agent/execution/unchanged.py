"""Saying why a run that could have written something did not."""

from collections.abc import Iterable, Iterator

from command_agent.core.definition import Step
from command_agent.core.values import abridge, as_text
from command_agent.execution.run import Run

MOST_REASONS = 3


def why_unchanged(run: Run) -> str | None:
    """None if it wrote something, or never meant to."""
    if (
        run.tally.writes
        or run.tally.listed
        or not (reasons := list(dict.fromkeys(_reasons(run.plan.steps, run))))
    ):
        return None
    return f"Nothing was changed: {'; '.join(reasons[:MOST_REASONS])}."


def _reasons(steps: Iterable[Step], run: Run) -> Iterator[str]:
    for step in steps:
        command = run.plan.commands.get(step.run)
        inner = command.definition.steps if command and command.definition else step.steps
        if not _writes(step, run):
            continue
        if step.id in run.tally.left_out:
            yield f"you left out the items of step {step.id}"
        elif step.id in run.tally.empty_loops:
            yield f"step {step.id} had no items in {abridge(as_text(step.for_each), 100)}"
        elif step.id in run.tally.skipped:
            each = " for every item" if step.for_each is not None else ""
            yield f"step {step.id} was skipped, since {abridge(step.condition, 150)} was false{each}"
        else:
            yield from _reasons(inner, run)


def _writes(step: Step, run: Run) -> bool:
    command = run.plan.commands.get(step.run)
    if command and not command.definition:
        return command.effect == "write"
    inner = command.definition.steps if command and command.definition else step.steps
    return any(_writes(part, run) for part in inner)

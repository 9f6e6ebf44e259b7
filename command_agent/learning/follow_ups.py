"""What a run takes from the turns before it, in a served conversation and in the interactive session."""

from collections.abc import Iterable

from command_agent.core.task import Trace
from command_agent.execution.run import Run
from command_agent.learning.turns import Turn, Turns, join


def earlier_results(turns: Turns, *, everything: bool) -> Trace | None:
    """With no model to judge `everything`, "that" must not reach past the current job into another."""
    seen = turns.all if everything else turns.chain()
    return join(seen).trace if seen else None


def inherit_secrets(run: Run, turns: Turns) -> None:
    for turn in turns.all:
        turn.known_secrets(run.secrets)


def inherit_previews(run: Run, turns: Iterable[Turn]) -> None:
    """Steps planned after a preview may quote it, so a run that builds on them is untrusted too."""
    seen = [*run.record.previewed, *(text for turn in turns for text in turn.previewed)]
    run.record.previewed = list(dict.fromkeys(seen))


def model_saw_earlier_turns(run: Run) -> bool:
    return bool(run.after and run.record.route == "planned" and run.model.configured)


def makes_a_turn(run: Run) -> bool:
    record = run.record
    return bool(record.plan and record.plan.steps) and not (run.dry or record.root)

"""A turn as the user corrected it at the approval prompt, which is what "again" and `@save` mean."""

from dataclasses import replace
from typing import Any

from command_agent.conversation.turns import Turn
from command_agent.core.definition import Step, walk
from command_agent.core.expressions import literal, sole_expression, variables_in
from command_agent.core.secrets import is_secret
from command_agent.core.task import step_id_of
from command_agent.core.values import Json, as_text, leaves
from command_agent.execution.files.paths import mentions_of
from command_agent.plans.walking import variables_used


def as_corrected(turn: Turn) -> Turn:
    for step in walk(turn.trace.plan.steps):
        for argument, new in _edits(step, turn).items():
            turn = _corrected(turn, step, argument, new)
    return turn


def _edits(step: Step, turn: Turn) -> Json:
    """The edits of a step that hold for later runs too.

    An edit of what a step or a model worked out, or of one round of a loop, was for that call alone.
    """
    calls = (call for call in turn.trace.calls if call.command == step.run)
    own = [call for call in calls if step_id_of(call.address) == step.id]
    return {
        argument: new
        for argument, new in (own[0].edits if own else {}).items()
        if all(call.edits.get(argument) == new for call in own)
        and variables_in(step.arguments.get(argument)) <= turn.trace.plan.inputs.keys()
        and not any(path.partition(".")[0] == argument for path in step.fill)
        and not is_secret(argument)
    }


def _corrected(turn: Turn, step: Step, argument: str, new: Any) -> Turn:
    """The turn with one argument's new value in its plan and in its request."""

    def pin(each: Step) -> Step:
        change = {argument: literal(new)} if (each.id, each.run) == (step.id, step.run) else {}
        return replace(each, arguments=each.arguments | change, steps=tuple(map(pin, each.steps)))

    plan, task, written = turn.trace.plan, turn.task, step.arguments.get(argument)
    name = sole.source if (sole := sole_expression(written)) else ""
    old = plan.values.get(name, written)
    pinned = replace(plan, steps=tuple(map(pin, plan.steps)))
    read = variables_used(pinned.steps)
    if name in plan.inputs and name not in read:
        plan = plan.with_values({name: new})
        task = replace(task, inputs=task.inputs | ({name: new} if name in task.inputs else {}))
    else:
        plan = pinned
    in_use = [[each.arguments for each in walk(pinned.steps)], [plan.values.get(each) for each in read]]
    if isinstance(old, str | int | float) and old != "":
        is_kept = old in leaves(in_use)
        task = replace(task, request=_reworded(task.request, old, new, is_kept=is_kept))
        plan = replace(plan, description=_reworded(plan.description, old, new, is_kept=is_kept))
    return replace(turn, task=task, trace=replace(turn.trace, plan=plan))


def _reworded(request: str, old: Any, new: Any, *, is_kept: bool) -> str:
    """The request with `new` for `old`.

    If another argument keeps the old value, only its last mention changes: a request names its target last.
    """
    mentions = mentions_of(as_text(old), request)
    for mention in reversed(mentions[1:][-1:] if is_kept else mentions):
        before, text = request[: mention.start()], as_text(new)
        needs_quotes = " " in text and not before.endswith(('"', "'", "“", "‘", "["))
        request = before + (f'"{text}"' if needs_quotes else text) + request[mention.end() :]
    return request

"""A request that the built-in planner reads as a stored command's steps is that command."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from command_agent.core.definition import Definition
from command_agent.core.errors import AgentError
from command_agent.core.expressions import variables_in
from command_agent.core.secrets import Secrets
from command_agent.core.task import Match, Task
from command_agent.plans.walking import variables_read
from command_agent.recall.recaller import is_rejected
from command_agent.registry.registry import CommandRegistry


def recognize(task: Task, registry: CommandRegistry) -> Match | None:
    # A rewording may share no word with the command, so any stored file is reason enough to look.
    if not (any((registry.home / "commands").glob("*.yaml")) or registry.worded_like(task.request, 1)):
        return None
    from command_agent.planning.builtin import BuiltinPlanner

    try:
        draft = BuiltinPlanner().plan(task, registry)
        plans = () if draft.unfinished else _filter_orders(draft.plan.with_values(task.inputs))
        return next((match for plan in plans for match in _matches(plan, task, registry)), None)
    except AgentError:
        return None


def _matches(plan: Definition, task: Task, registry: CommandRegistry) -> Iterator[Match]:
    from command_agent.learning.parametrize import parametrize
    from command_agent.learning.tidy import tidy
    from command_agent.learning.twins import stored_twins

    lesson = parametrize(task, tidy(plan, (), task, registry), registry, Secrets())
    for twin in stored_twins(lesson, task, registry):
        same_inputs = all(name in twin.inputs and twin.inputs[name] == v for name, v in task.inputs.items())
        if not twin.differences and same_inputs and not is_rejected(twin.definition, task):
            yield Match(twin.definition.name, twin.inputs)


def _filter_orders(plan: Definition) -> Iterator[Definition]:
    """The plan, then with two filters in a row exchanged, which keeps the same rows."""
    yield plan
    for index, (one, other) in enumerate(pairwise(plan.steps)):
        before, after = plan.steps[:index], plan.steps[index + 2 :]
        is_read_later = one.id in variables_in(plan.outputs).union(*map(variables_read, after))
        if one.run == other.run == "table.filter" and variables_read(other) == {one.id} and not is_read_later:
            first = replace(one, arguments=other.arguments | {"rows": one.arguments["rows"]})
            second = replace(other, arguments=one.arguments | {"rows": other.arguments["rows"]})
            yield replace(plan, steps=(*before, first, second, *after))

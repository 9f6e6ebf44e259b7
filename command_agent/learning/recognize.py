"""A request that the built-in planner reads as a stored command's steps is that command."""

from command_agent.core.errors import AgentError
from command_agent.core.secrets import Secrets
from command_agent.core.task import Match, Task
from command_agent.recall.rejections import is_rejected
from command_agent.registry.registry import CommandRegistry


def recognize(task: Task, registry: CommandRegistry) -> Match | None:
    if not registry.worded_like(task.request, 1):
        return None
    from command_agent.learning.mentions import Mentions
    from command_agent.learning.parametrize import parametrize
    from command_agent.learning.tidy import fold, prune
    from command_agent.learning.twins import stored_twins
    from command_agent.planning.builtin import BuiltinPlanner

    try:
        draft = BuiltinPlanner().plan(task, registry)
        plan = prune(fold(draft.plan.with_values(task.inputs), (), Mentions(task)), registry)
        lesson = parametrize(task, plan, registry, Secrets())
        twins = [] if draft.unfinished else stored_twins(lesson, task, registry)
    except AgentError:
        return None
    for twin in twins:
        same_inputs = all(name in twin.inputs and twin.inputs[name] == v for name, v in task.inputs.items())
        if not twin.differences and same_inputs and not is_rejected(twin.definition, task):
            return Match(twin.definition.name, twin.inputs)
    return None

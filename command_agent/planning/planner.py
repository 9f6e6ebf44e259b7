"""What every planner is."""

from typing import Protocol

from command_agent.core.context import Context
from command_agent.core.task import Draft, Task
from command_agent.core.values import Json
from command_agent.registry.registry import CommandRegistry


class Planner(Protocol):
    def plan(self, task: Task, registry: CommandRegistry, context: Context) -> Draft | Json:
        """The steps that follow `task.done`, as a draft or a plan document. May raise `Declined`."""


PLANNERS = ("auto", "model", "builtin", "none")


def choose_planner(choice: "str | Planner", has_model: bool) -> Planner | None:
    """Imported here, so that a recalled request loads neither."""
    if not isinstance(choice, str):
        return choice
    if choice == "model" or (choice == "auto" and has_model):
        from command_agent.planning.model import ModelPlanner

        return ModelPlanner()
    if choice == "none":
        return None
    from command_agent.planning.builtin import BuiltinPlanner

    return BuiltinPlanner()

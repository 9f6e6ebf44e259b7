"""What every planner is."""

from typing import Protocol

from command_agent.core.context import Context
from command_agent.core.task import Draft, Task
from command_agent.core.values import Json
from command_agent.registry.registry import CommandRegistry


class Planner(Protocol):
    def plan(self, task: Task, registry: CommandRegistry, context: Context) -> Draft | Json:
        """The steps that follow `task.done`, as a draft or a plan document. Raises `Declined` if there are none."""

"""The `Planner` protocol, and finding a planner by name."""

from pathlib import Path
from typing import Protocol

from command_agent.core.context import Context
from command_agent.core.errors import Invalid
from command_agent.core.imports import import_object
from command_agent.core.task import Draft, Task
from command_agent.core.values import Json
from command_agent.registry.registry import CommandRegistry


class Planner(Protocol):
    def plan(self, task: Task, registry: CommandRegistry, context: Context) -> Draft | Json:
        """The steps that follow `task.done`, as a draft or a plan document. May raise `Declined`."""


PLANNERS = ("auto", "model", "builtin", "none")


def is_person(planner: "str | Planner") -> bool:
    """Whether the user picks the steps. A planner says so with the attribute `is_person`."""
    return getattr(planner, "is_person", False)


def check_choice(choice: "str | Planner") -> "str | Planner":
    if isinstance(choice, str) and choice not in PLANNERS and ":" not in choice:
        raise Invalid(f"A planner is {', '.join(PLANNERS)} or module:Class, not {choice!r}.")
    return choice


def choose_planner(choice: "str | Planner", home: Path) -> Planner:
    """The planner for a name or `module:Class`. It is imported here, so that recall loads none."""
    if not isinstance(choice, str):
        return choice
    ours = {"model": f"{__package__}.model:ModelPlanner", "builtin": f"{__package__}.builtin:BuiltinPlanner"}
    check_choice(choice)
    planner: Planner = import_object(ours.get(choice, choice), home)()
    return planner

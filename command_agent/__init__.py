"""Ask for a chore in plain words once; run it again with no planning."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from command_agent.agent import PlanningAgent
    from command_agent.channels.console import ConsoleChannel
    from command_agent.channels.unattended import UnattendedChannel
    from command_agent.core.channel import Channel
    from command_agent.core.command import Command
    from command_agent.core.context import Context
    from command_agent.core.errors import AgentError, Ambiguous, Failed
    from command_agent.core.functions import command
    from command_agent.core.pack import Pack
    from command_agent.core.result import Result
    from command_agent.execution.executor import CommandExecutor
    from command_agent.planning.planner import Planner
    from command_agent.registry.registry import CommandRegistry

__all__ = [
    "AgentError",
    "Ambiguous",
    "Channel",
    "Command",
    "CommandExecutor",
    "CommandRegistry",
    "ConsoleChannel",
    "Context",
    "Failed",
    "Pack",
    "Planner",
    "PlanningAgent",
    "Result",
    "UnattendedChannel",
    "command",
]

# Imported on first use, so that `command-agent --help` loads none of them.
_MODULES = {
    "AgentError": "core.errors",
    "Ambiguous": "core.errors",
    "Channel": "core.channel",
    "Command": "core.command",
    "CommandExecutor": "execution.executor",
    "CommandRegistry": "registry.registry",
    "ConsoleChannel": "channels.console",
    "Context": "core.context",
    "Failed": "core.errors",
    "Pack": "core.pack",
    "Planner": "planning.planner",
    "PlanningAgent": "agent",
    "Result": "core.result",
    "UnattendedChannel": "channels.unattended",
    "command": "core.functions",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)

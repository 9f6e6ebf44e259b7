"""A command as a LangChain tool that keeps its approval. Importing this imports LangChain."""

import re
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from langchain_core.tools import BaseTool, ToolException

from command_agent.core.channel import Channel, Decision, Proposal, Question
from command_agent.core.events import Event
from command_agent.core.result import Result
from command_agent.core.values import Json, as_text

if TYPE_CHECKING:
    from command_agent.agent import PlanningAgent

_ASKING = threading.RLock()


def as_tool(agent: "PlanningAgent", name: str) -> BaseTool:
    """Each call is a run of the agent's, so it asks through the agent's channel and is journaled."""
    command = agent.registry.require(name)

    def run(arguments: Json) -> Result:
        return agent.using(_OneAtATime(agent.executor.channel)).run(name, arguments, relayed=True)

    return _CommandTool(
        name=re.sub(r"[^A-Za-z0-9_-]", "_", name)[:64],  # what model providers accept
        description=command.description or name,
        args_schema={"properties": {}} | command.input_schema,
        handle_tool_error=True,
        run_command=run,
    )


class _CommandTool(BaseTool):
    """Not a `StructuredTool`, which would keep an argument named `config` for itself."""

    run_command: Callable[[Json], Result]

    def _run(self, /, **arguments: Any) -> str:
        result = self.run_command(arguments)
        if result.status == "interrupted":
            raise KeyboardInterrupt
        if result.status != "done":
            raise ToolException(f"{result.status}: {result.error}")
        return as_text(result.outputs)


class _OneAtATime:
    """LangChain calls tools side by side. With two questions open, a yes could reach the wrong one."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel

    def approve(self, proposal: Proposal) -> Decision | None:
        with _ASKING:
            return self._channel.approve(proposal)

    def ask(self, question: Question) -> str | None:
        with _ASKING:
            return self._channel.ask(question)

    def tell(self, event: Event) -> None:
        self._channel.tell(event)

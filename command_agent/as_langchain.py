"""A command as a LangChain tool that keeps its approval. Importing this imports LangChain."""

import re
import threading
from collections.abc import Callable
from typing import Any

from langchain_core.tools import BaseTool, ToolException

from command_agent.core.channel import Channel, Decision, Proposal, Question
from command_agent.core.command import Command
from command_agent.core.events import Event
from command_agent.core.result import Result
from command_agent.core.values import Json, as_text

_ASKING = threading.RLock()


def as_tool(command: Command, channel: Channel, run: Callable[[Channel, Json], Result]) -> BaseTool:
    """`run` makes each call a run of the agent's, so that it asks through the channel and is journaled."""
    return _CommandTool(
        name=re.sub(r"[^A-Za-z0-9_-]", "_", command.name)[:64],  # what model providers accept
        description=command.description or command.name,
        args_schema={"properties": {}} | command.input_schema,
        handle_tool_error=True,
        run_command=lambda arguments: run(_OneAtATime(channel), arguments),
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

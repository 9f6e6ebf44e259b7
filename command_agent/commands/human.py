"""Asking the person in the middle of a run."""

from command_agent.core.channel import Question
from command_agent.core.context import Context
from command_agent.core.functions import command
from command_agent.core.pack import Pack


@command(name="human.ask", effect="read", interactive=True)
def ask(context: Context, question: str, choices: list[str] | None = None) -> str:
    """Ask the user a question and wait for the answer."""
    return context.ask(Question(question, tuple(choices or ())))


pack = Pack(name="human", description="Ask the person who runs the command", commands=[ask])

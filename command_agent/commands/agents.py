"""An agent profile as a step."""

from command_agent.core.context import Context
from command_agent.core.functions import command
from command_agent.core.pack import Pack
from command_agent.core.values import Json


# The other agent may write, but each of its calls asks for itself.
@command(name="agent.ask", only_reads=lambda arguments: True)
def ask(context: Context, agent: str, request: str, inputs: Json | None = None) -> Json:
    """Hand a request to one of the user's agent profiles, and give its outputs (by default `answer`).

    Args:
        agent: The profile's name.
        inputs: Values for it to work on, by name.
    """
    return context.hand_off(agent, request, inputs or {})


pack = Pack(name="agent", description="Hand a request to an agent profile", commands=[ask])

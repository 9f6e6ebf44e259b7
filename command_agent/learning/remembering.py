"""Finding the stored command that a request means: by its wording, or by its steps."""

from command_agent.core.task import Recollection, Task
from command_agent.registry.registry import CommandRegistry


def recollect(task: Task, registry: CommandRegistry) -> Recollection:
    """Each way is imported only when the one before it has failed."""
    from command_agent.recall.recaller import Recaller

    recollection = Recaller(registry).recall(task)
    if recollection.match and recollection.match.sure:
        return recollection
    from command_agent.learning.recognize import recognize

    match = recognize(task, registry)
    return Recollection(match, f"It spells out the steps of {match.command}.") if match else recollection

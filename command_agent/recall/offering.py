"""What recall can still do for a request that was declined: offer the nearest command, or name a few."""

from collections.abc import Sequence

from command_agent.core.definition import Definition
from command_agent.core.matching import Candidate
from command_agent.core.task import Match, Task
from command_agent.language.tokens import meaning
from command_agent.language.vocabulary import DECISIVE
from command_agent.plans.slots import slots_of
from command_agent.recall.nearest import nearest
from command_agent.recall.placing import place
from command_agent.recall.recaller import is_rejected, may_offer
from command_agent.recall.verifier import verify
from command_agent.registry.registry import CommandRegistry

MOST_NAMED = 3


def near_commands(task: Task, registry: CommandRegistry) -> list[Definition]:
    return [each for each in nearest(task, registry, MOST_NAMED) if not is_rejected(each, task)]


def offer(task: Task, definition: Definition, registry: CommandRegistry) -> Match | None:
    """An unsure match with the values that can be placed.

    None if the request has a word such as "not" or "under" that the command's own wordings lack: one key
    would then teach it the opposite job.
    """
    request, slots = registry.read(task), slots_of(definition, registry, task.now)
    found = place(request, definition, slots)
    own = [definition.name.replace("-", " "), definition.description, *definition.phrasings]
    if {word.key for word in found.left} & DECISIVE - {key for text in own for key in meaning(text)}:
        return None
    # A value that follows the month or another input is asked for, so that the wording is learned without it.
    said = [capture for capture in found.captures if capture.text in request.text]
    verdict = verify(Candidate(definition, said, doubts=found.doubts), slots, request, registry)
    return (
        Match(definition.name, verdict.inputs, sure=False) if verdict and may_offer(verdict, task) else None
    )


def listing(near: Sequence[Definition]) -> str:
    lines = [f"  {each.name}: {each.description}".removesuffix(": ") for each in near]
    return "\n".join(["Stored commands near this, which you can ask for by name:", *lines])

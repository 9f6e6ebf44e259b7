"""Deciding whether a request is a job that has been done before."""

from collections.abc import Sequence

from command_agent.core.errors import AgentError
from command_agent.core.secrets import is_secret, secrets_in
from command_agent.core.task import Match, Recollection, Task, is_allowed
from command_agent.recall.binding import Reading
from command_agent.recall.candidate import Candidate
from command_agent.recall.matching import Request
from command_agent.recall.procedure import procedure
from command_agent.recall.rejections import is_rejected, resembles_rejected
from command_agent.recall.tagging import front_runner
from command_agent.recall.values import Doubt
from command_agent.recall.vocabulary import read_words
from command_agent.registry.registry import CommandRegistry


class Recaller:
    def __init__(self, registry: CommandRegistry) -> None:
        self.registry = registry

    def recall(self, task: Task) -> Recollection:
        """A sure match, a likely one or none, and the reason."""
        stored = [c.definition for c in self.registry.worded_like(task.request) if c.definition]
        stored = [definition for definition in stored if is_allowed(definition.name, task.allowed)]
        if not stored:
            return Recollection(None, "No stored command is worded like this.")
        request = Request(task.request, read_words(task.request))
        candidates = [Candidate(definition, request, task, self.registry) for definition in stored]
        rejected = [c for c in candidates if is_rejected(c.definition, task)]
        candidates = [candidate for candidate in candidates if candidate not in rejected]
        readings = [reading for candidate in candidates for reading in candidate.fits()]
        if all(reading.doubts for reading in readings):
            if rejected:
                return Recollection(None, f"You said that this does not mean {rejected[0].definition.name}.")
            readings += _tagged(candidates, request, readings)
            readings = readings or [reading for candidate in candidates for reading in candidate.likenesses()]
        return self._decide(sorted(readings, key=lambda reading: reading.rank), task)

    def _decide(self, readings: list[Reading], task: Task) -> Recollection:
        if sure := [reading for reading in readings if not reading.doubts]:
            best = sure[0]
            name = best.definition.name
            if rival := self._rival(best, sure):
                other = rival.definition.name
                why = f"{name} and {other} fit equally." if other != name else f"{name} fits in two ways."
                return Recollection(Match(name, best.inputs, sure=False), why)
            return Recollection(Match(name, best.inputs), f"This is {name}: {best.how}.")
        if not readings:
            return Recollection(None, "No stored command's phrasing accounts for all of the words.")
        offers = [reading for reading in readings if _may_offer(reading, task)]
        best = min(offers or readings, key=lambda reading: len(reading.doubts))
        name, reason = best.definition.name, max(best.doubts, key=lambda doubt: doubt.fatal).reason
        match = Match(name, best.inputs, sure=False) if offers else None
        return Recollection(match, f"This is worded like {name}, but {reason}.")

    def _rival(self, best: Reading, sure: Sequence[Reading]) -> Reading | None:
        """A reading that fits as well and would do something else."""
        equals = [r for r in sure[1:] if r.rank == best.rank]
        equals = [r for r in equals if (r.definition.name, r.inputs) != (best.definition.name, best.inputs)]
        calls = procedure(best.definition, best.inputs, self.registry) if equals else None
        for other in equals:
            if other.definition is best.definition and _spells_out(other) != _spells_out(best):
                return other
            if procedure(other.definition, other.inputs, self.registry) != calls:
                return other
        return None


def _tagged(candidates: Sequence[Candidate], request: Request, doubted: Sequence[Reading]) -> list[Reading]:
    if any(secrets_in(request.text)):
        return []  # Tagging embeds each word, and the embeddings may be a service.
    leader, clear = front_runner([candidate.definition for candidate in candidates], request) or (None, False)
    candidate = next((candidate for candidate in candidates if candidate.definition is leader), None)
    try:
        reading = candidate.tagged() if candidate else None
    except AgentError:
        return []  # Without the embedding model, the request is planned.
    if reading and (not clear or any(r.possible and r.definition is not leader for r in doubted)):
        reading.doubts.append(Doubt("another command has much the same words"))
    return [reading] if reading else []


def _may_offer(reading: Reading, task: Task) -> bool:
    """A request that may hold a secret is never offered: it would be shown, and stored after a no."""
    secret = any(
        is_secret(name, entry) and name not in task.inputs
        for name, entry in reading.definition.inputs.items()
    )
    return reading.possible and not secret and not resembles_rejected(reading.definition, task)


def _spells_out(reading: Reading) -> dict[str, object]:
    entries = reading.definition.inputs
    return {name: value for name, value in reading.inputs.items() if value != entries[name].get("default")}

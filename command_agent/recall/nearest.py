"""The stored commands that are near a request in meaning. Nearness shortlists, and never decides."""

from command_agent.core.definition import Definition
from command_agent.core.errors import AgentError
from command_agent.core.secrets import Secrets
from command_agent.core.task import Task, is_allowed
from command_agent.language.marks import unmark
from command_agent.language.tokens import meaning
from command_agent.registry.registry import CommandRegistry
from command_agent.registry.search_text import without_values

# The cosine below which a command is on another subject. The more wordings it has, the nearer one of them is
# to any request that means it, so the bar rises with each.
NEAR, NEARER_BY_WORDING, MOST_WORDINGS = 0.4, 0.025, 8
MARGIN = 0.15  # how far behind the best a command may be

_CANDIDATES, _PHRASINGS = 8, 3


def nearest(task: Task, registry: CommandRegistry, count: int) -> list[Definition]:
    """The nearest first. None at all when the embedding model cannot be had."""
    if not registry.stored_names():
        return []
    try:
        found = [
            *registry.worded_like(task.request, _CANDIDATES),
            *registry.search(task.request, _CANDIDATES),
        ]
        stored = {c.name: c.definition for c in found if c.definition and is_allowed(c.name, task.allowed)}
        texts = [(name, text) for name, each in stored.items() for text in _texts(each, task.request)]
        if not texts:
            return []
        request = Secrets().add_typed(task.request).mask(task.request)  # The embedder may be a service.
        vectors = registry.embed([request, *(text for _, text in texts)])
    except AgentError:
        return []
    scores: dict[str, float] = {}
    for (name, _), vector in zip(texts, vectors[1:], strict=True):
        scores[name] = max(scores.get(name, 0.0), float(vector @ vectors[0]))
    least = max(scores.values()) - MARGIN
    names = [name for name in scores if scores[name] >= max(least, _bar(stored[name]))]
    names.sort(key=lambda name: -scores[name])
    return [stored[name] for name in names[:count]]


def closest_phrasings(definition: Definition, request: str, count: int) -> list[str]:
    """Those that share the most words with the request."""
    words = set(meaning(request))

    def overlap(phrasing: str) -> float:
        own = set(meaning(unmark(phrasing, definition.inputs)[0]))
        return len(own & words) / max(len(own | words), 1)

    return sorted(definition.phrasings, key=overlap, reverse=True)[:count]


def _bar(definition: Definition) -> float:
    return NEAR + NEARER_BY_WORDING * min(len(definition.phrasings), MOST_WORDINGS)


def _texts(definition: Definition, request: str) -> list[str]:
    """Each phrasing is taken with its examples and without, since another name can outweigh the rest."""
    phrasings = closest_phrasings(definition, request, _PHRASINGS)
    texts = [definition.name.replace("-", " "), definition.description]
    texts += [*(unmark(text, definition.inputs)[0] for text in phrasings), *map(without_values, phrasings)]
    return [text for text in dict.fromkeys(texts) if text]

"""The stored commands that are near a request in meaning. They are candidates, never a sure match."""

import re
from collections import Counter
from collections.abc import Iterable

from command_agent.core.definition import Definition
from command_agent.core.errors import AgentError
from command_agent.core.matching import Search
from command_agent.core.request import Request, Span, Word
from command_agent.core.secrets import Secrets
from command_agent.core.task import Task, is_allowed
from command_agent.core.values import leaves
from command_agent.language.marks import Part, parse_phrasing, unmark
from command_agent.language.tokens import meaning, read_words
from command_agent.language.vocabulary import FUNCTION_WORDS, LIGHT
from command_agent.registry.registry import CommandRegistry
from command_agent.registry.search_text import without_values

# The cosine below which a command is on another subject. The more wordings it has, the nearer one of them is
# to any request that means it, so the bar rises with each.
NEAR, NEARER_BY_WORDING, MOST_WORDINGS = 0.4, 0.025, 8
MARGIN = 0.15  # how far behind the best a command may be
# Thresholds for the mean of the cosine and the two shares of common words. The usual one is low: a terse
# rewording scores no higher than another job, and a needless match call costs an eighth of a needless plan.
ON_THE_SUBJECT, LIKELY = 0.2, 0.36

_TYPED = ("date", "time", "date-time", "duration", "period", "number")
_CANDIDATES, _PHRASINGS = 8, 3


def nearest(task: Task, registry: CommandRegistry, count: int) -> list[Definition]:
    """The nearest in meaning first."""
    scored = _cosines(task, registry)
    least = max((cosine for _, cosine in scored), default=0.0) - MARGIN
    near = [(each, cosine) for each, cosine in scored if cosine >= max(least, _threshold(each, NEAR))]
    return [each for each, _ in sorted(near, key=lambda pair: -pair[1])[:count]]


def likeliest(search: Search, registry: CommandRegistry, count: int, *, strict: bool) -> list[Definition]:
    """Those that are worth a model's look, the likeliest first.

    Meaning alone follows a request's names and titles, and is alike for all jobs on one subject. So the words
    that both have count too. `strict` is for a request that is probably a new job.
    """
    scored, kinds = [], registry.kinds()
    typed = {name: list(kinds[name].candidates({}, search.request)) for name in _TYPED}
    for each, cosine in _cosines(search.request.task, registry):
        if (values := _typed_values(each, search, typed)) is not None:
            score = (cosine + sum(_shared_words(each, search.request, values))) / 3
            scored += (
                [(each, score)] if score >= (_threshold(each, LIKELY) if strict else ON_THE_SUBJECT) else []
            )
    return [each for each, _ in sorted(scored, key=lambda pair: -pair[1])[:count]]


def _typed_values(definition: Definition, search: Search, typed: dict[str, list[Span]]) -> list[Span] | None:
    """The request's dates, numbers and such that an input could take. None if a required one finds none."""
    request, values = search.request, []
    needed = set(definition.input_schema["required"]) - {*request.task.inputs, *request.task.described}
    for name, slot in search.slots(definition).items():
        if slot.kind.name in typed and not (slot.inferred or slot.many):
            found = typed[slot.kind.name]
            if name in needed and not found:
                return None
            values += found
    return values


def _shared_words(definition: Definition, request: Request, values: list[Span]) -> tuple[float, float]:
    """The share of the request's words that the command knows, and of the command's usual words in it."""
    said = _stems(word for word in request.words if not any(v.start <= word.start < v.end for v in values))
    inputs = frozenset(definition.inputs)
    counts = Counter(stem for text in definition.phrasings for stem in _stems(parse_phrasing(text, inputs)))
    choices = leaves([entry.get("x-words", {}) for entry in definition.inputs.values()])
    known = counts.keys() | _stems(read_words(" ".join([definition.description, *map(str, choices)])))
    usual = sum(counts[stem] ** 2 for stem in said) / max(sum(n**2 for n in counts.values()), 1)
    return len(said & known) / max(len(said), 1), usual


def _stems(parts: Iterable[Part]) -> set[str]:
    words = (part for part in parts if isinstance(part, Word) and not part.filler and part.key[0].isalpha())
    telling = (word.key for word in words if word.said not in FUNCTION_WORDS and word.said not in LIGHT)
    return {re.sub(r"(?<=\w{3})(ing|ed|es|e|s)$", "", key)[:5] for key in telling}


def _cosines(task: Task, registry: CommandRegistry) -> list[tuple[Definition, float]]:
    """Empty when the embedding model cannot be had."""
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
    return [(stored[name], score) for name, score in scores.items()]


def closest_phrasings(definition: Definition, request: str, count: int) -> list[str]:
    """Those that share the most words with the request."""
    words = set(meaning(request))

    def overlap(phrasing: str) -> float:
        own = set(meaning(unmark(phrasing, definition.inputs)[0]))
        return len(own & words) / max(len(own | words), 1)

    return sorted(definition.phrasings, key=overlap, reverse=True)[:count]


def _threshold(definition: Definition, base: float) -> float:
    return base + NEARER_BY_WORDING * min(len(definition.phrasings), MOST_WORDINGS)


def _texts(definition: Definition, request: str) -> list[str]:
    """Each phrasing is taken with its examples and without, since another name can outweigh the rest."""
    phrasings = closest_phrasings(definition, request, _PHRASINGS)
    texts = [definition.name.replace("-", " "), definition.description]
    texts += [*(unmark(text, definition.inputs)[0] for text in phrasings), *map(without_values, phrasings)]
    return [text for text in dict.fromkeys(texts) if text]

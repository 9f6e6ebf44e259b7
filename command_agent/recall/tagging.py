"""The matcher for new wordings of a command with many phrasings, whose tagger finds the values."""

import re
import threading
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import log
from typing import TYPE_CHECKING, Any

from command_agent.core.definition import Definition
from command_agent.core.errors import AgentError
from command_agent.core.frozen import frozen
from command_agent.core.kinds import Capture, Slot, Uncertain
from command_agent.core.matching import Candidate, Matcher, Search
from command_agent.core.request import Request
from command_agent.core.secrets import secrets_in
from command_agent.language.marks import Mark, unmark
from command_agent.language.text import TEXT
from command_agent.language.tokens import meaning, tokenize
from command_agent.language.vocabulary import CLAUSE_WORDS, DECISIVE, FUNCTION_WORDS, LIGHT, PREPOSITIONS
from command_agent.registry.registry import CommandRegistry

if TYPE_CHECKING:
    from command_agent.recall.crf import Matrix
    from command_agent.recall.tagger import Tagger

FEWEST_PHRASINGS = 8
MOST_PHRASINGS = 200
LONGEST_REQUEST = 300  # in characters
LIKELY = 0.4
# A tagger with few examples understates how often it is right, so the bar rises with their number.
SURE_AT_10, SURE_AT_70 = 0.66, 0.81
CLEAR_LEAD = 2.0  # in log odds, over the next command

_UNSEEN_RATE = 0.005
_KEPT_TAGGERS, _KEPT_WORDS = 32, 50_000


@dataclass
class TaggerMatcher(Matcher):
    registry: CommandRegistry

    def propose(self, search: Search) -> Iterator[Candidate]:
        if search.rejected or any(not verdict.doubts for verdict in search.earlier):
            return
        if any(secrets_in(search.request.text)):
            return  # Tagging embeds each word, and the embeddings may be a service.
        leader, clear = _likeliest_command(search.shortlist, search.request) or (None, False)
        if not leader or not any(slot.kind is TEXT for slot in search.slots(leader).values()):
            return
        try:
            found = _tag(leader, search.slots(leader), search.request.text, self.registry)
        except AgentError:
            return  # Without the embedding model, the request is planned.
        if found:
            doubts = [] if found[1] else [Uncertain("it is unclear which words are the values")]
            if not clear or any(v.possible and v.definition is not leader for v in search.earlier):
                doubts.append(Uncertain("another command has much the same words"))
            how = f"all its words are known from the {len(leader.phrasings)} phrasings"
            yield Candidate(leader, found[0], how, doubts=doubts)


@frozen
class _Vocabulary:
    """What a command's phrasings say outside their values: all the words, and the key words of each.

    `rates` has the share of phrasings that hold each word, values included.
    """

    examples: list[tuple[str, list[Mark]]]
    words: frozenset[str]
    key_words: list[frozenset[str]]
    rates: dict[str, float]


def _likeliest_command(definitions: Sequence[Definition], request: Request) -> tuple[Definition, bool] | None:
    """The command whose phrasings make the request's words likeliest, and whether it leads clearly.

    A tagger knows nothing of other commands, so this chooses among them. None when tagging is pointless.
    """
    rich = [definition for definition in definitions if len(definition.phrasings) >= FEWEST_PHRASINGS]
    if not rich or len(request.text) > LONGEST_REQUEST:
        return None
    vocabularies = [_vocabulary(definition.phrasings, frozenset(definition.inputs)) for definition in rich]
    words = [
        word
        for word in _plain_words(request.text)
        if any(word in vocabulary.rates for vocabulary in vocabularies)
    ]
    scores = [
        sum(log(vocabulary.rates.get(word, 0) + _UNSEEN_RATE) for word in words)
        for vocabulary in vocabularies
    ]
    best, keys = scores.index(max(scores)), {word.key for word in request.words}
    if not any(required <= keys for required in vocabularies[best].key_words):
        return None
    return rich[best], sum(score > scores[best] - CLEAR_LEAD for score in scores) == 1


def _tag(
    definition: Definition, slots: Mapping[str, Slot], text: str, registry: CommandRegistry
) -> tuple[list[Capture], bool] | None:
    """The values, and whether they are sure. The other words must be the command's own, and complete."""
    vocabulary = _vocabulary(definition.phrasings, frozenset(definition.inputs))
    with _lock:
        marks, probability = _cache_of(registry).tagger(definition, vocabulary).tag(text)
    outside = _outside(text, marks)
    complete = any(
        required <= outside and required & DECISIVE == outside & DECISIVE for required in vocabulary.key_words
    )
    if probability < LIKELY or not complete or not outside <= vocabulary.words | LIGHT:
        return None
    captures = [Capture.of(mark.name, text[mark.start : mark.end], vouched=True) for mark in marks]
    if len({mark.name for mark in marks}) < len(marks) or any(
        _has_stray_words(c, slots[c.name]) for c in captures
    ):
        return None
    richness = min(max(log(len(vocabulary.examples) / 10, 7), 0), 1)
    return captures, probability >= SURE_AT_10 + richness * (SURE_AT_70 - SURE_AT_10)


class _TaggerCache:
    """The word vectors and taggers of one registry, for as long as the process lives."""

    def __init__(self, registry: CommandRegistry) -> None:
        self._registry = registry
        self._vectors: dict[str, Any] = {}
        self._taggers: dict[tuple[object, ...], Tagger] = {}

    def tagger(self, definition: Definition, vocabulary: _Vocabulary) -> "Tagger":
        from command_agent.recall.tagger import Tagger

        key = (definition.phrasings, *definition.inputs)
        if len(self._taggers) > _KEPT_TAGGERS or len(self._vectors) > _KEPT_WORDS:
            self._taggers, self._vectors = {}, {}
        if key not in self._taggers:
            self._taggers[key] = Tagger(vocabulary.examples, self._embed)
        return self._taggers[key]

    def _embed(self, words: list[str]) -> "Matrix":
        import numpy as np

        if new := [word for word in dict.fromkeys(words) if word not in self._vectors]:
            self._vectors.update(zip(new, self._registry.embed(new), strict=True))
        return np.array([self._vectors[word] for word in words])


@lru_cache(maxsize=2)
def _cache_of(registry: CommandRegistry) -> _TaggerCache:
    return _TaggerCache(registry)


_lock = threading.Lock()


@lru_cache(maxsize=64)
def _vocabulary(phrasings: tuple[str, ...], inputs: frozenset[str]) -> _Vocabulary:
    examples = [unmark(text, inputs) for text in phrasings[-MOST_PHRASINGS:]]
    examples = [(text, marks) for text, marks in examples if len(text) <= LONGEST_REQUEST]
    outsides = [_outside(text, marks) for text, marks in examples]
    key_words = [required for outside in outsides if (required := outside - LIGHT - PREPOSITIONS)]
    counts = Counter(word for text, _ in examples for word in _plain_words(text))
    rates = {word: count / len(examples) for word, count in counts.items()}
    return _Vocabulary(examples, frozenset().union(*outsides), key_words, rates)


def _plain_words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))


def _outside(text: str, marks: Sequence[Mark]) -> frozenset[str]:
    for mark in reversed(marks):
        text = f"{text[: mark.start]} the {text[mark.end :]}"
    return frozenset(meaning(text))


def _has_stray_words(capture: Capture, slot: Slot) -> bool:
    """Whether a value has function words that no example has. A title may have any that opens no clause."""
    if capture.quoted:
        return False
    tokens = tokenize(capture.text)
    usual = {token.word for example in slot.examples for token in tokenize(example)}
    titled = not tokens[0].text.islower() and not tokens[-1].text.islower()
    suspect = CLAUSE_WORDS - {"and"} | ({"and"} if titled else FUNCTION_WORDS) - usual
    return any(token.text in suspect for token in tokens)

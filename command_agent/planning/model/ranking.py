"""Which commands a request is most likely to need."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, zip_longest
from typing import TypeVar

from command_agent.core.command import Command
from command_agent.core.errors import AgentError
from command_agent.core.task import MARK
from command_agent.core.values import Json
from command_agent.planning.model.signatures import is_called_a_code, words_of
from command_agent.registry.registry import CommandRegistry

T = TypeVar("T")

_MOST_CLAUSES = 8
_FOUND_PER_QUERY = 40
_SUPPLIED = 6  # how many of the best commands get their suppliers
_SUPPLIERS = 2
_CLAUSE_BREAK = re.compile(r"[.?!;]\s|\n|,?\s(?:and then|then|and|after that|finally|also)\b", re.IGNORECASE)


def rank(text: str, commands: Sequence[Command], registry: CommandRegistry | None) -> list[Command]:
    """The commands, best first: the best for each clause, then the second best for each, and so on.

    Without a registry to search, shared words alone decide.
    """
    by_name = {command.name: command for command in commands}
    ranker = _WordRanker(
        {c.name: words_of(f"{c.name} {c.description} {' '.join(c.parameters)}") for c in commands}
    )
    queries = _queries(MARK.sub(r"\1", text))
    rankings = [*_searched(queries, registry), *(ranker.best(words_of(query)) for query in queries)]
    names = [name for name in _in_turn(rankings) if name in by_name]
    ranked = [by_name[name] for name in dict.fromkeys([*names, *sorted(by_name)])]
    best = ranked[: max(_SUPPLIED, len(queries))]
    return list(dict.fromkeys([*best, *_suppliers(best, ranked), *ranked]))


def _in_turn(rankings: Iterable[list[T]]) -> Iterator[T]:
    return (entry for place in zip_longest(*rankings) for entry in place if entry is not None)


def _queries(text: str) -> list[str]:
    clauses = [clause.strip(" ,") for clause in _CLAUSE_BREAK.split(text) if len(clause.split()) > 1]
    return list(dict.fromkeys([text, *clauses[:_MOST_CLAUSES]]))


def _searched(queries: list[str], registry: CommandRegistry | None) -> list[list[str]]:
    if registry is None:
        return []
    try:
        return [[command.name for command in registry.search(query, _FOUND_PER_QUERY)] for query in queries]
    except AgentError:  # No embedder, as on a first run offline.
        return []


def _suppliers(consumers: Iterable[Command], commands: Sequence[Command]) -> Iterator[Command]:
    """Commands that look up the ids and codes that these ones need, which a request never mentions."""
    by_name = {command.name: command for command in commands}
    ranker = _WordRanker({command.name: _references_given(command) for command in commands})
    choices = []
    for consumer in consumers:
        required = consumer.input_schema.get("required") or consumer.parameters
        for name, schema in consumer.parameters.items():
            if name in required and _is_reference(name, schema):
                wanted = words_of(f"{consumer.name} {name} {schema.get('description', '')}")
                found = [by_name[other] for other in ranker.best(wanted)]
                choices.append([other for other in found if name not in other.parameters][:_SUPPLIERS])
    return _in_turn(choices)


def _references_given(command: Command) -> set[str]:
    outputs = command.output_schema.get("properties", {})
    references = [
        f"{command.name} {name} {schema.get('description', '')}"
        for name, schema in outputs.items()
        if isinstance(schema, dict) and _is_reference(name, schema)
    ]
    return words_of(" ".join(references))


def _is_reference(name: str, schema: Json) -> bool:
    """Whether a key sounds like what names a thing to a service: `artistId`, `short_name`."""
    by_name = re.search(r"(?i:(^|_)(id|code|key|slug)|name|url)$|[a-z]I[dD]$", name)
    return bool(by_name) or is_called_a_code(schema)


class _WordRanker:
    """Ranks by shared words, a rare one counting for more. Ties keep their order."""

    def __init__(self, words: dict[str, set[str]]) -> None:
        self._words = words
        counts = Counter(chain.from_iterable(words.values()))
        self._weights = {word: math.log(1 + len(words) / count) for word, count in counts.items()}

    def best(self, wanted: set[str]) -> list[str]:
        scores = {
            name: math.fsum(self._weights[word] for word in shared)
            for name, words in self._words.items()
            if (shared := words & wanted)
        }
        return sorted(scores, key=lambda name: -scores[name])

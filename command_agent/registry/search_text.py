"""The texts that search compares: those of a command, and that of a request."""

import re
from functools import cached_property
from hashlib import sha256

from command_agent.core.command import Command
from command_agent.core.frozen import frozen
from command_agent.core.patterns import lazy_compile
from command_agent.core.task import MARK, MAX_REQUEST_LENGTH

MAX_PHRASINGS = 12

_NAME_WEIGHT, _PHRASING_WEIGHT = 0.5, 0.35  # the description weighs 1
_WORD_BREAK = lazy_compile(r"[\W_]+|(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_NOTATION = lazy_compile(r"\{[^{}]*\}|[^\w']")
_FILE_NAME = lazy_compile(r"(?<!\S)\S+\.(csv|tsv|xlsx?|jsonl?|ya?ml|txt|md|log|pdf|docx?|png|jpe?g)\b", re.I)


@frozen
class SearchText:
    """One command. Its vector is the weighted sum of those of its `parts`; `text` is searched by word."""

    name: str
    parts: tuple[tuple[str, float], ...]
    text: str

    @cached_property
    def key(self) -> str:
        return sha256(ascii((self.name, self.parts)).encode()).hexdigest()[:32]


def search_text(command: Command, *, fragments: bool = False) -> SearchText:
    """`fragments` says that its phrasings are the built-in planner's: many, and too short to stand alone."""
    name = _WORD_BREAK.sub(" ", command.name).strip()
    phrasings = list(dict.fromkeys(without_values(phrasing) for phrasing in command.phrasings))
    if fragments:
        phrasings = [" ".join(dict.fromkeys(_NOTATION.sub(" ", " ".join(phrasings)).split()))]
    # The first phrasing, which a learned command came from, and the latest ones.
    embedded = phrasings[:1] + phrasings[1:][1 - MAX_PHRASINGS :]
    # However few they are, whole requests together say as much as a description.
    each = _PHRASING_WEIGHT if fragments or not embedded else max(_PHRASING_WEIGHT, 1 / len(embedded))
    parts = [(command.description, 1.0), (name, _NAME_WEIGHT), *((text, each) for text in embedded)]
    return SearchText(
        command.name,
        tuple((text, weight) for text, weight in parts if text.strip()) or ((command.name, 1.0),),
        "\n".join([name, command.description, *phrasings]),
    )


def query_text(request: str) -> str:
    """The request with each mark as its description, and each file name as its type, such as `csv file`."""
    return _FILE_NAME.sub(r"\1 file", MARK.sub(r"\1", request[:MAX_REQUEST_LENGTH]))


def without_values(phrasing: str) -> str:
    """The phrasing with input names for its past values, which would outweigh the words around them."""
    return MARK.sub(lambda mark: mark[2].replace("_", " "), phrasing)

"""The notation of phrasings, the vocabulary that is written in it, and matching them against words."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from command_agent.core.patterns import lazy_compile
from command_agent.core.task import MARK
from command_agent.core.values import Json
from command_agent.language.tokens import tokenize
from command_agent.language.vocabulary import DATA

_PLANNER = DATA["planner"]
DOUBTS: dict[str, list[str]] = _PLANNER["doubts"]
WORDS: dict[str, frozenset[str]] = {name: frozenset(text.split()) for name, text in _PLANNER["words"].items()}
CLASSES: dict[str, str] = _PLANNER["classes"]
JOINTS: dict[str, str] = _PLANNER["joints"]
OPTIONS: dict[str, str] = _PLANNER["options"]
OPPOSITES: dict[str, str] = _PLANNER["opposites"] | {b: a for a, b in _PLANNER["opposites"].items()}
ROLES: list[tuple[str, str]] = [(role, text) for role, texts in _PLANNER["roles"].items() for text in texts]

_PIECE = lazy_compile(rf"{MARK.pattern}|<([a-z-]+)>|([(|)])|([^\s(|)\[]+|\[)")
_BRACES = lazy_compile(r"(?:(?:^|\s+)\{[@\w][^{}]*\})+$")
_SETTING = lazy_compile(r'(@?[\w.]+)(?:=("[^"]*"|\S+))?')


class Placeholder(NamedTuple):
    example: str
    name: str


@dataclass(frozen=True, eq=False)
class Alternatives:
    options: tuple[tuple["str | Placeholder | Alternatives", ...], ...]

    @cached_property
    def has_marks(self) -> bool:
        parts = (part for option in self.options for part in option)
        return any(
            isinstance(part, Placeholder) or (isinstance(part, Alternatives) and part.has_marks)
            for part in parts
        )


@dataclass(frozen=True, eq=False)
class Phrasing:
    """One way to ask for a command.

    Attributes:
        settings: Constant arguments and `@notes`. Each further dict is one more step, named by `run`.
        modifier: It began with `...`, so it adds to a step that other words ask for.
    """

    pattern: Alternatives
    settings: tuple[Json, ...] = ({},)
    modifier: bool = False


@lru_cache(maxsize=4096)
def parse(text: str) -> Phrasing:
    braces = _BRACES.search(text)
    settings = tuple(map(_settings, re.findall(r"\{(.*?)\}", braces[0]))) if braces else ({},)
    settings = ({}, *settings) if "run" in settings[0] else settings
    body = _BRACES.sub("", text)
    pieces = _PIECE.finditer(re.sub(r"^\.\.\.|(?<=[\w)])[.?!]$", "", body))
    return Phrasing(_choice(pieces), settings, body.startswith("..."))


def verbatim(text: str) -> Phrasing:
    """A request that was once typed, in which only the marks are special."""
    parts = MARK.split(re.sub(rf"[\"'“‘]({MARK.pattern})[\"'”’]", r"\1", text).rstrip(".?! "))
    sequence: list[str | Placeholder | Alternatives] = []
    for index in range(0, len(parts), 3):
        sequence += _words(parts[index])
        sequence += [Placeholder(*parts[index + 1 : index + 3])] if index + 1 < len(parts) else []
    return Phrasing(Alternatives((tuple(sequence),)))


def lone_words(choice: Alternatives) -> Iterator[str]:
    """The words that fit a pattern by themselves."""
    for part in (option[0] for option in choice.options if len(option) == 1):
        yield from (
            [part] if isinstance(part, str) else lone_words(part) if isinstance(part, Alternatives) else ()
        )


def _settings(text: str) -> Json:
    def read(value: str) -> Any:
        return json.loads(value) if re.fullmatch(r"true|false|-?\d+", value) else value.strip('"')

    return {key: read(value or "true") for key, value in _SETTING.findall(text)}


def _words(text: str) -> list[str]:
    return [text.casefold()] if text.isalpha() else [token.word for token in tokenize(text)]


def _choice(pieces: Iterator[re.Match[str]]) -> Alternatives:
    options: list[list[str | Placeholder | Alternatives]] = [[]]
    for piece in pieces:
        example, name, word_class, bracket, word = piece.groups()
        if bracket == ")":
            break
        if bracket == "|":
            options.append([])
        elif bracket:
            options[-1].append(_choice(pieces))
        elif word_class in CLASSES:
            options[-1].append(parse(CLASSES[word_class]).pattern)
        else:
            options[-1] += (
                [Placeholder(example, name)] if name else _words(piece[0] if word is None else word)
            )
    return Alternatives(tuple(map(tuple, options)))


Way = tuple[int, tuple[tuple[str, Any], ...]]
ReadPlaceholder = Callable[[Placeholder, int], Iterable[tuple[int, Any]]]


class PatternMatcher:
    """Finds each way that a pattern fits from a position: where it ends, and what its marks took."""

    def __init__(self, words: list[str], articles: set[int]) -> None:
        self.words, self.articles = [*words, ""], articles
        self._present = set(words)
        self._possible: dict[Alternatives, Alternatives] = {}
        self._known: dict[tuple[Alternatives, int, ReadPlaceholder | None], list[Way]] = {}

    def possible(self, choice: Alternatives) -> Alternatives:
        """The pattern without the options that need a word which the request lacks."""
        if choice not in self._possible:
            options = []
            for option in choice.options:
                if all(part in self._present for part in option if isinstance(part, str)):
                    parts = [
                        self.possible(part) if isinstance(part, Alternatives) else part for part in option
                    ]
                    if all(part.options for part in parts if isinstance(part, Alternatives)):
                        options.append(tuple(p for p in parts if getattr(p, "options", None) != ((),)))
            self._possible[choice] = Alternatives(tuple(options))
        return self._possible[choice]

    def ways(self, choice: Alternatives, start: int, read: ReadPlaceholder) -> list[Way]:
        found: list[Way] = []
        for option in choice.options:
            if option and isinstance(option[0], str) and option[0] != self.words[start]:
                continue
            ways: list[Way] = [(start, ())]
            for part in option:
                ways += [(end + 1, taken) for end, taken in ways if end > start and end in self.articles]
                ways = [(end, taken + more) for at, taken in ways for end, more in self._part(part, at, read)]
                if not ways:
                    break
            found += ways
        return list(dict.fromkeys(found))

    def _part(self, part: str | Placeholder | Alternatives, at: int, read: ReadPlaceholder) -> list[Way]:
        if isinstance(part, str):
            return [(at + 1, ())] if part == self.words[at] else []
        if isinstance(part, Placeholder):
            return [(end, ((part.name, value),)) for end, value in read(part, at)]
        key = part, at, read if part.has_marks else None
        if key not in self._known:
            self._known[key] = self.ways(part, at, read)
        return self._known[key]

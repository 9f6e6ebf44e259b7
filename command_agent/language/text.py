"""The kind of free text. It has no shape, so it needs evidence that it is one value and nothing more."""

import re
from collections.abc import Iterable
from datetime import datetime
from itertools import pairwise
from typing import Any

from command_agent.core.dates import day_readings
from command_agent.core.kinds import Capture, Facts, Kind, Reading, Slot, Uncertain, Value
from command_agent.core.request import Request, Span
from command_agent.core.times import time_readings
from command_agent.core.values import Json
from command_agent.language.tokens import POSSESSIVE, tokenize
from command_agent.language.vocabulary import ARTICLES, CLAUSE_WORDS, FUNCTION_WORDS, NAMING

LONGEST_TITLE = 6  # in words

_DETAILS = ("date", "file", "url")
_OPERATORS = {*"<>=|&;", "!=", "<=", ">=", "->", "&&"}


class Text(Kind):
    name = "text"

    def parse(self, text: str, schema: Json, now: datetime) -> Reading:
        return Value(text)

    def find(self, request: Request) -> Iterable[Span]:
        return (
            Span(t.start, t.end, t.text, "quoted", t.quoted) for t in request.tokens if t.quoted is not None
        )

    def check(self, value: Any, capture: Capture, slot: Slot, facts: Facts) -> Value | Uncertain:
        return (None if capture.vouched else doubt_text(capture, slot, facts.request)) or Value(value)

    def span_kinds(self, schema: Json) -> tuple[str, ...]:
        return ("quoted",)


TEXT = Text()


def doubt_text(capture: Capture, slot: Slot, request: Request) -> Uncertain | None:
    """Why words without quotation marks may be more, or less, than a value of the input."""
    text = capture.text
    if capture.quoted or (slot.secret and len(text.split()) == 1):
        return None
    shown = "the secret" if slot.secret else repr(text)
    if not capture.bounded:
        return Uncertain(f"it is unclear where {shown} begins and ends", text)
    sought = any(use.schema.get("x-sought") for use in slot.uses) and request.contents
    if sought and (request.tables or not stands_alone(text, "\n".join(request.contents))):
        return Uncertain(f"{text!r} is not just a word of that text; quotation marks would settle it", text)
    if text.casefold() in slot.known:
        return None
    tokens = tokenize(text)
    words = {token.word for token in tokens}
    if POSSESSIVE.search(text) and not any(map(POSSESSIVE.search, slot.examples)) and not request.contents:
        return Uncertain(f"{shown} ends in a possessive, which may be no part of {slot.name}", text)
    if not slot.secret and _is_title(text, request):
        return None
    if words & CLAUSE_WORDS or words & _OPERATORS:
        return Uncertain(f"{shown} holds a negation, a condition or another clause", text, fatal=True)
    if re.match(r"(?i)non-|not-", text) and not _in_named_file(text, words, request):
        return Uncertain(f"{shown} may be a negation", text)
    known = {token.word for example in slot.examples for token in tokenize(example)}
    files = {span.text for span in request.spans if span.kind == "file"}
    if any(token.quoted is not None or token.text in files for token in tokens):
        return Uncertain(f"{shown} is more than plain words", text)
    if re.search(r"[,.:!?]\s|\n|[()]", text) and not known & set(",.:!?("):
        return Uncertain(f"{shown} may hold a further instruction", text)
    if _is_like(capture, words, slot.examples) or _in_named_file(text, words, request):
        return None
    return Uncertain(
        f"{shown} may be more than a value of {slot.name}; quotation marks would settle it", text
    )


def stands_alone(words: str, content: str) -> bool:
    """Whether the content holds the words, and never inside a longer one, as "category" holds "cat"."""
    whole = re.findall(rf"(?<!\w)(?<!\d[.,]){re.escape(words)}(?!\w|[.,]\d)", content)
    return 0 < len(whole) == content.count(words)


def _is_title(text: str, request: Request) -> bool:
    """Whether a word such as "called" introduces the text, and nothing in it could be a further detail."""
    keys = {word.key for word in request.words}
    start = next(
        (
            after.start
            for word, after in pairwise(request.words)
            if (word.said in NAMING or (word.key == "to" and "rename" in keys))
            and request.text.startswith(text, after.start)
        ),
        None,
    )
    if start is None or any(
        s.kind in _DETAILS and start <= s.start < start + len(text) for s in request.spans
    ):
        return False
    parts = text.split()
    if all(not part.islower() or part in ("of", "the") for part in parts) and parts[0][0].isupper():
        parts = [part for part in parts if part not in ("of", "the", "&")]
    elif parts[0] in ARTICLES or text.endswith("ly") or FUNCTION_WORDS & set(text.casefold().split()):
        return False
    plain = all(re.fullmatch(r"[^\W\d]+(?:[-'’]\w+)*|\w*[A-Z]\d+", part) for part in parts)
    days = [part for part in parts if day_readings(part, request.task.now.date()) or time_readings(part)]
    return (
        plain
        and not days
        and len(parts) <= LONGEST_TITLE
        and CLAUSE_WORDS.isdisjoint(map(str.casefold, parts))
    )


def _is_like(capture: Capture, words: set[str], examples: tuple[str, ...]) -> bool:
    """Whether the text has the length and the look of the examples."""
    text = capture.text
    parts, samples = text.split(), [example.split() for example in examples if example.strip()]
    # "Write a poem" describes a text where `write "hello"` gives one.
    if parts[0].islower() and (capture.lost_quotes or parts[0] in ARTICLES - {s[0] for s in samples}):
        return False
    longest = max(map(len, samples), default=1)
    capitals = [not word.islower() for word in parts]
    if _mostly(not (sample[0].islower() or sample[-1].islower()) for sample in samples):
        titled = capitals[0] and capitals[-1] and not words <= FUNCTION_WORDS
        if titled and (all(capitals) or _mostly(not FUNCTION_WORDS.isdisjoint(s) for s in samples)):
            return True
        kind_of_thing = capture.qualifies or re.search(r"[^su]s$", text)  # "warnings", where ERROR was
        return len(parts) == 1 and not (capitals[0] or kind_of_thing or words & FUNCTION_WORDS)
    if _mostly(len(sample) > 2 and not FUNCTION_WORDS.isdisjoint(sample) for sample in samples):
        return len(parts) <= 2 * longest + 4 and not words <= FUNCTION_WORDS
    if words & FUNCTION_WORDS or (len(parts) > 1 and text.endswith("ly") and not capitals[-1]):
        return False
    return all(capitals) or len(parts) <= (longest if longest == 1 else longest + 2)


def _mostly(votes: Iterable[bool]) -> bool:
    cast = list(votes)
    return 2 * sum(cast) > len(cast)


def _in_named_file(text: str, words: set[str], request: Request) -> bool:
    """Whether a file that the request names holds the words, which are then probably a search term."""
    return not words <= FUNCTION_WORDS and any(text in content for content in request.contents)

"""Reading and writing phrasings: requests in which `[words](input)` marks a value."""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache

from command_agent.core.frozen import frozen
from command_agent.core.request import Word
from command_agent.core.task import MARK
from command_agent.language.tokens import POSSESSIVE, read_words

NO_EXAMPLE = "…"
# A mark cannot hold square brackets, so those of a value are written as full-width ones.
_WIDEN, _NARROW = str.maketrans("[]", "［］"), str.maketrans("［］", "[]")


@frozen
class Mark:
    """Where an input's value stands in a text."""

    start: int
    end: int
    name: str


@frozen
class Gap:
    """A word of a phrasing that is made of values. `shape` picks them out of one like `[report](name).md`."""

    names: tuple[str, ...]
    shape: re.Pattern[str] | None
    quoted: bool
    before: Word | None
    after: Word | None


Part = Word | Gap


def write_phrasing(request: str, marks: Iterable[Mark], hidden: Collection[str] = ()) -> str:
    """The request with its values marked. Those of the `hidden` inputs are left out."""
    for mark in sorted(marks, key=lambda mark: -mark.start):
        example = NO_EXAMPLE if mark.name in hidden else request[mark.start : mark.end].translate(_WIDEN)
        request = f"{request[: mark.start]}[{example}]({mark.name}){request[mark.end :]}"
    return request.strip()


def unmark(phrasing: str, inputs: Collection[str]) -> tuple[str, list[Mark]]:
    """The request that a phrasing stands for. A mark that is no input names an output, and stays."""
    text, marks, position = "", [], 0
    for found in MARK.finditer(phrasing):
        if found[2] in inputs:
            text += phrasing[position : found.start()]
            example = found[1].translate(_NARROW) or NO_EXAMPLE
            marks.append(Mark(len(text), len(text) + len(example), found[2]))
            text, position = text + example, found.end()
    return text + phrasing[position:], marks


@lru_cache(maxsize=8192)
def parse_phrasing(phrasing: str, inputs: frozenset[str]) -> tuple[Word | Gap, ...]:
    """A phrasing as its words, with a `Gap` for each one that holds a value."""
    text, marks = unmark(phrasing, inputs)
    # A value reads as one plain word whatever it holds, and so does a set phrase that it starts or ends,
    # as in "[lower](side) than".
    phrases = [
        word for word in read_words(text) if " " in word.said and not word.filler and word.key[0] != '"'
    ]
    masked = text
    for mark in marks:
        around = (word for word in phrases if word.start <= mark.start and mark.end <= word.end)
        start, end = next(((word.start, word.end) for word in around), (mark.start, mark.end))
        masked = masked[:start] + "x" * (end - start) + masked[end:]
    words = read_words(masked)
    parts: list[Word | Gap] = []
    for before, word, after in zip([None, *words], words, [*words[1:], None], strict=False):
        inside = [mark for mark in marks if word.start <= mark.start < word.end]
        parts.append(_gap(text, word, inside, before, after) if inside else word)
    return tuple(parts)


def outline(phrasing: str, inputs: Collection[str]) -> tuple[str | tuple[str, ...], ...]:
    """What is left of a phrasing without its examples. Two with the same outline are one wording."""
    parts = parse_phrasing(phrasing, frozenset(inputs))
    return tuple(
        part.said if isinstance(part, Word) else (*part.names, part.shape.pattern if part.shape else "")
        for part in parts
        if isinstance(part, Gap) or not part.pause
    )


def _gap(text: str, word: Word, marks: list[Mark], before: Word | None, after: Word | None) -> Gap:
    quoted = word.key[0] == '"' and len(word.key) > 1
    edges = [word.start + quoted, *(edge for m in marks for edge in (m.start, m.end)), word.end - quoted]
    glue = [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
    # The slash after a folder may be left out.
    pattern = "(.+?)".join(map(re.escape, glue)) + ("?" if glue[-1] == "/" else "")
    if glue[-1] in ("'s", "’s", "'", "’"):  # Each spelling of a possessive stands for the others.
        pattern = pattern.removesuffix(glue[-1]) + POSSESSIVE.pattern
    shape = re.compile(pattern, re.DOTALL) if any(glue) or len(marks) > 1 else None
    return Gap(tuple(mark.name for mark in marks), shape, quoted, before, after)


def cited(phrasing: str) -> str:
    """A phrasing on one line, in quotation marks."""
    line = " ".join(phrasing.split())
    return f"“{line if len(line) <= 160 else line[:159] + '…'}”"


def marked_names(phrasing: str) -> set[str]:
    return {name for _, name in MARK.findall(phrasing)}

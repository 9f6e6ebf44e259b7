"""A request after it has been read: its tokens, its words, and the values that kinds found in it."""

import re
from contextlib import suppress
from dataclasses import field
from functools import cached_property
from typing import Any

from command_agent.core.frozen import frozen
from command_agent.core.patterns import lazy_compile
from command_agent.core.task import Task
from command_agent.core.values import Table

QUOTES = {'"': '"', "'": "'", "“": "”", "‘": "’", "`": "`", "«": "»"}
SEARCHED_CHARACTERS = 2_000_000
PLAIN_WORD = lazy_compile(r"[^\W_]+")


@frozen
class Token:
    text: str
    start: int
    end: int

    @property
    def word(self) -> str:
        """The text as it is compared: without case or curly apostrophes."""
        return self.text.casefold().replace("’", "'")

    @property
    def quoted(self) -> str | None:
        """What stands between the quotation marks, if this is a quotation."""
        return self.text[1:-1] if len(self.text) > 1 and QUOTES.get(self.text[0]) == self.text[-1] else None


@frozen
class Word:
    """A token or a set phrase. Words that mean the same have the same `key`.

    Attributes:
        filler: It may be added or left out without changing the request.
        breaks: It may end a clause.
        pause: It is punctuation or politeness, which stands between values and is never part of one.
    """

    said: str
    key: str
    start: int
    end: int
    filler: bool
    breaks: bool
    opens_clause: bool
    pause: bool

    @property
    def numeral(self) -> bool:
        return self.key.replace(".", "", 1).isdecimal()


@frozen
class Span:
    """One meaning of `request[start:end]`.

    Attributes:
        kind: The name of the kind that found it. Text in quotation marks is `quoted`, and a path is a
            `file`, a `folder`, a `new_path` or a `pattern`.
        value: For a column or a cell, spelled as in `table`.
    """

    start: int
    end: int
    text: str
    kind: str
    value: Any
    column: str | None = None
    table: str | None = None


@frozen
class Request:
    """Get one from `registry.read(task)`, which reads the words, and the files they name, only once.

    Attributes:
        stretches: What a value may be: each token, and each short run of tokens.
        spans: From left to right, the longest first. They overlap where words have several meanings.
        tables: The first rows of each table that the request or its inputs name, and of earlier steps.
        unreadable: The fault of each named table that could not be read.
    """

    task: Task
    tokens: tuple[Token, ...]
    words: tuple[Word, ...]
    stretches: tuple[Token, ...]
    spans: tuple[Span, ...] = ()
    tables: dict[str, Table] = field(default_factory=dict)
    unreadable: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        return self.task.request

    @cached_property
    def contents(self) -> list[str]:
        """The start of each file that the request names, as text."""
        texts = []
        for name in dict.fromkeys(span.value for span in self.spans if span.kind == "file"):
            path = self.task.folder / name
            with suppress(OSError, ValueError):
                if path.is_file():
                    with path.open(encoding="utf-8", errors="replace") as file:
                        texts.append(file.read(SEARCHED_CHARACTERS))
        return texts


def unquote(text: str) -> str | None:
    """The inside of one quotation, else None. `"a" or "b"` is two, and `"say "hi" now"` is one."""
    inner = Token(text, 0, len(text)).quoted
    if inner is None:
        return None
    closes = (i for i, char in enumerate(inner) if char == text[-1] and not inner[i + 1 : i + 2].isalnum())
    first_close = next(closes, None)
    return inner if first_close is None or f" {text[0]}" in f" {inner[:first_close]}" else None


def name_words(text: str) -> list[str]:
    """The words of a text in lower case, with names such as `skyId` and `unit_price` taken apart."""
    return PLAIN_WORD.findall(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())

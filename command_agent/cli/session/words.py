"""Splitting a typed line into words. Unlike a shell, it leaves backslashes and JSON as they are."""

import json
import re
from contextlib import suppress

from command_agent.core.errors import Invalid

_LABEL = re.compile(r"(?:--[\w-]+=)?(?:[\w.-]+=)?")
_BARE = re.compile(r"\S*")
# Tab completes a folder as "my costs/", and the file's name is typed after that.
_QUOTED = re.compile(r"""(["'])((?:(?!\1).)*)\1([^\s"']*)(?!\S)""", re.DOTALL)


def split_words(text: str) -> list[str]:
    words = []
    while text := text.lstrip():
        label = _start(_LABEL, text)
        value, text = _take_value(text[len(label) :])
        words.append(label + value)
    return words


def _take_value(text: str) -> tuple[str, str]:
    """The value that the text starts with, and the rest."""
    if text.startswith(('"', "'")):
        if not (quoted := _QUOTED.match(text)):
            raise Invalid(
                "A quote is not closed where its value ends. "
                "Put ' around a value that holds a \", and \" around one that holds a '."
            )
        return quoted[2] + quoted[3], text[quoted.end() :]
    end = 0
    if text.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            end = json.JSONDecoder().raw_decode(text)[1]
    end += len(_start(_BARE, text[end:]))
    return text[:end], text[end:]


def _start(pattern: re.Pattern[str], text: str) -> str:
    return found[0] if (found := pattern.match(text)) else ""

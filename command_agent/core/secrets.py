"""The secret values of one run, and masking them wherever they would be shown or stored."""

import json
import re
import sys
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

from command_agent.core.settings import PREFIX, Settings
from command_agent.core.values import Json, abridge, leaves, map_leaves

SECRET_PREFIX = f"{PREFIX}SECRET_"
PLACEHOLDER = re.compile(r"‹secret:(\w+)›")

_SECRET_NAME = re.compile(
    r"(^|_)(password|passwd|passphrase|secret|authorization|(api|access|private|secret)_?key"
    r"|(?<!page_)(?<!next_)(?<!pagination_)(?<!continuation_)token)$"
)
# Shorter values are masked only where they stand alone: "1" would otherwise be blanked in every text.
_SHORTEST_INSIDE_TEXT = 4
# Local model servers take any key, and people write "none" or "ollama" for it.
_SHORTEST_PROVIDER_KEY = 12
# The lengths at which messages cut a long value short.
_CUTS = (200, 100, 80, 60, 40)


def is_secret(name: str, schema: Json | None = None) -> bool:
    """Whether an input or argument is secret, by its schema or by a name such as `apiKey`."""
    if schema and (schema.get("secret") or schema.get("writeOnly") or schema.get("format") == "password"):
        return True
    return bool(_SECRET_NAME.search(re.sub(r"(?<=[a-z])(?=[A-Z])|[-. ]", "_", name).lower()))


class Secrets:
    def __init__(self, settings: Settings | None = None) -> None:
        self.values: dict[str, str] = {}
        self._spellings: dict[str, str] = {}
        self._pattern: re.Pattern[str] | None = None
        for name, value in settings.everything() if settings else ():
            if name.startswith(SECRET_PREFIX):
                self.add(name.removeprefix(SECRET_PREFIX), value)
            elif len(value) >= _SHORTEST_PROVIDER_KEY and is_secret(name):
                self.add(name, value)

    def add(self, name: str, value: Any) -> None:
        for text in (str(leaf) for leaf in leaves(value) if leaf is not None and not isinstance(leaf, bool)):
            if not text.strip() or text in self._spellings or PLACEHOLDER.search(text):
                continue
            label = re.sub(r"\W", "_", name)
            label = f"{label}_{len(self.values)}" if label in self.values else label
            self.values[label] = text
            self._spellings = dict.fromkeys(_spellings_of(text), f"‹secret:{label}›") | self._spellings
            longest_first = sorted(self._spellings, key=len, reverse=True)
            self._pattern = re.compile("|".join([PLACEHOLDER.pattern, *map(_as_pattern, longest_first)]))

    def mask(self, value: Any) -> Any:
        """The value with a named placeholder for each secret in it."""
        return map_leaves(self._mask_leaf, value, keys=True) if self._may_be_in(value) else value

    def abridge(self, value: Any, length: int = 200, items: int = 5) -> Any:
        """Masked, then cut: a cut through a secret's start would leave a part that masking cannot know."""
        if not self.values:
            return abridge(value, length, items)
        return abridge(self.mask(abridge(value, sys.maxsize, items)), length, items + 1)

    def unmask(self, value: Any) -> Any:
        if not self.values:
            return value
        return _map_texts(lambda text: PLACEHOLDER.sub(lambda m: self.values.get(m[1], m[0]), text), value)

    def seal(self, value: Any) -> Any:
        """Masked for the journal. Data that looks like a placeholder must not come back as the secret."""
        return self.mask(_replace(value, "‹secret", "‹secret\\"))

    def unseal(self, value: Any) -> Any:
        return _replace(self.unmask(value), "‹secret\\", "‹secret")

    def missing_from(self, value: Any) -> set[str]:
        """The placeholders in a value whose secrets are not known."""
        return set(PLACEHOLDER.findall(_whole(value))) - set(self.values)

    def found_in(self, value: Any) -> bool:
        return bool(self._may_be_in(value) and self.mask(value) != map_leaves(lambda leaf: leaf, value))

    def _may_be_in(self, value: Any) -> bool:
        """One search of the value's JSON rules out a large table far sooner than a search of each cell."""
        whole = _whole(value) if self._spellings else ""
        return any(_whole(text[: _CUTS[-1]])[1:-1] in whole for text in self._spellings)

    def _mask_leaf(self, leaf: Any) -> Any:
        if isinstance(leaf, str) and self._pattern:
            return self._pattern.sub(self._placeholder, leaf) if self._pattern.search(leaf) else leaf
        is_long_number = isinstance(leaf, int | float) and len(str(leaf)) >= _SHORTEST_INSIDE_TEXT
        return self._spellings.get(str(leaf), leaf) if is_long_number else leaf

    def _placeholder(self, found: re.Match[str]) -> str:
        start = found[0].removesuffix("…")
        cut_short = (mark for text, mark in self._spellings.items() if text.startswith(start))
        return self._spellings.get(found[0]) or next(cut_short, found[0])


def _spellings_of(secret: str) -> set[str]:
    """As Python, JSON, a URL or a shell would quote it, with and without the line end that a file adds."""
    return {
        spelling
        for text in (secret, secret.strip())
        for spelling in (
            *(text, repr(text)[1:-1], json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1]),
            *(quote(text, safe="", errors="replace"), text.replace("'", "'\"'\"'")),
        )
    }


def _as_pattern(text: str) -> str:
    if len(text) < _SHORTEST_INSIDE_TEXT:
        return rf"(?<![\w.-]){re.escape(text)}(?![\w-])"
    starts = (re.escape(f"{text[:length]}…") for length in _CUTS if length < len(text))
    return "|".join([re.escape(text), *starts])


def _whole(value: Any) -> str:
    return json.dumps(value, default=str, ensure_ascii=False)


def _map_texts(change: Callable[[str], str], value: Any) -> Any:
    return map_leaves(
        lambda leaf: change(leaf) if isinstance(leaf, str) and "‹" in leaf else leaf, value, keys=True
    )


def _replace(value: Any, old: str, new: str) -> Any:
    return _map_texts(lambda text: text.replace(old, new), value) if "‹secret" in _whole(value) else value

"""The secret values of one run, and masking them wherever they would be shown or stored."""

import json
import re
import sys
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
        for name in sorted(settings.names()) if settings else ():
            value = (settings.get(name) if settings else None) or ""
            if name.startswith(SECRET_PREFIX):
                self.add(name.removeprefix(SECRET_PREFIX), value)
            elif is_secret(name) and len(value) >= _SHORTEST_PROVIDER_KEY:
                self.add(name, value)

    def add(self, name: str, value: Any) -> None:
        for text in (str(leaf) for leaf in leaves(value) if leaf is not None and not isinstance(leaf, bool)):
            if not text or text in self._spellings or PLACEHOLDER.search(text):
                continue
            label = re.sub(r"\W", "_", name)
            label = f"{label}_{len(self.values)}" if label in self.values else label
            self.values[label] = text
            # Errors quote a value as Python, JSON or a URL would.
            spellings = (text, repr(text)[1:-1], json.dumps(text)[1:-1], quote(text, safe=""))
            self._spellings = self._spellings | dict.fromkeys(spellings, f"‹secret:{label}›")
            longest_first = sorted(self._spellings, key=len, reverse=True)
            self._pattern = re.compile("|".join([PLACEHOLDER.pattern, *map(_as_pattern, longest_first)]))

    def mask(self, value: Any) -> Any:
        """The value with a named placeholder for each secret in it."""
        return map_leaves(self._mask_leaf, value) if self._pattern and self.found_in(value) else value

    def abridge(self, value: Any, length: int = 200, items: int = 5) -> Any:
        """Masked, then cut: a cut through a secret would leave a part that masking cannot know."""
        if not self.values:
            return abridge(value, length, items)
        return abridge(self.mask(abridge(value, sys.maxsize, items)), length, items + 1)

    def unmask(self, value: Any) -> Any:
        def restore(leaf: Any) -> Any:
            if not isinstance(leaf, str):
                return leaf
            return PLACEHOLDER.sub(lambda mark: self.values.get(mark[1], mark[0]), leaf)

        return map_leaves(restore, value) if self.values else value

    def found_in(self, value: Any) -> bool:
        if not self._pattern:
            return False
        # One search of the value's JSON rules out a large table far sooner than a search of each cell.
        whole = json.dumps(value, default=str)
        return any(json.dumps(text)[1:-1] in whole for text in self._spellings) and any(
            self._mask_leaf(leaf) != leaf for leaf in leaves(value)
        )

    def _mask_leaf(self, leaf: Any) -> Any:
        if isinstance(leaf, str) and self._pattern:
            return self._pattern.sub(lambda found: self._spellings.get(found[0], found[0]), leaf)
        is_long_number = isinstance(leaf, int | float) and len(str(leaf)) >= _SHORTEST_INSIDE_TEXT
        return self._spellings.get(str(leaf), leaf) if is_long_number else leaf


def _as_pattern(text: str) -> str:
    return (
        re.escape(text) if len(text) >= _SHORTEST_INSIDE_TEXT else rf"(?<![\w.-]){re.escape(text)}(?![\w-])"
    )

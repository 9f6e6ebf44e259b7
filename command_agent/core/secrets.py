"""Recognising secrets, and masking them wherever they would be shown, stored or sent to a model."""

import json
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import quote

from command_agent.core.patterns import lazy_compile
from command_agent.core.settings import PREFIX, Settings
from command_agent.core.values import Json, abridge, is_bulky, leaves, map_leaves

SECRET_PREFIX = f"{PREFIX}SECRET_"
PLACEHOLDER = lazy_compile(r"‹secret:(\w+)›")

_SECRET_NAME = lazy_compile(
    r"(password|passwd|passphrase|(?<!^old)_pwd|(^|_)(secret|authorization|(api|access|private|secret)_?key"
    r"|(?<!page_)(?<!next_)(?<!pagination_)(?<!continuation_)token))$"
)
# Among environment variables these are credentials too. As an argument, `sort_key` is not.
_CREDENTIAL_VARIABLE = lazy_compile(rf"(?i)^{SECRET_PREFIX}|_(key|pass|pat|auth)$|bearer")
_URL_PASSWORD = lazy_compile(r"://[^\s/:@]*+:(?P<value>[^\s/]+)@")
_BEARER = lazy_compile(r"(?i)\bBearer ++(?P<value>[\w.~+/=-]++)")
_NAME = lazy_compile(r"(?i)(?:(?:api|access|private|secret) )?[\w-]++")
_VALUE_AFTER_NAME = lazy_compile(
    r"""(?:(?P<assigned>=|["']:\ ?(?=["']))|\ ?[:=]\ ?|\ (?:is\ |to\ )?)
    (?:["'“‘](?P<quoted>[^"'”’\n]++)["'”’]|(?P<bare>(?:(?![;&]\w++=)[^\s"'”’])++))""",
    re.VERBOSE,
)
# What stands in for a secret: a variable, a template, a blank to fill in, a mask or a path.
_STAND_IN = lazy_compile(
    r"[$%]\{?[A-Z_][A-Z_\d]*[}%]?$|\{\{|<.*>$|‹|\*+$|[~.]*/[\w.-]+/|(?i:none|null|true|false)$"
)
_LONGEST_TYPED_INPUT = 1_000
# Shorter values are masked only where they stand alone: "1" would otherwise be blanked in every text.
_SHORTEST_INSIDE_TEXT = 4
# Local model servers take any key, and people write "none" or "ollama" for it.
_SHORTEST_PROVIDER_KEY = 12
_SHORTEST_RANDOM = 8
# The lengths at which messages cut a long value short.
_CUTS = (200, 100, 80, 60, 40)


def is_secret(name: str, schema: Json | None = None) -> bool:
    """Whether an input or argument is secret, by its schema or by a name such as `apiKey`."""
    if schema and (schema.get("secret") or schema.get("writeOnly") or schema.get("format") == "password"):
        return True
    return bool(_SECRET_NAME.search(re.sub(r"(?<=[a-z])(?=[A-Z])|[-. ]", "_", name).lower()))


def is_credential(name: str, value: str) -> bool:
    """Whether an environment variable must be kept from the programs that a run starts."""
    return is_secret(name) or bool(_CREDENTIAL_VARIABLE.search(name)) or any(secrets_in(value))


def secrets_in(text: str) -> Iterator[tuple[str, str, str]]:
    """The name, value and whole phrase of each secret that a text spells out, such as `password=abc123`.

    After a colon or a space the value must look random, since "password: required" holds no secret.
    """
    for found in _URL_PASSWORD.finditer(text):
        if not _STAND_IN.match(found["value"]):
            yield "password", found["value"], found[0]
    for found in _BEARER.finditer(text):
        if _looks_random(found["value"]):
            yield "token", found["value"], found[0]
    for name in _NAME.finditer(text):
        if is_secret(name[0]) and (after := _VALUE_AFTER_NAME.match(text, name.end())):
            value = after["quoted"] or after["bare"].rstrip(".,;:)")
            is_value = len(value) >= _SHORTEST_INSIDE_TEXT if after["assigned"] else _looks_random(value)
            if is_value and not _STAND_IN.match(value):
                end = after.start("quoted" if after["quoted"] else "bare") + len(value)
                yield name[0].strip("-"), value, text[name.start() : end]


class Secrets:
    """The secrets of one run. `values` holds each by the name in its placeholder."""

    def __init__(self, settings: Settings | None = None) -> None:
        self.values: dict[str, str] = {}
        self._typed: set[str] = set()
        self._spellings: dict[str, str] = {}
        self._pattern: re.Pattern[str] | None = None
        for name, value in settings.everything() if settings else ():
            if name.startswith(SECRET_PREFIX):
                self.add(name.removeprefix(SECRET_PREFIX), value)
                continue
            for text in [value] if is_secret(name) else [inner for _, inner, _ in secrets_in(value)]:
                if len(text) >= _SHORTEST_PROVIDER_KEY or _looks_random(text):
                    self.add(name, text)

    def add(self, name: str, value: Any) -> None:
        for text in (str(leaf) for leaf in leaves(value) if leaf is not None and not isinstance(leaf, bool)):
            if not text.strip() or text in self._spellings or PLACEHOLDER.search(text):
                continue
            label = re.sub(r"\W", "_", name)
            label = f"{label}_{len(self.values)}" if label in self.values else label
            self.values[label] = text
            self._spellings = dict.fromkeys(_spellings_of(text), f"‹secret:{label}›") | self._spellings
            longest_first = sorted(self._spellings, key=len, reverse=True)
            self._pattern = lazy_compile("|".join([PLACEHOLDER.pattern, *map(_as_pattern, longest_first)]))

    def add_typed(self, request: str, inputs: Json | None = None) -> "Secrets":
        """Add the secrets that a request and its one-line inputs spell out."""
        for name, value, _ in _typed_secrets(request, inputs or {}):
            self.add(name, value)
            self._typed.add(value)
        return self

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

    def unmask_typed(self, value: Any) -> Any:
        """Put the request's own secrets back into a model's reply. A model can call up no other secret."""
        if not self._typed:
            return value
        typed = {name: text for name, text in self.values.items() if text in self._typed}
        return _map_texts(lambda text: PLACEHOLDER.sub(lambda m: typed.get(m[1], m[0]), text), value)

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

    def found_untyped_in(self, value: Any, request: str, inputs: Json) -> bool:
        """As `found_in`, but `password=abc123` is the user's own text where it stands as they typed it."""
        if not self.found_in(value):
            return False
        phrases = sorted((phrase for *_, phrase in _typed_secrets(request, inputs)), key=len, reverse=True)
        typed = re.compile("|".join(map(re.escape, phrases)))
        return self.found_in(
            map_leaves(lambda leaf: typed.sub("", leaf) if isinstance(leaf, str) else leaf, value)
        )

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


def _typed_secrets(request: str, inputs: Json) -> Iterator[tuple[str, str, str]]:
    """A longer input is a document. Masking what its code assigns to `token` would garble the results."""
    lines = (
        text
        for text in leaves([value for value in inputs.values() if not is_bulky(value)])
        if isinstance(text, str) and len(text) <= _LONGEST_TYPED_INPUT and "\n" not in text.strip()
    )
    return (secret for text in (request, *lines) for secret in secrets_in(text))


def _looks_random(text: str) -> bool:
    """One word of letters and digits that is not a file's name."""
    mixed = any(map(str.isalpha, text)) and any(map(str.isdigit, text))
    return mixed and len(text) >= _SHORTEST_RANDOM and not re.search(r"\s|\.[a-z]{2,5}$", text)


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

"""The English that belongs to no one command, as vocabulary.toml lists it."""

import tomllib
from pathlib import Path

_DATA = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))

DOUBTS: dict[str, list[str]] = _DATA["doubts"]
WORDS: dict[str, frozenset[str]] = {name: frozenset(text.split()) for name, text in _DATA["words"].items()}
CLASSES: dict[str, str] = _DATA["classes"]
OPTIONS: dict[str, str] = _DATA["options"]
OPPOSITES: dict[str, str] = _DATA["opposites"] | {b: a for a, b in _DATA["opposites"].items()}
ROLES: list[tuple[str, str]] = [(role, text) for role, texts in _DATA["roles"].items() for text in texts]

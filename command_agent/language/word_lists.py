"""Reading vocabulary.toml. That waits until a word is looked up, since most replays look up none."""

from functools import cache
from pathlib import Path

from command_agent.core.values import Json


@cache
def read_vocabulary() -> Json:
    import tomllib

    return tomllib.loads(Path(__file__).with_name("vocabulary.toml").read_text(encoding="utf-8"))


@cache
def word_set(name: str) -> frozenset[str]:
    return frozenset(word.replace("_", " ") for word in read_vocabulary()["sets"][name].split())

"""The planner's wording, which is kept in `prompts.toml`."""

import tomllib
from functools import cache
from pathlib import Path
from string import Template

from command_agent.core.values import Json


def prompt(key: str, /, **values: str) -> str:
    return Template(_texts()[key]).substitute(values).strip()


def in_sections(parts: dict[str, str]) -> str:
    """Each part that is not empty, under its heading."""
    headings = _texts()["sections"]
    ordered = sorted(parts, key=list(headings).index)
    return "\n\n".join(f"{headings[key]}\n{parts[key]}" for key in ordered if parts[key])


@cache
def _texts() -> Json:
    return tomllib.loads(Path(__file__).with_name("prompts.toml").read_text(encoding="utf-8"))

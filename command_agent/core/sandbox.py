"""Jinja2 restricted to JSON values, exact arithmetic and bounded work."""

from collections.abc import Mapping
from typing import Any


def variables_of(source: str) -> set[str]:
    raise NotImplementedError


def evaluate(source: str, variables: Mapping[str, Any]) -> Any:
    raise NotImplementedError


def render_template(source: str, variables: Mapping[str, Any]) -> str:
    raise NotImplementedError

"""What an expression reads of a variable, and the message when that is not there."""

from collections.abc import Mapping
from typing import Any

from command_agent.core.frozen import frozen


@frozen
class Reference:
    """One place where an expression reads a variable, as in `found.result[0].id | upper`.

    Attributes:
        keys: The constant keys and indexes that follow the variable.
        filter: The filter that is applied to that, `if` when only its truth counts, an empty text when it
            is the whole expression, and `other` for anything else.
    """

    variable: str
    keys: tuple[str | int, ...]
    filter: str


def describe_missing(owner: str, value: Any, key: Any) -> str:
    if owner == "secrets":
        return f"the secret {key} is not set. Set COMMAND_AGENT_SECRET_{key}."
    if isinstance(value, Mapping):
        return f"{owner} has no {key!r}. It has: {', '.join(map(str, list(value)[:20])) or 'nothing'}."
    kind = (
        f"a list of {len(value)}"
        if isinstance(value, list)
        else "null"
        if value is None
        else "a single value"
    )
    return f"{owner} is {kind}, so it has no {key!r}."

"""The JSON values that travel between steps."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from typing import Any

from command_agent.core.patterns import lazy_compile

Json = dict[str, Any]

_PLAIN_NUMBER = lazy_compile(r"\s*[-+]?(\d{1,300}(\.\d*)?|\.\d+)([eE][-+]?\d{1,2})?\s*", re.ASCII)


class Table(list[Json]):
    """Rows that know their columns, so that a table with no rows left still has a header.

    `decimal` is the mark that its file suggests for a column that leaves it open. `places` holds, for a
    column of totals, the decimal places of the column that was totalled.
    """

    def __init__(
        self,
        rows: Iterable[Json] = (),
        columns: Iterable[str] = (),
        decimal: str | None = None,
        places: dict[str, int] | None = None,
    ) -> None:
        super().__init__(rows)
        self.columns, self.decimal, self.places = list(columns), decimal, dict(places or {})


class Digits(str):
    """Text that looks like a number, from a file that tells the two apart. It is written as text again."""


def as_decimal(value: Any) -> Decimal | None:
    """A number, or text that is plainly one, as an exact decimal."""
    if isinstance(value, str):
        return Decimal(value) if _PLAIN_NUMBER.fullmatch(value) else None
    return Decimal(str(value)) if isinstance(value, int | float) and not isinstance(value, bool) else None


def as_json_number(number: Decimal) -> int | float:
    return int(number) if number.is_finite() and number == number.to_integral_value() else float(number)


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


_CONTAINERS = (dict, list, tuple)


def leaves(value: Any) -> Iterator[Any]:
    """Every scalar inside a value."""
    if isinstance(value, _CONTAINERS):
        for part in value.values() if isinstance(value, dict) else value:
            if isinstance(part, _CONTAINERS):
                yield from leaves(part)
            else:
                yield part
    else:
        yield value


def map_leaves(change: Callable[[Any], Any], value: Any, *, keys: bool = False) -> Any:
    if isinstance(value, dict):
        return {
            change(key) if keys else key: map_leaves(change, part, keys=keys) for key, part in value.items()
        }
    if isinstance(value, list | tuple):
        parts = [map_leaves(change, part, keys=keys) for part in value]
        return Table(parts, value.columns, value.decimal, value.places) if isinstance(value, Table) else parts
    return change(value)


def placed(into: Any, keys: list[str], value: Any) -> Json:
    """A copy of an object with the value at this path of keys."""
    holder = into if isinstance(into, dict) else {}
    return holder | {keys[0]: placed(holder.get(keys[0]), keys[1:], value) if keys[1:] else value}


def is_bulky(value: Any) -> bool:
    """Whether a value is too large to copy or search at every step."""
    if isinstance(value, dict):
        return any(map(is_bulky, value.values()))
    return isinstance(value, str | list) and len(value) > (500_000 if isinstance(value, str) else 5_000)


def abridge(value: Any, length: int = 200, items: int = 5) -> Any:
    """A value cut down for showing: the start of each long text and list, and how much is left."""
    if isinstance(value, str) and len(value) > length:
        return f"{value[:length]}… ({len(value):,} characters)"
    if isinstance(value, dict):
        return {key: abridge(part, length, items) for key, part in value.items()}
    if isinstance(value, list):
        rest = [f"… ({len(value):,} in all)"] if len(value) > items else []
        return [abridge(part, length, items) for part in value[:items]] + rest
    return value


def sha256(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()

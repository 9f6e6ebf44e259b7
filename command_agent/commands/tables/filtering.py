"""Keeping the rows whose cell passes a test."""

import operator
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from itertools import compress
from typing import Annotated, Any, Literal

from command_agent.commands.tables.numbers import NotNumbers, read_amount, read_numbers
from command_agent.commands.tables.ordering import read_dates
from command_agent.commands.tables.sheet import CountedRows, Sheet, cell_key, cell_keys, cell_text, is_blank
from command_agent.core.context import Context
from command_agent.core.dates import date_readings, parse_period
from command_agent.core.errors import Failed
from command_agent.core.functions import command
from command_agent.core.kinds import Column, Keywords, Rows
from command_agent.core.values import as_decimal

Operator = Literal[
    "=",
    "!=",
    ">",
    ">=",
    "<",
    "<=",
    "contains",
    "not contains",
    "starts with",
    "ends with",
    "in",
    "not in",
    "empty",
    "not empty",
]
# Two filters in a row keep the same rows whichever comes first, which recall makes use of.
RowsInAnyOrder = Annotated[Rows, Keywords({"x-any-order": True})]
Value = Annotated[str | float | bool | list[Any] | None, Keywords({"format": "cell"})]

_OPPOSITES = {"!=": "=", "not contains": "contains", "not in": "in", "not empty": "empty"}
_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
}
_TEXT_TESTS: dict[str, Callable[[str, str], bool]] = {
    "contains": operator.contains,
    "starts with": str.startswith,
    "ends with": str.endswith,
}
_CODE = re.compile(r"\s*0\d")


@command(name="table.filter", effect="read", pure=True)
def filter_rows(
    context: Context, rows: RowsInAnyOrder, column: Column, op: Operator = "=", value: Value = None
) -> CountedRows:
    """Keep and count the rows whose cell passes a test, ignoring case.

    Args:
        value: Text, number, date or period (= last week); a list for `in`
    """
    sheet = Sheet.of(rows)
    hits = _test(sheet, sheet.column(column), _OPPOSITES.get(op, op), value, context.now.date())
    return sheet.having(compress(sheet, map(operator.not_, hits) if op in _OPPOSITES else hits)).counted()


def _test(sheet: Sheet, column: str, op: str, value: Any, today: date) -> list[bool]:
    cells = sheet.cells(column)
    if op == "empty":
        return list(map(is_blank, cells))
    if value is None:
        raise Failed("The test needs a `value`. To find blank cells, use the op 'empty'.")
    if op == "in":
        choices = value if isinstance(value, list) else cell_text(value).split(",")
        return _among(cells, column, choices, sheet.decimal, today)
    if isinstance(value, list):
        raise Failed("Only the ops 'in' and 'not in' take a list. Give one value.")
    if op == "=":
        return _among(cells, column, [value], sheet.decimal, today)
    if op in _TEXT_TESTS:
        wanted = cell_key(value)
        return [_TEXT_TESTS[op](key, wanted) for key in cell_keys(cells)]
    return _compare(cells, column, op, value, sheet.decimal, today)


def _compare(
    cells: list[Any], column: str, op: str, value: Any, decimal: str | None, today: date
) -> list[bool]:
    passes = _COMPARISONS[op]
    period = _period(value, today)
    if period and (dates := read_dates(cells, column)) is not None:
        edge = period[op in (">", "<=")]
        return [day is not None and passes(day, edge) for day in dates]
    if (limit := _number(value)) is not None:
        return [
            number is not None and passes(number, limit) for number in read_numbers(cells, column, decimal)
        ]
    if period:
        raise Failed(f"The column {column!r} does not hold dates, so it cannot be compared with {value!r}.")
    raise Failed(f"{value!r} is not a clear number or date. Write it like 1234.5 or {today}.")


def _among(cells: list[Any], column: str, choices: list[Any], decimal: str | None, today: date) -> list[bool]:
    """Whether each cell is one of the choices: as text, or as a number or date spelled another way."""
    keys = set(map(cell_key, choices))
    hits = [key in keys for key in cell_keys(cells)]
    if numbers := {_number(choice) for choice in choices if not _CODE.match(cell_text(choice))} - {None}:
        values = _numbers_among_text(cells, column, decimal)
        hits = [hit or number in numbers for hit, number in zip(hits, values, strict=True)]
    periods = [_period(choice, today) for choice in choices]
    if (any(periods) or not any(hits)) and (dates := read_dates(cells, column)) and any(dates):
        for choice, period in zip(choices, periods, strict=True):
            if period is None and not is_blank(choice):
                raise Failed(
                    f"{choice!r} is not a clear date or period. Write it like {today} or March 2024."
                )
        days = {day for day in set(dates) if day and any(a <= day <= b for a, b in filter(None, periods))}
        hits = [hit or day in days for hit, day in zip(hits, dates, strict=True)]
    return hits


def _numbers_among_text(cells: list[Any], column: str, decimal: str | None) -> list[Decimal | None]:
    """Equality can pass over cells that are no numbers, and over codes: 007 is not 7."""
    cells = [None if isinstance(cell, str) and _CODE.match(cell) else cell for cell in cells]
    with suppress(NotNumbers):
        return read_numbers(cells, column, decimal)
    return list(map(as_decimal, cells))


def _number(value: Any) -> Decimal | None:
    """A value as the user typed it, in English: 1,200 is twelve hundred."""
    if (plain := as_decimal(value)) is not None:
        return plain
    return next(iter(read_amount(cell_text(value)).readings.values()), None)


def _period(value: Any, today: date) -> tuple[datetime, datetime] | None:
    """The first and last moment that a value names: one and the same if it has a time of day."""
    text = cell_text(value)
    if ":" in text and len(moments := set(date_readings(text).values())) == 1:
        return min(moments), max(moments)
    days = parse_period(text, today)
    return days and (datetime.combine(days[0], time.min), datetime.combine(days[1], time.max))

"""Keeping the rows whose cell passes a test."""

import operator
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import compress
from typing import Annotated, Any, Literal

from command_agent.commands.tables.dates import cell_dates, in_utc, not_a_date, read_dates, utc_offset
from command_agent.commands.tables.frame import (
    Assume,
    CountedRows,
    Frame,
    cell_key,
    cell_keys,
    cell_text,
    cell_texts,
    is_blank,
)
from command_agent.commands.tables.keys import are_distinct_ids, case_matters
from command_agent.commands.tables.numbers import NotNumbers, column_numbers, read_amount
from command_agent.core.context import Context
from command_agent.core.dates import date_readings, parse_period
from command_agent.core.errors import Failed
from command_agent.core.functions import command
from command_agent.core.kinds import Column, Keywords, Rows
from command_agent.core.patterns import lazy_compile
from command_agent.core.values import Json, as_decimal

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
_CODE = lazy_compile(r"\s*0\d")


@command(name="table.filter", effect="read", pure=True)
def filter_rows(
    context: Context,
    rows: RowsInAnyOrder,
    column: Column,
    op: Operator = "=",
    value: Value = None,
    drop: bool = False,
    assume: Assume | None = None,
) -> CountedRows:
    """Keep and count the rows whose cell passes a test, ignoring case.

    Args:
        value: Text, number, date or period (= last week); a list for `in`
        drop: Remove them instead
    """
    table = Frame.of(rows, assume)
    hits = _test(table, table.column(column), _OPPOSITES.get(op, op), value, context.now.date())
    inverted = (op in _OPPOSITES) != drop
    return table.with_rows(compress(table, map(operator.not_, hits) if inverted else hits)).counted()


def blanks_dropped(arguments: Json) -> int:
    """How many rows a call of table.filter lost only because a blank cell passes no comparison."""
    if arguments.get("op") not in _COMPARISONS or arguments.get("drop"):
        return 0
    return count_blanks(Frame.of(arguments["rows"]), arguments["column"])


def count_blanks(table: Frame, name: str) -> int:
    return sum(map(is_blank, table.cells(column))) if (column := table.find(name)) else 0


def _test(table: Frame, column: str, op: str, value: Any, today: date) -> list[bool]:
    if op == "empty":
        return list(map(is_blank, table.cells(column)))
    if value is None:
        raise Failed("The test needs a `value`. To find blank cells, use the op 'empty'.")
    if op == "in":
        return _among(table, column, value if isinstance(value, list) else cell_text(value).split(","), today)
    if isinstance(value, list):
        raise Failed("Only the ops 'in' and 'not in' take a list. Give one value.")
    if op == "=":
        return _among(table, column, [value], today)
    if op in _TEXT_TESTS:
        wanted = cell_key(value)
        return [_TEXT_TESTS[op](key, wanted) for key in cell_keys(table.cells(column))]
    return _compare(table, column, op, value, today)


def _compare(table: Frame, column: str, op: str, value: Any, today: date) -> list[bool]:
    passes, period, limit = _COMPARISONS[op], _period(value, today), _number(value)
    if period and (dates := _dates_beside(value, table, column)) is not None:
        edge = period[op in (">", "<=")]
        return [day is not None and passes(day, edge) for day in dates]
    if limit is not None:
        return [number is not None and passes(number, limit) for number in column_numbers(table, column)]
    if period:
        texts = cell_texts(table.cells(column))
        raise not_a_date(texts, next(text for text in texts if text.strip() and not cell_dates(text)), column)
    raise Failed(f"{value!r} is not a clear number or date. Write it like 1234.5 or {today}.")


def _dates_beside(value: Any, table: Frame, column: str) -> list[datetime | None] | None:
    """The column's dates for comparing with a value: in UTC if the value has a time zone, else as written."""
    dates = read_dates(table, column, compact=_number(value) is None)
    if dates is None or utc_offset(cell_text(value)) is None:
        return dates
    return in_utc(dates, table.cells(column), column, required=True)


def _among(table: Frame, column: str, choices: list[Any], today: date) -> list[bool]:
    """Whether each cell is one of the choices: as text, or as a number or date spelled another way."""
    hits = _same_text(table, column, choices)
    if numbers := {_number(choice) for choice in choices if not _CODE.match(cell_text(choice))} - {None}:
        values = _numbers_among_text(table, column)
        hits = [hit or number in numbers for hit, number in zip(hits, values, strict=True)]
    periods = [_period(choice, today) for choice in choices]
    dated = next(compress(choices, periods), 0)
    if (any(periods) or not any(hits)) and (dates := _dates_beside(dated, table, column)) and any(dates):
        for choice, period in zip(choices, periods, strict=True):
            if period is None and not is_blank(choice):
                raise Failed(
                    f"{choice!r} is not a clear date or period. Write it like {today} or March 2024."
                )
        days = {day for day in set(dates) if day and any(a <= day <= b for a, b in filter(None, periods))}
        hits = [hit or day in days for hit, day in zip(hits, dates, strict=True)]
    return hits


def _same_text(table: Frame, column: str, choices: list[Any]) -> list[bool]:
    """Whether each cell equals a choice. b105 finds B105, unless the column tells such ids apart."""
    cells, typed = table.cells(column), {cell_key(choice): cell_text(choice).strip() for choice in choices}
    keys = cell_keys(cells)
    hits = [key in typed for key in keys]
    found, stated = list(compress(cells, hits)), table.assumed.get(column)
    texts = {cell for cell in found if isinstance(cell, str)}
    if case_matters(found, list(compress(keys, hits)), column, stated) or (
        stated != "ignore case" and any(are_distinct_ids({t.strip(), typed[cell_key(t)]}) for t in texts)
    ):
        exact = {cell_text(choice).strip() for choice in choices}
        return [hit and cell_text(cell).strip() in exact for hit, cell in zip(hits, cells, strict=True)]
    return hits


def _numbers_among_text(table: Frame, column: str) -> list[Decimal | None]:
    """The cells' numbers for an equality test. None for text, and for codes: 007 is not 7."""
    cells = [None if isinstance(cell, str) and _CODE.match(cell) else cell for cell in table.cells(column)]
    with suppress(NotNumbers):
        return column_numbers(table, column, cells)
    return list(map(as_decimal, cells))


def _number(value: Any) -> Decimal | None:
    """The number that the user typed, read as English: 1,200 is twelve hundred."""
    if (plain := as_decimal(value)) is not None:
        return plain
    return next(iter(read_amount(cell_text(value)).readings.values()), None)


def _period(value: Any, today: date) -> tuple[datetime, datetime] | None:
    """The first and last moment that a value names: one and the same if it has a time of day."""
    text = cell_text(value)
    if ":" in text and len(moments := set(date_readings(text).values())) == 1:
        moment = moments.pop() - (utc_offset(text) or timedelta())
        return moment, moment
    days = parse_period(text, today)
    return days and (datetime.combine(days[0], time.min), datetime.combine(days[1], time.max))

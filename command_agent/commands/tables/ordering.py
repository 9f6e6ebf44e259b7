"""A column's cells as dates, and in order."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from command_agent.commands.tables.numbers import NotNumbers, read_amount, read_numbers
from command_agent.commands.tables.sheet import cell_texts, how_to_set, name_cell
from command_agent.commands.text import alphabetical
from command_agent.core.dates import DateOrder, date_readings
from command_agent.core.errors import Failed

Readings = dict[str, dict[DateOrder, datetime]]


def read_dates(cells: list[Any], column: str | None) -> list[datetime | None] | None:
    """Each cell's date, None for a blank one; or None altogether if the column is not one of dates."""
    texts = cell_texts(cells)
    filled = [text for text in dict.fromkeys(texts) if text.strip()]
    sample = filled[:20]
    if 2 * sum(bool(date_readings(text)) for text in sample) < len(sample):
        return None
    readings: Readings = {}
    for text in filled:
        readings[text] = date_readings(text)
        if not readings[text]:
            fix = "Correct that cell, or filter its row out first."
            raise Failed(f"{name_cell(texts, text, column)}, which is not a date. {fix}")
    order = _date_order(readings, texts, column)
    return [readings[text][order] if text in readings else None for text in texts]


def _date_order(readings: Readings, texts: list[str], column: str | None) -> DateOrder:
    shown = {next(iter(orders)): text for text, orders in reversed(readings.items()) if len(orders) == 1}
    if len(shown) > 1:
        raise Failed(
            f"{name_cell(texts, shown['day first'], column)}, with the day first, but "
            f"{shown['month first']!r} has the month first. Write them all the same way."
        )
    if shown:
        return next(iter(shown))
    for text, orders in readings.items():
        # Nobody puts the month first in a date with dots.
        if orders["day first"] != orders["month first"] and text.count(".") < 2:
            raise Failed(
                f"{name_cell(texts, text, column)}, which could be {orders['day first'].date()} or "
                f"{orders['month first'].date()}. Write the dates in the file year first, like those. "
                + how_to_set("`date_order: day first` or `date_order: month first`")
            )
    return "day first"


def sorted_positions(
    cells: list[Any], descending: bool, column: str | None = None, decimal: str | None = None
) -> list[int]:
    """The cells' positions in sorted order, blanks last. With no `column` they are the lines of a text."""
    keys = _sort_keys(cells, column, decimal)
    filled = [position for position, key in enumerate(keys) if key is not None]
    blank = [position for position, key in enumerate(keys) if key is None]
    return sorted(filled, key=keys.__getitem__, reverse=descending) + blank


def _sort_keys(cells: list[Any], column: str | None, decimal: str | None) -> Sequence[Any]:
    texts = cell_texts(cells)
    try:
        return read_numbers(cells, column, "." if column is None else decimal)
    except NotNumbers:
        if column is not None and _mostly_amounts(texts):
            raise
    except Failed:
        if column is not None:
            raise
    if column is not None and (dates := read_dates(cells, column)) is not None:
        return dates
    return [alphabetical(text) if text.strip() else None for text in texts]


def _mostly_amounts(texts: list[str]) -> bool:
    """Whether sorting as text would put 9 after 10 because of a few stray cells."""
    numeric = [text for text in texts[:1000] if read_amount(text).readings]
    return (
        2 * len(numeric) > sum(bool(text.strip()) for text in texts[:1000])
        and len(set(map(len, numeric))) > 1
    )

"""Applying what the arguments of `table.read` state about a file that is ambiguous."""

from typing import Any

from command_agent.commands.tables.frame import Frame, cell_texts
from command_agent.commands.tables.numbers import UnclearMark, read_numbers
from command_agent.core.dates import DateOrder, date_readings
from command_agent.core.errors import Failed
from command_agent.core.values import as_json_number


def with_stated_formats(table: Frame, decimal: str | None, date_order: DateOrder | None) -> Frame:
    """Rewrite the cells that depend on the decimal mark or the date order, so that they no longer do."""
    for column in table.columns if decimal or date_order else ():
        cells = table.cells(column)
        stated = _stated_numbers(cells, column, decimal) or _stated_dates(cells, date_order)
        for row, cell in zip(table, stated, strict=False):
            row[column] = cell
    return table


def _stated_numbers(cells: list[Any], column: str, decimal: str | None) -> list[Any]:
    """An ambiguous column as numbers, so that every later step reads it the same way. Else nothing."""
    try:
        read_numbers(cells, column)
    except UnclearMark:
        if decimal:
            numbers = zip(cells, read_numbers(cells, column, stated=decimal), strict=True)
            return [cell if number is None else as_json_number(number) for cell, number in numbers]
    except Failed:
        pass
    return []


def _stated_dates(cells: list[Any], order: DateOrder | None) -> list[Any]:
    """The column with every date that depends on the order in ISO form."""
    if order is None:
        return []
    texts, rewritten = cell_texts(cells), {}
    for text in set(texts):
        readings = date_readings(text)
        if order in readings and not text.strip()[:4].isdigit():
            rewritten[text] = readings[order].isoformat(" ").removesuffix(" 00:00:00")
    return [rewritten.get(text, cell) for text, cell in zip(texts, cells, strict=True)]

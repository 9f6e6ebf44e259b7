"""The XML of a new sheet: a bold, frozen header, fitted columns, and real numbers and dates."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from command_agent.commands.tables.dates import read_dates
from command_agent.commands.tables.frame import Frame, cell_text, is_blank
from command_agent.commands.tables.json_text import number_columns
from command_agent.commands.tables.numbers import column_numbers
from command_agent.commands.tables.workbook.cells import Cells
from command_agent.commands.tables.workbook.package import MAIN
from command_agent.commands.tables.workbook.references import LAST_COLUMN, LAST_ROW, Area, letters
from command_agent.core.errors import Failed
from command_agent.core.values import as_json_number

_NARROWEST, _WIDEST = 9, 60
_MONEY = re.compile(r"-?(0|[1-9][\d.,]{0,12})[.,]\d\d")
_DAY = re.compile(r"\w{1,9}[ ./-]\w{1,9},?[ ./-]\d{4}")
_FROZEN = (
    '<sheetViews><sheetView workbookViewId="0">'
    '<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews>'
)
_FIT_TO_PAGE = '<sheetPr><pageSetUpPr fitToPage="1"/></sheetPr>'


def sheet_xml(cells: Cells, table: Frame) -> str:
    check_fits(len(table) + 1, len(table.columns))
    table = _with_values(table)
    numeric, columns, widths = number_columns(table), [], []
    for number, name in enumerate(table.columns, 1):
        values, letter, as_number = table.cells(name), letters(number), name in numeric
        style = cells.variant(0, _number_format(table, name))
        side = "right" if as_number or _are_numbers(values) else "left"
        heading = cells.xml(f"{letter}1", name, cells.variant(0, heading=side), as_text=True)
        body = (cells.xml(f"{letter}{row}", value, style, as_number) for row, value in enumerate(values, 2))
        columns.append([heading, *body])
        width = fitted_width([name, *table.texts(name)])
        widths.append(f'<col min="{number}" max="{number}" width="{width}" customWidth="1"/>')
    rows = (f'<row r="{n}">{"".join(row)}</row>' for n, row in enumerate(zip(*columns, strict=True), 1))
    fitted = f"<cols>{''.join(widths)}</cols>" if widths else ""
    extent = Area(1, 1, max(len(columns), 1), len(table) + 1)
    return (
        f'<worksheet xmlns="{MAIN}">{_FIT_TO_PAGE}<dimension ref="{extent}"/>{_FROZEN}'
        f'{fitted}<sheetData>{"".join(rows)}</sheetData><pageSetup fitToHeight="0"/></worksheet>'
    )


def fitted_width(values: Iterable[Any]) -> int:
    """A column's width in characters, with room for bold and for wide letters, as in Chinese."""
    texts = set(map(cell_text, values))
    longest = max((len(t) + (0 if t.isascii() else sum(c >= "\u2e80" for c in t)) for t in texts), default=0)
    return min(max(longest + 3, _NARROWEST), _WIDEST)


def check_fits(rows: int, columns: int) -> None:
    if rows > LAST_ROW or columns > LAST_COLUMN:
        raise Failed(
            f"A worksheet holds {LAST_ROW:,} rows of {LAST_COLUMN:,} columns, and this would be "
            f"{rows:,} of {columns:,}. Write a .csv."
        )


def _with_values(table: Frame) -> Frame:
    """The table with money (1,200.50) and days (5 Mar 2024) as values, where they have one reading."""
    values: dict[str, list[Any]] = {}
    places = dict(table.places)
    for name in table.columns:
        texts = [cell for cell in table.cells(name) if not is_blank(cell)]
        if not texts or not all(type(text) is str for text in texts):
            continue
        with suppress(Failed):
            if all(map(_MONEY.fullmatch, texts)):
                values[name] = [n if n is None else as_json_number(n) for n in column_numbers(table, name)]
                places[name] = 2
            elif all(map(_DAY.fullmatch, texts)) and (days := read_dates(table, name)):
                values[name] = [day and day.date().isoformat() for day in days]
    rows = (row | {name: cells[n] for name, cells in values.items()} for n, row in enumerate(table))
    return Frame(rows, table.columns, table.decimal, places) if values else table


def _are_numbers(values: list[Any]) -> bool:
    kinds = {type(value) for value in values if value not in (None, "")}
    return bool(kinds) and kinds <= {int, float}


def _number_format(table: Frame, name: str) -> str | None:
    """The format that gives a column's amounts the same places: 12.5 beside 7.25 is 12.50."""
    values = table.cells(name)
    fractions = {len(repr(value).partition(".")[2]) for value in values if isinstance(value, float)}
    places = max([table.places.get(name, 0), *fractions])
    scientific = any(isinstance(value, float) and "e" in repr(value) for value in values)
    return "0." + "0" * places if _are_numbers(values) and 0 < places <= 4 and not scientific else None

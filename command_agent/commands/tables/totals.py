"""Keeping the totals of a text table true when its rows are edited."""

import re
from bisect import bisect
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from command_agent.commands.tables.frame import Frame, cell_text
from command_agent.commands.tables.grid import kind
from command_agent.commands.tables.layout import FoundTable
from command_agent.commands.tables.matching import arrange, match_columns, match_rows
from command_agent.commands.tables.numbers import read_amount
from command_agent.core.patterns import lazy_compile
from command_agent.core.values import as_decimal, as_json_number

_DIGITS = lazy_compile(r"\d(?:[\d.,'\s]*\d)?")


def changed_totals(found: FoundTable, new: Frame) -> Iterator[tuple[int, str, Any]]:
    """The line, column and new cell of each total whose column changed. The cell is None if it was no sum."""
    if not found.totals:
        return
    lines = list(arrange(found, max(found.totals) + 1, match_rows(found.table, new)))
    ends = [(0, 0)]  # how many old rows and new rows stand above each total
    for passed, at in enumerate(sorted(found.totals)):
        place = lines.index((at, False))
        ends.append((bisect(found.rows, at), sum(is_row for _, is_row in lines[:place])))
        for name, was in match_columns(found.table, new).items():
            old, cells, total = found.table.cells(was), new.cells(name), found.totals[at][was]
            # It sums up its own section, or else all rows above it.
            spans = [(old[a : ends[-1][0]], cells[b : ends[-1][1]]) for a, b in (ends[passed], ends[0])]
            if kind(total) == "number" and (cell := _new_total(total, spans)) != total:
                yield at, name, cell


def _new_total(total: Any, spans: list[tuple[list[Any], list[Any]]]) -> Any:
    """A total for the changed cells. It stays if their sum does, and is None if it was no sum."""
    for before, after in spans:
        for mark, value in read_amount(cell_text(total)).readings.items():
            if _sum(before, mark) == value:
                now = _sum(after, mark)
                return total if now == value else None if now is None else _spelled(now, total, mark)
    before, after = spans[-1]
    return total if all(_sum(before, mark) == _sum(after, mark) for mark in ".,") else None


def _sum(cells: list[Any], mark: str) -> Decimal | None:
    """The cells' sum, skipping text as a spreadsheet does. None if a number has another decimal mark."""
    total = Decimal()
    for cell in cells:
        readings = read_amount(cell).readings if isinstance(cell, str) else {mark: as_decimal(cell)}
        if readings and mark not in readings:
            return None
        total += readings.get(mark) or 0
    return total


def _spelled(number: Decimal, like: Any, mark: str) -> Any:
    """The number with another cell's marks, decimal places and currency. None if they cannot show it."""
    if not isinstance(like, str):
        return as_json_number(number)
    digits = _DIGITS.findall(like)[0]
    whole, _, fraction = digits.partition(mark)
    places = max(len(fraction), len(f"{number.normalize():f}".partition(".")[2]))
    marks = {ord(","): re.sub(r"\d", "", whole)[:1], ord("."): mark}
    text = like.replace(digits, f"{abs(number):,.{places}f}".translate(marks), 1)
    signed = (text, f"-{text}", text.replace("-", ""))
    return next((cell for cell in signed if read_amount(cell).readings.get(mark) == number), None)

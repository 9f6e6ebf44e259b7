"""Sort keys for a column's cells and a text's lines: numbers, dates or text."""

from collections.abc import Sequence
from typing import Any

from command_agent.commands.lines import alphabetical
from command_agent.commands.tables.dates import in_utc, read_dates
from command_agent.commands.tables.frame import Frame, cell_text, cell_texts
from command_agent.commands.tables.numbers import NotNumbers, column_numbers, read_amount, read_numbers
from command_agent.core.errors import Failed


def sorted_positions(keys: Sequence[Any], descending: bool) -> list[int]:
    """The keys' positions in sorted order, with None last."""
    filled = [position for position, key in enumerate(keys) if key is not None]
    blank = [position for position, key in enumerate(keys) if key is None]
    return sorted(filled, key=keys.__getitem__, reverse=descending) + blank


def line_order(lines: list[str]) -> Sequence[Any]:
    """A sort key for each line of a text."""
    try:
        return read_numbers(lines, stated=".")
    except Failed:
        return _alphabetical(lines)


def column_order(table: Frame, column: str) -> Sequence[Any]:
    """A sort key for each cell."""
    cells = table.cells(column)
    try:
        return column_numbers(table, column)
    except NotNumbers:
        if _mostly_amounts(cell_texts(cells[:1000])):
            raise
    dates = read_dates(table, column)
    return _alphabetical(cells) if dates is None else in_utc(dates, cells, column)


def _alphabetical(cells: list[Any]) -> list[tuple[str, str] | None]:
    return [alphabetical(text) if text.strip() else None for text in map(cell_text, cells)]


def _mostly_amounts(texts: list[str]) -> bool:
    """Whether sorting as text would put 9 after 10 because of a few stray cells."""
    numeric = [text for text in texts if read_amount(text).readings]
    return 2 * len(numeric) > sum(bool(text.strip()) for text in texts) and len(set(map(len, numeric))) > 1

"""Finding the table in a grid of cells: its header, and what around it is not data."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import chain, islice
from typing import Any

from command_agent.commands.tables.numbers import read_amount, read_numbers
from command_agent.commands.tables.sheet import Sheet, cell_key, cell_text, free_name, is_blank
from command_agent.core.dates import date_readings
from command_agent.core.errors import Failed
from command_agent.core.values import Json, abridge

Line = Sequence[Any]

MAX_CELLS = 20_000_000
MAX_COLUMNS = 16_384
SAMPLE_LINES = 60

_TOTAL = re.compile(r"((grand|sub) ?)?(totals?|totaal|totale|sum|summe|gesamt):?")


def tabulate(grid: Iterable[Line], notes: list[str], limit: int | None = None) -> Sheet:
    """The table in a grid. Whatever is left out, but for blank rows, is described in `notes`."""
    lines = iter(grid)
    start = _sample(lines)
    if not any(map(_filled, start)):
        return Sheet()
    at = _header_position(start)
    if above := [line for line in start[:at] if _filled(line)]:
        notes.append(f"left out {len(above)} line(s) above the header, from {_quote(above[0])}")
    header = start[at]
    if _is_data(header, next((line for line in start[at + 1 :] if _filled(line)), [])):
        notes.append("has no header, so its columns are column_1, column_2 and so on")
        header, at = [""] * len(header), at - 1
    names = _names(header)
    body = islice(chain(start[at + 1 :], lines), limit and limit + SAMPLE_LINES)
    sheet, last_gap = _rows(body, header, names, at + 2)
    _drop_footer(sheet, last_gap, notes)
    for name, cell in zip(names, header, strict=True):
        if is_blank(cell) and all(map(is_blank, sheet.cells(name))):
            sheet.columns.remove(name)
            for row in sheet:
                del row[name]
    return sheet


def check_size(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise Failed(
            f"The table is over the limit of {MAX_CELLS:,} cells or {MAX_COLUMNS:,} columns. Split it up."
        )


def _sample(lines: Iterator[Line]) -> list[Line]:
    start, filled = [], 0
    for line in lines:
        start.append(line)
        check_size(len(start), len(line) or 1)
        if (filled := filled + bool(_filled(line))) == SAMPLE_LINES:
            break
    return start


def _filled(line: Line) -> list[Any]:
    return [cell for cell in line if not is_blank(cell)]


def _quote(line: Line) -> str:
    return repr(abridge(" ".join(map(cell_text, _filled(line))), 60))


def _kind(cell: Any) -> str:
    text = cell_text(cell)
    return "number" if read_amount(text).readings else "date" if date_readings(text) else "text"


def _is_labels(line: Line) -> bool:
    return all(_kind(cell) == "text" for cell in _filled(line))


def _header_position(lines: list[Line]) -> int:
    """The first line as full as the table's usual one. Titles and account details have fewer cells."""
    widths = [len(_filled(line)) for line in lines]
    for position, line in enumerate(lines):
        if widths[position] == 2 and [cell_text(c).strip().endswith(":") for c in _filled(line)] == [
            True,
            False,
        ]:
            widths[position] = 1  # as in "Account:", "1234"
    usual = max((width * times, width) for width, times in Counter(widths).items())[1]
    first = next(position for position, width in enumerate(widths) if width >= usual)
    # A long block of account details can outnumber the rows of the table that follows it.
    for position in range(first + 1, len(lines) - 1 if widths[first] <= 2 else 0):
        if widths[position] > 2:
            return position if not widths[position - 1] and _is_labels(lines[position]) else first
    before = max((position for position in range(first) if widths[position]), default=None)
    if before is not None and _is_gappy_header(lines[before], lines[first], adjacent=before == first - 1):
        return before
    return first


def _is_gappy_header(line: Line, below: Line, adjacent: bool) -> bool:
    """Whether a line is the header, though it leaves some columns unnamed."""
    width, full = len(_filled(line)), len(_filled(below))
    if not _is_labels(below):
        return _is_labels(line) and 2 * width >= full and not _is_years(below)
    return adjacent and width == full - 1 > 1 and _is_labels(line)


def _is_years(line: Line) -> bool:
    return all(
        re.fullmatch(r"(19|20)\d\d", cell_text(c).strip()) for c in _filled(line) if _kind(c) != "text"
    )


def _is_data(line: Line, below: Line) -> bool:
    """Whether the would-be header is a row like the next. Whole numbers, such as years, may be names."""
    kinds = list(map(_kind, line))
    fraction = any(
        kind == "number" and re.search("[.,]", cell_text(c)) for kind, c in zip(kinds, line, strict=True)
    )
    return (fraction or "date" in kinds) and kinds == list(map(_kind, below))


def _names(header: Line) -> list[str]:
    taken: set[str] = set()
    tidy = (" ".join(cell_text(cell).replace("\ufeff", "").split()) for cell in header)
    return [free_name(name or f"column_{number}", taken) for number, name in enumerate(tidy, 1)]


def _rows(lines: Iterable[Line], header: Line, names: list[str], first_number: int) -> tuple[Sheet, int]:
    """The rows, and how many came before the last blank line that more rows followed."""
    sheet, width, gaps = Sheet([], names), len(names), [0]
    add, last_number = sheet.append, first_number + MAX_CELLS // width
    for number, line in enumerate(lines, first_number):
        if len(line) != width or is_blank(line[0]) or line == header or number > last_number:
            check_size(number - first_number, width)
            if not (filled := _filled(line)):
                gaps.append(len(sheet))
            if not filled or (width > 1 and line == header):
                continue
            if _filled(line[width:]):
                raise Failed(
                    f"Line {number} has more cells than the header's {width}: {_quote(line)}. "
                    "Put quotes around a cell that holds the separator, or name the extra column."
                )
            line = [*line, *[""] * (width - len(line))]
        add(dict(zip(names, line)))  # noqa: B905 - the lengths are checked above, and a keyword slows the call
    return sheet, max(gap for gap in gaps if gap < len(sheet) or not gap)


def _drop_footer(sheet: Sheet, last_gap: int, notes: list[str]) -> None:
    if last_gap and len(sheet.columns) > 1 and all(map(_is_remark, islice(sheet, last_gap, None))):
        notes.append(f"left out the remark below the table, {_quote(list(sheet[last_gap].values()))}")
        del sheet[last_gap:]
    last = list(sheet[-1].values()) if len(sheet) > 1 else []
    labels = [cell for cell in _filled(last) if _kind(cell) != "number"]
    if len(labels) == 1 and _TOTAL.fullmatch(cell_key(labels[0])):
        if any(_adds_up(sheet, column) for column in sheet.columns):
            notes.append(f"left out the row of totals, {_quote(last)}")
            sheet.pop()
        else:
            notes.append(
                f"ends with {_quote(last)}, which is not the sum of the rows above, so it counts as a row"
            )


def _is_remark(row: Json) -> bool:
    first, *rest = row.values()
    return not _filled(rest) and " " in cell_text(first).strip() and _kind(first) == "text"


def _adds_up(sheet: Sheet, column: str) -> bool:
    with suppress(Failed):
        *numbers, total = read_numbers(sheet.cells(column), column)
        return total is not None and abs(sum(filter(None, numbers)) - total) <= Decimal("0.01")
    return False

"""Finding the table in a grid of cells: its header, and what around it is not data."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice

from command_agent.commands.tables.footer import drop_footer
from command_agent.commands.tables.header import find_header
from command_agent.commands.tables.lines import SAMPLE_LINES, Line, filled, is_names, quote
from command_agent.commands.tables.sheet import Sheet, cell_text, free_name, is_blank
from command_agent.core.errors import Failed

MAX_CELLS = 20_000_000
MAX_COLUMNS = 16_384


def tabulate(grid: Iterable[Line], notes: list[str], limit: int | None = None) -> Sheet:
    """The table in a grid. Whatever is left out, but for blank rows, is described in `notes`."""
    lines = iter(grid)
    start = _sample(lines)
    if not any(map(filled, start)):
        return Sheet()
    at, named = find_header(start, notes)
    header = start[at]
    if not named:
        header, at = [""] * len(header), at - 1
    names = _names(header)
    body = islice(chain(start[at + 1 :], lines), limit and limit + SAMPLE_LINES)
    sheet, gaps = _rows(body, header, names, at + 2)
    drop_footer(sheet, gaps, notes)
    if len(names) == 1 and header[0] in sheet.cells(names[0]):
        notes.append(f"has {quote(header)} again further down, and counts it as a row")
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
    start, count = [], 0
    for line in lines:
        start.append(line)
        check_size(len(start), len(line) or 1)
        if (count := count + bool(filled(line))) == SAMPLE_LINES:
            break
    return start


def _names(header: Line) -> list[str]:
    taken: set[str] = set()
    tidy = (" ".join(cell_text(cell).replace("\ufeff", "").split()) for cell in header)
    return [free_name(name or f"column_{number}", taken) for number, name in enumerate(tidy, 1)]


def _rows(
    lines: Iterable[Line], header: Line, names: list[str], first_number: int
) -> tuple[Sheet, list[int]]:
    """The rows, and how many came before each blank line."""
    sheet, width, gaps = Sheet([], names), len(names), []
    add, last_number = sheet.append, first_number + MAX_CELLS // width
    for number, line in enumerate(lines, first_number):
        if len(line) != width or is_blank(line[0]) or line == header or number > last_number:
            check_size(number - first_number, width)
            if not (cells := filled(line)):
                gaps.append(len(sheet))
            if not cells or (width > 1 and line == header):
                continue
            if filled(line[width:]):
                raise _too_wide(number, line, header)
            line = [*line, *[""] * (width - len(line))]
        add(dict(zip(names, line)))  # noqa: B905 - the lengths are checked above, and a keyword slows the call
    return sheet, gaps


def _too_wide(number: int, line: Line, header: Line) -> Failed:
    message = (
        f"Line {number} has more cells than the header's {len(header)}: {quote(line)}. "
        "Put quotes around a cell that holds the separator, or name the extra column."
    )
    if filled(header) and is_names(line):
        message += f" If that line is the header, and not {quote(header)}, delete the lines above it."
    return Failed(message)

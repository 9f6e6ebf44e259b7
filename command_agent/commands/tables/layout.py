"""Finding the table in a grid of cells: its header, its rows, and what around them is not data."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain, islice

from command_agent.commands.tables.footer import find_non_rows, label_of
from command_agent.commands.tables.frame import MAX_CELLS, Frame, cell_text, check_size, free_name, is_blank
from command_agent.commands.tables.grid import SAMPLE_LINES, Line, filled, is_names, quote
from command_agent.commands.tables.header import find_header
from command_agent.core.errors import Ambiguous, Failed
from command_agent.core.frozen import frozen
from command_agent.core.values import Json


@frozen
class Hints:
    """What the person has said about a file's layout.

    Attributes:
        header_row: The header's line, counted from 1. With 0 there is none.
        leave_out: For the label of a line that may be a total or a remark, whether it is one.
        ask: Whether a doubt raises `Ambiguous`. If not, the first line is the header, and others are rows.
    """

    header_row: int | None = None
    leave_out: Mapping[str, bool] = field(default_factory=dict)
    ask: bool = True

    @classmethod
    def of_read(cls, arguments: Json) -> "Hints":
        """The hints with which to find the same table again as a call of `table.read` did."""
        return cls(arguments.get("header_row"), arguments.get("leave_out") or {}, ask=False)


@dataclass
class FoundTable:
    """A table, and where it lies in its grid. Lines and columns are counted from 0.

    Attributes:
        totals: The totals and balances that were left out, by their lines.
        side_notes: The rows' lines that have a note beside the table.
    """

    table: Frame
    header: int | None = None
    columns: dict[str, int] = field(default_factory=dict)
    rows: list[int] = field(default_factory=list)
    totals: dict[int, Json] = field(default_factory=dict)
    side_notes: list[int] = field(default_factory=list)


def find_table(grid: Iterable[Line], notes: list[str], limit: int | None, hints: Hints) -> FoundTable:
    """The table in a grid. Whatever is left out, but for blank rows, is described in `notes`."""
    lines = iter(grid)
    start = _sample(lines, SAMPLE_LINES + (hints.header_row or 0))
    if not any(map(filled, start)):
        return FoundTable(Frame())
    at, named = _header(start, hints, notes)
    if above := [line for line in start[:at] if filled(line)]:
        notes.append(f"left out {len(above)} line(s) above the header, from {quote(above[0])}")
    if not named:
        notes.append("has no header, so its columns are column_1, column_2 and so on")
    header = start[at] if named else [""] * max(map(len, start[at:]))
    names = _names(header)
    found = FoundTable(Frame([], names), at if named else None, {name: n for n, name in enumerate(names)})
    body = islice(chain(start[at + named :], lines), limit and limit + SAMPLE_LINES)
    gaps = _add_rows(found, enumerate(body, at + named), header)
    if found.side_notes:
        notes.append(f"left out the note beside line {found.side_notes[0] + 1}")
    _leave_out_non_rows(found, gaps, hints, notes)
    if len(names) == 1 and header[0] in found.table.cells(names[0]):
        notes.append(f"has {quote(header)} again further down, and counts it as a row")
    for name, cell in zip(names, header, strict=True):
        if is_blank(cell) and all(map(is_blank, found.table.cells(name))):
            found.table.columns.remove(name)
            for row in (found.columns, *found.table):
                del row[name]
    return found


def _sample(lines: Iterator[Line], wanted: int) -> list[Line]:
    start, count = [], 0
    for line in lines:
        start.append(line)
        check_size(len(start), len(line) or 1)
        if (count := count + bool(filled(line))) == wanted:
            break
    return start


def _header(start: list[Line], hints: Hints, notes: list[str]) -> tuple[int, bool]:
    try:
        return find_header(start, hints.header_row, notes)
    except Ambiguous as doubt:
        if hints.ask:
            raise
        return find_header(start, next(iter(doubt.choices.values())), notes)


def _names(header: Line) -> list[str]:
    taken: set[str] = set()
    tidy = (" ".join(cell_text(cell).replace("\ufeff", "").split()) for cell in header)
    return [free_name(name or f"column_{number}", taken) for number, name in enumerate(tidy, 1)]


def _add_rows(found: FoundTable, lines: Iterable[tuple[int, Line]], header: Line) -> set[int]:
    """Add the lines to the table as rows. Returns the index of each row that follows a blank line."""
    table, names, gaps = found.table, found.table.columns, set()
    width, add, add_place = len(names), table.append, found.rows.append
    most_lines = MAX_CELLS // width
    for at, line in lines:
        if len(line) != width or is_blank(line[0]) or line == header or at > most_lines:
            check_size(at, width)
            if filled(line[width:]):
                if not is_blank(line[width]):
                    raise _too_wide(at + 1, line, header)
                found.side_notes.append(at)
            if not (cells := filled(line[:width])):
                gaps.add(len(table))
            if not cells or (width > 1 and line == header):
                continue
            line = [*line, *[""] * (width - len(line))]
        add(dict(zip(names, line)))  # noqa: B905 - the lengths are checked above, and a keyword slows the call
        add_place(at)
    return gaps - {len(table)}


def _leave_out_non_rows(found: FoundTable, gaps: set[int], hints: Hints, notes: list[str]) -> None:
    left_out = {}
    for non_row in find_non_rows(found.table, gaps):
        line, at = list(found.table[non_row.at].values()), found.rows[non_row.at]
        label = label_of(line)
        if not non_row.proven and label not in hints.leave_out and hints.ask:
            raise Ambiguous(
                f"Line {at + 1}, {quote(line)}, may be a total, a balance or a remark.",
                "leave_out",
                {"Leave it out": {label: True}, "Count it as a row": {label: False}},
            )
        if hints.leave_out.get(label, non_row.proven):
            left_out[non_row.at] = (non_row.kind, line)
            if non_row.kind == "total":
                found.totals[at] = found.table[non_row.at]
    for kind, words in (("total", "row of totals"), ("remark", "line below the table")):
        if lines := [line for other, line in left_out.values() if other == kind]:
            more = f", and {len(lines) - 1} more" if lines[1:] else ""
            notes.append(f"left out the {words}, {quote(lines[0])}{more}")
    if left_out:
        found.table[:] = (row for n, row in enumerate(found.table) if n not in left_out)
        found.rows = [at for n, at in enumerate(found.rows) if n not in left_out]


def _too_wide(number: int, line: Line, header: Line) -> Failed:
    message = (
        f"Line {number} has more cells than the header's {len(header)}: {quote(line)}. "
        "Put quotes around a cell that holds the separator, or name the extra column."
    )
    if filled(header) and is_names(line):
        message += f" If that line is the header, and not {quote(header)}, set `header_row` to {number}."
    return Failed(message)

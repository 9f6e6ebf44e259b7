"""Telling a table's last rows from the totals, balances and remarks below it."""

import re
from decimal import Decimal
from typing import Any

from command_agent.commands.tables.lines import (
    SAMPLE_LINES,
    Line,
    cells_at,
    filled,
    is_balance,
    is_labels,
    kind,
    quote,
    words,
)
from command_agent.commands.tables.numbers import NotNumbers, read_numbers
from command_agent.commands.tables.sheet import Sheet, cell_key, is_blank
from command_agent.core.errors import Failed
from command_agent.core.values import Json

_LONGEST_FOOTER = 10
_TOTAL = re.compile(r"((grand|sub)[ -]?)?(totals?|totaal|totale|sum|summe|gesamt)( amount| due| \(.*\))? ?:?")
_REMARK = re.compile(
    r"((report |statement )?(exported|generated|printed|downloaded|created) (on|at|by|from)|source:) .*"
    r"|end of (report|statement)|page \d+ of \d+"
)
_SUMMARY = re.compile(r"\b(balance|saldo|(sub)?totals?|sum|average|count)\b|:$")


def drop_footer(sheet: Sheet, gaps: list[int], notes: list[str]) -> None:
    """`gaps` has, for each blank line, how many rows came before it."""
    if len(set(gaps)) >= len(sheet) and gaps[:1] == [0]:
        gaps = []  # where every row follows a blank line, none is set apart by it
    if sheet and filled(list(sheet[-1].values())) == ["```"]:
        notes.append(f"left out the last line, {_quote(sheet.pop())}")
    if start := _footer_start(sheet, gaps):
        notes.append(f"left out {len(sheet) - start} line(s) below the table, from {_quote(sheet[start])}")
        del sheet[start:]
    if len(sheet) < 2:
        return
    if not _is_total(sheet[-1]):
        if (odd := _odd_ending(sheet, gaps)) is not None:
            notes.append(f"counts {_quote(odd)} as a row. If it is a total or a remark, delete that line")
    elif _adds_up(sheet):
        notes.append(f"left out the row of totals, {_quote(sheet.pop())}")
    else:
        notes.append(
            f"ends with {_quote(sheet[-1])}, which is not the sum of the rows above, so it counts as a row"
        )


def _quote(row: Json) -> str:
    return quote(list(row.values()))


def _label(row: Json) -> str:
    """The row's one piece of text, if all else is numbers. A row with a date is an entry."""
    labels = [cell for cell in filled(list(row.values())) if kind(cell) != "number"]
    return cell_key(labels[0]) if len(labels) == 1 else ""


def _is_total(row: Json) -> bool:
    return bool(_TOTAL.fullmatch(_label(row)))


def _above(sheet: Sheet, end: int) -> list[Line]:
    return [list(row.values()) for row in sheet[max(end - SAMPLE_LINES, 0) : end]]


def _footer_start(sheet: Sheet, gaps: list[int]) -> int | None:
    """Where the balances and remarks at the end begin, if a blank line sets them apart."""
    start = len(sheet)
    while start > max(len(sheet) - _LONGEST_FOOTER, 0) and _is_aside(sheet[start - 1]):
        start -= 1
    # In a list of texts or of balances, one more is no footer.
    if not start or (len(sheet.columns) == 1 and any(map(is_labels, _above(sheet, start)))):
        return None
    if start < len(sheet) and start - 1 in gaps and _is_total(sheet[start - 1]):
        return start
    return next((gap for gap in gaps if start <= gap < len(sheet)), None)


def _is_aside(row: Json) -> bool:
    cells = filled(list(row.values()))
    if len(cells) == 1 and _REMARK.fullmatch(cell_key(next(iter(row.values())))):
        return True
    return len(cells) <= 2 and is_balance(_label(row))


def _is_lone_phrase(row: Json) -> bool:
    first, *rest = row.values()
    return not filled(rest) and words(first) > 1 and kind(first) == "text"


def _odd_ending(sheet: Sheet, gaps: list[int]) -> Json | None:
    """A row at the end that may be a footer, though nothing proves it."""
    last = len(sheet) - 1
    gap = max((gap for gap in gaps if gap <= last), default=0)
    set_off = gap > 0 and last - gap < _LONGEST_FOOTER
    start = gap if set_off else last
    above = _above(sheet, start)
    ending = [list(row.values()) for row in sheet[start:]]
    for row, line in zip(sheet[start:], ending, strict=True):
        if _sounds_like_summary(line) and not all(map(_sounds_like_summary, above)):
            return row
    if (set_off or _is_lone_phrase(sheet[-1])) and all(_is_unlike(line, above) for line in ending):
        return sheet[start]
    cells = filled(ending[-1])
    stands_out = gap == last or len(cells) < len(filled(above[-1]))
    unlabelled = stands_out and all(kind(cell) == "number" for cell in cells)
    return sheet[-1] if unlabelled and last > 1 and _adds_up(sheet) else None


def _sounds_like_summary(line: Line) -> bool:
    return any(_SUMMARY.search(cell_key(cell)) for cell in line)


def _is_unlike(line: Line, above: list[Line]) -> bool:
    """Whether it has text under numbers or dates, or a phrase under shorter names."""
    if len(line) > 1 and len(filled(line)) == 1 and all(len(filled(other)) > 1 for other in above):
        return True
    for index, cell in enumerate(line):
        if is_blank(cell) or kind(cell) != "text" or not (column := cells_at(above, index)):
            continue
        if all(kind(other) != "text" or words(other) < words(cell) for other in column):
            return True
    return False


def _adds_up(sheet: Sheet) -> bool:
    """Whether each number in the last row is its column's sum. Zeros alone prove nothing."""
    proven = False
    for column in (column for column, cell in sheet[-1].items() if kind(cell) == "number"):
        try:
            *numbers, total = _numbers(sheet.cells(column))
        except Failed:
            return False
        if abs(sum(numbers) - total) > min(Decimal("0.01"), abs(total) / 1000):
            return False
        proven = proven or bool(total)
    return proven


def _numbers(cells: list[Any]) -> list[Decimal]:
    """Without the text, which a spreadsheet's sum skips too."""
    try:
        numbers = read_numbers(cells, assumed=".")
    except NotNumbers:
        numbers = read_numbers([cell for cell in cells if kind(cell) == "number"], assumed=".")
    return [number for number in numbers if number is not None]

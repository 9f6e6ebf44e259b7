"""Telling a table's last rows from the totals, balances and remarks below it."""

import re
from contextlib import suppress
from decimal import Decimal

from command_agent.commands.tables.lines import (
    SAMPLE_LINES,
    Line,
    cells_at,
    filled,
    is_labels,
    kind,
    quote,
    words,
)
from command_agent.commands.tables.numbers import read_numbers
from command_agent.commands.tables.sheet import Sheet, cell_key, is_blank
from command_agent.core.errors import Failed
from command_agent.core.values import Json

_LONGEST_FOOTER = 10
_TOTAL = re.compile(r"((grand|sub)[ -]?)?(totals?|totaal|totale|sum|summe|gesamt)( amount| due| \(.*\))? ?:?")
_BALANCE = re.compile(
    r"((opening|closing|starting|beginning|ending|final|previous|current|available|account) )?"
    r"(balance|(anfangs|end)?saldo|kontostand|solde)"
    r"( (brought |carried )?forward| [bc]/[fd]| due| (as of|as at|at|on) .*| \(.*\))? ?:?"
)
_SUMMARY = re.compile(r"\b(balance|saldo|(sub)?totals?|sum|average|count)\b|:$")


def drop_footer(sheet: Sheet, gaps: list[int], notes: list[str]) -> None:
    """`gaps` has, for each blank line, how many rows came before it."""
    if len(set(gaps)) >= len(sheet) and gaps[:1] == [0]:
        gaps = []  # where every row follows a blank line, none is set apart by it
    if sheet and filled(list(sheet[-1].values())) == ["```"]:
        notes.append(f"left out the last line, {_quote(sheet.pop())}")
    for gap in reversed(gaps):
        if 0 < gap < len(sheet):
            if not _is_footer(sheet, gap):
                break
            notes.append(f"left out {len(sheet) - gap} line(s) below the table, from {_quote(sheet[gap])}")
            del sheet[gap:]
    if len(sheet) < 2:
        return
    if not _TOTAL.fullmatch(_label(sheet[-1])):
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
    """The row's one piece of text, if all else is numbers and dates."""
    labels = [cell for cell in row.values() if kind(cell) == "text"]
    return cell_key(labels[0]) if len(labels) == 1 else ""


def _above(sheet: Sheet, end: int) -> list[Line]:
    return [list(row.values()) for row in sheet[max(end - SAMPLE_LINES, 0) : end]]


def _is_footer(sheet: Sheet, gap: int) -> bool:
    # In a list of texts or of balances, one more is no footer.
    if len(sheet.columns) == 1 and any(map(is_labels, _above(sheet, gap))):
        return False
    if _BALANCE.fullmatch(_label(sheet[0])) and gap == 1:
        return False
    rest = (sheet[at] for at in range(gap, len(sheet)) if not _TOTAL.fullmatch(_label(sheet[at])))
    return (row := next(rest, None)) is not None and _is_aside(row) and all(map(_is_aside, rest))


def _is_aside(row: Json) -> bool:
    return _is_remark(row) or bool(_BALANCE.fullmatch(_label(row)))


def _is_remark(row: Json) -> bool:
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
    if (set_off or _is_remark(sheet[-1])) and all(_is_unlike(line, above) for line in ending):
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
    """Whether the last row has the sum of some column."""
    for column in sheet.columns:
        with suppress(Failed):
            *numbers, total = read_numbers(sheet.cells(column), column)
            if total is not None and abs(sum(filter(None, numbers)) - total) <= Decimal("0.01"):
                return True
    return False

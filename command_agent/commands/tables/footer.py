"""Telling a table's rows from the totals, balances and remarks among and below them.

A line is left out unasked only when arithmetic or its shape proves that it is no row. Its words can do no
more than raise the question.
"""

import re
from collections.abc import Collection, Iterator
from decimal import Decimal
from typing import Any, Literal, NamedTuple

from command_agent.commands.tables.frame import Frame, cell_key, cell_text, is_blank
from command_agent.commands.tables.grid import SAMPLE_LINES, Line, cells_at, filled, kind, words
from command_agent.commands.tables.numbers import read_amount
from command_agent.core.patterns import lazy_compile
from command_agent.core.values import Json

_LONGEST_FOOTER = 10
_MOST_ROWS_SUMMED = 2_000  # to test a last line that looks like any other
_TOTAL = r"((grand|sub)[ -]?)?(totals?|totaal|totale|sum|summe|gesamt)"
_BALANCE = r"(opening|closing|starting|beginning|ending) balance|balance (as|brought|carried) .*|\w*saldo"
_SUMMARY_WORD = lazy_compile(r"tota|sum|gesamt|balance|saldo")
_HAS_TOTAL = lazy_compile(rf"\b{_TOTAL}\b")
_IS_TOTAL = lazy_compile(rf"{_TOTAL}( amount| due| \(.*\))? ?:?")
_IS_STATISTIC = lazy_compile(r"(average|mean|median|count) ?:?")
_IS_BALANCE = lazy_compile(rf"({_BALANCE})( as (of|at) .*| \(.*\))? ?:?")


class NonRow(NamedTuple):
    """A line that is, or may be, no row. `at` is its place among the rows."""

    at: int
    kind: Literal["total", "remark"]
    proven: bool


def find_non_rows(table: Frame, gaps: Collection[int]) -> list[NonRow]:
    """The totals and remarks among the rows. `gaps` has the index of each row after a blank line."""
    if len(gaps) >= len(table) > 1:
        gaps = ()  # where every row follows a blank line, none is set apart by it
    below = list(_below_the_table(table, gaps))
    end = min((non_row.at for non_row in below), default=len(table))
    return [*_totals(table.with_rows(table[:end])), *reversed(below)]


def label_of(line: Line) -> str:
    """What such a line is known by next month, when its numbers and dates differ: its first two words."""
    texts = (cell_key(cell) for cell in line if kind(cell) == "text")
    return " ".join(re.findall(r"[^\W\d]+", next(texts, ""))[:2]) or "no label"


def _line(table: Frame, index: int) -> list[Any]:
    return list(table[index].values())


def _below_the_table(table: Frame, gaps: Collection[int]) -> Iterator[NonRow]:
    """The remarks below the table, from the last line upwards until one is an ordinary row."""
    first = max(len(table) - _LONGEST_FOOTER, 1)
    for index in reversed(range(first, len(table))):
        gap = min((gap for gap in gaps if first <= gap <= index), default=None)
        start = index if gap is None or len(table.columns) == 1 else gap
        above: list[Line] = [_line(table, n) for n in range(max(start - SAMPLE_LINES, 0), start)]
        line = _line(table, index)
        if filled(line) == ["```"]:
            yield NonRow(index, "remark", True)
        elif gap is not None and len(filled(line)) <= 2 and any(map(_is_balance, line)):
            yield NonRow(index, "remark", not any(_is_balance(cell) for row in above for cell in row))
        elif (proven := _is_remark(line, above, set_off=gap is not None)) is not None:
            yield NonRow(index, "remark", proven)
        else:
            return


def _is_balance(cell: Any) -> bool:
    return bool(_IS_BALANCE.fullmatch(cell_key(cell)))


def _is_remark(line: Line, above: list[Line], set_off: bool) -> bool | None:
    """True for a remark, False for what may be one, and None for a row."""
    at, cell = next((at, cell) for at, cell in enumerate(line) if not is_blank(cell))
    if kind(cell) != "text" or words(cell) < 2 or (_HAS_TOTAL.search(cell_key(cell)) and filled(line)[1:]):
        return None
    rows = [row for row in above if len(filled(row)) > 1 or len(line) == 1]
    column = cells_at(rows, at)
    if not column or 2 * len(rows) < len(above) - 2:
        return None
    among_values = all(kind(other) != "text" for other in column)
    longer = words(cell) > max(map(words, column))
    if len(filled(line)) > 1:
        short = len(filled(line)) == 2 and set_off
        return False if short and (among_values or (longer and str(cell).rstrip().endswith(":"))) else None
    if among_values:
        return True if set_off or len(line) > 1 else None
    if longer and words(cell) > 2 and len(line) > 1 and (set_off or words(cell) > 3 or ":" in cell):
        return set_off and len(rows) == len(above) > 1 and words(cell) > max(map(words, column)) + 1
    return None


def _totals(table: Frame) -> Iterator[NonRow]:
    """Lines that sum up the rows before them, or that say they are a total or a balance."""
    labelled = _with_total_words(table)
    if len(labelled) == len(table):
        return  # a table of totals
    sums, last = _Sums(table), len(table) - 1
    for index in sorted({*labelled, *range(max(last - 2, 1), last + 1)}):
        line = _line(table, index)
        kinds = list(map(kind, line))
        if "number" not in kinds:
            continue
        labels = [cell_key(cell) for cell in line if kind(cell) == "text"]
        label = labels[0] if len(labels) == 1 else ""
        says_total, sparse = any(map(_HAS_TOTAL.search, labels)), _lacks_cells(table, index)
        ends_table = index == last and "date" not in kinds
        is_tested = says_total or (ends_table and (sparse or len(table) <= _MOST_ROWS_SUMMED))
        summed = sums.rows_summed(index) if is_tested else 0
        if summed and says_total and (_IS_TOTAL.fullmatch(label) or sparse or summed > 1):
            yield NonRow(index, "total", True)
        elif (
            _IS_TOTAL.fullmatch(label)
            or any(map(_IS_BALANCE.fullmatch, labels))
            or (label and says_total and (sparse or ends_table))
            or (_IS_STATISTIC.fullmatch(label) and "date" not in kinds and index > 1)
            or (summed > 1 and _is_no_coincidence(line, table[index - 1], sparse or summed > 2))
        ):
            yield NonRow(index, "total", False)
        else:
            continue
        sums.exclude(index)


def _with_total_words(table: Frame) -> set[int]:
    """The rows that may have a word for a total. Most columns are ruled out in one search."""
    found: set[int] = set()
    for column in table.columns:
        cells = table.cells(column)
        texts = {cell for cell in cells if type(cell) is str}
        if _SUMMARY_WORD.search("\n".join(texts).lower()):
            keys = {text: cell_key(text) for text in texts if _SUMMARY_WORD.search(text.lower())}
            hits = {
                text for text, key in keys.items() if _HAS_TOTAL.search(key) or _IS_BALANCE.fullmatch(key)
            }
            found.update(index for index, cell in enumerate(cells) if type(cell) is str and cell in hits)
    return found


def _lacks_cells(table: Frame, index: int) -> bool:
    """Whether a line has no date or text in a column where the rows just above it do."""
    above = table[max(index - 3, 0) : index]
    return bool(above) and any(
        (is_blank(cell) and all(kind(row[column]) in ("text", "date") for row in above))
        or (kind(cell) == "text" and all(kind(row[column]) == "date" for row in above))
        for column, cell in table[index].items()
    )


def _is_no_coincidence(line: Line, row_above: Json, stands_out: bool) -> bool:
    """Whether a sum has another sign of being a total. Small round numbers often add up by chance."""
    if kind(line[0]) != kind(next(iter(row_above.values()))):
        return True
    digits = (re.sub(r"\D", "", cell_text(cell)).strip("0") for cell in line if kind(cell) == "number")
    return stands_out and any(len(number) > 2 for number in digits)


class _Sums:
    """Running sums of the columns, under each decimal mark, worked out only as far as they are needed."""

    def __init__(self, table: Frame) -> None:
        self._sheet, self._skipped, self._section = table, set[int](), 0
        self._running: dict[tuple[str, str], list[Decimal]] = {}

    def exclude(self, index: int) -> None:
        """Note a total, which counts in no later sum and ends its section."""
        self._skipped.add(index)
        self._section = index + 1

    def rows_summed(self, index: int) -> int:
        """How many rows this line is the sum of, in every number that it has: its section's, or all."""
        numbers = {c: cell for c, cell in self._sheet[index].items() if kind(cell) == "number"}
        if not any(_value(cell, mark) for cell in numbers.values() for mark in ".,"):
            return 0  # zeros alone prove nothing
        for start, count in ((self._section, index - self._section), (0, index - len(self._skipped))):
            if all(any(self._adds_up(column, mark, start, index) for mark in ".,") for column in numbers):
                return count
        return 0

    def _adds_up(self, column: str, mark: str, start: int, index: int) -> bool:
        total = _value(self._sheet[index][column], mark)
        if total is None:
            return False
        running = self._running.setdefault((column, mark), [Decimal()])
        for n in range(len(running) - 1, index):
            cell = None if n in self._skipped else self._sheet[n][column]
            running.append(running[-1] + (_value(cell, mark) or 0))
        return abs(running[index] - running[start] - total) <= min(Decimal("0.01"), abs(total) / 1000)


def _value(cell: Any, mark: str) -> Decimal | None:
    """A cell's number under this decimal mark. None for text, which a spreadsheet's sum skips too."""
    return read_amount(cell_text(cell)).readings.get(mark)

"""Cell addresses in formulas, and where each must point after the rows or columns of a table move."""

import re
from collections.abc import Callable
from dataclasses import field, replace
from functools import cache, cached_property

from command_agent.commands.tables.workbook.package import CannotKeep
from command_agent.core.frozen import frozen

LAST_ROW, LAST_COLUMN = 1_048_576, 16_384

_COLUMN, _ROW = r"\$?[A-Za-z]{1,3}", r"\$?\d{1,7}"
_AREA = rf"{_COLUMN}{_ROW}(?::{_COLUMN}{_ROW})?|{_COLUMN}:{_COLUMN}|{_ROW}:{_ROW}"
_CORNER = re.compile(r"(?:(\$?)([A-Za-z]+))?(?:(\$?)(\d+))?")
# Quoted text, names and a table's [columns] are matched too, so that no address is found inside them.
_TOKEN = re.compile(
    r'"(?:[^"]|"")*"'
    rf"|(?:(?P<sheet>'(?:[^']|'')+'|(?:\[\d+\])?[\w.]+(?::[\w.]+)?)!)?(?P<area>{_AREA})(?![\w.(!\[])"
    r"|'(?:[^']|'')+'|\[(?:[^\[\]]|\[[^\[\]]*\])*\]|[\w.\\]+"
)


@cache
def letters(column: int) -> str:
    return letters((column - 1) // 26) + chr(65 + (column - 1) % 26) if column else ""


@cache
def column_number(name: str) -> int:
    return column_number(name[:-1]) * 26 + ord(name[-1].upper()) - 64 if name else 0


@frozen
class Area:
    """A cell or a range, counted from 1. Whole columns have 0 for their rows, and whole rows the reverse.

    Attributes:
        anchors: The `$`, or nothing, before `left`, `top`, `right` and `bottom`.
    """

    left: int
    top: int
    right: int
    bottom: int
    anchors: tuple[str, ...] = ("", "", "", "")
    is_range: bool = True

    @classmethod
    def of(cls, text: str) -> "Area":
        corners = [found.groups("") for part in text.split(":") if (found := _CORNER.fullmatch(part))]
        (a, left, b, top), (c, right, d, bottom) = corners[0], corners[-1]
        edges = column_number(left), int(top or 0), column_number(right), int(bottom or 0)
        return cls(*edges, (a, b, c, d), len(corners) > 1)

    def __str__(self) -> str:
        edges = letters(self.left), self.top or "", letters(self.right), self.bottom or ""
        a, b, c, d = (f"{anchor}{edge}" for anchor, edge in zip(self.anchors, edges, strict=True))
        return f"{a}{b}:{c}{d}" if self.is_range else f"{a}{b}"

    def holds(self, row: int, column: int) -> bool:
        return self.top <= row <= self.bottom and self.left <= column <= self.right


def rewrite(formula: str, change: Callable[[str | None, Area], Area]) -> str:
    """The formula with each address changed. `change` also gets the sheet that is named before it."""

    def replaced(token: re.Match[str]) -> str:
        if not token["area"]:
            return token[0]
        sheet = token["sheet"] and token["sheet"].removeprefix("'").removesuffix("'").replace("''", "'")
        after = change(sheet, before := Area.of(token["area"]))
        return token[0] if after == before else token[0].removesuffix(token["area"]) + str(after)

    return _TOKEN.sub(replaced, formula)


def copied(formula: str, down: int, across: int = 0) -> str:
    """The formula as a spreadsheet pastes it that far away."""

    def change(_: str | None, area: Area) -> Area:
        edges = zip(
            (area.left, area.top, area.right, area.bottom), area.anchors, (across, down) * 2, strict=True
        )
        left, top, right, bottom = (at if anchor or not at else at + step for at, anchor, step in edges)
        return replace(area, left=left, top=top, right=right, bottom=bottom)

    return rewrite(formula, change)


@frozen
class Moves:
    """What an edit does to the table whose rows are `first` to `last`.

    Attributes:
        columns: Where each of the table's columns goes. None means that it is removed.
        rows: The same, for the rows that do not stay where they are.
        shift: How far everything below the table moves down.
    """

    first: int
    last: int
    new_last: int
    shift: int
    columns: dict[int, int | None]
    rows: dict[int, int | None] = field(default_factory=dict)

    def row(self, row: int) -> int | None:
        return row + self.shift if row > self.last else self.rows.get(row, row)

    def cell(self, row: int, column: int) -> tuple[int | None, int | None]:
        if column not in self.columns or row < self.first - 1:
            return (row + self.shift if row > self.last else row), column
        return self.row(row), self.columns[column]

    def area(self, area: Area, own_row: int | None = None) -> Area:
        """The same data after the edit. `own_row` is the row of the table that the formula is in, if any."""
        touched = [c for c in self.columns if not area.left or area.left <= c <= area.right]
        if area.left and not 0 < area.bottom < self.first - 1 and any(self.columns[c] != c for c in touched):
            if area.left != area.right or (column := self.columns[area.left]) is None:
                raise CannotKeep(f"{area} holds a column that would move or go")
            area = replace(area, left=column, right=column)
        if not area.top:
            return area
        if not touched or area.top > self.last:
            top, bottom = (row + self.shift if row > self.last else row for row in (area.top, area.bottom))
        else:
            top, bottom = self._rows(area, own_row)
        return replace(area, top=top, bottom=min(bottom, LAST_ROW))

    def _rows(self, area: Area, own_row: int | None) -> tuple[int, int]:
        top, bottom = area.top, area.bottom
        top_fixed, bottom_fixed = area.anchors[1], area.anchors[3]
        if top == bottom == own_row and not top_fixed and not bottom_fixed:
            return self.row(top) or top, self.row(top) or top
        # As in a running balance, which means "the row above" or "the rows so far".
        running = own_row is not None and not (top_fixed and bottom_fixed) and bottom >= self.first
        if running and bottom <= self.last and own_row in self.rows:
            raise CannotKeep(f"it depends on the order of the rows, through {area}")
        if (
            area.is_range
            and top <= self.first
            and bottom >= self.last
            and not (running and bottom == own_row)
        ):
            return top, bottom + self.shift if self.shift else max(bottom, self.new_last)
        if top == bottom and not running:
            if (row := self.row(top)) is None:
                raise CannotKeep(f"{area} is in a row that would go")
            return row, row
        if top <= self._moved[1] and bottom >= self._moved[0]:
            raise CannotKeep(f"{area} is only some of the rows, and they would move")
        return top, bottom + self.shift if bottom > self.last else bottom

    @cached_property
    def _moved(self) -> tuple[int, int]:
        """The first and last row whose content changes place."""
        rows = [*self.rows, *filter(None, self.rows.values())]
        return min(rows, default=0), max(rows, default=0)

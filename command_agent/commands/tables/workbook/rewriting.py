"""Putting rows in place of the table on a sheet, so that what is around it and what they had stays."""

from typing import Any

from command_agent.commands.tables.frame import Frame, cell_text, cell_texts, is_blank
from command_agent.commands.tables.grid import Line, filled
from command_agent.commands.tables.json_text import number_columns
from command_agent.commands.tables.matching import match_by_content, match_by_position
from command_agent.commands.tables.workbook.cells import Cells
from command_agent.commands.tables.workbook.dependents import resize, update_references
from command_agent.commands.tables.workbook.new_sheet import check_fits, fitted_width
from command_agent.commands.tables.workbook.package import CannotKeep, Element, child
from command_agent.commands.tables.workbook.references import Moves, copied, letters
from command_agent.commands.tables.workbook.worksheet import Worksheet, formula_of, is_filled, style_of
from command_agent.core.frozen import frozen
from command_agent.core.values import as_decimal, as_json_number


@frozen
class Region:
    """Where the table lies among a sheet's lines. Rows and columns count from 1, as in a spreadsheet."""

    lines: list[Line]
    header: int | None
    rows: list[int]
    columns: dict[str, int]

    def value(self, row: int, column: int) -> Any:
        line = self.lines[row - 1] if row <= len(self.lines) else []
        return line[column - 1] if column <= len(line) else ""

    @property
    def first(self) -> int:
        return self.header + 1 if self.header else self.rows[0]

    @property
    def last(self) -> int:
        return self.rows[-1] if self.rows else self.first - 1


def column_origins(region: Region, table: Frame) -> dict[str, int]:
    """The column that each was in. One that takes the place of a column that is gone counts as renamed."""
    renamed = zip(table.columns, region.columns, strict=False)
    origins = {new: region.columns[old] for new, old in renamed if old not in table.columns}
    return origins | {name: region.columns[name] for name in table.columns if name in region.columns}


def row_origins(region: Region, table: Frame) -> list[int | None]:
    """The sheet's row that each new row was: by content, or else by position."""
    columns = [
        ([cell_text(region.value(row, at)) for row in region.rows], cell_texts(table.cells(name)))
        for name, at in column_origins(region, table).items()
    ]
    origins = match_by_position(match_by_content(columns, len(table)), len(region.rows))
    return [None if index is None else region.rows[index] for index in origins]


class Rewrite:
    """Puts new rows into a sheet's table. A cell whose value stays keeps its formula and its format."""

    def __init__(
        self, cells: Cells, sheet: Worksheet, region: Region, table: Frame, origins: list[int | None]
    ):
        self._cells, self._sheet, self._region = cells, sheet, region
        self._table, self._origins = table, origins
        self._from = column_origins(region, table)
        self._to = dict(
            zip(table.columns, _extended(list(region.columns.values()), len(table.columns)), strict=True)
        )
        self._rows = _extended(region.rows, len(table), region.last)
        self._changed: set[str] = set()
        self._numeric = number_columns(table)
        self._moves = self._plan_moves()

    def apply(self) -> None:
        region, sheet, moves = self._region, self._sheet, self._moves
        self._check_room()
        update_references(self._cells.package, sheet, moves)
        headings = {at: name for name, at in self._to.items() if region.columns.get(name) != at}
        added = {at: name for at, name in headings.items() if at not in moves.columns}
        resize(self._cells.package, sheet, moves, added, set(headings) - set(added))
        old_cells, old_rows = sheet.cells, sheet.rows
        self._move_surroundings()
        if region.header:
            for column, name in headings.items():
                if name not in region.columns:
                    template = old_cells[region.header].get(self._from.get(name) or max(moves.columns))
                    sheet.put(
                        region.header, column, self._cells.xml("A1", name, style_of(template), as_text=True)
                    )
        for record, origin, row in zip(self._table, self._origins, self._rows, strict=True):
            template_row = origin or (region.rows[-1] if region.rows else 0)
            sheet.rows[row] = {
                k: v for k, v in old_rows.get(template_row, {}).items() if origin or k != "hidden"
            }
            for name, column in self._to.items():
                template = old_cells.get(template_row, {}).get(self._from.get(name, 0))
                if (cell := self._cell(name, record.get(name), template, origin, row)) is not None:
                    sheet.put(row, column, cell)
        for column, name in headings.items():
            sheet.set_width(column, fitted_width([name, *self._table.cells(name)]))
        self._update_typed_totals()
        sheet.unlink(self._changed)
        sheet.store()

    def _cell(
        self, name: str, value: Any, template: Element | None, origin: int | None, row: int
    ) -> Element | str | None:
        """The cell for a value. `template` is the cell that it was or, in a new row, the one above it."""
        before = self._region.value(origin, self._from[name]) if origin and name in self._from else None
        if before is not None and cell_text(before) == cell_text(value):
            return template
        address, formula = f"{letters(self._to[name])}{row}", formula_of(template)
        self._changed.add(address)
        if not origin and is_blank(value) and formula is not None and not formula.get("t"):
            if (template_row := self._moves.row(self._region.last)) is None:
                raise CannotKeep(f"there is no formula left to fill into {address}")
            filled_down = template.makeelement(template.tag, s=str(style_of(template)))  # type: ignore[union-attr]
            child(filled_down, "f").text = copied(formula.text, row - template_row)
            return filled_down
        among_texts = is_filled(template) and isinstance(self._cells.value(template), str) and formula is None
        stays_text = among_texts and as_decimal(self._cells.value(template)) is not None
        return self._cells.xml(address, value, style_of(template), name in self._numeric and not stays_text)

    def _plan_moves(self) -> Moves:
        region, new_last = self._region, self._rows[-1] if self._rows else self._region.first - 1
        columns: dict[int, int | None] = dict.fromkeys(region.columns.values())
        columns |= {origin: self._to[name] for name, origin in self._from.items()}
        rows: dict[int, int | None] = dict.fromkeys(region.rows)
        rows |= {origin: row for origin, row in zip(self._origins, self._rows, strict=True) if origin}
        filled_at = {
            (r, c) for r, cells in self._sheet.cells.items() for c, cell in cells.items() if is_filled(cell)
        }
        below = any(row > region.last and column in columns for row, column in filled_at)
        beside = any(new_last < row <= region.last and column not in columns for row, column in filled_at)
        # One row is always left, so that a total below still has a range to add up.
        shift = max(new_last, min(region.first, region.last)) - region.last if below and not beside else 0
        moved = {old: new for old, new in rows.items() if old != new}
        return Moves(region.first, region.last, new_last, shift, columns, moved)

    def _check_room(self) -> None:
        region, moves = self._region, self._moves
        check_fits(max(len(region.lines) + moves.shift, moves.new_last), max(self._to.values(), default=0))
        for row in set(range(region.first, region.last)) - set(region.rows) if moves.rows else ():
            if row > min(moves.rows) and filled([region.value(row, column) for column in moves.columns]):
                raise CannotKeep(f"row {row} is a heading or a subtotal among the rows, and they would move")
        for column in set(self._to.values()) - set(moves.columns):
            for row in range(region.header or region.first, max(region.last, moves.new_last) + 1):
                if is_filled(self._sheet.get(row, column)):
                    raise CannotKeep(f"a new column would cover {letters(column)}{row}")

    def _move_surroundings(self) -> None:
        """Take the table's rows out of the sheet, and put everything else where it belongs."""
        sheet, moves, data = self._sheet, self._moves, set(self._region.rows)
        closed = range(moves.last + moves.shift + 1, moves.last + 1)
        old_cells, sheet.cells = sheet.cells, {}
        sheet.rows = {
            row + moves.shift if row > moves.last else row: attributes
            for row, attributes in sheet.rows.items()
            if row not in data and row not in closed
        }
        for row, cells in old_cells.items():
            for column, cell in cells.items():
                new_row, new_column = moves.cell(row, column)
                if (
                    new_row
                    and new_column
                    and row not in closed
                    and not (row in data and column in moves.columns)
                ):
                    sheet.put(new_row, new_column, cell)

    def _update_typed_totals(self) -> None:
        """Update each number below the table that was its column's sum."""
        region = self._region
        for name, column in self._from.items():
            before = sum(as_decimal(region.value(row, column)) or 0 for row in region.rows)
            after = sum(as_decimal(value) or 0 for value in self._table.cells(name))
            for row in range(region.last + 1, len(region.lines) + 1) if before and before != after else ():
                cell = self._sheet.get(new_row := row + self._moves.shift, self._to[name])
                if as_decimal(region.value(row, column)) == before and formula_of(cell) is None:
                    total = as_json_number(after) if after else 0
                    self._sheet.put(new_row, self._to[name], self._cells.xml("A1", total, style_of(cell)))


def _extended(places: list[int], count: int, last: int = 0) -> list[int]:
    """The first `count` of these rows or columns, and of those that follow them."""
    start = max(places, default=last) + 1
    return [*places, *range(start, start + count - len(places))][:count]

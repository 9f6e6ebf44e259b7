"""The edits of an xlsx file. Each is worked out in full before the approval, and again to be saved."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

from command_agent.commands.files.content import describe_write, read_bytes
from command_agent.commands.tables.frame import Frame, cell_text
from command_agent.commands.tables.grid import Line, filled
from command_agent.commands.tables.layout import Hints, find_table
from command_agent.commands.tables.numbers import is_clean_number
from command_agent.commands.tables.stated_formats import with_stated_formats
from command_agent.commands.tables.workbook.cells import Cells
from command_agent.commands.tables.workbook.new_sheet import sheet_xml
from command_agent.commands.tables.workbook.package import MAIN, CannotKeep, Package, Tab, parse, readable
from command_agent.commands.tables.workbook.reading import Workbook, Xlsx
from command_agent.commands.tables.workbook.references import LAST_COLUMN, LAST_ROW, Area
from command_agent.commands.tables.workbook.results import with_results
from command_agent.commands.tables.workbook.rewriting import Region, Rewrite, row_origins
from command_agent.commands.tables.workbook.worksheet import Worksheet, style_of
from command_agent.core.context import Context
from command_agent.core.errors import Failed
from command_agent.core.values import Digits, Json

_SHEET_NAME = re.compile(r"(?!')[^\\/?*\[\]:\x00-\x1f]{1,31}(?<!')")
_ADDRESS = re.compile(r"\$?[A-Za-z]{1,3}\$?[1-9][0-9]{0,6}")


class Edit:
    """One change to one sheet of the workbook at `path`, which need not exist yet."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._book: Xlsx | None = None
        self._tab: Tab | None = None
        self._meant: str | None = None  # a sheet whose name is nearly that of the one to be added
        self.in_place = False  # whether the rows go back to a sheet that the run has read
        with self._explained():
            if path.suffix.lower() not in (".xlsx", ".xlsm"):
                raise Failed("Only .xlsx and .xlsm workbooks are edited. Name an .xlsx file.")
            if path.exists() and path.stat().st_size:
                self._book = _editable(Workbook.of(read_bytes(path)))
            elif path.suffix.lower() == ".xlsm":
                raise Failed("A new workbook has no macros. End its name with .xlsx.")
            self._package = Package(self._book.data if self._book else None)
            self._cells = Cells(self._package)

    def write(self, table: Frame, title: str | None, reads: list[Json]) -> "Edit":
        """Add or replace a sheet. `reads` has the arguments of each of the run's reads of this file."""
        with self._explained():
            book = self._book
            sources = {book.choose(read.get("sheet"), []): read for read in reads} if book else {}
            tab = self._target(table, title, list(sources))
            if book is None or tab is None:
                return self._add(table, title or "Sheet1")
            self.in_place = tab in sources
            region = self._region(tab, sources[tab]) if self.in_place else self._unread_region(tab, table)
            if region is None:
                return self._replace(tab, table)
            if self.in_place and book.unknown(tab) & set(region.rows):
                raise CannotKeep("its rows hold formulas that only a spreadsheet can calculate, and none has")
            return self._rewrite(tab, region, table, row_origins(region, table))

    def append(self, table: Frame, title: str | None) -> "Edit":
        with self._explained():
            tab = self._target(table, title, [])
            if tab is None:
                titles = [tab.name for tab in self._book.tabs] if self._book else []
                self._meant = next((name for name in titles if _is_typo_of(name, title or "")), None)
                return self._add(table, title or "Sheet1")
            if (region := self._region(tab, {})) is None:
                return self._replace(tab, table)
            formulas = list(self._cells.lines(tab, formulas=True))
            while region.rows and _sums_rows_above(formulas[region.last - 1], region.last):
                region.rows.pop()  # such as an average, which reading cannot tell from a row
            old = [
                {name: region.value(row, at) for name, at in region.columns.items()} for row in region.rows
            ]
            whole = Frame([], region.columns)
            names = {name: whole.column(name) for name in table.columns if table}
            whole += [*old, *({names[name]: value for name, value in row.items()} for row in table)]
            return self._rewrite(tab, region, whole, [*region.rows, *[None] * len(table)])

    def set(self, address: str, value: Any, title: str | None) -> "Edit":
        with self._explained():
            area = Area.of(address) if _ADDRESS.fullmatch(address) else None
            if area is None or area.top > LAST_ROW or area.left > LAST_COLUMN:
                raise Failed(f"{address!r} is no cell. Name one by its column and row, such as B7.")
            if self._book is None:
                raise Failed("There is no such workbook. Check its name.")
            if title is None and sum(tab.visible for tab in self._book.tabs) > 1:
                raise Failed(f"Name the sheet with `sheet`. The sheets are: {self._book.names}.")
            self._tab = self._book.choose(title, [])
            sheet, at = Worksheet(self._package, self._tab), (area.top, area.left)
            _check_settable(self._package, sheet, *at)
            as_number = isinstance(value, str) and not isinstance(value, Digits) and is_clean_number(value)
            sheet.put(*at, self._cells.xml(address, value, style_of(sheet.get(*at)), as_number))
            sheet.store()
            return self

    def preview(self) -> str:
        """The sheet's difference, with formulas as their text: their results may change by the second."""
        assert self._tab
        after = _as_text(self._cells, self._tab)
        if self._book is None:
            return after
        others = ", ".join(tab.name for tab in self._book.tabs if tab != self._tab)
        kept = f" These stay: {others}." if others else ""
        if self._tab not in self._book.tabs:
            return f"Adds the sheet {self._tab.name!r} to {self._path.name}.{kept}\n{after}"
        before = _as_text(Cells(self._book.package), self._tab) or "\n"
        change = describe_write(self._path, before, after)
        return f"Changes the sheet {self._tab.name!r} of {self._path.name}.{kept}\n{change}"

    def cautions(self) -> list[str]:
        typos = [f"it would add a sheet, though {self._meant!r} may be meant"] if self._meant else []
        if not (sheets := self._saved()[1]):
            return typos
        return [
            *typos,
            f"the formulas on {', '.join(sheets)} cannot be calculated here, so they would show no results "
            f"until {self._path.name} is opened in a spreadsheet (another file avoids that)",
        ]

    def save(self, context: Context) -> None:
        context.files.write(self._path, self._saved()[0])

    def _saved(self) -> tuple[bytes, list[str]]:
        assert self._tab
        with self._explained():
            if self._book is None:
                return self._package.save(), []
            return with_results(self._package, self._tab, self._book.data)

    def _add(self, table: Frame, title: str) -> "Edit":
        if not _SHEET_NAME.fullmatch(title) or not title.strip():
            raise Failed(
                f"{title!r} cannot name a sheet. Use up to 31 characters, and none of \\ / ? * [ ] :"
            )
        self._tab = self._package.add_tab(title, sheet_xml(self._cells, table))
        return self

    def _replace(self, tab: Tab, table: Frame) -> "Edit":
        """Replace all of a sheet's cells, for rows that share nothing with the old table. Charts stay."""
        for kind, what in (
            ("table", "an Excel table"),
            ("comments", "comments"),
            ("pivotTable", "a pivot table"),
        ):
            if self._package.linked(tab.part, kind):
                raise CannotKeep(f"the sheet {tab.name!r} has {what}, and these rows have other columns")
        self._tab = tab
        Worksheet(self._package, tab).take_cells_of(parse(sheet_xml(self._cells, table)))
        return self

    def _rewrite(self, tab: Tab, region: Region, table: Frame, origins: list[int | None]) -> "Edit":
        self._tab = tab
        table = table if table.columns else Frame([], region.columns)
        Rewrite(self._cells, Worksheet(self._package, tab), region, table, origins).apply()
        return self

    def _target(self, table: Frame, title: str | None, sources: list[Tab]) -> Tab | None:
        """The sheet that the rows go to, or None for a new one.

        Unless it is named, it is the only one, among those that were read if any were, or else the only one
        with the rows' columns.
        """
        if self._book is None:
            return None
        if title:
            return self._book.find(title)
        tabs = sources or [tab for tab in self._book.tabs if tab.visible]
        if len(tabs) > 1:
            regions = {tab: self._unread_region(tab, table) for tab in tabs}
            tabs = [tab for tab, at in regions.items() if at and set(table.columns) <= set(at.columns)]
        if len(tabs) != 1:
            raise Failed(
                f"It has several sheets ({self._book.names}). Name one of them or a new one with `sheet`, "
                "or write to another file."
            )
        return tabs[0]

    def _region(self, tab: Tab, read: Json) -> Region | None:
        """The table on a sheet, with the values that `table.read` gives for those arguments."""
        assert self._book
        found = find_table(lines := list(self._book.lines(tab)), [], None, Hints.of_read(read))
        if not found.columns:
            return None
        if read.get("decimal") or read.get("date_order"):
            settled = with_stated_formats(found.table, read.get("decimal"), read.get("date_order"))
            for row, record in zip(found.rows, settled, strict=True):
                values = {at: record[name] for name, at in found.columns.items()}
                lines[row] = [values.get(at, cell) for at, cell in enumerate(lines[row])]
        header = None if found.header is None else found.header + 1
        columns = {name: at + 1 for name, at in found.columns.items()}
        return Region(lines, header, [at + 1 for at in found.rows], columns)

    def _unread_region(self, tab: Tab, table: Frame) -> Region | None:
        """The old table that new rows replace, if it has some of their columns.

        They did not come from it, so all below its header goes but for totals that are formulas.
        """
        assert self._book
        lines, wanted = list(self._book.lines(tab)), set(table.columns)
        shared = [len(wanted & set(map(cell_text, line))) for line in lines[:100]]
        if 2 * max(shared, default=0) < max(len(wanted), 1):
            return None
        header = shared.index(max(shared)) + 1
        names = [(cell_text(cell), at) for at, cell in enumerate(lines[header - 1], 1) if filled([cell])]
        if len(columns := dict(names)) < len(names):
            return None
        region = Region(lines, header, [], columns)
        for row, line in enumerate(self._cells.lines(tab, formulas=True), 1):
            cells = [line[at - 1] for at in columns.values() if at <= len(line)]
            if row > header and _sums_rows_above(cells, row):
                break
            if row > header and filled(cells):
                region.rows.append(row)
        return region

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            with readable():
                yield
        except CannotKeep as error:
            raise Failed(
                f"{self._path.name} is left as it is: {error}. "
                "Write the rows to a new sheet, with `sheet`, or to another file."
            ) from None
        except Failed as error:
            error.args = (f"{self._path.name}: {error}",)
            raise


def _editable(book: Workbook) -> Xlsx:
    if not isinstance(book, Xlsx) or not book.package.read(book.package.main).tag.startswith(f"{{{MAIN}}}"):
        raise Failed("It is not saved as an ordinary Excel workbook. Save it as one, or name another file.")
    if any(part.startswith("_xmlsignatures/") for part in book.package.parts):
        raise Failed("It is signed, and any edit would void the signature. Name another file.")
    return book


def _is_typo_of(name: str, typed: str) -> bool:
    """Whether they differ in the spelling of one word. Another number or month is another sheet."""
    words, others = (re.findall(r"[^\W\d_]+|\d+", text.casefold()) for text in (name, typed))
    unlike = [(a, b) for a, b in zip(words, others, strict=False) if a != b]
    if len(words) != len(others) or len(unlike) != 1 or unlike[0][0].isdigit():
        return False
    return SequenceMatcher(None, *unlike[0]).ratio() >= 0.8


def _sums_rows_above(cells: Line, row: int) -> bool:
    """Whether a formula covers a column's cells above it. A running total covers its own row too."""
    pattern = r"(?<![!\w$])(\$?[A-Z]+)\$?\d+:\1\$?(\d+)|(SUBTOTAL)\("
    found = [match for cell in cells if str(cell).startswith("=") for match in re.finditer(pattern, cell)]
    return any(match[3] or int(match[2]) < row for match in found)


def _check_settable(package: Package, sheet: Worksheet, row: int, column: int) -> None:
    for area in sheet.areas("mergeCell"):
        if area.holds(row, column) and (row, column) != (area.top, area.left):
            raise Failed(f"That cell is hidden in the merged cells {area}. Set the first of them.")
    for area in sheet.areas("f"):
        if area.holds(row, column) and area.is_range:
            raise Failed(f"That cell is part of the array formula in {area}. Set another.")
    for table in map(package.read, package.linked(sheet.tab.part, "table")):
        if (area := Area.of(table.get("ref"))).holds(row, column) and row == area.top:
            raise Failed(
                f"That cell names a column of the Excel table {table.get('displayName')!r}. Set another."
            )


def _as_text(cells: Cells, tab: Tab) -> str:
    lines = (
        " | ".join(" ".join(cell_text(cell).splitlines()) for cell in line) for line in cells.lines(tab, True)
    )
    return "".join(f"| {line.rstrip(' |')} |\n" for line in lines)

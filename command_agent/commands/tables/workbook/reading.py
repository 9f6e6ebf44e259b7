"""The sheets of a workbook, and the lines of one."""

import io
import re
import zipfile
from collections.abc import Iterator
from datetime import timedelta
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from command_agent.commands.files.content import read_bytes
from command_agent.commands.tables.frame import cell_key, is_blank
from command_agent.commands.tables.grid import SAMPLE_LINES, Line
from command_agent.commands.tables.workbook.cells import MAX_READ_CELLS, Cells, shown
from command_agent.commands.tables.workbook.package import Package, Tab, check_unpacked_size, readable
from command_agent.commands.tables.workbook.results import calculated
from command_agent.core.errors import Failed

_NO_RESULT = re.compile(rb"(?:</(?:\w+:)?f>|<(?:\w+:)?f [^<>]*/>)\s*(?!\s|<(?:\w+:)?v>(?!<|0<))")
_ODS_ERROR = re.compile(rb'office:string-value="" calcext:value-type="error">(?=<text:p>([^<"]*))')
_ODS_DURATION = re.compile(r"(-?)PT(\d{1,7})H(\d+)M(\d+(?:\.\d+)?)S")


class Workbook:
    """An xlsx, xls or ods file. Its content tells which, since exports often have the wrong ending."""

    tabs: list[Tab]

    @staticmethod
    def of(data: bytes) -> "Workbook":
        with readable():
            if data.startswith(b"PK"):
                with zipfile.ZipFile(io.BytesIO(data)) as archive:
                    check_unpacked_size(archive)
                    if "[Content_Types].xml" in archive.namelist():
                        return Xlsx(data)
            return _XlsOrOds(data)

    def lines(self, tab: Tab) -> Iterator[Line]:
        """Every row from the first, so that a line's place is its row in the sheet."""
        with readable():
            yield from self._lines(tab)

    def find(self, title: str) -> Tab | None:
        alike = [tab for tab in self.tabs if cell_key(tab.name) == cell_key(title)]
        return next((tab for tab in alike if tab.name == title), alike[0] if alike else None)

    def choose(self, title: str | None, notes: list[str]) -> Tab:
        """The named sheet, or else the first visible one that looks like a table and not a cover page."""
        if title is not None:
            if (tab := self.find(title)) is None:
                raise Failed(f"There is no sheet {title!r}. The sheets are: {self.names}.")
            return tab
        visible = [tab for tab in self.tabs if tab.visible] or self.tabs
        if not visible:
            raise Failed("It has no sheet of cells.")
        if len(visible) == 1:
            return visible[0]
        widths = {
            tab: [sum(not is_blank(cell) for cell in line) for line in islice(self.lines(tab), SAMPLE_LINES)]
            for tab in visible
        }
        filled = [tab for tab in visible if any(widths[tab])] or visible
        chosen = next((tab for tab in filled if sum(width > 1 for width in widths[tab]) > 1), filled[0])
        if others := [tab.name for tab in filled if tab is not chosen]:
            notes.append(f"read the sheet {chosen.name!r}; set `sheet` for another: {', '.join(others)}")
        return chosen

    def read(self, title: str | None, notes: list[str]) -> Iterator[Line]:
        return self.lines(self.choose(title, notes))

    @property
    def names(self) -> str:
        return ", ".join(tab.name for tab in self.tabs)

    def _lines(self, tab: Tab) -> Iterator[Line]:
        raise NotImplementedError


class Xlsx(Workbook):
    def __init__(self, data: bytes) -> None:
        self.data, self.package = data, Package(data)
        self.tabs, self._stored = self.package.tabs, Cells(self.package)

    def read(self, title: str | None, notes: list[str]) -> Iterator[Line]:
        tab = self.choose(title, notes)
        with readable():
            tables = self.package.linked(tab.part, "pivotTable")
            caches = [part for table in tables for part in self.package.linked(table, "pivotCacheDefinition")]
            if any(self.package.read(part).get("invalid") in ("1", "true") for part in caches):
                raise Failed(
                    f"The pivot table on the sheet {tab.name!r} is older than its data. "
                    "Open the workbook in a spreadsheet, and save it."
                )
            if self.unknown(tab):
                notes.append(
                    "has formulas that cannot be calculated here, so they show as their text. "
                    "Open it in a spreadsheet, and save it"
                )
        return self.lines(tab)

    def unknown(self, tab: Tab) -> set[int]:
        """The rows with a formula whose result is neither stored nor can be calculated."""
        return set() if not (rows := self._without_results(tab)) or self._calculated else rows

    def _lines(self, tab: Tab) -> Iterator[Line]:
        return ((self._without_results(tab) and self._calculated) or self._stored).lines(tab)

    def _without_results(self, tab: Tab) -> set[int]:
        if not _NO_RESULT.search(self.package.parts[tab.part]):  # far quicker than parsing it
            return set()
        return {
            row
            for row, cells in self._stored.rows(tab)
            if any(c.find("{*}f") is not None and self._stored.result(c) is None for c in cells.values())
        }

    @cached_property
    def _calculated(self) -> Cells | None:
        return Cells(package) if (package := calculated(self.data, self.data)) else None


class _XlsOrOds(Workbook):
    """Read with calamine. It gives an error such as #N/A as an empty cell, so those are put back."""

    def __init__(self, data: bytes) -> None:
        from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

        self._xls = None if data.startswith(b"PK") else data
        self._book: Any = CalamineWorkbook.from_filelike(io.BytesIO(self._xls or _with_errors_as_text(data)))
        self.tabs = [
            Tab(sheet.name, "", sheet.visible == SheetVisibleEnum.Visible)
            for sheet in self._book.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet
        ]

    def _lines(self, tab: Tab) -> Iterator[Line]:
        sheet = self._book.get_sheet_by_name(tab.name)
        if sheet.end and (sheet.end[0] + 1) * (sheet.end[1] + 1) > MAX_READ_CELLS:
            raise Failed(f"The sheet spans over {MAX_READ_CELLS:,} cells, the limit. Save it as CSV.")
        lines = [[shown(_duration(cell)) for cell in line] for line in sheet.to_python(skip_empty_area=False)]
        if self._xls:
            import xlrd

            book = xlrd.open_workbook(file_contents=self._xls, on_demand=True, logfile=io.StringIO())
            for line, cells in zip(lines, book[tab.name].get_rows(), strict=False):
                for at, cell in enumerate(cells):
                    if cell.ctype == xlrd.XL_CELL_ERROR:
                        line[at] = xlrd.error_text_from_code[cell.value]
        return iter(lines)


def _with_errors_as_text(ods: bytes) -> bytes:
    with zipfile.ZipFile(io.BytesIO(ods)) as old, zipfile.ZipFile(output := io.BytesIO(), "w") as new:
        for name in old.namelist():
            content = old.read(name)
            new.writestr(
                name,
                _ODS_ERROR.sub(rb'office:string-value="\1">', content) if name == "content.xml" else content,
            )
    return output.getvalue()


def _duration(cell: Any) -> Any:
    """The cell, or its timedelta: an ods duration of a day or more comes as text such as PT26H30M00S."""
    if not (isinstance(cell, str) and (found := _ODS_DURATION.fullmatch(cell))):
        return cell
    span = timedelta(hours=int(found[2]), minutes=int(found[3]), seconds=float(found[4]))
    return -span if found[1] else span


def sheet_names(path: Path) -> list[str]:
    """The names of a workbook's sheets. A file that is no readable workbook has none."""
    try:
        return [tab.name for tab in Workbook.of(read_bytes(path)).tabs]
    except Failed:
        return []

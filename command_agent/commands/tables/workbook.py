"""Excel workbooks."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import date, datetime, time, timedelta
from itertools import islice
from typing import Any

from command_agent.commands.files.content import MAX_BYTES
from command_agent.commands.tables.layout import tabulate
from command_agent.commands.tables.lines import SAMPLE_LINES
from command_agent.commands.tables.records import keep_text, number_columns
from command_agent.commands.tables.sheet import Sheet, cell_key, cell_text, is_blank
from command_agent.core.errors import Failed

MAX_ROWS = 1_048_575
MAX_CELL_LENGTH = 32_767
MAX_READ_CELLS = 20_000_000

_UNCALCULATED = re.compile(rb'(?<!t="str")><f\b[^<>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>')
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def read_workbook(data: bytes, title: str | None, notes: list[str], limit: int | None) -> Sheet:
    try:
        formulas = _inspect(data, look_for_formulas=limit is None)
        with warnings.catch_warnings(action="ignore"), closing(_open(data, values=True)) as book:
            page = _choose(book, title, notes)
            lines = _lines(page)
            if formulas:
                lines = _with_formulas(lines, _lines(_open(data, values=False)[page.title]))
            sheet = tabulate(lines, notes, limit)
    except Failed:
        raise
    except Exception as error:  # openpyxl raises whatever its parsers meet
        raise Failed(
            f"It is not a readable xlsx workbook ({error}). Save it again as .xlsx or CSV."
        ) from None
    return keep_text(sheet)


def check_fits(sheet: Sheet) -> None:
    if len(sheet) > MAX_ROWS:
        raise Failed(f"A worksheet holds {MAX_ROWS:,} rows, and these are {len(sheet):,}. Write a .csv.")
    for column in sheet.columns:
        for number, text in enumerate(map(cell_text, [column, *sheet.cells(column)])):
            if len(text) > MAX_CELL_LENGTH or _UNWRITABLE.search(text):
                raise Failed(
                    f"Row {number} of the column {column!r} holds a control character or more than "
                    f"{MAX_CELL_LENGTH:,} characters, which xlsx cannot store. Write a .csv or .json."
                )


def write_workbook(sheet: Sheet) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    check_fits(sheet)
    book = Workbook(write_only=True)
    page = book.create_sheet("Sheet1")
    numeric = number_columns(sheet)

    def stored(value: Any, as_number: bool = False) -> Any:
        if value is None or isinstance(value, float) or (isinstance(value, int) and abs(value) < 10**15):
            return value
        text = cell_text(value)
        if as_number and text.strip():
            cell = WriteOnlyCell(page, float(text))
            if decimals := len(text.strip().partition(".")[2]):
                cell.number_format = "0." + "0" * decimals
            return cell
        if re.fullmatch(r"(19|20)\d\d-\d\d-\d\d", text):
            with suppress(ValueError):
                return date.fromisoformat(text)
        cell = WriteOnlyCell(page, text)
        cell.data_type = "s"  # or text that starts with = becomes a formula
        return cell if text else None

    page.append([stored(column) for column in sheet.columns])
    for row in sheet:
        page.append([stored(row.get(c), c in numeric and isinstance(row.get(c), str)) for c in sheet.columns])
    book.save(output := io.BytesIO())
    return output.getvalue()


def _inspect(data: bytes, look_for_formulas: bool) -> bool:
    """Refuse a workbook that unpacks hugely, and tell whether it has formulas that were never calculated."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_BYTES:
            raise Failed(f"It unpacks to over {MAX_BYTES // 10**6} MB, the limit. Save the sheet as CSV.")
        pages = [name for name in archive.namelist() if name.startswith("xl/worksheets/")]
        return look_for_formulas and any(_UNCALCULATED.search(archive.read(name)) for name in pages)


def _open(data: bytes, values: bool) -> Any:
    from openpyxl import load_workbook

    return load_workbook(io.BytesIO(data), read_only=True, data_only=values, keep_links=False)


def _choose(book: Any, title: str | None, notes: list[str]) -> Any:
    """The named worksheet, or else the first visible one that looks like a table and not a cover page."""
    if title is not None:
        for page in book.worksheets:
            if cell_key(page.title) == cell_key(title):
                return page
        raise Failed(f"There is no sheet {title!r}. The sheets are: {', '.join(book.sheetnames)}.")
    visible = [page for page in book.worksheets if page.sheet_state == "visible"]
    if len(visible) == 1:
        return visible[0]
    widths = {
        page: [sum(not is_blank(cell) for cell in line) for line in islice(_lines(page), SAMPLE_LINES)]
        for page in visible
    }
    filled = [page for page in visible if any(widths[page])] or visible
    chosen = next((page for page in filled if sum(width > 1 for width in widths[page]) > 1), filled[0])
    if others := [page.title for page in filled if page is not chosen]:
        notes.append(f"read the sheet {chosen.title!r}; set `sheet` for another: {', '.join(others)}")
    return chosen


def _lines(page: Any) -> Iterator[list[Any]]:
    page.reset_dimensions()  # some programs record the wrong ones
    cells = 0
    for row in page.iter_rows():
        if (cells := cells + len(row) + 1) > MAX_READ_CELLS:
            raise Failed(f"The sheet spans over {MAX_READ_CELLS:,} cells, the limit. Save it as CSV.")
        yield [_value(cell) for cell in row]


def _with_formulas(values: Iterator[list[Any]], formulas: Iterator[list[Any]]) -> Iterator[list[Any]]:
    """A formula with no stored result shows as its text, so that a sum names it and does not skip it."""
    for line, sources in zip(values, formulas, strict=True):
        yield [source if value == "" else value for value, source in zip(line, sources, strict=True)]


def _value(cell: Any) -> Any:
    """A cell as JSON, the way the spreadsheet shows it."""
    value = cell.value
    if isinstance(value, datetime):
        return value.date().isoformat() if value.time() == time() else value.isoformat(" ", "seconds")
    if isinstance(value, date | time | timedelta):
        return str(value)
    if isinstance(value, float):
        value = float(f"{value:.15g}")
        value = int(value) if value.is_integer() else value
    if type(value) is int and re.fullmatch("00+", cell.number_format or ""):
        return f"{value:0{len(cell.number_format)}}"
    return value if isinstance(value, str | int | float) else ""

"""Between a cell's XML and its value: text, numbers, and dates, which are numbers with a date's format."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from datetime import date, datetime, time, timedelta
from functools import cached_property
from io import BytesIO
from typing import Any
from xml.sax.saxutils import escape

from lxml import etree

from command_agent.commands.tables.frame import cell_text
from command_agent.commands.tables.workbook.package import MAIN, Element, Package, Tab, child
from command_agent.commands.tables.workbook.references import column_number
from command_agent.core.errors import Failed

MAX_READ_CELLS = 20_000_000
MAX_CELL_LENGTH = 32_767

_ESCAPED = re.compile(r"_x([0-9A-Ca-cE-Fe-f][0-9A-Fa-f]{3}|[Dd][0-7][0-9A-Fa-f]{2})_")
_TO_ESCAPE = re.compile(r"\r|_(?=x[0-9A-Fa-f]{4})")
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_MOMENT = re.compile(r"(?!1900)(19|20)\d\d-\d\d-\d\d(?P<time>[ T]\d\d:\d\d(:\d\d)?)?", re.ASCII)
_CLOCK = re.compile(r"(\d{1,6}):([0-5]\d)(?::([0-5]\d))?", re.ASCII)
_EAST_ASIAN_DATES = {*range(27, 37), *range(50, 59)}
_STYLES = (
    f'<styleSheet xmlns="{MAIN}"><fonts count="1"><font><sz val="11"/><name val="Calibri"/></font></fonts>'
    '<fills count="2"><fill><patternFill patternType="none"/></fill>'
    '<fill><patternFill patternType="gray125"/></fill></fills><borders count="1"><border/></borders>'
    '<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>'
    '<cellXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0"/></cellXfs>'
    '<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>'
)


class Cells:
    """Reads and makes the cells of one workbook, whose texts and formats they share."""

    def __init__(self, package: Package) -> None:
        self.package = package
        self._variants: dict[tuple[int, str | None, str | None], int] = {}
        main = package.read(package.main)
        self._in_1904 = bool(main.xpath("*[@date1904='1' or @date1904='true']"))
        # Libraries that cannot calculate leave this mark, and store 0 as every formula's result.
        self._zeros_unknown = bool(main.xpath("*[@calcId='124519' and @fullCalcOnLoad='1']"))

    def rows(self, tab: Tab) -> Iterator[tuple[int, dict[int, Element]]]:
        """Each row's number and its cells by column. They last until the next row is taken."""
        source, number = BytesIO(self.package.content(tab.part)), 0
        for _, row in etree.iterparse(source, tag="{*}row", resolve_entities=False):
            yield (number := int(row.get("r") or number + 1)), cells_of(row)
            row.clear()

    def lines(self, tab: Tab, formulas: bool = False) -> Iterator[list[Any]]:
        """The values of every row from the first. With `formulas`, those show in place of their results."""
        given = size = 0
        for number, cells in self.rows(tab):
            if (size := size + max(cells, default=0) + max(number - given, 1)) > MAX_READ_CELLS:
                raise Failed(f"The sheet spans over {MAX_READ_CELLS:,} cells, the limit. Save it as CSV.")
            yield from ([] for _ in range(number - given - 1))
            line: list[Any] = [""] * max(cells, default=0)
            for column, cell in cells.items():
                line[column - 1] = self.value(cell, formulas)
            given = number
            yield line

    def value(self, cell: Element, formulas: bool = False) -> Any:
        """A cell's value.

        A formula with no result gives its text, so that a sum fails and does not skip it.
        """
        parts = {part.tag.rpartition("}")[2]: part for part in cell}
        if "f" in parts and (formulas or self.result(cell) is None):
            return f"={parts['f'].text or ''}"
        if "is" in parts:
            return _text(parts["is"])
        stored, kind = parts["v"].text if "v" in parts else None, cell.get("t", "n")
        if not stored:
            return ""
        if kind == "n":
            return self._number(stored, int(cell.get("s") or 0))
        if kind == "s":
            return self._strings[int(stored)]
        if kind == "d":
            return shown(datetime.fromisoformat(stored)) if "-" in stored else stored
        return stored in ("1", "true") if kind == "b" else _unescaped(stored)

    def result(self, cell: Element) -> str | None:
        """A formula's stored result, as it is written in the file."""
        stored: str | None = cell.findtext("{*}v")
        unknown = (stored == "" and cell.get("t") != "str") or (stored == "0" and self._zeros_unknown)
        return None if unknown else stored

    def xml(
        self, address: str, value: Any, style: int = 0, as_number: bool = False, as_text: bool = False
    ) -> str:
        """A cell in this style, with another number format only if the value needs one. Text stays text."""
        text, start = cell_text(value), f'<c r="{address}"'
        if isinstance(value, bool):
            return f'{start} s="{style}" t="b"><v>{value:d}</v></c>'
        if not as_text and (number := self._as_number(value, text, style, as_number)):
            return f'{start} s="{self.variant(style, number[1])}"><v>{number[0]}</v></c>'
        if not text:
            return f'{start} s="{style}"/>' if style else f"{start}/>"
        if len(text) > MAX_CELL_LENGTH or _UNWRITABLE.search(text):
            raise Failed(
                f"The cell {address} would hold a control character or more than {MAX_CELL_LENGTH:,} "
                "characters, which xlsx cannot store. Write a .csv or .json."
            )
        stored = escape(escaped(text))
        return f'{start} s="{style}" t="inlineStr"><is><t xml:space="preserve">{stored}</t></is></c>'

    def variant(self, style: int, code: str | None = None, heading: str | None = None) -> int:
        """The style with another number format, or in bold and aligned to the `heading` side."""
        if code is None and heading is None:
            return style
        if (key := (style, code, heading)) not in self._variants:
            formats, root = self._formats, self.package.edit(self._styles_part())
            made = deepcopy((styles := root.find("{*}cellXfs"))[style])
            if code:
                made.attrib.update({"numFmtId": _format_id(root, code), "applyNumberFormat": "1"})
            if heading:
                font = deepcopy(root.find("{*}fonts")[int(made.get("fontId", 0))])
                font[:] = [child(font, "b"), *(part for part in font if not part.tag.endswith("}b"))]
                made[:] = [child(made, "alignment", horizontal=heading)]
                number = str(_include(root.find("{*}fonts"), font))
                made.attrib.update({"fontId": number, "applyFont": "1", "applyAlignment": "1"})
            self._variants[key] = index = _include(styles, made)
            formats[index] = _described(code) if code else self._format(style)
        return self._variants[key]

    def _as_number(self, value: Any, text: str, style: int, as_number: bool) -> tuple[Any, str | None] | None:
        """The number to store, if the value is one, and the format that it needs in place of the style's."""
        code, kind = self._format(style)
        if code == "@" and isinstance(value, str):
            return None
        exact = (
            math.isfinite(value) if isinstance(value, float) else isinstance(value, int) and len(text) <= 15
        )
        if (
            exact
            or (as_number and isinstance(value, str) and text.strip())
            or (kind == "padded" and text.isdecimal() and len(text) == len(code))
        ):
            places = 0 if exact else len(text.strip().partition(".")[2])
            wanted = (
                "0." + "0" * places if places else "0" if len(text) > 11 and "." not in text else "General"
            )
            keeps = code == wanted or (code != "General" and kind not in ("date", "duration"))
            return text.strip(), None if keeps else wanted
        if found := _MOMENT.fullmatch(text):
            with suppress(ValueError):
                wanted = "yyyy-mm-dd hh:mm:ss" if found["time"] else "yyyy-mm-dd"
                days = (datetime.fromisoformat(text) - self._epoch) / timedelta(days=1)
                return days, None if kind == "date" else wanted
        if kind in ("date", "duration") and (found := _CLOCK.fullmatch(text)):
            hours, minutes, seconds = map(int, found.groups("0"))
            days = (hours * 3600 + minutes * 60 + seconds) / 86400
            return days, "[h]:mm:ss" if hours > 23 and kind == "date" else None
        return None

    def _number(self, stored: str, style: int) -> Any:
        number = shown(int(stored) if stored.isdecimal() else float(stored))
        code, kind = self._format(style)
        if kind == "padded" and isinstance(number, int):
            return f"{number:0{len(code)}}"
        if kind in ("date", "duration"):
            from openpyxl.utils.datetime import from_excel

            with suppress(OverflowError, ValueError):
                return shown(from_excel(float(stored), self._epoch, timedelta=kind == "duration"))
        return number

    def _format(self, style: int) -> tuple[str, str]:
        return self._formats.get(style, ("General", ""))

    def _styles_part(self) -> str:
        found = self.package.linked(self.package.main, "styles")
        return found[0] if found else self.package.add("styles", "styles", _STYLES)[0]

    @property
    def _epoch(self) -> datetime:
        return datetime(1904, 1, 1) if self._in_1904 else datetime(1899, 12, 30)

    @cached_property
    def _strings(self) -> list[str]:
        parts = self.package.linked(self.package.main, "sharedStrings")
        return [_text(item) for part in parts for item in self.package.read(part).iterfind("{*}si")]

    @cached_property
    def _formats(self) -> dict[int, tuple[str, str]]:
        """Each style's number format, and what that makes of a number."""
        from openpyxl.styles.numbers import BUILTIN_FORMATS

        root = self.package.read(self._styles_part())
        codes = dict.fromkeys(_EAST_ASIAN_DATES, "yyyy-mm-dd") | BUILTIN_FORMATS
        codes |= {int(f.get("numFmtId")): f.get("formatCode") for f in root.iterfind("{*}numFmts/{*}numFmt")}
        numbers = (int(style.get("numFmtId", 0)) for style in root.iterfind("{*}cellXfs/{*}xf"))
        return {index: _described(codes.get(number, "General")) for index, number in enumerate(numbers)}


def cells_of(row: Element) -> dict[int, Element]:
    cells, column = {}, 0
    for cell in row.iterchildren("{*}c"):
        column = column_number(cell.get("r", "").rstrip("0123456789")) or column + 1
        cells[column] = cell
    return cells


def shown(value: Any) -> Any:
    """A value as JSON, the way that a spreadsheet shows it."""
    if isinstance(value, datetime):
        return value.date().isoformat() if value.time() == time() else value.isoformat(" ", "seconds")
    if isinstance(value, timedelta):
        minutes, seconds = divmod(abs(round(value.total_seconds())), 60)
        return f"{'-' if value < timedelta() else ''}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    if isinstance(value, float):
        value = float(f"{value:.15g}")
        return int(value) if value.is_integer() else value
    return str(value) if isinstance(value, date | time) else value


def escaped(text: str) -> str:
    return _TO_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)


def _unescaped(text: str) -> str:
    return _ESCAPED.sub(lambda found: chr(int(found[1], 16)), text) if "_x" in text else text


def _text(item: Element) -> str:
    """Plain or rich text, without its phonetic guide."""
    return _unescaped(
        "".join(t.text or "" for t in item.iter("{*}t") if not t.getparent().tag.endswith("}rPh"))
    )


def _described(code: str) -> tuple[str, str]:
    from openpyxl.styles.numbers import is_date_format, is_timedelta_format

    if is_date_format(code):
        return code, "duration" if is_timedelta_format(code) else "date"
    return code, "padded" if re.fullmatch("00+", code) else ""


def _format_id(styles: Element, code: str) -> str:
    if builtin := {"General": "0", "0": "1", "0.00": "2"}.get(code):
        return builtin
    if (formats := styles.find("{*}numFmts")) is None:
        styles.insert(0, formats := child(styles, "numFmts"))
    known: dict[str, str] = {entry.get("formatCode"): entry.get("numFmtId") for entry in formats}
    if code not in known:
        known[code] = str(max([163, *(int(entry.get("numFmtId")) for entry in styles.iter("{*}numFmt"))]) + 1)
        child(formats, "numFmt", numFmtId=known[code], formatCode=code)
        formats.set("count", str(len(formats)))
    return known[code]


def _include(entries: Element, entry: Element) -> int:
    """The entry's index in a list of fonts or styles. It is added only if it is not there yet."""

    def described(element: Element) -> list[Any]:
        return [(part.tag, dict(part.attrib)) for part in element.iter()]

    with suppress(ValueError):
        return list(map(described, entries)).index(described(entry))
    entries.append(entry)
    entries.set("count", str(len(entries)))
    return len(entries) - 1

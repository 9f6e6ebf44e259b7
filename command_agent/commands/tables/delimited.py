"""CSV and its relatives."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from types import SimpleNamespace

from command_agent.commands.files.content import MAX_BYTES
from command_agent.commands.tables.frame import Frame, cell_text
from command_agent.commands.tables.grid import SAMPLE_LINES
from command_agent.commands.tables.layout import FoundTable, Hints, find_table
from command_agent.commands.tables.numbers import read_amount
from command_agent.core.errors import Failed
from command_agent.core.patterns import lazy_compile

_SAMPLE_CHARACTERS = 65_536
_DECLARATION = lazy_compile(r'"?sep=([,;\t|])"?[,;\t]*(\r\n|\r|\n)', re.IGNORECASE)  # Excel's first line
_DECIMAL_COMMA = lazy_compile(r"-?[\d.]+,\d\d?")
_FORMULA = lazy_compile(r"'*\s*[=+\-@]")
_ESCAPE = lazy_compile(r"'\s*[=+\-@]")


class Delimited:
    """A text of separated cells. A record is one row's text, with its line end."""

    def __init__(self, text: str) -> None:
        self.delimiter = find_delimiter(text)
        self.declaration = found[0] if (found := _DECLARATION.match(text)) else ""
        self._text = text[len(self.declaration) :]
        start = self._text[:_SAMPLE_CHARACTERS].splitlines()[:SAMPLE_LINES]
        separated = [line for line in start if self.delimiter in line]
        self.padded = bool(separated) and all(f"{self.delimiter} " in line for line in separated)

    def find_table(self, notes: list[str], limit: int | None, hints: Hints) -> FoundTable:
        lines = (line for line, _ in self._lines(strict=limit is None))
        found = find_table(
            map(_unescape_formulas, lines) if _ESCAPE.search(self._text) else lines, notes, limit, hints
        )
        # Where 1.234 is a thousand, spreadsheets separate cells with semicolons.
        if self.delimiter == "," and len(found.columns) > 1 and not has_decimal_commas(found.table):
            found.table.decimal = "."
        return found

    def records(self) -> list[str]:
        lines = io.StringIO(self._text, newline="").readlines()
        ends = [end for _, end in self._lines(strict=True)]
        return ["".join(lines[start:end]) for start, end in zip([0, *ends], ends, strict=False)]

    def split(self, record: str) -> list[str]:
        """A record's cells as they are written, with their quotes and spaces."""
        record = record.rstrip("\r\n")
        return self._cell.findall(self.delimiter + record) if '"' in record else record.split(self.delimiter)

    def decode(self, written: str) -> str:
        text = written.lstrip(" ") if self.padded else written
        return _unescape_formulas([text[1:-1].replace('""', '"') if text.startswith('"') else text])[0]

    def encode(self, text: str, quoted: bool = False) -> str:
        text = _escape_formula(text)
        needs_quotes = quoted or self.delimiter in text or re.search(r'["\r\n]', text)
        return '"' + text.replace('"', '""') + '"' if needs_quotes else text

    @cached_property
    def _cell(self) -> re.Pattern[str]:
        mark = re.escape(self.delimiter)
        return re.compile(rf'{mark}({" *" * self.padded}"(?:[^"]++|"")*+"|[^{mark}]*)')

    def _lines(self, strict: bool) -> Iterator[tuple[list[str], int]]:
        """Each record's cells, and the number of the line on which it ends."""
        csv.field_size_limit(MAX_BYTES)
        source = io.StringIO(self._text, newline="")
        reader = csv.reader(source, delimiter=self.delimiter, skipinitialspace=self.padded, strict=strict)
        try:
            for line in reader:
                yield line, reader.line_num
        except csv.Error as error:
            raise Failed(
                f"A quotation mark at or before line {reader.line_num} is not closed properly ({error}). "
                'Inside a quoted cell, write it twice: "".'
            ) from None


def has_decimal_commas(table: Frame) -> bool:
    cells = (cell for row in table[:SAMPLE_LINES] for cell in row.values())
    return any(_DECIMAL_COMMA.fullmatch(cell_text(cell)) for cell in cells)


def find_delimiter(text: str) -> str:
    """The separator that gives most lines one width. Titles and decimal commas mislead `csv.Sniffer`."""
    if declaration := _DECLARATION.match(text):
        return declaration[1]
    # A tie goes to the earlier one, since commas also turn up in names and amounts.
    scores = {delimiter: _regular_lines(text[:_SAMPLE_CHARACTERS], delimiter) for delimiter in "\t;,|"}
    return max(scores, key=scores.__getitem__) if any(scores.values()) else ","


def write_delimited(table: Frame, delimiter: str, line_end: str) -> str:
    if not table.columns:
        return ""
    columns = [map(_escape_formula, [column, *table.texts(column)]) for column in table.columns]
    lines: list[str] = []
    # The writer quotes only the line breaks in its own terminator, so it keeps the one that has both.
    csv.writer(SimpleNamespace(write=lines.append), delimiter=delimiter).writerows(zip(*columns, strict=True))
    return "".join(line.removesuffix("\r\n") + line_end for line in lines)


def _escape_formula(text: str) -> str:
    """The text behind an apostrophe if a spreadsheet would run it, or if reading would strip one off."""
    return f"'{text}" if _FORMULA.match(text) and not read_amount(text.lstrip("'")).readings else text


def _unescape_formulas(line: list[str]) -> list[str]:
    """The cells without the marks that writing adds. Any other apostrophe is part of its cell."""
    if "'" not in "".join(line):
        return line
    return [cell[1:] if cell.startswith("'") and _escape_formula(cell[1:]) == cell else cell for cell in line]


def _regular_lines(sample: str, delimiter: str) -> int:
    """How many lines share a width above one."""
    widths: Counter[int] = Counter()
    with suppress(csv.Error):
        lines = csv.reader(io.StringIO(sample, newline=""), delimiter=delimiter, skipinitialspace=True)
        widths.update(map(len, islice(filter(None, lines), SAMPLE_LINES)))
    times, width = max(((times, width) for width, times in widths.items() if width > 1), default=(0, 0))
    stray = times < widths[1] and width == 2
    return 0 if stray else times

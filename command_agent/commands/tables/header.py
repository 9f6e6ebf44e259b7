"""Telling a table's header from the titles and account details above it.

A row with words in it can look just like a header, so that look alone proves nothing. The first line is the
header unless the lines to be left out are themselves plainly a title or account details.
"""

import re

from command_agent.commands.tables.lines import (
    Line,
    cells_at,
    filled,
    is_balance,
    is_labels,
    is_names,
    kind,
    quote,
)
from command_agent.commands.tables.sheet import cell_key, cell_text, is_blank

_LONGEST_TITLE = 5
_COMMENT = re.compile(r"```\w*|#.*: .*")
_TITLE = re.compile(r"\b(report|statement|export|summary|overview)\b")
_PERIOD = re.compile(r"((jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*( \d\d?,)?|q[1-4]) \d{4}")
_COLUMN_NAME = re.compile(
    r"((first|last|full) )?name|id|item|product|description|category|city|country|e-?mail"
    r"|date|amount|balance|price|quantity|qty|score|value"
)
_DETAIL = re.compile(
    r"(account|statement|report|sort|export|created|exported|generated)( \w+\.?)?|.* (report|statement)|.*:"
    r"|iban|bic|branch|owner|holder|customer|number|currency|period|from|to|konto\w*|kunde|zeitraum"
)


def find_header(lines: list[Line], notes: list[str]) -> tuple[int, bool]:
    """Where the table starts, and whether it starts with a header. Every doubt goes into `notes`."""
    used = [position for position, line in enumerate(lines) if filled(line)]
    top = next((p for p in used if not _COMMENT.fullmatch(cell_key(lines[p][0]))), used[0])
    at = _after_details(lines, top) or _after_title(lines, top) or top
    if above := _rows(lines[:at]):
        notes.append(f"left out {len(above)} line(s) above the header, from {quote(above[0])}")
    header = lines[at]
    if _is_headless(lines[at:]):
        notes.append("has no header, so its columns are column_1, column_2 and so on")
        return at, False
    if rival := _rival(lines[at:]):
        notes.append(
            f"took {quote(header)} as the header, and {quote(rival)} as a row. "
            "If that is the header, delete the lines above it"
        )
    elif not is_names(header):
        notes.append(f"took {quote(header)} as the header. If it is a row, add column names above it")
    return at, True


def _after_title(lines: list[Line], top: int) -> int | None:
    """The header under a few lines of one cell each. These could also be a table with unnamed columns."""
    below = [position for position in range(top + 1, len(lines)) if filled(lines[position])]
    if not below:
        return None
    at = next((p for p in below if len(filled(lines[p])) > 1), below[0])
    title, table, header = _rows(lines[top:at]), lines[at:], lines[at]
    width, set_off, familiar = len(filled(header)), not filled(lines[at - 1]), _has_column_name(header)
    if len(title) > _LONGEST_TITLE or any(map(_has_column_name, title)):
        return None
    if len(filled(title[0])) > 1 and not (set_off and _is_phrase(title[0], table)):
        return None
    if not (familiar or (width > 1 and (is_names(header) or _is_headless(table)))):
        return None
    # Over two columns, a cell with an empty one beside it may be a header that names only one of them.
    half_named = any(len(line) == 2 and len(filled(line)) == 1 and not _is_titled(line) for line in title)
    if width <= 2 and half_named and not familiar:
        return None
    kinds = _kinds_named(table)
    signs = _is_titled(title[0]) + set_off + familiar + len(kinds) + (width > 2) + (len(title[0]) < width)
    enough = signs >= 2 if len(title) == 1 else signs >= 3 and (familiar or bool(kinds))
    return at if enough else None


def _is_phrase(line: Line, table: list[Line]) -> bool:
    """Whether commas cut up a title, such as "Expenses, March 2024", and not a header typed with spaces."""
    dated = bool(_PERIOD.fullmatch(", ".join(map(cell_key, line[1:]))))
    if all(len(row) <= 1 for row in table):
        return dated
    spaced = all(cell_text(cell).startswith(" ") for cell in line[1:])
    table_spaced = any(cell_text(cell).startswith(" ") for cell in table[0])
    return spaced and not table_spaced and (dated or len(line) < len(filled(table[0])))


def _after_details(lines: list[Line], top: int) -> int | None:
    """The header under lines such as "Account,12345". These could also be a table of two columns."""
    wide = next((p for p in range(top, len(lines)) if len(filled(lines[p])) > 2), len(lines))
    at = next((p for p in range(top + 1, wide) if not filled(lines[p - 1]) and _opens_table(lines[p:])), wide)
    found = (
        at if at < len(lines) and _are_details(_pairs(lines[top:at])) and _opens_table(lines[at:]) else None
    )
    if found and not any(map(_is_detail, _pairs([lines[at]]))):
        return found
    # A wider table of dates and amounts, set apart, needs less proof.
    pairs = _pairs(lines[top:wide])
    if pairs and wide < len(lines) and not filled(lines[wide - 1]) and _is_statement(lines[wide:]):
        return wide if 2 * sum(map(_is_detail, pairs)) >= len(pairs) else found
    return found


def _are_details(pairs: list[Line]) -> bool:
    if not pairs or not _is_detail(pairs[0]):
        return False
    # One pair such as "from,to" is more likely a header.
    certain = len(pairs) > 1 or not is_names(pairs[0]) or cell_key(pairs[0][0]).endswith(":")
    return certain and 2 * sum(map(_is_detail, pairs)) > len(pairs)


def _is_statement(table: list[Line]) -> bool:
    return is_labels(table[0]) and _kinds_named(table) == {"date", "number"}


def _opens_table(table: list[Line]) -> bool:
    width, widest = len(filled(table[0])), max(len(filled(line)) for line in table)
    return width >= (2 if widest > 2 else 1) and (is_names(table[0]) or _is_headless(table))


def _pairs(lines: list[Line]) -> list[Line]:
    """A balance proves nothing, since a ledger has one as its first row."""
    return [cells for cells in map(filled, lines) if len(cells) == 2 and not is_balance(cells[0])]


def _is_detail(pair: Line) -> bool:
    label, value = map(cell_key, pair)
    return bool(_DETAIL.fullmatch(label)) and not _has_column_name(pair) and not value.endswith(":")


def _rival(table: list[Line]) -> Line | None:
    """A row that may be the true header."""
    header, second = table[0], next((p for p in range(1, len(table)) if filled(table[p])), 0)
    for at, line in enumerate(table[1:], 1):
        if not filled(line) or line == header or not is_labels(line):
            continue
        if at == second or not filled(table[at - 1]):
            wider = len(filled(line)) > len(filled(header)) and _indent(header) <= _indent(line)
            if wider or _kinds_named(table[at:]) or (at == second > 1 and not _has_column_name(header)):
                return line
        if _has_column_name(line) and not _has_column_name(header):
            return line
    return None


def _is_headless(table: list[Line]) -> bool:
    """Whether the first line is like the next, with a date or a fraction. Whole numbers may be names."""
    first, *below = _rows(table)
    if not below or list(map(kind, first)) != list(map(kind, below[0])):
        return False
    return any(kind(c) == "date" or (kind(c) == "number" and re.search("[.,]", cell_text(c))) for c in first)


def _kinds_named(table: list[Line]) -> set[str]:
    """What the first line has a word over: numbers, dates, both or neither."""
    below, found = _rows(table[1:])[:5], set[str]()
    for index, cell in enumerate(table[0]):
        kinds = [kind(value) for value in cells_at(below, index)]
        if kind(cell) == "text" and kinds and 2 * kinds.count(kinds[0]) > len(kinds):
            found.add(kinds[0])
    return found - {"text"}


def _is_titled(line: Line) -> bool:
    return bool(_TITLE.search(cell_key(filled(line)[0])))


def _has_column_name(line: Line) -> bool:
    return any(_COLUMN_NAME.fullmatch(cell_key(cell)) for cell in line)


def _indent(line: Line) -> int:
    return next(index for index, cell in enumerate(line) if not is_blank(cell))


def _rows(lines: list[Line]) -> list[Line]:
    return [line for line in lines if filled(line)]

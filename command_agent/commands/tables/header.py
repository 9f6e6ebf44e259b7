"""Telling a table's header from the titles and account details above it."""

import re
from collections import Counter

from command_agent.commands.tables.lines import (
    Line,
    cells_at,
    filled,
    is_labels,
    is_names,
    kind,
    quote,
    words,
)
from command_agent.commands.tables.sheet import cell_key, cell_text, is_blank

_NO_VALUE = re.compile(r"\W*(n\W?a|nan|none|null|nil|tb[acd]|unknown|missing|pending)?\W*")
_COMMENT = re.compile(r"```\w*|#.*: .*")
_DETAIL = re.compile(
    r"(account|statement|report|sort|export)( \w+\.?)?|(opening |closing )?balance|(created|exported)( \w+)?"
    r"|iban|bic|bank|branch|owner|holder|customer|number|currency|period|from|to|konto\w*"
)


def find_header(lines: list[Line], notes: list[str]) -> tuple[int, bool]:
    """Where the table starts, and whether it starts with a header. Every doubt goes into `notes`."""
    first = _first_full(lines)
    if all(len(filled(line)) <= 1 for line in lines):
        first = next((p for p, line in enumerate(lines) if filled(line) and not _is_comment(line)), first)
    before = max((position for position in range(first) if filled(lines[position])), default=None)
    at = before if before is not None and _is_gappy_header(lines, before, first) else first
    # A line that leaves the first column unnamed is no title, so the rows under it are no account details.
    top = at if _skips_first_column(lines[at], lines[first]) else first
    rivals = [position for position in _openers(lines, top) if _could_be_header(lines, position)]
    if (later := next((p for p in reversed(rivals) if _is_preamble(lines, top, p)), None)) is not None:
        at, rivals = later, []
    if above := _rows(lines[:at]):
        notes.append(f"left out {len(above)} line(s) above the header, from {quote(above[0])}")
    header, below = lines[at], _rows(lines[at + 1 :])
    if below and not is_labels(header) and list(map(kind, header)) == list(map(kind, below[0])):
        if _has_fraction_or_date(header):
            notes.append("has no header, so its columns are column_1, column_2 and so on")
            return at, False
        if not is_names(header):
            notes.append(f"took {quote(header)} as the header. If it is a row, add column names above it")
    if rival := next((p for p in rivals if _raises_doubt(lines, at, p)), None):
        notes.append(
            f"took {quote(header)} as the header, and {quote(lines[rival])} as a row. "
            "If that is the header, delete the lines above it"
        )
    return at, True


def _rows(lines: list[Line]) -> list[Line]:
    return [line for line in lines if filled(line)]


def _first_full(lines: list[Line]) -> int:
    """The first line as full as the table's usual one. Titles and account details have fewer cells."""
    widths = [1 if _is_detail(line) else len(filled(line)) for line in lines]
    usual = max((width * times, width) for width, times in Counter(widths).items())[1]
    first = next(position for position, width in enumerate(widths) if width >= usual)
    # A long block of account details can outnumber the rows of the table that follows it.
    for position in range(first + 1, len(lines) - 1 if widths[first] <= 2 else 0):
        if widths[position] > 2:
            return position if not widths[position - 1] and is_labels(lines[position]) else first
    return first


def _is_comment(line: Line) -> bool:
    return len(cells := filled(line)) == 1 and bool(_COMMENT.fullmatch(cell_key(cells[0])))


def _is_detail(line: Line) -> bool:
    """As in "Account:", "1234"."""
    return [cell_text(cell).strip().endswith(":") for cell in filled(line)] == [True, False]


def _is_gappy_header(lines: list[Line], at: int, first: int) -> bool:
    """Whether a line is the header, though it leaves some columns unnamed."""
    line, below = lines[at], lines[first]
    width, full, skips = len(filled(line)), len(filled(below)), _skips_first_column(line, below)
    if not is_names(line) or _is_comment(line):
        return False
    if is_labels(below):
        nearly_full = width == full - 1 and (width > 1 or skips)
        return at == first - 1 and nearly_full and is_labels(line) and not _value_columns(lines, first)
    if is_names(below):
        return skips and full == 2
    return skips or 2 * width >= full


def _skips_first_column(line: Line, below: Line) -> bool:
    start = next(index for index, cell in enumerate(below) if not is_blank(cell))
    return not filled(line[: start + 1])


def _openers(lines: list[Line], top: int) -> list[int]:
    """Where a header could stand if the line at `top` is none: next, or after a blank line."""
    later = [position for position in range(top + 1, len(lines)) if filled(lines[position])]
    return [p for p in later[:-1] if p == later[0] or not filled(lines[p - 1])]


def _could_be_header(lines: list[Line], at: int) -> bool:
    line = lines[at]
    if not is_labels(line) or any(_NO_VALUE.fullmatch(cell_key(cell)) for cell in filled(line)):
        return False
    widths = Counter(len(filled(row)) for row in _rows(lines[at + 1 :]))
    return len(filled(line)) >= widths.most_common(1)[0][0] and line not in lines[:at]


def _value_columns(lines: list[Line], at: int) -> list[int]:
    """The columns in which this line has a word of its own over numbers or dates."""
    line, found = lines[at], []
    others, below = [other for other in lines if other != line], _rows(lines[at + 1 :])[:5]
    for index, cell in enumerate(line):
        kinds = [kind(value) for value in cells_at(below, index)]
        over_values = kinds and kinds[0] != "text" and 2 * kinds.count(kinds[0]) >= len(kinds)
        if over_values and not is_blank(cell) and cell not in cells_at(others, index):
            found.append(index)
    return found


def _is_preamble(lines: list[Line], top: int, at: int) -> bool:
    """Whether the lines from `top` are a title or account details, as wide as the table that starts `at`."""
    first, *between = _rows(lines[top:at])
    values, after_gap = _value_columns(lines, at), not filled(lines[at - 1])
    if not between and _is_phrase(first, lines[at:]):
        return bool(values) or _is_set_off(lines, top, at)
    if not is_names(first) or _is_detail(first):
        return bool(values) or (after_gap and all(map(is_labels, lines[at:])) and len(between) < 5)
    if not after_gap or not filled(lines[at + 1]):
        return False
    if between:
        # By shape alone, these could be a header and its first rows.
        pairs = [cells for line in (first, *between) if len(cells := filled(line)) > 1]
        return bool(pairs) and all(len(pair) == 2 and _DETAIL.fullmatch(cell_key(pair[0])) for pair in pairs)
    # In a wide table, one word over numbers is more likely an odd cell.
    return len(values) > (len(filled(first)) == len(filled(lines[at])) > 2)


def _raises_doubt(lines: list[Line], header: int, at: int) -> bool:
    if _value_columns(lines, at) or _is_set_off(lines, header, at):
        return True
    line = lines[header]
    wordy_title = len(filled(line)) == 1 and words(filled(line)[0]) > words(filled(lines[at])[0]) + 1
    return at == header + 1 and (wordy_title or not is_names(line) or _is_phrase(line, lines[at:]))


def _is_phrase(line: Line, table: list[Line]) -> bool:
    """Whether commas cut up a phrase, such as "Expenses, March 2024", where the table has no such spaces."""

    def spaced(line: Line) -> list[bool]:
        return [cell_text(cell).startswith(" ") for cell in filled(line)]

    start, *rest = spaced(line)
    return bool(rest) and all(rest) and not start and not any(any(spaced(row)) for row in table[:3])


def _is_set_off(lines: list[Line], top: int, at: int) -> bool:
    """Whether a blank line parts one line, or a few phrases, from rows that follow each other closely."""
    if filled(lines[at - 1]) or not filled(lines[at + 1]):
        return False

    def wordy(line: Line) -> bool:
        return any(words(cell) > 1 for cell in line)

    above = _rows(lines[top:at])
    return len(above) == 1 or (len(above) <= 5 and all(map(wordy, above)) and not wordy(lines[at]))


def _has_fraction_or_date(line: Line) -> bool:
    """Whole numbers, such as years, may be names."""
    return any(kind(c) == "date" or (kind(c) == "number" and re.search("[.,]", cell_text(c))) for c in line)

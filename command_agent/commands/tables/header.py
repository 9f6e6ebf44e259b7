"""Telling a table's header from the titles and account details above it.

Only the shape of the lines counts, never their words. Where the shape leaves it open, the person is asked.
"""

import re
from datetime import date

from command_agent.commands.tables.frame import cell_key, cell_text, is_blank
from command_agent.commands.tables.grid import (
    Line,
    cells_at,
    filled,
    is_labels,
    is_names,
    kind,
    quote,
    words,
)
from command_agent.core.dates import parse_period
from command_agent.core.errors import Ambiguous, Failed
from command_agent.core.patterns import lazy_compile

_COMMENT = lazy_compile(r"```\w*|#.*: .*")
_MOST_CHOICES = 6
_MANY_ROWS = 6
_FORMS = {
    "link": lazy_compile(r"[a-z]+://\S+"),
    "address": lazy_compile(r"[^@\s]*@[^@\s]+"),
    "path": lazy_compile(r"(?:[~.]*/|[A-Za-z]:\\).+"),
    "dotted": lazy_compile(r".*\w\.[A-Za-z]\w{1,4}"),
}


def find_header(lines: list[Line], header_row: int | None, notes: list[str]) -> tuple[int, bool]:
    """The index of the table's first line, and whether that line is a header."""
    if header_row:
        table = lines[header_row - 1 :]
        if not table or not filled(table[0]) or (header_row > 1 and _is_headless(table)):
            raise Failed(
                f"Line {header_row} is empty or a row of values, not a header. Correct `header_row`."
            )
        return header_row - 1, True
    used = [at for at, line in enumerate(lines) if filled(line)]
    used = [at for at in used if not _COMMENT.fullmatch(cell_key(lines[at][0]))] or used
    start = next((at for at in used[1:] if _opens_table(lines, used[0], at)), used[0])
    if header_row == 0 or _is_headless(lines[start:]):
        return start, False
    rivals = [at for at in used if at > start and _may_be_header(lines, start, at)]
    may_be_row = not is_names(lines[start]) and _is_like_next(lines[start:])
    if rivals or may_be_row or _is_like_its_column(_rows(lines[start:])):
        choices = {f"Line {at + 1}: {quote(lines[at])}": at + 1 for at in [start, *rivals][:_MOST_CHOICES]}
        raise Ambiguous(
            "It is not clear which line names the columns.",
            "header_row",
            choices | {"None: every line is a row": 0},
        )
    table = _rows(lines[start:])
    if len(table) > 2 and is_labels(table[1]) and _kinds_named(table[1:]) and table[1] != table[0]:
        notes.append(f"took {quote(table[0])} as the header, and {quote(table[1])} as a row")
    return start, True


def _opens_table(lines: list[Line], top: int, at: int) -> bool:
    """Whether the table plainly starts here, because no line above can be its header."""
    line, table = lines[at], lines[at:]
    set_off, width = not filled(lines[at - 1]), len(filled(line))
    above = [_as_title(other) if set_off else other for other in _rows(lines[top:at])]
    widest_above = max(len(filled(other)) for other in above)
    titles_only, rivalled = widest_above == 1, any(_could_name(other, line) for other in above)
    if width < max(len(filled(other)) for other in table) - 1 or _is_detail_of_wider(table):
        return False
    if _is_headless(table):
        return width > widest_above and not rivalled and not _is_table(above)
    if not is_names(line) or _is_table(above) or (kind(filled(line)[0]) == "date" and not titles_only):
        return False
    typed, below = len(_kinds_named(table)), _rows(table[1:])
    if rivalled:
        # A header may leave columns unnamed, so it takes more to pass one over.
        is_phrase = words(filled(above[0])[0]) > 1 and len(below) > 1
        signs = (width > 2) + (typed > 0) + set_off + is_phrase
        return width > widest_above and (typed == 2 or (titles_only and signs >= (2 if width > 2 else 3)))
    is_borne_out = typed > 0 or len(below) >= len(above) or len(above) == 1
    if width > widest_above:
        has_rows = not below or any(len(row) >= width for row in below)
        return is_borne_out and (titles_only or (has_rows and (typed > 0 or set_off)))
    return is_borne_out and set_off and is_labels(line) and (typed > 0 or len(above[0]) < width)


def _is_detail_of_wider(table: list[Line]) -> bool:
    """Whether a pair such as "Owner,Me" has a wider header still to come."""
    width = len(filled(table[0]))
    return width <= 2 and any(len(filled(line)) > width and is_names(line) for line in table[1:])


def _is_table(lines: list[Line]) -> bool:
    """Whether these lines are a table of their own: a line of names, then only numbers or dates under one."""
    return (
        len(lines) > 2
        and is_names(lines[0])
        and any(
            not is_blank(name)
            and {kind(line[at]) if at < len(line) else "" for line in lines[1:]} in ({"number"}, {"date"})
            for at, name in enumerate(lines[0])
        )
    )


def _could_name(line: Line, below: Line) -> bool:
    """Whether a line could be the header over another: it is as long, and stands over its cells."""
    reach = max(index for index, cell in enumerate(below) if not is_blank(cell))
    return len(line) > reach and is_names(line) and _indent(line) >= _indent(below)


def _as_title(line: Line) -> Line:
    """A title that commas cut up, such as "Expenses, March 2024", as one cell again."""
    rest = [cell_text(cell) for cell in line[1:]]
    spaced = bool(rest) and rest[0].strip()[:1].isalpha() and all(cell.startswith(" ") for cell in rest)
    return [",".join(map(cell_text, line))] if spaced and parse_period(",".join(rest), date.min) else line


def _may_be_header(lines: list[Line], top: int, at: int) -> bool:
    """Whether a line of words stands out enough from the rows to be the true header."""
    header, line, table = lines[top], lines[at], lines[at:]
    if line == header or not is_labels(line):
        return False
    between = _rows(lines[top + 1 : at])
    set_off = not filled(lines[at - 1]) and not _is_double_spaced(lines[top:])
    width, typed = len(filled(line)), len(_kinds_named(table))
    is_wider = width > max(len(filled(other)) for other in (header, *between))
    if len(between) > 1 and is_names(header):
        return is_wider and set_off and typed > 0  # the first line has rows of its own
    if is_wider and _indent(header) <= _indent(line):
        return set_off or typed > 0 or len(filled(header)) == 1
    ends_details = not all(map(is_labels, between)) and len(_rows(table)) > 1 and all(map(is_labels, table))
    if between:
        return set_off and width <= 2 and (typed > 0 or ends_details)
    return typed == 2 or (set_off and (typed > 0 or width == len(filled(header)) == 1))


def _is_double_spaced(lines: list[Line]) -> bool:
    used = [at for at, line in enumerate(lines) if filled(line)]
    return len(used) > 2 and all(at - 1 not in used for at in used)


def _is_headless(table: list[Line]) -> bool:
    """Whether the first line is like the next, with a date or a fraction. Whole numbers may be names."""
    first = table[0]
    has_values = any(
        kind(cell) == "date" or (kind(cell) == "number" and re.search("[.,]", cell_text(cell)))
        for cell in first
    )
    return has_values and (_is_like_next(table) if len(_rows(table)) > 1 else not is_names(first))


def _is_like_next(table: list[Line]) -> bool:
    first, *below = _rows(table)
    pairs = zip(map(kind, first), map(kind, below[0] if below else first), strict=False)
    return all(one == other or "blank" in (one, other) for one, other in pairs) and (
        not is_names(first) or list(map(kind, first)) == list(map(kind, below[0] if below else []))
    )


def _is_like_its_column(table: list[Line]) -> bool:
    """Whether a first line of text is like the rows: a cell has the form of those below, or is among them.

    A name over numbers, dates or cells of another form speaks for a header, and outweighs a mere repeat.
    """
    first, below = table[0], [line for line in table[1:] if line != table[0]]
    shares_form = is_repeated = is_name = False
    for index, cell in enumerate(first):
        column = cells_at(below, index)
        if kind(cell) != "text" or not column:
            continue
        if 2 * sum(kind(other) != "text" for other in column) > len(column):
            return False
        form, forms = _form(cell), [_form(other) for other in column]
        if form and 2 * forms.count(form) > len(forms):
            shares_form |= _is_among_its_kind(cell, form, first, column)
        elif not form and 2 * forms.count("") < len(forms):
            is_name = True
        keys = {*map(cell_key, column)}
        # A column that holds only its own name, or nothing, is how forms export a tick.
        is_ticks = len(keys) == 1 and len(column) < len(below)
        # Among many cells that all differ, one may well be the column's name, as in a list of fields.
        is_chance = len(first) > 1 and len(keys) == len(column) >= _MANY_ROWS
        is_repeated |= cell_key(cell) in keys and not (is_ticks or is_chance)
    return shares_form or (is_repeated and not is_name)


def _form(cell: object) -> str:
    """What sets an address, a link, a file's name or a code apart from words. Empty for words."""
    text = cell_text(cell).strip()
    if named := next((name for name, pattern in _FORMS.items() if pattern.fullmatch(text)), None):
        return named
    numbers = len(re.findall(r"\d+", text))
    if numbers > 1:
        return "numbers " + "".join(sorted({*re.findall(r"\W", text)}))
    return re.sub(r"\d+", "0", re.sub(r"[^\W\d]+(?: [^\W\d]+)*", "a", text)) if numbers else ""


def _is_among_its_kind(cell: object, form: str, line: Line, column: list[object]) -> bool:
    """Headers also have dots and numbers: `user.name`, or `Room 1` beside `Room 2`."""
    if form == "dotted":
        return cell_key(cell).rpartition(".")[2] in {cell_key(other).rpartition(".")[2] for other in column}
    stem, names = re.sub(r"\d+$", "", cell_key(cell)), {*map(cell_key, line)}
    return not {f"{stem}1", f"{stem}2"} <= names


def _kinds_named(table: list[Line]) -> set[str]:
    """What the first line has a word over: numbers, dates, both or neither."""
    below, found = _rows(table[1:])[:5], set[str]()
    for index, cell in enumerate(table[0]):
        kinds = [kind(value) for value in cells_at(below, index)]
        if kind(cell) == "text" and kinds and 2 * kinds.count(kinds[0]) > len(kinds):
            found.add(kinds[0])
    return found - {"text"}


def _indent(line: Line) -> int:
    return next(index for index, cell in enumerate(line) if not is_blank(cell))


def _rows(lines: list[Line]) -> list[Line]:
    return [line for line in lines if filled(line)]

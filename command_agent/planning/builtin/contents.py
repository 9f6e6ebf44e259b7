"""What a request's files hold: their text, what each column holds, and what people call columns and rows."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from command_agent.commands.files.content import read_text
from command_agent.commands.files.kinds import path_kind
from command_agent.commands.tables.grid import kind
from command_agent.core.errors import AgentError
from command_agent.core.numbers import read_number
from command_agent.core.patterns import lazy_compile
from command_agent.core.system import expand_home
from command_agent.core.task import Task
from command_agent.core.values import Table, as_text, leaves
from command_agent.planning.builtin.phrasing import WORDS

SEARCHED_BYTES = 500_000
SEARCHED_FILES = 20
SEARCHED_VALUES = 20_000
SAMPLE = 50

_DATE = lazy_compile(
    r"\d{4}-\d\d-\d\d|\d\d?[/.-]\d\d?[/.-]\d{2,4}$|(\d\d? \w{3,9}|[^\W\d]{3,9} \d\d?),? \d{4}"
)
_KEY = lazy_compile(r"(.+?)[ _]?(id|no|number|ref)", re.IGNORECASE)
_AMOUNT = lazy_compile(r"\W*\d[\d., ]*\W*")


class Contents:
    """The start of each named file, and the texts of a session's results."""

    def __init__(self, task: Task, names: Iterable[str], folders: Iterable[str]) -> None:
        here = task.folder
        texts = [v for v in islice(leaves(task.variables), SEARCHED_VALUES) if isinstance(v, str)]
        files = [here / expand_home(name) for name in names]
        files += [here / v for v in task.inputs.values() if path_kind(as_text(v), here) == "file"]
        for folder in folders:
            files += islice((here / folder).glob("*"), SEARCHED_FILES)
        self.has_blank_lines = False
        for file in files[:SEARCHED_FILES]:
            with suppress(AgentError):
                texts.append(read_text(file, SEARCHED_BYTES).text)
                self.has_blank_lines |= not all(map(str.strip, texts[-1].splitlines()))
        self.text = "\n".join(text[:SEARCHED_BYTES] for text in texts)
        self._lowered = self.text.lower()

    def spelling(self, words: str) -> str | None:
        """The words as the files spell them, if they hold them in this way or in just one other."""
        if words.lower() not in self._lowered:
            return None
        found = set(re.findall(rf"(?<!\w){re.escape(words)}(?!\w)", self.text, re.IGNORECASE))
        return words if words in found else found.pop() if len(found) == 1 else None


def later_sheets(file: Path) -> list[str]:
    """The names of a workbook's sheets after the first, which is the only one that the planner reads."""
    if file.suffix.lower() not in (".xlsx", ".xlsm"):
        return []
    from command_agent.commands.tables.workbook.reading import sheet_names

    return sheet_names(file)[1:]


def column_types(table: Table) -> dict[str, str]:
    """Whether each column holds "numbers", "dates", "text", or "ids": numbers that only name a row."""

    def holds(cells: list[str]) -> str:
        if sum(bool(_DATE.match(cell)) or kind(cell) == "date" for cell in cells) > len(cells) / 2:
            return "dates"
        amounts = sum(
            kind(c) == "number" or read_number(c) is not None or bool(_AMOUNT.fullmatch(c)) for c in cells
        )
        return "numbers" if amounts >= len(cells) / 2 else "text"

    held = {column: holds(_cells(table, column)) for column in table.columns}
    if len(table.columns) > 1 and len(table) > 2 and _holds_ids(table, table.columns[0]):
        held[table.columns[0]] = "ids"
    return held


def holds_fractions(table: Table, column: str) -> bool:
    """Whether its cells may be shares of one, such as 0.2 for 20%."""
    numbers = [read_number(cell) for cell in _cells(table, column)]
    return bool(numbers) and all(number is not None and abs(number) <= 1 for number in numbers)


def holds_amounts(table: Table, column: str) -> bool:
    """Whether its numbers measure something, unlike years and those that only label a row."""
    labels = column.lower() == "year" or _KEY.fullmatch(column) or column.lower() in WORDS["labels"]
    return column_types(table).get(column) in ("numbers", "ids") and not labels


def is_tied(table: Table, column: str, highest: bool) -> bool:
    """Whether several rows have the column's highest, or lowest, number."""
    numbers = [n for row in table if (n := read_number(as_text(row.get(column)))) is not None]
    return bool(numbers) and numbers.count(max(numbers) if highest else min(numbers)) > 1


def is_key(table: Table, column: str) -> bool:
    return len({as_text(row.get(column)) for row in table}) == len(table)


def flags(table: Table) -> Iterator[tuple[str, dict[bool, str]]]:
    """Each column of yes and no, with how it spells them."""
    for column in table.columns:
        cells = set(_cells(table, column))
        if cells and all(cell.lower() in WORDS["yes"] | WORDS["no"] for cell in cells):
            yield column, {cell.lower() in WORDS["yes"]: cell for cell in sorted(cells)}


def short_names(table: Table) -> Iterator[tuple[str, str]]:
    """Such as "weight" for `weight_kg` and "price" for `Unit Price`, where no other column has that word."""
    parts = {column: re.findall(r"[^\W_]+", column.casefold()) for column in table.columns}
    held = column_types(table)
    users = Counter(word for words in parts.values() for word in {w.removesuffix("s") for w in words})
    for column, words in parts.items():
        bare = words[:-1] if len(words) > 1 and words[-1] in WORDS["units"] else words
        for short in (bare, bare[-1:]):
            if short != words and any(users[word.removesuffix("s")] == 1 for word in short):
                yield " ".join(short), column
        if len(bare) == 1 and bare[0].endswith("e"):
            yield f"{bare[0]}d", column  # "priced under 5", "aged over 30"
        if held[column] == "dates" and "date" not in words:
            yield " ".join([*words, "date"]), column  # "the issued date"
            if len(words) == 1 and words[0].endswith("s"):
                yield words[0][:-1], column  # "the rows that expire before"


def row_names(table: Table) -> list[str]:
    """What a row is: an order if the key is `order_id`, a boat if no two rows have the same `boat`."""
    key = _KEY.fullmatch("".join(table.columns[:1]))
    header, held = " ".join(table.columns).lower(), column_types(table)
    names = [*WORDS["row_nouns"]]
    own = [key[1]] if key else []
    for column in table.columns[:2]:
        if held[column] in ("text", "ids") and is_key(table, column):
            names += next((WORDS[label] for label in ("name", "title") if label in column.lower()), ())
            own += [column] if column.isalpha() and column.lower() not in WORDS["labels"] else []
    return own + [name for name in names if name.removesuffix("s") not in header]


def _holds_ids(table: Table, column: str) -> bool:
    whole = all(cell.isdigit() for cell in _cells(table, column))
    return whole and column.lower() != "year" and is_key(table, column)


def _cells(table: Table, column: str) -> list[str]:
    cells = (row.get(column) for row in table[:SAMPLE])
    return [text for cell in cells if cell is not None and (text := as_text(cell).strip())]

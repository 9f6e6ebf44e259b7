"""What a line of a grid looks like, before it is known to be a header, a row or neither."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Literal

from command_agent.commands.tables.dates import cell_dates
from command_agent.commands.tables.frame import cell_key, cell_text, is_blank
from command_agent.commands.tables.numbers import read_amount
from command_agent.core.values import abridge

Line = Sequence[Any]

SAMPLE_LINES = 60


def filled(line: Line) -> list[Any]:
    return [cell for cell in line if not is_blank(cell)]


def quote(line: Line) -> str:
    return repr(abridge(" ".join(cell_text(cell).strip() for cell in filled(line)), 60))


def kind(cell: Any) -> Literal["blank", "number", "date", "text"]:
    if is_blank(cell):
        return "blank"
    return _kind_of(cell_text(cell))


@lru_cache(maxsize=4096)
def _kind_of(text: str) -> Literal["number", "date", "text"]:
    return "number" if read_amount(text).readings else "date" if cell_dates(text) else "text"


def words(cell: Any) -> int:
    return len(cell_key(cell).split())


def is_labels(line: Line) -> bool:
    return all(kind(cell) == "text" for cell in filled(line))


def is_names(line: Line) -> bool:
    """Whether every cell is text, a date or a year, as the names of columns are."""
    return all(kind(c) != "number" or re.fullmatch(r"(19|20)\d\d", cell_text(c).strip()) for c in line)


def cells_at(lines: Sequence[Line], index: int) -> list[Any]:
    """The filled cells of one column."""
    return filled([line[index] for line in lines if index < len(line)])

"""What a line of a grid looks like, before it is known to be a header, a row or neither."""

import re
from collections.abc import Sequence
from typing import Any, Literal

from command_agent.commands.tables.numbers import read_amount
from command_agent.commands.tables.sheet import cell_key, cell_text, is_blank
from command_agent.core.dates import date_readings
from command_agent.core.values import abridge

Line = Sequence[Any]

SAMPLE_LINES = 60

_BALANCE = re.compile(
    r"((opening|closing|starting|beginning|ending) balance|(anfangs|end)saldo|kontostand"
    r"|balance(?= as (of|at) ))( as (of|at) .*| \(.*\))? ?:?"
)


def filled(line: Line) -> list[Any]:
    return [cell for cell in line if not is_blank(cell)]


def quote(line: Line) -> str:
    return repr(abridge(" ".join(cell_text(cell).strip() for cell in filled(line)), 60))


def kind(cell: Any) -> Literal["blank", "number", "date", "text"]:
    if is_blank(cell):
        return "blank"
    text = cell_text(cell)
    return "number" if read_amount(text).readings else "date" if date_readings(text) else "text"


def words(cell: Any) -> int:
    return len(cell_key(cell).split())


def is_labels(line: Line) -> bool:
    return all(kind(cell) == "text" for cell in filled(line))


def is_names(line: Line) -> bool:
    """Whether every cell is text, a date or a year, as the names of columns are."""
    return all(kind(c) != "number" or re.fullmatch(r"(19|20)\d\d", cell_text(c).strip()) for c in line)


def is_balance(cell: Any) -> bool:
    return bool(_BALANCE.fullmatch(cell_key(cell)))


def cells_at(lines: Sequence[Line], index: int) -> list[Any]:
    """The filled cells of one column."""
    return filled([line[index] for line in lines if index < len(line)])

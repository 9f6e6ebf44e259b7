"""Commands that choose, rename and add columns."""

import re
from contextlib import suppress
from typing import Any

from command_agent.commands.lines import CountedLines
from command_agent.commands.tables.frame import Assume, CountedRows, Frame, cell_text, is_blank
from command_agent.commands.tables.numbers import NotNumbers, column_numbers, number_or_digits
from command_agent.core.context import Context
from command_agent.core.errors import AgentError, Ambiguous, Failed
from command_agent.core.expressions import Expression
from command_agent.core.functions import command
from command_agent.core.kinds import Column, Rows
from command_agent.core.patterns import lazy_compile
from command_agent.core.values import Json

_STRING = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_EXPECTS_POINTS = lazy_compile(r"/\s*100\b|(?<![\d.])0?\.01\b|\b100\s*[-+]|[-+]\s*100\b|[<>~]|[=!]=")


@command(name="table.select", effect="read", pure=True)
def select(rows: Rows, columns: list[Column], drop: bool = False) -> CountedRows:
    """Keep only these columns, in this order.

    Args:
        drop: Remove them instead
    """
    table = Frame.of(rows)
    named = list(dict.fromkeys(map(table.column, columns)))
    kept = [column for column in table.columns if column not in named] if drop else named
    if table.columns and not kept:
        raise Failed("That would leave no column. Keep at least one.")
    return table.with_rows(({column: row.get(column) for column in kept} for row in table), kept).counted()


@command(name="table.rename", effect="read", pure=True)
def rename(rows: Rows, column: Column, to: str) -> CountedRows:
    """Rename a column."""
    table = Frame.of(rows)
    column = table.column(column)
    if to != column and to in table.columns:
        raise Failed(f"There is a column {to!r} already. Choose another name, or drop that one first.")
    names = {name: to if name == column else name for name in table.columns}
    renamed = ({new: row.get(old) for old, new in names.items()} for row in table)
    places = {new: table.places[old] for old, new in names.items() if old in table.places}
    return Frame(renamed, names.values(), table.decimal, places).counted()


@command(name="table.values", effect="read", pure=True)
def values(rows: Rows, column: Column) -> CountedLines:
    """One column's cells, as lines."""
    table = Frame.of(rows)
    return {"lines": table.texts(table.column(column)), "count": len(table)}


@command(name="table.compute", effect="read", pure=True)
def compute(
    context: Context, rows: Rows, name: str, expression: str, assume: Assume | None = None
) -> CountedRows:
    """Add or replace a column, computed for each row.

    Args:
        expression: Jinja without braces, over the columns: Qty * `Unit Price`
    """
    table = Frame.of(rows, assume)
    name = table.find(name) or name
    clock = {"today": context.now.date().isoformat(), "now": context.now.isoformat(timespec="seconds")}
    formula, used = _bind(expression, table, set(clock))
    copies = formula.source in used
    operands = {
        variable: table.cells(c) if copies else _operands(table, c, expression)
        for variable, c in used.items()
    }
    computed = []
    for index, row in enumerate(table):
        variables = {variable: cells[index] for variable, cells in operands.items()}
        try:
            computed.append(row | {name: _evaluate(formula, variables, clock)})
        except AgentError as error:
            held = ", ".join(f"{column} is {row.get(column)!r}" for column in used.values())
            raise Failed(f"Cannot compute {expression} for row {index + 1} ({held}). {error}") from None
    result = table.with_rows(computed, dict.fromkeys([*table.columns, name]))
    result.places.pop(name, None)
    return result.counted()


def _bind(source: str, table: Frame, built_in: set[str]) -> tuple[Expression, dict[str, str]]:
    """The expression with variables for names that are no identifiers, and each variable's column."""
    spaced = sorted(
        (c for c in table.columns if re.fullmatch(r"[^\W\d]\w*( \w+)+", c)), key=len, reverse=True
    )
    bare = "|".join(map(re.escape, spaced)) or "(?!)"
    used: dict[str, str] = {}

    def name_column(token: re.Match[str]) -> str:
        if not (name := token["quoted"] or token["bare"]):
            return token[0]
        column = table.column(name)
        variable = "column_" + re.sub(r"\W", "_", column, flags=re.ASCII) + f"_{len(used)}"
        used[variable] = column
        return variable

    pattern = rf"{_STRING}|`(?P<quoted>[^`]+)`|\b(?P<bare>{bare})\b"
    formula = Expression(re.sub(pattern, name_column, source, flags=re.IGNORECASE).strip())
    plain = [name for name in formula.variables() - set(used) if name not in built_in or table.find(name)]
    return formula, used | {name: table.column(name) for name in sorted(plain)}


def _operands(table: Frame, column: str, expression: str) -> list[Any]:
    """The cells, with numbers as numbers, so that `>` compares values. Codes such as 007 stay text."""
    cells = table.cells(column)
    if any(isinstance(cell, str) and re.match(r"0\d|\+\d+ ", cell) for cell in cells):
        return cells
    with suppress(NotNumbers):
        numbers = column_numbers(table, column)
        if _holds_fractions(table, column, expression):
            numbers = [number and number / 100 for number in numbers]
        return [
            cell if number is None else number_or_digits(number)
            for cell, number in zip(cells, numbers, strict=True)
        ]
    return cells


def _holds_fractions(table: Frame, column: str, expression: str) -> bool:
    """Whether the column has percentages, and 20% is 0.2. An expression that divides by 100 may expect 20."""
    texts = [cell_text(cell) for cell in table.cells(column) if not is_blank(cell)]
    if not (example := next((text for text in texts if "%" in text), None)):
        return False
    if (stated := table.assumed.get(column)) in ("fractions", "percentage points"):
        return stated == "fractions"
    if bare := next((text for text in texts if "%" not in text and text.strip("0., ")), None):
        raise Failed(f"The column {column!r} has {example!r} and {bare!r}. Give every cell a %, or none.")
    if _EXPECTS_POINTS.search(re.sub(_STRING, "''", expression)):
        raise Ambiguous(
            f"The column {column!r} holds percentages such as {example!r}, which {expression} could take in "
            "two ways.",
            "assume",
            {"20% is 0.2": {column: "fractions"}, "20% is 20": {column: "percentage points"}},
        )
    return True


def _evaluate(formula: Expression, cells: Json, clock: Json) -> Any:
    """The value for one row; blank where the formula has no answer because of a blank cell."""
    try:
        return formula.evaluate(clock | cells)
    except AgentError:
        if any(map(is_blank, cells.values())):
            return None
        raise

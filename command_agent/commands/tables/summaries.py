"""Commands that reduce a column, or each group of rows, to one value."""

from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, Literal, NamedTuple, NotRequired, TypedDict

from command_agent.commands.tables.dates import in_utc, read_dates
from command_agent.commands.tables.frame import (
    Assume,
    CountedRows,
    Frame,
    cell_text,
    check_size,
    free_name,
    is_blank,
)
from command_agent.commands.tables.keys import column_keys, row_keys
from command_agent.commands.tables.numbers import (
    NotNumbers,
    column_numbers,
    number_or_digits,
    statistic,
)
from command_agent.core.errors import Failed
from command_agent.core.functions import command
from command_agent.core.kinds import Column, Rows
from command_agent.core.values import as_json_number

Function = Literal[
    "sum", "average", "median", "min", "max", "count", "count distinct", "first", "last", "only"
]
Groups = Sequence[Sequence[int]]

_MOST_PLACES = 4


class Summary(NamedTuple):
    cells: list[Any]
    places: int = 0


class Aggregate(TypedDict):
    function: Function
    column: NotRequired[Column]
    name: NotRequired[str]


@command(name="table.aggregate", effect="read", pure=True)
def aggregate(
    rows: Rows, function: Function, column: Column | None = None, assume: Assume | None = None
) -> float | str:
    """Reduce a column to one value. Counting rows needs no column."""
    table = Frame.of(rows, assume)
    result: float | str | None = _summarize(table, function, column, [range(len(table))]).cells[0]
    if result is None:
        raise Failed(f"There is no {function} of {column!r}: it has no values in the {len(table)} rows left.")
    return result


@command(name="table.group", effect="read", pure=True, merges=True)
def group(
    rows: Rows,
    by: list[Column],
    function: Function = "count",
    column: Column | None = None,
    more: list[Aggregate] | None = None,
    assume: Assume | None = None,
) -> CountedRows:
    """One row per group, with an aggregate that keeps its column's name (or is named count).

    Args:
        more: Further aggregates, named function_column by default
    """
    table = Frame.of(rows, assume)
    by = list(dict.fromkeys(map(table.column, by)))
    if not by:
        raise Failed("Name at least one column in `by`, or use table.aggregate for the whole table.")
    groups = _groups(table, by)
    results = {name: Summary([table[positions[0]].get(name) for positions in groups]) for name in by}
    taken = set(by)
    name = "count" if column is None or function.startswith("count") else table.column(column)
    results[free_name(name, taken)] = _summarize(table, function, column, groups)
    for extra in more or []:
        name = extra.get("name") or "_".join(filter(None, [*extra["function"].split(), extra.get("column")]))
        results[free_name(name, taken)] = _summarize(table, extra["function"], extra.get("column"), groups)
    lines = zip(*(summary.cells for summary in results.values()), strict=True)
    grouped = (dict(zip(results, cells, strict=True)) for cells in lines)
    places = {name: summary.places for name, summary in results.items()}
    result = table.with_rows(grouped, results)
    result.places = places
    return result.counted()


@command(name="table.pivot", effect="read", pure=True)
def pivot(
    rows: Rows,
    by: list[Column],
    across: Column,
    function: Function = "count",
    column: Column | None = None,
    assume: Assume | None = None,
) -> CountedRows:
    """Cross-tabulate: a row per group, and a column of aggregates per value of `across`."""
    table = Frame.of(rows, assume)
    by, across = list(dict.fromkeys(map(table.column, by))), table.column(across)
    if not by or across in by:
        raise Failed("Name at least one column in `by`, and another one in `across`.")
    down, along = _groups(table, by), _groups(table, [across])
    check_size(len(down), len(by) + len(along))
    taken = set(by)
    names = [free_name(cell_text(table[group[0]].get(across)).strip() or "(blank)", taken) for group in along]
    empty = dict.fromkeys(names, 0 if function.startswith("count") else None)
    lines = [{name: table[group[0]].get(name) for name in by} | empty for group in down]
    line_of = {position: line for line, group in zip(lines, down, strict=True) for position in group}
    name_of = {position: name for name, group in zip(names, along, strict=True) for position in group}
    crossings = _groups(table, [*by, across])
    summary = _summarize(table, function, column, crossings)
    for (position, *_), cell in zip(crossings, summary.cells, strict=True):
        line_of[position][name_of[position]] = cell
    return Frame(lines, [*by, *names], table.decimal, dict.fromkeys(names, summary.places)).counted()


def _groups(table: Frame, by: list[str]) -> list[list[int]]:
    """The positions of each group's rows, in the order in which the groups first appear."""
    members: defaultdict[Any, list[int]] = defaultdict(list)
    for position, key in enumerate(row_keys(table, by) if len(by) > 1 else column_keys(table, by[0])):
        members[key].append(position)
    return list(members.values())


def _summarize(table: Frame, function: Function, column: str | None, groups: Groups) -> Summary:
    if column is None:
        if function != "count":
            raise Failed(f"Name the column to take the {function} of: {', '.join(table.columns)}.")
        return Summary([len(positions) for positions in groups])
    column = table.column(column)
    cells = table.cells(column)
    if function == "count":
        return Summary([sum(not is_blank(cells[i]) for i in positions) for positions in groups])
    if function == "count distinct":
        keys = column_keys(table, column)
        return Summary([len({keys[i] for i in positions} - {""}) for positions in groups])
    if function == "only" and (most := max(map(len, groups), default=0)) > 1:
        raise Failed(
            f"{most} rows match, so there is no one {column!r}. Ask for their total, or narrow them."
        )
    if function in ("first", "last", "only"):
        at = -1 if function == "last" else 0
        return Summary([cells[positions[at]] if positions else None for positions in groups])
    try:
        numbers = column_numbers(table, column)
    except NotNumbers:
        if function not in ("min", "max") or (dates := read_dates(table, column)) is None:
            raise
        dates = in_utc(dates, cells, column)
        pick = min if function == "min" else max
        dated = ([(day, i) for i in positions if (day := dates[i])] for positions in groups)
        return Summary([cells[pick(days)[1]] if days else None for days in dated])
    present = ([n for i in positions if (n := numbers[i]) is not None] for positions in groups)
    places = max(_places(numbers), table.places.get(column, 0))
    return Summary([_cell(statistic(function, group)) for group in present], places)


def _cell(number: Decimal | None) -> int | float | str | None:
    """A result as a cell. An amount keeps every digit; a long fraction, such as a third, becomes a float."""
    if number is None:
        return None
    is_amount = -int(number.as_tuple().exponent) <= _MOST_PLACES
    return number_or_digits(number) if is_amount else as_json_number(number)


def _places(numbers: list[Decimal | None]) -> int:
    """The most decimal places of any, which an exact sum keeps. Very many are a float's noise."""
    places = -int(sum((n for n in numbers if n is not None), Decimal()).as_tuple().exponent)
    return places if places <= _MOST_PLACES else 0

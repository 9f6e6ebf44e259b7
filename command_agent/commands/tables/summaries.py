"""Commands that reduce a column, or each group of rows, to one value."""

from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, Literal, NamedTuple, NotRequired, TypedDict

from command_agent.commands.tables.numbers import NotNumbers, exact_statistic, number_or_digits, read_numbers
from command_agent.commands.tables.ordering import read_dates
from command_agent.commands.tables.sheet import CountedRows, Sheet, cell_keys, free_name, is_blank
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
def aggregate(rows: Rows, function: Function, column: Column | None = None) -> float | str:
    """Reduce a column to one value. Counting rows needs no column."""
    sheet = Sheet.of(rows)
    result: float | str | None = _summarize(sheet, function, column, [range(len(sheet))]).cells[0]
    if result is None:
        raise Failed(f"There is no {function} of {column!r}: it has no values in the {len(sheet)} rows left.")
    return result


@command(name="table.group", effect="read", pure=True)
def group(
    rows: Rows,
    by: list[Column],
    function: Function = "count",
    column: Column | None = None,
    more: list[Aggregate] | None = None,
) -> CountedRows:
    """One row per group, with an aggregate that keeps its column's name (or is named count).

    Args:
        more: Further aggregates, named function_column by default
    """
    sheet = Sheet.of(rows)
    by = list(dict.fromkeys(map(sheet.column, by)))
    if not by:
        raise Failed("Name at least one column in `by`, or use table.aggregate for the whole table.")
    members: defaultdict[Any, list[int]] = defaultdict(list)
    for position, key in enumerate(sheet.keys(by) if len(by) > 1 else cell_keys(sheet.cells(by[0]))):
        members[key].append(position)
    groups = list(members.values())
    results = {name: Summary([sheet[positions[0]].get(name) for positions in groups]) for name in by}
    taken = set(by)
    name = "count" if column is None or function.startswith("count") else sheet.column(column)
    results[free_name(name, taken)] = _summarize(sheet, function, column, groups)
    for extra in more or []:
        name = extra.get("name") or "_".join(filter(None, [*extra["function"].split(), extra.get("column")]))
        results[free_name(name, taken)] = _summarize(sheet, extra["function"], extra.get("column"), groups)
    lines = zip(*(summary.cells for summary in results.values()), strict=True)
    grouped = (dict(zip(results, cells, strict=True)) for cells in lines)
    places = {name: summary.places for name, summary in results.items()}
    return Sheet(grouped, results, sheet.decimal, places).counted()


def _summarize(sheet: Sheet, function: Function, column: str | None, groups: Groups) -> Summary:
    if column is None:
        if function != "count":
            raise Failed(f"Name the column to take the {function} of: {', '.join(sheet.columns)}.")
        return Summary([len(positions) for positions in groups])
    column = sheet.column(column)
    cells = sheet.cells(column)
    if function == "count":
        return Summary([sum(not is_blank(cells[i]) for i in positions) for positions in groups])
    if function == "count distinct":
        keys = cell_keys(cells)
        return Summary([len({keys[i] for i in positions} - {""}) for positions in groups])
    if function == "only" and (most := max(map(len, groups), default=0)) > 1:
        raise Failed(
            f"{most} rows match, so there is no one {column!r}. Ask for their total, or narrow them."
        )
    if function == "first" or function == "last" or function == "only":
        at = -1 if function == "last" else 0
        return Summary([cells[positions[at]] if positions else None for positions in groups])
    try:
        numbers = read_numbers(cells, column, sheet.decimal)
    except NotNumbers:
        if function not in ("min", "max") or (dates := read_dates(cells, column)) is None:
            raise
        pick = min if function == "min" else max
        dated = ([(day, i) for i in positions if (day := dates[i])] for positions in groups)
        return Summary([cells[pick(days)[1]] if days else None for days in dated])
    present = ([n for i in positions if (n := numbers[i]) is not None] for positions in groups)
    places = max(_places(numbers), sheet.places.get(column, 0))
    return Summary([_cell(exact_statistic(function, group)) for group in present], places)


def _cell(number: Decimal | None) -> int | float | str | None:
    """An amount keeps every digit. A long fraction, such as a third, is rounded to a float."""
    if number is None:
        return None
    is_amount = -int(number.as_tuple().exponent) <= _MOST_PLACES
    return number_or_digits(number) if is_amount else as_json_number(number)


def _places(numbers: list[Decimal | None]) -> int:
    """The most decimal places of any, which an exact sum keeps. Very many are a float's noise."""
    places = -int(sum((n for n in numbers if n is not None), Decimal()).as_tuple().exponent)
    return places if places <= _MOST_PLACES else 0

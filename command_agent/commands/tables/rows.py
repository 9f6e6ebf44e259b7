"""Commands that reorder, drop and bring together whole rows."""

from collections import defaultdict
from typing import Any

from command_agent.commands.tables.ordering import sorted_positions
from command_agent.commands.tables.sheet import CountedRows, Sheet, cell_keys, free_name
from command_agent.commands.text import Count, portion
from command_agent.core.errors import Failed
from command_agent.core.functions import command
from command_agent.core.kinds import Column, Rows
from command_agent.core.values import Json

MAX_JOINED_ROWS = 5_000_000


@command(name="table.sort", effect="read", pure=True)
def sort(rows: Rows, column: Column, descending: bool = False) -> CountedRows:
    """Sort rows by a column of numbers, dates or text. Ties keep their order."""
    sheet = Sheet.of(rows)
    column = sheet.column(column)
    positions = sorted_positions(sheet.cells(column), descending, column, sheet.decimal)
    return sheet.having(sheet[position] for position in positions).counted()


@command(name="table.take", effect="read", pure=True)
def take(rows: Rows, count: Count, last: bool = False, skip: Count = 0) -> CountedRows:
    """Keep the first or last rows."""
    sheet = Sheet.of(rows)
    return sheet.having(portion(sheet, count, last, skip)).counted()


@command(name="table.unique", effect="read", pure=True)
def unique(rows: Rows, columns: list[Column] | None = None) -> CountedRows:
    """Remove duplicate rows, keeping the first of each.

    Args:
        columns: Compare only these
    """
    sheet = Sheet.of(rows)
    first: dict[tuple[str, ...], Json] = {}
    for key, row in zip(sheet.keys([sheet.column(c) for c in columns or sheet.columns]), sheet, strict=False):
        first.setdefault(key, row)
    return sheet.having(first.values()).counted()


@command(name="table.stack", effect="read", pure=True)
def stack(rows: Rows, other: Rows | None = None) -> CountedRows:
    """Put tables one below another, matching columns by name.

    Args:
        rows: A table, or a list of tables
    """
    several = bool(rows) and all(isinstance(part, list) for part in rows)
    sheets = [
        Sheet.of(part) for part in [*(rows if several else [rows]), *([] if other is None else [other])]
    ]
    stacked = _merged(sheets, sheets[0].columns)
    renamed = []
    for sheet in sheets:
        names = {
            c: (found if (found := stacked.find(c)) and found not in sheet.columns else c)
            for c in sheet.columns
        }
        stacked.columns += [name for name in names.values() if name not in stacked.columns]
        for column, places in sheet.places.items():
            name = names.get(column, column)
            stacked.places[name] = max(places, stacked.places.get(name, 0))
        renamed.append({name: column for column, name in names.items()})
    for sheet, sources in zip(sheets, renamed, strict=True):
        stacked.extend({name: row.get(sources.get(name, name)) for name in stacked.columns} for row in sheet)
    return stacked.counted()


@command(name="table.join", effect="read", pure=True)
def join(
    rows: Rows,
    other: Rows,
    on: Column | None = None,
    other_on: Column | None = None,
    keep_unmatched: bool = True,
) -> CountedRows:
    """Look up each row in another table, and add that table's columns.

    Args:
        on: The key; by default the one shared column
        other_on: The key in `other`, if named differently
    """
    left, right = Sheet.of(rows), Sheet.of(other)
    key = left.column(on or other_on or _shared_column(left, right))
    other_key = right.column(other_on or key)
    taken = set(left.columns)
    added = {column: free_name(column, taken) for column in right.columns if column != other_key}
    matches: defaultdict[str, list[Json]] = defaultdict(list)
    for value, row in zip(cell_keys(right.cells(other_key)), right, strict=True):
        if value:
            matches[value].append({name: row.get(column) for column, name in added.items()})
    missing: list[dict[str, Any]] = [dict.fromkeys(added.values())] if keep_unmatched else []
    partners = [matches.get(value, missing) for value in cell_keys(left.cells(key))]
    if sum(map(len, partners)) > MAX_JOINED_ROWS:
        raise Failed(f"The join would give over {MAX_JOINED_ROWS:,} rows. Join on a key that repeats less.")
    joined = _merged([left, right], [*left.columns, *added.values()])
    joined.places = left.places | {name: right.places.get(column, 0) for column, name in added.items()}
    joined.extend(row | match for row, found in zip(left, partners, strict=True) for match in found)
    return joined.counted()


def _merged(sheets: list[Sheet], columns: list[str]) -> Sheet:
    """An empty sheet that assumes only what holds for all of these."""
    merged = Sheet([], columns)
    merged.decimal = sheets[0].decimal if len({sheet.decimal for sheet in sheets}) == 1 else None
    return merged


def _shared_column(left: Sheet, right: Sheet) -> str:
    shared = [column for column in left.columns if right.find(column) is not None]
    if len(shared) != 1:
        raise Failed(
            f"The tables share {', '.join(shared) or 'no column'}, so name the key with `on`. "
            f"One has: {', '.join(left.columns)}. The other has: {', '.join(right.columns)}."
        )
    return shared[0]

"""Commands that reorder, drop and stack whole rows."""

from command_agent.commands.lines import Count, portion
from command_agent.commands.tables.frame import Assume, CountedRows, Frame, cell_key, check_size
from command_agent.commands.tables.keys import row_keys
from command_agent.commands.tables.ordering import column_order, sorted_positions
from command_agent.core.errors import Failed
from command_agent.core.functions import command
from command_agent.core.kinds import Column, Guard, Rows
from command_agent.core.patterns import lazy_compile
from command_agent.core.values import Json

# Columns in which 1 is usually the best.
_PLACES = lazy_compile(r"(^|[\W_])(rank|ranking|position|place|priority)$")


@command(name="table.sort", effect="read", pure=True)
def sort(
    rows: Rows, column: Column, descending: bool = False, top: Guard = False, assume: Assume | None = None
) -> CountedRows:
    """Sort rows by a column of numbers, dates or text. Ties keep their order.

    Args:
        top: The first rows are meant as the best
    """
    table = Frame.of(rows, assume)
    column = table.column(column)
    keys = column_order(table, column)
    is_text = isinstance(next((key for key in keys if key is not None), None), tuple)
    if top and (is_text or _PLACES.search(cell_key(column))):
        raise Failed(
            f"It is not clear which end of {column!r} is the top. "
            "Sort it ascending or descending, then keep the first rows."
        )
    return table.with_rows(table[position] for position in sorted_positions(keys, descending)).counted()


@command(name="table.take", effect="read", pure=True)
def take(rows: Rows, count: Count, last: bool = False, skip: Count = 0) -> CountedRows:
    """Keep the first or last rows."""
    table = Frame.of(rows)
    return table.with_rows(portion(table, count, last, skip)).counted()


@command(name="table.unique", effect="read", pure=True, merges=True)
def unique(rows: Rows, columns: list[Column] | None = None, assume: Assume | None = None) -> CountedRows:
    """Remove duplicate rows, keeping the first of each.

    Args:
        columns: Compare only these. Rows that are blank in all of them stay
    """
    table = Frame.of(rows, assume)
    first: dict[tuple[str, ...] | int, Json] = {}
    keys = row_keys(table, [table.column(column) for column in columns or table.columns])
    for number, (key, row) in enumerate(zip(keys, table, strict=False)):
        first.setdefault(number if columns and not any(key) else key, row)
    return table.with_rows(first.values()).counted()


@command(name="table.stack", effect="read", pure=True)
def stack(rows: Rows, other: Rows | None = None) -> CountedRows:
    """Put tables one below another, matching columns by name.

    Args:
        rows: A table, or a list of tables
    """
    several = bool(rows) and all(isinstance(part, list) for part in rows)
    tables = [
        Frame.of(part) for part in [*(rows if several else [rows]), *([] if other is None else [other])]
    ]
    stacked = Frame.like(tables, tables[0].columns)
    renamed = []
    for table in tables:
        names = {
            c: (found if (found := stacked.find(c)) and found not in table.columns else c)
            for c in table.columns
        }
        stacked.columns += [name for name in names.values() if name not in stacked.columns]
        for column, places in table.places.items():
            name = names.get(column, column)
            stacked.places[name] = max(places, stacked.places.get(name, 0))
        renamed.append({name: column for column, name in names.items()})
    check_size(sum(map(len, tables)), len(stacked.columns))
    for table, sources in zip(tables, renamed, strict=True):
        stacked.extend({name: row.get(sources.get(name, name)) for name in stacked.columns} for row in table)
    return stacked.counted()

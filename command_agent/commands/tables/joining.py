"""Commands that match the rows of two tables."""

from collections import defaultdict
from typing import Annotated, NamedTuple

from command_agent.commands.tables.frame import MAX_CELLS, Assume, CountedRows, Frame, free_name
from command_agent.commands.tables.keys import join_keys
from command_agent.core.errors import Failed
from command_agent.core.functions import command
from command_agent.core.kinds import Keywords, Rows
from command_agent.core.values import Json

MAX_JOINED_ROWS = 5_000_000

Key = Annotated[str | list[str] | None, Keywords({"format": "column"})]


class _Matches(NamedTuple):
    columns: dict[str, str]  # each key column of the first table, with its name in the other
    partners: list[list[int]]  # for each row of the first table, its rows in the other


@command(name="table.join", effect="read", pure=True)
def join(
    rows: Rows,
    other: Rows,
    on: Key = None,
    other_on: Key = None,
    keep_unmatched: bool = True,
    full: bool = False,
    once: bool = False,
    assume: Assume | None = None,
) -> CountedRows:
    """Look up each row in another table, and add that table's columns.

    Args:
        on: The key column or columns; by default the one shared column
        other_on: The key in `other`, if named differently
        full: Also add the rows of `other` that match none (a full outer join)
        once: Pair rows one to one, as in a reconciliation
    """
    left, right = Frame.of(rows, assume), Frame.of(other, assume)
    keys, partners = _match(left, right, on, other_on, once)
    taken = set(left.columns)
    added = {column: free_name(column, taken) for column in right.columns if column not in keys.values()}
    joined = Frame.like([left, right], [*left.columns, *added.values()])
    joined.places = left.places | {name: right.places.get(column, 0) for column, name in added.items()}
    joined.assumed = left.assumed
    count = sum(len(found) or keep_unmatched for found in partners) + len(right) * full
    if count > MAX_JOINED_ROWS or count * len(joined.columns) > MAX_CELLS:
        raise Failed(
            f"The join would give {count:,} rows of {len(joined.columns):,} columns, over the limit of "
            f"{MAX_JOINED_ROWS:,} rows or {MAX_CELLS:,} cells. Join on a key that repeats less."
        )
    extras = [{name: row.get(column) for column, name in added.items()} for row in right]
    missing: Json = dict.fromkeys(added.values())
    for row, found in zip(left, partners, strict=True):
        joined.extend(row | extras[at] for at in found)
        if not found and keep_unmatched:
            joined.append(row | missing)
    if full:
        used = {at for found in partners for at in found}
        joined.extend(
            dict.fromkeys(left.columns) | {key: row.get(name) for key, name in keys.items()} | extras[at]
            for at, row in enumerate(right)
            if at not in used
        )
    return joined.counted()


@command(name="table.unmatched", effect="read", pure=True)
def unmatched(
    rows: Rows,
    other: Rows,
    on: Key = None,
    other_on: Key = None,
    once: bool = False,
    assume: Assume | None = None,
) -> CountedRows:
    """Keep the rows that have no match in another table. The arguments are those of table.join."""
    left = Frame.of(rows, assume)
    partners = _match(left, Frame.of(other, assume), on, other_on, once).partners
    return left.with_rows(row for row, found in zip(left, partners, strict=True) if not found).counted()


def _match(left: Frame, right: Frame, on: Key, other_on: Key, once: bool) -> _Matches:
    """The rows of `right` that match each row of `left`. A key with a blank cell matches nothing."""
    names = _listed(on or other_on or _shared_column(left, right))
    other_names = _listed(other_on or names)
    if len(names) != len(other_names):
        raise Failed("`on` and `other_on` must name the same number of columns.")
    columns = {left.column(a): right.column(b) for a, b in zip(names, other_names, strict=True)}
    own, others = zip(*(join_keys(left, a, right, b) for a, b in columns.items()), strict=True)
    places: defaultdict[tuple[str, ...], list[int]] = defaultdict(list)
    for at, key in enumerate(zip(*others, strict=True)):
        if all(key):
            places[key].append(at)
    keys = zip(*own, strict=True)
    if not once:
        return _Matches(columns, [places.get(key, []) for key in keys])
    for found in places.values():
        found.reverse()
    return _Matches(columns, [[places[key].pop()] if places.get(key) else [] for key in keys])


def _listed(key: str | list[str]) -> list[str]:
    return [key] if isinstance(key, str) else key


def _shared_column(left: Frame, right: Frame) -> str:
    shared = [column for column in left.columns if right.find(column) is not None]
    if len(shared) != 1:
        raise Failed(
            f"The tables share {', '.join(shared) or 'no column'}, so name the key with `on`. "
            f"One has: {', '.join(left.columns)}. The other has: {', '.join(right.columns)}."
        )
    return shared[0]

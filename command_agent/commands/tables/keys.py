"""When two cells count as the same. "Food" is "food", but ids that differ in case may be two ids."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from command_agent.commands.tables.sheet import Sheet, cell_keys, cell_text
from command_agent.core.errors import Ambiguous

_ID_COLUMN = re.compile(r"(^|[\W_])(?i:id)$|[a-z]I[dD]$")
_FRACTION = re.compile(r"-?(0|[1-9]\d*)\.\d+")


def column_keys(sheet: Sheet, column: str) -> list[str]:
    """For each cell, what it must share with another to count as the same. A blank cell gives ""."""
    cells = sheet.cells(column)
    keys = cell_keys(cells)
    return _exact(cells, keys) if case_matters(cells, keys, column, sheet.assumed.get(column)) else keys


def row_keys(sheet: Sheet, columns: Sequence[str]) -> list[tuple[str, ...]]:
    return list(zip(*(column_keys(sheet, column) for column in columns), strict=True))


def join_keys(left: Sheet, column: str, right: Sheet, other: str) -> tuple[list[str], list[str]]:
    """Keys for a column of each table, by one rule. 12.50 in one is 12.5 in the other."""
    cells, count = left.cells(column) + right.cells(other), len(left)
    keys = cell_keys(cells)
    if case_matters(cells, keys, column, left.assumed.get(column)):
        keys = _exact(cells, keys)
    plain = {key: key.rstrip("0").rstrip(".") for key in set(keys) if _FRACTION.fullmatch(key)}
    sides = set(keys[:count]), set(keys[count:])
    # A column that has both 1.1 and 1.10 holds versions or sections.
    if plain and all(len({plain.get(key, key) for key in side}) == len(side) for side in sides):
        keys = [plain.get(key, key) for key in keys]
    return keys[:count], keys[count:]


def case_matters(cells: list[Any], keys: list[str], column: str, stated: str | None) -> bool:
    """Whether the cells that differ only in case are different things. In doubt the person is asked."""
    if stated in ("match case", "ignore case"):
        return stated == "match case"
    doubt = None
    for spellings in _differing_in_case(cells, keys):
        if are_distinct_ids(spellings):
            return True
        has_digit = any(map(str.isdigit, spellings[0]))
        if has_digit or _ID_COLUMN.search(column) or sum(map(_is_scrambled, spellings)) > 1:
            doubt = doubt or spellings
    if doubt:
        raise Ambiguous(
            f"The column {column!r} has {doubt[0]!r} and {doubt[1]!r}, which differ only in case.",
            "assume",
            {"They are different": {column: "match case"}, "They are the same": {column: "ignore case"}},
        )
    return False


def are_distinct_ids(spellings: Collection[str]) -> bool:
    """Whether two of these spellings of one word are generated ids: nobody types 0015gAbC by accident."""
    ids = (text for text in spellings if " " not in text and "@" not in text and any(map(str.isdigit, text)))
    return sum(map(_is_scrambled, ids)) > 1


def _is_scrambled(text: str) -> bool:
    return text not in (text.lower(), text.upper(), text.capitalize(), text.title())


def _differing_in_case(cells: list[Any], keys: list[str]) -> Iterable[list[str]]:
    """The groups of spellings of one word. Phrases and mail addresses are never ids."""
    texts = {cell: key for cell, key in zip(cells, keys, strict=True) if isinstance(cell, str)}
    if len(set(texts.values())) == len(texts):
        return []
    groups: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for text, key in texts.items():
        if " " not in key and "@" not in key and text.strip().isascii():
            groups[key][text.strip()] = None
    return [list(spellings) for spellings in groups.values() if len(spellings) > 1]


def _exact(cells: list[Any], keys: list[str]) -> list[str]:
    return [
        " ".join(cell_text(cell).split()) if key != key.upper() else key
        for cell, key in zip(cells, keys, strict=True)
    ]

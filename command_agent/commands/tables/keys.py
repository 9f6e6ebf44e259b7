"""When two cells count as the same. "Food" is "food", but ids that differ in case may be two ids."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from command_agent.commands.tables.dates import cell_dates, read_dates, utc_offset
from command_agent.commands.tables.frame import Frame, cell_keys, cell_text, cell_texts
from command_agent.commands.tables.numbers import column_numbers, read_amount
from command_agent.core.errors import Ambiguous, Failed
from command_agent.core.patterns import lazy_compile

_ID_COLUMN = lazy_compile(r"(^|[\W_])(?i:id)$|[a-z]I[dD]$")
_PLAIN = lazy_compile(r"-?\d+(\.\d+)?|\d{4}-\d\d-\d\d")
_CODE = lazy_compile(r"0\d|\d+[eE]\d")  # 007 is not 7
_FRACTION = lazy_compile(r"-?(0|[1-9]\d*)\.\d+")


def column_keys(table: Frame, column: str) -> list[str]:
    """For each cell, what it must share with another to count as the same. A blank cell gives ""."""
    cells = table.cells(column)
    keys = cell_keys(cells)
    return _exact(cells, keys) if case_matters(cells, keys, column, table.assumed.get(column)) else keys


def row_keys(table: Frame, columns: Sequence[str]) -> list[tuple[str, ...]]:
    return list(zip(*(column_keys(table, column) for column in columns), strict=True))


def join_keys(left: Frame, column: str, right: Frame, other: str) -> tuple[list[str], list[str]]:
    """Keys for a column of each table, by one rule. 12.50 in one is 12.5 in the other."""
    if by_value := _value_keys((left, column), (right, other)):
        return by_value[0], by_value[1]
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


def _value_keys(*sides: tuple[Frame, str]) -> list[list[str]] | None:
    """Keys by value for columns of amounts or dates: 1,200.50 is 1200.5, and 5 Mar 2024 is 2024-03-05."""
    texts = [{text.strip() for text in cell_texts(table.cells(column))} - {""} for table, column in sides]
    every = texts[0] | texts[1]
    if not all(texts) or all(map(_PLAIN.fullmatch, every)):
        return None
    try:
        if all(read_amount(text).readings and not _CODE.match(text) for text in every):
            units = [{read_amount(text).unit for text in side} - {""} for side in texts]
            if len(units[0]) > 1 or len(units[1]) > 1:
                return None
            if all(units) and units[0] != units[1]:
                raise Failed(f"The keys are in different units, {min(units[0])} and {min(units[1])}.")
            numbers = (column_numbers(*side) for side in sides)
            return [["" if n is None else f"{(n + 0).normalize():f}" for n in side] for side in numbers]
        if all(cell_dates(text) and utc_offset(text) is None for text in every):
            return [[str(day or "") for day in read_dates(*side) or ()] for side in sides]
    except Ambiguous:
        # Where both are spelled the same way, their texts can be compared with no question.
        one, another = ({re.sub(r"\d+", "0", text) for text in side} for side in texts)
        if not (one <= another or another <= one):
            raise
    return None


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

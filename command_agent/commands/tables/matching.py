"""How a table that is written back relates to the one that was read: which rows and columns are which."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from command_agent.commands.tables.frame import Frame, cell_text, cell_texts
from command_agent.commands.tables.layout import FoundTable
from command_agent.commands.tables.numbers import is_clean_number
from command_agent.core.errors import Failed
from command_agent.core.values import as_decimal


def match_columns(old: Frame, new: Frame) -> dict[str, str]:
    """The old name of each column that was there. A new name in the place of a lost one is a renaming."""
    before, after = set(old.columns), set(new.columns)
    in_place = zip(new.columns, old.columns, strict=False) if len(before) == len(after) else ()
    renamed = {name: was for name, was in in_place if name not in before and was not in after}
    return {name: renamed.get(name, name) for name in new.columns if name in before or name in renamed}


def match_rows(old: Frame, new: Frame) -> list[int | None]:
    """The old index of each new row: by content, or else by position if no row was added or removed."""
    columns = [(cell_texts(old.cells(was)), new.texts(name)) for name, was in match_columns(old, new).items()]
    origins = match_by_content(columns, len(new))
    return match_by_position(origins, len(old)) if len(old) == len(new) else origins


def match_by_content(columns: list[tuple[list[str], list[str]]], count: int) -> list[int | None]:
    """The old index of each of `count` new rows: of an equal row, else of one equal in the unchanged columns.

    `columns` has the old and the new texts of each column that both tables have.
    """
    unchanged = [(before, after) for before, after in columns if set(after) <= set(before)]
    origins: list[int | None] = [None] * count
    for compared in (columns, unchanged):
        if not compared or None not in origins:
            continue
        taken = set(origins)
        free: defaultdict[tuple[str, ...], deque[int]] = defaultdict(deque)
        for index, key in enumerate(zip(*(before for before, _ in compared), strict=True)):
            if index not in taken:
                free[key].append(index)
        for index, key in enumerate(zip(*(after for _, after in compared), strict=True)):
            if origins[index] is None and free.get(key):
                origins[index] = free[key].popleft()
    return origins


def match_by_position(origins: list[int | None], old_count: int) -> list[int | None]:
    """The origins, with each unmatched row matched to the old one in its place, if that is free."""
    free = set(range(old_count)).difference(origins)
    return [at if origin is None and at in free else origin for at, origin in enumerate(origins)]


def arrange(found: FoundTable, length: int, origins: Sequence[int | None]) -> Iterator[tuple[int, bool]]:
    """The new order of a grid's `length` lines: (index of a new row, True) or (index of a kept line, False).

    Lines that are no rows stay beside their neighbours or, if the rows change their order, where they are.
    """
    places, taken = found.rows, set(found.rows)
    known = [origin for origin in origins if origin is not None]
    in_order = all(one < other for one, other in pairwise(known))
    if not in_order and (inner := [at for at in found.totals if places[0] < at < places[-1]]):
        raise Failed(f"line {inner[0] + 1} is a total of the rows around it, and they would move")
    kept = deque(at for at in range(length) if at not in taken)
    start = places[0] if places else length if found.header is None else found.header + 1
    for index, origin in enumerate(origins):
        slot = origin if in_order else min(index, len(places) - 1)
        while kept and kept[0] < (start if slot is None else places[slot]):
            yield kept.popleft(), False
        yield index, True
    yield from ((at, False) for at in kept)


def is_unchanged(old: Any, new: Any) -> bool:
    """Whether a cell has kept its value. A step that calculates passes the text 12.50 on as 12.5."""
    if isinstance(old, str) and type(new) in (int, float):
        return is_clean_number(old) and as_decimal(old) == as_decimal(new)
    if old is None or new is None:
        return cell_text(old) == cell_text(new)
    return bool(old == new) and isinstance(old, bool) == isinstance(new, bool)

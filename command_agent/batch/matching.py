"""Knowing a table's rows again after it was reordered, cut or corrected."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice

from command_agent.batch.state import Memory
from command_agent.batch.table import Key, Row, key_of
from command_agent.core.errors import Invalid

# Bounds the search for a corrected row where thousands share a value.
_CANDIDATES = 50


def match_rows(rows: list[Row], memories: list[Memory], defaults: dict[str, str]) -> list[Memory]:
    """A memory for each row. `defaults` are the marks of the command's defaults."""
    alike: dict[Key, list[Row]] = defaultdict(list)
    remembered: dict[Key, list[Memory]] = defaultdict(list)
    for row in rows:
        alike[key_of(row.marks, defaults)].append(row)
    for memory in memories:
        remembered[key_of(memory.marks, defaults)].append(memory)
    found: dict[int, Memory] = {}
    for key, twins in alike.items():
        furthest = _furthest(remembered[key], len(twins))
        found |= {row.number: memory for row, memory in zip(twins, furthest, strict=False)}
    unknown, gone = [row for row in rows if row.number not in found], without(memories, found.values())
    _require_same_columns(unknown, gone, defaults)
    new = _NewRows(unknown)
    for memory in filter(is_half_done, gone):
        # A row with nothing in common may be a stranger, who must not inherit a doubt.
        if heir := new.take_correction_of(memory.marks, must_share=memory.standing.status == "unsure"):
            corrected = sorted({*memory.standing.corrected, *_differences(memory.marks, heir.marks)})
            found[heir.number] = replace(memory, standing=replace(memory.standing, corrected=corrected))
    return [
        replace(found[row.number], marks=row.marks, columns=row.columns)
        if row.number in found
        else Memory(row.marks, row.columns)
        for row in rows
    ]


def without(memories: list[Memory], taken: Iterable[Memory]) -> list[Memory]:
    ids = {memory.id for memory in taken}
    return [memory for memory in memories if memory.id not in ids]


def _require_same_columns(new: list[Row], gone: list[Memory], defaults: dict[str, str]) -> None:
    """Once a column is added, dropped or renamed, a finished row looks new, but for the other columns."""
    finished: dict[frozenset[str], list[Memory]] = defaultdict(list)
    for memory in gone if new else ():
        if memory.standing.status == "done" and memory.columns != new[0].columns:
            finished[frozenset(memory.columns) ^ frozenset(new[0].columns)].append(memory)
    for changed, memories in finished.items():
        before = {_key_apart_from(changed, memory.marks, defaults) for memory in memories}
        if any(_key_apart_from(changed, row.marks, defaults) in before for row in new):
            raise Invalid(
                f"The rows' inputs have changed ({', '.join(sorted(changed))}), so finished rows cannot be "
                "recognised. Remove those from the table, then pass --afresh."
            )


def _key_apart_from(names: frozenset[str], marks: dict[str, str], defaults: dict[str, str]) -> Key:
    return key_of({name: mark for name, mark in marks.items() if name not in names}, defaults)


def _furthest(twins: list[Memory], count: int) -> list[Memory]:
    """When duplicates were removed, those that got furthest stand for the ones that stay."""
    ranked = sorted(twins, key=lambda twin: (twin.standing.status != "done", not twin.standing.wrote))
    kept = {twin.id for twin in ranked[:count]}
    return [twin for twin in twins if twin.id in kept]


def is_half_done(memory: Memory) -> bool:
    standing = memory.standing
    return standing.status != "done" and standing.wrote and not standing.ticket


def _differences(one: dict[str, str], other: dict[str, str]) -> set[str]:
    return {name for name, _ in one.items() ^ other.items()}


class _NewRows:
    def __init__(self, rows: list[Row]) -> None:
        self._all = {row.number: row for row in rows}
        self._holding: dict[tuple[str, str], dict[int, Row]] = defaultdict(dict)
        for row in rows:
            for mark in row.marks.items():
                self._holding[mark][row.number] = row

    def take_correction_of(self, marks: dict[str, str], *, must_share: bool) -> Row | None:
        """The most similar row, if it differs in one input or in at most half of them."""
        groups = [*(self._holding[mark] for mark in marks.items()), {} if must_share else self._all]
        candidates = [row for group in groups for row in islice(group.values(), _CANDIDATES)]
        best = min(candidates, key=lambda row: len(_differences(marks, row.marks)), default=None)
        if best is None or len(_differences(marks, best.marks)) > max(1, len(marks) // 2):
            return None
        for group in (self._all, *(self._holding[mark] for mark in best.marks.items())):
            del group[best.number]
        return best

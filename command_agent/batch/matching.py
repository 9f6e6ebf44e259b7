"""Knowing a table's rows again after it was reordered, cut or corrected."""

from collections import defaultdict
from dataclasses import replace
from itertools import islice

from command_agent.batch.state import Memory
from command_agent.batch.table import Row
from command_agent.core.errors import Invalid

# Bounds the search for a corrected row where thousands share a value.
_CANDIDATES = 50


def match_rows(rows: list[Row], memories: list[Memory]) -> tuple[list[Memory], list[Memory]]:
    """A memory for each row, and those of the half-done rows that have left the table."""
    alike: dict[str, list[Row]] = defaultdict(list)
    remembered: dict[str, list[Memory]] = defaultdict(list)
    for row in rows:
        alike[row.key].append(row)
    for memory in memories:
        remembered[memory.key].append(memory)
    found: dict[int, Memory] = {}
    for key, twins in alike.items():
        furthest = _furthest(remembered[key], len(twins))
        found |= {row.number: memory for row, memory in zip(twins, furthest, strict=False)}
    taken = {memory.id for memory in found.values()}
    new = _NewRows([row for row in rows if row.number not in found])
    _require_same_inputs(
        [row for row in rows if row.number not in found], [m for m in memories if m.id not in taken]
    )
    left = []
    for memory in (memory for memory in memories if memory.id not in taken and _is_half_done(memory)):
        # A row with nothing in common may be a stranger, who must not inherit a doubt.
        if heir := new.take_correction_of(memory.marks, must_share=memory.standing.status == "unsure"):
            corrected = sorted({*memory.standing.corrected, *_differences(memory.marks, heir.marks)})
            standing = replace(memory.standing, corrected=corrected)
            found[heir.number] = Memory(heir.key, heir.marks, standing, memory.id)
        else:
            left.append(memory)
    return [found.get(row.number) or Memory(row.key, row.marks) for row in rows], left


def _require_same_inputs(new: list[Row], gone: list[Memory]) -> None:
    """Once an input is added or renamed, every finished row looks new."""
    before = {name for m in gone if m.standing.status == "done" for name in m.marks}
    now = {name for row in new for name in row.marks}
    if before and now and before != now and all(set(m.marks) != set(new[0].marks) for m in gone):
        raise Invalid(
            f"The rows' inputs have changed ({', '.join(sorted(before ^ now))}), so finished rows cannot be "
            "recognised. Remove those from the table, then pass --afresh."
        )


def _furthest(twins: list[Memory], count: int) -> list[Memory]:
    """When duplicates were removed, those that got furthest stand for the ones that stay."""
    ranked = sorted(twins, key=lambda twin: (twin.standing.status != "done", not twin.standing.wrote))
    kept = {twin.id for twin in ranked[:count]}
    return [twin for twin in twins if twin.id in kept]


def _is_half_done(memory: Memory) -> bool:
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

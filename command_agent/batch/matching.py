"""Knowing a table's rows again after it was reordered, cut or corrected. In doubt, the batch stops."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace

from command_agent.batch.lookalikes import refuse_lookalikes
from command_agent.batch.report import count_rows, listed
from command_agent.batch.state import Alias, Memory
from command_agent.batch.table import Key, Row, differences, key_of
from command_agent.core.errors import Invalid, Settle


def match_rows(
    rows: list[Row],
    memories: list[Memory],
    aliases: Iterable[Alias],
    defaults: dict[str, str],
    settle: dict[int, Settle],
) -> tuple[list[Memory], set[int]]:
    """A memory for each row, and the rows whose word in `settle` was spent on saying which row they are.

    `defaults` are the marks of the defaults.
    """
    found = _equal(rows, memories, defaults)
    new, gone = [row for row in rows if row.number not in found], without(memories, found.values())
    half_done = [memory for memory in gone if memory.is_half_done]
    repeating = _repeating(new, half_done, defaults)
    claims = Counter(row.number for repeats in repeating.values() for row in repeats[:2])
    for memory in half_done:
        if len(repeats := repeating[memory.id]) == 1 and claims[repeats[0].number] == 1:
            found[repeats[0].number] = _corrected(memory, repeats[0])
    new = [row for row in new if row.number not in found]
    missed = [m for m in without(half_done, found.values()) if m.is_latest or repeating[m.id]]
    for row in (row for row in new if settle.get(row.number) == "skip"):
        if nearest := _nearest(row, missed):
            found[row.number], missed = _corrected(nearest, row), without(missed, [nearest])
    redone = {row.number for row in new if settle.get(row.number) == "redo"}
    unexplained = [row for row in new if row.number not in found and row.number not in redone]
    if unexplained and len(missed) > len(redone):
        raise Invalid(_doubt(unexplained, missed))
    refuse_lookalikes(unexplained, memories, without(gone, found.values()), aliases, defaults)
    matched = [
        replace(found[row.number], marks=row.marks, columns=row.columns)
        if row.number in found
        else Memory(row.marks, row.columns)
        for row in rows
    ]
    return matched, {row.number for row in new if row.number in found} | redone


def without(memories: list[Memory], taken: Iterable[Memory]) -> list[Memory]:
    ids = {memory.id for memory in taken}
    return [memory for memory in memories if memory.id not in ids]


def _equal(rows: list[Row], memories: list[Memory], defaults: dict[str, str]) -> dict[int, Memory]:
    alike: dict[Key, list[Row]] = defaultdict(list)
    remembered: dict[Key, list[Memory]] = defaultdict(list)
    for row in rows:
        alike[key_of(row.marks, defaults)].append(row)
    for memory in memories:
        remembered[key_of(memory.marks, defaults)].append(memory)
    return {
        row.number: memory
        for key, twins in alike.items()
        for row, memory in zip(twins, _furthest(remembered[key], len(twins)), strict=False)
    }


def _furthest(twins: list[Memory], count: int) -> list[Memory]:
    """When duplicates were removed, those that got furthest stand for the ones that stay."""
    ranked = sorted(twins, key=lambda twin: (twin.standing.status != "done", not twin.standing.wrote))
    kept = {twin.id for twin in ranked[:count]}
    return [twin for twin in twins if twin.id in kept]


def _repeating(new: list[Row], half_done: list[Memory], defaults: dict[str, str]) -> dict[str, list[Row]]:
    """By each memory's id, the rows that agree with it in every input that its writes rest on."""

    def key(marks: dict[str, str], names: Collection[str]) -> tuple[frozenset[str], Key]:
        return frozenset(names), key_of({name: marks[name] for name in names if name in marks}, defaults)

    alike = defaultdict(list)
    for names in {frozenset(memory.standing.rests_on) for memory in half_done} - {frozenset()}:
        for row in new:
            alike[key(row.marks, names)].append(row)
    return {memory.id: alike[key(memory.marks, memory.standing.rests_on)] for memory in half_done}


def _nearest(row: Row, missed: list[Memory]) -> Memory | None:
    """None if two different ones are as near, or if Temporal has yet to say how far it came."""
    distances = [len(differences(memory.marks, row.marks)) for memory in missed]
    least = min(distances, default=0)
    best = [memory for memory, distance in zip(missed, distances, strict=True) if distance == least]
    return best[0] if best and all(m.marks == best[0].marks and not m.standing.ticket for m in best) else None


def _corrected(memory: Memory, row: Row) -> Memory:
    corrected = sorted({*memory.standing.corrected, *differences(memory.marks, row.marks)})
    standing = replace(memory.standing, corrected=corrected)
    return replace(memory, standing=standing, former=[*memory.former, memory.marks])


def _doubt(new: list[Row], missed: list[Memory]) -> str:
    runs = listed(memory.standing.run or "unknown" for memory in missed)
    return (
        f"Nothing ran. Half done, and now changed or gone: {count_rows(len(missed))} (run {runs}). "
        f"A new row (row {listed(row.number for row in new)}) could repeat those writes.\n"
        "For each half-done row, put it back as it was, or name the row that took its place: --skip ROW goes "
        "on without the writes that were made, and --redo ROW starts over. Or pass --afresh to run every row."
    )

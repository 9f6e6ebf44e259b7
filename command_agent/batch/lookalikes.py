"""Rows that look new, but may be rows that have written."""

from collections import defaultdict
from collections.abc import Iterable

from command_agent.batch.report import listed
from command_agent.batch.state import Alias, Memory
from command_agent.batch.table import Key, Row, differences, key_of
from command_agent.core.errors import Invalid


def refuse_lookalikes(
    new: list[Row],
    memories: list[Memory],
    gone: list[Memory],
    aliases: Iterable[Alias],
    defaults: dict[str, str],
) -> None:
    """Raises `Invalid`. `gone` are those of `memories` that no row has matched."""
    if not new:
        return

    def key(marks: dict[str, str], ignored: frozenset[str]) -> Key:
        return key_of({name: mark for name, mark in marks.items() if name not in ignored}, defaults)

    def refuse(before: list[dict[str, str]], ignored: frozenset[str], cause: str, remedy: str) -> None:
        keys = {key(marks, ignored) for marks in before}
        if numbers := [row.number for row in new if keys and key(row.marks, ignored) in keys]:
            raise Invalid(
                f"Nothing ran. Row {listed(numbers)} may have run already: {cause}.\n"
                f"If so, {remedy}. If not, pass --redo ROW for each, or --afresh to run every row."
            )

    former = [marks for memory in memories if memory.has_run for marks in memory.former]
    refuse(former, frozenset(), "such a row was half done, and then corrected", "remove it from the table")
    for changed, before in _by_change(gone, new[0].columns).items():
        if changed:
            cause = f"the inputs have changed ({', '.join(sorted(changed))})"
            refuse(before, changed, cause, "remove it from the table")
    for alias in aliases:
        for changed, before in _by_change(alias.memories, new[0].columns).items():
            refuse(before, changed, alias.cause, alias.remedy)


def _by_change(memories: list[Memory], columns: dict[str, str]) -> dict[frozenset[str], list[dict[str, str]]]:
    """The marks of the rows that have run, by the inputs that were added, dropped or redefined since."""
    groups = defaultdict(list)
    for memory in memories:
        if memory.has_run:
            groups[differences(memory.columns, columns)].append(memory.marks)
    return groups

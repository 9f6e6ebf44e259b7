"""Matching a table's rows to the saved ones after it was reordered, cut or corrected. In doubt, it stops."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace

from command_agent.batch.identity import Key, differences, key_of
from command_agent.batch.report import count_rows, listed
from command_agent.batch.state import Alias, SavedRow
from command_agent.batch.table import Row
from command_agent.core.errors import Invalid, Settle


def match_rows(
    rows: list[Row],
    saved_rows: list[SavedRow],
    aliases: Iterable[Alias],
    defaults: dict[str, str],
    settle: dict[int, Settle],
) -> tuple[list[SavedRow], set[int]]:
    """The saved row for each row, and the rows whose `--redo` or `--skip` was used up in matching them.

    `defaults` are the digests of the defaults.
    """
    found = _equal(rows, saved_rows, defaults)
    new, gone = [row for row in rows if row.number not in found], without(saved_rows, found.values())
    half_done = [saved for saved in gone if saved.is_half_done]
    repeating = _repeating(new, half_done, defaults)
    claims = Counter(row.number for repeats in repeating.values() for row in repeats[:2])
    for saved in half_done:
        if len(repeats := repeating[saved.id]) == 1 and claims[repeats[0].number] == 1:
            found[repeats[0].number] = _corrected(saved, repeats[0])
    new = [row for row in new if row.number not in found]
    missed = [saved for saved in without(half_done, found.values()) if saved.is_latest or repeating[saved.id]]
    for row in (row for row in new if settle.get(row.number) == "skip"):
        if nearest := _nearest(row, missed):
            found[row.number], missed = _corrected(nearest, row), without(missed, [nearest])
    redone = {row.number for row in new if settle.get(row.number) == "redo"}
    unexplained = [row for row in new if row.number not in found and row.number not in redone]
    if unexplained and len(missed) > len(redone):
        raise Invalid(_describe_doubt(unexplained, missed))
    _refuse_possible_repeats(unexplained, saved_rows, without(gone, found.values()), aliases, defaults)
    matched = [
        replace(found[row.number], digests=row.digests, columns=row.columns)
        if row.number in found
        else SavedRow(row.digests, row.columns)
        for row in rows
    ]
    return matched, {row.number for row in new if row.number in found} | redone


def without(saved_rows: list[SavedRow], taken: Iterable[SavedRow]) -> list[SavedRow]:
    ids = {saved.id for saved in taken}
    return [saved for saved in saved_rows if saved.id not in ids]


def _equal(rows: list[Row], saved_rows: list[SavedRow], defaults: dict[str, str]) -> dict[int, SavedRow]:
    """By row number, the saved row that has the same inputs."""
    alike: dict[Key, list[Row]] = defaultdict(list)
    stored: dict[Key, list[SavedRow]] = defaultdict(list)
    for row in rows:
        alike[key_of(row.digests, defaults)].append(row)
    for saved in saved_rows:
        stored[key_of(saved.digests, defaults)].append(saved)
    return {
        row.number: saved
        for key, duplicates in alike.items()
        for row, saved in zip(duplicates, _furthest(stored[key], len(duplicates)), strict=False)
    }


def _furthest(duplicates: list[SavedRow], count: int) -> list[SavedRow]:
    """The `count` duplicates that got furthest. When some were removed, these stand for the rest."""
    ranked = sorted(
        duplicates, key=lambda duplicate: (duplicate.last.status != "done", not duplicate.last.wrote)
    )
    kept = {duplicate.id for duplicate in ranked[:count]}
    return [duplicate for duplicate in duplicates if duplicate.id in kept]


def _repeating(new: list[Row], half_done: list[SavedRow], defaults: dict[str, str]) -> dict[str, list[Row]]:
    """By each half-done row's id, the rows that agree with it in every input that its writes rest on."""

    def key(digests: dict[str, str], names: Collection[str]) -> tuple[frozenset[str], Key]:
        return frozenset(names), key_of({name: digests[name] for name in names if name in digests}, defaults)

    alike = defaultdict(list)
    for names in {frozenset(saved.last.rests_on) for saved in half_done} - {frozenset()}:
        for row in new:
            alike[key(row.digests, names)].append(row)
    return {saved.id: alike[key(saved.digests, saved.last.rests_on)] for saved in half_done}


def _nearest(row: Row, missed: list[SavedRow]) -> SavedRow | None:
    """The half-done row most like this one. None for a tie, or if Temporal still has that row."""
    distances = [len(differences(saved.digests, row.digests)) for saved in missed]
    least = min(distances, default=0)
    best = [saved for saved, distance in zip(missed, distances, strict=True) if distance == least]
    is_clear = all(saved.digests == best[0].digests and not saved.last.ticket for saved in best)
    return best[0] if best and is_clear else None


def _corrected(saved: SavedRow, row: Row) -> SavedRow:
    """The saved row, noting which of its inputs this row has changed."""
    corrected = sorted({*saved.last.corrected, *differences(saved.digests, row.digests)})
    last = replace(saved.last, corrected=corrected)
    return replace(saved, last=last, former=[*saved.former, saved.digests])


def _describe_doubt(new: list[Row], missed: list[SavedRow]) -> str:
    runs = listed(saved.last.run or "unknown" for saved in missed)
    return (
        f"Nothing ran. Half done, and now changed or gone: {count_rows(len(missed))} (run {runs}). "
        f"A new row (row {listed(row.number for row in new)}) could repeat those writes.\n"
        "For each half-done row, put it back as it was, or name the row that took its place: --skip ROW goes "
        "on without the writes that were made, and --redo ROW starts over. Or pass --afresh to run every row."
    )


def _refuse_possible_repeats(
    new: list[Row],
    saved_rows: list[SavedRow],
    gone: list[SavedRow],
    aliases: Iterable[Alias],
    defaults: dict[str, str],
) -> None:
    """Raises `Invalid` if a new row may be one that has written. `gone` are the unmatched saved rows."""
    if not new:
        return

    def key(digests: dict[str, str], ignored: frozenset[str]) -> Key:
        return key_of({name: digest for name, digest in digests.items() if name not in ignored}, defaults)

    def refuse(before: list[dict[str, str]], ignored: frozenset[str], cause: str, remedy: str) -> None:
        keys = {key(digests, ignored) for digests in before}
        if numbers := [row.number for row in new if keys and key(row.digests, ignored) in keys]:
            raise Invalid(
                f"Nothing ran. Row {listed(numbers)} may have run already: {cause}.\n"
                f"If so, {remedy}. If not, pass --redo ROW for each, or --afresh to run every row."
            )

    former = [digests for saved in saved_rows if saved.has_run for digests in saved.former]
    refuse(former, frozenset(), "such a row was half done, and then corrected", "remove it from the table")
    for changed, before in _by_change(gone, new[0].columns).items():
        if changed:
            cause = f"the inputs have changed ({', '.join(sorted(changed))})"
            refuse(before, changed, cause, "remove it from the table")
    for alias in aliases:
        for changed, before in _by_change(alias.saved_rows, new[0].columns).items():
            refuse(before, changed, alias.cause, alias.remedy)


def _by_change(
    saved_rows: list[SavedRow], columns: dict[str, str]
) -> dict[frozenset[str], list[dict[str, str]]]:
    """The digests of the rows that have run, by the inputs that were added, dropped or redefined since."""
    groups = defaultdict(list)
    for saved in saved_rows:
        if saved.has_run:
            groups[differences(saved.columns, columns)].append(saved.digests)
    return groups

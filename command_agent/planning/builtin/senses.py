"""Words with two senses, of which their neighbours leave only one."""

from command_agent.planning.builtin.columns import NO
from command_agent.planning.builtin.readings import Readings

_REPEATED = ("duplicate", "duplicated", "repeated")


def settle_senses(readings: Readings) -> None:
    for at in range(len(readings.words)):
        _settle_no(readings, at)
        _settle_flag(readings, at)
        if _is_only_a_name(readings, at):
            readings.matcher.words[at] = ""  # No phrasing has this word.


def _settle_no(readings: Readings, at: int) -> None:
    """In "no parts", "no" is not a cell of some other column."""
    following = {column.value for _, column in readings.of("header", at + 1)}
    if readings.words[at] in NO and following:
        readings.rule_out(
            at, [found for found in readings.of("known", at) if found[1].beside not in following]
        )


def _settle_flag(readings: Readings, at: int) -> None:
    """A column of yes and no stands for a cell in "the paid orders", and for itself in "vendor and paid"."""
    for end, column in readings.of("header", at):
        cells = [(e, cell) for e, cell in readings.of("known", at) if (e, cell.beside) == (end, column.value)]
        if not cells:
            continue
        ends_of_columns = {e for start in range(at) for e, _ in readings.of("header", start)}
        if readings.of("header", end) or readings.ends(f"<lines>|<things>|{readings.row_nouns}", end):
            readings.rule_out(at, [(end, column)])
        elif at - 1 in ends_of_columns and readings.words[at - 1] in ("and", ","):
            readings.rule_out(at, cells)


def _is_only_a_name(readings: Readings, at: int) -> bool:
    """A column's in "the duplicate names" and "the count of A3", a folder's in "to archive and backup"."""
    before, word, after = ["", *readings.words, ""][at : at + 3]
    if readings.of("header", at):
        counted = word == "count" and before in ("the", "and") and after in ("of", "for", "from", "in")
        return counted or before in _REPEATED
    return before == "and" and not after.isalnum() and bool(readings.of("folder", at))

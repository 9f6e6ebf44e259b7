"""Word-sense disambiguation: ruling out the senses of a word that its neighbours exclude."""

from command_agent.planning.builtin.phrasing import WORDS
from command_agent.planning.builtin.terms import Terms


def resolve_senses(terms: Terms) -> None:
    for at in range(len(terms.words)):
        _resolve_no(terms, at)
        _resolve_flag(terms, at)
        if _is_only_a_name(terms, at):
            terms.matcher.words[at] = ""  # No phrasing has this word.


def _resolve_no(terms: Terms, at: int) -> None:
    """Rule out "no" as a cell of another column when it stands before one, as in "no parts"."""
    following = {column.value for _, column in terms.of("header", at + 1)}
    if terms.words[at] in WORDS["no"] and following:
        terms.rule_out(at, [found for found in terms.of("known", at) if found[1].beside not in following])


def _resolve_flag(terms: Terms, at: int) -> None:
    """Read a yes-or-no column as a cell in "the paid orders", and as itself in "vendor and paid"."""
    for end, column in terms.of("header", at):
        cells = [(e, cell) for e, cell in terms.of("known", at) if (e, cell.beside) == (end, column.value)]
        if not cells:
            continue
        ends_of_columns = {e for start in range(at) for e, _ in terms.of("header", start)}
        if terms.of("header", end) or terms.ends(f"<lines>|<things>|{terms.row_nouns}", end):
            terms.rule_out(at, [(end, column)])
        elif at - 1 in ends_of_columns and terms.words[at - 1] in ("and", ","):
            terms.rule_out(at, cells)


def _is_only_a_name(terms: Terms, at: int) -> bool:
    """Whether a verb or noun here is only a name: "the count of A3", "to archive and backup"."""
    before, word, after = ["", *terms.words, ""][at : at + 3]
    if terms.of("header", at):
        counted = word == "count" and before in ("the", "and") and after in ("of", "for", "from", "in")
        return counted or before in WORDS["repeated"]
    return before == "and" and not after.isalnum() and bool(terms.of("folder", at))

"""Replacing text in a table's file cell by cell, so that "paid" leaves "unpaid", and no row breaks."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from command_agent.commands.files.kinds import TABLE_SUFFIXES
from command_agent.commands.lines import check_growth
from command_agent.commands.tables.delimited import Delimited
from command_agent.commands.tables.json_text import JSON_ENDINGS, JsonText
from command_agent.core.errors import Ambiguous, Failed
from command_agent.core.patterns import lazy_compile
from command_agent.core.values import abridge

_JSON_CELL = lazy_compile(r'"(?:[^"\\]++|\\.)*+"|[^\s,:\[\]{}"]++')
_JSON_BARE = lazy_compile(r"-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?|true|false|null")

Change = Callable[[str], str | None]


def is_table(path: Path, text: str) -> bool:
    """Whether a file's text is rows of cells. JSON that is one object, such as settings, is not."""
    ending = path.suffix.lower()
    if ending in JSON_ENDINGS:
        with suppress(Failed):
            return JsonText(text, JSON_ENDINGS[ending]).has_rows
        return False
    return ending in TABLE_SUFFIXES


def replace_cells(
    path: Path,
    text: str,
    old: str,
    find: Callable[[str], list[re.Match[str]]],
    expand: Callable[[re.Match[str]], str],
    scope: str | None,
) -> tuple[str, int]:
    """The text with its cells changed, and the number of changes. `find` gives the matches in a text."""
    whole, inside, growth = 0, 0, 0
    examples: dict[bool, str] = {}  # by whether the match is a word of its own

    def replace(cell: str) -> str:
        nonlocal growth
        parts, at = [], 0
        for match in find(cell):
            parts += [cell[at : match.start()], expand(match)]
            check_growth(growth := growth + len(parts[-1]) - len(match[0]))
            at = match.end()
        return "".join(parts) + cell[at:]

    def change(cell: str) -> str | None:
        nonlocal whole, inside
        if not (spans := [match.span() for match in find(cell)]):
            return None
        start, end = spans[0]
        if not (cell[:start] + cell[end:]).strip():
            whole += 1
            return replace(cell)
        inside += len(spans)
        examples.setdefault(any(_is_word(cell, *span) for span in spans), cell)
        return replace(cell) if scope == "within cells" else None

    changed = (_in_json if path.suffix.lower() in JSON_ENDINGS else _in_delimited)(text, change)
    if scope is None and (example := examples.get(True) or (None if whole else examples.get(False))):
        shown = abridge(example, 60)
        raise Ambiguous(
            f"{path.name} is a table, and the text is only a part of some cells, such as {shown!r}.",
            "assume",
            {
                f"Change whole cells only: {whole:,}": {old: "whole cells"},
                f"Change parts too: {shown!r} becomes {abridge(replace(example), 60)!r}": {
                    old: "within cells"
                },
            },
        )
    if scope is None and not whole and find(text):
        raise Ambiguous(
            f"{path.name} is a table, and the text is in no cell but spans their separators or quotes.",
            "assume",
            {
                "Change nothing": {old: "whole cells"},
                "Change the file as plain text, which may break rows": {old: "text"},
            },
        )
    return changed, whole + inside * (scope == "within cells")


def _is_word(cell: str, start: int, end: int) -> bool:
    return not (cell[start - 1 : start].isalnum() or cell[end : end + 1].isalnum())


def _in_delimited(text: str, change: Change) -> str:
    source = Delimited(text)

    def cell(written: str) -> str:
        if (new := change(source.decode(written))) is None:
            return written
        bare = written.lstrip(" ") if source.padded else written
        return written.removesuffix(bare) + source.encode(new, quoted=bare.startswith('"'))

    return source.declaration + "".join(
        source.delimiter.join(map(cell, source.split(record))) + record[len(record.rstrip("\r\n")) :]
        for record in source.records()
    )


def _in_json(text: str, change: Change) -> str:
    def cell(token: re.Match[str]) -> str:
        is_text = token[0].startswith('"')
        if (new := change(json.loads(token[0], strict=False) if is_text else token[0])) is None:
            return token[0]
        return new if not is_text and _JSON_BARE.fullmatch(new) else json.dumps(new, ensure_ascii=False)

    return _JSON_CELL.sub(cell, text)

"""Writing a table in the format that its file name asks for."""

import re
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

from command_agent.commands.files import Written, file_to_write
from command_agent.commands.files.content import SavedText, describe_write, replaced_text
from command_agent.commands.tables.delimited import find_delimiter, write_delimited
from command_agent.commands.tables.records import write_json, write_json_lines
from command_agent.commands.tables.sheet import Sheet
from command_agent.commands.tables.workbook import check_fits, write_workbook
from command_agent.core.context import Context
from command_agent.core.errors import Failed
from command_agent.core.functions import command
from command_agent.core.kinds import FilePath, Rows
from command_agent.core.values import Json

# What would end a cell, or turn its text into HTML, a link or an image.
_MARKUP = re.compile(r"\||\\(?!\w)|<(?=[A-Za-z/!?])|](?=\()")


def _markdown(sheet: Sheet) -> str:
    def line(cells: Iterable[str]) -> str:
        escaped = (_MARKUP.sub(r"\\\g<0>", cell) for cell in cells)
        return "| " + " | ".join("<br>".join(text.splitlines()) for text in escaped) + " |\n"

    if not sheet.columns:
        return ""
    body = map(line, zip(*map(sheet.texts, sheet.columns), strict=True))
    return "".join([line(sheet.columns), line(["---"] * len(sheet.columns)), *body])


_WRITERS = {
    ".json": write_json,
    ".jsonl": write_json_lines,
    ".ndjson": write_json_lines,
    ".md": _markdown,
    ".markdown": _markdown,
}


def _render(sheet: Sheet, target: Path, old: SavedText) -> str:
    """The file's text, with the separator and line ends of the file that it replaces."""
    ending = target.suffix.lower()
    if ending in _WRITERS:
        return old.with_line_ends(_WRITERS[ending](sheet))
    if ending not in (".csv", ".tsv", ".txt"):
        raise Failed(
            f"{target.name} names no table format. End it with .csv, .tsv, .json, .jsonl, .xlsx or .md."
        )
    return write_delimited(sheet, "\t" if ending == ".tsv" else find_delimiter(old.text), old.line_end)


def _is_workbook(target: Path) -> bool:
    return target.suffix.lower() == ".xlsx"


def _preview(arguments: Json) -> str:
    sheet, target = Sheet.of(arguments["rows"]), file_to_write(arguments["path"])
    old = replaced_text(target)
    if not _is_workbook(target):
        return describe_write(target, old.text, _render(sheet, target, old))
    check_fits(sheet)
    if not target.exists():
        return _markdown(sheet)
    # A workbook has no diff, so this is all that shows when it changes before the answer.
    saved = f"{datetime.fromtimestamp(target.stat().st_mtime):%Y-%m-%d %H:%M:%S}"
    loss = f"Overwrites {target.name}, with all its sheets and formatting as saved at {saved}, by:"
    return f"{loss}\n{_markdown(sheet)}"


@command(name="table.write", preview=_preview)
def write(context: Context, rows: Rows, path: FilePath) -> Written:
    """Write a table as .csv, .tsv, .json, .jsonl, .xlsx or .md (Markdown), by the path's ending."""
    sheet, target = Sheet.of(rows), file_to_write(path)
    old = replaced_text(target)
    content = (
        write_workbook(sheet) if _is_workbook(target) else old.mark + old.encode(_render(sheet, target, old))
    )
    context.files.write(target, content)
    return {"path": path}

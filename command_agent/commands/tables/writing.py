"""Writing a table in the format that its file name asks for."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from command_agent.commands.files import Written, file_to_write
from command_agent.commands.files.content import SavedText, describe_write, replaced_text
from command_agent.commands.tables.delimited import find_delimiter, write_delimited
from command_agent.commands.tables.records import write_json, write_json_lines
from command_agent.commands.tables.sheet import Sheet
from command_agent.core.context import Context
from command_agent.core.errors import Failed
from command_agent.core.functions import command
from command_agent.core.kinds import FilePath, Rows, SheetName
from command_agent.core.values import Json

if TYPE_CHECKING:
    from command_agent.commands.tables.workbook.editing import Edit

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


def _workbook_edit(table: Sheet, target: Path, title: str | None) -> "Edit | None":
    if title is None and target.suffix.lower() not in (".xlsx", ".xlsm"):
        return None
    from command_agent.commands.tables.workbook.editing import Edit

    return Edit(target).write(table, title, None if title else {})


def _preview(arguments: Json) -> str:
    table, target = Sheet.of(arguments["rows"]), file_to_write(arguments["path"])
    if edit := _workbook_edit(table, target, arguments.get("sheet")):
        return edit.preview()
    old = replaced_text(target)
    return describe_write(target, old.text, _render(table, target, old))


def _cautions(arguments: Json) -> list[str]:
    table, target = Sheet.of(arguments["rows"]), file_to_write(arguments["path"])
    edit = _workbook_edit(table, target, arguments.get("sheet")) if target.exists() else None
    return edit.cautions() if edit else []


@command(name="table.write", preview=_preview, cautions=_cautions)
def write(context: Context, rows: Rows, path: FilePath, sheet: SheetName | None = None) -> Written:
    """Write a table as .csv, .tsv, .json, .jsonl, .xlsx or .md (Markdown), by the path's ending.

    Args:
        sheet: The xlsx sheet to add or replace; the others stay
    """
    table, target = Sheet.of(rows), file_to_write(path)
    if edit := _workbook_edit(table, target, sheet):
        edit.save(context)
    else:
        old = replaced_text(target)
        context.files.write(target, old.mark + old.encode(_render(table, target, old)))
    return {"path": path}

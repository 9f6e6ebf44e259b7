"""The `sheet.*` commands. `table.read` and `table.write` read, add and replace a whole sheet."""

from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

from command_agent.commands.files import Written, file_to_write
from command_agent.commands.files.content import read_bytes
from command_agent.commands.tables.frame import Frame
from command_agent.core.context import Context
from command_agent.core.errors import Failed
from command_agent.core.functions import command
from command_agent.core.kinds import ExistingFile, FilePath, Rows, SheetName
from command_agent.core.pack import Pack
from command_agent.core.values import Json

if TYPE_CHECKING:
    from command_agent.commands.tables.workbook.editing import Edit


class Sheets(TypedDict):
    names: list[str]
    count: int


@command(name="sheet.list", effect="read", pure=True)
def list_sheets(context: Context, path: ExistingFile) -> Sheets:
    """List the sheets of a workbook."""
    from command_agent.commands.tables.workbook.reading import Workbook

    data = read_bytes(context.path(path))
    try:
        names = [tab.name for tab in Workbook.of(data).tabs]
    except Failed as error:
        raise Failed(f"{path}: {error}") from None
    return {"names": names, "count": len(names)}


def _edit(path: str) -> "Edit":
    from command_agent.commands.tables.workbook.editing import Edit

    return Edit(file_to_write(path))


def _appending(given: Json) -> "Edit":
    return _edit(given["path"]).append(Frame.of(given["rows"]), given.get("sheet"))


def _setting(given: Json) -> "Edit":
    return _edit(given["path"]).set(given["cell"], given["value"], given.get("sheet"))


@command(
    name="sheet.append",
    only_reads=lambda given: given.get("rows") == [],
    cautions=lambda given: _appending(given).cautions() if given["rows"] else [],
    preview=lambda given: _appending(given).preview(),
)
def append(context: Context, rows: Rows, path: FilePath, sheet: SheetName | None = None) -> Written:
    """Add rows below those of an xlsx sheet, matching columns by name."""
    if rows:
        _edit(path).append(Frame.of(rows), sheet).save(context)
    return {"path": path}


@command(
    name="sheet.set",
    cautions=lambda given: _setting(given).cautions(),
    preview=lambda given: _setting(given).preview(),
)
def set_cell(
    context: Context, path: ExistingFile, cell: str, value: str | float | bool, sheet: SheetName | None = None
) -> Written:
    """Set one cell of an xlsx sheet.

    Args:
        cell: Such as B7
    """
    _edit(path).set(cell, value, sheet).save(context)
    return {"path": path}


pack = Pack(
    name="sheet",
    description="List a workbook's sheets, append rows and set cells",
    commands=[list_sheets, append, set_cell],
    phrasings=Path(__file__).with_name("phrasings") / "sheet.yaml",
)

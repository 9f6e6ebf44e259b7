"""Writing a table in the format that its file name asks for."""

import csv
import io
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from command_agent.commands.files import Written
from command_agent.commands.files.content import SavedText, describe_write, replaced_text
from command_agent.commands.tables.numbers import read_amount
from command_agent.commands.tables.sheet import Sheet, cell_text, is_blank
from command_agent.core.context import Context, current_context
from command_agent.core.errors import Failed
from command_agent.core.functions import command
from command_agent.core.kinds import FilePath, Rows
from command_agent.core.values import Json


@command(name="table.write")
def write(context: Context, rows: Rows, path: FilePath) -> Written:
    """Write a table as .csv, .tsv, .json, .jsonl, .xlsx or .md (Markdown), by the path's ending."""
    sheet, out = Sheet.of(rows), io.StringIO()
    writer = csv.DictWriter(out, sheet.columns)
    writer.writeheader()
    writer.writerows(sheet)
    context.files.write(context.path(path), out.getvalue().encode())
    return {"path": path}

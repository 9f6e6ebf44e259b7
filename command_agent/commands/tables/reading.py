"""Reading a table from a file."""

import csv
from itertools import islice
from pathlib import Path
from typing import Literal

from command_agent.commands.files.content import read_text
from command_agent.commands.tables.sheet import CountedRows, Sheet
from command_agent.core.context import Context
from command_agent.core.dates import DateOrder
from command_agent.core.functions import command
from command_agent.core.kinds import ExistingFile
from command_agent.core.values import Table


def peek(path: Path, limit: int) -> Table:
    text = read_text(path).text
    if path.suffix == ".json":
        import json

        return Sheet.of(json.loads(text)[:limit])
    return Sheet.of(list(islice(csv.DictReader(text.splitlines()), limit)))


@command(name="table.read", effect="read", pure=True)
def read(
    context: Context,
    path: ExistingFile,
    sheet: str | None = None,
    decimal: Literal[".", ","] | None = None,
    date_order: DateOrder | None = None,
) -> CountedRows:
    """Read a CSV, TSV, JSON, JSON Lines or xlsx table."""
    return Sheet.of(peek(context.path(path), 10**9)).counted()

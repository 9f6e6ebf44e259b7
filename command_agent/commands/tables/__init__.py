"""The `table.*` commands."""

from importlib import import_module
from pathlib import Path

from command_agent.commands.tables import columns, filtering, joining, reading, rows, summaries, writing
from command_agent.core.pack import Pack

pack = Pack(
    name="table",
    description="Read, reshape, summarize and write tables",
    commands=[
        reading.read,
        reading.parse,
        writing.write,
        filtering.filter_rows,
        rows.sort,
        rows.take,
        rows.unique,
        rows.stack,
        joining.join,
        joining.unmatched,
        columns.select,
        columns.rename,
        columns.compute,
        columns.values,
        summaries.aggregate,
        summaries.group,
        summaries.pivot,
    ],
    phrasings=Path(__file__).parent.with_name("phrasings") / "table.yaml",
    kinds=lambda: import_module(f"{__name__}.kinds").KINDS,
)

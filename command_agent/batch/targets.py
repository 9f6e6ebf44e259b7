"""Finding the rows that would save their results in one file, where only the last would be left."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from command_agent.batch.table import Row
from command_agent.core.command import Command
from command_agent.core.definition import Definition, Step
from command_agent.core.errors import Invalid
from command_agent.core.system import expand_home
from command_agent.execution.files.paths import footprint_of


def shared_targets(rows: list[Row], name: str, commands: Mapping[str, Command]) -> Iterator[tuple[Row, str]]:
    """Each row that would replace what another row saves, and the fault to report."""
    if not any(command.replaces for command in commands.values()):
        return
    folder = Path.cwd()
    first: dict[tuple[Path, str], Row] = {}

    def locate(text: str) -> Path:
        return folder / expand_home(text)

    for row in rows:
        step = Step(id="row", run=name, arguments={key: f"{{{{ row[{key!r}] }}}}" for key in row.inputs})
        with suppress(Invalid):  # The row's own run will report it.
            footprint = footprint_of(Definition(steps=(step,)), {"row": row.inputs}, commands, locate)
            for file, sheet in footprint.results:
                other = row if file in footprint.read else first.setdefault((file, sheet), row)
                if other.digests != row.digests:
                    fault = f"It would replace the {file.name} that row {other.number} writes."
                    yield row, f"{fault} Give each row a file of its own, or have the command append."

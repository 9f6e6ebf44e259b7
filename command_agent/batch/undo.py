"""Reversing the file writes of a whole batch."""

from command_agent.batch.report import count_rows
from command_agent.batch.runs import has_run
from command_agent.batch.state import open_state
from command_agent.core.channel import confirm, require_yes
from command_agent.core.errors import Invalid
from command_agent.core.events import Message
from command_agent.execution.executor import CommandExecutor
from command_agent.execution.files.undo import Undone


def undo_batch(
    executor: CommandExecutor, name: str, table: str, sheet: str | None, *, dry_run: bool
) -> Undone:
    """Undo the rows that the table had at the batch's last start. The table need not exist any more."""
    with open_state(executor.journal, name, table, sheet, writes=True) as state:
        rows = [saved.last for saved in state.load() if saved.is_latest and saved.has_run]
        if not rows:
            raise Invalid(
                f"No row of {table} has run with {name} in this folder, so there is nothing to undo."
            )
        runs = [row.run for row in rows if row.run and has_run(executor.journal, row.run)]
        what = f"the file writes of {name} on {count_rows(len(runs))}"
        if dry_run:
            executor.channel.tell(Message(f"Dry run: {what} would be reversed."))
            return Undone()
        answer = confirm(executor.channel, f"Reverse {what}?", assumed=True)
        require_yes(
            answer,
            waiting=f"Reversing {what} needs approval.",
            refused="You said no, and nothing was reversed.",
        )
        undone = executor.undo_together(runs)
    if missing := len(rows) - len(runs):
        undone.left.append(f"{count_rows(missing)}: their runs were on a worker, or have been pruned")
    return undone

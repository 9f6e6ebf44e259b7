"""The subcommands for many rows: batch, worker."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from command_agent.channels.terminal import say
from command_agent.cli import options
from command_agent.cli.options import open_agent, read_inputs
from command_agent.cli.output import print_json, print_rows
from command_agent.cli.running import report_undone
from command_agent.core.errors import Invalid
from command_agent.core.system import expand_home

if TYPE_CHECKING:
    from command_agent.batch.report import BatchReport
    from command_agent.core.errors import Settle
    from command_agent.execution.executor import CommandExecutor

MAX_JOBS = 256
SLOWEST_RATE = 0.0001
SHOWN_ROWS = 40

_OUTPUT_ENDINGS = (".csv", ".tsv", ".json", ".jsonl", ".xlsx", ".md")
# A row can end in these ways with no run to show for it.
_TRIED = ("done", "failed", "unsure", "interrupted")


def batch(
    name: options.Name,
    table: Annotated[str, typer.Argument(metavar="TABLE", help="A table whose columns are its inputs.")],
    inputs: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME=VALUE]...", help="Inputs common to all rows.")
    ] = None,
    files: options.Files = None,
    sheet: Annotated[str | None, typer.Option(metavar="TITLE", help="The workbook's sheet.")] = None,
    output: Annotated[str | None, typer.Option(metavar="FILE", help="Save the result table.")] = None,
    engine: Annotated[Literal["threads", "temporal"], typer.Option(help="Where rows run.")] = "threads",
    jobs: Annotated[
        int | None,
        typer.Option("--jobs", "-j", min=1, max=MAX_JOBS, help="Rows at a time: 4, or 16 on Temporal."),
    ] = None,
    rate: Annotated[float | None, typer.Option(metavar="N", help="Start at most N rows a second.")] = None,
    redo: Annotated[
        list[int] | None, typer.Option(metavar="ROW", help="This unsure row's write did not happen.")
    ] = None,
    skip: Annotated[
        list[int] | None, typer.Option(metavar="ROW", help="This unsure row's write did happen.")
    ] = None,
    afresh: Annotated[bool, typer.Option("--afresh", help="Forget what was done; run every row.")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Reverse the file writes of its rows.")] = False,
    model: options.Model = None,
    yes: options.Yes = False,
    allow: options.Allow = None,
    dry_run: options.DryRun = False,
    as_json: options.AsJson = False,
    quiet: options.Quiet = False,
    no_input: options.NoInput = False,
) -> int:
    """Run a command once for each row of a table. Run it again to finish what is left."""
    from command_agent.batch.batch import Batch, BatchOptions
    from command_agent.core.result import EXIT_CODES

    if undo:
        from command_agent.batch.undo import undo_batch

        if afresh or redo or skip:
            raise Invalid("--undo runs no row. Leave out --afresh, --redo and --skip.")
        executor = open_agent(yes=yes, quiet=quiet, no_input=no_input).executor
        undone = undo_batch(executor, name, table, sheet, dry_run=dry_run)
        return 0 if dry_run and not as_json else report_undone(undone, as_json=as_json)
    if rate is not None and not rate >= SLOWEST_RATE:
        raise Invalid(f"--rate is in rows a second, and at least {SLOWEST_RATE}.")
    if model and engine == "temporal":
        raise Invalid("Workers use their own model. Set COMMAND_AGENT_MODEL there, and leave out --model.")
    if output is not None:
        _check_output(expand_home(output), expand_home(table))
    chosen = BatchOptions(
        common=read_inputs(inputs, files),
        sheet=sheet,
        engine=engine,
        jobs=jobs,
        rate=rate,
        allow=allow or (),
        settle=_unsure_row_decisions(redo or [], skip or []),
        afresh=afresh,
        dry_run=dry_run,
    )
    agent = open_agent(yes=yes, quiet=quiet, no_input=no_input, model=model)
    if agent.profile:
        raise Invalid(f"A batch cannot run as the agent {agent.profile}. Leave that agent first.")
    executor = agent.executor
    with redirect_stdout(sys.stderr):  # What a plugin prints would spoil the results.
        report = Batch(executor, name, table, chosen).run()
    ran = not dry_run and any(row["run"] or row["status"] in _TRIED for row in report.rows)
    if output and ran:
        _save(executor, report, output)
    if as_json:
        print_json(report.result.to_dict() | {"rows": report.rows})
    elif ran:
        _show(report)
    if ran and not quiet:
        nothing_new = len(report.earlier) == len(report.rows)
        say((report.summary + " To run them all again, pass --afresh." * nothing_new, "dim"))
    if report.result.error:
        say((f"{report.result.status.capitalize()}: ", "bold yellow"), report.result.error)
    return EXIT_CODES[report.result.status]


def worker(
    jobs: Annotated[int, typer.Option("--jobs", "-j", min=1, max=MAX_JOBS, help="Rows at a time.")] = 4,
    model: options.Model = None,
) -> int:
    """Run the rows of `batch --engine temporal` on this machine, until Ctrl-C."""
    from command_agent.batch.worker import serve_rows

    serve_rows(open_agent(no_input=True, model=model).executor, jobs)
    return 0


def _unsure_row_decisions(redo: list[int], skip: list[int]) -> "dict[int, Settle]":
    if both := set(redo) & set(skip):
        raise Invalid(f"Give row {min(both)} to --redo or to --skip, not both.")
    return {number: "redo" if number in redo else "skip" for number in (*redo, *skip)}


def _check_output(output: Path, table: Path) -> None:
    if output.suffix.lower() not in _OUTPUT_ENDINGS or output.is_dir():
        raise Invalid(f"--output needs a file whose name ends in one of {', '.join(_OUTPUT_ENDINGS)}.")
    if output.exists() and table.exists() and output.samefile(table):
        raise Invalid("--output would replace the table itself. Name another file.")


def _save(executor: "CommandExecutor", report: "BatchReport", path: str) -> None:
    """Write the result table, as a run of its own so that `undo` brings back a file that it replaced."""
    from command_agent.channels.unattended import UnattendedChannel

    writer = executor.using(UnattendedChannel(approve=True))
    if error := writer.run("table.write", {"rows": report.table(), "path": path}).error:
        result = report.result
        result.status = "failed" if result.status == "done" else result.status
        result.error = f"{result.error or ''}\nThe result table was not saved. {error}".lstrip()


def _show(report: "BatchReport") -> None:
    """Print the result table. On a terminal a long one is cut down, with unfinished rows first."""
    rows = list(report.table())
    if sys.stdout.isatty() and len(rows) > SHOWN_ROWS:
        say((f"Showing {SHOWN_ROWS} rows, unfinished ones first. --output FILE saves them all.", "dim"))
        order = {"pending": 1, "done": 2}
        rows = sorted(rows, key=lambda row: order.get(row["status"], 0))[:SHOWN_ROWS]
    print_rows(rows, as_json=False, empty="")

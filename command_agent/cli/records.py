"""The subcommands that read the journal: runs, stats, always."""

from typing import Annotated

import typer

from command_agent.channels.terminal import one_line, say
from command_agent.cli import options
from command_agent.cli.options import open_agent
from command_agent.cli.output import describe_cost, print_json, print_rows, print_text
from command_agent.core.errors import Invalid, Status

RECENT = 20


def runs(
    id: Annotated[str | None, typer.Argument(metavar="[ID]", help="Show this run in full.")] = None,
    limit: Annotated[
        int | None, typer.Option("--limit", "-n", min=1, help="By default 20, and all with --json.")
    ] = None,
    status: Annotated[Status | None, typer.Option(help="Only the runs that stand so.")] = None,
    as_json: options.AsJson = False,
) -> None:
    """List runs, newest first, or show one."""
    from command_agent.journal.runs import handed_off

    executor = open_agent().executor
    results = executor.runs(id, limit or (-1 if as_json else RECENT), status=status)
    if as_json:
        print_json(results[0].to_dict() if id else [result.to_dict() for result in results])
    elif id:
        result = results[0]
        lines = [
            f"Run {result.run}: {result.status}, {result.route}, {describe_cost(result)}",
            result.request,
        ]
        lines += [f"  input   {name} = {one_line(value)}" for name, value in result.inputs.items()]
        lines += [
            f"  step    {step['id']} ({step['run'] or 'group'}): {step['status']}" for step in result.steps
        ]
        handed = handed_off(executor.journal, result.run or "")
        lines += [f"  asked   {agent}, in run {run}" for run, agent in handed]
        lines += [f"  output  {name} = {one_line(value)}" for name, value in result.outputs.items()]
        print_text("\n".join(filter(None, [*lines, result.error])))
    else:
        rows = [
            {
                "run": result.run,
                "started": (result.started or "")[:16].replace("T", " "),
                "status": result.status,
                "what": one_line(result.title, 60),
            }
            for result in results
        ]
        print_rows(rows, as_json=False, empty=f"No run is {status}." if status else "No runs yet.")


def stats(as_json: options.AsJson = False) -> None:
    """Show each stored command's uses, failures, and the model calls it saved."""
    from command_agent.journal.stats import usage_by_command

    print_rows(
        usage_by_command(open_agent().executor.journal),
        as_json=as_json,
        empty="No stored command has run yet.",
    )


def always(
    revoke: Annotated[
        str | None, typer.Option(metavar="COMMAND", help="Make this command ask again.")
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """List or revoke the "always" answers given at approval prompts."""
    from command_agent.journal.storage import Rules

    rules = Rules(open_agent().executor.journal)
    if revoke:
        if revoke not in {rule["command"] for rule in rules.all()}:
            raise Invalid(f"There is no rule for {revoke}. `command-agent always` lists them.")
        rules.revoke(revoke)
        say(f"{revoke} will ask again.")
    print_rows(rules.all(), as_json=as_json, empty="Every write asks.")

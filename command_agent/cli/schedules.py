"""`schedule`: run stored commands at set times."""

from typing import Annotated, Literal

import typer

from command_agent.channels.terminal import say
from command_agent.cli import options
from command_agent.cli.options import open_agent, read_inputs
from command_agent.cli.output import print_json, print_rows, report
from command_agent.core.errors import Invalid


def schedule(
    action: Annotated[
        Literal["list", "add", "remove", "run"], typer.Argument(help="run is what cron calls.")
    ] = "list",
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME|ID]", help="With add, a command. Else a schedule's id.")
    ] = None,
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="[WHEN] [NAME=VALUE]...", help='Such as "every Monday at 7", and inputs.'),
    ] = None,
    cron: Annotated[
        str | None, typer.Option(metavar="EXPRESSION", help="When, in cron's five fields.")
    ] = None,
    allow: options.Allow = None,
    yes: options.Yes = False,
    as_json: options.AsJson = False,
    no_input: options.NoInput = False,
) -> int:
    """Run a command at set times: add, list or remove."""
    from command_agent.schedules import scheduler
    from command_agent.schedules.times import EXAMPLES, cron_from_words

    when = " ".join(word for word in words or () if "=" not in word)
    if (action == "list") != (name is None) or (action != "add" and (words or cron or allow)):
        raise Invalid(
            "Write `schedule list`, `schedule add NAME WHEN [NAME=VALUE]...` or `schedule remove ID`."
        )
    if name is None:
        return _list(as_json=as_json)
    if action == "run":
        result = scheduler.fire(name, lambda: open_agent(yes=True, quiet=True, no_input=True))
        return report(result, as_json=as_json) if as_json or result.status != "done" else 0
    agent = open_agent(yes=yes, no_input=no_input, quiet=True)
    if action == "remove":
        was = next((each.summary() for each in scheduler.schedules(agent.registry) if each.id == name), {})
        scheduler.remove(agent.registry, name)
        say(f"Removed schedule {name}.")
        if as_json:
            print_json(was | {"status": "done", "id": name})
        return 0
    if bool(when) == bool(cron):
        raise Invalid(f"Say when, either with --cron or in words such as {EXAMPLES}.")
    inputs = read_inputs([word for word in words or () if "=" in word], None)
    added = scheduler.add(agent, name, cron or cron_from_words(when), inputs, allow or [])
    if yes:
        say(scheduler.describe(added, agent.registry))
    say(f"Scheduled as {added.id}. To stop it: command-agent schedule remove {added.id}")
    if as_json:
        print_json(added.summary())
    return 0


def _list(*, as_json: bool) -> int:
    from command_agent.schedules import scheduler

    registry = open_agent().registry
    rows = [each.summary() for each in scheduler.schedules(registry)]
    brief = [
        {key: row[key] for key in ("id", "command", "cron")} | {"next": row["next"][:16].replace("T", " ")}
        for row in rows
    ]
    print_rows(rows if as_json else brief, as_json=as_json, empty="No schedules.")
    for problem in scheduler.problems(registry):
        say((problem, "yellow"))
    return 0

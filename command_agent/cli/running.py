"""The subcommands that run things: do, run, resume, undo."""

import os
import sys
from contextlib import AbstractContextManager, redirect_stdout
from typing import TYPE_CHECKING, Annotated

import typer

from command_agent.channels.terminal import say
from command_agent.cli import options
from command_agent.cli.completion import complete_input, complete_name
from command_agent.cli.options import open_agent, read_inputs, read_text
from command_agent.cli.output import describe_cost, print_json, print_text, report
from command_agent.core.errors import Invalid
from command_agent.core.values import Json

if TYPE_CHECKING:
    from command_agent.core.result import Result
    from command_agent.execution.files.undo import Undone


def do(
    request: Annotated[str, typer.Argument(metavar="REQUEST", help="What to do, in plain words, in quotes.")],
    inputs: Annotated[
        list[str] | None, typer.Option("--input", "-i", metavar="NAME=VALUE", help="An input's value.")
    ] = None,
    outputs: Annotated[
        list[str] | None, typer.Option("--output", "-o", metavar="NAME", help="An output to produce.")
    ] = None,
    files: options.Files = None,
    planner: Annotated[
        str,
        typer.Option(
            metavar="auto|model|builtin|none",
            help="auto is model when one is set, else builtin. none only recalls. Or module:Class.",
        ),
    ] = "auto",
    plan: Annotated[
        str | None, typer.Option(metavar="FILE", help="Use this plan, not recall or a planner.")
    ] = None,
    save: Annotated[str | None, typer.Option(metavar="NAME", help="Learn the run under this name.")] = None,
    no_save: Annotated[bool, typer.Option("--no-save", help="Learn nothing.")] = False,
    profile: options.Agent = None,
    conversation: options.Conversation = None,
    go_on: options.Continue = False,
    model: options.Model = None,
    yes: options.Yes = False,
    allow: options.Allow = None,
    dry_run: options.DryRun = False,
    rehearse: options.Rehearse = False,
    as_json: options.AsJson = False,
    quiet: options.Quiet = False,
    no_input: options.NoInput = False,
) -> int:
    """Recall a stored command or plan a new one, run it, learn it."""
    if save is not None and no_save:
        raise Invalid("Give --save or --no-save, not both.")
    agent = open_agent(yes=yes, quiet=quiet, no_input=no_input, planner=planner, model=model, profile=profile)
    with _only_results_on_stdout():
        result = agent.do(
            request,
            read_inputs(inputs, files),
            plan=None if plan is None else _read_plan(plan),
            save=False if no_save else save,
            dry_run=dry_run,
            rehearse=rehearse,
            outputs=outputs or (),
            conversation=conversation or (options.last_conversation(agent) if go_on else None),
            allow=allow or (),
        )
    if dry_run and result.why and result.why not in (result.error or ""):
        say("Recall: ", result.why)
    return _finish(result, as_json=as_json, quiet=quiet)


def run(
    context: typer.Context,
    name: Annotated[
        str | None, typer.Argument(metavar="NAME", help="A command's name.", autocompletion=complete_name)
    ] = None,
    inputs: Annotated[
        list[str] | None,
        typer.Argument(metavar="[NAME=VALUE]...", help="Its inputs.", autocompletion=complete_input),
    ] = None,
    files: options.Files = None,
    model: options.Model = None,
    yes: options.Yes = False,
    allow: options.Allow = None,
    dry_run: options.DryRun = False,
    rehearse: options.Rehearse = False,
    as_json: options.AsJson = False,
    quiet: options.Quiet = False,
    no_input: options.NoInput = False,
    explain: Annotated[
        bool, typer.Option("--help", "-h", help="Describe the named command, or else show this message.")
    ] = False,
) -> int:
    """Run any command by name, with no planning."""
    if explain:
        from command_agent.cli.library import describe

        print_text(describe(open_agent().registry.require(name)) if name else context.get_help())
        return 0
    if name is None:
        raise Invalid("Give the NAME of a command to run. `command-agent list` shows them.")
    agent = open_agent(yes=yes, quiet=quiet, no_input=no_input, model=model)
    with _only_results_on_stdout():
        result = agent.run(
            name, read_inputs(inputs, files), allow=allow or (), dry_run=dry_run, rehearse=rehearse
        )
    return _finish(result, as_json=as_json, quiet=quiet)


def resume(
    id: options.RunId,
    redo: Annotated[bool, typer.Option("--redo", help="The unsure write did not happen: make it.")] = False,
    skip: Annotated[
        bool, typer.Option("--skip", help="The unsure write did happen: go on after it.")
    ] = False,
    model: options.Model = None,
    yes: options.Yes = False,
    allow: options.Allow = None,
    as_json: options.AsJson = False,
    quiet: options.Quiet = False,
    no_input: options.NoInput = False,
) -> int:
    """Go on with a run from the step where it stopped."""
    if redo and skip:
        raise Invalid("Give --redo or --skip, not both.")
    agent = open_agent(yes=yes, quiet=quiet, no_input=no_input, model=model)
    with _only_results_on_stdout():
        result = agent.resume(id, "redo" if redo else "skip" if skip else None, allow=allow or ())
    return _finish(result, as_json=as_json, quiet=quiet)


def undo(id: options.RunId, yes: options.Yes = False, as_json: options.AsJson = False) -> int:
    """Reverse a run's file writes, newest first."""
    return report_undone(open_agent(yes=yes).executor.undo(id), as_json=as_json)


def report_undone(undone: "Undone", *, as_json: bool) -> int:
    """Returns the exit code."""
    for path in undone.restored:
        say(("Restored " if os.path.lexists(path) else "Removed ", "green"), path)
    for line in undone.left:
        say(("Left ", "yellow"), line)
    for line in undone.irreversible:
        say(("Cannot reverse ", "yellow"), line)
    if not any(vars(undone).values()):
        say("That run has no file writes left to reverse.")
    if as_json:
        print_json({"status": "failed" if undone.left else "done", **vars(undone)})
    return 1 if undone.left else 0


def _only_results_on_stdout() -> AbstractContextManager[object]:
    """What a plugin prints would spoil them for the program that reads them."""
    return redirect_stdout(sys.stderr)


def _finish(result: "Result", *, as_json: bool, quiet: bool) -> int:
    if result.status == "done" and not quiet:
        closing = f"Done: run {result.run}" if result.run else "Dry run: nothing ran"
        if result.writes is not None:
            count = len(result.writes)
            closing = f"Rehearsed: {count:,} write{'s' * (count != 1)} listed and none made"
        say((f"{closing}, {describe_cost(result)}.", "dim"))
    for write in result.writes or () if quiet and not as_json else ():
        print_json(write)
    return report(result, as_json=as_json)


def _read_plan(path: str) -> Json:
    from command_agent.core.definition import Definition
    from command_agent.core.documents import parse_document

    return parse_document(read_text(path), path, Definition.from_dict).to_dict()

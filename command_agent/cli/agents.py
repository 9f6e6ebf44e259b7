"""The subcommands about agent profiles and what they remember, and the schemas of the files."""

from typing import Annotated, Literal

import typer

from command_agent.channels.terminal import say
from command_agent.cli import options
from command_agent.cli.options import open_agent
from command_agent.cli.output import print_rows, print_text
from command_agent.core.errors import Invalid


def agents(as_json: options.AsJson = False) -> None:
    """List the agent profiles."""
    from command_agent.profiles.profile import load_profile, profile_names

    home, rows = open_agent().registry.home, []
    for name in profile_names(home):
        try:
            rows.append({"name": name, "description": load_profile(home, name).description})
        except Invalid as error:
            say((str(error), "yellow"))
    print_rows(rows, as_json=as_json, empty=f"No profiles yet. They go in {home / 'agents'}.")


def conversations(
    delete: Annotated[str | None, typer.Option(metavar="NAME", help="Delete this conversation.")] = None,
    as_json: options.AsJson = False,
) -> None:
    """List or delete remembered conversations."""
    from command_agent.journal import runs

    agent = open_agent()
    memory, journal = agent.memory, agent.executor.journal
    if delete:
        named = [address for address in memory.addresses() if address.conversation == delete]
        if not named and not runs.in_conversation(journal, delete, 1):
            raise Invalid(f"There is no conversation {delete!r}. `command-agent conversations` lists them.")
        for address in named:
            memory.delete(address)
        kept = ", ".join(runs.drop_conversation(journal, delete))
        say(
            f"Deleted {delete}, with its runs and their copies for undo.",
            f" These stay until they are settled: {kept}." if kept else "",
        )
    print_rows([vars(address) for address in memory.addresses()], as_json=as_json, empty="No conversations.")


def schema(kind: Annotated[Literal["command", "profile"], typer.Argument()] = "command") -> None:
    """Print the JSON Schema of command files or of profiles."""
    import json

    from command_agent.core.definition import file_schema
    from command_agent.profiles.profile import profile_schema

    print_text(json.dumps(file_schema() if kind == "command" else profile_schema(), indent=2))

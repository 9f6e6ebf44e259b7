"""The subcommands that pass commands between people: export, import, trust."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from command_agent.channels.terminal import one_line, say
from command_agent.cli import options
from command_agent.cli.library import confirm_change, describe
from command_agent.cli.options import open_agent
from command_agent.cli.output import print_json, print_rows, print_text
from command_agent.core.errors import Invalid
from command_agent.core.system import expand_home

if TYPE_CHECKING:
    from command_agent.core.definition import Definition
    from command_agent.registry.registry import CommandRegistry
    from command_agent.sharing.capabilities import Capabilities

OnlyShow = Annotated[bool, typer.Option("--dry-run", help="Only show what the commands can do.")]


def export(
    name: options.Name,
    output: Annotated[
        str | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write here, not to standard output."),
    ] = None,
    skill: Annotated[
        str | None, typer.Option(metavar="FOLDER", help="Write an Agent Skill into this folder of skills.")
    ] = None,
    blank: Annotated[
        bool, typer.Option("--blank/--examples", help="Leave out, or keep, the values of earlier requests.")
    ] = True,
    overwrite: Annotated[bool, typer.Option("--replace", help="Overwrite files that exist.")] = False,
    as_json: options.AsJson = False,
) -> None:
    """Write a command, with the stored commands it runs, for someone else."""
    from command_agent.core.command import Command
    from command_agent.sharing.exporting import FORMAT, write_export
    from command_agent.sharing.skill import skill_name, skill_text

    definitions = _to_export(open_agent().registry, name, blank=blank)
    text = write_export(definitions)
    contents = {expand_home(output): text} if output else {}
    if skill:
        folder, main = expand_home(skill) / skill_name(name), definitions[0]
        contents[folder / f"{name}.yaml"] = text
        contents[folder / "SKILL.md"] = skill_text(main, describe(Command.stored(main)))
    _write_files(contents, overwrite=overwrite)
    if as_json:
        print_json({"format": FORMAT, "commands": [definition.to_dict() for definition in definitions]})
    elif not contents:
        print_text(text)


def import_file(
    file: Annotated[
        str, typer.Argument(metavar="FILE", help="An export or a command file; - is standard input.")
    ],
    renames: Annotated[
        list[str] | None, typer.Option("--rename", metavar="OLD=NEW", help="Give a command another name.")
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--replace", help="Overwrite your commands of the same names.")
    ] = False,
    yes: options.Yes = False,
    dry_run: OnlyShow = False,
    as_json: options.AsJson = False,
) -> None:
    """Show what a file's commands can do, then add them. Nothing is run."""
    from command_agent.sharing import importing
    from command_agent.sharing.exporting import read_export

    agent, text = open_agent(yes=yes), options.read_text(file)
    definitions = read_export(text, file, Path(file).stem)
    definitions = importing.renamed(definitions, options.read_inputs(renames, None))
    items = importing.plan_import(definitions, agent.registry, overwrite=overwrite)
    importing.check_runnable(definitions, agent.registry)
    notes = [f"{a.definition.name} is here already, and stays as it is." for a in items if a.exists]
    notes += [f"{a.definition.name} replaces {a.replaces}." for a in items if a.replaces]
    can = _review(definitions, agent.registry, notes + importing.wording_clashes(definitions, agent.registry))
    new = [] if dry_run else [a.definition.name for a in items if not a.exists]
    if new:
        confirm_change(agent, f"Import {', '.join(new)}?")
        importing.install(items, agent.registry, text)
        say(f"Imported {', '.join(new)}. Nothing was run, and nothing is approved.")
    if as_json:
        print_json({"status": "done", "command": definitions[0].name, "imported": new, "can": can})


def trust(
    place: Annotated[str, typer.Argument(metavar="[FOLDER]", help="The project's folder.")] = ".",
    revoke: Annotated[bool, typer.Option("--revoke", help="Stop using its commands.")] = False,
    show_all: Annotated[bool, typer.Option("--list", help="List the trusted folders.")] = False,
    yes: options.Yes = False,
    dry_run: OnlyShow = False,
    as_json: options.AsJson = False,
) -> None:
    """Use the commands in a project's .command-agent/commands when working there."""
    from command_agent.sharing.importing import project_commands

    agent, folder = open_agent(yes=yes), expand_home(place).resolve()
    registry, can = agent.registry, None
    if show_all:
        print_rows(
            [{"folder": f} for f in registry.trusted()], as_json=as_json, empty="No folder is trusted."
        )
        return
    if not revoke:
        definitions, unused = project_commands(folder, registry)
        can = _review(definitions, registry, unused)
    elif str(folder) not in registry.trusted():
        raise Invalid(f"{folder} is not trusted. `command-agent trust --list` shows the folders that are.")
    if not dry_run:
        if not revoke:
            confirm_change(
                agent, f"Trust {folder}, also with commands that are added or changed there later?"
            )
        registry.trust(folder, not revoke)
        say(f"{folder} is {'no longer trusted' if revoke else 'trusted. Its writes still ask'}.")
    if as_json:
        is_trusted = str(folder) in registry.trusted()
        print_json({"status": "done", "folder": str(folder), "trusted": is_trusted, "can": can})


def _to_export(registry: "CommandRegistry", name: str, *, blank: bool) -> list["Definition"]:
    from command_agent.core.secrets import Secrets
    from command_agent.sharing import exporting

    secrets = Secrets(registry.settings)
    definitions = [
        exporting.without_secrets(definition, secrets)
        for definition in exporting.with_callees(registry, name)
    ]
    values = [value for definition in definitions for value in exporting.example_values(definition)]
    if blank:
        definitions = [exporting.blanked(definition) for definition in definitions]
        if values := exporting.still_held(values, definitions):
            say((f"These values also stand outside the phrasings, and stay: {one_line(values)}", "yellow"))
    elif values := values + [request for definition in definitions for request in definition.rejected]:
        say((f"The phrasings hold example values: {one_line(values)}", "yellow"))
    for callee in sorted({callee for definition in definitions for callee in exporting.callees(definition)}):
        if registry.resolve(callee) is None:
            say((f"{callee} is missing here, so the export does not hold it.", "yellow"))
    return definitions


def _write_files(contents: dict[Path, str], *, overwrite: bool) -> None:
    from command_agent.registry.disk import writing

    for path in contents:
        with writing(path):
            if not overwrite and (path.is_symlink() or path.exists()):
                raise Invalid(f"{path} exists. Choose another place, or overwrite it with --replace.")
    for path, text in contents.items():
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
        say(f"Wrote {path}.")


def _review(definitions: list["Definition"], registry: "CommandRegistry", notes: list[str]) -> "Capabilities":
    """Show what the commands can do. It is shown with --yes too, so that a log says what came in."""
    from command_agent.sharing.capabilities import capabilities, describe_capabilities

    can = capabilities(definitions, registry)
    for definition in definitions:
        say((definition.name, "bold"), f"  {one_line(definition.description)}")
    say(describe_capabilities(can))
    for note in notes:
        say((note, "yellow"))
    return can

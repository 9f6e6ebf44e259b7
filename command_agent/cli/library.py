"""The subcommands that look at commands and change stored ones."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from command_agent.channels.terminal import say
from command_agent.cli import options
from command_agent.cli.options import open_agent
from command_agent.cli.output import print_json, print_rows, print_text
from command_agent.core.channel import confirm, require_yes
from command_agent.core.errors import Failed, Invalid, Refused, Waiting
from command_agent.core.values import Json

if TYPE_CHECKING:
    from command_agent.agent import PlanningAgent
    from command_agent.core.command import Command


def list_commands(
    learned: Annotated[bool, typer.Option("--learned", help="Only stored commands.")] = False,
    as_json: options.AsJson = False,
) -> None:
    """List every command, stored ones first."""
    rows = [row for row in open_agent().registry.summaries() if row["learned"] or not learned]
    _print_commands(sorted(rows, key=lambda row: not row["learned"]), as_json=as_json)


def search(
    text: Annotated[str, typer.Argument(metavar="TEXT", help="What the command should do.")],
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, help="How many to show.")] = 10,
    as_json: options.AsJson = False,
) -> None:
    """Find commands by meaning, best first."""
    found = open_agent().registry.search(text, limit)
    _print_commands(
        [{"name": c.name, "description": c.description, "learned": c.learned} for c in found], as_json=as_json
    )


def show(
    name: options.Name,
    flow: Annotated[bool, typer.Option("--flow", help="Only the data flow, as a tree.")] = False,
    mermaid: Annotated[bool, typer.Option("--mermaid", help="Only the data flow, as Mermaid.")] = False,
    as_json: options.AsJson = False,
) -> None:
    """Show a stored command's file and data flow, or another command's inputs and outputs."""
    import sys

    from command_agent.plans.dataflow import as_mermaid, as_tree, flow_of

    if flow + mermaid + as_json > 1:
        raise Invalid("Give only one of --flow, --mermaid and --json.")
    registry = open_agent().registry
    command = registry.require(name)
    if as_json:
        print_json(_as_document(command))
    elif command.definition is None:
        if flow or mermaid:
            raise Invalid(f"{name} is not a stored command, so it has no steps to draw.")
        print_text(describe(command))
    elif flow or mermaid:
        print_text((as_tree if flow else as_mermaid)(flow_of(command.definition)))
    else:
        say((str(registry.path(name)), "dim"))
        print_text(options.read_text(str(registry.path(name))))
        if sys.stdout.isatty():
            print_text(f"\n{as_tree(flow_of(command.definition))}")


def edit(
    name: options.Name,
    words: Annotated[
        str | None, typer.Option("--say", metavar="TEXT", help="What to change. This needs a model.")
    ] = None,
    defaults: Annotated[
        list[str] | None,
        typer.Option("--default", metavar="NAME=VALUE", help="Keep an input's value. NAME= asks again."),
    ] = None,
    model: options.Model = None,
    yes: options.Yes = False,
    as_json: options.AsJson = False,
) -> None:
    """Change a stored command, in words or in $EDITOR. It is checked before it is saved."""
    if words is not None and defaults:
        raise Invalid("Give --say or --default, not both.")
    agent = open_agent(yes=yes, model=model)
    if words is not None:
        _edit_in_words(agent, name, words)
    elif defaults:
        from command_agent.learning.rewriting import set_defaults

        set_defaults(agent.registry, name, options.read_inputs(defaults, None))
        say(f"Saved {name}. To go back: command-agent rollback {name}")
    else:
        _edit_file(agent, name)
    if as_json:
        print_json({"status": "done", "command": name, "version": agent.registry.history(name)[-1].number})


def forget(name: options.Name, yes: options.Yes = False, as_json: options.AsJson = False) -> None:
    """Delete a stored command, naming those that depend on it."""
    agent = open_agent(yes=yes)
    agent.registry.path(name)
    dependants = agent.registry.dependants(name)
    names = ", ".join(dependants)
    confirm_change(agent, f"Forget {name}?", warning=names and f"These commands depend on {name}: {names}.")
    agent.registry.forget(name)
    say(f"Forgot {name}.")
    if dependants:
        say((f"Edit or forget the commands that depend on it: {names}.", "yellow"))
    if as_json:
        print_json({"status": "done", "command": name, "dependants": dependants})


def history(name: options.Name, as_json: options.AsJson = False) -> None:
    """Show a stored command's versions, and what each changed."""
    from command_agent.core.documents import difference

    versions = open_agent().registry.history(name)
    if as_json:
        print_json([{"version": v.number, "saved": v.saved, "text": v.text} for v in versions])
        return
    for earlier, version in zip([None, *versions], versions, strict=False):
        print_text(f"Version {version.number}, saved {version.saved}")
        if earlier:
            print_text(difference(earlier.text, version.text))


def rollback(
    name: options.Name,
    version: Annotated[int | None, typer.Argument(help="By default, the one before the current.")] = None,
    yes: options.Yes = False,
    as_json: options.AsJson = False,
) -> None:
    """Bring back an earlier version. The current one stays in the history."""
    restored = open_agent(yes=yes).registry.rollback(name, version)
    say(f"{name} is back at version {restored.number}.")
    if as_json:
        print_json({"status": "done", "command": name, "version": restored.number})


def confirm_change(agent: "PlanningAgent", question: str, *, warning: str = "") -> None:
    """Stop unless the user agrees. `warning` is shown also when there is nobody to ask."""
    answer = confirm(agent.executor.channel, f"{warning} {question}".lstrip(), assumed=True)
    require_yes(answer, waiting=f"{warning} Nothing was changed.".lstrip(), refused="Nothing was changed.")


def describe(command: "Command") -> str:
    """A command's usage, for a person."""
    from command_agent.core.schemas import types_of

    lines = [
        f"{command.name}{'' if command.learned else f' ({command.effect})'}: {command.description}",
        "",
        "Inputs:",
    ]
    for name, schema in command.parameters.items():
        kinds = map(str, schema.get("enum") or sorted(types_of(schema) - {"null"}) or ["any"])
        need = "required" if name in command.input_schema.get("required", ()) else "optional"
        need = f"default {schema['default']!r}" if "default" in schema else need
        kind = schema.get("format") or " | ".join(kinds)
        lines.append(f"  {name} ({kind}, {need})  {schema.get('description', '')}".rstrip())
    if outputs := command.output_schema.get("properties"):
        lines += ["", f"Outputs: {', '.join(outputs)}"]
    return "\n".join(lines)


def _as_document(command: "Command") -> Json:
    keys = ("name", "description", "learned", "input_schema", "output_schema")
    own = command.definition.to_dict() if command.definition else {"effect": command.effect}
    return {key: getattr(command, key) for key in keys} | own


def _print_commands(rows: list[Json], *, as_json: bool) -> None:
    plain = [
        {"name": r["name"], "kind": "stored" if r["learned"] else "", "description": r["description"]}
        for r in rows
    ]
    print_rows(
        rows if as_json else plain,
        as_json=as_json,
        empty='No commands yet. Teach one with: command-agent do "..."',
    )


def _edit_in_words(agent: "PlanningAgent", name: str, words: str) -> None:
    from command_agent.channels.terminal import show_text
    from command_agent.learning.rewriting import rewrite

    replacement, channel = rewrite(agent.executor, name, words), agent.executor.channel
    if replacement.new == replacement.old:
        say("Nothing changed.")
        return
    show_text(replacement.detail)  # Not as the question's detail, which `--yes` would pass over.
    answer = replacement.ask(channel, requested=True, shown=True)
    if answer is None:
        remedy = "Answer at a terminal" + ("" if replacement.cautions else ", or pass --yes")
        raise Waiting(f"Nothing was changed. {remedy}.")
    if not answer:
        raise Refused("Nothing was changed.")
    replacement.save(agent.registry, channel)


def _edit_file(agent: "PlanningAgent", name: str) -> None:
    from tempfile import mkdtemp

    before = options.read_text(str(agent.registry.path(name)))
    draft = Path(mkdtemp(prefix="command-agent-"), f"{name}.yaml")
    draft.write_text(before, encoding="utf-8", newline="")
    changed = _edit_until_valid(agent, name, draft, before)
    draft.unlink()
    draft.parent.rmdir()
    say(f"Saved {name}. To go back: command-agent rollback {name}" if changed else "Nothing changed.")


def _edit_until_valid(agent: "PlanningAgent", name: str, draft: Path, before: str) -> bool:
    """Whether an edit was saved. A draft that cannot be is left where it is, so no typing is lost."""
    from command_agent.execution.check import save_checked

    while True:
        _run_editor(draft)
        if (text := options.read_text(str(draft))) == before:
            return False
        try:
            save_checked(agent.registry, name, text)
        except Invalid as error:
            if not confirm(agent.executor.channel, "Edit it again?", detail=str(error)):
                raise Invalid(f"{error}\n{name} is unchanged. Your edit is in {draft}.") from None
        else:
            return True


def _run_editor(path: Path) -> None:
    import os
    import subprocess

    from command_agent.core.system import split_command

    editor = os.environ.get("EDITOR") or os.environ.get("VISUAL") or ("notepad" if os.name == "nt" else "vi")
    try:
        subprocess.run([*split_command(editor), str(path)], check=True)
    except (OSError, ValueError, subprocess.CalledProcessError):
        raise Failed(
            f"The editor {editor!r} failed, so nothing was saved. Set EDITOR to one that works."
        ) from None

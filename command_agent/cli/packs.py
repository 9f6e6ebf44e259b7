"""The subcommand that lists packs, and switches them on and off."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from command_agent.channels.terminal import say
from command_agent.cli import options
from command_agent.cli.options import open_agent
from command_agent.cli.output import print_json, print_rows, print_text
from command_agent.core.errors import Invalid, suggest
from command_agent.core.values import Json

if TYPE_CHECKING:
    from command_agent.registry.packs import PackStatus


def packs(
    action: Annotated[Literal["list", "show", "enable", "disable"], typer.Argument()] = "list",
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="A pack's name.")] = None,
    as_json: options.AsJson = False,
) -> None:
    """List the packs and plugins, or show, enable or disable one."""
    if (action == "list") != (name is None):
        raise Invalid("Write `packs` alone, or `packs show|enable|disable NAME`.")
    registry = open_agent().registry
    if name and action != "show":
        registry.enable(name, action == "enable")
        say(f"The pack {name} is {action}d.")
        if as_json:
            print_json({"status": "done", "name": name, "enabled": action == "enable"})
        return
    manifests = [_manifest(status) for status in registry.packs()]
    if name:
        _show(name, {manifest["name"]: manifest for manifest in reversed(manifests)}, as_json=as_json)
    else:
        brief = [{key: m[key] for key in ("name", "state", "description")} for m in manifests]
        print_rows(manifests if as_json else brief, as_json=as_json, empty="No packs are installed.")


def _manifest(status: "PackStatus") -> Json:
    pack = status.pack
    return {
        "name": status.name,
        "state": "enabled" if pack else "broken" if status.enabled else "disabled",
        "description": pack.description if pack else "",
        "origin": status.origin,
        "commands": {command.name: command.description for command in pack.commands} if pack else {},
        "settings": dict(pack.settings) if pack else {},
        "shortcuts": [f"@{name}" for name in pack.shortcuts] if pack else [],
        "problem": status.problem,
    }


def _show(name: str, manifests: dict[str, Json], *, as_json: bool) -> None:
    if (manifest := manifests.get(name)) is None:
        raise Invalid(f"There is no pack named {name!r}.{suggest(name, manifests)}")
    if as_json:
        print_json(manifest)
        return
    lines = [f"{name} ({manifest['state']}): {manifest['description']}", f"From {manifest['origin']}"]
    for part in (part for part in ("commands", "settings") if manifest[part]):
        lines += ["", f"{part.capitalize()}:", *(f"  {key}  {text}" for key, text in manifest[part].items())]
    if manifest["shortcuts"]:
        lines += ["", f"In a session: {', '.join(manifest['shortcuts'])}"]
    print_text("\n".join(lines))

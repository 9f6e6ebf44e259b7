"""The commands that a project keeps in its own repository."""

from pathlib import Path

from command_agent.core.definition import Definition
from command_agent.core.errors import Invalid
from command_agent.registry import files
from command_agent.registry.registry import CommandRegistry
from command_agent.registry.store import PROJECT_COMMANDS


def project_commands(folder: Path, registry: CommandRegistry) -> tuple[list[Definition], list[str]]:
    """Those that trusting the folder would bring into use, and why each other file would not be."""
    if not (folder / PROJECT_COMMANDS).is_dir():
        raise Invalid(f"There is nothing to trust: {folder} has no folder {PROJECT_COMMANDS}.")
    native = {command.name for command in registry.native()}
    definitions, unused = [], []
    for path in sorted((folder / PROJECT_COMMANDS).glob(f"*{files.SUFFIX}")):
        if not (path.is_file() and files.is_name(path.stem)):
            continue
        if path.stem in native or (registry.home / "commands" / path.name).is_file():
            unused.append(f"{path.name} is not used while you have a command of that name.")
            continue
        try:
            definitions.append(files.parse(files.read_text(path), path))
        except Invalid as error:
            unused.append(str(error))
    return definitions, unused

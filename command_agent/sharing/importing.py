"""Checking and adding other people's commands: those of an imported file, or of a project's folder."""

from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from command_agent.core.command import Command
from command_agent.core.definition import Definition, Step
from command_agent.core.documents import dump_document
from command_agent.core.errors import Invalid, suggest
from command_agent.core.frozen import frozen
from command_agent.execution.check import check_plan
from command_agent.language.marks import outline
from command_agent.plans.walking import command_named
from command_agent.registry import files
from command_agent.registry.disk import locked, write_file, writing
from command_agent.registry.registry import CommandRegistry
from command_agent.registry.store import PROJECT_COMMANDS
from command_agent.sharing.exporting import callees


@frozen
class ImportItem:
    """A command of the file, and what importing it would do. `replaces` is the file it would overwrite."""

    definition: Definition
    exists: bool = False
    replaces: Path | None = None


def renamed(definitions: list[Definition], names: dict[str, str]) -> list[Definition]:
    """The definitions under new names, also in the steps that run them."""

    def follow(step: Step) -> Step:
        return replace(step, run=names.get(step.run, step.run), steps=tuple(map(follow, step.steps)))

    old = [definition.name for definition in definitions]
    if unknown := [name for name in names if name not in old]:
        raise Invalid(f"The file has no command named {unknown[0]!r}.{suggest(unknown[0], old)}")
    if len({names.get(name, name) for name in old}) < len(old):
        raise Invalid("Two of the file's commands would have the same name. Choose another.")
    return [
        replace(d, name=names.get(d.name, d.name), steps=tuple(map(follow, d.steps))) for d in definitions
    ]


def check_runnable(definitions: list[Definition], registry: CommandRegistry) -> None:
    """Check them as a run would, but allow missing commands and secrets, which can be added later."""
    by_name = {definition.name: definition for definition in definitions}
    called = {name for definition in definitions for name in callees(definition)} - by_name.keys()
    trial = CommandRegistry(
        registry.home, [_signature_only(name, registry) for name in called], standard=False
    )
    for definition in definitions:
        try:
            check_plan(definition, trial, recorded=by_name, needs_secrets=False)
        except Invalid as error:
            raise Invalid(f"{definition.name} could not run, so nothing was imported. {error}") from None


def plan_import(
    definitions: list[Definition], registry: CommandRegistry, *, overwrite: bool
) -> list[ImportItem]:
    """What importing each command would do. Raises `Invalid` for a name that is taken."""
    return [_plan_item(definition, registry, overwrite) for definition in definitions]


def wording_clashes(definitions: list[Definition], registry: CommandRegistry) -> list[str]:
    """The stored commands that answer to the same words as one of these."""
    names, found = {definition.name for definition in definitions}, []
    for definition in definitions:
        wordings = {outline(text, definition.inputs): text for text in definition.phrasings}
        near = {c.name: c for text in wordings.values() for c in registry.worded_like(text, 0)}
        found += [
            f"{definition.name} answers to the same words as your {name}."
            for name, other in near.items()
            if name not in names and any(outline(t, other.parameters) in wordings for t in other.phrasings)
        ]
    return found


def install(approved: list[ImportItem], registry: CommandRegistry, original: str) -> None:
    """Save all the commands or none. A plain command file, `original`, is saved with its comments."""
    definitions = [item.definition for item in approved]
    with locked(registry.home, "commands"), ExitStack() as rollback:
        if plan_import(definitions, registry, overwrite=any(a.replaces for a in approved)) != approved:
            raise Invalid("Your commands changed meanwhile, so nothing was imported. Try again.")
        # The first command comes last, so that it never stands without those that it runs.
        for item in (item for item in reversed(approved) if not item.exists):
            name, text = item.definition.name, _text_of(item.definition, original)
            undo = partial(registry.forget, name)
            if path := item.replaces:
                with writing(path):
                    undo = partial(write_file, path, path.read_bytes())
            registry.save_text(name, text)
            rollback.callback(undo)
        rollback.pop_all()


def _plan_item(definition: Definition, registry: CommandRegistry, overwrite: bool) -> ImportItem:
    name = definition.name
    rename = f"Import it under another name with --rename {name}=NEW"
    files.check_name(name)
    own = command_named(name, registry)
    if own and not own.definition:
        raise Invalid(f"A plugin has a command named {name!r}. {rename}.")
    if own and own.definition and _procedure(own.definition) == _procedure(definition):
        return ImportItem(definition, exists=True)
    if path := _stored_path(name, registry):  # also that of a broken file
        if not overwrite:
            raise Invalid(f"Another command is named {name!r}. {rename}, or overwrite yours with --replace.")
        return ImportItem(definition, replaces=path)
    for folder in [str(registry.settings.folder), *registry.trusted()]:
        if (hidden := Path(folder, PROJECT_COMMANDS, f"{name}{files.SUFFIX}")).is_file():
            raise Invalid(f"{name!r} would hide {hidden}. {rename}.")
    return ImportItem(definition)


def _stored_path(name: str, registry: CommandRegistry) -> Path | None:
    try:
        return registry.path(name)
    except Invalid:
        return None


def _procedure(definition: Definition) -> Definition:
    """What the command does: without its phrasings, which differ between users' copies."""
    return replace(definition, description="", phrasings=(), rejected=())


def _text_of(definition: Definition, original: str) -> str:
    try:
        is_original = files.parse(original, Path(f"{definition.name}{files.SUFFIX}")) == definition
    except Invalid:
        is_original = False
    return original if is_original else dump_document(definition.to_dict())


def _signature_only(name: str, registry: CommandRegistry) -> Command:
    """The command's arguments and outputs without its steps; for a missing one, any at all."""
    if (command := command_named(name, registry)) is None:
        return Command(name=name, call=dict)
    return replace(command, definition=None, call=dict) if command.definition else command


def project_commands(folder: Path, registry: CommandRegistry) -> tuple[list[Definition], list[str]]:
    """The commands that trusting the folder would bring into use, and why any other file is left out."""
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

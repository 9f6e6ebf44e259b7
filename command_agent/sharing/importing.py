"""Adding commands from a file: all of them or none, and over nothing unless the user said so."""

from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from command_agent.core.command import Command
from command_agent.core.definition import Definition, Step
from command_agent.core.documents import dump_document
from command_agent.core.errors import Invalid, suggest
from command_agent.execution.check import check_plan
from command_agent.recall.phrasing import outline
from command_agent.registry import files
from command_agent.registry.disk import locked, write_file, writing
from command_agent.registry.registry import CommandRegistry
from command_agent.registry.store import PROJECT_COMMANDS
from command_agent.sharing.bundle import callees


@dataclass(frozen=True)
class Arrival:
    """A command of the file, and what importing it would do. `replaces` is the file it would overwrite."""

    definition: Definition
    is_here: bool = False
    replaces: Path | None = None


def renamed(definitions: list[Definition], names: dict[str, str]) -> list[Definition]:
    """The steps that run a renamed command follow it."""

    def follow(step: Step) -> Step:
        return replace(step, run=names.get(step.run, step.run), steps=tuple(map(follow, step.steps)))

    old = [definition.name for definition in definitions]
    for name in names.keys() - set(old):
        raise Invalid(f"The file has no command named {name!r}.{suggest(name, old)}")
    if len({names.get(name, name) for name in old}) < len(old):
        raise Invalid("Two of the file's commands would have the same name. Choose another.")
    return [
        replace(d, name=names.get(d.name, d.name), steps=tuple(map(follow, d.steps))) for d in definitions
    ]


def check_runnable(definitions: list[Definition], registry: CommandRegistry) -> None:
    """Check them as a run would, but let pass the commands and secrets that can be added later."""
    by_name = {definition.name: definition for definition in definitions}
    called = {name for definition in definitions for name in callees(definition)} - by_name.keys()
    trial = CommandRegistry(registry.home, [_stand_in(name, registry) for name in called], standard=False)
    for definition in definitions:
        try:
            check_plan(definition, trial, recorded=by_name, needs_secrets=False)
        except Invalid as error:
            raise Invalid(f"{definition.name} could not run, so nothing was imported. {error}") from None


def arrivals(definitions: list[Definition], registry: CommandRegistry, *, overwrite: bool) -> list[Arrival]:
    """Raises `Invalid` for a name that is taken."""
    return [_arrival(definition, registry, overwrite) for definition in definitions]


def rivals(definitions: list[Definition], registry: CommandRegistry) -> list[str]:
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


def install(approved: list[Arrival], registry: CommandRegistry, original: str) -> None:
    """`original` is the imported file. It is stored as it is, with its comments, if it is the command."""
    definitions = [arrival.definition for arrival in approved]
    with locked(registry.home, "commands"), ExitStack() as rollback:
        if arrivals(definitions, registry, overwrite=any(a.replaces for a in approved)) != approved:
            raise Invalid("Your commands changed meanwhile, so nothing was imported. Try again.")
        # The first command comes last, so that it never stands without those that it runs.
        for arrival in (arrival for arrival in reversed(approved) if not arrival.is_here):
            name, text = arrival.definition.name, _text_of(arrival.definition, original)
            if path := arrival.replaces:
                with writing(path):
                    before = path.read_bytes()
                registry.save_text(name, text)
                rollback.callback(write_file, path, before)
            else:
                registry.save_text(name, text)
                rollback.callback(registry.forget, name)
        rollback.pop_all()


def _arrival(definition: Definition, registry: CommandRegistry, overwrite: bool) -> Arrival:
    name = definition.name
    rename = f"Import it under another name with --rename {name}=NEW"
    files.check_name(name)
    try:
        own = registry.resolve(name)
    except Invalid:
        own = None  # a broken file, which still holds the name
    if own and not own.definition:
        raise Invalid(f"A plugin has a command named {name!r}. {rename}.")
    if own and own.definition and _procedure(own.definition) == _procedure(definition):
        return Arrival(definition, is_here=True)
    if path := _stored_path(name, registry):
        if not overwrite:
            raise Invalid(f"Another command is named {name!r}. {rename}, or overwrite yours with --replace.")
        return Arrival(definition, replaces=path)
    for folder in [str(registry.settings.folder), *registry.trusted()]:
        if (hidden := Path(folder, PROJECT_COMMANDS, f"{name}{files.SUFFIX}")).is_file():
            raise Invalid(f"{name!r} would hide {hidden}. {rename}.")
    return Arrival(definition)


def _stored_path(name: str, registry: CommandRegistry) -> Path | None:
    try:
        return registry.path(name)
    except Invalid:
        return None


def _procedure(definition: Definition) -> Definition:
    """Without the wordings, which each user's copy gains by itself."""
    return replace(definition, description="", phrasings=(), rejected=())


def _text_of(definition: Definition, original: str) -> str:
    try:
        is_original = files.parse(original, Path(f"{definition.name}{files.SUFFIX}")) == definition
    except Invalid:
        is_original = False
    return original if is_original else dump_document(definition.to_dict())


def _stand_in(name: str, registry: CommandRegistry) -> Command:
    """The command's arguments and outputs without its steps; for a missing one, any at all."""
    try:
        command = registry.resolve(name)
    except Invalid:
        command = None
    if command is None:
        return Command(name=name, call=dict)
    return replace(command, definition=None, call=dict) if command.definition else command

"""How a row is known again: by a digest of each of its inputs, since the inputs are not stored."""

import os
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from typing import Any

from command_agent.batch.dates import Dates
from command_agent.core.command import Command
from command_agent.core.definition import walk
from command_agent.core.errors import Invalid
from command_agent.core.schemas import convert, with_format
from command_agent.core.secrets import Secrets, is_secret
from command_agent.core.values import Json, as_text, leaves, map_leaves
from command_agent.execution.files.paths import LEADING_INPUT, PATH_FORMATS

Key = frozenset[tuple[str, str]]


def path_inputs(command: Command, commands: dict[str, Command]) -> set[str]:
    """The inputs that are paths by their schema, or that some step's path begins with."""
    found = {name for name, own in command.parameters.items() if any(_paths(own))}
    for step in walk(command.definition.steps) if command.definition else ():
        for argument in path_inputs(commands[step.run], commands) if step.run else ():
            for text in leaves(step.arguments.get(argument)):
                if isinstance(text, str) and (start := LEADING_INPUT.match(text)):
                    found.add(start[1])
    return found & command.parameters.keys()


def _paths(schema: Json) -> Iterator[str]:
    for sample in ("path", ["path"]):
        yield from with_format(sample, schema, PATH_FORMATS)


def default_digests(command: Command, paths: set[str]) -> dict[str, str]:
    """The digests of the defaults, except those that are relative dates."""
    dates, digests = Dates(command), {}
    for name, own in command.parameters.items():
        if "default" in own and name not in dates.defaults:
            with suppress(Invalid):
                value = convert(own["default"], own, dates.today)
                digests[name] = digest(normal_paths(value) if name in paths else value)
    return digests


def key_of(digests: dict[str, str], defaults: dict[str, str]) -> Key:
    """The key by which equal rows are found. An input at its default counts as left out."""
    return frozenset(digests.items() - defaults.items())


def differences(one: dict[str, str], other: dict[str, str]) -> frozenset[str]:
    """The names of the inputs whose digests differ."""
    return frozenset(name for name, _ in one.items() ^ other.items())


def meaning_of(schema: Json) -> Json:
    """The part of an input's definition that decides which value a cell stands for, and its digest."""
    deciding = ("type", "format", "items", "properties", "anyOf", "oneOf", "secret", "default")
    return {key: schema[key] for key in deciding if key in schema}


def definition_digest(name: str, command: Command, known: Secrets) -> str:
    """A digest of how the command defines an input, without a secret's default."""
    own = command.parameters.get(name, {})
    return digest(known.mask(meaning_of(own | {"default": None} if is_secret(name, own) else own)))


def normal_paths(paths: Any, prefix: str = "") -> Any:
    """One spelling for `log.txt`, `./log.txt` and its absolute path. Links are not followed."""

    def spell(leaf: Any) -> Any:
        with suppress(TypeError, ValueError):
            return prefix + os.path.relpath(os.path.expanduser(leaf))  # noqa: PTH111
        return leaf

    return map_leaves(spell, paths)


def digest(value: Any) -> str:
    return sha256(as_text(value).strip().encode(errors="replace")).hexdigest()[:24]

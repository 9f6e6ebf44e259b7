"""The manifest of a group of commands, found through the `command_agent.packs` entry point."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from command_agent.core.command import Command
from command_agent.core.context import Context

if TYPE_CHECKING:
    from command_agent.core.kinds import Kind
    from command_agent.core.matching import Matcher


@dataclass(kw_only=True, eq=False)
class Pack:
    """Commands that are installed, enabled and started together.

    Attributes:
        settings: The environment variables it reads, each with a line that describes it.
        phrasings: A YAML file of phrasings by command name, for those too many to keep in the code.
        start: Called once, before the first call of any of its commands.
        close: Called when the registry closes, if the pack was started.
        shortcuts: `@name` commands for the interactive session. Each gets the rest of the line.
        kinds: Kinds of value that it adds, or a function that gives them. A run by name needs none.
        matchers: Ways that it adds to recognise a stored command in a request.
    """

    name: str
    description: str
    commands: Sequence[Command]
    settings: Mapping[str, str] = field(default_factory=dict)
    phrasings: Path | None = None
    start: Callable[[Context], None] | None = None
    close: Callable[[], None] | None = None
    shortcuts: Mapping[str, Callable[[str, Context], None]] = field(default_factory=dict)
    kinds: "Sequence[Kind] | Callable[[], Sequence[Kind]]" = ()
    matchers: "Sequence[Matcher]" = ()

"""Every command, from every source, in one namespace."""

import sys
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from command_agent.commands.langchain_tools import from_tool, is_tool
from command_agent.core.command import Command
from command_agent.core.context import Context
from command_agent.core.definition import Definition, walk
from command_agent.core.errors import Invalid, suggest
from command_agent.core.kinds import Kind, Value
from command_agent.core.secrets import Secrets
from command_agent.core.settings import Settings
from command_agent.core.system import expand_home
from command_agent.core.task import Task
from command_agent.core.values import Json
from command_agent.registry.disk import make_folder
from command_agent.registry.packs import Packs, PackStatus
from command_agent.registry.store import PROJECT_COMMANDS, Store
from command_agent.registry.versions import Version

if TYPE_CHECKING:
    from langchain_core.embeddings import Embeddings
    from langchain_core.tools import BaseTool
    from langchain_core.vectorstores import VectorStore

    from command_agent.core.matching import Matcher
    from command_agent.core.request import Request
    from command_agent.registry.embedder import Embedder, Vectors
    from command_agent.registry.search import SearchIndex


class CommandRegistry:
    """Finds, searches and stores commands. It can be shared by threads, and its home by processes.

    Args:
        home: By default `COMMAND_AGENT_HOME`, else the platform's data folder.
        commands: The program's own commands and LangChain tools. They come before others of the same name.
        standard: Whether to include the standard packs.
        embeddings: LangChain embeddings, in place of the local model.
        vector_store: A LangChain vector store, in place of Chroma.
    """

    def __init__(
        self,
        home: str | Path | None = None,
        commands: Iterable["Command | BaseTool"] = (),
        standard: bool = True,
        *,
        embeddings: "Embeddings | None" = None,
        vector_store: "VectorStore | None" = None,
    ) -> None:
        self.settings = Settings(home)
        self.home = self.settings.home
        self.warn: Callable[[str], None] = lambda message: print(message, file=sys.stderr)
        self._given = _by_name(from_tool(c, self.settings) if is_tool(c) else c for c in commands)
        self._packs = Packs(self.settings, standard, lambda message: self.warn(message))
        self._store = Store(self.settings, self._is_native)
        self._embeddings, self._vector_store = embeddings, vector_store
        self._embedder: Embedder | None = None
        self._search: SearchIndex | None = None
        self._kinds: dict[str, Kind] = {}
        self._hidden: set[str] = set()
        self._lock = threading.RLock()
        with suppress(OSError):  # whatever first needs to write will say so
            make_folder(self.home)

    def resolve(self, name: str) -> Command | None:
        """The command, or None. A broken file raises `Invalid`, with its line."""
        if command := self._given.get(name) or self._packs.find(name):
            if name not in self._hidden and self._store.has(name):
                self._hidden.add(name)
                self.warn(f"{self.path(name)} is not used: another command has that name. Rename it.")
            return command
        definition = self._store.read(name)
        return Command.stored(definition) if definition else None

    def require(self, name: str) -> Command:
        if command := self.resolve(name):
            return command
        names = self.names()  # loads every pack, in case one has gained a command
        if command := self.resolve(name):
            return command
        if source := self._packs.owner(name) or self._packs.disabled_owner(name):
            raise Invalid(
                f"{name!r} is in the pack {source.name!r}, which is disabled. "
                f"To use it: command-agent packs enable {source.name}"
            )
        if self._store.untrusted(name):
            raise Invalid(
                f"{name!r} is in {PROJECT_COMMANDS}, which is used only once you trust this folder."
            )
        raise Invalid(
            f"There is no command named {name!r}.{suggest(name, names)}{self._packs.why_missing(name)}"
        )

    def names(self) -> list[str]:
        return sorted({*self._given, *(c.name for c in self._packs.commands()), *self.stored_names()})

    def native(self) -> list[Command]:
        """All but the stored commands, with their packs' phrasings."""
        return [*self._given.values(), *(c for c, _ in self._packs.phrased() if c.name not in self._given)]

    def phrased(self, name: str) -> Command | None:
        """Like `resolve`, and with the phrasings that its pack keeps in a file."""
        return self._given.get(name) or self._packs.find(name, phrased=True) or self.resolve(name)

    def stored_names(self) -> list[str]:
        return [name for name, entry in self._store.entries().items() if not entry.problem]

    def stored(self) -> list[Command]:
        """The stored commands. No pack is loaded for this."""
        entries = sorted(self._store.entries().values())
        return [Command.stored(entry.definition()) for entry in entries if not entry.problem]

    def kinds(self) -> Mapping[str, Kind]:
        """Every kind of value, by name. Of two with one name, the general or standard one is used."""
        from command_agent.language.kinds import GENERAL_KINDS

        if not self._kinds:
            kinds: dict[str, Kind] = {}
            added = (
                pack.kinds() if callable(pack.kinds) else pack.kinds for pack in self._packs.extensions()
            )
            for kind in chain(GENERAL_KINDS, *added):
                kinds.setdefault(kind.name, kind)
            self._kinds = kinds
        return self._kinds

    def convert(self, text: str, schema: Json) -> Any:
        """An argument's text as the kind that its `format` names. Raises `Invalid` if it is not one."""
        kind = self.kinds().get(schema["format"])
        reading = kind.parse(text, schema, datetime.now().astimezone()) if kind else Value(text)
        if isinstance(reading, Value):
            return reading.value
        raise Invalid(
            f"{text!r} is not a clear {schema['format']}{f': {reading.reason}' if reading else ''}."
        )

    def matchers(self) -> "list[Matcher]":
        """Those that packs add to recall."""
        return [matcher for pack in self._packs.extensions() for matcher in pack.matchers]

    def read(self, task: Task) -> "Request":
        """The task's request, with the values that the kinds find in it."""
        from command_agent.language.request import read_request

        return read_request(task, self.kinds().values())

    def summaries(self) -> list[Json]:
        commands = {c.name: c for c in (*self.stored(), *self._packs.commands(), *self._given.values())}
        return [
            {"name": name, "description": commands[name].description, "learned": commands[name].learned}
            for name in sorted(commands)
        ]

    def broken(self) -> dict[str, str]:
        """What is wrong with each stored command that cannot be read, by name."""
        return {name: entry.problem for name, entry in sorted(self._store.entries().items()) if entry.problem}

    def problems(self) -> list[str]:
        """What is wrong with each file, pack and plugin that cannot be used in full."""
        return [status.problem for status in self.packs() if status.problem] + self._store.problems()

    def search(self, text: str, n: int = 10, *, words_only: bool = False) -> list[Command]:
        """The commands nearest in meaning and wording, best first. `words_only` needs no embedder."""
        from command_agent.registry.search import SearchIndex
        from command_agent.registry.vectors import open_vectors

        if n < 1 or not text.strip():
            return []
        text = Secrets().add_typed(text).mask(text)  # The embeddings or the vector store may be a service.
        with self._lock:
            if self._search is None:
                self._search = SearchIndex(
                    lambda: open_vectors(self.settings, self.embedder(), self._vector_store), self._store
                )
            packed = [pair for pair in self._packs.phrased() if pair[0].name not in self._given]
            native = [*((command, False) for command in self._given.values()), *packed]
            find = self._search.find_by_words if words_only else self._search.find
            return self._usable(find(text, n, native))

    def embed(self, texts: Sequence[str]) -> "Vectors":
        """A row of length 1 for each text."""
        return self.embedder().embed(texts)

    def worded_like(self, text: str, n: int = 50) -> list[Command]:
        """The stored commands whose phrasings best overlap the text, with all that are wholly in it."""
        return [command for command in self._usable(self._store.worded_like(text, n)) if command.learned]

    def calling(self, names: set[str]) -> list[Command]:
        """The stored commands whose steps run exactly these commands."""
        return [command for command in self._usable(self._store.calling(names)) if command.learned]

    def dependants(self, name: str) -> list[str]:
        """The other stored commands that call this one, directly or through others."""
        calls = {c.name: {s.run for s in walk(c.definition.steps)} for c in self.stored() if c.definition}
        found = {name}
        while more := {caller for caller, called in calls.items() if called & found} - found:
            found |= more
        return sorted(found - {name})

    def is_standard(self, name: str) -> bool:
        """Whether the command is in a standard pack, and so not one of the user's own."""
        source = None if name in self._given else self._packs.owner(name)
        return bool(source and source.standard)

    def refresh_advice(self, name: str) -> str:
        """What to add to a complaint about a command's schemas when they are an MCP server's cached ones."""
        return "" if name in self._given else self._packs.refresh_advice(name)

    def save(self, definition: Definition, *, replace: bool = False) -> Path:
        """Replacing keeps the old version, and the user's comments."""
        return self._store.save(definition, overwrite=replace)

    def update(self, name: str, change: Callable[[Definition], Definition]) -> Path:
        """Read, change and save under one lock, so that no other process's change is lost."""
        return self._store.update(name, change)

    def save_text(self, name: str, text: str) -> Path:
        """Create or replace the file with exactly this text, if it is valid."""
        return self._store.save_text(name, text)

    def path(self, name: str) -> Path:
        """A stored command's file, even a broken one. Raises `Invalid` if there is none."""
        return self._store.path(name)

    def forget(self, name: str) -> None:
        """Delete a stored command, with its earlier versions."""
        self._store.forget(name)

    def history(self, name: str) -> list[Version]:
        """Oldest first. The last is the file as it is now."""
        return self._store.history(name)

    def rollback(self, name: str, version: int | None = None) -> Version:
        """Save an earlier version, by default the one before, as the newest. Returns the one restored."""
        return self._store.rollback(name, version)

    def packs(self) -> list[PackStatus]:
        return self._packs.statuses()

    def enable(self, name: str, on: bool = True) -> None:
        self._packs.enable(name, on)
        self._kinds = {}

    def trust(self, folder: str | Path, on: bool = True) -> None:
        """Use, or stop using, a folder's `.command-agent/commands/` when working in that folder."""
        self._store.trust(self.settings.folder / expand_home(folder), on)

    def trusted(self) -> list[str]:
        return self._store.trusted()

    def start(self, command: Command, context: Context) -> None:
        """Run the start hook of the command's pack, unless it has run already."""
        if not command.learned and command.name not in self._given:
            self._packs.start(command.name, context)

    def close(self) -> None:
        self._packs.close()

    def _is_native(self, name: str) -> bool:
        return name in self._given or self._packs.owner(name) is not None

    def _usable(self, names: Iterable[str]) -> list[Command]:
        """A file may have been broken or deleted since it was indexed."""
        commands = []
        for name in names:
            with suppress(Invalid):
                commands.append(self.resolve(name))
        return [command for command in commands if command]

    def embedder(self) -> "Embedder":
        from command_agent.registry.embedder import choose_embedder

        with self._lock:
            self._embedder = self._embedder or choose_embedder(self.settings, self._embeddings)
            return self._embedder


def _by_name(commands: Iterable[object]) -> dict[str, Command]:
    found: dict[str, Command] = {}
    for command in commands:
        if not isinstance(command, Command):
            raise Invalid(f"{command!r} is not a command. Decorate the function with @command.")
        if found.setdefault(command.name, command) is not command:
            raise Invalid(f"Two commands are named {command.name!r}. Rename one.")
    return found

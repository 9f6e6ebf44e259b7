"""The commands of every source, each source loaded only when it is needed."""

import json
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout, suppress
from copy import copy
from functools import cached_property
from pathlib import Path
from typing import Any

from command_agent.core.command import Command
from command_agent.core.context import Context
from command_agent.core.documents import check_document, read_document
from command_agent.core.errors import AgentError, Failed, Invalid, suggest
from command_agent.core.frozen import frozen
from command_agent.core.pack import Pack
from command_agent.core.settings import Settings
from command_agent.core.values import Json
from command_agent.registry.disk import stamp, write_file
from command_agent.registry.preferences import Preferences
from command_agent.registry.sources import Source, find_sources, refresh_marker

_REFRESH = " If the MCP server has changed since its tools were listed: command-agent mcp --refresh"
_PHRASINGS = {"type": "object", "additionalProperties": {"type": "array", "items": {"type": "string"}}}
_redirecting = threading.RLock()


@frozen(kw_only=True)
class PackStatus:
    """`pack` is None for one that is switched off, and for a broken one, which has a `problem`."""

    name: str
    origin: str
    standard: bool
    enabled: bool
    pack: Pack | None
    problem: str | None


class Packs:
    def __init__(self, settings: Settings, standard: bool, warn: Callable[[str], None]) -> None:
        self._settings, self._standard, self._warn = settings, standard, warn
        self._preferences = Preferences(settings.home)
        self._cache_path = settings.home / "index" / "packs-1.json"
        self._refresh_marker = refresh_marker(settings.home)
        self._refreshed = stamp(self._refresh_marker)
        self._lock = threading.RLock()
        self._loaded: dict[Source, Pack | None] = {}
        self._problems: dict[Source, str] = {}
        self._phrased: dict[Command, Command] = {}
        self._started: list[Pack] = []
        self._start_lock = threading.RLock()

    def find(self, name: str, *, phrased: bool = False) -> Command | None:
        with self._lock:
            source = self.owner(name)
            pack = self._load(source) if source and self._is_enabled(source) else None
            found = next((c for c in pack.commands if c.name == name), None) if pack else None
            return (
                self._with_phrasings(source, pack, found) if phrased and source and pack and found else found
            )

    def owner(self, name: str) -> Source | None:
        """The source that holds the name. A reserved pack keeps its names while it is switched off."""
        with self._lock:
            (prefix, dot, _), sources = name.partition("."), self._sources
            reserved = [source for source in sources if source.reserved and dot]
            reserved.sort(key=lambda source: source.name != prefix)
            users = (s for s in sources if not s.standard and name.startswith(s.prefix))
            later = (s for s in sources if s.standard and not s.reserved and s.name == prefix)
            possible = (*reserved, *filter(self._is_enabled, users), *later)
            return next((source for source in possible if name in self._names(source)), None)

    def disabled_owner(self, name: str) -> Source | None:
        """A plugin that is switched off is not loaded to ask, so this goes by its last names, or its own."""
        with self._lock:
            for source in (source for source in self._sources if not self._is_enabled(source)):
                match self._cache["packs"].get(source.origin):
                    case [_, _, list(names)] if name in names:
                        return source
                    case None if name.startswith(f"{source.name}."):
                        return source
            return None

    def why_missing(self, name: str) -> str:
        """What to add to "there is no such command" when the name is an MCP server's."""
        for source in (s for s in self._sources if s.prefix and name.startswith(s.prefix)):
            if not self._is_enabled(source):
                return f" The server {source.name!r} is disabled. Enable it with `packs`."
            return f" {self._problems[source]}" if source in self._problems else _REFRESH
        return ""

    def refresh_advice(self, name: str) -> str:
        source = self.owner(name)
        return _REFRESH if source and source.prefix else ""

    def commands(self) -> list[Command]:
        """Every command in use, without the phrasings that packs keep in files."""
        with self._lock:
            return [command for _, _, command in self._in_use()]

    def phrased(self) -> list[tuple[Command, bool]]:
        """Every command in use with all its phrasings, and whether it is a standard one."""
        with self._lock:
            return [(self._with_phrasings(s, pack, c), s.standard) for s, pack, c in self._in_use()]

    def extensions(self) -> list[Pack]:
        """The packs that add kinds or matchers. A standard pack's kinds serve every command, so they stay."""

        def may_extend(source: Source) -> bool:
            match self._cache.get("commands_only", {}).get(source.origin):
                case [str(file), seen]:
                    return bool(stamp(file) != seen)
            return True

        with self._lock:
            sources = [s for s in self._all_sources if s.standard or (self._is_enabled(s) and not s.prefix)]
            packs = map(self._load, filter(may_extend, sources))
            return [pack for pack in packs if pack and (pack.kinds or pack.matchers)]

    def statuses(self) -> list[PackStatus]:
        with self._lock:
            self.phrased()
            return [
                PackStatus(
                    name=source.name,
                    origin=source.origin,
                    standard=source.standard,
                    enabled=(enabled := self._is_enabled(source)),
                    pack=self._load(source) if enabled else None,
                    problem=self._problems.get(source) if enabled else None,
                )
                for source in self._sources
            ]

    def enable(self, name: str, on: bool) -> None:
        with self._lock:
            names = {source.name for source in self._sources} | self._disabled
            if name not in names:
                raise Invalid(f"There is no pack named {name!r}.{suggest(name, names)}")
            self._preferences.set("disabled_packs", name, not on)
            del self._disabled

    def start(self, name: str, context: Context) -> None:
        source = self.owner(name)
        pack = self._loaded.get(source) if source else None
        if pack is None or not (pack.start or pack.close):
            return
        with self._start_lock:
            if pack in self._started:
                return
            try:
                if pack.start:
                    pack.start(context)
            except AgentError:
                raise
            except Exception as error:
                raise Failed(f"The pack {pack.name!r} did not start: {_describe(error)}") from error
            self._started.append(pack)

    def close(self) -> None:
        with self._start_lock:
            while self._started:
                pack = self._started.pop()
                try:
                    if pack.close:
                        with _printing_to_stderr():
                            pack.close()
                except Exception as error:
                    self._warn(f"The pack {pack.name!r} did not close: {_describe(error)}")

    def _in_use(self) -> Iterator[tuple[Source, Pack, Command]]:
        packs = {source: self._load(source) for source in self._sources if self._is_enabled(source)}
        owners = {n: s for s in self._sources if s.reserved and s not in packs for n in self._names(s)}
        seen: set[Command] = set()
        for source, pack in packs.items():
            for command in pack.commands if pack else ():
                if command in seen:  # a plugin imported it, to call it
                    continue
                seen.add(command)
                if holder := owners.get(command.name):
                    if source.standard:  # it gives way to the user's
                        continue
                    self._report(source, f"{command.name!r} belongs to {holder.name!r}. Rename the command.")
                elif pack:
                    owners[command.name] = source
                    yield source, pack, command

    def _with_phrasings(self, source: Source, pack: Pack, command: Command) -> Command:
        if pack.phrasings and command not in self._phrased:
            try:
                extra = self._phrasings_in(Path(pack.phrasings)).get(command.name, ())
            except Invalid as error:
                self._report(source, str(error))
                extra = ()
            self._phrased[command] = copy(command)
            self._phrased[command].phrasings = (*command.phrasings, *extra)
        return self._phrased.get(command, command)

    def _phrasings_in(self, path: Path) -> Json:
        """Cached, because parsing the YAML would take as long as all the rest of a recalled run."""
        version, cached = stamp(path), self._cache.setdefault("phrasings", {})
        match cached.get(str(path)):
            case [seen, dict(phrasings)] if seen == version:
                return phrasings
        phrasings = read_document(path, _checked_phrasings) if version else {}
        cached[str(path)] = [version, phrasings]
        self._save_cache()
        return phrasings

    def _names(self, source: Source) -> list[str]:
        if source not in self._loaded and not (source.prefix or source.clashes):
            match self._cache["packs"].get(source.origin):
                case [str(file), seen, list(names)] if stamp(file) == seen:
                    return names
        pack = self._load(source)
        return [command.name for command in pack.commands] if pack else []

    def _load(self, source: Source) -> Pack | None:
        if source not in self._loaded:
            self._loaded[source] = None
            try:
                with nullcontext() if source.standard or source.prefix else _printing_to_stderr():
                    pack, file = source.load()
                names = [command.name for command in pack.commands]
            except (Exception, SystemExit) as error:
                self._report(source, f"it did not load. {_describe(error, source.origin)}")
            else:
                self._loaded[source] = pack
                plain = None if pack.kinds or pack.matchers else [file, stamp(file)]
                entries = {"packs": [file, stamp(file), names], "commands_only": plain}
                if any(self._cache.get(key, {}).get(source.origin) != entries[key] for key in entries):
                    for key, entry in entries.items():
                        self._cache.setdefault(key, {})[source.origin] = entry
                    self._save_cache()
        return self._loaded[source]

    def _report(self, source: Source, fault: str) -> None:
        if source not in self._problems:
            self._problems[source] = f"The pack {source.name!r} from {source.origin}: {fault}"
            self._warn(self._problems[source])

    def _is_enabled(self, source: Source) -> bool:
        return source.clashes or source.name not in self._disabled

    @cached_property
    def _disabled(self) -> set[str]:
        return set(self._preferences.get("disabled_packs"))

    @property
    def _sources(self) -> list[Source]:
        """After `mcp --refresh`, the MCP servers are those that `config.toml` has now."""
        if (refreshed := stamp(self._refresh_marker)) != self._refreshed:
            now = find_sources(Settings(self._settings.home, self._settings.folder), self._cache)
            self._all_sources = [s for s in self._all_sources if not s.prefix] + [s for s in now if s.prefix]
            self._refreshed = refreshed
        return [source for source in self._all_sources if self._standard or not source.standard]

    @cached_property
    def _all_sources(self) -> list[Source]:
        before = dict(self._cache)
        sources = find_sources(self._settings, self._cache)
        if self._cache != before:
            self._save_cache()
        return sources

    @cached_property
    def _cache(self) -> Json:
        with suppress(OSError, ValueError):
            match document := json.loads(self._cache_path.read_bytes()):
                case {"packs": dict(), "entry_points": list()}:
                    return dict(document)
        return {"packs": {}}

    def _save_cache(self) -> None:
        with suppress(Failed):  # only speed is lost
            write_file(self._cache_path, json.dumps(self._cache).encode(), durable=False)


@contextmanager
def _printing_to_stderr() -> Iterator[None]:
    """Standard output is for results. Two threads' redirections that overlapped would never be undone."""
    with _redirecting, redirect_stdout(sys.stderr):
        yield


def _checked_phrasings(document: Any) -> Json:
    check_document(document or {}, _PHRASINGS)
    return dict(document or {})


def _describe(error: BaseException, file: str = "") -> str:
    from traceback import extract_tb

    lines = [frame.lineno for frame in extract_tb(error.__traceback__) if frame.filename == file]
    if isinstance(error, AgentError) and not lines:
        return str(error)
    return f"{type(error).__name__}: {error}" + (f" (line {lines[-1]})" if lines else "")

"""Finds what provides commands, without loading it: installed packs, plugin files and MCP servers."""

import sys
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from hashlib import sha256
from importlib import import_module
from pathlib import Path

from command_agent.core.command import Command
from command_agent.core.errors import Invalid
from command_agent.core.frozen import frozen
from command_agent.core.pack import Pack
from command_agent.core.settings import Settings
from command_agent.core.values import Json
from command_agent.registry.disk import stamp

GROUP = "command_agent.packs"
# The first release's packs. This never grows, because a user may already have any other name.
_RESERVED = {
    *("file", "text", "table", "math", "date", "web"),
    *("shell", "human", "language", "agent", "knowledge", "notion"),
}


@frozen(kw_only=True)
class Source:
    """A pack that has not been loaded yet.

    Attributes:
        origin: Identifies it, in messages and in the cache of its commands' names.
        load: Gives the pack, and the file whose change makes those cached names stale.
        prefix: How all its commands' names begin, if that is known. No other name makes it load.
        clashes: An earlier pack has its name, and so the switch. It never loads, and shows as broken.
    """

    name: str
    origin: str
    load: Callable[[], tuple[Pack, str]]
    standard: bool = False
    prefix: str = ""
    clashes: bool = False

    @property
    def reserved(self) -> bool:
        """Whether its names are closed to users. Any other standard pack gives way to theirs."""
        return self.standard and self.name in _RESERVED


def find_sources(settings: Settings, cached: Json) -> list[Source]:
    """In order of precedence: of two commands with one name, the earlier is used."""
    packs = _packs(settings, cached)
    return [*packs, *_mcp_servers(settings, {pack.name for pack in packs})]


def pack_names(settings: Settings) -> set[str]:
    """The names that no MCP server can have, because `packs disable` goes by name."""
    return {pack.name for pack in _packs(settings, {}) if pack.reserved or not pack.standard}


def refresh_marker(home: Path) -> Path:
    """The file that `mcp --refresh` rewrites, so that running programs load their MCP servers again."""
    return home / "index" / "mcp-refreshed"


def mcp_tables(settings: Settings) -> Json:
    """Each server's table, unchecked. Anything else under `mcp` is reported as a broken server."""
    tables = settings.config.get("mcp", {})
    return tables if isinstance(tables, dict) else {"mcp": tables}


def _packs(settings: Settings, cached: Json) -> list[Source]:
    sources = [*_installed_packs(cached), *_plugin_files(settings.home / "plugins")]
    users = {source.name for source in sources if not source.standard} | set(mcp_tables(settings))
    sources = [s for s in sources if s.reserved or not (s.standard and s.name in users)]
    sources.sort(key=lambda source: source.standard and not source.reserved)
    first = {source.name: source for source in reversed(sources)}
    return [s if first[s.name] is s else replace(s, load=_refuse_name, clashes=True) for s in sources]


def _refuse_name() -> tuple[Pack, str]:
    raise Invalid("Another pack has that name. Rename this one's file or entry point.")


def _mcp_servers(settings: Settings, packs: set[str]) -> list[Source]:
    def load(name: str) -> tuple[Pack, str]:
        from command_agent.registry.mcp_servers import load_server

        return load_server(settings, name, mcp_tables(settings)[name], packs)

    return [
        Source(name=name, origin=f"[mcp.{name}] in config.toml", load=partial(load, name), prefix=f"{name}.")
        for name in mcp_tables(settings)
    ]


def _installed_packs(cached: Json) -> list[Source]:
    """Scanning entry points takes tens of milliseconds, so it waits until the packages change."""
    installed = sha256(ascii([(folder, stamp(folder)) for folder in sys.path]).encode()).hexdigest()
    if cached.get("installed") != installed:
        cached["installed"], cached["entry_points"] = installed, _entry_points(installed)
    sources = [
        Source(
            name=name,
            origin=f"{target} ({version})",
            load=partial(_import_pack, target),
            standard=target.startswith("command_agent."),
        )
        for name, target, version in cached["entry_points"]
    ]
    return sorted(sources, key=lambda source: (not source.standard, source.name))


@cache
def _entry_points(installed: str) -> list[list[str]]:
    from importlib.metadata import entry_points

    points = entry_points(group=GROUP)
    versions = {dist: dist.version for dist in {point.dist for point in points} if dist}
    return [[p.name, f"{p.module}:{p.attr or 'pack'}", versions[p.dist] if p.dist else ""] for p in points]


def _import_pack(target: str) -> tuple[Pack, str]:
    from operator import attrgetter

    module_name, _, attribute = target.partition(":")
    module = import_module(module_name)
    pack = attrgetter(attribute)(module)
    if not isinstance(pack, Pack):
        raise TypeError(f"{attribute} is a {type(pack).__name__}, not a Pack")
    return pack, module.__file__ or ""


def _plugin_files(folder: Path) -> list[Source]:
    paths = sorted(path for path in folder.glob("*.py") if not path.name.startswith((".", "_")))
    return [Source(name=path.stem, origin=str(path), load=partial(_run_plugin, path)) for path in paths]


def _run_plugin(path: Path) -> tuple[Pack, str]:
    """The file's `Pack` if it has one, else one made of its commands, kinds and matchers."""
    from types import ModuleType

    from command_agent.core.kinds import Kind
    from command_agent.core.matching import Matcher

    module = ModuleType(f"command_agent_plugin_{sha256(bytes(path)).hexdigest()[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # dataclasses and pydantic look their module up here
    # Not imported: cached bytecode misses an edit that keeps the size and falls in the same second.
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    values = list(vars(module).values())
    commands = list(dict.fromkeys(value for value in values if isinstance(value, Command)))
    made = Pack(
        name=path.stem,
        description=(module.__doc__ or "").strip().partition("\n")[0],
        commands=commands,
        kinds=[value for value in values if isinstance(value, Kind)],
        matchers=[value for value in values if isinstance(value, Matcher)],
    )
    return next((value for value in values if isinstance(value, Pack)), made), str(path)

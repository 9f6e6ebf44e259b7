"""`mcp`, `mcp-import`, `mcp-login` and `mcp-logout`."""

import signal
import uuid
from typing import TYPE_CHECKING, Annotated

import typer

from command_agent.channels.terminal import say, show_text
from command_agent.cli.options import AsJson, Model, Yes, open_agent, read_text
from command_agent.cli.output import print_json, print_rows
from command_agent.core.channel import require_yes
from command_agent.core.errors import AgentError, Invalid, suggest
from command_agent.core.settings import Settings
from command_agent.core.values import Json

if TYPE_CHECKING:
    from command_agent.commands.mcp.config import ServerConfig
    from command_agent.commands.mcp.importing import Import
    from command_agent.core.channel import Channel

ServerName = Annotated[str, typer.Argument(metavar="NAME", help="The server of [mcp.NAME] in config.toml.")]
Refresh = Annotated[
    bool, typer.Option("--refresh", help="Serve nothing; read the tool lists of your own MCP servers again.")
]


def serve_mcp(yes: Yes = False, model: Model = None, refresh: Refresh = False) -> int:
    """Offer the stored commands to another agent, as an MCP server on standard input and output."""
    if refresh:
        return _refresh(Settings())
    from command_agent.serve.mcp_server import serve_stdio

    # The SDK cannot be interrupted while it reads its input. The journal is made to outlive a sudden end.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)
    serve_stdio(open_agent(yes=yes, quiet=True, no_input=True, model=model))
    return 0


def import_servers(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A JSON file with `mcpServers`; - is stdin.")],
    yes: Yes = False,
    as_json: AsJson = False,
) -> int:
    """Add the MCP servers of another program's JSON file to config.toml."""
    from command_agent.channels.console import ConsoleChannel
    from command_agent.commands.mcp.importing import Import
    from command_agent.registry.sources import mcp_tables, pack_names

    settings = Settings()
    found = Import(settings, mcp_tables(settings), pack_names(settings))
    found.read(read_text(file), file)
    for note in found.notes:
        say((note, "yellow"))
    if found.tables:
        answer = ask_to_add(found, ConsoleChannel(yes))
        require_yes(answer, waiting="Nothing was added.", refused="Nothing was added.")
        add_servers(found)
    say(f"Added {', '.join(found.tables) or 'nothing'}.")
    if as_json:
        print_json({"status": "done", "added": list(found.tables), "notes": found.notes})
    return 0


def log_in(name: ServerName) -> int:
    """Log in to a remote MCP server, in your browser."""
    from command_agent.commands.mcp import login
    from command_agent.registry.disk import make_folder, writing

    settings = Settings()
    config = _server(settings, name)
    with writing(settings.home):
        make_folder(config.login_folder.parent)
    login.log_in(config)
    say(f"Logged in to {name}.")
    return _refresh(settings, only=name)


def log_out(name: ServerName) -> int:
    """Revoke and delete your login to a remote MCP server."""
    from command_agent.commands.mcp import login

    revoked = login.log_out(_server(Settings(), name))
    say(f"Logged out of {name}." + ("" if revoked else " The server revoked no token."))
    return 0


def _server(settings: Settings, name: str) -> "ServerConfig":
    from command_agent.commands.mcp.config import ServerConfig
    from command_agent.registry.sources import mcp_tables

    if name not in (tables := mcp_tables(settings)):
        raise Invalid(f"There is no [mcp.{name}] table in config.toml.{suggest(name, tables)}")
    return ServerConfig.from_table(name, tables[name]).resolved(settings)


def _refresh(settings: Settings, only: str = "") -> int:
    rows = check_servers(settings, only)
    print_rows(rows, as_json=False, empty="There is no [mcp.NAME] table in config.toml.")
    return int(any(row["problem"] for row in rows))


def check_servers(settings: Settings, only: str = "") -> list[Json]:
    """Start each server and read its tool list again. A row has its number of tools, or the problem."""
    from command_agent.registry.disk import write_file
    from command_agent.registry.mcp_servers import load_server
    from command_agent.registry.sources import mcp_tables, pack_names, refresh_marker

    rows: list[Json] = []
    for name, table in mcp_tables(settings).items():
        if only not in ("", name):
            continue
        try:
            pack, _ = load_server(settings, name, table, pack_names(settings), refresh=True)
            rows.append({"server": name, "tools": len(pack.commands), "problem": None})
        except AgentError as error:
            rows.append({"server": name, "tools": None, "problem": str(error)})
    write_file(refresh_marker(settings.home), uuid.uuid4().hex.encode(), durable=False)
    return rows


def ask_to_add(found: "Import", channel: "Channel") -> bool | None:
    from command_agent.core.channel import confirm

    say(f"For {found.settings.home / 'config.toml'}:")
    show_text(_with_servers("", found.tables))
    if found.secrets:
        say(f"For {found.settings.home / '.env'}: {', '.join(found.secrets)}")
    return confirm(channel, "Add these servers? Their programs will run as you.", assumed=True)


def add_servers(found: "Import") -> None:
    """Save the servers and their secrets. Both files become private, as a token may be in either."""
    from command_agent.registry.disk import locked, make_private, save_env, write_file, writing

    home = found.settings.home
    config = home / "config.toml"
    with locked(home, "config"), writing(home):
        text = _with_servers(read_text(str(config)) if config.exists() else "", found.tables)
        save_env(home, found.secrets)
        make_private(config)
        write_file(config, text.encode())


def _with_servers(text: str, tables: dict[str, Json]) -> str:
    import tomlkit

    document = tomlkit.parse(text)
    servers = document.setdefault("mcp", tomlkit.table(is_super_table=True))
    if not isinstance(servers, dict):
        raise Invalid("`mcp` in config.toml must hold a table for each server, such as [mcp.git].")
    for name, table in tables.items():
        servers[name] = table
    return tomlkit.dumps(document)

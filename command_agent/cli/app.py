"""The list of subcommands, and the one place where an error becomes a message and an exit code."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from command_agent.cli import options
from command_agent.cli.output import report_error
from command_agent.core.errors import AgentError, Interrupted, Invalid

HELP = """Ask for a chore in plain words once; run it again with no planning.

With no command, at a terminal, it starts an interactive session.

\b
Examples:
  command-agent setup
  command-agent do "read march.csv, total amount by category, write it to report.md"
  command-agent run total-by-category source=april.csv target=april.md
  command-agent undo last
"""

# The sections of `--help`, with each subcommand's module in this package and its function there.
SECTIONS = {
    "Everyday": {
        "setup": "setup.setup",
        "do": "running.do",
        "run": "running.run",
        "resume": "running.resume",
        "undo": "running.undo",
        "list": "library.list_commands",
        "show": "library.show",
        "schedule": "schedules.schedule",
        "runs": "records.runs",
    },
    "Stored commands": {
        "search": "library.search",
        "edit": "library.edit",
        "forget": "library.forget",
        "history": "library.history",
        "rollback": "library.rollback",
        "stats": "records.stats",
        "export": "sharing.export",
        "import": "sharing.import_file",
        "trust": "sharing.trust",
    },
    "Tools and agents": {
        "mcp-import": "mcp.import_servers",
        "mcp-login": "mcp.log_in",
        "mcp-logout": "mcp.log_out",
        "packs": "packs.packs",
        "agents": "agents.agents",
        "conversations": "agents.conversations",
    },
    "Teams and other programs": {
        "serve": "serve.serve",
        "batch": "batch.batch",
        "worker": "batch.worker",
        "mcp": "mcp.serve_mcp",
    },
    "Checks and permissions": {
        "doctor": "doctor.doctor",
        "always": "records.always",
        "schema": "agents.schema",
    },
}
SUBCOMMANDS = {name: place for section in SECTIONS.values() for name, place in section.items()}


class _SectionedHelp(TyperGroup):
    """Lists the subcommands by section, each with its whole first sentence."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, SUBCOMMANDS))
        for title, names in SECTIONS.items():
            rows = [(name.ljust(width), self.commands[name].get_short_help_str(1000)) for name in names]
            with formatter.section(title):
                formatter.write_dl(rows)


def build_app(names: Iterable[str] = SUBCOMMANDS) -> typer.Typer:
    app = typer.Typer(
        name="command-agent",
        cls=_SectionedHelp,
        help=HELP,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback(invoke_without_command=True)(start)
    for name in names:
        module, function = SUBCOMMANDS[name].split(".")
        app.command(name)(getattr(import_module(f"{__package__}.{module}"), function))
    return app


def start(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
    no_color: Annotated[bool, typer.Option("--no-color", help="No colour, as with NO_COLOR.")] = False,
    profile: options.Agent = None,
    model: options.Model = None,
    go_on: options.Continue = False,
) -> None:
    if no_color:
        os.environ["NO_COLOR"] = "1"
    if version:
        from importlib import metadata

        print(f"command-agent {metadata.version('command-agent')}")
        raise typer.Exit
    if context.invoked_subcommand is None and context.obj and sys.stdin.isatty() and sys.stdout.isatty():
        context.obj(profile, model, go_on)
    elif context.invoked_subcommand is None:
        print(context.get_help())
    elif profile or model or go_on:
        raise Invalid(f"Put --agent, --model and --continue after `{context.invoked_subcommand}`.")


def run_app(words: list[str], session: Callable[[str | None, str | None, bool], None] | None = None) -> int:
    """Returns the exit code. `session` is what runs when no subcommand is named at a terminal."""
    if threading.current_thread() is threading.main_thread():
        # A scheduler's SIGTERM stops a run as cleanly as Ctrl-C does.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        # Building only the subcommand that was named keeps start-up flat as they multiply.
        app = build_app(words[:1] if words[:1] and words[0] in SUBCOMMANDS else SUBCOMMANDS)
        program = typer.main.get_command(app)
        options.skip_conversion(program)
        return program.main(words, standalone_mode=False, obj=session) or 0
    except (Exception, KeyboardInterrupt) as raised:
        return report_error(as_error(raised), as_json="--json" in words)


def as_error(raised: BaseException) -> AgentError:
    if isinstance(raised, AgentError):
        return raised
    if isinstance(raised, typer.Abort | KeyboardInterrupt):
        return Interrupted()
    if isinstance(raised, typer.TyperException):
        usage = getattr(getattr(raised, "ctx", None), "command_path", "command-agent")
        return Invalid(f"{getattr(raised, 'format_message', raised.__str__)()}\nSee `{usage} --help`.")
    if isinstance(raised, BrokenPipeError) or os.environ.get("COMMAND_AGENT_DEBUG"):
        raise raised
    return AgentError(
        f"Unexpected {type(raised).__name__}. Set COMMAND_AGENT_DEBUG=1 for a traceback to report."
    )

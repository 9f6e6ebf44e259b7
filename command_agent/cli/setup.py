"""`setup`: choose a model, import other programs' MCP servers, and check both."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from command_agent.channels.terminal import say
from command_agent.cli import options
from command_agent.cli.mcp import add_servers, ask_to_add, check_servers
from command_agent.cli.output import print_json, print_text
from command_agent.core.errors import Invalid, Status, Waiting
from command_agent.core.settings import Settings

if TYPE_CHECKING:
    from command_agent.channels.console import ConsoleChannel


@dataclass
class Report:
    """What was checked, what was changed, and the questions that nobody was there to answer."""

    checks: list[tuple[bool, str]] = field(default_factory=list)
    changes: list[str] = field(default_factory=list)
    waiting: list[str] = field(default_factory=list)

    @property
    def status(self) -> Status:
        if not all(ok for ok, _ in self.checks):
            return "failed"
        return "waiting" if self.waiting else "done"

    def changed(self, text: str) -> None:
        """Note a change and print it at once, in case the next question is interrupted."""
        self.changes.append(text)
        say((text, "green"))


def setup(
    model: options.Model = None,
    yes: options.Yes = False,
    no_input: options.NoInput = False,
    as_json: options.AsJson = False,
) -> int:
    """Set up a model and the MCP servers of your other programs, and check both.

    It looks for an API key in your settings and for Ollama, LM Studio or llama.cpp on this computer, or
    asks for a key. Only a model that answers is saved. Run it again at any time; --model changes the model.
    """
    from command_agent.channels.console import ConsoleChannel
    from command_agent.core.result import EXIT_CODES

    channel, report = ConsoleChannel(yes, interactive=not no_input), Report()
    _model(channel, model, report)
    _import_servers(channel, report)
    for row in check_servers(Settings()):
        outcome = row["problem"] or f"{row['tools']} tool{'s' * (row['tools'] != 1)}."
        report.checks.append((not row["problem"], f"MCP server {row['server']}: {outcome}"))
    _present(report, as_json=as_json)
    return EXIT_CODES[report.status]


def _model(channel: "ConsoleChannel", wanted: str | None, report: Report) -> None:
    from command_agent.cli.model_choice import choose_model
    from command_agent.registry.disk import save_env

    settings = Settings()
    try:
        checks, values = choose_model(settings, channel, wanted)
    except Waiting as stop:
        report.waiting.append(str(stop))
        return
    report.checks += checks
    if values:
        save_env(settings.home, values)
        report.changed(f"Saved {', '.join(values)} in {settings.home / '.env'}, which only you can read.")
    report.checks += [
        (False, f"{name} is also set in the environment or this folder's .env, which wins. Remove it there.")
        for name, value in values.items()
        if Settings().get(name) != value
    ]


def _import_servers(channel: "ConsoleChannel", report: Report) -> None:
    from command_agent.commands.mcp.importing import Import, NoServers, other_programs
    from command_agent.registry.sources import mcp_tables, pack_names

    for program, path in other_programs().items():
        settings = Settings()
        found = Import(settings, mcp_tables(settings), pack_names(settings))
        try:
            found.read(options.read_text(str(path)), str(path))
        except NoServers:
            continue
        except Invalid as error:
            say((f"Nothing was taken from {program}. {error}", "yellow"))
            continue
        for note in found.notes:
            say((f"{program}: {note}", "dim"))
        if not found.tables:
            continue
        names = ", ".join(found.tables)
        say(f"\n{program} has these MCP servers: {names}.")
        if (answer := ask_to_add(found, channel)) is None:
            report.waiting.append(f"To add {names} from {program}, answer at a terminal, or pass --yes.")
        elif answer:
            add_servers(found)
            report.changed(f"Added {names} from {program} to {settings.home / 'config.toml'}.")


def _present(report: Report, *, as_json: bool) -> None:
    if as_json:
        checks = [{"ok": ok, "message": line} for ok, line in report.checks]
        print_json(
            {"status": report.status, "checks": checks, "changes": report.changes, "waiting": report.waiting}
        )
        return
    say()
    lines = [f"{'✓' if ok else '✗'} {line}" for ok, line in report.checks]
    lines += [f"Waiting: {line}" for line in report.waiting]
    if not report.changes:
        lines.append("Nothing was changed.")
    elif options.SHARED_AGENT.get():
        lines.append("Start a new session to use the new settings.")
    if report.status == "done":
        lines.append('Ask for a chore with: command-agent do "…"')
    print_text("\n".join(lines))

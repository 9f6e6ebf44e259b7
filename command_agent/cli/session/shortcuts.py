"""The `@` commands: the session's own, the CLI's subcommands, and those of packs."""

import signal
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module

from command_agent.channels.terminal import say
from command_agent.cli.app import SUBCOMMANDS, run_app
from command_agent.cli.output import report
from command_agent.cli.session.state import Session
from command_agent.cli.session.words import split_words
from command_agent.core.errors import Invalid, suggest
from command_agent.core.pack import Pack
from command_agent.execution.context import CallContext
from command_agent.execution.executor import new_task
from command_agent.execution.faults import as_agent_error
from command_agent.execution.run import Run
from command_agent.journal.record import Record
from command_agent.models.providers import split_name
from command_agent.profiles.profile import load_profile

# The others serve until they are stopped, or take over standard input.
SHARED = [name for name in SUBCOMMANDS if name not in ("serve", "worker", "mcp")]

EXAMPLES = """Type a chore in plain words, and go on from its result:
  keep the rows of march.csv where amount is over 200
  now sort that by amount
  save it as top.csv
  same for april.csv, save it as april-top.csv
Or run a command by name: NAME INPUT=VALUE. Tab completes, Ctrl-C stops a run, Ctrl-D leaves."""


def save(session: Session, name: str) -> None:
    """Learn the turns that led to the last result as one command."""
    agent = session.open_agent()
    session.knows_save = True
    if saved := session.conversation.save(agent.registry, session.channel, name or None):
        needed = agent.registry.require(saved).input_schema["required"]
        say(("Run it with: ", "dim"), " ".join([saved, *(f"{input}=…" for input in needed)]))


def teach(session: Session, request: str) -> None:
    """Be the planner for a request, by default the last one declined."""
    if not (request := request or session.declined or ""):
        raise Invalid("Say what the job is: @teach REQUEST")
    session.teach(request)


def undo(session: Session, words: str) -> None:
    """Reverse the last run that wrote, or the run with this id."""
    if not (words := words or session.last_writer() or ""):
        raise Invalid("This session has no writes to undo. For an earlier run: @runs, then @undo ID.")
    run_subcommand("undo", words)


def edit(session: Session, words: str) -> None:
    """Change a stored command in words, or with only its name in $EDITOR."""
    name, _, change = words.partition(" ")
    if not change.strip() or change.lstrip().startswith("-"):
        run_subcommand("edit", words)
    else:
        run_subcommand("edit", name, "--say", change.strip())


def model(session: Session, name: str) -> None:
    """Show the model, or change it. `default` goes back to the configured one."""
    if name not in ("", "default"):
        split_name(name)
    if name:
        session.model = None if name == "default" else name
    say(f"Model: {session.model_name or 'none, so the built-in planner is used'}.")
    if session.model and session.model != session.model_name:
        say(f"The agent {session.profile} names its own model. {session.model} is used once you leave it.")


def agent(session: Session, name: str) -> None:
    """List the agent profiles, or act as one. `none` leaves it."""
    if name not in ("", "none"):
        load_profile(session.agent.registry.home, name)
    if name:
        session.profile = None if name == "none" else name
    else:
        run_subcommand("agents", "")
    say(f"Agent: {session.profile or 'none'}.")


def new(session: Session, _: str) -> None:
    """Forget the earlier results, and start a new conversation."""
    session.join()
    say("Started afresh.")


def show_help(session: Session, name: str) -> None:
    """Show this, or the options of one @ command."""
    name, summaries = name.removeprefix("@"), describe_all(session)
    if name in SHARED and name not in OWN:
        run_subcommand(name, "--help")
        return
    if name and name not in summaries:
        raise _unknown(session, name)
    if not name:
        say(EXAMPLES, "\n")
    for each in [name] if name else summaries:
        say((f"  {f'@{each} {OWN[each][0]}' if each in OWN else f'@{each}':24}", "cyan"), summaries[each])


def leave(session: Session, _: str) -> None:
    """Leave the session."""
    raise EOFError


# Each with what it takes.
OWN: dict[str, tuple[str, Callable[[Session, str], None]]] = {
    "save": ("[NAME]", save),
    "teach": ("[REQUEST]", teach),
    "undo": ("[ID]", undo),
    "edit": ("NAME [CHANGE]", edit),
    "model": ("[PROVIDER:NAME]", model),
    "agent": ("[NAME]", agent),
    "new": ("", new),
    "help": ("[COMMAND]", show_help),
    "quit": ("", leave),
}


def run_shortcut(session: Session, name: str, rest: str) -> None:
    if name in OWN:
        OWN[name][1](session, rest)
    elif name in SHARED:
        run_subcommand(name, rest)
    elif name in SUBCOMMANDS:
        raise Invalid(f"{name} keeps running, so start it in another terminal: command-agent {name}")
    elif pack := _packs(session).get(name):
        _run_from_pack(session, pack, name, rest)
    else:
        raise _unknown(session, name)


def describe_all(session: Session) -> dict[str, str]:
    """Each `@` command, with the first line of its docstring."""
    functions: dict[str, object] = {name: function for name, (_, function) in OWN.items()}
    for name in SHARED:
        module, function = SUBCOMMANDS[name].split(".")
        with suppress(ImportError):
            functions.setdefault(name, getattr(import_module(f"command_agent.cli.{module}"), function))
    for name, pack in _packs(session).items():
        functions.setdefault(name, pack.shortcuts[name])
    return {name: (function.__doc__ or "").strip().partition("\n")[0] for name, function in functions.items()}


def run_subcommand(name: str, rest: str, *verbatim: str) -> None:
    # The CLI turns SIGTERM into Ctrl-C, which would never end a session.
    handler = signal.getsignal(signal.SIGTERM)
    try:
        run_app([name, *split_words(rest), *verbatim])
    finally:
        signal.signal(signal.SIGTERM, handler)


def _packs(session: Session) -> dict[str, Pack]:
    packs = [status.pack for status in session.agent.registry.packs() if status.pack]
    return {name: pack for pack in reversed(packs) for name in pack.shortcuts}


def _run_from_pack(session: Session, pack: Pack, name: str, rest: str) -> None:
    """As a run of its own, so that what it writes through `context.files` can be undone."""
    agent = session.open_agent()

    def work(run: Run) -> None:
        session.note(run)
        session.conversation.enter(run)
        run.save()
        context = CallContext(run, name)
        with context.current(), as_agent_error():
            for command in pack.commands[:1]:
                agent.registry.start(command, context)
            pack.shortcuts[name](rest, context)

    result = agent.executor.start(Record(task=new_task(f"@{name}")), work)
    if result.error and result.run:
        # It has no steps for `resume` to go on with.
        result.error = "\n".join(
            line for line in result.error.splitlines() if f"resume {result.run}" not in line
        )
    report(result, as_json=False)


def _unknown(session: Session, name: str) -> Invalid:
    return Invalid(f"There is no @{name}.{suggest(name, describe_all(session))} @help lists them.")

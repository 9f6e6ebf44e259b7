"""Read a line, act on it, and go on whatever happened."""

import re
from contextlib import suppress

from prompt_toolkit import PromptSession
from prompt_toolkit.auto_suggest import AutoSuggestFromHistory
from prompt_toolkit.completion import ThreadedCompleter
from prompt_toolkit.filters import Condition

from command_agent.channels.terminal import one_line, printable, say
from command_agent.cli import options
from command_agent.cli.app import as_error
from command_agent.cli.output import report_error
from command_agent.cli.session.completion import SessionCompleter
from command_agent.cli.session.history import PrivateHistory
from command_agent.cli.session.shortcuts import run_shortcut, run_subcommand
from command_agent.cli.session.state import Session
from command_agent.cli.session.words import split_words
from command_agent.conversation.memory import Address
from command_agent.core.errors import AgentError, Invalid
from command_agent.core.events import RunFinished
from command_agent.core.result import Result
from command_agent.models.providers import split_name
from command_agent.schedules.scheduler import attention_line, needs_attention
from command_agent.schedules.times import is_recurring, schedule_in

RECAP_MESSAGES = 6

_BARE = {"help": "@help", "?": "@help", "undo": "@undo", "exit": "@quit", "quit": "@quit", "@exit": "@quit"}
_CALL = re.compile(r"\S+(\s+[\w.-]+=.*)?", re.DOTALL)


def run_session(profile: str | None, model: str | None, go_on: bool) -> None:
    if model:
        split_name(model)
    session = Session(profile, model)
    token = options.SHARED_AGENT.set(session.open_agent)
    try:
        _greet(session)
        if go_on:
            _go_on(session)
        with suppress(EOFError):
            _converse(session)
    finally:
        options.SHARED_AGENT.reset(token)
        session.agent.registry.close()


def _greet(session: Session) -> None:
    with suppress(AgentError):
        if line := attention_line(needs_attention(session.agent)):
            say((line, "yellow"), " ", ("@doctor", "cyan"), " says what.")
    planner = session.model_name or "the built-in planner, no model"
    say(("command-agent", "bold"), (f"  in {session.agent.registry.settings.folder}, with {planner}", "dim"))
    say("Ask for a chore in plain words. ", ("@help", "cyan"), " shows examples; Ctrl-D leaves.")


def _go_on(session: Session) -> None:
    agent = session.open_agent()
    try:
        session.join(options.last_conversation(agent))
    except Invalid:
        say("There is no conversation to continue, so this is a new one.")
        return
    say(f"Continuing {session.conversation.name}:")
    messages = agent.memory.messages(Address("", session.conversation.name, session.profile or ""))
    for message in messages[-RECAP_MESSAGES:]:
        say((f"  {'›' if message['role'] == 'user' else ' '} {one_line(message['text'])}", "dim"))


def _converse(session: Session) -> None:
    history = PrivateHistory(session.agent.registry.home)
    prompt: PromptSession[str] = PromptSession(
        history=history,
        auto_suggest=AutoSuggestFromHistory(),
        completer=ThreadedCompleter(SessionCompleter(session)),
        # In a sentence, a menu at every word would be in the way.
        complete_while_typing=Condition(lambda: bool(re.fullmatch(r"@\S*", prompt.default_buffer.text))),
        enable_suspend=True,
    )
    while True:
        with suppress(KeyboardInterrupt):
            say()
            line = prompt.prompt([("bold ansicyan", printable(f"{session.profile or ''} › ".lstrip()))])
            if line.strip():
                latest = session.last_started()
                _survive(session, line.strip())
                # Only a run that started has shown which of the line's inputs are secret.
                if not re.search(r"\w=", line) or session.last_started() != latest:
                    history.keep(line, session.secrets)


def _survive(session: Session, line: str) -> None:
    try:
        _act(session, _BARE.get(line.lower(), line))
    except EOFError:
        raise
    except (Exception, KeyboardInterrupt, SystemExit) as raised:
        error = as_error(raised)
        # A run that ended this way may have left its spinner turning.
        session.channel.tell(RunFinished(Result(error.status)))
        report_error(error, as_json=False)


def _act(session: Session, line: str) -> None:
    first, *rest = line.split(maxsplit=1)
    if first.startswith("@"):
        run_shortcut(session, first[1:].lower() or "help", "".join(rest))
    elif words := _as_schedule(session, line):
        run_subcommand("schedule", "", "add", *words)
    elif _CALL.fullmatch(line) and (rest or first in session.agent.registry.names()):
        session.run(first, options.read_inputs(split_words("".join(rest)), None))
    else:
        if when := schedule_in(line):
            say((f"A request runs once, now. To schedule a stored command: run NAME {when}", "yellow"))
        session.request(line)


def _as_schedule(session: Session, line: str) -> list[str] | None:
    """The name, time and inputs in "run NAME every Monday at 7 target=a.csv", whichever comes first."""
    try:
        words = split_words(line)
    except Invalid:
        return None
    plain = [word.strip(",") for word in words if "=" not in word]
    verb = next((at for at, word in enumerate(plain) if word.lower() in ("run", "schedule")), None)
    before, after = ([], plain) if verb is None else (plain[:verb], plain[verb + 1 :])
    when = " ".join([*before, *after[1:]]).removesuffix(" with")
    if after and is_recurring(when) and (name := after[0].rstrip(".")) in session.agent.registry.names():
        return [name, when, *(word for word in words if "=" in word)]
    return None

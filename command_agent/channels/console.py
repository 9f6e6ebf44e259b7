"""Asking the person at the terminal."""

import sys
from contextlib import suppress
from getpass import getpass

from command_agent.channels.display import Display
from command_agent.channels.terminal import one_line, say, show_text
from command_agent.channels.unattended import UnattendedChannel
from command_agent.core.channel import Approve, Decision, Edit, Proposal, Question, Reject
from command_agent.core.events import Event
from command_agent.core.secrets import is_secret
from command_agent.core.values import as_text

PREVIEW_LINES = 12

_YES = ("y", "yes", "ok", "okay")
_NO = ("", "n", "no", "stop", "cancel", "q", "quit")
_NO_FEEDBACK = (
    "Acting on feedback needs a model, and none plans this run. Answer y or n, or e to change a value."
)


class ConsoleChannel:
    """Talks on standard error. Without a terminal, or with `interactive=False`, it never waits.

    `approve=True` equals `--yes`.
    """

    def __init__(self, approve: bool = False, *, interactive: bool = True, quiet: bool = False) -> None:
        self._assumed = UnattendedChannel(approve)
        self._interactive = interactive
        self._display = Display(quiet)

    def hide_steps(self, run: str) -> None:
        self._display.hide_steps(run)

    def tell(self, event: Event) -> None:
        self._display.show(event)

    def approve(self, proposal: Proposal) -> Decision | None:
        if (decision := self._assumed.approve(proposal)) or not self._someone_is_there():
            return decision
        self._display.pause()
        _drop_type_ahead()
        _show(proposal)
        always = "" if proposal.cautions else "[a]lways, "
        while decision is None:
            say(("Go ahead? ", "bold"), f"[y]es, [n]o, [e]dit, {always}[v]iew all, or say what to change")
            decision = _understand(_read("> "), proposal)
            if isinstance(decision, Reject) and decision.feedback and not proposal.takes_feedback:
                say((_NO_FEEDBACK, "yellow"))
                decision = None
        return decision

    def ask(self, question: Question) -> str | None:
        if (answer := self._assumed.ask(question)) is not None or not self._someone_is_there():
            return answer
        self._display.pause()
        if question.detail:
            show_text(question.detail)
        return _choose(question) if question.choices else _fill_in(question)

    @property
    def unattended(self) -> bool:
        return not self._someone_is_there()

    def _someone_is_there(self) -> bool:
        return self._interactive and bool(sys.stdin) and sys.stdin.isatty() and sys.stderr.isatty()


def _read(prompt: str, *, secret: bool = False) -> str | None:
    """None at the end of input."""
    say((prompt, "bold"), end="")
    try:
        line = getpass("", sys.stderr) + "\n" if secret else sys.stdin.readline()
    except EOFError:
        line = ""
    if not line.endswith("\n"):
        say()
        return None
    return line.removesuffix("\n") if secret else line.strip()


def _drop_type_ahead() -> None:
    """A "y" typed while an earlier step ran must not approve a call that nobody has seen."""
    if sys.platform != "win32":
        import termios

        with suppress(termios.error):
            termios.tcflush(sys.stdin, termios.TCIFLUSH)


def _show(proposal: Proposal) -> None:
    say()
    say((proposal.command, "bold cyan"), (f"  step {proposal.step}", "dim"))
    width = max(map(len, proposal.arguments), default=0)
    for name, value in proposal.arguments.items():
        say(f"  {name:{width}}  ", one_line(value), (f"  from {proposal.origins[name]}", "dim"))
    show_text(proposal.preview(), PREVIEW_LINES)
    for caution in proposal.cautions:
        say((f"  Careful: {caution}.", "yellow"))
    if proposal.problem:
        say((f"  {proposal.problem}", "red"))


def _understand(answer: str | None, proposal: Proposal) -> Decision | None:
    """None when the question must be put again."""
    word = (answer or "").lower().rstrip(".!")
    if word in _YES:
        return Approve()
    if word in _NO:
        return Reject()
    if word in ("a", "always"):
        return _always(proposal)
    if word in ("v", "view", "view all"):
        for name, value in proposal.arguments.items():
            say((f"  {name}", "bold"))
            show_text(as_text(value))
        show_text(proposal.preview())
        return None
    assert answer is not None
    verb, _, rest = answer.partition(" ")
    if verb.lower() in ("e", "edit") and (not rest or rest.partition("=")[0].strip().isidentifier()):
        return _edit(rest, proposal)
    return Reject(answer)


def _always(proposal: Proposal) -> Decision | None:
    if proposal.cautions:
        say("This call always asks. Answer yes for this once.")
        return None
    name = proposal.command
    say(f"{name} will not ask again in this folder. To take that back: command-agent always --revoke {name}")
    return Approve(always=True)


def _edit(typed: str, proposal: Proposal) -> Decision | None:
    name, equals, value = (
        typed or _read(f"Which value ({', '.join(proposal.arguments)})? ") or ""
    ).partition("=")
    if not (name := name.strip()):
        return None
    new = value.strip() if equals else _read(f"New {name}: ", secret=is_secret(name))
    return Edit({name: new}) if new else None


def _fill_in(question: Question) -> str | None:
    default = f" [{question.assumed}]" if question.assumed else ""
    colon = "" if question.text.endswith(("?", ":")) and not default else ":"
    answer = _read(
        f"{question.text.rstrip(':') if colon else question.text}{default}{colon} ", secret=question.secret
    )
    return None if answer is None else answer or question.assumed or ""


def _choose(question: Question) -> str | None:
    """Where "no" is a choice, Enter means it."""
    choices = question.choices
    by_answer = {choice.lower(): choice for choice in choices}
    if "no" in choices:
        initials = {choice[0].lower(): choice for choice in choices}
        by_answer = (
            initials
            | dict.fromkeys(_NO, "no")
            | dict.fromkeys(_YES if "yes" in choices else (), "yes")
            | by_answer
        )
        prompt = f"{question.text} [{'/'.join(choices)}] "
    else:
        say((question.text, "bold"))
        for number, choice in enumerate(choices, 1):
            say(f"  {number}. {choice}")
            by_answer.setdefault(str(number), choice)
        prompt = "> "
    while (answer := _read(prompt)) is not None:
        if answer.lower() in by_answer:
            return by_answer[answer.lower()]
        if "no" not in choices:
            say(f"Type a number from 1 to {len(choices)}.")
    return None

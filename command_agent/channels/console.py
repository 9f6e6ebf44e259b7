"""Asking the person at the terminal."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from getpass import getpass

from command_agent.channels import loops
from command_agent.channels.display import Display
from command_agent.channels.terminal import one_line, say, show_table, show_text
from command_agent.channels.unattended import UnattendedChannel
from command_agent.core.channel import Approve, Decision, Edit, LoopCall, Proposal, Question, Reject
from command_agent.core.errors import Invalid
from command_agent.core.events import Event
from command_agent.core.secrets import is_secret
from command_agent.core.values import Json, as_text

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
        self._one_by_one: set[tuple[str, str]] = set()

    def hide_steps(self, run: str) -> None:
        self._display.hide_steps(run)

    def tell(self, event: Event) -> None:
        self._display.show(event)

    def approve(self, proposal: Proposal) -> Decision | None:
        if (decision := self._assumed.approve(proposal)) or self.unattended:
            return decision
        self._display.pause()
        calls = () if (proposal.run, proposal.step) in self._one_by_one else proposal.loop()
        if calls and (decision := _approve_loop(proposal, calls)):
            return decision
        self._one_by_one.update((proposal.run, call.step) for call in calls)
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
        if (answer := self._assumed.ask(question)) is not None or self.unattended:
            return answer
        self._display.pause()
        if question.detail:
            show_text(question.detail)
        return _choose(question) if question.choices else _fill_in(question)

    @property
    def unattended(self) -> bool:
        return not (self._interactive and bool(sys.stdin) and sys.stdin.isatty() and sys.stderr.isatty())


def _read(prompt: str, *, secret: bool = False) -> str | None:
    """A typed line, or None at the end of input."""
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
    """Discard what was typed while an earlier step ran, so that no "y" approves an unseen call."""
    if sys.platform != "win32":
        import termios

        with suppress(termios.error):
            termios.tcflush(sys.stdin, termios.TCIFLUSH)


def _show(proposal: Proposal) -> None:
    say()
    say((proposal.command, "bold cyan"), (f"  step {proposal.step}", "dim"))
    notes = proposal.notes()
    width = max(map(len, proposal.arguments), default=0)
    for name, value in proposal.arguments.items():
        say(f"  {name:{width}}  ", one_line(value), (f"  from {proposal.origins[name]}", "dim"))
        if name in notes:
            say(f"  {'':{width}}  ", (notes[name], "cyan"))
    show_text(proposal.preview(), PREVIEW_LINES)
    for caution in proposal.cautions:
        say((f"  Careful: {caution}.", "yellow"))
    if proposal.problem:
        say((f"  {proposal.problem}", "red"))


def _approve_loop(proposal: Proposal, calls: Sequence[LoopCall]) -> Decision | None:
    """Ask once for a loop's calls. None when the person wants to see them one by one."""
    _drop_type_ahead()
    _show_loop(calls)
    while True:
        say(
            (f"Make all {len(calls)}? ", "bold"),
            "[y]es, [n]o, [s]kip some (s 2 4-6), [o]ne by one, [v]iew all, or say what to change",
        )
        answer = _read("> ") or ""
        verb, _, rest = (word := answer.lower().rstrip(".!")).partition(" ")
        if word in _YES or (verb in ("s", "skip") and (rest[:1].isdigit() or not rest)):
            try:
                if word in _YES or (rest := rest or _read("Which numbers? ") or ""):
                    return loops.leaving_out(rest, calls)
            except Invalid as error:
                say((str(error), "yellow"))
        elif word in _NO:
            return Reject()
        elif word in ("o", "one", "one by one") or verb in ("e", "edit"):
            return None
        elif word in ("a", "always"):
            if decision := _always(proposal):
                return decision
        elif word in ("v", "view", "view all"):
            for call in calls:
                say((f"{call.item}. {call.command}", "bold cyan"))
                _show_whole(call.arguments, call.preview)
        elif proposal.takes_feedback:
            return Reject(answer)
        else:
            say((_NO_FEEDBACK, "yellow"))


def _show_loop(calls: Sequence[LoopCall]) -> None:
    """Show a loop's calls as a table, with the arguments that all share above it.

    Blanks after a column's name keep an argument apart from a record's field of the same name.
    """
    say()
    say((loops.title(calls), "bold cyan"))
    first, is_mixed = calls[0], len({call.command for call in calls}) > 1

    def cell(call: LoopCall, name: str) -> str:
        has_note = name in call.notes and name not in call.records
        return one_line(call.arguments[name]) + (f" ({call.notes[name]})" if has_note else "")

    shared = [
        name
        for name, value in first.arguments.items()
        if all(call.arguments.get(name, ...) == value for call in calls)
    ]
    for name in shared:
        say(f"  {name}  {cell(first, name)}")
    rows = [
        {"#": call.item}
        | ({"(command)": call.command} if is_mixed else {})
        | {f"{name} ": cell(call, name) for name in call.arguments if name not in shared}
        | {f"{key}  ": text for fields in call.records.values() for key, text in fields.items()}
        for call in calls
    ]
    show_table(rows, len(rows), length=600)
    warnings: dict[str, list[str]] = {}
    for call in calls:
        for text in call.cautions or (["it replaces a file; v shows how"] if call.preview else []):
            warnings.setdefault(text, []).append(str(call.item))
    for text, items in warnings.items():
        say((f"  Careful ({'all' if len(items) == len(calls) else ', '.join(items)}): {text}.", "yellow"))


def _show_whole(arguments: Json, preview: str) -> None:
    for name, value in arguments.items():
        say((f"  {name}", "bold"))
        show_text(as_text(value))
    show_text(preview)


def _understand(answer: str | None, proposal: Proposal) -> Decision | None:
    """The decision that an answer stands for. None when the question must be put again."""
    word = (answer or "").lower().rstrip(".!")
    if word in _YES:
        return Approve()
    if word in _NO:
        return Reject()
    if word in ("a", "always"):
        return _always(proposal)
    if word in ("v", "view", "view all"):
        _show_whole(proposal.arguments, proposal.preview())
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
    """Ask for one of the choices. Where "no" is among them, Enter means it."""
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

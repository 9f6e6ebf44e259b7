"""One MCP tool call as a run on its own thread, which pauses at each question for the client's answer.

The newer protocol asks by ending the request and having it sent again. The run stays paused meanwhile, so
it keeps its secrets and servers, and a request that is sent twice only finds the same outcome twice.
"""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, InvalidStateError, wait
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from mcp import types

from command_agent.channels import loops
from command_agent.channels.terminal import printable
from command_agent.core.channel import Approve, Channel, Decision, LoopCall, Proposal, Question, Reject
from command_agent.core.errors import Invalid
from command_agent.core.events import Event
from command_agent.core.result import Result
from command_agent.core.values import Json, abridge, as_text

SECONDS_TO_ANSWER = 900
MAX_SHOWN_CHARACTERS = 4_000


@dataclass
class Elicitation:
    """A question for the client's user. `key` identifies it; `following` is the next one, or the result."""

    key: str
    form: types.ElicitRequestFormParams
    answer: Future[types.ElicitResult | None] = field(default_factory=Future)
    following: "Future[Elicitation | Result]" = field(default_factory=Future)

    def reply(self, answer: types.ElicitResult | None) -> None:
        """Give the answer. Any later one is ignored."""
        with suppress(InvalidStateError):
            self.answer.set_result(answer)


class ToolCall:
    """A running call, and its channel to the user. What `fallback` answers, as with `--yes`, is not asked."""

    def __init__(self, fallback: Channel, work: Callable[[Channel], Result]) -> None:
        self.first: Future[Elicitation | Result] = Future()
        self.thread = threading.Thread(target=self._run, args=[work], daemon=True)
        self._fallback, self._next_stop = fallback, self.first
        self._nobody_to_ask: Future[None] = Future()
        self._approved_for_run: set[str] = set()

    def stop_asking(self) -> None:
        """Ask the client nothing more, so that the run stops as `waiting` at its next write."""
        with suppress(InvalidStateError):
            self._nobody_to_ask.set_result(None)

    def approve(self, proposal: Proposal) -> Decision | None:
        if decision := self._fallback.approve(proposal):
            return decision
        if self._nobody_to_ask.done():
            return None
        if proposal.approved or (proposal.command in self._approved_for_run and not proposal.cautions):
            return Approve()
        return self._ask_approval(proposal, proposal.loop())

    def _ask_approval(
        self, proposal: Proposal, calls: Sequence[LoopCall], fault: str = ""
    ) -> Decision | None:
        fields = {"approve": {"type": "boolean", "title": "Go ahead"}}
        if calls:
            fields["leave_out"] = {"type": "string", "title": "Items to leave out, as in: 2 4-6"}
        if not proposal.cautions:
            fields["rest"] = {"type": "boolean", "title": f"Also this run's later {proposal.command} calls"}
        lines = [fault, f"Make {loops.title(calls)}?", *(loops.line(call, 500) for call in calls)]
        message = "\n".join(lines).strip() if calls else _describe(proposal)
        answer = self._elicit(proposal.fingerprint, message, fields)
        if answer is None or answer.action == "cancel":
            return None
        content = answer.content if answer.action == "accept" and answer.content else {}
        if content.get("approve") is not True:
            return Reject()
        try:
            decision = loops.leaving_out(str(content.get("leave_out") or ""), calls) if calls else Approve()
        except Invalid as error:
            return self._ask_approval(proposal, calls, str(error))
        if content.get("rest") is True and "rest" in fields:
            self._approved_for_run.add(proposal.command)
        return decision

    def ask(self, question: Question) -> str | None:
        # The protocol forbids asking for a secret in a form.
        if (
            (assumed := self._fallback.ask(question)) is not None
            or question.secret
            or self._nobody_to_ask.done()
        ):
            return assumed
        schema: Json = {"type": "string", "title": "Answer"}
        schema |= {"enum": list(question.choices)} if question.choices else {}
        schema |= {"default": question.assumed} if question.assumed and not question.choices else {}
        message = f"{question.text}\n\n{_shown(question.detail)}".strip()
        answer = self._elicit("question", message, {"answer": schema})
        text = (
            answer.content.get("answer") if answer and answer.action == "accept" and answer.content else None
        )
        return text if isinstance(text, str) and (not question.choices or text in question.choices) else None

    def tell(self, event: Event) -> None:
        self._fallback.tell(event)

    def _run(self, work: Callable[[Channel], Result]) -> None:
        try:
            result = work(self)
        except Exception as error:
            self._next_stop.set_exception(error)
        else:
            self._next_stop.set_result(result)

    def _elicit(self, key: str, message: str, fields: Json) -> types.ElicitResult | None:
        """Pause the run until the client has answered a form. Only the first field is required."""
        schema = {"type": "object", "properties": fields, "required": list(fields)[:1]}
        pause = Elicitation(
            key, types.ElicitRequestFormParams(message=printable(message), requested_schema=schema)
        )
        reached, self._next_stop = self._next_stop, pause.following
        reached.set_result(pause)
        endings: list[Future[Any]] = [pause.answer, self._nobody_to_ask]
        wait(endings, SECONDS_TO_ANSWER, FIRST_COMPLETED)
        pause.reply(None)
        if (answer := pause.answer.result()) is None:
            self.stop_asking()
        return answer


def _describe(proposal: Proposal) -> str:
    lines = [f"Run {proposal.command} (step {proposal.step})?"]
    lines += [proposal.problem] if proposal.problem else []
    lines += [f"Careful: {caution}." for caution in proposal.cautions]
    # As JSON, so that a value with line breaks cannot pass for further arguments.
    lines += [
        f"{name} = {_shown(as_text([abridge(v, 1000, 20)])[1:-1])}" for name, v in proposal.arguments.items()
    ]
    lines += [f"{name} is {note}" for name, note in proposal.notes().items()]
    return "\n".join([*lines, "", _shown(proposal.preview())]).strip()


def _shown(text: str) -> str:
    return str(abridge(text, MAX_SHOWN_CHARACTERS))

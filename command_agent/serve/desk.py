"""The run service behind the HTTP API and Slack: it starts runs, and passes answers to waiting ones.

No thread waits for a person. A run that asks stops, and its answer resumes it.
"""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import field, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from command_agent.agent import PlanningAgent
from command_agent.channels.web import WebChannel
from command_agent.conversation import first_run
from command_agent.conversation.conversation import LOST, Conversation
from command_agent.core import events
from command_agent.core.channel import CHANGED_MEANWHILE, ApproveLoop, Decision, Question, secret_question
from command_agent.core.errors import Conflict, Invalid, Settle, Unavailable
from command_agent.core.frozen import frozen
from command_agent.core.prompt import Prompt
from command_agent.core.result import Result
from command_agent.core.secrets import SECRET_PREFIX, Secrets
from command_agent.core.settings import Settings
from command_agent.core.values import Json, sha256
from command_agent.execution.files.paths import footprint_of
from command_agent.execution.files.undo import Undone
from command_agent.execution.run import Run
from command_agent.journal import prompts, runs
from command_agent.serve.feed import Feed

MAX_AT_ONCE = 16
MAX_WAITING = 200
MAX_CONVERSATIONS = 20

Work = Callable[[PlanningAgent], Result]

_GONE = "That was answered already, or the run has moved on."
# For a run that waits for something other than an answer, or that an earlier version left waiting.
_GO_ON = Prompt.of(Question("This run is waiting. Go on with it?", ("go on",)))


@frozen
class Report:
    """How a run stopped, what it asks, and what it had to say on the way."""

    result: Result
    prompt: Prompt | None = None
    messages: list[Any] = field(default_factory=list)

    def to_dict(self) -> Json:
        asked = {"prompt": self.prompt and vars(self.prompt), "messages": self.messages}
        return self.result.to_dict() | asked


@frozen
class _Pending:
    """A prompt, and the work that its answer goes to.

    Attributes:
        name: The run's id, or a made-up name for a request that is not in the journal.
        key: The id by which the channel knows the prompt. The prompt's own is unique among all runs.
        result: The run's stored result when the prompt was made. With another, the prompt is void.
    """

    name: str
    key: str
    prompt: Prompt
    work: Work
    conversation: str | None = None
    result: Result | None = None


class Desk:
    """Starts, answers, resumes and undoes the runs of the agent's home, whoever started them.

    The agent's own channel is never asked. What a waiting run asks is in the journal. Only the answers given
    so far, and the questions that no run waits for (a missing input, whether to save), are lost with the
    process.

    Attributes:
        finished: How many requests it has served.
    """

    def __init__(self, agent: PlanningAgent) -> None:
        self.agent, self.journal, self.feed = agent, agent.executor.journal, Feed()
        self.finished = 0
        self._unstored: dict[str, _Pending] = {}
        self._answers: dict[str, dict[str, str]] = {}
        self._conversations: dict[str, Conversation] = {}
        self._busy: set[str] = set()
        self._lock = threading.RLock()

    def start(self, work: Work, tag: str = "", conversation: str | None = None) -> Report:
        with self._reserved(name := os.urandom(8).hex()):
            return self._perform(name, work, conversation, {}, tag)

    def resume(self, id: str, settle: Settle | None = None, tag: str = "") -> Report:
        with self._reserved(id):
            thread = runs.load(self.journal, id)[1].get("thread")
            return self._perform(id, lambda agent: agent.resume(id, settle), thread, {}, tag)

    def undo(self, id: str) -> Undone:
        with self._reserved(id):
            self._unstored.pop(id, None)
            return self.agent.executor.undo(id)

    def builds_on(self, id: str) -> str | None:
        """The request whose result a follow-up took for "that"."""
        record = runs.load(self.journal, id)[1]
        if not record.get("earlier") or not (conversation := self._conversation(record.get("thread"))):
            return None
        turns = conversation.turns(until=datetime.fromisoformat(record["started"])).all
        used = [turn.run for turn in turns if record["earlier"].keys() & turn.names]
        return runs.load(self.journal, used[-1])[0].title if used else None

    def waiting(self) -> list[Prompt]:
        """What the waiting runs ask, newest first."""
        return [prompt for id in runs.waiting(self.journal, MAX_WAITING) if (prompt := self.prompt_of(id))]

    def prompt_of(self, id: str) -> Prompt | None:
        found = None if id in self._busy else self._pending(id)
        return found.prompt if found else None

    def answer(
        self, id: str, reply: Decision | str, tag: str = "", accepted: Callable[[], None] = lambda: None
    ) -> Report:
        """Answer a prompt, once. `accepted` is called when this answer is sure to be the one that counts."""
        names = [*self._unstored, *runs.waiting(self.journal, MAX_WAITING)]
        found = next((each for name in names if (each := self._pending(name)) and each.prompt.id == id), None)
        if found is None:
            raise Conflict(_GONE)
        _check_reply(found.prompt, reply)
        with self._reserved(found.name):
            if (current := self._pending(found.name)) is None or current.prompt.id != id:
                raise Conflict(_GONE)
            accepted()
            if isinstance(reply, str):
                self._remember(found.name, {found.key: reply})
            decisions = {} if isinstance(reply, str) else {found.key: reply}
            return self._perform(found.name, found.work, found.conversation, decisions, tag)

    def _pending(self, name: str) -> _Pending | None:
        """What this run, or this request that is not yet a run, asks now."""
        status = runs.status_of(self.journal, name)
        result, record = runs.load(self.journal, name) if status else (None, {})
        if (unstored := self._unstored.get(name)) and unstored.result == result:
            return unstored
        if result is None or status != "waiting" or record["undone"]:
            return None
        stored = prompts.load(self.journal, name)
        # A resume clears the prompt before it changes the status.
        if stored is None and (self.journal.is_alive(name) or runs.status_of(self.journal, name) != status):
            return None
        prompt = self._secret_prompt(name, record) or stored or replace(_GO_ON, preview=result.error or "")
        return self._as_pending(
            name,
            prompt,
            lambda agent: agent.resume(name, answering=stored.id if stored else None),
            record.get("thread"),
        )

    def _as_pending(self, name: str, prompt: Prompt, work: Work, conversation: str | None) -> _Pending:
        """A prompt as it is shown: with an id that is unique among all runs, and its run's title."""
        shown, result = replace(prompt, id=sha256(name + prompt.id)[:32]), None
        if runs.status_of(self.journal, name):
            result, record = runs.load(self.journal, name)
            title = result.request or result.title
            shown = replace(shown, run=name, title=title, folder=record["folder"])
        return _Pending(name, prompt.id, shown, work, conversation, result)

    def _secret_prompt(self, id: str, record: Json) -> Prompt | None:
        """The question for a secret that the run needs. It comes first, as the journal holds none."""
        settings = Settings(self.agent.registry.home, Path(record["folder"]))
        for label in sorted(Secrets(settings).missing_from(record)):
            question = secret_question(label)
            is_set = settings.get(SECRET_PREFIX + label.upper())
            if not is_set and question.fingerprint not in self._answers.get(id, {}):
                return Prompt.of(question)
        return None

    def _perform(
        self, name: str, work: Work, conversation: str | None, decisions: dict[str, Decision], tag: str
    ) -> Report:
        """Do the work until it ends or asks, with the answers given so far."""
        messages: dict[int, list[Json]] = {}
        started: list[Run] = []

        def listen(event: events.Event) -> None:
            if isinstance(event, events.Message):
                said = messages.setdefault(channel.answered, [])
                said.append({"level": event.level, "content": event.content})
            self.feed.add(event, tag)

        answers = self._answers.get(name, {})
        channel = WebChannel(listen, decisions, answers)
        agent = self.agent.using(channel, self._conversation(conversation), on_run=started.append)
        result = replace(work(agent), trace=None)
        if result.status == "declined" and agent.conversation and agent.conversation.turns().is_lost:
            listen(events.Message(LOST, "warning"))
        if result.status == "done" and started and started[0].policy.dry:
            for path in _missing_files(started[0]):
                listen(events.Message(started[0].secrets.mask(f"There is no file {path}."), "warning"))
        if channel.outdated and (stored := prompts.load(self.journal, result.run or "")):
            prompts.store(self.journal, result.run or "", replace(stored, problem=CHANGED_MEANWHILE))
        with self._lock:
            self._unstored.pop(name, None)
            self._answers.pop(name, None)
            name = result.run or name
            if result.status != "done" or channel.unanswered:
                secrets = started[0].secrets.values.items() if started else ()
                self._remember(name, answers | {secret_question(k).fingerprint: v for k, v in secrets})
            if channel.unanswered and not self._is_stored(name, channel.unanswered):
                continuation = _continuation(result, started, work)
                asked = self._as_pending(name, Prompt.of(channel.unanswered), continuation, conversation)
                _put_last(self._unstored, name, asked, MAX_WAITING)
        found = self._pending(name)
        # What was said before the last answer was shown with its question, and may no longer hold.
        return Report(result, found.prompt if found else None, messages.get(channel.answered, [])[-100:])

    def _is_stored(self, id: str, question: Question) -> bool:
        """Whether the run waits for this question, or went past it to wait for something else."""
        stored = prompts.load(self.journal, id)
        return stored is not None and not (question.secret and stored.id != question.fingerprint)

    def _remember(self, name: str, answers: dict[str, str]) -> None:
        with self._lock:
            _put_last(self._answers, name, self._answers.get(name, {}) | answers, 2 * MAX_WAITING)

    def _conversation(self, name: str | None) -> Conversation | None:
        if name is None:
            return None
        with self._lock:
            conversation = self._conversations.get(name) or Conversation(self.journal, name)
            _put_last(self._conversations, name, conversation, MAX_CONVERSATIONS)
            return conversation

    @contextmanager
    def _reserved(self, name: str) -> Iterator[None]:
        """Reserve a run for one request, so that two answers cannot both resume it."""
        with self._lock:
            if name in self._busy:
                raise Conflict("That was answered already, and the run is going on.")
            if len(self._busy) >= MAX_AT_ONCE:
                raise Unavailable(f"{MAX_AT_ONCE} runs are going already. Try again when one has ended.")
            self._busy.add(name)
        try:
            yield
        finally:
            with self._lock:
                self._busy.discard(name)
                self.finished += 1


def _continuation(result: Result, started: list[Run], work: Work) -> Work:
    """The work that an answer goes to. A request that was never journaled did nothing, so it restarts."""
    id = result.run
    if id is None or not started:
        return work
    if result.status != "done":
        return lambda agent: agent.resume(id)

    def learn(agent: PlanningAgent) -> Result:
        learned = replace(result, command=first_run.learn(started[0], agent.executor.channel))
        runs.set_command(agent.executor.journal, id, learned.command)
        return learned

    return learn


def _missing_files(run: Run) -> list[str]:
    """The files that the plan reads, and that neither exist nor are written by it."""
    if (plan := run.plan).definition is None:
        return []
    files = footprint_of(plan.definition, plan.earlier | plan.inputs, plan.commands, run.path)
    missing = (path for path in files.read - files.written if isinstance(path, Path) and not path.exists())
    return sorted(os.path.relpath(path, run.folder.resolve()) for path in missing)


def _check_reply(prompt: Prompt, reply: Decision | str) -> None:
    if isinstance(reply, str) != (prompt.kind == "question"):
        raise Invalid("A question takes an answer; an approval takes approve, edit or reject.")
    if prompt.choices and reply not in prompt.choices:
        raise Invalid(f"Answer with one of: {', '.join(prompt.choices)}.")
    ids = {call["id"] for call in prompt.loop}
    if isinstance(reply, ApproveLoop) and (reply.calls | reply.left_out) - ids:
        raise Invalid("`calls` and `leave_out` take ids from the prompt's `loop`.")
    if reply == "":
        raise Invalid("The answer is empty.")


def _put_last(kept: dict[str, Any], key: str, value: Any, room: int) -> None:
    """Set the key as the newest, and drop the oldest beyond `room`."""
    kept.pop(key, None)
    kept[key] = value
    for oldest in list(kept)[:-room]:
        del kept[oldest]

"""Where runs are started and answered from afar. No thread waits for a person: an answer resumes the run."""

import hashlib
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Any

from command_agent.agent import PlanningAgent
from command_agent.channels.web import Prompt, WebChannel, secret_answers
from command_agent.core import events
from command_agent.core.channel import Decision
from command_agent.core.errors import Invalid, Settle, Unavailable, Waiting
from command_agent.core.result import Result
from command_agent.core.values import Json
from command_agent.serve.conversations import Conversations
from command_agent.serve.feed import Feed
from command_agent.serve.turn import Outcome, Turn

MAX_AT_ONCE = 16
MAX_WAITING = 200
MAX_AFTERTHOUGHTS = 20

Work = Callable[[Turn], Result]

# What a run will ask next changes only with its result, its calls, and the edits made to them.
_STAMP = """result || (SELECT count(*) FROM calls WHERE run = id)
    || ifnull((SELECT group_concat(choice) FROM choices WHERE run = id), '')"""
_WAITING = """SELECT id FROM runs WHERE status = 'waiting'
    AND json_extract(record, '$.root') IS NULL AND NOT json_extract(record, '$.undone')
    ORDER BY rowid DESC LIMIT ?"""
_ABOUT = """SELECT coalesce(json_extract(result, '$.request'), json_extract(result, '$.command'),
    json_extract(result, '$.steps[0].run'), ''), json_extract(record, '$.folder') FROM runs WHERE id = ?"""
_GONE = "That was answered already, or the run has moved on."


class Conflict(Invalid):
    """What the person saw is no longer so."""


@dataclass
class _Stop:
    """A stopped run. Only its answers are lost with the process: the rest is found by looking again."""

    prompt: Prompt | None
    go_on: Work
    key: str = ""
    waits: bool = False
    stamp: int = 0
    answers: dict[str, str] = field(default_factory=dict)


class Desk:
    """Serves every run of the agent's home, whoever started it. The agent's own channel is never asked."""

    def __init__(self, agent: PlanningAgent) -> None:
        self.agent, self.journal, self.feed = agent, agent.executor.journal, Feed()
        self.conversations = Conversations(self.journal)
        self._stops: dict[str, _Stop] = {}
        self._busy: set[str] = set()
        self._lock, self._looking = threading.RLock(), threading.Lock()

    def start(self, work: Work, tag: str = "") -> Outcome:
        with self._holding(name := os.urandom(8).hex()):
            return self._turn(name, _Stop(None, work), {}, lambda event: self.feed.add(event, tag))

    def resume(self, id: str, settle: Settle | None = None, tag: str = "") -> Outcome:
        with self._holding(id):
            stop = _Stop(None, lambda turn: turn.resume(id, settle), answers=self._answers(id))
            return self._turn(id, stop, {}, lambda event: self.feed.add(event, tag))

    def waiting(self) -> list[Prompt]:
        """What the waiting runs ask, newest first."""
        ids = [id for (id,) in self.journal.read(_WAITING, MAX_WAITING)]
        return [prompt for id in ids if (prompt := self.prompt_of(id))]

    def prompt_of(self, id: str) -> Prompt | None:
        with self._looking:
            stop, (status, stamp) = self._stops.get(id), self._state(id)
            if id in self._busy or status == "running":
                return None
            if stop and stop.stamp == stamp:
                return stop.prompt
            with suppress(Conflict, Unavailable):
                if status == "waiting":
                    return self._look(id)
            return None

    def answer(
        self, id: str, reply: Decision | str, tag: str = "", accepted: Callable[[], None] = lambda: None
    ) -> Outcome:
        """Answer a prompt, once. `accepted` is called when this answer is sure to be the one that counts."""
        if self._find(id) is None:
            self.waiting()
        if (found := self._find(id)) is None:
            raise Conflict(_GONE)
        name, stop = found
        assert stop.prompt is not None
        _check_reply(stop.prompt, reply)
        with self._holding(name):
            if self._stops.get(name) is not stop or stop.stamp != self._state(name)[1]:
                raise Conflict(_GONE)
            accepted()
            decisions = {} if isinstance(reply, str) else {stop.key: reply}
            stop.answers |= {stop.key: reply} if isinstance(reply, str) else {}
            return self._turn(name, stop, decisions, lambda event: self.feed.add(event, tag))

    def _look(self, id: str) -> Prompt | None:
        """Resume a run with no answer, to learn what it asks."""

        def forbid_writes(event: events.Event) -> None:
            # An "always" rule made since the run stopped would let its write through.
            # `agent.ask` writes nothing itself, and its agent's steps come by here too.
            if isinstance(event, events.StepStarted) and event.command != "agent.ask":
                command = self.agent.registry.resolve(event.command)
                if command is None or command.effect == "write":
                    raise Waiting(f"Step {event.step} ({event.command}) is ready to run.")

        with self._holding(id):
            stop = _Stop(None, lambda turn: turn.resume_in_order(id), answers=self._answers(id))
            return self._turn(id, stop, {}, forbid_writes).prompt

    def _turn(self, name: str, stop: _Stop, decisions: dict[str, Decision], tell: events.Listener) -> Outcome:
        messages: list[Any] = []

        def listen(event: events.Event) -> None:
            if isinstance(event, events.Message):
                messages.append({"level": event.level, "content": event.content})
            tell(event)

        channel = WebChannel(listen, decisions, stop.answers)
        turn = Turn(self.agent, channel, self.conversations)
        result = replace(stop.go_on(turn), trace=None)
        answers = stop.answers | secret_answers(turn.kept.secrets.values if turn.kept else {})
        if turn.raced and result.status == "waiting" and result.run:
            channel = WebChannel(listen, {}, answers)
            turn = Turn(self.agent, channel, self.conversations)
            result = replace(turn.resume_in_order(result.run), trace=None)
        following = _Stop(None, _way_on(turn, result, stop.go_on), answers=answers)
        return Outcome(result, self._note_stop(name, following, result, channel.open), messages[-100:])

    def _note_stop(self, name: str, stop: _Stop, result: Result, asked: Prompt | None) -> Prompt | None:
        # By the journal, where a run that cannot be restored still waits: it is looked at only once.
        status, stop.stamp = self._state(result.run or "")
        stop.waits = status == "waiting"
        if asked and (stop.waits or asked.kind == "question"):
            id = hashlib.sha256(f"{result.run or name}{asked.id}".encode()).hexdigest()[:32]
            stop.key, stop.prompt = asked.id, replace(asked, id=id, run=result.run, **self._about(result.run))
        self._keep(name, result.run or name, stop)
        return stop.prompt

    def _keep(self, old: str, new: str, stop: _Stop) -> None:
        with self._lock:
            self._stops.pop(old, None)
            if stop.prompt or stop.waits:
                self._stops[new] = stop
            for waits, room in ((True, 2 * MAX_WAITING), (False, MAX_AFTERTHOUGHTS)):
                for name in [name for name, kept in self._stops.items() if kept.waits == waits][:-room]:
                    del self._stops[name]

    def _find(self, id: str) -> tuple[str, _Stop] | None:
        with self._lock:
            return next(
                (item for item in self._stops.items() if item[1].prompt and item[1].prompt.id == id), None
            )

    def _answers(self, id: str) -> dict[str, str]:
        return stop.answers if (stop := self._stops.get(id)) else {}

    def _state(self, id: str) -> tuple[str | None, int]:
        for status, stamp in self.journal.read(f"SELECT status, {_STAMP} FROM runs WHERE id = ?", id):
            return status, hash(stamp)
        return None, 0

    def _about(self, id: str | None) -> Json:
        return next(
            ({"title": title, "folder": folder} for title, folder in self.journal.read(_ABOUT, id)), {}
        )

    @contextmanager
    def _holding(self, name: str) -> Iterator[None]:
        with self._lock:
            if name in self._busy:
                raise Conflict("That was answered already, and the run is going on.")
            if len(self._busy) >= MAX_AT_ONCE:
                raise Unavailable(f"{MAX_AT_ONCE} runs are going already. Try again when one has ended.")
            self._busy.add(name)
        try:
            yield
        finally:
            self._busy.discard(name)


def _way_on(turn: Turn, result: Result, work: Work) -> Work:
    """A request that was never journaled did nothing, so it can start again with the answer."""
    id, run = result.run, turn.kept
    if id is None:
        return work
    if result.status == "done" and run:
        return lambda following: following.learn_again(run, result)
    return lambda following: following.resume(id)


def _check_reply(prompt: Prompt, reply: Decision | str) -> None:
    if isinstance(reply, str) != (prompt.kind == "question"):
        raise Invalid("A question takes an answer; an approval takes approve, edit or reject.")
    if prompt.choices and reply not in prompt.choices:
        raise Invalid(f"Answer with one of: {', '.join(prompt.choices)}.")
    if reply == "":
        raise Invalid("The answer is empty.")

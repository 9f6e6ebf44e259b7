"""The `Context` that a command or a planner is given."""

from collections.abc import Callable, Iterator, MutableMapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from command_agent.core.channel import Question
from command_agent.core.context import CURRENT
from command_agent.core.errors import Failed
from command_agent.core.events import Level, Message, Progress
from command_agent.core.task import Call
from command_agent.core.values import Json
from command_agent.execution import history
from command_agent.execution.files.changes import JournaledFiles
from command_agent.execution.run import Run, Unanswered
from command_agent.journal.storage import Storage


class CallContext:
    def __init__(self, run: Run, address: str = "") -> None:
        self.run, self.address = run, address
        self.settings, self.now, self.model = run.settings, run.now, run.model
        self.files = JournaledFiles(run.journal, run.caller.root or run.id, address, run.log.seen)

    @contextmanager
    def current(self) -> Iterator[None]:
        token = CURRENT.set(self)
        try:
            yield
        finally:
            CURRENT.reset(token)

    @property
    def calls(self) -> list[Call]:
        return list(self.run.calls.values())

    def reads_of(self, file: Path) -> list[Call]:
        return list(self.run.reads.get(file.resolve(), ()))

    def path(self, text: str) -> Path:
        return self.run.path(text)

    def ask(self, question: Question) -> str:
        mask = self.run.secrets.mask
        masked = replace(question, text=mask(question.text), detail=mask(question.detail))
        if self.address:
            # A rehearsal starts again under a new id when its answer comes, and must then ask the same.
            masked = replace(masked, run="" if self.run.policy.rehearse else self.run.id, step=self.address)
            self.run.occurrences[masked.fingerprint] += 1
            masked = replace(masked, number=self.run.occurrences[masked.fingerprint])
        with self.run.while_asking():
            answer = self.run.pool.on_first_thread(lambda: self.run.channel.ask(masked))
        if answer is None:
            raise Unanswered(f"There is nobody to answer: {masked.text}", masked)
        if question.secret:
            self.run.secrets.add("answer", answer)
        return answer

    def tell(self, content: str | list[Json], level: Level = "info") -> None:
        self.run.tell(Message(content, level))

    def hand_off(self, agent: str, request: str, inputs: Json) -> Json:
        if self.run.hand_off is None:
            raise Failed("Only a PlanningAgent can hand a request to an agent.")
        self.run.handing.add(self.address)
        return self.run.hand_off(self.run, agent, request, inputs)

    def unhandled(self, keys: list[str]) -> list[str]:
        return history.unhandled(self.run, self.address, keys)

    def at_end(self, action: Callable[[], None]) -> None:
        self.run.cleanup.callback(action)

    def passages(self, folder: Path, query: str, limit: int) -> list[Json]:
        from command_agent.registry.knowledge import Knowledge

        return Knowledge(folder, self.run.registry, self, self.run.secrets).search(query, limit)

    def progress(self, label: str, done: int, total: int) -> None:
        self.run.tell(Progress(label, done, total))

    def storage(self, owner: str, *, lasting: bool = True) -> MutableMapping[str, Any]:
        return Storage(self.run.journal, owner) if lasting else self.run.scratch.setdefault(owner, {})

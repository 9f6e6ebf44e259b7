"""One run in progress: its record, secrets, model and events, and how it ends."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any, Protocol

from command_agent.core.channel import Channel, Proposal, Question, is_unattended
from command_agent.core.context import Model
from command_agent.core.definition import Definition
from command_agent.core.errors import (
    AgentError,
    Failed,
    Interrupted,
    Refused,
    Status,
    Unexpected,
    Unsure,
    Waiting,
)
from command_agent.core.events import Event, Listener, Message, RunFinished
from command_agent.core.frozen import frozen
from command_agent.core.prompt import Prompt
from command_agent.core.result import Result
from command_agent.core.secrets import Secrets
from command_agent.core.settings import Settings
from command_agent.core.system import expand_home
from command_agent.core.task import Call, Task, Trace
from command_agent.core.values import Json, abridge, as_text, sha256
from command_agent.execution import alerts
from command_agent.execution.events import EventDispatcher
from command_agent.execution.item_tracker import ItemTracker
from command_agent.execution.replies.shapes import SHAPES_OWNER, ReplyShapes
from command_agent.execution.tally import Tally, remember_writes
from command_agent.execution.threads import StepPool
from command_agent.journal import prompts, runs
from command_agent.journal.calls import CallLog, what_to_check
from command_agent.journal.journal import Claim, Journal, Statement
from command_agent.journal.record import Caller, Plan, Policy, Record
from command_agent.journal.storage import Storage
from command_agent.models.access import ModelAccess
from command_agent.registry.registry import CommandRegistry


@frozen
class Done:
    """Every step has run. `command` is the stored command that was used or, later, saved."""

    trace: Trace
    outputs: Json
    command: str | None = None


@frozen
class NeedsPlan:
    """The steps so far have run, and the planner has more to say."""

    trace: Trace


@frozen
class Stopped:
    """A step failed or was refused. Another plan may go on from there."""

    trace: Trace
    error: Failed | Refused


Outcome = Done | NeedsPlan | Stopped


@dataclass
class JobState:
    """A command in this run that remembers its earlier runs. `steps` are those that pick new items."""

    key: str
    steps: list[str]
    outputs: Json = field(default_factory=dict)


class EarlierRunStopped(AgentError):
    """An earlier run of the same job had to go on first, and stopped again. Its result is the one to give."""

    def __init__(self, result: Result) -> None:
        super().__init__(result.error)
        self.result = result


class Unanswered(Waiting):
    """A wait for the answer to this approval or question, which the journal keeps with the run."""

    def __init__(self, message: str, asked: Proposal | Question | Prompt) -> None:
        super().__init__(message)
        self.asked = asked


class HandOff(Protocol):
    def __call__(self, parent: "Run", agent: str, request: str, inputs: Json, /) -> Json: ...


class Run:
    """Only code in this package changes a run. The rest read it, and return what should come next.

    Nothing is journaled until `save`, so a request that is declined or invalid leaves no trace.
    """

    def __init__(
        self,
        id: str,
        record: Record,
        *,
        registry: CommandRegistry,
        journal: Journal,
        channel: Channel,
        model: Any,
        listeners: Sequence[Listener],
        scratch: dict[str, Json],
    ) -> None:
        self.id, self.record, self.registry, self.journal = id, record, registry, journal
        self.channel, self.scratch, self.folder = channel, scratch, record.task.folder
        self.settings = Settings(registry.home, self.folder)
        self.secrets = Secrets(self.settings)
        self._events = EventDispatcher(listeners, self.secrets)
        self.model: Model = ModelAccess(self.settings, model, secrets=self.secrets, tell=self.tell)
        self.log = CallLog(None if record.policy.rehearse else journal, id, self.secrets)
        self.shapes = ReplyShapes(Storage(journal, SHAPES_OWNER))
        self.pool = StepPool(outlast_waits=record.policy.answering is not None)
        self.cleanup = ExitStack()
        self.claim: Claim | None = None
        self.calls: dict[str, Call] = {}
        self.reads: dict[Path, list[Call]] = {}  # the calls that read each file
        self.variables: Mapping[str, Any] = {}  # the outputs of the top-level steps that have finished
        self.statuses: dict[str, str] = {}
        self.occurrences: Counter[str] = Counter()  # of each question and hand-off
        self.handing: set[str] = set()  # the addresses of the calls that handed a request on
        self.tally = Tally()
        self.jobs: dict[str, JobState] = {}  # by the address of the step that calls each
        self.items = ItemTracker()
        self.passes_secrets = False
        self.while_asking: Callable[[], AbstractContextManager[None]] = nullcontext
        self.hand_off: HandOff | None = None

    @property
    def task(self) -> Task:
        return self.record.task

    @property
    def caller(self) -> Caller:
        return self.record.caller

    @property
    def policy(self) -> Policy:
        return self.record.policy

    @property
    def plan(self) -> Plan:
        return self.record.plan

    @property
    def now(self) -> datetime:
        return self.task.now

    @property
    def is_journaled(self) -> bool:
        return self.claim is not None

    @property
    def trace(self) -> Trace:
        """What has run so far."""
        definition = (self.plan.definition or Definition(steps=())).with_values(self.plan.inputs)
        return Trace(definition, dict(self.variables), tuple(self.calls.values()))

    def update(self, **parts: Any) -> None:
        """Replace parts of the record."""
        self.record = replace(self.record, **parts)

    def join(self, parent: "Run") -> "Run":
        """As part of another run, this one keeps its secrets and asks on its thread."""
        self.pool = parent.pool
        for name, value in parent.secrets.values.items():
            self.secrets.add(name, value)
        return self

    def use_model(self, model: Any) -> None:
        usage = self.model.usage
        self.model = ModelAccess(self.settings, model, secrets=self.secrets, tell=self.tell)
        self.model.usage.update(usage)

    def tell(self, event: Event) -> None:
        masked = {} if isinstance(event, RunFinished) else self.secrets.mask(vars(event))
        self._events.tell(self.channel, replace(event, **masked | {"run": self.id}))

    def path(self, text: str) -> Path:
        return self.folder / expand_home(text)

    def save(self, *also: Statement, result: Result | None = None) -> int:
        """Commits `also` in the same transaction. Returns the bytes that the run takes."""
        if self.policy.rehearse:
            return 0
        self.claim = self.claim or self.journal.claim(self.id)
        record = self.secrets.seal(self.record.to_dict())
        return runs.store(self.journal, self.id, result or self._result("running"), record, also)

    def conclude(self, work: Callable[[], Done | None]) -> Result:
        """Do the run's work, and turn however it ends into a recorded result."""
        result, cause = None, None
        try:
            try:
                with self.cleanup:
                    result = self._finished(work())
            except KeyboardInterrupt:
                result = self._stopped(Interrupted())
            except EarlierRunStopped as earlier:
                result = earlier.result
            except AgentError as error:
                result, cause = self._stopped(error), error
            if self.claim:
                # The calls are recorded already; without this summary the run merely shows as interrupted.
                with suppress(AgentError):
                    self.journal.prune(added=self.save(result=result))
        finally:
            if self.claim:
                self.claim.release(for_good=result is not None and result.status == "done")
        self._alert(result, cause)
        self.tell(RunFinished(replace(result, trace=None)))
        return result

    def _alert(self, result: Result, cause: AgentError | None) -> None:
        if not self.claim or self.caller.root:
            return
        what = self.plan.command or "a run"
        job = sha256(ascii([self.folder, self.secrets.mask(result.title)]))
        inputs = sha256(as_text(abridge(result.inputs)))
        try:
            if result.status == "done":
                alerts.recovered(self.journal, job, inputs)
            elif cause and result.status in ("failed", "waiting", "unsure") and is_unattended(self.channel):
                step = next((step for step in result.steps if step["status"] == result.status), None)
                place = f" at step {step['id']} ({step['run'] or 'a group'})" if step else ""
                because = alerts.cause_of(Unsure() if result.status == "unsure" else cause)
                remedy = runs.with_remedy(f"For the details: command-agent runs {self.id}", result)
                alerts.send(
                    self.journal,
                    job,
                    f"{what}: {result.status}",
                    f"Stopped{place}: {because}.",
                    remedy,
                    inputs,
                )
        except AgentError as error:
            self.tell(Message(str(error), "warning"))

    def _result(self, status: Status) -> Result:
        plan, mask = self.plan, self.secrets.mask
        return Result(
            status,
            run=self.id if self.claim else None,
            route=plan.route,
            command=plan.command,
            inputs=mask(plan.values),
            steps=[self._step_result(step.id, step.run, status) for step in plan.steps],
            model=self.model.usage.copy(),
            plan=mask(plan.document),
            why=mask(plan.why),
            request=mask(self.task.request) or None,
            started=self.now.isoformat(),
            writes=self.tally.listed if self.policy.rehearse else None,
        )

    def _step_result(self, id: str, command: str, status: Status) -> Json:
        own = self.statuses.get(id, "pending")
        return {"id": id, "run": command or None, "status": status if own == "running" else own}

    def _finished(self, done: Done | None) -> Result:
        result = self._result("done")
        if done is None or self.policy.dry:
            return result
        if done.command and self.tally.footprint.writes and not self.policy.rehearse:
            with suppress(AgentError):
                remember_writes(
                    self.journal, done.command, self.tally.writes, is_new=self.plan.route == "planned"
                )
        return replace(
            result,
            outputs=self.secrets.mask(done.outputs),
            command=done.command,
            trace=done.trace,
            note=self.tally.note,
        )

    def _stopped(self, error: AgentError) -> Result:
        if not isinstance(error, Unexpected) and (check := self._what_to_check()):
            message = check if isinstance(error, Unsure) else f"{error} {check}"
            error = Interrupted(message) if isinstance(error, Interrupted) else Unsure(message)
        if error.status == "waiting" and not (self.policy.dry or self.policy.rehearse):
            with suppress(AgentError):
                self.save()
                if isinstance(error, Unanswered):
                    prompts.store(self.journal, self.id, Prompt.of(error.asked))
        # "Invalid" and "declined" promise that nothing was changed.
        wrote = any(call.wrote for call in self.calls.values())
        result = self._result("failed" if error.status in ("invalid", "declined") and wrote else error.status)
        message = self.secrets.mask(str(error))
        result.error = message if self.caller.root else runs.with_remedy(message, result)
        return result

    def _what_to_check(self) -> str:
        try:
            return what_to_check(self.journal, self.id) if self.claim else ""
        except AgentError:  # The journal itself may be what stopped the run.
            return next((entry.note for entry in [*self.log.entries.values()] if entry.state == "begun"), "")

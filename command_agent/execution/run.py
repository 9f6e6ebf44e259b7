"""One run in progress: its record, secrets, model and events, and how it ends."""

import json
import os
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

from command_agent.core.channel import Channel
from command_agent.core.command import Command
from command_agent.core.context import Model
from command_agent.core.errors import AgentError, Interrupted, Status, Unsure
from command_agent.core.events import Event, Listener, RunFinished
from command_agent.core.result import Result
from command_agent.core.secrets import Secrets
from command_agent.core.settings import Settings
from command_agent.core.task import Call, Trace
from command_agent.core.values import Json, abridge, is_bulky
from command_agent.execution.audience import Audience
from command_agent.execution.journal import Claim, Journal
from command_agent.execution.ledger import Ledger
from command_agent.execution.record import Record, with_remedy
from command_agent.execution.threads import Crew
from command_agent.execution.unsure import what_to_check
from command_agent.models.access import ModelAccess
from command_agent.registry.registry import CommandRegistry

HandOff = Callable[["Run", str, str, Json], Json]


class Run:
    """Nothing is journaled until `save`, so a request that is declined or invalid leaves no trace."""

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
        allow: Collection[str],
    ) -> None:
        self.id, self.record, self.registry, self.journal = id, record, registry, journal
        self.channel, self.scratch, self.allow = channel, scratch, allow
        self.folder = Path(record.folder)
        self.now = datetime.fromisoformat(record.started)
        self.settings = Settings(registry.home, self.folder)
        self.secrets = Secrets(self.settings)
        self._audience = Audience(listeners, self.secrets)
        self.model: Model = ModelAccess(self.settings, model, secrets=self.secrets, tell=self.tell)
        self.ledger = Ledger(journal, id, self.secrets)
        self.crew = Crew()
        self.cleanup = ExitStack()
        self.claim: Claim | None = None
        self.commands: dict[str, Command] = {}
        self.calls: dict[str, Call] = {}
        self.variables: Json = {}
        self.statuses: dict[str, str] = {}
        self.outputs: Json = {}
        self.why: str | None = None
        self.dry = self.passes_secrets = False
        self.after: Trace | None = None
        self.hand_off: HandOff | None = None
        self.handed: list[str] = []

    def join(self, parent: "Run") -> "Run":
        """As part of another run, this one keeps its secrets and asks on its thread."""
        self.crew = parent.crew
        for name, value in parent.secrets.values.items():
            self.secrets.add(name, value)
        return self

    def use_model(self, model: Any) -> None:
        usage = self.model.usage
        self.model = ModelAccess(self.settings, model, secrets=self.secrets, tell=self.tell)
        self.model.usage.update(usage)

    def tell(self, event: Event) -> None:
        masked = {} if isinstance(event, RunFinished) else self.secrets.mask(vars(event))
        self._audience.tell(self.channel, replace(event, **masked | {"run": self.id}))

    def path(self, text: str) -> Path:
        return self.folder / os.path.expanduser(text)  # noqa: PTH111 (Path's raises on ~$lock.txt)

    def save(self, *also: tuple[str, Sequence[Any]], result: Result | None = None) -> int:
        """Commits `also` in the same transaction. Returns the bytes that the run takes."""
        self.claim = self.claim or self.journal.claim(self.id)
        result = result or self.result("running")
        brief = {name: abridge(value) if is_bulky(value) else value for name, value in result.outputs.items()}
        summary = json.dumps(result.to_dict() | {"outputs": brief, "plan": None})
        record = json.dumps(self.secrets.seal(self.record.to_dict()))
        size = len(summary) + len(record) + (0 if result.status == "running" else self._bytes_kept())
        upsert = """INSERT INTO runs VALUES (?1, ?2, ?3, ?4, ?5, ?6)
            ON CONFLICT DO UPDATE SET touched = ?2, bytes = ?3, status = ?4, result = ?5, record = ?6"""
        self.journal.write_together(
            [(upsert, (self.id, time.time(), size, result.status, summary, record)), *also]
        )
        return size

    def conclude(self, work: Callable[[], object]) -> Result:
        """Do the run's work, and turn however it ends into a recorded result."""
        result = None
        try:
            try:
                with self.cleanup:
                    work()
                result = replace(self.result("done"), trace=self._trace())
            except KeyboardInterrupt:
                result = self._stopped(Interrupted())
            except AgentError as error:
                result = self._stopped(error)
            if self.claim:
                # The calls are recorded already; without this summary the run merely shows as interrupted.
                with suppress(AgentError):
                    self.journal.prune(added=self.save(result=result))
        finally:
            if self.claim:
                self.claim.release(for_good=result is not None and result.status == "done")
        self.tell(RunFinished(replace(result, trace=None)))
        return result

    def result(self, status: Status, error: str | None = None) -> Result:
        record, mask = self.record, self.secrets.mask
        steps = record.plan.steps if record.plan else ()
        return Result(
            status,
            run=self.id if self.claim else None,
            route=record.route,
            command=record.command,
            inputs=mask({name: value for name, value in record.inputs.items() if value is not None}),
            outputs=mask(self.outputs),
            steps=[self._step_result(step.id, step.run, status) for step in steps],
            model=self.model.usage.copy(),
            error=mask(error),
            plan=mask(self.plan_document),
            why=mask(self.why),
            request=mask(record.request) or None,
            started=record.started,
        )

    @property
    def plan_document(self) -> Json | None:
        """The plan with its inputs' values, as `--plan` accepts it."""
        plan = self.record.plan
        return plan.with_values(self.record.inputs).to_dict() if plan else None

    def _trace(self) -> Trace | None:
        if self.dry or (plan := self.record.plan) is None:
            return None
        outputs = {step.id: self.variables.get(step.id) for step in plan.steps}
        return Trace(plan.with_values(self.record.inputs), outputs, tuple(self.calls.values()))

    def _step_result(self, id: str, command: str, status: Status) -> Json:
        own = self.statuses.get(id, "pending")
        return {"id": id, "run": command or None, "status": status if own == "running" else own}

    def _stopped(self, error: AgentError) -> Result:
        if check := self._what_to_check():
            message = check if isinstance(error, Unsure) else f"{error} {check}"
            error = Interrupted(message) if isinstance(error, Interrupted) else Unsure(message)
        if error.status == "waiting" and not self.dry:
            with suppress(AgentError):
                self.save()
        # "Invalid" and "declined" promise that nothing was changed.
        result = self.result(
            "failed" if error.status in ("invalid", "declined") and self._wrote else error.status
        )
        message = self.secrets.mask(str(error))
        result.error = message if self.record.root else with_remedy(message, result)
        return result

    def _what_to_check(self) -> str:
        try:
            return what_to_check(self.journal, self.id) if self.claim else ""
        except AgentError:  # The journal itself may be what stopped the run.
            return next(
                (entry.note for entry in [*self.ledger.entries.values()] if entry.state == "begun"), ""
            )

    @property
    def _wrote(self) -> bool:
        return any(call.wrote for call in self.calls.values())

    def _bytes_kept(self) -> int:
        [(outputs,)] = self.journal.read(
            "SELECT total(length(output) + 200) FROM calls WHERE run = ?", self.id
        )
        return int(outputs) + sum(copy.lstat().st_size for copy in self.journal.folder_of(self.id).glob("*"))

"""The Temporal engine: handing each row to the server, and collecting what a worker made of it."""

import asyncio
import json
import threading
import time
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, TypeVar
from uuid import uuid4

from command_agent.batch.job import FORMAT, Attempt, Job, RowStatus, definitions_of
from command_agent.batch.runner import Engine, SaveStatus
from command_agent.batch.runs import as_unsure
from command_agent.batch.table import Row
from command_agent.batch.temporal import WORKFLOW, connect, task_queue
from command_agent.core.command import Command
from command_agent.core.definition import walk
from command_agent.core.errors import Invalid, Unavailable
from command_agent.core.expressions import expressions_in
from command_agent.core.secrets import SECRET_PREFIX, Secrets
from command_agent.core.settings import Settings
from command_agent.core.values import map_leaves
from command_agent.execution.binding import note_secrets

# isort: split
# After `temporal`, which names the extra if the SDK is missing.
from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.client import WorkflowFailureError
from temporalio.common import WorkflowIDReusePolicy
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError, RPCStatusCode

Value = TypeVar("Value")

WAIT_FOR_WORKER_SECONDS = 10
# No server forgets a workflow this soon, so one that it does not know was never started.
SURELY_REMEMBERED_SECONDS = 3600
# With a carried run, a job stays under the 2 MB that Temporal takes in one payload.
MAX_CHARACTERS = 500_000

_REMEDY = f"Write {{{{ secrets.NAME }}}} in the command, and set {SECRET_PREFIX}NAME on each worker."


def check_can_be_sent(commands: dict[str, Command], rows: list[Row], known: Secrets) -> None:
    """Raises `Invalid` for a secret, which the server's history would keep, or for too much text."""
    for name, definition in definitions_of(commands).items():
        written, document = Secrets(), definition.to_dict()
        defaults = {key: entry.get("default") for key, entry in definition.inputs.items()}
        note_secrets(defaults, definition.inputs, written)
        for step in (step for step in walk(definition.steps) if step.run):
            constants = map_leaves(lambda leaf: None if expressions_in(leaf) else leaf, step.arguments)
            note_secrets(constants, commands[step.run].parameters, written)
        if written.values or known.found_in(document):
            raise Invalid(f"{name} holds a secret, which Temporal's history would keep. {_REMEDY}")
    shared = len(json.dumps([definition.to_dict() for definition in definitions_of(commands).values()]))
    for row in rows:
        shown = Secrets().add_typed("", row.inputs).mask(row.shown)
        if secret := [name for name, value in row.inputs.items() if shown[name] != value]:
            raise Invalid(f"The input {secret[0]} is secret, and Temporal's history would keep it. {_REMEDY}")
        if shared + len(json.dumps(row.inputs)) > MAX_CHARACTERS:
            raise Invalid(
                f"Row {row.number} and its command are over the limit of {MAX_CHARACTERS:,} characters "
                "for Temporal. Put long texts in files that the workers can read."
            )


@contextmanager
def open_remote(settings: Settings) -> Iterator[Engine]:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    try:
        yield _Remote(settings, loop).attempt
    finally:
        loop.call_soon_threadsafe(loop.stop)


class _Remote:
    def __init__(self, settings: Settings, loop: asyncio.AbstractEventLoop) -> None:
        self._loop, self._queue = loop, task_queue(settings)
        self._client = self._wait(connect(settings))
        self._wait(self._find_worker())

    def attempt(self, job: Job, attempt: Attempt, save: SaveStatus) -> RowStatus:
        """Run a row at most once: its workflow id is saved first, and the server refuses one it has seen."""
        before = attempt.before
        if before.ticket is None:
            ticket = f"command-agent-{uuid4().hex}"
            held = replace(before, status="running", error=None, rests_on=[])
            held = replace(held, ticket=ticket, unconfirmed_since=time.time())
            save(held)
        else:
            ticket, held = before.ticket, before
        if held.unconfirmed_since and time.time() - held.unconfirmed_since < SURELY_REMEMBERED_SECONDS:
            self._wait(self._hand_over(ticket, job, attempt))
            save(held := replace(held, unconfirmed_since=None))
        outcome = self._wait(self._collect(ticket))
        if isinstance(outcome, RowStatus):
            return outcome
        if job.only_reads:
            return RowStatus(status="failed", error=outcome)
        return as_unsure(held, outcome)

    async def _hand_over(self, ticket: str, job: Job, attempt: Attempt) -> None:
        before = replace(attempt.before, ticket=None, unconfirmed_since=None).to_dict()
        payload = {"format": FORMAT, "job": vars(job), "attempt": vars(attempt) | {"before": before}}
        with suppress(WorkflowAlreadyStartedError):
            await self._client.start_workflow(
                WORKFLOW,
                payload,
                id=ticket,
                task_queue=self._queue,
                id_reuse_policy=WorkflowIDReusePolicy.REJECT_DUPLICATE,
            )

    async def _collect(self, ticket: str) -> RowStatus | str:
        """The worker's answer, or why there is none."""
        try:
            return RowStatus(**await self._client.get_workflow_handle(ticket).result())
        except WorkflowFailureError as failure:
            worker = getattr(failure.cause, "identity", None)
            who = f"The worker {worker}" if worker else "Its worker"
            return f"{who} was lost or stopped before it answered (workflow {ticket})."
        except RPCError as error:
            if error.status != RPCStatusCode.NOT_FOUND:
                raise
            return f"The server no longer knows its workflow {ticket}."

    async def _find_worker(self) -> None:
        request = DescribeTaskQueueRequest(
            namespace=self._client.namespace,
            task_queue=TaskQueue(name=self._queue),
            task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_ACTIVITY,
        )
        deadline = time.monotonic() + WAIT_FOR_WORKER_SECONDS
        while not (await self._client.workflow_service.describe_task_queue(request)).pollers:
            if time.monotonic() > deadline:
                raise Unavailable(f"No worker serves the queue {self._queue}. Start `command-agent worker`.")
            await asyncio.sleep(0.2)

    def _wait(self, work: Coroutine[Any, Any, Value]) -> Value:
        try:
            return asyncio.run_coroutine_threadsafe(work, self._loop).result()
        except RPCError as error:
            raise Unavailable(f"Temporal did not take a request: {error.message.rstrip('.')}.") from None

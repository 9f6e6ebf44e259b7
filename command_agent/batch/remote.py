"""The Temporal engine: handing each row to the server, and collecting what a worker made of it."""

import asyncio
import threading
import time
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, TypeVar
from uuid import uuid4

from command_agent.batch.history import lose
from command_agent.batch.job import FORMAT, Attempt, Job, Standing
from command_agent.batch.runner import Keep
from command_agent.batch.server import connect, task_queue
from command_agent.core.errors import Unavailable
from command_agent.core.settings import Settings

# isort: split
# After `server`, which names the extra if the SDK is missing.
from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.client import WorkflowFailureError
from temporalio.common import WorkflowIDReusePolicy
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError, RPCStatusCode

from command_agent.batch.workflow import WORKFLOW

Value = TypeVar("Value")

WAIT_FOR_WORKER_SECONDS = 10
# No server forgets a workflow this soon, so one that it does not know was never started.
SURELY_REMEMBERED_SECONDS = 3600


@contextmanager
def open_remote(settings: Settings) -> Iterator[Callable[[Job, Attempt, Keep], Standing]]:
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

    def attempt(self, job: Job, attempt: Attempt, keep: Keep) -> Standing:
        """The ticket is kept before it is used, and the server refuses a ticket that it has seen."""
        before = attempt.before
        if before.ticket is None:
            ticket = f"command-agent-{uuid4().hex}"
            held = replace(before, status="running", error=None, rests_on=[])
            held = replace(held, ticket=ticket, unconfirmed_since=time.time())
            keep(held)
        else:
            ticket, held = before.ticket, before
        if held.unconfirmed_since and time.time() - held.unconfirmed_since < SURELY_REMEMBERED_SECONDS:
            self._wait(self._hand_over(ticket, job, attempt))
            keep(held := replace(held, unconfirmed_since=None))
        outcome = self._wait(self._collect(ticket))
        if isinstance(outcome, Standing):
            return outcome
        if job.only_reads:
            return Standing(status="failed", error=outcome)
        return lose(held, outcome)

    async def _hand_over(self, ticket: str, job: Job, attempt: Attempt) -> None:
        before = replace(attempt.before, ticket=None, unconfirmed_since=None).to_dict()
        order = {"format": FORMAT, "job": vars(job), "attempt": vars(attempt) | {"before": before}}
        with suppress(WorkflowAlreadyStartedError):
            await self._client.start_workflow(
                WORKFLOW,
                order,
                id=ticket,
                task_queue=self._queue,
                id_reuse_policy=WorkflowIDReusePolicy.REJECT_DUPLICATE,
            )

    async def _collect(self, ticket: str) -> Standing | str:
        """The worker's answer, or why there is none."""
        try:
            return Standing(**await self._client.get_workflow_handle(ticket).result())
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

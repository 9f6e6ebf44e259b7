"""A Temporal worker: it runs rows with its own home, folder and secrets."""

import asyncio
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

from command_agent.batch.job import FORMAT, Attempt, Job, RowStatus
from command_agent.batch.runner import RowRunner
from command_agent.batch.runs import as_unsure
from command_agent.batch.temporal import ACTIVITY, LONGEST_ROW, URL_SETTING, RowWorkflow, connect, task_queue
from command_agent.core.errors import Invalid, Unavailable
from command_agent.core.events import Message
from command_agent.core.values import Json
from command_agent.execution.executor import CommandExecutor

# isort: split
# After `temporal`, which names the extra if the SDK is missing.
from temporalio import activity
from temporalio.worker import Worker

HEARTBEAT_SECONDS = 2


def serve_rows(executor: CommandExecutor, jobs: int) -> None:
    """Run rows from the queue until Ctrl-C, and then finish those under way."""
    if executor.registry.settings.from_folder(URL_SETTING):
        raise Invalid(
            f"A worker runs whatever its server sends, so {URL_SETTING} cannot come from the working "
            "folder's .env. Set it in the environment or in the home."
        )
    with ThreadPoolExecutor(jobs) as threads:
        asyncio.run(_serve(executor, threads, jobs))


async def _serve(executor: CommandExecutor, threads: ThreadPoolExecutor, jobs: int) -> None:
    settings, loop = executor.registry.settings, asyncio.get_running_loop()
    runner = RowRunner(executor, remote=True)

    @activity.defn(name=ACTIVITY)
    async def run_row(payload: Json) -> Json:
        working = loop.run_in_executor(threads, _execute, runner, payload)
        while not (await asyncio.wait([working], timeout=HEARTBEAT_SECONDS))[0]:
            activity.heartbeat()
        return working.result()

    worker = Worker(
        await connect(settings),
        task_queue=task_queue(settings),
        workflows=[RowWorkflow],
        activities=[run_row],
        max_concurrent_activities=jobs,
        # A cached workflow is tied to its worker, and would wait for it after its death.
        max_cached_workflows=0,
        max_heartbeat_throttle_interval=timedelta(seconds=HEARTBEAT_SECONDS),
        graceful_shutdown_timeout=LONGEST_ROW,
    )
    stopping = []

    def stop() -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_DFL)
        executor.channel.tell(Message("Finishing the rows under way. Press Ctrl-C again to leave them."))
        stopping.append(loop.create_task(worker.shutdown()))

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop))
    executor.channel.tell(Message(f"Serving the queue {task_queue(settings)}, {jobs} rows at a time."))
    try:
        await worker.run()
    except RuntimeError as error:
        raise Unavailable(f"The worker stopped: {error}. Check the namespace and the key.") from None


def _execute(runner: RowRunner, payload: Json) -> Json:
    """Run one row. It never raises, as Temporal's history would keep the exception's text unmasked."""
    before = RowStatus()
    with suppress(Exception):
        if payload["format"] > FORMAT:
            too_new = {"status": "failed", "error": "The worker's command-agent is too old. Upgrade it."}
            return dict(payload["attempt"]["before"]) | too_new
        before = RowStatus(**payload["attempt"]["before"])
        attempt = replace(Attempt(**payload["attempt"]), before=before)
        return runner.attempt(Job(**payload["job"]), attempt, lambda _: None).to_dict()
    return as_unsure(before, "The worker met a fault of its own. Run `command-agent doctor` there.").to_dict()

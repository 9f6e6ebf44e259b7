"""The workflow of one attempt at one row. Its history is a dozen events, however long the table is."""

from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy

from command_agent.core.values import Json

WORKFLOW = "command-agent.row"
ACTIVITY = "command-agent.run-row"

SILENCE = timedelta(seconds=15)
LONGEST_ROW = timedelta(days=1)
ATTEMPTS_AT_A_READ = 3


@workflow.defn(name=WORKFLOW, sandboxed=False)
class RowWorkflow:
    @workflow.run
    async def run(self, order: Json) -> Json:
        standing: Json = await workflow.execute_activity(
            ACTIVITY,
            order,
            start_to_close_timeout=LONGEST_ROW,
            heartbeat_timeout=SILENCE,
            retry_policy=RetryPolicy(
                maximum_attempts=ATTEMPTS_AT_A_READ if order["job"]["only_reads"] else 1
            ),
        )
        return standing

"""The connection to Temporal, and the workflow of one attempt at one row. Importing this needs the SDK."""

import asyncio
from datetime import timedelta
from urllib.parse import urlsplit

from command_agent.core.errors import Invalid, Unavailable, missing_extra
from command_agent.core.settings import Settings
from command_agent.core.values import Json

try:
    from temporalio import workflow
    from temporalio.client import Client
    from temporalio.common import RetryPolicy
except ImportError:
    raise missing_extra("Temporal", "temporal") from None

URL_SETTING = "COMMAND_AGENT_TEMPORAL_URL"
CONNECT_SECONDS = 10

WORKFLOW = "command-agent.row"
ACTIVITY = "command-agent.run-row"

HEARTBEAT_TIMEOUT = timedelta(seconds=15)
LONGEST_ROW = timedelta(days=1)
ATTEMPTS_AT_A_READ = 3


@workflow.defn(name=WORKFLOW, sandboxed=False)
class RowWorkflow:
    @workflow.run
    async def run(self, payload: Json) -> Json:
        last: Json = await workflow.execute_activity(
            ACTIVITY,
            payload,
            start_to_close_timeout=LONGEST_ROW,
            heartbeat_timeout=HEARTBEAT_TIMEOUT,
            retry_policy=RetryPolicy(
                maximum_attempts=ATTEMPTS_AT_A_READ if payload["job"]["only_reads"] else 1
            ),
        )
        return last


def task_queue(settings: Settings) -> str:
    return settings.get("COMMAND_AGENT_TEMPORAL_QUEUE") or "command-agent"


async def connect(settings: Settings) -> Client:
    url, key = settings.endpoint(URL_SETTING, "COMMAND_AGENT_TEMPORAL_API_KEY")
    address, secure = _address(url or "")
    namespace = settings.get("COMMAND_AGENT_TEMPORAL_NAMESPACE") or "default"
    try:
        connecting = Client.connect(address, namespace=namespace, api_key=key, tls=secure or bool(key))
        return await asyncio.wait_for(connecting, CONNECT_SECONDS)
    except (RuntimeError, ValueError, TimeoutError):
        raise Unavailable(
            f"Cannot reach Temporal at {address}. Check that it is running, and check {URL_SETTING}."
        ) from None


def _address(url: str) -> tuple[str, bool]:
    """The host and port, and whether TLS is asked for."""
    try:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        if parts.scheme in ("http", "https") and parts.hostname and parts.port and not parts.username:
            return parts.netloc, parts.scheme == "https"
    except ValueError:
        pass
    raise Invalid(f"Set {URL_SETTING} to the Temporal server's host and port, such as localhost:7233.")

"""Telling a person that an unattended run needs them. An alert holds no secret and no content."""

import re
import time
from typing import TYPE_CHECKING

from command_agent.core.channel import Proposal
from command_agent.core.errors import (
    AgentError,
    Failed,
    ModelFailed,
    Unavailable,
    Unexpected,
    Unsure,
    Waiting,
    missing_extra,
)
from command_agent.core.settings import Settings
from command_agent.journal.journal import Journal
from command_agent.journal.storage import Storage

if TYPE_CHECKING:
    from apprise import Apprise

SETTING = "COMMAND_AGENT_ALERT_URL"
QUIET_HOURS = 24

# Error messages quote files and replies, so an alert names only the kind of error.
_CAUSES: tuple[tuple[type[AgentError], str], ...] = (
    (Unsure, "a write began and its outcome is unknown"),
    (Waiting, "it needs an answer"),
    (Unavailable, "a service is down or slow"),
    (ModelFailed, "the model gave no usable reply"),
    (Unexpected, "a result was not what the command expects"),
    (Failed, "a step failed"),
    (AgentError, "it could not go on"),
)


def cause_of(error: AgentError) -> str:
    cause = next(words for kind, words in _CAUSES if isinstance(error, kind))
    if isinstance(asked := getattr(error, "asked", None), Proposal):
        cause = f"{asked.command} needs approval"
    status = re.search(r"\bHTTP [1-5]\d\d\b", str(error))
    detail = status[0] if status else getattr(error.__cause__, "strerror", None)
    return f"{cause} ({detail})" if detail else cause


def send(journal: Journal, job: str, title: str, cause: str, remedy: str, inputs: str = "") -> None:
    """Send an alert, unless the job has had one with the same cause within a day.

    Only the home's settings count: a `.env` left in some folder must not redirect alerts.
    """
    if not (url := journal.settings.get(SETTING)):
        return
    sent = _sent(journal)
    since = time.time() - QUIET_HOURS * 3600
    recent = [alert for alert in sent.get(job, ()) if alert["time"] > since]
    if any(alert["cause"] == cause for alert in recent):
        return
    notifier = _notifier(url)
    sent[job] = [*recent, {"cause": cause, "inputs": inputs, "time": time.time()}]
    if not notifier.notify(title=f"command-agent: {title}", body=f"{cause}\n{remedy}", body_format="text"):
        sent[job] = recent
        raise Failed(f"The alert could not be sent. Check {SETTING}.")


def recovered(journal: Journal, job: str, inputs: str) -> None:
    """Forget the alerts about these inputs, which have now succeeded, so that their next stop is sent."""
    if journal.settings.get(SETTING) and (earlier := _sent(journal).get(job)):
        _sent(journal)[job] = [alert for alert in earlier if alert["inputs"] != inputs]


def check(settings: Settings) -> bool:
    """Whether alerts are set up in the home's settings. Raises if they are, but cannot be sent."""
    url = Settings(settings.home, folder=settings.home).get(SETTING)
    return bool(url and _notifier(url))


def advice(settings: Settings) -> str:
    """What to tell someone who is scheduling a job, unless alerts are ready to be sent."""
    try:
        if check(settings):
            return ""
    except AgentError as error:
        return f"You will not hear when a run stops. {error}"
    return f"To hear when a run stops, set {SETTING} in {settings.home / '.env'}."


def _sent(journal: Journal) -> Storage:
    return Storage(journal, "command-agent/alerts/2")


def _notifier(url: str) -> "Apprise":
    try:
        from apprise import Apprise
    except ImportError:
        raise missing_extra(f"Sending alerts to {SETTING}", "alerts") from None
    notifier = Apprise()
    if not notifier.add(url):
        raise Failed(f"{SETTING} is not an Apprise URL, such as ntfys://ntfy.sh/TOPIC.")
    return notifier

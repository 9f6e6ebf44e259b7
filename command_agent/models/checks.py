"""Whether the configured models answer, for `doctor`."""

from collections.abc import Callable
from functools import partial

from command_agent.core.errors import AgentError, Invalid
from command_agent.core.secrets import Secrets
from command_agent.core.settings import Settings
from command_agent.models.access import NO_MODEL, ModelAccess
from command_agent.models.embeddings import configured_embeddings
from command_agent.models.providers import FILL_MODEL, MODEL, REPLY_MODE
from command_agent.models.replies import read_object, schema_error

_QUESTION = 'Reply with the JSON object {"ready": true}.'
_ANSWER = {
    "type": "object",
    "properties": {"ready": {"type": "boolean"}},
    "required": ["ready"],
    "additionalProperties": False,
}


def check_model(settings: Settings) -> list[tuple[bool, str]]:
    """Makes one tiny call of each model that is set. Having none is no fault."""
    lines = [] if settings.get(MODEL) else [(True, f"The built-in planner is in use. {NO_MODEL}")]
    for role, setting in (("Model", MODEL), ("Fill model", FILL_MODEL)):
        if name := settings.get(setting):
            lines.append(_check(f"{role} {name}", partial(_ask, name, settings)))
    if embeddings := configured_embeddings(settings):
        name, embed = embeddings
        lines.append(_check(f"Embeddings {name}", lambda: embed(["ready"])))
    return lines


def _check(label: str, attempt: Callable[[], object]) -> tuple[bool, str]:
    try:
        attempt()
    except AgentError as error:
        return False, f"{label}: {error}"
    return True, f"{label}: answers."


def _ask(name: str, settings: Settings) -> None:
    access = ModelAccess(settings, name, secrets=Secrets(settings), tell=lambda event: None)
    text = access.converse([("user", _QUESTION)], _ANSWER)
    try:
        fault = schema_error(read_object(text), _ANSWER)
    except Invalid as error:
        fault = str(error)
    if fault:
        raise Invalid(f"It answers, but not as asked ({fault}). Try another {REPLY_MODE}, or another model.")

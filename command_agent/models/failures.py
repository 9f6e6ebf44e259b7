"""One line for each way that a call of a model can fail: the cause, then the remedy."""

import re
from typing import Any

from command_agent.core.secrets import Secrets
from command_agent.core.settings import Settings
from command_agent.models.providers import MAX_TOKENS, REPLY_MODE, TIMEOUT, Connection

_LONGEST_QUOTE = 240
_CUT_OFF = f"stopped before its reply was complete. Raise {MAX_TOKENS} or the server's context size."
_FILTERED = "withheld its reply because of a content filter. Reword the request, or use another model."


def explain_error(error: Exception, connection: Connection, settings: Settings, secrets: Secrets) -> str:
    kind, status = " ".join(base.__name__ for base in type(error).__mro__), getattr(error, "status_code", 0)
    said = f"{error} {getattr(error, 'code', '')}".lower()
    url = connection.provider.url_name if connection.provider else "its URL"
    host = re.sub(r"^\w+://([^/]*@)?|/.*", "", connection.url or "") or "its server"
    quoted = one_line(secrets.mask(_server_message(error)))
    causes = [
        ("LengthFinish" in kind, _CUT_OFF),
        ("ContentFilter" in kind or "content_filter" in said, _FILTERED),
        ("Timeout" in kind, f"did not answer in time. Try again, or raise {TIMEOUT} (in seconds)."),
        ("Connect" in kind, f"cannot be reached at {host}. Check that the server is up, and check {url}."),
        (
            status == 401 or "Authentication" in kind or (status == 400 and "api key" in said),
            f"did not accept the key. {_key_remedy(connection, settings)}",
        ),
        (
            status == 402 or "insufficient_quota" in said or "credit balance" in said,
            "has no quota left. Add credit with the provider, or use another model.",
        ),
        (status == 429, f"is over its rate limit or quota ({quoted}). Wait a while and try again."),
        (status == 403, f"is not open to this key ({quoted}). Check the key's permissions."),
        (status == 404, f"was not found at {host} ({quoted}). Check the model's name, and {url}."),
        (
            "ContextOverflow" in kind or "context size" in said or "context length" in said,
            "was given more than fits its context. Give it less, or use a model with a larger context.",
        ),
        (
            status in (400, 422)
            and any(word in said for word in ("response_format", "schema", "json_object")),
            f"does not take this reply format ({quoted}). Set {REPLY_MODE} to json_object or text.",
        ),
        (status in (400, 422), f"rejected the request ({quoted}). Check the model's options."),
        (isinstance(status, int) and status >= 500, f"has a server fault ({quoted}). Try again later."),
    ]
    unknown = f"sent a reply that cannot be read ({quoted}). Check that {url} names a compatible API."
    return f"The model {connection.name} {next((text for found, text in causes if found), unknown)}"


def explain_reply(reply: Any, connection: Connection) -> str | None:
    """What is wrong with a reply that arrived, if anything."""
    facts = reply.response_metadata
    ending = str(facts.get("finish_reason") or facts.get("stop_reason") or facts.get("done_reason")).lower()
    refusal = reply.additional_kwargs.get("refusal")
    causes = [
        (refusal, f"refused ({one_line(str(refusal))}). Reword the request, or use another model."),
        (ending in ("length", "max_tokens"), _CUT_OFF),
        (ending in ("content_filter", "safety", "refusal"), _FILTERED),
        # LangChain drops the text of a refusal that is streamed.
        (not reply.text.strip(), "sent an empty reply, or refused. Try again, or use another model."),
    ]
    return next((f"The model {connection.name} {text}" for found, text in causes if found), None)


def one_line(text: str) -> str:
    line = " ".join("".join(c if c.isprintable() else " " for c in text[: 4 * _LONGEST_QUOTE]).split())
    return f"{line[:_LONGEST_QUOTE]}…" if len(line) > _LONGEST_QUOTE else line.rstrip(".")


def _server_message(error: Exception) -> str:
    body = getattr(error, "body", None)
    # Gemini wraps its error in a list.
    body = body[0] if isinstance(body, list) and body else body
    body = body.get("error", body) if isinstance(body, dict) else body
    return str((body.get("message") if isinstance(body, dict) else body) or error)


def _key_remedy(connection: Connection, settings: Settings) -> str:
    if (provider := connection.provider) is None:
        return "Check the provider's key."
    if settings.from_folder(provider.url_name):
        return f"{provider.url_name} comes from this folder's .env, so {provider.key_name} must be there too."
    return f"Check {provider.key_name}."

"""One line for each way that a call of a model can fail: the cause, then the remedy."""

import re
from typing import Any

from command_agent.core.patterns import lazy_compile
from command_agent.core.secrets import Secrets
from command_agent.core.settings import Settings
from command_agent.models.providers import MAX_TOKENS, REPLY_MODE, TIMEOUT, Connection

BROKEN_OFF = "the stream ended with no finish reason"

_COMPLETE = ("", "stop", "end_turn", "stop_sequence", "eos", "eos_token", "complete")
# Tokenizers do not join words, numbers of three digits, or the punctuation between them.
_AT_LEAST_ONE_TOKEN = lazy_compile(r"[\u3040-\ud7af]{1,3}|[^\W\d_]{1,24}|\d{1,3}|[^\w\s]+(?!\w)")
_SMALLEST_CUT = 1000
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


def explain_reply(reply: Any, connection: Connection, prompt: str, answer: str) -> str | None:
    """What is wrong with a reply that arrived, if anything. `answer` is its text without its thinking."""
    ending, refusal = finish_reason(reply), reply.additional_kwargs.get("refusal")
    read = (reply.usage_metadata or {}).get("input_tokens", 0)
    causes = [
        (refusal, f"refused ({one_line(str(refusal))}). Reword the request, or use another model."),
        (ending in ("length", "max_tokens"), _CUT_OFF),
        (ending in ("content_filter", "safety", "refusal"), _FILTERED),
        (ending not in _COMPLETE, f"broke off its reply ({one_line(ending)}). Try again."),
        (
            _was_cut(prompt, read, connection),
            f"read only {read:,} tokens of a longer prompt. Raise the server's context size "
            "(for Ollama, OLLAMA_CONTEXT_LENGTH), or give it less.",
        ),
        # LangChain drops the text of a refusal that is streamed.
        (not answer.strip(), "sent an empty reply, or refused. Try again, or use another model."),
    ]
    return next((f"The model {connection.name} {text}" for found, text in causes if found), None)


def finish_reason(reply: Any) -> str:
    """Why the model stopped, in lower case; empty if the reply does not say."""
    keys = ("finish_reason", "stop_reason", "done_reason", "normalized_finish_reason")
    return str(next(filter(None, map(reply.response_metadata.get, keys)), "")).lower()


def _was_cut(prompt: str, read: int, connection: Connection) -> bool:
    """Whether the server dropped part of the prompt, as Ollama does without an error.

    It cuts a prompt to the size of its context or to half of that, and reports the tokens that were left.
    """
    if read < _SMALLEST_CUT:
        return False
    is_local = connection.provider is not None and not connection.provider.needs_key
    if is_local and read.bit_count() == 1:
        return True
    at_context_size = (read + 8) % 1024 <= 16
    return (is_local or at_context_size) and read < 0.9 * len(_AT_LEAST_ONE_TOKEN.findall(prompt))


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

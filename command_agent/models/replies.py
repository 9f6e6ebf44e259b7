"""Reading a model's reply: its answer without its thinking, and the JSON in it."""

import json
from typing import Any, NoReturn

from command_agent.core.errors import Invalid
from command_agent.core.schemas import first_error
from command_agent.core.values import Json
from command_agent.models.failures import one_line

_OPEN, _CLOSE = "<think>", "</think>"


def without_thinking(text: str, prompt: str = _CLOSE) -> str:
    """The text after a reasoning model's `<think>` block; nothing, if that block never ends.

    Some chat templates write the opening tag themselves, so a closing tag is enough, unless the prompt
    holds one that the model may be quoting.
    """
    if text.lstrip().startswith(_OPEN):
        return text.partition(_CLOSE)[2].lstrip()
    if _CLOSE in prompt or _CLOSE not in text:
        return text
    start, _, answer = text.partition(_CLOSE)
    return (start.partition(_OPEN)[0] if _OPEN in start else "") + answer.lstrip()


class AnswerFilter:
    """Lets the pieces of a streamed reply through, except for a `<think>` block at its start."""

    def __init__(self) -> None:
        self._held: str | None = ""

    def feed(self, piece: str) -> str:
        if self._held is None:
            return piece
        self._held += piece
        if _OPEN.startswith(self._held.lstrip()) or not (answer := without_thinking(self._held)):
            return ""
        self._held = None
        return answer


def read_object(text: str) -> Json:
    """The one object in a text. Unconstrained models put their thinking, a fence or a sentence around it."""
    text = without_thinking(text)
    start, end = text.find("{"), text.rfind("}")
    if not 0 <= start < end:
        raise Invalid("it holds no complete JSON object")
    try:
        found: Json = json.loads(text[start : end + 1], parse_constant=_refuse, strict=False)
    except (ValueError, RecursionError) as error:
        raise Invalid(f"it is not valid JSON: {error}") from None
    return found


def schema_error(value: Any, schema: Json) -> str | None:
    """Where and how a value breaks a schema, in one line."""
    if (fault := first_error(value, schema)) is None:
        return None
    message = one_line(fault.message.replace(repr(fault.instance), repr(fault.instance)[:80]))
    return f"{'.'.join(map(str, fault.absolute_path))}: {message}".removeprefix(": ")


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not a number")

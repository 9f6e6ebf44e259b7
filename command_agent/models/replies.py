"""Reading the JSON in a model's reply."""

import json
import re
from typing import Any, NoReturn

from command_agent.core.errors import Invalid
from command_agent.core.schemas import first_error
from command_agent.core.values import Json
from command_agent.models.failures import one_line

_THINKING = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)


def read_object(text: str) -> Json:
    """The one object in a text. Unconstrained models put their thinking, a fence or a sentence around it."""
    text = _THINKING.sub("", text)
    start, end = text.find("{"), text.rfind("}")
    if not 0 <= start < end:
        raise Invalid("it holds no complete JSON object")
    try:
        found: Json = json.loads(text[start : end + 1], parse_constant=_refuse, strict=False)
    except (ValueError, RecursionError) as error:
        raise Invalid(f"it is not valid JSON: {error}") from None
    return found


def misfit(value: Any, schema: Json) -> str | None:
    """Where and how a value breaks a schema, in one line."""
    if (fault := first_error(value, schema)) is None:
        return None
    message = one_line(fault.message.replace(repr(fault.instance), repr(fault.instance)[:80]))
    return f"{'.'.join(map(str, fault.absolute_path))}: {message}".removeprefix(": ")


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not a number")

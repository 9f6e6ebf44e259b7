"""From words to the value that a schema's `format` asks for, in the form that its `x-as` names.

Recall's kinds and the binding of arguments both read through here, so they cannot disagree.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

from command_agent.core.dates import day_readings, period_readings
from command_agent.core.times import SECONDS_IN, iso_duration, moment_readings, parse_duration, time_readings
from command_agent.core.values import Json, as_decimal, as_json_number, as_text

MAX_LENGTH = 320
EXAMPLES = {
    "time": "15:00, or like '3 pm'",
    "date-time": "2024-03-01T15:00, or like 'tomorrow at 3 pm'",
    "duration": "'90 minutes'",
    "period": "'last week', 'May 2024' or '2024-03-01 to 2024-03-15'",
    "email": "ada@example.com",
}

_EMAIL = r"[^\s@<>,;:\"]+@[^\s@<>,;]+\.\w+"
_BOOLEANS = {"true": ["yes", "on"], "false": ["no", "off"]}


def readings(text: str, schema: Json, today: date) -> list[Any]:
    """Each value that the whole text may mean, the likeliest first."""
    if len(text) <= MAX_LENGTH:
        with suppress(ValueError, OverflowError):  # a year out of range, or a faulty `x-as`
            return READERS[schema["format"]](text.strip(), schema, today)
    return []


def is_converted(text: str, schema: Json) -> bool:
    """Whether the text has the schema's form already. Values are converted again at each hand-over."""
    form = schema.get("x-as")
    if schema["format"] == "duration":
        return as_decimal(text) is not None if form else bool(re.fullmatch(r"-?P[\d.TYMWDHS]+", text))
    with suppress(ValueError, re.error):
        if form:
            return datetime.strptime(text, form).strftime(form) == text
        if schema["format"] == "date-time":
            return bool(datetime.fromisoformat(text))
        if schema["format"] == "time" and re.match(r"\d\d:\d\d(:|Z|[-+])", text):
            return bool(time.fromisoformat(text))
    return False


def choices_named(text: str, schema: Json) -> list[Any]:
    """The values of an `enum`, or true and false, that these words name: by `x-words`, or by themselves."""
    values = schema.get("enum") or (True, False)
    words = {as_text(key): said for key, said in schema.get("x-words", {}).items()}

    def names(value: Any) -> list[str]:
        own = as_text(value)
        return [own, *words.get(own, ()), *(_BOOLEANS[own] if isinstance(value, bool) else ())]

    exact = [value for value in values if value is not None and as_text(value) == text]
    return exact or [v for v in values if v is not None and _spoken(text) in map(_spoken, names(v))]


def _spoken(name: str) -> str:
    return " ".join(re.sub(r"(?<=[^\W_])[-_](?=\w)", " ", name.casefold()).split())


def _days(text: str, schema: Json, today: date) -> list[Any]:
    return [_written(day, schema) for day in day_readings(text, today)]


def _times(text: str, schema: Json, today: date) -> list[Any]:
    return [_written(clock, schema) for clock in time_readings(text)]


def _moments(text: str, schema: Json, today: date) -> list[Any]:
    """Words mean local time."""
    if re.match(r"\d{4}-\d\d-\d\d[T ]\d\d:", text):
        with suppress(ValueError):
            moment = datetime.fromisoformat(text)
            return [_written(moment.astimezone(), schema) if "x-as" in schema else text]
    return [_written(moment.astimezone(), schema) for moment in moment_readings(text, today)]


def _durations(text: str, schema: Json, today: date) -> list[Any]:
    if (length := parse_duration(text)) is None:
        return []
    if "x-as" not in schema:
        return [iso_duration(length)]
    if not (unit := SECONDS_IN.get(schema["x-as"])):
        return []
    count = as_json_number(Decimal(str(length.total_seconds())) / unit)
    if schema.get("type") == "integer" and not isinstance(count, int):
        return []
    return [as_text(count) if schema.get("type") == "string" else count]


def _periods(text: str, schema: Json, today: date) -> list[Any]:
    """As text, a period is its own words, or the one thing that all its days share: `%Y-%m` for a month."""
    found = [(_written(start, schema), _written(end, schema)) for start, end in period_readings(text, today)]
    if schema.get("type") != "string":
        return [{"start": start, "end": end} for start, end in found]
    if "x-as" not in schema:
        return [text] if found else []
    whole = [start for start, end in period_readings(text, today) if _fills(start, end, schema)]
    return list(dict.fromkeys(_written(start, schema) for start in whole))


def _fills(start: date, end: date, schema: Json) -> bool:
    """Whether the period is all the days that are written alike. Last week is not last month."""
    day = date.resolution
    before, first, last, after = (_written(own, schema) for own in (start - day, start, end, end + day))
    return before != first == last != after


def _emails(text: str, schema: Json, today: date) -> list[Any]:
    found = re.fullmatch(rf"(?:mailto:)?({_EMAIL})|[^@<>]*<({_EMAIL})>", text)
    return [found[1] or found[2]] if found else []


def _written(value: date | time, schema: Json) -> str:
    return value.strftime(schema["x-as"]) if "x-as" in schema else value.isoformat()


READERS: dict[str, Callable[[str, Json, date], list[Any]]] = {
    "date": _days,
    "time": _times,
    "date-time": _moments,
    "duration": _durations,
    "period": _periods,
    "email": _emails,
}

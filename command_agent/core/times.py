"""Times of day, moments and durations as people say them.

Words can have two readings, as "3" has. So these functions return every reading, the likeliest first.
"""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta

from command_agent.core.dates import day_readings
from command_agent.core.numbers import read_number
from command_agent.core.patterns import lazy_compile

SECONDS_IN = {"seconds": 1, "minutes": 60, "hours": 3600, "days": 86_400, "weeks": 604_800}

_UNITS = {
    spelling: seconds for name, seconds in SECONDS_IN.items() for spelling in (name, name[:-1], name[0])
}
_UNITS |= {"sec": 1, "secs": 1, "min": 60, "mins": 60, "hr": 3600, "hrs": 3600, "fortnight": 1_209_600}
_FRACTIONS = {"a": 1, "an": 1, "half": 0.5, "quarter": 0.25, "three quarters": 0.75}
_AMOUNT = lazy_compile(rf"(?:, ?| and | )?(.*?) ?(?<![a-z])({'|'.join(_UNITS)})(?![a-z])( and a half$)?")
_ISO_DURATION = lazy_compile(r"p(?:(\d+)w)?(?:(\d+)d)?(?:t(?:(\d+)h)?(?:(\d+)m)?(?:(\d+(?:\.\d+)?)s)?)?")

_CLOCK = lazy_compile(
    r"""(?:(?P<by>half|(?:a\ )?quarter|\w+)\ (?P<side>past|to)\ )?
    (?P<hour>\d\d?|[a-z]+)(?:(?P<mark>[:.])(?P<minute>\d\d)(?::(?P<second>\d\d))?)?(?:\ o['’]?clock)?
    (?:\ ?(?P<am>a\.?m\.?|in\ the\ morning)|\ ?(?P<pm>p\.?m\.?|in\ the\ (?:afternoon|evening)))?""",
    re.VERBOSE,
)
_NAMED_TIMES = {"noon": time(12), "12 noon": time(12), "midday": time(12), "midnight": time(0)}
_MINUTES_BY = {"half": 30, "quarter": 15, "a quarter": 15}
_EARLIEST_GUESS = 7  # "At 3" is guessed to be in the afternoon, and "at 9" in the morning.


def time_readings(text: str) -> list[time]:
    """An hour up to 12 is on the 24-hour clock only if it is written with two digits and minutes."""
    words = " ".join(text.lower().split()).removeprefix("at ")
    if words in _NAMED_TIMES:
        return [_NAMED_TIMES[words]]
    if not (found := _CLOCK.fullmatch(words)):
        return []
    hour, half_day = read_number(found["hour"]), found["am"] or found["pm"]
    by = _MINUTES_BY.get(found["by"]) or read_number(found["by"] or "0")
    # "5 to 6" is a range as often as a time, and "3.30" a number.
    unclear = (found["side"] == "to" and found["by"].isdigit()) or (found["mark"] == "." and not half_day)
    if not isinstance(hour, int) or not isinstance(by, int) or by > 30 or unclear or (by and found["minute"]):
        return []
    if half_day:
        hours = [hour % 12 + 12 * bool(found["pm"])] if 1 <= hour <= 12 else []
    elif not 1 <= hour <= 12 or (found["minute"] and len(found["hour"]) == 2):
        hours = [hour]
    else:
        hours = sorted([hour % 12, hour % 12 + 12], key=lambda own: own < _EARLIEST_GUESS)
    shift = timedelta(minutes=-by if found["side"] == "to" else by)
    with suppress(ValueError):
        clock = (
            datetime(2000, 1, 2, own, int(found["minute"] or 0), int(found["second"] or 0)) for own in hours
        )
        return [(moment + shift).time() for moment in clock]
    return []


def moment_readings(text: str, today: date) -> list[datetime]:
    """A day and a time, in either order: "tomorrow at 3pm", "09:30 on 5 March"."""
    words = text.lower().split()
    moments = []
    for cut in range(1, len(words)):
        first, second = " ".join(words[:cut]).rstrip(","), " ".join(words[cut:])
        for day, clock in ((first, second), (second, first)):
            # Without "at", the 15 of "5 March 15" is a year as likely as an hour.
            times = [] if clock.isdigit() and not second.startswith("on ") else time_readings(clock)
            days = day_readings(day.removeprefix("on "), today) if times else []
            days += [own + timedelta(1) for own in days if "midnight" in clock]  # at its start, or its end
            moments += [datetime.combine(own, at) for own in days for at in times]
    return list(dict.fromkeys(moments))


def parse_duration(text: str) -> timedelta | None:
    """Such as "1.5 hours", "half an hour", "1h30m" or "PT90M". Months and years have no fixed length."""
    words = re.sub(r"(?<=\w)-(?=[a-z])", " ", " ".join(text.lower().split()))
    total: float = 0
    if (iso := _ISO_DURATION.fullmatch(words)) and any(iso.groups()):
        total = sum(
            float(n or 0) * unit for n, unit in zip(iso.groups(), reversed(SECONDS_IN.values()), strict=True)
        )
        words = ""
    elif words in ("week", "fortnight"):  # as in "the past week"
        words = f"1 {words}"
    elif not words or words in _UNITS:
        return None
    larger = float("inf")
    while words:
        found = _AMOUNT.match(words)
        if not found or not found[1] or (count := _count(found[1])) is None or _UNITS[found[2]] >= larger:
            return None
        larger = _UNITS[found[2]]
        total += (count + 0.5 * bool(found[3])) * larger
        words = words[found.end() :]
    return timedelta(seconds=total) if total < timedelta.max.total_seconds() / 2 else None


def iso_duration(length: timedelta) -> str:
    minutes, seconds = divmod(length.seconds, 60)
    parts = (minutes // 60, "H"), (minutes % 60, "M"), (seconds + length.microseconds / 1e6, "S")
    clock = "".join(f"{count:g}{unit}" for count, unit in parts if count)
    return (
        "P"
        + (f"{length.days}D" if length.days else "")
        + (f"T{clock or '0S'}" if clock or not length else "")
    )


def _count(words: str) -> float | None:
    words = re.sub(r"^a (?=half|quarter)|(?: of)? an?$", "", words)
    whole = words.removesuffix(" and a half")
    count = _FRACTIONS.get(whole) or (read_number(whole) if whole[:1].isalnum() else None)
    return None if count is None else count + 0.5 * (whole != words)

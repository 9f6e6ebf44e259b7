"""When a schedule fires: cron expressions, and words such as "every Monday at 7"."""

import calendar
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

from command_agent.core.dates import EVERY_PERIOD
from command_agent.core.errors import Invalid

EXAMPLES = '"every Monday at 7", "weekdays at 17:30", "every 15 minutes", "on the 1st of every month at 6am"'

# By cron's numbers, in which Sunday is 0.
_DAYS = {name.lower(): str((number + 1) % 7) for number, name in enumerate(calendar.day_name)}
_DAYS |= {name[:3]: number for name, number in _DAYS.items()} | {"weekday": "1-5", "weekend": "0,6"}
_INTERVAL = re.compile(r"hourly|(?:every|each) (?:(\d+) )?(minute|hour)s?")
_TIME = re.compile(r"\bat (?:(noon|midnight)|(\d{1,2})(?:[:.](\d\d))? ?(am|pm)?)(?!\S)")
_DAY_OF_MONTH = re.compile(
    r"(?:on )?(?:the )?(\d{1,2}|first)(?:st|nd|rd|th)?(?: day)? of (?:every|each|the) month"
)
_MAX_WORDS = 12
# "daily" and "Mondays" must stand alone, which they do not in daily.csv or "weekly sales".
_RECURRING = re.compile(
    rf"{EVERY_PERIOD}|(?:hourly|daily|nightly|weekly|monthly|yearly|(?:on )?(?:{'|'.join(_DAYS)})s)"
    rf"(?:\.?$| (?:on|at|and|{'|'.join(_DAYS)})s?\b)"
)


def check_cron(expression: str) -> str:
    """The expression with single spaces. It goes into the crontab, so nothing but five fields passes."""
    from cronsim import CronSim, CronSimError

    fields = expression.split()
    try:
        # cronsim also knows seconds, `L` and `#`, which cron does not.
        if len(fields) != 5 or not all(re.fullmatch(r"(?i)(?:[\d*,/-]|[a-z]{3})+", f) for f in fields):
            raise CronSimError("It needs five fields: minute, hour, day, month and weekday")
        if next(CronSim(" ".join(fields), datetime.now()), None) is None:
            raise CronSimError("It names no real day")
    except CronSimError as error:
        raise Invalid(f"{expression!r} is not a cron expression. {error}. Example: '0 7 * * 1'.") from None
    return " ".join(fields)


def times_after(cron: str, start: datetime) -> Iterator[datetime]:
    """By the local clock, as cron goes."""
    from cronsim import CronSim

    return (time.astimezone() for time in CronSim(cron, start.astimezone().replace(tzinfo=None)))


def is_recurring(words: str) -> bool:
    """Whether the words are meant as a schedule, even one that `cron_from_words` refuses with a reason."""
    text = " ".join(_TIME.sub("", words.lower().replace(",", " "), count=1).split())
    return bool(_RECURRING.match(text) or _DAY_OF_MONTH.match(text))


def schedule_in(request: str) -> str | None:
    """The words of a whole schedule with which a request starts or ends."""
    words = request.split()
    for count in range(min(len(words), _MAX_WORDS), 0, -1):
        for part in map(" ".join, (words[-count:], words[:count])):
            with suppress(Invalid):
                if is_recurring(part) and cron_from_words(part):
                    return part.strip(",.")
    return None


def cron_from_words(words: str) -> str:
    """Every word must be placed, so that "every other Monday" is refused rather than run weekly."""
    text = " ".join(words.lower().replace(",", " ").rstrip(". ").split())
    if interval := _INTERVAL.fullmatch(text):
        return _every(int(interval[1] or 1), interval[2] or "hour")
    time = _TIME.search(text)
    days = _days(" ".join(_TIME.sub("", text, count=1).split()))
    if days is None:
        raise Invalid(f"Cannot tell when {words!r} is. Say it like {EXAMPLES}, or give a cron expression.")
    if time is None:
        raise Invalid(f'Say at what time, as in "{words} at 7:00".')
    return check_cron(f"{_minute_and_hour(time)} {days}")


def _every(count: int, unit: str) -> str:
    whole = 60 if unit == "minute" else 24
    if not count or whole % count:
        raise Invalid(f"cron cannot keep a step of {count} {unit}s. Choose one that divides {whole}.")
    step = "*" if count == 1 else "0" if count == whole else f"*/{count}"
    return f"{step} * * * *" if unit == "minute" else f"0 {step} * * *"


def _minute_and_hour(time: re.Match[str]) -> str:
    """A bare hour is on the 24-hour clock. The next times are shown before anything is added."""
    if time[1]:
        return "0 12" if time[1] == "noon" else "0 0"
    hour, minute = int(time[2]), int(time[3] or 0)
    if minute > 59 or hour > (12 if time[4] else 23):
        raise Invalid(f"{time[0]!r} is not a time of day.")
    return f"{minute} {hour % 12 + 12 * (time[4] == 'pm') if time[4] else hour}"


def _days(text: str) -> str | None:
    """The day, month and weekday fields."""
    if text in ("daily", "every day", "each day"):
        return "* * *"
    if monthly := _DAY_OF_MONTH.fullmatch(text):
        day = 1 if monthly[1] == "first" else int(monthly[1])
        if day > 28:
            raise Invalid(f"Not every month has a day {day}, and cron would skip those. Choose 1 to 28.")
        return f"{day} * *"
    names = re.sub(r"^(?:every|each|on) ", "", text).replace(" and ", " ").split()
    numbers = [_DAYS.get(name) or _DAYS.get(name.removesuffix("s")) for name in names]
    return f"* * {','.join(dict.fromkeys(map(str, numbers)))}" if numbers and all(numbers) else None

"""Dates and periods as people say them."""

import re
from datetime import date, datetime, timedelta
from typing import Literal

DateOrder = Literal["day first", "month first"]

MAX_LENGTH = 64

_WEEKDAY_NAMES = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_WEEKDAYS = {spelling: n for n, name in enumerate(_WEEKDAY_NAMES) for spelling in (name, name[:3])}
_COUNT_WORDS = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen"
_COUNTS = {word: n for n, word in enumerate(_COUNT_WORDS.split(), 1)}
_COUNTS |= {"a": 1, "an": 1, "fifteen": 15, "twenty": 20, "thirty": 30, "sixty": 60, "ninety": 90}
_NAMED_DAYS = {
    "today": 0,
    "yesterday": -1,
    "tomorrow": 1,
    "day before yesterday": -2,
    "day after tomorrow": 2,
}
_STEPS = {"last": -1, "previous": -1, "this": 0, "next": 1}
_DAYS_IN = {"day": 1, "week": 7, "fortnight": 14}
_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}

_UNIT = r"(?P<unit>day|week|fortnight|month|quarter|year)s?"
_AMOUNT = rf"(?P<count>[0-9]{{1,5}}|{'|'.join(_COUNTS)}) {_UNIT}"
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_DAY = r"(?:[0-2]?\d|3[01])(?:st|nd|rd|th|\.)?"
_WEEKDAY = rf"(?:(?:{'|'.join(_WEEKDAYS)})\.?,? )?"
_TIME = r"(?:(?:,? |t| at )\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?)?"
_ZONE = r"(:\d\d(?:\.\d+)?(?: ?[ap]m)?) ?(?:z|utc|gmt|[-+]\d\d:?\d\d)$"
_VERSION = r"(\d\.\d\d?|\d\d\.\d)\.\d\d"
_YEAR = r"(?:\d{4}|\d\d)"
_DAY_AND_MONTH = rf"(?:{_DAY}(?: of |[-/ ])?{_MONTH}|{_MONTH}[-/ ]{_DAY})"

# dateutil finds a date in almost anything ("12", "may"), so only text of these shapes is handed to it.
_NUMERIC = rf"{_WEEKDAY}(?P<a>\d\d?)(?P<mark>[-/.]) ?(?P<b>\d\d?)(?P=mark) ?{_YEAR}{_TIME}"
_YEAR_FIRST = rf"\d{{4}}[-/.](?:\d\d?|{_MONTH})[-/.]\d\d?"
_SPELLED = rf"{_DAY_AND_MONTH}(?:,? |[-/,]|(?<=[a-z])(?=\d{{4}})){_YEAR}"
_CLEAR = rf"{_WEEKDAY}(?:{_YEAR_FIRST}|{_SPELLED}){_TIME}"

# A time that comes round, as in "every other Monday".
EVERY_PERIOD = (
    rf"(?:every|each) (?:\w+ )?(?:{'|'.join(_WEEKDAYS)}|weekday|weekend"
    r"|minute|hour|day|week|month|year|morning|evening|night)s?\b"
)


def parse_date(text: str, today: date) -> date | None:
    """The one day that the whole text names, or None when it names none or is ambiguous."""
    if len(text) > MAX_LENGTH:
        return None
    words = _words(text)
    try:
        if day := _relative_day(words, today):
            return day
    except (ValueError, OverflowError):
        return None
    if lacks_year(words):
        words += f" {today.year}"
    days = {moment.date() for moment in date_readings(words).values()}
    return days.pop() if len(days) == 1 else None


def day_readings(text: str, today: date) -> list[date]:
    """Each day that the text may name, the likeliest first. Stricter than `parse_date` about weekdays."""
    words = _words(text)
    if (weekday := _WEEKDAYS.get(words)) is not None:
        coming = today + timedelta((weekday - today.weekday()) % 7 or 7)
        return [coming, coming - timedelta(7)]
    if (day := parse_date(text, today)) is None:
        return list(dict.fromkeys(moment.date() for moment in date_readings(words).values()))
    # On a Tuesday, "next Friday" is this week's to some people and next week's to others.
    is_next = words.startswith("next ") and words[5:] in _WEEKDAYS
    return [day + timedelta(7), day] if is_next and day.weekday() > today.weekday() else [day]


def period_readings(text: str, today: date) -> list[tuple[date, date]]:
    """Each period that the text may name, the likeliest first. Both ends are inside it."""
    words = _words(text)
    if re.fullmatch(_MONTH, words):  # One that has not begun may be last year's.
        this, last = (_calendar_period(f"{words} {year}", today) for year in (today.year, today.year - 1))
        return [period for period in ([this] if this and this[0] <= today else [last, this]) if period]
    if days := day_readings(words, today):
        return [(day, day) for day in days]
    if words.startswith("since "):
        return [(start, today) for start, _ in period_readings(words[6:], today) if start <= today]
    if ends := re.fullmatch(r"between (.+?) and (.+)", words) or re.fullmatch(
        r"(?:from )?(.+?) to (.+)", words
    ):
        starts, finishes = (period_readings(end, today) for end in ends.groups())
        return [(start, end) for start, _ in starts for _, end in finishes if start <= end]
    return [period] if (period := parse_period(words, today)) else []


def lacks_year(text: str) -> bool:
    """Whether the text is a day such as "March 5", which `parse_date` takes to be in this year."""
    return _has_date_parts(text) and bool(re.fullmatch(_WEEKDAY + _DAY_AND_MONTH, _words(text)))


def date_readings(text: str) -> dict[DateOrder, datetime]:
    """What a written-out date means in each order that it can be read in. Time zones are ignored."""
    if len(text) > MAX_LENGTH or not _has_date_parts(text):
        return {}
    orders: list[DateOrder] = ["day first", "month first"]
    if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
        return dict.fromkeys(orders, day) if (day := _parse(text, False)) else {}
    words = re.sub(_ZONE, r"\1", _words(text))
    if re.fullmatch(_VERSION, words):
        return {}
    if numeric := re.fullmatch(_NUMERIC, words):
        months = {"day first": int(numeric["b"]), "month first": int(numeric["a"])}
        words = words.replace(". ", ".")
        readings = {order: _parse(words, order == "day first") for order in orders if months[order] <= 12}
        return {
            order: moment for order, moment in readings.items() if moment and moment.month == months[order]
        }
    moment = _parse(words, False) if re.fullmatch(_CLEAR, words) else None
    return dict.fromkeys(orders, moment) if moment else {}


def parse_period(text: str, today: date) -> tuple[date, date] | None:
    """The first and last day of the period that the whole text names. Weeks start on Monday."""
    if day := parse_date(text, today):
        return day, day
    try:
        return _period(_words(text), today) if len(text) <= MAX_LENGTH else None
    except (ValueError, OverflowError):
        return None


def shifted(day: date, *, days: int = 0, months: int = 0) -> date:
    if months:
        from dateutil.relativedelta import relativedelta

        day += relativedelta(months=months)
    return day + timedelta(days)


def _has_date_parts(text: str) -> bool:
    """Whether it has a digit and something else. This spares most words and numbers the long patterns."""
    return not text.isdigit() and any(map(str.isdigit, text))


def _words(text: str) -> str:
    return " ".join(text.lower().split()).removeprefix("the ")


def _parse(words: str, day_first: bool) -> datetime | None:
    try:
        return datetime.fromisoformat(words)
    except ValueError:
        from dateutil import parser

    try:
        moment = parser.parse(words, dayfirst=day_first)
    except (ValueError, OverflowError):
        return None
    # Given an impossible month, dateutil swaps it with the day.
    year_first = re.match(r"\d{4}[-/.](\d+)", words)
    return None if year_first and int(year_first[1]) != moment.month else moment


def _moved(day: date, count: int, unit: str) -> date:
    return shifted(day, days=count * _DAYS_IN.get(unit, 0), months=count * _MONTHS_IN.get(unit, 0))


def _count(amount: re.Match[str]) -> int:
    count = amount.groupdict().get("count", "one")
    return _COUNTS.get(count) or int(count)


def _relative_day(words: str, today: date) -> date | None:
    if words in _NAMED_DAYS:
        return today + timedelta(_NAMED_DAYS[words])
    which, _, rest = words.partition(" ")
    if not rest:
        return None
    if which in _STEPS and rest in _WEEKDAYS:
        ahead = _WEEKDAYS[rest] - today.weekday()
        return today + timedelta({-1: ahead % 7 - 7, 0: ahead, 1: ahead % 7 or 7}[_STEPS[which]])
    if amount := re.fullmatch(rf"{_AMOUNT} ago", words):
        return _moved(today, -_count(amount), amount["unit"])
    if amount := re.fullmatch(rf"in {_AMOUNT}", words) or re.fullmatch(rf"{_AMOUNT} from (now|today)", words):
        return _moved(today, _count(amount), amount["unit"])
    edge = re.fullmatch(r"(start|beginning|first day|end|last day) of (?:the )?(.+)", words)
    if edge and (
        period := _period(edge[2] if edge[2] not in ("month", "year") else f"this {edge[2]}", today)
    ):
        return period[edge[1] in ("end", "last day")]
    return None


def _period(words: str, today: date) -> tuple[date, date] | None:
    if " " not in words:
        return _calendar_period(words, today)
    if whole := re.fullmatch(rf"(last|previous|this|next) (?P<unit>week|{'|'.join(_MONTHS_IN)})", words):
        unit = whole["unit"]
        return _lasting(_moved(_start_of(unit, today), _STEPS[whole[1]], unit), unit)
    if rolling := re.fullmatch(rf"(last|past|next) {_AMOUNT}", words) or re.fullmatch(
        rf"(past) {_UNIT}", words
    ):
        if not (count := _count(rolling)):
            return None
        if rolling[1] == "next":
            return today + timedelta(1), _moved(today, count, rolling["unit"])
        return _moved(today, -count, rolling["unit"]) + timedelta(1), today
    return _calendar_period(words, today)


def _calendar_period(words: str, today: date) -> tuple[date, date] | None:
    if re.fullmatch(r"\d{4}", words):
        return _lasting(date(int(words), 1, 1), "year")
    if month := re.fullmatch(r"(\d{4})-(\d\d)", words):
        return _lasting(date(int(month[1]), int(month[2]), 1), "month")
    if quarter := re.fullmatch(r"q([1-4]) (\d{4})", words):
        return _lasting(date(int(quarter[2]), 3 * int(quarter[1]) - 2, 1), "quarter")
    is_month = " " in words and re.fullmatch(rf"{_MONTH},? \d{{4}}", words)
    if is_month and (first := parse_date(f"1 {words}", today)):
        return _lasting(first, "month")
    return None


def _start_of(unit: str, day: date) -> date:
    if unit == "week":
        return day - timedelta(day.weekday())
    return day.replace(month=day.month - (day.month - 1) % _MONTHS_IN[unit], day=1)


def _lasting(start: date, unit: str) -> tuple[date, date]:
    return start, _moved(start, 1, unit) - timedelta(1)

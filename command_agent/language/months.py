"""The month that a file's name or a title carries, and the same text for another month."""

import re
from collections.abc import Iterable
from datetime import date, timedelta

from command_agent.core.dates import period_readings
from command_agent.core.patterns import lazy_compile
from command_agent.core.request import Request, Span

_NAMES = [
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
]
_YEAR, _NUMBER = r"(?:19|20)\d\d", r"0[1-9]|1[0-2]"
_MONTH = lazy_compile(
    rf"""(?<![a-z])(?P<name>{"|".join(_NAMES)}|sept|{"|".join(name[:3] for name in _NAMES)})(?![a-z])
    | (?<![a-z\d])(?P<before>{_YEAR})(?P<joint>[-_./]?)(?P<dated>{_NUMBER})(?!\d)
    | (?:(?<=[-_/])|(?<![^/])(?=\d\d[-_/.][a-z\d]*[a-z]|\d\d[-_]{_YEAR}))(?P<number>{_NUMBER})(?!\d)
    | (?<!\d)(?P<year>{_YEAR})(?!\d)""",
    re.IGNORECASE | re.VERBOSE,
)
# A day does not follow the month: there is no 30 February.
_DAY = lazy_compile(rf"\d{{8}}|\d[-_./]\d\d?[-_./]\d|(?<!\d)\d\d? (?:{'|'.join(_NAMES)})", re.IGNORECASE)


def month_of(texts: Iterable[str], *, clear: bool = False) -> int | None:
    """The one month that the texts carry. The `04` of `out-04.csv` is not `clear`: it may be any number."""
    found = [each for text in texts if not _DAY.search(text) for each in _MONTH.finditer(text)]
    months = {_number(each) for each in found if each["name"] or each["dated"]}
    months = months or {_number(each) for each in found if each["number"] and not clear}
    return months.pop() if len(months) == 1 else None


def year_of(texts: Iterable[str]) -> int | None:
    years = {each["before"] or each["year"] for text in texts for each in _MONTH.finditer(text)} - {None}
    return int(years.pop()) if len(years) == 1 else None


def moved(text: str, old: int, new: int, year: int | None) -> str | None:
    """The text for the month `new`, and the `year` if given. None unless it carries the month `old`."""
    numbers = [each for each in _MONTH.finditer(text) if each["number"] and _number(each) == old]
    is_clear = month_of([text], clear=True) == old
    if _DAY.search(text) or not (is_clear or len(numbers) == 1):
        return None

    def respell(found: re.Match[str]) -> str:
        if found["year"]:
            return str(year or found[0])
        if found["dated"]:
            return f"{year or found['before']}{found['joint']}{new:02}"
        if found["number"]:
            return f"{new:02}" if _number(found) == old else found[0]
        name = _NAMES[new - 1] if found[0].lower() in _NAMES else _NAMES[new - 1][:3]
        return name.upper() if found[0].isupper() else name.title() if found[0].istitle() else name

    return _MONTH.sub(respell, text)


def month_asked(request: Request) -> Span | None:
    """The one calendar month that the request is "for". Its value lists the first day of each reading."""
    starts = {
        after.start
        for word, after in zip(request.words, request.words[1:], strict=False)
        if word.said in ("for", "in", "of")
    }
    spans: dict[int, Span] = {}
    for stretch in (stretch for stretch in request.stretches if stretch.start in starts):
        periods = period_readings(stretch.text, request.task.now.date())
        if days := [first for first, last in periods if _is_a_month(first, last)]:
            spans[stretch.start] = Span(stretch.start, stretch.end, stretch.text, "month", days)
    return spans.popitem()[1] if len(spans) == 1 else None


def _is_a_month(first: date, last: date) -> bool:
    return first == last.replace(day=1) and (last + timedelta(1)).day == 1


def _number(found: re.Match[str]) -> int:
    if found["name"]:
        return [name[:3] for name in _NAMES].index(found["name"][:3].lower()) + 1
    return int(found["dated"] or found["number"])

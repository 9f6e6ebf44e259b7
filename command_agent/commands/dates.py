"""The `date.*` commands."""

import datetime
from pathlib import Path
from typing import TypedDict

from command_agent.core.context import Context
from command_agent.core.dates import parse_date, parse_period, shifted
from command_agent.core.errors import Failed
from command_agent.core.functions import command
from command_agent.core.kinds import Date
from command_agent.core.pack import Pack
from command_agent.core.values import Json

_day = datetime.date.fromisoformat


class Period(TypedDict):
    start: Date
    end: Date


@command(name="date.add", effect="read", pure=True)
def add(
    date: Date, days: int = 0, weeks: int = 0, months: int = 0, years: int = 0, earlier: bool = False
) -> Date:
    """The date some time later, or earlier."""
    sign = -1 if earlier else 1
    try:
        return shifted(
            _day(date), days=sign * (days + 7 * weeks), months=sign * (months + 12 * years)
        ).isoformat()
    except (ValueError, OverflowError):
        raise Failed("That date is outside the years 1 to 9999. Check the amounts.") from None


def _is_backwards(arguments: Json) -> str | None:
    """The objection to a start after the end, which in a request is more often a slip than a wish."""
    today = datetime.date.today()
    start, end = (parse_date(str(arguments.get(name)), today) for name in ("start", "end"))
    return f"{start} is after {end}. Give the earlier date first." if start and end and start > end else None


@command(name="date.difference", effect="read", pure=True, veto=_is_backwards)
def difference(start: Date, end: Date) -> int:
    """The number of days from one date to another."""
    return (_day(end) - _day(start)).days


@command(name="date.format", effect="read", pure=True)
def format_date(date: Date, format: str = "%Y-%m-%d") -> str:
    """Write a date as text.

    Args:
        format: strftime codes; %A is the weekday
    """
    return _day(date).strftime(format)


@command(name="date.range", effect="read")
def date_range(context: Context, period: str) -> Period:
    """The first and last day of a period.

    Args:
        period: Such as last week, past 30 days, March 2024
    """
    if (days := parse_period(period, context.now.date())) is None:
        raise Failed(f"{period!r} is not a clear period. Write it like 'last week' or 'March 2024'.")
    return {"start": days[0].isoformat(), "end": days[1].isoformat()}


pack = Pack(
    name="date",
    description="Calculate with dates",
    commands=[add, difference, format_date, date_range],
    phrasings=Path(__file__).with_name("phrasings") / "date.yaml",
)

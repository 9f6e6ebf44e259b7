import random
from datetime import date, timedelta

import pytest

from command_agent.core.dates import parse_date, parse_period

WEDNESDAY = date(2024, 3, 13)


@pytest.mark.parametrize(
    ("text", "day"),
    {
        "today": "2024-03-13",
        " Yesterday ": "2024-03-12",
        "the day after tomorrow": "2024-03-15",
        "last Monday": "2024-03-11",
        "last Wednesday": "2024-03-06",
        "next wed": "2024-03-20",
        "this Friday": "2024-03-15",
        "3 days ago": "2024-03-10",
        "a month ago": "2024-02-13",
        "in two weeks": "2024-03-27",
        "end of last month": "2024-02-29",
        "March 5": "2024-03-05",
        "5th of March 2023": "2023-03-05",
        "05MAR2023": "2023-03-05",
        "Tue, 5 Mar 2024 10:00 GMT": "2024-03-05",
        "2024-03-05T23:00:00.5+02:00": "2024-03-05",
        "13/02/2024": "2024-02-13",
        "2/13/24": "2024-02-13",
        "02/02/2024": "2024-02-02",
    }.items(),
)
def test_clear_dates(text, day):
    assert parse_date(text, WEDNESDAY) == date.fromisoformat(day)


@pytest.mark.parametrize(
    "text",
    ["", "01/02/2024", "Monday", "may", "12", "2024", "20240305", "1.13.10", "2024-13-01", "31/02/2024",
     "32 Mar 24", "Feb 30", "last week", "today please", "in 99999 years", "x" * 10_000],
)  # fmt: skip
def test_unclear_text_is_no_date(text):
    assert parse_date(text, WEDNESDAY) is None


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        ("last week", "2024-03-04", "2024-03-10"),
        ("last month", "2024-02-01", "2024-02-29"),
        ("this quarter", "2024-01-01", "2024-03-31"),
        ("the past week", "2024-03-07", "2024-03-13"),
        ("last 30 days", "2024-02-13", "2024-03-13"),
        ("next 2 days", "2024-03-14", "2024-03-15"),
        ("February 2023", "2023-02-01", "2023-02-28"),
        ("Q4 2023", "2023-10-01", "2023-12-31"),
        ("2023", "2023-01-01", "2023-12-31"),
    ],
)
def test_periods(text, start, end):
    assert [day.isoformat() for day in parse_period(text, WEDNESDAY)] == [start, end]


def test_a_spelled_date_is_read_back_or_declined_but_never_misread():
    chance = random.Random(1)
    for _ in range(200):
        day = date(1950, 1, 1) + timedelta(chance.randrange(40_000))
        for spelling in ("%Y-%m-%d", "%Y/%m/%d", "%d %B %Y", "%b %d, %Y", "%A, %d %b %Y", "%d-%b-%Y"):
            assert parse_date(day.strftime(spelling), WEDNESDAY) == day
        for spelling in ("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y"):
            clear = day.day > 12 or day.day == day.month
            assert parse_date(day.strftime(spelling), WEDNESDAY) == (day if clear else None)


def test_jumbled_words_never_raise():
    chance = random.Random(2)
    words = [
        "last",
        "in",
        "0",
        "31",
        "0000",
        "9999",
        "march",
        "weeks",
        "ago",
        "/",
        "-",
        ".",
        "25:61",
        "end of",
    ]
    for _ in range(3_000):
        period = parse_period(
            chance.choice(["", " "]).join(chance.choices(words, k=chance.randint(1, 5))), WEDNESDAY
        )
        assert period is None or period[0] <= period[1]


def test_date_commands(agent):
    def run(name, **arguments):
        return agent.run(name, arguments).outputs

    assert run("date.add", date="31 January 2024", months=1) == {"result": "2024-02-29"}
    assert run("date.difference", start="last Monday", end="last Monday") == {"result": 0}
    assert run("date.difference", start="2024-02-01", end="2024-03-01") == {"result": 29}
    assert run("date.format", date="2024-03-13", format="%A") == {"result": "Wednesday"}
    assert run("date.range", period="2024-02") == {"start": "2024-02-01", "end": "2024-02-29"}
    assert "years 1 to 9999" in agent.run("date.add", {"date": "today", "years": 10**9}).error
    assert "not a clear period" in agent.run("date.range", {"period": "soon"}).error

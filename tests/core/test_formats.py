import random
from datetime import date, datetime, timedelta

import pytest

from command_agent.core.errors import Invalid
from command_agent.core.formats import READERS, readings
from command_agent.core.schemas import convert
from command_agent.core.times import iso_duration, parse_duration
from command_agent.language.kinds import with_words

WEDNESDAY = date(2024, 3, 13)
TIME = {"type": "string", "format": "time", "x-as": "%H:%M"}
MOMENT = {"type": "string", "format": "date-time", "x-as": "%Y-%m-%d %H:%M:%S"}
MINUTES = {"type": "integer", "format": "duration", "x-as": "minutes"}
DAY = {"type": "string", "format": "date"}
PERIOD = {"type": "object", "format": "period"}
MONTH = {"type": "string", "format": "period", "x-as": "%Y-%m"}
SIZE = {"enum": ["sz_small", "sz_large"], "x-words": {"sz_large": ["family size"]}}


@pytest.mark.parametrize(
    ("schema", "words", "value"),
    [
        (TIME, "3pm", "15:00"),
        (TIME, "12:15 a.m.", "00:15"),
        (TIME, "09:30", "09:30"),
        (TIME, "noon", "12:00"),
        (TIME, "quarter to six in the evening", "17:45"),
        ({"format": "time"}, "15:00", "15:00:00"),
        (MOMENT, "tomorrow at 3pm", "2024-03-14 15:00:00"),
        (MOMENT, "09:30 on 5 April", "2024-04-05 09:30:00"),
        (MOMENT, "December 1, 2023 at 15:00", "2023-12-01 15:00:00"),
        (MOMENT, "2023-12-01T15:00", "2023-12-01 15:00:00"),
        ({"format": "date-time"}, "2023-12-01T15:00:00Z", "2023-12-01T15:00:00Z"),
        (MINUTES, "1.5 hours", 90),
        (MINUTES, "an hour and a half", 90),
        (MINUTES, "one and a half hours", 90),
        (MINUTES, "1h30m", 90),
        (MINUTES, "2 hours and 5 minutes", 125),
        (MINUTES, "half-hour", 30),
        (MINUTES, "half an hour", 30),
        (MINUTES, "a quarter of an hour", 15),
        (MINUTES, "forty-five mins", 45),
        (MINUTES | {"type": "string"}, "30-minute", "30"),
        (MINUTES | {"x-as": "days"}, "a fortnight", 14),
        ({"format": "duration"}, "90 minutes", "PT1H30M"),
        ({"format": "duration"}, "P1M", "P1M"),
        (DAY | {"x-as": "%d/%m/%Y"}, "yesterday", "12/03/2024"),
        (PERIOD, "last week", {"start": "2024-03-04", "end": "2024-03-10"}),
        (PERIOD, "between March 1 and March 5", {"start": "2024-03-01", "end": "2024-03-05"}),
        (PERIOD, "since February", {"start": "2024-02-01", "end": "2024-03-13"}),
        (MONTH, "February", "2024-02"),
        ({"format": "email"}, "Ada Byron <ada@example.com>", "ada@example.com"),
        ({"anyOf": [TIME, {"type": "null"}]}, "4 pm", "16:00"),
        (SIZE, "Family size", "sz_large"),
        (SIZE, "sz small", "sz_small"),
        ({"type": "boolean", "x-words": {"true": ["urgent"]}}, "urgent", True),
    ],
)
def test_words_are_converted_once_and_for_all(schema, words, value):
    assert convert(words, schema, WEDNESDAY) == value
    assert convert(value, schema, WEDNESDAY) == value


@pytest.mark.parametrize(
    ("schema", "words", "likeliest"),
    [
        (TIME, "3", "15:00"),
        (TIME, "11", "11:00"),
        (TIME, "12", "12:00"),
        (TIME, "3:30", "15:30"),
        (TIME, "half past nine", "09:30"),
        (MOMENT, "tomorrow at 3", "2024-03-14 15:00:00"),
        (MOMENT, "tomorrow at midnight", "2024-03-14 00:00:00"),
        (DAY, "Friday", "2024-03-15"),
        (DAY, "next Friday", "2024-03-22"),
        (DAY, "04/05/2024", "2024-05-04"),
        (MONTH, "December", "2023-12"),
    ],
)
def test_some_words_have_two_readings(schema, words, likeliest):
    first, _ = readings(words, schema, WEDNESDAY)
    assert first == likeliest


@pytest.mark.parametrize(
    ("schema", "words"),
    [
        (TIME, "3"),
        (TIME, "25:00"),
        (TIME, "13pm"),
        (TIME, "3pm EST"),
        (MOMENT, "tomorrow"),
        (MINUTES, "a month"),
        (MINUTES, "90 seconds"),
        (MINUTES, "-5 minutes"),
        (MINUTES, "1 hour or 2 hours"),
        (MINUTES, "1-2 hours"),
        (MONTH, "last week"),
        ({"format": "email"}, "ada"),
    ],
)
def test_unclear_words_never_reach_a_tool(schema, words):
    with pytest.raises(Invalid):
        convert(words, schema, WEDNESDAY)


def test_a_moment_in_words_gets_the_local_offset():
    moment = datetime.fromisoformat(convert("tomorrow at 3pm", {"format": "date-time"}, WEDNESDAY))
    assert moment == datetime(2024, 3, 14, 15).astimezone()


def test_a_choice_gains_words_but_never_those_of_another():
    grown = with_words(SIZE, "sz_small", "for one")
    assert convert("for one", grown, WEDNESDAY) == "sz_small"
    assert with_words(grown, "sz_small", "family size") == grown


def test_durations_survive_being_written_and_no_text_raises():
    chance = random.Random(3)
    pieces = [
        "3",
        "12",
        "99999999999999",
        ":",
        ".",
        "-",
        "pm",
        "half",
        "past",
        "to",
        "at",
        "an",
        "hour",
        "h",
        "m",
        "and",
        "since",
        "May",
        "Friday",
        "9999-12-31",
        "P",
        "T",
    ]
    for _ in range(400):
        length = timedelta(seconds=chance.randrange(10 ** chance.randint(1, 7)))
        assert parse_duration(iso_duration(length)) == length
        text = chance.choice(["", " "]).join(chance.choices(pieces, k=chance.randint(0, 5)))
        assert all(isinstance(readings(text, {"format": name}, WEDNESDAY), list) for name in READERS)

"""A column's cells as dates, however the file spelled them."""

import re
from datetime import datetime, timedelta
from typing import Any

from command_agent.commands.tables.frame import Frame, cell_texts, name_cell
from command_agent.core.dates import DateOrder, date_readings
from command_agent.core.errors import Ambiguous, Failed
from command_agent.core.patterns import lazy_compile

Readings = dict[str, dict[DateOrder, datetime]]

_YEAR_FIRST = lazy_compile(r"\s*(\d{4})\s*[.年년]\s*(\d\d?)\s*[.月월]\s*(\d\d?)[.日일]?")
_CLOSING_DOT = lazy_compile(r"(?<=\d{4})\.(?=\s|$)")
_COMPACT = lazy_compile(r"\s*((?:19|20)\d\d)(\d\d)(\d\d)\s*")
_OFFSET = lazy_compile(r":\d\d(?:\.\d+)?(?: ?[ap]m)? ?(?:z|utc|gmt|([-+])(\d\d):?(\d\d))\s*$", re.IGNORECASE)


def cell_dates(text: str) -> dict[DateOrder, datetime]:
    """What a cell means as a date, also in national spellings such as 01.03.2025. and 2025. 03. 01."""
    if parts := _YEAR_FIRST.match(text):
        return date_readings("-".join(parts.groups()) + text[parts.end() :])
    return date_readings(_CLOSING_DOT.sub("", text) if "." in text else text)


def read_dates(table: Frame, column: str, compact: bool = False) -> list[datetime | None] | None:
    """Each cell's date and time as written, None for a blank one; or None if the column is not one of dates.

    With `compact`, 20250301 is a date too.
    """
    texts = cell_texts(table.cells(column))
    filled = [text for text in dict.fromkeys(texts) if text.strip()]

    def read(text: str) -> dict[DateOrder, datetime]:
        parts = _COMPACT.fullmatch(text) if compact else None
        return cell_dates("-".join(parts.groups()) if parts else text)

    sample = filled[:20]
    if 2 * sum(bool(read(text)) for text in sample) < len(sample):
        return None
    readings: Readings = {}
    for text in filled:
        readings[text] = read(text)
        if not readings[text]:
            raise not_a_date(texts, text, column)
    order = _date_order(readings, texts, column, table.assumed.get(column))
    return [readings[text][order] if text in readings else None for text in texts]


def not_a_date(texts: list[str], text: str, column: str) -> Failed:
    fix = "Correct that cell, or filter its row out first."
    if re.fullmatch(r"\d{5}(\.\d+)?", text.strip()):
        fix = "If it is a spreadsheet's number for a day, format the column as dates and save the file again."
    return Failed(f"{name_cell(texts, text, column)}, which is not a date. {fix}")


def _date_order(readings: Readings, texts: list[str], column: str, stated: str | None) -> DateOrder:
    shown = {next(iter(orders)): text for text, orders in reversed(readings.items()) if len(orders) == 1}
    if len(shown) > 1:
        raise Failed(
            f"{name_cell(texts, shown['day first'], column)}, with the day first, but "
            f"{shown['month first']!r} has the month first. Write them all the same way."
        )
    if shown:
        return next(iter(shown))
    if stated in ("day first", "month first"):
        return "day first" if stated == "day first" else "month first"
    for text, orders in readings.items():
        # Nobody puts the month first in a date with dots.
        if orders["day first"] != orders["month first"] and text.count(".") < 2:
            raise Ambiguous(
                f"{name_cell(texts, text, column)}, which could be {orders['day first'].date()} or "
                f"{orders['month first'].date()}.",
                "assume",
                {f"{day.day} {day:%B %Y} ({order})": {column: order} for order, day in orders.items()},
            )
    return "day first"


def utc_offset(text: str) -> timedelta | None:
    """How far ahead of UTC a written time is, if it says."""
    if not (zone := _OFFSET.search(text)):
        return None
    offset = timedelta(hours=int(zone[2] or 0), minutes=int(zone[3] or 0))
    return -offset if zone[1] == "-" else offset


def in_utc(
    dates: list[datetime | None], cells: list[Any], column: str, required: bool = False
) -> list[datetime | None]:
    """Times that can be compared with each other: in UTC where their offsets differ, or if `required`."""
    texts = cell_texts(cells)
    offsets = {text: utc_offset(text) for text in dict.fromkeys(texts) if text.strip()}
    if len(set(offsets.values()) - {None}) < 2 and not required:
        return dates
    if lacking := next((text for text, offset in offsets.items() if offset is None), None):
        raise Failed(
            f"{name_cell(texts, lacking, column)}, with no time zone, so it cannot be compared with times "
            "that have one. Give a zone to all of them, or to none."
        )
    return [day and day - (offsets[text] or timedelta()) for day, text in zip(dates, texts, strict=True)]

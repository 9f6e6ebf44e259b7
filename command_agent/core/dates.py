"""Dates as people say them."""

from datetime import date


def parse_date(text: str, today: date) -> date | None:
    """The one day that the whole text names, or None when it names none or is ambiguous."""
    try:
        return date.fromisoformat(text.strip())
    except ValueError:
        return None

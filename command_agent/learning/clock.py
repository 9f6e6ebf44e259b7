"""Telling a date that a planner worked out from the clock from one that is part of the job."""

import re

from command_agent.core.task import Task

ISO_DATE = re.compile(r"(?<!\d)(?:19|20)\d\d(?:-[01]\d(?:-[0-3]\d(?:T[\d:.+Z-]+)?)?)?(?!\d)")
_RELATIVE_TIME = re.compile(
    r"(?i)\b(to(day|night|morrow)|yesterday|now|ago|current|recent\w*|(week|month|quarter|year|day)s?"
    r"|(mon|tues|wednes|thurs|fri|satur|sun)day|january|february|april|june|july|august|\w+[mo]ber)\b(?![.-]\w)"
)


def is_from_clock(text: str, task: Task) -> bool:
    """Today in any usual spelling, or a date that the request can only have implied."""
    now = task.now
    day, month = f"0?{now.day}(st|nd|rd|th)?", f"0?{now.month}"
    name = f"(?<![a-z])({now:%b}|{now:%B})(?![a-z])"
    orders = (now.year, month, day), (day, month, now.year), (month, day, now.year), (name, day), (day, name)
    spellings = "|".join(r"[\W_]*".join(map(str, order)) for order in orders)
    today = re.compile(rf"(?i)(?<!\d)({spellings})(?!\d)")
    if today.search(text) and not today.search(task.request):
        return True
    for found in ISO_DATE.findall(text):
        near = abs(int(found[:4]) - now.year) <= 1
        relative = _RELATIVE_TIME.search(task.request) and (near or "-" in found)
        if found[:4] not in task.request and (relative or (near and "-" in found)):
            return True
    return False

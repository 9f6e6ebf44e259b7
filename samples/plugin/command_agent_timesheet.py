"""An example plugin: log hours by project."""

import logging
from collections import Counter
from typing import Annotated
from uuid import uuid4

from command_agent import Context, Pack, command

Hours = Annotated[float, {"exclusiveMinimum": 0, "maximum": 24}]

# It stands for any connection that is opened once and must be closed.
audit = logging.Logger("timesheet")


def start(context: Context) -> None:
    if path := context.settings.get("TIMESHEET_AUDIT_FILE"):
        audit.addHandler(logging.FileHandler(context.path(path), encoding="utf-8"))
        audit.info("opened")


def close() -> None:
    audit.info("closed")
    for handler in list(audit.handlers):
        audit.removeHandler(handler)
        handler.close()


@command(name="timesheet.log", phrasings=["(log|book) [2](hours) (hour|hours) (on|for) [website](project)"])
def log(context: Context, hours: Hours, project: str) -> float:
    """Log hours worked today, and give the project's total.

    Args:
        hours: How long you worked.
        project: The project's name.
    """
    long_day, today = context.settings.number("TIMESHEET_LONG_DAY", 10), context.now.date().isoformat()
    # A key for each entry, so that two runs at once cannot overwrite each other.
    entries = context.storage("timesheet")
    entries[uuid4().hex] = {"day": today, "project": project.casefold(), "hours": hours}
    context.storage("timesheet", lasting=False)["latest"] = project
    audit.info("%g hours on %r", hours, project)
    if (worked := sum(entry["hours"] for entry in entries.values() if entry["day"] == today)) > long_day:
        context.tell(f"That makes {worked:g} hours today.", "warning")
    return total(context, project)


@command(name="timesheet.total", effect="read", phrasings=["hours (spent|logged) on [website](project)"])
def total(context: Context, project: str) -> float:
    """The hours logged on a project.

    Args:
        project: The project's name.
    """
    return _totals(context)[project.casefold()]


def show_hours(text: str, context: Context) -> None:
    """Show the hours of each project whose name holds the text."""
    totals = sorted(_totals(context).items())
    rows = [{"project": name, "hours": hours} for name, hours in totals if text.strip().casefold() in name]
    context.tell(rows or "No hours are logged.")
    if latest := context.storage("timesheet", lasting=False).get("latest"):
        context.tell(f"In this session you last logged {latest}.")


def _totals(context: Context) -> Counter[str]:
    totals: Counter[str] = Counter()
    for entry in context.storage("timesheet").values():
        totals[entry["project"]] += entry["hours"]
    return totals


pack = Pack(
    name="timesheet",
    description="Log hours by project",
    commands=[log, total],
    settings={
        "TIMESHEET_LONG_DAY": "Warn past this many hours in a day. By default, 10.",
        "TIMESHEET_AUDIT_FILE": "A file that gets a line for each entry.",
    },
    start=start,
    close=close,
    shortcuts={"hours": show_hours},
)

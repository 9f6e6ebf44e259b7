"""A schedule, and its file in `schedules/` of the home."""

import json
import re
from dataclasses import asdict, field
from datetime import datetime, timedelta
from itertools import islice
from pathlib import Path

from command_agent.core.errors import Invalid
from command_agent.core.frozen import frozen
from command_agent.core.values import Json
from command_agent.registry.disk import write_file
from command_agent.schedules.times import times_after

FORMAT = 1
# How late a firing may be before it counts as missed.
GRACE = timedelta(minutes=2)


@frozen(kw_only=True)
class Schedule:
    """A command with its inputs, and when to run it.

    Attributes:
        environment: The variables that the run needs and cron would not set. None is a secret.
        fired: When it last fired, or else when it was added.
        run: The run that the last firing started.
    """

    id: str
    command: str
    cron: str
    inputs: Json
    allow: list[str]
    folder: str
    fired: str
    environment: dict[str, str] = field(default_factory=dict)
    run: str | None = None

    def next_times(self, count: int = 3) -> list[datetime]:
        return list(islice(times_after(self.cron, datetime.now()), count))

    def missed(self) -> datetime | None:
        """The first time since the last firing at which it was due and did not fire."""
        due = next(times_after(self.cron, datetime.fromisoformat(self.fired)), None)
        return due if due and due + GRACE < datetime.now().astimezone() else None

    def summary(self) -> Json:
        missed = self.missed()
        return {
            "id": self.id,
            "command": self.command,
            "cron": self.cron,
            "next": self.next_times(1)[0].isoformat(),
            "inputs": self.inputs,
            "allow": self.allow,
            "folder": self.folder,
            "run": self.run,
            "missed": missed and missed.isoformat(),
        }


def save(home: Path, schedule: Schedule) -> None:
    content = json.dumps({"format": FORMAT} | asdict(schedule), indent=1)
    write_file(_path(home, schedule.id), content.encode())


def load(home: Path, id: str) -> Schedule:
    path = _path(home, id)
    if not re.fullmatch(r"[0-9a-f]+", id) or not path.is_file():
        raise Invalid(f"There is no schedule {id!r}. `command-agent schedule list` shows them.")
    try:
        document = json.loads(path.read_bytes())
        if document.pop("format") > FORMAT:
            raise Invalid(f"A newer version wrote {path}. Upgrade command-agent.")
        return Schedule(**document)
    except (OSError, ValueError, TypeError, KeyError, AttributeError):
        raise Invalid(f"{path} is damaged. Remove the schedule, and add it again.") from None


def ids(home: Path) -> list[str]:
    return sorted(path.stem for path in (home / "schedules").glob("*.json"))


def delete(home: Path, id: str) -> None:
    _path(home, id).unlink()


def _path(home: Path, id: str) -> Path:
    return home / "schedules" / f"{id}.json"

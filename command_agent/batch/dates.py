"""The days that relative dates, such as "tomorrow", stand for in one start of a batch."""

from contextlib import suppress
from datetime import date, timedelta
from typing import Any

from command_agent.core.command import Command
from command_agent.core.errors import Invalid
from command_agent.core.schemas import convert
from command_agent.core.secrets import is_secret
from command_agent.core.values import Json, abridge, as_text

# Far enough for another weekday, month and year.
_LONG_AGO = timedelta(days=400)


class Dates:
    """Turns relative dates into days. `kept` and `used` map a wording, such as `day=today`, to its date.

    Attributes:
        defaults: The command's defaults that are relative dates.
    """

    def __init__(self, command: Command, kept: Json | None = None) -> None:
        self.today = date.today()
        self.used: Json = {}
        self._kept = kept or {}
        self._schemas = {
            name: own
            for name, own in command.parameters.items()
            if '"date"' in as_text(own) and not is_secret(name, own)
        }
        self.defaults = {
            name: own["default"]
            for name, own in self._schemas.items()
            if self._read(name, own.get("default"))
        }

    def fixed(self, inputs: Json) -> Json:
        """The inputs with a date in place of each relative one, also of a default."""
        given = inputs | {name: value for name, value in self.defaults.items() if name not in inputs}
        return {name: self._fix(name, value) for name, value in given.items()}

    def differences_from(self, other: Json) -> str:
        """The wordings that stand for another day in `other`, each with its date here."""
        pairs = [
            f"{wording} is {day}" for wording, day in self.used.items() if other.get(wording, day) != day
        ]
        return ", ".join(abridge(pairs))

    def _fix(self, name: str, value: Any) -> Any:
        if name not in self._schemas or not (day := self._read(name, value)):
            return value
        wording = f"{name}={as_text(value).strip().lower()}"
        return self.used.setdefault(wording, self._kept.get(wording, day))

    def _read(self, name: str, value: Any) -> Any:
        """The day that a relative date stands for. None for any other value."""
        with suppress(Invalid):
            now, before = (
                convert(value, self._schemas[name], day) for day in (self.today, self.today - _LONG_AGO)
            )
            return now if now != before else None
        return None

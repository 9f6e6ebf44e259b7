"""What the journal keeps apart from runs: the "always" answers, and packs' own values."""

from collections.abc import Iterator, MutableMapping
from json import dumps, loads
from typing import Any

from command_agent.core.values import Json
from command_agent.journal.journal import Journal


class Rules:
    """The "always" answers. Each covers one command in one working folder, until it is revoked."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal

    def has(self, command: str, folder: str) -> bool:
        return bool(
            self._journal.read("SELECT 1 FROM rules WHERE command = ? AND folder = ?", command, folder)
        )

    def add(self, command: str, folder: str) -> None:
        self._journal.write("REPLACE INTO rules VALUES (?, ?)", command, folder)

    def revoke(self, command: str) -> None:
        self._journal.write("DELETE FROM rules WHERE command = ?", command, durable=True)

    def all(self) -> list[Json]:
        rows = self._journal.read("SELECT command, folder FROM rules ORDER BY command, folder")
        return [{"command": command, "folder": folder} for command, folder in rows]


class Storage(MutableMapping[str, Any]):
    """One pack's lasting values."""

    def __init__(self, journal: Journal, owner: str) -> None:
        self._journal, self._owner = journal, owner

    def __getitem__(self, key: str) -> Any:
        for (value,) in self._journal.read(
            "SELECT value FROM storage WHERE owner = ? AND key = ?", self._owner, key
        ):
            return loads(value)
        raise KeyError(key)

    def __setitem__(self, key: str, value: Any) -> None:
        self._journal.write("REPLACE INTO storage VALUES (?, ?, ?)", self._owner, key, dumps(value))

    def __delitem__(self, key: str) -> None:
        if key not in self:
            raise KeyError(key)
        self._journal.write("DELETE FROM storage WHERE owner = ? AND key = ?", self._owner, key)

    def __iter__(self) -> Iterator[str]:
        return (key for (key,) in self._journal.read("SELECT key FROM storage WHERE owner = ?", self._owner))

    def __len__(self) -> int:
        return sum(1 for _ in self)

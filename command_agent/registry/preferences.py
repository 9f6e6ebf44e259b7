"""`registry.json`: the packs that the user switched off, and the folders they trust."""

import json
from pathlib import Path
from typing import Literal

from command_agent.core.errors import Invalid
from command_agent.core.values import Json
from command_agent.registry.disk import locked, write_file

FORMAT = 1

ListName = Literal["disabled_packs", "trusted_folders"]


class Preferences:
    def __init__(self, home: Path) -> None:
        self._path = home / "registry.json"

    def get(self, name: ListName) -> list[str]:
        return list(self._read().get(name, ()))

    def set(self, name: ListName, item: str, present: bool) -> None:
        with locked(self._path.parent, "choices"):
            items = set(self.get(name)) - {item} | ({item} if present else set())
            text = json.dumps(self._read() | {name: sorted(items)}, indent=2)
            write_file(self._path, f"{text}\n".encode())

    def _read(self) -> Json:
        try:
            document = json.loads(self._path.read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            return {"format": FORMAT}
        except (OSError, ValueError) as error:
            raise Invalid(f"Cannot read {self._path}: {error}. Mend or delete it.") from None
        match document:
            case {"format": 1, **lists} if all(isinstance(items, list) for items in lists.values()):
                return dict(document)
        raise Invalid(f"{self._path} is not in format {FORMAT}. Upgrade command-agent, or delete the file.")

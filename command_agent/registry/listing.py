"""Which command files a folder holds, and whether any has changed."""

import os
from array import array
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from command_agent.registry.files import SUFFIX, is_name


class Listing:
    """One look at a folder. An edit in place does not change the folder's time, so each file's is read."""

    def __init__(self, folder: Path) -> None:
        self._files: list[str] = []
        self._stamps = array("q")
        with suppress(OSError):
            self._scan(folder)
        self.digest = sha256(os.fsencode("/".join(self._files)) + self._stamps.tobytes()).hexdigest()

    def stamps(self) -> dict[str, str]:
        """For each command, a text that changes with its file."""
        names = (file.removesuffix(SUFFIX) for file in self._files)
        return {
            n: str(self._stamps[3 * at : 3 * at + 3].tolist()) for at, n in enumerate(names) if is_name(n)
        }

    def _scan(self, folder: Path) -> None:
        with os.scandir(folder) as entries:
            for entry in entries:
                try:  # `suppress` would cost more than the rest of this loop
                    if entry.name.endswith(SUFFIX) and entry.is_file():
                        found = entry.stat()
                        self._stamps.extend((found.st_mtime_ns, found.st_ctime_ns, found.st_size))
                        self._files.append(entry.name)
                except OSError:
                    continue

"""Which command files a folder holds, and whether any has changed."""

import os
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from command_agent.registry.files import SUFFIX, is_name


class Listing:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._found: list[tuple[str, int, int, int]] = []

    def digest(self) -> str:
        """Look at the folder again."""
        found = []
        with suppress(OSError), os.scandir(self._folder) as entries:
            for entry in entries:
                with suppress(OSError):
                    if entry.name.endswith(SUFFIX) and entry.is_file():
                        status = entry.stat()
                        found.append((entry.name, status.st_mtime_ns, status.st_ctime_ns, status.st_size))
        self._found = found
        return sha256(repr(found).encode()).hexdigest()

    def stamps(self) -> dict[str, str]:
        """Each command's stamp, as of the last `digest`."""
        stamps = {
            file.removesuffix(SUFFIX): f"{modified} {changed} {size}"
            for file, modified, changed, size in self._found
        }
        return {name: stamp for name, stamp in stamps.items() if is_name(name)}

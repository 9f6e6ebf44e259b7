"""The earlier texts of one command file."""

import os
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from command_agent.core.errors import Failed
from command_agent.core.frozen import frozen
from command_agent.core.patterns import lazy_compile
from command_agent.registry.disk import write_file, writing

MAX_VERSIONS = 50

_KEPT = lazy_compile(r"(\d+)(\.wording)?\.yaml")


@frozen
class Version:
    """`saved` is the local time, as ISO text."""

    number: int
    saved: str
    text: str


class Versions:
    """Every text that is saved is copied to `folder`. A hand edit is copied just before it is replaced."""

    def __init__(self, file: Path, folder: Path) -> None:
        self._file, self._folder = file, folder

    def all(self) -> list[Version]:
        kept = self._kept()
        if self._is_new(kept):
            kept[max(kept, default=0) + 1] = self._file
        return [_version(number, path) for number, path in kept.items()]

    def save(self, text: str, *, only_wordings: bool) -> None:
        with writing(self._file):
            self._keep("")
            write_file(self._file, text.encode())
        with suppress(Failed, OSError):  # The command is saved, and the next save will make up the copy.
            self._keep(".wording" if only_wordings else "")
            self._prune()

    def clear(self) -> None:
        with writing(self._folder):
            for path in self._kept().values():
                path.unlink()
        with suppress(OSError):
            self._folder.rmdir()

    def _keep(self, kind: str) -> None:
        if self._is_new(kept := self._kept()):
            copy = self._folder / f"{max(kept, default=0) + 1}{kind}.yaml"
            write_file(copy, self._file.read_bytes())
            os.utime(copy, (self._file.stat().st_mtime,) * 2)

    def _is_new(self, kept: dict[int, Path]) -> bool:
        return self._file.exists() and (not kept or kept[max(kept)].read_bytes() != self._file.read_bytes())

    def _prune(self) -> None:
        """Drop versions past the limit: first those that only added a phrasing, since they are many."""
        older = sorted(list(self._kept().values())[:-2], key=lambda path: ".wording" not in path.name)
        for path in older[: max(0, len(older) + 2 - MAX_VERSIONS)]:
            path.unlink()

    def _kept(self) -> dict[int, Path]:
        found = ((_KEPT.fullmatch(path.name), path) for path in self._folder.glob("*.yaml"))
        return dict(sorted((int(match[1]), path) for match, path in found if match))


def _version(number: int, path: Path) -> Version:
    saved = datetime.fromtimestamp(path.stat().st_mtime).astimezone().isoformat(timespec="seconds")
    return Version(number, saved, path.read_bytes().decode("utf-8-sig", errors="replace"))

"""The earlier texts of one command file."""

import re
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from command_agent.registry.disk import write_text, writing
from command_agent.registry.files import read_text

MAX_VERSIONS = 50

_KEPT = re.compile(r"(\d+)(\.wording)?\.yaml")


@dataclass(frozen=True)
class Version:
    """`saved` is the local time, as ISO text."""

    number: int
    saved: str
    text: str


class Versions:
    """The file itself is the newest version. It is copied to `folder` just before it is replaced."""

    def __init__(self, file: Path, folder: Path) -> None:
        self._file, self._folder = file, folder

    def all(self) -> list[Version]:
        kept = self._kept()
        kept[max(kept, default=0) + 1] = self._file
        return [Version(number, _saved(path), read_text(path)) for number, path in kept.items()]

    def replace(self, text: str, *, same_steps: bool) -> None:
        """`same_steps` says that only wordings change, so the old text is among the first to be dropped."""
        import shutil

        number = max(self._kept(), default=0) + 1
        copy = self._folder / f"{number}{'.wording' if same_steps else ''}.yaml"
        with writing(self._folder):
            try:
                write_text(copy, "")
                shutil.copy2(self._file, copy)
                write_text(self._file, text)
            except Exception:
                copy.unlink(missing_ok=True)
                raise
            self._prune()

    def clear(self) -> None:
        with writing(self._folder):
            for path in self._kept().values():
                path.unlink()
            if self._folder.is_dir() and not any(self._folder.iterdir()):
                self._folder.rmdir()

    def _prune(self) -> None:
        # The newest copy always stays: a plain rollback needs it, and numbering goes on from it.
        older = list(self._kept().values())[:-1]
        older.sort(key=lambda path: ".wording" not in path.name)
        for path in older[: max(0, len(older) + 2 - MAX_VERSIONS)]:
            path.unlink()

    def _kept(self) -> dict[int, Path]:
        found = ((_KEPT.fullmatch(path.name), path) for path in self._folder.glob("*.yaml"))
        return dict(sorted((int(match[1]), path) for match, path in found if match))


def _saved(path: Path) -> str:
    return datetime.fromtimestamp(path.stat().st_mtime).astimezone().isoformat(timespec="seconds")

"""The files that the page may list, download and upload: the working folder's, less the hidden ones."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from command_agent.core.errors import Conflict, Invalid
from command_agent.core.settings import Settings
from command_agent.execution.files.disk import replace_file

MAX_FILE_BYTES = 100_000_000
MAX_LISTED = 2_000


class WorkingFolder:
    def __init__(self, settings: Settings) -> None:
        self._root, self._home = settings.folder.resolve(), settings.home.resolve()

    def name_of(self, path: str | Path) -> str | None:
        """The path from the folder, with links resolved. None if it is outside, hidden or in the home."""
        if "\0" in str(path):
            return None
        spelled = self._root / path
        real = Path(os.path.realpath(spelled))
        if not real.is_relative_to(self._root) or real.is_relative_to(self._home):
            return None
        paths = [each.relative_to(self._root) for each in (real, spelled) if each.is_relative_to(self._root)]
        return None if any(part.startswith(".") for p in paths for part in p.parts) else paths[0].as_posix()

    def names(self) -> list[str]:
        """The files' paths, those nearest to the top first."""
        return list(islice(self._walk(), MAX_LISTED))

    def size(self, name: str) -> int | None:
        """The size in bytes. None unless it is a plain file."""
        path = self._root / name
        return path.stat().st_size if os.path.isfile(path) else None  # noqa: PTH113 (Path's can raise)

    def to_download(self, name: str) -> Path:
        path = self._path(name)
        if (size := self.size(name)) is None or not os.access(path, os.R_OK):
            raise Invalid(f"There is no file {name} that can be read.")
        if size > MAX_FILE_BYTES:
            raise Invalid(f"{name} is over the limit of {MAX_FILE_BYTES:,} bytes for a download.")
        return path

    def upload(self, name: str, content: bytes, *, replace: bool) -> None:
        path = self._path(name)

        def check() -> None:
            if path.exists() and not (path.is_file() and os.access(path, os.W_OK)):
                raise Invalid(f"{name} is a folder, or is read-only. Give the file another name.")
            if path.exists() and not replace:
                raise Conflict(f"There is a file {name} already.")

        try:
            check()
            replace_file(path, lambda draft: draft.write_bytes(content), check=check)
        except OSError as error:
            raise Invalid(f"Cannot write {name}: {error.strerror}.") from None

    def _path(self, name: str) -> Path:
        if (inside := self.name_of(name)) is None:
            raise Invalid(f"{name} is outside the working folder, a dot-file, or in command-agent's home.")
        return self._root / inside

    def _walk(self) -> Iterator[str]:
        folders = [self._root]
        for folder in islice(folders, MAX_LISTED):
            _, inner, files = next(os.walk(folder), ("", [], []))
            paths = [folder / name for name in sorted(inner)]
            folders += [path for path in paths if not path.is_symlink() and self.name_of(path)]
            paths = [folder / name for name in sorted(files)]
            yield from (path.relative_to(self._root).as_posix() for path in paths if self.name_of(path))

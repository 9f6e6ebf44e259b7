"""The stored commands: the home's files, and those of the working folder if it is trusted."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from hashlib import sha256
from os.path import isdir, isfile  # unlike those of Path, they do not raise in a folder we may not read
from pathlib import Path

from command_agent.core.definition import Definition
from command_agent.core.errors import Invalid, suggest
from command_agent.core.settings import Settings
from command_agent.registry import files
from command_agent.registry.catalog import CachedFile, Catalog
from command_agent.registry.disk import locked, writing
from command_agent.registry.preferences import Preferences
from command_agent.registry.versions import Version, Versions

PROJECT_COMMANDS = Path(".command-agent", "commands")


class Store:
    def __init__(self, settings: Settings, is_native: Callable[[str], bool]) -> None:
        self._home, self._folder, self._is_native = settings.home, settings.folder, is_native
        self._preferences = Preferences(settings.home)
        self._own = Catalog(settings.home, settings.home / "commands")
        self._project = Catalog(settings.home, settings.folder / PROJECT_COMMANDS)

    def read(self, name: str) -> Definition | None:
        catalog = self._holder(name)
        return catalog.read(name) if catalog else None

    def digest(self) -> str:
        return " ".join(catalog.digest() for catalog in self._catalogs())

    def entries(self) -> dict[str, CachedFile]:
        """Broken files too. The home's file hides the project's."""
        return {entry.name: entry for catalog in reversed(self._catalogs()) for entry in catalog.entries()}

    def worded_like(self, text: str, n: int) -> list[str]:
        scores = {
            name: score
            for catalog in self._catalogs()
            for name, score in catalog.worded_like(text).items()
            if catalog is self._own or not _exists(self._own, name)
        }
        names = sorted(sorted(scores), key=scores.__getitem__, reverse=True)
        return [name for place, name in enumerate(names) if place < n or scores[name][0]]

    def calling(self, names: Iterable[str]) -> list[str]:
        return [name for c in self._catalogs() for name in c.calling(names) if self._holder(name) is c]

    def problems(self) -> list[str]:
        found = []
        for catalog in self._catalogs():
            for entry in sorted(catalog.entries()):
                if entry.problem:
                    found.append(entry.problem)
                elif self._is_native(entry.name) or self._holder(entry.name) is not catalog:
                    path = _path(catalog, entry.name)
                    found.append(f"{path} is not used: another command has that name. Rename it.")
            found += [
                f"{path} is not used. Name it NAME.yaml, with only letters, digits, '-' and '_' in NAME."
                for path in sorted(catalog.folder.glob("[!.]*.y*ml"))
                if path.suffix != files.SUFFIX or not files.is_name(path.stem)
            ]
        return found

    def has(self, name: str) -> bool:
        return self._holder(name) is not None

    def untrusted(self, name: str) -> bool:
        return self._project not in self._catalogs() and _exists(self._project, name)

    def trust(self, folder: Path, on: bool) -> None:
        if on and not folder.is_dir():
            raise Invalid(f"{folder} is not a folder.")
        self._preferences.set("trusted_folders", str(folder.resolve()), on)

    def trusted(self) -> list[str]:
        return self._preferences.get("trusted_folders")

    def save(self, definition: Definition, *, overwrite: bool) -> Path:
        with locked(self._home, "commands"):
            path = self._target(definition.name)
            if path.exists() and not overwrite:
                raise Invalid(f"A command named {definition.name!r} already exists. Choose another name.")
            return self.save_text(definition.name, files.render(definition, _text_if_readable(path)))

    def update(self, name: str, change: Callable[[Definition], Definition]) -> Path:
        with locked(self._home, "commands"):
            path = self.path(name)
            old = files.parse(files.read_text(path), path)
            new = replace(change(old), name=name)
            return path if new == old else self.save(new, overwrite=True)

    def save_text(self, name: str, text: str) -> Path:
        if self._is_native(name):
            raise Invalid(f"A command named {name!r} already exists. Choose another name.")
        with locked(self._home, "commands"):
            path = self._target(name)
            definition = files.parse(text, path)
            if text != _text_if_readable(path):
                self._versions(path).save(text, only_wordings=self._only_reworded(definition))
            return path

    def forget(self, name: str) -> None:
        with locked(self._home, "commands"):
            path = self.path(name)
            with writing(path):
                path.unlink()
            self._versions(path).clear()
        self.digest()  # so that the catalog forgets it too

    def history(self, name: str) -> list[Version]:
        versions = self._versions(self.path(name))
        try:
            return versions.all()
        except OSError as error:
            raise Invalid(f"Cannot read {error.filename}: {error.strerror}.") from None

    def rollback(self, name: str, number: int | None) -> Version:
        with locked(self._home, "commands"):
            versions = self.history(name)
            if number is None and len(versions) == 1:
                raise Invalid(f"{name!r} has no earlier version.")
            wanted = versions[-2].number if number is None else number
            version = next((version for version in versions if version.number == wanted), None)
            if version is None:
                numbers = ", ".join(str(version.number) for version in versions)
                raise Invalid(f"{name!r} has no version {number}. It has {numbers}.")
            try:
                self.save_text(name, version.text)
            except Invalid as error:
                raise Invalid(f"Version {wanted} cannot be restored. {error}") from None
            return version

    def _only_reworded(self, new: Definition) -> bool:
        with suppress(Invalid):
            old = self.read(new.name)
            return old is not None and old != new == replace(
                old, phrasings=new.phrasings, rejected=new.rejected
            )
        return False

    def _versions(self, path: Path) -> Versions:
        """A project's versions stay in the home, out of its repository."""
        project = "" if path.parent == self._own.folder else f".{sha256(bytes(path.parent)).hexdigest()[:12]}"
        return Versions(path, self._home / "versions" / f"{path.stem}{project}")

    def path(self, name: str) -> Path:
        if catalog := self._holder(name):
            return _path(catalog, name)
        if self._is_native(name):
            raise Invalid(f"{name!r} is not a stored command: it comes from Python code.")
        raise Invalid(f"There is no stored command named {name!r}.{suggest(name, self.entries())}")

    def _target(self, name: str) -> Path:
        files.check_name(name)
        return _path(self._holder(name) or self._own, name)

    def _holder(self, name: str) -> Catalog | None:
        return next((catalog for catalog in self._catalogs() if _exists(catalog, name)), None)

    def _catalogs(self) -> list[Catalog]:
        project = self._project.folder
        in_use = project != self._own.folder and isdir(project)  # noqa: PTH112
        in_use = in_use and str(self._folder.resolve()) in self.trusted()
        return [self._own, self._project] if in_use else [self._own]


def _path(catalog: Catalog, name: str) -> Path:
    return catalog.folder / f"{name}{files.SUFFIX}"


def _exists(catalog: Catalog, name: str) -> bool:
    return files.is_name(name) and isfile(_path(catalog, name))  # noqa: PTH113


def _text_if_readable(path: Path) -> str:
    with suppress(Invalid):
        return files.read_text(path)
    return ""

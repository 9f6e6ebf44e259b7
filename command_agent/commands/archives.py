"""The `archive.*` commands: zip and tar."""

import io
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any, NamedTuple, TypedDict

from command_agent.commands.files import file_to_write
from command_agent.commands.files.content import require_file
from command_agent.core.context import Context, current_context
from command_agent.core.errors import AgentError, Failed
from command_agent.core.functions import command
from command_agent.core.kinds import ExistingFile, ExistingPath, FilePath
from command_agent.core.pack import Pack
from command_agent.core.values import Json

MAX_FILES, MAX_BYTES = 20_000, 1_000_000_000

_TAR_MODES = {".tar": "w", ".tar.gz": "w:gz", ".tgz": "w:gz", ".tar.bz2": "w:bz2", ".tar.xz": "w:xz"}


class Archived(TypedDict):
    path: FilePath
    count: int


class Unpacked(TypedDict):
    paths: list[FilePath]
    count: int


class _Member(NamedTuple):
    name: str
    size: int
    read: Callable[[], bytes] | None  # None for a link or a device


def _check_limits(count: int, size: int) -> None:
    if count > MAX_FILES or size > MAX_BYTES:
        raise Failed(
            f"An archive is limited to {MAX_FILES:,} files and {MAX_BYTES // 10**6:,} MB. Split it up."
        )


def _sources(arguments: Json) -> dict[str, Path]:
    """Each file by its name in the archive: its path from the working folder, or from what was named."""
    context, target = current_context(), file_to_write(arguments["path"])
    if not target.name.lower().endswith((".zip", *_TAR_MODES)):
        raise Failed(f"{target.name} names no archive format. End it with .zip, {', '.join(_TAR_MODES)}.")
    found: dict[str, Path] = {}
    size = 0
    for text in arguments["paths"]:
        source = Path(os.path.normpath(context.path(text)))
        base = context.path(".") if source.is_relative_to(context.path(".")) else source.parent
        for file in (file for file in _files_under(source) if file.resolve() != target.resolve()):
            require_file(file)
            if found.setdefault(name := file.relative_to(base).as_posix(), file) != file:
                raise Failed(f"Two files would be {name} in the archive. Put them in separate archives.")
            _check_limits(len(found), size := size + file.stat().st_size)
    return found


def _files_under(source: Path) -> Iterator[Path]:
    if not source.is_dir():
        yield source
        return
    for entry in sorted(source.iterdir()):
        if entry.is_symlink() and entry.is_dir():
            raise Failed(f"{entry} is a link to a folder. Name the files to archive instead.")
        yield from _files_under(entry)


def _sensitive_sources(arguments: Json) -> list[str]:
    """The links and likely keys inside named folders. The executor asks about them as if named."""
    files = _sources(arguments)
    return [str(file) for name, file in files.items() if file.is_symlink() or _may_hold_keys(name, file)]


def _may_hold_keys(name: str, file: Path) -> bool:
    """Whether it is a .env file, or a hidden one that only its owner can read, as in .ssh."""
    is_hidden = any(part.startswith(".") for part in PurePosixPath(name).parts)
    return file.name.startswith(".env") or (is_hidden and _is_private(file))


def _is_private(file: Path) -> bool:
    return not file.stat().st_mode & 0o077


def _preview_create(arguments: Json) -> str:
    sources, path = _sources(arguments), arguments["path"]
    verb = "Replaces" if current_context().path(path).exists() else "Makes"
    lines = (f"{name} ({file.stat().st_size:,} bytes)" for name, file in sources.items())
    return "\n".join([f"{verb} {path} with {len(sources):,} file(s):", *lines]) if sources else "No files."


@command(
    name="archive.create",
    preview=_preview_create,
    paths=_sensitive_sources,
    keeps=lambda arguments: arguments["paths"],
    replaces=lambda arguments: [arguments["path"]] if _sources(arguments) else [],
    phrasings=["(zip|archive|compress) them (to|into|as) [reports.zip](path)"],
)
def create(
    context: Context, paths: list[ExistingPath], path: FilePath, overwrite: bool | None = None
) -> Archived:
    """Put files and folders into a .zip, .tar or .tar.gz. With no files, nothing is written.

    Args:
        overwrite: True if the user said to replace the file
    """
    import tarfile
    import zipfile

    if not (sources := _sources({"paths": paths, "path": path})):
        return {"path": path, "count": 0}
    output = io.BytesIO()
    mode: Any = next((mode for ending, mode in _TAR_MODES.items() if path.lower().endswith(ending)), None)
    try:
        if mode:
            with tarfile.open(fileobj=output, mode=mode, dereference=True) as tar:
                for name, file in sources.items():
                    tar.add(file, name)
        else:
            with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
                for name, file in sources.items():
                    archive.write(file, name)
    except (OSError, UnicodeError) as error:
        raise Failed(f"Cannot make {path}: {error}.") from None
    private = any(map(_is_private, sources.values()))
    context.files.write(context.path(path), output.getvalue(), private=private)
    return {"path": path, "count": len(sources)}


@contextmanager
def _opened(file: Path) -> Iterator[Iterator[_Member]]:
    """The entries of a zip or tar file, without its folders."""
    import tarfile
    import zipfile

    def content(entry: tarfile.TarInfo) -> bytes:
        return stream.read() if (stream := tar.extractfile(entry)) else b""

    require_file(file)
    try:
        if tarfile.is_tarfile(file):  # first, because a tar that ends with a zip passes for one
            with tarfile.open(file) as tar:
                yield (
                    _Member(entry.name, entry.size, partial(content, entry) if entry.isfile() else None)
                    for entry in tar
                    if not entry.isdir()
                )
        else:
            with zipfile.ZipFile(file) as archive:
                yield (
                    _Member(
                        e.filename,
                        e.file_size,
                        None if stat.S_ISLNK(e.external_attr >> 16) else partial(archive.read, e),
                    )
                    for e in archive.infolist()
                    if not e.filename.endswith(("/", "\\"))
                )
    except AgentError:
        raise
    except Exception as error:  # each decompressor has errors of its own
        raise Failed(f"{file.name} is not a readable zip or tar file, or has a password ({error}).") from None


def _targets(members: Iterator[_Member], folder: str) -> dict[str, Callable[[], bytes]]:
    """Where each file goes. One bad entry refuses the whole archive."""
    root, size = current_context().path(folder).resolve(), 0
    targets: dict[str, Callable[[], bytes]] = {}
    seen: set[PurePosixPath] = set()
    for count, (name, length, read) in enumerate(members, 1):
        _check_limits(count, size := size + length)
        inner = PurePosixPath(name.replace("\\", "/"))
        if "__MACOSX" in inner.parts or inner.name == ".DS_Store":  # Finder's notes, which it hides itself
            continue
        if (
            PureWindowsPath(name).anchor
            or ".." in inner.parts
            or not (root / inner).resolve().is_relative_to(root)
        ):
            raise Failed(f"The archive's {name!r} would land outside {folder}, so nothing is extracted.")
        if read is None:
            raise Failed(f"The archive's {name!r} is a link or a device, so nothing is extracted.")
        if (folded := PurePosixPath(str(inner).casefold())) in seen:
            raise Failed(f"The archive holds {name!r} twice, so nothing is extracted.")
        seen.add(folded)
        file_to_write(target := (Path(folder) / inner).as_posix())
        targets[target if not target.startswith("~") else f"./{target}"] = read
    if both := seen & {parent for path in seen for parent in path.parents}:
        raise Failed(
            f"The archive holds {str(min(both))!r} as a file and as a folder, so nothing is extracted."
        )
    return targets


def _extracted_paths(arguments: Json) -> list[str]:
    with _opened(current_context().path(arguments["path"])) as members:
        return list(_targets(members, arguments["folder"]))


def _replaced(arguments: Json) -> list[str]:
    """The files that are there already, with other content."""
    path = current_context().path
    with _opened(path(arguments["path"])) as members:
        targets = _targets(members, arguments["folder"]).items()
        return [text for text, read in targets if path(text).exists() and path(text).read_bytes() != read()]


def _preview_extract(arguments: Json) -> str:
    replaced = set(_replaced(arguments))
    return "\n".join(
        f"{'Overwrites' if text in replaced else 'Writes'} {text}" for text in _extracted_paths(arguments)
    )


@command(
    name="archive.extract",
    preview=_preview_extract,
    paths=_extracted_paths,
    replaces=_replaced,
    phrasings=["(unzip|extract|unpack) [reports.zip](path) (to|into) [reports/](folder)"],
)
def extract(
    context: Context, path: ExistingFile, folder: FilePath, overwrite: bool | None = None
) -> Unpacked:
    """Extract a zip or tar file into a folder.

    Args:
        overwrite: True if the user said to replace files that are there
    """
    with _opened(context.path(path)) as members:  # all is read first, so that a damaged one writes nothing
        contents = {text: read() for text, read in _targets(members, folder).items()}
    for text, content in contents.items():
        context.files.write(context.path(text), content)
    return {"paths": list(contents), "count": len(contents)}


pack = Pack(name="archive", description="Make and extract zip and tar files", commands=[create, extract])

"""The `file.*` commands."""

import filecmp
import os
from collections.abc import Iterator
from datetime import datetime
from fnmatch import fnmatchcase
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TypedDict

from command_agent.commands.files.content import (
    Content,
    NotUnicode,
    SavedText,
    as_lines,
    describe_write,
    read_text,
    replaced_text,
    require_file,
    split_lines,
    text_to_append,
)
from command_agent.core.context import Context, current_context
from command_agent.core.errors import Failed
from command_agent.core.functions import command
from command_agent.core.kinds import ExistingFile, ExistingFolder, FilePath, Lines, Rows
from command_agent.core.pack import Pack
from command_agent.core.values import Json, Table

_ENCODINGS = "file.encodings"


class Read(TypedDict):
    text: str
    lines: Lines


class Listed(TypedDict):
    paths: list[FilePath]
    count: int
    files: Rows


class Written(TypedDict):
    path: FilePath


@command(name="file.read", effect="read", pure=True)
def read(context: Context, path: ExistingFile, encoding: str | None = None) -> Read:
    """Read a text file, whole and as lines.

    Args:
        encoding: If not UTF-8, such as cp1252
    """
    text = read_text(context.path(path), encoding=encoding).text
    if encoding:
        context.storage(_ENCODINGS)[str(context.path(path).resolve())] = encoding
    return {"text": text, "lines": split_lines(text)}


def _encoding_for(file: Path, named: str | None) -> str | None:
    """The encoding to write in: the named one, else that of the last read if the file is not Unicode."""
    last = None if named else current_context().storage(_ENCODINGS).get(str(file.resolve()))
    if last and file.exists():
        try:
            read_text(file)
        except NotUnicode:
            return str(last)
    return named


@command(name="file.list", effect="read")
def list_files(
    context: Context,
    folder: ExistingFolder = ".",
    pattern: str = "*",
    exclude: str | None = None,
    recursive: bool = False,
    hidden: bool = False,
) -> Listed:
    """List and count the files in a folder. `files` has rows of path, size (bytes) and modified.

    Args:
        pattern: Names to keep, such as *.txt
        exclude: A name or pattern to leave out
        hidden: Include dot-files
    """
    root = context.path(folder)
    if not root.is_dir():
        raise Failed(f"There is no folder {folder!r}. Check its name.")
    if "/" in pattern:
        raise Failed(
            f"The pattern {pattern!r} matches names only. Use `folder` and `recursive` for the rest."
        )
    try:
        found = list(_files_in(root, recursive, hidden or pattern.startswith(".")))
    except OSError as error:
        raise Failed(f"Cannot list {error.filename}: {error.strerror}.") from None
    shown = (Path(folder) / file.relative_to(root) for file in found if _matches(file, pattern))
    kept = sorted(path.as_posix() for path in shown if not (exclude and _matches(path, exclude)))
    rows = [row for path in kept if (row := _file_row(context, path, folder))]
    files = Table(rows, ["path", "size", "modified"])
    return {"paths": [row["path"] for row in rows], "count": len(rows), "files": files}


def _file_row(context: Context, path: str, folder: str) -> Json | None:
    """A file's path, size and time. None if it has gone since it was listed."""
    try:
        path.encode()
    except UnicodeEncodeError:
        name = os.fsencode(path).decode(errors="backslashreplace")
        raise Failed(f"The name {name} is not UTF-8. Rename that file, or exclude it.") from None
    if path.startswith("~") and not folder.startswith("~"):
        path = f"./{path}"  # Otherwise a later step would take it for someone's home folder.
    try:
        status = context.path(path).stat()
    except FileNotFoundError:
        return None
    modified = datetime.fromtimestamp(status.st_mtime).isoformat(timespec="seconds")
    return {"path": path, "size": status.st_size, "modified": modified}


def _files_in(folder: Path, recursive: bool, hidden: bool) -> Iterator[Path]:
    for entry in folder.iterdir():
        if entry.name.startswith(".") and not hidden:
            continue
        if entry.is_file():
            yield entry
        elif recursive and entry.is_dir() and not entry.is_symlink():
            yield from _files_in(entry, recursive, hidden)


def _matches(path: Path, pattern: str) -> bool:
    return any(fnmatchcase(name.casefold(), pattern.casefold()) for name in (path.name, path.as_posix()))


def file_to_write(path: str) -> Path:
    """The path to write, or `Failed`. Previews call it, so nobody approves a write that cannot be made."""
    target = current_context().path(path)
    if path.endswith(("/", os.sep)) or target.is_dir():
        raise Failed(f"{path or '.'} is a folder. Name a file in it.")
    if blocking := next(filter(Path.is_file, target.parents), None):
        raise Failed(f"{blocking.name} is a file, so {path} cannot be inside it. Choose another folder.")
    return target


def _replacement(old: SavedText, content: Content) -> str:
    if isinstance(content, str):
        return old.with_line_ends(content)
    ending = "" if old.unfinished or not content else old.line_end
    return old.line_end.join(as_lines(content)) + ending


def _preview_write(arguments: Json) -> str:
    target = file_to_write(arguments["path"])
    old = replaced_text(target, _encoding_for(target, arguments.get("encoding")))
    return describe_write(target, old.text, _replacement(old, arguments["content"]))


@command(name="file.write", preview=_preview_write, replaces=lambda arguments: [arguments["path"]])
def write(
    context: Context,
    path: FilePath,
    content: Content,
    encoding: str | None = None,
    overwrite: bool | None = None,
) -> Written:
    """Write a text or lines to a file, replacing what it held.

    Args:
        overwrite: True if the user said to replace the file
    """
    target = file_to_write(path)
    old = replaced_text(target, _encoding_for(target, encoding))
    context.files.write(target, old.mark + old.encode(_replacement(old, content)))
    return {"path": path}


def _preview_append(arguments: Json) -> str:
    file_to_write(arguments["path"])
    added = (f"+{line}" for line in as_lines(arguments["content"]))
    return "\n".join([f"At the end of {arguments['path']}:", *added])


@command(name="file.append", preview=_preview_append, keeps=lambda arguments: [arguments["path"]])
def append(context: Context, path: FilePath, content: Content, encoding: str | None = None) -> Written:
    """Add a text or lines to the end of a file, on a new line."""
    target = file_to_write(path)
    context.files.append(target, text_to_append(target, as_lines(content), _encoding_for(target, encoding)))
    return {"path": path}


def _destination(source: str, target: str) -> str:
    into_folder = target.endswith(("/", os.sep)) or current_context().path(target).is_dir()
    return (Path(target) / Path(source).name).as_posix() if into_folder else target


def _checked_destination(source: str, target: str) -> str:
    destination = _destination(source, target)
    require_file(origin := current_context().path(source))
    file = file_to_write(destination)
    if origin.resolve() == file.resolve():
        raise Failed(f"{source} and {destination} are the same file. Choose another target.")
    return destination


def _transfer_paths(arguments: Json) -> list[str]:
    destination = _destination(arguments["source"], arguments["target"])
    return [] if destination == arguments["target"] else [destination]


def _sized(path: str) -> str:
    file = current_context().path(path)
    require_file(file)
    return f"{path} ({file.stat().st_size:,} bytes)"


def _preview_transfer(verb: str, arguments: Json) -> str:
    destination = _checked_destination(arguments["source"], arguments["target"])
    taken = current_context().path(destination).exists()
    loss = f"\nOverwrites {_sized(destination)}" if taken else ""
    return f"{verb} {_sized(arguments['source'])} to {destination}{loss}"


def _transfer_cautions(arguments: Json) -> Iterator[str]:
    source, target = arguments["source"], arguments["target"]
    destination = _destination(source, target)
    file = current_context().path(destination)
    if file.is_file() and not file.stat().st_mode & 0o222:
        yield f"{destination} is read-only"
    if not file.exists() and Path(source).suffix and "." not in file.name:
        yield f"there is no folder {target}, so {source} would become a file (end a folder with /)"


def _transfer_replaces(arguments: Json) -> list[str]:
    """The destination of a copy or move, unless it already holds the same content."""
    path = current_context().path
    destination = _destination(arguments["source"], arguments["target"])
    source, file = path(arguments["source"]), path(destination)
    same = source.is_file() and file.is_file() and filecmp.cmp(source, file, shallow=False)
    return [] if same else [destination]


_TRANSFER: Json = {"paths": _transfer_paths, "cautions": _transfer_cautions, "replaces": _transfer_replaces}


@command(
    name="file.copy",
    preview=partial(_preview_transfer, "Copies"),
    keeps=lambda arguments: [arguments["source"]],
    **_TRANSFER,
)
def copy(context: Context, source: ExistingFile, target: FilePath, overwrite: bool | None = None) -> Written:
    """Copy a file.

    Args:
        target: The copy's path, or a folder (end a new one with /)
    """
    destination = _checked_destination(source, target)
    context.files.copy(context.path(source), context.path(destination))
    return {"path": destination}


@command(name="file.move", preview=partial(_preview_transfer, "Moves"), **_TRANSFER)
def move(context: Context, source: ExistingFile, target: FilePath, overwrite: bool | None = None) -> Written:
    """Move or rename a file.

    Args:
        target: The new path, or a folder (end a new one with /)
    """
    destination = _checked_destination(source, target)
    context.files.move(context.path(source), context.path(destination))
    return {"path": destination}


@command(name="file.delete", preview=lambda arguments: f"Deletes {_sized(arguments['path'])}")
def delete(context: Context, path: ExistingFile) -> Written:
    """Delete a file."""
    require_file(context.path(path))
    context.files.delete(context.path(path))
    return {"path": path}


pack = Pack(
    name="file",
    description="Read, write, list, copy, move and delete files",
    commands=[read, write, append, list_files, copy, move, delete],
    phrasings=Path(__file__).parent.with_name("phrasings") / "file.yaml",
    kinds=lambda: import_module(f"{__name__}.kinds").KINDS,
)

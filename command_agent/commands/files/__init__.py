"""The `file.*` commands."""

import os
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import TypedDict

from command_agent.commands.files.content import (
    Content,
    SavedText,
    as_lines,
    describe_write,
    read_text,
    replaced_text,
    require_file,
    split_lines,
)
from command_agent.core.context import Context, current_context
from command_agent.core.errors import Failed
from command_agent.core.functions import command
from command_agent.core.kinds import ExistingFile, ExistingFolder, FilePath, Lines
from command_agent.core.pack import Pack
from command_agent.core.values import Json


class Read(TypedDict):
    text: str
    lines: Lines


class Listed(TypedDict):
    paths: list[FilePath]
    count: int


class Written(TypedDict):
    path: FilePath


@command(name="file.read", effect="read", pure=True)
def read(context: Context, path: ExistingFile) -> Read:
    """Read a text file, whole and as lines."""
    text = read_text(context.path(path)).text
    return {"text": text, "lines": split_lines(text)}


@command(name="file.list", effect="read")
def list_files(
    context: Context,
    folder: ExistingFolder = ".",
    pattern: str = "*",
    exclude: str | None = None,
    recursive: bool = False,
    hidden: bool = False,
) -> Listed:
    """List and count the files in a folder.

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
    paths = sorted(path.as_posix() for path in shown if not (exclude and _matches(path, exclude)))
    return {"paths": paths, "count": len(paths)}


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
    """Checked before the approval, so that nobody is asked for a write that cannot be made."""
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
    old = replaced_text(target)
    return describe_write(target, old.text, _replacement(old, arguments["content"]))


@command(name="file.write", preview=_preview_write)
def write(context: Context, path: FilePath, content: Content) -> Written:
    """Write a text or lines to a file, replacing what it held."""
    old = replaced_text(target := file_to_write(path))
    context.files.write(target, old.mark + old.encode(_replacement(old, content)))
    return {"path": path}


def _preview_append(arguments: Json) -> str:
    file_to_write(arguments["path"])
    added = (f"+{line}" for line in as_lines(arguments["content"]))
    return "\n".join([f"At the end of {arguments['path']}:", *added])


@command(name="file.append", preview=_preview_append)
def append(context: Context, path: FilePath, content: Content) -> Written:
    """Add a text or lines to the end of a file, on a new line."""
    target = file_to_write(path)
    old = read_text(target) if target.exists() else SavedText()
    lines = as_lines(content)
    start = old.line_end if old.unfinished and lines else ""
    context.files.append(target, old.encode(start + "".join(line + old.line_end for line in lines)))
    return {"path": path}


def _destination(source: str, target: str) -> str:
    into_folder = target.endswith(("/", os.sep)) or current_context().path(target).is_dir()
    return (Path(target) / Path(source).name).as_posix() if into_folder else target


def _checked_destination(source: str, target: str) -> str:
    destination = _destination(source, target)
    require_file(origin := current_context().path(source))
    landing = file_to_write(destination)
    if origin.resolve() == landing.resolve():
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


@command(name="file.copy", preview=partial(_preview_transfer, "Copies"), paths=_transfer_paths)
def copy(context: Context, source: ExistingFile, target: FilePath) -> Written:
    """Copy a file.

    Args:
        target: The copy's path, or a folder (end a new one with /)
    """
    destination = _checked_destination(source, target)
    context.files.copy(context.path(source), context.path(destination))
    return {"path": destination}


@command(name="file.move", preview=partial(_preview_transfer, "Moves"), paths=_transfer_paths)
def move(context: Context, source: ExistingFile, target: FilePath) -> Written:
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
)

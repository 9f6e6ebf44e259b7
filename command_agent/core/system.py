"""What differs between Windows and other systems, in paths, texts, command lines and errors."""

import os
from pathlib import Path

from command_agent.core.errors import Invalid

WINDOWS = os.name == "nt"


def expand_home(path: str | Path) -> Path:
    """The path with a leading `~` expanded. `Path.expanduser` raises on a name such as `~$report.xlsx`."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def read_utf8(source: Path | int, limit: int = -1, name: str = "") -> str:
    """Up to `limit` characters of a file or a descriptor, with its own line ends and no byte order mark."""
    try:
        with open(source, encoding="utf-8-sig", newline="", closefd=isinstance(source, Path)) as file:
            return file.read(limit)
    except OSError as error:
        raise Invalid(f"Cannot read {name or source}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise Invalid(f"{name or source} is not UTF-8 text. Save it again as UTF-8.") from None


def split_command(line: str) -> list[str]:
    """A setting such as EDITOR as a program and its arguments. On Windows a backslash is no escape."""
    import shlex
    import shutil

    if program := shutil.which(line):  # A path with spaces needs no quotes.
        return [program]
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if WINDOWS:
        lexer.escape, lexer.quotes = "", '"'
    program, *arguments = lexer
    return [shutil.which(program) or program, *arguments]  # Only `which` finds code.cmd for `code`.


def cause_of(error: OSError) -> str:
    """Why a file could not be used. Windows says only "access denied" of one that another program holds."""
    if WINDOWS and isinstance(error, PermissionError):
        return "It is open in another program, such as Excel, or you lack permission. Close it and try again"
    return error.strerror or str(error)

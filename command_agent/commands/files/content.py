"""A text file's bytes as text, and back in the way that file was saved."""

import codecs
import difflib
import re
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

from command_agent.core.errors import Failed, suggest
from command_agent.core.kinds import Keywords
from command_agent.core.values import as_text

Content = Annotated[str | list[Any], Keywords({"format": "lines"})]

MAX_BYTES = 200_000_000
MAX_DIFF_LINES = 5_000

_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_SAVE_AGAIN = 'If it is text, save it again as UTF-8 (in Excel: "CSV UTF-8").'
_LINE_END = re.compile(r"\r\n|\r|\n")


@dataclass(frozen=True)
class SavedText:
    """A file's text without its byte-order mark, and how it was encoded."""

    text: str = ""
    encoding: str = "utf-8"
    mark: bytes = b""

    @property
    def line_end(self) -> str:
        return found[0] if (found := _LINE_END.search(self.text)) else "\n"

    @property
    def unfinished(self) -> bool:
        """Whether the last line lacks its line end."""
        return bool(self.text) and not self.text.endswith(("\n", "\r"))

    def with_line_ends(self, text: str) -> str:
        """A text with this file's line ends, unless it brings its own."""
        return text if "\r" in text else text.replace("\n", self.line_end)

    def encode(self, text: str) -> bytes:
        try:
            return text.encode(self.encoding)
        except UnicodeEncodeError as error:
            raise Failed(
                f"The text holds {text[error.start]!r}, which is half a character. Remove it."
            ) from None


def require_file(path: Path) -> None:
    if path.is_dir():
        raise Failed(f"{path.name} is a folder. Name a file in it.")
    if not path.exists():
        beside = (entry.name for entry in islice(path.parent.glob("*"), 2_000))
        raise Failed(f"There is no file {path.name!r} in {path.parent}.{suggest(path.name, beside)}")
    if not path.is_file():
        raise Failed(f"{path.name} is not an ordinary file. Save its content to one first.")


def read_bytes(path: Path, start: int | None = None) -> bytes:
    """The whole file, or its first `start` bytes."""
    try:
        require_file(path)
        if start is None and path.stat().st_size > MAX_BYTES:
            raise Failed(f"{path.name} is over the limit of {MAX_BYTES // 10**6} MB. Split it up.")
        with path.open("rb") as file:
            return file.read(start)
    except OSError as error:
        raise Failed(f"Cannot read {path.name}: {error.strerror}.") from None


def read_text(path: Path, start: int | None = None) -> SavedText:
    """The whole file, or about its first `start` bytes."""
    data = read_bytes(path, start)
    mark = next((mark for mark in _MARKS if data.startswith(mark)), b"")
    encoding = _MARKS.get(mark, "utf-8")
    try:
        text = codecs.getincrementaldecoder(encoding)().decode(data[len(mark) :], final=len(data) != start)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Failed(f"{path.name} is not UTF-8 text at line {line}. {_SAVE_AGAIN}") from None
    if text.count("\0") * 20 > len(text):  # a few turn up in logs and fixed-width exports
        raise Failed(f"{path.name} is not UTF-8 text. {_SAVE_AGAIN}")
    return SavedText(text, encoding, mark)


def replaced_text(path: Path) -> SavedText:
    """What a write to this path would replace: nothing, for a new file or one that is not Unicode text."""
    try:
        return read_text(path) if path.exists() else SavedText()
    except Failed:
        return SavedText()


def split_lines(text: str) -> list[str]:
    """Unlike `str.splitlines`, this leaves form feeds and Unicode separators inside their line."""
    lines = _LINE_END.split(text) if "\r" in text else text.split("\n")
    return lines[:-1] if lines[-1] == "" else lines


def as_lines(content: str | list[Any]) -> list[str]:
    if isinstance(content, str):
        return split_lines(content)
    return ["" if line is None else as_text(line) for line in content]


def describe_write(path: Path, old: str, new: str) -> str:
    """A preview: the content of a new file, or the difference from the one that is there."""
    if not path.exists():
        return new
    if not old:
        return f"Overwrites {path.name} ({path.stat().st_size:,} bytes) with:\n{new}"
    before, after = split_lines(old), split_lines(new)
    if before == after:
        return f"The lines of {path.name} stay as they are."
    if len(before) + len(after) > 2 * MAX_DIFF_LINES:  # difflib's cost is quadratic
        return f"Overwrites all {len(before):,} lines of {path.name} with these {len(after):,}:\n{new}"
    return "\n".join(difflib.unified_diff(before, after, path.name, path.name, lineterm="", n=2))

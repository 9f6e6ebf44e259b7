"""A text file's bytes as text, and back in the way that file was saved."""

import codecs
import difflib
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

from command_agent.core.errors import Failed, suggest
from command_agent.core.frozen import frozen
from command_agent.core.kinds import Keywords
from command_agent.core.patterns import lazy_compile
from command_agent.core.system import cause_of
from command_agent.core.values import as_text

Content = Annotated[str | list[Any], Keywords({"format": "lines"})]

MAX_BYTES = 200_000_000
MAX_DIFF_LINES = 5_000
_SAMPLE_BYTES = 65_536

_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_SAVE_AGAIN = (
    'If it is text, give its encoding, such as cp1252, or save it again as UTF-8 (in Excel: "CSV UTF-8").'
)
_READERS = {".docx": "document.read", ".pdf": "document.read", ".xlsx": "table.read"}
_LINE_END = lazy_compile(r"\r\n|\r|\n")


class NotUnicode(Failed):
    """A file's bytes are not text in the encoding that was named, by default UTF-8."""


@frozen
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
            half = "\ud800" <= text[error.start] <= "\udfff"
            fault = "is half a character" if half else f"{self.encoding} cannot hold"
            raise Failed(f"The text holds {text[error.start]!r}, which {fault}. Remove it.") from None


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
        raise Failed(f"Cannot read {path.name}: {cause_of(error)}.") from None


def read_text(path: Path, start: int | None = None, encoding: str | None = None) -> SavedText:
    """The whole file, or about its first `start` bytes.

    A byte-order mark names the encoding. Without one it is `encoding`, or else UTF-8: it is never guessed.
    """
    data = read_bytes(path, start)
    if reader := _READERS.get(path.suffix.lower()):
        raise Failed(f"{path.name} is not plain text. Read it with {reader}.")
    mark = next((mark for mark in _MARKS if data.startswith(mark)), b"")
    codec = _MARKS.get(mark) or _text_codec(encoding or "utf-8")
    fault = f"{path.name} is not {(_MARKS.get(mark) or encoding or 'utf-8').upper()} text"
    try:
        text = codecs.getincrementaldecoder(codec)().decode(data[len(mark) :], final=len(data) != start)
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0) + len(mark)) + 1
        raise NotUnicode(f"{fault} at line {line}. {_SAVE_AGAIN}") from None
    if text.count("\0") * 20 > len(text):  # a few turn up in logs and fixed-width exports
        raise Failed(f"{fault}. {_SAVE_AGAIN}")
    return SavedText(text, codec, mark)


def _text_codec(encoding: str) -> str:
    try:
        "".encode(encoding)
    except (LookupError, ValueError):
        raise Failed(f"There is no encoding {encoding!r}. Name one such as cp1252 or shift_jis.") from None
    return codecs.lookup(encoding).name.removesuffix("-sig")


def text_to_append(path: Path, lines: list[str], encoding: str | None = None) -> bytes:
    """These lines as the file would hold them, on a new line. Only its start and its end are read."""
    start, last = SavedText(encoding=_text_codec(encoding or "utf-8")), b""
    if path.exists():
        start = read_text(path, _SAMPLE_BYTES, encoding)
        with path.open("rb") as file:
            file.seek(max(0, path.stat().st_size - 4))
            last = file.read()
    unfinished = start.text and not last.endswith((start.encode("\n"), start.encode("\r")))
    return start.encode("".join(line + start.line_end for line in [""] * bool(unfinished and lines) + lines))


def replaced_text(path: Path, encoding: str | None = None) -> SavedText:
    """What a write to this path would replace: nothing, for a new file or one that is not such text."""
    nothing = SavedText(encoding=_text_codec(encoding or "utf-8"))
    try:
        return read_text(path, encoding=encoding) if path.exists() else nothing
    except Failed:
        return nothing


def split_lines(text: str) -> list[str]:
    """A text's lines. Unlike `str.splitlines`, it leaves form feeds and Unicode separators in a line."""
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

"""Asking how a file that is not Unicode was saved. Its bytes alone cannot tell, so nothing is guessed."""

import re
from contextlib import suppress
from pathlib import Path

from command_agent.commands.files.content import NotUnicode, SavedText, read_bytes, read_text
from command_agent.core.errors import Ambiguous, Failed
from command_agent.core.patterns import lazy_compile

_OFFERED = {
    "cp1252": "Western European",
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp1257": "Baltic",
    "mac_roman": "Mac",
    "cp850": "DOS",
    "cp932": "Japanese",
    "gb18030": "Simplified Chinese",
    "cp950": "Traditional Chinese",
    "cp949": "Korean",
}
_WORD = lazy_compile(r"[^\s,;|\"]*[^\x00-\x7f][^\s,;|\"]*")
_SAMPLE_BYTES = 20_000


def read_or_ask(path: Path, start: int | None, encoding: str | None) -> SavedText:
    """The file's text. A stored `encoding` outlives its file, so text that is valid UTF-8 is read as that."""
    if encoding:
        with suppress(Failed):
            if not (saved := read_text(path, start)).text.isascii():
                return saved
    try:
        return read_text(path, start, encoding)
    except NotUnicode as error:
        if encoding or not (choices := _readings(read_bytes(path, start))):
            raise
        raise Ambiguous(str(error).partition(". ")[0] + ".", "encoding", choices) from None


def _readings(data: bytes) -> dict[str, str]:
    """The first words that are not ASCII, in each encoding that can read them."""
    first = found.start() if (found := re.search(rb"[\x80-\xff]", data)) else 0
    start = data.rfind(b"\n", 0, first) + 1
    end = data.find(b"\n", first + _SAMPLE_BYTES)
    choices = {}
    for encoding, name in _OFFERED.items():
        with suppress(UnicodeError):
            text = data[start : None if end < 0 else end].decode(encoding)
            shown = text[max(first - start - 200, 0) // 2 :][:2_000]
            sample = " ".join([*dict.fromkeys(_WORD.findall(shown))][:4])[:50]
            choices[f"{sample} ({name}, {encoding})"] = encoding
    return choices

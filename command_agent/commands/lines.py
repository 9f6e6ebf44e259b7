"""What the text and table packs share about lists of lines."""

import unicodedata
from typing import Annotated, TypedDict, TypeVar

from command_agent.commands.files.content import MAX_BYTES
from command_agent.core.errors import Failed
from command_agent.core.kinds import Keywords, Lines

Count = Annotated[int, Keywords({"minimum": 0})]
Item = TypeVar("Item")


class CountedLines(TypedDict):
    lines: Lines
    count: int


def alphabetical(text: str) -> tuple[str, str]:
    """A sort key that puts Émile beside emil."""
    letters = text.strip().casefold()
    if not letters.isascii():
        letters = "".join(c for c in unicodedata.normalize("NFKD", letters) if not unicodedata.combining(c))
    return letters, text


def portion(items: list[Item], count: int, last: bool, skip: int) -> list[Item]:
    if not last:
        return items[skip : skip + count]
    return items[max(len(items) - skip - count, 0) : max(len(items) - skip, 0)]


def check_growth(characters: int) -> None:
    if characters > MAX_BYTES:
        raise Failed(f"The text would grow by over {MAX_BYTES // 10**6} MB, the limit. Work on a part of it.")

"""Text as Notion's plain paragraphs, cut to its limits without changing a character."""

import json
from collections.abc import Iterable, Iterator

from command_agent.core.errors import Failed
from command_agent.core.values import Json

PIECE_UNITS = 2000
MOST_ITEMS = 100
# Notion takes 500 kB; the rest is room for what surrounds the blocks.
REQUEST_BYTES = 480_000
_LONGEST_MERGED = 20_000


def plain(rich_text: Iterable[Json]) -> str:
    return "".join(piece["plain_text"] for piece in rich_text)


def rich(text: str) -> list[Json]:
    """The text as rich text objects. Their limit counts UTF-16 units, and an emoji's two stay together."""
    pieces, start = [], 0
    while start < len(text):
        units = _encoded(text[start : start + PIECE_UNITS], "utf-16-le")[: 2 * PIECE_UNITS]
        piece = units.decode("utf-16-le", errors="ignore")
        pieces.append({"text": {"content": piece}})
        start += len(piece)
    return pieces


def batches(text: str, taken: int = 0) -> list[list[Json]]:
    """The blocks of each request. `taken` bytes of the first are in use, so it may hold no block."""
    blocks = [
        {"paragraph": {"rich_text": pieces}}
        for paragraph in _paragraphs(text)
        for pieces in _groups(rich(paragraph))
    ]
    return _groups(blocks, taken)


def size(value: Json) -> int:
    return len(_encoded(json.dumps(value, ensure_ascii=False), "utf-8"))


def _paragraphs(text: str) -> Iterator[str]:
    """The text of each block. Over 100 paragraphs are merged, since only a single request is atomic."""
    paragraphs = text.split("\n\n") if text else []
    shortest = min(len(text) // (MOST_ITEMS - 1), _LONGEST_MERGED) if len(paragraphs) > MOST_ITEMS else -1
    start = end = 0
    for paragraph in paragraphs:
        end += len(paragraph)
        if end - start > shortest or end == len(text):
            yield text[start:end]
            start = end + 2
        end += 2


def _groups(items: list[Json], used: int = 0) -> list[list[Json]]:
    groups: list[list[Json]] = [[]]
    for item in items:
        weight = size(item)
        if used and (len(groups[-1]) == MOST_ITEMS or used + weight > REQUEST_BYTES):
            groups.append([])
            used = 0
        groups[-1].append(item)
        used += weight
    return groups


def _encoded(text: str, encoding: str) -> bytes:
    try:
        return text.encode(encoding)
    except UnicodeEncodeError:
        raise Failed("The text holds bytes that are not Unicode. Save it again as UTF-8.") from None

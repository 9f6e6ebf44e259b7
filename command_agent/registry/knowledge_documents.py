"""The documents of a folder: which files count, their text, and where to cut it into passages."""

import os
import re
from collections.abc import Callable, Iterator
from hashlib import file_digest
from pathlib import Path
from typing import NamedTuple

from command_agent.commands import documents
from command_agent.core.errors import Invalid, missing_extra
from command_agent.core.secrets import Secrets

MARKDOWN = (".md", ".markdown")
SUFFIXES = (".txt", ".text", ".rst", ".pdf", *MARKDOWN, *documents.CONVERTERS)
MOST_FILES = 10_000
MOST_FILE_BYTES = 50_000_000
MOST_FOLDER_BYTES = 1_000_000_000
PASSAGE_CHARACTERS, OVERLAP = 600, 80

_SHORTEST_BLANKED = 4  # shorter secrets would blank parts of ordinary words; `Secrets.mask` gets those


class Place(NamedTuple):
    """Where a passage is. A text file is a single page."""

    page: int
    start: int
    end: int


def find_documents(folder: Path, skip: Callable[[Path, str], None]) -> dict[str, Path]:
    """Each document by a digest of its content, so a renamed or copied one is not embedded again."""
    found: dict[str, Path] = {}
    total = 0
    for count, path in enumerate(_candidates(folder, skip), 1):
        try:
            if (size := path.stat().st_size) > MOST_FILE_BYTES:
                skip(path, f"It is over the limit of {MOST_FILE_BYTES // 10**6} MB.")
                continue
            if count > MOST_FILES or (total := total + size) > MOST_FOLDER_BYTES:
                raise Invalid(
                    f"{folder} is over the limit of {MOST_FILES:,} documents or "
                    f"{MOST_FOLDER_BYTES // 10**6:,} MB. Search a folder inside it."
                )
            with path.open("rb") as file:
                found.setdefault(file_digest(file, "sha256").hexdigest()[:24] + path.suffix.lower(), path)
        except OSError as error:
            skip(path, f"{error.strerror}.")
    return found


def read_pages(path: Path, secrets: Secrets, only: int | None = None) -> dict[int, str]:
    """The text by page number. Secrets are blanked at their own length, so that no place moves."""
    pages = documents.read_pages(path, only)
    for value in (value for value in secrets.values.values() if len(value) >= _SHORTEST_BLANKED):
        pages = {number: text.replace(value, re.sub(r".", "*", value)) for number, text in pages.items()}
    return pages


def cut(path: Path, pages: dict[int, str]) -> dict[Place, str]:
    try:
        from langchain_text_splitters import Language, RecursiveCharacterTextSplitter
    except ImportError:
        raise missing_extra("Searching documents", "knowledge") from None

    is_markdown = path.suffix.lower() in MARKDOWN
    splitter = RecursiveCharacterTextSplitter(
        RecursiveCharacterTextSplitter.get_separators_for_language(Language.MARKDOWN)
        if is_markdown
        else None,
        is_separator_regex=is_markdown,
        chunk_size=PASSAGE_CHARACTERS,
        chunk_overlap=OVERLAP,
        add_start_index=True,
    )
    return {
        Place(number, (start := part.metadata["start_index"]), start + len(text)): text
        for number, page in pages.items()
        for part in splitter.create_documents([page])
        if (text := part.page_content).strip()
    }


def _candidates(folder: Path, skip: Callable[[Path, str], None]) -> Iterator[Path]:
    """`os.walk` follows no link to a folder. One to a file counts only if its target would."""
    for parent, folders, names in os.walk(folder, onerror=lambda e: skip(Path(e.filename), f"{e.strerror}.")):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for path in (Path(parent, name) for name in sorted(names) if not name.startswith(".")):
            if path.suffix.lower() in SUFFIXES and os.path.isfile(path):  # noqa: PTH113
                real = path.resolve()
                if real.is_relative_to(folder) and "/." not in f"/{real.relative_to(folder).as_posix()}":
                    yield path

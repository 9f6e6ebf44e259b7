"""What the files of a request hold, as evidence that its unquoted words are a text to look for."""

import html
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from command_agent.commands.files.content import read_text
from command_agent.commands.files.kinds import path_kind
from command_agent.core.errors import AgentError
from command_agent.core.task import Task
from command_agent.core.values import as_text, leaves

SEARCHED_BYTES = 500_000
SEARCHED_FILES = 20
SEARCHED_VALUES = 20_000


class Contents:
    """The start of each named file, and the texts of a session's results."""

    def __init__(self, task: Task, names: Iterable[str], folders: Iterable[str]) -> None:
        here = task.folder
        texts = [v for v in islice(leaves(task.variables), SEARCHED_VALUES) if isinstance(v, str)]
        files = [here / Path(name).expanduser() for name in names]
        files += [here / v for v in task.inputs.values() if path_kind(as_text(v), here) == "file"]
        for folder in folders:
            files += islice((here / folder).glob("*"), SEARCHED_FILES)
        self.has_blank_lines = False
        for file in files[:SEARCHED_FILES]:
            with suppress(AgentError):
                texts.append(read_text(file, SEARCHED_BYTES).text)
                self.has_blank_lines |= not all(map(str.strip, texts[-1].splitlines()))
        self.text = "\n".join(text[:SEARCHED_BYTES] for text in texts)
        self._lowered = self.text.lower()

    def spelling(self, words: str) -> str | None:
        """The words as the files spell them, if they hold them in this way or in just one other."""
        if words.lower() not in self._lowered:
            return None
        found = set(re.findall(rf"(?<!\w){re.escape(words)}(?!\w)", self.text, re.IGNORECASE))
        return words if words in found else found.pop() if len(found) == 1 else None


def later_sheets(workbook: Path) -> list[str]:
    """The names of a workbook's sheets after the first, which is the only one that the planner reads."""
    with suppress(OSError, BadZipFile, KeyError), ZipFile(workbook) as book:
        with book.open("xl/workbook.xml") as part:
            listing = part.read(SEARCHED_BYTES).decode(errors="replace")
        return [html.unescape(name) for name in re.findall(r'\bsheet\b[^<>]*?\bname="([^"]*)"', listing)[1:]]
    return []

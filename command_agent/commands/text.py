"""The `text.*` commands."""

import re
import time
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypedDict

from command_agent.commands.files.content import Content, as_lines, split_lines
from command_agent.commands.lines import Count, CountedLines, check_growth, portion
from command_agent.core.context import Context
from command_agent.core.errors import Failed
from command_agent.core.functions import command
from command_agent.core.kinds import Keywords, Lines, Sought
from command_agent.core.pack import Pack

if TYPE_CHECKING:
    import regex as regex_library

MAX_PATTERN_LENGTH = 2_000
MAX_PATTERN_SIZE = 1_000_000
PATTERN_SECONDS = 2.0
PATTERN_CHARACTERS_PER_SECOND = 2_000_000


class Text(TypedDict):
    text: str


class Replaced(TypedDict):
    text: str
    count: int


def _counted(lines: list[str]) -> CountedLines:
    return {"lines": lines, "count": len(lines)}


def _composed(text: str) -> str:
    """One spelling for accents, which some systems save as a letter and a separate mark."""
    return unicodedata.normalize("NFC", text)


def _comparable(text: str, ignore_case: bool) -> str:
    plain = _composed(text).replace("\u00a0", " ")
    return plain.casefold() if ignore_case else plain


def _seconds_for(characters: int) -> float:
    return PATTERN_SECONDS + characters / PATTERN_CHARACTERS_PER_SECOND


@contextmanager
def _compiled(pattern: str, ignore_case: bool) -> Iterator["regex_library.Pattern[str]"]:
    import regex

    if len(pattern) > MAX_PATTERN_LENGTH or _unrolled_size(pattern) > MAX_PATTERN_SIZE:
        raise Failed(
            f"The regular expression is over the limit of {MAX_PATTERN_LENGTH:,} characters, "
            f"or {MAX_PATTERN_SIZE:,} with its repeats written out. Use a simpler one."
        )
    try:
        yield regex.compile(pattern, regex.MULTILINE | (regex.IGNORECASE if ignore_case else 0))
    except (regex.error, IndexError, RecursionError) as error:
        raise Failed(f"The regular expression {pattern!r} or its replacement is faulty: {error}.") from None
    except (TimeoutError, MemoryError):
        raise Failed(f"The regular expression {pattern!r} takes too long. Avoid nested repeats.") from None


def _unrolled_size(pattern: str) -> int:
    """Roughly the pattern's size with its repeats written out. Compiling does that, with no timeout."""
    groups, latest = [0], 0
    for token in re.finditer(r"\\.|\[(?:\\.|[^]\\])*+]|\{(\d+)(?:,\d*)?}|.", pattern, re.DOTALL):
        if token[0] == "(":
            groups.append(0)
            continue
        if token[0].isspace() and latest:  # in verbose mode, a repeat reaches back over spaces
            continue
        if token[1]:
            latest *= int(token[1])
        else:
            latest = groups.pop() if token[0] == ")" and len(groups) > 1 else 1
        groups[-1] += latest
    return sum(groups)


@command(name="text.count", effect="read", pure=True)
def count(content: Content, unit: Literal["lines", "words", "characters"] = "lines") -> int:
    """Count the lines, words or characters of a text or lines."""
    if unit == "lines":
        return len(as_lines(content))
    text = content if isinstance(content, str) else "\n".join(as_lines(content))
    return len(text.split()) if unit == "words" else len(_composed(text).replace("\r\n", "\n"))


@command(name="text.find", effect="read", pure=True)
def find(
    lines: Lines, pattern: str, invert: bool = False, ignore_case: bool = False, regex: bool = False
) -> CountedLines:
    """Keep and count the lines that contain a text.

    Args:
        invert: Keep those that do not
    """
    texts = as_lines(lines)
    if regex:
        deadline = time.monotonic() + _seconds_for(sum(map(len, texts)) + 50 * len(texts))
        with _compiled(pattern, ignore_case) as compiled:
            hits = [bool(compiled.search(t, timeout=max(deadline - time.monotonic(), 1e-6))) for t in texts]
    else:
        wanted = _comparable(pattern, ignore_case)
        hits = [wanted in _comparable(text, ignore_case) for text in texts]
    return _counted([text for text, hit in zip(texts, hits, strict=True) if hit != invert])


@command(name="text.replace", effect="read", pure=True)
def replace(
    context: Context,
    text: str,
    old: Sought,
    new: str,
    ignore_case: bool = False,
    regex: bool = False,
    scope: Literal["whole cells", "within cells", "text"] | None = None,
    assume: Annotated[dict[str, str], Keywords({"x-answer": True, "x-asked": True})] | None = None,
) -> Replaced:
    """Replace every occurrence in a text; in that of a CSV or JSON table, whole cells."""
    from command_agent.commands.tables.replacing import is_table, replace_cells

    if not old:
        raise Failed("There is nothing to look for: `old` is empty.")
    # An answer holds for the text that it was about: a stored command may be given another.
    reach = scope or (assume or {}).get(old)
    path = None if reach == "text" else _file_of(text, context)
    if path and is_table(path, text):
        deadline = time.monotonic() + _seconds_for(20 * len(text))
        with _compiled(old, ignore_case) if regex else nullcontext() as compiled:
            literal = _spellings(old, ignore_case)

            def find(cell: str) -> list[Any]:
                left = max(deadline - time.monotonic(), 1e-6)
                return list(compiled.finditer(cell, timeout=left) if compiled else literal.finditer(cell))

            changed, made = replace_cells(
                path, text, old, find, lambda m: m.expand(new) if regex else new, reach
            )
        return {"text": changed, "count": made}
    windows = 0 < text.count("\r\n") == text.count("\n") and "\r" not in old + new
    if windows:  # so that a line break or `$` in the pattern means the same in every file
        text = text.replace("\r\n", "\n")
    changed, made = (_replace_pattern if regex else _replace_text)(text, old, new, ignore_case)
    return {"text": changed.replace("\n", "\r\n") if windows else changed, "count": made}


def _file_of(text: str, context: Context) -> Path | None:
    """The file that this run read the text from, also by way of other replacements."""
    for call in reversed(context.calls):
        if call.command in ("file.read", replace.name) and call.output.get("text") == text:
            if call.command == "file.read":
                return context.path(call.arguments["path"])
            text = call.arguments["text"]
    return None


def _spellings(old: str, ignore_case: bool) -> re.Pattern[str]:
    spellings = dict.fromkeys([unicodedata.normalize("NFD", old), _composed(old), old])
    return re.compile("|".join(map(re.escape, spellings)), re.IGNORECASE if ignore_case else 0)


def _replace_text(text: str, old: str, new: str, ignore_case: bool) -> tuple[str, int]:
    parts = _spellings(old, ignore_case).split(text)
    check_growth((len(parts) - 1) * (len(new) - len(old)))
    return new.join(parts), len(parts) - 1


def _replace_pattern(text: str, old: str, new: str, ignore_case: bool) -> tuple[str, int]:
    growth = 0

    def expand(match: "regex_library.Match[str]") -> str:
        nonlocal growth
        replacement = match.expand(new) if "\\" in new else new
        check_growth(growth := growth + len(replacement) - len(match[0]))
        return replacement

    with _compiled(old, ignore_case) as compiled:
        return compiled.subn(expand, text, timeout=_seconds_for(len(text)))


@command(name="text.sort", effect="read", pure=True)
def sort(lines: Lines, descending: bool = False) -> CountedLines:
    """Sort lines alphabetically, or by value if all are numbers."""
    from command_agent.commands.tables.ordering import line_order, sorted_positions

    texts = as_lines(lines)
    return _counted([texts[position] for position in sorted_positions(line_order(texts), descending)])


@command(name="text.unique", effect="read", pure=True, merges=True)
def unique(lines: Lines, ignore_case: bool = False) -> CountedLines:
    """Remove duplicate lines, keeping the first of each."""
    first: dict[str, str] = {}
    for line in as_lines(lines):
        first.setdefault(_comparable(line, ignore_case).rstrip(), line)
    return _counted(list(first.values()))


@command(name="text.take", effect="read", pure=True)
def take(lines: Lines, count: Count, last: bool = False, skip: Count = 0) -> CountedLines:
    """Keep the first or last lines."""
    return _counted(as_lines(portion(lines, count, last, skip)))


@command(name="text.combine", effect="read", pure=True)
def combine(lines: Lines, other: Lines | None = None) -> CountedLines:
    """Put lists of lines one after another.

    Args:
        lines: Lines, or a list of such lists
    """
    parts = [*lines, *(other or [])]
    return _counted(
        as_lines([line for part in parts for line in (part if isinstance(part, list) else [part])])
    )


@command(name="text.join", effect="read", pure=True)
def join(lines: Lines, separator: str = "\n") -> Text:
    """Join lines into one text."""
    check_growth(len(lines) * len(separator))
    return {"text": separator.join(as_lines(lines))}


@command(name="text.split", effect="read", pure=True)
def split(text: str, separator: str = "\n") -> CountedLines:
    """Split a text into lines, or at a separator."""
    if not separator:
        raise Failed("The separator is empty. Give one, such as a comma.")
    return _counted(split_lines(text) if separator == "\n" else text.split(separator))


@command(name="text.case", effect="read", pure=True)
def case(text: str, to: Literal["upper", "lower"]) -> Text:
    """Change a text to upper or lower case."""
    return {"text": text.upper() if to == "upper" else text.lower()}


@command(name="text.template", effect="read", pure=True)
def template(template: str, values: dict[str, Any] | None = None) -> Text:
    """Render a Jinja2 template, with loops.

    Args:
        values: The template's variables; it sees no others
    """
    from command_agent.core.sandbox import render_template

    return {"text": render_template(template, values or {})}


pack = Pack(
    name="text",
    description="Count, find, replace, sort and join text",
    commands=[count, find, replace, sort, unique, take, combine, join, split, case, template],
    phrasings=Path(__file__).with_name("phrasings") / "text.yaml",
)

"""Writing to standard error, with the control characters in a user's text shown and not obeyed."""

import os
import sys
from functools import cache
from typing import TYPE_CHECKING, Any

from command_agent.core.patterns import lazy_compile
from command_agent.core.values import Json, abridge, as_decimal, as_text

if TYPE_CHECKING:
    from rich.console import Console

# Control characters but tab and newline, and the marks that reorder text.
_UNSAFE = lazy_compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

Part = str | tuple[str, str]


def printable(text: str) -> str:
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(value: Any, length: int = 100) -> str:
    """A value in brief: a table by its size and columns, anything else by its start."""
    if isinstance(value, list) and (columns := columns_of(value)):
        return f"{len(value):,} row{'s' * (len(value) != 1)} ({abridge(', '.join(columns), length)})"
    text = value if isinstance(value, str) else as_text(abridge(value, length))
    return str(abridge(text, length if isinstance(value, str) else 4 * length)).replace("\n", "\\n")


def columns_of(rows: list[Any]) -> list[str]:
    """The columns of a list of records. Empty for any other list."""
    if stated := getattr(rows, "columns", None):
        return list(stated)
    sample = rows[:250]
    return (
        list({str(k): 0 for row in sample for k in row}) if all(isinstance(r, dict) for r in sample) else []
    )


def is_styled() -> bool:
    return sys.stderr.isatty() and os.environ.get("TERM") != "dumb"


@cache
def console() -> "Console":
    from rich.console import Console

    return Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def say(*parts: Part, end: str = "\n") -> None:
    """Print parts that are text, or text and a style. A pipe gets plain text, without importing rich."""
    styled = [(printable(p), "") if isinstance(p, str) else (printable(p[0]), p[1]) for p in parts]
    if is_styled():
        from rich.text import Text

        console().print(Text.assemble(*styled), end=end)
    else:
        print("".join(text for text, _ in styled), end=end, file=sys.stderr, flush=True)


def show_table(rows: list[Json], limit: int = 20, on: "Console | None" = None, length: int = 200) -> None:
    from rich import box
    from rich.table import Table
    from rich.text import Text

    columns = columns_of(rows)
    rest = f"… and {len(rows) - limit:,} more rows" if len(rows) > limit else None if rows else "no rows"
    table = Table(box=box.SIMPLE_HEAD, caption=rest, show_edge=False)
    for name in columns:
        cells = [row[name] for row in rows[:limit] if row.get(name) not in (None, "")]
        is_numeric = cells and all(as_decimal(cell) is not None for cell in cells)
        table.add_column(Text(printable(name)), overflow="fold", justify="right" if is_numeric else "left")
    for row in rows[:limit]:
        table.add_row(
            *(Text("" if row.get(n) is None else printable(one_line(row[n], length))) for n in columns)
        )
    (on or console()).print(table, soft_wrap=False)


def show_text(text: str, limit: int | None = None) -> None:
    """Print a text behind a bar, with a diff in colour, and at most `limit` lines."""
    lines = text.splitlines() if limit is None else text[:50_000].splitlines()[:limit]
    is_diff = any(line.startswith("@@ ") for line in lines)
    for line in lines if limit is None else map(abridge, lines):
        say(("  │ ", "dim"), (line, {"+": "green", "-": "red"}.get(line[:1], "") if is_diff else ""))
    if (rest := len(text.splitlines()) - len(lines)) > 0:
        say((f"  │ … {rest:,} more lines", "dim"))

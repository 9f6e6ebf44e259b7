"""What goes to standard output: only results."""

import json
import sys
from typing import TYPE_CHECKING, Any

from command_agent.channels.display import take_streamed
from command_agent.channels.terminal import columns_of, printable, say, show_table
from command_agent.core.errors import AgentError
from command_agent.core.values import Json, as_text

if TYPE_CHECKING:
    from command_agent.core.result import Result


def print_json(document: Any) -> None:
    print(json.dumps(document, default=str))


def print_text(text: str) -> None:
    """Exact for a pipe; with control characters shown, not obeyed, for a terminal."""
    shown = printable(text) if sys.stdout.isatty() else text
    print(shown, end="" if text.endswith("\n") else "\n")


def print_rows(rows: list[Json], *, as_json: bool, empty: str) -> None:
    """A listing: a table on a terminal, and tab-separated lines in a pipe."""
    if as_json:
        print_json(rows)
    elif not rows:
        say(empty)
    elif sys.stdout.isatty():
        _print_table(rows, len(rows))
    else:
        for row in rows:
            cells = (
                "" if cell is None else " ".join(printable(as_text(cell)).split()) for cell in row.values()
            )
            print("\t".join(cells))


def print_outputs(outputs: Json) -> None:
    streamed = take_streamed().strip()
    for name, value in outputs.items():
        if streamed and isinstance(value, str) and value.strip() == streamed and sys.stdout.isatty():
            continue
        label = "" if len(outputs) == 1 else f"{name}:"
        if (
            isinstance(value, list)
            and value
            and all(isinstance(item, dict) and [*item] == ["path"] for item in value)
        ):
            value = [item["path"] for item in value]  # A loop of writes.
        if isinstance(value, list) and columns_of(value) and sys.stdout.isatty():
            print_text(label)
            _print_table(value, 50)
        elif isinstance(value, list) and all(isinstance(line, str) for line in value):
            if lines := ([label] if label else []) + value:
                print_text("\n".join(lines))
        else:
            print_text(f"{label} {as_text(value)}" if label else as_text(value))


def report(result: "Result", *, as_json: bool) -> int:
    """Present a run's result, and return its exit code."""
    from command_agent.core.result import EXIT_CODES

    if result.error:
        say(
            (f"{result.status.capitalize()}: ", "bold red" if result.status == "failed" else "bold yellow"),
            result.error,
        )
    if as_json:
        print_json(result.to_dict())
    else:
        print_outputs(result.outputs)
    return EXIT_CODES[result.status]


def report_error(error: AgentError, *, as_json: bool) -> int:
    from command_agent.core.result import Result

    return report(Result(error.status, error=str(error)), as_json=as_json)


def describe_cost(result: "Result") -> str:
    calls, tokens = result.model["calls"], result.model["input_tokens"] + result.model["output_tokens"]
    return f"{calls} model call{'s' * (calls != 1)}, {tokens:,} tokens" if calls else "no model call"


def _print_table(rows: list[Json], limit: int) -> None:
    from rich.console import Console

    show_table(rows, limit, on=Console())

"""`python.compute`: logic as a few lines of Python, run in Monty, a sandboxed interpreter.

The code is a pure function of its values. It reaches no file, network, environment or command, so every
effect of a plan stays a step that can be seen and approved.
"""

import ast
import math
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

from command_agent.core.context import Context
from command_agent.core.documents import MAX_DEPTH
from command_agent.core.errors import Failed
from command_agent.core.functions import command
from command_agent.core.pack import Pack
from command_agent.core.values import as_json_number

MAX_SECONDS = 10
MAX_MEMORY = 512 * 2**20
MAX_CODE = 100_000

# Monty runs a generator at once, into a list, and hands over what it cannot convert as its printed form.
_PRELUDE = """
def next(items, *default, _next=next):
    return _next(iter(items), *default)

def _with_fractions(timedelta, round=round, divmod=divmod):
    def make(days=0, seconds=0, microseconds=0, milliseconds=0, minutes=0, hours=0, weeks=0):
        seconds += (((weeks * 7 + days) * 24 + hours) * 60 + minutes) * 60
        whole, rest = divmod(round((seconds * 1000 + milliseconds) * 1000 + microseconds), 1000000)
        return timedelta(seconds=whole, microseconds=rest)
    return make

def _result(value, isinstance=isinstance, list=list, dict=dict, type=type, str=str):
    if isinstance(value, dict):
        return {key: _result(part) for key, part in value.items()}
    kind = type(value).__name__
    if kind in ("list", "tuple", "range", "deque", "dict_keys", "dict_values", "dict_items"):
        return [_result(part) for part in value]
    if kind in ("function", "module", "type") or kind.endswith(("iterator", "Match", "Pattern")):
        raise TypeError("the result holds a " + kind + ", which is not JSON")
    return value
"""


@command(name="python.compute", effect="read", pure=True)
def compute(code: str, context: Context, values: dict[str, Any] | None = None) -> Any:
    """Run sandboxed Python over `values`, its variables. `result` is the value of its last expression.

    It can import datetime, decimal, re, json, math, statistics, collections and itertools.
    """
    import pydantic_monty as monty

    if len(code) > MAX_CODE:
        raise Failed(f"The code is over the limit of {MAX_CODE:,} characters.")
    if odd := [name for name in values or () if not name.isidentifier()]:
        raise Failed(f"{odd[0]!r} in `values` cannot be the name of a variable.")
    try:
        with (
            monty.Monty(max_processes=1, request_timeout=3 * MAX_SECONDS) as pool,
            pool.checkout(
                limits={"max_feed_duration_secs": MAX_SECONDS, "max_memory": MAX_MEMORY},
                os_policy={"datetime": context.now, "sleep": "zero", "random_start": {"seed": 0}},
            ) as session,
        ):
            session.feed_run(_PRELUDE)
            result = session.feed_run(
                _adapted(code), inputs=_plain(values or {}), print_callback=lambda *_: None
            )
    except (monty.MontySyntaxError, monty.MontyRuntimeError) as error:
        raise Failed(_explain(error, code)) from None
    except monty.MontyError as error:
        raise Failed(f"The code could not be run: {error}") from None
    return {"result": _as_json(result, 0)}


def _explain(error: Any, code: str) -> str:
    """One line: what went wrong, and on which line of the code."""
    cause = {
        TimeoutError: f"It ran for over {MAX_SECONDS} seconds",
        MemoryError: f"It needed over {MAX_MEMORY // 2**20} MB of memory",
    }.get(type(error.exception())) or " ".join(error.display("type-msg").split())[:300]
    lines = code.split("\n")
    frames = [frame for frame in error.traceback() if frame.function_name not in ("next", "_result")]
    numbers = [frame.line for frame in frames if 0 < frame.line <= len(lines)]
    return (
        f"{cause}, in line {numbers[-1]}: {lines[numbers[-1] - 1].strip()[:200]}" if numbers else f"{cause}."
    )


def _adapted(code: str) -> str:
    """The code with its last expression passed to `_result`, and each line still at its number.

    Monty has no bound methods, so the common `key=counts.get` and `key=str.lower` also become lambdas.
    Its `timedelta` takes only whole numbers, so that is wrapped too.
    """
    try:
        tree = ast.parse(code)
    except (SyntaxError, ValueError, RecursionError):  # Monty says what is wrong, or reads newer Python.
        return code
    if not tree.body or not isinstance(last := tree.body[-1], ast.Expr):
        raise Failed("The code gives no result. End it with an expression, such as a variable's name.")
    keys = (node.value for node in ast.walk(tree) if isinstance(node, ast.keyword) and node.arg == "key")
    wraps: list[tuple[ast.expr | ast.stmt, bytes, bytes]] = [(last, b"_result((", b"))")]
    for key in (key for key in keys if isinstance(key, ast.Attribute)):
        of_class = ast.unparse(key.value) == "str"
        wraps.append((key, b"lambda str: ", b"()") if of_class else (key, b"lambda _key: ", b"(_key)"))
    called = (node.func for node in ast.walk(tree) if isinstance(node, ast.Call))
    deltas = (name for name in called if ast.unparse(name) in ("timedelta", "datetime.timedelta"))
    wraps += [(name, b"_with_fractions(", b")") for name in deltas]
    # Where two wraps start at one place, the earlier is the outer.
    insertions = [(node.lineno, node.col_offset, n, before) for n, (node, before, _) in enumerate(wraps)]
    insertions += [
        (node.end_lineno or 0, node.end_col_offset or 0, -n, after)
        for n, (node, _, after) in enumerate(wraps)
    ]
    lines = code.encode().splitlines()
    for number, column, _, text in sorted(insertions, reverse=True):
        lines[number - 1] = lines[number - 1][:column] + text + lines[number - 1][column:]
    return b"\n".join(lines).decode()


def _plain(value: Any) -> Any:
    """The value without our own subclasses of list and str, which Monty does not take."""
    if isinstance(value, dict):
        return {str(key): _plain(part) for key, part in value.items()}
    if isinstance(value, list):
        return [_plain(part) for part in value]
    return str(value) if isinstance(value, str) else value


def _as_json(value: Any, depth: int) -> Any:
    if depth > MAX_DEPTH:
        raise Failed(f"The result nests over {MAX_DEPTH} deep.")
    if isinstance(value, float | Decimal) and not math.isfinite(value):
        raise Failed(f"The result holds {value}, which is not a number that JSON has.")
    if isinstance(value, int) and value.bit_length() > 1000:
        raise Failed("The result holds a number of over 300 digits.")
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, Decimal):
        return as_json_number(value)
    if isinstance(value, datetime | date | time):
        return value.isoformat()
    if isinstance(value, dict):
        return {str(_as_json(key, depth + 1)): _as_json(part, depth + 1) for key, part in value.items()}
    if isinstance(value, set | frozenset):
        # Sorted, because the order of a set would differ from run to run.
        parts = [_as_json(part, depth + 1) for part in value]
        return sorted(parts, key=lambda part: (0, part) if isinstance(part, int | float) else (1, str(part)))
    if isinstance(value, list | tuple):
        return [_as_json(part, depth + 1) for part in value]
    raise Failed(f"The result holds a {type(value).__name__}. Make it text, a number, a list or a dict.")


pack = Pack(name="python", description="Logic and dates as sandboxed Python", commands=[compute])

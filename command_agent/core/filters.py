"""Operators and filters for expressions. Table cells are text, so text that is a number counts as one."""

import json
import math
import operator
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextvars import ContextVar
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_UP, Decimal
from functools import partial
from typing import Any

from jinja2 import Undefined

from command_agent.core.values import Table, abridge, as_decimal, as_json_number

MAX_TEXT = 50_000_000
MAX_REPEAT = 100_000
LARGEST_NUMBER = Decimal("1e300")

DEADLINE: ContextVar[float] = ContextVar("deadline", default=math.inf)

ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": lambda a, b: (a / b).to_integral_value(ROUND_FLOOR),
    "%": lambda a, b: a - b * (a / b).to_integral_value(ROUND_FLOOR),
    "**": operator.pow,
}

# Jinja's own filters that cannot make a value much larger, nor reach an attribute.
JINJA_FILTERS = (
    *("capitalize", "count", "d", "default", "dictsort", "e", "escape", "first", "groupby", "items", "last"),
    *("length", "list", "lower", "map", "reject", "rejectattr", "reverse", "select", "selectattr"),
    *("striptags", "title", "trim", "truncate", "unique", "upper", "urlencode", "wordcount"),
)


def check_time() -> None:
    if time.monotonic() > DEADLINE.get():
        raise ValueError("it takes longer than an expression may")


def calculate(symbol: str, left: Any, right: Any) -> Any:
    a, b = as_decimal(left), as_decimal(right)
    if a is not None and b is not None:
        if (result := ARITHMETIC[symbol](a, b)).copy_abs() > LARGEST_NUMBER:
            raise OverflowError
        return as_json_number(result)
    if symbol == "+" and any(isinstance(left, kind) and isinstance(right, kind) for kind in (str, list)):
        _check_size(len(left) + len(right), MAX_TEXT if isinstance(left, str) else MAX_TEXT // 10)
        return left + right
    if symbol == "*" and isinstance(left, str | list) and isinstance(right, int):
        _check_size(len(left) * right, MAX_REPEAT)
        _check_size(len(as_bounded_text(left)) * right, MAX_TEXT)
        return left * right
    if symbol == "%" and isinstance(left, str):
        return _format(left, *(right if isinstance(right, tuple) else [right]))
    raise _not_a_number(left if a is None else right)


def as_json(value: Any) -> Any:
    """Plain JSON, with generators run out. An undefined name is an error wherever it hides."""
    if isinstance(value, Undefined):
        value._fail_with_undefined_error()
    if isinstance(value, str):
        return str(value)
    if isinstance(value, int | float | Table | None):
        return value
    check_time()
    if isinstance(value, Mapping):
        return {str(key): as_json(part) for key, part in value.items()}
    if isinstance(value, list | tuple | range | Iterator):
        return [as_json(part) for part in value]
    raise TypeError("the result is not a JSON value")


def as_bounded_text(value: Any) -> str:
    if value is None:
        raise ValueError("a null cannot be part of a text")
    return value if isinstance(value, str) else _to_json(value)


def join(items: Iterable[Any], d: str = "", attribute: str | None = None) -> str:
    texts, size = [], 0
    for item in _each(items, attribute):
        texts.append(as_bounded_text(item))
        _check_size(size := size + len(texts[-1]) + len(d), MAX_TEXT)
    return d.join(texts)


def join_with(separator: str, items: Iterable[Any]) -> str:
    return join(items, separator)


def replace(text: Any, old: str, new: str, count: int = -1) -> str:
    whole = as_bounded_text(text)
    _check_size(len(whole) + whole.count(old) * (len(new) - len(old)), MAX_TEXT)
    return whole.replace(old, new, count)


def form_of(value: Any) -> str:
    """A `value` is a number, an id, an address or a path. Any other text is `words`."""
    if isinstance(value := as_json(value), list | dict):
        return "list" if isinstance(value, list) else "record"
    words = value.split(maxsplit=1) if isinstance(value, str) else []
    return "words" if len(words) > 1 and not re.search(r"[@/]|\w\.\w", words[0]) else "value"


def _says(text: Any, words: str) -> bool:
    """Whether the text has these words in this order, in any letter case and with any others between."""
    remaining = iter(re.findall(r"\w+", as_bounded_text(text).casefold()))
    return all(word in remaining for word in re.findall(r"\w+", words.casefold()))


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise ValueError(f"the result would be over the limit of {limit:,} characters or items")


def _not_a_number(value: Any) -> TypeError:
    return TypeError(f"{json.dumps(abridge(as_json(value), 40, 2), ensure_ascii=False)} is not a number")


def _decimal(value: Any) -> Decimal:
    if (number := as_decimal(value)) is None:
        raise _not_a_number(value)
    return number


def _number(value: Any) -> int | float:
    return as_json_number(_decimal(value))


def _or_default(convert: Callable[[Any], Any], value: Any, default: Any = ...) -> Any:
    """The default is only for a value with no digit, so that `1,200` is never counted as 0 in silence."""
    is_missing = value is None or (isinstance(value, str) and not re.search(r"\d", value))
    return default if is_missing and default is not ... else convert(value)


def _integer(value: Any, default: Any = ..., base: int = 10) -> Any:
    return _or_default(lambda text: int(_decimal(text)), value, default) if base == 10 else int(value, base)


def _round(value: Any, precision: int = 0, method: str = "common") -> int | float:
    rounding = {"common": ROUND_HALF_UP, "ceil": ROUND_CEILING, "floor": ROUND_FLOOR}[method]
    return as_json_number(_decimal(value).quantize(Decimal(1).scaleb(-precision), rounding))


def _format(pattern: str, *values: Any) -> str:
    specs = [spec for spec in re.findall(r"%[^a-zA-Z%]*[a-zA-Z%]", pattern) if spec != "%%"]
    if any(re.search(r"\d{4}|\*", spec) for spec in specs) or len(specs) != len(values):
        raise ValueError("a format needs one value for each %, and widths under 1000")
    pairs = zip(specs, values, strict=True)
    return pattern % tuple(as_bounded_text(v) if spec[-1] in "sra" else _number(v) for spec, v in pairs)


def _to_json(value: Any, indent: int | None = None) -> str:
    encoder = json.JSONEncoder(ensure_ascii=False, indent=indent and min(indent, 8))
    return join(encoder.iterencode(as_json(value)))


def _mapping_method(value: Any, name: str, *arguments: Any) -> Any:
    if not isinstance(value, Mapping):
        as_json(value)  # An undefined name is the better message.
        raise TypeError(f"only a mapping has .{name}()")
    result = getattr(value, name)(*arguments)
    return result if name == "get" else list(result)


def _timed(items: Iterable[Any]) -> Iterator[Any]:
    for item in items:
        check_time()
        yield item


def _pick(item: Any, attribute: str | None) -> Any:
    if attribute is None:
        return item
    if not isinstance(item, Mapping) or attribute not in item:
        raise ValueError(f"an item has no {attribute!r}")
    return item[attribute]


def _each(items: Iterable[Any], attribute: str | None) -> Iterator[Any]:
    return (_pick(item, attribute) for item in _timed(items))


def _sum(items: Iterable[Any], attribute: str | None = None, start: Any = 0) -> Any:
    if isinstance(start, list):
        return [*start, *_timed(part for item in _each(items, attribute) for part in item)]
    return as_json_number(sum(map(_decimal, _each(items, attribute)), _decimal(start)))


def _ordered(
    choose: Callable[..., Any], items: Iterable[Any], attribute: str | None = None, **options: Any
) -> Any:
    def rank(item: Any) -> tuple[int, Any]:
        value = _pick(item, attribute)
        number = as_decimal(value)
        return (1, as_bounded_text(value).casefold()) if number is None else (0, number)

    return choose(_timed(items), key=rank, **options)


def _compare(holds: Callable[[Any, Any], bool], left: Any, right: Any) -> bool:
    a, b = as_decimal(left), as_decimal(right)
    # "007" is not "7", though it is 7.
    texts_for_equality = (
        holds in (operator.eq, operator.ne) and isinstance(left, str) and isinstance(right, str)
    )
    if a is not None and b is not None and not texts_for_equality:
        return holds(a, b)
    return holds(as_json(left), as_json(right))


FILTERS: dict[str, Callable[..., Any]] = {
    "abs": lambda value: abs(_number(value)),
    "float": partial(_or_default, _number),
    "form": form_of,
    "format": _format,
    "indent": lambda text, width=4: replace(text, "\n", "\n" + " " * min(width, 100)),
    "int": _integer,
    "join": join,
    "mapping_method": _mapping_method,
    "max": partial(_ordered, max),
    "min": partial(_ordered, min),
    "number": _number,
    "replace": replace,
    "round": _round,
    "says": _says,
    "sort": partial(_ordered, sorted),
    "string": as_bounded_text,
    "sum": _sum,
    "timed": _timed,
    "tojson": _to_json,
}

COMPARISONS: dict[str, Callable[..., bool]] = {
    name: partial(_compare, holds)
    for holds, names in {
        operator.eq: ("==", "eq", "equalto"),
        operator.ne: ("!=", "ne"),
        operator.gt: (">", "gt", "greaterthan"),
        operator.ge: (">=", "ge", "gteq"),
        operator.lt: ("<", "lt", "lessthan"),
        operator.le: ("<=", "le", "lteq"),
    }.items()
    for name in names
} | {"notin": lambda item, items: item not in items}

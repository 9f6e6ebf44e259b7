"""A column's cells as exact numbers, however the file spelled them."""

import re
import unicodedata
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from command_agent.commands.tables.sheet import cell_texts, how_to_set, name_cell
from command_agent.core.errors import Failed
from command_agent.core.values import as_decimal, as_json_number

Statistic = Literal["sum", "average", "median", "min", "max"]

MAX_LENGTH = 60

_LOCALES = {".": ("en_US", "en_IN"), ",": ("de_DE",)}
_OTHER_MARK = {".": ",", ",": "."}
_ONLY_DIGITS = re.compile(r"[-0-9.\n]*")
_LOOKS_GROUPED = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
_CLEAN = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")
_AMOUNT = re.compile(r"(?P<before>\D*?)(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?)(?P<after>\D*)", re.ASCII)
_SIGNS = str.maketrans("−–’", "--'")
_SHAPE = str.maketrans("23456789", "11111111")
_CURRENCY_WORDS = {"kr", "kr.", "zł", "Kč", "Ft", "Fr.", "lei", "Rs", "Rs.", "R", "円", "元"}


class NotNumbers(Failed):
    """A cell is no number under any reading."""


class UnclearMark(Failed):
    """Nothing shows whether a column's points and commas are decimal marks or group thousands."""


class Amount(NamedTuple):
    readings: dict[str, Decimal]  # by decimal mark
    unit: str = ""


def read_numbers(
    cells: list[Any], column: str | None = None, assumed: str | None = None
) -> list[Decimal | None]:
    """Each cell's value, None for a blank one. `assumed` is the decimal mark if no cell shows which it is."""
    texts = cell_texts(cells)
    if (plain := _plain_numbers(texts, assumed)) is not None:
        return plain
    amounts = {}
    for text in dict.fromkeys(t for t, cell in zip(texts, cells, strict=True) if not _is_number(cell)):
        if text.strip():
            amounts[text] = read_amount(text)
            if not amounts[text].readings:
                fix = "Correct that cell, or filter its row out first."
                raise NotNumbers(f"{name_cell(texts, text, column)}, which is not a number. {fix}")
    _check_units(amounts, texts, column)
    mark = _decimal_mark(amounts, texts, column, assumed)
    values = {text: amount.readings[mark] for text, amount in amounts.items()}
    return [as_decimal(c) if _is_number(c) else values.get(t) for t, c in zip(texts, cells, strict=True)]


def read_amount(text: str) -> Amount:
    """Everything that one text can mean as a number. A percentage is the number before its sign."""
    if len(text) > MAX_LENGTH:
        return Amount({})
    text = unicodedata.normalize("NFKC", text).translate(_SIGNS).strip().removeprefix("'")
    if "e" in text.lower() and (scientific := as_decimal(text.replace(",", "."))) is not None:
        return Amount({mark: scientific for mark in _LOCALES if _OTHER_MARK[mark] not in text})
    if not (parts := _AMOUNT.fullmatch(text)) or not (affixes := _affixes(parts["before"], parts["after"])):
        return Amount({})
    if re.fullmatch(r"[A-Z]+-\d+", text):  # a code such as TOP-5, though TOP is a currency too
        return Amount({})
    sign, unit = affixes
    digits = parts["digits"]
    bare = digits.replace(" ", "").replace("'", "")
    marks = _possible_marks(digits.translate(_SHAPE))
    return Amount({m: Decimal(sign + bare.replace(_OTHER_MARK[m], "").replace(m, ".")) for m in marks}, unit)


def is_clean_number(text: str) -> bool:
    """Whether JSON and spreadsheets hold this text as a number with no loss: no leading zero, 15 digits."""
    return bool(_CLEAN.fullmatch(text.strip())) and sum(map(str.isdigit, text)) <= 15


def statistic(function: Statistic, numbers: list[Decimal]) -> int | float | None:
    exact = exact_statistic(function, numbers)
    return None if exact is None else as_json_number(exact)


def exact_statistic(function: Statistic, numbers: list[Decimal]) -> Decimal | None:
    if function == "sum":
        return sum(numbers, Decimal())
    if not numbers:
        return None
    if function == "median":
        numbers = sorted(numbers)[(len(numbers) - 1) // 2 : len(numbers) // 2 + 1]
    elif function != "average":
        return min(numbers) if function == "min" else max(numbers)
    return sum(numbers, Decimal()) / len(numbers)


def number_or_digits(number: Decimal) -> int | float | str:
    """The number, or its digits as text where a float would change it."""
    plain = as_json_number(number)
    return plain if as_decimal(plain) == number else str(number)


def _is_number(cell: Any) -> bool:
    return type(cell) is int or (type(cell) is float and cell - cell == 0)


def _plain_numbers(texts: list[str], assumed: str | None) -> list[Decimal | None] | None:
    """The usual column, read at the speed of C."""
    if not _ONLY_DIGITS.fullmatch("\n".join(texts)) or max(map(len, texts), default=0) > MAX_LENGTH:
        return None
    if assumed != ".":
        with_point = (text for text in texts if "." in text)
        first = next(with_point, "")
        if _LOOKS_GROUPED.fullmatch(first) and all(map(_LOOKS_GROUPED.fullmatch, with_point)):
            return None
    with suppress(InvalidOperation):
        return [Decimal(text) if text else None for text in texts]
    return None


@lru_cache(maxsize=4096)
def _possible_marks(shape: str) -> list[str]:
    """The decimal marks under which digits of this shape are a well-formed number."""
    if shape.isdigit():
        return list(_LOCALES)
    # The common amount needs no locale data: no grouping leaves one or two digits at the end.
    if plain := re.fullmatch(r"\d+([.,])\d\d?", shape):
        return [plain[1]]
    from babel.numbers import NumberFormatError, parse_decimal

    marks = []
    for mark, locales in _LOCALES.items():
        grouped = re.sub("[ ']", _OTHER_MARK[mark], shape)
        if _OTHER_MARK[mark] in grouped and (grouped[0] == "0" or len(set(shape) - {"0", "1", mark}) > 1):
            continue
        for locale in locales:
            with suppress(NumberFormatError):
                parse_decimal(grouped.replace("0", "1"), locale, strict=True)
                marks.append(mark)
                break
    return marks


@lru_cache(maxsize=4096)
def _affixes(before: str, after: str) -> tuple[str, str] | None:
    """The sign and unit that stand around the digits, or None if they are something else."""
    if "(" in before and ")" in after:  # an accountant's minus
        before, after = before.replace("(", "-", 1), after.replace(")", "", 1)
    signs = re.findall("[-+]", before + after)
    units = re.sub("[-+]", " ", f"{before} {after}").split()
    if len(signs) > 1 or len(units) > 1 or "+" in after or (units and not _is_unit(units[0])):
        return None
    return "".join(signs), "".join(units)


def _is_unit(text: str) -> bool:
    if text == "%" or (unicodedata.category(text[-1]) == "Sc" and re.fullmatch("[A-Z]{0,3}", text[:-1])):
        return True
    from babel.numbers import is_currency

    return text in _CURRENCY_WORDS or is_currency(text)


def _check_units(amounts: dict[str, Amount], texts: list[str], column: str | None) -> None:
    examples = {amount.unit: text for text, amount in amounts.items() if amount.unit}
    if len(examples) > 1:
        one, another = list(examples.values())[:2]
        raise Failed(
            f"{name_cell(texts, another, column)}, in another unit than {one!r}. Filter to one unit first."
        )


def _decimal_mark(
    amounts: dict[str, Amount], texts: list[str], column: str | None, assumed: str | None
) -> str:
    shown = {next(iter(a.readings)): text for text, a in reversed(amounts.items()) if len(a.readings) == 1}
    if len(shown) > 1:
        raise Failed(
            f"{name_cell(texts, shown[','], column)}, with a decimal comma, but {shown['.']!r} has a "
            "decimal point. Write them all the same way."
        )
    if mark := next(iter(shown), assumed):
        return mark
    for text, amount in amounts.items():
        if amount.readings["."] != amount.readings[","]:
            low, high = sorted(amount.readings.values(), key=abs)
            setting = how_to_set('`decimal: "."` or `decimal: ","`')
            raise UnclearMark(
                f"{name_cell(texts, text, column)}, which could be {amount.readings['.']} or "
                f"{amount.readings[',']}. Give such numbers a clear form in the file: {high} or {low}0."
                + ("" if column is None else f" {setting}")
            )
    return "."

"""A column's cells as exact numbers, however the file spelled them."""

import re
import unicodedata
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from command_agent.commands.tables.currencies import CURRENCIES
from command_agent.commands.tables.frame import Frame, cell_texts, name_cell
from command_agent.core.errors import Ambiguous, Failed
from command_agent.core.patterns import lazy_compile
from command_agent.core.values import as_decimal, as_json_number

Statistic = Literal["sum", "average", "median", "min", "max"]

MAX_LENGTH = 60

_MARKS = {"decimal point": ".", "decimal comma": ","}
# Under each decimal mark: no grouping, groups of three, or India's groups of two and then three.
_WELL_FORMED = {
    ".": re.compile(r"(\d*|[1-9]\d{0,2}(,\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d+)?"),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?"),
}
_OTHER_MARK = {".": ",", ",": "."}
_ONLY_DIGITS = lazy_compile(r"[-0-9.\n]*")
_LOOKS_GROUPED = lazy_compile(r"-?[1-9]\d{0,2}\.\d{3}")
_CLEAN = lazy_compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")
_AMOUNT = lazy_compile(r"(?P<before>\D*?)(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?)(?P<after>\D*)", re.ASCII)
_SIGNS = str.maketrans("−–’", "--'")
_SHAPE = str.maketrans("23456789", "11111111")
_SIDE = lazy_compile(r"(.*[\d\s])(DR|CR)\.?", re.IGNORECASE)  # debit or credit


class NotNumbers(Failed):
    """A cell is no number under any reading."""


class UnclearMark(Ambiguous):
    """Nothing shows whether a column's points and commas are decimal marks or group thousands."""


class Amount(NamedTuple):
    readings: dict[str, Decimal]  # by decimal mark
    unit: str = ""
    side: str = ""  # DR or CR


def column_numbers(table: Frame, column: str, cells: list[Any] | None = None) -> list[Decimal | None]:
    """The values of a column, or of these cells from it."""
    stated = _MARKS.get(table.assumed.get(column, ""))
    return read_numbers(table.cells(column) if cells is None else cells, column, table.decimal, stated)


def read_numbers(
    cells: list[Any], column: str | None = None, assumed: str | None = None, stated: str | None = None
) -> list[Decimal | None]:
    """Each cell's value, None for a blank one.

    If no cell shows the decimal mark, it is the one that the person `stated`, or else the one `assumed`.
    """
    texts = cell_texts(cells)
    if (plain := _plain_numbers(texts, stated or assumed)) is not None:
        return plain
    amounts = {}
    for text in dict.fromkeys(t for t, cell in zip(texts, cells, strict=True) if not _is_number(cell)):
        if text.strip():
            amounts[text] = read_amount(text)
            if not amounts[text].readings:
                fix = "Correct that cell, or filter its row out first."
                raise NotNumbers(f"{name_cell(texts, text, column)}, which is not a number. {fix}")
    _check_units(amounts, texts, column)
    _check_sides(amounts, texts, column)
    mark = _decimal_mark(amounts, texts, column, stated or _unless_odd_for_money(assumed, amounts))
    values = {text: amount.readings[mark] for text, amount in amounts.items()}
    return [as_decimal(c) if _is_number(c) else values.get(t) for t, c in zip(texts, cells, strict=True)]


def read_amount(text: str) -> Amount:
    """Everything that one text can mean as a number. A percentage is the number before its sign."""
    if len(text) > MAX_LENGTH:
        return Amount({})
    text = unicodedata.normalize("NFKC", text).translate(_SIGNS).strip().removeprefix("'")
    if (booked := _SIDE.fullmatch(text)) and not re.search(r"[-(]|[DC]R", booked[1], re.IGNORECASE):
        side, amount = booked[2].upper(), read_amount(booked[1])
        return Amount({m: -n if side == "DR" else n for m, n in amount.readings.items()}, amount.unit, side)
    if "e" in text.lower() and (scientific := as_decimal(text.replace(",", "."))) is not None:
        return Amount({mark: scientific for mark in _WELL_FORMED if _OTHER_MARK[mark] not in text})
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


def statistic(function: Statistic, numbers: list[Decimal]) -> Decimal | None:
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
    """The fast path for a column of plain digits. None for any other column."""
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
    return [
        mark
        for mark, form in _WELL_FORMED.items()
        if len(set(shape) - {"0", "1", mark}) <= 1
        and form.fullmatch(re.sub("[ ']", _OTHER_MARK[mark], shape))
    ]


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
    is_symbol = unicodedata.category(text[-1]) == "Sc" and re.fullmatch("[A-Z]{0,3}", text[:-1])
    return bool(is_symbol) or text == "%" or text in CURRENCIES


def _check_units(amounts: dict[str, Amount], texts: list[str], column: str | None) -> None:
    examples = {amount.unit: text for text, amount in amounts.items() if amount.unit}
    if len(examples) > 1:
        one, another = list(examples.values())[:2]
        raise Failed(
            f"{name_cell(texts, another, column)}, in another unit than {one!r}. Filter to one unit first."
        )


def _check_sides(amounts: dict[str, Amount], texts: list[str], column: str | None) -> None:
    """Refuse bare amounts beside CR ones: a card statement marks only credits, so they may be debits."""
    examples = {amount.side: text for text, amount in amounts.items() if any(amount.readings.values())}
    if "" in examples and "CR" in examples:
        raise Failed(
            f"{name_cell(texts, examples[''], column)}, with no DR or CR, beside {examples['CR']!r}. "
            "Mark every amount, or write them with signs."
        )


def _unless_odd_for_money(mark: str | None, amounts: dict[str, Amount]) -> str | None:
    """The file's mark, unless it gives money three decimals: 1.234 € is more often a thousand."""
    money = (text for text, amount in amounts.items() if amount.unit not in ("", "%"))
    return None if mark and any(re.search(rf"\d[{mark}]\d{{3}}", text) for text in money) else mark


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
            message = (
                f"{name_cell(texts, text, column)}, which could be {amount.readings['.']} or "
                f"{amount.readings[',']}."
            )
            if column is None:
                low, high = sorted(amount.readings.values(), key=abs)
                raise Failed(f"{message} Give such numbers a clear form: {high} or {low}0.")
            choices = {f"{amount.readings[mark]} ({name})": {column: name} for name, mark in _MARKS.items()}
            raise UnclearMark(message, "assume", choices)
    return "."

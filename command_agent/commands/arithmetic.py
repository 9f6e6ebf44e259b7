"""The `math.*` commands. They work in decimals, so 0.1 + 0.2 is 0.3."""

import operator
from collections.abc import Callable
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path
from typing import Annotated, Any, Literal

from command_agent.commands.tables.numbers import Statistic, read_numbers, statistic
from command_agent.core.errors import Failed
from command_agent.core.functions import command
from command_agent.core.kinds import Keywords
from command_agent.core.pack import Pack
from command_agent.core.values import as_json_number

Operation = Literal["+", "-", "*", "/", "power", "percent of", "plus percent", "minus percent"]

_OPERATIONS: dict[Operation, Callable[[Decimal, Decimal], Decimal]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "power": operator.pow,
    "percent of": lambda a, b: a * b / 100,
    "plus percent": lambda a, b: a + a * b / 100,
    "minus percent": lambda a, b: a - a * b / 100,
}
_LARGEST = Decimal("1e300")


@command(name="math.calculate", effect="read", pure=True)
def calculate(a: float, op: Operation, b: float) -> float:
    """Calculate with two numbers."""
    try:
        result = _OPERATIONS[op](Decimal(str(a)), Decimal(str(b)))
        if abs(result) <= _LARGEST:
            return as_json_number(result)
    except ArithmeticError:
        pass
    raise Failed(f"{a} {op} {b} is undefined or larger than {_LARGEST}. Check the numbers.")


@command(name="math.round", effect="read", pure=True)
def round_number(
    number: float, digits: Annotated[int, Keywords({"minimum": -20, "maximum": 20})] = 0
) -> float:
    """Round a number, halves away from zero."""
    return as_json_number(
        Decimal(str(number)).scaleb(digits).to_integral_value(ROUND_HALF_UP).scaleb(-digits)
    )


@command(name="math.aggregate", effect="read", pure=True)
def aggregate(numbers: list[Any], function: Statistic = "sum") -> float:
    """The sum, average, median, min or max of a list of numbers."""
    result = statistic(function, [number for number in read_numbers(numbers) if number is not None])
    if result is None:
        raise Failed(f"There are no numbers to take the {function} of.")
    return as_json_number(result)


pack = Pack(
    name="math",
    description="Exact arithmetic",
    commands=[calculate, round_number, aggregate],
    phrasings=Path(__file__).with_name("phrasings") / "math.yaml",
)

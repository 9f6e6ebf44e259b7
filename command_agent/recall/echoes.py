"""Numbers that only restate others: the 45 in "30 matches, then 15 more; the average of all 45".

No step uses such a number, so it is no input. It may change all the same, if it still restates the others.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import permutations

from command_agent.core.definition import Definition
from command_agent.core.values import as_text, leaves
from command_agent.recall.numbers import read_number

MOST_NUMBERS = 8
# Numbers that a method needs of itself, whatever the request says.
EVERYDAY_NUMBERS = (0, 1, 2, 100)

_RELATIONS: dict[int, tuple[Callable[..., float], ...]] = {
    1: (lambda a: a + 1, lambda a: a - 1, lambda a: a * 2, lambda a: a / 2, lambda a: 100 - a),
    2: (lambda a, b: a + b, lambda a, b: a - b),
}


def still_echoes(old: str, new: str, before: Mapping[str, str], now: Mapping[str, str]) -> bool:
    """Whether `new` stands to the inputs' texts `now` as `old` stood to them `before`."""
    names = [
        name for name in before if None not in (read_number(before[name]), read_number(now.get(name, "")))
    ]
    if len(names) > MOST_NUMBERS:
        return False
    then, later = ([read_number(texts[name]) or 0 for name in names] for texts in (before, now))
    pairs = zip(_restatements(then), _restatements(later), strict=True)
    return any(first == read_number(old) and second == read_number(new) for first, second in pairs)


def fixed_numbers(definition: Definition) -> set[float]:
    """The numbers written into a command's steps, outputs and defaults."""
    defaults = [entry.get("default") for entry in definition.inputs.values()]
    texts = map(
        as_text, leaves([[step.to_dict() for step in definition.steps], definition.outputs, defaults])
    )
    return {float(number) for text in texts for number in re.findall(r"(?<![\w.])\d+(?:\.\d+)?", text)}


def _restatements(numbers: Sequence[float]) -> Iterator[float]:
    for count, relations in _RELATIONS.items():
        for operands in permutations(numbers, count):
            yield from (round(relation(*operands), 9) for relation in relations)

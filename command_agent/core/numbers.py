"""Numbers as people write them: 1,200.50, £30, 2k, twenty-five, a hundred and ten."""

import re

from command_agent.core.patterns import lazy_compile
from command_agent.core.values import as_decimal, as_json_number

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES = {word: value for value, word in enumerate(_SMALL.split())} | {
    word: value * 10 for value, word in enumerate(_TENS.split(), start=2)
}
# Numbers that a method needs of itself, whatever the request says.
EVERYDAY_NUMBERS = (0, 1, 2, 100)

_SCALES = {"dozen": 12, "hundred": 100, "thousand": 1_000, "million": 1_000_000}

_ONES = "|".join(_SMALL.split()[1:10])
_UNDER_100 = rf"(?:(?:{_TENS.replace(' ', '|')})(?: (?:{_ONES}))?|{_SMALL.replace(' ', '|')})"
_UNDER_1000 = rf"(?:(?:a|{_UNDER_100}) hundred(?:(?: and)? {_UNDER_100})?|{_UNDER_100})"
_IN_WORDS = lazy_compile(
    rf"(?:a|{_UNDER_1000}) (?:dozen|million|thousand(?:(?: and)? {_UNDER_1000})?)|{_UNDER_1000}"
)
_IN_DIGITS = lazy_compile(r"([-+]?)[$€£¥]?(\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d*\.?\d+)(k?)", re.ASCII)


def read_number(text: str) -> int | float | None:
    """The number that the whole text names, if it names one."""
    text = text.strip().casefold()
    if found := _IN_DIGITS.fullmatch(text):
        number = as_decimal(found[1] + found[2].replace(",", ""))
        return None if number is None else as_json_number(number * (1000 if found[3] else 1))
    words = text.replace("-", " ").split()
    ends_as_one = text[:1].isalpha() and (words[-1] in _VALUES or words[-1] in _SCALES)
    return _add_up(words) if ends_as_one and _IN_WORDS.fullmatch(" ".join(words)) else None


def _add_up(words: list[str]) -> int:
    total = group = 0
    for word in words:
        group = (group or 1) * _SCALES[word] if word in _SCALES else group + _VALUES.get(word, 0)
        if word == "thousand":
            total, group = group, 0
    return total + group

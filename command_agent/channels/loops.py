"""A loop's calls as lines of text, and the numbers of the items that a person leaves out."""

from collections.abc import Collection, Sequence

from command_agent.core.channel import ApproveLoop, LoopCall
from command_agent.core.errors import Invalid
from command_agent.core.patterns import lazy_compile
from command_agent.core.values import abridge, as_text

_RANGE = lazy_compile(r"(\d{1,9})(?:-(\d{1,9}))?")


def title(calls: Sequence[LoopCall]) -> str:
    return f"{len(calls)} calls of {', '.join(dict.fromkeys(call.command for call in calls))}"


def line(call: LoopCall, length: int) -> str:
    """A call on one line. Cautions come first, so that no cut hides them.

    Values are written as JSON, so that none can pass for another line.
    """
    values = (
        f"{name} = {abridge(as_text([abridge(value, length, 20)])[1:-1], 2 * length)}"
        + (f" ({call.notes[name]})" if name in call.notes else "")
        for name, value in call.arguments.items()
    )
    warnings = [f"Careful: {' '.join(caution.split())}." for caution in call.cautions]
    warnings += ["It replaces a file."] if call.preview else []
    return " ".join([f"{call.item}.", *warnings, f"{call.command}:", ", ".join(values)])


def leaving_out(text: str, calls: Sequence[LoopCall]) -> ApproveLoop:
    """A yes to these calls, but for the items in a text such as `2, 4-6`."""
    numbers = read_numbers(text, {call.item for call in calls})
    return ApproveLoop(
        frozenset(call.id for call in calls if call.item not in numbers),
        frozenset(call.id for call in calls if call.item in numbers),
    )


def read_numbers(text: str, known: Collection[int]) -> set[int]:
    numbers: set[int] = set()
    for word in text.replace(",", " ").split():
        found = _RANGE.fullmatch(word)
        first, last = (int(found[1]), int(found[2] or found[1])) if found else (0, 0)
        if first not in known or last not in known or first > last:
            raise Invalid(f"{abridge(word, 20)!r} is not an item of the table. Write numbers, as in: 2 4-6")
        numbers.update(number for number in known if first <= number <= last)
    return numbers

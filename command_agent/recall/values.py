"""Reading captured words as a value of an input's type."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from command_agent.core.dates import parse_date
from command_agent.core.schemas import types_of
from command_agent.core.task import MARK, Task
from command_agent.core.values import as_text
from command_agent.recall.grounding import ground, path_kind
from command_agent.recall.matching import Capture
from command_agent.recall.numbers import read_number
from command_agent.recall.occurrences import stands_alone
from command_agent.recall.slots import SHAPES, Slot, split_list
from command_agent.recall.tokens import tokenize
from command_agent.recall.vocabulary import ARTICLES, CLAUSE_WORDS, FUNCTION_WORDS

_SEARCHED_CHARACTERS = 2_000_000
_DIGITS = re.compile(r"-?[\d.]+")
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


@dataclass
class Doubt(Exception):
    """Why a reading is not sure. One that is `fatal` is not worth offering either."""

    reason: str
    fatal: bool = False


class Mismatch(Exception):
    """The words are not of the input's type at all."""


def items_of(capture: Capture, slot: Slot) -> list[Capture]:
    if not slot.many:
        return [capture]
    items = [Capture.of(slot.name, item) for item in split_list(capture.text)]
    return [replace(item, quoted=item.quoted or capture.quoted) for item in items]


def read_value(capture: Capture, slot: Slot, task: Task) -> Any:
    """The value that the words spell. Raises `Mismatch`."""
    text = capture.text
    value: Any = text
    if capture.quoted and slot.sort in ("numeral", "day", "shaped"):
        return text  # Its type is any text; only its examples were narrower.
    if not capture.quoted and MARK.search(text):
        value = None
    elif slot.sort in ("number", "numeral"):
        value = _number(text, slot)
    elif slot.sort in ("date", "day"):
        day = parse_date(text, task.now.date())
        as_iso = slot.sort == "date" or all(re.fullmatch(r"\d{4}-\d\d-\d\d", e) for e in slot.examples)
        value = day and (day.isoformat() if as_iso else text)
    elif slot.sort == "choice":
        choices = {as_text(choice).casefold(): choice for choice in slot.schema.get("enum", ())}
        value = (choices or _BOOLEANS).get(text.casefold())
    elif slot.sort == "path":
        value = _path(capture, slot, task)
    elif slot.sort == "shaped":
        value = text if SHAPES[slot.shape or ""].fullmatch(text) else None
    if value is None:
        raise Mismatch
    return value


def check_text(capture: Capture, slot: Slot, task: Task) -> None:
    """Free text needs evidence that it is one value and nothing more. Raises `Doubt`."""
    text = capture.text
    if capture.quoted or (slot.secret and len(text.split()) == 1):
        return
    shown = "the secret" if slot.secret else repr(text)
    if not capture.snug:
        raise Doubt(f"it is unclear where {shown} begins and ends")
    if any(use.schema.get("x-sought") for use in slot.uses):
        _check_sought(text, task)
    if text.casefold() in slot.known:
        return
    tokens = tokenize(text)
    words = {token.word for token in tokens}
    if words & CLAUSE_WORDS or words & set("<>=|&;") or words & {"!=", "<=", ">=", "->", "&&"}:
        raise Doubt(f"{shown} holds a negation, a condition or another clause", fatal=True)
    if re.match(r"(?i)non-|not-", text) and not _in_named_file(text, words, task):
        raise Doubt(f"{shown} may be a negation")
    known = {token.word for example in slot.examples for token in tokenize(example)}
    if any(token.quoted is not None or path_kind(token.text, task.folder) == "file" for token in tokens):
        raise Doubt(f"{shown} is more than plain words")
    if re.search(r"[,.:!?]\s|\n|[()]", text) and not known & set(",.:!?("):
        raise Doubt(f"{shown} may hold a further instruction")
    if not _is_like(capture, words, slot.examples) and not _in_named_file(text, words, task):
        raise Doubt(f"{shown} may be more than a value of {slot.name}; quotation marks would settle it")


def _is_like(capture: Capture, words: set[str], examples: tuple[str, ...]) -> bool:
    """Whether the text has the length and the look of the examples."""
    text = capture.text
    parts, samples = text.split(), [example.split() for example in examples if example.strip()]
    # "Write a poem" describes a text where `write "hello"` gives one.
    if parts[0].islower() and (capture.lost_quotes or parts[0] in ARTICLES - {s[0] for s in samples}):
        return False
    longest = max(map(len, samples), default=1)
    capitals = [not word.islower() for word in parts]
    if _mostly(not (sample[0].islower() or sample[-1].islower()) for sample in samples):
        titled = capitals[0] and capitals[-1] and not words <= FUNCTION_WORDS
        if titled and (all(capitals) or _mostly(not FUNCTION_WORDS.isdisjoint(s) for s in samples)):
            return True
        kind_of_thing = capture.qualifies or re.search(r"[^su]s$", text)  # "warnings", where ERROR was
        return len(parts) == 1 and not (capitals[0] or kind_of_thing or words & FUNCTION_WORDS)
    if _mostly(len(sample) > 2 and not FUNCTION_WORDS.isdisjoint(sample) for sample in samples):
        return len(parts) <= 2 * longest + 4 and not words <= FUNCTION_WORDS
    if words & FUNCTION_WORDS or (len(parts) > 1 and text.endswith("ly") and not capitals[-1]):
        return False
    return all(capitals) or len(parts) <= (longest if longest == 1 else longest + 2)


def _mostly(votes: Iterable[bool]) -> bool:
    cast = list(votes)
    return 2 * sum(cast) > len(cast)


def _in_named_file(text: str, words: set[str], task: Task) -> bool:
    """Words that stand in a file which the request names are probably what is looked for in it."""
    return not words <= FUNCTION_WORDS and any(text in content for content in _named_files(task))


def _check_sought(text: str, task: Task) -> None:
    contents = list(_named_files(task))
    if contents and (ground(task).tables or not stands_alone(text, "\n".join(contents))):
        raise Doubt(f"{text!r} is not just a word of that text; quotation marks would settle it")


def _named_files(task: Task) -> Iterator[str]:
    """The start of each."""
    for token in tokenize(task.request):
        with suppress(OSError, ValueError):
            if (path := task.folder / (token.quoted or token.text)).is_file():
                with path.open(encoding="utf-8", errors="replace") as file:
                    yield file.read(_SEARCHED_CHARACTERS)


def _number(text: str, slot: Slot) -> Any:
    number = read_number(text)
    if number is None:
        return None
    if slot.sort == "numeral":
        # Steps that have only met digits could make nothing of "two hundred" or "$1,200".
        in_digits = all(map(_DIGITS.fullmatch, slot.examples))
        return as_text(number) if in_digits and not _DIGITS.fullmatch(text) else text
    # 007 is a code, and 2.5 is no count of rows.
    whole_only = "number" not in types_of(slot.schema) and "integer" in types_of(slot.schema)
    return None if re.match(r"0\d", text) or (whole_only and not isinstance(number, int)) else number


def _path(capture: Capture, slot: Slot, task: Task) -> str | None:
    text = capture.text
    kind = path_kind(text, task.folder)
    if not capture.quoted and kind not in ("file", "folder"):
        if len(tokenize(text)) > 1 or text.casefold() in FUNCTION_WORDS:
            return None
        if kind is None and all("." in example for example in slot.examples):
            return None
    if not slot.uses or (slot.schema.get("x-exists") == "folder" and kind == "folder"):
        return text.rstrip("/") or text
    return text

"""Reading "same for april.csv": the last job again, with other values."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from command_agent.conversation.turns import Turn, add_secrets
from command_agent.core.errors import Declined
from command_agent.core.frozen import frozen
from command_agent.core.kinds import Capture, Slot, Value
from command_agent.core.patterns import lazy_compile
from command_agent.core.request import Request, Span
from command_agent.core.secrets import Secrets
from command_agent.core.task import MARK
from command_agent.core.values import Json, as_text
from command_agent.language.word_lists import word_set
from command_agent.learning.parametrize import Lesson, parametrize
from command_agent.learning.revisions import with_edits
from command_agent.plans.comparing import plain
from command_agent.plans.slots import slots_of
from command_agent.registry.registry import CommandRegistry

_OPENING = lazy_compile(
    r"(?i)\s*(?:(?:ok|okay|now|and|then|please)\b[, ]+)*"
    r"(?:(?:do )?(?:the )?same(?: thing| again)?|(?:do (?:it|that|this) )?again|repeat (?:that|it))"
    r"(?![\w.-]*\w)"
)
_SAVING = word_set("again_saving")
_INSTEAD_OF = lazy_compile(r"(?i)\s*(?:instead of|in place of|rather than|,? ?not)\s+")


@frozen
class Repeat:
    request: str
    plan: Json
    inputs: Json


def asks_again(line: str) -> bool:
    return bool(_OPENING.match(line))


def repeat(line: str, job: Turn, registry: CommandRegistry) -> Repeat:
    """The job with the line's new values. Raises `Declined` for a stray word or a value with no one place."""
    lesson = parametrize(job.task, job.trace.plan, registry, add_secrets(Secrets(), [job]))
    changes = _changes(_OPENING.sub("", line, count=1), job, lesson, registry)
    definition = with_edits(lesson.definition, job.trace.calls)

    def worded(mark: re.Match[str]) -> str:
        if mark[2] in job.task.described:
            return mark[0]
        text = as_text(changes.get(mark[2], mark[1]))
        is_bare = mark.string[mark.start() - 1 : mark.start()] not in ('"', "'", "“", "‘")
        return f'"{text}"' if mark[2] in changes and " " in text and is_bare else text

    values = lesson.values | changes
    return Repeat(
        MARK.sub(worded, definition.phrasings[0]),
        replace(definition, phrasings=()).with_values(values).to_dict(),
        {name: values[name] for name in job.task.inputs if name in values},
    )


def _changes(words: str, job: Turn, lesson: Lesson, registry: CommandRegistry) -> Json:
    """The new value of each input that the words change."""
    # As inputs, the job's own files lend their columns and cells to the reading.
    request = registry.read(
        replace(job.task, request=words, inputs=lesson.values, now=datetime.now().astimezone())
    )
    inputs = slots_of(lesson.definition, registry, request.task.now).values()
    slots = [slot for slot in inputs if slot.name in lesson.values and not (slot.secret or slot.many)]
    spans = [*request.spans, *(span for slot in slots for span in slot.kind.candidates(slot.schema, request))]
    readings = list(_longest(sorted(spans, key=lambda span: (span.start, -span.end))))
    changes: Json = {}
    position = 0
    while readings:
        new, old = readings.pop(0), None
        if readings and _INSTEAD_OF.fullmatch(words[new[0].end : readings[0][0].start]):
            old = readings.pop(0)
        before = _words(words[position : new[0].start])
        name, value = _place(new, old, before, lesson, slots, request)
        if name in changes:
            raise Declined(
                f"Both {changes[name]} and {value} would replace one value. Ask for one at a time."
            )
        changes[name], position = value, (old or new)[0].end
    _require_placed(_words(words[position:]))
    return changes


def _longest(spans: Sequence[Span]) -> Iterator[list[Span]]:
    """From left to right, the readings of each longest stretch."""
    end = 0
    for span in spans:
        if span.start >= end:
            end = span.end
            yield [other for other in spans if (other.start, other.end) == (span.start, span.end)]


def _place(
    new: list[Span],
    old: list[Span] | None,
    before: set[str],
    lesson: Lesson,
    slots: list[Slot],
    request: Request,
) -> tuple[str, Any]:
    """The input that a value is for. The words before it may say which: "over 300", "save it as b.csv"."""
    written = {slot.name for slot in slots if "new_path" in slot.kind.span_kinds(slot.schema)}
    saving = bool(before & (_SAVING - {"it"}))
    found: Json = {}
    for span in new:
        is_path = span.kind in ("file", "new_path")
        if span.kind == "new_path" and not (old or before & _SAVING):
            # Otherwise a mistyped source would become the file to write.
            raise Declined(f"There is no file {span.value}. To write it, add: save it as {span.value}")
        for slot in slots:
            misplaced = is_path and not old and (slot.name in written) != (saving or span.kind == "new_path")
            if not misplaced and _suits(span, slot, lesson):
                reading = slot.kind.read(Capture.of(slot.name, span.text), slot, request)
                if isinstance(reading, Value):
                    found[slot.name] = span.value if span.table else reading.value
    if old:
        found = {n: v for n, v in found.items() if plain(lesson.values[n]) in [plain(s.value) for s in old]}
    if not found:
        raise Declined(f"The last job has no value that {new[0].text} could replace.")
    unplaced = {n: before - _lead_in(n, lesson) - (_SAVING if n in written else set()) for n in found}
    _require_placed(min(unplaced.values(), key=len))
    first, *others = (name for name in found if not unplaced[name])
    if others:
        olds = [as_text(lesson.values[name]) for name in (first, *others)]
        raise Declined(
            f"{new[0].text} could replace {' or '.join(olds)}. "
            f"Say which: same with {new[0].text} instead of {olds[0]}"
        )
    return first, found[first]


def _suits(span: Span, slot: Slot, lesson: Lesson) -> bool:
    """Whether a value can replace an input's. A pattern needs a pattern, and a cell its own column."""
    if span.kind == "pattern" or ("*" in as_text(lesson.values[slot.name]) and not span.table):
        return "*" in span.text and "*" in as_text(lesson.values[slot.name])
    if span.kind not in slot.kind.span_kinds(slot.schema):
        return False
    if span.kind != "cell":
        return True
    columns = [str(use.step.arguments.get("column", "")) for use in slot.uses]
    return any(lesson.values.get(column.strip("{} "), column) == span.column for column in columns)


def _lead_in(name: str, lesson: Lesson) -> set[str]:
    """The word that stood before the input's value in the request."""
    pattern = rf"(\w+)\W+\[[^\[\]]*\]\({name}\)"
    return {word.lower() for word in re.findall(pattern, lesson.definition.phrasings[0])}


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+|[^\w\s.,!?]", text.lower())) - word_set("again_filler")


def _require_placed(words: set[str]) -> None:
    if words:
        raise Declined(
            f"To repeat a job, name only its new values. Could not place: {', '.join(sorted(words))}."
        )

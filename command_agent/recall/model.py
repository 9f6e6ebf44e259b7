"""The matcher that asks a model, in one small call, which stored command a request means.

The model writes no step and no value of its own. It points at the request's words, which the verifier reads.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from command_agent.core.context import Model
from command_agent.core.definition import Definition
from command_agent.core.errors import ModelFailed
from command_agent.core.kinds import Capture, Slot, Uncertain, Value
from command_agent.core.matching import Candidate, Matcher, Search
from command_agent.core.request import Request
from command_agent.core.values import Json, as_text
from command_agent.language.kinds import Formatted
from command_agent.language.marks import Mark, unmark, write_phrasing
from command_agent.recall.nearest import closest_phrasings, likeliest
from command_agent.recall.verifier import unsaid_constants
from command_agent.registry.registry import CommandRegistry

SHOWN = 3
LONGEST_REQUEST = 2_000
MOST_CHOICES = 20

_RULES = (
    "Which stored command does exactly what the request asks, given other inputs? Only its inputs can "
    "change. Name none if the action, object, direction or a condition differs, or if it does more than is "
    "asked.\n`inputs`: for each that the request gives, its `words` copied exactly, without quotes or 's. "
    "Add `means` only for a choice (the listed value) or words with two readings (the one meant: 3 pm; for "
    'a weekday its ISO date, "next Friday" being next week\'s).\n`more`: any words that ask for something '
    "the command does not do. Courtesy and reasons are not that."
)

_TEXT: Json = {"type": "string"}
_INPUT: Json = {
    "type": "object",
    "properties": {"name": _TEXT, "words": _TEXT, "means": _TEXT},
    "required": ["name", "words"],
}
_REPLY: Json = {
    "type": "object",
    "properties": {"command": _TEXT, "inputs": {"type": "array", "items": _INPUT}, "more": _TEXT},
}


@dataclass
class ModelMatcher(Matcher):
    """`expects_new` is for a request that comes with a name to save it under."""

    registry: CommandRegistry
    model: Model
    expects_new: bool = False

    def propose(self, search: Search) -> Iterator[Candidate]:
        request = search.request
        near = (
            likeliest(search, self.registry, SHOWN, strict=self.expects_new)
            if len(request.text) <= LONGEST_REQUEST
            else []
        )
        if not near:
            return
        shown = {each.name: _describe(each, search.slots(each), request) for each in near}
        data = {"commands": shown, "today": f"{request.task.now:%A %Y-%m-%d}", "request": request.text}
        try:
            reply = self.model.generate(_RULES, data, _REPLY)
        except ModelFailed:
            return  # The planner may have a better model, and says what is wrong if it has not.
        for definition in near:
            if definition.name == reply.get("command"):
                yield _candidate(definition, search.slots(definition), reply, request)


def _describe(definition: Definition, slots: Mapping[str, Slot], request: Request) -> Json:
    def kind_of(slot: Slot) -> str:
        entry = definition.inputs[slot.name]
        if "const" in entry:
            return f"always {as_text(entry['const'])[:40]}"
        choices = slot.schema.get("enum", ())[:MOST_CHOICES]
        parts = [
            "|".join(map(as_text, choices)) or f"{slot.kind.name}{' list' * slot.many}",
            "" if choices or not slot.examples else f"last {slot.examples[-1][:40]}",
            f"default {as_text(entry['default'])[:40]}" if "default" in entry else "",
        ]
        return ", ".join(filter(None, parts))

    return {
        "does": definition.description,
        "example": "".join(closest_phrasings(definition, request.text, 1))[:400],
        "inputs": {name: kind_of(slot) for name, slot in slots.items() if not slot.secret},
    }


def _candidate(definition: Definition, slots: Mapping[str, Slot], reply: Json, request: Request) -> Candidate:
    """The model's reply as a candidate, with a doubt for each claim that the request does not support."""
    doubts = [Uncertain(f"it also asks: {reply['more']}", fatal=True)] if reply.get("more") else []
    pointed = [each for each in reply.get("inputs", ()) if each["words"].strip()]
    marks, captures, words = _marks(pointed, request.text), [], {}
    for each in pointed:
        name, means = each["name"], each.get("means")
        mark = next(iter(_places(name, each["words"], request.text)), None)
        if mark is None or name not in slots or slots[name].secret:
            doubts.append(Uncertain(f"the request has no such words for {name}", fatal=True))
            continue
        said, slot = request.text[mark.start : mark.end], slots[name]
        capture = Capture.of(name, said, vouched=True)
        if means and (choice := _new_choice(said, means, slot, request)):
            words[name] = [choice.value, said]
        if means and (name in words or _is_a_reading(said, means, slot, request)):
            capture = replace(capture, text=means)
        captures.append(replace(capture, quoted=capture.quoted or _is_quoted(mark, request)))
    used = [place for each in pointed for place in _places(each["name"], each["words"], request.text)]
    doubts += _values_left_over(definition, used, request)
    doubts += _contradicted_defaults(definition, slots, used, request)
    doubts += unsaid_constants(definition, request.text, [*request.task.inputs, *(c.name for c in captures)])
    wording = write_phrasing(request.text, marks) if marks is not None else ""
    lesson = {"phrasing": wording, "words": words}
    return Candidate(definition, captures, "a model found it", doubts=doubts, lesson=lesson)


def _places(name: str, words: str, text: str) -> list[Mark]:
    pattern = rf"(?<!\w)(?<!\d[.,:]){re.escape(words.strip())}(?!\w|[.,:]\d)"
    return [Mark(*found.span(), name) for found in re.finditer(pattern, text, re.IGNORECASE)]


def _marks(pointed: list[Json], text: str) -> list[Mark] | None:
    """Every place where an input's words stand. None if two inputs share their only place."""
    marks: list[Mark] = []
    for each in sorted(pointed, key=lambda each: -len(each["words"])):
        places = _places(each["name"], each["words"], text)
        free = [p for p in places if not any(p.start < m.end and m.start < p.end for m in marks)]
        if places and not free and not set(places) & set(marks):
            return None
        marks += free
    return marks


def _is_quoted(mark: Mark, request: Request) -> bool:
    inside = ((t.start + 1, t.end - 1) for t in request.tokens if t.quoted is not None)
    return (mark.start, mark.end) in inside


def _new_choice(said: str, means: str, slot: Slot, request: Request) -> Value | None:
    """The choice that the model names for words which are not yet known as any."""
    if slot.kind.name != "choice" or slot.many or slot.kind.parse(said, slot.schema, request.task.now):
        return None
    reading = slot.kind.parse(means, slot.schema, request.task.now)
    return reading if isinstance(reading, Value) else None


def _is_a_reading(said: str, means: str, slot: Slot, request: Request) -> bool:
    """Whether the model chose among the readings of uncertain words, and made up none."""
    if not isinstance(slot.kind, Formatted):
        return False
    possible, meant = (slot.kind.readings(text, slot.schema, request.task.now) for text in (said, means))
    return len(possible) > 1 and len(meant) == 1 and meant[0] in possible


def _values_left_over(definition: Definition, marks: list[Mark], request: Request) -> list[Uncertain]:
    """A number, date, file or quotation that is neither an input nor part of the command's own wording."""
    own = " ".join(
        [definition.description, *(_fixed_words(text, definition) for text in definition.phrasings)]
    )
    left = (
        span
        for span in request.spans
        if (span.kind in ("quoted", "file", "new_path", "url") or re.search(r"\d", span.text))
        and not any(span.start < mark.end and mark.start < span.end for mark in marks)
        and not _places("", span.text.strip("\"'“”‘’"), own)
    )
    return [Uncertain(f"nothing in it takes {span.text}", fatal=True) for span in left][:1]


def _contradicted_defaults(
    definition: Definition, slots: Mapping[str, Slot], used: list[Mark], request: Request
) -> Iterator[Uncertain]:
    """A doubt for each input left at its default although unused words of the request give another value."""
    own = " ".join(_fixed_words(text, definition) for text in definition.phrasings)
    for name in sorted(slots.keys() - {mark.name for mark in used} - request.task.inputs.keys()):
        slot, entry = slots[name], definition.inputs[name]
        if "default" not in entry or slot.many or not isinstance(slot.kind, Formatted):
            continue
        for span in slot.kind.candidates(slot.schema, request):
            is_spare = not any(span.start < mark.end and mark.start < span.end for mark in used)
            if is_spare and span.value != entry["default"] and not _places("", span.text, own):
                yield Uncertain(f"{span.text!r} may be its {name}")
                break


def _fixed_words(phrasing: str, definition: Definition) -> str:
    text, marks = unmark(phrasing, definition.inputs)
    for mark in reversed(marks):
        text = f"{text[: mark.start]} {text[mark.end :]}"
    return text

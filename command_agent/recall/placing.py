"""Giving a request's values to a command's inputs, where no phrasing says which is which."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from command_agent.core.definition import Definition
from command_agent.core.kinds import Capture, Slot, Uncertain
from command_agent.core.patterns import lazy_compile
from command_agent.core.request import Request, Span, Word
from command_agent.core.schemas import types_of
from command_agent.core.values import as_text, leaves
from command_agent.language.marks import Gap, parse_phrasing
from command_agent.language.months import month_asked, month_of, moved, year_of
from command_agent.language.text import TEXT
from command_agent.language.tokens import bounded, fold
from command_agent.language.vocabulary import DECISIVE, LINKS, PREPOSITIONS
from command_agent.language.word_lists import word_set
from command_agent.plans.slots import taught_values

_ASSIGNMENT = lazy_compile(r"""(?<!\S)(\w+)=("[^"]*"|'[^']*'|\S+)""")
_COMPARING = DECISIVE | {"before", "after", "since"}


@dataclass
class Placement:
    """`left` has the words that matter and belong to no value."""

    captures: list[Capture] = field(default_factory=list)
    doubts: list[Uncertain] = field(default_factory=list)
    left: list[Word] = field(default_factory=list)


def place(request: Request, definition: Definition, slots: Mapping[str, Slot], start: int = 0) -> Placement:
    """Place the values from `start` on: as NAME=VALUE, by the word before them, or by their kind alone."""
    return _Placer(request, definition, slots, start).placement()


def is_light(word: Word) -> bool:
    """Whether a word can be ignored beside a command's name. "It" cannot: it means an earlier result."""
    return (word.filler and word.said not in LINKS - {"and"}) or word.said in word_set("beside_command")


def _form(text: str) -> str:
    return re.sub(r"\d", "9", re.sub(r"[^\W\d_]+", "a", text))


def _may_be_dated(text: str) -> bool:
    return bool(re.search(r"\d", text) or month_of([text]))


class _Placer:
    def __init__(self, request: Request, definition: Definition, slots: Mapping[str, Slot], start: int):
        self.request, self.definition, self.slots = request, definition, slots
        self.free = {name: slot for name, slot in slots.items() if not slot.secret}
        self.words = [word for word in request.words if word.start >= start]
        self.unplaced = [word for word in self.words if not is_light(word)]
        self.found = Placement()
        self.gaps = [
            part
            for text in definition.phrasings
            for part in parse_phrasing(text, frozenset(definition.inputs))
            if isinstance(part, Gap) and not part.shape
        ]

    def placement(self) -> Placement:
        for found in _ASSIGNMENT.finditer(self.request.text):
            if found[1] in self.free and self._is_unplaced(*found.span()):
                self._give(Capture.of(found[1], found[2], vouched=True), *found.span())
        for name in self.request.task.inputs:
            self.free.pop(name, None)
        month = month_asked(self.request)
        month = month if month and self._is_unplaced(month.start, month.end) else None
        offered: dict[tuple[int, int], list[Slot]] = {}
        for slot in self.free.values():
            for span in self._candidates(slot):
                offered.setdefault((span.start, span.end), []).append(slot)
        for start, end in sorted(offered, key=lambda place: (place[0], -place[1])):
            self._place_value(start, end, offered[start, end])
        self._place_text()
        self._follow(month)
        return replace(self.found, left=self.unplaced)

    def _candidates(self, slot: Slot) -> Iterator[Span]:
        """The spans that could be the input's value, missing files too, but no bare "on" or "no"."""
        for span in slot.kind.candidates(slot.schema | {"x-exists": None}, self.request):
            is_switch = "boolean" in types_of(slot.schema) and "x-words" not in slot.schema
            if span.text.casefold() not in PREPOSITIONS and not is_switch:
                yield span

    def _place_value(self, start: int, end: int, slots: list[Slot]) -> None:
        slots = list({slot.name: slot for slot in slots if slot.name in self.free}.values())
        if not slots or not self._is_unplaced(start, end):
            return
        cue, text = self._word_before(start), self.request.text[start:end]
        cued = [slot for slot in slots if cue and cue.key in self._cues(slot)]
        is_neutral = cue is None or cue.said in word_set("before_value")
        files = [slot for slot in self._all_files() if slot.schema.get("x-exists")]
        if any(slot.kind.refers_to == "file" for slot in slots) and files:
            # "On may.csv" is what the command reads, and never a file for it to write over.
            wanted = is_neutral or (cue is not None and cue.said == "from")
            written = not wanted and cue is not None and cue.said in word_set("before_target")
            usual = [s for s in slots if s.kind.refers_to == "file" and (s in files if wanted else written)]
            usual = [slot for slot in usual if wanted or slot not in files]
            fitting = [s for s in usual if s in cued] or [*usual, *cued]
        else:
            # "For yesterday" does not say "before yesterday".
            usual = [slot for slot in slots if cue is None or not self._cues(slot) & _COMPARING]
            fitting = cued or (usual if is_neutral else [])
        if fitting[1:]:
            self.found.doubts.append(Uncertain(f"{text} could be {fitting[0].name} or {fitting[1].name}"))
        if fitting:
            self._give(Capture.of(fitting[0].name, text), self._lead(cue, fitting[0]) if cue else start, end)

    def _lead(self, cue: Word, slot: Slot) -> int:
        """Where the words that lead to a value start: "with limit 5" has two."""
        before = self._word_before(cue.start)
        has_two = before and cue.key == fold(slot.name) and before.said in word_set("before_value")
        return before.start if before and has_two else cue.start

    def _place_text(self) -> None:
        """Words without quotation marks are a value only after the word that leads to it in a phrasing."""
        if len(self.unplaced) < 2:
            return
        cue, first, last = self.unplaced[0], self.unplaced[1], self.unplaced[-1]
        slots = [slot for slot in self.free.values() if slot.kind is TEXT and cue.key in self._cues(slot)]
        between = [word for word in self.words if cue.start <= word.start <= last.start]
        if len(slots) == 1 and between == self.unplaced:
            self._give(Capture(slots[0].name, self.request.text[first.start : last.end]), cue.start, last.end)

    def _follow(self, month: Span | None) -> None:
        """Give each free input whose taught value is named after another input, or after a month."""
        taught = taught_values(self.definition)
        free = {name: taught[name] for name in self.free.keys() & taught.keys()}
        paths = [name for name in sorted(free) if self.slots[name].kind.refers_to == "file"]
        renamed = {name: self._renamed(name, taught) for name in paths}
        if month and (old := month_of(taught.values())):
            texts = {name: new for name, text in free.items() if (new := renamed.get(name, (text, ""))[0])}
            self._follow_month(month, old, texts)
            for name in sorted(free.keys() - texts.keys()):
                if "default" in self.definition.inputs[name]:
                    self.found.doubts.append(Uncertain(f"it is unclear which {name} is for {month.text}"))
        for name, (path, rest) in renamed.items():
            # A number or a month that no input accounts for may be out of date.
            if name in self.free and path not in ("", free[name]) and not _may_be_dated(rest):
                self._give(Capture(name, path, vouched=True), 0, 0)

    def _renamed(self, name: str, taught: Mapping[str, str]) -> tuple[str, str]:
        """The taught path with this request's values of the other inputs, and what is left without them.

        The first is empty if the path holds an input whose new value is unknown, or has another form.
        So it is for another column or sheet: that may be one of the same file.
        """
        given = {key: as_text(value) for key, value in self.request.task.inputs.items()}
        given |= {capture.name: capture.text for capture in self.found.captures}
        changes: dict[str, str] = {}
        for other, old in taught.items():
            is_telling = len(old) > 2 or other in taught[name]  # the 12 of week-12.csv, but not of out-12.csv
            if other == name or not is_telling or month_of([old], clear=True):
                continue
            default = leaves(self.definition.inputs[other].get("default", ""))
            new = given.get(other, ", ".join(map(as_text, default)))
            kind = self.slots[other].kind
            if kind.refers_to == "field" or kind.name == "sheet":
                new = old if fold(new) == fold(old) else ""
            for spell in (str.upper, str.lower, str):
                if re.search(bounded(spell(old)), taught[name]):
                    fits = _form(new) == _form(old) and changes.get(spell(old), new).lower() == new.lower()
                    changes[spell(old)] = spell(new) if fits else ""
        if not changes or not all(changes.values()):
            return "" if changes else taught[name], taught[name]
        pattern = re.compile("|".join(map(bounded, sorted(changes, key=len, reverse=True))))
        return pattern.sub(lambda found: changes[found[0]], taught[name]), pattern.sub("", taught[name])

    def _follow_month(self, month: Span, old: int, texts: Mapping[str, str]) -> None:
        """Each of the texts that carries the month `old` is given for the month that is asked for."""
        taught, first = taught_values(self.definition), month.value[0]
        values = {
            name: new for name, text in texts.items() if (new := moved(text, old, first.month, first.year))
        }
        if not values:
            return
        year, doubts = year_of(values.values()), self.found.doubts
        fixed = [as_text(leaf) for step in self.definition.steps for leaf in leaves(step.to_dict())]
        said = [*(c.text for c in self.found.captures), *map(as_text, self.request.task.inputs.values())]
        if month_of(taught.values(), clear=True) is None:
            doubts.append(Uncertain(f"the number in {min(values.values())} may be no month"))
        if month.value[1:] if year else year_of([month.text]) not in (None, self.request.task.now.year):
            doubts.append(Uncertain(f"it is unclear which year's {month.text} the names are for"))
        if old != first.month and any(month_of([text], clear=True) == old for text in fixed):
            doubts.append(Uncertain("its steps have the month that it was taught for", fatal=True))
        if month_of(said) not in (None, first.month):
            doubts.append(Uncertain(f"not all of its values would be for {month.text}"))
        cue = self._word_before(month.start)
        for name, text in sorted(values.items()):
            self._give(Capture(name, text, vouched=True), (cue or month).start, month.end)

    def _give(self, capture: Capture, start: int, end: int) -> None:
        """The word that follows the value in a phrasing, such as its unit, goes with it."""
        after = next((word for word in self.words if word.start >= end), None)
        units = {gap.after.key for gap in self.gaps if gap.after and capture.name in gap.names} - PREPOSITIONS
        is_last = after and all(word.start <= after.start for word in self.unplaced)
        if after and after.key in units and is_last:
            end = after.end
        self.found.captures.append(capture)
        self.unplaced = [word for word in self.unplaced if not start <= word.start < end]
        del self.free[capture.name]

    def _all_files(self) -> list[Slot]:
        return [slot for slot in self.slots.values() if slot.kind.refers_to == "file"]

    def _cues(self, slot: Slot) -> set[str]:
        """The words that lead to the input's value: its name, and the word before it in each phrasing."""
        before = (gap.before for gap in self.gaps if slot.name in gap.names)
        return {fold(slot.name), *(word.key for word in before if word and not word.filler)}

    def _word_before(self, position: int) -> Word | None:
        word = next((w for w in reversed(self.words) if w.end <= position and not is_light(w)), None)
        return word if word in self.unplaced else None

    def _is_unplaced(self, start: int, end: int) -> bool:
        inside = [w for w in self.request.words if start <= w.start < end and not is_light(w)]
        return bool(inside) and all(word in self.unplaced for word in inside)

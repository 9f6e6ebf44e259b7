"""Aligning a request with a phrasing, so that every word but fillers is matched or is a value."""

from collections.abc import Iterator, Mapping, Sequence

from command_agent.core.kinds import Capture, Slot
from command_agent.core.request import Request, Word, unquote
from command_agent.core.task import MARK
from command_agent.language.kinds import Formatted
from command_agent.language.marks import Gap, Part
from command_agent.language.text import TEXT
from command_agent.language.vocabulary import PREPOSITIONS

LONGEST_VALUE = 60  # in words, unless it is quoted
MOST_READINGS = 32


class OtherNumber(Capture):
    """A number where the phrasing has another, unmarked one, which is `name`."""


class Aligner:
    def __init__(self, request: Request) -> None:
        words = request.words
        self.request, self.text, self.words = request, request.text, words
        self.keys = {_singular(word.key) for word in words}
        # For each place, the first word from there on that is no filler.
        self.next = [len(words)] * (len(words) + 1)
        for index in reversed(range(len(words))):
            self.next[index] = self.next[index + 1] if words[index].filler else index

    def has_words_of(self, parts: Sequence[Part]) -> bool:
        """A quick test, which spares most phrasings a closer look."""
        neighbours = zip([None, *parts], parts, [*parts[1:], None], strict=False)
        return all(
            _singular(part.key) in self.keys
            for before, part, after in neighbours
            if isinstance(part, Word) and not (part.filler or part.numeral)
            if not (isinstance(before, Gap) or isinstance(after, Gap))  # It may be a kind's noun.
        )

    def readings(self, parts: Sequence[Part], slots: Mapping[str, Slot]) -> list[tuple[Capture, ...]]:
        """Each way to read the request as this phrasing; failing that, with its phrases in another order."""
        pattern = _significant(parts, slots)
        for order in _orders(pattern, parts):
            if found := self._align(order, slots):
                return found
        return []

    def _align(self, pattern: Sequence[Part], slots: Mapping[str, Slot]) -> list[tuple[Capture, ...]]:
        reached: dict[int, list[tuple[Capture, ...]]] = {0: [()]}
        for index, part in enumerate(pattern):
            counted = index > 0 and _is_number(pattern[index - 1], slots)
            following: dict[int, list[tuple[Capture, ...]]] = {}
            for place, readings in reached.items():
                for end, captures in self._steps(part, place, slots, counted):
                    following.setdefault(end, []).extend(reading + captures for reading in readings)
            reached = {end: found for end, found in following.items() if len(found) <= MOST_READINGS}
        complete = (found for end, found in reached.items() if self.next[end] == len(self.words))
        return list(dict.fromkeys(reading for found in complete for reading in found))

    def _steps(
        self, part: Part, place: int, slots: Mapping[str, Slot], counted: bool
    ) -> Iterator[tuple[int, tuple[Capture, ...]]]:
        first = self.next[place]
        if isinstance(part, Word):
            key = self.words[first].key if first < len(self.words) else ""
            if key == part.key or (counted and _singular(key) == _singular(part.key)):
                yield first + 1, ()
            elif key and part.numeral and self.words[first].numeral:
                yield first + 1, (OtherNumber(part.key, key),)
            return
        label = _label(part, slots)
        last = first + self._says(first, label)
        for start in range(place, min(last + 1, len(self.words))):
            for end in self._ends(start, slots[part.names[0]]):
                captures = self._capture(part, start, end)
                if captures and all(self._may_be(capture, slots[capture.name]) for capture in captures):
                    yield end, captures
                    if self._says(end, label):
                        yield end + 1, captures

    def _may_be(self, capture: Capture, slot: Slot) -> bool:
        """Drop a capture early if it is not of its typed input's kind, or the readings would multiply."""
        if slot.many or capture.names_input or not isinstance(slot.kind, Formatted):
            return True
        return slot.kind.read(capture, slot, self.request) is not None

    def _says(self, place: int, key: str | None) -> bool:
        return place < len(self.words) and self.words[place].key == key

    def _ends(self, start: int, slot: Slot) -> Iterator[int]:
        first = self.words[start]
        if first.said[0] in "\"'“‘`«":  # A quotation with line breaks or quotes in it is many words.
            closing = (i for i in range(start, len(self.words)) if self.words[i].said[-1] in "\"'”’`»")
            yield from (index + 1 for index in closing if not slot.many)
            if not slot.many:
                return
        if first.pause:
            return
        longest = LONGEST_VALUE if slot.many or slot.kind is TEXT else 8
        punctuated = slot.secret or any(example[-1] in ".!?" for example in slot.examples)
        for end in range(start + 1, min(start + longest, len(self.words)) + 1):
            last, more = self.words[end - 1], self.words[end : end + 1]
            cut_short = punctuated and more and more[0].start == last.end and more[0].said in ".!?"
            if not cut_short and (not last.pause or (punctuated and last.said in ".!?")):
                yield end

    def _capture(self, gap: Gap, start: int, end: int) -> tuple[Capture, ...]:
        text = self.text[self.words[start].start : self.words[end - 1].end]
        inner = unquote(text)
        text = text if inner is None else inner
        if gap.shape is None or (MARK.fullmatch(text) and len(gap.names) == 1):
            values: Sequence[str] = [text]
        elif found := gap.shape.fullmatch(text):
            values = found.groups()
        else:
            return ()
        before = self.words[start - 1] if start else None
        after = self.words[end] if end < len(self.words) else None
        bounded = _has_expected_neighbour(before, gap.before) and _has_expected_neighbour(after, gap.after)
        noun = gap.after is not None and not gap.after.filler and gap.after.key not in PREPOSITIONS
        qualifies = noun and gap.before is not None and gap.before.said in ("the", "all", "many", "every")
        return tuple(
            Capture(name, value, inner is not None, bounded, qualifies, gap.quoted and inner is None)
            for name, value in zip(gap.names, values, strict=True)
        )


def _has_expected_neighbour(beside: Word | None, expected: Word | None) -> bool:
    """Whether a value's neighbour is the phrasing's own, or at least not a word that was passed over."""
    if expected is not None and expected.breaks:
        return beside is None or beside.breaks or beside.pause
    if beside is None or not beside.filler or beside.pause:
        return True
    return expected is not None and beside.said == expected.said


def _singular(key: str) -> str:
    return key.removesuffix("s")


def _is_number(part: Part, slots: Mapping[str, Slot]) -> bool:
    return (
        isinstance(part, Gap) and (slot := slots[part.names[0]]).kind.name == "number" and not slot.inferred
    )


def _label(part: Part | None, slots: Mapping[str, Slot]) -> str | None:
    """The noun that may stand beside a value without adding to it: the backup folder, the file a.txt."""
    if not isinstance(part, Gap):
        return None
    slot = slots[part.names[0]]
    return slot.kind.noun(slot.schema)


def _significant(parts: Sequence[Part], slots: Mapping[str, Slot]) -> list[Part]:
    neighbours = zip([None, *parts], parts, [*parts[1:], None], strict=False)
    return [
        part
        for before, part, after in neighbours
        if isinstance(part, Gap)
        or not (part.filler or part.key in (_label(before, slots), _label(after, slots)))
    ]


def _orders(pattern: list[Part], parts: Sequence[Part]) -> Iterator[list[Part]]:
    """The pattern, then each with one phrase such as "to [b.txt]" moved to the front or the end.

    The preposition carries the value's role, so it must be the only one of its kind. Phrases do not move
    where there are several clauses, since they might change clause.
    """
    yield pattern
    inner = pattern[3:] if _starts_phrase(pattern, 0) else pattern[1:]
    if any(isinstance(part, Word) and part.opens_clause for part in inner):
        return
    if any(isinstance(part, Word) and part.said in ("and", "then") for part in parts):
        return
    for index in range(len(pattern)):
        if _starts_phrase(pattern, index):
            phrase, rest = pattern[index : index + 2], pattern[:index] + pattern[index + 2 :]
            yield phrase + rest
            yield rest + phrase


def _starts_phrase(pattern: Sequence[Part], index: int) -> bool:
    keys = [part.key if isinstance(part, Word) else None for part in pattern]
    key = keys[index] if index + 1 < len(keys) and keys[index + 1] is None else None
    return key in PREPOSITIONS and key not in ("of", "after", "before") and keys.count(key) == 1

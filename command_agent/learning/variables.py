"""Which of a plan's values came from the request, or cannot be kept, and so may become inputs."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from command_agent.core.definition import Definition
from command_agent.core.kinds import Kind
from command_agent.core.patterns import lazy_compile
from command_agent.core.secrets import Secrets, is_secret
from command_agent.core.task import Task
from command_agent.core.values import Json, as_decimal, as_text
from command_agent.language.marks import Mark
from command_agent.language.tokens import bounded, fold
from command_agent.language.vocabulary import FUNCTION_WORDS
from command_agent.language.word_lists import word_set
from command_agent.learning.literals import Constant
from command_agent.learning.mentions import Mentions, Place, contains, overlap
from command_agent.plans.comparing import plain
from command_agent.plans.walking import flatten

_ISO_DATE = lazy_compile(r"(?<!\d)(?:19|20)\d\d(?:-[01]\d(?:-[0-3]\d(?:T[\d:.+Z-]+)?)?)?(?!\d)")


@dataclass(eq=False)
class Variable:
    """A value that may become an input.

    Attributes:
        places: Where the request says it. With none, it cannot be recalled from the request.
        declared: Its entry, if the plan has it as an input already.
        needed: Why it has to be given on every run, if it does: it may never be stored.
        uses: The constants that are this value.
        kind: What it is, where no argument says: the folder in a longer path, a cell in an expression.
        unit: The word that follows it in the request.
        is_target: It only names a file or a sheet that the plan writes.
    """

    value: Any
    places: list[Place] = field(default_factory=list)
    name: str = ""
    declared: Json | None = None
    needed: str = ""
    uses: list[Constant] = field(default_factory=list)
    kind: Kind | None = None
    unit: str = ""
    is_target: bool = False

    @property
    def is_field(self) -> bool:
        kinds = [self.kind, *(use.kind for use in self.uses if not isinstance(use.value, list))]
        return any(kind and kind.refers_to == "field" for kind in kinds)

    @property
    def is_fixed(self) -> bool:
        return "const" in (self.declared or {})

    def equals(self, value: Any) -> bool:
        return not isinstance(self.value, bool) and plain(value) == plain(self.value)


@dataclass
class Origins:
    """Where a plan's values came from.

    Attributes:
        previewed: Content that the planner looked at.
        complete: The plan's own inputs are all that it should have. Others are added only for values that
            must not be stored: secrets, dates from the clock, and previewed content.
        terms: The keys that the plan reads and the words of its commands' manuals. They are no content.
    """

    task: Task
    mentions: Mentions
    secrets: Secrets
    previewed: Sequence[str]
    complete: bool
    terms: Collection[str] = ()

    def variables(self, plan: Definition, constants: list[Constant], fed: dict[str, Json]) -> list[Variable]:
        """`fed` holds the schema of the argument that each declared input feeds."""
        marks = self.mentions.marked(plan) if self.complete else []
        found = [self._declared(name, e, fed.get(name, {}), marks) for name, e in plan.inputs.items()]
        for constant in constants:
            if constant.form == "key" or self.is_code(constant):
                continue
            if not any(v.equals(constant.value) or self._in_list(constant, v) for v in found):
                found += self._from_constant(constant, constants, found)
        lists = [c for c in constants if isinstance(c.value, list) and any(v.equals(c.value) for v in found)]
        for variable in found:
            variable.uses = [c for c in constants if variable.equals(c.value) and not _is_item(c, lists)]
        resolve_overlaps(found)
        found = [part for variable in found for part in _split_by_use(variable, found)]
        for variable in (variable for variable in found if variable.places):
            variable.unit = self.mentions.word_after(variable.places[0])
        return [v for v in found if v.places or v.needed or v.declared is not None]

    def is_code(self, constant: Constant) -> bool:
        """Whether it is source that cannot become an input: Python, or a template that a model wrote."""
        return constant.is_program or (constant.form == "source" and self.complete)

    def is_said(self, constant: Constant, marked: Sequence[Place]) -> bool:
        """Whether words that stay in the phrasing account for the constant."""
        places = self.mentions.of(constant.value, constant.schema)
        return any(not any(overlap(place, mark) for mark in marked) for place in places)

    def is_value(self, constant: Constant, everything: list[Constant]) -> bool:
        """Whether the request gives the constant as a value, and not as a verb or a label such as "Total"."""
        value, schema, mentions = constant.value, constant.schema, self.mentions
        if not (places := mentions.of(value, schema)):
            return False
        if isinstance(value, list):
            return len(value) > 1 or constant.refers_to in ("field", "file")
        if (
            as_decimal(value) is not None
            or all(map(mentions.is_quoted, places))
            or _ISO_DATE.fullmatch(value)
        ):
            return True
        if constant.kind and constant.refers_to in ("", "file"):
            return True
        is_content = any(span.value == value for span in mentions.pointing_at("content"))
        if constant.refers_to == "content" and is_content:
            return True
        equal = [other for other in everything if other.value == value]
        if constant.refers_to == "field" and all(map(self._is_called_field, places)):
            return all(other.refers_to == "field" for other in equal)
        if constant.argument == "name" and self._all_follow(places, "before_new_field"):
            return True
        if set(value.casefold().split()) <= FUNCTION_WORDS or not re.search(r"\w", value):
            return False
        if constant.refers_to == "content":
            return True
        # A later clause may open with a value: "change butter to oil and milk to water".
        openings = [word.start for word in mentions.request.words if word.opens_clause and not word.filler]
        is_action = "enum" in schema or constant.argument in word_set("action_arguments")
        if any(start in (openings if is_action else openings[:1]) for start, _ in places):
            return False
        same = [other for other in equal if other.form == "whole"]
        if constant.refers_to == "field" and all(other.refers_to == "field" for other in same):
            return True
        # A planner names a new column or an output after the request's words, which are no value for that.
        is_label = any(other.step is None or other.beside_table for other in same) or not same
        return not is_label or is_content or self._all_follow(places, "before_name")

    def reason_not_to_store(self, constant: Constant, known: Sequence[Variable] = ()) -> str:
        """Why a value may not be stored, if it may not."""
        if constant.is_name or isinstance(constant.value, list) or self._is_wide_bound(constant):
            return ""
        text = as_text(constant.value)
        for variable in (variable for variable in known if variable.places):
            text = re.sub(bounded(as_text(variable.value)), "", text)
        follows_today = constant.form != "source" and (known or "T" not in text)
        if self.is_from_clock(text.replace(self.task.now.date().isoformat(), "") if follows_today else text):
            return "worked out from the clock"
        trivial = len(text) < 2 if as_decimal(text) is not None else len(text.strip()) < 3
        in_preview = rf"""{bounded(text)}(?!["']: )"""  # A key of a record is part of its shape.
        if (
            not (trivial or self._is_term(text))
            and constant.argument != "hint"
            and any(re.search(in_preview, p) for p in self.previewed)
        ):
            return "seen in a preview"
        lines = (line.strip() for preview in self.previewed for line in preview.splitlines())
        copied = (line for line in lines if len(line) > 11 and line in text and not self._is_term(line))
        return "seen in a preview" if any(copied) else ""

    def _is_term(self, text: str) -> bool:
        """Whether the planner knew the text without a preview: from a manual, a key or the request."""
        is_said = self.complete and re.search(bounded(fold(text)), fold(self.task.request))
        return text in self.terms or bool(is_said)

    def _is_wide_bound(self, constant: Constant) -> bool:
        """An end, years away, of a range that is only there so that a search can be split."""
        split = (constant.step.listing or {}).get("split", ()) if constant.step else ()
        day = _ISO_DATE.match(as_text(constant.value))
        return constant.argument in split and bool(day and abs(int(day[0][:4]) - self.task.now.year) > 1)

    def is_from_clock(self, text: str) -> bool:
        """Whether it holds today in any usual spelling, or a date that the request can only have implied."""
        now, request = self.task.now, self.task.request
        day, month = f"0?{now.day}(st|nd|rd|th)?", f"0?{now.month}"
        name = f"(?<![a-z])({now:%b}|{now:%B})(?![a-z])"
        orders = (
            (now.year, month, day),
            (day, month, now.year),
            (month, day, now.year),
            (name, day),
            (day, name),
        )
        spellings = "|".join(r"[\W_]*".join(map(str, order)) for order in orders)
        today = re.compile(rf"(?i)(?<!\d)({spellings})(?!\d)")
        if today.search(text) and not today.search(request):
            return True
        words = {token.word.removesuffix("'s") for token in self.mentions.request.tokens}
        relative = bool(words & word_set("relative_time"))
        return any(
            relative + (abs(int(found[:4]) - now.year) <= 1) + ("-" in found) >= 2
            for found in _ISO_DATE.findall(text)
            if found[:4] not in request
        )

    def _declared(self, name: str, entry: Json, fed: Json, marks: list[Mark]) -> Variable:
        value = entry.get("value")
        places = [] if name in self.task.described else self.mentions.of(value, fed | flatten(entry))
        # Words that are said twice may be two inputs, or only once a value.
        places = [(mark.start, mark.end) for mark in marks if mark.name == name] or places
        variable = Variable(value, places, name, entry)
        if is_secret(name, entry) or self.secrets.found_in(value):
            variable.needed = "secret"
        elif name in self.task.inputs or name in self.task.described:
            variable.needed = "given"
        elif not places and value is not None:
            variable.needed = self.reason_not_to_store(Constant(value=value, schema=fed | entry))
        return variable

    def _from_constant(
        self, constant: Constant, everything: list[Constant], found: list[Variable]
    ) -> Iterator[Variable]:
        value = constant.value
        places = [] if constant.form == "part" else self.mentions.of(value, constant.schema)
        if constant.form == "whole" and is_secret(constant.argument, constant.schema):
            yield Variable(value, places, needed="secret")
        elif hidden := [text for text in self.secrets.values.values() if self._holds(value, text)]:
            new = [text for text in hidden if not any(variable.equals(text) for variable in found)]
            yield from (Variable(text, self.mentions.of(text, {}), needed="secret") for text in new)
        elif places and self.complete:
            yield from [Variable(value, places)] if self.is_from_clock(as_text(value)) else []
        elif places and not (isinstance(value, str) and value.endswith("/")):
            if self.is_value(constant, everything):
                kinds = (s.kind for s in self.mentions.pointing_at("content") if s.value == value)
                yield Variable(value, places, kind=self.mentions.kinds.get(next(kinds, "")))
        else:
            parts = () if self.complete else self._embedded(constant)
            inner = [v for v in parts if not any(known.equals(v.value) for known in found)]
            yield from inner
            if not places and (reason := self.reason_not_to_store(constant, [*found, *inner])):
                yield Variable(value, needed=reason)

    def _holds(self, value: Any, secret: str) -> bool:
        return not isinstance(value, list) and self.secrets.found_in(value) and secret in as_text(value)

    def _in_list(self, constant: Constant, variable: Variable) -> bool:
        places = self.mentions.of(constant.value, constant.schema) if isinstance(variable.value, list) else []
        return bool(places) and all(any(overlap(p, whole) for whole in variable.places) for p in places)

    def _all_follow(self, places: list[Place], cues: str) -> bool:
        return all(self.mentions.follows(place, word_set(cues)) for place in places)

    def _is_called_field(self, place: Place) -> bool:
        """Even an everyday word is a value in "by date" or "the total column", if the table has it."""
        kinds = {s.kind for s in self.mentions.pointing_at("field") if (s.start, s.end) == place}
        return self.mentions.word_after(place) in kinds or (
            bool(kinds) and self._all_follow([place], "before_field")
        )

    def _embedded(self, constant: Constant) -> Iterator[Variable]:
        """The request's typed values that a longer text was built from: backup/ + tags.txt, * + .txt."""
        text, mentions = constant.value, self.mentions
        if not isinstance(text, str) or constant.is_name:
            return
        fields = mentions.pointing_at("field")
        for name, kind in dict.fromkeys((span.value, span.kind) for span in fields):
            if f"`{name}`" in text:  # as a formula names it
                yield Variable(name, mentions.of(name, {"format": kind}), kind=mentions.kinds[kind])
        in_path = constant.refers_to == "file"
        values = [s.value for s in mentions.spans if s not in fields and (in_path or s.kind != "folder")]
        values += [token.text for token in mentions.request.tokens if re.fullmatch(r"\.\w+", token.text)]
        # The request was read before the run, so it does not know a folder that the run has made.
        words = (token.text for token in mentions.request.tokens if in_path and f"{token.text}/" in text)
        values += [
            word for word in words if word.isalnum() and (mentions.request.task.folder / word).is_dir()
        ]
        for value in dict.fromkeys(v.rstrip("/") if isinstance(v, str) else v for v in values):
            if value != "" and re.search(bounded(as_text(value)), text):
                is_folder = in_path and f"{value}/" in text
                yield Variable(value, mentions.of(value, {}), kind=constant.kind if is_folder else None)


def _is_item(constant: Constant, lists: list[Constant]) -> bool:
    """Whether it is an item of a list that becomes an input as a whole."""
    own = (whole for whole in lists if whole.step is constant.step and whole.argument == constant.argument)
    return any(constant.value in whole.value for whole in own)


def resolve_overlaps(variables: list[Variable]) -> None:
    """Where two variables' places overlap, the longer keeps its place. If neither is longer, both lose."""
    claimed = [(variable, place) for variable in variables for place in variable.places]
    for variable in variables:
        others = [place for owner, place in claimed if owner is not variable]
        own = [place for place in variable.places if not any(contains(other, place) for other in others)]
        clash = any(overlap(place, other) and not contains(place, other) for place in own for other in others)
        variable.places = [] if clash else own


def _split_by_use(variable: Variable, variables: list[Variable]) -> list[Variable]:
    """A number said twice and used twice is two inputs only if its neighbours show which use is which.

    In "10 / 20 + 3 / 10" the first step pairs it with the 20 and the second with the 3, as the request does.
    """
    uses, places = variable.uses, variable.places
    steps = {use.step.id for use in uses if use.step and use.form == "whole"}
    numbers = [v for v in variables if as_decimal(v.value) is not None and v.declared is None]
    if variable.needed or variable not in numbers or not len(steps) == len(uses) == len(places) == 2:
        return [variable]
    order = sorted(place for other in numbers for place in other.places)

    def support(use: Constant, place: Place) -> int:
        partners = [v for v in numbers if len(v.places) == 1 and any(u.step is use.step for u in v.uses)]
        return sum(abs(order.index(v.places[0]) - order.index(place)) == 1 for v in partners)

    if sum(map(support, uses, places)) <= sum(map(support, uses, places[::-1])):
        return [variable]
    return [replace(variable, uses=[use], places=[place]) for use, place in zip(uses, places, strict=True)]

"""Which of a plan's values came from the request, or cannot be kept, and so may become inputs."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from command_agent.core.definition import Definition
from command_agent.core.secrets import Secrets, is_secret
from command_agent.core.task import Task
from command_agent.core.values import Json, as_decimal, as_text
from command_agent.language.tokens import read_words
from command_agent.language.vocabulary import FUNCTION_WORDS
from command_agent.learning.clock import ISO_DATE, is_from_clock
from command_agent.learning.literals import Constant
from command_agent.learning.mentions import Mentions, Place, contains, overlap
from command_agent.plans.comparing import plain
from command_agent.plans.walking import flatten

_ACTION_ARGUMENTS = ("op", "operation", "action", "method", "function", "mode", "command")
_COLUMN_CUE = re.compile(r"(?i)\b(by|where|whose|column)\s+(the\s+)?$")
_NEW_COLUMN = re.compile(r"(?i)\bcolumn,?\s+((called|named)\s+)?$")
_NAMING = re.compile(r"(?i)\b(called|named|titled|column|as|to|call it|name it)\s+$")


@dataclass(eq=False)
class Variable:
    """A value that may become an input.

    Attributes:
        places: Where the request says it. With none, it cannot be recalled from the request.
        declared: The plan has it as an input already.
        needed: Why it has to be given on every run, if it does: it may never be stored.
        uses: The constants that are this value.
        format: What it is, where no argument says: the folder in a longer path, a cell in an expression.
        unit: The word that follows it in the request.
    """

    value: Any
    places: list[Place] = field(default_factory=list)
    name: str = ""
    declared: Json | None = None
    needed: str = ""
    uses: list[Constant] = field(default_factory=list)
    format: str = ""
    unit: str = ""

    def equals(self, value: Any) -> bool:
        return not isinstance(self.value, bool) and plain(value) == plain(self.value)


@dataclass
class Origins:
    """What is known about where values came from."""

    task: Task
    mentions: Mentions
    secrets: Secrets
    previewed: Sequence[str]

    def variables(self, plan: Definition, constants: list[Constant], fed: dict[str, Json]) -> list[Variable]:
        """`fed` holds the schema of the argument that each declared input feeds."""
        found = [self._declared(name, entry, fed.get(name, {})) for name, entry in plan.inputs.items()]
        for constant in constants:
            if constant.form == "fixed" or any(self._in_list(constant, variable) for variable in found):
                continue
            if not any(variable.equals(constant.value) for variable in found):
                found += self._from_constant(constant, constants, found)
        lists = [c for c in constants if isinstance(c.value, list) and any(v.equals(c.value) for v in found)]
        for variable in found:
            variable.uses = [c for c in constants if variable.equals(c.value) and not _is_item(c, lists)]
        share_out_places(found)
        found = [part for variable in found for part in _told_apart(variable, found)]
        for variable in (variable for variable in found if variable.places):
            variable.unit = self.mentions.word_after(variable.places[0])
        return [v for v in found if v.places or v.needed or v.declared is not None]

    def is_said(self, constant: Constant, marked: Sequence[Place]) -> bool:
        """Whether words that stay in the phrasing account for the constant."""
        places = self.mentions.of(constant.value, constant.schema)
        return any(not any(overlap(place, mark) for mark in marked) for place in places)

    def _declared(self, name: str, entry: Json, fed: Json) -> Variable:
        value = entry.get("value")
        places = [] if name in self.task.described else self.mentions.of(value, fed | flatten(entry))
        variable = Variable(value, places, name, entry)
        if is_secret(name, entry) or self.secrets.found_in(value):
            variable.needed = "secret"
        elif name in self.task.inputs or name in self.task.described:
            variable.needed = "given"
        elif not places and value is not None:
            variable.needed = self._unkeepable(Constant(value=value, schema=fed))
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
        elif places and not (isinstance(value, str) and value.endswith("/")):
            if self._is_value(constant, places, everything):
                yield Variable(value, places, format="cell" if self._is_cell(value) else "")
        else:
            inner = [v for v in self._embedded(constant) if not any(known.equals(v.value) for known in found)]
            yield from inner
            if not places and (reason := self._unkeepable(constant, [*found, *inner])):
                yield Variable(value, needed=reason)

    def _holds(self, value: Any, secret: str) -> bool:
        return not isinstance(value, list) and self.secrets.found_in(value) and secret in as_text(value)

    def _in_list(self, constant: Constant, variable: Variable) -> bool:
        places = self.mentions.of(constant.value, constant.schema) if isinstance(variable.value, list) else []
        return bool(places) and all(any(overlap(p, whole) for whole in variable.places) for p in places)

    def _is_value(self, constant: Constant, places: list[Place], everything: list[Constant]) -> bool:
        """A word can be in both the request and the plan without being a value: "total", or a verb."""
        value, schema = constant.value, constant.schema
        if isinstance(value, list):
            return len(value) > 1 or flatten(schema.get("items")).get("format") in ("column", "path")
        if as_decimal(value) is not None or all(map(self.mentions.is_quoted, places)):
            return True
        if schema.get("format") in ("path", "date", "uri") or ISO_DATE.fullmatch(value):
            return True
        request = self.mentions.request
        if schema.get("format") == "cell" and self._is_cell(value):
            return True
        if schema.get("format") == "column" and all(map(self._is_called_column, places)):
            return all(other.schema.get("format") == "column" for other in everything if other.value == value)
        if constant.argument == "name" and all(_NEW_COLUMN.search(request[:start]) for start, _ in places):
            return True
        if set(value.casefold().split()) <= FUNCTION_WORDS or not re.search(r"\w", value):
            return False
        if schema.get("format") == "cell":
            return True
        # A later clause may open with a value: "change butter to oil and milk to water".
        openings = [w.start for w in read_words(request) if w.opens_clause and not w.filler]
        verbs = openings if "enum" in schema or constant.argument in _ACTION_ARGUMENTS else openings[:1]
        if any(start in verbs for start, _ in places):
            return False
        same = [other for other in everything if other.value == value and other.form == "whole"]
        if schema.get("format") == "column" and all(o.schema.get("format") == "column" for o in same):
            return True
        # A planner names a new column or an output after the request's words, which are no value for that.
        is_label = any(other.step is None or "rows" in other.step.arguments for other in same) or not same
        return (
            not is_label
            or self._is_cell(value)
            or all(_NAMING.search(request[:start]) for start, _ in places)
        )

    def _is_called_column(self, place: Place) -> bool:
        """Even an everyday word is a value in "by date" or "the total column", if the table has it."""
        in_table = any(s.kind == "column" and (s.start, s.end) == place for s in self.mentions.readings)
        cued = _COLUMN_CUE.search(self.mentions.request[: place[0]])
        return in_table and (cued is not None or self.mentions.word_after(place) == "column")

    def _is_cell(self, value: Any) -> bool:
        return any(span.kind == "cell" and span.value == value for span in self.mentions.readings)

    def _embedded(self, constant: Constant) -> Iterator[Variable]:
        """The request's typed values that a longer text was built from: backup/ + tags.txt, * + .txt."""
        text = constant.value
        if (
            not isinstance(text, str)
            or "enum" in constant.schema
            or constant.schema.get("format") == "column"
        ):
            return
        for column in dict.fromkeys(s.value for s in self.mentions.readings if s.kind == "column"):
            if f"`{column}`" in text:  # as a formula names it
                yield Variable(column, self.mentions.of(column, {"format": "column"}), format="column")
        in_path = constant.schema.get("format") == "path"
        values = [
            s.value for s in self.mentions.readings if s.kind != "column" and (in_path or s.kind != "folder")
        ]
        values += [
            token.text for token in self.mentions.grounding.tokens if re.fullmatch(r"\.\w+", token.text)
        ]
        values = [value.rstrip("/") if isinstance(value, str) else value for value in values]
        for value in dict.fromkeys(values):
            if value != "" and re.search(bounded(as_text(value)), text):
                is_folder = in_path and f"{value}/" in text
                yield Variable(value, self.mentions.of(value, {}), format="path" if is_folder else "")

    def _unkeepable(self, constant: Constant, known: Sequence[Variable] = ()) -> str:
        """Why a value that the request does not say may still not be stored."""
        if (
            "enum" in constant.schema
            or constant.schema.get("format") == "column"
            or isinstance(constant.value, list)
        ):
            return ""
        text = as_text(constant.value)
        for variable in (variable for variable in known if variable.places):
            text = re.sub(bounded(as_text(variable.value)), "", text)
        follows_today = constant.form != "verbatim" and (known or "T" not in text)
        dated = text.replace(self.task.now.date().isoformat(), "") if follows_today else text
        if is_from_clock(dated, self.task):
            return "worked out from the clock"
        trivial = len(text) < 2 if as_decimal(text) is not None else len(text.strip()) < 3
        if (
            not trivial
            and constant.argument != "hint"
            and any(re.search(bounded(text), p) for p in self.previewed)
        ):
            return "seen in a preview"
        lines = (line.strip() for preview in self.previewed for line in preview.splitlines())
        return "seen in a preview" if any(len(line) > 11 and line in text for line in lines) else ""


def _is_item(constant: Constant, lists: list[Constant]) -> bool:
    """Such a constant is replaced with its whole list."""
    own = (whole for whole in lists if whole.step is constant.step and whole.argument == constant.argument)
    return any(constant.value in whole.value for whole in own)


def bounded(text: str) -> str:
    """A pattern for the text where it is not part of a longer word or number."""
    start = r"(?<![^\W_])(?<!\d\.)" if text[:1].isalnum() else ""
    end = r"(?![^\W_])" + (r"(?!\.\d)" if text[-1:].isdigit() else "") if text[-1:].isalnum() else ""
    return start + re.escape(text) + end


def share_out_places(variables: list[Variable]) -> None:
    """Words inside a longer value belong to it. Words that two values claim equally mark neither."""
    claimed = [(variable, place) for variable in variables for place in variable.places]
    for variable in variables:
        others = [place for owner, place in claimed if owner is not variable]
        own = [place for place in variable.places if not any(contains(other, place) for other in others)]
        clash = any(overlap(place, other) and not contains(place, other) for place in own for other in others)
        variable.places = [] if clash else own


def _told_apart(variable: Variable, variables: list[Variable]) -> list[Variable]:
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

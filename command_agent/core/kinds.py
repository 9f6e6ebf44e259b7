"""Kinds of value: the `Kind` protocol, and the argument types that give an argument a kind."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Protocol

from command_agent.core.frozen import frozen
from command_agent.core.request import Request, Span, unquote
from command_agent.core.task import MARK
from command_agent.core.values import Json

if TYPE_CHECKING:
    from command_agent.core.command import Command
    from command_agent.core.definition import Definition, Step


class Keywords(dict[str, Any]):
    """JSON Schema keywords for `Annotated`. Hashable, which `X | None` demands of them."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(tuple(self))


FilePath = Annotated[str, Keywords({"format": "path"})]
ExistingFile = Annotated[str, Keywords({"format": "path", "x-exists": "file"})]
ExistingFolder = Annotated[str, Keywords({"format": "path", "x-exists": "folder"})]
ExistingPath = Annotated[str, Keywords({"format": "path", "x-exists": "any"})]
Url = Annotated[str, Keywords({"format": "uri"})]
Date = Annotated[str, Keywords({"format": "date"})]
Column = Annotated[str, Keywords({"format": "column"})]
SheetName = Annotated[str, Keywords({"format": "sheet"})]
Cell = Annotated[str | float | bool | None, Keywords({"format": "cell"})]

Sought = Annotated[str, Keywords({"x-sought": True})]  # text that is changed wherever it occurs
Guard = Annotated[bool, Keywords({"x-guard": True})]  # It only adds a check, and never changes a result.

# No `items` schema: checking half a million rows at every step would cost more than the chore.
Rows = Annotated[list[Any], Keywords({"format": "table"})]
Lines = Annotated[list[Any], Keywords({"format": "lines"})]


@frozen
class Value:
    """Words that have one clear meaning."""

    value: Any


@frozen
class Uncertain:
    """Words that may be a value, but must not be used unasked.

    Attributes:
        reason: A clause that can follow "but".
        value: The best guess, to offer.
        fatal: It is surely wrong, so it is not offered either.
    """

    reason: str
    value: Any = None
    fatal: bool = False


Reading = Value | Uncertain | None  # None: the words are not of this kind at all.


@frozen
class Capture:
    """The words that a request has for the input `name`.

    Attributes:
        bounded: No word beside them was passed over, which might have belonged to the value.
        qualifies: They describe the noun that follows, as in "the ERROR lines".
        lost_quotes: The phrasing has quotation marks there, and the request does not.
        vouched: The matcher has its own evidence that free text is one value and nothing more.
    """

    name: str
    text: str
    quoted: bool = False
    bounded: bool = True
    qualifies: bool = False
    lost_quotes: bool = False
    vouched: bool = False

    @classmethod
    def of(cls, name: str, text: str, *, vouched: bool = False) -> "Capture":
        """From words that may be in quotation marks."""
        inner = unquote(text)
        return cls(name, text if inner is None else inner, inner is not None, vouched=vouched)

    @property
    def names_input(self) -> bool:
        """Whether the request has `[a description](name)` there, so that the value comes beside it."""
        found = MARK.fullmatch(self.text)
        return found is not None and found[2] == self.name and not self.quoted


@frozen
class Use:
    """An argument of a step that is exactly one input."""

    step: "Step"
    argument: str
    schema: Json


@frozen(kw_only=True)
class Slot:
    """An input of a stored command, with its kind. For a list (`many`), `kind` and `schema` are its items'.

    Attributes:
        examples: The words that the command's phrasings have for it.
        inferred: Its schema allows any text, and only its examples show the kind.
    """

    name: str
    kind: "Kind"
    schema: Json
    examples: tuple[str, ...] = ()
    uses: tuple[Use, ...] = ()
    many: bool = False
    secret: bool = False
    inferred: bool = False

    @cached_property
    def known(self) -> frozenset[str]:
        return frozenset(example.casefold() for example in self.examples)


class Commands(Protocol):
    """The part of the registry that is needed to understand a plan."""

    def resolve(self, name: str) -> "Command | None": ...

    def kinds(self) -> Mapping[str, "Kind"]: ...


@frozen
class Facts:
    """What a value is checked against: a stored command, and the values known for its inputs so far."""

    request: Request
    definition: "Definition"
    slots: Mapping[str, Slot]
    values: Json
    commands: Commands


class Kind:
    """One sort of value. A new kind needs only a `name` and `parse`; the rest has defaults.

    Attributes:
        name: The `format` by which a schema asks for it.
        order: Lower goes first, where finding or checking one kind needs another: a file before its columns.
        yields_to: Kinds that an input has instead, when all its examples are of one of them.
        refers_to: What a value points at, if anything: a "file", a "field" of some data, such as a column,
            or "content" that the data holds. The last two may be said in any letter case.
    """

    name = ""
    order = 1
    yields_to: tuple[str, ...] = ()
    refers_to = ""

    def parse(self, text: str, schema: Json, now: datetime) -> Reading:
        """The value that the whole text spells, in the form that the schema asks for."""
        return None

    def find(self, request: Request) -> Iterable[Span]:
        """The clear values of this kind in a request. `request.spans` has those of earlier kinds."""
        for stretch in request.stretches:
            text = stretch.text if stretch.quoted is None else stretch.quoted
            if isinstance(reading := self.parse(text, {}, request.task.now), Value):
                yield Span(stretch.start, stretch.end, stretch.text, self.name, reading.value)

    def load(self, request: Request) -> Request:
        """The request with what this kind must read from disk. Called once, before `find`."""
        return request

    def read(self, capture: Capture, slot: Slot, request: Request) -> Reading:
        """The value of the words that a request has for an input."""
        if capture.quoted and slot.inferred:
            return Value(capture.text)
        return self.parse(capture.text, slot.schema, request.task.now)

    def check(self, value: Any, capture: Capture, slot: Slot, facts: Facts) -> Value | Uncertain:
        """Hold a value against the world and the other inputs. It may come back spelled better."""
        return Value(value)

    def check_command(self, facts: Facts) -> Uncertain | None:
        """Any objection to the command as a whole, once all its inputs are known."""
        return None

    def fits(self, examples: Sequence[str], now: datetime) -> bool:
        """Whether an input of plain text that has had these values is of this kind."""
        return False

    def span_kinds(self, schema: Json) -> tuple[str, ...]:
        """The kinds of `Span` that can be a value for this schema, the likeliest first."""
        return (self.name,)

    def candidates(self, schema: Json, request: Request) -> list[Span]:
        """The request's values that an input with this schema could take, from left to right."""
        return [span for span in request.spans if span.kind in self.span_kinds(schema)]

    def noun(self, schema: Json) -> str | None:
        """A word that may stand beside a value and adds nothing: the backup *folder*."""
        return None

    def input_name(self, schema: Json) -> str:
        """What to call an input of this kind when nothing better is known."""
        return self.name.replace("-", "_")

"""Following new items through a run, to find those that were filtered out before any write.

Those stay new. A value counts as drawing on every item that its step read, unless it is a list of the items'
own rows. So a doubt never leads to a second write.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from command_agent.core.command import Command
from command_agent.core.errors import AgentError
from command_agent.core.expressions import Expression, expressions_in, sole_expression
from command_agent.core.frozen import frozen
from command_agent.core.patterns import lazy_compile
from command_agent.core.task import Call
from command_agent.core.values import Json, as_text

_TEXT = lazy_compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\"""", re.DOTALL)
_BRACKET_OR_FILTER = lazy_compile(r"[(\[{]|[)\]}]|\|\s*(\w+)")
_SELECTING_FILTERS = {"select", "reject", "selectattr", "rejectattr", "sort", "reverse", "list"}
_MAPPING = lazy_compile(r"(\|\s*(map\([^()]*\)|list)\s*)*")
_COUNT = lazy_compile(r"\.count|\|\s*(length|count)")
_ROUND = ""  # The name under which a loop's round keeps its item, beside the loop's own variable.
_CONDITION = "?"  # The name under which a step keeps the sources of its condition.
_MOST_RERUNS = 5
_LONG_LIST, _MOST_CACHED = 20, 32


@dataclass(eq=False)
class _Pick:
    """The new items that one call gave. Each is known by its index.

    Attributes:
        keys: The items' keys in the journal.
        fields: The fields that tell one item from another.
        by_fields: The index for each value of those.
        by_text: The indexes for each row that stands for items: as it was given, or as a step changed it.
        forms: Each item's rows, by their text.
        found: What `find` gave for long lists, by their `id`, since each round of a loop may read one.
        dismissed: The items that a person left out, or that a step merged into others.
        used: The items that writes drew on. Under True, those that they only counted.
    """

    keys: list[str]
    fields: list[str]
    by_fields: dict[tuple[str, ...], int] = field(default_factory=dict)
    by_text: dict[str, set[int]] = field(default_factory=lambda: defaultdict(set))
    forms: dict[int, dict[str, Json]] = field(default_factory=lambda: defaultdict(dict))
    found: dict[int, tuple[list[Any], frozenset[int]]] = field(default_factory=dict)
    dismissed: set[int] = field(default_factory=set)
    used: dict[bool, set[int]] = field(default_factory=dict)

    def identity(self, row: Any) -> tuple[str, ...]:
        has_fields = isinstance(row, dict) and all(name in row for name in self.fields)
        return tuple(as_text(row[name]) for name in self.fields) if has_fields else ()

    def find(self, rows: Any) -> frozenset[int] | None:
        """The items that a list stands for. None unless each of its rows is known."""
        if not isinstance(rows, list):
            return None
        if cached := self.found.get(id(rows)):
            return cached[1]
        found: set[int] = set()
        for row in rows:
            if not (indexes := self.by_text.get(as_text(row))):
                return None
            found |= indexes
        items = frozenset(found)
        if len(rows) >= _LONG_LIST:
            self.found = (self.found if len(self.found) < _MOST_CACHED else {}) | {id(rows): (rows, items)}
        return items

    def add(self, row: Any, index: int) -> None:
        self.by_text[text := as_text(row)].add(index)
        if isinstance(row, dict):
            self.forms[index][text] = row

    def learn(self, rows: list[Any], given: frozenset[int], *, is_pure: bool) -> None:
        """Know the items again in rows whose other fields a step has added, changed or dropped.

        Where items are missing too, a row may stand for several, or have another table's key. It must then
        be a part of the item, or the whole with more columns. With no `given` items, none is missing.
        """
        if self.find(rows) is not None or not all(self.identity(row) in self.by_fields for row in rows):
            return
        indexes = [self.by_fields[self.identity(row)] for row in rows]
        is_same = (
            any(row.items() <= old.items() or (is_pure and old.items() <= row.items()) for old in forms)
            for row, forms in zip(rows, ([*self.forms[index].values()] for index in indexes), strict=True)
        )
        if given <= {*indexes} or all(is_same):
            for row, index in zip(rows, indexes, strict=True):
                self.add(row, index)

    def within(self, output: Any) -> set[int]:
        """The items in the lists that an output holds."""
        items: set[int] = set()
        for rows in _lists_in(output):
            self.learn(rows, frozenset(), is_pure=True)  # `note_code` tests what code has dropped.
            items.update(self.find(rows) or ())
        return items

    def only(self, items: set[int], value: Any) -> Any:
        """The value with no other items in its lists."""
        if isinstance(value, dict):
            return {key: self.only(items, part) for key, part in value.items()}
        return [row for row in value if self.by_text[as_text(row)] <= items] if self.find(value) else value


@frozen
class _Source:
    """Items that a value draws on: as rows if `is_rows`, or only their number if `is_count`."""

    pick: _Pick
    items: frozenset[int]
    is_count: bool = False
    is_rows: bool = False


Sources = set[_Source]


class ItemTracker:
    """Keeps the sources of each variable by address, such as `each[2]/save`. Idle until items are picked."""

    def __init__(self) -> None:
        self._picks: list[_Pick] = []
        self._sources: dict[str, Sources] = {}
        self._uses: Sources = set()

    @property
    def is_active(self) -> bool:
        return bool(self._picks)

    def note_pick(self, address: str, keys: list[str], fields: Any, output: Json) -> None:
        """`keys` are those of the rows in the output, and `fields` the name or names they were made from."""
        rows = next((v for v in output.values() if isinstance(v, list) and len(v) == len(keys)), [])
        whole = next(([*row] for row in rows if isinstance(row, dict)), [])
        pick = _Pick(keys, [fields] if isinstance(fields, str) else fields or whole)
        for index, row in enumerate(rows):
            pick.add(row, index)
            if identity := pick.identity(row):
                pick.by_fields[identity] = index
        self._picks.append(pick)
        self.store(address, self.get(address) | {_Source(pick, frozenset(range(len(keys))))})

    def read(self, template: Any, place: str, variables: Mapping[str, Any]) -> Sources:
        """The items that a template draws on, as the step at this address sees it."""
        found: Sources = set()
        for expression in expressions_in(template) if self._picks else ():
            sources = {source for name in expression.variables() for source in self._of(name, place)}
            if sources:
                rows, rest = self._rows(expression, place, variables)
                is_count = isinstance(rows, list | dict) and bool(_COUNT.fullmatch(rest))
                found |= {_narrow(source, rows, is_count) for source in sources}
        return found

    def store(self, address: str, sources: Sources) -> None:
        """A round's value is also a part of its step's."""
        if self._picks:
            self._sources[address] = set(sources)
            if address.endswith("]"):
                self._sources.setdefault(address.rpartition("[")[0], set()).update(sources)

    def get(self, address: str) -> Sources:
        return self._sources.get(address, set())

    def note_output(self, address: str, given: Sources, output: Json, command: Command) -> None:
        """A call's output draws on what the call was given, or on the part of it that a filter has kept."""
        lists = [value for value in output.values() if isinstance(value, list)]
        is_rows = len(lists) == len(output.keys() - {"count"}) == 1
        sources = set()
        for source in given:
            for rows in lists if source.is_rows else ():
                source.pick.learn(rows, source.items, is_pure=command.pure)
            kept = _narrow(source, lists[0] if is_rows and source.is_rows else None)
            if command.merges and kept.is_rows:
                source.pick.dismissed |= source.items - kept.items
            sources.add(_Source(kept.pick, kept.items, kept.is_count))
        self.store(address, sources)

    def note_code(self, given: Sources, call: Call, rerun: Callable[[Json], Any]) -> None:
        """Tell the items that code has filtered out from those that it has merged or taken for duplicates.

        The code is run again on the dropped items alone. Those that it then gives had lost only to others.
        """
        for pick in {source.pick for source in given if not source.is_count}:
            kept = pick.within(call.output)
            items = (source.items for source in given if source.pick is pick)
            dropped = set[int]().union(*items) - kept if kept else set()
            for _ in range(_MOST_RERUNS if dropped else 0):
                try:
                    back = pick.within(rerun(pick.only(dropped, call.arguments)))
                except AgentError:
                    break
                if not back <= dropped:
                    break
                pick.dismissed |= back
                dropped = dropped - back if back else set()
                if not dropped:
                    break
            pick.dismissed |= dropped

    def note_condition(self, address: str, sources: Sources, *, in_loop: bool) -> None:
        """In a loop, a condition may choose by the items. Outside one it only says whether there are any."""
        own = {_Source(source.pick, source.items, source.is_count or not in_loop) for source in sources}
        self.store(f"{address}/{_CONDITION}", own)

    def start_loop(
        self, template: Any, name: str, items: list[Any], address: str, variables: Mapping[str, Any]
    ) -> Sources:
        """Give each round the items that it is for. Returns those of the whole loop."""
        sources = self.read(template, address, variables)
        if sources and (expression := sole_expression(template)):
            rows, rest = self._rows(expression, address, variables)
            if _MAPPING.fullmatch(rest) and isinstance(rows, list) and len(rows) == len(items):
                items = rows
        for index, item in enumerate(items if self._picks else ()):
            own = {_narrow(source, [item]) for source in sources}
            self._sources[f"{address}[{index}]/{name}"] = own
            self._sources[f"{address}[{index}]/{_ROUND}"] = own
        self.store(address, {_Source(source.pick, frozenset(), source.is_count) for source in sources})
        return sources

    def end_round(self, address: str, value: Any) -> None:
        """A round's value stands for its item from now on, as when it is that item's details."""
        own = self.get(f"{address}/{_ROUND}")
        self.store(address, sources := self.get(address) | own)
        for source in sources:
            if isinstance(value, dict) and len(source.items) == 1:
                source.pick.add(value, *source.items)

    def end_loop(self, address: str) -> None:
        """Join the rounds' sources, so that what reads the loop's value has few to go through."""
        joined: dict[tuple[_Pick, bool], set[int]] = defaultdict(set)
        for source in self.get(address):
            joined[source.pick, source.is_count] |= source.items
        self.store(
            address, {_Source(pick, frozenset(items), count) for (pick, count), items in joined.items()}
        )

    def key_of_round(self, address: str) -> str | None:
        """None unless the round is known to be for one item."""
        own = self.get(f"{address}/{_ROUND}")
        keys = [source.pick.keys[index] for source in own if source.is_rows for index in source.items]
        return keys[0] if len(keys) == 1 else None

    def dismiss(self, address: str) -> None:
        for source in self.get(f"{address}/{_ROUND}"):
            source.pick.dismissed |= source.items

    def note_write(self, address: str, given: Sources) -> None:
        """A write is for the items that it was given, and for those of the rounds that it is in.

        With neither, it is for those that its conditions read.
        """
        places = [address[: end.start()] for end in re.finditer(r"[/\[]|$", address)]
        sources = given.union(*(self.get(f"{place}/{_ROUND}") for place in places))
        self._uses.update(sources or set().union(*(self.get(f"{place}/{_CONDITION}") for place in places)))

    def note_skipped_write(self, given: Sources) -> None:
        self._uses |= {s if s.is_count else _Source(s.pick, frozenset()) for s in given}

    def filtered_out(self) -> list[str]:
        """The keys of the items that no write was for. The run's outputs decide where no step would write.

        A mere count, as in a log line, decides only where nothing takes the items themselves.
        """
        written = {source.pick for source in self._uses}
        for source in self._uses | {source for source in self.get("") if source.pick not in written}:
            source.pick.used.setdefault(source.is_count, set()).update(source.items)
        handled: set[str] = set()
        for pick in self._picks:
            used: Iterable[int] = pick.used.get(False, pick.used.get(True, range(len(pick.keys))))
            handled.update(pick.keys[index] for index in (*used, *pick.dismissed))
        return [key for pick in self._picks for key in pick.keys if key not in handled]

    def _of(self, name: str, place: str) -> Sources:
        while place and f"{place}/{name}" not in self._sources:
            place = place.rpartition("/")[0]
        return self.get(f"{place}/{name}" if place else name)

    def _rows(self, expression: Expression, place: str, variables: Mapping[str, Any]) -> tuple[Any, str]:
        """The value of the expression's start, up to where it stops selecting, and the rest of its text."""
        start, rest = _split(expression.source)
        with suppress(AgentError):
            others = Expression(f"0 {rest}").variables() if rest.startswith("|") else ()
            if not any(self._of(name, place) for name in others):
                return Expression(start).evaluate(variables), rest
        return None, rest


def _lists_in(value: Any) -> Iterator[list[Any]]:
    if isinstance(value, list):
        yield value
    for part in value.values() if isinstance(value, dict) else ():
        yield from _lists_in(part)


def _narrow(source: _Source, rows: Any, is_count: bool = False) -> _Source:
    found = None if source.is_count else source.pick.find(rows)
    if found is None:
        return _Source(source.pick, source.items, source.is_count or is_count)
    return _Source(source.pick, found, is_count, is_rows=not is_count)


def _split(source: str) -> tuple[str, str]:
    """`rows | selectattr('open') | join` as `rows | selectattr('open')` and `| join`."""
    depth = 0
    for found in _BRACKET_OR_FILTER.finditer(_TEXT.sub(lambda text: " " * len(text[0]), source)):
        depth += (found[0] in "([{") - (found[0] in ")]}")
        if found[1] and not depth and found[1] not in _SELECTING_FILTERS:
            return source[: found.start()].strip(), source[found.start() :]
    start = source.removesuffix(".count")
    return start, source[len(start) :]

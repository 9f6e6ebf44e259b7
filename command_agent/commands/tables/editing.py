"""Writing rows back into the text that they were read from, so that only what changed is written anew."""

import json
import re
from collections.abc import Callable
from typing import Any

from command_agent.commands.files.content import SavedText
from command_agent.commands.tables.delimited import Delimited, has_decimal_commas
from command_agent.commands.tables.frame import Frame
from command_agent.commands.tables.grid import kind
from command_agent.commands.tables.json_text import Container, JsonText, cell_encoder
from command_agent.commands.tables.layout import FoundTable
from command_agent.commands.tables.matching import arrange, is_unchanged, match_columns, match_rows
from command_agent.commands.tables.totals import changed_totals
from command_agent.core.errors import Failed
from command_agent.core.frozen import frozen
from command_agent.core.values import Json


@frozen
class _Syntax:
    """How a format writes one line of a grid.

    Attributes:
        join: Takes the written cells, and a record to imitate.
        encode: Takes a column and a row's index, or None for the header.
        encode_total: Takes the cell.
    """

    split: Callable[[str], list[str]]
    join: Callable[[list[str], str], str]
    encode: Callable[[str, int | None], str]
    encode_total: Callable[[Any], str]
    is_label: Callable[[str], bool]
    blank: str


def edit_delimited(saved: SavedText, source: Delimited, found: FoundTable, new: Frame) -> str:
    records, line_end = source.records(), saved.line_end
    if saved.unfinished:
        records[-1] += line_end
    first = source.split(records[found.rows[0] if found.rows else found.header or 0])
    quoted = len(first) > 1 and all(cell.lstrip().startswith('"') for cell in first)
    commas = has_decimal_commas(found.table)
    texts = {column: new.texts(column) for column in new.columns}

    def encode(column: str, index: int | None) -> str:
        text = column if index is None else texts[column][index]
        if commas and index is not None and type(new[index].get(column)) in (int, float):
            text = text.replace(".", ",")
        return " " * (source.padded and column != new.columns[0]) + source.encode(text, quoted)

    def join(cells: list[str], like: str) -> str:
        return (source.delimiter.join(cells) or '""') + (like[len(like.rstrip("\r\n")) :] or line_end)

    syntax = _Syntax(
        source.split,
        join,
        encode,
        lambda cell: " " * source.padded + source.encode(cell, quoted),
        lambda cell: kind(source.decode(cell)) == "text",
        "",
    )
    text = source.declaration + "".join(_GridEdit(records, found, new, syntax).records())
    return re.sub(r"(\r\n|\r|\n)\Z", "", text) if saved.unfinished else text


def edit_json(source: JsonText, found: FoundTable, new: Frame) -> str:
    records, encode = source.records(), cell_encoder(new)
    if source.shape == "grid":
        syntax = _Syntax(
            lambda record: Container(record).items,
            lambda cells, like: Container(like or records[-1]).with_items(cells),
            lambda column, n: (
                json.dumps(column, ensure_ascii=False) if n is None else encode(column, new[n].get(column))
            ),
            lambda cell: json.dumps(cell, ensure_ascii=False),
            lambda cell: kind(json.loads(cell)) == "text",
            "null",
        )
        return source.with_items(_GridEdit(records, found, new, syntax).records())
    old, origins = found.table, match_rows(found.table, new)
    sources, same_columns = match_columns(old, new), old.columns == new.columns
    # Objects may differ in the order of their keys. Each keeps its own, unless the columns were moved.
    moved = [column for column in old.columns if column in sources.values()] != new.columns[: len(sources)]
    moved = moved and all(name == was for name, was in sources.items())

    def row_text(index: int) -> str:
        row, origin = new[index], origins[index]
        was, record = ({}, "") if origin is None else (old[origin], records[found.rows[origin]])
        if record and same_columns and row == was and all(is_unchanged(was[c], row[c]) for c in row):
            return record
        if source.shape == "values" and len(new.columns) == 1:
            return encode(new.columns[0], row.get(new.columns[0]))
        like = record or (records[found.rows[0]] if found.rows else "")
        place = {} if moved else {name: at for at, name in enumerate(was)}
        columns = sorted(new.columns, key=lambda column: place.get(sources.get(column, ""), len(place)))
        return _object(row, columns, was, sources, Container(like if like[:1] == "{" else "{}"), encode)

    lines = arrange(found, len(records), origins)
    return source.with_items([row_text(at) if is_row else records[at] for at, is_row in lines])


def _object(
    row: Json,
    columns: list[str],
    was: Json,
    sources: dict[str, str],
    like: Container,
    encode: Callable[[str, Any], str],
) -> str:
    """An object in the style of another, whose members keep their text where they keep their value."""
    members, items = {member.name: member for member in like.members()}, []
    colon = next((member.colon for member in members.values()), ": ")
    for column in columns:
        source, cell = sources.get(column), row.get(column)
        old = members.get(source) if source is not None and source in was else None
        if column not in row or (cell is None and was and source is not None and source not in was):
            continue
        key = old.key if old and source == column else json.dumps(column, ensure_ascii=False)
        same = old and is_unchanged(was[old.name], cell) and (cell is None) == (was[old.name] is None)
        items.append(
            key + (old.colon if old else colon) + (old.value if old and same else encode(column, cell))
        )
    return like.with_items(items)


class _GridEdit:
    """The records of a grid, such as the lines of a CSV file, with a new table in place of the old."""

    def __init__(self, records: list[str], found: FoundTable, new: Frame, syntax: _Syntax) -> None:
        self._records, self._found, self._new, self._syntax = records, found, new, syntax
        self._sources = match_columns(found.table, new)
        self._same_columns = found.table.columns == new.columns
        self._width = max(found.columns.values(), default=-1) + 1
        self._slots = _slots(found, new, self._sources, self._width)
        self._sums: dict[int, dict[str, str]] = {}
        for at, column, cell in changed_totals(found, new):
            if cell is not None:
                self._sums.setdefault(at, {})[column] = syntax.encode_total(cell)

    def records(self) -> list[str]:
        origins = match_rows(self._found.table, self._new)
        lines = list(arrange(self._found, len(self._records), origins))
        edited = [self._row(at, origins[at]) if is_row else self._kept(at) for at, is_row in lines]
        if self._found.header is None and any(name != was for name, was in self._sources.items()):
            edited.insert(next((n for n, (_, is_row) in enumerate(lines) if is_row), 0), self._header(""))
        return edited

    def _row(self, index: int, origin: int | None) -> str:
        row, encode = self._new[index], self._syntax.encode
        if origin is None:
            return self._rewritten("", {column: encode(column, index) for column in self._new.columns})
        was, record = self._found.table[origin], self._records[self._found.rows[origin]]
        if self._same_columns and row == was:
            return record
        same = {name for name, old in self._sources.items() if is_unchanged(was[old], row.get(name))}
        return self._rewritten(record, {c: encode(c, index) for c in self._new.columns if c not in same})

    def _header(self, record: str) -> str:
        changed = (name for name in self._new.columns if not record or self._sources.get(name) != name)
        return self._rewritten(record, {name: self._syntax.encode(name, None) for name in changed})

    def _kept(self, at: int) -> str:
        """A line that is no row. Only the header and the totals follow the columns."""
        record, header, syntax = self._records[at], self._found.header, self._syntax
        if self._same_columns and at not in self._sums:
            return record
        if header is not None and at >= header and record.rstrip() == self._records[header].rstrip():
            return self._header(record)
        if at not in self._found.totals:
            return record
        added = {c: syntax.blank for c in self._new.columns if c not in self._sources}
        total = self._rewritten(record, added | self._sums.get(at, {}))
        if not self._same_columns and not any(map(syntax.is_label, syntax.split(total))):
            raise Failed(f"line {at + 1} is a total, which would lose its label")
        return total

    def _rewritten(self, record: str, changed: dict[str, str]) -> str:
        """A record under the new columns, with its own cells wherever `fresh` has none."""
        cells = self._syntax.split(record) if record else []
        cells += [self._syntax.blank] * (self._width - len(cells))
        written = {name: cells[self._found.columns[old]] for name, old in self._sources.items()} | changed
        line = [cells[slot] if isinstance(slot, int) else written[slot] for slot in self._slots]
        return self._syntax.join([*line, *cells[self._width :]], record)


def _slots(found: FoundTable, new: Frame, sources: dict[str, str], width: int) -> list[int | str]:
    """The new line: a column's name, or the old position of an empty column that was no part of the table."""
    named = {at: name for name, at in found.columns.items()}
    staying, waiting = set(sources.values()), iter(new.columns)
    slots = [
        next(waiting) if at in named else at for at in range(width) if at not in named or named[at] in staying
    ]
    return [*slots, *waiting]

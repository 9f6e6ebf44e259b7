"""The table that one table command hands to the next, and its cells as text and as keys."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Annotated, Any, Literal, TypedDict

from command_agent.core.errors import Failed, suggest
from command_agent.core.kinds import Keywords, Rows
from command_agent.core.values import Json, Table, abridge, as_decimal, as_text

MAX_CELLS = 20_000_000
MAX_COLUMNS = 16_384

# An argument that may hold a person's answer, and one that holds nothing else, so no planner is shown it.
ANSWER = Keywords({"x-answer": True})
ASKED = Keywords({"x-answer": True, "x-asked": True})

Assumption = Literal[
    "decimal point",
    "decimal comma",
    "day first",
    "month first",
    "match case",
    "ignore case",
    "fractions",
    "percentage points",
]
# For each column that can be read in two ways, the person's answer.
Assume = Annotated[dict[str, Assumption], ASKED]

_LOOKALIKES = str.maketrans("‘’“”–", "''\"\"-", "\u200b\ufeff\u00ad")


class CountedRows(TypedDict):
    rows: Rows
    count: int


class Frame(Table):
    """A table whose rows are known to be objects, with forgiving column names: our data frame.

    `assumed` has what the person said about its ambiguous columns, so that no later step asks again.
    """

    assumed: Mapping[str, str] = {}

    @classmethod
    def of(cls, rows: list[Any], assume: Assume | None = None) -> "Frame":
        if assume:
            table = cls.of(rows)
            table = table.with_rows(table)
            table.assumed = {**table.assumed, **{table.find(c) or c: said for c, said in assume.items()}}
            return table
        if isinstance(rows, Frame):
            return rows
        for number, row in enumerate(rows, 1):
            if not isinstance(row, dict):
                raise Failed(
                    f"Row {number} is {abridge(as_text(row), 60)!r}, not an object with a value for each "
                    "column. Pass the `rows` of a table step."
                )
        known = rows if isinstance(rows, Table) else Table()
        columns = dict.fromkeys(chain(known.columns, chain.from_iterable(rows)))
        return cls(rows, columns, known.decimal, known.places)

    @classmethod
    def like(cls, tables: Sequence["Frame"], columns: Iterable[str]) -> "Frame":
        """An empty table that assumes only what holds for all of these."""
        return cls([], columns, tables[0].decimal if len({table.decimal for table in tables}) == 1 else None)

    def with_rows(self, rows: Iterable[Json], columns: Iterable[str] | None = None) -> "Frame":
        table = Frame(rows, self.columns if columns is None else columns, self.decimal, self.places)
        table.assumed = self.assumed
        return table

    def counted(self) -> CountedRows:
        return {"rows": self, "count": len(self)}

    def find(self, name: str) -> str | None:
        """The column of that name, also in another case or with other spacing."""
        if name in self.columns:
            return name
        alike = [column for column in self.columns if _loosely(column) == _loosely(name)]
        if len(alike) > 1:
            raise Failed(f"{name!r} could be the column {alike[0]!r} or {alike[1]!r}. Spell it exactly.")
        return alike[0] if alike else None

    def column(self, name: str) -> str:
        if (found := self.find(name)) is not None:
            return found
        if not self and not self.columns:
            return name
        raise Failed(
            f"There is no column {name!r}.{suggest(name, self.columns)} "
            f"The columns are: {', '.join(abridge(self.columns, 60, 50))}."
        )

    def cells(self, column: str) -> list[Any]:
        return [row.get(column) for row in self]

    def texts(self, column: str) -> list[str]:
        """The cells as a report shows them: a total of 12.50 and 7.60 is 20.10."""
        cells, places = self.cells(column), self.places.get(column)
        return cell_texts([_padded(cell, places) for cell in cells] if places else cells)


def check_size(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise Failed(
            f"The table is over the limit of {MAX_CELLS:,} cells or {MAX_COLUMNS:,} columns. Split it up."
        )


def cell_text(cell: Any) -> str:
    return cell if isinstance(cell, str) else "" if cell is None else as_text(cell)


def cell_texts(cells: list[Any]) -> list[str]:
    return cells if set(map(type, cells)) <= {str} else list(map(cell_text, cells))


def cell_key(cell: Any) -> str:
    """A cell without the differences that nobody means: case, stray spaces, 7 against 7.0."""
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    text = cell_text(cell)
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_LOOKALIKES)
    return " ".join(text.casefold().split())


def cell_keys(cells: list[Any]) -> list[str]:
    if not set(map(type, cells)) <= {str}:
        return list(map(cell_key, cells))
    keys = {cell: cell_key(cell) for cell in set(cells)}
    return [keys[cell] for cell in cells]


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def name_cell(cells: Sequence[Any], cell: Any, column: str | None) -> str:
    """The start of a message about one cell. Rows count from the first one that the step was given."""
    number = cells.index(cell) + 1
    where = f"Item {number}" if column is None else f"Row {number} of the column {column!r}"
    return f"{where} holds {abridge(cell_text(cell), 60)!r}"


def free_name(name: str, taken: set[str]) -> str:
    """The name, numbered if it is taken already. It is added to `taken`."""
    free, number = name, 1
    while free in taken:
        free = f"{name}_{(number := number + 1)}"
    taken.add(free)
    return free


def _padded(cell: Any, places: int) -> Any:
    """A number with zeros added up to these places. It is never rounded."""
    if type(cell) in (int, float) and round(cell, places) == cell:
        return f"{as_decimal(cell):.{places}f}"
    return cell


def _loosely(name: str) -> str:
    return cell_key(name).replace(" ", "").replace("_", "").replace("-", "")

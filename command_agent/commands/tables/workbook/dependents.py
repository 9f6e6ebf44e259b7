"""Updating formulas, names, charts and rules when the cells that they point at move, or refusing."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from command_agent.commands.tables.workbook.cells import escaped
from command_agent.commands.tables.workbook.package import CannotKeep, Element, Package, child, discard
from command_agent.commands.tables.workbook.references import Area, Moves, letters, rewrite
from command_agent.commands.tables.workbook.worksheet import Worksheet, formula_of, unshare_formulas


def update_references(package: Package, sheet: Worksheet, moves: Moves) -> None:
    """Change formulas, names, charts, links and rules to suit the moves. Call it before the cells move."""
    _check_fixed(package, sheet, moves)
    _follow_in_cells(sheet, moves)
    _follow_elsewhere(package, sheet, moves)
    _follow_links(sheet, moves)
    in_place = replace(moves, rows={})  # as in a spreadsheet's own sort, rules stay where they are
    for part in (part for part in sheet.root if not part.tag.endswith("}sheetData")):
        with _naming("a merged cell, filter, validation or conditional format"):
            for element in part.iter("{*}f", "{*}formula", "{*}formula1", "{*}formula2", "{*}sqref"):
                element.text = element.text and _moved(element.text, sheet, in_place, local=True)
            for element in part.iter("{*}conditionalFormatting", "{*}dataValidation", "{*}mergeCell"):
                for name in {"ref", "sqref"} & set(element.attrib):
                    merged = name == "ref" and Area.of(element.get(name)).top <= moves.last
                    if not merged:
                        element.set(name, _moved(element.get(name), sheet, in_place, local=True))


def resize(
    package: Package, sheet: Worksheet, moves: Moves, added: dict[int, str], renamed: set[int]
) -> None:
    """Fit the sheet's filter and its Excel tables to the rows, and to the columns that were `added`."""
    _resize_filter(sheet.root, moves, added)
    for table in map(package.edit, package.linked(sheet.tab.part, "table")):
        area, columns = Area.of(table.get("ref")), table.find("{*}tableColumns")
        with _naming(f"the Excel table {table.get('displayName')!r}"):
            if area.top == moves.first - 1 and any(area.left <= column <= area.right for column in renamed):
                raise CannotKeep("its columns cannot be renamed here")
            fitted = _fitted(area, moves, added, totals=int(table.get("totalsRowCount", 0)))
            _resize_filter(table, moves, added)
        table.set("ref", str(fitted))
        for column in range(area.right + 1, fitted.right + 1):
            number = max(int(entry.get("id")) for entry in columns) + 1
            child(columns, "tableColumn", id=str(number), name=escaped(added[column]))
        columns.set("count", str(len(columns)))


def _resize_filter(owner: Element, moves: Moves, added: dict[int, str]) -> None:
    for state in list(owner.iter("{*}sortState")):  # a note of the last sort, which no longer holds
        state.getparent().remove(state)
    if (found := owner.find("{*}autoFilter")) is not None:
        with _naming("the filter"):
            found.set("ref", str(_fitted(Area.of(found.get("ref")), moves, added)))


def _fitted(area: Area, moves: Moves, added: dict[int, str], totals: int = 0) -> Area:
    moved = moves.area(area)
    if area.top != moves.first - 1 or area.left not in moves.columns:
        return moved
    right = area.right
    while right + 1 in added:
        right += 1
    ends_with_rows = not totals and area.bottom <= max(moves.last, moves.first)
    return replace(
        moved, right=right, bottom=max(moves.new_last, moves.first) if ends_with_rows else moved.bottom
    )


def _check_fixed(package: Package, sheet: Worksheet, moves: Moves) -> None:
    """Refuse to move comments, and merged cells or array formulas among the rows."""
    comments = [
        Area.of(comment.get("ref"))
        for part in package.linked(sheet.tab.part, "comments")
        for comment in package.read(part).iter("{*}comment")
    ]
    merged = [area for area in sheet.areas("mergeCell") if area.top <= moves.last]
    for what, areas in (("comment", comments), ("merged cell", merged), ("array formula", sheet.areas("f"))):
        for area in areas:
            columns = range(area.left, area.right + 1)
            places = ((row, column) for row in range(area.top, area.bottom + 1) for column in columns)
            if any(moves.cell(*place) != place for place in places):
                raise CannotKeep(f"the {what} at {area} would have to move")


def _follow_in_cells(sheet: Worksheet, moves: Moves) -> None:
    for row, cells in sheet.cells.items():
        for column, cell in cells.items():
            if (
                (formula := formula_of(cell)) is not None
                and formula.text
                and None not in moves.cell(row, column)
            ):
                inside = column in moves.columns and moves.first <= row <= moves.last
                with _naming(f"the formula in {sheet.tab.name}!{letters(column)}{row}"):
                    formula.text = _moved(formula.text, sheet, moves, True, row if inside else None)


def _follow_elsewhere(package: Package, sheet: Worksheet, moves: Moves) -> None:
    """Update other sheets, defined names, charts and the sources of pivot tables."""
    owners = {tab.part: f"a formula on the sheet {tab.name!r}" for tab in package.tabs if tab != sheet.tab}
    owners |= {part: "a chart" for part in package.parts if "/charts/" in part and part.endswith(".xml")}
    for part, owner in (owners | {package.main: "a named range"}).items():
        if b"!" not in package.content(part):
            continue
        unshare_formulas(root := package.read(part))
        for element in root.iter("{*}f", "{*}formula", "{*}formula1", "{*}formula2", "{*}definedName"):
            with _naming(owner):
                moved = _moved(element.text or "", sheet, moves)
            if moved != (element.text or ""):
                element.text = moved
                package.put(part, root)
    for part in package.linked(package.main, "pivotCacheDefinition"):
        for source in package.edit(part).iter("{*}worksheetSource"):
            if source.get("sheet") == sheet.tab.name and source.get("ref"):
                with _naming("a pivot table"):
                    source.set("ref", str(moves.area(Area.of(source.get("ref")))))


def _follow_links(sheet: Worksheet, moves: Moves) -> None:
    for link in list(sheet.root.iter("{*}hyperlink")):
        area = Area.of(link.get("ref"))
        row, column = moves.cell(area.top, area.left)
        if area.is_range:
            with _naming("a link"):
                link.set("ref", str(moves.area(area)))
        elif row and column:
            link.set("ref", f"{letters(column)}{row}")
        else:
            discard(link)


def _moved(
    formula: str, sheet: Worksheet, moves: Moves, local: bool = False, own_row: int | None = None
) -> str:
    """The formula after the moves. With `local`, an address that names no sheet is on the edited one."""

    def change(named: str | None, area: Area) -> Area:
        if named and ":" in named and moves.area(area) != area:
            raise CannotKeep(f"it reads {area} of several sheets")
        ours = named.casefold() == sheet.tab.name.casefold() if named else local
        return moves.area(area, own_row) if ours else area

    return rewrite(formula, change)


@contextmanager
def _naming(owner: str) -> Iterator[None]:
    try:
        yield
    except CannotKeep as error:
        raise CannotKeep(f"{owner} would go wrong, as {error}") from None

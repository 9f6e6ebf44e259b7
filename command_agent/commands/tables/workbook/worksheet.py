"""One worksheet's XML, as rows and cells that can be looked up, moved and put back."""

from copy import deepcopy

from command_agent.commands.tables.workbook.cells import cells_of
from command_agent.commands.tables.workbook.package import MAIN, Element, Package, Tab, child, discard, parse
from command_agent.commands.tables.workbook.references import Area, copied, letters

_TIED_TO_CELLS = {
    *("dimension", "sheetViews", "cols", "autoFilter", "sortState", "mergeCells"),
    *("conditionalFormatting", "dataValidations", "hyperlinks"),
}


class Worksheet:
    """An editable sheet. `cells` and `rows` are changed freely, and `store` writes them into the XML."""

    def __init__(self, package: Package, tab: Tab) -> None:
        self.tab, self.root = tab, package.edit(tab.part)
        self.rows: dict[int, dict[str, str]] = {}  # each row's height and other attributes
        self.cells: dict[int, dict[int, Element]] = {}
        number = 0
        for row in self.root.find("{*}sheetData"):
            number = int(row.get("r") or number + 1)
            self.rows[number], self.cells[number] = dict(row.attrib), cells_of(row)
        unshare_formulas(self.root)

    def get(self, row: int, column: int) -> Element | None:
        return self.cells.get(row, {}).get(column)

    def put(self, row: int, column: int, cell: Element | str) -> None:
        made = parse(f'<row xmlns="{MAIN}">{cell}</row>')[0] if isinstance(cell, str) else cell
        self.cells.setdefault(row, {})[column] = made

    def areas(self, tag: str) -> list[Area]:
        """The ranges of the merged cells (`mergeCell`), or of the formulas (`f`) that fill a range."""
        return [Area.of(found.get("ref")) for found in self.root.iter(f"{{*}}{tag}") if found.get("ref")]

    def unlink(self, addresses: set[str]) -> None:
        """Remove the links of cells that have another value now, which would lead to the old one's page."""
        for link in list(self.root.iterfind("{*}hyperlinks/{*}hyperlink")):
            if link.get("ref") in addresses:
                discard(link)

    def set_width(self, column: int, width: int) -> None:
        if (columns := self.root.find("{*}cols")) is None:
            self.root.find("{*}sheetData").addprevious(columns := child(self.root, "cols"))
        spans = {(int(entry.get("min")), int(entry.get("max"))): entry for entry in columns}
        low, high = next((span for span in spans if span[0] <= column <= span[1]), (column, column))
        old = spans.pop((low, high)) if (low, high) in spans else child(columns, "col")
        for start, end in ((low, column - 1), (column, column), (column + 1, high)):
            if start <= end:
                spans[start, end] = deepcopy(old)
                spans[start, end].attrib.update({"min": str(start), "max": str(end)})
        spans[column, column].attrib.update({"width": str(width), "customWidth": "1"})
        columns[:] = [spans[span] for span in sorted(spans)]

    def take_cells_of(self, other: Element) -> None:
        """Swap in another worksheet's cells and widths, and drop all that was tied to the old cells."""
        for part in list(self.root):
            if part.tag.rpartition("}")[2] in _TIED_TO_CELLS:
                self.root.remove(part)
        data = self.root.find("{*}sheetData")
        for part in other.findall("{*}cols"):
            data.addprevious(part)
        self.root.replace(data, other.find("{*}sheetData"))
        views = next(self.root.iterchildren("{*}sheetFormatPr", "{*}cols", "{*}sheetData"))
        views.addprevious(other.find("{*}dimension"))
        views.addprevious(other.find("{*}sheetViews"))

    def store(self) -> None:
        data = self.root.find("{*}sheetData")
        old = list(data)
        for number in sorted(self.rows.keys() | self.cells.keys()):
            attributes = {key: value for key, value in self.rows.get(number, {}).items() if key != "spans"}
            row = child(data, "row", **attributes | {"r": str(number)})
            for column, cell in sorted(self.cells.get(number, {}).items()):
                cell.set("r", f"{letters(column)}{number}")
                row.append(cell)
        del data[: len(old)]
        if (dimension := self.root.find("{*}dimension")) is not None:
            width = max((max(cells, default=1) for cells in self.cells.values()), default=1)
            dimension.set("ref", str(Area(1, 1, width, max(self.cells, default=1))))


def unshare_formulas(root: Element) -> None:
    """Give each cell its own formula. Excel stores a filled-down one only in its first cell."""
    first: dict[str, tuple[str, Area]] = {}
    for formula in root.iterfind("{*}sheetData/{*}row/{*}c/{*}f[@t='shared']"):
        here = Area.of(formula.getparent().get("r"))
        text, there = first.setdefault(formula.get("si"), (formula.text, here))
        formula.text = formula.text or copied(text, here.top - there.top, here.left - there.left)
        for name in ("t", "si", "ref"):
            formula.attrib.pop(name, None)


def is_filled(cell: Element | None) -> bool:
    return cell is not None and len(cell) > 0


def formula_of(cell: Element | None) -> Element | None:
    return None if cell is None else cell.find("{*}f")


def style_of(cell: Element | None) -> int:
    return 0 if cell is None else int(cell.get("s") or 0)

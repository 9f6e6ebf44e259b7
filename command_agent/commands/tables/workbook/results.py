"""The stored results of formulas after an edit: calculated again, or removed, but never left out of date."""

import math
import re
from datetime import UTC, datetime

from command_agent.commands.tables.workbook.cells import Cells
from command_agent.commands.tables.workbook.package import Element, Package, Tab, child
from command_agent.commands.tables.workbook.references import Area
from command_agent.commands.tables.workbook.worksheet import Worksheet

_FORMULA = re.compile(rb"<((?!xm:)\w+:)?f[ >/]")
_ANY_SHEET = re.compile(r"indirect\(|:[\w .]+'?!")  # such as Jan:Dec!B2
_BEFORE_CALCULATION = ("sheets", "functionGroups", "externalReferences", "definedNames")

Results = dict[tuple[str, int, int], str | None]


def with_results(package: Package, edited: Tab, original: bytes) -> tuple[bytes, list[str]]:
    """The edited workbook, and the sheets whose formulas lose their results until a spreadsheet opens it."""
    affected = _affected(package, edited)
    _expire_pivot_tables(package, [edited, *affected])
    package.remove("calcChain")  # a list of the cells with formulas, which Excel makes again
    if not affected:
        return package.save(), []
    for tab in affected:
        _drop_results(package, tab)
    _calculate_on_opening(package)
    if done := calculated(edited_data := package.save(), original):
        return done.save(), []
    had_results = {part for (part, _, _), result in _results(original).items() if result is not None}
    return edited_data, [tab.name for tab in affected if tab.part in had_results]


def calculated(data: bytes, original: bytes) -> Package | None:
    """The workbook with every result stored, if the engine gets those of the `original` right."""
    if not _is_reproduced(original) or (done := _calculate(data)) is None:
        return None
    _calculate_on_opening(package := Package(done)).set("calcId", "0")  # a result of 0 is now a real one
    return package


def has_formulas(package: Package, tab: Tab) -> bool:
    return bool(_FORMULA.search(package.content(tab.part)))


def _affected(package: Package, edited: Tab) -> list[Tab]:
    """The sheets with a formula that may depend on the edited one, directly or through others."""
    formulas = {
        tab: "\n".join(f.text or "" for f in package.read(tab.part).iterfind(".//{*}c/{*}f")).casefold()
        for tab in package.tabs
        if has_formulas(package, tab)
    }
    texts: dict[Tab | str, str] = dict(formulas.items())
    for name in package.read(package.main).iter("{*}definedName"):
        texts[name.get("name")] = f"{texts.get(name.get('name'), '')} {name.text}".casefold()
    reached: set[Tab | str] = {edited}
    queue = list(reached)
    while queue:
        words = [word.casefold() for word in _spellings(package, queue.pop())]
        for other, text in texts.items():
            if other not in reached and (_ANY_SHEET.search(text) or any(word in text for word in words)):
                reached.add(other)
                queue.append(other)
    return [tab for tab in formulas if tab in reached]


def _spellings(package: Package, source: Tab | str) -> list[str]:
    """What a formula must hold to read a sheet, or a defined name."""
    if isinstance(source, str):
        return [source]
    tables = [package.read(part).get("displayName") for part in package.linked(source.part, "table")]
    return [source.name.replace("'", "''"), *tables]


def _drop_results(package: Package, tab: Tab) -> None:
    sheet = Worksheet(package, tab)
    spills = [Area.of(f.get("ref")) for f in sheet.root.iter("{*}f") if f.get("ref")]
    for row, cells in sheet.cells.items():
        for column, cell in cells.items():
            if cell.find("{*}f") is not None or any(area.holds(row, column) for area in spills):
                cell[:] = cell.findall("{*}f")
                cell.attrib.pop("t", None)


def _calculate(data: bytes, moment: datetime | None = None) -> bytes | None:
    """The workbook with every result stored, unless it uses something that the engine does not know."""
    from formualizer import recalculate_xlsx_bytes

    try:
        done = recalculate_xlsx_bytes(
            data, deterministic_timestamp_utc=moment, rng_seed=moment.year if moment else None
        )
    except (OSError, RuntimeError, ValueError):
        return None
    return None if done["summary"].get("unknown_functions") else bytes(done["bytes"])


def _is_reproduced(original: bytes) -> bool:
    """Whether the engine finds the results that the user's own spreadsheet stored, and so can be trusted."""
    if (now := _calculate(original)) is None:
        return False
    stored, found = _results(original), _results(now)
    differing = [
        at for at, result in stored.items() if result is not None and not _same(result, found.get(at))
    ]
    if not differing:
        return True
    # A result that depends on the date or on chance is expected to differ.
    earlier = _results(_calculate(original, datetime(1990, 6, 15, tzinfo=UTC)) or now)
    return all(earlier.get(at) != found.get(at) for at in differing)


def _results(data: bytes) -> Results:
    cells = Cells(package := Package(data))
    return {
        (tab.part, row, column): cells.result(cell)
        for tab in package.tabs
        if has_formulas(package, tab)
        for row, line in cells.rows(tab)
        for column, cell in line.items()
        if cell.find("{*}f") is not None
    }


def _same(stored: str, found: str | None) -> bool:
    try:
        return stored == found or math.isclose(float(stored), float(found or ""), rel_tol=1e-9, abs_tol=1e-9)
    except ValueError:
        return False


def _calculate_on_opening(package: Package) -> Element:
    root = package.edit(package.main)
    if (settings := root.find("{*}calcPr")) is None:
        before = [part for part in root if part.tag.rpartition("}")[2] in _BEFORE_CALCULATION]
        before[-1].addnext(settings := child(root, "calcPr"))
    settings.set("fullCalcOnLoad", "1")
    return settings


def _expire_pivot_tables(package: Package, changed: list[Tab]) -> None:
    """Mark the pivot tables over these sheets for a refresh, which only a spreadsheet can do."""
    names = {tab.name for tab in changed}
    for part in package.linked(package.main, "pivotCacheDefinition"):
        source = package.read(part).find("{*}cacheSource/{*}worksheetSource")
        if source is not None and (source.get("name") or source.get("sheet") in names):
            package.edit(part).attrib.update({"invalid": "1", "refreshOnLoad": "1"})

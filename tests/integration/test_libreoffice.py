"""Workbooks that were edited here, opened by LibreOffice; and those that it saves, read and edited here."""

import csv
import subprocess
from datetime import date, timedelta

import openpyxl
import pytest
from programs import program
from standard import step
from workbooks import budget, values

pytest_plugins = ["standard"]
pytestmark = pytest.mark.integration

EVERY_SHEET_AS_SHOWN = "csv:Text - txt - csv (StarCalc):44,34,76,1,,0,false,true,true,false,false,-1"


@pytest.fixture
def convert(tmp_path_factory):
    def run(path, form):
        profile = f"-env:UserInstallation={(tmp_path_factory.getbasetemp() / 'office').as_uri()}"
        words = [program("soffice"), profile, "--headless", "--convert-to", form, "--outdir", "saved", path]
        subprocess.run(words, check=True, capture_output=True, timeout=300)

    return run


def shown(folder, sheet):
    return list(csv.reader((folder / f"saved/b-{sheet}.csv").read_text(encoding="utf-8").splitlines()))


@pytest.mark.parametrize("saved_by_libreoffice", [False, True])
def test_an_edited_workbook_opens_with_the_same_figures(chain, convert, folder, saved_by_libreoffice):
    budget()
    if saved_by_libreoffice:
        convert("b.xlsx", "xlsx")
        (folder / "saved/b.xlsx").replace("b.xlsx")
    lamp = [{"item": "lamp & shade", "day": "2025-03-09", "qty": "3", "price": "10.50"}]
    done = chain(
        step("table.read", path="b.xlsx"),
        step("table.unique"),
        step("table.sort", column="cost"),
        step("table.write", path="b.xlsx"),
        step("sheet.append", rows=lamp, path="b.xlsx", sheet="My Orders"),
        step("sheet.set", path="b.xlsx", sheet="My Orders", cell="C4", value=10),
        step("table.write", rows=lamp, path="b.xlsx", sheet="New"),
    )
    assert done == {"path": "b.xlsx"}
    assert values("b.xlsx", "Summary")[1] == ["spent", 270.5]
    convert("b.xlsx", EVERY_SHEET_AS_SHOWN)
    assert [(row[0], row[1], row[4]) for row in shown(folder, "My Orders")[3:]] == [
        ("pen", "03.03.2025", "15.00"),
        ("ink", "02.03.2025", "24.00"),
        ("desk", "01.03.2025", "200.00"),
        ("lamp & shade", "09.03.2025", "31.50"),
        ("Total", "", "270.50"),
    ]
    assert shown(folder, "Summary")[1] == ["spent", "270.5"]
    assert shown(folder, "New") == [list(lamp[0]), list(lamp[0].values())]


@pytest.mark.parametrize("form", ["xls", "ods"])
def test_other_formats_read_as_xlsx_does(chain, convert, form):
    book = openpyxl.Workbook()
    book.active.title = "Cover"
    page = book.create_sheet("Hours")
    page.append([None, "name", "day", "worked", "rate", "twice"])
    page.append([None, "Zoë", date(2025, 3, 1), timedelta(hours=26.5), 12.5, "=E2*2"])
    page.append([None, "007", date(2025, 3, 2), timedelta(hours=30), "=1/0", 3])
    book.save("b.xlsx")
    convert("b.xlsx", form)
    rows = chain(step("table.read", path=f"saved/b.{form}"))["rows"]
    assert rows[0] == {"name": "Zoë", "day": "2025-03-01", "worked": "26:30:00", "rate": 12.5, "twice": 25}
    assert rows == chain(step("table.read", path="b.xlsx"))["rows"]
    assert chain(step("sheet.list", path=f"saved/b.{form}"))["names"] == ["Cover", "Hours"]
    assert "Name an .xlsx" in chain(step("sheet.append", rows=rows, path=f"saved/b.{form}"))


def test_a_pivot_table_survives_and_is_not_read_while_out_of_date(chain, convert, folder):
    def row(*cells):
        kinds = (
            f'value-type="float" office:value="{c}"' if isinstance(c, int) else 'value-type="string"'
            for c in cells
        )
        inner = (
            f"<table:table-cell office:{k}><text:p>{c}</text:p></table:table-cell>"
            for k, c in zip(kinds, cells, strict=True)
        )
        return f"<table:table-row>{''.join(inner)}</table:table-row>"

    spaces = " ".join(
        f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text")
    )
    (folder / "b.fods").write_text(f"""<?xml version="1.0"?>
        <office:document {spaces} office:mimetype="application/vnd.oasis.opendocument.spreadsheet">
        <office:body><office:spreadsheet>
        <table:table table:name="Data">{row("item", "n")}{row("a", 1)}{row("b", 2)}</table:table>
        <table:table table:name="Pivot">{row("item", "Sum - n")}{row("a", 1)}{row("b", 2)}</table:table>
        <table:data-pilot-tables><table:data-pilot-table table:name="P" table:show-filter-button="false"
          table:target-range-address="Pivot.A1:Pivot.B4">
        <table:source-cell-range table:cell-range-address="Data.A1:Data.B3"/>
        <table:data-pilot-field table:source-field-name="item" table:orientation="row"/>
        <table:data-pilot-field table:source-field-name="n" table:orientation="data" table:function="sum"/>
        </table:data-pilot-table></table:data-pilot-tables>
        </office:spreadsheet></office:body></office:document>""")
    convert("b.fods", "xlsx")
    (folder / "saved/b.xlsx").replace("b.xlsx")
    chain(step("sheet.append", rows=[{"item": "a", "n": 10}], path="b.xlsx", sheet="Data"))
    assert "older than its data" in chain(step("table.read", path="b.xlsx", sheet="Pivot"))
    convert("b.xlsx", "xlsx")
    assert ["a", 11] in values("saved/b.xlsx", "Pivot")

import random
from datetime import date, datetime, time, timedelta
from pathlib import Path

import openpyxl
import pytest
import xlsxwriter
from conftest import ScriptedChannel
from standard import step
from workbooks import budget, parts, patch, saved_workbook, values

from command_agent.commands.tables.workbook.references import copied
from command_agent.core.channel import Approve

pytest_plugins = ["standard"]

READ, WRITE = step("table.read", path="b.xlsx"), step("table.write", path="b.xlsx")
DONE = {"path": "b.xlsx"}
BY_COST = step("table.sort", column="cost", descending=True)
LAMP = [{"Item": "lamp", "day": "2025-03-09", "qty": "3", "price": "10.50"}]


def column(sheet, index, formulas=False):
    return [row[index] for row in values("b.xlsx", sheet, formulas)]


def plain(**sheets):
    Path("b.xlsx").write_bytes(saved_workbook(**sheets))


def test_removing_duplicates_keeps_the_rest_of_the_workbook(agent, chain):
    budget()
    before = parts("b.xlsx")
    assert agent.do("remove duplicate rows from b.xlsx").status == "done"
    assert column("My Orders", 0) == ["Order report", None, "item", "pen", "desk", "ink", "Total"]
    assert column("My Orders", 4, True)[3:] == ["=C4*D4", "=C5*D5", "=C6*D6", "=SUM(E4:E6)"]
    assert column("My Orders", 4)[3:] == [6, 200, 24, 230]
    summary = chain(step("table.read", path="b.xlsx", sheet="summary"))["rows"]
    assert [row["value"] for row in summary] == [230, 200]
    book, after = openpyxl.load_workbook("b.xlsx"), parts("b.xlsx")
    page = book["My Orders"]
    assert (page["A6"].font.color.rgb, page["A7"].font.b, page["E6"].number_format) == (
        "FFFF0000",
        True,
        "#,##0.00",
    )
    assert book.defined_names["Costs"].value == "'My Orders'!$E$4:$E$6"
    assert b"$E$4:$E$6" in after["xl/charts/chart1.xml"]
    changed = {name for name in before if before[name] != after[name]}
    assert changed == {
        "xl/workbook.xml",
        "xl/charts/chart1.xml",
        *(f"xl/worksheets/sheet{n}.xml" for n in (1, 2)),
    }


def test_a_sorted_row_takes_its_formulas_links_and_what_points_at_it(chain):
    def more(book, orders, summary):
        orders.write_url("A5", "https://example.com/desk", string="desk")
        summary.write_formula("B4", "='My Orders'!D5", None, 200)

    budget(more=more)
    assert chain(READ, BY_COST, WRITE) == DONE
    assert column("My Orders", 0)[3:] == ["desk", "ink", "pen", "pen", "Total"]
    assert column("My Orders", 4, True)[3:] == ["=C4*D4", "=C5*D5", "=C6*D6", "=C7*D7", "=SUM(E4:E7)"]
    assert column("Summary", 1)[1:] == [236, 200, 200]
    assert openpyxl.load_workbook("b.xlsx")["My Orders"]["A4"].hyperlink.target == "https://example.com/desk"


def test_a_formula_that_excel_stored_once_for_many_cells_moves_too(chain):
    budget()
    sheet = "xl/worksheets/sheet1.xml"
    patch("b.xlsx", sheet, b"<f>C4*D4</f>", b'<f t="shared" si="0" ref="E4:E7">C4*D4</f>')
    for row in (5, 6, 7):
        patch("b.xlsx", sheet, f"<f>C{row}*D{row}</f>".encode(), b'<f t="shared" si="0"/>')
    assert chain(READ, BY_COST, WRITE) == DONE
    assert column("My Orders", 4)[3:] == [200, 24, 6, 6, 236]


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        (lambda b, o, s: o.write_formula("E5", "=E4+C5*D5-6", None, 200), "order of the rows"),
        (
            lambda b, o, s: s.write_formula("B4", "=SUM('My Orders'!E4:E5)", None, 206),
            "only some of the rows",
        ),
        (lambda b, o, s: o.write_comment("A5", "oak"), "comment at A5"),
        (lambda b, o, s: o.write_array_formula("E4:E7", "{=C4:C7*D4:D7}", None, 236), "array formula"),
    ],
)
def test_what_cannot_be_kept_is_refused_before_the_approval(make_agent, folder, more, cause):
    budget(more=more)
    before, channel = (folder / "b.xlsx").read_bytes(), ScriptedChannel()
    result = make_agent(channel=channel).do("sort b.xlsx by item in place")
    assert (result.status, channel.proposals, (folder / "b.xlsx").read_bytes()) == ("failed", [], before)
    assert cause in result.error and "new sheet" in result.error


def test_a_row_or_column_that_a_formula_needs_is_not_removed(chain):
    budget(more=lambda b, o, s: s.write_formula("B4", "='My Orders'!D5", None, 200))
    assert "D5 is in a row that would go" in chain(
        READ, step("table.filter", column="item", value="pen"), WRITE
    )
    assert "column that would move or go" in chain(
        READ, step("table.select", columns=["item", "cost"]), WRITE
    )


def test_formulas_that_were_never_calculated_are_read_and_sorted_by_their_results(chain):
    plain(Data=[["n", "double"], [10, "=A2*2"], [3, "=A3*2"], [10, "=A4*2"], [0, "=A5*2"]])
    assert chain(READ, step("table.unique"), step("table.sort", column="double"), WRITE) == DONE
    assert values("b.xlsx", "Data", True)[1:] == [[0, "=A2*2"], [3, "=A3*2"], [10, "=A4*2"]]
    assert [row["double"] for row in chain(READ)["rows"]] == [0, 6, 20]


def test_a_placeholder_result_is_not_read_as_zero(chain):
    with xlsxwriter.Workbook("b.xlsx") as book:
        book.add_worksheet().write_column("A1", ["n", 4, "=A2*2"])
    assert chain(READ)["rows"] == [{"n": 4}, {"n": 8}]


@pytest.mark.parametrize("formula", ["=OWN('My Orders'!E4)", "='My Orders'!E4"])
def test_results_that_cannot_be_reproduced_are_removed_and_not_left_stale(chain, make_agent, formula):
    budget(more=lambda b, o, s: s.write_formula("B4", formula, None, 77))
    assert chain(step("table.write", rows=LAMP, path="b.xlsx", sheet="New")) == DONE
    assert column("Summary", 1)[1:] == [236, 200, 77]
    given = {"path": "b.xlsx", "sheet": "My Orders", "cell": "C4", "value": 5}
    assert "cannot be calculated here" in chain(step("sheet.set", **given))
    plan = {"steps": [{"id": "set", "run": "sheet.set", "with": given}]}
    assert (
        make_agent(channel=ScriptedChannel([Approve()])).do("a chore", plan=plan, save=False).status == "done"
    )
    assert column("Summary", 1)[1:] == [None, None, None]


def test_rows_with_unknown_results_are_not_sorted(chain):
    plain(Data=[["n", "own"], [2, "=OWN(A2)"], [1, "=OWN(A3)"]])
    assert "only a spreadsheet can calculate" in chain(READ, step("table.sort", column="own"), WRITE)


def test_a_result_that_depends_on_the_day_does_not_stop_the_calculation(chain):
    budget(more=lambda b, o, s: s.write_formula("B4", "=TODAY()", None, 45000))
    assert chain(step("sheet.set", path="b.xlsx", sheet="My Orders", cell="c4", value="10")) == DONE
    assert column("Summary", 1)[1] == 245


@pytest.mark.parametrize("total", [True, False])
def test_appended_rows_get_the_formulas_and_formats_and_are_counted(chain, total):
    budget(total=total)
    assert chain(step("sheet.append", rows=LAMP, path="b.xlsx", sheet="My Orders")) == DONE
    assert values("b.xlsx", "My Orders")[7] == ["lamp", datetime(2025, 3, 9), 3, 10.5, 31.5]
    assert column("My Orders", 4)[8:] == [267.5] * total
    assert column("Summary", 1)[1] == 267.5
    page = openpyxl.load_workbook("b.xlsx")["My Orders"]
    assert page["B8"].number_format == "dd.mm.yyyy"
    assert [str(rule.sqref) for rule in page.conditional_formatting] == ["E4:E8"]
    assert "no column 'colour'" in chain(
        step("sheet.append", rows=[{"colour": 1}], path="b.xlsx", sheet="My Orders")
    )


def test_an_excel_table_grows_with_its_rows_and_columns(chain):
    with xlsxwriter.Workbook("b.xlsx") as book:
        columns = [{"header": "item"}, {"header": "qty"}]
        book.add_worksheet("S").add_table("A1:B3", {"data": [["a", 1], ["b", 2]], "columns": columns})
    assert chain(step("sheet.append", rows=[{"item": "c", "qty": 3}], path="b.xlsx")) == DONE
    assert chain(READ, step("table.compute", name="twice", expression="qty * 2"), WRITE) == DONE
    table = openpyxl.load_workbook("b.xlsx")["S"].tables["Table1"]
    assert (table.ref, table.autoFilter.ref, table.column_names) == (
        "A1:C4",
        "A1:C4",
        ["item", "qty", "twice"],
    )


def test_a_new_sheet_has_a_banks_amounts_and_days_as_values(chain):
    rows = [
        {"day": "04 Nov 2026", "amount": "-1,084.59", "unclear": "01/02/2026", "code": "01.50"},
        {"day": "05 Nov 2026", "amount": "7.50", "unclear": "03/04/2026", "code": "02.50"},
    ]
    chain(step("table.write", rows=rows, path="b.xlsx", sheet="S"))
    day, *others = values("b.xlsx", "S")[1]
    assert (f"{day:%F}", *others) == ("2026-11-04", -1084.59, "01/02/2026", "01.50")


def test_a_typed_total_stays_the_sum(chain):
    plain(S=[["item", "qty"], ["a", 1], ["a", 1], ["b", 5], ["Total", 7]])
    assert chain(READ, step("table.unique"), WRITE) == DONE
    assert values("b.xlsx", "S") == [["item", "qty"], ["a", 1], ["b", 5], ["Total", 6]]


def test_a_new_sheet_looks_finished_and_undo_takes_it_back(agent, folder):
    budget()
    before, rows = (folder / "b.xlsx").read_bytes(), [LAMP[0] | {"Item": "a rather long name for a lamp"}]
    plan = {
        "steps": [{"id": "w", "run": "table.write", "with": {"rows": rows, "path": "b.xlsx", "sheet": "New"}}]
    }
    result = agent.do("a chore", plan=plan, save=False)
    book = openpyxl.load_workbook("b.xlsx")
    page = book["New"]
    assert book.sheetnames == ["My Orders", "Summary", "Notes", "New"]
    assert (page["A1"].font.b, page.freeze_panes, page.column_dimensions["A"].width > 29) == (
        True,
        "A2",
        True,
    )
    assert [cell.value for cell in page[2]][1:] == [datetime(2025, 3, 9), 3, 10.5]
    assert column("Summary", 1)[1:] == [236, 200]
    agent.executor.undo(result.run)
    assert (folder / "b.xlsx").read_bytes() == before


def test_a_weekly_sheet_replaces_last_weeks(chain):
    weeks = (
        [{"k": "a", "n": 1}, {"k": "b", "n": 2}, {"k": "Total", "n": 3}],
        [{"k": "c", "n": 4}],
        [{"other": "x"}],
    )
    for rows in weeks:
        for sheet in ("One", "Two"):
            assert chain(step("table.write", rows=rows, path="b.xlsx", sheet=sheet)) == DONE
        assert values("b.xlsx", "One") == [list(rows[0]), *(list(row.values()) for row in rows)]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (step("sheet.set", path="b.xlsx", cell="B2", value=1), "Name the sheet"),
        (step("sheet.set", path="b.xlsx", sheet="Notes", cell="total", value=1), "is no cell"),
        (step("sheet.set", path="b.xlsx", sheet="Notes", cell="A1", value="\x07"), "control character"),
        (step("table.write", rows=LAMP, path="b.xlsx", sheet="a/b"), "cannot name a sheet"),
        (step("table.write", rows=LAMP, path="b.csv", sheet="A"), "Only .xlsx"),
        (step("table.write", rows=LAMP, path="locked.xlsx"), "not a readable"),
    ],
)
def test_bad_edits(chain, folder, call, message):
    budget()
    (folder / "locked.xlsx").write_bytes(b"\xd0\xcf\x11\xe0 encrypted")
    assert message in chain(call)


def test_plain_requests(agent, folder):
    budget()
    (folder / "more.csv").write_text("what,value\nleft,3\n")
    assert "Notes" in str(agent.do("list the sheets in b.xlsx").outputs)
    assert agent.do('append more.csv to sheet "Summary" of b.xlsx').status == "done"
    assert agent.do('set B4 to 9 in sheet "Summary" of b.xlsx').status == "done"
    assert values("b.xlsx", "Summary")[3] == ["left", 9]


def test_escapes_and_durations(chain):
    with xlsxwriter.Workbook("b.xlsx") as book:
        page = book.add_worksheet()
        page.write_row("A1", ["note", "code", "worked"])
        page.write_row("A2", ["one\r\ntwo", "_x000D_"])
        page.write("C2", 26.5 / 24, book.add_format({"num_format": "[h]:mm"}))
    rows = [{"note": "one\r\ntwo", "code": "_x000D_", "worked": "26:30:00"}]
    assert chain(READ)["rows"] == rows
    chain(READ, step("table.write", path="c.xlsx"))
    assert chain(step("table.read", path="c.xlsx"))["rows"] == rows


@pytest.mark.parametrize(
    ("formula", "pasted"),
    [
        ("A1+$A$1+A$1+$A1", "B3+$A$1+B$1+$A3"),
        ('LOG10(A1)&"A1"&Tax2020x', 'LOG10(B3)&"A1"&Tax2020x'),
        ("SUM('Q1 A1'!A:A,Q1!2:3,T1x[[A1]:[B2]])", "SUM('Q1 A1'!B:B,Q1!4:5,T1x[[A1]:[B2]])"),
        ("1E5+1.5E3", "1E5+1.5E3"),
    ],
)
def test_only_addresses_change_in_a_formula(formula, pasted):
    assert copied(formula, 2, 1) == pasted


@pytest.mark.parametrize("seed", range(12))
def test_an_edit_that_changes_nothing_leaves_every_cell_as_it_was(chain, seed):
    chance = random.Random(seed)
    pool = [
        *(None, True, 7, 0.1 + 0.2, 1e-9, 12345678901234567, "007", "12.50", " a ", "x\ny", "é<&>", "#N/A"),
        *(date(2024, 2, 29), datetime(2024, 1, 1, 8, 30, 1, 500000), time(9, 5), timedelta(hours=30), "=1+2"),
    ]
    body = [[f"r{chance.randrange(4)}", *chance.choices(pool, k=3)] for _ in range(chance.randrange(1, 9))]
    body.insert(chance.randrange(1, len(body) + 1), [])
    plain(
        Data=[*chance.choice([[], [["Sales report"], []]]), ["name", "id", "item", "city"], *body],
        More=[["=Data!A2"]],
    )

    def content():
        book = openpyxl.load_workbook("b.xlsx")
        return [[(c.coordinate, c.value, c.number_format) for row in page for c in row] for page in book]

    before = content()
    assert chain(READ, WRITE) == DONE
    assert content() == before


def test_rows_go_back_to_the_sheet_that_they_came_from(chain):
    plain(Jan=[["k", "n"], ["b", 2], ["a", 1]], Feb=[["k", "n"], ["b", 2], ["a", 1]])
    assert "several sheets (Jan, Feb)" in chain(step("table.write", rows=[{"k": "c"}], path="b.xlsx"))
    assert (
        chain(step("table.read", path="b.xlsx", sheet="Feb"), step("table.sort", column="k"), WRITE) == DONE
    )
    assert (column("Jan", 0), column("Feb", 0)) == (["k", "b", "a"], ["k", "a", "b"])


def test_a_sheet_is_edited_in_place_though_another_was_read_after_it(chain):
    plain(Jan=[["k", "n"], ["b", 2], ["a", 1], ["Total", 3]], Feb=[["k", "n"], ["c", 5]])
    reads = [step("table.read", path="b.xlsx", sheet=sheet) for sheet in ("Jan", "Feb")]
    sort = step("table.sort", rows="{{ s0.rows }}", column="k")
    assert "several sheets" in chain(*reads, sort, WRITE)
    assert chain(*reads, sort, step("table.write", path="b.xlsx", sheet="Jan")) == DONE
    assert (column("Jan", 0), column("Feb", 0)) == (["k", "a", "b", "Total"], ["k", "c"])


def test_an_empty_source_does_not_empty_a_sheet_unasked(on_table):
    plain(Report=[["k"], ["a"]])
    assert on_table("k\n", step("table.write", path="b.xlsx", sheet="Report")).startswith("waiting")
    assert on_table("k\n", step("table.write", path="b.xlsx", sheet="New")) == DONE


def test_rows_are_appended_above_an_average(chain):
    plain(S=[["k", "n"], ["a", 1], ["b", 3], ["Typical", "=AVERAGE(B2:B3)"]])
    assert chain(step("sheet.append", rows=[{"k": "c", "n": 8}], path="b.xlsx")) == DONE
    assert values("b.xlsx", "S")[3:] == [["c", 8], ["Typical", 4]]


def test_a_changed_cell_loses_its_old_link(chain):
    budget(more=lambda b, orders, s: orders.write_url("A5", "https://example.com/desk", string="desk"))
    assert chain(READ, step("table.compute", name="item", expression="item ~ 's'"), WRITE) == DONE
    cell = openpyxl.load_workbook("b.xlsx")["My Orders"]["A5"]
    assert (cell.value, cell.hyperlink) == ("desks", None)


def test_cells_that_were_read_with_a_date_order_stay_as_typed(chain):
    plain(S=[["day", "n"], ["02/03/2025", 1], ["01/03/2025", 2]])
    read = step("table.read", path="b.xlsx", date_order="day first")
    assert chain(read, step("table.sort", column="day"), WRITE) == DONE
    assert column("S", 0) == ["day", "01/03/2025", "02/03/2025"]


def test_a_request_may_name_the_sheet(agent):
    plain(Jan=[["k", "n"], ["a", 1]], Budget=[["k", "n"], ["a", 1], ["b", 2], ["c", 4]])
    assert list(agent.do("how many rows are in the Budget sheet of b.xlsx").outputs.values()) == [3]
    assert list(agent.do("the total n in sheet Budget of b.xlsx").outputs.values()) == [7]

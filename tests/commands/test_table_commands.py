import csv
import json
import random
from datetime import date, timedelta

import openpyxl
import pytest
from standard import step

from command_agent.commands.tables.reading import peek

pytest_plugins = ["standard"]

ORDERS = """\
id,day,item,Unit Price,qty
007,2024-03-01,lamp,0.10,9
008,2024-03-15,Desk,12.50,10
7,2024-04-02,lamp,0.20,
"""


def cells(output, column):
    return [row[column] for row in output["rows"]]


@pytest.mark.parametrize(
    ("column", "op", "value", "ids"),
    [
        ("qty", ">", 9, ["008"]),
        ("qty", "<=", "9", ["007"]),
        ("unit_price", "=", 12.5, ["008"]),
        ("id", "=", "007", ["007"]),
        ("id", "=", 7, ["7"]),
        ("ITEM", "=", "desk", ["008"]),
        ("item", "!=", "lamp", ["008"]),
        ("item", "not contains", "AM", ["008"]),
        ("item", "in", ["desk", "sofa"], ["008"]),
        ("qty", "empty", None, ["7"]),
        ("day", ">", "1 March 2024", ["008", "7"]),
        ("day", "=", "March 2024", ["007", "008"]),
        ("day", ">", "March 2024", ["7"]),
        ("day", "=", 2024, ["007", "008", "7"]),
    ],
)
def test_filter(on_table, column, op, value, ids):
    assert cells(on_table(ORDERS, step("table.filter", column=column, op=op, value=value)), "id") == ids


def test_filter_by_a_period_from_the_clock(on_table):
    days = [str(date.today() - timedelta(weeks=weeks)) for weeks in range(3)]
    kept = on_table("\n".join(["day", *days]), step("table.filter", column="day", value="last week"))
    assert cells(kept, "day") == [days[1]]


@pytest.mark.parametrize(
    ("change", "column", "expected"),
    [
        (step("table.sort", column="qty", descending=True), "qty", ["10", "9", ""]),
        (step("table.sort", column="item"), "id", ["008", "007", "7"]),
        (step("table.take", count=1, last=True), "id", ["7"]),
        (step("table.unique", columns=["item"]), "id", ["007", "008"]),
        (step("table.rename", column="ID", to="code"), "code", ["007", "008", "7"]),
        (step("table.compute", name="x", expression="qty * Unit Price"), "x", [0.9, 125, None]),
        (step("table.compute", name="x", expression="`unit price` > 2"), "x", [False, True, False]),
        (
            step("table.compute", name="x", expression="id ~ ' Unit Price'"),
            "x",
            [f"{n} Unit Price" for n in ("007", "008", 7)],
        ),
        (step("table.compute", name="x", expression="Unit Price"), "x", ["0.10", "12.50", "0.20"]),
        (step("table.compute", name="item", expression="item | upper"), "item", ["LAMP", "DESK", "LAMP"]),
    ],
)
def test_reshaping(on_table, change, column, expected):
    assert cells(on_table(ORDERS, change), column) == expected


def test_select_drop_and_values(on_table):
    assert list(on_table(ORDERS, step("table.select", columns=["qty", "id"]))["rows"][0]) == ["qty", "id"]
    dropped = on_table(ORDERS, step("table.select", columns=["day", "unit price"], drop=True))
    assert list(dropped["rows"][0]) == ["id", "item", "qty"]
    assert on_table(ORDERS, step("table.values", column="id"))["lines"] == ["007", "008", "7"]


@pytest.mark.parametrize(
    ("function", "column", "result"),
    [
        ("sum", "Unit Price", 12.8),
        ("average", "qty", 9.5),
        ("max", "qty", 10),
        ("max", "day", "2024-04-02"),
        ("count", None, 3),
        ("count", "qty", 2),
        ("count distinct", "item", 2),
        ("first", "id", "007"),
    ],
)
def test_aggregate(on_table, function, column, result):
    assert on_table(ORDERS, step("table.aggregate", function=function, column=column)) == {"result": result}


def test_group_with_several_aggregates(on_table):
    more = [{"function": "count"}, {"function": "max", "column": "qty"}]
    assert on_table(ORDERS, step("table.group", by=["item"], function="sum", column="Unit Price", more=more))[
        "rows"
    ] == [
        {"item": "lamp", "Unit Price": 0.3, "count": 2, "max_qty": 9},
        {"item": "Desk", "Unit Price": 12.5, "count": 1, "max_qty": 10},
    ]


def test_join_loses_no_row_or_column_unless_told(on_table):
    other = [{"Item": "desk ", "qty": 1}]
    joined = on_table(ORDERS, step("table.join", other=other, on="item"))
    assert (cells(joined, "qty"), cells(joined, "qty_2")) == (["9", "10", ""], [None, 1, None])
    assert on_table(ORDERS, step("table.join", other=other, on="item", keep_unmatched=False))["count"] == 1


def test_stack_matches_columns_by_name(chain):
    stacked = chain(step("table.stack", rows=[[{"a": 1, "b": 2}], [{"B": 3}]], other=[{"c": 4}]))
    assert [list(row.values()) for row in stacked["rows"]] == [[1, 2, None], [None, 3, None], [None, None, 4]]


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (step("table.sort", column="cost"), "The columns are: id, day, item, Unit Price, qty"),
        (step("table.compute", name="x", expression="cost * 2"), "The columns are"),
        (step("table.compute", name="x", expression="qty / 0"), "row 1"),
        (step("table.aggregate", function="sum", column="item"), "Row 1 of the column 'item' holds 'lamp'"),
        (step("table.filter", column="day", value="01/03/2024"), "not a clear date"),
        (step("table.filter", column="qty", op=">", value="many"), "not a clear number"),
        (step("table.rename", column="id", to="day"), "already"),
        (step("table.join", other=[{"x": 1}]), "name the key"),
        (step("table.write", path="out.pdf"), "no table format"),
        (step("table.take", rows=["a"], count=1), "Row 1"),
    ],
)
def test_mistakes_name_the_cause(on_table, mistake, cause):
    assert cause in on_table(ORDERS, mistake)


def test_cells_pass_through_unchanged(on_table, folder):
    on_table(ORDERS, step("table.write", path="out.csv"))
    assert (folder / "out.csv").read_text() == ORDERS


def test_an_empty_result_keeps_its_header(on_table, folder):
    on_table(ORDERS, step("table.filter", column="item", value="sofa"), step("table.write", path="out.csv"))
    assert (folder / "out.csv").read_text() == "id,day,item,Unit Price,qty\n"


def test_clean_numbers_become_numbers(on_table, folder):
    on_table(ORDERS, step("table.write", path="out.json"))
    rows = json.loads((folder / "out.json").read_text())
    assert rows[2] == {"id": "7", "day": "2024-04-02", "item": "lamp", "Unit Price": 0.2, "qty": None}
    on_table(ORDERS, step("table.write", path="out.xlsx"))
    page = openpyxl.load_workbook(folder / "out.xlsx").active
    assert (page["A3"].value, page["D3"].value, page["D3"].number_format) == ("008", 12.5, "0.00")


def test_json_text_stays_text(on_table, folder):
    on_table('[{"zip": "12345", "tags": ["a"]}]', step("table.write", path="out.jsonl"), name="t.json")
    assert (folder / "out.jsonl").read_text() == '{"zip": "12345", "tags": ["a"]}\n'


def test_text_never_becomes_a_formula_or_markup(chain, folder):
    rows = [{"=h": text} for text in ("=1+1", "@x", "-5", "-1+1", "a|b\nc", "<b>")]
    for name in ("out.csv", "out.xlsx", "out.md"):
        chain(step("table.write", rows=rows, path=name))
    assert (folder / "out.csv").read_text() == "'=h\n'=1+1\n'@x\n-5\n'-1+1\n\"a|b\nc\"\n<b>\n"
    assert {cell.data_type for cell in openpyxl.load_workbook(folder / "out.xlsx").active["A"]} == {"s"}
    assert (folder / "out.md").read_text().splitlines()[-2:] == [r"| a\|b<br>c |", r"| \<b> |"]


def test_escaped_cells_read_back_as_they_were_written(chain, folder):
    rows = [{"=h": text, "n": "x"} for text in ("@bob", "=1+1", "-", "-5", "'-5", "'tis", "a'@b")]
    chain(step("table.write", rows=rows, path="t.csv"))
    read, written = step("table.read", path="t.csv"), (folder / "t.csv").read_text()
    assert chain(read)["rows"] == rows
    assert chain(read, step("table.filter", column="=h", value="@bob"))["count"] == 1
    for name in ("t.csv", "t.json", "t.xlsx"):
        chain(read, step("table.write", path=name))
        assert chain(step("table.read", path=name))["rows"] == rows
    assert (folder / "t.csv").read_text() == written
    assert {cell.data_type for cell in openpyxl.load_workbook(folder / "t.xlsx").active["A"]} == {"s"}


def test_any_text_survives_a_round_trip(chain, folder):
    chance = random.Random(3)
    for name in ("out.csv", "out.tsv", "out.json", "out.jsonl") * 5:
        rows = [{c: "x" + "".join(chance.choices("ab ,;|\t\"\r\n'é", k=6)) for c in "abc"} for _ in range(5)]
        (folder / name).unlink(missing_ok=True)
        assert chain(step("table.write", rows=rows, path=name), step("table.read", path=name))["rows"] == rows


def test_peek_reads_only_the_start(folder):
    with (folder / "big.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["n", "name"], *([n, "é" * 50] for n in range(20_000)), [1, 2, 3]])
    start = peek(folder / "big.csv", 2)
    assert (start.columns, [row["n"] for row in start]) == (["n", "name"], ["0", "1"])


MONEY = "shop,amount\na,995.60\na,12.50\nb,7\nc,0.01\nc,0.02\n"
TOTALS = step("table.group", by=["shop"], function="sum", column="amount")


@pytest.mark.parametrize(
    ("name", "shown"),
    [("o.csv", "a,1008.10\nb,7.00\n"), ("o.md", "| a | 1008.10 |\n| b | 7.00 |"), ("o.json", ": 1008.1},")],
)
def test_totals_have_their_columns_decimals_in_a_report(on_table, folder, name, shown):
    renamed = step("table.rename", column="amount", to="spent")
    on_table(MONEY, TOTALS, renamed, step("table.take", count=2), step("table.write", path=name))
    assert shown in (folder / name).read_text()
    assert on_table(MONEY, TOTALS)["rows"][0] == {"shop": "a", "amount": 1008.1}


def test_a_report_rounds_nothing_and_pads_no_count(on_table, folder):
    more = [{"function": "count", "name": "n"}]
    averages = step("table.group", by=["shop"], function="average", column="amount", more=more)
    on_table(MONEY, averages, step("table.write", path="o.csv"))
    assert (folder / "o.csv").read_text() == "shop,amount,n\na,504.05,2\nb,7.00,1\nc,0.015,2\n"


def test_totals_keep_their_decimals_after_a_resume(cli, store, folder):
    (folder / "t.csv").write_text(MONEY)
    steps = [
        {"id": "load", "run": "table.read", "with": {"path": "t.csv"}},
        {"id": "totals", "run": "table.group", "with": TOTALS[1] | {"rows": "{{ load.rows }}"}},
        {"id": "save", "run": "table.write", "with": {"rows": "{{ totals.rows }}", "path": "o.csv"}},
    ]
    store("report", description="Total by shop", steps=steps)
    waiting = cli("run", "report", "--json").json
    assert waiting["status"] == "waiting" and cli("resume", waiting["run"], "--yes").code == 0
    assert (folder / "o.csv").read_text() == "shop,amount\na,1008.10\nb,7.00\nc,0.03\n"


BANK = [{"day": "03-01", "amount": "12.50"}, {"day": "03-01", "amount": "12.50"}, {"day": "", "amount": "1"}]
LEDGER = [{"Day": "03-01", "amount": 12.5, "ref": "a"}, {"Day": "03-02", "amount": 7, "ref": "b"}]


def test_a_full_join_has_the_rows_of_both_sides(chain):
    joined = chain(step("table.join", rows=BANK, other=LEDGER, on=["day", "amount"], full=True))
    assert (cells(joined, "day"), cells(joined, "ref")) == (
        ["03-01", "03-01", "", "03-02"],
        ["a", "a", None, "b"],
    )


def test_rows_with_no_match(chain):
    both = {"rows": BANK, "other": LEDGER, "on": ["day", "amount"]}
    assert chain(step("table.unmatched", **both))["rows"] == BANK[2:]
    assert chain(step("table.unmatched", **both, once=True))["rows"] == BANK[1:]
    versions = [{"v": "1.1"}, {"v": "1.10"}]
    assert chain(step("table.unmatched", rows=versions, other=versions[:1]))["rows"] == versions[1:]


def test_pivot(on_table, folder):
    sales = "shop,month,amount\na,Jan,1.50\na,jan,2\nb,Feb,4\na,,1\n"
    crossed = {"by": ["shop"], "across": "month"}
    on_table(
        sales,
        step("table.pivot", **crossed, function="sum", column="amount"),
        step("table.write", path="o.csv"),
    )
    assert (folder / "o.csv").read_text() == "shop,Jan,Feb,(blank)\na,3.50,,1.00\nb,,4.00,\n"
    assert cells(on_table(sales, step("table.pivot", **crossed)), "Jan") == [2, 0]


@pytest.mark.parametrize(
    "text", ["a;b\n1;x\n", "a\tb\n1\tx", '{"data": [{"a": "1", "b": "x"}]}', '{"a": "1", "b": "x"}\n']
)
def test_a_text_is_parsed_into_rows(chain, text):
    assert chain(step("table.parse", text=text))["rows"] == [{"a": "1", "b": "x"}]


def test_a_pivot_is_planned_from_plain_words(agent, folder):
    (folder / "a.csv").write_text("shop,month,amount\nx,Jan,1.5\nx,Feb,2\n")
    result = agent.do("pivot the total amount by shop across month in a.csv")
    assert result.outputs == {"rows": [{"shop": "x", "Jan": 1.5, "Feb": 2}]}

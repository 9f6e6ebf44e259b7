"""An answer about a table is right, or the run asks, or it stops and names the cause."""

from pathlib import Path

import pexpect
import pytest
from conftest import ScriptedChannel
from standard import step

from command_agent.commands.tables import joining
from command_agent.commands.tables.reading import peek

pytest_plugins = ["standard"]

FILES = Path(__file__).with_name("tables")
SUM = step("table.aggregate", function="sum", column="amount")


def sample(name):
    return (FILES / name).read_bytes()


def cells(output, column):
    return [row[column] for row in output["rows"]]


@pytest.mark.parametrize(
    ("name", "count", "total"),
    [
        ("total-row-labelled.csv", 2, 6.5),
        ("footer-two-paragraphs.csv", 2, 6.5),
        ("footer-note.csv", 2, 6.5),
        ("preamble-balance-then-title.csv", 2, 6.5),
        ("side-note.xlsx", 2, 6.5),
        ("two-row-header.csv", 6, 1824.24),
        ("dr-cr.csv", 2, 370),
    ],
)
def test_files_as_banks_send_them(on_table, name, count, total):
    assert on_table(sample(name), name=name)["count"] == count
    assert on_table(sample(name), SUM, name=name) == {"result": total}


@pytest.mark.parametrize(
    "rows", ["Ann,Paris\nBo,Rome\nCy,Paris\n", "a@x.org\nb@x.org\nc@y.org\n", "K-1,pen\nK-22,ink\nM-3,pad\n"]
)
def test_a_first_line_of_text_that_is_like_the_rows_is_asked_about(on_table, rows):
    assert "which line names the columns" in on_table(rows)
    assert on_table(rows, header_row=0)["count"] == 3
    assert on_table("who,what\n" + rows)["count"] == 3


def test_the_planner_knows_the_numbers_and_dates_that_the_commands_read(agent, folder):
    (folder / "a.csv").write_bytes(sample("dr-cr.csv"))
    (folder / "b.csv").write_text("date,n\n05.03.2025.,1\n01.03.2025.,4\n")
    assert list(agent.do("total amount in a.csv").outputs.values()) == [370]
    assert list(agent.do("total n in b.csv where date is after 2025-03-04").outputs.values()) == [1]


def test_a_column_that_the_planner_cannot_use_is_shown_with_a_cell(agent, folder):
    (folder / "t.csv").write_bytes(sample("date-serial.csv"))
    assert "date is '45718'" in agent.do("total amount in t.csv where date is after 2025-03-04").error


def test_one_row_with_no_header(on_table):
    assert cells(on_table(sample("one-row-no-header.csv")), "column_2") == ["tea"]


def test_subtotals_and_balances_are_never_summed_in_silence(on_table):
    assert on_table("item,amount\na,10\nSubtotal,10\nb,20\n", SUM) == {"result": 30}
    sections = "g,item,amount\nx,a,1\nx,b,2\nx,Total x,3\ny,c,4\ny,d,5\ny,Total y,9\n,Grand total,12\n"
    assert on_table(sections, SUM) == {"result": 12}
    opening = "item,amount\nOpening balance,1000\na,10\nb,20\n"
    assert "waiting: t.csv: Line 2, 'Opening balance 1000'" in on_table(opening, SUM)
    assert on_table(opening, SUM, leave_out={"opening balance": True}) == {"result": 30}


def test_ids_that_differ_in_case_are_not_merged(on_table):
    ids = sample("case-ids.csv")
    assert on_table(ids, step("table.unique", columns=["id"]))["count"] == 2
    assert cells(
        on_table(ids, step("table.group", by=["id"], function="sum", column="amount")), "amount"
    ) == [10, 25]
    assert on_table(ids, step("table.aggregate", function="count distinct", column="id")) == {"result": 2}
    assert cells(on_table(ids, step("table.filter", column="id", value="0015g00000AbCde")), "amount") == [
        "25"
    ]
    names = on_table(sample("case-ids-names.csv"))["rows"]
    assert cells(on_table(ids, step("table.join", other=names)), "name") == ["North", "South"]
    assert cells(on_table(ids, step("table.join", other=names[1:])), "name") == [None, "South"]


def test_words_that_differ_in_case_are_one_and_short_codes_are_asked_about(on_table):
    words = "kind,n\nFood,1\nfood,2\nPayPal,3\npaypal,4\nAnn1@x.org,5\nann1@x.org,6\n"
    assert cells(on_table(words, step("table.group", by=["kind"])), "count") == [2, 2, 2]
    codes = "sku,n\na100,1\nA100,2\nB7,3\n"
    assert "'a100' and 'A100', which differ only in case" in on_table(codes, step("table.group", by=["sku"]))
    assert on_table(codes, step("table.group", by=["sku"], assume={"sku": "ignore case"}))["count"] == 2
    assert on_table(codes, step("table.filter", column="sku", value="b7"))["count"] == 1


@pytest.mark.parametrize(
    ("ours", "theirs", "unmatched"),
    [
        (["-1,084.59", "-534.30", "2,000.00"], [-1084.59, -534.3, 2001], ["2,000.00"]),
        (["1.084,59 €", "5,00 €"], ["1084.59", "6"], ["5,00 €"]),
        (["04 Nov 2026", "05 Nov 2026"], ["2026-11-04", "2026-11-06"], ["05 Nov 2026"]),
        (["13.11.2026", "01.02.2026"], ["11/13/2026", "01/02/2026"], ["01.02.2026"]),
        (["01/02/2026", "03/04/2026"], ["01/02/2026"], ["03/04/2026"]),
        (["007", "1,000.50"], ["7", "1,000.50"], ["007"]),
    ],
)
def test_amounts_and_dates_match_however_each_table_spells_them(chain, ours, theirs, unmatched):
    rows, other = ([{"k": cell} for cell in cells] for cells in (ours, theirs))
    assert cells(chain(step("table.unmatched", rows=rows, other=other)), "k") == unmatched


def test_a_key_with_two_readings_is_asked_about(chain):
    tables = {"rows": [{"k": "2026-02-01"}], "other": [{"k": "01/02/2026"}]}
    assert "could be 2026-02-01 or 2026-01-02" in chain(step("table.unmatched", **tables))
    assert chain(step("table.unmatched", **tables, assume={"k": "day first"}))["count"] == 0
    assert "different units" in chain(step("table.join", rows=[{"k": "$5"}], other=[{"k": "5 €"}]))


def test_blank_keys_are_not_equal(on_table):
    people = "name,email\nAnn,\nBo,\nCy,c@x.org\nDi,C@x.org\n"
    assert cells(on_table(people, step("table.unique", columns=["email"])), "name") == ["Ann", "Bo", "Cy"]


def test_times_are_compared_with_their_offsets(on_table):
    events, after = sample("mixed-offsets.csv"), {"column": "at", "op": ">", "value": "2025-10-26T01:00:00Z"}
    assert cells(on_table(events, step("table.sort", column="at")), "event") == ["first", "second"]
    assert cells(on_table(events, step("table.filter", **after)), "event") == ["second"]
    assert "02:10" in on_table(events, step("table.aggregate", function="max", column="at"))["result"]
    assert on_table(events, step("table.filter", column="at", value="2025-10-26"))["count"] == 2
    assert "with no time zone" in on_table("at\n2025-10-26 02:00\n", step("table.filter", **after))


@pytest.mark.parametrize("day", ["05.03.2025.", "5. 3. 2025.", "2025. 03. 05.", "2025年3月5日", "20250305"])
def test_national_spellings_of_a_date(on_table, day):
    table = f"item,date\ntea,{day}\n"
    assert on_table(table, step("table.filter", column="date", op=">=", value="2025-03-04"))["count"] == 1
    assert on_table(table, step("table.filter", column="date", value="2025-03-05"))["count"] == 1


def test_a_cell_that_is_no_date_is_named(on_table):
    since = step("table.filter", column="date", op=">=", value="2025-03-04")
    assert "holds '45718', which is not a date. If it is a spreadsheet" in on_table(
        sample("date-serial.csv"), since
    )
    assert "Row 2 of the column 'date' holds 'Pending'" in on_table(
        "date,n\n2025-03-05,1\nPending,2\n", since
    )


def test_money_is_not_given_three_decimals_unasked(on_table):
    assert "could be 1.234 or 1234" in on_table("a,amount\nx,1.234 €\ny,2.500 €\nz,900 €\n", SUM)
    assert on_table("a,amount\nx,1.234 €\ny,2.500 €\nz,900 €\n", SUM, decimal=",") == {"result": 4634}
    assert on_table('a,amount\nx,"$1,234"\ny,$6\n', SUM) == {"result": 1240}
    assert "with no DR or CR" in on_table("a,amount\nx,30.00\ny,400.00 CR\n", SUM)


def test_a_percentage_is_a_fraction_in_a_formula(on_table):
    def computed(expression, **options):
        result = on_table(
            "price,rate\n100,20%\n", step("table.compute", name="x", expression=expression, **options)
        )
        return result if isinstance(result, str) else result["rows"][0]["x"]

    assert computed("price * rate") == 20
    assert "20% is 0.2; 20% is 20" in computed("price * rate / 100")
    assert computed("price * rate / 100", assume={"rate": "percentage points"}) == 20


def test_the_top_of_a_rank_is_not_guessed(on_table, agent, folder):
    (folder / "r.csv").write_text("name,rank,score\na,1,5\nb,2,9\nc,3,7\n")
    assert agent.do("the top 2 by score in r.csv").status == "done"
    assert agent.do("the top 2 by rank in r.csv").status in ("failed", "declined")
    by_rank = step("table.sort", column="rank", descending=True, top=True)
    assert "which end of 'rank' is the top" in on_table("name,rank\na,1\n", by_rank)


def test_a_formula_after_a_space_or_a_mark_is_escaped_and_read_back(chain, folder):
    rows = [{"n": "x", "text": text} for text in (" =1+1", "\t=1+1", "'@x", " -5")]
    chain(step("table.write", rows=rows, path="t.csv"))
    assert (folder / "t.csv").read_text() == "n,text\nx,' =1+1\nx,'\t=1+1\nx,''@x\nx, -5\n"
    assert chain(step("table.read", path="t.csv"))["rows"] == rows


def test_a_join_is_limited_by_its_cells(chain, monkeypatch):
    monkeypatch.setattr(joining, "MAX_CELLS", 1_000)
    wide = [{"k": 1} | {f"c{n}": n for n in range(20)}] * 10
    assert "100 rows of 41 columns" in chain(step("table.join", rows=wide, other=wide, on="k"))


def test_an_encoding_is_asked_for_and_never_guessed(on_table, folder):
    assert "Bäckerei (Western European, cp1252); " in on_table(sample("cp1252.csv"))
    assert peek(folder / "t.csv", 1).columns == ["date", "item", "amount"]
    assert cells(on_table(sample("cp1252.csv"), encoding="cp1252"), "item") == ["Bäckerei"]
    assert cells(on_table("item\nBäckerei\n", encoding="cp1252"), "item") == ["Bäckerei"]


BANK = "date;item;amount\n01/02/2025;Opening balance;9.000\n03/02/2025;Bäckerei;1.500\n04/01/2025;x;2.000\n"
ANSWERS = [
    "Bäckerei (Western European, cp1252)",
    "Leave it out",
    "3 February 2025 (day first)",
    "1500 (decimal comma)",
]
CHORE = [
    {"id": "load", "run": "table.read", "with": {"path": "t.csv"}},
    {"id": "order", "run": "table.sort", "with": {"rows": "{{ load.rows }}", "column": "date"}},
    {
        "id": "late",
        "run": "table.filter",
        "with": {"rows": "{{ order.rows }}", "column": "date", "value": "2025-02"},
    },
    {"id": "sum", "run": "table.aggregate", "with": {"rows": "{{ late.rows }}"} | SUM[1]},
]


def test_answers_outlast_a_resume_and_are_kept_in_the_command(make_agent, agent, store, folder):
    (folder / "t.csv").write_bytes(BANK.encode("cp1252"))
    store("month", description="Total a month", steps=CHORE, outputs={"total": "{{ sum.result }}"})
    waiting = make_agent(channel=ScriptedChannel(answers=ANSWERS[:1])).run("month")
    assert waiting.status == "waiting" and "Opening balance" in waiting.error
    person = ScriptedChannel(answers=ANSWERS[1:])
    assert make_agent(channel=person).resume(waiting.run).outputs == {"total": 1500}
    assert len(person.questions) == 3
    (folder / "t.csv").write_bytes(BANK.replace("9.000", "7.000").replace("1.500", "1.250").encode("cp1252"))
    assert agent.run("month").outputs == {"total": 1250}
    (folder / "t.csv").write_bytes((BANK + "05/02/2025;Closing balance;1\n").encode("cp1252"))
    assert agent.run("month").status == "waiting"


def test_a_planned_request_keeps_its_answer(make_agent, agent, folder):
    (folder / "a.csv").write_bytes(sample("cp1252.csv"))
    person = ScriptedChannel(answers=[ANSWERS[0], "yes"])
    assert make_agent(channel=person).do("total the amount in a.csv").outputs == {"answer": 4.5}
    (folder / "b.csv").write_bytes(sample("cp1252.csv").replace(b"4,50", b"7,25"))
    again = agent.do("total the amount in b.csv")
    assert (again.route, again.outputs) == ("recalled", {"answer": 7.25})
    assert agent.do("what is the sum of amount in b.csv").outputs == {"answer": 7.25}


def test_a_loop_asks_once(make_agent, store, folder):
    for name in ("a.csv", "b.csv"):
        (folder / name).write_bytes(sample("cp1252.csv"))
    each = {
        "id": "each",
        "for_each": "{{ ['a.csv', 'b.csv'] }}",
        "run": "table.read",
        "with": {"path": "{{ item }}"},
    }
    store("all", description="Read them", steps=[each])
    assert make_agent(channel=ScriptedChannel(answers=ANSWERS[:1])).run("all").status == "done"
    assert make_agent().run("all").status == "done"


def test_a_batch_asks_about_its_own_table(cli, terminal, store, folder):
    (folder / "t.csv").write_bytes("text\nBäckerei\n".encode("cp1252"))
    write = {"id": "save", "run": "file.append", "with": {"path": "log.txt", "content": "{{ text }}"}}
    store("note", description="Note it", inputs={"text": {"type": "string"}}, steps=[write])
    assert "Bäckerei (Western European" in cli("batch", "note", "t.csv", "--yes").err
    child = terminal("batch", "note", "t.csv", "--yes")
    child.expect("Which is right")
    child.expect("> ")
    child.sendline("1")
    child.expect(pexpect.EOF)
    assert (folder / "log.txt").read_text() == "Bäckerei\n"

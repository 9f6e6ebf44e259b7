import io
import random
import re
import zipfile
from datetime import date
from decimal import Decimal

import pytest
from babel.numbers import format_currency
from conftest import ScriptedChannel
from standard import step
from workbooks import saved_workbook

from command_agent.commands.tables.reading import peek
from command_agent.commands.tables.workbook import package
from command_agent.core.errors import Failed

pytest_plugins = ["standard"]

CLEAN = "date,shop,amount\n2024-03-01,Café,1200.50\n2024-03-14,Café,-0.25\n2024-02-02,Bar,7\n"
GERMAN = "date;shop;amount\r\n01.03.2024;Café;1.200,50 €\r\n14.03.2024;Café;-0,25 €\r\n02.02.2024;Bar;7 €\r\n"
SUM = step("table.aggregate", function="sum", column="amount")
IN_MARCH = step("table.filter", column="date", op=">=", value="2024-03-01")
CHORE = (IN_MARCH, step("table.filter", column="shop", value="café"), SUM)

SAVED = {
    "mark and CRLF": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "German Excel": GERMAN.encode("utf-8-sig"),
    "declared separator": "sep=;\r\n" + GERMAN,
    "title": "Spending, March\n\n" + CLEAN,
    "padded title": "Spending;;\r\n;;\r\n" + GERMAN,
    "account details": "Account,12 34\nOwner,Me\nFrom,2024-01-01\nTo,2024-04-01\nBranch,North\n\n" + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n,,\n\n  , ,\n"),
    "blank columns": "".join(f",{line},\n" for line in CLEAN.splitlines()),
    "unnamed index": "".join(f"{n or ''},{line}\n" for n, line in enumerate(CLEAN.splitlines())),
    "loose header": CLEAN.replace("date,shop,amount", " Date ,SHOP,Amount "),
    "spaces after commas": CLEAN.replace(",", ", ").replace("1200.50", '"1,200.50"'),
    "repeated header": CLEAN.replace("2024-03-14", "date,shop,amount\n2024-03-14"),
    "accounting": CLEAN.replace("1200.50", '"$1,200.50"').replace("-0.25", "($0.25)"),
    "American dates": "date,shop,amount\n3/1/24,Café,1200.50\n3/14/24,Café,-.25\n2/2/24,Bar,7\n",
    "spelled dates": CLEAN.replace("2024-03-01", '"Mar 1, 2024"').replace("2024-03-14", "14 March 2024"),
    "decomposed accents": CLEAN.replace("é", "e\u0301"),
    "totals and a remark": CLEAN + "Total,,1207.25\n\nExported on Monday\n",
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_as_people_save_it_gives_the_clean_result(on_table, form):
    assert on_table(SAVED[form], *CHORE) == {"result": 1200.25}
    assert on_table(SAVED[form])["count"] == 3


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.csv", "a;amount\nx;5\ny;1.234\n", "Row 2 of the column 'amount' holds '1.234', which could be"),
        ("t.csv", "a;amount\nx;1,5\ny;2.5\n", "decimal comma"),
        ("t.csv", "a,amount\nx,1\ny,n/a\n", "Row 2 of the column 'amount' holds 'n/a'"),
        ("t.csv", "a,amount\nx,$1\ny,€2\n", "another unit"),
        ("t.csv", "a,amount\nx,1\ny,1,200\nz,3\n", "Line 3 has more cells"),
        ("t.csv", "name,city\nAnn,Paris,France\nBo,Rome,Italy\n", "Line 2 has more cells"),
        ("t.csv", "a,amount\nx,1,200\n", "Line 2 has more cells"),
        ("t.csv", "amount\n1,5\n2,25\n3,5\n", "Line 2 has more cells"),
        ("t.csv", GERMAN.encode("cp1252"), "not UTF-8 text at line 2. It could be: Café"),
        ("t.csv", "имя;amount\nИван;1\n".encode("cp1251"), "not UTF-8 text at line 1"),
        ("t.csv", "a,amount\nx,1\n".encode("utf-16-le"), "not UTF-8 text"),
        ("t.csv", 'a,amount\n"x,1\ny,2\n', "quotation mark"),
        ("t.json", '[{"amount": NaN}]', "'NaN'"),
        ("t.json", '[\n{"amount": 1},\n]', "not valid JSON"),
        ("t.json", "[" * 100_000, "nested too deeply"),
        ("t.json", '{"a": [{"x": 1}], "b": [{"x": 1}]}', "several tables"),
        ("t.jsonl", '{"amount": 1}\n\n{oops\n', "Line 3"),
        ("t.xlsx", "no zip", "not a readable xlsx"),
        ("t.xls", "old", "not a readable xlsx, xls or ods"),
    ],
    ids=lambda value: value[:30],
)
def test_what_is_unclear_is_named(on_table, name, content, cause):
    assert cause in on_table(content, SUM, name=name)


def test_the_column_the_separator_or_an_option_settles_the_decimal_mark(on_table):
    assert on_table("a;amount\nx;1.234\ny;0,5\n", SUM) == {"result": 1234.5}
    assert on_table("a;amount\nx;1.234\ny;0.5\n", SUM) == {"result": 1.734}
    assert on_table("a,amount\nx,1.234\n", SUM) == {"result": 1.234}
    assert on_table("Name, first, last;amount\nLee, Ann;1,5\nEk, Bo;2,25\n", SUM) == {"result": 3.75}
    assert on_table("a;amount\nx;1.234\n", SUM, decimal=",") == {"result": 1234}
    assert on_table("a;amount\nx;1.234\n", SUM, decimal=".") == {"result": 1.234}


def test_an_ambiguity_names_remedies_that_work(on_table):
    number, day = on_table("a;amount\nx;1.234\n", SUM), on_table("date\n01/04/2024\n", IN_MARCH)
    assert "1.234 (decimal point); 1234 (decimal comma)" in number and "1 April 2024 (day first)" in day
    assert all(stop.startswith("waiting") and "set `assume` in step s1" in stop for stop in (number, day))
    said = step("table.aggregate", function="sum", column="amount", assume={"Amount": "decimal comma"})
    assert on_table("a;amount\nx;1.234\n", said) == {"result": 1234}
    assert on_table("a;amount\nx;1.2340\n", SUM) == {"result": 1.234}


def test_a_sum_too_long_for_a_float_keeps_its_digits(on_table):
    assert on_table("a,amount\nx,12345678901234567.89\ny,0.01\n", SUM) == {"result": "12345678901234567.90"}


def test_an_option_settles_the_date_order(on_table):
    table = "date,amount\n01/04/2024,1\n"
    assert "could be 2024-04-01 or 2024-01-04" in on_table(table, IN_MARCH)
    assert on_table(table, IN_MARCH, date_order="day first")["count"] == 1
    assert on_table(table, IN_MARCH, date_order="month first")["count"] == 0


@pytest.mark.parametrize("locale", ["en_US", "en_IN", "de_DE", "de_CH", "fr_FR", "sv_SE", "pt_BR", "nl_NL"])
def test_money_in_any_locale_adds_up_exactly(on_table, locale):
    chance = random.Random(locale)
    amounts = [Decimal(chance.randint(-(10**9), 10**9)) / 10 ** chance.randint(0, 2) for _ in range(50)]
    table = "shop;amount\n" + "".join(f"x;{format_currency(a, 'EUR', locale=locale)}\n" for a in amounts)
    assert on_table(table, SUM) == {"result": float(sum(amounts))}


@pytest.mark.parametrize(
    ("content", "columns", "count"),
    [
        ("2024-03-01,a,1.5\n2024-03-02,b,2.5\n", ["column_1", "column_2", "column_3"], 2),
        ("Sales\ncity,2023,2024\nOslo,1,2\n", ["city", "2023", "2024"], 1),
        (",,amount\na,x,10\nb,y,20\n", ["column_1", "column_2", "amount"], 2),
        (",city\nAnn,Paris\nBo,Rome\n", ["column_1", "city"], 2),
        ("name,phone\n\nAnn Lee,1\n\nBo Ek,\n\nCy Do,\n", ["name", "phone"], 3),
        ("a,a,\n1,2,3\n", ["a", "a_2", "column_3"], 1),
        ("name,phone,mail\nAnn,,\nBo,,\nCy,x,y\n", ["name", "phone", "mail"], 3),
        (
            "name,phone,mail\nAnn,,\nBo,,\nDi,,\nEd,,\nFi,,\nGus,,\n\nCy,x,y\nHal,,\n",
            ["name", "phone", "mail"],
            8,
        ),
        ("word,n\nsum,4\ntotal,9\n", ["word", "n"], 2),
        (
            'note\nhello\n"yes, thanks; bye"\nok\n',
            ["note"],
            3,
        ),
    ],
)
def test_no_row_is_mistaken_for_a_header_or_footer(on_table, content, columns, count):
    read = on_table(content)
    assert (list(read["rows"][0]), read["count"]) == (columns, count)


@pytest.fixture
def read_aloud(make_agent, folder):
    """A table's rows (None if the run waits), and the warnings or the question that reading it gave."""

    def read(content, *answers):
        (folder / "t.csv").write_text(content, encoding="utf-8")
        channel = ScriptedChannel(answers=answers)
        result = make_agent(channel=channel).run("table.read", {"path": "t.csv"})
        if result.status == "waiting":
            return None, result.error
        return result.outputs["rows"], " ".join(str(e) for e in channel.events if "t.csv: " in str(e))

    return read


AMOUNTS = "name,amount\na,10.50\nb,1200.25\n"
CITIES = "name,city\nAnn,Paris\nBo,Rome\n"
ONE_COLUMN = "amount\n10\n20\n"


@pytest.mark.parametrize("table", [AMOUNTS, CITIES, ONE_COLUMN])
@pytest.mark.parametrize(
    "around",
    [
        "Report for March\nAccount,12345\n\n{}",
        "Expenses, March 2024\n\n{}",
        "Report, March 5, 2024\n\n{}",
        "Report\n\n{}",
        "Owner,Me\nNumber,12\n\n{}",
        "# Exported: 2024-03-01\n# Source: bank\n{}",
        "```csv\n{}```\n",
        "{}\nExported on Monday\n",
    ],
)
def test_what_surrounds_a_narrow_table_is_left_out(read_aloud, table, around):
    rows, told = read_aloud(text := around.format(table))
    if rows is None:  # nothing but their words tells these lines from a header
        assert around.startswith("Owner") or table == ONE_COLUMN
        header = table.partition("\n")[0]
        answer = f"Line {text.splitlines().index(header) + 1}: {header.replace(',', ' ')!r}"
        rows, told = read_aloud(text, answer)
    assert (rows, "") == read_aloud(table) and "left out" in told


@pytest.mark.parametrize(
    "footer",
    [
        "\nOpening balance,100\n",
        "\nOpening balance,100\n\nClosing balance:,1310.75\nExported on Monday\n",
        "Total,1210.75\n\nBalance as of 31 March,5\n",
    ],
)
def test_balances_below_a_table_are_left_out(read_aloud, footer):
    rows, told = read_aloud(AMOUNTS + footer)
    assert rows == read_aloud(AMOUNTS)[0] and "below the table" in told


@pytest.mark.parametrize(
    ("content", "doubt", "answer", "count"),
    [
        (AMOUNTS + "Closing balance,130\n", "Closing balance 130", "Leave it out", 2),
        (AMOUNTS + "\nCredit limit:,500\n", "Credit limit: 500", "Leave it out", 2),
        (AMOUNTS + ",1210.75\n", "1210.75", "Leave it out", 2),
        (AMOUNTS + "Total sales,35\n", "Total sales", "Leave it out", 2),
        (AMOUNTS + "Total,1210.75\nAverage,605\n", "Average", "Leave it out", 2),
        (AMOUNTS + "c,3\nInsgesamt,1213.75\n", "Insgesamt", "Leave it out", 3),
        ("Guest list\n\nguest\nAnn\nBo\n", "Guest list", "Line 3: 'guest'", 2),
        ("name,score\n\nAnn,absent\nBob,7\nCy,9\n", "Ann absent", "Line 1: 'name score'", 3),
        ("firm,fines,sales\nShell,0,500\nBP,0,700\nTotal,0,333\n", "Total 0 333", "Count it as a row", 3),
        ("firm,fines,sales\nShell,1,500\nBP,1,700\nTotal,2,333\n", "Total 2 333", "Count it as a row", 3),
        ("firm,sales\nShell,500\nBP,700\n\nTotal,333\nExported on Monday\n", "Total", "Count it as a row", 3),
        ("a,10\nb,20\n", "a 10", "None: every line is a row", 2),
        (AMOUNTS + "\n" + CLEAN, "name amount", "Line 5: 'date shop amount'", 3),
    ],
)
def test_a_line_that_may_be_no_row_is_asked_about(read_aloud, content, doubt, answer, count):
    rows, question = read_aloud(content)
    assert rows is None and doubt in question
    assert len(read_aloud(content, answer)[0]) == count


@pytest.mark.parametrize(
    ("content", "count", "told"),
    [
        (AMOUNTS + "\nc,free\nd,4\n", 4, ""),
        ("name,mail,phone\nAnn Lee,a@x.org,1\nBob Ray,b@x.org,2\n\nCy Young,,\nDi Fox,,\n", 4, ""),
        ("date,text,amount\n2024-01-05,Rent,500\n\n2024-02-01,Balance on invoice 17,700\n", 2, ""),
        ("date,text,amount\n2024-01-05,Rent,500\n2024-02-01,Total Fitness,30\n", 2, ""),
        ("name,amount\na,10\nb,20\nc,30\nd,60\n", 4, ""),
        ("Details,Values\n" + AMOUNTS, 3, "name amount"),
        ("task,owner,hours\nPlan,Ann,2\nBuild,Bo,3\nTest,,5\n", 3, ""),
        ("Sales report,\n,\n" + AMOUNTS, 2, "above the header"),
        (CLEAN + "\nTotal debits: 0.25\n", 3, "below the table"),
        (ONE_COLUMN * 2, 5, "again further down"),
    ],
)
def test_an_unusual_row_raises_no_question(read_aloud, content, count, told):
    rows, warnings = read_aloud(content)
    assert len(rows) == count and told in warnings


@pytest.mark.parametrize(
    "table",
    [
        "name,amount\na,10\nb,n/a\nc,20\nd,30\n",
        "name,zip\nAnn,SW1A\nBo,EC2\nCy,N1\nDi,12345\n",
        "item,amount\nNew Balance,1\nBalance bike,2\n",
        ",amount\na,10\nb,free\nc,5\n",
        "name,amount,\nAnn,5,\nBob,6,\nCy,7,late\nDi,8,late\nEd,9,late\n",
        "name,2024-01-01,2024-01-02\nAnn,sick,sick\nBob,8,8\nCy,7,8\n",
        "name,2024-01-01,2024-01-02\nAnn,yes,no\nBob,yes,yes\nCy,no,no\nDi,no,yes\n",
        "name, score\nAnn,absent\nBob,7\nCy,9\n",
        "account,sum\nOpening balance,100\nRent,open\nFood,7\n",
        "pupil,\nAnn,absent\nBob,7\n",
        "account,balance\nOwner,500\nCash,unknown\nCard,7\n",
        "temperature\nbroken\n7\n9\n",
        CITIES,
        ONE_COLUMN,
    ],
)
def test_blank_rows_change_no_row(read_aloud, table):
    lines = table.splitlines(keepends=True)

    def rows_of(text):
        """Where it asks, the answer is that the first line is the header and the others are rows."""
        answers = []
        while (read := read_aloud(text, *answers))[0] is None:
            assert len(answers) < 2
            answers.append(re.search(r"Line \d: '.*?'|Count it as a row", read[1])[0])
        return read[0]

    assert len(rows := rows_of(table)) == len(lines) - 1
    for at in range(len(lines)):
        assert rows_of("".join([*lines[:at], "\n", *lines[at:]])) == rows
    assert rows_of("\n".join(lines)) == rows


@pytest.mark.parametrize(
    ("content", "line"),
    [
        ("item,amount\na,1\nb,2\nc,3\nd,4\n\nprepared by,Ann,Finance\nchecked by,Bob,Audit\n", 7),
        ("name,city\nAnn,Paris\nBo,Rome\nCy,Oslo\n\nDi,Washington, DC\nEd,Riga\n", 6),
        ("fruit\napple\npear\n\nprepared by,Ann,Finance\nchecked by,Bob,Audit\n", 5),
    ],
)
def test_wider_lines_do_not_replace_the_table_above_them(on_table, content, line):
    error, header = on_table(content), content.partition("\n")[0].replace(",", " ")
    assert f"Line {line} has more cells" in error and repr(header) in error


CELLS = {
    "text": ["Ann", "Cy Young", "late", "yes", "Bank", "New Balance", "Balance on invoice 17"],
    "number": ["0", "7", "1200.25", "-3", "2024", "absent", "n/a"],
    "date": ["2024-03-01", "2024-03-14", "5 March 2024", "pending"],
}
NAMES = ["name", "amount", "account", "customer", "to", "Hours worked", "Ort", "2023", "2024-01-01", "Q1"]


def ordinary_table(chance):
    """A header, its rows, and all its lines with blank ones among them."""
    width, sparse, gappy = chance.randint(1, 5), chance.choice([0, 0.3, 0.6]), chance.choice([0, 0.2, 0.5])
    header = chance.sample(NAMES, width)
    if width > 1 and chance.random() < 0.4:
        header[chance.randrange(width)] = ""
    columns = chance.choices(list(CELLS.values()), k=width)
    rows = [
        ["" if chance.random() < sparse else chance.choice(cells) for cells in columns]
        for _ in range(chance.randint(1, 8))
    ]
    lines = []
    for line in (header, *rows):
        lines += [chance.choice([[], [""] * width])] * (chance.random() < gappy) + [line]
    return header, [row for row in rows if any(row)], lines


@pytest.mark.parametrize("title", ["", "Report for March\n\n", "Account,12345\nOwner,Me\n\n"])
def test_no_row_of_an_ordinary_table_is_left_out(folder, title):
    chance = random.Random(title)
    for _ in range(300):
        header, rows, lines = ordinary_table(chance)
        comma = chance.choice([",", ",", ", "])
        text = title + "".join((comma if line is header else ",").join(line) + "\n" for line in lines)
        (folder / "t.csv").write_text(text, encoding="utf-8")
        try:
            read = [list(filter(None, row.values())) for row in peek(folder / "t.csv", 100)]
        except Failed as error:
            assert title and "has more cells" in str(error), text
        else:
            assert read[len(read) - len(rows) :] == [list(filter(None, row)) for row in rows], text


def test_what_is_left_out_is_told(make_agent, folder):
    (folder / "t.csv").write_text("Spending\n" + CLEAN + "Total,,1207.25\n", encoding="utf-8")
    make_agent(channel=(channel := ScriptedChannel())).run("table.read", {"path": "t.csv"})
    assert "above the header" in str(channel.events) and "row of totals" in str(channel.events)


@pytest.mark.parametrize("name", ["t.csv", "t.json"])
def test_an_empty_file_is_told(make_agent, folder, name):
    (folder / name).write_text("\n")
    make_agent(channel=(channel := ScriptedChannel())).run("table.read", {"path": name})
    assert f"{name}: is empty" in str(channel.events)


def test_rewriting_a_table_keeps_its_dialect(on_table, folder):
    on_table(GERMAN.encode("utf-8-sig"), step("table.write", path="t.csv"))
    assert (folder / "t.csv").read_bytes() == GERMAN.encode("utf-8-sig")


@pytest.mark.parametrize(
    "content",
    [
        '{"count": 2, "data": [{"amount": 1}, {"amount": "2"}]}',
        '{"amount": 1}\n{"amount": 2}',
        '[["amount"], [3]]',
    ],
)
def test_shapes_of_json(on_table, content):
    assert on_table(content, SUM, name="t.json") == {"result": 3}


def test_workbooks(on_table):
    data = [["Spending"], [], [None, "date", "amount"], [None, date(2024, 3, 1), 0.1 + 0.2]]
    content = saved_workbook(Cover=[["Report"]], Data=data, Sums=[["amount"], [1], ["=OWN(A2)"]])
    assert on_table(content, name="t.xlsx")["rows"] == [{"date": "2024-03-01", "amount": 0.3}]
    assert "'=OWN(A2)'" in on_table(content, SUM, name="t.xlsx", sheet="sums")
    assert "The sheets are: Cover, Data, Sums" in on_table(content, name="t.xlsx", sheet="May")


def test_dates_may_head_the_columns_of_a_workbook(on_table):
    lines = [["name", date(2024, 1, 1), date(2024, 1, 2)], ["Ann", "sick", "sick"], ["Bob", 8, 8]]
    for above in ([], [["Hours"], []]):
        rows = on_table(saved_workbook(Hours=above + lines), name="t.xlsx")["rows"]
        assert rows[0] == {"name": "Ann", "2024-01-01": "sick", "2024-01-02": "sick"}


def test_a_workbook_that_unpacks_hugely_is_refused(on_table, monkeypatch):
    monkeypatch.setattr(package, "MAX_BYTES", 10**6)
    with zipfile.ZipFile(output := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", bytes(2 * 10**6))
    assert "unpacks to over" in on_table(output.getvalue(), name="t.xlsx")

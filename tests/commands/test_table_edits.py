"""An edit of a table's own file changes only what was asked."""

import random

import pytest
from conftest import ScriptedChannel
from standard import step

from command_agent.core.channel import Approve

pytest_plugins = ["standard"]

SORT = step("table.sort", column="amount")
ABOVE = 'Account:,"12 34"\r\nOwner,Me\r\n\r\ndate,"item",amount\r\n'
TEA, BUS = '2025-03-01,"tea",4.50\r\n', "2025-03-02,+44 20 7946,2.00\r\n"
BELOW = "Total,,6.50\r\n\r\nExported on Monday"


@pytest.fixture
def edit(on_table, folder):
    """The file after these steps and a write back into it, or how the run stopped."""

    def run(content, *steps, name="t.csv", **options):
        result = on_table(content, *steps, step("table.write", path=name), name=name, **options)
        after = (folder / name).read_bytes()
        if isinstance(result, str):
            assert after == content.encode()
            return result
        return after if isinstance(content, bytes) else after.decode()

    return run


def test_the_lines_around_a_sorted_table_stay(edit):
    assert edit(ABOVE + TEA + BUS + BELOW, SORT) == ABOVE + BUS + TEA + BELOW


def test_they_stay_after_a_resume_too(cli, store, folder):
    (folder / "t.csv").write_bytes((ABOVE + TEA + BUS + BELOW).encode())
    steps = [
        {"id": "load", "run": "table.read", "with": {"path": "t.csv"}},
        {"id": "sorted", "run": "table.sort", "with": {"rows": "{{ load.rows }}", "column": "amount"}},
        {"id": "save", "run": "table.write", "with": {"rows": "{{ sorted.rows | list }}", "path": "./t.csv"}},
    ]
    store("tidy", description="Sort it", steps=steps)
    waiting = cli("run", "tidy", "--json").json
    assert waiting["status"] == "waiting" and cli("resume", waiting["run"], "--yes").code == 0
    assert (folder / "t.csv").read_bytes().decode() == ABOVE + BUS + TEA + BELOW


def test_a_file_with_no_header_gains_none(edit):
    assert edit(TEA + BUS, step("table.sort", column="column_3")) == BUS + TEA
    named = edit(TEA + BUS, step("table.rename", column="column_1", to="day"))
    assert named == "day,column_2,column_3\r\n" + TEA + BUS


@pytest.mark.parametrize(
    ("change", "table"),
    [
        (
            step("table.compute", name="twice", expression="amount * 2"),
            'date,"item",amount,twice\n2025-03-01,"tea",4.50,9\n'
            "2025-03-02,+44 20 7946,2.00,4\nTotal,,6.50,\n",
        ),
        (
            step("table.select", columns=["amount", "date"]),
            "amount,date\n4.50,2025-03-01\n2.00,2025-03-02\n6.50,Total\n",
        ),
        (
            step("table.rename", column="date", to="day"),
            'day,"item",amount\n2025-03-01,"tea",4.50\n2025-03-02,+44 20 7946,2.00\nTotal,,6.50\n',
        ),
        (
            step("table.compute", name="item", expression="'=a,b' if amount > 3 else item"),
            'date,"item",amount\n2025-03-01,"\'=a,b",4.50\n2025-03-02,+44 20 7946,2.00\nTotal,,6.50\n',
        ),
        (step("table.take", count=1), 'date,"item",amount\n2025-03-01,"tea",4.50\nTotal,,4.50\n'),
    ],
)
def test_other_cells_keep_their_spelling(edit, change, table):
    expected = 'Account:,"12 34"\nOwner,Me\n\n' + table + "\nExported on Monday"
    assert edit(ABOVE + TEA + BUS + BELOW, change) == expected.replace("\n", "\r\n")


def test_added_rows_go_above_the_total(edit):
    more = step("table.stack", other=[{"date": "2025-03-03", "item": "jam", "amount": 1}])
    below = "2025-03-03,jam,1\r\n" + BELOW.replace("6.50", "7.50")
    assert edit(ABOVE + TEA + BUS + BELOW, more) == ABOVE + TEA + BUS + below


def test_a_new_number_has_the_files_decimal_comma(edit):
    halved = edit("item;amount\ntea;4,50\n", step("table.compute", name="half", expression="amount / 2"))
    assert halved == "item;amount;half\ntea;4,50;2,25\n"


def test_settled_cells_are_written_as_they_were(edit):
    lines = ["date;amount;item\n", "01/02/2025;2.000;Bäckerei\n", "03/04/2025;1.500;x\n"]
    options = {"decimal": ",", "date_order": "day first", "encoding": "cp1252"}
    after = edit("".join(lines).encode("cp1252"), SORT, **options)
    assert after == (lines[0] + lines[2] + lines[1]).encode("cp1252")


def test_what_cannot_be_kept_is_refused(edit):
    sections = "item,amount\nb,20\na,10\nSubtotal,30\nc,5\n"
    assert "line 4 is a total of the rows around it" in edit(sections, SORT)
    assert "another file" in edit(ABOVE + TEA + BUS + BELOW, step("table.select", columns=["amount"]))
    assert "one object" in edit('{"amount": 1}', step("table.take", count=0), name="t.json")
    assert edit(sections, step("table.take", count=3, skip=1)) == "item,amount\na,10\nSubtotal,10\nc,5\n"


def test_a_report_that_was_not_read_is_written_anew(on_table, folder):
    (folder / "out.csv").write_text("Last week\n\nitem,amount\nold,1\nTotal,1\n")
    on_table("item,amount\nnew,2\n", step("table.write", path="out.csv", overwrite=True))
    assert (folder / "out.csv").read_text() == "item,amount\nnew,2\n"


ANN, BO = '{ "amount":1003.70, "id": 1234567890123456789,"n":"\\u00e9" }', '{"id":"2","amount":5e0}'


@pytest.mark.parametrize(
    ("name", "around"),
    [
        ("t.json", '{"version": 3, "users": [\n\t%s,\n\t%s\n], "tags": ["a"]}'),
        ("t.json", "[%s,%s]\n"),
        ("t.jsonl", "\n%s\r\n\r\n%s"),
    ],
)
def test_json_keeps_its_wrapper_and_spelling(edit, name, around):
    text = around % (ANN, BO)
    assert edit(text, SORT, name=name) == around % (BO, ANN)
    renamed = edit(text, step("table.rename", column="id", to="key"), name=name)
    assert renamed == text.replace('"id"', '"key"')
    dropped = edit(text, step("table.select", columns=["n"], drop=True), name=name)
    assert dropped == text.replace(',"n":"\\u00e9"', "")


def test_other_shapes_of_json_keep_their_shape(edit):
    assert edit('[["amount"], [2.0], [1]]', SORT, name="t.json") == '[["amount"], [1], [2.0]]'
    assert edit("[2, 1]", step("table.sort", column="value"), name="t.json") == "[1, 2]"
    emptied = edit('{"v": 3, "users": [{"a": 1}]}', step("table.take", count=0), name="t.json")
    assert emptied == '{"v": 3, "users": []}'
    added = edit('{"v": 3, "users": []}', step("table.stack", other=[{"a": 1}]), name="t.json")
    assert added == '{"v": 3, "users": [{"a": 1}]}'


def random_delimited(chance, delimiter):
    cells = [
        "a",
        " b ",
        '"c"',
        '"d""e"',
        f'"f{delimiter}g"',
        '"h\ni"',
        "=1+1",
        "'@x",
        "+44 20",
        "é",
        "007",
        "",
    ]
    lines = [[f"{n}.50", *chance.choices(cells, k=2)] for n in range(chance.randint(1, 6))]
    for extra in ([], ["", "", ""], ["id", "x", "y"]):
        lines.insert(chance.randint(1, len(lines)), extra) if chance.random() < 0.3 else None
    above = chance.choice([[], [["Report"], []], [["Account", "12"], []]])
    below = chance.choice([[], [[], ["Exported on Monday"]]])
    end = chance.choice(["\n", "\r\n"])
    return end.join(map(delimiter.join, [*above, ["id", "x", "y"], *lines, *below])) + chance.choice(
        [end, ""]
    )


def random_json(chance, by_line):
    values = [
        "1.10",
        "1e2",
        '"a"',
        '"\\u00e9"',
        "null",
        "true",
        '{"a" : [1]}',
        '"12"',
        "12345678901234567890",
    ]
    comma = chance.choice([",", ", ", " , "])
    rows = [
        "{" + comma.join(f'"{key}":{chance.choice(values)}' for key in chance.sample("abc", 2)) + "}"
        for _ in range(chance.randint(1, 5))
    ]
    if by_line:
        return chance.choice(["\n", "\r\n", "\n\n"]).join(rows) + chance.choice(["", "\n"])
    return chance.choice(["[%s]", '{"v": 1.0,\n "rows": [ %s ]}\n']) % chance.choice([",", ",\n  "]).join(
        rows
    )


@pytest.mark.parametrize("name", ["t.csv", "t.tsv", "t.txt", "t.json", "t.jsonl", "t.ndjson"])
def test_an_edit_that_changes_nothing_leaves_the_file_as_it_was(edit, name):
    chance = random.Random(name)
    for _ in range(12):
        if "json" in name:
            text = random_json(chance, by_line=name != "t.json")
            there_and_back = [
                step("table.compute", name="z", expression="1"),
                step("table.select", columns=["z"], drop=True),
            ]
        else:
            text = random_delimited(chance, "\t" if name == "t.tsv" else chance.choice(",;|"))
            there_and_back = [step("table.compute", name="id", expression="id * 1")]
        content = text.encode(chance.choice(["utf-8", "utf-8-sig", "utf-16"]))
        assert edit(content, *chance.choice([[], there_and_back]), name=name) == content, text


STOCK = "item,qty\na,1\nb,\nc,5\n"


def test_rows_with_a_blank_cell_are_not_removed_in_silence(edit):
    assert (
        edit(STOCK, step("table.filter", column="qty", op="<", value=3, drop=True)) == "item,qty\nb,\nc,5\n"
    )
    keep = step("table.filter", column="qty", op=">=", value=3)
    stop = edit(STOCK, step("table.sort", column="item"), keep)
    assert stop.startswith("waiting") and "1 row(s) whose qty is blank" in stop
    assert edit(STOCK, step("table.filter", column="qty", op="not empty"), keep) == "item,qty\nc,5\n"
    assert edit("item,qty\na,1\n", keep) == "item,qty\n"


@pytest.fixture
def replace(chain, folder):
    def run(content, old, new, name="t.csv", **options):
        (folder / name).write_bytes(content.encode())
        replacing = step("text.replace", text="{{ s0.text }}", old=old, new=new, **options)
        result = chain(step("file.read", path=name), replacing)
        return result if isinstance(result, str) else result["text"]

    return run


ORDERS = 'name,status,qty\r\nAnn,paid,5\r\n"Bo Ek",unpaid,150\r\n'


@pytest.mark.parametrize(
    ("old", "new", "before", "after"),
    [
        ("paid", "done", ",paid", ",done"),
        ("5", "6", ",5\r", ",6\r"),
        ("Ann", "Lee, Ann", "Ann", '"Lee, Ann"'),
        ("Bo Ek", "=1", "Bo Ek", "'=1"),
        ("absent", "x", "", ""),
    ],
)
def test_a_replacement_in_a_table_changes_whole_cells(replace, old, new, before, after):
    assert replace(ORDERS, old, new) == ORDERS.replace(before, after)


def test_a_part_of_a_cell_is_replaced_only_when_meant(replace):
    assert "'Bo Ek' becomes 'Bo Li'" in replace(ORDERS, "Ek", "Li")
    assert replace(ORDERS, "Ek", "Li", scope="within cells") == ORDERS.replace("Ek", "Li")
    assert "spans their separators" in replace(ORDERS, ",", ";")
    assert replace(ORDERS, ",", ";", scope="text") == ORDERS.replace(",", ";")
    assert replace(ORDERS, r"^(\d)$", r"0\1", regex=True) == ORDERS.replace(",5\r", ",05\r")
    assert replace("paid unpaid", "paid", "done", name="t.txt") == "done undone"


def test_a_replacement_in_json_rows_keeps_it_json(replace):
    rows = '[{"s": "paid", "n": 5}, {"s": "unpaid", "n": 150}]'
    assert replace(rows, "paid", 'a "b"', name="t.json") == rows.replace('"paid"', '"a \\"b\\""')
    assert replace(rows, "5", "6", name="t.json") == rows.replace(": 5", ": 6")
    assert replace('{"url": "http://a/x"}', "//a", "//b", name="t.json") == '{"url": "http://b/x"}'


def test_rows_go_into_a_file_that_held_none(edit):
    assert edit(",,\n", step("table.stack", other=[{"a": 1}])) == "a\n1\n"


def test_a_list_saved_as_json_lines_is_still_a_list(edit):
    assert edit('[{"amount": 2}, {"amount": 1}]', SORT, name="t.jsonl") == '[{"amount": 1}, {"amount": 2}]'


def test_a_total_that_no_longer_adds_up_is_added_up_again(make_agent, folder):
    (folder / "t.csv").write_text("item,amount\na,1\na,1\nb,5\nTotal,7\n")
    channel = ScriptedChannel(decisions=[Approve()])
    make_agent(channel=channel).do("remove duplicate rows from t.csv")
    assert (folder / "t.csv").read_text() == "item,amount\na,1\nb,5\nTotal,6\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("k;n\na;1,25 €\nb;2.000,50 €\nTotal;2.001,75 €\n", "k;n\nb;2.000,50 €\nTotal;2.000,50 €\n"),
        ("k,n\na,-9.5\nb,2.25\nTotal,-7.25\n", "k,n\nb,2.25\nTotal,2.25\n"),
        (
            "k,n\na,1\nb,2\nSubtotal,3\nc,4\nd,5\nSubtotal,9\nGrand total,12\n",
            "k,n\nb,2\nSubtotal,2\nc,4\nd,5\nSubtotal,9\nGrand total,11\n",
        ),
    ],
)
def test_a_new_total_covers_the_same_rows_in_the_same_spelling(edit, before, after):
    assert edit(before, step("table.take", count=9, skip=1)) == after


def test_an_average_that_would_be_untrue_stops_the_edit(edit):
    table, options = "item,amount\na,4\nb,2\nAverage,3\n", {"leave_out": {"average": True}}
    assert "line 4 cannot be worked out again" in edit(table, step("table.take", count=1), **options)
    assert edit(table, SORT, **options) == "item,amount\nb,2\na,4\nAverage,3\n"


def test_leave_to_replace_parts_of_cells_holds_for_that_text_alone(make_agent, agent, folder):
    (folder / "t.csv").write_bytes(ORDERS.encode())
    person = ScriptedChannel([Approve()], ["Change parts too: 'Bo Ek' becomes 'Bo Li'", "yes"])
    assert make_agent(channel=person).do('replace "Ek" with "Li" in t.csv').status == "done"
    assert agent.do('replace "paid" with "done" in t.csv').route == "recalled"
    assert (folder / "t.csv").read_bytes().decode() == ORDERS.replace("Ek", "Li").replace(",paid", ",done")

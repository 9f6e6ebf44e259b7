"""What a fresh home declines must not run once a harmless use has taught its wording."""

import openpyxl
import pytest
from small_plans import plan, step

FILES = {
    "s.csv": "name,score,share,note,miles\na,5,20,x,10\nb,9,30,,20\nc,7,10,y,35\n",
    "t.csv": "name,score,share,note,miles\nd,1,20,x,10\n",
    "r.csv": "name,rank,share,qty,grade\na,1,0.1,0,B\nb,2,0.3,,A\nc,3,0.5,4,C\n",
    "bills.csv": "invoice,amount\n1001,80\n1002,600\n1003,0\n",
    "tie.csv": "name,score\na,9\nb,9\nc,1\n",
    "full.txt": "Ann\nBo\n",
    "gaps.txt": "Ann\n\nBo\n",
}


@pytest.fixture(autouse=True)
def files(folder):
    for name, text in FILES.items():
        (folder / name).write_text(text)


@pytest.mark.parametrize(
    ("harmless", "unclear"),
    [
        ("the top 2 by score in s.csv", "the top 2 by rank in r.csv"),
        ("the top 2 by score in s.csv", "the top 2 by grade in r.csv"),
        ("the 2 highest by score in s.csv", "the 2 highest by rank in r.csv"),
        (
            "count the rows of s.csv where share is over 20%",
            "count the rows of r.csv where share is over 20%",
        ),
        ("delete the rows with no note from s.csv", "delete the rows with no qty from r.csv"),
        ("average score per name in s.csv", "average score per miles in s.csv"),
        ("which name in s.csv has the highest score", "which name in tie.csv has the highest score"),
        ("total score in s.csv", "total invoice in bills.csv"),
        ("how many names are in full.txt", "how many names are in gaps.txt"),
        ("merge s.csv and t.csv into m.csv", "merge s.csv and bills.csv into n.csv"),
        (
            "count the rows of t.csv with score between 1 and 8",
            "count the rows of s.csv with score between 8 and 6",
        ),
        (
            'replace "Ann" with "Al" and "Bo" with "Cy" in full.txt',
            'replace "Ann" with "Bo" and "Bo" with "Ann" in gaps.txt',
        ),
    ],
)
def test_a_learned_wording_is_declined_where_a_fresh_one_is(make_agent, folder, harmless, unclear):
    agent = make_agent(planner="builtin")
    fresh = agent.do(unclear)
    assert agent.do(harmless).check().command
    before = {path.name: path.read_text() for path in folder.iterdir()}
    again = agent.do(unclear)
    assert (fresh.status, again.status) == ("declined", "declined") and again.error.startswith(
        fresh.error[:70]
    )
    assert {path.name: path.read_text() for path in folder.iterdir()} == before


@pytest.mark.parametrize(("column", "cell"), [("notes", "gift"), ("note", "gift wrap"), ("status", "paid")])
def test_deleting_a_cell_removes_no_row_though_no_two_rows_share_it(make_agent, folder, column, cell):
    table, agent = f"id,{column}\n1,{cell}\n2,rush\n", make_agent(planner="builtin")
    (folder / "orders.csv").write_text(table)
    assert agent.do(f"delete the {cell} {column} in orders.csv").status == "declined"
    assert (folder / "orders.csv").read_text() == table
    assert agent.do(f"count the {cell} {column} in orders.csv").outputs == {"answer": 1}


@pytest.mark.parametrize("target", ["s.csv", "./s.csv"])
def test_a_summary_does_not_replace_its_source(make_agent, folder, target):
    agent, wording = make_agent(planner="builtin"), "total score by name in s.csv and save it to %s"
    assert agent.do(wording % target).status == "declined"
    agent.do(wording % "sums.csv").check()
    assert agent.do(wording % target).status == "declined"
    assert (folder / "s.csv").read_text() == FILES["s.csv"]


def test_a_count_of_rows_is_not_recalled_as_a_total(make_agent):
    agent = make_agent(planner="builtin")
    assert agent.do("how many miles are in s.csv").outputs == {"answer": 65}
    assert agent.do("how many invoices are in bills.csv").outputs == {"answer": 3}


def test_a_file_that_has_changed_is_checked_again(make_agent, folder):
    agent = make_agent(planner="builtin")
    agent.do("how many names are in full.txt").check()
    (folder / "full.txt").write_text(FILES["gaps.txt"])
    assert agent.do("how many names are in full.txt").status == "declined"


def test_learned_clauses_are_checked_too(make_agent):
    agent = make_agent(planner="builtin")
    agent.do("save the 2 highest by score in s.csv to top.csv").check()
    agent.do("count the words in full.txt").check()
    request = "save the 2 highest by rank in r.csv to best.csv, then count the words in full.txt"
    assert agent.do(request).status == "declined"


def test_a_column_that_a_command_was_taught_with_is_not_doubted(make_agent):
    steps = (
        step("load", "table.read", path="r.csv"),
        step("order", "table.sort", rows="{{ load.rows }}", column="rank"),
        step("few", "table.take", rows="{{ order.rows }}", count=2),
    )
    agent = make_agent(planner="none")
    agent.do("the top 2 by rank in r.csv", plan=plan(*steps, answer="few.rows[-1].name")).check()
    assert agent.do("the top 3 by rank in r.csv").outputs == {"answer": "c"}


def test_the_top_of_a_ranking_is_not_guessed_by_name_either(make_agent):
    agent = make_agent(planner="builtin")
    agent.do("the top 2 by score in s.csv", save="top").check()
    assert "which end" in agent.run("top", {"source": "r.csv", "column": "rank", "count": 2}).error


def test_the_top_rows_are_the_same_job_as_sorting_and_keeping_the_first(make_agent):
    agent = make_agent(planner="builtin")
    agent.do("sort r.csv by rank descending, then keep the first 2 rows", save="few").check()
    assert agent.do("the top 2 by score in s.csv").check().command == "few"
    assert agent.do("the top 2 by rank in r.csv").status == "declined"


def test_a_learned_removal_keeps_the_rows_that_are_blank(make_agent, folder):
    agent = make_agent(planner="builtin")
    agent.do("remove the rows where score is under 6 from s.csv").check()
    assert agent.do("remove the rows where qty is under 3 from r.csv").check().route == "recalled"
    assert (folder / "r.csv").read_text() == "name,rank,share,qty,grade\nb,2,0.3,,A\nc,3,0.5,4,C\n"


def test_a_learned_replacement_changes_whole_cells(make_agent, folder):
    (folder / "o.csv").write_text("status,amount\npaid,150\nunpaid,5\n")
    agent = make_agent(planner="builtin")
    agent.do('replace "paid" with "done" in o.csv').check()
    assert agent.do('replace "5" with "Lee, Ann" in o.csv').check().route == "recalled"
    assert (folder / "o.csv").read_text() == 'status,amount\ndone,150\nunpaid,"Lee, Ann"\n'


@pytest.mark.parametrize(
    "wording",
    [
        'put "x" into %s',
        "copy full.txt into %s",
        "put the Ann lines of full.txt into %s",
        "copy the Ann lines from full.txt to %s",
        "send the Ann lines of full.txt to %s",
    ],
)
def test_a_learned_wording_wipes_no_file_but_may_replace_its_own(make_agent, folder, wording):
    agent = make_agent(planner="builtin")
    assert agent.do(wording % "gaps.txt").status == "declined"
    for _ in range(2):
        agent.do(wording % "new.txt").check()
    assert agent.do(wording % "gaps.txt").status == "waiting"
    assert (folder / "gaps.txt").read_text() == FILES["gaps.txt"]


def test_what_rows_were_called_is_not_recalled_once_it_names_another_sheet(make_agent, folder):
    book, agent = openpyxl.Workbook(), make_agent(planner="builtin")
    book.active.append(["item", "cost"])
    book.active.append(["lamp", 5])
    book.save(folder / "b.xlsx")
    assert agent.do("how many expenses are in b.xlsx").outputs == {"answer": 1}
    book.create_sheet("Expenses").append(["day", "amount"])
    book.save(folder / "b.xlsx")
    assert "another sheet" in agent.do("how many expenses are in b.xlsx").error


@pytest.mark.parametrize(
    "both",
    [
        "How many rows in m.xlsx and in the Budget sheet of m.xlsx",
        "total the cost in the Budget sheet of m.xlsx and in m.xlsx",
    ],
)
def test_a_workbook_and_one_of_its_sheets_are_not_one_source(make_agent, both):
    book, agent = openpyxl.Workbook(), make_agent(planner="builtin")
    for sheet, count in ((book.active, 1), (book.create_sheet("Budget"), 2)):
        for row in [["item", "cost"]] + [["lamp", 5]] * count:
            sheet.append(row)
    book.save("m.xlsx")
    assert agent.do(both).status == "declined"
    assert agent.do("How many rows in the Budget sheet of m.xlsx").outputs == {"answer": 2}
    assert agent.do(both).status == "declined"

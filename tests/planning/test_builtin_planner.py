import random
import re
from datetime import datetime

import openpyxl
import pytest

from command_agent import Command, CommandRegistry, command
from command_agent.core.definition import Step
from command_agent.core.errors import Declined
from command_agent.core.kinds import Column, Rows
from command_agent.core.task import Task
from command_agent.core.values import Table
from command_agent.planning.builtin import BuiltinPlanner
from command_agent.planning.builtin.explaining import example

FILES = {
    "march.csv": "date,vendor,category,amount,paid\n2024-03-01,Brewlio,food,30,yes\n"
    "2024-03-05,Taxigo,travel,250,no\n2024-03-09,Brewlio,food,220,yes\n2024-03-20,Papyra,office,10,no\n",
    "stock.csv": "item,qty,Unit Price,weight_kg\nlamp,2,5,3\ndesk,3,40,\n",
    "bills.csv": "invoice,room,amount,sent\n1001,4,80,yes\n1002,4,600,no\n1003,7,0,no\n",
    "fuel.csv": "filled,litres,price_per_litre,rebate\n2024-01-05,20,1.5,0.1\n2024-02-05,30,1.6,0.3\n",
    "todo.txt": "call Ada on Monday\nbuy toner\nbuy toner\n",
    "names.txt": "Ann\n\nBo\nCy\n",
    "logs/app.log": "ERROR disk full\nINFO started\nWARN slow\nERROR timeout\n",
    "logs/sync.log": "ERROR lost\n",
    "backup/readme.txt": "old copies\n",
}


@pytest.fixture(autouse=True)
def files(folder):
    for name, text in FILES.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)


@pytest.fixture
def plan(home, folder):
    registry = CommandRegistry(home)

    def make(request, **fields):
        task = Task(request=request, folder=folder, now=datetime(2024, 4, 1), **fields)
        return BuiltinPlanner().plan(task, registry).plan

    return make


@pytest.fixture
def do(make_agent):
    def run(request, *commands, **options):
        result = make_agent(*commands, planner="builtin").do(request, save=False, **options)
        assert result.status == "done", result.error
        return result

    return run


def test_a_file_whose_name_starts_with_a_tilde_is_nobodys_home(do, cli, folder):
    (folder / "~old.csv").write_text("item,amount\nlamp,1\ndesk,2\n")
    assert do('total the amount in "~old.csv"').outputs == {"answer": 3}
    assert cli("run", "text.count", "--file", "content=~old.csv").out == "3\n"


def changes(folder):
    now = {p.relative_to(folder).as_posix(): p.read_text() for p in folder.rglob("*") if p.is_file()}
    return {name: now.get(name) for name in now | FILES if now.get(name) != FILES.get(name)}


@pytest.mark.parametrize(
    ("request_text", "answer"),
    [
        ("How many words are in todo.txt?", 8),
        ("count the lines in logs/app.log that don't mention ERROR", 2),
        ("how many lines of logs/app.log contain ERROR or WARN", 3),
        ("count the ERROR lines across all the files in logs/", 3),
        ("how many .log files are in the logs folder", 2),
        ("Total amount for the food rows of march.csv, please", 250),
        ("in march.csv drop the food rows, then sum the amount of the rest", 260),
        ("how many rows of march.csv have an amount between 20 and two hundred", 1),
        ("count the rows of march.csv that are not paid", 2),
        ("average amount in march.csv after 2024-03-04, rounded", 160),
        ("how many different vendors are in march.csv", 3),
        ("the highest price in stock.csv", 40),
        ("Would you mind counting the lines in todo.txt?", 3),
        ("which item in stock.csv has the highest qty", "desk"),
        ("what is the vendor for date 2024-03-05 in march.csv", "Taxigo"),
        ("head -2 logs/app.log | wc -l", 2),
        ("subtract 2 from 10, then multiply it by 4", 32),
        ("how many days from 2024-01-01 to 2024-03-01", 60),
        ("What date is 2 weeks before 2024-03-01? Answer as YYYY-MM-DD.", "2024-02-16"),
        ("what is 80 plus 25%", 100),
        ("Treasurer here. Total the amount in march.csv, it's for the yearly audit", 510),
        ("how many invoices are in bills.csv", 3),
        ("what is the amount of invoice 1002 in bills.csv", "600"),
        ("get the paid rows in march.csv and count them", 2),
        ("how many text files are in logs", 0),
        ("total amount in march.csv, then take 10% off", 459),
        ("what's 3 times the total qty in stock.csv", 15),
        ("how many lines are in names.txt", 4),
        ("count the non-blank lines in names.txt", 3),
        ("add up the litres in fuel.csv", 50),
        ("how many rows of fuel.csv have a filled date before 2024-02-01", 1),
    ],
)
def test_a_question_is_answered_and_changes_nothing(do, folder, request_text, answer):
    assert do(request_text).outputs == {"answer": answer}
    assert changes(folder) == {}


@pytest.mark.parametrize(
    ("request_text", "expected"),
    [
        (
            "read march.csv, keep the rows where amount is over 200, "
            "total amount by category and write it to r.csv",
            {"r.csv": "category,amount\ntravel,250\nfood,220\n"},
        ),
        (
            "Make top.csv from march.csv: the top 2 rows by amount, only the vendor and amount columns",
            {"top.csv": "vendor,amount\nTaxigo,250\nBrewlio,220\n"},
        ),
        (
            "in stock.csv add a column value = qty times Unit Price, keep item and value, save as v.csv",
            {"v.csv": "item,value\nlamp,10\ndesk,120\n"},
        ),
        ("save the distinct vendors of march.csv to v.txt, Z to A", {"v.txt": "Taxigo\nPapyra\nBrewlio\n"}),
        (
            "group march.csv by vendor, total the amount where amount is over 100, save as v.csv",
            {"v.csv": "vendor,amount\nTaxigo,250\nBrewlio,220\n"},
        ),
        ("remove the duplicate lines from todo.txt", {"todo.txt": "call Ada on Monday\nbuy toner\n"}),
        ('add "buy {{ milk }}" to todo.txt', {"todo.txt": FILES["todo.txt"] + "buy {{ milk }}\n"}),
        (
            "back up todo.txt as t.bak, then replace toner with ink in the original",
            {"t.bak": FILES["todo.txt"], "todo.txt": FILES["todo.txt"].replace("toner", "ink")},
        ),
        (
            "replace toner with ink in todo.txt and save a copy as t.txt",
            {"t.txt": FILES["todo.txt"].replace("toner", "ink")},
        ),
        (
            "make a copy of stock.csv without the qty, Unit Price and weight columns, called s.csv",
            {"s.csv": "item\nlamp\ndesk\n"},
        ),
        (
            "move the files in logs except app.log to backup",
            {"logs/sync.log": None, "backup/sync.log": FILES["logs/sync.log"]},
        ),
        (
            "drop the rows of stock.csv where weight is over 2",
            {"stock.csv": "item,qty,Unit Price,weight_kg\ndesk,3,40,\n"},
        ),
        ('overwrite todo.txt with "rest"', {"todo.txt": "rest"}),
        ('add "wake up" to the top of todo.txt', {"todo.txt": "wake up\n" + FILES["todo.txt"]}),
        ("sort -u todo.txt > t.txt", {"t.txt": "buy toner\ncall Ada on Monday\n"}),
        ("delete todo.txt, but first copy it to t.txt", {"todo.txt": None, "t.txt": FILES["todo.txt"]}),
        ("copy todo.txt into a new folder called spare", {"spare/todo.txt": FILES["todo.txt"]}),
        ("delete todo.txt", {"todo.txt": None}),
        (
            "sort todo.txt in place, then sort logs/app.log in place",
            {
                "todo.txt": "buy toner\nbuy toner\ncall Ada on Monday\n",
                "logs/app.log": "ERROR disk full\nERROR timeout\nINFO started\nWARN slow\n",
            },
        ),
        (
            "copy todo.txt to t.txt, then dedupe t.txt in place",
            {"t.txt": "call Ada on Monday\nbuy toner\n"},
        ),
        ("delete todo.txt but leave march.csv alone", {"todo.txt": None}),
    ],
)
def test_a_chore_changes_exactly_the_files_it_names(do, folder, request_text, expected):
    do(request_text)
    assert changes(folder) == expected


def test_lines_and_rows_that_are_not_written_are_the_outputs(do):
    assert do("show the last 2 lines of logs/app.log").outputs == {"lines": ["WARN slow", "ERROR timeout"]}
    assert [row["vendor"] for row in do("the travel rows of march.csv").outputs["rows"]] == ["Taxigo"]


@pytest.mark.parametrize(
    "request_text",
    [
        "don't delete todo.txt",
        "delete the lines in todo.txt",
        "delete everything except todo.txt",
        "delete todo.txt if it is empty",
        "move the ERROR lines in logs/app.log to errors.txt",
        "move all but the .log files in logs to backup",
        "copy todo.txt to backup/ and upload it",
        "copy todo.txt to t.txt and sort it in place",
        "replace toner with ink in todo.txt and keep a backup as t.bak",
        "replace spaces with underscores in todo.txt",
        "replace ERROR with FAULT in the first line of logs/app.log",
        "remove the ERROR lines from logs/app.log and put them in e.txt",
        "sort the ERROR lines of logs/app.log in place",
        "total amount by vendor in march.csv in place",
        "count the lines in todo.txt that are in typo.txt",
        "count the ERROR lines and the WARN lines in logs/app.log",
        "how many files in logs contain ERROR",
        "sort the first 2 lines of todo.txt",
        "how many of the first 2 rows of march.csv are food",
        "sort march.csv by amount and take the top 2",
        "keep the rows of march.csv where category is food or amount is over 100",
        "drop the rows of march.csv where category is food and amount is over 100",
        "rows of march.csv with amount under 20 and over 200",
        "save the food rows of march.csv to f.csv and count the rest",
        "the row with the largest amount in march.csv",
        "is the total amount in march.csv over 200",
        "how many refunds are in march.csv",
        "convert march.csv to json as out.csv",
        "merge march.csv and stock.csv into m.csv",
        "take the date column out of march.csv and save as n.csv",
        "sum amount by vendor in march.csv, over 200 only",
        "append todo.txt to logs/app.log and count the lines",
        "rename logs/app.log to old.log",
        'put "x" into todo.txt',
        "also save the ERROR lines of logs/app.log to todo.txt",
        "copy logs/sync.log into todo.txt",
        "change amount to 5 in march.csv in place",
        "change the vendor to Taxigo in march.csv",
        "replace Monday with toner and toner with ink in todo.txt",
        "sort march.csv by vendor, then amount descending",
        "total amount in march.csv from 2024-03-05",
        "how many lamps do we have in stock.csv",
        "which vendor in march.csv has the highest amount",
        "remove todo.txt from the list",
        "sort -i todo.txt",
        "sort typo.txt and todo.txt",
        "copy todo.txt to backup and count the files",
        "what is 2 plus 3 times 4",
        "what is 100 plus 20% of 50",
        "for the weekend: total the amount in march.csv",
        "delete the invoices over 500 from bills.csv",
        "what's the biggest invoice in bills.csv",
        "how many rooms are in bills.csv",
        "delete the rows with no amount from bills.csv",
        "remove the duplicates and empty lines in todo.txt and save to t.txt",
        "list the files in logs and backup",
        "show all but the first line of todo.txt",
        "move todo.txt to backup and show it",
        "move the report files in logs to backup",
        "move the files containing report in logs to backup",
        "replace 20 with 25 in march.csv",
        "send the ERROR lines in logs/app.log to todo.txt",
        "put the .log files in logs into all.txt",
        "count the lines of each .log file in logs",
        "total amount by category in march.csv after removing duplicates",
        "how many of the top 2 by amount in march.csv are food",
        "show todo.txt in reverse order",
        "top 2 by vendor in march.csv",
        "rank march.csv by amount",
        "rows of stock.csv with no qty",
        "remove the rows containing food from march.csv",
        "who has the highest amount in each category in march.csv",
        "delete the food rows from march.csv and count the rows",
        "save the vendor column of march.csv to v.csv and remove duplicates",
        "remove the rows before 2024 from march.csv",
        "remove the rows before March 10 from march.csv",
        "total amount in march.csv between 2024-03-20 and 2024-03-01",
        "days between 2024-03-01 and 2024-01-01",
        "count the words in todo.txt and add it to logs/app.log",
        "total amount in march.csv, then divide 100 by the number of rows",
        "copy the ERROR lines from logs/app.log to todo.txt",
        "copy todo.txt from t.txt",
        "replace toner with ink in todo.txt and delete the original",
        "remove the blank lines from todo.txt and copy todo.txt to t.txt",
        "find the lines containing toner in todo.txt, replace buy with get and save it back",
        "keep the first 2 lines and the last 2 lines of logs/app.log and save it back",
        "save the first 2 lines of todo.txt to a.txt and save the last 2 lines to b.txt",
        "count the words in todo.txt and count the words in logs/app.log and save them to n.txt",
        "sort todo.txt into t.txt, then dedupe logs/app.log and overwrite the original",
        "save the food rows of march.csv to f.csv, then sort it by amount in place",
        "copy todo.txt to t.txt, copy logs/app.log to a.log, then delete the original",
        "across all the files in logs/, how many files mention ERROR",
        "count the rows of fuel.csv where rebate is over 20%",
        "move the files in logs to backup, not logs/app.log",
        "remove the duplicate lines from todo.txt but don't change todo.txt",
        "delete the food category in march.csv",
        "remove the empty weights in stock.csv",
        "average rebate per litres in fuel.csv",
        "replace toner with ink in todo.txt and show it",
        "how many names are in names.txt",
        "the first 2 names in names.txt",
        "Report the number of lines in logs/app.log that include 'x', and also write those lines to b.txt",
        "",
    ],
)
def test_what_may_mean_something_else_is_declined(plan, request_text):
    with pytest.raises(Declined):
        plan(request_text)


def test_a_decline_says_what_it_understood_and_what_would_work(plan):
    with pytest.raises(Declined) as declined:
        plan("sort march.csv by amount and email it")
    for part in (
        '"by amount" (table.sort)',
        'Could not place: "email"',
        "sort by amount",
        "COMMAND_AGENT_MODEL",
    ):
        assert part in str(declined.value)


@pytest.mark.parametrize("words", ["in the Data sheet of", "of budget are in"])
def test_another_sheet_is_not_taken_for_the_first(plan, folder, words):
    book = openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet("Budget"), book.create_sheet("Data")):
        sheet.append(["item", "cost"])
        sheet.append(["lamp", 5])
    book.save(folder / "budget.xlsx")
    assert "sheet" not in plan("how many rows are in budget.xlsx").steps[0].arguments
    assert (
        plan("how many rows are in the Budget sheet of budget.xlsx").steps[0].arguments["sheet"] == "Budget"
    )
    with pytest.raises(Declined, match="another sheet"):
        plan(f"how many rows {words} budget.xlsx")


def test_a_mistyped_file_is_named(plan):
    with pytest.raises(Declined, match=r"There is no file tood\.txt"):
        plan("count the lines in tood.txt")


def test_a_table_that_cannot_be_read_is_the_reason(plan, folder):
    (folder / "old.csv").write_bytes("name;amount\nCafe;10,50\n".encode("utf-16-le"))
    with pytest.raises(Declined, match="UTF-8"):
        plan("total amount in old.csv")


@pytest.mark.parametrize(
    ("first", "again", "written"),
    [
        (
            "in stock.csv add a column total = qty times Unit Price and save it as v.csv",
            "in fuel.csv add a column cost = litres times rebate and save it as out.csv",
            "2024-01-05,20,1.5,0.1,2\n",
        ),
        (
            "keep the item and qty columns of stock.csv, order by qty descending, save as v.csv",
            "keep the vendor and amount columns of march.csv, order by amount descending, save as out.csv",
            "vendor,amount\nTaxigo,250\n",
        ),
        ("save the VAN-1 rows of vans.csv to v.csv", "save the VAN-2 rows of vans.csv to out.csv", "VAN-2,7"),
    ],
)
def test_a_planned_wording_is_recalled_with_other_columns_and_cells(
    make_agent, folder, first, again, written
):
    (folder / "vans.csv").write_text("van,miles\nVAN-1,5\nVAN-2,7\n")
    make_agent(planner="builtin").do(first).check()
    assert make_agent(planner="none").do(again).check().route == "recalled"
    assert written in (folder / "out.csv").read_text()


@pytest.mark.parametrize(
    ("first", "look_alike"),
    [
        (
            "convert stock.csv to stock.json and delete the original",
            "convert march.csv to march.csv and delete the original",
        ),
        ("replace toner with ink in todo.txt", "replace Mon with Tue in todo.txt"),
        ("rename todo.txt to done.txt", "rename logs/app.log to old.txt"),
        ("count the ERROR lines in logs/app.log", "count the non-ERROR lines in logs/app.log"),
        ("total amount in march.csv since 2024-03-05", "total amount in march.csv since March 5"),
    ],
)
def test_a_look_alike_of_a_planned_wording_is_not_recalled(make_agent, first, look_alike):
    agent = make_agent(planner="builtin")
    agent.do(first).check()
    assert agent.recall(look_alike) is None


def test_a_look_up_that_finds_several_rows_gives_no_answer(make_agent):
    agent = make_agent(planner="builtin")
    agent.do("what is the qty of item lamp in stock.csv").check()
    assert "2 rows match" in agent.do("what is the amount of vendor Brewlio in march.csv").error


def test_feedback_and_overlong_requests_are_declined(plan):
    with pytest.raises(Declined, match="cannot change a plan"):
        plan("sort todo.txt", setback="the other way round")
    with pytest.raises(Declined, match="up to 100 words"):
        plan("sort todo.txt" + " please" * 100)


def test_only_allowed_commands_are_used_even_for_implicit_steps(plan):
    assert plan("sort todo.txt", allowed=("file.read", "text.*")).outputs == {"lines": "{{ sort.lines }}"}
    with pytest.raises(Declined):
        plan("sort todo.txt into t.txt", allowed=("file.read", "text.*"))


def test_rewordings_give_one_plan_with_one_description(plan):
    first, *others = map(
        plan,
        [
            "read march.csv, keep the rows where amount is over 200, sort by date descending, save to b.csv",
            "Could you make b.csv from the march.csv rows with more than 200 in amount, newest date first?",
            "march.csv: amount > 200, date desc -> b.csv",
        ],
    )
    assert others == [first, first]
    assert first.description == (
        "Read march.csv, keep the rows where amount > 200, sort by date descending, write b.csv"
    )


def test_marked_inputs_and_outputs_keep_their_names(do):
    request = "Count the rows of [the table](source) where amount is over [the limit](limit)."
    request += " Output [the count](n)."
    result = do(request, inputs={"source": "march.csv", "limit": "100"})
    assert result.outputs == {"n": 2}


def session(*steps):
    outputs = {
        "sort": {"rows": Table([{"amount": 3}], ["amount"])},
        "aggregate": {"result": 3},
        "write": {"path": "top.csv"},
    }
    done = tuple(Step(id=name, run=f"table.{name}", arguments={"rows": "{{ sort.rows }}"}) for name in steps)
    return {"done": done, "variables": {name: outputs[name] for name in steps}}


def test_that_is_the_latest_result_even_after_it_is_saved(plan):
    (step,) = plan("now sort that by amount", **session("sort", "write")).steps
    assert (step.id, step.arguments) == ("sort_2", {"rows": "{{ sort.rows }}", "column": "amount"})
    (step,) = plan("double it", **session("sort", "aggregate")).steps
    assert step.arguments["a"] == "{{ aggregate.result }}"


def test_that_is_never_an_older_result(plan):
    with pytest.raises(Declined):
        plan("now sort that by amount", **session("sort", "aggregate"))


def test_a_command_with_plain_phrasings_chains_with_the_standard_ones(do, make_agent, folder):
    raise_to = Command(
        name="raise", effect="read", phrasings=["raise [2](a) to [3](b)"], call=lambda x: x["a"] ** x["b"]
    )

    @command(effect="read", phrasings=["shout [hello](text)"])
    def shout(text: str) -> str:
        return text.upper()

    @command(effect="read", phrasings=["the spread of [amount](column)"])
    def spread(rows: Rows, column: Column) -> float:
        return max(float(row[column]) for row in rows) - min(float(row[column]) for row in rows)

    assert do("please raise two to 5", raise_to).outputs == {"answer": 32}
    assert do("count the lines in todo.txt, then raise it to 2", raise_to).outputs == {"answer": 9}
    assert do("keep the food rows of march.csv, then the spread of amount", spread).outputs == {"answer": 190}
    assert do("shout hello", shout).outputs == {"answer": "HELLO"}
    assert "put it in quotes" in str(make_agent(shout, planner="builtin").do("shout report").error)
    do("shout logs/sync.log and save it to loud.txt", shout)
    assert changes(folder)["loud.txt"].strip() == "ERROR LOST"


def test_two_clauses_can_be_two_learned_commands(make_agent, folder):
    agent = make_agent(planner="builtin")
    agent.do("save the ERROR lines of logs/app.log to errors.txt", save="extract").check()
    agent.do("count the words in todo.txt", save="words").check()
    result = agent.do(
        "save the WARN lines of logs/app.log to w.txt, then count the words in w.txt", dry_run=True
    )
    assert [step["run"] for step in result.plan["steps"]] == ["extract", "words"]
    result = agent.do(
        "save the WARN lines of logs/app.log to w.txt, then count the words in w.txt", save=False
    )
    assert result.outputs["answer"] == 2


def test_a_stored_command_that_names_no_outputs_is_a_building_block(make_agent, folder):
    agent = make_agent(planner="builtin")
    agent.registry.save_text(
        "shelve",
        "format: 1\nname: shelve\nphrasings: ['shelve [a.txt](name)']\ninputs: {name: {format: path}}\n"
        "steps: [{id: copy, run: file.copy, with: {source: '{{ name }}', target: backup/}}]\n",
    )
    agent.do("shelve todo.txt, then delete stock.csv", save=False).check()
    assert changes(folder) == {"backup/todo.txt": FILES["todo.txt"], "stock.csv": None}


def test_learned_commands_that_share_a_wording_leave_it_to_the_standard_steps(make_agent):
    agent = make_agent(planner="builtin")
    agent.do("copy todo.txt to t.txt", save="copy").check()
    agent.do("count the words in todo.txt", save="words").check()
    twin = agent.registry.path("words").read_text().replace("name: words", "name: twin")
    agent.registry.save_text("twin", twin)
    result = agent.do("count the words in logs/sync.log, then copy todo.txt to u.txt", save=False)
    assert result.outputs["answer"] == 2


def test_every_suggested_wording_is_plain_text(home):
    for native in CommandRegistry(home).native():
        assert not native.phrasings or not re.search(r"[][{}()<>|]|\B@", example(native))


def test_jumbled_words_give_a_plan_or_a_decline(plan):
    chance, planned = random.Random(3), 0
    words = "sort count keep drop not save copy to in by of it them , then and the lines rows top 2 over"
    words += " total amount food ERROR march.csv todo.txt out.csv backup files *.log 'x' add column ="
    words += " times first ( replace with"
    for _ in range(400):
        try:
            planned += bool(plan(" ".join(chance.choices(words.split(), k=chance.randint(2, 6)))).steps)
        except Declined as declined:
            assert "COMMAND_AGENT_MODEL" in str(declined)
    assert planned

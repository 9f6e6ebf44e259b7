import random
import subprocess
import sys
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from conftest import ScriptedChannel
from small_plans import step

from command_agent import Command, command
from command_agent.core.task import Task, named_outputs
from command_agent.language.marks import Mark, unmark, write_phrasing
from command_agent.recall.recaller import Recaller

EXPENSES = "vendor,amount,status\nTaxigo,250,open\nPapyra,90,closed\nBrewlio,400,not started\n"
BIG = "read [march.csv](source), keep the rows where [amount](column) is over [200](threshold) and save them to [big.csv](target)"  # noqa: E501
TEXT, NUMBER = {"type": "string"}, {"type": "number"}


@command(effect="read")
def note(text: str, site: str = "") -> str:
    """Give the text back."""
    return text


@pytest.fixture(autouse=True)
def library(folder, store):
    for name in ("march.csv", "april.csv"):
        (folder / name).write_text(EXPENSES)
    for name in ("a.txt", "d.txt", "my notes.txt"):
        (folder / name).write_text("ERROR disk full\nWARN timeout\n")
    (folder / "people.csv").write_text("name,age\nAda,36\n")
    (folder / "backup").mkdir()
    load = step("load", "table.read", path="{{ source }}")
    rows = "{{ load.rows }}"
    store(
        "copy",
        phrasings=["copy [a.txt](source) to [b.txt](target)"],
        inputs={"source": TEXT, "target": TEXT},
        steps=[step("copy", "file.copy", source="{{ source }}", target="{{ target }}")],
    )
    store(
        "big",
        phrasings=[BIG],
        inputs={"source": TEXT, "column": TEXT, "threshold": NUMBER, "target": TEXT},
        steps=[
            load,
            step("big", "table.filter", rows=rows, column="{{ column }}", op=">", value="{{ threshold }}"),
            step("save", "table.write", rows="{{ big.rows }}", path="{{ target }}"),
        ],
    )
    store(
        "status",
        phrasings=["count the rows of [march.csv](source) whose status is [open](status)"],
        inputs={"source": TEXT, "status": TEXT},
        steps=[load, step("some", "table.filter", rows=rows, column="status", value="{{ status }}")],
    )
    store(
        "grep",
        phrasings=[
            "find the lines containing [ERROR](pattern) in [a.txt](source)",
            "list the [ERROR](pattern) lines of [a.txt](source)",
        ],
        inputs={"source": TEXT, "pattern": TEXT},
        steps=[
            step("load", "file.read", path="{{ source }}"),
            step("find", "text.find", lines="{{ load.lines }}", pattern="{{ pattern }}"),
        ],
    )


@pytest.fixture
def recall(make_agent):
    def ask(request, *commands, **fields):
        task = Task(
            request=request, folder=Path.cwd(), now=datetime.now(), outputs=named_outputs(request), **fields
        )
        return Recaller(make_agent(note, *commands).registry).recall(task)

    return ask


@pytest.fixture
def sure(recall):
    def ask(request, *commands, **fields):
        match = recall(request, *commands, **fields).match
        return (match.command, match.inputs) if match and match.sure else None

    return ask


@pytest.fixture
def store_note(store):
    def drop(*phrasings, name="note-it", inputs=None, text="{{ text }}", **more):
        steps = [step("only", "note", text=text)]
        store(name, phrasings=list(phrasings), inputs=inputs or {"text": TEXT}, steps=steps, **more)

    return drop


@pytest.mark.parametrize(
    "request_",
    [
        "copy d.txt to c.txt",
        "Could you please copy the file d.txt into c.txt? Thanks!",
        'copy "d.txt" to `c.txt`.',
        "to c.txt, copy d.txt",
    ],
)
def test_politeness_and_order_do_not_matter(sure, request_):
    assert sure(request_) == ("copy", {"source": "d.txt", "target": "c.txt"})


def test_synonyms_number_words_and_a_columns_own_spelling(sure):
    request = "open april.csv and keep rows where Amount is greater than three hundred, then write to out.csv"
    assert sure(request) == (
        "big",
        {"source": "april.csv", "column": "amount", "threshold": 300, "target": "out.csv"},
    )


def test_a_file_name_with_a_space_needs_no_quotes(sure):
    assert sure("copy my notes.txt to c.txt")[1]["source"] == "my notes.txt"


@pytest.mark.parametrize(
    "request_",
    [
        "don't copy a.txt to b.txt",
        "copy to c.txt from d.txt",
        "move a.txt to b.txt",
        "copy a.txt to b.txt and delete it",
        "copy a.txt to b.txt if it is newer",
        "copy a.txt and d.txt to b.txt",
        "copy missing.txt to b.txt",
        "copy a.txt to clipboard",
        "copy a.txt to backup",
        "copy march.csv to march.json",
        "read march.csv, keep the rows where amount is under 200 and save them to big.csv",
        "read march.csv, keep the rows where amount is not over 200 and save them to big.csv",
        "read march.csv, keep the rows where amount is over 200",
        "read march.csv, keep the rows where price is over 200 and save them to big.csv",
        "read march.csv, keep the rows where amount is over average and save them to big.csv",
        "read march.csv, keep the rows where amount is over 200 and save them to big.png",
        "read a.txt, keep the rows where amount is over 200 and save them to big.csv",
        "count the rows of march.csv whose status is not closed",
        "count the rows of march.csv whose status is -closed",
        "count the rows of march.csv whose status is open or closed",
        "count the rows of march.csv whose status is unknown",
        "count the rows of people.csv whose status is open",
        "find the lines containing ERROR or WARN in a.txt",
        'find the lines containing "ERROR" or "WARN" in a.txt',
        "find the lines containing ERROR, WARN in a.txt",
        "find the lines containing ERROR ignoring case in a.txt",
        "find the lines containing a number in a.txt",
        "find the lines containing digits in a.txt",
        "find the lines not containing ERROR in a.txt",
        "list the blank lines of a.txt",
        "list the interesting lines of a.txt",
        "list the last 5 lines of a.txt",
    ],
)
def test_a_look_alike_is_never_sure(sure, request_):
    assert sure(request_) is None


@pytest.mark.parametrize(
    ("request_", "name", "value"),
    [
        ("count the rows of april.csv whose status is Closed", "status", "closed"),
        ("count the rows of april.csv whose status is not started", "status", "not started"),
        ('count the rows of april.csv whose status is "lost"', "status", "lost"),
        ("find the lines containing retry in d.txt", "pattern", "retry"),
        ("find the lines containing disk full in d.txt", "pattern", "disk full"),
        ('find the lines containing "this or that" in d.txt', "pattern", "this or that"),
        ("list the timeout lines of d.txt", "pattern", "timeout"),
    ],
)
def test_text_with_evidence_is_a_value(sure, request_, name, value):
    assert sure(request_)[1][name] == value


def test_a_cell_far_down_a_table_is_found(sure, folder):
    (folder / "long.csv").write_text("status\n" + "open\n" * 3000 + "lost\n")
    assert sure("count the rows of long.csv whose status is lost")[1]["status"] == "lost"


def test_why_names_the_phrasing_or_the_obstacle(recall):
    assert "copy [a.txt](source) to" in recall("copy d.txt to c.txt").why
    assert "no file 'missing.txt'" in recall("copy missing.txt to c.txt").why
    assert (
        "no column 'price'"
        in recall(unmark(BIG, ["source", "column", "threshold", "target"])[0].replace("amount", "price")).why
    )


def test_a_command_can_veto_a_value(sure, store):
    ping = Command(
        name="ping", effect="read", call=dict, veto=lambda a: "no such host" if a["host"] == "moon" else None
    )
    store(
        "ping-it",
        phrasings=["ping [earth](host)"],
        inputs={"host": TEXT},
        steps=[step("p", "ping", host="{{ host }}")],
    )
    assert sure("ping mars", ping) == ("ping-it", {"host": "mars"})
    assert sure("ping moon", ping) is None


def test_only_allowed_commands_are_recalled(sure):
    assert sure("copy d.txt to c.txt", allowed=("big",)) is None
    assert sure("copy d.txt to c.txt", allowed=("co*",))


def test_two_commands_that_fit_equally_are_sure_only_if_they_do_the_same(recall, store_note):
    store_note("greet [Ada](text)", name="one")
    store_note("greet [Bo](who)", name="two", inputs={"who": TEXT}, text="{{ who }}")
    assert recall("greet Cy").match.sure
    store_note("greet [Bo](text)", name="three", text="Hello {{ text }}")
    assert not recall("greet Cy").match.sure
    assert "fit equally" in recall("greet Cy").why


def test_spelled_out_words_beat_free_text(sure, store_note):
    store_note("greet [Ada](text)")
    store_note("greet Grandma", name="grandma", inputs={"text": {"default": "Dear Gran"}})
    assert sure("greet Grandma") == ("grandma", {})


def test_an_optional_input_may_be_left_out(sure, store_note):
    inputs = {"text": TEXT, "site": TEXT | {"required": False}}
    store_note("look up [cats](text)", "look up [dogs](text) on [Wikipedia](site)", inputs=inputs)
    assert sure("look up owls")[1] == {"text": "owls"}
    assert sure("look up owls on Reddit")[1] == {"text": "owls", "site": "Reddit"}


def test_two_texts_side_by_side_are_not_split_by_guess(sure, store_note):
    store_note("book [Ada](text) [Paris](site)", inputs={"text": TEXT, "site": TEXT})
    assert sure("book Mary Ann") is None
    assert sure('book "Mary Ann" "Rome"')[1] == {"text": "Mary Ann", "site": "Rome"}


def test_relative_dates_lists_and_marks_inside_a_word(sure, store_note):
    inputs = {
        "day": TEXT | {"format": "date"},
        "sizes": {"type": "array", "items": NUMBER},
        "text": TEXT,
    }
    store_note("log [1 and 2](sizes) for [2026-01-05](day) as [x](text).md", inputs=inputs)
    yesterday = (datetime.now() - timedelta(days=1)).date().isoformat()
    assert sure("log 3, 4 and five for yesterday as week.md")[1] == {
        "sizes": [3, 4, 5],
        "day": yesterday,
        "text": "week",
    }


def test_named_inputs_and_outputs_must_be_the_commands_own(sure, store_note):
    request = "Note [the text](text). Output [its copy](copy)."
    store_note(
        request, inputs={"text": TEXT | {"description": "the text"}}, outputs={"copy": "{{ only.result }}"}
    )
    assert sure(request, inputs={"text": "hi"}) == ("note-it", {"text": "hi"})
    assert sure(request, inputs={"text": "hi", "colour": "red"}) is None
    assert sure(request.replace("its copy", "its length"), inputs={"text": "hi"}) is None
    assert sure("Note the text. Output [its copy](copy).") is None
    assert sure("copy d.txt to c.txt", inputs={"source": "a.txt"}) is None


def test_a_number_that_restates_others_may_change_with_them(sure, store_note):
    store_note(
        "mix [30](a) red and [15](b) blue, 45 in all", inputs={"a": NUMBER, "b": NUMBER}, text="{{ a / b }}"
    )
    assert sure("mix 4 red and 3 blue, 7 in all")[1] == {"a": 4, "b": 3}
    assert sure("mix 4 red and 3 blue, 9 in all") is None


def test_a_likely_match_is_offered_and_a_yes_teaches_the_wording(make_agent, store_note):
    store_note('write the weekly team note "[hi](text)"')
    request = 'draft the weekly team note "%s"'
    channel = ScriptedChannel(answers=["yes"])
    assert make_agent(note, channel=channel, planner="none").do(request % "yo").route == "recalled"
    assert "Did you mean note-it" in channel.questions[0].text
    assert make_agent(note).recall(request % "bye").inputs == {"text": "bye"}


def test_a_rejected_match_is_not_offered_again(make_agent, store_note):
    store_note('write the weekly team note "[hi](text)"')
    request = 'shred the weekly team note "%s"'
    assert (
        make_agent(note, channel=ScriptedChannel(answers=["no"]), planner="none").do(request % "a").status
        == "declined"
    )
    for value in "ab":
        channel = ScriptedChannel(answers=["yes"])
        assert make_agent(note, channel=channel, planner="none").do(request % value).status == "declined"
        assert not channel.questions


def test_a_known_wording_and_a_miss_import_nothing_heavy():
    script = """
import sys
from command_agent import PlanningAgent
agent = PlanningAgent()
assert agent.recall("count the rows of april.csv whose status is closed") and not agent.recall("sing a song")
print(*{"numpy", "chromadb", "onnxruntime", "langchain_core"} & set(sys.modules))
"""
    assert (
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
        == "\n"
    )


def test_the_tagger_finds_values_in_a_new_wording_and_abstains(sure, store_note):
    cities = ["Paris", "New York", "Oslo", "Buenos Aires", "Cairo", "Lima"]
    foods = ["pizza", "sushi", "green curry", "tacos", "noodles", "fish soup"]
    wordings = [
        "order {food} in {city}",
        "deliver {food} to {city}",
        "in {city} order {food}",
        "order {food}",
    ]
    pairs = [{"food": f"[{f}](text)", "city": f"[{c}](site)"} for f, c in zip(foods, cities, strict=True)]
    optional = TEXT | {"required": False}
    store_note(
        *(w.format(**pair) for pair in pairs for w in wordings), inputs={"text": optional, "site": optional}
    )
    assert sure("deliver dumplings in Madrid") == ("note-it", {"site": "Madrid", "text": "dumplings"})
    for request in (
        "don't order ramen in Madrid",
        "order ramen and cancel my card",
        "cancel ramen in Madrid",
    ):
        assert sure(request) is None


def test_any_text_survives_marking_and_none_breaks_recall(recall):
    chance = random.Random(4)
    pieces = [*"[]{}()\"'\\/.,\n", " ", " ", "copy ", "a.txt", " to ", "{{ x }}", "é", "5"]
    for _ in range(150):
        value, rest = ("".join(chance.choices(pieces, k=chance.randint(1, 8))) for _ in range(2))
        request, mark = f"say {value} {rest} now", Mark(4, 4 + len(value), "text")
        assert unmark(write_phrasing(request, [mark]), ["text"]) == (request, [mark])
        assert recall(f"copy {value} to {rest}").why


@pytest.mark.parametrize(
    "request_",
    [
        "read march.csv, keep the rows where amount is over 200",
        "read march.csv, keep the rows where amount is over 200, sort them and save them to big.csv",
        "read march.csv, keep the 3 rows where amount is over 200 and save them to big.csv",
        "count the rows of march.csv whose vendor is Taxigo",
        "copy d.txt from a.txt",
    ],
)
def test_a_request_with_other_clauses_values_or_roles_is_not_even_offered(recall, request_):
    assert recall(request_).match is None


def test_a_threshold_typed_as_text_reaches_its_step_in_the_examples_form(sure, store):
    keep = step("keep", "table.filter", rows="{{ load.rows }}", column="amount", op=">", value="{{ least }}")
    for name, example in (("dearer", "200"), ("later", "2026-01-05")):
        store(
            name,
            phrasings=[f"{name} than [{example}](least) in [march.csv](source)"],
            inputs={"source": TEXT, "least": TEXT},
            steps=[step("load", "table.read", path="{{ source }}"), keep],
        )
    for said, value in (("150", "150"), ("$1,200", "1200"), ("two hundred", "200")):
        assert sure(f"dearer than {said} in april.csv")[1]["least"] == value
    assert sure("later than today in april.csv")[1]["least"] == datetime.now().date().isoformat()


def test_a_path_needs_no_example(sure, store):
    save = step("save", "file.write", path="{{ target }}", content="")
    store("blank", phrasings=["blank out […](target)"], inputs={"target": TEXT}, steps=[save])
    assert sure("blank out new.txt") == ("blank", {"target": "new.txt"})
    assert sure("blank out quickly") is None


@pytest.mark.parametrize(
    ("phrasing", "other"),
    [
        ("show the weekly sales rows after [5](text)", "show the weekly sales rows before 6"),
        ("pack [5](text) and delete it", "pack 6 and delete the result"),
        ("give grade A to [5](text)", "give the grade to 6"),
    ],
)
def test_a_small_word_can_change_the_job(recall, store_note, phrasing, other):
    store_note(phrasing)
    match = recall(other).match
    assert match is None or (not match.sure and "before" not in other)

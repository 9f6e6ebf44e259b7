from datetime import datetime, timedelta
from pathlib import Path
from typing import Annotated

import pytest
from small_plans import echo, plan, step

from command_agent import command
from command_agent.core.definition import Definition
from command_agent.core.kinds import Keywords
from command_agent.core.task import Task
from command_agent.recall.recaller import Recaller

TEXT = {"type": "string"}
BOOK = "book a [1.5 hour](length) slot called [Spring Fair](title) on [May 8](day) at [11am](time) in [Lena](who)'s [big room](room)"  # noqa: E501
INPUTS = {
    "length": TEXT | {"format": "duration", "x-as": "minutes"},
    "title": TEXT,
    "day": TEXT | {"format": "date"},
    "time": TEXT | {"format": "time", "x-as": "%H:%M"},
    "who": TEXT,
    "room": {"enum": ["r_big", "r_2"], "x-words": {"r_big": ["big room"], "r_2": ["studio"]}},
}
REQUEST = "book a half hour slot called budget review on June 2 at 3:30 pm in James' studio"
VALUES = {
    "length": "30",
    "title": "budget review",
    "day": "2024-06-02",
    "time": "15:30",
    "who": "James",
    "room": "r_2",
}

MANUAL = Path(__file__).parents[2] / "docs/architecture.md"


@pytest.fixture
def recall(make_agent):
    def ask(request):
        task = Task(request=request, folder=Path.cwd(), now=datetime(2024, 3, 13))
        return Recaller(make_agent(echo).registry).recall(task).match

    return ask


@pytest.fixture
def teach(store):
    def drop(phrasing, name="job", **inputs):
        text = " ".join(f"{{{{ {name} }}}}" for name in inputs)
        body = plan(step("say", "echo", text=f"={text}"), answer="say.result")
        store(name, format=2, phrasings=[phrasing], inputs=inputs, **body)

    return drop


@pytest.mark.parametrize(
    "request_",
    [REQUEST, f"I need to {REQUEST}. Can you do that for me please?", f"Help me {REQUEST}, thanks a lot"],
)
def test_values_arrive_as_the_steps_want_them(teach, recall, request_):
    teach(BOOK, **INPUTS)
    match = recall(request_)
    assert match.sure and match.inputs == VALUES


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("3:30 pm", "3"),
        ("June 2", "Friday"),
        ("half hour", "30"),
        ("studio", "kitchen"),
        ("James'", "everyone's"),
        ("budget review", "budget review with Tom"),
        ("budget review", "budget review every week"),
        ("budget review", "budget review tomorrow"),
        ("budget review", "budget review and invite Tom"),
        ("studio", "studio. Can you do that twice?"),
    ],
)
def test_unclear_or_further_words_are_never_sure(teach, recall, old, new):
    teach(BOOK, **INPUTS)
    match = recall(REQUEST.replace(old, new))
    assert not (match and match.sure)


def test_an_hour_with_two_readings_is_offered_with_the_likelier(teach, recall):
    teach(BOOK, **INPUTS)
    match = recall(REQUEST.replace("3:30 pm", "3"))
    assert (match.sure, match.inputs["time"]) == (False, "15:00")


def test_an_hour_that_was_learned_as_a_number_is_not_sure_either(teach, recall):
    teach("ring the bell at [11](hour) tomorrow", hour={"type": "integer"})
    teach("walk at [11](speed) km an hour", name="walk", speed={"type": "integer"})
    assert not recall("ring the bell at 3 tomorrow").sure
    assert recall("ring the bell at 15 tomorrow").sure
    assert recall("walk at 3 km an hour").sure


def test_plain_text_takes_the_kind_of_its_examples(teach, recall):
    teach("remind [ada@example.com](to) at [14:30](time)", to=TEXT, time=TEXT)
    assert recall("remind bo@example.org at 4pm").inputs == {"to": "bo@example.org", "time": "16:00"}
    assert recall("remind bo@example.org at home") is None


def test_a_possessive_is_not_passed_on_as_a_name(teach, recall):
    teach("list the keys held by [Lena](who)", who=TEXT)
    assert not recall("list the keys held by Omar's").sure


def test_run_converts_words_and_a_new_key_makes_format_2(teach, make_agent):
    teach(BOOK, **INPUTS)
    agent = make_agent(echo)
    words = VALUES | {"length": "2 hours", "time": "noon", "room": "big room"}
    assert agent.run("job", words).outputs == {"answer": "=120 budget review 2024-06-02 12:00 James r_big"}
    assert Definition(steps=(), inputs=INPUTS).to_dict()["format"] == 2


def test_a_tool_gets_a_moment_and_not_the_words(make_agent):
    @command(effect="read")
    def book(start: Annotated[str, Keywords({"format": "date-time"})]) -> str:
        """Book a slot."""
        return start

    agent = make_agent(book)
    start = datetime.fromisoformat(agent.run("book", {"start": "tomorrow at 3pm"}).outputs["result"])
    assert (start.date(), start.hour) == (datetime.now().date() + timedelta(1), 15)
    assert "Say which" in agent.run("book", {"start": "tomorrow at 3"}).error


def test_the_manuals_plugin_adds_a_kind_and_a_matcher(teach, recall, make_agent, home):
    teach("close [T-1](text)", name="close", text=TEXT | {"format": "ticket"})
    (home / "plugins").mkdir(exist_ok=True)
    (home / "plugins/tickets.py").write_text(MANUAL.read_text().split("```python")[1].split("```")[0])
    assert recall("close ticket 42").inputs == {"text": "T-42"}
    assert recall("close everything") is None
    assert recall("!close ticket 7").sure
    assert recall("!close everything") is None
    assert make_agent(echo).run("close", {"text": "ticket 9"}).outputs == {"answer": "=T-9"}


def test_a_named_table_is_read_once_for_recall_and_planning(teach, make_agent, folder, monkeypatch):
    from command_agent.commands.tables import kinds

    (folder / "a.csv").write_text("city,n\nLeeds,1\n")
    teach("count the sheep of [Kent](text)", text=TEXT)
    peeks, peek = [], kinds.peek
    monkeypatch.setattr(kinds, "peek", lambda *arguments: peeks.append(arguments) or peek(*arguments))
    make_agent(echo, planner="builtin").do("count the rows of a.csv where city is Leeds").check()
    assert len(peeks) == 1


def test_a_sheet_and_its_columns_are_checked_against_the_workbook(store, recall, folder):
    from openpyxl import Workbook

    book = Workbook()
    for sheet, column in (book.active, "name"), (book.create_sheet("Late Fees"), "fee"):
        sheet.append([column])
        sheet.append([1])
    book.save(folder / "a.xlsx")
    load = step("load", "table.read", path="a.xlsx", sheet="{{ tab }}")
    steps = [load, step("all", "table.values", rows="{{ load.rows }}", column="{{ column }}")]
    store(
        "job", phrasings=["audit [x](column) in [Q1](tab)"], inputs={"column": TEXT, "tab": TEXT}, steps=steps
    )
    assert recall("audit Fee in the late fees sheet").inputs == {"tab": "Late Fees", "column": "fee"}
    assert recall("audit fee in Refunds") is None


def test_a_choice_may_be_part_of_a_set_phrase(teach, recall):
    teach("warn if it is [lower](side) than [5](n)", side={"enum": ["lower", "higher"]}, n={"type": "number"})
    assert recall("warn if it is higher than 7").inputs == {"side": "higher", "n": 7}


def test_a_file_name_is_not_taken_for_a_folder_that_the_steps_add_a_slash_to(make_agent, store, folder):
    steps = [step("moved", "file.move", source="{{ source }}", target="{{ place }}/")]
    inputs = {"source": {"type": "string", "format": "path"}, "place": {"type": "string"}}
    store("shelve", phrasings=["move [a.txt](source) into [old](place)"], inputs=inputs, steps=steps)
    (folder / "b.txt").touch()
    assert make_agent().recall("move b.txt into done").inputs["place"] == "done"
    assert make_agent().recall("move b.txt into done/b.txt") is None

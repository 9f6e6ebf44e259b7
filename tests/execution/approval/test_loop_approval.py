import pytest
from conftest import ScriptedChannel
from effects import call

from command_agent import UnattendedChannel, command
from command_agent.channels.loops import leaving_out
from command_agent.core.channel import Approve, Reject
from command_agent.core.errors import Failed

EVENTS = [{"id": f"013{n}", "title": f"Review {n}", "start": f"2023-12-0{n} 10:00"} for n in (1, 2, 3)]
FIND = call("found", "search")
CANCEL = call("each", "cancel", id="{{ item.id }}") | {"for_each": "{{ found.result }}"}


class Person(UnattendedChannel):
    """Answers the first table, and after that nobody is there."""

    def __init__(self, leave_out=""):
        super().__init__()
        self.leave_out, self.tables = leave_out, []

    def approve(self, proposal):
        if not self.tables and (calls := proposal.loop()):
            self.tables.append(calls)
            return leaving_out(self.leave_out, calls)
        return super().approve(proposal)


@pytest.fixture
def made():
    return []


@pytest.fixture
def broken():
    return set()


@pytest.fixture
def on(make_agent, made, broken):
    @command(effect="read")
    def search() -> list:
        """Find events."""
        return EVENTS

    @command(effect="read")
    def count() -> int:
        """Count the cancelled events."""
        return len(made)

    @command
    def cancel(id: str, day: str = "") -> None:
        """Cancel an event."""
        if id in broken:
            raise Failed("Try later.")
        made.append(id)

    return lambda channel: make_agent(search, count, cancel, channel=channel)


def test_three_deletions_are_one_question_with_each_title_and_time(on, store, made):
    store("tidy", steps=[FIND, CANCEL])
    assert (on(person := Person("2")).run("tidy").status, made) == ("done", ["0131", "0133"])
    assert person.tables[0][0].notes == {"id": "title: Review 1, start: 2023-12-01 10:00 (Friday)"}


def test_an_id_that_went_through_code_still_shows_its_record(on, store):
    pick = call("pick", "python.compute", code="all[-1]['id']", values={"all": "{{ found.result }}"})
    store("tidy", steps=[FIND, pick, call("one", "cancel", id="{{ pick.result }}", day="2023-12-04")])
    on(channel := ScriptedChannel()).run("tidy")
    assert channel.proposals[0].notes() == {
        "id": "title: Review 3, start: 2023-12-03 10:00 (Sunday)",
        "day": "Monday",
    }


def test_the_answer_survives_a_resume(on, store, made, broken):
    store("tidy", steps=[FIND, CANCEL])
    broken.add("0131")
    result = on(Person("2")).run("tidy")
    broken.clear()
    assert (on(UnattendedChannel()).resume(result.run).status, made) == ("done", ["0131", "0133"])


def test_a_channel_that_knows_no_tables_is_asked_about_every_call(on, store, made):
    store("tidy", steps=[FIND, CANCEL])
    assert (on(ScriptedChannel([Approve()])).run("tidy").status, made) == ("waiting", ["0131"])


def test_a_subclass_that_checks_arguments_still_sees_every_call(on, store, made):
    class Careful(Person):
        def approve(self, proposal):
            return Reject() if proposal.arguments["id"] == "0132" else super().approve(proposal)

    store("tidy", steps=[FIND, CANCEL])
    assert (on(Careful()).run("tidy").status, made) == ("refused", ["0131"])


def test_a_call_that_turns_out_differently_asks_for_itself(on, store, made):
    steps = [call("so_far", "count"), call("one", "cancel", id="{{ item }}{{ so_far.result }}")]
    store("tidy", steps=[{"id": "each", "for_each": ["a", "b"], "steps": steps}])
    assert (on(person := Person()).run("tidy").status, made) == ("waiting", ["a0"])
    assert [row.arguments["id"] for row in person.tables[0]] == ["a0", "b0"]


def test_leaving_an_item_out_skips_all_its_calls_also_in_a_stored_command(on, store, made):
    store("inner", inputs={"id": {"type": "string"}}, steps=[call("x", "cancel", id="{{ id }}!")])
    steps = [call("one", "cancel", id="{{ item }}"), call("two", "inner", id="{{ item }}")]
    store("tidy", steps=[{"id": "each", "for_each": ["a", "b", "c"], "steps": steps}])
    assert (on(Person("1 3")).run("tidy").status, made) == ("done", ["b", "b!"])


def test_cautions_are_in_the_table_and_yes_alone_does_not_answer_them(on, store, folder):
    write = call("each", "file.write", path="{{ item }}", content="x")
    store("save", steps=[write | {"for_each": ["a.txt", ".hidden", "b.txt"]}])
    assert on(UnattendedChannel(approve=True)).run("save").status == "waiting"
    assert on(person := Person("2")).run("save").status == "done"
    assert [bool(row.cautions) for row in person.tables[0]] == [False, True, False]
    assert not (folder / ".hidden").exists()


def test_a_file_that_appears_after_the_yes_is_asked_about(on, store, folder):
    class Meddler(Person):
        def approve(self, proposal):
            decision = super().approve(proposal)
            (folder / "b.txt").write_text("mine")
            return decision

    write = call("each", "file.write", path="{{ item }}", content="x", overwrite=True)
    store("save", steps=[write | {"for_each": ["a.txt", "b.txt"]}])
    assert (on(Meddler()).run("save").status, (folder / "b.txt").read_text()) == ("waiting", "mine")


@pytest.mark.parametrize(("fails", "status", "then"), [("b", "done", ["a", "b"]), ("a", "waiting", [])])
def test_an_item_stays_left_out_when_its_file_is_mended(on, store, made, broken, folder, fails, status, then):
    (folder / "e.csv").write_text("id\na\nb\nc\n")
    store(
        "tidy", steps=[call("found", "table.read", path="e.csv"), CANCEL | {"for_each": "{{ found.rows }}"}]
    )
    broken.add(fails)
    stopped = on(Person("3")).run("tidy")
    broken.clear()
    (folder / "e.csv").write_text("id\na\nb\nc\nd\n")
    assert (on(UnattendedChannel(approve=True)).resume(stopped.run).status, made) == (status, then)
    if status == "waiting":
        assert (on(Person("3")).resume(stopped.run).status, made) == ("done", ["a", "b", "d"])


def test_a_plan_with_items_left_out_is_not_learned_and_says_why(on):
    said, person = [], Person("2")
    person.tell = lambda event: said.append(getattr(event, "content", ""))
    result = on(person).do("cancel the reviews", plan={"steps": [FIND, CANCEL]}, save="tidy").check()
    assert result.command is None and "include the items that you left out" in "".join(said)

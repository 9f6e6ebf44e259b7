import pytest
from conftest import ScriptedChannel
from effects import call

from command_agent import Command
from command_agent.core.events import Message


class Office:
    """Tools that report failures in words. `replies` overrides what a write answers, by id."""

    def __init__(self):
        self.people = {"amir": ["amir@example.com"], "nadia": ["nadia@example.com"]}
        self.events = [{"id": "0138", "title": "Budget review"}]
        self.order, self.deleted, self.replies = "3 chairs", [], {}
        self.success = "Event {id} deleted successfully."
        self.commands = [
            tool("find_person", "read", lambda a: self.people.get(a["name"], []), "name"),
            tool("search_events", "read", lambda a: self.events or "No events found.", "query"),
            tool("get_order", "read", lambda a: self.order, "id"),
            tool("delete_event", "write", self.delete, "id"),
        ]

    def delete(self, arguments):
        self.deleted.append(arguments["id"])
        reply = self.replies.get(arguments["id"], self.success)
        return reply.format(**arguments) if isinstance(reply, str) else reply


def tool(name, effect, function, argument):
    schema = {"type": "object", "properties": {argument: {"type": "string"}}}
    return Command(name=name, description=name, effect=effect, call=function, input_schema=schema)


CANCEL = {
    "inputs": {"name": {"type": "string", "value": "amir"}},
    "steps": [
        call("person", "find_person", name="{{ name }}"),
        call("found", "search_events", query="{{ person.result[0] }}"),
        call("cancel", "delete_event", id="{{ item.id }}") | {"for_each": "{{ found.result }}"},
    ],
}
ONE = {"steps": [call("cancel", "delete_event", id="0138")]}


@pytest.fixture
def office():
    return Office()


@pytest.fixture
def agent(make_agent, office):
    return make_agent(*office.commands)


@pytest.fixture
def taught(agent, office):
    assert agent.do("cancel all meetings with amir", plan=CANCEL, save="cancel").command == "cancel"
    office.deleted.clear()
    office.events = [{"id": id, "title": "Sync"} for id in ("1", "2", "3")]
    return lambda: agent.run("cancel", {"name": "nadia"})


def test_the_stored_command_shows_its_assumptions_and_no_contents(taught, home):
    text = (home / "commands/cancel.yaml").read_text()
    for part in ("format: 2", "person.result | length == 1", "Event deleted successfully", "form == "):
        assert part in text
    assert not [word for word in ("0138", "Budget", "example.com") if word in text]


def test_a_longer_list_and_other_ids_do_not_stop_a_replay(taught, office):
    assert (taught().status, office.deleted) == ("done", ["1", "2", "3"])


def test_an_empty_list_is_done_and_says_that_nothing_changed(taught, office):
    office.events = []
    result = taught()
    assert (result.status, result.note) == (
        "done",
        "Nothing was changed: step cancel had no items in {{ found.result }}.",
    )


@pytest.mark.parametrize("found", [[], ["nadia@example.com", "nadia.b@example.com"]])
def test_a_replay_needs_exactly_one_match(taught, office, found):
    office.people["nadia"] = found
    result = taught()
    assert (result.status, office.deleted) == ("failed", [])
    assert "exactly one match" in result.error and all(each in result.error for each in found)


def test_a_first_run_does_not_take_the_first_of_two_people(agent, office):
    office.people["amir"].append("amir.b@example.com")
    result = agent.do("cancel all meetings with amir", plan=CANCEL, save="cancel")
    assert (result.status, office.deleted, "amir.b@example.com" in result.error) == ("failed", [], True)


def test_a_row_that_was_looked_up_in_a_table_must_stay_the_only_one(agent, office, folder):
    (folder / "events.csv").write_text("title,id\nSync,a1\nLunch,a2\n")
    steps = [
        call("load", "table.read", path="events.csv"),
        call("sync", "table.filter", rows="{{ load.rows }}", column="title", op="=", value="Sync"),
        call("cancel", "delete_event", id="{{ sync.rows[0].id }}"),
    ]
    result = agent.do("cancel the sync", plan={"steps": steps}, save="sync").check()
    (folder / "events.csv").write_text("title,id\nSync,a3\nSync,a4\n")
    assert "exactly one match" in agent.do("cancel the sync").error
    assert (result.command, office.deleted) == ("sync", ["a1"])


def test_a_request_for_the_first_of_several_is_no_lookup(agent, office):
    steps = [call("found", "search_events"), call("cancel", "delete_event", id="{{ found.result[0].id }}")]
    agent.do("cancel my first meeting", plan={"steps": steps}, save="first").check()
    office.events = [{"id": "1"}, {"id": "2"}]
    assert (agent.run("first").status, office.deleted) == ("done", ["0138", "1"])


@pytest.mark.parametrize("reply", ["Event not found.", "Queued for review", "Termin unbekannt", {"wait": 3}])
@pytest.mark.parametrize(("settle", "made"), [("skip", ["1", "2", "3"]), ("redo", ["1", "2", "2", "3"])])
def test_another_reply_stops_the_loop_and_only_a_person_repeats_it(
    agent, taught, office, reply, settle, made
):
    office.replies["2"] = reply
    result = taught()
    assert (result.status, office.deleted) == ("failed", ["1", "2"])
    assert (reply if isinstance(reply, str) else "wait") in result.error
    assert (agent.resume(result.run).status, office.deleted) == ("unsure", ["1", "2"])
    office.replies.clear()
    assert (agent.resume(result.run, settle).status, office.deleted) == ("done", made)


@pytest.mark.parametrize(
    ("first", "later"),
    [
        ("Deleted 'Budget review' for Ann", "Deleted 'Lunch' for Bob Stone"),
        ("Removed budget review", "Removed lunch"),
        ("Deleted 1 event", "Deleted 2 events"),
        ("Alice was removed", "3 guests were removed"),
        ("Event deleted with priority high", "Event deleted with priority low"),
        ({"id": 1, "message": "hello team"}, {"id": 2, "message": "bye all"}),
        ("00000301", "abcdef"),
        ("plots/a.png", "plots/b c.png"),
        ({"status": "ok", "id": 1}, {"status": "ok", "id": 2}),
    ],
)
def test_what_varies_in_a_reply_is_not_expected(agent, office, first, later):
    office.success = first
    agent.do("cancel all meetings with amir", plan=CANCEL, save="cancel").check()
    office.success = later
    agent.run("cancel", {"name": "amir"}).check()
    office.success = "Come back tomorrow"
    assert agent.run("cancel", {"name": "amir"}).status == "failed"


@pytest.mark.parametrize(
    "reply",
    [
        "Event not found.",
        "Error: 404 no such order",
        "Missing task details.",
        "Please provide an id.",
        "Couldn't reach the calendar",
        "429 Too Many Requests",
        {"ok": False},
    ],
)
def test_a_failure_in_words_is_not_done_and_not_learned(agent, office, reply):
    office.success = reply
    result = agent.do("cancel 0138", plan=ONE, save="one")
    assert (result.status, agent.registry.resolve("one")) == ("failed", None)
    assert not isinstance(reply, str) or reply in result.error


@pytest.mark.parametrize(
    "reply", ["Deleted. No mail was sent.", "Deleted 'Do not disturb'", "Finished with no errors", "ok"]
)
def test_a_success_may_hold_a_denial(agent, office, reply):
    office.success = reply
    assert agent.do("cancel 0138", plan=ONE, save=False).status == "done"


@pytest.mark.parametrize("reply", ["Error: 404 no such order", "Order not found."])
def test_a_failed_read_is_not_written_over_a_file_and_is_tried_again(agent, office, folder, reply):
    steps = [
        call("get", "get_order", id="7"),
        call("save", "file.write", path="o.txt", content="{{ get.result }}"),
    ]
    agent.do("save order 7 to o.txt", plan={"steps": steps}, save="order").check()
    office.order = reply
    result = agent.do("save order 7 to o.txt")
    assert (result.status, reply in result.error) == ("failed", True)
    assert (folder / "o.txt").read_text().strip() == "3 chairs"
    office.order = "Do not stack them"
    assert agent.resume(result.run).status == "done"


def test_a_plan_that_tests_for_the_words_gets_them(agent, office):
    office.order = "Order not found."
    steps = [call("get", "get_order"), ONE["steps"][0] | {"if": "{{ 'not found' in get.result }}"}]
    assert (agent.do("tidy", plan={"steps": steps}, save=False).status, office.deleted) == ("done", ["0138"])


def test_a_run_whose_writes_were_all_skipped_says_why(make_agent, office):
    channel = ScriptedChannel()
    steps = [call("found", "search_events"), ONE["steps"][0] | {"if": "{{ found.result | length > 5 }}"}]
    result = make_agent(*office.commands, channel=channel).do("tidy", plan={"steps": steps}, save=False)
    said = "Nothing was changed: step cancel was skipped, since {{ found.result | length > 5 }} was false."
    assert result.to_dict()["note"] == said
    assert said in [event.content for event in channel.events if isinstance(event, Message)]


def test_the_same_plan_taught_again_is_the_same_command(agent, taught):
    assert agent.do("drop every meeting with amir", plan=CANCEL, save="cancel").command == "cancel"


def status_of(make_agent, name, effect, reply):
    return make_agent(tool(name, effect, lambda arguments: reply, "id"), standard=False).run(name).status


@pytest.mark.parametrize(
    ("name", "effect", "reply"),
    [
        ("delete_jobs", "write", "Deleted 2 failed jobs"),
        ("mark_mail", "write", "Marked mail 7 as not spam"),
        ("update_task", "write", "Status set to Failed"),
        ("remind", "write", "Reminder sent about missing invoice"),
        ("import_rows", "write", "Imported 10 rows, 0 invalid"),
        ("save", "write", "Saved, no restart required"),
        ("sync", "write", "No changes needed"),
        ("commit", "write", "nothing to commit, working tree clean"),
        ("last_error", "read", "Error: disk full"),
        ("lint", "read", {"errors": 3, "warnings": 1}),
        ("get_build", "read", {"id": 7, "name": "nightly", "success": False, "minutes": 3}),
    ],
)
def test_an_honest_reply_may_speak_of_failures(make_agent, name, effect, reply):
    assert status_of(make_agent, name, effect, reply) == "done"


@pytest.mark.parametrize(
    ("name", "effect", "reply"),
    [
        ("delete_jobs", "write", "Deleted 3 jobs, 2 failed"),
        ("delete_jobs", "write", "Deleted 3 but 2 failed"),
        ("delete_jobs", "write", "Deleted jobs cannot be deleted"),
        ("update_task", "write", "Status cannot be set to Done"),
        ("update_task", "write", "No changes made: task not found"),
        ("remind", "write", "Reminder sent to Ann failed"),
        ("remind", "write", {"status": 404, "message": "Not Found"}),
        ("remind", "write", {"error": "bounced", "code": 5, "id": 2, "to": "ann"}),
        ("get_order", "read", "Unauthorized"),
        ("get_order", "read", "Permission denied"),
        ("get_order", "read", "Rate limit exceeded."),
    ],
)
def test_a_failure_is_seen_beside_words_of_success(make_agent, name, effect, reply):
    assert status_of(make_agent, name, effect, reply) == "failed"


def test_a_search_that_gives_nothing_at_all_has_no_items(make_agent):
    replies = [None, [{"id": "1"}]]
    agent = make_agent(tool("search", "read", lambda arguments: replies.pop(), "query"))
    agent.do("look around", plan={"steps": [call("found", "search")]}, save="look").check()
    assert agent.run("look").status == "done"


def test_after_an_unmet_expectation_resume_reads_again_what_followed_the_last_write(agent, office, store):
    ready = {"that": "{{ size.result > 8 }}", "else": "The order is too small."}
    steps = [
        *ONE["steps"],
        call("get", "get_order"),
        call("size", "python.compute", code="len(text)", values={"text": "{{ get.result }}"})
        | {"expect": [ready]},
        call("last", "delete_event", id="2"),
    ]
    store("sized", format=2, steps=steps)
    stopped = agent.run("sized")
    assert [stopped.status, agent.resume(stopped.run).status] == ["failed", "failed"]
    office.order = "300 chairs"
    assert (agent.resume(stopped.run).status, office.deleted) == ("done", ["0138", "2"])


@pytest.mark.parametrize(
    ("request_", "listing", "rest", "status"),
    [
        ("cancel all events", None, {"has_more": True}, "failed"),
        ("cancel all events", None, {"meta": {"next_cursor": "x"}}, "failed"),
        ("cancel all events", None, {"has_more": False, "next_cursor": "x"}, "done"),
        ("cancel some events", None, {"has_more": True}, "done"),
        ("cancel the events", {"from": "events"}, {"nextPageToken": "x"}, "failed"),
        (
            "cancel the events",
            {"cursor": "query", "next": "next"},
            {"next": None, "has_more": True},
            "failed",
        ),
    ],
)
def test_one_page_does_not_pass_for_all(make_agent, office, request_, listing, rest, status):
    search = tool("search", "read", lambda arguments: {"events": office.events} | rest, "query")
    steps = [
        call("found", "search") | ({"list": {"from": "events"} | listing} if listing else {}),
        CANCEL["steps"][2] | {"for_each": "{{ found }}" if listing else "{{ found.events }}"},
    ]
    result = make_agent(search, *office.commands).do(request_, plan={"steps": steps}, save=False)
    assert (result.status, bool(office.deleted)) == (status, status == "done")
    assert status == "done" or "more items" in result.error


def test_pages_start_where_the_tool_says(make_agent):
    schema = {"type": "object", "properties": {"page": {"type": "integer", "default": 0}}}
    search = Command(
        name="search", effect="read", call=lambda a: [[1], [2], []][a["page"]], input_schema=schema
    )
    plan = {"steps": [call("found", "search") | {"list": {"page": "page"}}]}
    assert make_agent(search).do("list them", plan=plan, save=False).outputs == {"result": [1, 2]}

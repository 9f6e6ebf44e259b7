"""The keys of format 2: `expect`, `else` and `list`."""

import random
from datetime import date, timedelta

import pytest

from command_agent import Command
from command_agent.core.definition import Definition
from command_agent.core.errors import Invalid


def tool(name, call, effect="read", description=""):
    return Command(name=name, effect=effect, description=description, call=lambda given: call(**given))


@pytest.fixture
def sent():
    return []


@pytest.fixture
def run(make_agent, store, sent):
    def run(steps, *tools, outputs=None, **inputs):
        declared = {name: {} for name in inputs}
        store("job", format=2, inputs=declared, steps=steps, outputs=outputs or {})
        return make_agent(tool("send", lambda to: sent.append(to), "write"), *tools).run("job", inputs)

    return run


@pytest.fixture
def listed(run):
    def listed(call, options=True, **arguments):
        steps = [{"id": "found", "run": "search_events", "with": arguments, "list": options}]
        return run(steps, tool("search_events", call), outputs={"items": "{{ found }}"})

    return listed


def send(id, to, **keys):
    return {"id": id, "run": "send", "with": {"to": to}, **keys}


@pytest.mark.parametrize("people", [["ann"], ["ann", "anna"]])
def test_an_expectation_that_fails_stops_the_run_with_its_text(run, sent, people):
    one = {"that": "{{ who.result | length == 1 }}", "else": "{{ who.result | length }} people match"}
    steps = [{"id": "who", "run": "find", "expect": [one]}, send("mail", "{{ who.result[0] }}")]
    result = run(steps, tool("find", lambda: people))
    if len(people) == 1:
        assert (result.status, sent) == ("done", ["ann"])
    else:
        assert (result.status, sent) == ("failed", [])
        assert "failed: 2 people match" in result.error


def test_an_expectation_is_checked_before_the_first_step(run, sent):
    result = run([send("a", "x"), send("b", "y", expect=[{"that": "{{ nowhere }}", "else": "no"}])])
    assert (result.status, sent) == ("invalid", [])


@pytest.mark.parametrize(("late", "told"), [(True, []), (False, ["praise"])])
def test_else_runs_only_when_the_if_does_not_hold(run, sent, late, told):
    # The group's value is null even when it runs, which must not be taken for its being skipped.
    group = {"id": "remind", "if": "{{ late }}", "steps": [send("never", "x", **{"if": "{{ false }}"})]}
    run([group, send("praise", "praise", **{"else": "remind"})], late=late).check()
    assert sent == told


def test_only_a_file_with_a_new_key_says_format_2():
    first = send("a", "x", **{"if": "{{ late }}"})
    assert Definition.from_dict({"steps": [first]}).to_dict()["format"] == 1
    for keys in ({"else": "a"}, {"list": True}, {"expect": [{"that": "{{ b }}", "else": "no"}]}):
        document = {"format": 2, "steps": [{"id": "all", "steps": [first, send("b", "y", **keys)]}]}
        assert Definition.from_dict(document).to_dict() == document


@pytest.mark.parametrize(
    "keys",
    [
        {"else": "a"},
        {"else": "z"},
        {"list": {"cursor": "c"}},
        {"list": {"page": "a", "offset": "b"}},
        {"list": False},
    ],
)
def test_keys_that_do_not_go_together_are_refused(keys):
    with pytest.raises(Invalid):
        Definition.from_dict({"steps": [send("a", "x"), send("b", "y", **keys)]})


@pytest.mark.parametrize(
    ("reply", "items"),
    [
        ([{"id": 1}, {"id": 2}], [{"id": 1}, {"id": 2}]),
        ({"id": 1}, [{"id": 1}]),
        ("ann@example.com", ["ann@example.com"]),
        ({"events": [1, 2]}, [1, 2]),
        ({"status": 200, "headers": {}, "body": [1]}, [1]),
        ({"text": "{}", "data": {"id": 1}}, [{"id": 1}]),
        *((none, []) for none in ([], None, {"text": ""}, "No events found.", {"text": "No matches found"})),
        *((none, []) for none in ("Nothing found", "0 results", "No upcoming events were found for raj.")),
    ],
)
def test_many_one_and_none_all_arrive_as_a_list(listed, reply, items):
    assert listed(lambda: reply).outputs == {"items": items}


@pytest.mark.parametrize(
    "reply",
    [
        *("Error: 404 no such order", "No search parameters provided.", "No credentials found."),
        *("Calendar not found.", "Unauthorized", "No events found: the server is down", "500"),
        *({"error": "rate limited"}, {"ok": False}, {"total": 0, "events": []}, {"page": {"events": []}}),
    ],
)
def test_an_error_or_a_doubt_never_becomes_a_list(listed, reply):
    assert listed(lambda: reply).status == "failed"


def test_a_plan_can_say_where_the_items_are_and_what_none_sounds_like(listed):
    assert listed(lambda: {"total": 1, "events": [7]}, {"from": "events"}).outputs == {"items": [7]}
    assert listed(lambda: "All quiet.", {"none": "All quiet."}).outputs == {"items": []}


def by_cursor(after=0):
    return {"rows": list(range(7))[after : after + 3], "page": {"next": after + 3 if after < 4 else None}}


def test_pages_are_fetched_to_the_end(listed):
    everything = {"items": list(range(7))}
    assert listed(by_cursor, {"from": "rows", "cursor": "after", "next": "page.next"}).outputs == everything
    assert listed(lambda p: list(range(7))[p * 3 - 3 : p * 3], {"page": "p"}).outputs == everything
    nested = listed(lambda q: list(range(7))[q["skip"] :][: q["n"]], {"offset": "q.skip"}, q={"n": 2})
    assert nested.outputs == everything


def test_paging_that_does_not_advance_or_is_misnamed_fails(listed):
    assert "same items" in listed(lambda p: [1, 2], {"page": "p"}).error
    cursor = {"from": "rows", "cursor": "after", "next": "next"}
    assert "same cursor" in listed(lambda after=0: {"rows": [1], "next": "a"}, cursor).error
    assert "has no 'next'" in listed(by_cursor, cursor).error


def five_at_a_time(events):
    return lambda start, end: [e for e in events if start <= e["on"] <= end][:5] or "No events found."


RANGE = {"start": "2024-01-01", "end": "2099-01-01"}


@pytest.mark.parametrize("limit", [{"limit": 5}, {}])
@pytest.mark.parametrize("seed", range(6))
def test_a_search_with_no_cursor_is_narrowed_until_it_has_given_all(listed, seed, limit):
    chance, time = random.Random(seed), " 09:30:00" * (seed % 2)
    days = chance.sample([n // 4 for n in range(60)], 4 + 5 * seed)
    events = [{"id": n, "on": f"{date(2024, 1, 1) + timedelta(day)}{time}"} for n, day in enumerate(days)]
    ends = {name: day + time for name, day in RANGE.items()}
    result = listed(five_at_a_time(events), limit | {"split": ["start", "end"]}, **ends)
    assert sorted(result.outputs["items"], key=lambda event: event["id"]) == events


@pytest.mark.parametrize("options", [{"limit": 5}, {"limit": 5, "split": ["start", "end"]}])
def test_a_job_over_all_stops_before_it_does_only_the_first_five(run, sent, options):
    events = [{"id": n, "on": "2024-03-05"} for n in range(6)]
    steps = [
        {"id": "found", "run": "search_events", "with": RANGE, "list": options},
        send("each", "{{ item.id }}", for_each="{{ found }}"),
    ]
    result = run(steps, tool("search_events", five_at_a_time(events)))
    assert (result.status, sent) == ("failed", [])
    assert "there may be more" in result.error


EACH = [
    {"id": "found", "run": "search_events"},
    send("each", "{{ item.id }}", for_each="{{ found.result }}"),
]


@pytest.mark.parametrize(
    ("reply", "ids"),
    [([{"id": 1}, {"id": 2}], [1, 2]), ({"id": 1}, [1]), ("No events found.", []), (None, [])],
)
def test_a_reply_that_is_read_as_a_list_is_one_without_saying_so(run, sent, reply, ids):
    result = run(EACH, tool("search_events", lambda: reply), outputs={"n": "{{ found.result | length }}"})
    assert (result.outputs, sent) == ({"n": len(ids)}, ids)


def test_one_item_is_counted_as_one_once_the_tool_has_given_lists(run):
    item = {"id": 1, "tags": []}
    replies = [
        {"text": "", "data": [item, item]},
        {"text": "", "data": item},
        {"text": ""},
        {"text": "Oh no!"},
    ]
    search, count = tool("search_events", lambda: replies.pop(0)), {"n": "{{ found.data | length }}"}
    assert [run(EACH[:1], search, outputs=count).outputs["n"] for _ in range(3)] == [2, 1, 0]
    assert "Oh no!" in run(EACH[:1], search, outputs=count).error


def test_a_command_that_reads_the_words_itself_still_gets_them(run, sent):
    replies = [[{"id": 1}], "No events found."]
    steps = [EACH[0], send("tell", "none", **{"if": "{{ found.result == 'No events found.' }}"})]
    for _ in range(2):
        run(steps, tool("search_events", lambda: replies.pop(0))).check()
    assert sent == ["none"]


def test_a_key_that_a_reply_lacks_stops_the_run_before_its_first_write(run, sent):
    steps = [EACH[0], send("first", "x"), EACH[1]]
    result = run(steps, tool("search_events", lambda: [{"id": 1}, {"name": "b"}]))
    assert (result.status, sent) == ("failed", [])
    assert "has no 'id'" in result.error

"""The small call between recall and planning. The model is scripted, and often wrong on purpose."""

import pytest
from model_server import plan

from command_agent import UnattendedChannel, command

BOOK = """
format: 2
description: Book a room for a person at a time tomorrow
phrasings: ["book the [studio](room) for [Ada](who) at [10:30](start) tomorrow"]
inputs:
  room: {enum: [r1, r2], x-words: {r1: [hall], r2: [studio]}}
  who: {type: string}
  start: {type: string, format: time, x-as: "%H:%M"}
steps: [{id: a, run: reserve, with: {room: "{{ room }}", who: "{{ who }}", start: "{{ start }}"}}]
"""
DECLINE = plan(action="decline", message="No.")


def match(more=None, command="book", **inputs):
    pointed = [
        {"name": name, "words": said[0], "means": said[1]}
        if isinstance(said, tuple)
        else {"name": name, "words": said, "means": None}
        for name, said in inputs.items()
    ]
    return {"command": command, "inputs": pointed, "more": more}


@pytest.fixture
def booked():
    return []


@pytest.fixture
def agent(make_agent, store, booked):
    @command
    def reserve(room: str, who: str, start: str) -> None:
        """Reserve a room."""
        booked.append((room, who, start))

    store("book", BOOK)
    return make_agent(reserve)


def test_a_new_wording_costs_one_small_call_and_then_none(agent, model, booked):
    model.script(match(who="Grace", room=("big room", "r1"), start="2pm"))
    first = agent.do("Grace needs the big room booked tomorrow, from 2pm").check()
    second = agent.do("Alan needs the big room booked tomorrow, from 9:15am").check()
    assert [(each.route, each.model["calls"]) for each in (first, second)] == [
        ("recalled", 1),
        ("recalled", 0),
    ]
    assert booked == [("r1", "Grace", "14:00"), ("r1", "Alan", "09:15")]
    assert len(model.requests[0].raw) < 4_000


def test_the_model_settles_words_with_two_readings_each_time(agent, model, booked):
    model.script(*[match(who="Ada", room="hall", start=("3", "3 pm"))] * 2)
    for _ in "12":
        assert agent.do("book the hall for Ada at 3 tomorrow").model["calls"] == 1
    assert booked == [("r1", "Ada", "15:00")] * 2


def test_the_wording_is_kept_only_once_the_run_is_approved(agent, model):
    model.script(match(who="Grace", room="hall", start="2pm"))
    request = "Grace needs the hall booked tomorrow, from 2pm"
    waiting = agent.using(UnattendedChannel()).do(request)
    assert (waiting.status, agent.recall(request)) == ("waiting", None)
    agent.resume(waiting.run).check()
    assert agent.recall(request).command == "book"


@pytest.mark.parametrize(
    ("tail", "reply"),
    [
        (" and order lunch", match(more="and order lunch", who="Grace", room="hall", start="2pm")),
        (" for 90 minutes", match(who="Grace", room="hall", start="2pm")),
        ("", match(who="Alan", room="hall", start="2pm")),
        ("", match(who="Grace", room="hall", start="Grace")),
        ("", match(who="Grace", room=("booked", "r9"), start="2pm")),
        ("", match(who="Grace", room="hall")),
        ("", match(command="reserve", who="Grace", room="hall", start="2pm")),
        ("", match(command=None)),
    ],
)
def test_what_the_request_does_not_bear_out_goes_to_the_planner(agent, model, booked, tail, reply):
    model.script(reply, DECLINE)
    assert agent.do(f"Grace needs the hall booked tomorrow, from 2pm{tail}").status == "declined"
    assert booked == []


def test_the_model_cannot_overrule_words_that_are_clear(agent, model, booked):
    model.script(match(who="Grace", room=("hall", "r2"), start=("2pm", "5pm")))
    agent.do("Grace needs the hall booked tomorrow, from 2pm").check()
    assert booked == [("r1", "Grace", "14:00")]


def test_a_terse_request_gets_the_call_unless_it_is_taught_under_a_name(agent, model, booked):
    model.script(DECLINE, match(who="Grace", room="hall", start="2pm"))
    assert agent.do("Grace -> hall, 2pm", save="new-job").status == "declined"
    assert agent.do("Grace -> hall, 2pm").route == "recalled"


def test_no_call_is_made_when_nothing_stored_is_near_or_planning_is_off(agent, model):
    model.script(DECLINE)
    assert agent.do("translate this poem into French").model["calls"] == 1
    off = agent.using(agent.executor.channel, planner="none")
    assert off.do("Grace needs the hall booked tomorrow, from 2pm").model["calls"] == 0


def test_a_default_is_not_used_against_the_request(agent, model, booked, store):
    store("book", BOOK.replace("enum: [r1, r2],", "enum: [r1, r2], default: r2,"))
    model.script(match(who="Grace", start="2pm"), DECLINE)
    assert agent.do("Grace needs the hall booked tomorrow, from 2pm").status == "declined"
    assert booked == []

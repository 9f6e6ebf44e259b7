"""A new item that is filtered out stays new, and one that was written for is never written again."""

import pytest
from conftest import ScriptedChannel
from effects import Plans

from command_agent import command
from command_agent.core.channel import Approve, ApproveLoop
from command_agent.core.errors import Failed

CLOSED = "selectattr('status', 'eq', 'closed')"
IS_CLOSED = "{{ item.status == 'closed' }}"


def call(id, run, keys=None, **arguments):
    return {"id": id, "run": run, "with": arguments, **(keys or {})}


def keep(rows="{{ new.rows }}"):
    return call("kept", "table.filter", rows=rows, column="status", value="closed")


def send(what, id="send", **keys):
    return call(id, "send", {key.rstrip("_"): value for key, value in keys.items()}, what=what)


def code(text):
    return call("kept", "python.compute", code=text, values={"rows": "{{ new.rows }}"})


def titles(rows):
    return f"{{{{ {rows} | map(attribute='title') | join(' ') }}}}"


class Tickets:
    def __init__(self):
        self.status, self.sent, self.refused = {1: "open", 2: "closed", 3: "open"}, [], None

        @command(effect="read")
        def fetch() -> list:
            """List the tickets."""
            return [{"id": id, "title": f"T{id}", "status": s, "team": "a"} for id, s in self.status.items()]

        @command(effect="read")
        def details(id: int) -> dict:
            """Read one."""
            return {"title": f"T{id}", "status": self.status[id]}

        @command
        def send(what: str) -> None:
            """Send a text."""
            if what == self.refused:
                raise Failed("Not now.")
            self.sent += what.split()

        self.commands = fetch, details, send


@pytest.fixture
def tickets():
    return Tickets()


@pytest.fixture
def job(make_agent, tickets, store):
    def make(*steps, **keys):
        store(
            "post", inputs={"rows": {"type": "array"}}, steps=[keep("{{ rows }}"), send(titles("kept.rows"))]
        )
        new = call("new", "items.new", rows="{{ got.result }}", key="id")
        store("job", steps=[call("got", "fetch"), new, *steps], **keys)
        return make_agent(*tickets.commands)

    return make


FILTERS = {
    "a filter, then one write": [keep(), send(titles("kept.rows"))],
    "a filter, then a loop": [keep(), send("{{ item.title }}", for_each="{{ kept.rows }}")],
    "a loop's if": [send("{{ item.title }}", for_each="{{ new.rows }}", if_=IS_CLOSED)],
    "an if in a loop's group": [
        {"id": "each", "for_each": "{{ new.rows }}", "steps": [send("{{ item.title }}", if_=IS_CLOSED)]}
    ],
    "an expression": [send(titles(f"new.rows | {CLOSED}"))],
    "a lookup for each id": [
        {
            "id": "each",
            "for_each": "{{ new.rows | map(attribute='id') | list }}",
            "parallel": 2,
            "steps": [
                {"id": "one", "run": "details", "with": {"id": "{{ item }}"}},
                send("{{ one.title }}", if_="{{ one.status == 'closed' }}"),
            ],
        }
    ],
    "a filter on looked-up rows": [
        {"id": "all", "run": "details", "for_each": "{{ new.rows }}", "with": {"id": "{{ item.id }}"}},
        keep("{{ all }}"),
        send(titles("kept.rows")),
    ],
    "code": [code("[r for r in rows if r['status'] == 'closed']"), send(titles("kept.result"))],
    "code that also changes the rows": [
        code("[{'id': r['id'], 'title': r['title'].upper()} for r in rows if r['status'] == 'closed']"),
        send(titles("kept.result")),
    ],
    "a join that drops rows": [
        call("few", "table.select", rows="{{ new.rows }}", columns=["id", "title", "status"]),
        call(
            "kept",
            "table.join",
            rows="{{ few.rows }}",
            other=[{"status": "closed", "owner": "Ann"}],
            keep_unmatched=False,
        ),
        send(titles("kept.rows")),
    ],
    "columns dropped before and after": [
        call("few", "table.select", rows="{{ new.rows }}", columns=["id", "title", "status"]),
        keep("{{ few.rows }}"),
        call("one", "table.select", rows="{{ kept.rows }}", columns=["title"]),
        send(titles("one.rows"), if_="{{ kept.count > 0 }}"),
    ],
    "a stored command": [call("post", "post", rows="{{ new.rows }}")],
    "a count of all beside it": [
        keep(),
        send(titles("kept.rows")),
        call("log", "file.append", path="log", content="saw {{ new.count }}"),
    ],
}


@pytest.mark.parametrize("steps", FILTERS.values(), ids=FILTERS)
def test_an_item_that_is_filtered_out_is_written_once_it_qualifies(job, tickets, steps):
    agent = job(*steps, outputs={"seen": "{{ new.rows }}"})
    for change in ({}, {}, {3: "closed"}, {1: "closed", 4: "open"}, {}):
        tickets.status |= change
        agent.run("job").check()
    assert tickets.sent == ["T2", "T3", "T1"]


def test_a_week_with_nothing_to_append_loses_nothing(job, tickets):
    agent = job(keep(), call("save", "sheet.append", rows="{{ kept.rows }}", path="t.xlsx"))
    for status in ("open", "closed", "closed"):
        tickets.status = {1: status}
        agent.run("job").check()
    assert [row["id"] for row in agent.run("table.read", {"path": "t.xlsx"}).outputs["rows"]] == [1]


def test_a_job_that_only_reads_hands_over_what_is_in_its_outputs(job, tickets):
    agent, counts = job(keep(), outputs={"closed": "{{ kept.count }}"}), []
    for change in ({}, {}, {1: "closed", 3: "closed"}):
        tickets.status |= change
        counts.append(agent.run("job").outputs["closed"])
    assert counts == [1, 0, 2]


def test_a_resumed_run_still_knows_what_it_filtered_out(job, tickets):
    agent = job(*FILTERS["a filter, then a loop"])
    tickets.status[3], tickets.refused = "closed", "T3"
    stopped = agent.run("job")
    tickets.refused = None
    agent.resume(stopped.run).check()
    tickets.status[1] = "closed"
    agent.run("job").check()
    assert tickets.sent == ["T2", "T3", "T1"]


USING_ALL = {
    "a summary beside a filter": [
        keep(),
        send(titles("kept.rows")),
        call("all", "table.group", rows="{{ new.rows }}", by="team", function="max", column="id"),
        send("{{ item.team }}", "total", for_each="{{ all.rows }}"),
    ],
    "a text of all beside a filter": [keep(), send(titles("kept.rows") + " " + titles("new.rows"))],
    "duplicates": [
        call("teams", "table.unique", rows="{{ new.rows }}", columns=["team"]),
        send("{{ item.team }}", for_each="{{ teams.rows }}"),
    ],
    "duplicates in an expression": [send(titles("new.rows | unique(attribute='team')"))],
    "duplicates in code": [code("list({r['team']: r for r in rows}.values())"), send(titles("kept.result"))],
    "duplicates in a part of the code's result": [
        code("{'teams': list({r['team']: r for r in rows}.values())}"),
        send(titles("kept.result.teams")),
    ],
    "rows that code merges": [
        code("[rows[0] | {'title': ' '.join(r['title'] for r in rows)}] if rows else []"),
        send("{{ item.title }}", for_each="{{ kept.result }}"),
    ],
    "a join to a table with ids of its own": [
        call("both", "table.join", rows=[{"id": 1, "team": "a"}], other="{{ new.rows }}", on="team"),
        send(titles("both.rows"), if_="{{ new.count > 0 }}"),
    ],
    "a condition that picks from the source, beside a filter": [
        keep(),
        send(titles("kept.rows")),
        send(
            "{{ item.title }}",
            "each",
            for_each="{{ got.result }}",
            if_="{{ item.id in new.rows | map(attribute='id') | list }}",
        ),
    ],
    "one text for each item": [send("ping", for_each="{{ new.rows }}")],
    "only a condition": [send("ping", if_="{{ new.count > 0 }}")],
    "both branches": [
        {
            "id": "each",
            "for_each": "{{ new.rows }}",
            "steps": [send("yes", "a", if_=IS_CLOSED), send("no", "b", else_="a")],
        }
    ],
}


@pytest.mark.parametrize("steps", USING_ALL.values(), ids=USING_ALL)
def test_items_that_a_write_drew_on_are_handled(job, tickets, steps):
    agent = job(*steps, outputs={"new": "{{ new.count }}"})
    assert [agent.run("job").check().outputs["new"] for _ in "12"] == [3, 0]


def test_code_that_filters_and_drops_duplicates_keeps_only_the_filtered_new(job, tickets):
    one_for_each_team = "list({r['team']: r for r in rows if r['status'] == 'closed'}.values())"
    agent = job(code(one_for_each_team), send(titles("kept.result")))
    for change in ({3: "closed", 4: "closed"}, {}, {1: "closed"}):
        tickets.status |= change
        agent.run("job").check()
    assert tickets.sent == ["T4", "T1"]


def test_a_write_that_only_a_condition_ties_to_the_items_is_not_repeated(job, tickets):
    agent = job(keep(), send("ping", if_="{{ new.count > 0 }}"), outputs={"closed": "{{ kept.rows }}"})
    for _ in "12":
        agent.run("job").check()
    assert tickets.sent == ["ping"]


def test_an_item_that_a_person_leaves_out_is_handled(job, tickets, make_agent):
    class LeavesOutTheFirst(ScriptedChannel):
        def approve(self, proposal):
            if not proposal.loop():
                return Approve()
            first, *others = (call.id for call in proposal.loop())
            return ApproveLoop(frozenset(others), frozenset([first]))

    agent = job(send("{{ item.title }}", for_each="{{ new.rows }}"))
    make_agent(*tickets.commands, channel=LeavesOutTheFirst()).run("job").check()
    agent.run("job").check()
    assert tickets.sent == ["T2", "T3"]


def test_an_item_that_a_replaced_step_wrote_for_is_handled(job, tickets, make_agent):
    agent = job(send("{{ item.title }}", for_each="{{ new.rows }}"))
    tickets.refused = "T3"
    repair = Plans({"steps": [send("{{ item.title }}", "again", for_each="{{ new.rows }}", if_=IS_CLOSED)]})
    channel = ScriptedChannel([Approve()] * 4, ["yes", "no"])
    make_agent(*tickets.commands, channel=channel, planner=repair).run("job").check()
    tickets.refused = None
    agent.run("job").check()
    assert repair.tasks and tickets.sent[:2] == ["T1", "T2"] and "T1" not in tickets.sent[2:]

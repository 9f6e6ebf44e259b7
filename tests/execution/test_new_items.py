"""`items.new` and `last_run`: each item is handled once, however the runs stop."""

import pytest

from command_agent import command
from command_agent.core.errors import Failed, Unavailable

STEPS = [
    {"id": "got", "run": "fetch", "with": {"board": "{{ board }}"}},
    {"id": "new", "run": "items.new", "with": {"rows": "{{ got.result }}", "key": "id"}},
    {"id": "each", "for_each": "{{ new.rows }}", "run": "send", "with": {"id": "{{ item.id }}"}},
]


class Board:
    def __init__(self):
        self.ids, self.sent, self.is_down, self.fault = [1, 2], [], False, {}

        @command(effect="read")
        def fetch(board: str) -> list:
            """List the tickets."""
            if self.is_down:
                raise Failed("Down.")
            return [{"id": id} for id in self.ids]

        @command
        def send(id: int) -> None:
            """Send one."""
            if id in self.fault:
                raise self.fault[id]
            self.sent.append(id)

        self.commands = fetch, send


@pytest.fixture
def board():
    return Board()


@pytest.fixture
def agent(make_agent, board, store):
    store("sync", inputs={"board": {"type": "string", "default": "a"}}, steps=STEPS)
    return make_agent(*board.commands)


def test_each_item_is_handled_once_for_each_set_of_inputs(agent, board):
    agent.run("sync").check()
    board.ids += [3, 3]
    assert [agent.run("sync", {"board": "a"}).status for _ in "12"] == ["done", "done"]
    assert board.sent == [1, 2, 3]
    agent.run("sync", {"board": "b"}).check()
    assert board.sent == [1, 2, 3, 1, 2, 3]


def test_the_next_run_first_finishes_one_that_stopped_halfway(agent, board):
    board.fault = {2: Unavailable("Busy.")}
    stopped = agent.run("sync")
    board.ids.append(3)
    assert (agent.run("sync").run, board.sent) == (stopped.run, [1])
    board.fault = {}
    agent.run("sync").check()
    assert (board.sent, agent.resume(stopped.run).status) == ([1, 2, 3], "done")


def test_an_unsure_item_holds_up_the_job_until_a_person_settles_it(agent, board):
    board.fault = {2: TimeoutError()}
    unsure = agent.run("sync")
    board.fault = {}
    assert [agent.run("sync").status, agent.executor.run("sync").status] == ["unsure", "waiting"]
    agent.resume(unsure.run, "skip").check()
    agent.run("sync").check()
    assert board.sent == [1]


def test_an_older_run_that_wrote_nothing_reads_again_when_it_is_resumed(agent, board):
    board.fault = {1: Failed("Not now.")}
    older = agent.run("sync")
    board.fault = {}
    agent.run("sync").check()
    board.ids.append(3)
    agent.resume(older.run).check()
    assert board.sent == [1, 2, 3]


def test_the_run_that_taught_a_command_counts_as_its_first(make_agent, board):
    agent = make_agent(*board.commands)
    plan = {"inputs": {"board": {"value": "support"}}, "steps": STEPS}
    agent.do("send the new tickets of support", plan=plan, save="tickets").check()
    board.ids.append(3)
    assert agent.do("send the new tickets of support").check().route == "recalled"
    assert board.sent == [1, 2, 3]


def test_a_command_that_another_calls_remembers_as_itself(agent, board, store):
    store("outer", steps=[{"id": "a", "run": "sync"}])
    agent.run("outer").check()
    agent.run("sync").check()
    assert board.sent == [1, 2]


def test_undo_makes_items_new_again_only_if_their_writes_were_reversed(agent, board, store, folder):
    agent.executor.undo(agent.run("sync").run)
    agent.run("sync").check()
    append = {"id": "add", "run": "file.append", "with": {"path": "l", "content": "{{ new.count }}"}}
    store("count", inputs={"board": {"default": "a"}}, steps=[*STEPS[:2], append])
    agent.executor.undo(agent.run("count").run)
    agent.run("count").check()
    assert (board.sent, (folder / "l").read_text()) == ([1, 2], "2\n")


@pytest.mark.parametrize("rows", [[{"id": 1, "a": 1}, {"id": 1, "a": 2}], [{"id": ""}], [{"name": "x"}]])
def test_a_key_that_does_not_tell_items_apart_stops_the_run(agent, rows):
    assert agent.run("items.new", {"rows": rows, "key": "id"}).status == "failed"


def test_last_run_outlives_the_journals_runs(agent, board, store):
    outputs = {"before": "{{ last_run }}", "count": "{{ got.result | length }}"}
    store("since", inputs={"board": {"default": "a"}}, steps=STEPS[:1], outputs=outputs)
    assert agent.registry.require("since").definition.to_dict()["format"] == 2
    first = agent.run("since").check()
    board.is_down = True
    agent.run("since")
    board.is_down = False
    for result in agent.executor.runs():
        agent.executor.journal.drop([result.run])
    last = agent.run("since").check().outputs["before"]
    assert (first.outputs["before"], last["outputs"]["count"]) == (None, 2)
    assert last["started"][:19] == first.started[:19]
    assert agent.run("since", {"board": "b"}).outputs["before"] is None


def test_a_format_1_input_named_last_run_is_the_commands_own(agent, store):
    store(
        "old",
        inputs={"last_run": {"default": "x"}},
        steps=[{**STEPS[0], "with": {"board": "a"}}],
        outputs={"a": "{{ last_run }}"},
    )
    assert agent.run("old").outputs == {"a": "x"}
    assert agent.registry.require("old").definition.to_dict()["format"] == 1


def test_undoing_a_run_that_stopped_halfway_skips_no_item_and_repeats_none(agent, board):
    board.ids, board.fault = [1, 2, 3], {2: Failed("Not now.")}
    agent.executor.undo(agent.run("sync").run)
    board.fault = {}
    agent.run("sync").check()
    assert board.sent == [1, 2, 3]


def test_an_input_that_an_edit_adds_does_not_make_old_items_new(agent, board, store):
    agent.run("sync").check()
    inputs = {"board": {"type": "string", "default": "a"}, "kind": {"type": "string", "default": "spam"}}
    store("sync", inputs=inputs, steps=STEPS)
    board.ids.append(3)
    assert len(agent.run("sync", rehearse=True).writes) == 1
    agent.run("sync").check()
    assert board.sent == [1, 2, 3]

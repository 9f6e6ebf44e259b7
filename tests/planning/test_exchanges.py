"""Plans that a model wrote for the benchmark's chores, seeing only the request beside each in exchanges/.

The requests are those of the first release. They show that such replies still run and are learned, and say
nothing of how a model answers today's wording.
"""

import json
import runpy
import shutil
from pathlib import Path

import pytest
from model_server import ModelServer

EXCHANGES = Path(__file__).with_name("exchanges")
BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
SCORE = runpy.run_path(str(BENCHMARKS / "score"))
CHORES = {job["first"]["request"]: job for job in SCORE["records"](BENCHMARKS / "data/chores/chores.jsonl")}


def fields(node, path=()):
    if not isinstance(node, dict):
        return {path}
    return set().union(*(fields(part, (*path, key)) for key, part in node.items()))


@pytest.fixture
def fresh_files(folder):
    def restore():
        for path in folder.iterdir():
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        shutil.copytree(BENCHMARKS / "data/chores/files", folder, dirs_exist_ok=True)
        return SCORE["snapshot"](folder)

    return restore


@pytest.fixture
def replay(make_agent, monkeypatch):
    """Ask again, with the recorded reply as the only one. Gives the request and the result."""

    def run(name):
        recorded = json.loads((EXCHANGES / f"{name}.request.json").read_text(encoding="utf-8"))
        facts = recorded["messages"][-1]["content"]
        request = facts.rpartition("Request:\n")[2]
        with ModelServer((EXCHANGES / f"{name}.reply.txt").read_text(encoding="utf-8")) as server:
            server.configure(monkeypatch)
            result = make_agent().do(request)
        (sent,) = server.requests
        # The reply is evidence only while its fields are still asked for, about the same files.
        assert fields(recorded["response_format"]) <= fields(sent.body["response_format"])
        assert facts.partition("\nFiles:\n")[2].partition("\nToday:")[0] in sent.prompt
        assert len(sent.raw) < 16_000
        return request, result

    return run


@pytest.mark.parametrize("name", ["loop", "group-in-a-loop", "join", "two-writes"])
def test_a_models_plan_does_the_chore_and_is_recalled(name, replay, fresh_files, make_agent, folder):
    before = fresh_files()
    request, result = replay(name)
    job = CHORES[request]
    assert (result.status, result.route) == ("done", "planned"), result.error
    assert SCORE["meets"](job["first"]["expect"], result.outputs, before, SCORE["snapshot"](folder))

    fresh_files()
    again = make_agent(planner="none").do(job["again"]["request"])
    assert (again.status, again.route) == ("done", "recalled"), again.error
    assert SCORE["meets"](job["again"]["expect"], again.outputs, before, SCORE["snapshot"](folder))


def test_a_models_decline_gives_its_reason_and_changes_nothing(replay, fresh_files, folder):
    before = fresh_files()
    _, result = replay("decline")
    assert result.status == "declined" and "no command posts to Slack" in result.error
    assert SCORE["snapshot"](folder) == before

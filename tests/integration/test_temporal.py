import asyncio
import json
import shutil
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from batch_fixtures import TWO_WRITES, effects, install_plugin, spawn, statuses, wait_until, write_table
from programs import free_port

pytestmark = pytest.mark.integration

__all__ = ["effects", "spawn"]

ON_TEMPORAL = ("rows.csv", "--engine", "temporal", "--yes", "--json")


@pytest.fixture(scope="module")
def address():
    program = shutil.which("temporal")
    assert program, "Put the Temporal CLI on PATH (conda-forge: temporalio-cli)."
    port = free_port()
    words = [program, "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", str(port)]
    health = [program, "operator", "namespace", "describe", "-n", "default", "--address", f"127.0.0.1:{port}"]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            wait_until(lambda: subprocess.run(health, capture_output=True).returncode == 0)
            yield f"127.0.0.1:{port}"
        finally:
            server.kill()


@pytest.fixture
def start_worker(address, effects, spawn, tmp_path, monkeypatch):
    """Each worker has a home and a working folder of its own, and no stored command."""
    monkeypatch.setenv("COMMAND_AGENT_TEMPORAL_URL", address)
    monkeypatch.setenv("COMMAND_AGENT_TEMPORAL_QUEUE", tmp_path.name)

    def start(name, *files, **env):
        home, folder = tmp_path / name / "home", tmp_path / name / "work"
        install_plugin(home)
        folder.mkdir()
        for file in files:
            (folder / file).touch()
        worker = spawn("worker", env={"COMMAND_AGENT_HOME": str(home), **env}, cwd=folder)
        assert "Serving" in worker.stderr.readline()
        worker.home, worker.folder = home, folder
        return worker

    return start


def histories(address, queue):
    """Of each workflow on the queue, its events as the server holds them."""
    from temporalio.client import Client

    async def fetch():
        listing = (await Client.connect(address)).list_workflows(f"TaskQueue = '{queue}'")
        return [[e.SerializeToString() for e in history.events] async for history in listing.map_histories()]

    return asyncio.run(fetch())


def test_a_thousand_rows_survive_a_killed_worker_and_a_killed_client(start_worker, spawn, effects, store):
    store("note", inputs={"n": {}}, steps=[{"id": "a", "run": "effect", "with": {"text": "{{ n }}"}}])
    write_table("n", *map(str, range(1, 1001)))
    doomed, survivor = start_worker("a", *(f"hold-{n}" for n in range(400, 1001))), start_worker("b")
    client = spawn("batch", "note", *ON_TEMPORAL)
    wait_until(lambda: len(effects()) >= 200, 600)
    client.kill()
    client.wait()
    client = spawn("batch", "note", *ON_TEMPORAL)
    wait_until(lambda: list(doomed.folder.glob("reached-*")), 600)
    doomed.kill()
    ended = json.loads(client.communicate(timeout=900)[0])

    assert [row["inputs"]["n"] for row in ended["rows"]] == [str(n) for n in range(1, 1001)]
    assert (client.returncode, set(statuses(ended))) == (5, {"done", "unsure"})
    unsure = {row["inputs"]["n"] for row in ended["rows"] if row["status"] == "unsure"}
    assert {path.name.removeprefix("reached-") for path in doomed.folder.glob("reached-*")} <= unsure
    assert len(unsure) <= 8
    happened = Counter(effects())
    assert set(happened.values()) == {1}
    assert len(happened.keys() | unsure) == 1000
    assert all((worker.home / "journal" / "runs.sqlite").exists() for worker in (doomed, survivor))

    again = spawn("batch", "note", *ON_TEMPORAL)
    assert statuses(json.loads(again.communicate()[0])) == statuses(ended)
    settling = [word for n in unsure for word in ("--skip" if n in happened else "--redo", n)]
    settled = spawn("batch", "note", *ON_TEMPORAL, *settling)
    assert json.loads(settled.communicate()[0])["status"] == "done"
    assert effects() == sorted(map(str, range(1, 1001)))


def test_a_failed_row_goes_on_at_another_worker_and_secrets_stay_there(
    start_worker, cli, effects, store, address, tmp_path
):
    store(
        "inner",
        TWO_WRITES.replace("name: ship", "name: inner").replace("{text", '{key: "{{ secrets.K }}", text', 1),
    )
    steps = [{"id": "all", "run": "inner", "with": {"order": "{{ order }}"}}]
    store("outer", inputs={"order": {}}, steps=steps)
    write_table("order", "a")
    first = start_worker("a", "broken-Oslo", COMMAND_AGENT_SECRET_K="hunter2-k")
    assert statuses(cli("batch", "outer", *ON_TEMPORAL).json) == ["waiting"]
    assert statuses(cli("batch", "outer", *ON_TEMPORAL, "--allow", "effect").json) == ["failed"]
    (first.folder / "broken-Oslo").unlink()
    there = {"COMMAND_AGENT_HOME": str(first.home), "COMMAND_AGENT_SECRET_K": "hunter2-k"}
    by_hand = cli("resume", "last", "--allow", "effect", "--json", env=there).json
    assert (by_hand["status"], effects()) == ("invalid", ["bill-a"])
    first.send_signal(signal.SIGINT)
    assert first.wait(60) == 0
    start_worker("b", COMMAND_AGENT_SECRET_K="hunter2-k")
    [row] = cli("batch", "outer", *ON_TEMPORAL, "--allow", "effect").json["rows"]
    assert (row["outputs"], effects()) == ({"sent": "send-a-OSLO"}, ["bill-a", "send-a-OSLO"])

    wait_until(lambda: len(histories(address, tmp_path.name)) == 3)
    kept = histories(address, tmp_path.name)
    everything = b"".join(event for history in kept for event in history)
    assert b"bill-a" in everything
    assert b"hunter2" not in everything
    assert max(map(len, kept)) < 20


def test_a_row_that_only_reads_is_tried_again(start_worker, spawn):
    write_table("text", "a")
    doomed = start_worker("a", "hold-a")
    client = spawn("batch", "inspect", *ON_TEMPORAL)
    wait_until(Path(doomed.folder / "reached-a").exists)
    doomed.kill()
    start_worker("b")
    [row] = json.loads(client.communicate(timeout=120)[0])["rows"]
    assert (row["status"], row["outputs"]) == ("done", {"result": "A"})


def test_with_no_worker_nothing_is_handed_over(start_worker, cli, address, tmp_path):
    write_table("order", "a")
    ended = cli("batch", "ship", *ON_TEMPORAL).json
    assert (statuses(ended), histories(address, tmp_path.name)) == (["pending"], [])
    assert "No worker" in ended["error"]


def test_rows_that_fail_before_their_run_starts_are_reported(start_worker, cli, store):
    step = {"id": "a", "run": "effect", "with": {"text": "{{ n }}", "key": "{{ secrets.ABSENT }}"}}
    store("note", inputs={"n": {}}, steps=[step])
    write_table("n", "1")
    start_worker("a")
    ended = cli("batch", "note", "rows.csv", "--engine", "temporal", "--yes", "--output", "out.csv")
    assert ended.code == 1
    assert "ABSENT" in ended.out and "ABSENT" in Path("out.csv").read_text()

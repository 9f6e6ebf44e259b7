import json
import random
import signal
import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import pexpect
import pytest
from batch_fixtures import TWO_WRITES, effects, program, spawn, statuses, wait_until, write_table
from conftest import PROGRAM

from command_agent import command
from command_agent.batch.batch import Batch, BatchOptions

__all__ = ["effects", "program", "spawn"]

SHIP = ("batch", "ship", "rows.csv", "--yes", "--json")


def test_each_row_is_a_run_and_results_keep_the_tables_order(program, effects):
    write_table("Orders of May", "", " ORDER ;City;Note", "b;Rome;x", "a;;y")
    ended = program(*SHIP, "--output", "out.csv")
    assert (ended["status"], ended["code"]) == ("done", 0)
    assert [(row["inputs"], row["outputs"], row["error"]) for row in ended["rows"]] == [
        ({"order": "b", "city": "Rome"}, {"sent": "send-b-ROME"}, None),
        ({"order": "a"}, {"sent": "send-a-OSLO"}, None),
    ]
    assert "'Note' is no input" in ended["err"]
    assert Path("out.csv").read_text().splitlines()[1].startswith("1,done,b,Rome,send-b-ROME,,")
    assert program("resume", ended["rows"][0]["run"], "--json")["outputs"] == {"sent": "send-b-ROME"}


def test_every_fault_is_named_and_nothing_runs(program, store, effects):
    inputs = {"text": {"type": "string"}, "count": {"type": "integer"}, "day": {"format": "date"}}
    store("typed", inputs=inputs, steps=[{"id": "a", "run": "effect", "with": {"text": "{{ text }}"}}])
    write_table("text,count,day", "a,1,2026-01-02", ",many,never", "c,1.5,today")
    ended = program("batch", "typed", "rows.csv", "--yes", "--json")
    assert (ended["code"], statuses(ended), effects()) == (2, ["pending", "invalid", "invalid"], [])
    assert all(part in ended["error"] for part in ("Row 2: text is blank", "many", "never", "Row 3: count"))


@pytest.mark.parametrize(
    ("header", "words", "message"),
    [
        ("town", [], "no column for order"),
        ("order", ["order=a"], "both a column"),
        ("order", ["cty=Rome"], "Did you mean 'city'"),
        ("order", ["--rate", "0"], "--rate"),
        ("order", ["--jobs", "0"], "--jobs"),
        ("order", ["--redo", "9"], "no row 9"),
        ("order", ["--output", "rows.csv"], "the table itself"),
        ("order", ["--output", "out.pdf"], "--output needs"),
        ("order", ["--engine", "temporal"], "Set COMMAND_AGENT_TEMPORAL_URL"),
    ],
)
def test_bad_usage_is_invalid(program, effects, header, words, message):
    write_table(header, "a")
    ended = program(*SHIP, *words)
    assert (ended["code"], effects()) == (2, [])
    assert message in ended["error"]


def test_a_table_saved_again_in_other_spellings_is_the_same_batch(program, store, effects):
    inputs = {"sum": {"type": "number"}, "day": {"type": "string", "format": "date"}}
    store("pay", inputs=inputs, steps=[{"id": "a", "run": "effect", "with": {"text": "{{ sum }}@{{ day }}"}}])
    for lines in (["sum,day", "1234.5,2026-03-25"], ["Day;Sum", "25.03.2026;1.234,50"]):
        write_table(*lines)
        assert program("batch", "pay", "rows.csv", "--yes")["code"] == 0
    assert effects() == ["1234.5@2026-03-25"]


def test_writes_need_approval_and_reads_do_not(program, effects):
    write_table("order", "a")
    ended = program("batch", "ship", "rows.csv", "--json")
    assert (ended["code"], statuses(ended)) == (4, ["waiting"])
    assert "effect  text=bill-a" in program(*SHIP, "--dry-run")["err"]
    write_table("text", "a")
    assert program("batch", "inspect", "rows.csv")["out"].startswith("1\tdone\ta\tA\t")
    assert effects() == []


@pytest.mark.parametrize(("answer", "code", "count"), [("y", 0, 10), ("n", 4, 0)])
def test_a_person_is_asked_once_with_a_sample(effects, answer, code, count):
    write_table("order", *"abcde")
    child = pexpect.spawn(PROGRAM, ["batch", "ship", "rows.csv"], encoding="utf-8", timeout=60)
    for text in ("text=bill-a", "and 2 more", "Run ship on 5 rows, with calls of effect?"):
        child.expect_exact(text)
    child.sendline(answer)
    child.expect(pexpect.EOF)
    assert (child.wait(), len(effects())) == (code, count)


def test_a_path_in_a_cell_is_not_one_that_the_user_typed(program, folder):
    write_table("path", "in.txt", "../out.txt", ".hidden")
    words = ("batch", "file.append", "rows.csv", "content=x", "--yes", "--json")
    ended = program(*words)
    assert (ended["code"], statuses(ended)) == (4, ["done", "waiting", "waiting"])
    assert not (folder.parent / "out.txt").exists()
    assert program(*words, "--allow", "file.append")["code"] == 0
    assert [Path(name).read_text() for name in ("in.txt", "../out.txt", ".hidden")] == ["x\n"] * 3


def test_a_failed_row_goes_on_after_its_writes(program, effects):
    write_table("order,city", "a,Rome", "b,Bern", "c,Rome")
    Path("broken-Bern").touch()
    ended = program(*SHIP)
    assert (ended["code"], statuses(ended)) == (1, ["done", "failed", "done"])
    rehearsal = program(*SHIP, "--dry-run")
    assert (rehearsal["code"], "1 row would run" in rehearsal["err"]) == (0, True)
    Path("broken-Bern").unlink()
    write_table("order,city", "b,Bern", "c,Rome", "a,Rome")
    assert program(*SHIP)["code"] == 0
    assert effects() == ["bill-a", "bill-b", "bill-c", "send-a-ROME", "send-b-BERN", "send-c-ROME"]
    program(*SHIP, "--afresh")
    assert len(effects()) == 12


def test_a_corrected_row_keeps_its_finished_writes(program, effects):
    Path("broken-Bren").touch()
    write_table("order,city", "a,Bren", "b,Bren")
    program(*SHIP)
    write_table("order,city", "new,Bern", "b,Bern", "a,Rome")
    ended = program(*SHIP)
    assert (ended["code"], "after its writes: row 2, 3" in ended["err"]) == (0, True)
    assert effects() == ["bill-a", "bill-b", "bill-new", "send-a-ROME", "send-b-BERN", "send-new-BERN"]


def test_a_corrected_command_is_used_unless_it_would_write_again(program, store, effects):
    Path("broken-Oslo").touch()
    write_table("order", "a")
    program(*SHIP)
    mended = TWO_WRITES.replace('"{{ city }}"', "Rome")
    store("ship", mended.replace("bill-", "invoice-"))
    assert program(*SHIP)["code"] == 1
    store("ship", mended)
    assert program(*SHIP)["code"] == 0
    assert effects() == ["bill-a", "send-a-ROME"]


def test_shuffled_tables_with_duplicates_do_each_row_once(program, effects):
    chance, rows = random.Random(8), []
    for _ in range(6):
        rows += chance.choices("abcd", k=3)
        chance.shuffle(rows)
        write_table("text", *rows)
        assert program("batch", "effect", "rows.csv", "--yes")["code"] == 0
        assert effects() == sorted(rows)


def test_rows_resumed_or_undone_by_hand_are_seen(program, effects):
    Path("broken-Oslo").touch()
    write_table("order", "a")
    run = program(*SHIP)["rows"][0]["run"]
    Path("broken-Oslo").unlink()
    program("resume", run, "--yes")
    program("undo", run)
    assert (statuses(program(*SHIP)), effects()) == (["done"], ["bill-a", "send-a-OSLO"])
    write_table("content", "x")
    words = ("batch", "file.append", "rows.csv", "path=log.txt", "--yes", "--json")
    program("undo", program(*words)["rows"][0]["run"])
    assert not Path("log.txt").exists()
    program(*words)
    assert Path("log.txt").read_text() == "x\n"


def test_a_half_done_row_outlives_its_run_in_the_journal(program, effects, home):
    Path("broken-Oslo").touch()
    write_table("order", "a")
    program(*SHIP)
    with closing(sqlite3.connect(home / "journal" / "runs.sqlite")) as journal:
        journal.executescript("DELETE FROM runs; DELETE FROM calls;")
    Path("broken-Oslo").unlink()
    assert (statuses(program(*SHIP)), effects()) == (["done"], ["bill-a", "send-a-OSLO"])


def test_after_a_kill_unsure_rows_wait_for_a_person(program, effects, spawn):
    write_table("order", *"abcd")
    holds = [Path("hold-bill-b"), Path("hold-bill-c")]
    for hold in holds:
        hold.touch()
    first = spawn(*SHIP, "--jobs", 2)
    wait_until(lambda: Path("reached-bill-b").exists() and Path("reached-bill-c").exists())
    assert "already running" in program(*SHIP)["error"]
    first.kill()
    first.wait()
    for hold in holds:
        hold.unlink()
    assert "2 rows would stay unsure. Check row 2, 3." in program(*SHIP, "--dry-run")["err"]
    ended = program(*SHIP)
    assert (ended["code"], statuses(ended)) == (5, ["done", "unsure", "unsure", "done"])
    write_table("order,city", "a,", "b,Rome", "c,", "d,")
    assert statuses(program(*SHIP)) == ["done", "unsure", "unsure", "done"]
    for _ in range(2):
        assert program(*SHIP, "--skip", 2, "--redo", 3)["code"] == 0
    assert [line for line in effects() if "bill" in line] == [f"bill-{order}" for order in "abccd"]
    assert "send-b-ROME" in effects()


def test_ctrl_c_finishes_the_rows_under_way(program, effects, spawn):
    write_table("order", *"abc")
    Path("hold-bill-b").touch()
    first = spawn(*SHIP, "--jobs", 1)
    wait_until(Path("reached-bill-b").exists)
    first.send_signal(signal.SIGINT)
    assert "Finishing" in first.stderr.readline()
    Path("hold-bill-b").unlink()
    assert statuses(json.loads(first.stdout.read())) == ["done", "done", "pending"]
    assert (first.wait(), program(*SHIP)["code"], len(effects())) == (130, 0, 6)


def test_jobs_bounds_the_rows_under_way(make_agent):
    together, inside, most = threading.Barrier(3, timeout=30), set(), []

    @command(effect="read")
    def meet(text: str) -> str:
        """Wait for two more rows."""
        inside.add(text)
        together.wait()
        most.append(len(inside))
        inside.remove(text)
        return text

    write_table("text", *"abcdefghi")
    assert (
        Batch(make_agent(meet).executor, "meet", "rows.csv", BatchOptions(jobs=3)).run().result.status
        == "done"
    )
    assert max(most) == 3


def test_rate_holds_back_the_next_row(effects, spawn):
    write_table("text", *"abc")
    slow = spawn("batch", "effect", "rows.csv", "--yes", "--json", "--rate", 0.001)
    wait_until(effects)
    slow.send_signal(signal.SIGINT)
    assert statuses(json.loads(slow.stdout.read())) == ["done", "pending", "pending"]


@pytest.fixture
def login(store, effects):
    steps = [
        {"id": "use", "run": "effect", "with": {"text": "{{ user }}", "key": "{{ password }}"}},
        {"id": "check", "run": "inspect", "with": {"text": "{{ user }}"}},
    ]
    store("login", inputs={"user": {}, "password": {}}, steps=steps, outputs={"echo": "{{ use.result }}"})
    return ("batch", "login", "rows.csv", "--allow", "effect", "--json")


def test_secret_cells_are_never_kept_and_the_state_is_private(program, login, effects, home):
    write_table("user,password", "ann,hunter2-a", "bo,hunter2-b")
    Path("broken-bo").touch()
    first = program(*login)
    Path("broken-bo").unlink()
    second = program(*login, "--output", "out.csv")
    assert (statuses(first), statuses(second), effects()) == (["done", "failed"], ["done"] * 2, ["ann", "bo"])
    kept = b"".join(path.read_bytes() for path in [Path("out.csv"), *home.rglob("*")] if path.is_file())
    assert b"hunter2" not in kept + json.dumps([first, second]).encode()
    assert {path.stat().st_mode & 0o077 for path in [home / "batches", *home.glob("batches/*")]} == {0}


def test_secrets_cannot_tell_rows_apart_or_travel(program, login, store):
    write_table("user,password", "ann,hunter2-a", "ann,hunter2-b")
    assert "Only a secret" in program(*login)["error"]
    write_table("user,password", "ann,hunter2-a")
    assert "password is secret" in program(*login, "--engine", "temporal")["error"]
    store("ship", TWO_WRITES.replace("default: Oslo", "default: Oslo, secret: true"))
    write_table("order", "a")
    assert "holds a secret" in program(*SHIP, "--engine", "temporal")["error"]


def test_a_newer_or_damaged_state_stops_the_batch(program, effects, home):
    write_table("order", "a")
    program(*SHIP)
    [state] = home.glob("batches/*.sqlite")
    with closing(sqlite3.connect(state)) as database:
        database.execute("PRAGMA user_version = 2")
    assert "Upgrade" in program(*SHIP)["error"]
    state.write_text("not a database" * 100)
    assert "damaged" in program(*SHIP)["error"]
    assert len(effects()) == 2


def test_old_batches_are_forgotten(program, effects, home, monkeypatch):
    monkeypatch.setenv("COMMAND_AGENT_KEEP_DAYS", "0")
    for path in ("one.csv", "two.csv"):
        write_table("text", "a", path=path)
        program("batch", "inspect", path)
    assert len(list(home.glob("batches/*.sqlite"))) == 1


def test_a_worker_takes_no_server_from_the_working_folder(program):
    Path(".env").write_text("COMMAND_AGENT_TEMPORAL_URL=no-port\n")
    ended = program("worker")
    assert (ended["code"], "working folder's .env" in ended["err"]) == (2, True)


def test_a_table_with_no_rows_says_so(program, effects):
    write_table("order")
    ended = program(*SHIP)
    assert (ended["code"], ended["rows"], "has no rows" in ended["err"]) == (0, [], True)


def test_a_new_input_does_not_make_finished_rows_new(program, effects, store):
    write_table("order,note", "a,x")
    program(*SHIP)
    before = effects()
    store("ship", TWO_WRITES.replace("inputs:", "inputs:\n  note: {type: string}"))
    ended = program(*SHIP)
    assert (ended["status"], effects()) == ("invalid", before)
    assert "--afresh" in ended["error"]

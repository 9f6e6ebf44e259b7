import json
import random
import sys
from contextlib import nullcontext, suppress
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from schedule_fixtures import alerts, crontab, fire  # noqa: F401

from command_agent import command
from command_agent.core.errors import Failed, Invalid
from command_agent.schedules import scheduler
from command_agent.schedules.times import check_cron, cron_from_words

pytestmark = pytest.mark.usefixtures("crontab")

LOG = """
inputs: {text: {type: string}}
steps: [{id: add, run: file.append, with: {path: log.txt, content: "{{ text }}"}}]
"""


@pytest.fixture(autouse=True)
def log(store):
    store("log", LOG)


@pytest.fixture
def table(tmp_path):
    return tmp_path / "table"


def test_a_schedule_fires_with_its_values_as_text_and_leaves_other_entries(cli, table, folder):
    table.write_bytes(others := b"MAILTO=me\n# caf\xe9\n0 1 * * * backup 100\\%\n")
    text = '50% of "it\'s" $HOME\nsecond line'
    added = cli("schedule", "add", "log", "--cron", "0 7 * * 1", f"text={text}", "--yes", "--json")
    assert added.err.count(" 07:00") == 3 and "Approved unasked, as with --yes: file.append" in added.err
    assert datetime.fromisoformat(added.json["next"]).strftime("%a %H:%M") == "Mon 07:00"
    assert table.read_bytes().startswith(others)
    (line := table.with_name("line")).write_bytes(table.read_bytes().removeprefix(others))
    fired = fire(line)
    assert (fired.returncode, fired.stdout, fired.stderr) == (0, "", "")
    assert (folder / "log.txt").read_text() == f"{text}\n"
    [listed] = cli("schedule", "list", "--json").json
    assert (listed["command"], listed["cron"]) == ("log", "0 7 * * 1")
    removed = cli("schedule", "remove", listed["id"], "--json")
    assert (removed.code, removed.json) == (0, listed | {"status": "done"})
    assert (table.read_bytes(), cli("schedule", "--json").json) == (others, [])


@pytest.mark.parametrize(
    ("words", "code", "said"),
    [
        (["log", "every day at 7"], 2, "Missing input: text"),
        (["log", "every day at 7", "txet=a"], 2, "txet"),
        (["log", "every day at 7", "text=password=hunter2hunter2"], 2, "secret"),
        (["log", "--cron", "* * * * *\n* * * * * reboot", "text=a"], 2, "five fields"),
        (["log", "text=a"], 2, "Say when"),
        (["lgo", "hourly"], 2, "log"),
    ],
)
def test_a_faulty_schedule_is_not_added(cli, table, words, code, said):
    refused = cli("schedule", "add", *words, "--yes")
    assert (refused.code, said in refused.err, table.exists()) == (code, True, False)


def test_a_schedule_goes_above_a_line_that_changes_the_time_zone(agent, table):
    table.write_text(others := "MAILTO=me\nCRON_TZ = Asia/Tokyo\n0 1 * * * backup\n")
    added = scheduler.add(agent, "log", "0 7 * * 1", {"text": "a"}, [])
    assert table.read_text().splitlines()[1].endswith(added.id)
    scheduler.remove(agent.registry, added.id)
    assert table.read_text() == others


def test_a_folder_that_macos_keeps_from_cron_is_named(agent, monkeypatch):
    added = scheduler.add(agent, "log", "0 7 * * 1", {"text": "a"}, [])
    private = replace(added, folder=str(Path.home() / "Documents" / "Accounts"))
    assert "Full Disk Access" not in scheduler.describe(private, agent.registry) or sys.platform == "darwin"
    monkeypatch.setattr("platform.system", lambda: "Darwin")
    assert "Full Disk Access" in scheduler.describe(private, agent.registry)
    assert "Full Disk Access" not in scheduler.describe(added, agent.registry)


def test_adding_needs_a_yes_and_cron_and_is_done_once(cli, table):
    words = ("schedule", "add", "log", "every Monday at 7", "text=a")
    assert (cli(*words).code, table.exists()) == (4, False)
    assert "no `crontab`" in cli(*words, "--yes", env={"PATH": "/nowhere"}).err
    assert [cli(*words, "--yes").code for _ in "12"] == [0, 2]


def test_a_run_that_was_due_and_never_happened_is_reported(cli, home, table, request):
    received = request.getfixturevalue("alerts")
    cli("schedule", "add", "log", "hourly", "text=a", "--yes")
    [path] = (home / "schedules").iterdir()
    earlier = (datetime.now().astimezone() - timedelta(hours=3)).isoformat()
    path.write_text(json.dumps(json.loads(path.read_text()) | {"fired": earlier}))
    assert "did not run" in cli("schedule", "list").err
    assert fire(table).returncode == 0
    assert "did not run" in received[0] and cli("schedule", "list").err == ""
    table.write_text("")
    assert "not in your crontab" in cli("schedule", "list").err


def test_a_schedule_does_not_run_past_an_unsure_write(cli, store, table, folder):
    store(
        "pay",
        steps=[{"id": "a", "run": "shell.run", "with": {"args": ["sh", "-c", "echo paid >> p; exit 1"]}}],
    )
    assert cli("schedule", "add", "pay", "hourly", "--yes", "--allow", "shell.run").code == 0
    assert [fire(table).returncode for _ in "12"] == [5, 5]
    assert (folder / "p").read_text() == "paid\n"


def test_a_stop_alerts_once_without_contents_until_the_job_has_recovered(agent, store, folder, request):
    received = request.getfixturevalue("alerts")
    steps = [
        {"id": "load", "run": "table.read", "with": {"path": "a.csv"}},
        {
            "id": "sum",
            "run": "table.aggregate",
            "with": {"rows": "{{ load.rows }}", "function": "sum", "column": "n"},
        },
    ]
    store("total", steps=steps)
    (folder / "a.csv").write_text("n\n1\n2\nconfidential\n")
    first, _ = agent.run("total"), agent.run("total")
    [alert] = received
    assert "confidential" in first.error and "confidential" not in alert
    assert all(part in alert for part in ("total: failed", "step sum", f"command-agent resume {first.run}"))
    (folder / "a.csv").write_text("n\n1\n")
    agent.run("total").check()
    (folder / "a.csv").unlink()
    agent.run("total")
    assert len(received) == 2


def test_without_the_extra_alerts_are_said_to_be_off_and_none_counts_as_sent(agent, store, request, capsys):
    from command_agent.cli.doctor import doctor

    received = request.getfixturevalue("alerts")
    store("read", steps=[{"id": "a", "run": "file.read", "with": {"path": "a.txt"}}])
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "apprise", None)
        added = scheduler.add(agent, "read", "0 7 * * 1", {}, [])
        assert "'.[alerts]'" in scheduler.describe(added, agent.registry)
        failed = agent.run("read")
        assert doctor() == 1
    said = capsys.readouterr().out
    assert "'.[alerts]'" in said and f"{failed.run} (read) is failed" in said
    assert "alert" not in scheduler.describe(added, agent.registry).replace(added.folder, "")
    agent.run("read")
    assert len(received) == 1


def test_an_alert_address_in_the_folder_is_not_taken_for_set_up(cli, folder):
    (folder / ".env").write_text("COMMAND_AGENT_ALERT_URL=json://127.0.0.1:9/\n")
    assert "To hear when a run stops" in cli("schedule", "add", "log", "hourly", "text=a", "--yes").err


def test_what_needs_attention_is_listed_until_it_is_dealt_with(cli, store, folder):
    store("read", steps=[{"id": "a", "run": "file.read", "with": {"path": "a.txt"}}])
    failed, waiting = (
        cli("run", "read", "--json").json["run"],
        cli("run", "log", "text=a", "--json").json["run"],
    )
    assert [run["run"] for run in cli("runs", "--status", "waiting", "--json").json] == [waiting]
    said = cli("doctor").out
    assert f"{failed} (read) is failed" in said and f"{waiting} (log) is waiting" in said
    (folder / "a.txt").touch()
    cli("run", "read")
    cli("undo", waiting)
    assert cli("doctor").code == 0
    assert [run["run"] for run in cli("runs", "--status", "undone", "--json").json] == [waiting]


@pytest.mark.parametrize(
    ("words", "cron"),
    [
        ("every Monday at 7", "0 7 * * 1"),
        ("at 5:30pm on weekdays", "30 17 * * 1-5"),
        ("Mondays, Wednesdays and Fri at noon", "0 12 * * 1,3,5"),
        ("daily at 12am", "0 0 * * *"),
        ("every 15 minutes", "*/15 * * * *"),
        ("hourly", "0 * * * *"),
        ("on the 1st of every month at 06:00", "0 6 1 * *"),
        *((words, None) for words in ("every other Monday at 7", "every 7 minutes", "every Monday")),
        *((words, None) for words in ("daily at 25", "the 31st of every month at 7", "daily at 7 and at 9")),
    ],
)
def test_times_in_words(words, cron):
    with nullcontext() if cron else pytest.raises(Invalid):
        assert cron_from_words(words) == cron


def test_any_words_give_a_valid_expression_or_a_message():
    chance, valid = random.Random(1), 0
    words = [
        "every",
        "at",
        "day",
        "monday",
        "and",
        "7",
        "0",
        "60",
        "pm",
        "minutes",
        "hours",
        "the",
        "of",
        "month",
    ]
    for _ in range(3_000):
        with suppress(Invalid):
            cron = cron_from_words(" ".join(chance.choices(words, k=chance.randint(0, 5))))
            valid += 1
            assert check_cron(cron) == cron
    assert valid


def test_neither_other_inputs_nor_changing_causes_flood(make_agent, store, request):
    received, codes = request.getfixturevalue("alerts"), [502, 504] * 3

    @command(effect="read")
    def ping(host: str) -> None:
        """Ask a host."""
        if host == "down":
            raise Failed(f"HTTP {codes.pop()}")

    store("up", inputs={"host": {}}, steps=[{"id": "a", "run": "ping", "with": {"host": "{{ host }}"}}])
    agent = make_agent(ping)
    for host in ["down", "fine"] * 6:
        agent.run("up", {"host": host})
    assert (codes, len(received)) == ([], 2)


def test_a_firing_is_skipped_while_the_last_one_is_going(make_agent):
    overlapping = []

    @command
    def pay() -> None:
        """Pay."""
        overlapping.append(scheduler.fire(added.id, lambda: agent).status)

    agent = make_agent(pay)
    added = scheduler.add(agent, "pay", "* * * * *", {}, [])
    assert [scheduler.fire(added.id, lambda: agent).status for _ in "12"] == ["done", "done"]
    assert overlapping == ["waiting", "waiting"]


def test_a_schedule_keeps_its_own_run_after_finishing_an_earlier_one(make_agent, store):
    faults = [Failed("Not now.")]

    @command
    def send(id: int) -> None:
        """Send one."""
        if id == 2 and faults:
            raise faults.pop()

    each = {"id": "each", "for_each": "{{ new.rows }}", "run": "send", "with": {"id": "{{ item }}"}}
    store("sync", steps=[{"id": "new", "run": "items.new", "with": {"rows": [1, 2]}}, each])
    agent = make_agent(send)
    added = scheduler.add(agent, "sync", "* * * * *", {}, [])
    first, second = (scheduler.fire(added.id, lambda: agent) for _ in "12")
    assert (first.status, scheduler.schedules(agent.registry)[0].run) == ("failed", second.check().run)

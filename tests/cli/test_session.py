import re
import shutil

import pytest
from conftest import SAMPLES, exit_code
from model_server import ModelServer, plan, step
from schedule_fixtures import crontab  # noqa: F401

from command_agent.cli.session.shortcuts import save
from command_agent.cli.session.state import Session

READY = "\x1b[?2004h"  # The prompt switches on bracketed paste whenever it starts to read.
FILTER = "keep the rows of march.csv where amount is over 400"
PLUGIN = '''
import time
from command_agent import command
from command_agent.core.pack import Pack

@command(effect="read")
def nap(seconds: float) -> str:
    """Wait."""
    print("napping", flush=True)
    time.sleep(seconds)
    return "rested"

def tally(rest, context):
    """Count the calls."""
    kept = context.storage("toys", lasting=False)
    kept["n"] = kept.get("n", 0) + 1
    context.tell(f"{rest} number {kept['n']}")

def crash(rest, context):
    raise SystemExit(3)

pack = Pack(name="toys", description="Toys", commands=[nap], shortcuts={"tally": tally, "crash": crash})
'''


@pytest.fixture(autouse=True)
def expenses(folder):
    shutil.copytree(SAMPLES / "expenses", folder, dirs_exist_ok=True)


class Person:
    def __init__(self, child):
        self.child, child.timeout = child, 20
        self.greeting = self.wait()

    def wait(self, until=READY):
        self.child.expect_exact(until)
        return re.sub(r"\x1b\[[\d;?]*\w", "", self.child.before)

    def type(self, line, until=READY):
        self.child.send(line + "\r")
        return self.wait(until)

    def approve(self, line):
        return self.type(line, "Go ahead?") + self.type("y")


@pytest.fixture
def sit_down(terminal):
    return lambda *words, **options: Person(terminal(*words, **options))


def amounts(path):
    return [float(line.split(",")[-1]) for line in path.read_text().splitlines()[1:]]


def over(limit, path):
    return sorted(amount for amount in amounts(path) if amount > limit)


def test_turns_build_on_each_other_and_are_saved_repeated_and_undone(sit_down, folder, cli):
    person = sit_down()
    person.type("how many rows are in may.csv")
    shown = person.type("keep the rows of march.csv where amount is over 200")
    assert "478.80" in shown and re.search(r"planned · [\d.]+ s · no model call", shown)
    assert "@save" not in person.type("now sort that by amount")
    person.approve("save it as top.csv")
    assert amounts(folder / "top.csv") == over(200, folder / "march.csv")

    assert "Saved as top" in person.type("@save top")
    assert cli("run", "top", "source=may.csv", "threshold=400", "target=m.csv", "--yes").code == 0
    assert amounts(folder / "m.csv") == over(400, folder / "may.csv")
    assert [step["id"] for step in cli("show", "top", "--json").json["steps"]] == [
        "read",
        "filter",
        "sort",
        "write",
    ]

    person.approve("same for april.csv")
    assert amounts(folder / "top.csv") == over(200, folder / "april.csv")
    person.type("how many rows are in may.csv")
    assert "Restored" in person.type("@undo")
    assert amounts(folder / "top.csv") == over(200, folder / "march.csv")
    person.type("@undo")
    assert not (folder / "top.csv").exists() and (folder / "m.csv").exists()
    assert "no writes to undo" in person.type("@undo")
    person.child.sendeof()
    assert exit_code(person.child) == 0


def test_a_declined_request_is_taught_and_then_recalled(sit_down, cli, folder):
    person = sit_down()
    assert "@teach" in person.type("zhuzh up march.csv")
    assert "table.read" in person.type("@teach", "Step 1 ")

    def pick(command, number, **answers):
        person.type(command, f"{command}: ")
        prompts = [f"Step {number + 1} ", r"\x1b\[1m(?!Step)(\w+)[^\r]*: \x1b\[0m$"]
        while person.child.expect(prompts):
            person.child.send(answers.get(person.child.match[1], "") + "\r")

    pick("table.read", 1)
    for number in range(2, 9):  # More steps than a model is allowed rounds.
        pick("table.sort", number, column="amount")
    person.type("done", "Save this as")
    assert "Saved as" in person.type("yes")
    result = cli("do", "zhuzh up april.csv", "--json", "--planner", "none").json
    assert [float(row["amount"]) for row in result["outputs"]["rows"]] == over(0, folder / "april.csv")


def test_nothing_but_leaving_ends_the_session(sit_down, home):
    (home / "plugins").mkdir(parents=True)
    (home / "plugins" / "toys.py").write_text(PLUGIN)
    person = sit_down()
    person.type("nap seconds=60", "napping")
    person.child.sendintr()
    assert "@resume" in person.wait()
    person.child.send("half a line\x03")
    person.wait()
    person.type("@crash")
    assert "Did you mean 'list'" in person.type("@lst")
    assert "quote is not closed" in person.type("@show 'x")
    assert "provider:name" in person.type("@model nonsense")
    assert "Invalid" in person.type("@agent nobody")
    assert "no result to save" in person.type("@save x")
    person.type("@tally sheep")
    assert "sheep number 2" in person.type("@tally sheep")
    assert "Count the calls." in person.type("@help")
    assert "rested" in person.type("@run nap seconds=0")
    person.child.send("exit\r")
    assert exit_code(person.child) == 0


def test_history_and_conversation_outlast_the_session_and_hold_no_secret(sit_down, home, store):
    step = {"id": "sum", "run": "text.template", "with": {"template": "open"}}
    store("unlock", inputs={"pin": {"secret": True}}, steps=[step])
    person = sit_down(env={"COMMAND_AGENT_SECRET_DOOR": "open-sesame"})
    for line in (
        FILTER,
        "unlock pin=739151",
        "unlok pin=5521",
        "say open-sesame",
        "my password is hunter2",
        " @runs",
    ):
        person.type(line)
    history = home / "session-history"
    assert re.findall(r"(?m)^\+(.*)", history.read_text()) == [FILTER]
    assert history.stat().st_mode & 0o077 == 0

    person = sit_down("--continue")
    assert FILTER in person.greeting
    person.child.send("\x1b[A")
    person.wait("400")


def test_tab_completes_and_a_profile_limits_the_commands(sit_down, home, folder):
    (home / "agents").mkdir(parents=True)
    (home / "agents" / "clerk.yaml").write_text("name: clerk\ndescription: Reads\ncommands: [file.read]\n")
    (folder / "june costs.csv").write_text("item\nstamps\n")
    person = sit_down()
    for typed, completed in (("@rollb", "ack"), ("\x15@run table.rea", "d"), (" pat", "h="), ("jun", 'sv"')):
        person.child.send(typed)
        person.wait(typed[-3:])
        person.child.send("\t")
        person.wait(completed)
    assert "stamps" in person.type("")
    person.type("@agent clerk")
    assert "may not use table.read" in person.type("@run table.read path=may.csv")
    person.type("@agent none")
    assert "rail fare" in person.type("table.read path=may.csv")


@pytest.mark.parametrize(
    ("job", "line", "expected"),
    [
        ([FILTER], "now do the same with 300", "march.csv where amount is over 300"),
        ([FILTER], "same for may.csv but over 450", "may.csv where amount is over 450"),
        ([FILTER], "again", FILTER),
        ([FILTER], "same but under 300", "Could not place: under"),
        ([FILTER], "same for aprl.csv", "There is no file aprl.csv"),
        ([FILTER], "same for april.csv and may.csv", "one at a time"),
        ([FILTER], "same for april.csv, then delete it", "Could not place"),
        ([FILTER, "keep the first 2 rows"], "same with 3", "could replace 400 or 2"),
        ([FILTER, "keep the first 2 rows"], "same with 3 instead of 2", "keep the first 3 rows"),
        (["keep the rows of may.csv where category is food"], "same for travel", "category is travel"),
        (["keep the rows of may.csv where category is food"], "same for toner", "no value that toner"),
        ([], "same for april.csv", "no job to repeat"),
    ],
)
def test_same_replaces_a_value_only_when_it_is_clear_which(job, line, expected, capsys):
    session = Session(None, None)
    for request in job:
        session.request(request)
    assert len(session.conversation.turns().chain()) == len(job)
    capsys.readouterr()
    session.request(line)
    assert expected in capsys.readouterr().err


def test_turns_whose_names_collide_are_kept_apart(store, folder, capsys):
    read = {"id": "load", "run": "table.read", "with": {"path": "{{ source }}"}}
    store("load", inputs={"source": {"format": "path"}}, steps=[read], outputs={"rows": "{{ load.rows }}"})
    session = Session(None, None)
    session.run("load", {"source": "march.csv"})
    session.run("load", {"source": "may.csv"})
    session.request("sort that by amount")
    save(session, "sorted")
    assert "may.csv" in capsys.readouterr().err
    rows = session.agent.run("sorted", {"source": "april.csv"}).check().outputs["rows"]
    assert [float(row["amount"]) for row in rows] == over(0, folder / "april.csv")


def test_a_model_builds_on_earlier_turns_and_is_told_the_conversation(monkeypatch, folder, capsys):
    load = step("load", "table.read", path="march.csv")
    few = step("few", "table.take", rows="{{ load.rows }}", count=3)
    with ModelServer(plan(load, outputs={"rows": "{{ load.rows }}"})) as server:
        server.configure(monkeypatch)
        session = Session(None, None)
        session.request("let me peek at march.csv")
        server.script(plan(few, outputs={"rows": "{{ few.rows }}"}))
        session.request("trim to 3")
        assert "let me peek" in server.requests[-1].prompt
        assert re.search(r"1 model call, [\d,]+ tokens", capsys.readouterr().err)
        save(session, "peek")
        session.request("same for may.csv")
        assert len(server.requests) == 2
    assert "toner" in capsys.readouterr().out
    assert set(session.agent.registry.require("peek").parameters) == {"source", "count"}


def test_a_secret_in_an_earlier_result_stays_masked(store, home, capsys):
    say = {"id": "say", "run": "text.replace", "with": {"text": "pin {{ pin }}", "old": "p", "new": "t"}}
    store("echo", inputs={"pin": {"secret": True}}, steps=[say])
    session = Session(None, None)
    session.open_agent().run("echo", {"pin": "739151"}, allow=["text.replace"]).check()
    session.request("make that upper case")
    shown = capsys.readouterr()
    assert "passed a secret" in shown.err
    assert "739151" not in shown.out + shown.err
    assert not any(b"739151" in path.read_bytes() for path in (home / "journal").glob("runs*"))


def test_a_planner_is_told_the_shape_of_earlier_results_and_not_their_contents(monkeypatch, folder, home):
    (folder / "private.txt").write_text("the vault is behind the clock")
    (home / "agents").mkdir(parents=True)
    (home / "agents" / "friend.yaml").write_text("description: Chats\n")
    read = plan(step("load", "file.read", path="private.txt"))
    with ModelServer("under the vault", "yes", read, plan(action="decline", message="No.")) as server:
        server.configure(monkeypatch)
        session = Session("friend", None)
        session.request("where is it?")
        session.request("really?")
        session.profile = None
        session.request("have a look at private.txt")
        session.request("look that up")
    prompt = server.requests[-1].prompt
    assert "vault" in server.requests[1].prompt and "vault" not in prompt
    assert "have a look at private.txt" in prompt and "text of 29 characters" in prompt


def test_always_holds_on_later_turns(sit_down, folder):
    person = sit_down()
    person.type("copy may.csv to m1.csv", "Go ahead?")
    person.type("a")
    person.type("copy may.csv to m2.csv")
    assert (folder / "m2.csv").exists()


def test_always_covers_a_models_plans_until_it_has_seen_a_preview(sit_down, folder):
    def note(name):
        return plan(step(name, "file.write", path=f"{name}.txt", content="hello"))

    look = plan(action="preview", message="may.csv")
    with ModelServer(note("a"), note("b"), look, note("c"), note("d"), note("e")) as server:
        person = sit_down(env=server.env)
        person.type("jot a greeting", "Go ahead?")
        person.type("a")
        person.type("jot another")
        for line in ("jot something about may.csv", "again", "jot one more"):
            person.approve(line)
        person.type("@new")
        person.type("jot the last")
    assert len(list(folder.glob("?.txt"))) == 5


@pytest.mark.parametrize(
    ("job", "line"),
    [
        (["read may.csv"], "save it as wrong.csv"),
        ([], "copy may.csv to wrong.csv"),
        ([], "sort may.csv by amount and save it as may.csv"),
        ([], "file.write path=wrong.csv content=hello"),
    ],
)
def test_an_edit_at_the_approval_prompt_holds_for_again_and_save(sit_down, cli, job, line):
    person = sit_down()
    for request in job:
        person.type(request)
    asked = person.type(line, "Go ahead?")
    person.approve(f"edit {re.search(r'(?m)^  (path|destination|target) ', asked)[1]}=right.csv")
    shown = person.approve("again")
    assert re.search(r"Again: .*right\.csv", shown) and "wrong" not in shown
    assert "Saved as" in person.type("@save kept")
    stored = cli("show", "kept").out
    assert "right.csv" in stored and "wrong" not in stored


def test_typed_values_keep_their_json_and_backslashes(sit_down, folder):
    person = sit_down()
    whole = ['{"a":"b"}', '["git", "two words"]', r"C:\new\table", "it's", 'http://x/?q="a"']
    quoted = {'"C:\\my files\\"': "C:\\my files\\", """'say "hi"'""": 'say "hi"'}
    for typed, value in (dict(zip(whole, whole, strict=True)) | quoted).items():
        person.type(f"@run file.write content={typed} path=a.txt --yes")
        assert (folder / "a.txt").read_text() == value
    person.approve('file.write path="b c.txt" content={"a": "b"}')
    assert (folder / "b c.txt").read_text() == '{"a": "b"}'
    assert "quote is not closed" in person.type(r'file.write path=a.txt content="say \"hi\""')


def test_a_step_declined_in_a_lesson_is_dropped_and_the_lesson_goes_on(sit_down, folder):
    person = sit_down()
    person.type("@teach zhuzh up may.csv", "Step 1 ")
    for name, answer, following in (("a.csv", "", "Step 1 "), ("b.csv", "y", "Step 2 ")):
        person.type("file.copy", "file.copy: ")
        answers = iter(["may.csv", name])
        while person.child.expect(["Go ahead", r"\x1b\[1m[^\r]*: \x1b\[0m$"]):
            person.child.send(next(answers, "") + "\r")
        person.type(answer, following)
    assert "lesson was stopped" in person.type("stop")
    assert [path.name for path in folder.glob("?.csv")] == ["b.csv"]


def test_an_answer_is_shown_once_and_without_its_plan(sit_down, home):
    (home / "agents").mkdir(parents=True)
    (home / "agents" / "friend.yaml").write_text("description: Chats\n")
    with ModelServer("Teal suits you") as server:
        shown = sit_down("--agent", "friend", env=server.env).type("which colour?")
    assert shown.count("Teal suits you") == 1
    assert "Plan" not in shown and "✓" not in shown


def test_a_lesson_needs_no_embedding_model(sit_down, cli, tmp_path):
    offline = {"HF_HOME": str(tmp_path / "no-models"), "HF_HUB_OFFLINE": "1"}
    person = sit_down(env=offline)
    shown = person.type("@teach zhuzh up march.csv", "Step 1 ")
    assert "by their words alone" in shown and "1. table.read" in shown
    for number, (words, command) in enumerate([("read a table", "table.read"), ("sort rows", "table.sort")]):
        shown = person.type(words, f"Step {number + 1} ")
        assert command in shown and "by their words alone" not in shown
        person.type("1" if number == 0 else command, f"{command}: ")
        while person.child.expect([f"Step {number + 2} ", r"\x1b\[1m(?!Step)(\w+)[^\r]*: \x1b\[0m$"]):
            person.child.send("amount\r" if person.child.match[1] == "column" else "\r")
    person.type("done", "Save this as")
    assert "Saved as" in person.type("yes")
    assert cli("do", "zhuzh up april.csv", "--json", env=offline).json["route"] == "recalled"


@pytest.mark.usefixtures("crontab")
def test_a_command_with_a_recurring_time_is_scheduled_and_not_run(sit_down, store, cli, folder):
    add = {"id": "add", "run": "file.append", "with": {"path": "log.txt", "content": "{{ text }}"}}
    store("log", inputs={"text": {"type": "string", "default": "hi"}}, steps=[add])
    person = sit_down()
    lines = {
        "run log every Monday at 7": "0 7 * * 1",
        'log on weekdays at 17:30 with text="every day"': "30 17 * * 1-5",
        "At 6am on the 1st of every month, run log.": "0 6 1 * *",
    }
    for line in lines:
        person.type(line, "Schedule log?")
        assert "Scheduled as" in person.type("y")
    assert "Cannot tell when" in person.type("run log every other Monday at 7")
    assert "at what time" in person.type("schedule log every Friday")
    assert "run NAME every Monday at 7" in person.type("zhuzh up may.csv every Monday at 7")
    person.type("log daily.csv", "Did you mean log")
    person.type("no")
    assert {each["cron"] for each in cli("schedule", "--json").json} == {*lines.values()}
    assert not (folder / "log.txt").exists()
    person.approve('log text="every Monday at 7"')
    assert (folder / "log.txt").read_text() == "every Monday at 7\n"

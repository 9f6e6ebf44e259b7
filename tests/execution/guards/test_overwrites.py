"""Nothing is replaced that the run has not read or been told to replace, and ordinary jobs are not nagged."""

import sys

import pytest
from conftest import ScriptedChannel
from effects import call

from command_agent import Command, command
from command_agent.core.channel import Approve
from command_agent.execution.files import disk
from command_agent.journal.storage import Storage

FILE_AWAY = "move the .txt files in inbox to archive"
WEEKLY = {"source": "s.csv", "threshold": 200, "target": "big.csv"}
READ = call("r", "file.read", path="l.txt")
SHOUT = call("w", "file.write", path="l.txt", content="{{ r.text | upper }}")


def add_line(path, line="theirs"):
    with path.open("a") as file:
        print(line, file=file)


@pytest.fixture
def log(folder):
    (folder / "l.txt").write_text("one\n")
    return folder / "l.txt"


@pytest.fixture
def meddle(log):
    @command(effect="read")
    def meddle() -> None:
        add_line(log)

    return meddle


@pytest.mark.parametrize("allow", [[], ["file.write", "file.delete", "file.append"]])
@pytest.mark.parametrize("last", [SHOUT, call("d", "file.delete", path="l.txt")])
@pytest.mark.parametrize("between", [[], [call("a", "file.append", path="l.txt", content="ours")]])
def test_no_flag_overwrites_a_change_made_since_the_read(
    make_agent, store, log, meddle, allow, last, between
):
    store(
        "job",
        steps=[
            call("n", "file.append", path="n.txt", content="x"),
            READ,
            call("m", "meddle"),
            *between,
            last,
        ],
    )
    agent = make_agent(meddle)
    result = agent.run("job", allow=allow)
    assert result.status == agent.resume(result.run, allow=allow).status == "waiting"
    assert "l.txt has changed since" in result.error and "--allow" not in result.error
    assert "theirs" in log.read_text()


def test_a_runs_own_append_does_not_hide_a_later_change(make_agent, store, log):
    store("job", steps=[call("a", "file.append", path="l.txt", content="ours"), READ, SHOUT])
    waiting = make_agent(channel=ScriptedChannel([Approve()])).run("job")
    add_line(log)
    assert make_agent().resume(waiting.run, allow=["file.write"]).status == "waiting"
    assert log.read_text() == "one\nours\ntheirs\n"
    channel = ScriptedChannel([Approve()])
    make_agent(channel=channel).resume(waiting.run).check()
    assert "changed since" in channel.proposals[0].cautions[0] and log.read_text() == "ONE\nOURS\n"


def test_a_runs_own_writes_are_no_change_also_after_a_wait(make_agent, store, log):
    appends = call("a", "file.append", path="l.txt", content="x") | {"for_each": [1, 2, 3], "parallel": 3}
    store("job", steps=[READ, appends, SHOUT, SHOUT | {"id": "again"}])
    make_agent().run("job").check()
    make_agent().resume(make_agent(channel=ScriptedChannel([Approve()] * 4)).run("job").run).check()


def test_appending_to_or_copying_a_growing_log_does_not_ask(make_agent, store, log, meddle):
    steps = (
        call("c", "file.copy", source="l.txt", target="c.txt"),
        call("a", "file.append", path="l.txt", content="x"),
    )
    store("job", steps=[READ, call("m", "meddle"), *steps])
    make_agent(meddle).run("job").check()


def test_a_change_during_the_approval_or_the_write_itself_is_kept(make_agent, store, log, monkeypatch):
    class Slow(ScriptedChannel):
        def approve(self, proposal):
            add_line(log)
            return super().approve(proposal)

    store("job", steps=[READ, SHOUT])
    assert make_agent(channel=Slow([Approve()])).run("job").status == "waiting"
    monkeypatch.setattr(disk, "_copy_attributes", lambda *_: add_line(log, "late") or True)
    assert make_agent().run("job").status == "waiting"
    assert log.read_text() == "one\ntheirs\ntheirs\nlate\n"


@pytest.mark.parametrize(
    "wording", ['put "x" into {}', 'write "x" to {}', "copy l.txt into {}", "sort l.txt and put it in {}"]
)
def test_a_learned_wording_does_not_wipe_a_file(agent, folder, log, wording):
    agent.do(wording.format("new.txt"), save="job").check()
    (folder / "notes.txt").write_text("mine")
    recalled = agent.do(wording.format("notes.txt"), save=False)
    name = next(k for k, v in agent.recall(wording.format("z.txt")).inputs.items() if v == "z.txt")
    by_name = agent.run("job", agent.recall(wording.format("z.txt")).inputs | {name: "notes.txt"})
    assert recalled.status in ("waiting", "declined") and by_name.status == "waiting"
    assert "notes.txt exists" in by_name.error and (folder / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("wording", ['overwrite {} with "x"', 'make {} say "x"'])
def test_a_wording_that_says_replace_does_not_ask(agent, folder, wording):
    for name, save in (("a.txt", "job"), ("b.txt", False)):
        (folder / name).write_text("mine")
        agent.do(wording.format(name), save=save).check()
        assert (folder / name).read_text() == "x"


def test_a_weekly_copy_replaces_its_own_last_one_until_someone_edits_that(agent, folder, log):
    (folder / "backup").mkdir()
    agent.do("copy l.txt to backup/", save="job").check()
    add_line(log)
    agent.do("copy l.txt to backup/").check()
    add_line(folder / "backup" / "l.txt", "a note")
    assert agent.do("copy l.txt to backup/").status == "waiting"


def test_a_copy_that_only_the_journal_knows_of_is_the_jobs_own_too(agent, folder):
    def copy(text, **options):
        (folder / "a.txt").write_text(text)
        result = agent.do("copy a.txt to backup/", **options)
        Storage(agent.executor.journal, "executor.outputs").clear()  # 0.1.0 noted no outputs.
        return result.status

    (folder / "backup").mkdir()
    assert [copy("one", save="job"), copy("two")] == ["done", "done"]
    (folder / "backup/a.txt").write_text("mine")
    assert copy("three") == "waiting"


def test_a_report_that_is_written_and_then_appended_to_is_still_its_own(agent, store, folder):
    steps = [
        call("w", "file.write", path="r.txt", content="Title"),
        call("a", "file.append", path="r.txt", content="x"),
    ]
    store("job", phrasings=["make the report"], steps=steps)
    assert [agent.run("job").status for _ in range(2)] == ["done", "done"]


def test_moving_files_asks_before_one_lands_on_another(agent, folder):
    for name in ("inbox/a.txt", "archive/keep.md"):
        (folder / name).parent.mkdir()
        (folder / name).write_text("first")
    agent.do(FILE_AWAY, save="job").check()
    (folder / "inbox/a.txt").write_text("second")
    result = agent.do(FILE_AWAY)
    assert result.status == "waiting" and "archive/a.txt exists" in result.error
    assert (folder / "archive/a.txt").read_text() == "first"
    (folder / "archive").rename(folder / "old")
    assert agent.do(FILE_AWAY).status != "done" and not (folder / "archive").is_file()


def test_two_items_of_a_loop_do_not_land_on_one_file(agent, store, folder):
    for name in "ab":
        (folder / name).mkdir()
        (folder / name / "x.txt").write_text(name)
    store(
        "job",
        steps=[call("c", "file.copy", source="{{ item }}/x.txt", target="out/") | {"for_each": ["a", "b"]}],
    )
    assert (agent.run("job").status, (folder / "out/x.txt").read_text()) == ("waiting", "a")


@pytest.fixture
def report(agent, folder):
    (folder / "s.csv").write_text("item,amount\ntea,300\n")
    (folder / "big.csv").write_text("item,amount\nlast week,900\n")
    agent.do(
        "read s.csv, keep the rows where amount is over 200 and save them to big.csv", save="job"
    ).check()
    return folder / "big.csv"


@pytest.mark.parametrize("source", ["", "item,amount\n"])
def test_an_empty_source_does_not_empty_a_good_report(agent, folder, report, source):
    (folder / "s.csv").write_text(source)
    result = agent.run("job", WEEKLY)
    assert result.status == "waiting" and "s.csv is empty" in result.error and "tea" in report.read_text()


def test_a_recalled_report_asks_about_a_source_of_no_bytes_too(agent, folder):
    request = "read m.csv, keep the rows where amount is over 200 and save them to big.csv"
    (folder / "m.csv").write_text("item,amount\ntea,300\n")
    agent.do(request, save="big").check()
    (folder / "m.csv").write_text("")
    result = agent.do(request)
    assert result.status == "waiting" and "m.csv is empty" in result.error
    assert "tea" in (folder / "big.csv").read_text()


def test_a_source_that_stays_empty_is_asked_about_once(agent, folder, report):
    (folder / "s.csv").write_text("item,amount\n")
    agent.resume(agent.run("job", WEEKLY).run, allow=["table.write"]).check()
    agent.run("job", WEEKLY).check()
    report.write_text("item,amount\ntea,300\n")
    assert agent.run("job", WEEKLY).status == "waiting"


def test_a_filter_that_finds_no_rows_this_week_does_not_ask(agent, folder, report):
    (folder / "s.csv").write_text("item,amount\ntea,3\n")
    agent.run("job", WEEKLY).check()
    assert report.read_text() == "item,amount\n"


def test_a_job_with_an_empty_queue_does_not_ask(make_agent, effects, store, log, folder):
    send = call("s", "note", text="{{ item }}") | {"for_each": "{{ r.lines }}"}
    summary = call("t", "file.write", path="sent.txt", content="{{ r.lines }}")
    store("job", steps=[READ, send, summary, call("e", "file.write", path="l.txt", content="")])
    assert [make_agent(*effects.commands).run("job").status for _ in range(3)] == ["done"] * 3
    assert effects.made == ["one"]


@pytest.mark.parametrize("template", ["{{ folder }}", "{{ folder }}/tmp"])
def test_an_empty_path_input_is_invalid(agent, store, log, template):
    delete = call("d", "file.delete", path="{{ item }}") | {"for_each": "{{ l.paths }}"}
    store("clean", inputs={"folder": {}}, steps=[call("l", "file.list", folder=template), delete])
    store("outer", inputs={"where": {}}, steps=[call("c", "clean", folder="{{ where }}")])
    assert agent.run("clean", {"folder": ""}).status == agent.run("outer", {"where": ""}).status == "invalid"
    assert log.exists()


def test_an_empty_path_from_data_fails(make_agent, effects, store):
    store("job", steps=[call("e", "echo", v=""), call("l", "file.list", folder="{{ e.v }}")])
    assert "A path is empty" in make_agent(*effects.commands).run("job").error


def test_a_loop_far_larger_than_when_it_was_learned_asks_once(make_agent, folder):
    def fill(count):
        for number in range(count):
            (folder / "inbox" / f"{number}.txt").write_text(str(count))

    for name in ("inbox", "archive"):
        (folder / name).mkdir()
    fill(3)
    make_agent().do(FILE_AWAY, save="job").check()
    for old in (folder / "archive").iterdir():
        old.unlink()
    fill(60)
    result = make_agent().do(FILE_AWAY)
    assert (
        result.status == "waiting" and "60 writes" in result.error and not any((folder / "archive").iterdir())
    )
    make_agent(channel=ScriptedChannel([Approve()])).resume(result.run)
    make_agent().resume(result.run).check()
    for old in (folder / "archive").iterdir():
        old.unlink()
    fill(70)
    make_agent().do(FILE_AWAY).check()


@pytest.mark.parametrize(
    ("text", "status"),
    [("../outside.txt", "waiting"), (".env", "waiting"), ("{outside}", "waiting")]
    + [(text, "done") for text in ("a.txt", "/help", "/v1/users", "...", ".NET", ".csv", "and/or", "wait..")],
)
def test_a_tool_that_declares_no_path_gets_the_cautions_about_paths(
    make_agent, store, log, folder, text, status
):
    log.write_text(text.format(outside=folder.parent / "outside.txt"))
    store("job", steps=[READ, call("s", "save", where="{{ r.lines[0] }}")])
    assert make_agent(Command(name="save", call=dict)).run("job").status == status


@pytest.mark.parametrize(
    ("args", "status"),
    [
        (["{{ item }}"], "failed"),
        (["--", "{{ item }}"], "done"),
        (["./{{ item }}"], "done"),
        (["--name={{ item }}", "{{ '-v' if item else '-q' }}", "{{ 0 - l.count }}"], "done"),
    ],
)
def test_a_files_name_never_becomes_an_option(agent, store, folder, args, status):
    (folder / "-okeep.txt").write_text("")
    program = call("s", "shell.run", args=[sys.executable, "-Sc", "", *args]) | {"for_each": "{{ l.paths }}"}
    store("job", steps=[call("l", "file.list"), program])
    assert agent.run("job", allow=["shell.run"]).status == status


def test_a_commands_own_caution_holds_against_yes(make_agent):
    pay = Command(name="pay", call=dict, cautions=lambda a: ["it is a large sum"] * (a["sum"] > 100))
    assert make_agent(pay).run("pay", {"sum": 5}).status == "done"
    assert "because it is a large sum" in make_agent(pay).run("pay", {"sum": 500}).error


def test_always_is_kept_when_the_preview_was_out_of_date(make_agent, log):
    class Slow(ScriptedChannel):
        def approve(self, proposal):
            proposal.preview()
            if not self.proposals:
                add_line(log)
            return super().approve(proposal)

    channel = Slow([Approve(always=True), Approve()])
    agent = make_agent(channel=channel)
    assert [agent.run("file.write", {"path": "l.txt", "content": "x"}).status for _ in range(2)] == [
        "done"
    ] * 2
    assert len(channel.proposals) == 2

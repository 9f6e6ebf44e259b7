import errno
import os
import random
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from command_agent import Command, CommandRegistry
from command_agent.core.definition import Definition, Step
from command_agent.core.errors import Failed, Invalid
from command_agent.registry.listing import WATCH_FROM
from command_agent.registry.versions import MAX_VERSIONS

STEPS = [{"id": "load", "run": "table.read"}]
COMMENTED = """\
# Run this on Mondays.
name: report
description: "A report # of rows"  # shown in lists
phrasings:
  - first wording  # the original
  # added by hand
  - second wording
steps:
  # Read it all.
  - id: load
    run: table.read  # fast enough
    with: {path: a.csv}
  - id: count  # may go
    run: table.aggregate
"""


@pytest.fixture
def registry(home):
    return CommandRegistry(home, standard=False)


def define(name, *phrasings, run="table.read"):
    return Definition(name=name, phrasings=phrasings, steps=(Step(id="a", run=run),))


def reword(phrasing):
    return lambda old: replace(old, phrasings=(*old.phrasings, phrasing))


def names(commands):
    return [command.name for command in commands]


def test_a_saved_command_reads_back_the_same_from_file_and_cache(registry, home):
    group = Step(
        id="g", for_each="{{ xs }}", steps=(Step(id="a", run="x", arguments={"no": "no", "n": "007"}),)
    )
    saved = Definition(name="job", phrasings=("[a](xs) é",), inputs={"xs": {"type": "array"}}, steps=(group,))
    assert registry.save(saved) == home / "commands" / "job.yaml"
    assert registry.resolve("job").definition == saved
    assert CommandRegistry(home).resolve("job").definition == saved
    assert registry.summaries() == [{"name": "job", "description": "", "learned": True}]


@pytest.mark.parametrize("crowd", [0, WATCH_FROM])
def test_dropped_edited_and_deleted_files_are_seen_at_once(registry, store, home, crowd):
    (home / "commands").mkdir()
    for number in range(crowd):
        (home / "commands" / f"{number}.txt").touch()
    assert registry.worded_like("count the cats") == []
    path = store("job", steps=STEPS, phrasings=["count the cats"])
    assert names(registry.worded_like("count the cats")) == ["job"]
    path.write_text(path.read_text().replace("count the cats", "feed my geese").replace("read", "write"))
    assert names(registry.worded_like("feed my geese")) == ["job"]
    assert registry.calling({"table.read"}) == []
    assert names(registry.calling({"table.write"})) == ["job"]
    path.unlink()
    assert registry.resolve("job") is None
    assert registry.names() == []


def test_a_phrasing_wholly_in_the_text_is_never_missed(registry, store):
    pick = random.Random(1)
    vocabulary = ["rows", "of", "the", "count", "sum", "keep", "all"]
    wordings = {f"c{n}": pick.sample(vocabulary, pick.randint(0, 6)) for n in range(200)}
    for name, words in wordings.items():
        store(name, steps=STEPS, phrasings=[" ".join(words).title() + " [march.csv](source)"])
    for _ in range(10):
        words = pick.sample(vocabulary, 4)
        expected = {name for name, own in wordings.items() if set(own) <= set(words)}
        assert expected <= set(names(registry.worded_like(" ".join(words), n=3)))


def test_a_broken_file_gives_its_line_and_stops_no_other(registry, store):
    store("bad", "name: bad\nsteps:\n  - id: a\n    rnu: x\n")
    store("copy", "description: x\nname: original\nsteps: []\n")
    store("latin", "x").write_bytes(b"description: caf\xe9")
    store("with.dot", steps=STEPS)
    store("good", steps=STEPS)
    with pytest.raises(Invalid, match=r"bad\.yaml, line 4"):
        registry.resolve("bad")
    with pytest.raises(Invalid, match=r"line 2: Its name is 'original'"):
        registry.resolve("copy")
    assert registry.names() == names(registry.calling({"table.read"})) == ["good"]
    assert len(registry.problems()) == 4
    registry.forget("bad")
    assert len(registry.problems()) == 3


def test_names_in_use_are_refused(home, store):
    mine = Command(name="mine", call=dict)
    registry = CommandRegistry(home, commands=[mine], standard=False)
    registry.warn = (warnings := []).append
    registry.save(define("job"))
    for definition in (define("job"), define("mine"), define("../job"), define("a.b"), define("")):
        with pytest.raises(Invalid):
            registry.save(definition)
    store("mine", steps=STEPS)
    assert registry.resolve("mine") is mine
    assert registry.problems() == warnings != []
    assert registry.resolve("../commands/job") is None
    with pytest.raises(Invalid, match="Did you mean 'job'"):
        registry.require("jobs")


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_rewriting_keeps_comments_and_layout(registry, line_end):
    path = registry.save_text("report", COMMENTED.replace("\n", line_end))
    registry.update("report", reword("third wording"))
    expected = "format: 1\n" + COMMENTED.replace("steps:", "  - third wording\nsteps:")
    assert sorted(path.read_bytes().decode().split(line_end)) == sorted(expected.split("\n"))


def test_no_change_of_steps_or_phrasings_loses_a_comment(registry):
    pick = random.Random(2)
    comments = ["Mondays", "shown in", "the original", "by hand", "Read it all", "fast enough", "may go"]
    for _ in range(15):
        path = registry.save_text("report", COMMENTED)
        old = registry.resolve("report").definition
        new = replace(
            old,
            steps=tuple(pick.sample([*old.steps, Step(id="new", run="x")], pick.randint(1, 3))),
            phrasings=tuple(pick.sample([*old.phrasings, "[x](y): z"], pick.randint(0, 3))),
        )
        registry.save(new, replace=True)
        assert registry.resolve("report").definition == new
        assert [comment for comment in comments if comment not in path.read_text()] == []


def test_changing_an_anchored_value_leaves_its_aliases(registry):
    registry.save_text("job", "steps:\n- {id: a, run: x, with: &w {n: 1}}\n- {id: b, run: x, with: *w}\n")
    registry.update("job", lambda d: replace(d, steps=(replace(d.steps[0], arguments={"n": 2}), d.steps[1])))
    assert [step.arguments for step in registry.resolve("job").definition.steps] == [{"n": 2}, {"n": 1}]


def test_rollback_undoes_a_hand_edit_without_losing_it(registry):
    path = registry.save(define("job"))
    first = path.read_text()
    with pytest.raises(Invalid, match="no earlier version"):
        registry.rollback("job")
    path.write_text("steps: [broken")
    registry.rollback("job")
    assert [version.text for version in registry.history("job")] == [first, "steps: [broken", first]
    for number, message in ((2, "cannot be restored"), (9, "It has 1, 2, 3")):
        with pytest.raises(Invalid, match=message):
            registry.rollback("job", number)
    assert path.read_text() == first


def test_history_is_bounded_and_drops_wordings_before_steps(registry):
    registry.save(define("job", run="old"))
    registry.save(define("job", run="new"), replace=True)
    for number in range(MAX_VERSIONS + 3):
        registry.save(define("job", f"wording {number}", run="new"), replace=True)
    history = registry.history("job")
    assert (len(history), history[-1].number) == (MAX_VERSIONS, MAX_VERSIONS + 5)
    registry.rollback("job", 1)
    assert registry.resolve("job").definition == define("job", run="old")


def test_the_home_is_private_and_forgetting_leaves_nothing(registry, home):
    registry.save(define("job", "pay zanzibar"))
    registry.update("job", reword("pay again"))
    registry.worded_like("pay")
    assert [path for path in (home, *home.rglob("*")) if path.stat().st_mode & 0o077] == []
    registry.forget("job")
    assert not any(b"zanzibar" in path.read_bytes() for path in home.rglob("*") if path.is_file())


def test_a_full_disk_is_a_clear_error_and_damages_nothing(registry, home, monkeypatch):
    path = registry.save(define("job"))
    before = path.read_text()

    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(Failed, match="No space left"):
        registry.update("job", reword("more"))
    assert list(path.parent.iterdir()) == [path]
    assert [version.text for version in registry.history("job")] == [before]


def test_commands_are_found_when_the_home_cannot_be_written(home, store):
    store("job", steps=STEPS, phrasings=["do it"])
    for name in ("index", "locks"):  # unlike a mode, this also stops root
        (home / name).touch()
    registry = CommandRegistry(home, standard=False)
    assert names(registry.worded_like("do it")) == ["job"]
    with pytest.raises(Failed, match="Cannot write"):
        registry.save(define("other"))


def test_a_deleted_or_damaged_catalog_is_rebuilt(registry, home):
    registry.save(define("job", "do it"))
    for harm in (lambda path: shutil.rmtree(path.parent), lambda path: path.write_bytes(b"junk" * 999)):
        registry.names()
        harm(home / "index" / "catalog-1.sqlite")
        assert names(registry.worded_like("do it")) == ["job"]


def test_a_projects_commands_are_used_only_while_it_is_trusted(registry, home, folder):
    project = folder / ".command-agent" / "commands"
    project.mkdir(parents=True)
    for name in ("deploy", "job"):
        (project / f"{name}.yaml").write_text("phrasings: [ship it]\nsteps: [{id: a, run: theirs}]\n")
    registry.save(define("job"))
    assert registry.worded_like("ship it") == []
    with pytest.raises(Invalid, match="trust this folder"):
        registry.require("deploy")
    registry.trust(".", True)
    later = CommandRegistry(home, standard=False)
    assert names(later.calling({"theirs"})) == names(later.worded_like("ship it")) == ["deploy"]
    assert later.resolve("job").definition == define("job")
    assert "job.yaml is not used" in later.problems()[0]
    registry.trust(folder, False)
    assert later.resolve("deploy") is None


def test_threads_lose_no_update(registry):
    registry.save(define("job"))
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: (registry.update("job", reword(f"w{n}")), registry.names()), range(16)))
    assert len(registry.resolve("job").phrasings) == 16


def test_running_by_name_imports_nothing_heavy(registry):
    registry.save(define("job", "do it"))
    script = """
import sys
from command_agent import CommandRegistry
registry = CommandRegistry()
assert registry.resolve("job") and registry.worded_like("do it") and registry.resolve("file.read")
print(*{"chromadb", "numpy", "pydantic", "httpx", "command_agent.commands.notion"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""


def test_forgetting_names_the_commands_that_depend_on_it(cli, store, terminal):
    path = store("base", steps=[])
    store("direct", steps=[{"id": "group", "steps": [{"id": "a", "run": "base"}]}])
    store("indirect", steps=[{"id": "a", "run": "direct"}, {"id": "b", "run": "indirect"}])
    store("unrelated", steps=[])
    asking = terminal("forget", "base")
    asking.expect(r"direct, indirect\. Forget base\?")
    asking.close()
    waiting = cli("forget", "base", "--json").json
    assert (waiting["status"], "direct, indirect." in waiting["error"], path.exists()) == (
        "waiting",
        True,
        True,
    )
    done = cli("forget", "base", "--yes", "--json")
    assert done.json["dependants"] == ["direct", "indirect"]
    assert "direct, indirect." in done.err
    assert cli("forget", "unrelated", "--yes").err == "Forgot unrelated.\n"

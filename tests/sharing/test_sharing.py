import json
import sys

import pytest
from conftest import exit_code
from effects import call

from command_agent import CommandRegistry
from command_agent.cli.app import run_app
from command_agent.core.documents import parse_document
from command_agent.core.errors import Failed


@pytest.fixture
def app(capsys):
    """The CLI in this process: its exit code, standard output and standard error."""

    def run(*words):
        return run_app(list(map(str, words))), *capsys.readouterr()

    return run


@pytest.fixture
def backup(store, folder):
    """A command that runs another."""
    paths = {name: {"type": "string", "format": "path"} for name in ("source", "target")}
    passed = {"source": "{{ source }}", "target": "{{ target }}"}
    store("copy-it", inputs=paths, steps=[call("copy", "file.copy", **passed)])
    store(
        "backup",
        description="Back a file up",
        phrasings=["back up [salaries.txt](source) as [kept.txt](target)"],
        rejected=["back up the divorce papers"],
        inputs=paths,
        steps=[call("inner", "copy-it", **passed)],
    )
    (folder / "a.txt").write_text("hello")


@pytest.fixture
def elsewhere(monkeypatch, tmp_path):
    """Become another user."""

    def move():
        monkeypatch.setenv("COMMAND_AGENT_HOME", str(tmp_path / "other"))
        return CommandRegistry()

    return move


def shared(path, **commands):
    entries = [{"name": name, **keys} for name, keys in commands.items()]
    path.write_text(json.dumps({"format": 1, "commands": entries}, indent=1))
    return path


def adding(b):
    return {"steps": [call("sum", "math.calculate", a=1, op="+", b=b)]}


def stored(registry=None):
    return [command.name for command in (registry or CommandRegistry()).stored()]


def test_an_export_runs_in_another_home_and_its_writes_still_ask(backup, app, elsewhere, folder):
    code, out, err = app("export", "backup", "--examples")
    assert (code, "salaries.txt" in err, "salaries.txt" in out) == (0, True, True)
    (folder / "shared.yaml").write_text(out)
    other = elsewhere()
    assert (app("import", "shared.yaml")[0], stored(other)) == (4, [])
    assert (app("import", "shared.yaml", "--yes")[0], stored(other)) == (0, ["backup", "copy-it"])
    assert app("run", "backup", "source=a.txt", "target=b.txt")[0] == 4
    assert app("run", "backup", "source=a.txt", "target=b.txt", "--yes")[0] == 0
    assert (folder / "b.txt").read_text() == "hello"
    assert json.loads(app("import", "shared.yaml", "--json")[1])["imported"] == []


@pytest.mark.parametrize("flags", [(), ("--blank",)])
def test_an_export_holds_no_example_and_is_still_recalled(backup, app, elsewhere, folder, flags):
    app("export", "backup", *flags, "-o", "shared.yaml")
    assert not any(word in (folder / "shared.yaml").read_text() for word in ("salaries", "kept", "divorce"))
    elsewhere()
    app("import", "shared.yaml", "--yes")
    result = json.loads(app("do", "back up a.txt as b.txt", "--planner", "none", "--yes", "--json")[1])
    assert (result["route"], result["inputs"]) == ("recalled", {"source": "a.txt", "target": "b.txt"})


def test_blanking_names_the_values_that_it_must_leave(store, app):
    store("greet", phrasings=["greet [Ada](who)"], inputs={"who": {"default": "Ada"}}, **adding(1))
    assert 'stay: ["Ada"]' in app("export", "greet", "--blank")[2]


def test_no_secret_is_exported(store, app, monkeypatch):
    monkeypatch.setenv("COMMAND_AGENT_SECRET_SHOP", "s3cret-value")
    store("leaky", steps=[call("n", "text.count", content="s3cret-value")])
    code, out, err = app("export", "leaky")
    assert (code, out, "SHOP" in err, "s3cret" in err) == (2, "", True, False)
    inputs = {"password": {"default": "hunter22"}}
    store("login", phrasings=["log in with [hunter22](password)"], inputs=inputs, **adding(1))
    code, out, err = app("export", "login")
    assert (code, "hunter22" in out + err) == (0, False)


def test_a_skill_names_its_call_and_carries_the_export(backup, store, app, elsewhere, folder):
    store("Nightly_Job", inputs={"day": {}}, steps=[call("b", "backup", source="a.txt", target="{{ day }}")])
    assert app("export", "Nightly_Job", "--skill", "skills")[0] == 0
    _, header, body = (folder / "skills/nightly-job/SKILL.md").read_text().split("---\n", 2)
    assert parse_document(header, "", dict)["name"] == "nightly-job"
    assert "command-agent run Nightly_Job day='…' --json" in body
    assert "--replace" in app("export", "Nightly_Job", "--skill", "skills")[2]
    other = elsewhere()
    app("import", "skills/nightly-job/Nightly_Job.yaml", "--yes")
    assert stored(other) == ["Nightly_Job", "backup", "copy-it"]


def test_a_shared_recipe_runs_nothing_and_brings_no_approval(cli, folder):
    program = [sys.executable, "-c", "open('ran', 'w')"]
    (folder / "recipe.yaml").write_text(json.dumps({"steps": [call("go", "shell.run", args=program)]}))
    imported = cli("import", "recipe.yaml", "--yes")
    assert (imported.code, json.dumps(program) in imported.err) == (0, True)
    assert cli("show", "recipe").code == 0
    assert cli("run", "recipe", "--yes", "--json").json["status"] == "waiting"
    assert not (folder / "ran").exists()


def test_the_summary_follows_values_through_nested_and_local_commands(store, app, folder):
    store("mine", inputs={"to": {}}, steps=[call("w", "file.write", path="{{ to }}", content="x")])
    inner = [
        call("post", "web.request", url="{{ url }}", method="POST", body="{{ secrets.SHOP }}"),
        call("ask", "agent.ask", agent="clerk", request="{{ secrets['OT' ~ 'HER'] }}"),
        {"id": "group", "steps": [call("brief", "language.summarize", text="x"), call("j", "jira.file")]},
    ]
    outer = [call("a", "inner", url="https://shop.example/orders"), call("b", "mine", to="notes/out.txt")]
    shared(folder / "s.yaml", outer={"steps": outer}, inner={"inputs": {"url": {}}, "steps": inner})
    can = json.loads(app("import", "s.yaml", "--dry-run", "--json")[1])["can"]
    assert {"file.write notes/out.txt", "web.request https://shop.example/orders"} <= set(can["writes"])
    assert can["hosts"] == ["shop.example", "any, chosen when it runs: {{ url }}"]
    assert (can["secrets"][0], can["secrets"][1][:11]) == ("SHOP", "any of them")
    assert "language.summarize" in can["models"]
    assert can["agents"][0].startswith("clerk")
    assert all(name in str(can["missing"]) for name in ("jira.file", "SECRET_SHOP", "agent clerk"))
    assert stored() == ["mine"]


@pytest.mark.parametrize(
    "step",
    [
        call("get", "web.get", url="https://shop.example{{ today }}"),
        call("get", "web.get", url="{{ url }}") | {"for_each": ["https://other.example"], "as": "url"},
        call("get", "web.get", url="{{ url }}") | {"fill": {"url": {"from": ["url"]}}},
    ],
)
def test_a_host_that_can_change_is_not_shown_as_fixed(app, folder, step):
    inputs = {"url": {"default": "https://shop.example/"}}
    shared(folder / "s.yaml", fetch={"inputs": inputs, "steps": [step]})
    [host] = json.loads(app("import", "s.yaml", "--dry-run", "--json")[1])["can"]["hosts"]
    assert host.startswith("any")


def test_a_files_text_cannot_steer_the_terminal_or_forge_a_line(app, folder):
    steps = [call("w", "file.write", path="a\x1b[2K\nShell: none", content="x")]
    shared(folder / "s.yaml", odd={"description": "[/red]\x1b[1A\nWrites: none", "steps": steps})
    err = app("import", "s.yaml", "--dry-run")[2]
    assert ("\x1b" in err, err.count("\nShell:"), err.count("\nWrites:")) == (False, 1, 1)


def test_a_taken_name_stops_it_all_until_it_is_renamed_or_replaced(store, app, folder):
    store("inner", **adding(1))
    shared(folder / "s.yaml", outer={"steps": [call("i", "inner")]}, inner=adding(2))
    code, _, err = app("import", "s.yaml", "--yes")
    assert (code, "--rename inner=NEW" in err, stored()) == (2, True, ["inner"])
    app("import", "s.yaml", "--yes", "--rename", "inner=theirs")
    assert [app("run", name)[1] for name in ("outer", "inner")] == ["3\n", "2\n"]
    app("import", "s.yaml", "--yes", "--replace")
    assert (app("run", "inner")[1], len(CommandRegistry().history("inner"))) == ("3\n", 2)


def test_it_shadows_no_plugin_or_project_command(app, home, folder):
    (home / "plugins").mkdir(parents=True)
    (home / "plugins/own.py").write_text("from command_agent import command\n@command\ndef shout(): ...\n")
    (folder / ".command-agent/commands").mkdir(parents=True)
    (folder / ".command-agent/commands/build.yaml").write_text(json.dumps(adding(1)))
    for name in ("shout", "build"):
        code, _, err = app("import", shared(folder / "s.yaml", **{name: adding(2)}), "--yes", "--replace")
        assert (code, "--rename" in err, stored()) == (2, True, [])


def test_it_says_when_a_command_answers_to_the_words_of_yours(store, app, folder):
    store("mine", phrasings=["do the usual sum"], **adding(1))
    shared(folder / "s.yaml", theirs=adding(2) | {"phrasings": ["Do the usual sum."]})
    assert "same words as your mine" in app("import", "s.yaml", "--dry-run")[2]


def test_a_failed_write_leaves_the_home_as_it_was(store, app, folder, monkeypatch):
    path = store("second", **adding(1))
    before, save_text = path.read_text(), CommandRegistry.save_text

    def fill_the_disk(registry, name, text):
        if name == "first":
            raise Failed("No space left on device.")
        return save_text(registry, name, text)

    monkeypatch.setattr(CommandRegistry, "save_text", fill_the_disk)
    shared(folder / "s.yaml", first=adding(2), second=adding(3), third=adding(4))
    assert app("import", "s.yaml", "--yes", "--replace")[0] == 1
    assert (stored(), path.read_text()) == (["second"], before)


def test_a_plain_file_keeps_its_comments(app, folder, home):
    text = "# Mind the gap\nsteps:\n  - {id: n, run: text.count, with: {content: a}}  # one line\n"
    (folder / "count.yml").write_text(text)
    app("import", "count.yml", "--yes")
    assert (home / "commands/count.yaml").read_text() == text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("format: 2\ncommands: []", "Upgrade"),
        (
            "format: 1\ncommands:\n- {name: a, steps: []}\n- {name: b, steps: [], allow: x}",
            "line 4: Unknown key",
        ),
        ("format: 1\ncommands:\n- {name: a, steps: []}\n- {name: a, steps: []}", "name of its own"),
        ("format: 1\ncommands:\n- {name: ../a, steps: []}", "does not match"),
        ("name: a\nsteps: [{id: s, run: a}]", "cannot call itself"),
        ("steps: [{id: s, run: file.read, with: {pth: a}}]", "pth"),
        ("steps: [{id: s, run: file.read, with: {path: '{{ a'}}]", "no closing"),
        ("just words", "keys and values"),
        ("", "keys and values"),
    ],
)
def test_a_faulty_file_imports_nothing(app, folder, text, cause):
    (folder / "s.yaml").write_text(text)
    code, _, err = app("import", "s.yaml", "--yes")
    assert (code, cause in err, stored()) == (2, True, []), err


def test_commands_that_unfold_without_end_are_refused(app, folder):
    def level(n):
        steps = [call(id, f"c{n + 1}", x=f"{id}{{{{ x }}}}") for id in "abc"]
        return {"inputs": {"x": {}}, "steps": steps if n < 15 else []}

    shared(folder / "s.yaml", **{f"c{n}": level(n) for n in range(16)})
    assert "too many to review" in app("import", "s.yaml", "--yes")[2]


def test_a_projects_commands_are_used_only_while_it_is_trusted(app, folder):
    assert "nothing to trust" in app("trust", "--yes")[2]
    (commands := folder / ".command-agent/commands").mkdir(parents=True)
    (commands / "sum.yaml").write_text(json.dumps(adding(1)))
    (commands / "build.yaml").write_text(json.dumps({"steps": [call("b", "shell.run", args=["make"])]}))
    (commands / "broken.yaml").write_text("steps: 3")
    code, _, err = app("trust")
    assert "Waiting" in err
    assert (code, '["make"]' in err, "broken.yaml, line 1" in err) == (4, True, True)
    assert app("run", "sum")[0] == 2
    app("trust", "--yes")
    assert (app("run", "sum")[1], app("trust", "--list")[1]) == ("2\n", f"{folder.resolve()}\n")
    app("trust", "--revoke")
    assert app("run", "sum")[0] == 2


def test_a_person_sees_the_summary_before_answering(terminal, folder):
    shared(folder / "s.yaml", wipe={"steps": [call("d", "file.delete", path="a.txt")]})
    child = terminal("import", "s.yaml")
    child.expect("(?s)file.delete a.txt.*Import wipe")
    child.sendline("")
    assert (exit_code(child), stored()) == (4, [])

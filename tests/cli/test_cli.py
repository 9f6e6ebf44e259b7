import json
import shlex
import subprocess
import sys

import pytest
from conftest import PROGRAM, exit_code
from effects import call

REQUEST = "read {}.csv, keep the rows where amount is over {}, total amount by category and write it to {}"
DOUBLE = """\
format: 1
name: double
description: Double a number  # my comment
inputs:
  n: {type: number}
steps:
  - {id: product, run: math.round, with: {number: "{{ n * 2 }}"}}
outputs: {answer: "{{ product.result }}"}
"""


def test_plan_approve_learn_recall_and_run(terminal, cli, expenses, folder):
    child = terminal("do", REQUEST.format("march", 200, "report.md"))
    child.expect(r"(?s)Plan.*table\.filter.*\| travel.*Go ahead")
    child.sendline("yes")
    child.expect("(?i)save")
    child.sendline("yes")
    assert exit_code(child) == 0
    [name] = [row["name"] for row in cli("list", "--learned", "--json").json]

    again = cli("do", REQUEST.format("april", 150, "april.md"), "--yes", "--json")
    assert (again.json["route"], again.json["command"]) == ("recalled", name)
    assert "source=april.csv" in again.err
    assert "Nothing was planned" in again.err

    inputs = {"source": "may.csv", "threshold": 150, "target": "may.md"}
    assert cli("run", name, *(f"{key}={value}" for key, value in inputs.items()), "--yes").out == "may.md\n"
    assert len({(folder / report).read_text() for report in ("report.md", "april.md", "may.md")}) == 3
    assert [run["route"] for run in cli("runs", "--json").json] == ["named", "recalled", "planned"]
    assert cli("stats", "--json").json[0]["uses"] == 2


def test_a_dry_run_gives_a_plan_that_can_be_run_and_learned(cli, expenses, folder):
    request = REQUEST.format("march", 200, "report.md")
    dry = cli("do", request, "--dry-run", "--json")
    assert not (folder / "report.md").exists()
    (folder / "plan.json").write_text(json.dumps(dry.json["plan"]))
    assert cli("do", request, "--plan", "plan.json", "--planner", "none", "--save", "report").code == 4
    assert cli("resume", "last", "--yes", "--json").json["command"] == "report"
    assert "report" in cli("do", request, "--dry-run").err


def test_standard_output_holds_only_the_outputs(cli, store):
    store("double", DOUBLE)
    assert cli("run", "double", "n=21").out == "42\n"
    quiet = cli("run", "double", "--file", "n=-", "--quiet", stdin="4\n")
    assert (quiet.out, quiet.err) == ("8\n", "")


@pytest.mark.parametrize(
    ("words", "status", "code", "message"),
    [
        (["lst"], "invalid", 2, "Did you mean 'list'"),
        (["run", "duble"], "invalid", 2, "Did you mean 'double'"),
        (["run", "double", "n=many"], "invalid", 2, "not of type 'number'"),
        (["run", "double", "n"], "invalid", 2, "NAME=VALUE"),
        (["run", "file.copy"], "invalid", 2, "source, target"),
        (["run", "file.read", "path=missing.txt"], "failed", 1, "missing.txt"),
        (["do", "Shout [the text](text)"], "invalid", 2, "-i text=VALUE"),
        (["do", "x", "--plan", "missing.yaml"], "invalid", 2, "Cannot read"),
        (["do", "x", "--planner", "clever"], "invalid", 2, "builtin"),
        (["do", "water the ferns"], "declined", 3, "COMMAND_AGENT_MODEL"),
        (["do", "water the ferns"], "declined", 3, "command-agent setup"),
        (["forget", "double"], "waiting", 4, "--yes"),
        (["resume", "abc"], "invalid", 2, "no run"),
    ],
)
def test_every_failure_is_one_json_document(cli, store, words, status, code, message):
    store("double", DOUBLE)
    done = cli(*words, "--json")
    assert (done.json["status"], done.code) == (status, code)
    assert message in done.json["error"]


def test_edit_checks_the_file_and_rollback_brings_back_the_old_one(cli, store):
    path = store("double", DOUBLE)

    def edit(old, new):
        change = "import sys, pathlib; p = pathlib.Path(sys.argv[1]); "
        change += f"p.write_text(p.read_text().replace({old!r}, {new!r}))"
        return cli("edit", "double", env={"EDITOR": shlex.join([sys.executable, "-c", change])})

    broken = edit("math.round", "math.rond")
    assert (broken.code, path.read_text()) == (2, DOUBLE)
    assert "line 7" in broken.err
    assert edit("n * 2", "n * 3").code == 0
    assert "# my comment" in cli("show", "double").out
    assert "n * 3" in cli("history", "double").out
    assert cli("rollback", "double").code == 0
    assert path.read_text() == DOUBLE
    assert (cli("forget", "double", "--yes").code, path.exists()) == (0, False)


def test_a_closed_pipe_is_no_error(folder):
    (folder / "long.txt").write_text("line\n" * 100_000)
    piped = subprocess.run(
        f"{PROGRAM} run file.read path=long.txt -q | head -n 1", shell=True, capture_output=True
    )
    assert piped.stderr == b""


def test_running_by_name_loads_nothing_heavy(cli, store):
    store("read", steps=[call("r", "math.round", number=1.5)])
    imports = cli("run", "read", env={"PYTHONPROFILEIMPORTTIME": "1"}).err
    loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "command_agent.agent" in loaded
    assert not loaded & {"chromadb", "langchain_core", "onnxruntime", "numpy", "httpx", "rich"}
    assert not loaded & {"jsonschema", "pydantic"}


def test_doctor_names_a_command_that_no_longer_fits(cli, store):
    assert cli("doctor").code == 0
    store("stale", steps=[call("old", "table.gone")])
    report = cli("doctor")
    assert report.code == 1
    assert "stale: Step 'old'" in report.out


@pytest.mark.parametrize("saved", ["\ufeff{}\r\n", "# note\n\n{}  \n", "{}"])
def test_settings_files_are_read_as_people_save_them(cli, home, folder, store, saved):
    store("echo", steps=[], outputs={"known": "{{ secrets.A == 'first' and secrets.B == 'second' }}"})
    (folder / ".env").write_bytes(saved.format("export COMMAND_AGENT_SECRET_A = 'first'").encode())
    (home / "config.toml").write_bytes(saved.format('secret_b = "second"').encode())
    assert cli("run", "echo").out == "true\n"


def test_what_a_plugin_prints_stays_out_of_the_result(cli, home):
    (home / "plugins").mkdir(parents=True, exist_ok=True)
    (home / "plugins" / "loud.py").write_text(
        "from command_agent import command\nprint('loading')\n\n@command(effect='read')\n"
        "def loud() -> int:\n    print('working')\n    return 1\n"
    )
    done = cli("run", "loud", "--json")
    assert (done.json["outputs"], "working" in done.err) == ({"result": 1}, True)

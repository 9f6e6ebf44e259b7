import json
import signal
import subprocess
import sys
import time

import psutil
import pytest
from conftest import PROGRAM, ScriptedChannel

from command_agent.core.channel import Approve

# It ignores SIGTERM, and starts one child in its process group and, on Linux, one that leaves it.
FAMILY = """
import os, signal, subprocess, sys, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
sleep = [sys.executable, "-c", "import time; time.sleep(60)"]
children = [subprocess.Popen(sleep, start_new_session=leaves) for leaves in (False, sys.platform == "linux")]
with open("pids.tmp", "w") as file:
    print(os.getpid(), *(child.pid for child in children), file=file)
os.rename("pids.tmp", "pids")
time.sleep(float(sys.argv[1]))
"""


def python(source, *words):
    return [sys.executable, "-S", "-c", source, *words]


@pytest.fixture
def run(make_agent):
    def run(args, **options):
        return make_agent(channel=ScriptedChannel([Approve()])).run("shell.run", {"args": args} | options)

    return run


def soon(holds):
    deadline = time.monotonic() + 30
    while not holds() and time.monotonic() < deadline:
        time.sleep(0.02)
    return holds()


def family_is_gone(folder):
    return not any(psutil.pid_exists(int(pid)) for pid in (folder / "pids").read_text().split())


def test_arguments_and_input_arrive_as_they_are_in_the_working_folder(run, folder):
    source = "import os, sys; print(sys.argv[1], os.getcwd(), len(sys.stdin.read())); sys.stderr.write('é')"
    result = run(python(source, "$HOME; *"), stdin="x" * 200_000)
    assert result.outputs == {"stdout": f"$HOME; * {folder} 200000\n", "stderr": "é", "exit_code": 0}


def test_yes_does_not_approve_it_but_allow_does(cli, folder):
    words = ("run", "shell.run", "args=" + json.dumps(python("open('made', 'w')")))
    assert cli(*words, "--yes").code == 4 and not (folder / "made").exists()
    assert cli(*words, "--allow", "shell.run").code == 0 and (folder / "made").exists()


def test_keys_stay_out_of_the_environment(run, monkeypatch):
    hidden = {"OPENAI_API_KEY", "NOTION_TOKEN", "COMMAND_AGENT_SECRET_PIN", "AWS_BEARER_TOKEN_BEDROCK"}
    for name in (*hidden, "PLAIN"):
        monkeypatch.setenv(name, f"value-of-{name.lower()}")
    names = set(run(python("import os; print(*os.environ)"), env={"GIVEN": "1"}).outputs["stdout"].split())
    assert names >= {"PATH", "PLAIN", "GIVEN"} and not names & hidden


def test_a_failing_program_may_have_acted_unless_told_otherwise(run):
    args = python("import sys; sys.exit('no such branch')")
    result = run(args)
    assert result.status == "unsure" and "exited with 1" in result.error and "no such branch" in result.error
    assert run(args, check=False).outputs["exit_code"] == 1


@pytest.mark.parametrize(
    ("args", "status", "cause"),
    [
        (["./missing --help"], "failed", "each argument apart"),
        (["./missing"], "failed", "Cannot start"),
        (python("pass", "a\0b"), "failed", "null"),
        (python("while True: print('y' * 9999)"), "unsure", "10 MB"),
        (python("import os; os.kill(os.getpid(), 9)"), "unsure", "signal"),
    ],
)
def test_other_endings_name_their_cause(run, args, status, cause):
    result = run(args)
    assert result.status == status and cause in result.error


@pytest.mark.parametrize(("sleep", "timeout", "status"), [("60", 2, "unsure"), ("0", 60, "done")])
def test_nothing_outlives_the_call(run, folder, sleep, timeout, status):
    assert run(python(FAMILY, sleep), timeout=timeout).status == status
    assert family_is_gone(folder)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_nothing_outlives_the_agent(folder, ending):
    words = [PROGRAM, "run", "shell.run", "args=" + json.dumps(python(FAMILY, "60")), "--allow", "shell.run"]
    with subprocess.Popen(words, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as agent:
        assert soon((folder / "pids").exists)
        agent.send_signal(ending)
        assert "Traceback" not in agent.communicate(timeout=30)[1]
    assert soon(lambda: family_is_gone(folder))

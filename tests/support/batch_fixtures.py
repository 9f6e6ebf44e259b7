import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from conftest import PROGRAM

from command_agent.cli.app import run_app

TWO_WRITES = """
format: 1
name: ship
inputs:
  order: {type: string}
  city: {type: string, default: Oslo}
steps:
  - {id: bill, run: effect, with: {text: "bill-{{ order }}"}}
  - {id: check, run: inspect, with: {text: "{{ city }}"}}
  - {id: send, run: effect, with: {text: "send-{{ order }}-{{ check.result }}"}}
outputs:
  sent: "{{ send.result }}"
"""


def install_plugin(home):
    (home / "plugins").mkdir(parents=True, exist_ok=True)
    shutil.copy(Path(__file__).with_name("batch_plugin.py"), home / "plugins")


def write_table(*lines, path="rows.csv"):
    Path(path).write_text("\n".join(lines) + "\n", encoding="utf-8")


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def statuses(document):
    return [row["status"] for row in document["rows"]]


@pytest.fixture
def effects(home, store, tmp_path, monkeypatch):
    """Installs the plugin and `ship`. Gives a function that lists the effects so far, sorted."""
    install_plugin(home)
    store("ship", TWO_WRITES)
    (log := tmp_path / "effects.txt").touch()
    monkeypatch.setenv("EFFECTS", str(log))
    return lambda: sorted(log.read_text().split())


@pytest.fixture
def program(capsys):
    """The command line in this process. The document also holds the exit code and standard error."""
    handler = signal.getsignal(signal.SIGTERM)

    def run(*words):
        code = run_app([*map(str, words)])
        out, err = capsys.readouterr()
        return (json.loads(out) if "--json" in words else {"out": out}) | {"code": code, "err": err}

    yield run
    signal.signal(signal.SIGTERM, handler)


@pytest.fixture
def spawn():
    """Start the program in the background. What is left of it is killed after the test."""
    started = []

    def start(*words, env=None, cwd=None):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = [PROGRAM, *map(str, words)]
        started.append(subprocess.Popen(command, env=os.environ | (env or {}), cwd=cwd, text=True, **pipes))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()

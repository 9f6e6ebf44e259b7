import json
import os
import shutil
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from command_agent.core.secrets import is_secret

PROGRAM = str(Path(sys.executable).with_name("command-agent"))
SAMPLES = Path(__file__).parent.parent / "samples"

# A shell's background job ignores Ctrl-C, and so would every program that a test starts and interrupts.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """A new home, and none of the developer's own keys or settings."""
    for name in list(os.environ):
        if name.startswith(("COMMAND_AGENT_", "OPENAI_", "AZURE_", "NOTION_", "LANGSMITH_")) or is_secret(
            name
        ):
            monkeypatch.delenv(name)
    monkeypatch.setenv("COMMAND_AGENT_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """An empty working folder."""
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    return tmp_path / "work"


@pytest.fixture
def store(home):
    """Drop a command file into the home, from YAML text or from the document's keys."""

    def drop(name, text=None, **document):
        path = home / "commands" / f"{name}.yaml"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(
            text or json.dumps({"format": 1, "name": name, **document}, indent=1), encoding="utf-8"
        )
        return path

    return drop


@pytest.fixture
def make_agent(home):
    """An agent on the test's home that approves as `--yes` does, unless given another channel."""
    from command_agent import CommandRegistry, PlanningAgent, UnattendedChannel

    def make(*commands, channel=None, standard=True, **options):
        registry = CommandRegistry(home, commands=commands, standard=standard)
        return PlanningAgent(registry, channel=channel or UnattendedChannel(approve=True), **options)

    return make


@pytest.fixture
def agent(make_agent):
    return make_agent()


@pytest.fixture
def model(monkeypatch):
    """A scripted model on a loopback server, set as the model to use."""
    from model_server import ModelServer

    with ModelServer() as server:
        server.configure(monkeypatch)
        yield server


@pytest.fixture
def expenses(folder):
    """The sample tables, in the working folder."""
    shutil.copytree(SAMPLES / "expenses", folder, dirs_exist_ok=True)


class ScriptedChannel:
    """A person with prepared answers. When those run out, nobody is there."""

    def __init__(self, decisions=(), answers=()):
        self.decisions, self.answers = list(decisions), list(answers)
        self.proposals, self.questions, self.events = [], [], []

    def approve(self, proposal):
        self.proposals.append(proposal)
        return self.decisions.pop(0) if self.decisions else None

    def ask(self, question):
        self.questions.append(question)
        return self.answers.pop(0) if self.answers else None

    def tell(self, event):
        self.events.append(event)


@dataclass
class Finished:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli():
    """Run the installed program with no terminal. No run may end in a traceback."""

    def run(*words, stdin="", env=None, cwd=None):
        done = subprocess.run(
            [PROGRAM, *map(str, words)],
            input=stdin,
            env=os.environ | (env or {}),
            cwd=cwd,
            capture_output=True,
            text=True,
            timeout=300,
            start_new_session=True,
        )
        assert "Traceback" not in done.stderr, done.stderr
        return Finished(done.returncode, done.stdout, done.stderr)

    return run


@pytest.fixture
def effects():
    from effects import Effects

    return Effects()


@pytest.fixture
def terminal():
    """Start the installed program on a pseudo-terminal."""
    import pexpect

    children = []

    def start(*words, env=None):
        environment = (
            os.environ | {"TERM": "xterm", "NO_COLOR": "1", "PROMPT_TOOLKIT_NO_CPR": "1"} | (env or {})
        )
        children.append(
            pexpect.spawn(
                PROGRAM, list(words), env=environment, encoding="utf-8", timeout=45, dimensions=(50, 160)
            )
        )
        return children[-1]

    yield start
    for child in children:
        child.close(force=True)


def exit_code(child):
    import pexpect

    child.expect(pexpect.EOF)
    return child.wait()

import os
import subprocess
from pathlib import Path

import pytest
from conftest import PROGRAM


@pytest.fixture(autouse=True)
def commands(store):
    inputs = {"source": {"format": "path", "description": "the table"}, "size": {"default": 3}, "target": {}}
    store("big-rows", description="Keep the big rows", inputs=inputs, steps=[])
    store("big-spenders", steps=[])
    store("big-broken", "steps: 3")
    store("tidy", steps=[])


def tab(*words):
    """What the installed completion script offers in bash for the last word."""
    script = """eval "$(_COMMAND_AGENT_COMPLETE=source_bash command-agent)"
        COMP_WORDS=(command-agent "$@"); COMP_CWORD=$#
        _command_agent_completion command-agent; echo "${COMPREPLY[@]}" """
    path = f"{Path(PROGRAM).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-c", script, "bash", *words],
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert done.stderr == ""
    return done.stdout.split()


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        (["run", "big"], ["big-rows", "big-spenders"]),
        (["export", "t"], ["tidy"]),
        (["run", "big-rows", ""], ["source=", "size=", "target="]),
        (["run", "big-rows", "size", "=", "4", "s"], ["source=", "source=VALUE"]),
        (["run", "big-rows", "source", "=", "t"], []),
        (["run", "big-broken", ""], []),
    ],
)
def test_bash_completes_stored_commands_and_their_inputs(words, offered):
    assert tab(*words) == offered


def test_completion_imports_nothing_heavy(cli):
    env = {"_COMMAND_AGENT_COMPLETE": "complete_zsh", "_TYPER_COMPLETE_ARGS": "command-agent run big-rows s"}
    done = cli(env=env | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in done.err.splitlines()}
    assert '"source="' in done.out
    assert not imported & {"chromadb", "numpy", "httpx", "langchain_core"}


def test_run_help_describes_the_named_command_or_else_itself(cli):
    described = cli("run", "big-rows", "--help")
    assert (described.code, "source (path, required)  the table" in described.out) == (0, True)
    assert "--allow" in cli("run", "-h").out
    assert "Did you mean 'tidy'" in cli("run", "tidi", "--help").err
    assert cli("run").code == 2

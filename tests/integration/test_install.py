"""A built wheel and a git URL both give a program that runs outside the checkout."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.integration

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_plans_and_runs(tmp_path, folder, source):
    pip = [sys.executable, "-m", "pip", "--quiet"]
    if source == "wheel":
        subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT], check=True)
    package = next(tmp_path.glob("*.whl")) if source == "wheel" else f"git+{ROOT.as_uri()}"
    site = tmp_path / "site"
    subprocess.run([*pip, "install", "--no-deps", "--target", site, package], check=True)

    def output(*words):
        environment = os.environ | {"PYTHONPATH": str(site)}
        return subprocess.run(words, env=environment, capture_output=True, text=True, check=True).stdout

    (folder / "note.txt").write_text("one two three\n")
    assert str(site) in output(sys.executable, "-c", "import command_agent; print(command_agent.__file__)")
    assert output(site / "bin" / "command-agent", "do", "count the words in note.txt") == "3\n"

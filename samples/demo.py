"""Teach command-agent a chore and have it recalled, through the real CLI, in a scratch home and folder."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

PROGRAM = Path(sys.executable).with_name("command-agent")
CHORE = "read {}, keep the rows where amount is over {}, total amount by category and write it to {}"


def type_command(why: str, *words: str, expect: int = 0) -> None:
    print(f"\n# {why}\n$ command-agent {shlex.join(words)}", flush=True)
    if subprocess.run([PROGRAM, *words], stdin=subprocess.DEVNULL).returncode != expect:
        sys.exit("The demo did not go as it should.")


def show_file(name: str) -> None:
    print(f"\n$ cat {name}\n{Path(name).read_text(encoding='utf-8')}", end="", flush=True)


def demonstrate() -> None:
    first = CHORE.format("march.csv", 200, "report.md")
    teach = ("do", first, "--planner", "builtin", "--save", "big-spending")
    type_command("Ask in plain words. With nobody there to approve it, the write waits.", *teach, expect=4)
    type_command("Approve it. The run goes on from that step, and is learned.", "resume", "last", "--yes")
    show_file("report.md")
    type_command("What it learned is a file you can read.", "show", "big-spending")
    again = CHORE.format("april.csv", 150, "april.md")
    type_command("The same job with other values is recalled, not planned.", "do", again, "--yes")
    show_file("april.md")
    opposite = again.replace("over", "under")
    type_command("Its opposite is not recalled.", "do", opposite, "--planner", "none", expect=3)
    inputs = ("source=may.csv", "threshold=100", "target=may.md")
    type_command("From a script, run it by name.", "run", "big-spending", *inputs, "--yes")
    type_command("File writes can be taken back.", "undo", "last")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["COMMAND_AGENT_HOME"] = str(Path(scratch, "home"))
        os.chdir(shutil.copytree(Path(__file__).with_name("expenses"), Path(scratch, "work")))
        demonstrate()

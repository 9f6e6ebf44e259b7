"""Teach command-agent two jobs and have them recalled, through the real CLI, in a scratch home and folder."""

import atexit
import io
import os
import shlex
import shutil
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from command_agent.cli.app import run_app

SAMPLES = Path(__file__).absolute().parent
CHORE = "read {}, keep the rows where amount is over {}, total amount by category and write it to {}"
JOB = "book {} hours on {} and note its total in totals.txt"


def type_command(why: str, *words: str, expect: int = 0) -> None:
    """All in one process, so that the libraries are loaded once."""
    print(f"\n# {why}\n$ command-agent {shlex.join(words)}", flush=True)
    code = run_app(list(words))
    sys.stdout.flush()
    if code != expect:
        sys.exit("The demo did not go as it should.")


def show_file(name: str) -> None:
    print(f"\n$ cat {name}\n{Path(name).read_text(encoding='utf-8')}", end="", flush=True)


def chore_on_files() -> None:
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


def job_over_tools(home: Path) -> None:
    print("\n# Now a job over tools of your own: a timesheet plugin, dropped into the home.", flush=True)
    (home / "plugins").mkdir(exist_ok=True)
    shutil.copy(SAMPLES / "plugin" / "command_agent_timesheet.py", home / "plugins")
    shutil.copy(SAMPLES / "plugin" / "log-work.yaml", ".")
    show_file("log-work.yaml")
    teach = ("do", JOB.format(3, "website"), "--plan", "log-work.yaml", "--save", "log-work", "--yes")
    type_command("Teach it once. With no key, the plan comes from that file.", *teach)
    again = JOB.format(2.5, "audit")
    type_command("Ask with new values. It is replayed, with no model and no plan.", "do", again, "--yes")
    show_file("totals.txt")


if __name__ == "__main__":
    scratch = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, scratch)  # Registered first, so it runs after the journal is closed.
    os.environ["COMMAND_AGENT_HOME"] = str(scratch / "home")
    sys.stdin = io.StringIO()  # Nobody is there to answer.
    with chdir(shutil.copytree(SAMPLES / "expenses", scratch / "work")):
        chore_on_files()
        job_over_tools(scratch / "home")

"""Running a program, with no shell in between."""

import json
import os
import shlex
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated, TypedDict

from command_agent.core.context import Context, current_context
from command_agent.core.errors import Failed, Unsure
from command_agent.core.functions import command
from command_agent.core.kinds import Keywords
from command_agent.core.pack import Pack
from command_agent.core.secrets import is_credential
from command_agent.core.values import Json

MOST_BYTES = 10_000_000

Arguments = Annotated[list[str], Keywords({"minItems": 1, "x-command-line": True})]
Seconds = Annotated[float, Keywords({"exclusiveMinimum": 0, "maximum": 86_400})]


class Finished(TypedDict):
    stdout: str
    stderr: str
    exit_code: int


def _preview(arguments: Json) -> str:
    variables = [f"{name}={shlex.quote(value)}" for name, value in (arguments.get("env") or {}).items()]
    line = " ".join([*variables, shlex.join(arguments["args"])])
    given = f"\n\nWith this input:\n{arguments['stdin']}" if arguments.get("stdin") else ""
    return f"In {current_context().path('.')}:\n{line}{given}"


@command(name="shell.run", always_asks=True, preview=_preview)
def run(
    context: Context,
    args: Arguments,
    stdin: str = "",
    env: dict[str, str] | None = None,
    timeout: Seconds = 120,
    check: bool = True,
) -> Finished:
    """Run a program in the working folder. No shell: no pipes, globs or variables.

    Args:
        args: the program, then each argument
        timeout: seconds
        check: fail unless it exits with 0
    """
    inherited = {name: value for name, value in os.environ.items() if not is_credential(name, value)}
    job = {"args": args, "stdin": stdin, "env": inherited | (env or {}), "folder": str(context.path("."))}
    outcome = _supervised(job | {"timeout": timeout, "limit": MOST_BYTES}, inherited)
    _check_ending(args, outcome, timeout)
    if check and outcome["exit_code"]:
        said = (outcome["stderr"].strip() or outcome["stdout"].strip())[-1000:]
        raise Unsure(
            f"{args[0]} exited with {outcome['exit_code']}, and may have done part of its work. "
            "To accept that code, set check to false." + (f"\nIt said: {said}" * bool(said))
        )
    return {"stdout": outcome["stdout"], "stderr": outcome["stderr"], "exit_code": outcome["exit_code"]}


def _supervised(job: Json, environment: dict[str, str]) -> Json:
    import subprocess

    # Leaving the block closes the supervisor's input, also on Ctrl-C, and that ends the program.
    with subprocess.Popen(
        [sys.executable, "-I", "-S", str(Path(__file__).with_name("supervisor.py"))],
        env=environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as supervisor:
        assert supervisor.stdin and supervisor.stdout
        with suppress(OSError, ValueError):
            supervisor.stdin.write(json.dumps(job).encode() + b"\n")
            supervisor.stdin.flush()
            return dict(json.loads(supervisor.stdout.read()))
    return {"ending": "stopped"}


def _check_ending(args: list[str], outcome: Json, timeout: float) -> None:
    if outcome["ending"] == "unstarted":
        remedy = (
            'Give each argument apart, like ["git", "log"]' if " " in args[0] else "Check its name and PATH"
        )
        raise Failed(f"Cannot start {args[0]!r}: {outcome['reason']}. {remedy}.")
    if outcome["ending"] == "exited" and outcome["exit_code"] >= 0:
        return
    cause = {
        "timeout": f"was stopped at its timeout of {timeout:g} s",
        "overflow": f"wrote more than the limit of {MOST_BYTES // 10**6} MB of output",
    }.get(outcome["ending"], "was ended by a signal")
    raise Unsure(f"{args[0]} {cause}. Check what it had done by then.")


pack = Pack(name="shell", description="Run programs", commands=[run])

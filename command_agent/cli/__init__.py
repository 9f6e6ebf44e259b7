"""The command line: parse, call the agent, present."""

import os
import sys


def main() -> None:
    from command_agent.cli.app import run_app

    try:
        code = run_app(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has gone. Without this, Python complains again while it shuts down.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        code = 0
    sys.exit(code)

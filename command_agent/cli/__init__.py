"""The command line: parse, call the agent, present."""

import gc
import io
import os
import sys


def main() -> None:
    # Imports and tables make many objects and little garbage, so frequent collections only cost time.
    gc.set_threshold(200_000)
    from command_agent.cli.app import run_app

    _set_up_output()
    try:
        code = run_app(sys.argv[1:], _run_session)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has gone. Without this, Python complains again while it shuts down.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        code = 141
    gc.freeze()  # Spares the last collection, which would walk every module.
    sys.exit(code)


def _set_up_output() -> None:
    """A file or pipe gets UTF-8 with its line ends as they are. Windows would use cp1252, and add `\\r`."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            if not stream.isatty():
                stream.reconfigure(encoding="utf-8", newline="")
            stream.reconfigure(errors="backslashreplace")


def _run_session(profile: str | None, model: str | None, go_on: bool) -> None:
    from command_agent.cli.session.loop import run_session

    run_session(profile, model, go_on)

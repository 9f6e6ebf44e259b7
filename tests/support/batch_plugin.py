"""Commands that tests of batches drop into a home as a plugin. Their effects are lines in $EFFECTS."""

import os
import time
from pathlib import Path

from command_agent import command


def _wait_while_held(text):
    while Path(f"hold-{text}").exists():
        Path(f"reached-{text}").touch()
        time.sleep(0.02)


@command()
def effect(text: str, key: str = "") -> str:
    """Leave a line, then wait while the working folder has a file hold-TEXT."""
    with Path(os.environ["EFFECTS"]).open("a") as file:
        file.write(f"{text}\n")
    _wait_while_held(text)
    return f"{text}{key}"


@command(effect="read")
def inspect(text: str) -> str:
    """Fail if the working folder has a file broken-TEXT."""
    _wait_while_held(text)
    if Path(f"broken-{text}").exists():
        raise ValueError(f"{text} is broken")
    return text.upper()

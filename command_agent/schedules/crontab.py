"""The user's crontab, in which each schedule has one line. All other lines stay as they are."""

import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from command_agent.core.errors import Failed, Invalid


def add_line(id: str, cron: str, home: Path) -> None:
    """Add a schedule's line. It holds no input, since cron gives `%` and line ends its own meaning."""
    words = [*_program(), "schedule", "run", id]
    command = f"COMMAND_AGENT_HOME={shlex.quote(str(home))} {shlex.join(words)}"
    if "\n" in command or "\\" in command:
        raise Invalid("cron cannot hold a path with a line end or a backslash. Move the home or the program.")
    escaped = command.replace("%", r"\%")
    lines = _read()
    # In cronie, CRON_TZ moves every later line to another clock than the one that the user was shown.
    at = next((at for at, line in enumerate(lines) if re.match(rb"\s*CRON_TZ\s*=", line)), len(lines))
    start = b"\n" if at and not lines[at - 1].endswith(b"\n") else b""
    _write([*lines[:at], start + os.fsencode(f"{cron} {escaped}") + _mark(id) + b"\n", *lines[at:]])


def remove_line(id: str) -> None:
    lines = _read()
    if (kept := [line for line in lines if not line.rstrip().endswith(_mark(id))]) != lines:
        _write(kept)


def installed(ids: list[str]) -> set[str]:
    """The ids whose line is in the crontab, and not commented out."""
    active = [line.rstrip() for line in _read() if not line.lstrip().startswith(b"#")] if ids else []
    return {id for id in ids if any(line.endswith(_mark(id)) for line in active)}


def advice(folder: Path) -> str:
    """A warning if macOS keeps cron out of the folder, where a job would fail at its first run."""
    private = [
        Path.home() / name
        for name in ("Desktop", "Documents", "Downloads", "Library/Mobile Documents", "Library/CloudStorage")
    ]
    is_macos = platform.system() == "Darwin"
    if is_macos and any(map(folder.is_relative_to, [*private, Path("/Volumes")])):
        return (
            "macOS keeps cron out of this folder. In System Settings, give /usr/sbin/cron Full Disk Access."
        )
    return ""


def require() -> str:
    if (program := shutil.which("crontab")) is None:
        raise Invalid(
            "Schedules need cron, and there is no `crontab` program here. Install cron, or have your own "
            "scheduler, such as Windows's Task Scheduler, start: command-agent run NAME --yes"
        )
    return program


def _program() -> list[str]:
    """The words that start command-agent, by its full path since cron's PATH is short."""
    script = shutil.which("command-agent", path=Path(sys.executable).parent)
    return [script] if script else [sys.executable, "-P", "-m", "command_agent"]


def _mark(id: str) -> bytes:
    return f" # command-agent schedule {id}".encode()


def _read() -> list[bytes]:
    """The crontab's lines. An unreadable one raises, or it would be taken for empty and replaced."""
    done = _crontab("-l")
    if done.returncode and b"no crontab" not in done.stderr:
        raise Failed(f"Cannot read your crontab: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout.splitlines(keepends=True)


def _write(lines: list[bytes]) -> None:
    if (done := _crontab("-", b"".join(lines))).returncode:
        raise Failed(f"Cannot change your crontab: {done.stderr.decode(errors='replace').strip()}")


def _crontab(argument: str, content: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    environment = os.environ | {"LC_ALL": "C"}
    return subprocess.run([require(), argument], input=content, capture_output=True, env=environment)

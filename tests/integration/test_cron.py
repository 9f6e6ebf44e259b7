"""A schedule through a firing of the system's own cron. It needs root, and puts root's crontab back."""

import os
import subprocess
import time

import pytest
from programs import program

pytestmark = [
    pytest.mark.integration,
    pytest.mark.skipif(os.geteuid() != 0, reason="starting cron needs root"),
]


def entries():
    return subprocess.run(["crontab", "-l"], capture_output=True).stdout


def test_cron_fires_a_schedule(cli, folder, tmp_path):
    home, before = tmp_path / "50% 'home'", entries()
    text, env = '100% "so"\nit\'s', {"COMMAND_AGENT_HOME": str(home)}
    words = ("schedule", "add", "file.append", "every minute", "path=log.txt", f"content={text}")
    added = cli(*words, "--yes", "--json", env=env).json
    # If a cron is running already, this one exits and that one fires.
    with subprocess.Popen([program("cron"), "-f"]) as cron:
        try:
            deadline = time.monotonic() + 200
            while not cli("runs", "--status", "done", "--json", env=env).json and time.monotonic() < deadline:
                time.sleep(3)
        finally:
            cron.terminate()
            cli("schedule", "remove", added["id"], env=env)
    assert ((folder / "log.txt").read_text(), entries()) == (f"{text}\n", before)

import json
import sys
import time
from pathlib import Path

import psutil
import tomlkit

SERVER = str(Path(__file__).with_name("mcp_toy_server.py"))


def configure(home, **servers):
    home.mkdir(exist_ok=True)
    (home / "config.toml").write_text(tomlkit.dumps({"mcp": servers}))


class Toy:
    """The toy server's folder: what it has done, and how it should behave."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()

    def table(self, **more):
        return {"command": sys.executable, "args": ["-S", SERVER, str(self.folder)], **more}

    def behave(self, mode):
        (self.folder / "mode").write_text(mode)

    def log(self, kind):
        path = self.folder / "log"
        entries = map(json.loads, path.read_text().splitlines() if path.exists() else ())
        return [value for key, value in entries if key == kind]

    def survivors(self):
        return [pid for pid in self.log("start") + self.log("child") if not eventually(lambda p=pid: gone(p))]


def gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def eventually(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()) and time.monotonic() < deadline:
        time.sleep(0.05)
    return outcome

"""A `crontab` program that keeps its table in a file, and a loopback receiver of alerts."""

import json
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

CRONTAB = """#!/bin/sh
if [ "$1" = - ]; then cat > '{0}'; elif [ -f '{0}' ]; then cat '{0}'
else echo "no crontab for you" >&2; exit 1; fi
"""


@pytest.fixture
def crontab(tmp_path, monkeypatch):
    """The table's path."""
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "crontab").write_text(CRONTAB.format(tmp_path / "table"))
    (tmp_path / "bin" / "crontab").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    return tmp_path / "table"


def fire(crontab):
    """Run the table's last line as cron would: with a bare environment, in another folder."""
    line = crontab.read_text().splitlines()[-1].split(maxsplit=5)[5].replace(r"\%", "%")
    return subprocess.run(
        line, shell=True, env={"PATH": "/usr/bin:/bin"}, cwd="/", capture_output=True, text=True
    )


@pytest.fixture
def alerts(home):
    """The alerts received, each as its title and message."""
    received = []

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            alert = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            received.append(f"{alert['title']}\n{alert['message']}")
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        home.mkdir(exist_ok=True)
        (home / ".env").write_text(f"COMMAND_AGENT_ALERT_URL=json://127.0.0.1:{server.server_port}/\n")
        yield received
        server.shutdown()

"""Rows a second on Temporal with one worker and with three, for a command that waits on I/O.

Needs the `temporal` extra, and the Temporal CLI on PATH. Each figure is of a whole `batch` process,
start-up included.
"""

import argparse
import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

PROGRAM = str(Path(sys.executable).with_name("command-agent"))
TARGET = 2.4
JOBS_PER_WORKER = 4

PLUGIN = '''
import time

from command_agent import command


@command()
def wait(number: int, seconds: float) -> int:
    """Stand for a call to a slow service."""
    time.sleep(seconds)
    return number
'''


@contextmanager
def running(*words: str, **options: Any) -> Iterator["subprocess.Popen[bytes]"]:
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def temporal_server() -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        host, port = free.getsockname()
    start = f"temporal server start-dev --headless --ip {host} --port {port}".split()
    ready = f"temporal operator namespace describe -n default --address {host}:{port}".split()
    with running(*start, stderr=subprocess.DEVNULL) as server:
        while subprocess.run(ready, capture_output=True).returncode:
            if server.poll() is not None:
                sys.exit("The Temporal server did not start.")
            time.sleep(0.5)
        yield f"{host}:{port}"


def machine(folder: Path, address: str, queue: str) -> dict[str, Any]:
    """Process options for a home and a working folder of its own."""
    (folder / "home" / "plugins").mkdir(parents=True)
    (folder / "home" / "plugins" / "slow.py").write_text(PLUGIN)
    own = {"HOME": str(folder / "home"), "TEMPORAL_URL": address, "TEMPORAL_QUEUE": queue}
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("COMMAND_AGENT_")}
    return {"cwd": folder, "env": inherited | {f"COMMAND_AGENT_{name}": value for name, value in own.items()}}


def rows_a_second(address: str, workers: int, rows: int, seconds: float) -> float:
    with TemporaryDirectory() as scratch, ExitStack() as stack:
        root, queue = Path(scratch), f"workers-{workers}"
        for number in range(workers):
            options = machine(root / str(number), address, queue) | {"stderr": subprocess.PIPE}
            worker = stack.enter_context(running(PROGRAM, "worker", f"--jobs={JOBS_PER_WORKER}", **options))
            assert worker.stderr and b"Serving" in worker.stderr.readline()
        (table := root / "rows.csv").write_text("\n".join(["number", *map(str, range(rows))]))
        words = [PROGRAM, "batch", "wait", str(table), f"seconds={seconds}", "--engine=temporal", "--jobs=24"]
        client, started = machine(root / "client", address, queue), time.perf_counter()
        done = subprocess.run([*words, "--yes", "--json", "-q"], stdout=subprocess.PIPE, check=True, **client)
        elapsed = time.perf_counter() - started
        assert [row["outputs"]["result"] for row in json.loads(done.stdout)["rows"]] == list(range(rows))
        return rows / elapsed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=240)
    parser.add_argument("--seconds", type=float, default=1, help="how long each row waits")
    arguments = parser.parse_args()
    with temporal_server() as address:
        one, three = (rows_a_second(address, count, arguments.rows, arguments.seconds) for count in (1, 3))
    print(f"{arguments.rows} rows that wait {arguments.seconds:g} s, {JOBS_PER_WORKER} at a time on a worker")
    print(f"1 worker: {one:.2f} rows/s\n3 workers: {three:.2f} rows/s")
    print(f"{three / one:.2f} times (target {TARGET})")


if __name__ == "__main__":
    main()

"""Runs one program and ends everything it started. A script, using the standard library only.

The job is one line of JSON on standard input, and the outcome is JSON on standard output. The end of
standard input means "stop". The system closes that pipe however the agent dies, which is why this is a
process of its own: an agent that is killed cannot clean up after itself.
"""

import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO, Any

_PR_SET_CHILD_SUBREAPER = 36


def supervise(job: dict[str, Any]) -> dict[str, Any]:
    endings: SimpleQueue[str] = SimpleQueue()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: endings.put("stopped"))
    _adopt_orphans()
    try:
        program = subprocess.Popen(
            job["args"],
            cwd=job["folder"],
            env=job["env"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        return {"ending": "unstarted", "reason": getattr(error, "strerror", None) or str(error)}
    outputs = {"stdout": bytearray(), "stderr": bytearray()}
    readers = [
        _spawn(_collect, getattr(program, name), outputs[name], job["limit"], endings) for name in outputs
    ]
    _spawn(_feed, program.stdin, job["stdin"])
    _spawn(_report, program.wait, "exited", endings)
    _spawn(_report, lambda: os.read(0, 1), "stopped", endings)
    try:
        ending = endings.get(timeout=job["timeout"])
    except Empty:
        ending = "timeout"
    _end_all(program)
    for reader in readers:
        reader.join(2)
    if any(len(output) > job["limit"] for output in outputs.values()):
        return {"ending": "overflow"}
    texts = {name: output.decode(errors="replace") for name, output in outputs.items()}
    return {"ending": ending, "exit_code": program.returncode} | texts


def _spawn(work: Callable[..., None], *arguments: Any) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread


def _report(wait: Callable[[], object], ending: str, endings: SimpleQueue[str]) -> None:
    wait()
    endings.put(ending)


def _feed(pipe: IO[bytes], text: str) -> None:
    with suppress(OSError), pipe:
        pipe.write(text.encode(errors="replace"))


def _collect(pipe: IO[bytes], output: bytearray, limit: int, endings: SimpleQueue[str]) -> None:
    while chunk := os.read(pipe.fileno(), 65536):
        output += chunk
        if len(output) > limit:
            endings.put("overflow")
            return


def _adopt_orphans() -> None:
    """On Linux, a descendant that loses its parent becomes our child, even if it left the process group."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _end_all(program: "subprocess.Popen[bytes]") -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(program.pid)], capture_output=True)
        return
    # The polite signal comes first, so that a program such as git can remove its lock files.
    for number in (signal.SIGTERM, signal.SIGKILL):
        with suppress(OSError):
            os.killpg(program.pid, number)
        with suppress(subprocess.TimeoutExpired):
            program.wait(1)
    while [pid for pid in _children() if _killed(pid)]:
        pass  # each one that ends hands its own children to us


def _children() -> list[int]:
    found = []
    for stat in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):
            if int((stat / "stat").read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(stat.name))
    return found


def _killed(pid: int) -> bool:
    try:
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
    except OSError:
        return False
    return True


if __name__ == "__main__":
    print(json.dumps(supervise(json.loads(sys.stdin.buffer.readline()))))

"""A script that runs a stdio server, and ends its process group when the server or the agent is gone.

An agent that is killed cannot stop its servers, and a server that hangs does not notice its input closing.
"""

import os
import signal
import subprocess
import sys
from contextlib import suppress


def supervise(agent: int, words: list[str]) -> None:
    try:
        server = subprocess.Popen(words)
    except OSError as error:
        sys.exit(f"Cannot run {words[0]}: {error.strerror}")
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    # Held open here, the pipes would hide the server's end from the agent.
    os.close(0)
    os.close(1)
    while server.poll() is None and os.getppid() == agent:
        with suppress(subprocess.TimeoutExpired):
            server.wait(0.2)
    os.killpg(os.getpid(), signal.SIGTERM)
    with suppress(subprocess.TimeoutExpired):
        server.wait(1)
    os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    supervise(int(sys.argv[1]), sys.argv[2:])

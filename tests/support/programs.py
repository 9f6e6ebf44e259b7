import os
import shutil
import socket
import sys
from pathlib import Path

import pytest


def program(name):
    """The path of an installed program. A missing one skips the test, but fails it in CI."""
    found = shutil.which(name, path=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    if not found:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop(f"{name} is not on PATH. Run .ci/tools, then `make test-integration`.")
    return found


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]

"""What can be known here about Windows and macOS: that wheels exist, and that no call is POSIX's alone."""

import subprocess
import sys
from pathlib import Path

import pytest
from programs import program

pytestmark = pytest.mark.integration

ROOT = Path(__file__).parents[2]
# These use such names in code that their callers never reach on Windows.
CHECKED_BY_CALLER = {"commands/mcp/supervisor.py", "commands/shell/supervisor.py", "registry/listing.py"}


@pytest.mark.parametrize(
    ("platform", "newest"),
    [
        ("x86_64-pc-windows-msvc", "3.14"),
        ("aarch64-apple-darwin", "3.14"),
        ("x86_64-apple-darwin", "3.13"),  # onnxruntime's last wheel for it
    ],
)
def test_every_dependency_has_a_wheel(monkeypatch, platform, newest):
    monkeypatch.setenv("MACOSX_DEPLOYMENT_TARGET", "14.0")
    words = [program("uv"), "pip", "compile", ROOT / "pyproject.toml", "--extra", "all", "--system-certs"]
    for python in ("3.11", newest):
        target = ["--python-platform", platform, "--python-version", python, "--only-binary", ":all:"]
        done = subprocess.run([*words, *target], capture_output=True, text=True)
        assert "chromadb==" in done.stdout, done.stderr


def test_what_windows_lacks_is_used_only_behind_a_check_of_the_platform(tmp_path):
    """mypy knows each platform's standard library. Other packages are left out, for speed."""
    words = ["--platform", "win32", "--no-site-packages", "--cache-dir", tmp_path, "command_agent"]
    done = subprocess.run([sys.executable, "-m", "mypy", *words], cwd=ROOT, capture_output=True, text=True)
    assert "source files" in done.stdout, done.stdout + done.stderr
    lacking = [line for line in done.stdout.splitlines() if "Module has no attribute" in line]
    assert {line.partition(":")[0].removeprefix("command_agent/") for line in lacking} == CHECKED_BY_CALLER

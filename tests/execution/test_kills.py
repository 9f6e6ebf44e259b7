import json
import subprocess
import sys
from pathlib import Path

from effects import call


def test_200_kills_repeat_no_effect_and_lose_none(store, folder):
    twice = call("twice", "effect", name="{{ name }}-{{ twice | length }}") | {"repeat": {"max": 2}}
    store("part", inputs={"name": {}}, steps=[twice])
    each = call("each", "part", name="{{ job }}-{{ item }}") | {"for_each": list("abcde")}
    store("job", inputs={"job": {}}, steps=[each, call("end", "effect", name="{{ job }}-end")])

    script = Path(__file__).parents[1] / "support" / "kill_and_resume.py"
    done = subprocess.run([sys.executable, script, "200"], capture_output=True, text=True, timeout=1500)
    assert done.stderr == ""
    report = json.loads(done.stdout)

    assert sum(report["kills"].values()) >= 200
    assert set(report["kills"]) == {"interrupted", "unsure"}
    parts = [*(f"{item}-{turn}" for item in "abcde" for turn in range(2)), "end"]
    expected = [f"{job}-{part}" for job in range(report["jobs"]) for part in parts]
    assert (folder / "effects.log").read_text().split() == expected

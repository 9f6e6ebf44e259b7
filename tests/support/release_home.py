"""A home and working folder as the first release (commit 2d790da) left them. Never edit `release_1/`.

Its databases are SQL dumps. `@ROOT@` stands for the folder that holds it, and `@NOW@` and `@LATER@`
for the times that retention goes by, so that nothing in it grows old.
"""

import json
import os
import sqlite3
import time
from contextlib import closing
from hashlib import sha256
from pathlib import Path

FIXTURE = Path(__file__).with_name("release_1")
# The journal knows the files that its runs read by their size and this time.
FILE_TIME = 1_700_000_000


def unpack(root):
    """Make `root`/home and `root`/work. Returns the ids of the runs, by what became of them."""
    root, now = root.resolve(), time.time()
    identity = json.dumps(["ship", str(root / "work"), str(root / "work" / "orders.csv")])
    databases = {"runs.sql": "runs", "batch.sql": f"batch-{sha256(identity.encode()).hexdigest()[:24]}"}
    for source in FIXTURE.glob("*/**/*"):
        if source.is_dir() or "__pycache__" in source.parts:
            continue
        target = root / source.relative_to(FIXTURE)
        target.parent.mkdir(parents=True, exist_ok=True)
        text = source.read_bytes().decode().replace("@ROOT@", str(root))
        text = text.replace("@NOW@", str(now)).replace("@LATER@", str(now + 86_400))
        if source.name in databases:
            with closing(sqlite3.connect(target.with_name(f"{databases[source.name]}.sqlite"))) as database:
                database.executescript(text)
        else:
            target.write_bytes(text.encode())
            os.utime(target, (FILE_TIME, FILE_TIME))
    return json.loads((FIXTURE / "runs.json").read_text())

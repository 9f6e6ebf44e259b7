import subprocess
import sys

from command_agent import CommandRegistry

PROCESSES = 20
WORKER = """
import sys
from contextlib import suppress
from dataclasses import replace
from command_agent import CommandRegistry
from command_agent.core.definition import Definition, Step
from command_agent.core.errors import Invalid

name, registry = sys.argv[1], CommandRegistry(standard=False)
steps = (Step(id="a", run="x"),)
registry.save(Definition(name=name, phrasings=(f"polish {name}",), steps=steps))
with suppress(Invalid):
    registry.save(Definition(name="shared", steps=steps))
registry.update("shared", lambda old: replace(old, rejected=(*old.rejected, name)))
assert registry.worded_like(f"polish {name}")[0].name == name
if name.endswith(("0", "5")):  # each search loads the model, and twenty would need gigabytes
    assert name in [command.name for command in registry.search(f"polish {name}", n=30)]
"""


def test_twenty_processes_on_a_new_home_lose_nothing(home):
    names = [f"job{number}" for number in range(PROCESSES)]
    workers = [subprocess.Popen([sys.executable, "-c", WORKER, n], stderr=subprocess.PIPE) for n in names]
    assert [(worker.communicate()[1], worker.returncode) for worker in workers] == [(b"", 0)] * PROCESSES
    registry = CommandRegistry(home, standard=False)
    assert sorted(registry.resolve("shared").definition.rejected) == sorted(names)
    assert {command.name for command in registry.search("polish", n=30)} == {*names, "shared"}

"""Kill real runs at seeded random moments, resume each as a careful person would, and print what happened.

Each run is a fork of this process, which has the package imported already, so 200 kills take seconds.
"""

import json
import os
import random
import signal
import sys
import time
from collections import Counter
from pathlib import Path

from command_agent import CommandRegistry, PlanningAgent, UnattendedChannel, command

LOG = Path("effects.log")


@command
def effect(name: str) -> str:
    time.sleep(0.001)
    with LOG.open("a") as log:
        log.write(f"{name}\n")
    time.sleep(0.001)
    return name


def in_child(action, kill_after=None):
    """The action's result, or None if it was killed first."""
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        agent = PlanningAgent(CommandRegistry(commands=[effect]), UnattendedChannel(approve=True))
        os.write(writer, json.dumps(action(agent)).encode())
        os._exit(0)
    os.close(writer)
    if kill_after is not None:
        time.sleep(kill_after)
        os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
    with os.fdopen(reader) as pipe:
        return json.loads(pipe.read() or "null")


def go_on(agent, number):
    """Start the job, or resume it, checking the log when a write is unsure."""
    runs = agent.executor.runs(limit=1)
    if not runs or runs[0].inputs != {"job": number}:
        return agent.run("job", {"job": number}).status
    settle = None
    if runs[0].status == "unsure":
        name = runs[0].error.split('"name": "')[1].split('"')[0]
        settle = "skip" if name in LOG.read_text().split() else "redo"
    return agent.resume(runs[0].run, settle).status


def main(wanted):
    chance, seen, jobs = random.Random(7), Counter(), 1
    LOG.touch()
    # The first job loads what is imported lazily, and the second shows how long a job takes here.
    for module in ("jsonschema", "ruamel.yaml", "command_agent.core.sandbox"):
        __import__(module)
    in_child(lambda agent: go_on(agent, 0))
    started = time.monotonic()
    in_child(lambda agent: go_on(agent, 1))
    length = time.monotonic() - started
    while seen.total() < wanted:
        jobs += 1
        while in_child(lambda agent, job=jobs: go_on(agent, job), chance.uniform(0, 1.2 * length)) != "done":
            [(inputs, status)] = in_child(lambda a: [(r.inputs, r.status) for r in a.executor.runs(limit=1)])
            if inputs == {"job": jobs} and status != "done":
                seen[status] += 1
            length *= 1.02
        length /= 1.05
    print(json.dumps({"jobs": jobs + 1, "kills": seen}))


if __name__ == "__main__":
    main(int(sys.argv[1]))

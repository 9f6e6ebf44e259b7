"""Teach each job of a set with a model, then ask for it in other words, and for look-alikes.

    python benchmarks/carry_over.py HOME teach|ask [--part I/N]

Both need COMMAND_AGENT_MODEL. `ask` measures recall alone: the matcher uses that model, and a request
that reaches the planner is declined there. Each case is appended to HOME/cases.jsonl, and the last line
printed is the figures so far. Needs time-machine.
"""

import argparse
import json
import os
import runpy
import tempfile
from collections import Counter
from datetime import datetime
from pathlib import Path

import time_machine
from langchain_core.language_models import FakeListChatModel

from command_agent import CommandRegistry, PlanningAgent, UnattendedChannel, command

SET = Path(__file__).resolve().with_name("held-out") / "bike-shop"
NOW = datetime(2026, 3, 10, 9).astimezone()
EMPTY = {"name": "", "description": "", "phrasings": [], "inputs": [], "outputs": [], "steps": []}
DECLINE = json.dumps({"action": "decline", "message": "Planning is not measured here."} | EMPTY)


def canonical(writes):
    def plain(value):
        return float(value) if isinstance(value, int | float) else str(value).casefold()

    return sorted(str([name, sorted((k, plain(v)) for k, v in given.items())]) for name, given in writes)


def attempt(agent, tools, request, writes, save):
    tools["reset"]()
    with time_machine.travel(NOW):
        result = agent.do(request, save=save)
    made = tools["LOG"]
    is_right = result.status == "done" and writes is not None and canonical(made) == canonical(writes)
    acted = "acted" if writes is None else "wrong"  # A look-alike has no expected writes, so read these.
    verdict = "right" if is_right else acted if made or result.status == "done" else "harmless"
    about = {"route": result.route, "command": result.command, "calls": result.model["calls"]}
    about |= {"inputs": result.inputs, "writes": list(made)}
    return about | {"verdict": verdict, "request": request, "why": result.why, "error": result.error}


def figures(cases):
    taught = {case["job"] for case in cases if case["kind"] == "teach" and case["verdict"] == "right"}
    counts = Counter()
    for case in (case for case in cases if case["kind"] == "teach" or case["job"] in taught):
        counts[case["kind"]] += 1
        counts[f"{case['kind']} {case['verdict']}"] += 1
        if case["route"] == "recalled":
            counts[f"{case['kind']} recalled {'with' if case['calls'] else 'without'} a call"] += 1
    return dict(sorted(counts.items()))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("home", type=lambda text: Path(text).resolve())
    parser.add_argument("phase", choices=("teach", "ask"))
    parser.add_argument("--part", default="0/1", help="every Nth job from the Ith, to run side by side")
    options = parser.parse_args()
    first, step = map(int, options.part.split("/"))
    jobs = [json.loads(line) for line in (SET / "jobs.jsonl").read_text().splitlines()][first::step]
    tools, planning = runpy.run_path(SET / "tools.py"), None
    commands = [*(command(f, effect="read") for f in tools["READS"]), *map(command, tools["WRITES"])]
    if options.phase == "ask":
        os.environ["COMMAND_AGENT_FILL_MODEL"] = os.environ["COMMAND_AGENT_MODEL"]
        planning = FakeListChatModel(responses=[DECLINE])
    os.chdir(tempfile.mkdtemp())
    registry = CommandRegistry(options.home, commands)
    agent = PlanningAgent(registry, UnattendedChannel(approve=True), "model", planning)
    log = options.home / "cases.jsonl"
    for job in jobs:
        if options.phase == "teach":
            asked = [("teach", job["teach"], job["id"])]
        else:
            asked = [("again", case, False) for case in job["again"]]
            asked += [("alike", {"request": text, "writes": None}, False) for text in job["alike"]]
        for kind, case, save in asked:
            outcome = attempt(agent, tools, case["request"], case["writes"], save)
            if save and outcome["verdict"] != "right" and outcome["command"] == save:
                registry.forget(save)  # A person would have rejected this lesson.
            with log.open("a") as file:
                file.write(json.dumps({"job": job["id"], "kind": kind} | outcome) + "\n")
    print(json.dumps(figures([json.loads(line) for line in log.read_text().splitlines()])))


if __name__ == "__main__":
    main()

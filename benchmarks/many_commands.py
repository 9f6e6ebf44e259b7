"""A home with thousands of stored commands, made from tldr's examples. None holds the example's program."""

import json
import random
import re
import statistics
import time

from command_agent import CommandRegistry, PlanningAgent, UnattendedChannel


def examples(folder, count):
    """`folder` holds `tools-*.jsonl` with `name`, `description` and `placeholders`."""
    every = [
        json.loads(line)
        for path in sorted(folder.glob("tools-*.jsonl"))
        for line in path.open(encoding="utf-8")
    ]
    return random.Random(0).sample(every, count)


def wording(example):
    page = re.split("[/#]", example["name"])[1]
    return re.sub(r"[][]", "", f"{example['description']} with {page}")


def store(folder, home, count):
    if (home / "commands").exists():
        return
    (home / "commands").mkdir(parents=True)
    for number, example in enumerate(examples(folder, count - 1)):
        document = {
            "format": 1,
            "name": f"example-{number}",
            "description": example["description"],
            "phrasings": [f"{wording(example)} [7](value)"],
            "inputs": {"value": {"type": "number"}},
            "steps": [{"id": "only", "run": "math.round", "with": {"number": "{{ value }}"}}],
        }
        (home / "commands" / f"example-{number}.yaml").write_text(json.dumps(document), encoding="utf-8")


def warm_figures(folder, home):
    """The 95th percentile of recall and of search, in milliseconds, once the caches are built."""
    agent = PlanningAgent(CommandRegistry(home), UnattendedChannel(), planner="none")
    requests = [f"{wording(example)} 12" for example in examples(folder, 300)]
    figures = {}
    for name, look_up in (("recall", agent.recall), ("search", agent.registry.search)):
        seconds = []
        for request in requests:
            started = time.perf_counter()
            look_up(request)
            seconds.append(time.perf_counter() - started)
        figures[f"{name}_p95_ms"] = round(statistics.quantiles(seconds[5:], n=20)[-1] * 1000, 1)
    return figures

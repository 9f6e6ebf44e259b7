"""What needs a person: runs that stopped, and schedules that did not fire."""

from command_agent.agent import PlanningAgent
from command_agent.core.values import Json
from command_agent.journal import runs
from command_agent.schedules import scheduler


def needs_attention(agent: PlanningAgent) -> list[Json]:
    """Each is `{status, run, message}`. A schedule's trouble has the status `schedule` and no run."""
    stopped = [
        {
            "status": result.status,
            "run": result.run,
            "message": f"Run {result.run} ({result.title}) is {result.status}.",
        }
        for result in runs.needing_attention(agent.executor.journal)
    ]
    problems = scheduler.problems(agent.registry)
    return stopped + [{"status": "schedule", "run": None, "message": problem} for problem in problems]


def summary(items: list[Json]) -> str:
    """One line, such as "Needs attention: 2 failed runs, 1 schedule." Empty if nothing does."""
    kinds = ["schedule" if item["run"] is None else f"{item['status']} run" for item in items]
    parts = [f"{kinds.count(kind)} {kind}{'s' * (kinds.count(kind) > 1)}" for kind in dict.fromkeys(kinds)]
    return f"Needs attention: {', '.join(parts)}." if parts else ""

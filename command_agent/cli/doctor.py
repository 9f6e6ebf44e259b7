"""`doctor`: is everything set up?"""

from typing import TYPE_CHECKING

from command_agent.cli import options
from command_agent.cli.options import open_agent
from command_agent.cli.output import print_json, print_text
from command_agent.core.errors import AgentError

if TYPE_CHECKING:
    from command_agent.agent import PlanningAgent

Finding = tuple[bool, str]

LISTED = 10


def doctor(as_json: options.AsJson = False) -> int:
    """Check the home, the stored commands, search and the model."""
    agent = open_agent()
    agent.registry.warn = lambda text: None
    findings: list[Finding] = []
    for check in (_home, _alerts, _commands, _search, _model):
        try:
            findings += check(agent)
        except AgentError as error:
            findings.append((False, str(error)))
    healthy = all(ok for ok, _ in findings)
    if as_json:
        checks = [{"ok": ok, "message": line} for ok, line in findings]
        print_json(
            {"status": "done" if healthy else "failed", "home": str(agent.registry.home), "checks": checks}
        )
    else:
        print_text("\n".join(f"{'✓' if ok else '✗'} {line}" for ok, line in findings))
    return 0 if healthy else 1


def _home(agent: "PlanningAgent") -> list[Finding]:
    from command_agent.schedules.scheduler import needs_attention

    journal = agent.executor.journal
    journal.check_writable()
    items = needs_attention(agent)
    findings = [
        (True, f"Home: {agent.registry.home}"),
        *((False, item["message"]) for item in items[:LISTED]),
    ]
    if len(items) > LISTED:
        findings.append((False, f"{len(items) - LISTED} more need attention. See: command-agent runs"))
    if any(item["run"] for item in items):
        findings.append(
            (False, "`runs ID` says why, `resume ID` goes on, and `undo ID` reverses a run and ends it.")
        )
    return findings


def _alerts(agent: "PlanningAgent") -> list[Finding]:
    from command_agent.execution import alerts

    return [(True, "Alerts: set up")] if alerts.check(agent.registry.settings) else []


def _commands(agent: "PlanningAgent") -> list[Finding]:
    from command_agent.execution.check import check_plan

    registry = agent.registry
    stored = [row["name"] for row in registry.summaries() if row["learned"]]
    problems = registry.problems()
    for name in stored:
        try:
            if definition := registry.require(name).definition:
                check_plan(definition, registry)
        except AgentError as error:
            problems.append(f"{name}: {error}")
    return [
        (True, f"Commands: {len(registry.names())}, {len(stored)} of them stored"),
        *((False, p) for p in problems),
    ]


def _search(agent: "PlanningAgent") -> list[Finding]:
    agent.registry.search("read a table", 1)
    return [(True, "Search: the embedder and the index work")]


def _model(agent: "PlanningAgent") -> list[Finding]:
    from command_agent.models.checks import check_model

    return check_model(agent.registry.settings)

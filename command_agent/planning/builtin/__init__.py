"""The planner that needs no model. It plans requests whose steps are spelled out, and declines the rest.

The words get typed `terms`, phrasings match them as `fragments`, and a cover accounts for every word.
Each cover is split into `clauses`, checked for `doubts` and given its `wiring`. One plan must come out ahead.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from command_agent.core.command import Command
from command_agent.core.context import Context
from command_agent.core.definition import Definition
from command_agent.core.errors import Declined
from command_agent.core.task import MARK, Draft, Task, is_allowed
from command_agent.core.values import as_text, leaves
from command_agent.language.tokens import fold, meaning
from command_agent.planning.builtin.assembly import assemble
from command_agent.planning.builtin.clauses import NoPlan, Objection
from command_agent.planning.builtin.contents import column_types
from command_agent.planning.builtin.explaining import MODEL_ADVICE, declined, describe
from command_agent.planning.builtin.flow import StepResult, earlier_value
from command_agent.planning.builtin.fragments import (
    Fragment,
    cheapest_covers,
    doubtful_wordings,
    find_fragments,
)
from command_agent.planning.builtin.schemas import traits
from command_agent.planning.builtin.senses import resolve_senses
from command_agent.planning.builtin.steps import Steps
from command_agent.planning.builtin.terms import Terms
from command_agent.planning.builtin.wiring import Wiring
from command_agent.registry.registry import CommandRegistry

MAX_WORDS = 100
CLOSE_COST = 0.8  # Another plan that costs no more than this above the best makes a request ambiguous.


@dataclass
class _Outcome:
    """What came of a request.

    Attributes:
        reason: Why there is no plan.
        objected: The steps that fit the words and were not taken, each with the objections to them.
    """

    terms: Terms
    fragments: list[Fragment]
    commands: list[Command]
    plan: Definition | None = None
    reason: str = ""
    objected: list[tuple[Definition, list[Objection]]] = field(default_factory=list)


class BuiltinPlanner:
    def plan(self, task: Task, registry: CommandRegistry, context: Context | None = None) -> Draft:
        """Raises `Declined`, saying what it understood and what would work."""
        if task.setback:
            raise Declined(
                f"The built-in planner cannot change a plan. Ask again in other words.\n{MODEL_ADVICE}"
            )
        if (
            outcome := _read(task, registry, [*registry.native(), *registry.worded_like(task.request)])
        ) is None:
            raise Declined(
                f"The built-in planner reads up to {MAX_WORDS} words. Split the request.\n{MODEL_ADVICE}"
            )
        _decide(outcome)
        if outcome.plan is None:
            raise declined(outcome.reason, outcome.terms, outcome.fragments, outcome.commands)
        return Draft(replace(outcome.plan, description=describe(outcome.plan.steps, outcome.commands)))


def objection(task: Task, stored: Definition, registry: CommandRegistry) -> str | None:
    """Why the planner would not run these steps for this request, though they fit its words.

    Recall asks, so that learning a wording does not switch off the checks on its values and files.
    The request is read with these steps' commands alone, so no other pack is loaded.
    An objection to a column is dropped if the command was taught in these words with that column.
    """
    runs = [step.run for step in stored.steps]
    used = filter(None, map(registry.phrased, dict.fromkeys(filter(None, runs))))
    if (outcome := _read(task, registry, [command for command in used if not command.learned])) is None:
        return None
    _best_plans(outcome.fragments, outcome)
    said = {*meaning(task.request)}
    taught = [text for text in stored.phrasings if {*meaning(MARK.sub("", text))} <= said]
    values = [[example for text in taught for example, _ in MARK.findall(text)]]
    values += [[*step.arguments.values()] for step in stored.steps if taught]
    examples = fold(" ".join(map(as_text, leaves(values))))
    for plan, objections in outcome.objected:
        for reason, column in objections if [step.run for step in plan.steps] == runs else ():
            if not (column and re.search(rf"\b{re.escape(fold(column))}s?\b", examples)):
                return reason
    return None


def _read(task: Task, registry: CommandRegistry, known: Sequence[Command]) -> _Outcome | None:
    """The request's terms, and the fragments that these commands match. None if the request is too long."""
    if len(registry.read(task).tokens) > MAX_WORDS:
        return None
    commands = [c for c in known if c.phrasings and is_allowed(c.name, task.allowed)]
    terms = Terms(task, registry)
    resolve_senses(terms)
    return _Outcome(terms, find_fragments(terms, commands), commands)


def _decide(outcome: _Outcome) -> None:
    """Set the plan, or the reason that there is none.

    Learned commands come first where they make up the whole request, and otherwise last, so that a job has
    the same steps whichever parts of it are learned. Whether a request is just one of them, recall says.
    """
    fragments = outcome.fragments
    outcome.reason = next(doubtful_wordings(outcome.terms, fragments), "")
    if outcome.reason:
        return
    learned = [f for f in fragments if any(m.command and m.command.learned for m in f.meanings)]
    standard, outcome.reason = _best_plans([f for f in fragments if f not in learned], outcome)

    def of_learned(usable: list[Fragment]) -> list[Definition]:
        plans = _best_plans(usable, replace(outcome, objected=[]))[0] if learned else []
        return plans if len(plans) == 1 and len(plans[0].steps) > 1 else []

    if standard or not outcome.objected:
        joints = [f for f in fragments if all(m.role in ("pause", "then") for m in f.meanings)]
        plans = of_learned(learned + joints) or standard or of_learned(fragments)
        outcome.plan = plans[0] if len(plans) == 1 else None
        outcome.reason = "It can be read in two ways. Say more." if plans[1:] else outcome.reason


def _latest_result(terms: Terms, commands: Sequence[Command]) -> StepResult:
    """The result that "that" means in a session. Saving a result leaves it the latest."""
    task = terms.task
    writers = {c.name for c in commands if c.effect == "write" and "@implicit" in traits(c)}
    for step, later in zip(task.done[::-1], (None, *task.done[::-1]), strict=False):
        if later and f"{{{{ {step.id}." not in str(later.arguments):
            break
        if step.run not in writers:
            return earlier_value(step.id, task.variables.get(step.id), terms.tables)
    return StepResult()


def _best_plans(fragments: Sequence[Fragment], outcome: _Outcome) -> tuple[list[Definition], str]:
    """The cheapest plan and any rival to it; or why the cover that got furthest is no plan."""
    terms, commands = outcome.terms, outcome.commands
    task, tables, start = terms.task, terms.tables, _latest_result(terms, commands)
    columns = {name: column_types(table) for name, table in tables.items()}
    plans: list[Definition] = []
    limit, faults = float("inf"), [(-1, "")]
    for cost, cover in cheapest_covers(fragments, len(terms.words)):
        if cost > limit or len(plans) > 1:
            break
        wiring = Wiring(terms, Steps(task, commands), columns, start)
        try:
            plan = assemble(cover, wiring, terms)
            if objections := [objection for call in wiring.calls for objection in call.objections]:
                outcome.objected.append((plan, objections))
                raise NoPlan(objections[0].reason)
        except NoPlan as unfit:
            faults.append((len(wiring.steps), str(unfit)))
        else:
            plans += [] if plan in plans else [plan]
            limit = min(limit, cost + CLOSE_COST)
    return plans, max(faults, key=lambda fault: fault[0])[1]

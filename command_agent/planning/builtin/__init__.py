"""The planner that needs no model. It plans requests whose steps are spelled out, and declines the rest.

The words get typed `terms`, phrasings match them as `fragments`, and a cover accounts for every word.
Each cover is split into `clauses`, checked for `doubts` and given its `wiring`. One plan must come out ahead.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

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


class _Reading(NamedTuple):
    """A request's terms, and the fragments of it that the phrasings of these commands match."""

    terms: Terms
    fragments: list[Fragment]
    commands: list[Command]


class _Search(NamedTuple):
    """What came of trying the cheapest covers.

    Attributes:
        plans: The cheapest plan, and any rival to it.
        reason: Why the cover that got furthest is no plan.
        objected: The steps that fit the words and were not taken, each with the objections to them.
    """

    plans: list[Definition]
    reason: str
    objected: list[tuple[Definition, list[Objection]]]


class BuiltinPlanner:
    def plan(self, task: Task, registry: CommandRegistry, context: Context | None = None) -> Draft:
        """Raises `Declined`, saying what it understood and what would work."""
        if task.setback:
            raise Declined(
                f"The built-in planner cannot change a plan. Ask again in other words.\n{MODEL_ADVICE}"
            )
        reading = _read(task, registry, [*registry.native(), *registry.worded_like(task.request)])
        if reading is None:
            raise Declined(
                f"The built-in planner reads up to {MAX_WORDS} words. Split the request.\n{MODEL_ADVICE}"
            )
        plan, reason = _decide(reading)
        if plan is None:
            raise declined(reason, reading.terms, reading.fragments, reading.commands)
        return Draft(replace(plan, description=describe(plan.steps, reading.commands)))


def objection(task: Task, stored: Definition, registry: CommandRegistry) -> str | None:
    """Why the planner would not run these steps for this request, though they fit its words.

    Recall asks, so that learning a wording does not switch off the checks on its values and files.
    The request is read with these steps' commands alone, so no other pack is loaded.
    An objection to a column is dropped if the command was taught in these words with that column.
    """
    runs = [step.run for step in stored.steps]
    used = filter(None, map(registry.phrased, dict.fromkeys(filter(None, runs))))
    if (reading := _read(task, registry, [command for command in used if not command.learned])) is None:
        return None
    said = {*meaning(task.request)}
    taught = [text for text in stored.phrasings if {*meaning(MARK.sub("", text))} <= said]
    values = [[example for text in taught for example, _ in MARK.findall(text)]]
    values += [[*step.arguments.values()] for step in stored.steps if taught]
    examples = fold(" ".join(map(as_text, leaves(values))))
    for plan, objections in _search(reading.fragments, reading).objected:
        for reason, column in objections if [step.run for step in plan.steps] == runs else ():
            if not (column and re.search(rf"\b{re.escape(fold(column))}s?\b", examples)):
                return reason
    return None


def _read(task: Task, registry: CommandRegistry, known: Sequence[Command]) -> _Reading | None:
    """The request's terms, and the fragments that these commands match. None if the request is too long."""
    if len(registry.read(task).tokens) > MAX_WORDS:
        return None
    commands = [c for c in known if c.phrasings and is_allowed(c.name, task.allowed)]
    terms = Terms(task, registry)
    resolve_senses(terms)
    return _Reading(terms, find_fragments(terms, commands), commands)


def _decide(reading: _Reading) -> tuple[Definition | None, str]:
    """The plan, or the reason that there is none.

    Learned commands come first where they make up the whole request, and otherwise last, so that a job has
    the same steps whichever parts of it are learned. Whether a request is just one of them, recall says.
    """
    fragments = reading.fragments
    if doubt := next(doubtful_wordings(reading.terms, fragments), ""):
        return None, doubt
    learned = [f for f in fragments if any(m.command and m.command.learned for m in f.meanings)]
    standard = _search([f for f in fragments if f not in learned], reading)
    if standard.objected and not standard.plans:
        return None, standard.reason

    def of_learned(usable: list[Fragment]) -> list[Definition]:
        plans = _search(usable, reading).plans if learned else []
        return plans if len(plans) == 1 and len(plans[0].steps) > 1 else []

    joints = [f for f in fragments if all(m.role in ("pause", "then") for m in f.meanings)]
    plans = of_learned(learned + joints) or standard.plans or of_learned(fragments)
    if len(plans) == 1:
        return plans[0], ""
    return None, "It can be read in two ways. Say more." if plans else standard.reason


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


def _search(fragments: Sequence[Fragment], reading: _Reading) -> _Search:
    terms, commands = reading.terms, reading.commands
    task, tables, start = terms.task, terms.tables, _latest_result(terms, commands)
    columns = {name: column_types(table) for name, table in tables.items()}
    plans: list[Definition] = []
    objected: list[tuple[Definition, list[Objection]]] = []
    limit, faults = float("inf"), [(-1, "")]
    for cost, cover in cheapest_covers(fragments, len(terms.words)):
        if cost > limit or len(plans) > 1:
            break
        wiring = Wiring(terms, Steps(task, commands), columns, start)
        try:
            plan = assemble(cover, wiring, terms)
            if objections := [objection for call in wiring.calls for objection in call.objections]:
                objected.append((plan, objections))
                raise NoPlan(objections[0].reason)
        except NoPlan as unfit:
            faults.append((len(wiring.steps), str(unfit)))
        else:
            plans += [] if plan in plans else [plan]
            limit = min(limit, cost + CLOSE_COST)
    return _Search(plans, max(faults, key=lambda fault: fault[0])[1], objected)

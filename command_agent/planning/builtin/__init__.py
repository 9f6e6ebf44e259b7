"""The planner that needs no model. It plans requests whose steps are spelled out, and declines the rest.

The words get typed `readings`, phrasings match them as `fragments`, and `covers` account for all the words.
Each cover is split into `clauses`, checked for `doubts` and given its `wiring`. One plan must come out ahead.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from command_agent.core.command import Command
from command_agent.core.context import Context
from command_agent.core.definition import Definition
from command_agent.core.errors import Declined
from command_agent.core.task import Draft, Task, is_allowed
from command_agent.language.tokens import tokenize
from command_agent.planning.builtin.assembly import assemble
from command_agent.planning.builtin.clauses import Unfit
from command_agent.planning.builtin.columns import contents
from command_agent.planning.builtin.covers import cheapest_covers
from command_agent.planning.builtin.explaining import MODEL_ADVICE, declined, describe
from command_agent.planning.builtin.flow import Value, earlier_value
from command_agent.planning.builtin.fragments import Fragment, doubtful_wordings, find_fragments
from command_agent.planning.builtin.readings import Readings
from command_agent.planning.builtin.schemas import traits
from command_agent.planning.builtin.senses import settle_senses
from command_agent.planning.builtin.steps import Steps
from command_agent.planning.builtin.wiring import Wiring
from command_agent.registry.registry import CommandRegistry

MAX_WORDS = 100
CLOSE_COST = 0.8  # Another plan that costs no more than this above the best makes a request ambiguous.


class BuiltinPlanner:
    def plan(self, task: Task, registry: CommandRegistry, context: Context | None = None) -> Draft:
        """Raises `Declined`, saying what it understood and what would work."""
        if task.setback:
            raise Declined(
                f"The built-in planner cannot change a plan. Ask again in other words.\n{MODEL_ADVICE}"
            )
        if len(tokenize(task.request)) > MAX_WORDS:
            raise Declined(
                f"The built-in planner reads up to {MAX_WORDS} words. Split the request.\n{MODEL_ADVICE}"
            )
        known = (*registry.native(), *registry.worded_like(task.request))
        commands = [
            command for command in known if command.phrasings and is_allowed(command.name, task.allowed)
        ]
        readings = Readings(task, registry)
        settle_senses(readings)
        fragments = find_fragments(readings, commands)
        if reason := next(doubtful_wordings(readings, fragments), ""):
            raise declined(reason, readings, fragments, commands)
        for usable, fewest_steps in _attempts(fragments):
            plans, fault = _best_plans(usable, readings, commands)
            # Two learned commands may share a wording. The standard steps can still settle it.
            if len(plans) > 1 and fewest_steps == 1:
                raise declined("It can be read in two ways. Say more.", readings, fragments, commands)
            if len(plans) == 1 and len(plans[0].steps) >= fewest_steps:
                return Draft(replace(plans[0], description=describe(plans[0].steps, commands)))
            reason = reason or fault
        raise declined(reason, readings, fragments, commands)


def _attempts(fragments: list[Fragment]) -> Iterator[tuple[list[Fragment], int]]:
    """The fragments to try, and the fewest steps to accept from them.

    Learned commands come first where they make up the whole request, and otherwise last, so that a job has
    the same steps whichever parts of it are learned. Whether a request is just one of them, recall says.
    """
    learned = {f for f in fragments if any(m.command and m.command.learned for m in f.meanings)}
    if learned:
        joints = {f for f in fragments if all(m.role in ("pause", "then") for m in f.meanings)}
        yield [f for f in fragments if f in learned or f in joints], 2
    yield [fragment for fragment in fragments if fragment not in learned], 1
    if learned:
        yield fragments, 2


def _latest_result(readings: Readings, commands: Sequence[Command]) -> Value:
    """What "that" is in a session. Saving a result leaves it the latest."""
    task = readings.task
    writers = {c.name for c in commands if c.effect == "write" and "@implicit" in traits(c)}
    for step, later in zip(task.done[::-1], (None, *task.done[::-1]), strict=False):
        if later and f"{{{{ {step.id}." not in str(later.arguments):
            break
        if step.run not in writers:
            return earlier_value(step.id, task.variables.get(step.id), readings.tables)
    return Value()


def _best_plans(
    fragments: Sequence[Fragment], readings: Readings, commands: Sequence[Command]
) -> tuple[list[Definition], str]:
    """The cheapest plan and any rival to it; or why the cover that got furthest is no plan."""
    task, tables, start = readings.task, readings.tables, _latest_result(readings, commands)
    columns = {name: contents(table) for name, table in tables.items()}
    plans: list[Definition] = []
    limit, faults = float("inf"), [(-1, "")]
    for cost, cover in cheapest_covers(fragments, len(readings.words)):
        if cost > limit or len(plans) > 1:
            break
        wiring = Wiring(task, Steps(task, commands), columns, start)
        try:
            plan = assemble(cover, wiring, readings)
            for objection in (objection for call in wiring.calls for objection in call.objections):
                raise Unfit(objection.reason)
        except Unfit as unfit:
            faults.append((len(wiring.steps), str(unfit)))
        else:
            plans += [] if plan in plans else [plan]
            limit = min(limit, cost + CLOSE_COST)
    return plans, max(faults, key=lambda fault: fault[0])[1]

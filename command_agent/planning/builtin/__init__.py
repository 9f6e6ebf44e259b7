"""The planner that needs no model. It plans requests whose steps are spelled out, and declines the rest."""

from collections.abc import Sequence
from dataclasses import replace

from command_agent.core.command import Command
from command_agent.core.context import Context
from command_agent.core.definition import Definition
from command_agent.core.errors import Declined
from command_agent.core.task import Draft, Task, is_allowed
from command_agent.planning.builtin.assembly import assemble
from command_agent.planning.builtin.clauses import Unfit
from command_agent.planning.builtin.covers import Fragment, cheapest_covers, command_notes, find_fragments
from command_agent.planning.builtin.explaining import MODEL_ADVICE, declined
from command_agent.planning.builtin.flow import Value, columns_of, earlier_value
from command_agent.planning.builtin.readings import Readings
from command_agent.planning.builtin.wiring import NOTHING, Wiring
from command_agent.recall.tokens import tokenize
from command_agent.registry.registry import CommandRegistry

MAX_WORDS = 120
EARLIER_STEPS = 8
CLOSE_COST = 0.8  # Another plan that costs no more than this above the best makes a request ambiguous.


class Ambiguous(Unfit):
    """Two plans fit about equally well."""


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
        commands = [
            command
            for command in (*registry.native(), *registry.worded_like(task.request))
            if command.phrasings and is_allowed(command.name, task.allowed)
        ]
        readings = Readings(task)
        fragments = find_fragments(readings, commands)
        try:
            plan = _plan(readings, fragments, commands)
        except Unfit as unfit:
            raise declined(str(unfit), readings, fragments, commands) from None
        by_name = {command.name: command for command in commands}
        return Draft(replace(plan, description=_description([by_name[step.run] for step in plan.steps])))


def _plan(readings: Readings, fragments: list[Fragment], commands: Sequence[Command]) -> Definition:
    """Learned commands come first where they make up the whole request, and otherwise last.

    That way, one job has the same steps whichever parts of it have been learned.
    """
    learned = [f for f in fragments if any(m.command and m.command.learned for m in f.meanings)]
    native = [f for f in fragments if f not in learned]
    joints = [f for f in native if all(meaning.role in ("pause", "then") for meaning in f.meanings)]
    attempts = [(learned + joints, 2), (native, 1), (fragments, 2)] if learned else [(native, 1)]
    reason = Unfit("")
    for usable, fewest_steps in attempts:
        for start in _starts(readings):
            try:
                plan = _best(readings, usable, commands, start)
            except Ambiguous:
                raise
            except Unfit as unfit:
                reason = reason if str(reason) else unfit
            else:
                # Whether a request is one stored command is for recall to say.
                if len(plan.steps) >= fewest_steps:
                    return plan
    raise reason


def _starts(readings: Readings) -> list[Value]:
    """What "that" may be: the results of a session's earlier steps, the latest first."""
    task = readings.task
    values = [
        earlier_value(step.id, task.variables.get(step.id), readings.tables) for step in task.done[::-1]
    ]
    return [value for value in values if value.forms][:EARLIER_STEPS] or [NOTHING]


def _best(
    readings: Readings, fragments: list[Fragment], commands: Sequence[Command], start: Value
) -> Definition:
    helpers = [command for command in commands if command_notes(command).keys() & {"@implicit", "@merges"}]
    columns = {name: columns_of(table) for name, table in readings.tables.items()}
    best: tuple[float, Definition] | None = None
    furthest = (-1, "")
    for cost, cover in cheapest_covers(fragments, len(readings.words)):
        if best and cost > best[0] + CLOSE_COST:
            break
        wiring = Wiring(readings.task, helpers, columns, start)
        try:
            plan = assemble(cover, wiring)
        except Unfit as unfit:
            furthest = max(furthest, (len(wiring.steps), str(unfit)), key=lambda fault: fault[0])
            continue
        if best and plan != best[1]:
            raise Ambiguous("It can be read in two ways. Name each step's file and column.")
        best = best or (cost, plan)
    if best is None:
        raise Unfit(furthest[1])
    return best[1]


def _description(commands: list[Command]) -> str:
    """The steps in words that hold whatever the values are."""
    labels = [
        str(command_notes(c).get("@label") or c.description.partition(". ")[0] or c.name) for c in commands
    ]
    text = ", then ".join(dict.fromkeys(label[0].lower() + label[1:].rstrip(".") for label in labels))
    return text[0].upper() + text[1:]

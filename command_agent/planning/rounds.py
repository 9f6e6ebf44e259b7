"""Asking a planner for a run's steps, and asking again when the run stops short."""

from dataclasses import replace

from command_agent.core.channel import confirm
from command_agent.core.definition import Definition, Step, walk
from command_agent.core.errors import (
    AgentError,
    Declined,
    Failed,
    Invalid,
    ModelFailed,
    Refused,
    Unavailable,
    Unexpected,
)
from command_agent.core.events import Planned
from command_agent.core.expressions import variables_in
from command_agent.core.task import Draft, Match
from command_agent.core.values import as_text
from command_agent.execution.context import CallContext
from command_agent.execution.faults import as_agent_error
from command_agent.execution.flow import variables_read
from command_agent.execution.ledger import digest_of, top_step
from command_agent.execution.preparation import prepare_plan
from command_agent.execution.repeats import note_new_steps
from command_agent.execution.run import Run
from command_agent.planning.planner import Planner

MAX_ROUNDS = 6


def plan_next(
    run: Run, planner: Planner, likely: Match | None = None, stop: AgentError | None = None
) -> None:
    """Keep the steps that have run, and let the planner say what follows them."""
    record, steps = run.record, run.record.plan.steps if run.record.plan else ()
    if record.rounds >= MAX_ROUNDS:
        raise ModelFailed(f"The planner had not finished after {MAX_ROUNDS} rounds. Ask for less at a time.")
    if record.plan is None:
        record.route, record.unfinished = "planned", True
    done = tuple(step for step in steps if step.id in run.variables)
    feedback, failure = run.secrets.mask(
        [_feedback(run, stop), str(stop) if isinstance(stop, Failed) else ""]
    )
    task = replace(
        record.task,
        likely=likely,
        done=(*run.after.plan.steps, *done) if run.after else done,
        variables=(run.after.variables if run.after else {}) | run.variables,
        remaining=steps[len(done) :],
        setback=f"{feedback} {failure}".strip() or None,
        feedback=feedback,
    )
    context = CallContext(run)
    with context.current(), as_agent_error():
        answer = planner.plan(task, run.registry, context)
    draft = answer if isinstance(answer, Draft) else Draft(Definition.from_dict(answer))
    new = _keep_confirms(draft.plan.steps, task.remaining, record.called)
    if not getattr(planner, "is_person", False):  # A model may not stop, or may restate what has run.
        record.rounds += 1
        note_new_steps(run, done, task.remaining, new)
    record.previewed += draft.previewed
    adopt(run, _continued(record.plan, replace(draft.plan, steps=done + new)), unfinished=draft.unfinished)
    if steps:
        record.revised = record.route != "planned"
        kept = {step.id for step in done}
        inner = (call for call in run.calls.values() if top_step(call.address) not in kept)
        digests = {call.address: digest_of(call.command, call.arguments, run.secrets) for call in inner}
        run.save(*run.ledger.keep_only(kept, digests))


def adopt(run: Run, plan: Definition, *, unfinished: bool = False) -> None:
    """Make this the run's plan. What the user gave is an input of it, whether or not it says so."""
    record = run.record
    if (document := run.secrets.unmask_typed(masked := plan.to_dict())) != masked:
        plan = Definition.from_dict(document)
    record.route = record.route or "planned"
    given = record.given if record.route == "planned" else {}
    plan = replace(plan, inputs=plan.inputs | {name: {} for name in given if name not in plan.inputs})
    if not unfinished and (missing := [name for name in record.wanted if name not in plan.outputs]):
        raise Invalid(f"The plan does not give the output{'s' * (len(missing) > 1)} {', '.join(missing)}.")
    if run.after:
        read = variables_in(plan.outputs).union(*map(variables_read, plan.steps))
        read -= {*plan.inputs, *(step.id for step in plan.steps)}
        record.earlier = {name: value for name, value in run.after.variables.items() if name in read}
    prepare_plan(
        run, plan, given | {name: value for name, value in record.inputs.items() if value is not None}
    )
    record.unfinished = unfinished
    run.tell(Planned(run.plan_document or {}))


def recover(run: Run, planner: Planner | None, stop: Failed | Refused) -> None:
    """Let the planner take over from the step that stopped. If it cannot, the run ends as it stopped."""
    record = run.record
    if not _another_plan_may_help(stop) or not (record.route == "planned" or record.command):
        raise stop
    # An expectation that the planner has only just written may be its own mistake. Any other one stands.
    if isinstance(stop, Unexpected) and not (record.route == "planned" and record.rounds):
        raise stop
    if planner is None:
        raise Refused(f"{stop} Acting on feedback needs a model.") if isinstance(stop, Refused) else stop
    is_repair = isinstance(stop, Failed) and record.command and not record.revised
    question, detail = f"Let the planner repair {record.command}?", run.secrets.mask(str(stop))
    if is_repair and not confirm(run.channel, question, detail=detail):
        raise stop
    try:
        plan_next(run, planner, stop=stop)
    except (Declined, Failed, Invalid) as error:
        raise type(stop)(f"{stop} The planner found no other way: {error}") from None


def _another_plan_may_help(stop: AgentError) -> bool:
    """Feedback and faults are reasons. An outage, a failing model and a plain no are not."""
    if isinstance(stop, Refused):
        return bool(stop.feedback)
    return not isinstance(stop, Unavailable | ModelFailed)


def _feedback(run: Run, stop: AgentError | None) -> str:
    notes = [f"The user changed step {c.address}: {as_text(c.edits)}." for c in run.calls.values() if c.edits]
    if isinstance(stop, Refused):
        notes.append(f"{stop} The user wants: {stop.feedback}")
    return " ".join(notes)


def _continued(earlier: Definition | None, plan: Definition) -> Definition:
    """Steps that have run keep the inputs they ran with."""
    if earlier is None:
        return plan
    return replace(
        earlier,
        steps=plan.steps,
        inputs=earlier.inputs | {k: entry for k, entry in plan.inputs.items() if k not in earlier.inputs},
        outputs=plan.outputs,
    )


def _keep_confirms(
    new: tuple[Step, ...], replaced: tuple[Step, ...], called: dict[str, Definition]
) -> tuple[Step, ...]:
    """Each `confirm` passes to the new calls of the same command or, if there are none, to all new steps."""
    used = {step.run for step in walk(new)}

    def confirmed_in(steps: tuple[Step, ...]) -> set[str]:
        own = {part.run for step in walk(steps) if step.confirm for part in walk([step]) if part.run}
        dropped = {step.run for step in walk(steps)} & called.keys() - used
        return own.union(*(confirmed_in(called[name].steps) for name in dropped))

    def guard(step: Step) -> Step:
        return replace(
            step, confirm=step.confirm or step.run in confirmed, steps=tuple(map(guard, step.steps))
        )

    confirmed = confirmed_in(replaced)
    return tuple(map(guard, new)) if confirmed <= used else tuple(replace(step, confirm=True) for step in new)

"""Asking a planner for a run's steps, and asking again when the run stops short."""

from dataclasses import replace

from command_agent.core.definition import Definition, Step, walk
from command_agent.core.errors import AgentError, Failed, Invalid, ModelFailed, Refused, Unavailable
from command_agent.core.events import Planned
from command_agent.core.task import Draft, Match
from command_agent.core.values import as_text
from command_agent.execution.context import CallContext
from command_agent.execution.preparation import prepare_plan
from command_agent.execution.run import Run
from command_agent.planning.planner import Planner


def plan_next(
    run: Run, planner: Planner, likely: Match | None = None, stop: AgentError | None = None
) -> None:
    """Keep the steps that have run, and let the planner say what follows them."""
    record, steps = run.record, run.record.plan.steps if run.record.plan else ()
    done = tuple(step for step in steps if step.id in run.variables)
    task = replace(
        record.task,
        likely=likely,
        done=done,
        variables=run.variables,
        remaining=steps[len(done) :],
        setback=run.secrets.mask(_setback(run, stop)),
    )
    context = CallContext(run)
    with context.current():
        answer = planner.plan(task, run.registry, context)
    draft = answer if isinstance(answer, Draft) else Draft(Definition.from_dict(answer))
    new = _keep_confirms(draft.plan.steps, task.remaining)
    record.previewed += draft.previewed
    adopt(run, _continued(record.plan, replace(draft.plan, steps=done + new)), unfinished=draft.unfinished)
    if steps:
        record.revised = record.route != "planned"
        run.save(*run.ledger.keep_only({step.id for step in done}))


def adopt(run: Run, plan: Definition, *, unfinished: bool = False) -> None:
    """Make this the run's plan. What the user gave is an input of it, whether or not it says so."""
    record = run.record
    plan = replace(plan, inputs=plan.inputs | {name: {} for name in record.given if name not in plan.inputs})
    if not unfinished and (missing := [name for name in record.wanted if name not in plan.outputs]):
        raise Invalid(f"The plan does not give the output{'s' * (len(missing) > 1)} {', '.join(missing)}.")
    earlier = {name: value for name, value in record.inputs.items() if value is not None}
    prepare_plan(run, plan, record.given | earlier)
    record.unfinished = unfinished
    run.tell(Planned(run.plan_document or {}))


def another_plan_may_help(stop: AgentError) -> bool:
    """Feedback and faults are reasons. An outage, a failing model and a plain no are not."""
    if isinstance(stop, Refused):
        return bool(stop.feedback)
    return isinstance(stop, Failed) and not isinstance(stop, Unavailable | ModelFailed)


def _setback(run: Run, stop: AgentError | None) -> str | None:
    notes = [f"The user changed step {c.address}: {as_text(c.edits)}." for c in run.calls.values() if c.edits]
    if isinstance(stop, Refused):
        notes.append(f"{stop} The user wants: {stop.feedback}")
    elif stop:
        notes.append(str(stop))
    return " ".join(notes) or None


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


def _keep_confirms(new: tuple[Step, ...], replaced: tuple[Step, ...]) -> tuple[Step, ...]:
    """Each `confirm` passes to the new calls of the same command or, if there are none, to all new steps."""
    confirmed = {part.run for step in walk(replaced) if step.confirm for part in walk([step]) if part.run}
    if not confirmed <= {step.run for step in walk(new)}:
        return tuple(replace(step, confirm=True) for step in new)

    def guard(step: Step) -> Step:
        return replace(
            step, confirm=step.confirm or step.run in confirmed, steps=tuple(map(guard, step.steps))
        )

    return tuple(map(guard, new))

"""Asking a planner for a run's steps, and asking again when the run stops short."""

from collections.abc import Callable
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
from command_agent.core.frozen import frozen
from command_agent.core.task import Draft, Task, Trace
from command_agent.core.values import Json, as_text
from command_agent.execution.context import CallContext
from command_agent.execution.faults import as_agent_error
from command_agent.execution.preparation import checked
from command_agent.execution.run import Run
from command_agent.journal.record import NOTHING_TYPED, Plan
from command_agent.planning.planner import Planner, is_person
from command_agent.plans.walking import variables_used

MAX_ROUNDS = 6


@frozen
class Earlier:
    """Earlier runs whose results a plan may read.

    Attributes:
        previewed: What their planners saw. Their steps may quote it, so a plan made from them is untrusted.
    """

    trace: Trace
    previewed: tuple[str, ...] = ()


@frozen
class Rounds:
    """Gets a run's plans from its planner. Each method returns the next plan, checked.

    `planner` is called only once one is needed.
    """

    run: Run
    planner: Callable[[], Planner]
    earlier: Earlier | None = None

    def given(self, definition: Definition) -> Plan:
        """A plan that came with the request. One that another program relays counts as a model's."""
        relayed = self.run.caller.spoken == NOTHING_TYPED
        plan = replace(self.run.plan, route="planned", relayed=relayed, declared=relayed)
        return self._checked(plan, definition)

    def extend(self, trace: Trace, stop: AgentError | None = None) -> Plan:
        """Keep the steps that have run, and let the planner say what follows them."""
        run, plan, planner = self.run, self.run.plan, self.planner()
        if plan.rounds >= MAX_ROUNDS:
            raise ModelFailed(
                f"The planner had not finished after {MAX_ROUNDS} rounds. Ask for less at a time."
            )
        done = tuple(step for step in plan.steps if step.id in trace.variables)
        task, context = self._task(trace, done, stop), CallContext(run)
        with context.current(), as_agent_error():
            answer = planner.plan(task, run.registry, context)
        draft = answer if isinstance(answer, Draft) else Draft(Definition.from_dict(answer))
        steps = done + keep_confirms(draft.plan.steps, task.remaining, plan.called)
        if plan.route == "planned" and plan.definition:
            plan = _reopened(plan, plan.definition, draft.plan, done, run.task)
        following = replace(
            plan,
            unfinished=draft.unfinished,
            rounds=plan.rounds + (not is_person(planner)),
            revised=plan.route != "planned",
            previewed=[*plan.previewed, *draft.previewed],
            declared=draft.declared,
            likely=None,
        )
        return self._checked(following, _continued(plan.definition, replace(draft.plan, steps=steps)))

    def repair(self, trace: Trace, stop: Failed | Refused) -> Plan:
        """Let the planner take over from the step that stopped. If it cannot, the run ends as it stopped."""
        run, plan = self.run, self.run.plan
        if isinstance(stop, Refused) and not stop.feedback:
            if run.policy.replans and is_person(self.planner()):
                return self.extend(trace)  # Teaching goes on, without the step that the teacher rejected.
            raise stop
        if isinstance(stop, Unavailable | ModelFailed) or not plan.can_be_revised:
            raise stop  # No other plan would mend an outage or a failing model.
        if isinstance(stop, Unexpected) and not (plan.route == "planned" and plan.rounds):
            raise stop  # Only an expectation that the planner has just written may be its own mistake.
        if not run.policy.replans:
            raise Refused(f"{stop} Acting on feedback needs a model.") if isinstance(stop, Refused) else stop
        is_repair = isinstance(stop, Failed) and plan.command and not plan.revised
        question, detail = f"Let the planner repair {plan.command}?", run.secrets.mask(str(stop))
        if is_repair and not confirm(run.channel, question, detail=detail):
            raise stop
        try:
            return self.extend(trace, stop)
        except (Declined, Failed, Invalid) as error:
            raise type(stop)(f"{stop} The planner found no other way: {error}") from None

    def _task(self, trace: Trace, done: tuple[Step, ...], stop: AgentError | None) -> Task:
        run, plan = self.run, self.run.plan
        before = self.earlier.trace if self.earlier else Trace(Definition(steps=()), {})
        notes = [f"The user changed step {c.address}: {as_text(c.edits)}." for c in trace.calls if c.edits]
        if isinstance(stop, Refused):
            notes.append(f"{stop} The user wants: {stop.feedback}")
        feedback, failure = run.secrets.mask([" ".join(notes), str(stop) if isinstance(stop, Failed) else ""])
        return replace(
            run.task,
            request=run.task.request or trace.plan.description or trace.plan.name,
            likely=plan.likely,
            done=(*before.plan.steps, *done),
            variables=before.variables | plan.earlier | plan.inputs | trace.variables,
            remaining=plan.steps[len(done) :],
            setback=f"{feedback} {failure}".strip() or None,
            feedback=feedback,
        )

    def _checked(self, plan: Plan, definition: Definition) -> Plan:
        """The plan with this definition, checked. The user's inputs are added to those it declares."""
        task = self.run.task
        if (document := self.run.secrets.unmask_typed(masked := definition.to_dict())) != masked:
            definition = Definition.from_dict(document)
        given = task.inputs if plan.route == "planned" else {}
        unnamed: dict[str, Json] = {name: {} for name in given if name not in definition.inputs}
        definition = replace(definition, inputs=definition.inputs | unnamed)
        missing = [name for name in task.outputs if name not in definition.outputs]
        if missing and not plan.unfinished:
            raise Invalid(
                f"The plan does not give the output{'s' * (len(missing) > 1)} {', '.join(missing)}."
            )
        if self.earlier:
            read = variables_used(definition.steps, definition.outputs)
            read -= {*definition.inputs, *(step.id for step in definition.steps)}
            known = self.earlier.trace.variables | plan.earlier
            plan = replace(
                plan,
                earlier={name: value for name, value in known.items() if name in read},
                previewed=list(dict.fromkeys([*plan.previewed, *self.earlier.previewed])),
            )
        return checked(self.run, plan, definition, given | plan.values)


def _reopened(plan: Plan, earlier: Definition, new: Definition, done: tuple[Step, ...], task: Task) -> Plan:
    """The plan with the planner's latest wording, less the unused inputs that it has declared anew."""
    changed = new.values.keys() - task.inputs.keys() - variables_used(done)
    definition = replace(
        earlier,
        name=new.name or earlier.name,
        description=new.description or earlier.description,
        phrasings=new.phrasings or earlier.phrasings,
        inputs={name: entry for name, entry in earlier.inputs.items() if name not in changed},
    )
    return replace(
        plan, definition=definition, inputs={k: v for k, v in plan.inputs.items() if k not in changed}
    )


def _continued(earlier: Definition | None, plan: Definition) -> Definition:
    """The earlier definition with the new steps and outputs. Its inputs stay, as steps have used them."""
    if earlier is None:
        return plan
    return replace(
        earlier,
        steps=plan.steps,
        inputs=earlier.inputs | {k: entry for k, entry in plan.inputs.items() if k not in earlier.inputs},
        outputs=plan.outputs,
    )


def keep_confirms(
    new: tuple[Step, ...], replaced: tuple[Step, ...], called: dict[str, Definition]
) -> tuple[Step, ...]:
    """The new steps, with each `confirm` of those that they replace.

    It passes to the new calls of the same command or, if there are none, to all new steps.
    """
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

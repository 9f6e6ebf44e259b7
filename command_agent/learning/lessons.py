"""Which lesson a finished run holds: a new command, a repair, or a better wording of a known one."""

from dataclasses import replace

from command_agent.core.errors import AgentError
from command_agent.core.events import Message
from command_agent.execution.run import Run


def learn_from(run: Run) -> None:
    """The work is done by now, so a fault here is only a warning."""
    if run.record.save is False or run.record.earlier or not _has_lesson(run):
        return
    try:
        _learn(run)
    except AgentError as error:
        run.tell(Message(f"The run is done, but nothing was learned. {error}", "warning"))


def check_name(run: Run) -> None:
    """Refuse a name that another procedure holds before anything runs."""
    record = run.record
    if isinstance(record.save, str) and record.plan and not record.unfinished:
        from command_agent.learning.learner import Learner

        Learner(run.registry, run.channel).check_name(
            record.task, record.plan.with_values(record.inputs), record.save
        )


def reject(run: Run, name: str) -> None:
    from command_agent.learning.learner import Learner

    task = replace(run.record.task, request=run.secrets.mask(run.record.request))
    Learner(run.registry, run.channel).reject(task, name)


def _has_lesson(run: Run) -> bool:
    """Checked first so that a plain `run`, which has none, never imports the learner."""
    record = run.record
    if record.route != "named":
        return True
    return bool(record.command) and (
        record.revised or record.hinted or any(c.edits for c in run.calls.values())
    )


def _learn(run: Run) -> None:
    from command_agent.learning.learner import Learner

    record, calls, learner = run.record, list(run.calls.values()), Learner(run.registry, run.channel)
    assert record.plan is not None
    name = record.save if isinstance(record.save, str) else None
    if record.command is None:
        plan = record.plan.with_values(record.inputs)
        record.command = learner.learn(
            record.task,
            plan,
            calls,
            save=name,
            secrets=run.secrets,
            previewed=record.previewed,
            worded=not (record.follow_up and run.model.usage["calls"]),
        )
    elif record.revised:
        stored = run.registry.require(record.command).parameters
        repaired = record.plan.with_values(
            {k: v for k, v in record.inputs.items() if k not in stored}, "default"
        )
        if not run.secrets.found_in(repaired.to_dict()):
            learner.offer_repair(record.command, repaired)
    else:
        task = record.task if record.request and not run.secrets.found_in(record.request) else None
        harmless = [replace(call, edits={}) if run.secrets.found_in(call.edits) else call for call in calls]
        record.command = learner.after_recall(
            task, record.command, record.inputs, harmless, record.plan, save=name
        )

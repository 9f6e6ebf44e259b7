"""Counting the run that taught a command as its first, so that the items it handled are not new again."""

from command_agent.core.channel import Channel
from command_agent.core.errors import Invalid
from command_agent.core.secrets import Secrets
from command_agent.core.task import Task
from command_agent.core.values import Json
from command_agent.execution.history import job_key, unsaved_job_key
from command_agent.execution.run import Run
from command_agent.execution.scope import complete_inputs
from command_agent.journal import history
from command_agent.journal.journal import Journal
from command_agent.learning import lessons
from command_agent.registry.registry import CommandRegistry


def learn(run: Run, channel: Channel) -> str | None:
    """Learn from a finished run. Returns the stored command that it now is, if any."""
    name = lessons.learn(run, channel)
    if name and not run.plan.command:
        with lessons.faults_as_warnings(run, channel):
            carry_over(run.journal, run.registry, run.id, run.task, run.plan.values, name, run.secrets)
    return name


def carry_over(
    journal: Journal,
    registry: CommandRegistry,
    run: str,
    task: Task,
    values: Json,
    name: str,
    secrets: Secrets,
) -> None:
    """Move the items that a run handled to the job of the command that it taught.

    The learner may have renamed or added inputs, so recall says which values the run stands for.
    """
    if not history.finisher(journal, unsaved_job_key(run)):
        return
    from command_agent.recall.recaller import Recaller

    definition = registry.require(name).definition
    assert definition is not None
    match = Recaller(registry).recall(task).match
    values = values | task.inputs | (match.inputs if match and match.command == name else {})
    try:
        inputs = complete_inputs(
            definition, {k: v for k, v in values.items() if k in definition.inputs}, task.now, registry
        )
    except Invalid:
        raise Invalid(f"{name} was saved, but its first run will take this run's items for new.") from None
    history.rename(journal, unsaved_job_key(run), job_key(name, task.folder, inputs, secrets))

"""Finding the stored command that a request means: by its wording, by its steps, or by asking."""

from dataclasses import replace

from command_agent.core.channel import Question
from command_agent.core.events import Planned, Recalled
from command_agent.core.task import Match, Recollection, Task
from command_agent.core.values import as_text
from command_agent.execution.preparation import prepare_command
from command_agent.execution.run import Run
from command_agent.learning.lessons import reject
from command_agent.registry.registry import CommandRegistry


def recollect(task: Task, registry: CommandRegistry) -> Recollection:
    """Each way is imported only when the one before it has failed."""
    from command_agent.recall.recaller import Recaller

    recollection = Recaller(registry).recall(task)
    if recollection.match and recollection.match.sure:
        return recollection
    from command_agent.learning.recognize import recognize

    match = recognize(task, registry)
    return Recollection(match, f"It spells out the steps of {match.command}.") if match else recollection


def recall_for(run: Run) -> Match | None:
    """A likely match is offered. It stays unsure when there is nobody to ask."""
    recollection = recollect(run.record.task, run.registry)
    match, run.why = recollection.match, recollection.why
    if match is None or match.sure or run.dry:
        return match
    inputs = [f"{name} = {as_text(value)}" for name, value in run.secrets.abridge(match.inputs).items()]
    shown = "\n".join(filter(None, [run.registry.require(match.command).description, *inputs]))
    answer = run.channel.ask(
        Question(f"Did you mean {match.command} with these inputs?", ("yes", "no"), detail=shown)
    )
    if answer == "no":
        reject(run, match.command)
        return None
    return replace(match, sure=answer == "yes")


def use_match(run: Run, match: Match) -> None:
    command = run.registry.require(match.command)
    given = {name: value for name, value in run.record.given.items() if name in command.parameters}
    run.record.route = "recalled"
    prepare_command(run, command, match.inputs | given)
    run.tell(
        Recalled(
            match.command, {name: value for name, value in run.record.inputs.items() if value is not None}
        )
    )
    if run.dry:
        run.tell(Planned(run.plan_document or {}))

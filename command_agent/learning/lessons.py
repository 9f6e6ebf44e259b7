"""What a run teaches: a new command, a repair, a better wording of a known one, or a wrong match.

The learner is imported only once there is something to learn, so that a plain `run` never loads it.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from command_agent.core.channel import Channel, Question
from command_agent.core.definition import Definition
from command_agent.core.errors import AgentError, Declined
from command_agent.core.events import Message
from command_agent.core.task import Match
from command_agent.core.values import as_text
from command_agent.execution.run import Run
from command_agent.journal.record import Plan

if TYPE_CHECKING:
    from command_agent.learning.learner import Learner


def learn(run: Run, channel: Channel) -> str | None:
    """Learn from a run that has finished. Returns the stored command that it now is, if any."""
    name = run.plan.command
    with faults_as_warnings(run, channel):
        if _has_lesson(run):
            name = _learn(run, _learner(run, channel))
        if name and run.policy.save is not False:
            _keep_answers(run, name, channel)
    return name


@contextmanager
def faults_as_warnings(run: Run, channel: Channel) -> Iterator[None]:
    """Report a fault in learning as a warning, since the run itself has succeeded."""
    try:
        yield
    except AgentError as error:
        warning = run.secrets.mask(f"The run is done, but nothing was learned. {error}")
        if channel is run.channel:
            run.tell(Message(warning, "warning"))
        else:
            channel.tell(Message(warning, "warning", run=run.id))


def check_name(run: Run, plan: Plan) -> None:
    """Before anything runs, refuse a name that another job holds, unless a person could have it replaced."""
    name = run.policy.save
    if (
        isinstance(name, str)
        and plan.definition
        and not (plan.unfinished or plan.earlier or run.is_journaled)
    ):
        _learner(run, run.channel).check_name(
            run.task, plan.definition.with_values(plan.inputs), name, plan.declared
        )


def confirm_match(run: Run, match: Match | None) -> Match | None:
    """Offer a likely match, and remember a no. It stays unsure when there is nobody to ask."""
    if match is None or match.sure or run.policy.dry:
        return match
    inputs = [f"{name} = {as_text(value)}" for name, value in run.secrets.abridge(match.inputs).items()]
    shown = "\n".join(filter(None, [run.registry.require(match.command).description, *inputs]))
    answer = run.channel.ask(
        Question(f"Did you mean {match.command} with these inputs?", ("yes", "no"), detail=shown)
    )
    if answer == "no":
        task = replace(run.task, request=run.secrets.mask(run.task.request))
        if not run.policy.rehearse:
            _learner(run, run.channel).reject(task, match.command)
        return None
    return replace(match, sure=answer == "yes")


def offer_nearest(run: Run, declined: Declined, *, ask: bool) -> Match:
    """The nearest stored command, if a person takes it. Otherwise the decline names those that are near."""
    from command_agent.recall import offering

    near = offering.near_commands(run.task, run.registry)
    if near and ask and (offered := offering.offer(run.task, near[0], run.registry)):
        if (match := confirm_match(run, offered)) is None:
            near = near[1:]
        elif match.sure:
            return match
    raise Declined(f"{declined}\n{offering.listing(near)}") if near else declined


def _learner(run: Run, channel: Channel) -> "Learner":
    from command_agent.learning.learner import Learner

    return Learner(run.registry, channel)


def _keep_answers(run: Run, name: str, channel: Channel) -> None:
    """Store the answers that the person gave about ambiguous data, without asking again."""
    calls = [replace(c, answers={}) if run.secrets.found_in(c.answers) else c for c in run.calls.values()]
    if not any(call.answers for call in calls):
        return
    from command_agent.learning.answers import with_answers

    stored = run.registry.require(name).definition
    if stored and with_answers(stored, calls) != stored:
        run.registry.update(name, lambda current: with_answers(current, calls))
        channel.tell(Message(f"{name} keeps your answer, and will not ask again.", run=run.id))


def _keep_match(run: Run, name: str, channel: Channel) -> None:
    """Store the wording that the model matcher read, so that the next such request needs no model."""
    from command_agent.language.kinds import with_words
    from command_agent.learning.wordings import with_phrasing

    def taught(stored: Definition) -> Definition:
        words = run.plan.lesson.get("words", {})
        grown = {key: with_words(entry, *words[key]) for key, entry in stored.inputs.items() if key in words}
        worded = with_phrasing(stored, run.plan.lesson["phrasing"], run.task.request)
        return replace(worded, inputs=stored.inputs | grown)

    if (stored := run.registry.require(name).definition) and taught(stored) != stored:
        run.registry.update(name, taught)
        channel.tell(Message(f"Learned a new wording of {name}.", run=run.id))


def _has_lesson(run: Run) -> bool:
    plan, policy = run.plan, run.policy
    if policy.save is False or plan.earlier or plan.definition is None:
        return False
    is_changed = plan.revised or plan.hinted or any(call.edits for call in run.calls.values())
    if plan.route == "named" or (plan.lesson.get("known") and not isinstance(policy.save, str)):
        return bool(plan.command) and is_changed
    return bool(plan.command or policy.save or policy.offer_save)


def _learn(run: Run, learner: "Learner") -> str | None:
    plan, calls = run.plan, list(run.calls.values())
    assert plan.definition is not None
    name = run.policy.save if isinstance(run.policy.save, str) else None
    if plan.command is None and run.tally.left_out:
        why = "Nothing was learned, since a replay would include the items that you left out."
        learner.channel.tell(
            Message(f"{why} To teach it, say in the request which to leave out.", run=run.id)
        )
        return None
    if plan.command is None:
        return learner.learn(
            run.task,
            plan.definition.with_values(plan.inputs),
            calls,
            save=name,
            secrets=run.secrets,
            previewed=plan.previewed,
            declared=plan.declared,
            worded=not (run.caller.follow_up and run.model.usage["calls"]),
        )
    if plan.revised:
        stored = run.registry.require(plan.command).parameters
        added = {name: value for name, value in plan.inputs.items() if name not in stored}
        repaired = plan.definition.with_values(added, "default")
        learner.offer_repair(plan.command, repaired, plan.inputs, run.secrets)
        return plan.command
    task = run.task if run.task.request and not run.secrets.found_in(run.task.request) else None
    if task and plan.lesson.get("phrasing"):
        _keep_match(run, plan.command, learner.channel)
    if plan.lesson.get("phrasing") or plan.lesson.get("known"):
        task = task if name else None
    harmless = [replace(call, edits={}) if run.secrets.found_in(call.edits) else call for call in calls]
    return learner.after_recall(task, plan.command, plan.inputs, harmless, plan.definition, save=name)

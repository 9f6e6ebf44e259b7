"""One attempt at one row, as a journaled run of the executor. Threads and workers both use it."""

import re
from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from command_agent.batch.identity import meaning_of
from command_agent.batch.job import Attempt, Job, RowStatus, writers_of
from command_agent.batch.runs import RunWrites, as_unsure, has_run, status_after
from command_agent.channels.unattended import UnattendedChannel
from command_agent.core.channel import Channel, Question, is_unattended, secret_question
from command_agent.core.command import Command
from command_agent.core.definition import Definition, walk
from command_agent.core.errors import Invalid
from command_agent.core.events import Event, Message
from command_agent.core.secrets import Secrets
from command_agent.core.values import Json, as_text
from command_agent.execution.executor import CommandExecutor, new_task
from command_agent.execution.preparation import command_plan
from command_agent.execution.run import Done, Run
from command_agent.journal import runs
from command_agent.journal.record import Plan, Policy, Record
from command_agent.plans.walking import variables_read

SaveStatus = Callable[[RowStatus], None]
Engine = Callable[[Job, Attempt, SaveStatus], RowStatus]


class RowRunner:
    """Runs rows in this process. Threads can share it. `remote` says that the process is a worker."""

    def __init__(self, executor: CommandExecutor, *, remote: bool = False) -> None:
        self._executor, self._remote = executor, remote
        self._journal = executor.journal

    def attempt(self, job: Job, attempt: Attempt, save: SaveStatus) -> RowStatus:
        """Start or resume the row's run. `save` gets its id before it can write, in case of a crash."""
        before, run_id = attempt.before, attempt.before.run
        if not has_run(self._journal, run_id):
            if before.wrote and not before.carried and attempt.settle != "redo":
                return as_unsure(
                    before, "It had begun to write, and the record of that is not on this machine."
                )
            run_id = runs.restore(self._journal, before.carried, Path.cwd()) if before.carried else None
        answers = Secrets().add_typed("", job.typed).values | attempt.inputs
        executor = self._executor.using(_RowChannel(job.approved, answers, self._executor.channel))
        policy = Policy(allow=tuple(job.allow), for_batch=True)

        def work(run: Run) -> Done | None:
            executor.amend(run, replace(run.record, caller=replace(run.caller, remote=self._remote)))
            _bring_up_to_date(executor, run, job, attempt)
            save(RowStatus(status="running", run=run.id, wrote=True, corrected=before.corrected))
            return executor.complete(run, run.plan)

        if run_id:
            result = executor.go_on(run_id, work, policy, settle=attempt.settle)
        else:
            result = executor.start(Record(task=new_task(), policy=policy, plan=Plan(route="named")), work)
        after = status_after(self._journal, result, replace(before, run=run_id))
        # A run whose old plan no longer checks out, and that changed nothing, is simply left behind.
        if run_id and result.status == "invalid" and not after.wrote and not self._journal.is_alive(run_id):
            return self.attempt(job, Attempt(attempt.inputs, RowStatus()), save)
        return after


def _bring_up_to_date(executor: CommandExecutor, run: Run, job: Job, attempt: Attempt) -> None:
    """Give the run today's definition and inputs, as far as that repeats none of its writes."""
    old = run.plan
    writes = RunWrites(run.journal, run.id) if old.definition else None
    wrote, corrected, inputs = bool(writes and writes.steps), attempt.before.corrected, attempt.inputs
    task = replace(run.task, inputs=dict(job.typed), now=run.now if wrote else datetime.now().astimezone())
    run.secrets.add_typed("", job.typed)
    executor.amend(run, replace(run.record, task=task))
    definitions = {name: Definition.from_dict(document) for name, document in job.definitions.items()}
    repeats_a_write = writes and wrote and not _edit_follows_writes(writes, old, definitions)
    if repeats_a_write and old.definition and old.command:
        definitions = old.called | {job.name: old.definition}
        inputs = {name: value for name, value in inputs.items() if name in old.definition.inputs}
    own = definitions.pop(job.name, None)
    # "Tomorrow" must stay the day that the finished writes used.
    used = {k: v for k, v in old.inputs.items() if wrote and k in inputs and k not in corrected}
    command = Command.stored(own) if own else run.registry.require(job.name)
    plan = command_plan(run, replace(old, called=deepcopy(definitions)), command, inputs | used)
    if job.only_reads and (writers := writers_of(plan.commands)):
        raise Invalid(f"{writers[0]} writes here, but not where the batch was started. Install the same one.")
    executor.load(run, plan, kept=_unaffected(old, plan) if wrote else ())
    run.save()


def _edit_follows_writes(writes: RunWrites, old: Plan, definitions: dict[str, Definition]) -> bool:
    """Whether an edit of the command touched only what comes after the run's writes."""
    if old.definition is None or (new := definitions.get(old.command or "")) is None:
        return False
    same = _unaffected(old, replace(old, definition=new, called=definitions))
    return len(same) >= len(writes.steps) and all(
        meaning_of(old.definition.inputs[name]) == meaning_of(new.inputs.get(name, {}))
        for name in writes.inputs
    )


def _unaffected(old: Plan, new: Plan) -> list[str]:
    """The ids of the first steps, up to one that was edited or reads an input that was."""
    changed = {name for name in {*old.inputs, *new.inputs} if old.inputs.get(name) != new.inputs.get(name)}
    callees_differ = any(new.called.get(name) != definition for name, definition in old.called.items())
    same = []
    for step, current in zip(old.steps, new.steps, strict=False):
        calls_stored = any(part.run in old.called for part in walk([step]))
        if step != current or variables_read(step) & changed or (callees_differ and calls_stored):
            break
        same.append(step.id)
    return same


class _RowChannel(UnattendedChannel):
    """A row's channel, which asks nobody. It passes warnings on, and takes secrets from the table."""

    def __init__(self, approve: bool, inputs: Json, outer: Channel) -> None:
        super().__init__(approve)
        self._inputs, self._outer, self.unattended = inputs, outer, is_unattended(outer)

    def ask(self, question: Question) -> str | None:
        for name, value in self._inputs.items() if question.secret else ():
            if question == secret_question(re.sub(r"\W", "_", name)):
                return as_text(value)
        return super().ask(question)

    def tell(self, event: Event) -> None:
        if isinstance(event, Message) and event.level != "info":
            self._outer.tell(event)

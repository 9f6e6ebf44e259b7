"""One attempt at one row, as a journaled run of the executor. Threads and workers both come here."""

import re
from collections.abc import Callable
from copy import copy, deepcopy
from dataclasses import replace
from datetime import datetime

from command_agent.batch.history import has_run, import_run, lose, standing_after
from command_agent.batch.job import Attempt, Job, Standing, writers_of
from command_agent.batch.table import meaning_of
from command_agent.batch.writes import Writes
from command_agent.channels.unattended import UnattendedChannel
from command_agent.core.channel import Channel, Question, secret_question
from command_agent.core.command import Command
from command_agent.core.definition import Definition, walk
from command_agent.core.errors import Invalid
from command_agent.core.events import Event, Message
from command_agent.core.values import Json, as_text
from command_agent.execution.executor import CommandExecutor
from command_agent.execution.flow import variables_read
from command_agent.execution.preparation import prepare_command
from command_agent.execution.record import Record
from command_agent.execution.run import Run

Keep = Callable[[Standing], None]


class RowRunner:
    """Can be shared by threads."""

    def __init__(self, executor: CommandExecutor) -> None:
        self._executor = copy(executor)
        self._journal = executor.journal

    def attempt(self, job: Job, attempt: Attempt, keep: Keep) -> Standing:
        """`keep` is told the row's run before that run can write, so that a crash loses no trace of it."""
        before, run_id = attempt.before, attempt.before.run
        if not has_run(self._journal, run_id):
            if before.wrote and not before.carried and attempt.settle != "redo":
                return lose(before, "It had begun to write, and the record of that is not on this machine.")
            run_id = import_run(self._journal, before.carried) if before.carried else None
        executor = copy(self._executor)
        executor.channel = _RowChannel(job.approved, attempt.inputs, self._executor.channel)

        def work(run: Run) -> None:
            _bring_up_to_date(run, job, attempt)
            keep(Standing(status="running", run=run.id, wrote=True, corrected=before.corrected))
            executor.execute(run)

        if run_id:
            result = executor.go_on(run_id, work, settle=attempt.settle, allow=job.allow)
        else:
            result = executor.start(work, allow=job.allow, dry_run=False, route="named")
        after = standing_after(self._journal, result, replace(before, run=run_id))
        # A run whose old plan no longer checks out, and that changed nothing, is simply left behind.
        if run_id and result.status == "invalid" and not after.wrote and not self._journal.is_alive(run_id):
            return self.attempt(job, Attempt(attempt.inputs, Standing()), keep)
        return after


def _bring_up_to_date(run: Run, job: Job, attempt: Attempt) -> None:
    """Give the run today's definition and inputs, as far as that repeats none of its writes."""
    old = deepcopy(run.record)
    writes = Writes(run.journal, run.id) if old.plan else None
    wrote, corrected, inputs = bool(writes and writes.steps), attempt.before.corrected, attempt.inputs
    if not wrote:
        run.now = datetime.now().astimezone()
        run.record.started = run.now.isoformat()
    definitions = {name: Definition.from_dict(document) for name, document in job.definitions.items()}
    if writes and wrote and old.plan and old.command and not _spares(writes, old, definitions):
        definitions = old.called | {job.name: old.plan}
        inputs = {name: value for name, value in inputs.items() if name in old.plan.inputs}
    own = definitions.pop(job.name, None)
    # "Tomorrow" must stay the day that the finished writes used.
    settled = {k: v for k, v in old.inputs.items() if wrote and k in inputs and k not in corrected}
    run.record.given, run.record.called = dict(job.typed), deepcopy(definitions)
    command = Command.stored(own) if own else run.registry.require(job.name)
    prepare_command(run, command, inputs | settled)
    if job.only_reads and (writers := writers_of(run.commands)):
        raise Invalid(f"{writers[0]} writes here, but not where the batch was started. Install the same one.")
    run.save(*run.ledger.keep_only(_unaffected(old, run.record) if wrote else (), {}))


def _spares(writes: Writes, old: Record, definitions: dict[str, Definition]) -> bool:
    """Whether an edit of the command touched only what comes after the run's writes."""
    if old.plan is None or (plan := definitions.get(old.command or "")) is None:
        return False
    same = _unaffected(old, replace(old, plan=plan, called=definitions))
    return len(same) >= len(writes.steps) and all(
        meaning_of(old.plan.inputs[name]) == meaning_of(plan.inputs.get(name, {})) for name in writes.inputs
    )


def _unaffected(old: Record, new: Record) -> list[str]:
    """The ids of the first steps, up to one that was edited or reads an input that was."""
    if old.plan is None or new.plan is None:
        return []
    changed = {name for name in {*old.inputs, *new.inputs} if old.inputs.get(name) != new.inputs.get(name)}
    callees_differ = any(new.called.get(name) != definition for name, definition in old.called.items())
    same = []
    for step, current in zip(old.plan.steps, new.plan.steps, strict=False):
        calls_stored = any(part.run in old.called for part in walk([step]))
        if step != current or variables_read(step) & changed or (callees_differ and calls_stored):
            break
        same.append(step.id)
    return same


class _RowChannel(UnattendedChannel):
    """A row asks nobody. Its warnings are passed on, and its secrets come from the table again."""

    def __init__(self, approve: bool, inputs: Json, outer: Channel) -> None:
        super().__init__(approve)
        self._inputs, self._outer = inputs, outer

    def ask(self, question: Question) -> str | None:
        for name, value in self._inputs.items() if question.secret else ():
            if question == secret_question(re.sub(r"\W", "_", name)):
                return as_text(value)
        return super().ask(question)

    def tell(self, event: Event) -> None:
        if isinstance(event, Message) and event.level != "info":
            self._outer.tell(event)

"""`CommandExecutor`: starts, resumes and undoes runs, and executes their plans."""

import os
import threading
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import chdir, nullcontext
from copy import copy
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

from command_agent.core.channel import Channel, Origin, is_unattended, secret_question
from command_agent.core.errors import (
    AgentError,
    Conflict,
    Failed,
    Interrupted,
    Invalid,
    Refused,
    Settle,
    Unsure,
    Waiting,
)
from command_agent.core.events import Listener, Message, Planned, Recalled, RunStarted
from command_agent.core.result import Result
from command_agent.core.secrets import SECRET_PREFIX
from command_agent.core.task import MAX_REQUEST_LENGTH, Task
from command_agent.core.values import Json
from command_agent.execution import history
from command_agent.execution.binding import note_secrets
from command_agent.execution.faults import as_agent_error
from command_agent.execution.files.disk import is_half_written, repair
from command_agent.execution.files.paths import footprint_of
from command_agent.execution.files.undo import Undone, undo_changes
from command_agent.execution.flow import run_definition
from command_agent.execution.guards.jobs import its_turn
from command_agent.execution.guards.locks import holding
from command_agent.execution.guards.overwrites import remember_outputs
from command_agent.execution.guards.repeats import replace_steps
from command_agent.execution.preparation import check_model_is_set, checked, named_plan, require_json
from command_agent.execution.run import Done, HandOff, NeedsPlan, Outcome, Run, Stopped
from command_agent.execution.scope import Scope
from command_agent.execution.tally import Tally, most_writes
from command_agent.execution.unchanged import why_unchanged
from command_agent.journal import changes, prompts, queue, runs
from command_agent.journal.calls import settle_first, what_to_check
from command_agent.journal.journal import Claim, Journal
from command_agent.journal.record import Plan, Policy, Record
from command_agent.registry.registry import CommandRegistry

Work = Callable[[Run], Done | None]


def new_task(request: str = "", **fields: Any) -> Task:
    """A task that starts here and now."""
    return Task(request=request, folder=Path.cwd(), now=datetime.now().astimezone(), **fields)


def allowed_names(allow: Collection[str]) -> tuple[str, ...]:
    return (allow,) if isinstance(allow, str) else tuple(allow)


class CommandExecutor:
    """Runs commands with no planning and no learning. The methods after `undo` are for the agent."""

    def __init__(
        self,
        registry: CommandRegistry | None = None,
        channel: Channel | None = None,
        model: Any = None,
        *,
        listeners: Iterable[Listener] = (),
    ) -> None:
        if channel is None:
            from command_agent.channels.console import ConsoleChannel

            channel = ConsoleChannel()
        self.registry = registry or CommandRegistry()
        self.channel, self.model, self.listeners = channel, model, list(listeners)
        self.journal = Journal(self.registry.settings)
        self.registry.warn = lambda text: self.channel.tell(Message(text, "warning"))
        self.hand_off: HandOff | None = None
        self._scratch: dict[str, Json] = {}

    def run(
        self,
        name: str,
        inputs: Json | None = None,
        *,
        allow: Collection[str] = (),
        dry_run: bool = False,
        rehearse: bool = False,
    ) -> Result:
        policy = Policy(allow=allowed_names(allow), dry=dry_run, rehearse=rehearse)
        record = Record(task=new_task(inputs=dict(inputs or {})), policy=policy)
        return self.start(record, lambda run: self.complete(run, named_plan(run, name)))

    def runs(self, id: str | None = None, limit: int = -1, *, status: str | None = None) -> list[Result]:
        """Recorded results, newest first; or the one whose id starts with `id`."""
        if id is None:
            return runs.results(self.journal, None, limit, status=status)
        return runs.results(self.journal, runs.find(self.journal, id), limit)

    def undo(self, id: str) -> Undone:
        """Reverse a run's file writes, newest first. The run can no longer be resumed."""
        id, claim = self._claim(id)
        try:
            if root := runs.load(self.journal, id)[1]["root"]:
                raise Invalid(f"Run {id} is part of another. Use: command-agent undo {root}")
            runs.mark_undone(self.journal, id)
            return undo_changes(self.journal, [id])
        finally:
            claim.release()

    def undo_together(self, ids: Sequence[str]) -> Undone:
        """Reverse the file writes of several runs, such as a batch's rows, newest first across them all."""
        for id in ids:  # One lock at a time, since each is an open file.
            _, claim = self._claim(id)
            try:
                runs.mark_undone(self.journal, id)
            finally:
                claim.release(for_good=True)
        return undo_changes(self.journal, ids)

    def using(self, channel: Channel) -> "CommandExecutor":
        """This executor on another channel. The two share their registry, journal and packs' values."""
        other = copy(self)
        other.channel = channel
        return other

    def start(self, record: Record, work: Work, id: str | None = None) -> Result:
        """Do `work` on a new run."""
        try:
            caller = replace(record.caller, unattended=is_unattended(self.channel))
            run = self._open(id or os.urandom(6).hex(), replace(record, caller=caller))
        except AgentError as error:
            return Result(error.status, error=str(error))

        def begin() -> Done | None:
            require_json(run.task.inputs)
            note_secrets(run.task.inputs, {}, run.secrets)
            run.secrets.add_typed(run.task.request[:MAX_REQUEST_LENGTH], run.task.inputs)
            run.tell(RunStarted())
            return work(run)

        return run.conclude(begin)

    def go_on(
        self, id: str, work: Work, policy: Policy, *, settle: Settle | None = None, parent: Run | None = None
    ) -> Result:
        """Do `work` on a recorded run. Until it is whole again, a fault leaves its record as it was.

        `policy` gives the part of a policy that is not stored.
        """
        try:
            id, claim = self._claim(id)
        except AgentError as error:
            return Result(error.status, error=str(error))
        try:
            earlier, document = runs.load(self.journal, id)
            is_done = earlier.status == "done" and not document["undone"]
            run = None if is_done else self._restore(id, document, policy, parent, settle)
        except (AgentError, KeyboardInterrupt) as error:
            claim.release()
            if isinstance(error, Conflict):
                raise
            return Result(
                getattr(error, "status", "interrupted"), run=id, error=str(error) or str(Interrupted())
            )
        if run is None:
            claim.release(for_good=True)
            return earlier
        run.claim = claim
        if parent is None:
            run.model.usage.update(earlier.model)

        def resume() -> Done | None:
            run.tell(RunStarted())
            prompts.clear(self.journal, id)
            if check := what_to_check(self.journal, id):
                raise Unsure(check)
            history.start_over(run)
            for path in run.log.read_anew() if earlier.status == "failed" else ():
                kept = (
                    f"{path} has changed, but the run read it before a write and goes on with what it read."
                )
                run.tell(
                    Message(f"{kept} To use the new one: command-agent undo {id}, and start anew.", "warning")
                )
            return work(run)

        # A user's own command may open relative paths. Other threads ask instead of moving.
        can_move = threading.current_thread() is threading.main_thread() and run.folder.is_dir()
        with chdir(run.folder) if can_move else nullcontext():
            return run.conclude(resume)

    def amend(self, run: Run, record: Record, model: Any = None) -> None:
        """Give a run what is settled before its steps: a profile's limits and model, a completed request."""
        run.record = record
        if model:
            run.use_model(model)

    def load(self, run: Run, plan: Plan, kept: Collection[str] | None = None) -> None:
        """Make this the run's plan. Of an earlier plan's calls, those of the `kept` steps stay as they are.

        By default those are the steps that have finished.
        """
        if run.plan.steps:
            replace_steps(run, plan, run.variables.keys() if kept is None else kept)
        else:
            run.update(plan=plan)
        if plan.route == "recalled" and not plan.revised:
            run.tell(Recalled(plan.command or "", plan.values))
        if plan.definition and (plan.route == "planned" or plan.revised or run.policy.dry):
            run.tell(Planned(plan.document or {}))

    def execute(self, run: Run, plan: Plan) -> Outcome:
        """Run the plan from its first step. Calls that have finished are answered from the journal."""
        if plan is not run.plan:
            self.load(run, plan)
        if plan.definition is None:
            return NeedsPlan(run.trace) if plan.unfinished else Done(run.trace, {})
        if run.policy.dry:
            return Done(run.trace, {})
        check_model_is_set(run)
        author: Origin = "the plan" if plan.route == "planned" or plan.revised else "the command"
        origins: dict[str, Origin] = dict.fromkeys(run.task.inputs, "a model" if run.caller.spoken else "you")
        origins |= dict.fromkeys(plan.earlier, "an earlier step")
        scope = Scope.of(run, plan.earlier | plan.inputs, origins, author)
        footprint = footprint_of(plan.definition, scope.variables, plan.commands, run.path)
        run.tally = Tally(footprint, most_writes(run.journal, plan.command) if footprint.writes else None)
        run.save()
        for progress in (run.occurrences, run.statuses, run.calls, run.reads):
            progress.clear()
        run.variables = scope.variables.maps[0]
        try:
            with its_turn(run):
                last_run = history.enter(run, plan.definition, plan.command, plan.inputs)
                outputs = run_definition(plan.definition, scope.with_last_run(last_run))
                if not plan.unfinished:
                    history.leave(run, outputs)
        except (Failed, Refused) as error:
            return Stopped(run.trace, error)
        finally:
            remember_outputs(run)
        if not plan.unfinished and (note := why_unchanged(run)):
            run.tally.note = run.secrets.mask(note)
            run.tell(Message(note))
        return NeedsPlan(run.trace) if plan.unfinished else Done(run.trace, outputs, plan.command)

    def complete(self, run: Run, plan: Plan) -> Done | None:
        """Execute a plan that no planner stands behind, so that a stop ends the run."""
        outcome = self.execute(run, plan)
        if isinstance(outcome, Stopped):
            raise outcome.error
        return outcome if isinstance(outcome, Done) else None

    def _open(self, id: str, record: Record) -> Run:
        run = Run(
            id,
            record,
            registry=self.registry,
            journal=self.journal,
            channel=self.channel,
            model=self.model,
            listeners=self.listeners,
            scratch=self._scratch,
        )
        run.hand_off = self.hand_off
        return run

    def _claim(self, prefix: str) -> tuple[str, Claim]:
        id = runs.find(self.journal, prefix)
        if (claim := self.journal.claim(id)) is None:
            raise Invalid(f"Run {id} is still going in another process. Wait for it, or stop it first.")
        return id, claim

    def _restore(
        self, id: str, document: Json, policy: Policy, parent: Run | None, settle: Settle | None
    ) -> Run:
        if document["undone"]:
            raise Invalid(f"Run {id} was undone or superseded, so it cannot go on. Start it anew.")
        if document.get("remote") and not policy.for_batch:
            raise Invalid(
                f"Run {id} is a row of a batch on workers, which would not know and could repeat its writes. "
                "Run that batch again where it was started."
            )
        if policy.answering and policy.answering != getattr(prompts.load(self.journal, id), "id", None):
            raise Conflict("That was answered already, or the run has moved on.")

        def record_of(document: Json) -> Record:
            record = Record.from_dict(document)
            given = replace(record.policy, allow=policy.allow, answering=policy.answering)
            return replace(record, policy=given)

        run = self._open(id, record_of(document))
        if parent:
            run.join(parent)
        elif run.caller.root:
            raise Invalid(f"Run {id} is part of another. Go on with: command-agent resume {run.caller.root}")
        run.record = record_of(_with_secrets(run, document))
        queue.drop_left_over(self.journal, id)
        _repair_files(run, finish=settle == "skip")
        if settle:
            settle_first(self.journal, id, settle)
        run.log.load(lambda value: _with_secrets(run, value), to_go_on=True)
        if run.plan.definition:
            run.update(plan=checked(run, run.plan, run.plan.definition, run.plan.values))
        return run


def _repair_files(run: Run, *, finish: bool) -> None:
    """A crash may have left a file half written. `finish` is for a write that is to be taken as made."""
    changed = {Path(change["path"]) for *_, change in changes.to_undo(run.journal, [run.id])}
    with as_agent_error():
        for path in filter(is_half_written, changed):
            with holding(run.journal, run.id, [path]):
                repair(path, finish=finish)


def _with_secrets(run: Run, value: Any) -> Any:
    """The journal holds a placeholder for each secret, which is read or asked for again."""
    for label in sorted(run.secrets.missing_from(value)):
        setting = SECRET_PREFIX + label.upper()
        secret = run.settings.get(setting) or run.channel.ask(secret_question(label))
        if not secret:
            raise Waiting(
                f"Secrets are not stored, so this run needs {label} again. Set {setting}, or use a terminal."
            )
        run.secrets.add(label, secret)
        run.secrets.values[label] = secret
    return run.secrets.unseal(value)

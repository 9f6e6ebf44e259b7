"""`CommandExecutor`: starts, resumes and undoes runs."""

import json
import os
import threading
from collections.abc import Callable, Collection, Iterable
from contextlib import chdir, nullcontext
from datetime import datetime
from pathlib import Path
from typing import Any

from command_agent.core.channel import Channel, Origin, secret_question
from command_agent.core.errors import AgentError, Interrupted, Invalid, Settle, Unsure, Waiting
from command_agent.core.events import Listener, Message, Planned, RunStarted
from command_agent.core.result import Result
from command_agent.core.secrets import SECRET_PREFIX
from command_agent.core.task import MAX_REQUEST_LENGTH, is_allowed
from command_agent.core.values import Json
from command_agent.execution.binding import note_secrets
from command_agent.execution.flow import run_definition
from command_agent.execution.journal import Claim, Journal
from command_agent.execution.preparation import (
    check_model_is_set,
    prepare_command,
    prepare_plan,
    require_json,
)
from command_agent.execution.record import Record, find_run, results
from command_agent.execution.run import HandOff, Run
from command_agent.execution.scope import Scope
from command_agent.execution.undo import Undone, undo_changes
from command_agent.execution.unsure import settle_first, what_to_check
from command_agent.registry.registry import CommandRegistry

Work = Callable[[Run], object]


class CommandExecutor:
    """Runs commands with no planning and no learning. The methods after `undo` are the agent's."""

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
        self, name: str, inputs: Json | None = None, *, allow: Collection[str] = (), dry_run: bool = False
    ) -> Result:
        def work(run: Run) -> None:
            self.prepare_named(run, name)
            self.execute(run)

        return self.start(work, given=dict(inputs or {}), allow=allow, dry_run=dry_run)

    def runs(self, id: str | None = None, limit: int = -1) -> list[Result]:
        """Recorded results, newest first; or the one whose id starts with `id`."""
        return results(self.journal, None if id is None else find_run(self.journal, id), limit)

    def undo(self, id: str) -> Undone:
        """Reverse a run's file writes, newest first. The run can no longer be resumed."""
        id, claim = self._claim(id)
        try:
            [(root,)] = self.journal.read("SELECT json_extract(record, '$.root') FROM runs WHERE id = ?", id)
            if root:
                raise Invalid(f"Run {id} is part of another. Use: command-agent undo {root}")
            mark = "UPDATE runs SET record = json_set(record, '$.undone', json('true')) WHERE id = ?"
            self.journal.write(mark, id, durable=True)
            return undo_changes(self.journal, id)
        finally:
            claim.release()

    def start(
        self, work: Work, *, allow: Collection[str], dry_run: bool, id: str | None = None, **fields: Any
    ) -> Result:
        """Do `work` on a new run, whose record has these fields."""
        try:
            now: Json = {"folder": str(Path.cwd()), "started": datetime.now().astimezone().isoformat()}
            run = self._open(id or os.urandom(6).hex(), Record(**now | fields), allow)
        except AgentError as error:
            return Result(error.status, error=str(error))
        run.dry = dry_run

        def begin() -> None:
            require_json(run.record.given)
            note_secrets(run.record.given, {}, run.secrets)
            run.secrets.add_typed(run.record.request[:MAX_REQUEST_LENGTH], run.record.given)
            run.tell(RunStarted())
            work(run)

        return run.conclude(begin)

    def go_on(
        self,
        id: str,
        work: Work,
        *,
        settle: Settle | None = None,
        allow: Collection[str],
        parent: Run | None = None,
    ) -> Result:
        """Do `work` on a recorded run. Until it is whole again, a fault leaves its record as it was."""
        try:
            id, claim = self._claim(id)
        except AgentError as error:
            return Result(error.status, error=str(error))
        try:
            [(summary, document)] = self.journal.read("SELECT result, record FROM runs WHERE id = ?", id)
            earlier = Result(**json.loads(summary))
            run = None
            if earlier.status != "done":
                run = self._restore(id, json.loads(document), allow, parent, settle)
        except (AgentError, KeyboardInterrupt) as error:
            claim.release()
            return Result(
                getattr(error, "status", "interrupted"), run=id, error=str(error) or str(Interrupted())
            )
        if run is None:
            claim.release(for_good=True)
            return earlier
        run.claim = claim
        if parent is None:
            run.model.usage.update(earlier.model)

        def resume() -> None:
            run.tell(RunStarted())
            if check := what_to_check(self.journal, id):
                raise Unsure(check)
            for path in run.ledger.read_mended_files_anew() if earlier.status == "failed" else ():
                kept = (
                    f"{path} has changed, but the run read it before a write and goes on with what it read."
                )
                run.tell(
                    Message(f"{kept} To use the new one: command-agent undo {id}, and start anew.", "warning")
                )
            work(run)

        # A user's own command may open relative paths. Other threads ask instead of moving.
        can_move = threading.current_thread() is threading.main_thread() and run.folder.is_dir()
        with chdir(run.folder) if can_move else nullcontext():
            return run.conclude(resume)

    def branch(self, parent: Run, id: str, begin: Work, resume: Work, **fields: Any) -> Result:
        """Start, or go on with, a run inside another. Its model use is added to the other's."""
        record = parent.record
        fields |= {"folder": record.folder, "started": record.started, "user": record.user}
        fields |= {"root": record.root or parent.id, "depth": record.depth + 1, "spoken": record.typed}
        known = self.journal.read("SELECT status FROM runs WHERE id = ?", id)
        if known:
            result = self.go_on(id, resume, allow=parent.allow, parent=parent)
        else:
            result = self.start(
                lambda run: begin(run.join(parent)), id=id, allow=parent.allow, dry_run=False, **fields
            )
        for key in ("calls", "input_tokens", "output_tokens") if known != [("done",)] else ():
            parent.model.usage[key] += result.model[key]
        return result

    def prepare_named(self, run: Run, name: str) -> None:
        run.record.route = "named"
        if not is_allowed(name, run.record.task.allowed):
            raise Invalid(f"This agent may not use {name}.")
        prepare_command(run, self.registry.require(name), run.record.given)
        if run.dry:
            run.tell(Planned(run.plan_document or {}))

    def execute(self, run: Run) -> None:
        """Run the plan from its first step. Calls that have finished are answered from the journal."""
        record = run.record
        if run.dry or record.plan is None:
            return
        check_model_is_set(run)
        run.save()
        author: Origin = "the plan" if record.route == "planned" or record.revised else "the command"
        origins: dict[str, Origin] = dict.fromkeys(record.given, "a model" if record.spoken else "you")
        origins |= dict.fromkeys(record.earlier, "an earlier step")
        scope = Scope.of(run, record.earlier | record.inputs, origins, author)
        run.handed.clear()
        run.statuses.clear()
        run.calls.clear()
        try:
            run.outputs = run_definition(record.plan, scope)
        finally:
            run.variables = record.earlier | record.inputs | dict(scope.variables.maps[0])

    def _open(self, id: str, record: Record, allow: Collection[str]) -> Run:
        run = Run(
            id,
            record,
            registry=self.registry,
            journal=self.journal,
            channel=self.channel,
            model=self.model,
            listeners=self.listeners,
            scratch=self._scratch,
            allow=[allow] if isinstance(allow, str) else allow,
        )
        run.hand_off = self.hand_off
        return run

    def _claim(self, prefix: str) -> tuple[str, Claim]:
        id = find_run(self.journal, prefix)
        if (claim := self.journal.claim(id)) is None:
            raise Invalid(f"Run {id} is still going in another process. Wait for it, or stop it first.")
        return id, claim

    def _restore(
        self, id: str, document: Json, allow: Collection[str], parent: Run | None, settle: Settle | None
    ) -> Run:
        if document["undone"]:
            raise Invalid(f"Run {id} was undone or superseded, so it cannot go on. Start it anew.")
        run = self._open(id, Record.from_dict(document), allow)
        if parent:
            run.join(parent)
        elif run.record.root:
            raise Invalid(f"Run {id} is part of another. Go on with: command-agent resume {run.record.root}")
        run.record = Record.from_dict(_with_secrets(run, document))
        if settle:
            settle_first(self.journal, id, settle)
        run.ledger.load(lambda value: _with_secrets(run, value), to_go_on=True)
        if run.record.plan:
            prepare_plan(run, run.record.plan, {k: v for k, v in run.record.inputs.items() if v is not None})
        return run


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

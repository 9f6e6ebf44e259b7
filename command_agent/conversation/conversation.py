"""One conversation, for the terminal and the server alike. Its turns are kept in the journal."""

import threading
from dataclasses import replace
from datetime import datetime

from command_agent.conversation.first_run import carry_over
from command_agent.conversation.turns import Turn, Turns, add_secrets, as_job
from command_agent.core.channel import Channel, confirm
from command_agent.core.errors import Declined, Invalid
from command_agent.core.events import Message
from command_agent.core.secrets import Secrets
from command_agent.core.task import Trace, named_outputs
from command_agent.core.values import Json
from command_agent.execution.run import Run
from command_agent.journal import turns as stored
from command_agent.journal.journal import Journal
from command_agent.journal.record import Record
from command_agent.registry.registry import CommandRegistry

LOST = "An earlier result was too large or secret to keep. If you meant it, name its file again."


class Conversation:
    """The turns under one name. A result that is very large, or holds a secret, is kept only in memory."""

    def __init__(self, journal: Journal, name: str) -> None:
        self.name, self._journal = name, journal
        self._loaded: dict[str, Turn] = {}
        self._lock = threading.RLock()

    def turns(self, until: datetime | None = None) -> Turns:
        """The turns finished by `until`, so that "it" keeps its meaning while other requests finish."""
        turns = Turns()
        with self._lock:
            runs = stored.runs_of(self._journal, self.name, until)
            for run, _ in runs:
                if turn := self._turn(run):
                    turns.all.append(turn)
                turns.is_lost = turn is None
        for run, is_undone in runs:
            if is_undone:
                turns.drop(run)
        turns.apply_edits()
        # Without the newest result, "that" must not mean an older one.
        return Turns(is_lost=True) if turns.is_lost else turns

    def enter(self, run: Run) -> Turns:
        """The turns that a run can build on. Their secrets are added to those that the run masks."""
        turns = self.turns(until=run.now)
        add_secrets(run.secrets, turns.all)
        return turns

    def add(self, run: Run, trace: Trace) -> None:
        """Keep a finished run as the newest turn."""
        from command_agent.conversation.edits import as_corrected

        with self._lock:
            turns = self.turns()
            turn = turns.add(as_corrected(Turn.of(run, trace)), run.plan.earlier)
            kept = {each.run for each in turns.all}
            for dropped, _ in stored.runs_of(self._journal, self.name):
                if dropped not in kept:
                    stored.drop(self._journal, dropped)
            stored.store(self._journal, self.name, run.id, turn.encode(run.secrets) if turn else None)
            self._loaded = {each.run: self._loaded.get(each.run, each) for each in turns.all}

    def repeat(self, run: Run, turns: Turns, *, has_model: bool) -> tuple[Record, Json] | None:
        """The record and plan of the last job with new values. None leaves the request to recall."""
        from command_agent.conversation.repeating import asks_again, repeat
        from command_agent.recall.recaller import Recaller

        if not asks_again(run.task.request):
            return None
        try:
            if not turns.all:
                raise Declined("There is no job to repeat yet.")
            if not turns.is_whole:
                raise Declined(LOST)
            job = repeat(run.task.request, as_job(turns.chain()), run.registry)
        except Declined:
            if has_model or getattr(Recaller(run.registry).recall(run.task).match, "sure", False):
                return None
            raise
        run.tell(Message(f"Again: {job.request}"))
        outputs = tuple(name for name in named_outputs(job.request) if name not in job.inputs)
        task = replace(run.task, request=job.request, inputs=job.inputs, outputs=outputs)
        return replace(run.record, task=task), job.plan

    def save(self, registry: CommandRegistry, channel: Channel, name: str | None) -> str | None:
        """Learn the turns that led to the last result as one command. Returns its name, if it was saved."""
        from command_agent.learning.learner import Learner

        turns = self.turns()
        if turns.is_lost or not turns.is_whole:
            raise Invalid(LOST)
        if not turns.all:
            raise Invalid("There is no result to save yet. Ask for something first.")
        secrets = add_secrets(Secrets(registry.settings), turns.all)
        also = [
            t for t in turns.side_writes() if confirm(channel, f'Include "{secrets.mask(t.task.request)}"?')
        ]
        chain = turns.chain(also)
        job, learner = as_job(chain), Learner(registry, channel)
        if name:
            learner.check_name(job.task, job.trace.plan, name, job.declared)
        channel.tell(Message(f"Learning: {secrets.mask(job.task.request)}"))
        saved = learner.learn(
            job.task,
            job.trace.plan,
            job.trace.calls,
            save=name,
            secrets=secrets,
            previewed=job.previewed,
            declared=job.declared,
        )
        for turn in chain if saved else ():
            carry_over(
                self._journal, registry, turn.run, job.task, job.trace.plan.values, str(saved), secrets
            )
        return saved

    def _turn(self, run: str) -> Turn | None:
        if run not in self._loaded and (content := stored.load(self._journal, run)):
            self._loaded[run] = Turn.decode(run, content)
        return self._loaded.get(run)

"""One stretch of a run: from its start, or from an answer, until it next stops."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from command_agent.agent import PlanningAgent
from command_agent.channels.web import Prompt, WebChannel
from command_agent.core.errors import Declined
from command_agent.core.events import Message
from command_agent.core.result import Result
from command_agent.core.task import Trace
from command_agent.core.values import Json
from command_agent.execution.run import Run
from command_agent.execution.threads import Crew
from command_agent.learning import follow_ups
from command_agent.learning.lessons import learn_from
from command_agent.profiles.role import Role
from command_agent.serve.conversations import Conversations, Past

_LOST = "The server does not have this conversation's earlier results. If you meant one, name its file again."
_NOT_SAVED = (
    "Nothing was saved, since this builds on an earlier result. Ask for the whole job in one request."
)


@dataclass(frozen=True)
class Outcome:
    """How a run stopped, what it asks, and what it had to say on the way."""

    result: Result
    prompt: Prompt | None = None
    messages: list[Any] = field(default_factory=list)

    def to_dict(self) -> Json:
        return self.result.to_dict() | {
            "prompt": self.prompt and vars(self.prompt),
            "messages": self.messages,
        }


class _OrderlyCrew(Crew):
    """Steps side by side ask in any order, and the first that gets no answer stops the one that has one."""

    def __init__(self, in_order: Callable[[], bool]) -> None:
        super().__init__()
        self._in_order, self.raced = in_order, False

    def together(
        self, jobs: Sequence[Callable[[], Any]], limit: int, needs: Sequence[Collection[int]] = ()
    ) -> list[Any]:
        limit = 1 if self._in_order() else limit
        self.raced = self.raced or limit > 1
        return super().together(jobs, limit, needs)


class Turn(PlanningAgent):
    """The served agent on a channel of its own. It keeps its run, for the run's secrets and its lesson."""

    def __init__(self, served: PlanningAgent, channel: WebChannel, conversations: Conversations) -> None:
        executor = served.executor
        super().__init__(
            served.registry,
            channel,
            served.planner,
            executor.model,
            profile=served.profile,
            listeners=executor.listeners,
        )
        self.memory, self.executor.journal = served.memory, executor.journal
        # The registry is shared, so its warnings belong to no one run.
        self.registry.warn = lambda text: executor.channel.tell(Message(text, "warning"))
        self.kept: Run | None = None
        self.past, self._conversations = Past(), conversations
        self.in_order = False
        self._crew = _OrderlyCrew(lambda: self.in_order or channel.has_answers)

    @property
    def raced(self) -> bool:
        return self._crew.raced

    def resume_in_order(self, id: str) -> Result:
        """The run then stops at what it will also ask first when it is given the answer."""
        self.in_order = True
        return self.resume(id)

    def learn_again(self, run: Run, result: Result) -> Result:
        """Go over a finished run's lesson once more, now that one of its questions has an answer."""
        self.kept, run.channel = run, self.executor.channel
        learn_from(run)
        result = replace(result, command=run.record.command)
        run.save(result=result)
        return result

    def _do(self, run: Run, plan: Json | None = None, after: Trace | None = None) -> None:
        try:
            super()._do(run, plan, after or self._follow(run))
        except Declined:
            if self.past.is_lost and not run.record.root:
                run.tell(Message(_LOST, "warning"))
            raise

    def _resume(self, run: Run) -> None:
        if not run.record.root:
            self.past = self._conversations.past_of(run)
        run.after = self._follow(run)
        super()._resume(run)

    def _follow(self, run: Run) -> Trace | None:
        if run.record.root or not self.past.turns.all:
            return None
        self._role(run)  # A profile may bring a model.
        follow_ups.inherit_secrets(run, self.past.turns)
        return follow_ups.earlier_results(self.past.turns, everything=run.model.configured)

    def _carry_out(self, run: Run, role: Role) -> None:
        self.kept, run.crew, record = self.kept or run, self._crew, run.record
        if follow_ups.model_saw_earlier_turns(run):
            follow_ups.inherit_previews(run, self.past.turns.all)
        if record.conversation and run.after and not run.dry:
            self._conversations.begin(record.conversation, run, self.past)
        super()._carry_out(run, role)
        if record.conversation and follow_ups.makes_a_turn(run):
            self._conversations.finish(record.conversation, run)
        if record.earlier and record.save:
            run.tell(Message(_NOT_SAVED, "warning"))

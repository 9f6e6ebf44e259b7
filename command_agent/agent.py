"""`PlanningAgent`: recall or plan, execute, learn."""

from collections.abc import Collection, Iterable
from datetime import datetime
from pathlib import Path
from typing import Any

from command_agent.core.channel import Channel
from command_agent.core.definition import Definition
from command_agent.core.errors import Failed, Refused, Settle
from command_agent.core.events import Listener
from command_agent.core.result import Result
from command_agent.core.task import MAX_REQUEST_LENGTH, Match, Task, Trace, named_outputs
from command_agent.core.values import Json
from command_agent.execution.executor import CommandExecutor
from command_agent.execution.preparation import read_request
from command_agent.execution.record import NOTHING_SPOKEN
from command_agent.execution.run import Run
from command_agent.learning.lessons import check_name, learn_from
from command_agent.learning.remembering import recall_for, recollect, use_match
from command_agent.planning.planner import Planner, check_choice
from command_agent.planning.rounds import adopt, plan_next, recover
from command_agent.profiles.handoff import hand_off
from command_agent.profiles.memory import Memory, MemoryStore
from command_agent.profiles.role import Role
from command_agent.registry.registry import CommandRegistry


class PlanningAgent:
    """Does what a request asks, and remembers how.

    Args:
        channel: Where questions go. By default, the console.
        planner: "auto", "model", "builtin", "none", a `Planner`, or the import path of one.
        model: A `provider:name` string or a LangChain chat model. By default, `COMMAND_AGENT_MODEL`.
        profile: The name of an agent profile to act as.
        memory: Where conversations are kept: a dict, or a function from a key to a LangChain chat
            history. By default, the journal.
        listeners: Functions that are given every event of every run.
    """

    def __init__(
        self,
        registry: CommandRegistry | None = None,
        channel: Channel | None = None,
        planner: str | Planner = "auto",
        model: Any = None,
        *,
        profile: str | None = None,
        memory: MemoryStore | None = None,
        listeners: Iterable[Listener] = (),
    ) -> None:
        self.executor = CommandExecutor(registry, channel, model, listeners=listeners)
        self.executor.hand_off = self._hand_off
        self.registry, self.planner, self.profile = self.executor.registry, check_choice(planner), profile
        self.memory = Memory(self.executor.journal, memory)

    def do(
        self,
        request: str,
        inputs: Json | None = None,
        plan: Json | None = None,
        save: str | bool | None = None,
        dry_run: bool = False,
        *,
        outputs: Iterable[str] = (),
        allow: Collection[str] = (),
        conversation: str | None = None,
        user: str = "",
        after: Trace | None = None,
        relayed: bool = False,
    ) -> Result:
        """Recall a stored command or plan a new one, run it, learn it.

        Args:
            save: The learned command's name. None asks the channel, and False learns nothing.
            conversation: Any name. The request and its answer are remembered under it, for `user`.
            after: An earlier result's `trace`, for a request such as "now sort that by amount".
            relayed: A model or another program wrote the request, so no path or host in it counts as typed.
        """
        given = dict(inputs or {})
        return self.executor.start(
            lambda run: self._do(run, plan, after),
            request=request,
            given=given,
            wanted=[name for name in dict.fromkeys([*named_outputs(request), *outputs]) if name not in given],
            agent=self.profile,
            conversation=conversation,
            user=user,
            spoken=NOTHING_SPOKEN if relayed else None,
            save=save,
            allow=allow,
            dry_run=dry_run,
        )

    def run(
        self,
        name: str,
        inputs: Json | None = None,
        *,
        allow: Collection[str] = (),
        dry_run: bool = False,
        relayed: bool = False,
    ) -> Result:
        """Run any command by name, with no planning."""

        def work(run: Run) -> None:
            role = self._role(run)
            self.executor.prepare_named(run, name)
            self._carry_out(run, role)

        given = dict(inputs or {})
        return self.executor.start(
            work,
            given=given,
            agent=self.profile,
            spoken=NOTHING_SPOKEN if relayed else None,
            save=None,
            allow=allow,
            dry_run=dry_run,
        )

    def resume(self, id: str, settle: Settle | None = None, *, allow: Collection[str] = ()) -> Result:
        """Go on with a run that stopped. `settle` says what to do about a write whose outcome is unknown."""
        return self.executor.go_on(id, self._resume, settle=settle, allow=allow)

    def recall(self, request: str) -> Match | None:
        """The stored command that the request surely means, with its inputs. Nothing is run."""
        task = Task(
            request=request,
            folder=Path.cwd(),
            now=datetime.now().astimezone(),
            outputs=named_outputs(request),
        )
        match = recollect(task, self.registry).match if len(request) <= MAX_REQUEST_LENGTH else None
        return match if match and match.sure else None

    def as_tool(self, name: str) -> Any:
        """A command as a LangChain tool. Its writes still ask this agent's channel."""
        from command_agent.as_langchain import as_tool

        return as_tool(self, name)

    async def ado(self, request: str, *args: Any, **options: Any) -> Result:
        import asyncio

        return await asyncio.to_thread(self.do, request, *args, **options)

    async def arun(self, name: str, *args: Any, **options: Any) -> Result:
        import asyncio

        return await asyncio.to_thread(self.run, name, *args, **options)

    def _do(self, run: Run, plan: Json | None = None, after: Trace | None = None) -> None:
        role, run.after = self._role(run), after
        role.begin()
        read_request(run)
        if plan is not None:
            adopt(run, Definition.from_dict(plan))
        elif (match := recall_for(run)) and match.sure:
            use_match(run, match)
        else:
            plan_next(run, role.planner(), likely=match)
        check_name(run)
        self._carry_out(run, role)

    def _carry_out(self, run: Run, role: Role) -> None:
        """Execute, going back to the planner while it has more to say or a step stops the run; then learn."""
        while not run.dry:
            try:
                self.executor.execute(run)
            except (Failed, Refused) as stop:
                recover(run, role.thinking_planner(), stop)
                continue
            if run.record.unfinished:
                plan_next(run, role.planner())
                continue
            role.finish()
            learn_from(run)
            return

    def _resume(self, run: Run) -> None:
        self._carry_out(run, self._role(run))

    def _role(self, run: Run) -> Role:
        return Role(run, self.planner, self.memory)

    def _hand_off(self, parent: Run, name: str, request: str, inputs: Json) -> Json:
        def ask(id: str) -> Result:
            return self.executor.branch(
                parent, id, self._do, self._resume, agent=name, request=request, given=dict(inputs)
            )

        return hand_off(parent, name, request, inputs, ask)

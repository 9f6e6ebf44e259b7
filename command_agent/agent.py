"""`PlanningAgent`: recall or plan, execute, learn."""

from collections.abc import Callable, Collection, Iterable
from copy import copy
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from command_agent.conversation.memory import Memory, MemoryStore
from command_agent.core.channel import Channel
from command_agent.core.definition import Definition
from command_agent.core.errors import Declined, Settle
from command_agent.core.events import Listener, Message
from command_agent.core.result import Result
from command_agent.core.secrets import is_secret
from command_agent.core.task import MAX_REQUEST_LENGTH, Match, Recollection, Task, Trace, named_outputs
from command_agent.core.values import Json
from command_agent.execution import history
from command_agent.execution.executor import CommandExecutor, allowed_names, new_task
from command_agent.execution.handoff import hand_off
from command_agent.execution.preparation import complete_request, named_plan, recalled_plan
from command_agent.execution.run import Done, EarlierRunStopped, NeedsPlan, Run, Stopped
from command_agent.journal.record import NOTHING_TYPED, Caller, Plan, Policy, Record
from command_agent.learning import lessons
from command_agent.planning.planner import Planner, check_choice
from command_agent.profiles.role import Role
from command_agent.registry.registry import CommandRegistry

if TYPE_CHECKING:
    from command_agent.conversation.conversation import Conversation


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
        self.executor.hand_off = partial(hand_off, self.executor, self._answer, self._go_on)
        self.registry, self.planner, self.profile = self.executor.registry, check_choice(planner), profile
        self.memory = Memory(self.executor.journal, memory)
        self.conversation: Conversation | None = None
        self._on_run: Callable[[Run], None] = lambda run: None

    def using(
        self,
        channel: Channel,
        conversation: "Conversation | None" = None,
        *,
        planner: str | Planner | None = None,
        model: Any = None,
        profile: str | None = None,
        on_run: Callable[[Run], None] = lambda run: None,
    ) -> "PlanningAgent":
        """This agent on another channel, with the same registry, journal and memory.

        Args:
            conversation: Its runs can then build on each other's results.
            on_run: Is shown each run that the agent starts or resumes.
        """
        agent = copy(self)
        agent.executor = executor = self.executor.using(channel)
        executor.model = model or executor.model
        executor.hand_off = partial(hand_off, executor, agent._answer, agent._go_on)
        agent.planner, agent.profile = check_choice(planner or self.planner), profile or self.profile
        agent.conversation, agent._on_run = conversation, on_run
        return agent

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
        offer_save: bool = True,
        rehearse: bool = False,
    ) -> Result:
        """Recall a stored command or plan a new one, run it, learn it.

        Args:
            save: The learned command's name. None asks the channel, and False learns nothing.
            conversation: Any name. The request and its answer are remembered under it, for `user`.
            after: An earlier result's `trace`, for a request such as "now sort that by amount".
            relayed: A model or another program wrote the request, so no path or host in it counts as typed.
            offer_save: False asks about no new command, while a stored one still learns.
            rehearse: Make the reads, list the writes in the result's `writes`, and keep nothing.
        """
        given = dict(inputs or {})
        wanted = tuple(
            name for name in dict.fromkeys([*named_outputs(request), *outputs]) if name not in given
        )
        record = Record(
            task=new_task(request, inputs=given, outputs=wanted),
            caller=replace(self._caller(relayed), conversation=conversation, user=user),
            policy=Policy(
                save=save, offer_save=offer_save, allow=allowed_names(allow), dry=dry_run, rehearse=rehearse
            ),
        )
        return self.executor.start(record, partial(self._answer, document=plan, after=after))

    def run(
        self,
        name: str,
        inputs: Json | None = None,
        *,
        allow: Collection[str] = (),
        dry_run: bool = False,
        relayed: bool = False,
        rehearse: bool = False,
    ) -> Result:
        """Run any command by name, with no planning."""
        record = Record(
            task=new_task(inputs=dict(inputs or {})),
            caller=self._caller(relayed),
            policy=Policy(save=None, allow=allowed_names(allow), dry=dry_run, rehearse=rehearse),
        )
        return self.executor.start(record, lambda run: self._solve(self._role(run), named_plan(run, name)))

    def resume(
        self,
        id: str,
        settle: Settle | None = None,
        *,
        allow: Collection[str] = (),
        answering: str | None = None,
    ) -> Result:
        """Go on with a run that stopped.

        Args:
            settle: What to do about a write whose outcome is unknown.
            answering: The id of the stored prompt that the channel will answer. If the run has moved on from
                it, `Conflict` is raised.
        """
        policy = Policy(allow=allowed_names(allow), answering=answering)
        return self.executor.go_on(id, self._go_on, policy, settle=settle)

    def recall(self, request: str) -> Match | None:
        """The stored command that the request surely means, with all its inputs. Nothing is run."""
        task = new_task(request, outputs=named_outputs(request))
        match = self._recall(task).match if len(request) <= MAX_REQUEST_LENGTH else None
        if match is None or not match.sure:
            return None
        command = self.registry.require(match.command)
        lacking = set(command.input_schema["required"]) - {*match.inputs, *task.described}
        return match if all(is_secret(name, command.parameters[name]) for name in lacking) else None

    def as_tool(self, name: str) -> Any:
        """A command as a LangChain tool. Its writes still ask this agent's channel."""
        from command_agent.as_langchain import as_tool

        def run(channel: Channel, arguments: Json) -> Result:
            return self.using(channel).run(name, arguments, relayed=True)

        return as_tool(self.registry.require(name), self.executor.channel, run)

    async def ado(self, request: str, *args: Any, **options: Any) -> Result:
        import asyncio

        return await asyncio.to_thread(self.do, request, *args, **options)

    async def arun(self, name: str, *args: Any, **options: Any) -> Result:
        import asyncio

        return await asyncio.to_thread(self.run, name, *args, **options)

    def _answer(self, run: Run, document: Json | None = None, after: Trace | None = None) -> Done:
        """Find the request's first plan: the one given, the last job again, a stored command, or none yet."""
        role = self._role(run, after)
        if document is None and (again := role.repeated_job()):
            record, document = again
            self.executor.amend(run, record)
        self.executor.amend(run, role.briefed())
        self.executor.amend(run, complete_request(run))
        if document is not None:
            return self._solve(role, role.rounds.given(Definition.from_dict(document)))
        unplanned = replace(run.plan, route="planned", unfinished=True)
        if role.is_teaching:
            return self._solve(role, unplanned)
        recollection = self._recall(run.task, run if role.plans_with_a_model else None)
        match = lessons.confirm_match(run, recollection.match)
        if match and match.sure:
            return self._solve(role, recalled_plan(run, match, recollection.why))
        try:
            return self._solve(role, replace(unplanned, why=recollection.why, likely=match))
        except Declined as declined:
            if run.plan.steps or role.profile.only_answers:
                raise
            match = lessons.offer_nearest(
                run, declined, ask=not (recollection.match or role.plans_with_a_model)
            )
        return self._solve(role, recalled_plan(run, match, f"You said that this is {match.command}."))

    def _recall(self, task: Task, run: Run | None = None) -> Recollection:
        """With a run, a request that no wording fits gets one small call of that run's model."""
        from command_agent.recall.recaller import Recaller

        if run is None:
            return Recaller(self.registry).recall(task)
        from command_agent.recall.model import ModelMatcher

        matcher = ModelMatcher(self.registry, run.model, isinstance(run.policy.save, str))
        return Recaller(self.registry, [matcher]).recall(task)

    def _solve(self, role: Role, plan: Plan) -> Done:
        """Execute, going back to the planner while it has more to say or a step stops the run; then learn."""
        run = role.run
        self._finish_earlier_run(run, plan)
        while True:
            lessons.check_name(run, plan)
            match self.executor.execute(run, plan):
                case Done() as done:
                    return done if run.policy.dry or run.policy.rehearse else role.learn(role.finish(done))
                case NeedsPlan(trace):
                    plan = role.rounds.extend(trace)
                case Stopped(trace, error):
                    plan = role.rounds.repair(trace, error)

    def _finish_earlier_run(self, run: Run, plan: Plan) -> None:
        """A job that takes only what is new first goes on with a run of it that stopped halfway."""
        if not (run.policy.dry or run.policy.rehearse) and (earlier := history.stopped_run(run, plan)):
            run.tell(Message(f"Going on with run {earlier} first, which stopped halfway."))
            if (result := self.resume(earlier, allow=run.policy.allow)).status != "done":
                raise EarlierRunStopped(result)
            if not run.caller.root:
                self._on_run(run)

    def _go_on(self, run: Run) -> Done:
        return self._solve(self._role(run), run.plan)

    def _caller(self, relayed: bool) -> Caller:
        thread = self.conversation.name if self.conversation else None
        return Caller(agent=self.profile, thread=thread, spoken=NOTHING_TYPED if relayed else None)

    def _role(self, run: Run, after: Trace | None = None) -> Role:
        if not run.caller.root:
            self._on_run(run)
        role = Role(run, self.planner, self.memory, self.conversation, after)
        self.executor.amend(run, role.limited(), role.profile.model)
        return role

"""`PlanningAgent`: recall or plan, execute, learn."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from command_agent.core.channel import Channel, Question, confirm
from command_agent.core.definition import Definition
from command_agent.core.errors import AgentError, Declined, Failed, Invalid, Refused
from command_agent.core.events import Listener, Message, Planned, Recalled
from command_agent.core.result import Result
from command_agent.core.task import MAX_REQUEST_LENGTH, Match, Recollection, Task, named_outputs
from command_agent.core.values import Json, as_text
from command_agent.execution.executor import CommandExecutor
from command_agent.execution.preparation import ask_for_inputs, prepare_command
from command_agent.execution.run import Run
from command_agent.planning.planner import PLANNERS, Planner, choose_planner
from command_agent.planning.rounds import adopt, another_plan_may_help, plan_next
from command_agent.registry.registry import CommandRegistry

if TYPE_CHECKING:
    from command_agent.learning.learner import Learner

MAX_ROUNDS = 5


class PlanningAgent:
    """Does what a request asks, and remembers how.

    Args:
        channel: Where questions go. By default, the console.
        planner: "auto", "model", "builtin", "none", or a `Planner` of your own.
        model: A `provider:name` string or a LangChain chat model. By default, `COMMAND_AGENT_MODEL`.
        listeners: Functions that are given every event of every run.
    """

    def __init__(
        self,
        registry: CommandRegistry | None = None,
        channel: Channel | None = None,
        planner: str | Planner = "auto",
        model: Any = None,
        *,
        listeners: Iterable[Listener] = (),
    ) -> None:
        if isinstance(planner, str) and planner not in PLANNERS:
            raise ValueError(f"planner is one of {', '.join(PLANNERS)}, not {planner!r}")
        self.executor = CommandExecutor(registry, channel, model, listeners=listeners)
        self.registry, self.planner = self.executor.registry, planner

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
    ) -> Result:
        """`save` is the learned command's name; None asks the channel, and False learns nothing."""

        def work(run: Run) -> None:
            self._read_request(run)
            if plan is not None:
                run.record.route = "planned"
                adopt(run, Definition.from_dict(plan))
            elif (match := self._recall(run)) and match.sure:
                self._use(run, match)
            else:
                run.record.route, run.record.unfinished = "planned", True
                plan_next(run, self._planner(run), likely=match)
            if isinstance(save, str) and run.record.plan and not run.record.unfinished:
                self._learner(run).check_name(
                    run.record.task, run.record.plan.with_values(run.record.inputs), save
                )
            self._carry_out(run)

        given = dict(inputs or {})
        wanted = [name for name in dict.fromkeys([*named_outputs(request), *outputs]) if name not in given]
        return self.executor.start(
            work, request=request, given=given, wanted=wanted, save=save, allow=allow, dry_run=dry_run
        )

    def run(
        self, name: str, inputs: Json | None = None, *, allow: Collection[str] = (), dry_run: bool = False
    ) -> Result:
        """Run any command by name, with no planning."""

        def work(run: Run) -> None:
            self.executor.prepare_named(run, name)
            self._carry_out(run)

        return self.executor.start(work, given=dict(inputs or {}), save=None, allow=allow, dry_run=dry_run)

    def resume(
        self, id: str, settle: Literal["redo", "skip"] | None = None, *, allow: Collection[str] = ()
    ) -> Result:
        """Go on with a run that stopped. `settle` says what to do about a write whose outcome is unknown."""
        return self.executor.go_on(id, self._carry_out, settle=settle, allow=allow)

    def recall(self, request: str) -> Match | None:
        """The stored command that the request surely means, with its inputs. Nothing is run."""
        task = Task(
            request=request,
            folder=Path.cwd(),
            now=datetime.now().astimezone(),
            outputs=named_outputs(request),
        )
        match = self._recollect(task).match if len(request) <= MAX_REQUEST_LENGTH else None
        return match if match and match.sure else None

    async def ado(self, request: str, *args: Any, **options: Any) -> Result:
        import asyncio

        return await asyncio.to_thread(self.do, request, *args, **options)

    async def arun(self, name: str, *args: Any, **options: Any) -> Result:
        import asyncio

        return await asyncio.to_thread(self.run, name, *args, **options)

    def _carry_out(self, run: Run) -> None:
        """Execute; go back to the planner while it has more to say or a step stops the run; then learn."""
        for _ in range(MAX_ROUNDS):
            try:
                self.executor.execute(run)
            except (Failed, Refused) as stop:
                self._recover(run, stop)
                continue
            if run.dry:
                return
            if not run.record.unfinished:
                self._learn(run)
                return
            plan_next(run, self._planner(run))
        self.executor.execute(run)
        if run.record.unfinished:
            raise Failed(f"The planner had not finished after {MAX_ROUNDS} rounds. Ask for less at a time.")
        self._learn(run)

    def _read_request(self, run: Run) -> None:
        record = run.record
        if not record.request.strip() or len(record.request) > MAX_REQUEST_LENGTH:
            raise Invalid(
                f"A request has 1 to {MAX_REQUEST_LENGTH:,} characters. Pass a long text with --file."
            )
        described = record.task.described.items()
        ask_for_inputs(
            run, {k: {"description": d} for k, d in described if k not in {*record.given, *record.wanted}}
        )

    def _recollect(self, task: Task) -> Recollection:
        from command_agent.recall.recaller import Recaller

        recollection = Recaller(self.registry).recall(task)
        if recollection.match and recollection.match.sure:
            return recollection
        from command_agent.learning.recognize import recognize

        match = recognize(task, self.registry)
        return Recollection(match, f"It spells out the steps of {match.command}.") if match else recollection

    def _recall(self, run: Run) -> Match | None:
        recollection = self._recollect(run.record.task)
        match, run.why = recollection.match, recollection.why
        if match is None or match.sure or run.dry:
            return match
        shown = "\n".join(
            f"{name} = {as_text(value)}" for name, value in run.secrets.abridge(match.inputs).items()
        )
        answer = run.channel.ask(
            Question(f"Did you mean {match.command} with these inputs?", ("yes", "no"), detail=shown)
        )
        if answer == "no":
            self._learner(run).reject(
                replace(run.record.task, request=run.secrets.mask(run.record.request)), match.command
            )
            return None
        return replace(match, sure=answer == "yes")

    def _use(self, run: Run, match: Match) -> None:
        run.record.route = "recalled"
        prepare_command(run, self.registry.require(match.command), match.inputs | run.record.given)
        run.tell(Recalled(match.command, {k: v for k, v in run.record.inputs.items() if v is not None}))
        if run.dry:
            run.tell(Planned(run.plan_document or {}))

    def _planner(self, run: Run) -> Planner:
        if (planner := choose_planner(self.planner, run.model.configured)) is None:
            raise Declined(f"No stored command surely fits, and planning is off. {run.why or ''}".strip())
        return planner

    def _recover(self, run: Run, stop: Failed | Refused) -> None:
        """Let the planner take over from the step that stopped. If it cannot, the run ends as it stopped."""
        record = run.record
        can_think = self.planner not in ("none", "builtin") and (
            self.planner != "auto" or run.model.configured
        )
        if not another_plan_may_help(stop) or not (record.route == "planned" or record.command):
            raise stop
        if not can_think:
            raise Refused(f"{stop} Acting on feedback needs a model.") if isinstance(stop, Refused) else stop
        if isinstance(stop, Failed) and record.command and not record.revised:
            detail = run.secrets.mask(str(stop))
            if not confirm(run.channel, f"Let the planner repair {record.command}?", detail=detail):
                raise stop
        try:
            plan_next(run, self._planner(run), stop=stop)
        except (Declined, Failed, Invalid) as error:
            raise type(stop)(f"{stop} The planner found no other way: {error}") from None

    def _learn(self, run: Run) -> None:
        """The work is done by now, so a fault here is only a warning."""
        record, calls = run.record, list(run.calls.values())
        if record.save is False or record.plan is None:
            return
        name = record.save if isinstance(record.save, str) else None
        try:
            if record.route == "planned":
                plan = record.plan.with_values(record.inputs)
                record.command = self._learner(run).learn(
                    record.task, plan, calls, save=name, secrets=run.secrets, previewed=record.previewed
                )
            elif record.command and record.revised:
                stored = self.registry.require(record.command).parameters
                added = {k: v for k, v in record.inputs.items() if k not in stored}
                repaired = record.plan.with_values(added, "default")
                if not run.secrets.found_in(repaired.to_dict()):
                    self._learner(run).offer_repair(record.command, repaired)
            elif record.command and (
                record.request or any(call.edits for call in calls) or self._hints_changed(run)
            ):
                task = record.task if record.request and not run.secrets.found_in(record.request) else None
                record.command = self._learner(run).after_recall(
                    task, record.command, record.inputs, calls, record.plan, save=name
                )
        except AgentError as error:
            run.tell(Message(f"The run is done, but nothing was learned. {error}", "warning"))

    def _hints_changed(self, run: Run) -> bool:
        stored = self.registry.require(run.record.command or "").definition
        return bool(stored and run.record.plan and stored.steps != run.record.plan.steps)

    def _learner(self, run: Run) -> "Learner":
        from command_agent.learning.learner import Learner

        return Learner(self.registry, run.channel)

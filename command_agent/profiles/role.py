"""The part that an agent plays in one run. Without a profile, it may do anything and is told nothing."""

from command_agent.channels.console import ConsoleChannel
from command_agent.core.definition import walk
from command_agent.core.errors import Declined
from command_agent.execution.run import Run
from command_agent.planning.planner import Planner, choose_planner
from command_agent.profiles.answering import AnsweringPlanner
from command_agent.profiles.briefing import brief, debrief
from command_agent.profiles.conversation import remember, remind
from command_agent.profiles.memory import Memory
from command_agent.profiles.profile import Profile, load_profile


class Role:
    def __init__(self, run: Run, planner: str | Planner, memory: Memory) -> None:
        self._run, self._memory, record = run, memory, run.record
        self._profile = (
            load_profile(run.registry.home, record.agent) if record.agent else Profile(commands=["*"])
        )
        if record.agent:
            record.allowed, record.agents = self._profile.allowed, self._profile.agents
            record.knowledge = self._profile.knowledge
        if self._profile.model:
            run.use_model(self._profile.model)
        choice = self._profile.planner if self._profile.planner and planner == "auto" else planner
        self._choice = ("model" if run.model.configured else "builtin") if choice == "auto" else choice
        if isinstance(run.channel, ConsoleChannel):
            run.channel.limit_feedback(run.id, self._can_use_feedback)

    def begin(self) -> None:
        if self._profile.name:
            brief(self._run, self._profile)
        if self._profile.only_answers:
            self._run.record.save = False
            if isinstance(self._run.channel, ConsoleChannel) and not self._run.dry:
                self._run.channel.hide_steps(self._run.id)
        remind(self._run, self._memory, self._profile)

    def finish(self) -> None:
        if self._run.record.request:
            if self._profile.name:
                debrief(self._run, self._profile)
            remember(self._run, self._memory, self._profile)

    def planner(self) -> Planner:
        if self._profile.only_answers:
            return AnsweringPlanner(self._profile)
        if self._choice == "none":
            raise Declined(
                f"No stored command surely fits, and planning is off. {self._run.why or ''}".strip()
            )
        return choose_planner(self._choice, self._run.registry.home)

    def thinking_planner(self) -> Planner | None:
        """The planner, if it is one that can act on a failure or on feedback."""
        return self.planner() if self._thinks else None

    @property
    def _thinks(self) -> bool:
        return not self._profile.only_answers and self._choice not in ("none", "builtin")

    def _can_use_feedback(self) -> bool:
        record = self._run.record
        plans = [plan for plan in (record.plan, *record.called.values()) if plan]
        fills = any(step.fill for plan in plans for step in walk(plan.steps))
        return fills or (self._thinks and bool(record.route == "planned" or record.command))

"""The agent that a session keeps, with what its runs have left."""

from contextlib import suppress

from command_agent.agent import PlanningAgent
from command_agent.cli.session.edits import as_corrected
from command_agent.core.errors import AgentError, Refused
from command_agent.core.secrets import Secrets
from command_agent.core.task import Trace
from command_agent.core.values import Json
from command_agent.execution.preparation import read_request
from command_agent.execution.run import Run
from command_agent.learning import follow_ups
from command_agent.learning.turns import Turn, Turns
from command_agent.planning.rounds import plan_next
from command_agent.planning.teaching import LessonStopped, TeachingPlanner
from command_agent.profiles.role import Role

_HAS_WRITES = """SELECT 1 FROM runs WHERE id = ?1 AND NOT json_extract(record, '$.undone') AND (
    EXISTS (SELECT 1 FROM changes WHERE run = ?1)
    OR EXISTS (SELECT 1 FROM calls WHERE run = ?1 AND note != ''))"""


class SessionAgent(PlanningAgent):
    """Each run that finishes becomes a turn, whether a request or an `@` command started it."""

    def __init__(self) -> None:
        super().__init__()
        self.turns = Turns()
        self.secrets = Secrets(self.registry.settings)
        self._runs: list[str] = []

    def enter(self, run: Run) -> None:
        """`secrets` are from now on this run's, which include those that earlier results may hold."""
        follow_ups.inherit_secrets(run, self.turns)
        self.secrets = run.secrets
        self._runs.append(run.id)

    def last_started(self) -> str | None:
        """The session's latest run that got as far as its first step."""
        query = "SELECT 1 FROM runs WHERE id = ?"
        with suppress(AgentError):
            return next((id for id in reversed(self._runs) if self.executor.journal.read(query, id)), None)
        return None

    def last_writer(self) -> str | None:
        """The session's latest run that wrote and has not been undone."""
        return next((id for id in reversed(self._runs) if self.executor.journal.read(_HAS_WRITES, id)), None)

    def drop_undone_turns(self) -> None:
        for turn in self.turns.all[:]:
            if turn.wrote and not self.executor.journal.read(_HAS_WRITES, turn.run):
                self.turns.drop(turn.run)

    def _role(self, run: Run) -> Role:
        if run.record.root and isinstance(self.planner, TeachingPlanner):
            return Role(run, "auto", self.memory)
        if not run.record.root:
            self.enter(run)
        return super()._role(run)

    def _do(self, run: Run, plan: Json | None = None, after: Trace | None = None) -> None:
        if plan is not None:
            follow_ups.inherit_previews(run, self.turns.chain())
        if not self._is_lesson(run):
            super()._do(run, plan, after)
            return
        # Whoever teaches a request does not want it recalled.
        role, run.after = self._role(run), after
        role.begin()
        read_request(run)
        plan_next(run, role.planner())
        self._carry_out(run, role)

    def _carry_out(self, run: Run, role: Role) -> None:
        record = run.record
        if record.conversation and record.route == "recalled" and record.save is False and not record.root:
            # A session offers to save nothing new, but a stored command still learns wordings and repairs.
            record.save = None
        if self._is_lesson(run):
            self._carry_out_lesson(run, role)
        else:
            if follow_ups.model_saw_earlier_turns(run):
                follow_ups.inherit_previews(run, self.turns.all)
            super()._carry_out(run, role)
        if follow_ups.makes_a_turn(run):
            self.turns.add(run, as_corrected(Turn.of(run)))

    def _is_lesson(self, run: Run) -> bool:
        return isinstance(self.planner, TeachingPlanner) and not run.record.root

    def _carry_out_lesson(self, run: Run, role: Role) -> None:
        """A no to one step is not a no to the lesson."""
        while True:
            try:
                return super()._carry_out(run, role)
            except LessonStopped:
                raise
            except Refused:
                plan_next(run, role.planner())

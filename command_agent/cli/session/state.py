"""What a session holds, and how it answers a request."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from os import urandom

from command_agent.agent import PlanningAgent
from command_agent.channels.console import ConsoleChannel
from command_agent.channels.terminal import say
from command_agent.cli.output import describe_cost, report
from command_agent.conversation.conversation import Conversation
from command_agent.conversation.repeating import asks_again
from command_agent.core.channel import Channel
from command_agent.core.errors import AgentError
from command_agent.core.events import Message
from command_agent.core.result import Result
from command_agent.core.secrets import Secrets
from command_agent.core.values import Json
from command_agent.execution.run import Run
from command_agent.journal import runs
from command_agent.models.providers import MODEL
from command_agent.planning.planner import Planner
from command_agent.planning.teaching import TeachingPlanner
from command_agent.profiles.profile import load_profile


class Session:
    """Each run that finishes becomes a turn, whether a request or an `@` command started it.

    Attributes:
        declined: The request that `@teach` takes up when it is given none.
        secrets: Those of the latest run, which include any that earlier results may hold.
    """

    def __init__(self, profile: str | None, model: str | None) -> None:
        self.profile, self.model = profile, model
        self.agent = PlanningAgent()
        self.channel = self.agent.executor.channel
        self.agent.registry.warn = lambda text: self.channel.tell(Message(text, "warning"))
        self.secrets = Secrets(self.agent.registry.settings)
        self.knows_save = False
        self._runs: list[str] = []
        self.join()

    @property
    def model_name(self) -> str | None:
        own = load_profile(self.agent.registry.home, self.profile).model if self.profile else None
        return own or self.model or self.agent.registry.settings.get(MODEL)

    def join(self, conversation: str | None = None) -> None:
        """Go on with this conversation, or start a new one."""
        name = conversation or f"{datetime.now():%Y-%m-%d-%H%M}-{urandom(2).hex()}"
        self.conversation = Conversation(self.agent.executor.journal, name)
        self.declined: str | None = None

    def open_agent(
        self,
        channel: Channel | None = None,
        planner: str | Planner = "auto",
        model: str | None = None,
        profile: str | None = None,
    ) -> PlanningAgent:
        """The agent for the next run. An `@` command's options last for that command only."""
        self.channel = channel or ConsoleChannel()
        return self.agent.using(
            self.channel,
            self.conversation,
            planner=planner,
            model=model or self.model,
            profile=profile or self.profile,
            on_run=self.note,
        )

    def note(self, run: Run) -> None:
        self.secrets = run.secrets
        self._runs.append(run.id)

    def last_started(self) -> str | None:
        """The session's latest run that got as far as its first step."""
        with suppress(AgentError):
            journal = self.agent.executor.journal
            return next((id for id in reversed(self._runs) if runs.status_of(journal, id)), None)
        return None

    def last_writer(self) -> str | None:
        """The session's latest run that wrote and has not been undone."""
        journal = self.agent.executor.journal
        return next((id for id in reversed(self._runs) if runs.can_be_undone(journal, id)), None)

    def request(self, line: str) -> None:
        agent, name = self.open_agent(), self.conversation.name
        result = self._present(lambda: agent.do(line, conversation=name, offer_save=False))
        if result.status == "declined":
            self.declined = None if asks_again(line) else line
            how = "@teach" if self.declined else "@teach REQUEST"
            say("To show it the steps yourself: ", (how, "bold cyan"))
        elif result.status == "done" and result.route == "planned" and not self.knows_save:
            self.knows_save = True
            say(('Go on with "that", or keep the job as a command with @save NAME.', "dim"))

    def run(self, name: str, inputs: Json) -> None:
        self._present(lambda: self.open_agent().run(name, inputs))

    def teach(self, request: str) -> None:
        agent = self.open_agent(planner=TeachingPlanner())
        say("Teaching: ", (request, "bold"))
        say(("Each step runs once you have chosen its arguments. Enter takes what is in brackets.", "dim"))
        result = self._present(lambda: agent.do(request, conversation=self.conversation.name))
        if result.status == "done" and len(self.conversation.turns().chain()) > 1:
            say(("This built on earlier results. @save NAME keeps them together as one command.", "dim"))

    def _present(self, work: Callable[[], Result]) -> Result:
        started = time.monotonic()
        result = work()
        error = result.error and result.error.replace("command-agent resume", "@resume")
        if result.status == "interrupted":
            say()
        report(replace(result, error=error), as_json=False)
        if result.run or result.model["calls"]:
            route = f"recalled {result.command}" if result.route == "recalled" else result.route
            parts = [route, f"{time.monotonic() - started:.1f} s", describe_cost(result)]
            say((" · ".join(filter(None, [*parts, result.run and f"run {result.run}"])), "dim"))
        return result

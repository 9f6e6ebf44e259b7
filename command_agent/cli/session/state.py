"""What a session holds, and how it answers a request."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime
from os import urandom

from command_agent.channels.console import ConsoleChannel
from command_agent.channels.terminal import say
from command_agent.cli.output import describe_cost, report
from command_agent.cli.session.again import asks_again, repeat
from command_agent.cli.session.agent import SessionAgent
from command_agent.core.channel import Channel
from command_agent.core.errors import Declined
from command_agent.core.result import Result
from command_agent.core.values import Json
from command_agent.learning.follow_ups import earlier_results
from command_agent.learning.turns import as_job
from command_agent.models.providers import MODEL
from command_agent.planning.planner import Planner, check_choice
from command_agent.planning.teaching import TeachingPlanner
from command_agent.profiles.profile import load_profile


def _new_conversation() -> str:
    return f"{datetime.now():%Y-%m-%d-%H%M}-{urandom(2).hex()}"


@dataclass
class Session:
    """`declined` is the request that `@teach` takes up when it is given none."""

    profile: str | None
    model: str | None
    agent: SessionAgent = field(default_factory=SessionAgent)
    conversation: str = field(default_factory=_new_conversation)
    declined: str | None = None
    knows_save: bool = False

    @property
    def model_name(self) -> str | None:
        own = load_profile(self.agent.registry.home, self.profile).model if self.profile else None
        return own or self.model or self.agent.registry.settings.get(MODEL)

    def open_agent(
        self,
        channel: Channel | None = None,
        planner: str | Planner = "auto",
        model: str | None = None,
        profile: str | None = None,
    ) -> SessionAgent:
        """The one agent, set up for the next run. An `@` command's options last for that command only."""
        agent, executor = self.agent, self.agent.executor
        executor.channel, executor.model = channel or ConsoleChannel(), model or self.model
        agent.planner, agent.profile = check_choice(planner), profile or self.profile
        return agent

    def start_afresh(self) -> None:
        self.agent.turns.all.clear()
        self.conversation, self.declined = _new_conversation(), None

    def request(self, line: str) -> None:
        result = self._present(lambda: self._again(line) or self._do(line))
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
        after = earlier_results(agent.turns, everything=True)
        result = self._present(lambda: agent.do(request, conversation=self.conversation, after=after))
        if result.status == "done" and len(agent.turns.chain()) > 1:
            say(("This built on earlier results. @save NAME keeps them together as one command.", "dim"))

    def _do(self, line: str) -> Result:
        after = earlier_results(self.agent.turns, everything=bool(self.model_name))
        return self.open_agent().do(line, save=False, conversation=self.conversation, after=after)

    def _again(self, line: str) -> Result | None:
        """None leaves the line to recall and the planner."""
        if not asks_again(line):
            return None
        agent = self.open_agent()
        try:
            if not (chain := agent.turns.chain()):
                raise Declined("There is no job to repeat yet.")
            job = repeat(line, as_job(chain), agent.registry)
        except Declined as error:
            return None if self.model_name or agent.recall(line) else Result("declined", error=str(error))
        say("Again: ", (agent.secrets.mask(job.request), "bold"))
        return agent.do(job.request, job.inputs, job.plan, save=False, conversation=self.conversation)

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

"""What one run takes from its agent: the profile, the planner and the conversation."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from command_agent.channels.console import ConsoleChannel
from command_agent.conversation import first_run
from command_agent.conversation.memory import Address, Memory, redacted_transcript, transcript
from command_agent.core.errors import Declined
from command_agent.core.task import Trace
from command_agent.core.values import Json, as_text
from command_agent.execution.run import Done, Run
from command_agent.journal.record import Record
from command_agent.learning import lessons
from command_agent.planning.planner import Planner, choose_planner, is_person
from command_agent.profiles.briefing import briefed_task, checked_outputs
from command_agent.profiles.profile import Profile, load_profile

if TYPE_CHECKING:
    from command_agent.conversation.conversation import Conversation
    from command_agent.planning.rounds import Rounds


class Role:
    """Applies an agent's profile and conversation to a run. It returns changes, and makes none itself.

    Without a profile, an agent may run any command and gets no instructions.
    """

    def __init__(
        self,
        run: Run,
        planner: str | Planner,
        memory: Memory,
        conversation: "Conversation | None",
        after: Trace | None,
    ) -> None:
        self.run, self._memory, self._after, caller = run, memory, after, run.caller
        self.profile = (
            load_profile(run.registry.home, caller.agent) if caller.agent else Profile(commands=["*"])
        )
        if caller.root and is_person(planner):
            planner = "auto"  # The person teaches their own request, not those that it hands on.
        choice = self.profile.planner if self.profile.planner and planner == "auto" else planner
        self._has_model = bool(self.profile.model) or run.model.configured
        self._choice = ("model" if self._has_model else "builtin") if choice == "auto" else choice
        self.plans_with_a_model = self._choice == "model" and not self.profile.only_answers
        self.is_teaching = is_person(self._choice)
        if caller.thread and (conversation is None or conversation.name != caller.thread):
            from command_agent.conversation.conversation import Conversation

            conversation = Conversation(run.journal, caller.thread)
        self._conversation = None if caller.root else conversation
        self._turns = self._conversation.enter(run) if self._conversation else None

    def limited(self) -> Record:
        """The run's record, held to what the profile allows."""
        record, profile = self.run.record, self.profile
        replans = not profile.only_answers and self._choice not in ("none", "builtin")
        policy, task = replace(record.policy, replans=replans), record.task
        if record.caller.agent:
            policy = replace(policy, agents=profile.agents, knowledge=profile.knowledge)
            task = replace(task, allowed=tuple(profile.allowed))
        return replace(
            record, task=task, policy=replace(policy, save=False) if profile.only_answers else policy
        )

    def repeated_job(self) -> tuple[Record, Json] | None:
        """For "same for april.csv": the record of the last job with the new values, and its plan."""
        if self._conversation is None or self._turns is None or self.is_teaching:
            return None
        return self._conversation.repeat(self.run, self._turns, has_model=self._has_model)

    def briefed(self) -> Record:
        """The run's record, with the profile's instructions and the conversation so far.

        Earlier answers may quote files and pages, so whoever plans is told only their shape.
        """
        run, profile = self.run, self.profile
        task, caller, plan = briefed_task(run, profile) if profile.name else run.task, run.caller, run.plan
        if profile.only_answers and isinstance(run.channel, ConsoleChannel) and not run.policy.dry:
            run.channel.hide_steps(run.id)
        if caller.conversation is None and profile.memory is not None and not caller.depth:
            caller = replace(caller, conversation=run.id)
        if caller.conversation is not None:
            address = Address(caller.user, caller.conversation, caller.agent or "")
            messages = self._memory.messages(address, profile.memory)
            told = transcript(messages) if profile.only_answers else redacted_transcript(messages)
            task = replace(task, instructions=f"{task.instructions}\n{told}".strip())
            caller = replace(caller, follow_up=bool(messages))
            if profile.only_answers:
                answers = [message["text"] for message in messages if message["role"] == "agent"]
                plan = replace(plan, previewed=[*plan.previewed, *answers])
        return replace(run.record, task=task, caller=caller, plan=plan)

    @cached_property
    def rounds(self) -> "Rounds":
        """The run's planning rounds. With no model, "that" reaches only the results of the current job."""
        from command_agent.planning.rounds import Earlier, Rounds

        earlier, turns = Earlier(self._after) if self._after else None, self._turns
        if earlier is None and turns is not None:
            earlier = turns.as_earlier(only_chain=not (self._has_model or self.is_teaching))
        return Rounds(self.run, self._planner, earlier)

    def finish(self, done: Done) -> Done:
        """The outcome with its outputs as the profile shapes them, remembered in the conversation."""
        run, caller = self.run, self.run.caller
        if run.task.request and self.profile.name:
            done = replace(done, outputs=checked_outputs(run, self.profile, done.outputs))
        if run.task.request and caller.conversation is not None:
            from command_agent.planning.model.shapes import shape

            outputs = run.secrets.abridge(done.outputs, 4_000)
            request, form = run.secrets.mask([run.task.request, shape(done.outputs)])
            address = Address(caller.user, caller.conversation, caller.agent or "")
            answer = as_text(outputs.get("answer", outputs))
            self._memory.add(address, request, answer, self.profile.memory, shape=form)
        if self._conversation and run.plan.steps:
            self._conversation.add(run, done.trace)
        return done

    def learn(self, done: Done) -> Done:
        """The outcome with its saved command. A follow-up is saved with the turns that it builds on."""
        run = self.run
        if self._conversation and run.plan.earlier and isinstance(run.policy.save, str):
            with lessons.faults_as_warnings(run, run.channel):
                return replace(
                    done, command=self._conversation.save(run.registry, run.channel, run.policy.save)
                )
        return replace(done, command=first_run.learn(run, run.channel))

    def _planner(self) -> Planner:
        if self.profile.only_answers:
            from command_agent.profiles.answering import AnsweringPlanner

            return AnsweringPlanner(self.profile)
        if self._choice == "none":
            why = self.run.plan.why or ""
            raise Declined(f"No stored command surely fits, and planning is off. {why}".strip())
        return choose_planner(self._choice, self.run.registry.home)

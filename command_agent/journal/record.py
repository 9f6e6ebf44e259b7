"""What a run writes down about itself, so that another process can go on with it."""

from collections.abc import Mapping
from dataclasses import field, fields
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from command_agent.core.command import Command
from command_agent.core.definition import Definition, Step
from command_agent.core.frozen import frozen
from command_agent.core.result import Route
from command_agent.core.task import Match, Task
from command_agent.core.values import Json

NOTHING_TYPED: Json = {"request": "", "inputs": {}}

# Marks a field that holds for one process only. A resumed run is given it again, or does without.
_UNSTORED = {"stored": False}


@frozen(kw_only=True)
class Caller:
    """Who asked for a run, and as part of what.

    Attributes:
        agent: The profile that the run acts as.
        conversation: The name under which the request and its answer are remembered.
        thread: The conversation whose results the run may build on, and to which it adds its own.
        follow_up: Earlier turns of a conversation are among its instructions.
        root: For a run that an agent was handed, the run that the user started.
        depth: How many hand-offs lie between the two.
        spoken: What the user typed, when the request and inputs of this run are not theirs.
        unattended: Nobody was there when it started.
        remote: It is a row on a worker, whose batch keeps its own account of the row's writes.
    """

    agent: str | None = None
    user: str = ""
    conversation: str | None = None
    thread: str | None = None
    follow_up: bool = False
    root: str | None = None
    depth: int = 0
    spoken: Json | None = None
    unattended: bool = False
    remote: bool = False


@frozen(kw_only=True)
class Policy:
    """What a run may do.

    Attributes:
        save: The name for what it learns. None asks, and False learns nothing.
        offer_save: False asks about no new command, while a stored one still learns wordings and repairs.
        agents: The agents that it may hand a request to; None allows all.
        knowledge: The folders that the agent's profile names, which count as typed.
        allow: The commands that `--allow` approves.
        dry: Plan and check, and run no step.
        rehearse: Make the reads and list the writes. Nothing is journaled.
        replans: Its planner can act on feedback and failures.
        answering: The id of the stored prompt that the channel has an answer to.
        for_batch: Its batch is the one that goes on with it.
    """

    save: str | bool | None = False
    offer_save: bool = True
    agents: list[str] | None = None
    knowledge: list[str] = field(default_factory=list)
    allow: tuple[str, ...] = field(default=(), metadata=_UNSTORED)
    dry: bool = field(default=False, metadata=_UNSTORED)
    rehearse: bool = field(default=False, metadata=_UNSTORED)
    replans: bool = field(default=False, metadata=_UNSTORED)
    answering: str | None = field(default=None, metadata=_UNSTORED)
    for_batch: bool = field(default=False, metadata=_UNSTORED)


@frozen(kw_only=True)
class Plan:
    """The steps that a run is to take, with their inputs and where they came from.

    Attributes:
        definition: None until a planner has answered.
        inputs: Converted and completed.
        command: The stored command that the steps are, or began as.
        called: The stored commands that the steps call, as they were when the plan was checked.
        earlier: The variables of earlier runs that the steps read.
        unfinished: The planner must be asked again once these steps have run.
        rounds: How often a planner other than a person has been asked.
        made: By digest, the address of each write of the planner's earlier rounds.
        unforeseen: The steps that it has added since its first plan. They may repeat none of those writes.
        revised: The planner changed a stored command's steps.
        hinted: Feedback changed a `fill`'s hint.
        previewed: Content that a planner has seen, which is untrusted.
        relayed: Another program wrote the steps, so they are untrusted.
        declared: The planner named every input, so the learner adds none.
        lesson: What recall's match teaches if the run succeeds.
        why: Why recall matched or did not.
        likely: A stored command that recall was not sure of.
        commands: Every command that the steps can reach, by name.
    """

    definition: Definition | None = None
    inputs: Json = field(default_factory=dict)
    route: Route | None = None
    command: str | None = None
    called: dict[str, Definition] = field(default_factory=dict)
    earlier: Json = field(default_factory=dict)
    unfinished: bool = False
    rounds: int = 0
    made: dict[str, str] = field(default_factory=dict)
    unforeseen: list[str] = field(default_factory=list)
    revised: bool = False
    hinted: bool = False
    declared: bool = False
    previewed: list[str] = field(default_factory=list)
    relayed: bool = False
    lesson: Json = field(default_factory=dict)
    why: str | None = field(default=None, metadata=_UNSTORED)
    likely: Match | None = field(default=None, metadata=_UNSTORED)
    commands: Mapping[str, Command] = field(default_factory=dict, metadata=_UNSTORED)

    @property
    def steps(self) -> tuple[Step, ...]:
        return self.definition.steps if self.definition else ()

    @property
    def definitions(self) -> list[Definition]:
        """Its own, and those of the stored commands that it calls."""
        return [*filter(None, [self.definition]), *self.called.values()]

    @property
    def values(self) -> Json:
        """The inputs that have a value."""
        return {name: value for name, value in self.inputs.items() if value is not None}

    @cached_property
    def document(self) -> Json | None:
        """The steps with their inputs' values, as `--plan` accepts them."""
        return self.definition.with_values(self.inputs).to_dict() if self.definition else None

    @property
    def can_be_revised(self) -> bool:
        """A single command that was run by name has no steps for a planner to change."""
        return self.route == "planned" or self.command is not None


@frozen(kw_only=True)
class Record:
    """A run's state, apart from its calls. It is stored as one flat object."""

    task: Task
    caller: Caller = field(default_factory=Caller)
    policy: Policy = field(default_factory=Policy)
    plan: Plan = field(default_factory=Plan)

    @classmethod
    def from_dict(cls, document: Json) -> "Record":
        task = Task(
            request=document["request"],
            folder=Path(document["folder"]),
            now=datetime.fromisoformat(document["started"]),
            inputs=document["given"],
            outputs=tuple(document["wanted"]),
            instructions=document["instructions"],
            allowed=None if document["allowed"] is None else tuple(document["allowed"]),
        )
        document = document | {
            "definition": document["plan"] and Definition.from_dict(document["plan"]),
            "called": {name: Definition.from_dict(stored) for name, stored in document["called"].items()},
        }
        caller, policy, plan = (
            kind(**{name: document[name] for name in _stored(kind) if name in document})
            for kind in (Caller, Policy, Plan)
        )
        return cls(task=task, caller=caller, policy=policy, plan=plan)  # type: ignore[arg-type]

    def to_dict(self) -> Json:
        task, parts = self.task, (self.caller, self.policy, self.plan)
        document = {name: getattr(part, name) for part in parts for name in _stored(part)}
        definition = document.pop("definition")
        return document | {
            "request": task.request,
            "folder": str(task.folder),
            "started": task.now.isoformat(),
            "given": task.inputs,
            "wanted": list(task.outputs),
            "instructions": task.instructions,
            "allowed": None if task.allowed is None else list(task.allowed),
            "plan": definition and definition.to_dict(),
            "called": {name: stored.to_dict() for name, stored in self.plan.called.items()},
            "undone": False,
        }

    @property
    def typed(self) -> Json:
        """The user's own words: `request` and `inputs`."""
        return self.caller.spoken or {"request": self.task.request, "inputs": self.task.inputs}

    @property
    def untrusted(self) -> bool:
        """Whether text from a file, a page or another agent may have shaped the plan."""
        return bool(self.plan.previewed or self.plan.relayed or self.caller.root)


def _stored(part: Any) -> list[str]:
    return [each.name for each in fields(part) if each.metadata.get("stored", True)]

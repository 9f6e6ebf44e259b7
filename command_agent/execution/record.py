"""What a run writes down about itself, so that another process can go on with it."""

import json
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

from command_agent.core.definition import Definition
from command_agent.core.errors import Invalid
from command_agent.core.result import Result, Route
from command_agent.core.task import Task
from command_agent.core.values import Json
from command_agent.execution.journal import Journal
from command_agent.execution.unsure import what_to_check

NOTHING_SPOKEN: Json = {"request": "", "inputs": {}}


@dataclass(kw_only=True)
class Record:
    """A run's state, apart from its calls.

    Attributes:
        given: The inputs that came from the user, which `inputs` has converted and completed.
        wanted: The outputs that the request names.
        called: The stored commands that the plan calls, as they were when it was checked.
        unfinished: The planner must be asked once the plan, if there is one yet, has run.
        rounds: How often the planner has been asked.
        made: By digest, the address of each write of the planner's earlier rounds.
        unforeseen: The steps that it has added since its first plan. They may repeat none of those.
        revised: The planner changed a stored command's steps in this run.
        hinted: Feedback changed a `fill`'s hint.
        knowledge: The folders that the agent's profile names, which count as typed.
        earlier: The variables of an earlier run that the plan reads.
        follow_up: Earlier turns of a conversation are among its instructions.
        agents: The agents that this run may hand a request to; None allows all.
        root: For a run that an agent was handed, the run that the user started.
        spoken: What the user typed, when the request and inputs of this run are not theirs.
    """

    folder: str
    started: str
    request: str = ""
    given: Json = field(default_factory=dict)
    wanted: list[str] = field(default_factory=list)
    save: str | bool | None = False
    instructions: str = ""
    allowed: list[str] | None = None
    route: Route | None = None
    command: str | None = None
    inputs: Json = field(default_factory=dict)
    plan: Definition | None = None
    called: dict[str, Definition] = field(default_factory=dict)
    unfinished: bool = False
    rounds: int = 0
    made: dict[str, str] = field(default_factory=dict)
    unforeseen: list[str] = field(default_factory=list)
    revised: bool = False
    hinted: bool = False
    earlier: Json = field(default_factory=dict)
    agent: str | None = None
    agents: list[str] | None = None
    knowledge: list[str] = field(default_factory=list)
    conversation: str | None = None
    follow_up: bool = False
    user: str = ""
    root: str | None = None
    depth: int = 0
    spoken: Json | None = None
    previewed: list[str] = field(default_factory=list)
    undone: bool = False

    @classmethod
    def from_dict(cls, document: Json) -> "Record":
        plan = document["plan"] and Definition.from_dict(document["plan"])
        called = {name: Definition.from_dict(stored) for name, stored in document["called"].items()}
        return replace(cls(**document), plan=plan, called=called)

    def to_dict(self) -> Json:
        called = {name: stored.to_dict() for name, stored in self.called.items()}
        return vars(self) | {"plan": self.plan and self.plan.to_dict(), "called": called}

    @property
    def typed(self) -> Json:
        """The user's own words: `request` and `inputs`."""
        return self.spoken or {"request": self.request, "inputs": self.given}

    @property
    def untrusted(self) -> bool:
        """Whether text from a file, a page or another agent may have shaped the plan."""
        return bool(self.previewed or self.root)

    @property
    def task(self) -> Task:
        return Task(
            request=self.request or (self.plan.description or self.plan.name if self.plan else ""),
            folder=Path(self.folder),
            now=datetime.fromisoformat(self.started),
            inputs=self.given,
            outputs=tuple(self.wanted),
            instructions=self.instructions,
            allowed=None if self.allowed is None else tuple(self.allowed),
        )


def find_run(journal: Journal, prefix: str) -> str:
    """The id of the one run that starts with `prefix`; "last" is the newest."""
    if prefix == "last":
        found = journal.read(
            "SELECT id FROM runs WHERE json_extract(record, '$.root') IS NULL ORDER BY rowid DESC LIMIT 1"
        )
    else:
        found = journal.read(
            "SELECT id FROM runs WHERE id >= ?1 AND id < ?1 || 'z' AND ?1 != '' LIMIT 2", prefix
        )
    if len(found) != 1:
        fault = "Several runs start with" if found else "There is no run"
        raise Invalid(f"{fault} {prefix!r}. `command-agent runs` lists them.")
    return str(found[0][0])


def results(
    journal: Journal, run: str | None = None, limit: int = -1, *, handed: bool = False
) -> list[Result]:
    """Recorded results, newest first. One whose process died is `interrupted`, or `unsure` if in a write.

    `handed` includes the runs that are part of another.
    """
    which = "id = ?2" if run else "true" if handed else "json_extract(record, '$.root') IS NULL"
    query = f"SELECT result FROM runs WHERE {which} ORDER BY rowid DESC LIMIT ?1"
    found = [Result(**json.loads(text)) for (text,) in journal.read(query, limit, *([run] if run else []))]
    return [_after_death(journal, result) if result.status == "running" else result for result in found]


def _after_death(journal: Journal, result: Result) -> Result:
    if journal.is_alive(result.run or ""):
        return result
    # It may have ended between the two looks.
    for (text,) in journal.read("SELECT result FROM runs WHERE id = ? AND status != 'running'", result.run):
        return Result(**json.loads(text))
    check = what_to_check(journal, result.run or "")
    result.status = "unsure" if check else "interrupted"
    result.error = with_remedy(f"The process died. {check}".strip(), result)
    return result


def with_remedy(message: str, result: Result) -> str:
    """The message, followed by what to type next."""
    resume = f"command-agent resume {result.run}"
    remedies = {
        "unsure": f"If it did not happen: {resume} --redo\nIf it did: {resume} --skip",
        "waiting": f"To go on: {resume}",
        "interrupted": f"To go on: {resume}",
        "failed": f"To try that step again: {resume}",
    }
    return f"{message}\n{remedies[result.status]}" if result.run and result.status in remedies else message

"""Asking a language model for a plan until it gives a valid one, declines, or runs out of calls."""

import json
from contextlib import suppress
from dataclasses import dataclass, field, replace

from command_agent.core.channel import Question
from command_agent.core.context import ChatMessage, Context
from command_agent.core.definition import Definition, walk
from command_agent.core.errors import Declined, Failed, Invalid, ModelFailed
from command_agent.core.task import Draft, Task
from command_agent.core.values import Json, as_text, leaves
from command_agent.execution.replies.shapes import ReplyShapes
from command_agent.models.access import max_planning_calls
from command_agent.planning.model.briefing import opening
from command_agent.planning.model.catalog import Catalog
from command_agent.planning.model.checks import checked_plan, doubts
from command_agent.planning.model.contents import (
    PREVIEW_CHARACTERS,
    preview,
    without_contents,
    without_guarded_files,
)
from command_agent.planning.model.prompts import prompt
from command_agent.planning.model.reply import SCHEMA, read_reply
from command_agent.planning.model.shapes import quoted
from command_agent.planning.model.signatures import clip
from command_agent.plans.walking import variables_used
from command_agent.registry.registry import CommandRegistry

# A model that has sent this many unusable replies in a row will not send a better one.
MAX_INVALID_REPLIES = 5

# The failures of these commands are in our own words, apart from what they put in quotes.
_OWN_WORDS = ("file.", "text.", "table.", "math.", "date.")
_REMEMBERED_RUNS = 100


class ModelPlanner:
    """Plans with the run's language model, which sees commands and shapes but no contents."""

    def plan(self, task: Task, registry: CommandRegistry, context: Context) -> Draft:
        return _Dialogue(task, registry, context).draft()


def planning_brief(
    task: Task, registry: CommandRegistry, find: str = "", shapes: ReplyShapes | None = None
) -> str:
    """All that a model elsewhere needs to write a plan, as one text. `find` names more commands to show."""
    shapes, found = shapes or ReplyShapes({}), list[str]()
    if find:
        Catalog(task, registry, shapes, found).find(find)
    catalog = Catalog(task, registry, shapes, found)
    request = without_guarded_files(registry.read(task), registry.settings)
    (_, rules), (_, facts) = opening(request, catalog, registry.settings)
    return "\n\n".join([rules, prompt("elsewhere", schema=quoted(SCHEMA)), facts])


def plan_from_reply(reply: str | Json, task: Task, registry: CommandRegistry) -> Draft:
    """The checked plan in a reply to `planning_brief`. `Invalid` lists all its faults."""
    read = read_reply(reply if isinstance(reply, str) else json.dumps(reply))
    if read["action"] != "plan":
        raise Invalid(f"Only a whole plan can be run, with the action `plan`, not `{read['action']}`.")
    return Draft(checked_plan(read, task, registry), declared=True)


@dataclass
class _RunState:
    """What the model has learned in a run's earlier rounds, each of which is a new conversation.

    Attributes:
        declared: The inputs of its plans.
        wanted: What it asked to preview once its partial plan had run.
    """

    found: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    declared: Json = field(default_factory=dict)
    wanted: str = ""

    @classmethod
    def of(cls, task: Task, context: Context) -> "_RunState":
        runs, key = context.storage("model planner", lasting=False), f"{task.now.isoformat()} {task.request}"
        if not (task.done or task.remaining) or key not in runs:
            runs[key] = cls()
        state: _RunState = runs[key]
        for old in list(runs)[:-_REMEMBERED_RUNS]:
            runs.pop(old, None)
        return state


class _Dialogue:
    """One round's exchange with the model, until it gives a plan."""

    def __init__(self, task: Task, registry: CommandRegistry, context: Context) -> None:
        self.task, self.registry, self.context = task, registry, context
        self.request, self.shapes = registry.read(task), ReplyShapes.of(context)
        self.state = _RunState.of(task, context)
        self.catalog = Catalog(task, registry, self.shapes, self.state.found)
        self.previewed: list[str] = []
        self.doubted: set[str] = set()

    def draft(self) -> Draft:
        self._preview_wanted()
        settings = self.context.settings
        declared = [prompt("declared", inputs=quoted(self.state.declared))] if self.state.declared else []
        notes = [*declared, *self.state.notes]
        turns: list[ChatMessage] = opening(self.request, self.catalog, settings, self._setback(), notes)
        fault, invalid, calls = "it kept asking for more", 0, 0
        while calls < max_planning_calls(settings) and invalid < MAX_INVALID_REPLIES:
            text, calls = self.context.model.converse(turns, SCHEMA), calls + 1
            try:
                reply = read_reply(text)
                if reply["action"] in ("plan", "partial"):
                    return self._accept(reply)
                response, invalid = self._respond(reply["action"], reply["message"]), 0
            except (Invalid, Failed) as error:
                fault, invalid = str(error).rstrip("."), invalid + 1
                response = prompt("invalid", reason=f"{fault}.")
            turns += [("assistant", text), ("user", response)]
        raise ModelFailed(
            f"The model gave no valid plan in {calls} calls ({clip(fault, 200)}). "
            "Spell out the steps, or use a more capable model."
        )

    def _accept(self, reply: Json) -> Draft:
        """The checked plan. Each doubt is sent back once; the model may insist, as a tool can vary."""

        def new_doubts(plan: Definition) -> list[str]:
            new = [
                doubt
                for doubt in doubts(plan, self.task, self.registry, self.shapes)
                if doubt not in self.doubted
            ]
            self.doubted.update(new)
            return new

        # An input that it declared itself, and that no step has used, may be declared anew.
        unused = self.state.declared.keys() - variables_used(self.task.done)
        anew = unused.intersection(entry["name"] for entry in reply["inputs"])
        variables = {name: value for name, value in self.task.variables.items() if name not in anew}
        plan = checked_plan(reply, replace(self.task, variables=variables), self.registry, new_doubts)
        self.state.declared.update(plan.inputs)
        unfinished = reply["action"] == "partial"
        self.state.wanted = reply["message"] if unfinished else ""
        return Draft(plan, unfinished, tuple(self.previewed), declared=True)

    def _respond(self, action: str, message: str) -> str:
        if action == "decline":
            raise Declined(clip(message, 600) or "The model found no commands that do all of this.")
        if action == "find":
            found = self.catalog.find(message)
            return prompt("found", commands=found) if found else prompt("none_found")
        if action == "preview":
            return "\n".join(self._preview(name) for name in _names(message))
        question = clip(message, 600)
        answer = prompt("answer", answer=self.context.ask(Question(question)))
        self.state.notes.append(f"{question} {answer}")
        return answer

    def _preview(self, name: str) -> str:
        start = preview(name, self.request, self.context.settings)
        content = as_text(start)[:PREVIEW_CHARACTERS]
        # Values only: a column's name is a shape, and can still be learned.
        self.previewed += [as_text(leaf) for leaf in leaves(start) if leaf not in (None, "")] or [content]
        self.state.notes.append(note := prompt("preview", name=name, content=content))
        return note

    def _preview_wanted(self) -> None:
        """Preview the variables named in the last partial plan's message, which may be only a remark."""
        for name in _names(self.state.wanted):
            if name.partition(":")[0].partition(".")[0] in self.task.variables:
                with suppress(Invalid, Failed):
                    self._preview(name)
        self.state.wanted = ""

    def _setback(self) -> str:
        users_words = self.task.feedback
        failure = (self.task.setback or "").removeprefix(users_words).strip()
        if not failure:
            return users_words
        message = without_contents(failure, self.request, self.registry)
        stopped = list(walk(self.task.remaining[:1]))
        if any(step.expect or (step.run and not step.run.startswith(_OWN_WORDS)) for step in stopped):
            self.previewed.append(message)
        shown = message if message == failure else prompt("withheld", message=message)
        return f"{users_words} {shown}".strip()


def _names(message: str) -> list[str]:
    return [name.strip() for name in message.replace("\n", ";").split(";") if name.strip()][:5]

"""Asking a language model for a plan until it gives a valid one, declines, or runs out of calls."""

from command_agent.core.channel import Question
from command_agent.core.context import Context, Turn
from command_agent.core.definition import Definition, walk
from command_agent.core.errors import Declined, Failed, Invalid, ModelFailed
from command_agent.core.task import Draft, Task
from command_agent.core.values import Json, as_text, leaves
from command_agent.execution.check import check_plan
from command_agent.models.access import MAX_PLANNING_CALLS
from command_agent.planning.model.briefing import brief
from command_agent.planning.model.contents import PREVIEW_CHARACTERS, preview, without_contents
from command_agent.planning.model.prompts import prompt
from command_agent.planning.model.reply import SCHEMA, as_plan, read_reply
from command_agent.planning.model.shortlist import Shortlist
from command_agent.planning.model.signatures import clip
from command_agent.registry.registry import CommandRegistry

MAX_STEPS = 50

# The failures of these commands are in our own words, apart from what they put in quotes.
_OWN_WORDS = ("file.", "text.", "table.", "math.", "date.")


class ModelPlanner:
    """Plans with the run's language model, which sees commands and shapes but no contents."""

    def plan(self, task: Task, registry: CommandRegistry, context: Context) -> Draft:
        return _Conversation(task, registry, context).draft()


class _Conversation:
    def __init__(self, task: Task, registry: CommandRegistry, context: Context) -> None:
        self.task, self.registry, self.context = task, registry, context
        self.request = registry.read(task)
        self.shortlist = Shortlist(task, registry)
        self.previewed: list[str] = []

    def draft(self) -> Draft:
        turns: list[Turn] = brief(self.request, self.shortlist, self.context.settings, self._setback())
        fault = "it kept asking for more"
        for _ in range(MAX_PLANNING_CALLS):
            text = self.context.model.converse(turns, SCHEMA)
            try:
                reply = read_reply(text)
                if reply["action"] in ("plan", "partial"):
                    return Draft(self._checked(reply), reply["action"] == "partial", tuple(self.previewed))
                response = self._respond(reply["action"], reply["message"])
            except (Invalid, Failed) as error:
                fault = clip(str(error), 600).rstrip(".")
                response = prompt("invalid", reason=f"{fault}.")
            turns += [("assistant", text), ("user", response)]
        raise ModelFailed(
            f"The model gave no valid plan in {MAX_PLANNING_CALLS} calls ({clip(fault, 200)}). "
            "Spell out the steps, or use a more capable model."
        )

    def _respond(self, action: str, message: str) -> str:
        if action == "decline":
            raise Declined(clip(message, 600) or "The model found no commands that do all of this.")
        if action == "ask":
            return prompt("answer", answer=self.context.ask(Question(clip(message, 600))))
        if action == "find":
            found = self.shortlist.find(message)
            return prompt("found", commands=found) if found else prompt("none_found")
        start = preview(message, self.request, self.context.settings)
        content = as_text(start)[:PREVIEW_CHARACTERS]
        # Values only: a column's name is a shape, and can still be learned.
        self.previewed += [as_text(leaf) for leaf in leaves(start) if leaf not in (None, "")] or [content]
        return prompt("preview", name=message, content=content)

    def _checked(self, reply: Json) -> Definition:
        task, given = self.task, self.task.inputs | self.task.variables
        plan, finished = as_plan(reply, task), reply["action"] == "plan"
        if not plan.steps and not (task.done and finished):
            raise Invalid("it has no steps. If no command can do this, decline")
        if len(list(walk((*task.done, *plan.steps)))) > MAX_STEPS:
            raise Invalid(f"a plan has at most {MAX_STEPS} steps. Use for_each for what repeats")
        if taken := [step.id for step in plan.steps if step.id in {done.id for done in task.done}]:
            raise Invalid(f"a step {taken[0]!r} has run already. Give only new steps, with new ids")
        if taken := [step.id for step in plan.steps if step.id in given]:
            raise Invalid(f"the id {taken[0]!r} is a variable already")
        if finished and (missing := [name for name in task.outputs if name not in plan.outputs]):
            raise Invalid(f"these outputs are missing: {', '.join(missing)}")
        check_plan(plan, self.registry, known=given, allowed=task.allowed)
        return plan

    def _setback(self) -> str:
        users_words = self.task.feedback
        failure = (self.task.setback or "").removeprefix(users_words).strip()
        if not failure:
            return users_words
        message = without_contents(failure, self.request)
        if not all(step.run.startswith(_OWN_WORDS) for step in walk(self.task.remaining[:1]) if step.run):
            self.previewed.append(message)
        shown = message if message == failure else prompt("withheld", message=message)
        return f"{users_words} {shown}".strip()

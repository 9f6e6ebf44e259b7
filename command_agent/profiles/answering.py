"""The planner of an agent that has no commands to choose from, so it needs no model to plan."""

from dataclasses import dataclass

from command_agent.core.context import Context
from command_agent.core.definition import Definition, Step
from command_agent.core.errors import Declined
from command_agent.core.expressions import as_template, literal
from command_agent.core.task import Draft, Task
from command_agent.core.values import Json
from command_agent.profiles.profile import Profile
from command_agent.registry.registry import CommandRegistry

_CITE = (
    "Answer only from the passages in the text. After each claim, cite its source in square brackets. "
    "If the passages do not hold the answer, say so."
)


@dataclass
class AnsweringPlanner:
    """Search the agent's knowledge, then have a model answer. With no model, give the passages."""

    profile: Profile

    def plan(self, task: Task, registry: CommandRegistry, context: Context) -> Draft:
        passages_suffice = self.profile.knowledge and not task.outputs
        if task.setback or not (context.model.configured or passages_suffice):
            raise Declined(
                task.setback or f"{self.profile.name} needs a model. Set COMMAND_AGENT_MODEL and its key."
            )
        searches = [
            Step(
                id=f"passages_{n}",
                run="knowledge.search",
                arguments=literal({"folder": folder, "query": task.request}),
            )
            for n, folder in enumerate(self.profile.knowledge, 1)
        ]
        passages = " + ".join(f"{search.id}.rows" for search in searches)
        if not context.model.configured:
            return Draft(Definition(steps=tuple(searches), outputs={"passages": as_template(passages)}))
        text: Json = {name: as_template(name) for name in task.inputs}
        text |= {"passages": as_template(passages)} if searches else {}
        # An input, since it holds earlier answers and a session shows a later planner these steps.
        inputs = {"agent_brief": {"value": task.instructions}} if task.instructions else {}
        instructions = [
            "{{ agent_brief }}" if inputs else "",
            _CITE if searches else "",
            literal(f"The request: {task.request}"),
        ]
        arguments = {"instructions": "\n\n".join(filter(None, instructions)), "text": text or ""}
        if self.profile.outputs:
            schema = literal(self.profile.output_schema)
            reply = Step(id="agent_reply", run="language.extract", arguments=arguments | {"schema": schema})
            outputs = {
                name: f"{{{{ agent_reply.result.{name} | default(null) }}}}" for name in self.profile.outputs
            }
        else:
            reply = Step(id="agent_reply", run="language.write", arguments=arguments)
            outputs = dict.fromkeys(task.outputs or ["answer"], "{{ agent_reply.text }}")
        if searches:
            outputs["sources"] = f"{{{{ ({passages}) | map(attribute='source') | unique }}}}"
        return Draft(Definition(steps=(*searches, reply), inputs=inputs, outputs=outputs))

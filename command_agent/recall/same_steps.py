"""The matcher for a request that the built-in planner reads as a stored command's steps."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

from command_agent.core.definition import Definition, walk
from command_agent.core.errors import AgentError
from command_agent.core.matching import Candidate, Matcher, Search
from command_agent.core.request import Request
from command_agent.core.values import as_text, leaves
from command_agent.plans.comparing import compare
from command_agent.plans.walking import command_of, variables_read, variables_used
from command_agent.registry.registry import CommandRegistry


@dataclass
class SameStepsMatcher(Matcher):
    registry: CommandRegistry

    def propose(self, search: Search) -> Iterator[Candidate]:
        registry, task = self.registry, search.request.task
        # A rewording may share no word with the command, so any stored file is reason enough to look.
        if not (search.shortlist or search.rejected or any((registry.home / "commands").glob("*.yaml"))):
            return
        from command_agent.planning.builtin import BuiltinPlanner

        try:
            draft = BuiltinPlanner().plan(task, registry)
        except AgentError:
            return
        plan = draft.plan.with_values(task.inputs)
        said = _values_used(plan, search.request)
        alike = [] if draft.unfinished else registry.calling({s.run for s in walk(plan.steps) if s.run})
        for index, stored in enumerate(command.definition for command in alike if command.definition):
            for ordered in self._orders(plan):
                found = compare(_with_outputs_of(plan, stored), ordered, said, task.now.date(), registry)
                if found and not found.differences and task.inputs.items() <= found.inputs.items():
                    yield Candidate(
                        stored, how="it spells out the same steps", rank=(index,), values=found.inputs
                    )
                    break

    def _orders(self, plan: Definition) -> Iterator[Definition]:
        """The plan, then with two neighbouring calls of a command exchanged, if their order is no matter."""
        yield plan
        for index, (one, other) in enumerate(pairwise(plan.steps)):
            before, after = plan.steps[:index], plan.steps[index + 2 :]
            command = command_of(one, self.registry) if one.run == other.run else None
            is_read_later = one.id in variables_used(after, plan.outputs)
            for name, schema in command.parameters.items() if command and not is_read_later else ():
                if schema.get("x-any-order") and variables_read(other) == {one.id}:
                    first = replace(one, arguments=other.arguments | {name: one.arguments[name]})
                    second = replace(other, arguments=one.arguments | {name: other.arguments[name]})
                    yield replace(plan, steps=(*before, first, second, *after))


def _with_outputs_of(plan: Definition, stored: Definition) -> Definition:
    """The stored command without the outputs that the plan lacks. One that reports more is the same job."""
    outputs = {name: value for name, value in stored.outputs.items() if name in plan.outputs}
    return replace(stored, outputs=outputs or stored.outputs)


def _values_used(plan: Definition, request: Request) -> list[Any]:
    """The request's values that the plan holds, perhaps inside a longer argument."""
    written = " ".join(map(as_text, leaves([step.to_dict() for step in plan.steps])))
    said = [
        span.value.rstrip("/") if span.kind in ("folder", "new_path") else span.value
        for span in request.spans
    ]
    said += [token.text for token in request.tokens if not token.text.isalpha() or not token.text.islower()]
    said += [token.text for token in request.tokens if f"{token.text}/" in written]
    used = {as_text(value): value for value in reversed(said) if as_text(value) in written and value != ""}
    return [*plan.values.values(), *reversed(used.values())]

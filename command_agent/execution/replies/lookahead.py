"""What a plan's later steps do with a tool's reply: whether they take it as a list, and whether it fits."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from command_agent.core.command import Command
from command_agent.core.definition import Step, walk
from command_agent.core.errors import Failed
from command_agent.core.expressions import expressions_in, render, sole_expression, variables_in
from command_agent.core.references import Reference
from command_agent.core.schemas import types_of
from command_agent.core.values import Json, leaves
from command_agent.execution.replies.lists import items_in, payload, says_none_found
from command_agent.execution.replies.shapes import Shape, is_item, lists_in
from command_agent.plans.walking import variables_read

# The keys under which a reply that is no object arrives: from any tool, and from an MCP tool.
_WRAPPER_KEYS = ("result", "data", "results")
_NEEDS_LIST = {"for_each", "map", "selectattr", "rejectattr", "groupby", "sum"}
_COUNTS = {"length", "count", "first", "last", "index"}
_TAKES_ANYTHING = {"", "if"}


class Lookahead:
    """A group's steps by the variables that they read, so that each check looks only at those concerned."""

    def __init__(self, steps: Sequence[Step], outputs: Json) -> None:
        self.outputs, self._steps = outputs, steps
        self._places = {step.id: at for at, step in enumerate(steps)}
        self._readers: dict[str, list[int]] = {}
        for at, step in enumerate(steps):
            for name in variables_read(step):
                self._readers.setdefault(name, []).append(at)
        self._replies: set[str] = set()
        self._checked = 0  # how many steps had finished at the last check

    def readers(self, step: Step) -> list[Step]:
        """The later steps that read this one's value."""
        return [self._steps[at] for at in self._readers.get(step.id, ()) if at > self._places[step.id]]

    def check(self, write: Step, variables: Mapping[str, Any], calls_tool: Callable[[Step], bool]) -> None:
        """Before a write, fail if it or a later step that is sure to run cannot read a tool's reply.

        Only replies of the user's tools are looked at: the others' shapes were checked with the plan.
        """
        place = self._places[write.id]
        finished, self._checked = self._steps[self._checked : place], place
        self._replies.update(s.id for s in finished if variables[s.id] is not None and calls_tool(s))
        if self._replies and write is not self._steps[-1]:
            due = {at for step in finished for at in self._readers.get(step.id, ()) if at >= place}
            _check_steps([self._steps[at] for at in sorted(due)], variables, self._replies)


def as_used(
    output: Json, step: Step, ahead: Lookahead, commands: Mapping[str, Command], seen: Callable[[], Shape]
) -> Json:
    """The reply with one item or "none found" as a list, where the plan reads it as nothing but a list.

    A plan that looks at the reply in any other way, as by comparing its text, gets it unchanged.
    `seen` gives the shape of the tool's earlier replies.
    """
    value: object = payload(output)
    if isinstance(value, list):
        return output
    command = commands[step.run]
    everywhere = _uses(ahead.readers(step), [step.as_written.expect, ahead.outputs], commands)
    uses = [use for use in everywhere if use.variable == step.id]
    keys = {str(use.keys[0]) for use in uses if use.keys and use.keys[0] in _WRAPPER_KEYS}
    keys -= {key for key in keys if isinstance(output.get(key), list)}
    ways = {_way(use) for use in uses}
    if not keys or not ways <= _NEEDS_LIST | _COUNTS | _TAKES_ANYTHING:
        return output
    # A key of the tool's own record is not a wrapper.
    if value is output and keys & output.keys():
        return output
    is_none = isinstance(value, str) and says_none_found(value, command)
    gave_lists = is_item(value, seen()) if isinstance(value, dict) else bool(lists_in(seen()))
    counted = ways & _COUNTS and (gave_lists or is_none)
    if ways & _NEEDS_LIST or counted:
        return output | dict.fromkeys(keys, items_in(output, {}, command, lambda record: gave_lists))
    if gave_lists:
        with suppress(Failed):  # Words that are only passed on may stay words.
            return output | dict.fromkeys(keys, items_in(output, {}, command, lambda record: True))
    return output


def _check_steps(steps: Sequence[Step], variables: Mapping[str, Any], replies: set[str]) -> None:
    pending: set[str] = set()
    for step in steps:
        known = {name: variables[name] for name in variables_read(step) - pending if name in variables}
        pending.add(step.id)
        try:
            _check_step(step, known, {name for name in known if name in replies})
        except Failed as error:
            if error.step:
                raise
            named = Failed(f"Step {step.id}{f' ({step.run})' if step.run else ''} would fail: {error}")
            named.step = step.id
            raise named from None


def _check_step(step: Step, known: Json, replies: set[str]) -> None:
    if step.for_each is not None:
        read = variables_in(step.for_each)
        items = render(step.for_each, known) if read <= known.keys() and read & replies else []
        for item in items if isinstance(items, list) else ():
            _check_step(replace(step, for_each=None), known | {step.item: item}, replies | {step.item})
    elif not step.repeat and variables_in(step.condition) <= known.keys():
        if step.condition and not render(step.condition, known):
            return
        for expression in expressions_in(step.arguments):
            if expression.variables() <= known.keys() and expression.variables() & replies:
                expression.evaluate(known)
        _check_steps(step.steps, known, replies)


def _way(use: Reference) -> str:
    if len(use.keys) < 2:
        return use.filter if use.keys or use.filter == "" else "other"
    if not isinstance(use.keys[1], int):
        return "other"
    # `result[0].id` can only mean a list, while `result[0]` might be the first letter of a text.
    return "map" if use.keys[2:] else "index"


def _uses(steps: Sequence[Step], others: Any, commands: Mapping[str, Command]) -> Iterator[Reference]:
    def within(template: Any, whole: str) -> Iterator[Reference]:
        """`whole` is the way in which an expression that makes up all of a value is used."""
        for leaf in leaves(template):
            way = whole if sole_expression(leaf) else "other"
            for use in (use for expression in expressions_in(leaf) for use in expression.uses()):
                yield use if use.filter else replace(use, filter=way)

    yield from within(others, "")
    for step in walk(steps):
        yield from within(step.for_each, "for_each" if isinstance(step.for_each, str) else "")
        yield from within([step.condition, step.repeat, step.expect, step.outputs], "")
        yield from within([fill.get("hint") for fill in step.fill.values()], "other")
        parameters = commands[step.run].parameters if step.run else {}
        for name, template in step.arguments.items():
            types = types_of(parameters.get(name, {})) - {"null"} if isinstance(template, str) else set()
            yield from within(template, "map" if types == {"array"} else "other" if types else "")

"""Steps whose list a plan takes the first item of, as if there could be only one."""

import re
from collections.abc import Iterator
from typing import Any

from command_agent.core.definition import Definition, Step
from command_agent.core.expressions import expressions_in, sole_expression
from command_agent.core.frozen import frozen
from command_agent.core.references import Reference
from command_agent.language.word_lists import word_set


@frozen
class Lookup:
    """Attributes:
    path: The list, as an expression: `found.result`.
    may_be_empty: The plan looks at the list in another way too, as when it skips a step if there is no item.
    """

    path: str
    items: list[Any]
    may_be_empty: bool


def lookup_of(step: Step, value: Any, plan: Definition, request: str) -> Lookup | None:
    """None if the plan takes no first item of this value, or means the first of several."""
    uses = _uses(plan, step.id)
    keys = next((keys for use in uses if (keys := _list_keys(use)) is not None), None)
    if keys is None or step.for_each is not None or step.repeat or not all(map(str.isidentifier, keys)):
        return None
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    others = [use for use in uses if _list_keys(use) is None and use.keys == keys]
    if not isinstance(value, list) or any(use.filter == "for_each" for use in others):
        return None
    # "My first meeting" asks for one of several records. Bare addresses or ids have no such order.
    is_ranked = word_set("ranking") & set(re.findall(r"\w+", request.lower()))
    if is_ranked and all(isinstance(item, dict) for item in value):
        return None
    return Lookup(".".join([step.id, *keys]), value, bool(others))


def is_lookup(step: Step, plan: Definition) -> bool:
    """Whether the plan takes nothing from the step but a first item."""
    uses = _uses(plan, step.id)
    return bool(uses) and all(_list_keys(use) is not None for use in uses)


def _list_keys(use: Reference) -> tuple[str, ...] | None:
    """The keys that lead to the list whose first item this takes."""
    at = next((at for at, key in enumerate(use.keys) if not isinstance(key, str)), None)
    takes_first = use.filter == "first" if at is None else use.keys[at] == 0
    return tuple(map(str, use.keys[:at])) if takes_first else None


def _uses(plan: Definition, variable: str) -> list[Reference]:
    return [use for use in _references(plan.readers(variable), plan.outputs) if use.variable == variable]


def _references(steps: list[Step], outputs: Any) -> Iterator[Reference]:
    templates: list[Any] = [outputs]
    for step in steps:
        templates += [step.arguments, step.condition, step.outputs]
        if (looped := sole_expression(step.for_each)) and looped.path:
            yield Reference(looped.path[0], tuple(looped.path[1:]), "for_each")
        else:
            templates.append(step.for_each)
        if step.source:
            yield from _uses_in_code(step)
    yield from (use for expression in expressions_in(templates) for use in expression.uses())


def _uses_in_code(step: Step) -> Iterator[Reference]:
    code = step.source
    mappings = (values for values in step.arguments.values() if isinstance(values, dict))
    for name, template in (pair for values in mappings for pair in values.items()):
        path, word = (given := sole_expression(template)) and given.path, re.escape(name)
        is_worked_on = re.search(rf"\bin {word}\b|\b{word}(?:\.sort| =)|(?:sorted|min|max)\({word}\b", code)
        if path and re.search(rf"\b{word}\[0\]", code) and not is_worked_on:
            yield Reference(path[0], (*path[1:], 0), "")

"""Dropping the steps that led nowhere, and folding repeated steps into a loop."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from command_agent.core.definition import Definition, Step, walk
from command_agent.core.expressions import Verbatim, sole_expression, variables_in
from command_agent.core.task import Call, Task
from command_agent.core.values import Json, leaves, map_leaves
from command_agent.language.tokens import bounded
from command_agent.learning.mentions import Mentions
from command_agent.learning.naming import numbered
from command_agent.plans.walking import command_of, replace_variables, variables_read, variables_used
from command_agent.registry.registry import CommandRegistry

LONGEST_BLOCK = 4


def tidy(plan: Definition, calls: Sequence[Call], task: Task, registry: CommandRegistry) -> Definition:
    return _prune(_fold(plan, calls, Mentions(task, registry)), registry)


def _prune(plan: Definition, registry: CommandRegistry) -> Definition:
    """Without the steps that feed no output and can change nothing."""
    wanted = variables_in(plan.outputs) if plan.outputs else {step.id for step in plan.steps[-1:]}
    kept: list[Step] = []
    for step in reversed(plan.steps):
        if step.id in wanted or _has_effect(step, registry):
            kept.insert(0, step)
            wanted |= variables_read(step)
    return replace(plan, steps=tuple(kept))


def _fold(plan: Definition, calls: Sequence[Call], mentions: Mentions) -> Definition:
    """With a `for_each` wherever the same steps were spelled out for each item of a list."""
    outputs = {call.address: call.output for call in calls}
    start = 0
    while start < len(plan.steps):
        attempts = (_fold_at(plan, start, size, outputs, mentions) for size in range(1, LONGEST_BLOCK + 1))
        plan = next(filter(None, attempts), plan)
        start += 1
    return plan


def _has_effect(step: Step, registry: CommandRegistry) -> bool:
    """Whether it writes, asks the user something, or can stop the run."""
    command = command_of(step, registry)
    if step.confirm or step.expect or (command and command.interactive):
        return True
    inner = command.definition.steps if command and command.definition else step.steps
    if inner:
        return any(_has_effect(part, registry) for part in inner)
    return command is None or command.effect == "write"


def _fold_at(plan: Definition, start: int, size: int, outputs: Json, mentions: Mentions) -> Definition | None:
    blocks = _repeats(plan.steps[start:], size)
    if len(blocks) < 2:
        return None
    taken = {*plan.inputs, *(name for step in walk(plan.steps) for name in variables_read(step) | {step.id})}
    item = next(name for name in numbered("item", "_") if name not in taken)
    documents = [_as_first(block, blocks[0]) for block in blocks]
    for source, items in _lists(documents, plan.steps[:start], outputs, mentions):
        bodies = [_abstract(doc, source, index, items[index], item) for index, doc in enumerate(documents)]
        if bodies[0] == documents[0] or any(body != bodies[0] for body in bodies):
            continue
        inner = tuple(map(Step.from_dict, bodies[0]))
        name = next(name for name in numbered("each", "_") if name not in taken)
        loop = replace(inner[0], id=name) if size == 1 else Step(id=name, steps=inner)
        loop = replace(loop, for_each=f"{{{{ {source} }}}}" if source else items, item=item)
        later = plan.steps[start + size * len(blocks) :]
        rest = _gather({"steps": [s.to_dict() for s in later], "outputs": plan.outputs}, blocks, name)
        after = tuple(map(Step.from_dict, rest["steps"]))
        # A step that picks out one round by name would break when the list has another length.
        gone = {step.id for block in blocks for step in block}
        if gone.isdisjoint(variables_used(after, rest["outputs"])):
            return replace(plan, steps=(*plan.steps[:start], loop, *after), outputs=rest["outputs"])
    return None


def _repeats(steps: Sequence[Step], size: int) -> list[Sequence[Step]]:
    blocks: list[Sequence[Step]] = []
    for start in range(0, len(steps) - size + 1, size):
        block = steps[start : start + size]
        simple = all(
            step.run and not (step.for_each or step.repeat or step.fill or step.expect) for step in block
        )
        if not simple or [step.run for step in block] != [step.run for step in steps[:size]]:
            break
        blocks.append(block)
    return blocks


def _as_first(block: Sequence[Step], first: Sequence[Step]) -> list[Json]:
    """The block's steps under the ids of the first block's."""
    names = {step.id: model.id for step, model in zip(block, first, strict=True)}
    documents = (step.to_dict() | {"with": step.arguments, "id": names[step.id]} for step in block)
    return [replace_variables(document, names) for document in documents]


def _lists(
    documents: list[list[Json]], earlier: Sequence[Step], outputs: Json, mentions: Mentions
) -> Iterator[tuple[str, list[Any]]]:
    """The lists that the blocks may run over: one that the request spells out, or an earlier output."""
    for column in zip(*map(leaves, documents), strict=False):
        if len(set(column)) > 1 and mentions.of(list(column), {}):
            yield "", list(column)
    for step in earlier:
        for key, value in outputs.get(step.id, {}).items():
            if isinstance(value, list) and len(value) == len(documents) and key.isidentifier():
                yield f"{step.id}.{key}", value


def _abstract(document: list[Json], source: str, index: int, value: Any, item: str) -> list[Json]:
    """The block with the list's item, whether picked by its index or copied out, replaced by a variable."""
    known = {item: value} | (
        {f"{item}.{k}": v for k, v in value.items() if k.isidentifier()} if isinstance(value, dict) else {}
    )
    if isinstance(value, str):
        known[f"{item}.split('/')[-1]"] = value.rpartition("/")[2]

    def abstract(leaf: Any) -> Any:
        if isinstance(leaf, Verbatim):
            return leaf
        if isinstance(leaf, str) and "{{" in leaf:
            return leaf.replace(f"{source}[{index}]", item) if source else leaf
        for expression, part in known.items():
            if leaf == part and not isinstance(leaf, bool):
                return f"{{{{ {expression} }}}}"
        for expression, part in known.items():
            if (
                isinstance(leaf, str)
                and isinstance(part, str)
                and len(part) > 2
                and re.search(bounded(part), leaf)
            ):
                return re.sub(bounded(part), f"{{{{ {expression} }}}}", leaf)
        return leaf

    return [
        step | {key: map_leaves(abstract, step[key]) for key in step.keys() & {"with", "if"}}
        for step in document
    ]


def _gather(value: Any, blocks: list[Sequence[Step]], loop: str) -> Any:
    """The value with each list of one output from every round replaced by the loop's own list."""
    if isinstance(value, dict):
        return {key: _gather(part, blocks, loop) for key, part in value.items()}
    if not isinstance(value, list):
        return value
    paths = [(expression.path or []) if (expression := sole_expression(part)) else [] for part in value]
    if paths and len(paths[0]) == 2 and paths == [[block[-1].id, paths[0][1]] for block in blocks]:
        return f"{{{{ {loop} | map(attribute='{paths[0][1]}') | list }}}}"
    return [_gather(part, blocks, loop) for part in value]

"""Where each value of a definition comes from: as nodes and edges, as a tree, and as Mermaid."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from command_agent.core.definition import Definition, Step
from command_agent.core.expressions import as_template, expressions_in
from command_agent.core.frozen import frozen
from command_agent.core.values import Json

_SHAPES = {"input": '(["{}"])', "step": '["{}"]', "output": '[/"{}"/]'}

# A line of the tree, and the lines under it.
_Branch = tuple[str, list["_Branch"]]


@frozen
class Node:
    """An input, step or output. `detail` says what a step runs; `group` is the step that it is inside."""

    id: str
    kind: Literal["input", "step", "output"]
    name: str
    detail: str = ""
    group: str | None = None


@frozen
class Edge:
    """A read: the argument or key `label` of `target` reads `reference`, which is a part of `source`."""

    source: str
    target: str
    label: str
    reference: str


@dataclass
class Flow:
    """A definition's data flow. Nodes are in the file's order, so a group comes before its steps."""

    nodes: list[Node] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)

    def inside(self, group: str | None) -> list[Node]:
        return [node for node in self.nodes if node.group == group]


def flow_of(definition: Definition) -> Flow:
    """The data flow of a definition. The clock, secrets and undefined names have no node."""
    flow = Flow([Node(f"input:{name}", "input", name) for name in definition.inputs])
    scope = _add_steps(flow, definition.steps, {node.name: node.id for node in flow.nodes}, None)
    _add_outputs(flow, definition.outputs, scope, None)
    return flow


def as_tree(flow: Flow) -> str:
    reads: dict[str, list[_Branch]] = {}
    for edge in flow.edges:
        reads.setdefault(edge.target, []).append((f"{edge.label} ← {edge.reference}".strip(), []))

    def branch(node: Node) -> _Branch:
        if node.kind == "output":
            return " ".join([f"output {node.name}", *(text for text, _ in reads.get(node.id, ()))]), []
        inner = [branch(part) for part in flow.inside(node.id)]
        return f"{node.name}: {node.detail}", reads.get(node.id, []) + inner

    inputs = ", ".join(node.name for node in flow.nodes if node.kind == "input")
    branches = [branch(node) for node in flow.inside(None) if node.kind != "input"]
    return "\n".join([f"inputs: {inputs or 'none'}", *_draw(branches, "")])


def as_mermaid(flow: Flow) -> str:
    # Ids are numbered, since a step may be named `end` or `style`, which are Mermaid's own words.
    ids = {node.id: f"n{number}" for number, node in enumerate(flow.nodes)}

    def declare(group: str | None, indent: str) -> Iterator[str]:
        for node in flow.inside(group):
            label = _escape(f"{node.name}: {node.detail}" if node.detail else node.name)
            if flow.inside(node.id):
                yield f'{indent}subgraph {ids[node.id]} ["{label}"]'
                yield from declare(node.id, indent + "  ")
                yield f"{indent}end"
            else:
                yield indent + ids[node.id] + _SHAPES[node.kind].format(label)

    def arrow(edge: Edge) -> str:
        label = f'|"{_escape(edge.label)}"|' if edge.label else ""
        return f"  {ids[edge.source]} -->{label} {ids[edge.target]}"

    return "\n".join(["flowchart TD", *declare(None, "  "), *dict.fromkeys(map(arrow, flow.edges))])


def _add_steps(flow: Flow, steps: Sequence[Step], outer: dict[str, str], group: str | None) -> dict[str, str]:
    """Add the steps' nodes and edges. Returns the scope after them: the node of each variable."""
    scope = dict(outer)
    for step in steps:
        id = f"{group}/{step.id}" if group else f"step:{step.id}"
        flow.nodes.append(Node(id, "step", step.id, _detail(step), group))
        _connect(flow, id, "for_each", step.for_each, scope)
        inner = scope | ({} if step.for_each is None else {step.item: id})
        inner |= {step.id: id} if step.repeat else {}
        for label, template in _reads(step):
            _connect(flow, id, label, template, inner)
        _add_outputs(flow, step.outputs, _add_steps(flow, step.steps, inner, id), id)
        scope[step.id] = id
    return scope


def _add_outputs(flow: Flow, outputs: Json, scope: dict[str, str], group: str | None) -> None:
    for name, template in outputs.items():
        id = f"output:{group}:{name}" if group else f"output:{name}"
        flow.nodes.append(Node(id, "output", name, group=group))
        _connect(flow, id, "", template, scope)


def _connect(flow: Flow, target: str, label: str, template: Any, scope: dict[str, str]) -> None:
    edges = (
        Edge(scope[name], target, label, expression.source if expression.path else name)
        for expression in expressions_in(template)
        for name in sorted(expression.variables() & scope.keys())
        if scope[name] != target
    )
    flow.edges += dict.fromkeys(edges)


def _reads(step: Step) -> Iterator[tuple[str, Any]]:
    yield "if", step.condition
    yield from step.arguments.items()
    for path, fill in step.fill.items():
        yield f"{path} (filled by a model)", [*map(as_template, fill.get("from", ())), fill.get("hint")]
    yield "until", step.repeat.get("until")
    yield "expect", step.expect


def _detail(step: Step) -> str:
    parts = [
        step.run or "group",
        step.for_each is not None and f"for each {step.item}",
        step.repeat and f"up to {step.repeat['max']} rounds",
        step.listing is not None and "as a list",
        step.parallel > 1 and f"{step.parallel} at once",
    ]
    return ", ".join(part for part in parts if isinstance(part, str))


def _draw(branches: list[_Branch], indent: str) -> Iterator[str]:
    for number, (text, inner) in enumerate(branches, 1):
        fork, stem = ("└─ ", "   ") if number == len(branches) else ("├─ ", "│  ")
        yield indent + fork + " ".join(text.split())
        yield from _draw(inner, indent + stem)


def _escape(text: str) -> str:
    """The text with its signs as entities such as `#34;`, to which Mermaid gives no meaning."""
    return re.sub(r"[^\w .,:-]|:(?! )", lambda found: f"#{ord(found[0])};", text)

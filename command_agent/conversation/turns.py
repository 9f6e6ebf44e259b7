"""The finished requests of a conversation, and joining those that build on each other into one job."""

import json
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from command_agent.core.definition import Definition, Step, walk
from command_agent.core.expressions import BUILT_IN_VARIABLES, as_template, sole_expression
from command_agent.core.patterns import lazy_compile
from command_agent.core.secrets import Secrets
from command_agent.core.task import MARK, Call, Task, Trace
from command_agent.core.values import Json, as_text, is_bulky, placed
from command_agent.execution.run import Run
from command_agent.journal.calls import decode, encodable
from command_agent.journal.record import Record
from command_agent.planning.rounds import Earlier
from command_agent.plans.walking import replace_variables

MOST_TURNS = 20

_LEAD_IN = lazy_compile(r"(?i)^(?:(?:ok(?:ay)?|and|now|then|next|finally)\b[, ]+)+")


@dataclass(frozen=True, eq=False)
class Turn:
    """One finished run, or several joined.

    Attributes:
        reads: The steps of earlier turns that its plan reads.
        secrets: By label. Its outputs may hold them, so whatever reads those must know them too.
        declared: A model planned it, and named its inputs.
    """

    run: str
    task: Task
    trace: Trace
    reads: frozenset[str]
    previewed: tuple[str, ...]
    secrets: dict[str, str]
    declared: bool = False

    @classmethod
    def of(cls, run: Run, trace: Trace) -> "Turn":
        task, plan = run.task, run.plan
        if not task.request:
            given = ", ".join(f"{name} {as_text(value)[:200]}" for name, value in task.inputs.items())
            name = plan.command or plan.steps[0].run
            task = replace(task, request=f"run {name} with {given}" if given else f"run {name}", inputs={})
        return cls(
            run.id,
            task,
            trace,
            frozenset(plan.earlier),
            tuple(plan.previewed),
            run.secrets.values,
            plan.declared,
        )

    @classmethod
    def decode(cls, run: str, content: str) -> "Turn":
        stored = decode(content)
        calls = tuple(Call(**call) for call in stored["calls"])
        trace = Trace(Definition.from_dict(stored["plan"]), stored["variables"], calls)
        task = Record.from_dict(stored["record"]).task
        return cls(
            run,
            task,
            trace,
            frozenset(stored["reads"]),
            tuple(stored["previewed"]),
            {},
            stored.get("declared", False),
        )

    def encode(self, secrets: Secrets) -> str | None:
        """The turn as JSON for the journal. None if it is too large to copy, or holds a secret."""
        trace = self.trace
        if is_bulky(trace.variables) or any(is_bulky(call.output) for call in trace.calls):
            return None
        stored = {
            "record": Record(task=self.task).to_dict(),
            "plan": trace.plan.to_dict(),
            "variables": {k: encodable(v) if isinstance(v, dict) else v for k, v in trace.variables.items()},
            "calls": [
                vars(call) | {"output": encodable(call.output), "edits": encodable(call.edits)}
                for call in trace.calls
            ],
            "reads": sorted(self.reads),
            "previewed": self.previewed,
            "declared": self.declared,
        }
        return None if secrets.found_in(stored) else json.dumps(stored)

    @cached_property
    def names(self) -> list[str]:
        """Its inputs and its top-level steps."""
        return [*self.trace.plan.inputs, *self.trace.variables]

    @property
    def wrote(self) -> bool:
        return any(call.wrote for call in self.trace.calls)


@dataclass
class Turns:
    """A conversation's turns, oldest first. No two of them share the name of a step or an input.

    Attributes:
        is_lost: The newest result was not kept, so there is nothing to build on.
    """

    all: list[Turn] = field(default_factory=list)
    is_lost: bool = False

    def add(self, turn: Turn, read: Json) -> Turn | None:
        """Add a turn, renaming what clashes, and return it. `read` has the earlier results that it used."""
        known = {name: value for turn in self.all for name, value in turn.trace.variables.items()}
        if any(name not in known or known[name] != value for name, value in read.items()):
            # A resumed run read results that are not here, so it can be neither joined nor repeated.
            self.all.clear()
            return None
        taken = {name for earlier in self.all for name in earlier.names}
        clashes = [name for name in turn.names if name in taken]
        self.all.append(_renamed(turn, _fresh(clashes, taken | _every_name(turn))))
        while len(self.all) > MOST_TURNS and (spare := [t for t in self.all if t not in self.chain()]):
            self.drop(spare[0].run)
        return self.all[-1]

    def apply_edits(self) -> None:
        """Replace each result that was edited at an approval with the edited one."""
        for turn in self.all[:]:
            steps = {step.id: step for step in turn.trace.plan.steps}
            for call in (call for call in turn.trace.calls if call.address in steps):
                for argument, new in call.edits.items():
                    sole = sole_expression(steps[call.address].arguments.get(argument))
                    if sole and sole.path and isinstance(new, list):
                        self.all = [_with_result(each, sole.path, new) for each in self.all]

    def as_earlier(self, *, only_chain: bool) -> Earlier | None:
        """The results that a planner may build on: all, or only those that lead to the last."""
        if not self.all:
            return None
        job = join(self.chain() if only_chain else self.all)
        return Earlier(job.trace, job.previewed)

    def drop(self, run: str) -> None:
        """Forget a run's turn, and those built on it."""
        gone: set[str] = set()
        for turn in self.all[:]:
            if turn.run == run or turn.reads & gone:
                gone.update(turn.names)
                self.all.remove(turn)

    def chain(self, also: Collection[Turn] = ()) -> list[Turn]:
        """The turns that lead to the last result, and to those in `also`."""
        kept: list[Turn] = []
        needed: set[str] = set()
        for turn in reversed(self.all):
            if not kept or turn in also or needed.intersection(turn.names):
                kept.insert(0, turn)
                needed |= turn.reads
        return kept

    @property
    def is_whole(self) -> bool:
        """Whether every turn that leads to the last result was kept."""
        chain = self.chain()
        return all(turn.reads <= {name for each in chain for name in each.names} for turn in chain)

    def side_writes(self) -> list[Turn]:
        """The turns that wrote one of the chain's results somewhere, but do not lead to the last."""
        chain = self.chain()
        names = {name for turn in chain for name in turn.names}
        return [turn for turn in self.all if turn not in chain and turn.wrote and turn.reads & names]


def add_secrets(secrets: Secrets, turns: Iterable[Turn]) -> Secrets:
    """Add the turns' secrets to these, and return them."""
    for turn in turns:
        for label, value in turn.secrets.items():
            secrets.add(label, value)
    return secrets


def join(turns: Sequence[Turn]) -> Turn:
    """The turns as if they had been one request. Every name stays as it is."""
    last = turns[-1]
    said = [_LEAD_IN.sub("", turn.task.request.strip()) for turn in turns]
    request = ", then ".join([*(text.rstrip(".?!") for text in said[:-1]), said[-1]])
    plan = Definition(
        steps=tuple(step for turn in turns for step in turn.trace.plan.steps),
        inputs=_merged(turn.trace.plan.inputs for turn in turns),
        outputs=last.trace.plan.outputs,
        description=last.trace.plan.description if len(turns) == 1 else "",
    )
    calls = tuple(call for turn in turns for call in turn.trace.calls)
    return Turn(
        last.run,
        replace(last.task, request=request, inputs=_merged(turn.task.inputs for turn in turns)),
        Trace(plan, _merged(turn.trace.variables for turn in turns), calls),
        frozenset(),
        tuple(dict.fromkeys(text for turn in turns for text in turn.previewed)),
        add_secrets(Secrets(), turns).values,
        all(turn.declared for turn in turns),
    )


def as_job(turns: Sequence[Turn]) -> Turn:
    """The turns joined, without the numbers that only kept their names apart from other turns'."""
    job = join(turns)
    suffixed = [name for name in job.names if _stem(name) != name and name not in job.task.outputs]
    return _renamed(job, _fresh(suffixed, _every_name(job).difference(suffixed)))


def _with_result(turn: Turn, path: list[str], value: object) -> Turn:
    if path[0] not in turn.trace.variables:
        return turn
    return replace(turn, trace=replace(turn.trace, variables=placed(turn.trace.variables, path, value)))


def _merged(parts: Iterable[Json]) -> Json:
    return {name: value for part in parts for name, value in part.items()}


def _stem(name: str) -> str:
    return re.sub(r"(?<=[A-Za-z])_\d+$", "", name)


def _every_name(turn: Turn) -> set[str]:
    inner = (name for step in walk(turn.trace.plan.steps) for name in (step.id, step.item))
    return {*turn.names, *turn.reads, *inner, *BUILT_IN_VARIABLES}


def _fresh(names: Iterable[str], taken: set[str]) -> dict[str, str]:
    from command_agent.learning.naming import numbered

    new: dict[str, str] = {}
    for name in names:
        new[name] = next(n for n in numbered(_stem(name), "_") if n not in taken and n not in new.values())
    return new


def _renamed(turn: Turn, names: dict[str, str]) -> Turn:
    """The turn with these names changed, also inside groups, so that what shadowed one still does."""

    def keys(values: Json) -> Json:
        return {names.get(name, name): value for name, value in values.items()}

    plan, task = turn.trace.plan, turn.task
    plan = replace(
        plan,
        steps=tuple(_renamed_step(step, names) for step in plan.steps),
        inputs=keys(plan.inputs),
        outputs=replace_variables(plan.outputs, names),
    )
    calls = tuple(
        replace(call, address=re.sub(r"[^/\[\]]+", lambda id: names.get(id[0], id[0]), call.address))
        for call in turn.trace.calls
    )
    request = MARK.sub(
        lambda m: f"[{m[1]}]({names[m[2]]})" if m[2] in names and m[2] in task.inputs else m[0], task.request
    )
    task = replace(task, request=request, inputs=keys(task.inputs))
    return replace(turn, task=task, trace=Trace(plan, keys(turn.trace.variables), calls))


def _renamed_step(step: Step, names: dict[str, str]) -> Step:
    def renamed_fill(fill: Json) -> Json:
        sources = [replace_variables(as_template(name), names).strip("{} ") for name in fill.get("from", ())]
        return {**replace_variables(fill, names), **({"from": sources} if sources else {})}

    templates = ("arguments", "condition", "for_each", "repeat", "outputs", "expect")
    return replace(
        step,
        id=names.get(step.id, step.id),
        item=step.item if step.for_each is None else names.get(step.item, step.item),
        fill={path: renamed_fill(fill) for path, fill in step.fill.items()},
        steps=tuple(_renamed_step(inner, names) for inner in step.steps),
        **{key: replace_variables(getattr(step, key), names) for key in templates},
    )

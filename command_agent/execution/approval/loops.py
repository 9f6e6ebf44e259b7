"""One approval for a loop: foreseeing its calls, and keeping what a person said of each.

Foresight can be wrong, since a write may change what a later read gives. So a yes is kept with the digest of
the call that was shown, and a call that turns out differently asks for itself.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from command_agent.core.channel import ApproveLoop, LoopCall
from command_agent.core.command import Command
from command_agent.core.definition import Step, walk
from command_agent.core.errors import AgentError
from command_agent.core.events import Message
from command_agent.core.expressions import variables_in
from command_agent.core.frozen import frozen
from command_agent.core.values import Json, as_text, sha256
from command_agent.execution.approval.allowing import is_allowed
from command_agent.execution.approval.cautions import cautions
from command_agent.execution.binding import Bound, bind
from command_agent.execution.context import CallContext
from command_agent.execution.explaining import explain, records_behind
from command_agent.execution.faults import as_agent_error
from command_agent.execution.replies.lists import items_in
from command_agent.execution.run import Run
from command_agent.execution.scope import Loop, Scope, complete_inputs
from command_agent.journal.calls import digest_of, stamp

MOST_CALLS = 200

_UNKNOWN = object()

# Makes a read, outside the journal.
Read = Callable[[Command, Json, CallContext], Json]
Preview = Callable[[Command, Bound, CallContext], str]


class LeftOut(Exception):
    """The person left the loop's current item out."""


@frozen
class Foreseen:
    call: LoopCall
    item_address: str
    digest: str


def is_left_out(run: Run, item_address: str) -> bool:
    return bool(run.log.choice(item_address).get("left_out"))


def is_in_left_out_item(scope: Scope) -> bool:
    return scope.loop is not None and is_left_out(scope.run, scope.loop.item_address)


def reread_cautions(scope: Scope) -> tuple[str, ...]:
    """Once a loop's items are read again, the place of one that was left out may be another's."""
    had = scope.loop and scope.run.log.choice(scope.loop.address).get("had_left_out")
    return ("you left items out before the loop's items were read again",) if had else ()


def _was_shown(run: Run, address: str) -> bool:
    return "approved" in run.log.choice(address)


def is_approved(command: Command, arguments: Json, reasons: Sequence[str], run: Run, address: str) -> bool:
    """Whether a yes to a table covers this very call, with no caution that the table lacked."""
    said = run.log.choice(address).get("approved")
    return bool(
        said
        and said["digest"] == _digest(command, arguments, run)
        and set(run.secrets.mask(list(reasons))) <= set(said["cautions"])
    )


def record(decision: ApproveLoop, table: Sequence[Foreseen], run: Run) -> None:
    """Only the calls that are still as they were shown count."""
    dropped = {row.item_address for row in table if row.call.id in decision.left_out}
    for address in dropped:
        run.log.choose(address, run.log.choice(address) | {"left_out": True})
    if numbers := dict.fromkeys(str(row.call.item) for row in table if row.item_address in dropped):
        run.tell(Message(f"Left out: {', '.join(numbers)}."))
    for row in table:
        if row.call.id in decision.calls and row.item_address not in dropped:
            said = {"digest": row.digest, "cautions": list(row.call.cautions)}
            run.log.choose(row.call.step, run.log.choice(row.call.step) | {"approved": said})


def table_for(
    scope: Scope, address: str, reasons: Sequence[str], read: Read, preview: Preview
) -> list[Foreseen]:
    """Empty unless the call at this address, with all its cautions, is one of several."""
    run = scope.run
    if scope.loop is None or _was_shown(run, address):
        return []
    rows = _foresee(scope.loop, run, read, preview)
    own = next((row.call for row in rows if row.call.step == address), None)
    is_whole = own is not None and own.cautions == tuple(run.secrets.mask(list(reasons)))
    return rows if is_whole and len(rows) > 1 else []


def _foresee(loop: Loop, run: Run, read: Read, preview: Preview) -> list[Foreseen]:
    """The loop's calls that have yet to be approved, by whole items, as far as they can be known now."""
    if any(part.parallel > 1 for part in walk(loop.step.steps)):
        return []
    table: list[Foreseen] = []
    for index in range(loop.size):
        address = f"{loop.address}[{index}]"
        if len(table) >= MOST_CALLS:
            break
        if address in run.tally.finished_items or is_left_out(run, address):
            continue
        ahead = _Ahead(read)
        with suppress(AgentError):  # The item will report its fault when its turn comes.
            ahead.step(replace(loop.step, for_each=None), loop.scope_of(index), address, frozenset())
            table += [
                _row(index, address, *write, preview)
                for write in ahead.writes
                if not _was_shown(run, write[-1])
            ]
    return table


class _Ahead:
    """Follows one item's steps without writing. A step that needs a write's reply or a model is unknown."""

    def __init__(self, read: Read) -> None:
        self._read = read
        self.writes: list[tuple[Command, Step, Scope, Bound, str]] = []

    def step(self, step: Step, scope: Scope, address: str, unknown: frozenset[str]) -> Any:
        if step.for_each is not None or step.repeat or step.fill:
            return _UNKNOWN
        if variables_in([step.condition, step.arguments]) & unknown:
            return _UNKNOWN
        if step.condition and not scope.render(step.condition):
            return None
        if step.steps:
            return self._group(step.steps, step.outputs, scope.inner({}), address, unknown)
        run = scope.run
        command = run.plan.commands[step.run]
        bound = bind(command, step, scope, address)
        if stored := command.definition:
            inputs = complete_inputs(stored, bound.arguments, run.now, run.registry)
            inner = replace(Scope.of(run, inputs, bound.origins, "the command"), owner=command.name)
            return self._group(stored.steps, stored.outputs, inner, address, frozenset({"last_run"}))
        output = self._call(command, step, scope, bound, address)
        if step.listing is None or output is _UNKNOWN:
            return output
        return _UNKNOWN if step.listing else items_in(output, {}, command, lambda record: len(record) > 1)

    def _group(
        self, steps: Sequence[Step], outputs: Json, scope: Scope, address: str, unknown: frozenset[str]
    ) -> Any:
        value = None
        for step in steps:
            if (value := self.step(step, scope, f"{address}/{step.id}", unknown)) is _UNKNOWN:
                unknown |= {step.id}
            else:
                scope.variables[step.id] = value
        if variables_in(outputs) & unknown:
            return _UNKNOWN
        return scope.render(outputs) if outputs else value

    def _call(self, command: Command, step: Step, scope: Scope, bound: Bound, address: str) -> Any:
        run = scope.run
        if entry := run.log.entries.get(address):
            return _UNKNOWN if entry.output is None else entry.output
        with (context := CallContext(run, address)).current():
            with as_agent_error():
                run.registry.start(command, context)
            if command.writes(bound.arguments):
                if not is_allowed(command, step, scope, bound):
                    self.writes.append((command, step, scope, bound, address))
                return _UNKNOWN
            # Other standard commands may ask a model or a person, or take items for new.
            is_plain = command.pure or not run.registry.is_standard(step.run)
            asks = command.interactive or command.remembers or step.confirm or scope.confirm
            if not is_plain or asks or cautions(command, step, scope, bound):
                return _UNKNOWN
            return self._read(command, bound.arguments, context)


def _row(
    index: int,
    item_address: str,
    command: Command,
    step: Step,
    scope: Scope,
    bound: Bound,
    address: str,
    preview: Preview,
) -> Foreseen:
    run = scope.run
    with CallContext(run, address).current():
        reasons = tuple(run.secrets.mask([*cautions(command, step, scope, bound), *reread_cautions(scope)]))
        digest, replaces = _digest(command, bound.arguments, run), any(_stamps(command, bound.arguments, run))
    call = LoopCall(
        id=sha256(as_text([run.id, address, digest, reasons]))[:32],
        item=index + 1,
        step=address,
        command=command.name,
        arguments=run.secrets.mask(bound.arguments),
        notes=explain(step, scope, bound.arguments),
        records=records_behind(step, scope, bound.arguments),
        cautions=reasons,
        preview=preview(command, bound, CallContext(run, address)) if replaces else "",
    )
    return Foreseen(call, item_address, digest)


def _digest(command: Command, arguments: Json, run: Run) -> str:
    """It covers the files that the call replaces, since a yes is to what they held when it was shown."""
    return digest_of(
        command.name, {"with": arguments, "files": [*_stamps(command, arguments, run)]}, run.secrets
    )


def _stamps(command: Command, arguments: Json, run: Run) -> Iterator[list[int]]:
    with as_agent_error():
        texts = list(command.replaces(arguments)) if command.replaces else []
    return (stamp(run.path(text)) for text in texts if "\0" not in text)

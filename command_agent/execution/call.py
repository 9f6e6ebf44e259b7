"""The five stages of every call: bind, validate, approve, journal, call."""

import dataclasses
import time
from functools import partial
from pathlib import Path
from typing import Any

from command_agent.core.channel import CHANGED_MEANWHILE, Approve, ApproveLoop, Edit, Reject
from command_agent.core.command import Command
from command_agent.core.definition import Step
from command_agent.core.errors import AgentError, Ambiguous, Invalid, Refused, Unavailable, Unsure
from command_agent.core.events import StepFinished, StepStarted
from command_agent.core.schemas import conform, split_lists
from command_agent.core.task import Call
from command_agent.core.values import Json, Table, as_text
from command_agent.execution.answers import record_answer
from command_agent.execution.approval.decide import decide
from command_agent.execution.binding import Bound, bind, fill_again, note_secrets
from command_agent.execution.context import CallContext
from command_agent.execution.faults import as_agent_error
from command_agent.execution.files.paths import files_named, likely_paths, paths_of
from command_agent.execution.guards.locks import holding
from command_agent.execution.guards.overwrites import changed_since_read, note_read
from command_agent.execution.guards.refusals import refuse_empty_path, refuse_options
from command_agent.execution.guards.repeats import refuse_repeat
from command_agent.execution.rehearsal import Unknown, stands_in
from command_agent.execution.scope import Scope
from command_agent.execution.threads import Halted
from command_agent.journal.calls import Stamps, digest_of, stamp

RETRY_PAUSES = (0.5, 2.0)


def perform(command: Command, step: Step, scope: Scope, address: str) -> Json | None:
    run, context = scope.run, CallContext(scope.run, address)
    with context.current():
        bound = bind(command, step, scope, address)
        if stands_in(command, step, scope, bound, address):
            return Unknown()
        listed = len(run.tally.listed)
        digest = partial(digest_of, command.name, bound.arguments, run.secrets)
        if entry := run.log.finished(address) or run.log.adopt(address, digest):
            output: Json | None = entry.output
        else:
            refuse_repeat(run, address, command, bound.arguments)
            with as_agent_error():
                run.registry.start(command, context)
            bound, output = _call_until_clear(command, step, scope, bound, context)
        if len(run.tally.listed) > listed and address in run.handing:
            return Unknown()  # The other agent's answer depends on writes that were only rehearsed.
        if command.writes(bound.arguments):
            run.tally.count_write()
        else:
            note_read(command, bound.arguments, output or {}, run)
        read = () if command.effect == "write" else paths_of(command, bound.arguments)
    run.calls[address] = call = Call(
        address=address,
        command=command.name,
        arguments=bound.arguments,
        output=output or {},
        wrote=command.effect == "write",
        edits=bound.edits,
        answers=run.log.choice(address).get("answers", {}),
    )
    for file in files_named(read, run.path):
        run.reads.setdefault(file, []).append(call)
    return output


def _call_until_clear(
    command: Command, step: Step, scope: Scope, bound: Bound, context: CallContext
) -> tuple[Bound, Json]:
    """Make the call, and again with the person's answer whenever it finds its data ambiguous."""
    while True:
        try:
            bound = _approved(command, step, scope, bound, context)
            return bound, _make(command, bound.arguments, context)
        except Ambiguous as doubt:
            record_answer(doubt, bound.arguments, context)
            bound = bind(command, step, scope, context.address)


def _approved(command: Command, step: Step, scope: Scope, bound: Bound, context: CallContext) -> Bound:
    run, problem, again = scope.run, None, False
    while True:
        refuse_empty_path(command, step, bound)
        refuse_options(command, step, scope, bound)
        changed = changed_since_read(command, bound.arguments, run)
        read = partial(_call, writing=False)
        match decide(
            command, step, scope, bound, context, read, problem=problem, again=again, changed=changed
        ):
            case ApproveLoop():  # It is recorded, and the next round finds whether it covers this call.
                continue
            case Approve() if changed_since_read(command, bound.arguments, run) != changed:
                problem = CHANGED_MEANWHILE
            case Approve():
                context.files.accept(changed)
                return bound
            case Edit(changes):
                problem = _edit(command, bound, changes, context)
            case Reject(str(feedback)) if step.fill:
                problem = None
                fill_again(step, scope, context.address, feedback)
            case Reject(feedback):
                raise Refused(f"You said no to step {context.address} ({command.name}).", feedback)
            case other:
                raise TypeError(f"A channel must answer with Approve, Edit, Reject or None, not {other!r}")
        bound, again = bind(command, step, scope, context.address), True


def _edit(command: Command, bound: Bound, changes: Json, context: CallContext) -> str | None:
    """Record the changes if they are valid; otherwise say what is wrong with them."""
    run = context.run
    changes = split_lists(run.secrets.unmask(changes), command.input_schema)
    note_secrets(changes, command.parameters, run.secrets)
    try:
        converted = conform(
            bound.arguments | changes, command.input_schema, run.now.date(), other=run.registry.convert
        )
    except Invalid as error:
        return f"That edit was not made. {error}"
    edits = bound.edits | {name: converted.get(name) for name in changes}
    run.log.choose(context.address, run.log.choice(context.address) | {"edits": edits})
    return None


def _make(command: Command, arguments: Json, context: CallContext) -> Json:
    run, address = context.run, context.address
    run.pool.check()
    run.tell(StepStarted(address, command.name))
    try:
        output = (_write if command.writes(arguments) else _read)(command, arguments, context)
    except (AgentError, KeyboardInterrupt) as error:
        status = "waiting" if isinstance(error, Ambiguous) else getattr(error, "status", "interrupted")
        run.tell(StepFinished(address, command.name, status))
        raise
    run.tell(StepFinished(address, command.name, "done", run.secrets.abridge(output)))
    return output


def _read(command: Command, arguments: Json, context: CallContext) -> Json:
    sources = {str(file): stamp(file) for file in _files_of(command, arguments, context)}
    for pause in (*RETRY_PAUSES, None):
        try:
            output = _call(command, arguments, context, writing=False)
            break
        except Unavailable:
            if pause is None:
                raise
            time.sleep(pause)
    context.run.log.finish_read(context.address, command.name, output, sources, pure=command.pure)
    return output


def _write(command: Command, arguments: Json, context: CallContext) -> Json:
    """The intent is on disk before the call, and stays `begun` unless the outcome is certain."""
    run, address = context.run, context.address
    shown = as_text(run.secrets.abridge(arguments, 80, 2))
    note = f"Step {address} began {command.name} with {shown}. Check whether it took effect."
    targets = [context.path(text).resolve() for text in paths_of(command, arguments)]
    with holding(run.journal, run.id, targets):
        unchanged = list(filter(context.files.is_as_read, _files_of(command, arguments, context)))
        run.log.begin_write(
            address, command.name, digest_of(command.name, arguments, run.secrets), note, targets
        )
        try:
            output = _call(command, arguments, context, writing=True)
        except (AgentError, Halted) as error:
            if not isinstance(error, Unsure) and not context.files.changed:
                run.log.forget(address)
                raise
            run.log.explain(address, str(error), _left_by(unchanged, context))
            raise Unsure(run.log.entries[address].note) from error.__cause__
        run.log.finish_write(address, output, _left_by(unchanged, context))
    run.tally.has_written = True
    if command.replaces:
        run.tally.outputs.update(file for file in context.files.replaced if str(file) not in run.log.seen)
    return output


def _left_by(unchanged: list[Path], context: CallContext) -> Stamps:
    """How a write left the files that the run has read, so that its own work does not count as a change."""
    if context.files.changed:
        return context.files.stamps
    return {str(file): stamp(file) for file in unchanged}


def _files_of(command: Command, arguments: Json, context: CallContext) -> list[Path]:
    texts = paths_of(command, arguments) + likely_paths(command, arguments, context.path)
    return files_named(texts, context.path)


def _call(command: Command, arguments: Json, context: CallContext, *, writing: bool) -> Json:
    assert command.call is not None
    with as_agent_error(writing=writing):
        # Variables are immutable, and only a pure command is trusted to leave its arguments alone.
        result = command.call(arguments if command.pure else _plain(arguments))
    plain = result if command.pure and isinstance(result, dict | list | str) else _plain(result)
    output = plain if isinstance(plain, dict) else {"result": plain}
    if context.run.passes_secrets and not command.pure:
        note_secrets(output, {}, context.run.secrets)
    return output


def _plain(value: Any) -> Any:
    """A copy made only of JSON's types."""
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, Table):
        return Table(map(dict, value), value.columns, value.decimal, value.places)
    if isinstance(value, dict):
        return {str(key): _plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [_plain(part) for part in value]
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return _plain(dataclasses.asdict(value))
    return value.isoformat() if hasattr(value, "isoformat") else str(value)

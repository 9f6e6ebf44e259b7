"""Control flow: sequences, conditions, loops, groups, and stored commands as steps."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any

from command_agent.core.definition import Definition, Step, walk
from command_agent.core.errors import AgentError, Failed, Invalid, ModelFailed, Unavailable, Unexpected
from command_agent.core.events import Progress
from command_agent.core.expressions import literal, sole_expression
from command_agent.core.values import Json, abridge, as_text
from command_agent.execution import history, item_flow
from command_agent.execution.approval.loops import LeftOut, is_left_out
from command_agent.execution.binding import bind
from command_agent.execution.call import perform
from command_agent.execution.guards.assumptions import (
    check_learned,
    check_one_match,
    check_reply,
    check_whole,
)
from command_agent.execution.rehearsal import Unknown, holds_unknown, is_known, is_unknown, list_unknown
from command_agent.execution.replies.lookahead import Lookahead, as_used
from command_agent.execution.replies.paging import fetch_all
from command_agent.execution.replies.shapes import is_item
from command_agent.execution.scope import Loop, Scope, complete_inputs
from command_agent.plans.walking import fill_templates, variables_read

_LEFT_OUT = object()


def run_definition(definition: Definition, scope: Scope) -> Json:
    """Its `outputs`, else its last step's output."""
    output = _run_group(definition.steps, definition.outputs, scope, parallel=1)
    return output if isinstance(output, dict) else {} if output is None else {"result": output}


def _run_group(steps: Sequence[Step], outputs: Json, scope: Scope, parallel: int) -> Any:
    needs, ahead = _needs(steps) if parallel > 1 else [], Lookahead(steps, outputs)
    tasks = [partial(_run_step, step, scope, ahead) for step in steps]
    values = scope.run.pool.together(tasks, parallel, needs)
    if steps:
        item_flow.note_group(outputs, steps[-1], scope)
    if scope.prefix and is_unknown(outputs, scope):
        return Unknown()
    if outputs:
        return {name: _output(template, scope) for name, template in outputs.items()}
    if values and not scope.prefix and scope.run.policy.rehearse and holds_unknown(values[-1]):
        return None
    return values[-1] if values else None


def _output(template: Any, scope: Scope) -> Any:
    """An output that is taken from a skipped step is null, like the step."""
    expression = sole_expression(template)
    if is_unknown(template, scope):
        return None
    if expression and expression.path and scope.variables.get(expression.path[0], ...) is None:
        return None
    return scope.render(template)


def _run_step(step: Step, scope: Scope, ahead: Lookahead) -> Any:
    run, address = scope.run, scope.prefix + step.id
    if not scope.prefix and not run.policy.rehearse and _may_write(step, scope):
        ahead.check(step, scope.variables, partial(_calls_tool, scope=scope))
    statuses = {} if scope.prefix else run.statuses
    statuses[step.id] = "running"
    try:
        if is_unknown([step.for_each, step.condition, step.arguments, fill_templates(step)], scope):
            value: Any = list_unknown(step, scope, address)
        elif step.for_each is not None:
            value = _for_each(step, scope, address)
        elif not _holds(step, scope):
            value = _LEFT_OUT
            run.tally.skipped.add(step.id)
            item_flow.note_skipped(step, scope, address)
        elif step.repeat:
            value = _repeat(step, scope, address)
        else:
            value = _single(step, scope, address, ahead)
        if value is not _LEFT_OUT and step.expect:
            _check_expectations(step, scope.inner({step.id: value}))
    except (Failed, Invalid) as error:
        if isinstance(error, Failed) and error.step:
            raise
        kind = next(
            (kind for kind in (Unavailable, ModelFailed, Unexpected) if isinstance(error, kind)), Failed
        )
        if kind is Unexpected:
            run.log.note_unmet_expectation()
        named = kind(f"Step {address}{f' ({step.run})' if step.run else ''} failed: {error}")
        named.step = address
        raise named from error.__cause__
    statuses[step.id] = "skipped" if value is _LEFT_OUT else "done"
    scope.variables[step.id] = None if value is _LEFT_OUT else value
    return scope.variables[step.id]


def _single(step: Step, scope: Scope, address: str, ahead: Lookahead) -> Any:
    """The value of a step that is no loop."""
    run, value = scope.run, _once(step, scope, address, step.parallel)
    is_reply = is_known(value) and _is_tool(step.run, scope)
    if is_reply and step.listing is None:
        used = as_used(value, step, ahead, run.plan.commands, lambda: run.shapes.get(step.run))
        if used is not value:
            value, run.calls[address] = used, replace(run.calls[address], output=used)
    check_learned(step, value, address, scope)
    if is_reply:
        check_one_match(step, value, scope)
    return value


def _is_tool(name: str, scope: Scope) -> bool:
    """Whether it is one of the user's own commands, whose replies can take any form."""
    return (
        bool(name) and not scope.run.plan.commands[name].learned and not scope.run.registry.is_standard(name)
    )


def _may_write(step: Step, scope: Scope) -> bool:
    return any(scope.run.plan.commands[part.run].effect == "write" for part in walk([step]) if part.run)


def _calls_tool(step: Step, scope: Scope) -> bool:
    """Whether it does at any depth, in a group or a stored command."""
    called = scope.run.plan.commands[step.run].definition if step.run else None
    inner = called.steps if called else step.steps
    return _is_tool(step.run, scope) or any(_calls_tool(part, scope) for part in inner)


def _holds(step: Step, scope: Scope) -> bool:
    return not step.condition or bool(scope.render(step.condition))


def _check_expectations(step: Step, scope: Scope) -> None:
    for expectation in step.as_written.expect:
        if not is_unknown(expectation["that"], scope) and not scope.render(expectation["that"]):
            raise Unexpected(abridge(as_text(scope.render(expectation["else"])), 1000))


def _for_each(step: Step, scope: Scope, address: str) -> list[Any]:
    items = scope.render(step.for_each)
    if not isinstance(items, list):
        keys = f" It has: {', '.join(items)}." if isinstance(items, dict) else ""
        raise Failed(f"for_each needs a list, and {step.for_each} is not one.{keys}")
    origins, finished = scope.origins | {step.item: scope.origin(step.for_each)}, count(1)

    def scope_of(index: int) -> Scope:
        loop = Loop(step, address, len(items), scope_of, f"{address}[{index}]")
        return scope.inner({step.item: items[index]}).inner({}, origins=origins, loop=loop)

    item_flow.note_loop(step, items, scope, address)
    tally = scope.run.tally
    if tally.usual is not None and _always_writes(step, scope):
        with suppress(AgentError):  # The item whose condition is faulty will report it.
            chosen = sum(_holds(step, scope_of(index)) for index in range(len(items)))
            tally.expected = max(tally.expected, tally.writes + chosen)

    def one(index: int) -> Any:
        inner, own, value = scope_of(index), f"{address}[{index}]", _LEFT_OUT
        with suppress(LeftOut):
            if not is_left_out(scope.run, own) and _holds(step, inner):
                value = _once(step, inner, own, parallel=1)
                check_learned(step, value, own, scope)
                scope.run.items.end_round(own, value)
        if is_left_out(scope.run, own):
            tally.left_out.add(step.id)
            scope.run.items.dismiss(own)
        tally.finished_items.add(own)
        scope.run.tell(Progress(address, next(finished), len(items)))
        return value

    values = scope.run.pool.together([partial(one, index) for index in range(len(items))], step.parallel)
    scope.run.items.end_loop(address)
    if all(value is _LEFT_OUT for value in values):
        (tally.skipped if items else tally.empty_loops).add(step.id)
    return [value for value in values if value is not _LEFT_OUT]


def _always_writes(step: Step, scope: Scope) -> bool:
    command = scope.run.plan.commands.get(step.run)
    if command and not command.definition:
        return command.effect == "write" and not command.only_reads
    inner = command.definition.steps if command and command.definition else step.steps
    return any(_always_writes(part, scope) for part in inner if not part.condition and part.for_each is None)


def _repeat(step: Step, scope: Scope, address: str) -> list[Any]:
    rounds: list[Any] = []
    for index in range(int(step.repeat["max"])):
        rounds = [*rounds, _once(step, scope.inner({step.id: rounds}), f"{address}[{index}]", step.parallel)]
        check_learned(step, rounds[-1], f"{address}[{index}]", scope)
        until, inner = step.repeat.get("until", False), scope.inner({step.id: rounds})
        if is_unknown([until, step.arguments], inner) or inner.render(until):
            break
    return rounds


def _once(step: Step, scope: Scope, address: str, parallel: int, *, is_page: bool = False) -> Any:
    run, confirm = scope.run, scope.confirm or step.confirm
    run.pool.check()
    item_flow.note_condition(step, scope, address)
    if step.steps:
        return _run_group(
            step.steps, step.outputs, scope.inner({}, prefix=f"{address}/", confirm=confirm), parallel
        )
    command = run.plan.commands[step.run]
    if step.listing is not None:
        return _list(step, step.listing, scope, address)
    if command.definition is None:
        output = perform(command, step, scope, address)
        item_flow.note_call(command, step, scope, address)
        if is_known(output) and _is_tool(step.run, scope):
            if not is_page:  # `list` judges its own replies.
                check_reply(step, address, scope)
            if not run.policy.rehearse:
                run.shapes.note(step.run, output, run.secrets.mask)
        if not is_page:
            check_whole(step, address, scope)
        return output
    bound = bind(command, step, scope, address)
    inputs, prefix = (
        complete_inputs(command.definition, bound.arguments, run.now, run.registry),
        f"{address}/",
    )
    inner = replace(Scope.of(run, inputs, bound.origins, "the command"), prefix=prefix, confirm=confirm)
    inner = replace(inner, loop=scope.loop, owner=command.name)
    item_flow.note_inputs(step, inputs, scope, address)
    last_run = history.enter(run, command.definition, command.name, inputs, prefix)
    outputs = run_definition(command.definition, inner.with_last_run(last_run))
    history.leave(run, outputs, prefix)
    return outputs


def _list(step: Step, options: Json, scope: Scope, address: str) -> list[Any]:
    """Each further page is a call with its own address, so a resumed run finds it in the journal."""

    def call(changes: Json, number: int) -> Any:
        page = replace(step, listing=None, arguments=step.arguments | literal(changes))
        return _once(page, scope, f"{address}[{number}]" if number else address, parallel=1, is_page=True)

    def is_known_item(record: Json) -> bool:
        return is_item(record, scope.run.shapes.get(step.run))

    command = scope.run.plan.commands[step.run]
    items = fetch_all(options, command, scope.render(step.arguments), call, is_known_item)
    if not options.keys() & {"cursor", "page", "offset", "split"}:
        check_whole(step, address, scope)
    return items


def _needs(steps: Sequence[Step]) -> list[set[int]]:
    """For each step, the places of the earlier steps that it reads."""
    places = {step.id: at for at, step in enumerate(steps)}
    return [
        {places[name] for name in variables_read(step) if places.get(name, at) < at}
        for at, step in enumerate(steps)
    ]

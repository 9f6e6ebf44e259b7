"""Stopping a run at a reply that it cannot go on from, before its next write."""

from contextlib import suppress
from typing import Any

from command_agent.core.dates import EVERY_PERIOD
from command_agent.core.definition import Step, walk
from command_agent.core.errors import Failed, Unexpected
from command_agent.core.patterns import lazy_compile
from command_agent.core.values import abridge, as_text
from command_agent.execution.rehearsal import is_known
from command_agent.execution.replies.judging import departure, quoted, reports_failure, tests_of
from command_agent.execution.replies.lookups import is_lookup, lookup_of
from command_agent.execution.replies.paging import more_remains, says_more
from command_agent.execution.run import Run
from command_agent.execution.scope import Scope

_SAYS_ALL = lazy_compile(rf"(?i)\b(?!{EVERY_PERIOD})(?:all|every)\b")


def check_reply(step: Step, address: str, scope: Scope) -> None:
    """Stop if one of the user's tools has reported a failure in words."""
    run = scope.run
    call, command = run.calls[address], run.plan.commands[step.run]
    if reports_failure(call, command, step, run.plan.definitions):
        _stop(_own_text(step, call.output, scope), call.output, address, run)


def check_whole(step: Step, address: str, scope: Scope) -> None:
    """Stop a job that says "all" at a reply which says that it is one page, unless the plan sees to that."""
    run = scope.run
    call, definition, command = run.calls.get(address), run.plan.definition, run.plan.commands[step.run]
    if not (call and definition) or command.pure or command.writes(call.arguments):
        return
    if not (key := says_more(call.output)):
        return
    words = run.task.request or " ".join([definition.description, *definition.phrasings[:1]])
    alike = [part for plan in run.plan.definitions for part in walk(plan.steps) if part.run == step.run]
    pages_itself = "[" in address or (len(alike) > 1 and step.listing is None)
    is_seen_to = pages_itself or any(key in test for test in tests_of(step, run.plan.definitions))
    if _SAYS_ALL.search(words) and not is_seen_to and not is_lookup(step, definition):
        raise Unexpected(more_remains(key))


def check_learned(step: Step, value: Any, address: str, scope: Scope) -> None:
    """Stop if the step's value departs from what the taught run relied on."""
    run = scope.run
    if step.run and is_known(value) and (text := departure(step, value, run.plan.commands[step.run])):
        _stop(_own_text(step, value, scope) or text, value, address, run)


def check_one_match(step: Step, value: Any, scope: Scope) -> None:
    """Stop a new plan that would act on the first of several matches. Its own `expect` overrules this."""
    run, plan = scope.run, scope.run.plan
    if plan.route != "planned" or not plan.definition or step.expect or scope.owner:
        return
    lookup = lookup_of(step, value, plan.definition, run.task.request)
    if lookup and len(lookup.items) > 1 and any(c.effect == "write" for c in plan.commands.values()):
        raise Unexpected(
            f"It found {len(lookup.items):,} matches, and the plan would take the first: "
            f"{quoted(lookup.items)}. Say which one you mean."
        )


def _own_text(step: Step, value: Any, scope: Scope) -> str:
    """The author's words, if one of the step's own expectations fails too. A loop's are tested at its end."""
    inner = scope.inner({step.id: value})
    for expectation in step.as_written.expect if step.for_each is None and not step.repeat else ():
        with suppress(Failed):
            if not inner.render(expectation["that"]):
                return str(abridge(as_text(inner.render(expectation["else"])), 1000))
    return ""


def _stop(reason: str, reply: Any, address: str, run: Run) -> None:
    """A resumed run makes a read again. A write may have acted, so a person must say whether it did."""
    message = f"{reason} It answered {quoted(reply)}.".lstrip()
    entry = run.log.entries.get(address)
    if entry and not entry.note:
        run.log.forget(address)
    elif entry and not (run.plan.route == "planned" and run.plan.rounds and run.policy.replans):
        # For a planner it stays finished, so that a repaired plan cannot make the same write again.
        run.log.explain(address, message, entry.sources)
        message += " Check whether it took effect, then resume with --skip if it did, or --redo if not."
    raise Unexpected(message)

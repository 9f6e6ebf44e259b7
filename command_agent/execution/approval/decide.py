"""Who approves a call: nobody needs to, a flag, a standing rule, or a person."""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cache
from pathlib import Path

from command_agent.core.channel import CHANGED_MEANWHILE, Approve, ApproveLoop, Decision, Proposal, Reject
from command_agent.core.command import Command
from command_agent.core.definition import Step
from command_agent.core.errors import AgentError
from command_agent.core.events import ApprovalAnswered, ApprovalAsked
from command_agent.core.values import as_text, sha256
from command_agent.execution.approval import loops
from command_agent.execution.approval.allowing import flag_for, is_allowed
from command_agent.execution.approval.cautions import cautions
from command_agent.execution.binding import Bound
from command_agent.execution.context import CallContext
from command_agent.execution.explaining import explain
from command_agent.execution.faults import as_agent_error
from command_agent.execution.files.paths import is_typed, paths_of
from command_agent.execution.guards.overwrites import short_path
from command_agent.execution.run import Unanswered
from command_agent.execution.scope import Scope
from command_agent.journal.calls import stamp
from command_agent.journal.storage import Rules


def decide(
    command: Command,
    step: Step,
    scope: Scope,
    bound: Bound,
    context: CallContext,
    read: loops.Read,
    *,
    problem: str | None,
    again: bool,
    changed: Collection[str],
) -> Decision:
    """`again` is for a call that the person has just edited or sent back, and must see once more.

    `changed` are the files that have changed since the run read them. No flag approves that.
    """
    run = scope.run
    if is_allowed(command, step, scope, bound) and not changed:
        return Approve()
    reasons = tuple(
        f"{short_path(Path(path), run)} has changed since this run read it" for path in sorted(changed)
    )
    reasons += cautions(command, step, scope, bound)
    if command.writes(bound.arguments):
        reasons += loops.reread_cautions(scope)
    if run.log.choice(context.address).get("shifted"):
        reasons += ("your edit was made before the loop's items were read again",)
    insists = bool(reasons) or step.confirm or scope.confirm or again
    if not insists and not command.writes(bound.arguments):
        return Approve()

    is_first_sight = not (again or problem or changed)
    table = cache(
        lambda: loops.table_for(scope, context.address, reasons, read, _preview) if is_first_sight else []
    )

    def complete(proposal: Proposal) -> Proposal:
        return replace(
            proposal,
            takes_feedback=bool(step.fill) or (run.policy.replans and run.plan.can_be_revised),
            notes=lambda: explain(step, scope, bound.arguments),
            loop=lambda: tuple(row.call for row in table()),
            approved=not again and loops.is_approved(command, bound.arguments, reasons, run, context.address),
        )

    def ask() -> Decision:
        if loops.is_in_left_out_item(scope):
            return Reject()
        # Checked here, on the asking thread, so that "always" covers the parallel calls queued behind it.
        if not insists and not run.record.untrusted and Rules(run.journal).has(command.name, str(run.folder)):
            return Approve()
        run.tell(ApprovalAsked(context.address, command.name))
        proposal, decision = _put(command, bound, context, reasons, problem, complete)
        if decision is None:
            flag = flag_for(command, bound) if reasons else "--yes"
            remedy = "start the job anew, which reads it again" if changed else f"pass {flag}"
            because = f", because {' and '.join(reasons)}" if reasons else ""
            raise Unanswered(
                f"Step {context.address} ({command.name}) needs approval{because}. "
                f"Answer at a terminal, or {remedy}.",
                proposal,
            )
        if isinstance(decision, ApproveLoop):
            loops.record(decision, table(), run)
        answer = type(decision).__name__.lower().removesuffix("loop")
        run.tell(ApprovalAnswered(context.address, command.name, answer))
        return decision

    decision = run.pool.on_first_thread(ask)
    if loops.is_in_left_out_item(scope):
        raise loops.LeftOut
    return decision


def _put(
    command: Command,
    bound: Bound,
    context: CallContext,
    reasons: tuple[str, ...],
    problem: str | None,
    complete: Callable[[Proposal], Proposal],
) -> tuple[Proposal, Decision | None]:
    """A yes is to the preview that was shown, so a file that changes meanwhile is shown again."""
    files = [context.path(text) for text in paths_of(command, bound.arguments)]
    while True:
        before = [*map(stamp, files)]
        shown: list[str] = []
        proposal = _proposal(command, bound, context, reasons, problem, shown)
        proposal = complete(proposal)
        with context.run.while_asking():
            decision = context.run.channel.approve(proposal)
        if isinstance(decision, Approve) and decision.always and not reasons:
            Rules(context.run.journal).add(command.name, str(context.run.folder))
        if not (isinstance(decision, Approve) and shown) or before == [*map(stamp, files)]:
            return proposal, decision
        if shown == [_preview(command, bound, context)]:
            return proposal, decision
        problem = CHANGED_MEANWHILE


def _preview(command: Command, bound: Bound, context: CallContext) -> str:
    mask = context.run.secrets.mask
    try:
        with context.current(), as_agent_error():
            return str(mask(command.preview(bound.arguments))) if command.preview else ""
    except AgentError as error:
        return f"No preview: {mask(str(error))}"


def _proposal(
    command: Command,
    bound: Bound,
    context: CallContext,
    reasons: tuple[str, ...],
    problem: str | None,
    shown: list[str],
) -> Proposal:
    """The preview is added to `shown` if the channel asks for it."""
    run, mask = context.run, context.run.secrets.mask

    def preview() -> str:
        shown[:] = shown or [_preview(command, bound, context)]
        return shown[0]

    arguments = mask(bound.arguments)
    typed = {
        name
        for name, value in bound.arguments.items()
        if bound.origins.get(name) in ("the plan", "the command")
        and isinstance(value, str | int | float)
        and is_typed(as_text(value), run.record.typed["request"])
    }
    return Proposal(
        run=run.id,
        step=context.address,
        command=command.name,
        arguments=arguments,
        origins={name: "you" if name in typed else bound.origins[name] for name in arguments},
        cautions=tuple(mask(list(reasons))),
        preview=preview,
        fingerprint=sha256(as_text([run.id, context.address, command.name, arguments])),
        problem=mask(problem),
    )

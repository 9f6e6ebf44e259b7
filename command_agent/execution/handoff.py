"""One agent handing a request to another, in a run of its own that resumes and undoes with the first."""

from command_agent.core.errors import Declined, Failed, Interrupted, ModelFailed, Refused, Unsure, Waiting
from command_agent.core.task import Task
from command_agent.core.values import Json, as_text, sha256
from command_agent.execution.executor import CommandExecutor, Work
from command_agent.execution.run import Run, Unanswered
from command_agent.journal import prompts, runs
from command_agent.journal.record import Caller, Policy, Record

MAX_DEPTH = 4

# A failure is the other agent's last word: planning around it could repeat the writes that it made.
_ERRORS = {
    "waiting": Waiting,
    "unsure": Unsure,
    "refused": Refused,
    "interrupted": Interrupted,
    "declined": Declined,
}


def hand_off(
    executor: CommandExecutor, begin: Work, resume: Work, parent: Run, agent: str, request: str, inputs: Json
) -> Json:
    """The other agent's outputs. A hand-off always gets the same id, so it is resumed, not repeated."""
    _check_allowed(parent, agent)
    call = as_text(parent.secrets.mask([parent.id, agent, request, inputs]))
    parent.occurrences[call] += 1
    id = sha256(f"{call}{parent.occurrences[call]}")[:12]
    policy, status = (
        Policy(allow=parent.policy.allow, rehearse=parent.policy.rehearse),
        runs.status_of(executor.journal, id),
    )
    if status:
        result = executor.go_on(id, resume, policy, parent=parent)
    else:
        task = Task(request=request, inputs=dict(inputs), folder=parent.folder, now=parent.now)
        caller = Caller(
            agent=agent,
            user=parent.caller.user,
            root=parent.caller.root or parent.id,
            depth=parent.caller.depth + 1,
            spoken=parent.record.typed,
        )
        record = Record(task=task, caller=caller, policy=policy)
        result = executor.start(record, lambda run: begin(run.join(parent)), id)
    for key in ("calls", "input_tokens", "output_tokens") if status != "done" else ():
        parent.model.usage[key] += result.model[key]
    parent.tally.listed += result.writes or ()
    if result.status == "done":
        return dict(parent.secrets.unmask(result.outputs))
    message = f"Agent {agent}: {result.error}"
    if result.status == "waiting" and (prompt := prompts.load(executor.journal, id)):
        raise Unanswered(message, prompt)
    raise _ERRORS.get(result.status, ModelFailed)(message)


def _check_allowed(parent: Run, agent: str) -> None:
    if parent.policy.agents is not None and agent not in parent.policy.agents:
        listed = ", ".join(parent.policy.agents) or "none"
        raise Failed(
            f"{parent.caller.agent} may not hand a request to {agent!r}. Its profile lists: {listed}."
        )
    if parent.caller.depth >= MAX_DEPTH:
        raise ModelFailed(f"Agents may hand a request on {MAX_DEPTH} times at most.")

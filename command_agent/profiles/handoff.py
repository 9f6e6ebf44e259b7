"""One agent handing a request to another, in a run of its own that resumes and undoes with the first."""

import hashlib
from collections.abc import Callable

from command_agent.core.errors import Declined, Failed, Interrupted, ModelFailed, Refused, Unsure, Waiting
from command_agent.core.result import Result
from command_agent.core.values import Json, as_text
from command_agent.execution.run import Run

MAX_DEPTH = 4

# A failure is the other agent's last word: planning around it could repeat the writes that it made.
_ERRORS = {
    "waiting": Waiting,
    "unsure": Unsure,
    "refused": Refused,
    "interrupted": Interrupted,
    "declined": Declined,
}


def hand_off(parent: Run, name: str, request: str, inputs: Json, ask: Callable[[str], Result]) -> Json:
    """`ask` starts or resumes the run with the given id. The same hand-off always gets the same id."""
    record = parent.record
    if record.agents is not None and name not in record.agents:
        listed = ", ".join(record.agents) or "none"
        raise Failed(f"{record.agent} may not hand a request to {name!r}. Its profile lists: {listed}.")
    if record.depth >= MAX_DEPTH:
        raise ModelFailed(f"Agents may hand a request on {MAX_DEPTH} times at most.")
    call = as_text(parent.secrets.mask([parent.id, name, request, inputs]))
    parent.handed.append(call)
    result = ask(hashlib.sha256(f"{call}{parent.handed.count(call)}".encode()).hexdigest()[:12])
    if result.status != "done":
        raise _ERRORS.get(result.status, ModelFailed)(f"Agent {name}: {result.error}")
    return dict(parent.secrets.unmask(result.outputs))

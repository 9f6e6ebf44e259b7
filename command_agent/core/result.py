"""How a run ended, in the shape that `--json` prints."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, TypedDict

from command_agent.core.errors import AgentError, Status
from command_agent.core.values import Json

if TYPE_CHECKING:
    from command_agent.core.task import Trace

Route = Literal["recalled", "planned", "named"]

EXIT_CODES: dict[Status, int] = {
    "done": 0,
    "running": 0,
    "undone": 0,
    "failed": 1,
    "invalid": 2,
    "declined": 3,
    "refused": 4,
    "waiting": 4,
    "unsure": 5,
    "interrupted": 130,
}

# Keys that `--json` has only when they apply.
_OPTIONAL = ("note", "writes")


class Usage(TypedDict):
    calls: int
    input_tokens: int
    output_tokens: int


def no_usage() -> Usage:
    return {"calls": 0, "input_tokens": 0, "output_tokens": 0}


@dataclass
class Result:
    """`plan` is the document that ran or would run, and `why` says why recall matched or did not.

    `note` says why a run with steps that write changed nothing. `writes` are those that a rehearsal lists.
    """

    status: Status
    run: str | None = None
    route: Route | None = None
    command: str | None = None
    inputs: Json = field(default_factory=dict)
    outputs: Json = field(default_factory=dict)
    steps: list[Json] = field(default_factory=list)
    model: Usage = field(default_factory=no_usage)
    error: str | None = None
    plan: Json | None = None
    why: str | None = None
    request: str | None = None
    started: str | None = None
    writes: list[Json] | None = None
    note: str | None = None
    trace: "Trace | None" = field(default=None, repr=False, compare=False)

    @property
    def title(self) -> str:
        """What ran: the stored command, else the request, else the first step's command."""
        return self.command or self.request or (self.steps[0]["run"] if self.steps else "") or ""

    def check(self) -> "Result":
        """Return this result if it is `done`; otherwise raise an `AgentError` with its status."""
        if self.status != "done":
            error = AgentError(self.error)
            error.status = self.status
            raise error
        return self

    def to_dict(self) -> Json:
        return {
            name: value
            for name, value in vars(self).items()
            if name != "trace" and (value is not None or name not in _OPTIONAL)
        }

"""What every row of a batch shares, and what is known about each row between attempts."""

import json
from collections.abc import Mapping
from dataclasses import field
from typing import Literal

from command_agent.core.command import Command
from command_agent.core.definition import Definition
from command_agent.core.errors import Settle, Status
from command_agent.core.frozen import frozen
from command_agent.core.result import Usage, no_usage
from command_agent.core.values import Json, abridge

# Of `Job`, `Attempt` and `RowStatus`, in the batch's state and in Temporal's history.
FORMAT = 1
MAX_KEPT_CHARACTERS = 200_000


@frozen(kw_only=True)
class Job:
    """What all rows of a batch share.

    Attributes:
        definitions: The command's own, if it is a stored one, and those of the stored commands it calls.
        typed: The inputs from the command line. Cells are not typed, so a path or host in one still asks.
        approved: Ordinary writes may go ahead, as with `--yes`.
        only_reads: No command that the job can reach writes.
    """

    name: str
    definitions: dict[str, Json]
    typed: Json
    allow: list[str]
    approved: bool
    only_reads: bool


@frozen(kw_only=True)
class RowStatus:
    """How far a row has come. Secrets in it are masked.

    Attributes:
        wrote: Its run has begun a write, or may have.
        rests_on: The inputs that its run read up to its last write. Empty if that is not known.
        carried: An unfinished run's journal, with which a machine that lacks it can go on.
        lost: An attempt left no record of what it wrote.
        corrected: The inputs that were changed in the table after its run began.
        ticket: The id of the Temporal workflow whose result has yet to be collected.
        unconfirmed_since: When the ticket was made, until the server is known to have it.
    """

    status: Status | Literal["pending"] = "pending"
    run: str | None = None
    outputs: Json = field(default_factory=dict)
    error: str | None = None
    model: Usage = field(default_factory=no_usage)
    wrote: bool = False
    rests_on: list[str] = field(default_factory=list)
    carried: Json | None = None
    lost: bool = False
    corrected: list[str] = field(default_factory=list)
    ticket: str | None = None
    unconfirmed_since: float | None = None

    def to_dict(self) -> Json:
        """As JSON, with large outputs cut short."""
        choices: tuple[Json, ...] = (self.outputs, abridge(self.outputs, 1_000, 20), {})
        fitting = next(choice for choice in choices if len(json.dumps(choice)) <= MAX_KEPT_CHARACTERS)
        return vars(self) | {"outputs": fitting}


@frozen
class Attempt:
    """One attempt at one row. `settle` is what a person decided about a write whose outcome is unknown."""

    inputs: Json
    before: RowStatus
    settle: Settle | None = None


def definitions_of(commands: dict[str, Command]) -> dict[str, Definition]:
    return {name: command.definition for name, command in commands.items() if command.definition}


def writers_of(commands: Mapping[str, Command]) -> list[str]:
    return [name for name, command in commands.items() if command.effect == "write" and not command.learned]

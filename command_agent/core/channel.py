"""What is put to a person, and what they can answer."""

import json
from collections.abc import Callable
from typing import Literal, Protocol

from command_agent.core.errors import Refused, Waiting
from command_agent.core.events import Event
from command_agent.core.frozen import frozen
from command_agent.core.values import Json, sha256

Origin = Literal["you", "an earlier step", "a model", "the plan", "the command"]

CHANGED_MEANWHILE = "What this would replace has changed since it was shown. Look again."


@frozen(kw_only=True)
class LoopCall:
    """One row of a loop's table. Secrets in it are masked.

    Attributes:
        id: Changes with the arguments, the cautions and any file that the call replaces.
        item: The number of the loop's item, from 1. An item can make several calls.
        records: By argument, the fields of the record that its note describes, to show as columns.
        preview: Only for a call that replaces a file.
    """

    id: str
    item: int
    step: str
    command: str
    arguments: Json
    notes: dict[str, str]
    records: dict[str, dict[str, str]]
    cautions: tuple[str, ...]
    preview: str


@frozen(kw_only=True)
class Proposal:
    """A call that waits for approval. Secrets in it are masked.

    Attributes:
        origins: Where each argument came from.
        cautions: Why a blanket yes must not answer this one. Empty for an ordinary write.
        preview: Gives all that would be written, or a diff. It can be slow, so it is made on demand.
        fingerprint: The same whenever the same step proposes the same arguments, also after a restart.
        problem: Why the last answer did not settle it, such as an invalid edit.
        takes_feedback: A model or a planner can act on a rejection that says what to change.
        notes: Gives what some arguments stand for: the record that an id came from, a date's weekday.
        loop: Gives the calls of the loop around this one, if there are several, for one `ApproveLoop`.
        approved: A person has said yes to this very call in a loop's table. A channel may still refuse.
    """

    run: str
    step: str
    command: str
    arguments: Json
    origins: dict[str, Origin]
    cautions: tuple[str, ...]
    preview: Callable[[], str]
    fingerprint: str
    problem: str | None = None
    takes_feedback: bool = True
    notes: Callable[[], dict[str, str]] = dict
    loop: Callable[[], tuple[LoopCall, ...]] = tuple
    approved: bool = False


@frozen
class Approve:
    """A yes to this one call."""

    always: bool = False


@frozen
class ApproveLoop:
    """A yes to some of a loop's calls, by id. The `left_out` ones' items are skipped. Others ask later."""

    calls: frozenset[str]
    left_out: frozenset[str] = frozenset()


@frozen
class Edit:
    """New values for some arguments. They are validated, and the call is proposed again."""

    changes: Json


@frozen
class Reject:
    feedback: str | None = None


Decision = Approve | ApproveLoop | Edit | Reject


@frozen
class Question:
    """`assumed` is the answer that `--yes` gives. Without one, only a person can answer.

    The executor fills in the `run` and `step` that ask, and the `number` of times that they have asked it.
    """

    text: str
    choices: tuple[str, ...] = ()
    assumed: str | None = None
    secret: bool = False
    detail: str = ""
    run: str = ""
    step: str = ""
    number: int = 1

    @property
    def fingerprint(self) -> str:
        """The same whenever the same step asks this, also after a restart."""
        place = [self.run, self.step, self.number, self.text, self.choices, self.detail]
        return sha256(json.dumps(place))


def secret_question(label: str) -> Question:
    """What a resumed run asks, since the journal holds no secret."""
    return Question(f"The secret {label}", secret=True)


class Channel(Protocol):
    def approve(self, proposal: Proposal) -> Decision | None:
        """None when there is nobody to ask."""

    def ask(self, question: Question) -> str | None:
        """One of the choices, if it has any. None when there is nobody to ask."""

    def tell(self, event: Event) -> None: ...


def is_unattended(channel: Channel) -> bool:
    """Whether nobody sees what happens. A channel says so with the attribute `unattended`."""
    return getattr(channel, "unattended", False)


def confirm(channel: Channel, text: str, *, detail: str = "", assumed: bool = False) -> bool | None:
    """A yes-or-no question; `assumed` is what `--yes` answers. None when there is nobody to ask."""
    answer = channel.ask(Question(text, ("yes", "no"), "yes" if assumed else "no", detail=detail))
    return None if answer is None else answer == "yes"


def require_yes(answer: bool | None, *, waiting: str, refused: str) -> None:
    """Stop unless `confirm` gave a yes. `waiting` is for nobody to ask, and is followed by the remedy."""
    if answer is None:
        raise Waiting(f"{waiting} Answer at a terminal, or pass --yes.")
    if not answer:
        raise Refused(refused)

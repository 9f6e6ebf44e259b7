"""The ways a run stops. Each class is one status, and each message gives the cause and the remedy."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any, Literal

# What a person says of a write whose outcome is unknown.
Settle = Literal["redo", "skip"]
Status = Literal[
    "done",
    "failed",
    "invalid",
    "declined",
    "refused",
    "waiting",
    "unsure",
    "interrupted",
    "running",
    "undone",
]


class AgentError(Exception):
    """Something the user can act on. It is shown as a message, never as a traceback."""

    status: Status = "failed"


class Failed(AgentError):
    """A step went wrong. Raised by a write, it promises that nothing was changed."""

    step: str | None = None


class Unavailable(Failed):
    """A service is down or slow. Reads are retried, and no plan is changed because of it."""


class Unexpected(Failed):
    """A step's `expect` does not hold. The plan is right to stop, so a stored one is not repaired."""


class ModelFailed(Failed):
    """The language model gave no usable reply, which no other plan would mend."""


class Ambiguous(Failed):
    """The data can be read in several ways, and one of the command's own arguments says which.

    The person is asked, and the call is made again with the answer, which the stored command then keeps.

    Attributes:
        choices: Each reading in words, with the argument's value for it. A mapping adds to the one given.
    """

    def __init__(self, message: str, argument: str, choices: Mapping[str, Any]) -> None:
        super().__init__(message)
        self.argument, self.choices = argument, dict(choices)


class Invalid(AgentError):
    """Bad usage, input or file. `location` is the path of keys to the fault within a document."""

    status: Status = "invalid"

    def __init__(self, message: str, location: Iterable[str | int] = ()) -> None:
        super().__init__(message)
        self.location = tuple(location)


class Conflict(Invalid):
    """What the person saw is no longer so."""


class Declined(AgentError):
    """No stored command fits, and no plan covers the whole request."""

    status: Status = "declined"


class Refused(AgentError):
    """The user said no. With `feedback`, they also said what they want instead."""

    status: Status = "refused"

    def __init__(self, message: str, feedback: str | None = None) -> None:
        super().__init__(message)
        self.feedback = feedback


class Waiting(AgentError):
    """There is a question, and nobody to ask."""

    status: Status = "waiting"


class Unsure(AgentError):
    """A write began and its outcome is unknown. The message says what to check."""

    status: Status = "unsure"


class Interrupted(AgentError):
    status: Status = "interrupted"

    def __init__(self, message: str = "It was stopped by Ctrl-C or a signal.") -> None:
        super().__init__(message)


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence to append to a message when `word` looks like a typo, else nothing."""
    close = get_close_matches(word, list(choices), n=1)
    return f" Did you mean {close[0]!r}?" if close else ""


def missing_extra(feature: str, extra: str) -> Invalid:
    return Invalid(
        f"{feature} needs the {extra!r} extra. Install it from the source folder: pip install '.[{extra}]'"
    )

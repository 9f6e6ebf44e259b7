"""The one stream of what happens in a run. Secrets are masked before an event is sent."""

from collections.abc import Callable
from typing import Any, Literal

from command_agent.core.frozen import frozen
from command_agent.core.result import Result
from command_agent.core.values import Json

Level = Literal["info", "warning", "error"]


@frozen(kw_only=True)
class Event:
    run: str = ""


@frozen
class RunStarted(Event):
    """It carries no request, because which of its words are secret is known only once there is a plan."""


@frozen
class Recalled(Event):
    command: str
    inputs: Json


@frozen
class Planned(Event):
    plan: Json


@frozen
class StepStarted(Event):
    """`step` is the call's address: its id, after those of the loops and commands around it."""

    step: str
    command: str


@frozen
class StepFinished(Event):
    """`output` is abridged."""

    step: str
    command: str
    status: str
    output: Any = None


@frozen
class Progress(Event):
    label: str
    done: int
    total: int


@frozen
class ApprovalAsked(Event):
    step: str
    command: str


@frozen
class ApprovalAnswered(Event):
    step: str
    command: str
    answer: str


@frozen
class ModelText(Event):
    """The next piece of a text that a model is writing."""

    text: str


@frozen
class ModelCalled(Event):
    model: str
    input_tokens: int
    output_tokens: int


@frozen
class Message(Event):
    content: str | list[Json]
    level: Level = "info"


@frozen
class RunFinished(Event):
    result: Result


Listener = Callable[[Event], None]

"""The one stream of what happens in a run. Secrets are masked before an event is sent."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from command_agent.core.result import Result
from command_agent.core.values import Json

Level = Literal["info", "warning", "error"]


@dataclass(frozen=True, kw_only=True)
class Event:
    run: str = ""


@dataclass(frozen=True)
class RunStarted(Event):
    """It carries no request, because which of its words are secret is known only once there is a plan."""


@dataclass(frozen=True)
class Recalled(Event):
    command: str
    inputs: Json


@dataclass(frozen=True)
class Planned(Event):
    plan: Json


@dataclass(frozen=True)
class StepStarted(Event):
    """`step` is the call's address: its id, after those of the loops and commands around it."""

    step: str
    command: str


@dataclass(frozen=True)
class StepFinished(Event):
    """`output` is abridged."""

    step: str
    command: str
    status: str
    output: Any = None


@dataclass(frozen=True)
class Progress(Event):
    label: str
    done: int
    total: int


@dataclass(frozen=True)
class ApprovalAsked(Event):
    step: str
    command: str


@dataclass(frozen=True)
class ApprovalAnswered(Event):
    step: str
    command: str
    answer: str


@dataclass(frozen=True)
class ModelText(Event):
    """The next piece of a text that a model is writing."""

    text: str


@dataclass(frozen=True)
class ModelCalled(Event):
    model: str
    input_tokens: int
    output_tokens: int


@dataclass(frozen=True)
class Message(Event):
    content: str | list[Json]
    level: Level = "info"


@dataclass(frozen=True)
class RunFinished(Event):
    result: Result


Listener = Callable[[Event], None]

"""What a running command can reach: the folder, the person, the model and undoable file writes."""

from collections.abc import Callable, MutableMapping, Sequence
from contextvars import ContextVar
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, Protocol

from command_agent.core.channel import Question
from command_agent.core.events import Level
from command_agent.core.result import Usage
from command_agent.core.settings import Settings
from command_agent.core.task import Call
from command_agent.core.values import Json

ChatMessage = tuple[Literal["system", "user", "assistant"], str]


class Model(Protocol):
    """One run's access to language models. It masks secrets, counts tokens and caps calls."""

    usage: Usage

    @property
    def configured(self) -> bool: ...

    def generate(self, instruction: str, data: Json, schema: Json | None = None) -> Any:
        """Have the fill model read `data`, and return text or a value that is valid under `schema`."""

    def converse(self, turns: Sequence[ChatMessage], schema: Json) -> str:
        """One call of the planning model, asking for JSON under `schema`. The reply is not checked."""


class Files(Protocol):
    """Atomic changes to single files. Each makes missing folders and keeps what `undo` needs."""

    def write(self, path: Path, content: bytes, *, private: bool = False) -> None:
        """`private` makes a new file readable by its owner alone."""

    def append(self, path: Path, content: bytes) -> None: ...
    def copy(self, source: Path, target: Path) -> None: ...
    def move(self, source: Path, target: Path) -> None: ...
    def delete(self, path: Path) -> None: ...


class Context(Protocol):
    @property
    def settings(self) -> Settings: ...

    @property
    def now(self) -> datetime:
        """When the run started, in local time."""

    @property
    def model(self) -> Model: ...

    @property
    def files(self) -> Files: ...

    @property
    def calls(self) -> Sequence[Call]:
        """The calls that this run has finished, also before a resume."""

    def reads_of(self, file: Path) -> Sequence[Call]:
        """Those of `calls` that read this file, the latest last."""

    def path(self, text: str) -> Path:
        """A path argument as an absolute path: relative to the run's folder, with `~` expanded."""

    def ask(self, question: Question) -> str:
        """The person's answer. With nobody to ask, the run stops as `waiting`."""

    def tell(self, content: str | list[Json], level: Level = "info") -> None:
        """Show a message, or rows as a table, on whatever channel is in use."""

    def hand_off(self, agent: str, request: str, inputs: Json) -> Json:
        """The outputs of an agent profile that is given this request."""

    def unhandled(self, keys: list[str]) -> list[str]:
        """The keys that no earlier run of this job has handled. For a command that has `remembers`."""

    def at_end(self, action: Callable[[], None]) -> None:
        """Call `action` when the run stops, however it stops."""

    def passages(self, folder: Path, query: str, limit: int) -> list[Json]:
        """The passages of a folder's documents that are nearest in meaning, once its index is up to date."""

    def progress(self, label: str, done: int, total: int) -> None: ...

    def storage(self, owner: str, *, lasting: bool = True) -> MutableMapping[str, Any]:
        """A pack's own JSON values, kept for good or else for as long as the agent lives."""


CURRENT: ContextVar[Context] = ContextVar("context")


def current_context() -> Context:
    """The context of the call in progress, also inside a command's `preview`, `paths` and `schema_for`."""
    return CURRENT.get()

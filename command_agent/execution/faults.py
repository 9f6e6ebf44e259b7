"""Sorting what a command raises by what it means for the run."""

from collections.abc import Iterator
from contextlib import contextmanager

from command_agent.core.errors import AgentError, Failed, ModelFailed, Unavailable, Unsure
from command_agent.core.system import cause_of
from command_agent.execution.threads import Halted

# HTTP clients each have their own exception classes, and these words in common.
_LOST_CONTACT = ("Timeout", "ConnectionError", "NetworkError", "ProtocolError")


@contextmanager
def as_agent_error(*, writing: bool = False) -> Iterator[None]:
    """A write may have acted before it raised, unless the kind of error says that it did not."""
    try:
        yield
    except Halted:
        raise
    except AgentError as error:
        if writing and type(error) in (AgentError, ModelFailed):  # Raised on its way, by the library.
            raise Unsure(str(error)) from error
        raise
    except (Exception, SystemExit) as error:
        if writing:
            raise Unsure(_describe(error)) from error
        if any(word in kind.__name__ for kind in type(error).__mro__ for word in _LOST_CONTACT):
            raise Unavailable(_describe(error)) from error
        raise Failed(_describe(error)) from error


def _describe(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{cause_of(error)}: {error.filename}." if error.filename else f"{error.strerror}."
    return f"{type(error).__name__}: {str(error)[:1000]}"

"""Giving a run's events to its channel and listeners, whose faults must not cost the run its result."""

import inspect
import sys
from collections.abc import Sequence
from contextlib import suppress

from command_agent.core.channel import Channel
from command_agent.core.errors import AgentError, Invalid
from command_agent.core.events import Event, Listener, Message, RunFinished
from command_agent.core.secrets import Secrets


class EventDispatcher:
    """Only the channel can stop the run, by raising `AgentError` before the run has finished."""

    def __init__(self, listeners: Sequence[Listener], secrets: Secrets) -> None:
        for listener in filter(_is_async, listeners):
            raise Invalid(
                f"The listener {_name(listener)} is async, and would never be awaited. Make it a plain "
                "function, which can hand each event to your loop with `loop.call_soon_threadsafe`."
            )
        self._listeners, self._secrets = listeners, secrets
        self._warned_of: set[int] = set()

    def tell(self, channel: Channel, event: Event) -> None:
        try:
            channel.tell(event)
        except (Exception, SystemExit) as error:
            if isinstance(error, AgentError) and not isinstance(event, RunFinished):
                raise
            if warning := self._warning(channel, "The channel", event, error):
                print(warning, file=sys.stderr)
        for listener in self._listeners:
            try:
                listener(event)
            except (Exception, SystemExit) as error:
                if warning := self._warning(listener, f"The listener {_name(listener)}", event, error):
                    with suppress(Exception):
                        channel.tell(Message(warning, "warning", run=event.run))

    def _warning(self, culprit: object, label: str, event: Event, error: BaseException) -> str:
        """Empty after a culprit's first fault, and for a reader of the progress that has merely left."""
        if isinstance(error, BrokenPipeError) or id(culprit) in self._warned_of:
            return ""
        self._warned_of.add(id(culprit))
        fault = f"{type(error).__name__}: {error}"
        return str(
            self._secrets.mask(f"{label} failed on {type(event).__name__}, and the run goes on. {fault}")
        )


def _is_async(listener: Listener) -> bool:
    return any(map(inspect.iscoroutinefunction, (listener, type(listener).__call__)))


def _name(listener: Listener) -> str:
    return getattr(listener, "__name__", type(listener).__name__)

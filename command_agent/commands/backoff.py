"""How long to wait before a request that a server turned away as busy is sent again."""

import re
from time import monotonic

LONGEST_WAIT = 300
MOST_TRIES = 10


class Backoff:
    """The pauses between the tries of one request."""

    def __init__(self) -> None:
        self._tries, self._deadline = 0, monotonic() + LONGEST_WAIT

    def next_pause(self, retry_after: str) -> float | None:
        """The seconds in a `Retry-After` header, else twice as many each time. None means give up."""
        pause = float(retry_after) if re.fullmatch(r"\d+(\.\d+)?", retry_after) else 2.0**self._tries
        self._tries += 1
        return pause if self._tries < MOST_TRIES and monotonic() + pause <= self._deadline else None

"""Regular expressions that are compiled when they are first used.

A run uses few of the patterns in the modules that it imports. Compiling them all costs a tenth of its time.
"""

import re
from typing import Any, cast


class _LazyPattern:
    def __init__(self, source: str, flags: int) -> None:
        self.pattern, self._flags = source, flags

    def __getattr__(self, name: str) -> Any:
        found = getattr(re.compile(self.pattern, self._flags), name)
        setattr(self, name, found)
        return found


def lazy_compile(source: str, flags: int = 0) -> re.Pattern[str]:
    """Like `re.compile`, for a module's constants. Call its methods: the functions of `re` do not take it."""
    return cast(re.Pattern[str], _LazyPattern(source, flags))

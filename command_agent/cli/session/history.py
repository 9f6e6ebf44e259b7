"""The lines typed in earlier sessions."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from prompt_toolkit.history import FileHistory

from command_agent.core.secrets import Secrets, is_secret

# A URL's password, an authorization header, or a long run of letters and digits such as a pasted key.
_CREDENTIAL = re.compile(
    r"(?i)://[^/\s:@]*:[^/\s@]+@|\b(?:bearer|(?:api|access|private) key)\b"
    r"|(?<![^\W_])(?=[a-z]*+\d)[a-z\d]{24,}"
)


class PrivateHistory(FileHistory):
    """A line reaches the file only through `keep`, after its run has shown which values are secret."""

    def __init__(self, home: Path) -> None:
        super().__init__(home / "session-history")

    def load_history_strings(self) -> Iterable[str]:
        try:
            return super().load_history_strings()
        except OSError:
            return []

    def store_string(self, string: str) -> None:
        pass

    def keep(self, line: str, secrets: Secrets) -> None:
        names_one = any(map(is_secret, re.findall(r"[\w-]+", line)))
        if line.startswith(" ") or names_one or _CREDENTIAL.search(line) or secrets.found_in(line):
            return
        with suppress(OSError, UnicodeError):  # A session is still of use without its history.
            Path(str(self.filename)).touch(mode=0o600)
            super().store_string(line)

"""A user's own class or function, named by import path."""

import sys
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from command_agent.core.errors import Invalid


def import_object(path: str, home: Path) -> Any:
    """`module:name`, from the installed packages or from a file beside the profiles."""
    if (folder := str(home / "agents")) not in sys.path:
        sys.path.append(folder)
    try:
        return resolve_name(path)
    except Exception as error:
        raise Invalid(
            f"Cannot import {path!r} (written module:name): {type(error).__name__}: {error}."
        ) from error

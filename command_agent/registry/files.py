"""One command file: its name, its text, and what it defines."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from command_agent.core.definition import Definition
from command_agent.core.documents import MAX_CHARACTERS, parse_document
from command_agent.core.errors import Invalid

SUFFIX = ".yaml"

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,99}")


def is_name(name: str) -> bool:
    return _NAME.fullmatch(name) is not None


def check_name(name: str) -> None:
    if not is_name(name):
        raise Invalid(
            f"{name!r} cannot name a stored command. Use up to 100 letters, digits, '-' and '_', "
            "starting with a letter or digit."
        )


def read_text(path: Path) -> str:
    """With its own line ends, so that a kept version is the same file."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            return file.read(MAX_CHARACTERS + 1)
    except OSError as error:
        raise Invalid(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise Invalid(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None


def parse(text: str, path: Path) -> Definition:
    """A file with no `name` takes the file's."""

    def build(document: Any) -> Definition:
        definition = Definition.from_dict(document)
        if definition.name not in ("", path.stem):
            raise Invalid(
                f"Its name is {definition.name!r} but the file's is {path.stem!r}. Make them the same.",
                ["name"],
            )
        return replace(definition, name=path.stem)

    return parse_document(text, str(path), build)

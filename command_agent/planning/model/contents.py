"""The two ways in which content can reach the planning model: a preview, and the message of a failure."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from command_agent.core.definition import walk
from command_agent.core.errors import Invalid
from command_agent.core.expressions import Expression
from command_agent.core.request import Request
from command_agent.core.secrets import Secrets, is_secret
from command_agent.core.settings import Settings
from command_agent.core.system import expand_home
from command_agent.core.values import Json, Table, abridge, as_text, leaves
from command_agent.planning.model.shapes import column_names, quoted
from command_agent.planning.model.signatures import clip
from command_agent.plans.walking import command_of
from command_agent.registry.registry import CommandRegistry

FAILURE = "failure"
PREVIEW_CHARACTERS = 1500

_PATHS = ("file", "folder", "new_path")
WITHHELD = "‹content›"

_LONGEST_FAILURE = 700
_LONGEST_LABEL = 40
_MOST_DISTINCT = 30
_JSON_TYPES = "string number integer boolean array object null"
_SHORTEST_CONTENT = 4
_MOST_LEAVES = 200_000
_QUOTATION = re.compile(r"""(?<!\w)(?:'((?:[^'\\]|\\.)*+)'|"((?:[^"\\]|\\.)*+)")(?!\w)""")


def preview(name: str, request: Request, settings: Settings) -> Any:
    """The start of a variable, of a part of one, or of a file that the request names.

    With `NAME:COLUMN`, the distinct values of that column instead.
    """
    task, name = request.task, name.strip("{}`'\" \n")
    name, _, column = (part.strip("{}`'\" ") for part in name.partition(":"))
    variables = task.inputs | task.variables
    if name == FAILURE and task.setback and name not in variables:
        value: Any = task.setback
    elif (path := Expression(name).path) and path[0] in variables:
        if any(map(is_secret, path)):
            raise Invalid(f"{name} is a secret")
        value = Expression(name).evaluate(variables)
    else:
        value = _file_start(name, request, settings)
    if column:
        return abridge(Secrets(settings).mask(_distinct(value, column)), 60, _MOST_DISTINCT)
    # Masked before it is cut, or half of a secret would pass.
    start = Secrets(settings).mask(value[:5] if isinstance(value, list) else value)
    return abridge(start, PREVIEW_CHARACTERS if isinstance(start, str) else 300)


def without_contents(message: str, request: Request, registry: CommandRegistry) -> str:
    """The first line of a failure's message, less what it quotes from files and outputs.

    Types and allowed values stay, also those that a write names when it refuses.
    """
    task = request.task
    line = clip(message.strip().partition("\n")[0], 4 * _LONGEST_FAILURE)
    steps = [step.to_dict() for step in (*task.done, *task.remaining)]
    tables = [key for table in request.tables.values() for key in table.columns]
    stopped = [command for step in walk(task.remaining[:1]) if (command := command_of(step, registry))]
    schemas = [_JSON_TYPES, *([command.description, command.input_schema] for command in stopped)]
    known = f"{task.request} {quoted([steps, tables, schemas, list(set(_keys(task.variables)))])}"
    outputs = [task.inputs, *(task.variables.get(step.id) for step in task.done)]
    texts = {str(leaf).strip() for leaf in islice(leaves(outputs), _MOST_LEAVES)}
    writes_with_tools = all(
        c.effect == "write" and not (c.learned or registry.is_standard(c.name)) for c in stopped
    )
    if stopped and writes_with_tools:
        known += f" {quoted(_labels(line, texts, task.inputs))}"
    line = _QUOTATION.sub(lambda found: found[0] if (found[1] or found[2] or "") in known else WITHHELD, line)
    quoted_bare = [
        text for text in texts if len(text) >= _SHORTEST_CONTENT and text in line and text not in known
    ]
    for text in sorted(quoted_bare, key=lambda text: (-len(text), text)):
        line = re.sub(rf"(?<!\w){re.escape(text)}(?!\w)", WITHHELD, line)
    return clip(line.replace(str(task.folder), "."), _LONGEST_FAILURE)


def _labels(refusal: str, data: set[str], given: Json) -> list[str]:
    """The short quotations in a write's refusal that are the tool's own, and no echo of what it was sent.

    Several in a sentence are the values that it allows, even if the run has met them in its data too.
    """
    texts = [found[1] or found[2] or "" for found in _QUOTATION.finditer(refusal)]
    is_choice = len(texts) > 2 and not re.search(r"[\[{]", refusal)
    private = set(map(str, leaves(given))) if is_choice else data
    return [
        text for text in texts if len(text) <= _LONGEST_LABEL and not any(text in part for part in private)
    ]


def _distinct(rows: Any, column: str) -> list[Any]:
    """A column's distinct values, the commonest first."""
    names = column_names(rows) if isinstance(rows, list) else []
    if is_secret(column):
        raise Invalid(f"{column} is a secret")
    if column not in names:
        raise Invalid(
            f"it has no column {column!r}. Its columns: {', '.join(names) or 'none, it is no table'}"
        )
    cells = Counter(as_text(row[column]) for row in rows if isinstance(row, dict) and column in row)
    return [cell for cell, _ in cells.most_common()]


def _keys(value: Any) -> Iterator[str]:
    if isinstance(value, list):
        yield from column_names(value)
    elif isinstance(value, dict):
        for key, part in value.items():
            yield key
            yield from _keys(part)


def without_guarded_files(request: Request, settings: Settings) -> Request:
    """The request, less all that was found in files which only a person may have read."""

    def is_open(name: str | None) -> bool:
        return name is None or not _needs_approval(name, request.task.folder, settings)

    spans = [s for s in request.spans if is_open(s.value if s.kind in _PATHS else s.table)]
    tables = {name: table for name, table in request.tables.items() if is_open(name)}
    return replace(request, spans=tuple(spans), tables=tables, unreadable=())


def _needs_approval(name: str, folder: Path, settings: Settings) -> bool:
    path, folder = (folder / expand_home(name)).resolve(), folder.resolve()
    hidden = not path.is_relative_to(folder) or any(p.startswith(".") for p in path.relative_to(folder).parts)
    return hidden or path.is_relative_to(settings.home.resolve())


def _file_start(name: str, request: Request, settings: Settings) -> str | Table:
    task = request.task
    if not any(span.kind == "file" and span.value == name for span in request.spans):
        raise Invalid(
            f"{name!r} is no variable, nor a file that the request names. Read it in a partial plan"
        )
    path = task.folder / expand_home(name)
    if _needs_approval(name, task.folder, settings) or not path.is_file():
        raise Invalid(f"{name!r} may need the user's approval. Read it in a partial plan")
    if name in request.tables:
        return request.tables[name]
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            return file.read(4 * PREVIEW_CHARACTERS)
    except OSError as error:
        raise Invalid(f"{name!r} cannot be read: {error.strerror}") from None

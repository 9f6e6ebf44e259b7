"""Which files a call touches, and which ones a plan will touch as far as its inputs tell."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from command_agent.core.command import Command
from command_agent.core.definition import Definition, Step, walk
from command_agent.core.errors import AgentError, Invalid
from command_agent.core.expressions import render, variables_in
from command_agent.core.patterns import lazy_compile
from command_agent.core.schemas import with_format
from command_agent.core.values import Json, as_text, is_bulky, leaves
from command_agent.execution.faults import as_agent_error

Locate = Callable[[str], Path]

PATH_FORMATS = ("path", "file-path", "directory-path")
LEADING_INPUT = lazy_compile(r"\{\{\s*(\w+)\s*\}\}(?:/|$)")


def paths_of(command: Command, arguments: Json) -> list[str]:
    """The paths that the command declares, by its schema or its `paths`."""
    if command.paths is None:
        return _stated(command, arguments)
    with as_agent_error():
        return [*_stated(command, arguments), *command.paths(arguments)]


def likely_paths(command: Command, arguments: Json, locate: Locate) -> list[str]:
    """The texts that may be paths, for a user's tool that declares none. Few MCP servers do."""
    if is_standard(command) or command.paths or _stated(command, arguments):
        return []
    texts = leaves([value for value in arguments.values() if not is_bulky(value)])
    return [text for text in texts if isinstance(text, str) and _may_be_path(text, locate)]


def files_named(texts: Iterable[str], locate: Locate) -> list[Path]:
    """The file behind each path, with links followed. A text with a null character names none."""
    return [locate(text).resolve() for text in texts if "\0" not in text]


def mentions_of(text: str, request: str) -> list[re.Match[str]]:
    """Where the request holds this text as words of its own, not as part of a longer name."""
    if not text or text not in request:
        return []
    return list(re.finditer(rf"(?<![\w./~\\-]){re.escape(text)}(?![\w\\-]|[./]\w)", request))


def is_typed(text: str, request: str) -> bool:
    return bool(mentions_of(text, request))


def is_standard(command: Command) -> bool:
    module = getattr(getattr(command, "function", None), "__module__", None) or ""
    return module.startswith("command_agent.commands.")


def _stated(command: Command, arguments: Json) -> list[str]:
    return list(with_format(arguments, command.input_schema, PATH_FORMATS))


def _may_be_path(text: str, locate: Locate) -> bool:
    """It names a file that exists, or is spelled as a path into a folder that does."""
    if not text.strip("./~ ") or len(text) > 1000 or "\n" in text or "\0" in text:
        return False
    with suppress(OSError, ValueError):
        path = locate(text)
        if path.is_file() or ".." in Path(text).parts[:-1]:
            return True
        if "/" in text:
            return path.parent.is_dir() and path.parent != path.parent.parent
        return bool(re.fullmatch(r"\.[a-z][\w.-]+", text)) and not _is_file_ending(text)
    return False


def _is_file_ending(text: str) -> bool:
    import mimetypes

    return text in mimetypes.types_map


@dataclass
class Footprint:
    """The files of a plan, before it runs. A path that only a step can tell stands as its template.

    Attributes:
        read: The files that it reads.
        written: The files that its writes name.
        replaced: Those among them that may lose content, which a file that is appended to does not.
        results: Each file, and sheet if one is named, that its last writes surely replace whole.
        writes: Whether any step may write, to a file or elsewhere.
    """

    read: set[Path | str] = field(default_factory=set)
    written: set[Path | str] = field(default_factory=set)
    replaced: set[Path | str] = field(default_factory=set)
    results: set[tuple[Path, str]] = field(default_factory=set)
    writes: bool = False

    @property
    def edited(self) -> set[Path]:
        """The files that it reads and then replaces."""
        return {path for path in self.read & self.replaced if isinstance(path, Path)}


def footprint_of(
    plan: Definition, variables: Mapping[str, Any], commands: Mapping[str, Command], locate: Locate
) -> Footprint:
    """Raises `Invalid` if an empty input would become a path, as an unset shell variable does."""
    found = Footprint()

    def visit(definition: Definition, known: Mapping[str, Any], always: bool = True) -> None:
        unconditional = {step.id for step in definition.steps if not step.condition}
        for step in walk(definition.steps):
            if not (command := commands.get(step.run)):
                continue
            arguments = _known_arguments(step, known)
            surely = always and step.id in unconditional
            if inner := command.definition:
                defaults = {
                    name: entry.get("default")
                    for name, entry in inner.inputs.items()
                    if name not in step.arguments and name not in step.fill
                }
                outer = {name: value for name, value in known.items() if name not in definition.inputs}
                visit(inner, outer | defaults | arguments, surely)
                continue
            templates = _stated(command, step.arguments)
            if step.id in unconditional:
                _refuse_empty(templates, known)
            unknown = {text for text in templates if not variables_in(text) <= known.keys()}
            texts = _stated(command, arguments) + likely_paths(command, arguments, locate)
            files = _files(texts, locate) | unknown
            if command.effect == "read":
                found.read |= files
                continue
            found.writes = True
            found.written |= files
            with suppress(KeyError):  # `keeps` may want an argument that only a step can tell.
                files -= _files(list(command.keeps(arguments)) if command.keeps else [], locate)
            found.replaced |= files
            if not command.replaces or any(schema.get("x-exists") for schema in command.parameters.values()):
                found.results.clear()  # This write may pass an earlier one's file on.
            elif surely and "overwrite" not in step.arguments:
                found.results |= _results(command, step, arguments, locate)

    visit(plan, variables)
    return found


def _results(command: Command, step: Step, arguments: Json, locate: Locate) -> set[tuple[Path, str]]:
    if "sheet" in step.arguments and "sheet" not in arguments:
        return set()
    files = _files(_stated(command, {"path": arguments.get("path")}), locate)
    return {(Path(file), as_text(arguments.get("sheet") or "")) for file in files}


def _known_arguments(step: Step, known: Mapping[str, Any]) -> Json:
    arguments = {}
    for name, template in step.arguments.items():
        with suppress(AgentError):  # The step itself will report it.
            if variables_in(template) <= known.keys():
                arguments[name] = render(template, known)
    return arguments


def _refuse_empty(templates: list[str], known: Mapping[str, Any]) -> None:
    for name in (found[1] for template in templates if (found := LEADING_INPUT.match(template))):
        if name in known and not as_text(known[name]).strip():
            raise Invalid(f"The input {name} is empty, and must be a path. For the working folder, give '.'.")


def _files(texts: list[str], locate: Locate) -> set[Path | str]:
    return {Path(os.path.realpath(locate(text))) for text in texts if "\0" not in text}

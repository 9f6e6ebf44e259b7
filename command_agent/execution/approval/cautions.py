"""The calls that a blanket yes must not approve, and why."""

import os
import re
from pathlib import Path
from urllib.parse import urlsplit

from command_agent.core.command import Command
from command_agent.core.definition import Step
from command_agent.core.errors import Failed
from command_agent.core.schemas import with_format
from command_agent.core.system import expand_home
from command_agent.core.values import is_bulky, leaves
from command_agent.execution.binding import Bound
from command_agent.execution.faults import as_agent_error
from command_agent.execution.files.paths import is_standard, likely_paths, paths_of
from command_agent.execution.guards.overwrites import losses
from command_agent.execution.run import Run
from command_agent.execution.scope import Scope


def cautions(command: Command, step: Step, scope: Scope, bound: Bound) -> tuple[str, ...]:
    run, arguments = scope.run, bound.arguments
    found = [f"{command.name} always asks"] if command.always_asks else []
    with as_agent_error():
        found += command.cautions(arguments) if command.cautions else ()
    # A pure command sends nothing anywhere, so its half-million rows are not searched.
    passed = [value for value in arguments.values() if not (command.pure and is_bulky(value))]
    if run.secrets.found_untyped_in(passed, **run.record.typed):
        found.append("it is passed a secret")
    if command.writes(arguments) and not is_standard(command) and Path.cwd() != run.folder:
        found.append(f"it would take a relative path from {Path.cwd()}, not from the run's folder")
    for text in paths_of(command, arguments):
        found += _path_cautions(text, run, bound)
    # A stored command's own constants are its author's choice, and may be no paths at all.
    given = {name: value for name, value in arguments.items() if bound.origins.get(name) != "the command"}
    for text in likely_paths(command, given, run.path):
        if command.writes(arguments) or _has_dot(Path(os.path.normpath(run.path(text))), run.folder):
            found += _path_cautions(text, run, bound)
    if command.writes(arguments):
        found += filter(None, [*losses(command, step, bound, run), run.tally.growth()])
    if run.record.untrusted or {"an earlier step", "a model"} & set(bound.origins.values()):
        written = list(leaves(step.arguments)) if scope.author == "the command" else []
        named = " ".join(map(str, [run.record.typed["request"], *_typed(run, bound), *written])).lower()
        hosts = {_host(url) for url in with_format(arguments, command.input_schema, ("uri", "url"))}
        found += [
            f"it would send data from an earlier step to {host}, which you did not name"
            for host in sorted(hosts)
            if not re.search(rf"(?<![\w.-]){re.escape(host)}(?![\w-]|\.\w)", named)
        ]
    return tuple(dict.fromkeys(found))


def _path_cautions(text: str, run: Run, bound: Bound) -> list[str]:
    if "\0" in text:
        raise Failed(f"The path {text!r} holds a NUL character, which no file name can.")
    with as_agent_error():
        spelled = Path(os.path.normpath(run.path(text)))
        real, folder = run.path(text).resolve(), run.folder.resolve()
    if real.is_relative_to(run.settings.home.resolve()):
        return [f"{text} is in command-agent's home"]
    outside = not real.is_relative_to(folder)
    hidden = _has_dot(real, folder) or _has_dot(spelled, run.folder)
    if not outside and not hidden:
        return []
    # A link that leads elsewhere is covered by typing where it leads, not by typing its name.
    for typed in _typed_paths(run, bound, text):
        if real.is_relative_to(typed) and not _has_dot(real, typed):
            return []
    return [f"{text} is {'outside the working folder' if outside else 'a dot-file'}, and you did not type it"]


def _typed_paths(run: Run, bound: Bound, in_use: str) -> list[Path]:
    """Each path that the user typed. Links inside the working folder are not followed; the system's are."""
    quoted = re.findall(r"""["'“‘`]([^"'”’`\n]+)["'”’`]""", run.record.typed["request"])
    words = [
        re.sub(r"^[\"'(\[]+|(?<=[\w/])[\"'),.;:!?\]]+$", "", word)
        for word in run.record.typed["request"].split()
    ]
    paths = []
    for text in [*quoted, *words, *run.policy.knowledge, *_typed(run, bound)]:
        # A lone "/" or "~" is far more often a separator than leave to touch everything beneath it.
        if (
            isinstance(text, str)
            and (text.strip("./~ ") or text == in_use)
            and len(text) < 1000
            and "\0" not in text
        ):
            path = Path(os.path.normpath(run.folder / expand_home(text)))
            inside = path.is_relative_to(run.folder)
            paths.append(run.folder.resolve() / path.relative_to(run.folder) if inside else path.resolve())
    return paths


def _typed(run: Run, bound: Bound) -> list[object]:
    return list(
        leaves(
            [
                value
                for value in (*run.record.typed["inputs"].values(), *bound.edits.values())
                if not is_bulky(value)
            ]
        )
    )


def _has_dot(path: Path, base: Path) -> bool:
    return path.is_relative_to(base) and any(part.startswith(".") for part in path.relative_to(base).parts)


def _host(url: str) -> str:
    try:
        return urlsplit(url if "://" in url else f"//{url}").hostname or url
    except ValueError:
        return url

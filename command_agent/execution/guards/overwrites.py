"""Why a write would lose a file's content: it has changed, it was never read, or the source is empty."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from command_agent.core.command import Command
from command_agent.core.definition import Step
from command_agent.core.errors import AgentError
from command_agent.core.patterns import lazy_compile
from command_agent.core.values import Json
from command_agent.execution.binding import Bound
from command_agent.execution.faults import as_agent_error
from command_agent.execution.files.disk import state_of
from command_agent.execution.files.paths import files_named, is_typed, likely_paths, paths_of
from command_agent.execution.guards.locks import holding
from command_agent.execution.run import Run
from command_agent.journal import changes
from command_agent.journal.calls import Stamps, stamp
from command_agent.journal.storage import Storage
from command_agent.language.word_lists import word_set

_OUTPUTS = "executor.outputs"
_FROM_NOTHING = "executor.from_nothing"  # the outputs that were made from empty sources
_WORD = lazy_compile(r"(?<![\w/.-])\w+(?![\w/-]|\.\w)")  # Not a part of a file's name.
_MARKED = lazy_compile(r"\[[^\]]*\]\(\w+\)")
_QUOTED = lazy_compile(r"""(?<!\w)(".*?"|'.*?'|“.*?”|‘.*?’|`.*?`)(?!\w)""", re.DOTALL)


def changed_since_read(command: Command, arguments: Json, run: Run) -> Stamps:
    """The files that this write could spoil and that someone else has changed, with their stamps now.

    Before a run's first write, every file that it will edit counts: a queue that another run has emptied
    meanwhile must not be sent again.
    """
    if not run.log.seen or not command.writes(arguments):
        return {}
    with as_agent_error():
        kept = command.keeps(arguments) if command.keeps else ()
        texts = {*paths_of(command, arguments), *likely_paths(command, arguments, run.path)} - {*kept}
        files = set(files_named(texts, run.path))
    files |= set() if run.tally.has_written else run.tally.footprint.edited
    known = [file for file in files if str(file) in run.log.seen]
    if all(stamp(file) == run.log.seen[str(file)] for file in known):
        return {}
    with holding(run.journal, run.id, known):  # A parallel step of this run may be midway through a write.
        return {str(file): now for file in known if (now := stamp(file)) != run.log.seen[str(file)]}


def losses(command: Command, step: Step, bound: Bound, run: Run) -> Iterator[str]:
    """The cautions about files that this call replaces and the run has not read."""
    with as_agent_error():
        for text in command.replaces(bound.arguments) if command.replaces else ():
            file = run.path(text).resolve()
            if str(file) in run.log.seen or not file.is_file() or not file.stat().st_size:
                continue
            if not _is_own(text, file, bound, run) and not _is_told(text, command, step, bound, run):
                yield f"{text} exists, and nothing says to replace it (say 'append' or 'overwrite')"
            elif file not in run.tally.outputs and (source := _empty_source(bound.arguments, run)):
                if Storage(run.journal, _FROM_NOTHING).get(str(file)) == _signature(file, run):
                    continue
                yield f"{short_path(source, run)} is empty, and what {text} holds would be lost"


def note_read(command: Command, arguments: Json, output: Json, run: Run) -> None:
    """Only a read of a whole file can show it to be empty. A query that finds no rows does not."""
    required, texts = command.input_schema.get("required", ()), paths_of(command, arguments)
    if len(required) == len(texts) == 1 and {"rows", "text"} & output.keys():
        content = output.get("rows", output.get("text"))
        run.tally.sources[run.path(texts[0]).resolve()] = _is_blank(content)


def remember_outputs(run: Run) -> None:
    """Note what this job left in its files, so that its next run may replace that unasked."""
    for file in run.tally.outputs:
        with suppress(OSError, AgentError):
            Storage(run.journal, _OUTPUTS)[str(file)] = signature = _signature(file, run)
            if run.tally.sources and all(run.tally.sources.values()):
                Storage(run.journal, _FROM_NOTHING)[str(file)] = signature


def _is_told(text: str, command: Command, step: Step, bound: Bound, run: Run) -> bool:
    """Whether someone chose this very file to be replaced.

    A step that a person wrote or called by name says so. So does a request to save a result under a name.
    A request to put something there, or to write a text or a copy, may just as well mean "add".
    """
    if isinstance(said := bound.arguments.get("overwrite"), bool):
        return said
    request, definition = run.record.typed["request"], run.plan.definition
    phrasings = definition.phrasings if definition else ()
    wording = _QUOTED.sub("", request or _MARKED.sub("", next(iter(phrasings), ""))).lower()
    words = set(_WORD.findall(wording))
    if words & word_set("replacing"):
        return True
    paths = paths_of(command, bound.arguments)
    derived = {name for name, origin in bound.origins.items() if origin == "an earlier step"}
    derived |= {name.split(".")[0] for name in step.fill}
    if not any(value == text for name, value in bound.arguments.items() if name not in derived):
        return False
    may_add = words & word_set("may_add")
    is_result = not may_add and any(bound.arguments.get(name) not in paths for name in derived)
    return is_result or not (phrasings or is_typed(text, request))


def _is_own(text: str, file: Path, bound: Bound, run: Run) -> bool:
    """Whether the file holds just what this job wrote. Two items of a loop must not land on one file."""
    if file in run.tally.outputs:
        named = (name for name, value in bound.arguments.items() if value == text)
        return any(bound.origins.get(name) != "an earlier step" for name in named)
    if (known := Storage(run.journal, _OUTPUTS).get(str(file))) is not None:
        return bool(known == _signature(file, run))
    # Runs of 0.1.0 noted no outputs, but their changes say the same.
    command = run.plan.command
    return command is not None and changes.was_written_by(run.journal, command, str(file), state_of(file))


def _signature(file: Path, run: Run) -> list[str | None]:
    """A job is known by the commands that it calls, which stay the same when a plan is stored or renamed."""
    return [state_of(file), *sorted(run.plan.commands)]


def _empty_source(arguments: Json, run: Run) -> Path | None:
    """A file that the job edits may well be empty, as a queue is. So may one source among others."""
    sources = run.tally.sources
    empty = next((file for file in sources if sources[file] and file not in run.tally.footprint.edited), None)
    return empty if all(sources.values()) or any(map(_is_blank, arguments.values())) else None


def _is_blank(value: object) -> bool:
    return value == [] or (isinstance(value, str) and (not value or value.isspace()))


def short_path(file: Path, run: Run) -> Path:
    folder = run.folder.resolve()
    return file.relative_to(folder) if file.is_relative_to(folder) else file

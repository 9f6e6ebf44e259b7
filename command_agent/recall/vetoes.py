"""Holding captured values against the world: the files that exist, their columns and their cells."""

import re
from collections.abc import Iterable, Iterator
from itertools import combinations
from pathlib import Path, PurePath

from command_agent.core.dates import lacks_year
from command_agent.core.definition import Definition, Step, walk
from command_agent.core.errors import AgentError
from command_agent.core.task import Task
from command_agent.core.values import Json, Table, as_text, leaves
from command_agent.recall.grounding import PEEKED_ROWS, TABLE_SUFFIXES, fold, ground, path_kind
from command_agent.recall.matching import Capture
from command_agent.recall.procedure import arguments_of, command_of, flatten, settle, variables_read
from command_agent.recall.slots import Slot
from command_agent.recall.values import Doubt, check_text
from command_agent.registry.registry import CommandRegistry

SEARCHED_ROWS = 200_000
_TEXT_SUFFIXES = ("", ".txt", ".text", ".md", ".log", ".rst", ".bak", ".old", ".lst", ".list", ".out")
_PARTIAL_TESTS = ("contain", "start", "end", "match", "like")


class Vetoes:
    """The checks on one command's inputs. Each raises `Doubt`."""

    def __init__(self, definition: Definition, values: Json, task: Task, registry: CommandRegistry) -> None:
        self.values, self.task, self.registry = values, task, registry
        self.steps = {step.id: step for step in walk(definition.steps)}

    def check_path(self, text: str, slot: Slot) -> None:
        kind, wanted = path_kind(text, self.task.folder), slot.schema.get("x-exists")
        if wanted and kind not in (("file", "folder") if wanted == "any" else (wanted,)):
            raise Doubt(f"there is no {'file or folder' if wanted == 'any' else wanted} {text!r}", fatal=True)
        if not slot.examples:
            return
        if ("*" in text) != any("*" in example for example in slot.examples) and not wanted:
            raise Doubt(f"{text!r} and {slot.examples[0]!r} are not both patterns")
        name, noun = re.escape(text), "(folder|directory)"
        called_folder = re.search(rf"{name}(/|\W+{noun})|{noun}( called| named)?\W+{name}", self.task.request)
        is_folder = (
            kind == "folder" or text.endswith("/") or (kind != "file" and called_folder and not slot.uses)
        )
        had_suffix = [bool(_suffix(example)) for example in slot.examples]
        if is_folder and all(had_suffix) and wanted != "folder":
            raise Doubt(f"{text!r} is a folder, where a file was")
        if not is_folder and not any(had_suffix) and not (kind == "file" and wanted):
            raise Doubt(f"{text!r} is not a folder")
        if not is_folder and not self._same_kind(text, slot):
            raise Doubt(f"{text!r} is another kind of file than {slot.examples[0]!r}")

    def check_day(self, text: str) -> None:
        if lacks_year(text) and ground(self.task).tables:
            raise Doubt(f"{text!r} has no year, and the table's dates may be of another")

    def check_paths_differ(self, slots: Iterable[Slot]) -> None:
        """Steps learned on two files, such as convert and delete, may destroy one that plays both parts."""
        paths = [s for s in slots if s.sort == "path" and not s.many and self.values.get(s.name)]
        for one, other in combinations(paths, 2):
            same = len({(self.task.folder / str(self.values[s.name])).resolve() for s in (one, other)}) == 1
            if same and one.examples and other.examples and one.known.isdisjoint(other.known):
                raise Doubt(f"{one.name} and {other.name} would be the same file")
            folders = {PurePath(str(self.values[slot.name])).parent for slot in (one, other)}
            if PurePath() in folders and len(folders) > 1 and "rename" in self.task.request.lower().split():
                raise Doubt("renaming it would also move it to another folder")

    def column(self, capture: Capture, slot: Slot) -> str:
        """The column as its table spells it."""
        tables = [table for use in slot.uses for _, table in self._tables(use.step, PEEKED_ROWS)]
        tables += [] if slot.uses else ground(self.task).tables.values()  # It is used in a formula.
        if not tables:
            check_text(capture, slot, self.task)
            return capture.text
        columns = [column for table in tables for column in table.columns]
        if found := self._spelled(capture, "column", columns):
            return found
        raise Doubt(f"the table has no column {capture.text!r}", fatal=True)

    def cell(self, capture: Capture, slot: Slot) -> str:
        """The cell as its column spells it. Quoted text is taken as it is: no row may have it."""
        for limit in (PEEKED_ROWS, SEARCHED_ROWS):
            cells, complete = self._cells(slot, limit)
            if found := self._spelled(capture, "cell", cells):
                return found
            if complete or capture.quoted:
                break
        check_text(capture, slot, self.task)
        tests = (as_text(leaf) for use in slot.uses for leaf in use.step.arguments.values())
        if cells and not capture.quoted and not any(test.startswith(_PARTIAL_TESTS) for test in tests):
            raise Doubt(f"{capture.text!r} is not a value in that column")
        return capture.text

    def check_steps(self) -> None:
        """Let each command object to the arguments that are known before anything runs."""
        for step in self.steps.values():
            command = command_of(step, self.registry)
            if command and command.veto and (reason := command.veto(self._known(step))):
                raise Doubt(reason.rstrip("."), fatal=True)
            self._check_fixed_columns(step)

    def _check_fixed_columns(self, step: Step) -> None:
        """Only where a table comes straight from its file: other steps may add columns."""
        sources = [self.steps[name] for name in variables_read(step) if name in self.steps]
        if len(sources) != 1 or variables_read(sources[0]) & self.steps.keys():
            return
        for name, table in self._tables(step, PEEKED_ROWS):
            for _, value, schema in arguments_of(step, self.registry):
                fixed = schema.get("format") == "column" and isinstance(value, str) and "{{" not in value
                if fixed and table.columns and fold(value) not in map(fold, table.columns):
                    raise Doubt(f"{name} has no column {value!r}")

    def _known(self, step: Step) -> Json:
        settled = settle(step.arguments, self.values)
        return {k: v for k, v in settled.items() if not any("{{" in str(leaf) for leaf in leaves(v))}

    def _spelled(self, capture: Capture, kind: str, choices: list[str]) -> str | None:
        if capture.text in choices:
            return capture.text
        if capture.text.startswith("-"):
            return None  # It may mean "not", and `fold` would drop it.
        # Grounding also knows plurals: "the amounts" are the column `amount`.
        spans = ground(self.task).spans
        forms = [capture.text, *(s.value for s in spans if s.kind == kind and s.text == capture.text)]
        return next((choice for form in forms for choice in choices if fold(choice) == fold(form)), None)

    def _cells(self, slot: Slot, limit: int) -> tuple[list[str], bool]:
        """The distinct cells of the columns that the input is compared with, and whether those are all."""
        cells: dict[str, None] = {}
        complete = True
        for table in () if slot.uses else ground(self.task).tables.values():  # It is used in an expression.
            cells |= dict.fromkeys(cell for row in table for cell in row.values() if isinstance(cell, str))
        for use in slot.uses:
            named = {
                fold(as_text(settle(value, self.values)))
                for _, value, schema in arguments_of(use.step, self.registry)
                if schema.get("format") == "column"
            }
            for _, table in self._tables(use.step, limit):
                complete &= len(table) < limit
                for column in (c for c in table.columns if fold(c) in named or not named):
                    cells |= dict.fromkeys(as_text(row[column]) for row in table if row.get(column))
        return list(cells), complete

    def _tables(self, step: Step, limit: int) -> Iterator[tuple[str, Table]]:
        """The table files that feed a step."""
        from command_agent.commands.tables import peek

        for source in self._upstream(step):
            for _, value, schema in arguments_of(source, self.registry):
                name = settle(value, self.values) if schema.get("x-exists") else None
                if isinstance(name, str) and _suffix(name) in TABLE_SUFFIXES:
                    table = ground(self.task).tables.get(name) if limit == PEEKED_ROWS else None
                    try:
                        yield name, table or peek(self.task.folder / Path(name).expanduser(), limit)
                    except AgentError:
                        continue  # The step that reads it will say what is wrong.

    def _upstream(self, step: Step) -> list[Step]:
        found, pending = {step.id: step}, [step]
        while pending:
            for name in variables_read(pending.pop()) & self.steps.keys() - found.keys():
                found[name] = self.steps[name]
                pending.append(self.steps[name])
        return list(found.values())

    def _same_kind(self, text: str, slot: Slot) -> bool:
        suffix, known = _suffix(text), {_suffix(example) for example in slot.examples}
        if suffix in known or not slot.uses:
            return True
        for use in slot.uses:
            command = command_of(use.step, self.registry)
            formats = [flatten(schema) for schema in command.parameters.values()] if command else []
            if command and command.effect == "write" and any(s.get("x-exists") for s in formats):
                # Copying takes any file, but cannot turn it into a table of another format.
                sources = {_suffix(as_text(value)) for value in self._known(use.step).values()}
                fits = bool(use.schema.get("x-exists")) or suffix not in TABLE_SUFFIXES or len(sources) == 1
            elif any(f".{value}" in known for value in use.step.arguments.values()):
                fits = False  # The step names its format.
            elif any(schema.get("format") == "table" for schema in formats):
                fits = {suffix, *known} <= {*TABLE_SUFFIXES, ".md"} and not self._names_format(known)
            else:
                fits = any({suffix, *known} <= set(family) for family in (TABLE_SUFFIXES, _TEXT_SUFFIXES))
            if not fits:
                return False
        return True

    def _names_format(self, suffixes: set[str]) -> bool:
        spoken = {"markdown": ".md", "excel": ".xlsx"}
        return any(spoken.get(t.word, f".{t.word}") in suffixes for t in ground(self.task).tokens)


def _suffix(path: str) -> str:
    return PurePath(path).suffix.lower()

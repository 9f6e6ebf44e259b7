"""The kinds of the file pack: paths, and text that looks like a file's name."""

import os
import re
from collections.abc import Iterable
from itertools import combinations
from pathlib import Path, PurePath
from typing import Any

from command_agent.core.definition import walk
from command_agent.core.kinds import Capture, Facts, Kind, Reading, Slot, Uncertain, Use, Value
from command_agent.core.patterns import lazy_compile
from command_agent.core.request import Request, Span
from command_agent.core.values import Json, as_text
from command_agent.language.kinds import Pattern
from command_agent.language.tokens import tokenize
from command_agent.language.vocabulary import FUNCTION_WORDS
from command_agent.plans.walking import command_of, flatten, known_arguments

TABLE_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".xlsx", ".xlsm", ".xls", ".ods")
_TEXT_SUFFIXES = ("", ".txt", ".text", ".md", ".log", ".rst", ".bak", ".old", ".lst", ".list", ".out")
_SPOKEN_FORMATS = {"markdown": ".md", "excel": ".xlsx"}
_EXISTING = {"file": ("file",), "folder": ("folder",), "any": ("file", "folder")}
_PATH = lazy_compile(r"(?!(?:e\.g|i\.e|a\.m|p\.m|w/o?)$)(?:[^@\n]*[^\s@]\.[A-Za-z][A-Za-z0-9]{0,7}|[^@\n]+/)")
_NESTED_PATH = lazy_compile(r"(?!and/or$)\S*[^\W\d]\S*/\S+|[~.]*/\S+")


def path_kind(text: str, folder: Path) -> str | None:
    """Whether the text names a `file`, a `folder`, a `pattern` or a `new_path`, which is not there yet."""
    if not text.strip() or len(text) > 1000 or "\0" in text or "://" in text:
        return None
    path = os.path.join(folder, os.path.expanduser(text))  # noqa: PTH111, PTH118  These never raise.
    if os.path.exists(path):  # noqa: PTH110
        return "folder" if Path(path).is_dir() else "file"
    if _PATH.fullmatch(text) or _NESTED_PATH.fullmatch(text):
        return "pattern" if "*" in text else "new_path"
    return None


class PathKind(Kind):
    name = "path"
    refers_to = "file"
    order = 2

    def find(self, request: Request) -> Iterable[Span]:
        for stretch in request.stretches:
            bare = stretch.quoted is None
            text = stretch.text if stretch.quoted is None else stretch.quoted
            if bare and not (text[-1].isalnum() or (text[-1] in "/*" and len(text) > 1)):
                continue
            text = re.sub(r"(?<=\.\w{3})['’]s$", "", text)
            kind = path_kind(text, request.task.folder)
            # Without quotes, only the disk can tell that several words are one path.
            if kind and (kind in ("file", "folder") or not (bare and len(tokenize(text)) > 1)):
                yield Span(stretch.start, stretch.end, stretch.text, kind, text)

    def read(self, capture: Capture, slot: Slot, request: Request) -> Reading:
        text = capture.text
        kind = path_kind(text, request.task.folder)
        if not capture.quoted and kind not in ("file", "folder"):
            if len(tokenize(text)) > 1 or text.casefold() in FUNCTION_WORDS:
                return None
            if kind is None and all("." in example for example in slot.examples):
                return None
        if not slot.uses or (slot.schema.get("x-exists") == "folder" and kind == "folder"):
            return Value(text.rstrip("/") or text)
        return Value(text)

    def check(self, value: Any, capture: Capture, slot: Slot, facts: Facts) -> Value | Uncertain:
        kind, wanted = path_kind(value, facts.request.task.folder), slot.schema.get("x-exists")
        if wanted and kind not in (allowed := _EXISTING.get(wanted, ())):
            return Uncertain(f"there is no {' or '.join(allowed)} {value!r}", value, fatal=True)
        reason = slot.examples and _unlike_examples(value, kind, slot, facts)
        return Uncertain(reason, value) if reason else Value(value)

    def check_command(self, facts: Facts) -> Uncertain | None:
        """Object to one file for two inputs: steps such as convert and delete would then destroy it."""
        slots = [
            s for s in facts.slots.values() if s.kind is self and not s.many and facts.values.get(s.name)
        ]
        for one, other in combinations(slots, 2):
            paths = [PurePath(str(facts.values[slot.name])) for slot in (one, other)]
            same = len({(facts.request.task.folder / path).resolve() for path in paths}) == 1
            if same and one.examples and other.examples and one.known.isdisjoint(other.known):
                return Uncertain(f"{one.name} and {other.name} would be the same file")
            folders = {path.parent for path in paths}
            if PurePath() in folders and len(folders) > 1 and "rename" in facts.request.text.lower().split():
                return Uncertain("renaming it would also move it to another folder")
        return _file_for_folder(facts)

    def span_kinds(self, schema: Json) -> tuple[str, ...]:
        return _EXISTING.get(str(schema.get("x-exists")), ("new_path", "file", "folder"))

    def noun(self, schema: Json) -> str | None:
        return schema["x-exists"] if schema.get("x-exists") in ("file", "folder") else None

    def input_name(self, schema: Json) -> str:
        return {None: "target", "folder": "folder"}.get(schema.get("x-exists"), "source")


class FileName(Pattern):
    """Plain text whose examples all look like part of a path."""

    def find(self, request: Request) -> Iterable[Span]:
        return ()  # `PathKind` finds them.

    def span_kinds(self, schema: Json) -> tuple[str, ...]:
        return "pattern", "file", "new_path", "quoted"

    def input_name(self, schema: Json) -> str:
        return self.name.removesuffix("-name")


KINDS = (
    PathKind(),
    FileName("extension", r"\.\w+"),
    FileName("pattern", r"\S*\*\S*"),
    FileName("file-name", r"\S*\w\.[A-Za-z]\w{0,7}"),
)


def suffix_of(path: str) -> str:
    return PurePath(path).suffix.lower()


def _file_for_folder(facts: Facts) -> Uncertain | None:
    """Object to a file for an input that some path has before a slash, whatever its schema says."""
    for step in walk(facts.definition.steps):
        command = command_of(step, facts.commands)
        for argument, template in step.arguments.items() if command else ():
            is_path = command and flatten(command.parameters.get(argument, {})).get("format") == "path"
            for name in re.findall(r"\{\{ *(\w+) *\}\}/", as_text(template)) if is_path else ():
                text = as_text(facts.values.get(name) or "")
                kind = path_kind(text, facts.request.task.folder)
                if kind == "file" or (kind == "new_path" and suffix_of(text) and not text.endswith("/")):
                    return Uncertain(f"{text!r} is not a folder")
    return None


def _unlike_examples(text: str, kind: str | None, slot: Slot, facts: Facts) -> str | None:
    wanted = slot.schema.get("x-exists")
    if ("*" in text) != any("*" in example for example in slot.examples) and not wanted:
        return f"{text!r} and {slot.examples[0]!r} are not both patterns"
    name, noun = re.escape(text), "(folder|directory)"
    called_folder = re.search(rf"{name}(/|\W+{noun})|{noun}( called| named)?\W+{name}", facts.request.text)
    suffixes = set(map(suffix_of, slot.examples))
    if kind == "folder" or text.endswith("/") or (kind != "file" and called_folder and not slot.uses):
        return f"{text!r} is a folder, where a file was" if all(suffixes) and wanted != "folder" else None
    if not any(suffixes) and not (kind == "file" and wanted):
        return f"{text!r} is not a folder"
    if suffix_of(text) in suffixes or all(_takes(use, suffix_of(text), suffixes, facts) for use in slot.uses):
        return None
    return f"{text!r} is another kind of file than {slot.examples[0]!r}"


def _takes(use: Use, suffix: str, known: set[str], facts: Facts) -> bool:
    """Whether a step that has had files with the `known` suffixes does the same job on this one."""
    command = command_of(use.step, facts.commands)
    schemas = [flatten(schema) for schema in command.parameters.values()] if command else []
    if command and command.effect == "write" and any(schema.get("x-exists") for schema in schemas):
        # Copying takes any file, but cannot turn it into a table of another format.
        sources = {suffix_of(as_text(value)) for value in known_arguments(use.step, facts.values).values()}
        return bool(use.schema.get("x-exists")) or suffix not in TABLE_SUFFIXES or len(sources) == 1
    if any(f".{value}" in known for value in use.step.arguments.values()):
        return False  # The step names its format.
    if any(schema.get("format") == "table" for schema in schemas):
        named = {_SPOKEN_FORMATS.get(token.word, f".{token.word}") for token in facts.request.tokens}
        return {suffix, *known} <= {*TABLE_SUFFIXES, ".md"} and not named & known
    return any({suffix, *known} <= set(family) for family in (TABLE_SUFFIXES, _TEXT_SUFFIXES))

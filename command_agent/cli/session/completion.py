"""What Tab offers: `@` commands, command names, their inputs, columns and file paths."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from command_agent.channels.terminal import columns_of
from command_agent.cli.session.shortcuts import describe_all
from command_agent.cli.session.state import Session
from command_agent.core.command import Command
from command_agent.core.errors import AgentError
from command_agent.core.schemas import types_of
from command_agent.core.system import expand_home
from command_agent.core.values import as_text
from command_agent.models.providers import PROVIDERS
from command_agent.plans.walking import flatten
from command_agent.profiles.profile import profile_names

MOST_OFFERED = 200

_TAKES_ANY_COMMAND = ("@run", "@show", "@batch")
_TAKES_STORED_COMMAND = ("@edit", "@forget", "@history", "@rollback", "@export")
_WORD = re.compile(r'(?:"[^"]*"?|[^\s"])+')

# A text to insert, and a note beside it.
_Offer = tuple[str, str]


class SessionCompleter(Completer):
    def __init__(self, session: Session) -> None:
        self._session, self._registry = session, session.agent.registry

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        line = document.text_before_cursor
        words = list(_WORD.finditer(line))
        word = words.pop()[0] if words and words[-1].end() == len(line) else ""
        before = [found[0] for found in words]
        # A broken file or an unreadable folder is reported when it is used, not while typing.
        with suppress(AgentError, OSError, ValueError, RuntimeError):
            command = self._command(before)
            name, equals, value = word.partition("=") if command else ("", "", "")
            typed = value if equals else word
            start = typed.replace('"', "")
            offers = self._values(command, name, start) if command and equals else self._offers(before, start)
            fitting = [offer for offer in offers if offer[0].startswith(start) and offer[0].isprintable()]
            for text, note in fitting[:MOST_OFFERED]:
                yield Completion(_quoted(text), -len(typed), text, " ".join(note.split())[:80])

    def _command(self, before: list[str]) -> Command | None:
        """The command whose inputs are being typed."""
        words = before[1:] if before[:1] == ["@run"] else before
        is_call = words and all("=" in word or word.startswith("-") for word in words[1:])
        return self._registry.resolve(words[0]) if is_call and not words[0].startswith("@") else None

    def _offers(self, before: list[str], start: str) -> Iterable[_Offer]:
        first = before[0] if len(before) == 1 else None
        if first == "@help" or (not before and start.startswith("@")):
            mark = "" if first else "@"
            return [(mark + name, text) for name, text in describe_all(self._session).items()]
        if command := self._command(before):
            given = {word.partition("=")[0] for word in before}
            inputs = {name: schema for name, schema in command.parameters.items() if name not in given}
            return [(f"{name}=", schema.get("description", "")) for name, schema in inputs.items()]
        if first in _TAKES_ANY_COMMAND + _TAKES_STORED_COMMAND:
            return self._commands(stored_only=first in _TAKES_STORED_COMMAND)
        if first == "@agent":
            return [(name, "") for name in (*profile_names(self._registry.home), "none")]
        if first == "@model":
            return [*((f"{name}:", "") for name in PROVIDERS), ("default", "")]
        return [*(self._columns() if before else self._commands(stored_only=False)), *_paths(start)]

    def _commands(self, *, stored_only: bool) -> list[_Offer]:
        rows = sorted(self._registry.summaries(), key=lambda row: not row["learned"])
        return [(row["name"], row["description"]) for row in rows if row["learned"] or not stored_only]

    def _values(self, command: Command, name: str, start: str) -> list[_Offer]:
        schema = flatten(command.parameters.get(name))
        choices = schema.get("enum") or ([True, False] if types_of(schema) == {"boolean"} else [])
        if choices:
            return [(as_text(choice), "") for choice in choices]
        return self._columns() if schema.get("format") == "column" else _paths(start)

    def _columns(self) -> list[_Offer]:
        outputs = (
            value
            for turn in self._session.conversation.turns().chain()
            for value in turn.trace.variables.values()
        )
        parts = (part for output in outputs if isinstance(output, dict) for part in output.values())
        names = (name for part in parts if isinstance(part, list) for name in columns_of(part))
        return [(name, "column") for name in dict.fromkeys(names)]


def _paths(start: str) -> list[_Offer]:
    folder, slash, stem = start.rpartition("/")
    if not (parent := expand_home(folder + slash)).is_dir():
        return []
    found = (path for path in parent.iterdir() if path.name.startswith(stem))
    shown = sorted(path for path in found if stem or not path.name.startswith("."))[:MOST_OFFERED]
    return [(f"{folder}{slash}{path.name}{'/' * path.is_dir()}", "") for path in shown]


def _quoted(text: str) -> str:
    return f'"{text}"' if " " in text or "'" in text else text

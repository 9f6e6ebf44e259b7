"""Choosing the commands that the planning model is shown. Each is shown whole, or only by name."""

import json
from collections.abc import Iterable
from contextlib import suppress

from command_agent.core.command import Command
from command_agent.core.definition import walk
from command_agent.core.errors import Invalid
from command_agent.core.task import Task, is_allowed
from command_agent.execution.replies.shapes import ReplyShapes
from command_agent.planning.model.ranking import rank
from command_agent.planning.model.signatures import signature
from command_agent.registry.registry import CommandRegistry

_EVERYDAY = ("file.", "text.", "table.")
_PYTHON = "python.compute"
# A request seldom says how to open what it names, so words alone would not find these.
_SIGNS = {
    "web.get": ("://",),
    "web.request": ("://",),
    "sql.query": ("sqlite",),
    "sql.execute": ("sqlite",),
    "document.read": (".pdf", ".docx"),
    "archive.extract": (".zip", ".tar"),
}
_MOST_LEARNED = 4
_MOST_FOUND = 8
# When the user's tools do not all fit, more than these would only be paid for and not used.
_MOST_TOOLS = 40
_RELEVANT_STANDARD = 3
_BYTES_OF_NAMES = 1500


class Catalog:
    """The commands to show in one round. `found` has those looked up in this run; `find` adds to it."""

    def __init__(self, task: Task, registry: CommandRegistry, shapes: ReplyShapes, found: list[str]) -> None:
        self._task, self._registry, self._shapes, self._found = task, registry, shapes, found
        # A stored command is ranked by its summary, so that only those that are shown are read.
        self._stored = {
            summary["name"]: Command(name=summary["name"], description=summary["description"], call=dict)
            for summary in registry.summaries()
            if summary["learned"] and is_allowed(summary["name"], task.allowed)
        }
        native = sorted(registry.native(), key=lambda command: command.name)
        self._native = {command.name: command for command in native if is_allowed(command.name, task.allowed)}
        self._tools = [name for name in self._native if not registry.is_standard(name)]
        self._shown: set[str] = set()
        self._room = 0

    @property
    def has_tools(self) -> bool:
        return bool(self._tools)

    @property
    def has_python(self) -> bool:
        return _PYTHON in self._native

    def sections(self, room: int, standard_room: int, files: str) -> dict[str, str]:
        """The parts of the prompt, within `room` bytes, of which standard commands get `standard_room`.

        `files` describes the files that the request names, whose sort says which commands can read them.
        What is the same for every request comes first and in a fixed order, for providers' prompt caches.
        """
        self._room = room - _BYTES_OF_NAMES
        in_plan = [step.run for step in walk((*self._task.done, *self._task.remaining))]
        all_fit = wire_size("\n".join(map(self._line, self._tools))) <= self._room - standard_room // 2
        # Searching loads the embedder and Chroma, a second that is wasted when there is little to choose.
        searches = not all_fit or len(self._stored) > _MOST_LEARNED
        ranked = self._rank(f"{self._task.request}\n{self._task.instructions}".strip(), searches)
        own = set(self._tools)
        tools = self._take(self._tools if all_fit else [])
        always = self._take([_PYTHON], always=True)
        learned = self._take(self._learned(ranked), always=True)
        kept = self._take([*self._found, *in_plan], always=True)
        tools += self._take([name for name in ranked if name in own][:_MOST_TOOLS], keep=standard_room // 2)

        # Learned commands take their room from the standard ones, though never most of it.
        standard_room -= min(sum(map(wire_size, (*always, *learned))), standard_room // 4)
        spare = max(self._room - standard_room, 0)
        standard = [name for name in ranked if name in self._native and name not in own]
        wants_everyday = bool(files or self._task.inputs) or not own
        others = [name for name in standard if not (wants_everyday and name.startswith(_EVERYDAY))]
        named = f"{self._task.request} {files}".lower()
        openers = [name for name in others if any(sign in named for sign in _SIGNS.get(name, ()))]
        relevant = self._take([*openers, *others[:_RELEVANT_STANDARD]], keep=spare)
        everyday = self._take([name for name in standard if name not in others], keep=spare)
        relevant += self._take([] if own else others, keep=spare)
        return {
            "tools": "\n".join(tools),
            "commands": "\n".join(always + sorted(everyday)),
            "relevant": "\n".join(relevant + kept),
            "others": self._names([*sorted(standard), *(name for name in ranked if name in own)]),
            "learned": "\n".join(learned),
        }

    def find(self, text: str) -> str:
        """The commands that the text names, and the nearest to its other words that were not shown."""
        words = [word.strip("`'\",;()") for word in text.split()]
        names = [word for word in words if word in self._native or word in self._stored]
        if rest := " ".join(word for word in words if word not in names and word not in ("", "and")):
            names += [name for name in self._rank(rest, True) if name not in self._shown][:_MOST_FOUND]
        names = list(dict.fromkeys(names))
        self._found += names
        self._shown.update(names)
        return "\n".join(filter(None, map(self._line, names)))

    def _rank(self, text: str, searches: bool) -> list[str]:
        commands = [*self._native.values(), *self._stored.values()]
        return [command.name for command in rank(text, commands, self._registry if searches else None)]

    def _learned(self, ranked: list[str]) -> list[str]:
        """The stored commands to show: recall's guess, those worded in the request, then the best ranked."""
        likely = [self._task.likely.command] if self._task.likely else []
        worded = self._registry.worded_like(self._task.request, 2)[:2] if self._stored else []
        names = (*likely, *(command.name for command in worded), *ranked)
        return list(dict.fromkeys(name for name in names if name in self._stored))[:_MOST_LEARNED]

    def _line(self, name: str) -> str:
        if command := self._native.get(name):
            return signature(command, None if self._registry.is_standard(name) else self._shapes.get(name))
        with suppress(Invalid):  # A file may have been broken since it was listed.
            return signature(self._registry.require(name)) if name in self._stored else ""
        return ""

    def _take(self, names: Iterable[str], *, keep: int = 0, always: bool = False) -> list[str]:
        """The lines of those not yet shown that fit, with `keep` bytes left over."""
        lines = []
        for name in names:
            line = "" if name in self._shown else self._line(name)
            if line and (always or wire_size(line) <= self._room - keep):
                self._room -= wire_size(line)
                self._shown.add(name)
                lines.append(line)
        return lines

    def _names(self, names: list[str]) -> str:
        hidden = [name for name in names if name not in self._shown]
        text = ", ".join(hidden)
        if len(text) <= _BYTES_OF_NAMES:
            return text
        text = text[: _BYTES_OF_NAMES - 20].rpartition(", ")[0]
        return f"{text} and {len(hidden) - text.count(', ') - 1:,} more"


def wire_size(text: str) -> int:
    """The bytes that a text takes in a request, with two for the line break after it."""
    return len(json.dumps(text, ensure_ascii=False).encode(errors="replace"))

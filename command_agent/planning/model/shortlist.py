"""Choosing the commands that the planning model is shown, within a number of bytes."""

import json
from collections.abc import Iterable
from contextlib import suppress

from command_agent.core.command import Command
from command_agent.core.definition import walk
from command_agent.core.errors import Invalid
from command_agent.core.task import Task, is_allowed
from command_agent.planning.model.ranking import rank
from command_agent.planning.model.signatures import signature
from command_agent.registry.registry import CommandRegistry

_EVERYDAY = ("file.", "text.", "table.")
_MOST_LEARNED = 4
_DETAILED = 8
_BYTES_OF_NAMES = 400


class Shortlist:
    def __init__(self, task: Task, registry: CommandRegistry) -> None:
        self._task, self._registry = task, registry
        # A stored command is ranked by its summary, so that only those that are shown are read.
        self._stored = {
            summary["name"]: Command(name=summary["name"], description=summary["description"], call=dict)
            for summary in registry.summaries()
            if summary["learned"] and is_allowed(summary["name"], task.allowed)
        }
        self._native = [command for command in registry.native() if is_allowed(command.name, task.allowed)]
        self._lines: dict[str, str] = {}

    def sections(self, budget: int) -> dict[str, str]:
        """Learned commands, the everyday ones, then as many of the others as fit, and the names of more."""
        compact = {command.name: signature(command, detailed=False) for command in self._native}
        all_fit = wire_size("\n".join(compact.values())) <= budget
        # Searching loads the embedder and Chroma, a second that is wasted when nothing is left out.
        searches = not all_fit or len(self._stored) > _MOST_LEARNED
        ranked = self._rank(f"{self._task.request}\n{self._task.instructions}".strip(), searches)
        learned = self._learned(ranked)
        self._add(learned, budget // 4, detailed=True)
        native = [command for command in ranked if command.name not in self._stored]
        everyday = [command for command in native if command.name.startswith(_EVERYDAY)]
        others = [command for command in native if command not in everyday]
        in_use = {step.run for step in walk(self._task.remaining)}
        others.sort(key=lambda command: command.name not in in_use)
        room = budget if all_fit and not learned else budget - _BYTES_OF_NAMES
        self._add(everyday, room, detailed=True)
        self._add(others[: _DETAILED // 2 if everyday else _DETAILED], room, detailed=True)
        self._add(others, room, detailed=False)
        self._add([command for command in others if command.name in self._lines], room, detailed=True)
        return {
            "learned": "\n".join(self._lines[c.name] for c in learned if c.name in self._lines),
            "commands": "\n".join(self._lines[name] for name in sorted(compact) if name in self._lines),
            "others": self._names([command.name for command in native], budget - self._size()),
        }

    def find(self, text: str) -> str:
        """Full signatures of the commands that the text names, or else of the nearest that were not shown."""
        words = {word.strip("`'\",;") for word in text.split()}
        found = [command for command in (*self._native, *self._stored.values()) if command.name in words]
        found = found or [command for command in self._rank(text, True) if command.name not in self._lines]
        commands = self._resolved(command.name for command in found[:_DETAILED])
        lines = {command.name: signature(command, detailed=True) for command in commands}
        self._lines |= lines
        return "\n".join(lines.values())

    def _rank(self, text: str, searches: bool) -> list[Command]:
        return rank(text, [*self._native, *self._stored.values()], self._registry if searches else None)

    def _learned(self, ranked: list[Command]) -> list[Command]:
        likely = [self._task.likely.command] if self._task.likely else []
        names = [name for name in (*likely, *(command.name for command in ranked)) if name in self._stored]
        return self._resolved(list(dict.fromkeys(names))[:_MOST_LEARNED])

    def _resolved(self, names: Iterable[str]) -> list[Command]:
        commands = []
        for name in names:
            with suppress(Invalid):
                commands.append(self._registry.require(name))
        return commands

    def _add(self, commands: Iterable[Command], budget: int, *, detailed: bool) -> None:
        size = self._size()
        for command in commands:
            old = self._lines.get(command.name)
            if old and not detailed:
                continue
            line = signature(command, detailed=detailed)
            if (grown := size + wire_size(line) - (wire_size(old) if old else 0)) <= budget:
                self._lines[command.name], size = line, grown
            elif not detailed:
                return

    def _size(self) -> int:
        return sum(map(wire_size, self._lines.values()))

    def _names(self, names: list[str], budget: int) -> str:
        text = ", ".join(name for name in names if name not in self._lines)
        while wire_size(text) > budget and "," in text:
            text = f"{text[:budget].rpartition(', ')[0]} …"
        return text


def wire_size(text: str) -> int:
    """The bytes that a text takes in a request, with two for the line break after it."""
    return len(json.dumps(text, ensure_ascii=False).encode(errors="replace"))

"""One run's calls in the journal. Resuming is running again, with finished calls answered from here."""

import json
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from command_agent.core.errors import Failed, Unsure
from command_agent.core.secrets import Secrets
from command_agent.core.values import Digits, Json, Table, is_bulky
from command_agent.execution.journal import Journal

# A finished write whose step a new plan replaced is kept under this prefix, so that it is not made again.
_REPLACED = "replaced:"


@dataclass
class Entry:
    """One call.

    Attributes:
        state: `begun` is a write with no outcome yet. `recomputable` is a large pure read, not copied.
        digest: Of a write's command and arguments. Empty for a read.
        note: What a person should check if the write's outcome is unknown.
        sources: The size and time of each file that a recomputable read used.
    """

    command: str
    state: Literal["begun", "done", "recomputable"]
    digest: str = ""
    note: str = ""
    sources: dict[str, list[int]] = field(default_factory=dict)
    output: Any = None


class Ledger:
    def __init__(self, journal: Journal, run: str, secrets: Secrets) -> None:
        self._journal, self._run, self._secrets = journal, run, secrets
        self.entries: dict[str, Entry] = {}
        self._choices: dict[str, Json] = {}
        self._uncopied: dict[str, Entry] = {}
        self._replaced: dict[str, list[str]] = {}

    def load(self, restore: Callable[[Any], Any]) -> None:
        query = "SELECT address, command, state, digest, note, sources, output FROM calls WHERE run = ?"
        for address, command, state, digest, note, sources, output in self._journal.read(query, self._run):
            value = restore(json.loads(output, object_hook=_revive))
            self.entries[address] = Entry(command, state, digest, note, json.loads(sources), value)
            if address.startswith(_REPLACED):
                self._replaced.setdefault(digest, []).append(address)
        for address, choice in self._journal.read(
            "SELECT address, choice FROM choices WHERE run = ?", self._run
        ):
            self._choices[address] = restore(json.loads(choice))

    @property
    def unsettled(self) -> dict[str, Entry]:
        return {address: entry for address, entry in list(self.entries.items()) if entry.state == "begun"}

    @property
    def wrote(self) -> bool:
        return any(entry.digest for entry in list(self.entries.values()))

    def require_settled(self) -> None:
        if unsettled := self.unsettled:
            raise Unsure(" ".join(entry.note for entry in unsettled.values()))

    def settle(self, how: Literal["redo", "skip"]) -> None:
        for address in self.unsettled:
            if how == "redo":
                self.forget(address)
            else:
                self.finish_write(address, None)

    def finished(self, address: str) -> Entry | None:
        """The call's entry, unless it has yet to be made or must be computed again."""
        entry = self.entries.get(address)
        if entry and entry.state == "recomputable" and entry.output is None:
            if changed := [path for path, stamp in entry.sources.items() if _stamp(Path(path)) != stamp]:
                raise Failed(
                    f"{changed[0]} has changed since this run read it, and was too large to keep. Start anew."
                )
            return None
        return entry

    def adopt(self, address: str, digest: str) -> Entry | None:
        """The same write, if a replaced step already made it. Each can be adopted once."""
        if not self._replaced.get(digest):
            return None
        earlier = self._replaced[digest].pop()
        self._journal.write(
            "UPDATE calls SET address = ? WHERE run = ? AND address = ?",
            address,
            self._run,
            earlier,
            durable=True,
        )
        self.entries[address] = self.entries.pop(earlier)
        return self.entries[address]

    def finish_read(self, address: str, command: str, output: Json, sources: Sequence[Path] | None) -> None:
        """`sources` are the files that a pure read used, and None for any other read."""
        if sources is not None and is_bulky(output):
            stamps = {str(path): _stamp(path) for path in sources}
            self._uncopied[address] = Entry(command, "recomputable", sources=stamps, output=output)
            self._store(address, self._uncopied[address])
        else:
            self._store(address, Entry(command, "done", output=output))

    def begin_write(
        self, address: str, command: str, digest: str, note: str, targets: Sequence[Path]
    ) -> None:
        """Copies first any large read that this write may spoil. One that names no file may spoil any."""
        for reader, entry in list(self._uncopied.items()):
            sources = [Path(source) for source in entry.sources]
            if any(not targets or any(map(source.is_relative_to, targets)) for source in sources):
                entry.state = "done"
                self._store(reader, entry)
                self._uncopied.pop(reader, None)
        self._store(address, Entry(command, "begun", digest, note))

    def finish_write(self, address: str, output: Json | None) -> None:
        begun = self.entries[address]
        self._store(address, Entry(begun.command, "done", begun.digest, begun.note, output=output))

    def explain(self, address: str, cause: str) -> None:
        begun = self.entries[address]
        self._store(address, Entry(begun.command, "begun", begun.digest, f"{begun.note} {cause}"))

    def forget(self, address: str) -> None:
        self._journal.write(
            "DELETE FROM calls WHERE run = ? AND address = ?", self._run, address, durable=True
        )
        del self.entries[address]

    def choice(self, address: str) -> Json:
        """What a model filled in and a person edited for this call: `{"fills": ..., "edits": ...}`."""
        return self._choices.get(address) or {"fills": {}, "edits": {}}

    def choose(self, address: str, choice: Json) -> None:
        masked = json.dumps(self._secrets.mask(choice))
        self._journal.write("REPLACE INTO choices VALUES (?, ?, ?)", self._run, address, masked)
        self._choices[address] = choice

    def keep_only(self, step_ids: Collection[str]) -> list[tuple[str, Sequence[Any]]]:
        """Let go of the other top-level steps. The statements must be committed with the new plan."""
        statements: list[tuple[str, Sequence[Any]]] = []
        where = "WHERE run = ? AND address = ?"
        for address in {*self.entries, *self._choices}:
            if address.startswith(_REPLACED) or re.split(r"[\[/]", address)[0] in step_ids:
                continue
            self._choices.pop(address, None)
            self._uncopied.pop(address, None)
            statements.append((f"DELETE FROM choices {where}", (self._run, address)))
            if (entry := self.entries.pop(address, None)) and entry.digest:
                aside = f"{_REPLACED}{address}"
                while aside in self.entries:
                    aside += "'"
                self.entries[aside] = entry
                self._replaced.setdefault(entry.digest, []).append(aside)
                statements.append((f"UPDATE calls SET address = ? {where}", (aside, self._run, address)))
            statements.append((f"DELETE FROM calls {where}", (self._run, address)))
        return statements

    def _store(self, address: str, entry: Entry) -> None:
        output = None if entry.state == "recomputable" else self._secrets.mask(entry.output)
        self._journal.write(
            "REPLACE INTO calls VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            *(self._run, address, entry.command, entry.state, entry.digest, self._secrets.mask(entry.note)),
            *(json.dumps(entry.sources), _encode(output)),
            durable=bool(entry.digest),
        )
        self.entries[address] = entry


def _stamp(path: Path) -> list[int]:
    try:
        status = path.stat()
    except OSError:
        return []
    return [status.st_size, status.st_mtime_ns]


def _encode(output: Json | None) -> str:
    """A table keeps what JSON would lose, so that a resumed run writes the same file."""

    def whole(value: Any) -> Any:
        if not isinstance(value, Table):
            return value
        cells = ((n, name, cell) for n, row in enumerate(value) for name, cell in row.items())
        digits = [(n, name) for n, name, cell in cells if type(cell) is Digits]
        return {"$table": [value, value.columns, value.decimal], "$digits": digits}

    return json.dumps(output and {key: whole(value) for key, value in output.items()})


def _revive(value: Json) -> Any:
    if "$table" not in value or "$digits" not in value:
        return value
    table = Table(*value["$table"])
    for number, name in value["$digits"]:
        table[number][name] = Digits(table[number][name])
    return table

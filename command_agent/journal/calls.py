"""One run's calls in the journal. Resuming is running again, with finished calls answered from here."""

import json
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from command_agent.core.errors import Failed, Invalid, Settle
from command_agent.core.secrets import Secrets
from command_agent.core.values import Digits, Json, Table, is_bulky, sha256
from command_agent.journal.journal import Journal, Statement

# A finished call whose step a new plan replaced is kept under this prefix, so that it is not made again.
_REPLACED = "replaced:"

# The choice at this address, which no step can have, marks a run that stopped at an expectation.
_UNMET = "unmet:"

# A call keeps its row, so the rows stay in the order in which the calls were first made.
_STORE = """INSERT INTO calls VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)
    ON CONFLICT DO UPDATE SET command = ?3, state = ?4, digest = ?5, note = ?6, sources = ?7, output = ?8"""

# Also in the runs that this one handed requests to.
_UNSETTLED = """SELECT calls.rowid, note FROM calls CROSS JOIN runs ON runs.id = calls.run
    WHERE state = 'begun' AND ?1 IN (runs.id, json_extract(record, '$.root')) ORDER BY calls.rowid"""

Stamps = dict[str, list[int]]


@dataclass
class Entry:
    """One call.

    Attributes:
        state: `begun` is a write with no outcome yet, and `failed` (format 1) one that may be tried again.
            `recomputable` is a large pure read, not copied.
        digest: Of the command and arguments of a write, or of a read whose step was replaced.
        note: What a person should check if a write's outcome is unknown. Empty for a read.
        sources: The size and time of each file that a read used, or that a write left after such a read.
    """

    command: str
    state: Literal["begun", "failed", "done", "recomputable"]
    digest: str = ""
    note: str = ""
    sources: Stamps = field(default_factory=dict)
    output: Any = None


class _NoJournal:
    def read(self, *query: Any) -> list[Any]:
        return []

    def write(self, *statement: Any, durable: bool = False) -> None:
        pass

    def write_together(self, statements: list[Statement]) -> None:
        pass


class CallLog:
    """With no journal, as in a rehearsal, the calls are kept only in memory.

    Attributes:
        seen: The stamp of each file that the run has read, as it read it or as its own write left it.
    """

    def __init__(self, journal: Journal | None, run: str, secrets: Secrets) -> None:
        self._journal, self._run, self._secrets = journal or _NoJournal(), run, secrets
        self.entries: dict[str, Entry] = {}
        self.seen: Stamps = {}
        self._choices: dict[str, Json] = {}
        self._uncopied: dict[str, Entry] = {}
        self._replaced: dict[str, list[str]] = {}

    def load(self, restore: Callable[[Any], Any], *, to_go_on: bool = False) -> None:
        """`restore` puts the secrets back into a value."""
        columns = "address, command, state, digest, note, sources, output"
        query = f"SELECT {columns} FROM calls WHERE run = ? ORDER BY rowid"
        for address, command, state, digest, note, sources, output in self._journal.read(query, self._run):
            value = decode(output)
            if to_go_on and not note and self._secrets.missing_from(value):
                continue  # A read that gave a secret, such as a login's token, is simply made again.
            self.entries[address] = Entry(command, state, digest, note, json.loads(sources), restore(value))
            if address.startswith(_REPLACED):
                self._replaced.setdefault(digest, []).append(address)
        for address, choice in self._journal.read(
            "SELECT address, choice FROM choices WHERE run = ?", self._run
        ):
            self._choices[address] = restore(json.loads(choice))
        self._recount_seen()

    def note_unmet_expectation(self) -> None:
        self.choose(_UNMET, self.choice(_UNMET))

    def read_anew(self) -> list[str]:
        """After a failure, let go of all since the last write if it may have been mended.

        That is so if a file has changed, or if a reply was not what the command expects.

        Returns the changed files that were read before it. Read again, they could lead to other writes.
        """
        stale = {path for path, was in self.seen.items() if stamp(Path(path)) != was}
        if not stale and _UNMET not in self._choices:
            return []
        addresses, written = [*self.entries], self.written
        kept = addresses[: addresses.index(written[-1]) + 1] if written else []
        later = {*addresses, *self._choices} - {*kept}
        # A loop that has written keeps its items, and with them what a person said of each.
        begun = {address[: found.start()] for address in written for found in re.finditer(r"\[", address)}
        said = {address for address in later if self.choice(address).keys() & {"left_out", "approved"}}
        later -= begun
        later -= {address for address in said if _loop_of(address) in begun and address not in self.entries}
        reread = {_loop_of(address) for address in later if self.choice(address).get("left_out")}
        reread |= {address for address in later if self.choice(address).get("had_left_out")}
        edited = {address: edits for address in later if (edits := self.choice(address)["edits"])}
        if later - edited.keys():
            self._journal.write_together(self._drop(later - edited.keys()))
        for address, edits in edited.items():
            # In a loop, the same place may now be another item's.
            self.choose(address, {"fills": {}, "edits": edits, "shifted": "[" in address})
            if address in self.entries:
                self.forget(address)
        for address in reread:
            self.choose(address, self.choice(address) | {"had_left_out": True})
        copied = (entry.sources for entry in self.entries.values() if entry.state != "recomputable")
        return sorted(stale & {path for sources in copied for path in sources})

    @property
    def written(self) -> list[str]:
        """The addresses of the writes that were, or may have been, made."""
        return [address for address, entry in self.entries.items() if entry.note and entry.state != "failed"]

    def finished(self, address: str) -> Entry | None:
        """The call's entry, unless it has yet to be made or must be computed again."""
        entry = self.entries.get(address)
        if entry and entry.state == "recomputable" and entry.output is None:
            if changed := [path for path, was in entry.sources.items() if stamp(Path(path)) != was]:
                raise Failed(
                    f"{changed[0]} has changed since this run read it, and was too large to keep. Start anew."
                )
            return None
        return entry if entry and entry.state != "failed" else None

    def adopt(self, address: str, digest_of_call: Callable[[], str]) -> Entry | None:
        """The same call, if a replaced step already made it. Each can be adopted once."""
        if not self._replaced or not self._replaced.get(digest := digest_of_call()):
            return None
        earlier = self._replaced[digest].pop(0)
        self._journal.write(
            "UPDATE OR REPLACE calls SET address = ? WHERE run = ? AND address = ?",
            address,
            self._run,
            earlier,
            durable=True,
        )
        self.entries[address] = self.entries.pop(earlier)
        return self.entries[address]

    def finish_read(self, address: str, command: str, output: Json, sources: Stamps, *, pure: bool) -> None:
        """`sources` are the stamps that the files had before they were read."""
        entry = Entry(command, "done", sources=sources, output=output)
        if pure and is_bulky(output):
            entry.state, self._uncopied[address] = "recomputable", entry
        self._store(address, entry)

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

    def finish_write(self, address: str, output: Json, left: Stamps) -> None:
        begun = self.entries[address]
        self._store(address, Entry(begun.command, "done", begun.digest, begun.note, left, output))

    def explain(self, address: str, cause: str, left: Stamps) -> None:
        begun = self.entries[address]
        self._store(address, Entry(begun.command, "begun", begun.digest, f"{begun.note} {cause}", left))

    def forget(self, address: str) -> None:
        self._journal.write(
            "DELETE FROM calls WHERE run = ? AND address = ?", self._run, address, durable=True
        )
        del self.entries[address]

    def choice(self, address: str) -> Json:
        """What a model filled in and a person edited for this call: `{"fills": ..., "edits": ...}`."""
        return self._choices.get(address) or {"fills": {}, "edits": {}}

    def choose(self, address: str, choice: Json) -> None:
        masked = json.dumps(self._secrets.seal(choice))
        self._journal.write("REPLACE INTO choices VALUES (?, ?, ?)", self._run, address, masked)
        self._choices[address] = choice

    def keep_only(self, step_ids: Collection[str], digests: Mapping[str, str]) -> list[Statement]:
        """Let go of the other top-level steps. The statements must be committed with the new plan.

        Their finished writes are set aside for the new steps to adopt, and so are the reads before those:
        made again, a read could see the write's own effect, and lead to a second write that differs.
        """
        statements: list[Statement] = []
        dropped = [
            address
            for address in dict.fromkeys([*self.entries, *self._choices])
            if not address.startswith(_REPLACED) and top_step(address) not in step_ids
        ]
        done = [a for a in dropped if a in self.entries and self.entries[a].state == "done"]
        while done and not self.entries[done[-1]].note:
            done.pop()
        for address in done:
            aside, entry = f"{_REPLACED}{address}", self.entries[address]
            while aside in self.entries:
                aside += "'"
            entry.digest, self.entries[aside] = entry.digest or digests.get(address, ""), entry
            self._replaced.setdefault(entry.digest, []).append(aside)
            update = "UPDATE calls SET address = ?, digest = ? WHERE run = ? AND address = ?"
            statements.append((update, (aside, entry.digest, self._run, address)))
        return statements + self._drop(dropped)

    def _drop(self, addresses: Collection[str]) -> list[Statement]:
        for held in (self.entries, self._choices, self._uncopied):
            for address in addresses:
                held.pop(address, None)
        self._recount_seen()
        return [
            (f"DELETE FROM {table} WHERE run = ? AND address = ?", (self._run, address))
            for address in addresses
            for table in ("calls", "choices")
        ]

    def _recount_seen(self) -> None:
        self.seen.clear()
        for entry in self.entries.values():
            self._see(entry.sources)

    def _see(self, sources: Stamps) -> None:
        self.seen.update({path: was for path, was in sources.items() if not Path(path).is_dir()})

    def _store(self, address: str, entry: Entry) -> None:
        output = None if entry.state == "recomputable" else self._secrets.seal(entry.output)
        self._journal.write(
            _STORE,
            *(self._run, address, entry.command, entry.state, entry.digest, self._secrets.mask(entry.note)),
            *(json.dumps(entry.sources), json.dumps(output and encodable(output))),
            durable=bool(entry.note),
        )
        if address not in self.entries or entry.note:
            self._see(entry.sources)
        self.entries[address] = entry


def what_to_check(journal: Journal, run: str) -> str:
    """About the first write that began and has no outcome. Empty if every outcome is known."""
    notes = [note for _, note in journal.read(_UNSETTLED, run)]
    if len(notes) > 1:
        return f"{len(notes)} writes have an unknown outcome, and are settled in turn. The first: {notes[0]}"
    return "".join(notes)


def settle_first(journal: Journal, run: str, how: Settle) -> None:
    """Record what a person says of that write."""
    unsettled = journal.read(_UNSETTLED, run)
    if not unsettled and how == "skip":
        raise Invalid(f"No write of run {run} has an unknown outcome, so there is nothing to skip.")
    change = "DELETE FROM calls" if how == "redo" else "UPDATE calls SET state = 'done'"
    for row, _ in unsettled[:1]:
        journal.write(f"{change} WHERE rowid = ?", row, durable=True)


def digest_of(command: str, arguments: Json, secrets: Secrets) -> str:
    """A hash of the call. Secrets are masked first, since a hash of a short password could be guessed."""
    text = json.dumps([command, dict(sorted(arguments.items()))])
    return sha256(secrets.mask(text))


def _loop_of(address: str) -> str:
    return address.rpartition("[")[0]


def top_step(address: str) -> str:
    return re.split(r"[\[/]", address)[0]


def stamp(path: Path) -> list[int]:
    try:
        status = path.stat()
    except OSError:
        return []
    return [status.st_size, status.st_mtime_ns]


def encodable(output: Json) -> Json:
    """A table keeps what JSON would lose, so that a resumed run writes the same file."""

    def whole(value: Any) -> Any:
        if not isinstance(value, Table):
            return value
        cells = ((n, name, cell) for n, row in enumerate(value) for name, cell in row.items())
        digits = [(n, name) for n, name, cell in cells if type(cell) is Digits]
        return {"$table": [value, value.columns, value.decimal, value.places], "$digits": digits}

    return {key: whole(value) for key, value in output.items()}


def decode(text: str) -> Any:
    return json.loads(text, object_hook=_revive)


def _revive(value: Json) -> Any:
    if "$table" not in value or "$digits" not in value:
        return value
    table = Table(*value["$table"])
    for number, name in value["$digits"]:
        table[number][name] = Digits(table[number][name])
    return table

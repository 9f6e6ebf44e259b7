"""What a run has read and written so far, as far as the guards need to know."""

from dataclasses import dataclass, field
from pathlib import Path

from command_agent.core.values import Json
from command_agent.execution.files.paths import Footprint
from command_agent.journal.journal import Journal
from command_agent.journal.storage import Storage

GROWTH_FACTOR = 10
FEW_WRITES = 50

_MOST_WRITES = "executor.writes"


@dataclass
class Tally:
    """Counted anew each time that the plan runs from its first step.

    Attributes:
        usual: The most writes that this stored command has made in one run. None if that is not known.
        writes: The writes so far, with those that are answered from the journal.
        expected: How many there will be at least, going by the loops that have begun.
        has_written: A write has been made since the run started or resumed.
        sources: Each file that was read whole, and whether it was empty.
        outputs: The files that the run wrote without having read them.
        note: Why a run that has ended wrote nothing, though it has steps that write.
        skipped: The steps whose `if` was false each time. `empty_loops` had no items.
        left_out: The loops of which a person left an item out.
        finished_items: The addresses of the loops' items that have run.
        listed: In a rehearsal, the writes that were not made. `unwritten` are their files.
    """

    footprint: Footprint = field(default_factory=Footprint)
    usual: int | None = None
    writes: int = 0
    expected: int = 0
    has_written: bool = False
    sources: dict[Path, bool] = field(default_factory=dict)
    outputs: set[Path] = field(default_factory=set)
    note: str | None = None
    skipped: set[str] = field(default_factory=set)
    empty_loops: set[str] = field(default_factory=set)
    left_out: set[str] = field(default_factory=set)
    finished_items: set[str] = field(default_factory=set)
    listed: list[Json] = field(default_factory=list)
    unwritten: set[Path] = field(default_factory=set)

    def growth(self) -> str | None:
        """Why the next write needs a person: the job has become far larger than it has ever been."""
        count = max(self.expected, self.writes + 1)
        if self.usual is None or count <= max(FEW_WRITES, GROWTH_FACTOR * self.usual):
            return None
        return f"this run would make {count:,} writes or more, and the most until now was {self.usual:,}"

    def count_write(self) -> None:
        if self.growth():
            self.usual = None  # The larger job has been approved, and is not asked about again.
        self.writes += 1


def most_writes(journal: Journal, command: str | None) -> int | None:
    return Storage(journal, _MOST_WRITES).get(command) if command else None


def remember_writes(journal: Journal, command: str, count: int, *, is_new: bool) -> None:
    known = None if is_new else most_writes(journal, command)
    if known is None or count > known:
        Storage(journal, _MOST_WRITES)[command] = count

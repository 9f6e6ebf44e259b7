"""A batch from start to end: check every row, find what is left, ask once, run."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from typing import Literal

from command_agent.batch.dates import Dates
from command_agent.batch.history import close_run, refreshed
from command_agent.batch.job import Attempt, Job, Standing, definitions_of, writers_of
from command_agent.batch.matching import match_rows, without
from command_agent.batch.pool import Pool
from command_agent.batch.report import Report, count_rows, how_to_settle, listed
from command_agent.batch.runner import Keep, RowRunner
from command_agent.batch.sample import describe
from command_agent.batch.state import Alias, Memory, State, open_state
from command_agent.batch.table import (
    Row,
    default_marks,
    differences,
    key_of,
    path_inputs,
    read_rows,
    read_sheet,
)
from command_agent.core.channel import confirm
from command_agent.core.definition import walk
from command_agent.core.errors import AgentError, Invalid, Refused, Settle, Waiting
from command_agent.core.events import Level, Message, Progress, RunFinished
from command_agent.core.secrets import Secrets
from command_agent.core.values import Json, abridge
from command_agent.execution.check import reachable
from command_agent.execution.executor import CommandExecutor
from command_agent.journal.storage import Rules

Engine = Callable[[Job, Attempt, Keep], Standing]

DEFAULT_JOBS = {"threads": 4, "temporal": 16}


@dataclass(frozen=True, kw_only=True)
class Options:
    """`common` are the inputs of every row, and `settle` goes by row number."""

    common: Json = field(default_factory=dict)
    sheet: str | None = None
    engine: Literal["threads", "temporal"] = "threads"
    jobs: int | None = None
    rate: float | None = None
    allow: Sequence[str] = ()
    settle: dict[int, Settle] = field(default_factory=dict)
    afresh: bool = False
    dry_run: bool = False


class Batch:
    def __init__(self, executor: CommandExecutor, name: str, table: str, options: Options) -> None:
        self._executor, self._table, self._options = executor, table, options
        self._remote = options.engine == "temporal"
        self._secrets = Secrets(executor.registry.settings)
        self._command = executor.registry.require(name)
        self._commands = reachable(self._command, executor.registry, needs_secrets=not self._remote)
        self._paths = path_inputs(self._command, self._commands)
        self._sheet, self._dates = read_sheet(executor, table, options.sheet), Dates(self._command)
        self._rows = self._read_rows(self._dates, self._tell)
        if not self._rows:
            self._tell(f"{table} has no rows, so there is nothing to do.")

    def run(self) -> Report:
        if faults := [f"Row {row.number}: {row.fault}" for row in self._rows if row.fault]:
            error = Invalid("\n".join([f"Nothing ran. Correct {count_rows(len(faults))}:", *faults]))
            return self._report([Standing() for _ in self._rows], set(), error)
        if strays := [number for number in self._options.settle if not 1 <= number <= len(self._rows)]:
            raise Invalid(f"There is no row {strays[0]}: the table has {count_rows(len(self._rows))}.")
        if self._remote:
            from command_agent.batch.travel import check_can_travel

            check_can_travel(self._commands, self._rows, self._secrets)
        journal, writes = self._executor.journal, bool(writers_of(self._commands))
        with open_state(
            journal, self._command.name, self._table, self._options.sheet, writes=writes
        ) as state:
            memories = self._recall(state)
            afresh = self._options.afresh
            aliases = () if afresh else state.aliases(self._has_sheet)
            matched, spent = self._match([] if afresh else memories, aliases, state.dates())
            settle = {number: word for number, word in self._options.settle.items() if number not in spent}
            self._options = replace(self._options, settle=settle)
            superseded = self._superseded(without(memories, matched))
            pairs = list(zip(self._rows, matched, strict=True))
            earlier = {row.number for row, memory in pairs if memory.standing.status == "done"}
            stop = None
            try:
                self._carry_out(state, pairs, superseded)
            except AgentError as error:
                stop = error
            report = self._report([memory.standing for _, memory in pairs], earlier, stop)
        if self._options.dry_run and stop is None:
            report.result.status, report.result.error = "done", None
        return report

    def _read_rows(self, dates: Dates, warn: Callable[[str], None]) -> list[Row]:
        common = self._options.common
        return read_rows(self._sheet, self._command, self._paths, common, dates, self._secrets, warn)

    def _recall(self, state: State) -> list[Memory]:
        memories, respelled = (
            state.load(),
            {old: new for row in self._rows for old, new in row.respelled.items()},
        )
        for memory in memories:
            memory.standing = refreshed(self._executor.journal, memory.standing)
            for marks in (memory.marks, *memory.former):
                marks.update(
                    {name: respelled.get(marks[name], marks[name]) for name in self._paths & marks.keys()}
                )
        return memories

    def _has_sheet(self, title: str) -> bool:
        try:
            read_sheet(self._executor, self._table, title)
        except Invalid:
            return False
        return True

    def _match(
        self, memories: list[Memory], aliases: Iterable[Alias], dates_before: Json
    ) -> tuple[list[Memory], set[int]]:
        """An unfinished batch keeps its dates, unless none of its rows is left in the table."""
        defaults, moved = default_marks(self._command, self._paths), self._dates.unlike(dates_before)
        if moved and any(memory.is_latest and memory.standing.status != "done" for memory in memories):
            aliases, rows = (
                list(aliases),
                self._read_rows(kept := Dates(self._command, dates_before), lambda _: None),
            )
            matched, spent = match_rows(rows, memories, aliases, defaults, self._options.settle)
            if any(memory.is_latest for memory in matched):
                self._tell(
                    f"Until this batch is finished it keeps its dates: {kept.unlike(self._dates.used)}."
                )
                self._rows, self._dates = rows, kept
                return matched, spent
        if moved and memories:
            self._refuse_grown_table(memories, defaults, dates_before)
            self._tell(f"Rows with another date than last time are new: {moved}.", "info")
        return match_rows(self._rows, memories, aliases, defaults, self._options.settle)

    def _refuse_grown_table(self, memories: list[Memory], defaults: dict[str, str], dates: Json) -> None:
        """Where rows were added under old ones, the `today` in an old row's cell may mean the day it ran."""
        done = {key_of(memory.marks, defaults) for memory in memories if memory.is_latest and memory.has_run}
        pairs = zip(self._rows, self._read_rows(Dates(self._command, dates), lambda _: None), strict=True)
        old = [(row, then) for row, then in pairs if key_of(then.marks, defaults) in done]
        shared = {name for name in self._command.parameters if self._sheet.find(name) is None}
        moved = [row.number for row, then in old if differences(row.marks, then.marks) - shared]
        moved = [number for number in moved if self._options.settle.get(number) != "redo"]
        if moved and len(old) < len(self._rows):
            raise Invalid(
                f"Nothing ran. Row {listed(moved)} ran when its date stood for another day, and the table "
                "has grown since.\nIf it is done, write its date in full. "
                "If not, pass --redo ROW for each, or --afresh to run every row."
            )

    def _superseded(self, gone: list[Memory]) -> list[str]:
        """The runs to close. That of a half-done row stays open, because the row may come back."""
        afresh = self._options.afresh
        if runs := [memory.standing.run or "unknown" for memory in gone if memory.is_half_done]:
            fate = "Forgotten by --afresh" if afresh else "No longer in the table"
            self._tell(f"{fate}, but half done: {count_rows(len(runs))} (run {', '.join(abridge(runs))}).")
        unfinished = (memory.standing for memory in gone if memory.standing.status != "done")
        return [standing.run for standing in unfinished if standing.run and (afresh or not standing.wrote)]

    def _carry_out(self, state: State, pairs: list[tuple[Row, Memory]], superseded: list[str]) -> None:
        left = [(row, memory) for row, memory in pairs if self._is_left(row, memory.standing)]
        if corrected := [row.number for row, memory in left if memory.standing.corrected]:
            self._tell(f"Corrected while half done, so going on after its writes: row {listed(corrected)}.")
        sample = self._secrets.mask(describe(self._command, [row for row, _ in left]))
        if self._options.dry_run:
            self._tell(f"{sample}\nDry run: {count_rows(len(left))} would run.".lstrip(), "info")
            unsure = [row.number for row, memory in pairs if memory.standing.status == "unsure"]
            if unsure := [number for number in unsure if number not in self._options.settle]:
                self._tell(f"{count_rows(len(unsure))} would stay unsure. {how_to_settle(unsure)}")
            return
        with self._open_engine() if left else nullcontext() as engine:
            job = self._job(approved=self._approve([row for row, _ in left], sample))
            for run in superseded:
                close_run(self._executor.journal, run)
            state.begin((memory for _, memory in pairs), self._dates.used, afresh=self._options.afresh)
            if engine:
                self._run_rows(partial(engine, job), state, left)

    def _is_left(self, row: Row, standing: Standing) -> bool:
        if standing.ticket and not self._remote:
            raise Invalid("Some rows were handed to Temporal. Finish the batch with --engine temporal.")
        if standing.status == "unsure":
            return row.number in self._options.settle
        if row.number in self._options.settle:
            self._tell(f"Row {row.number} is not unsure, so there is nothing to settle.")
        return standing.status != "done"

    def _open_engine(self) -> AbstractContextManager[Engine]:
        if not self._remote:
            return nullcontext(RowRunner(self._executor).attempt)
        from command_agent.batch.remote import open_remote

        return open_remote(self._executor.registry.settings)

    def _approve(self, rows: list[Row], sample: str) -> bool:
        """False when nothing needs approval, so that none is given."""
        rules, folder = Rules(self._executor.journal), str(self._executor.registry.settings.folder)
        asking = [name for name in writers_of(self._commands) if self._remote or not rules.has(name, folder)]
        if not self._command.learned and not any(self._command.writes(row.inputs) for row in rows):
            asking = []
        steps = (step for plan in definitions_of(self._commands).values() for step in walk(plan.steps))
        asking += [step.run or step.id for step in steps if step.confirm]
        if not rows or not (names := sorted(set(asking) - set(self._options.allow))):
            return False
        what = f"{self._command.name} on {count_rows(len(rows))}, with calls of {', '.join(names)}"
        answer = confirm(self._executor.channel, f"Run {what}?", detail=sample, assumed=True)
        if answer is None:
            raise Waiting(f"Running {what} needs approval. Answer at a terminal, or pass --yes.")
        if not answer:
            raise Refused("You said no, and nothing ran.")
        return True

    def _job(self, *, approved: bool) -> Job:
        return Job(
            name=self._command.name,
            definitions={name: stored.to_dict() for name, stored in definitions_of(self._commands).items()},
            typed=self._options.common,
            allow=list(self._options.allow),
            approved=approved,
            only_reads=not writers_of(self._commands),
        )

    def _run_rows(
        self, engine: Callable[[Attempt, Keep], Standing], state: State, left: list[tuple[Row, Memory]]
    ) -> None:
        options, finished, tell = self._options, count(1), self._executor.channel.tell

        def run_row(row: Row, memory: Memory) -> None:
            before, keep = memory.standing, partial(state.keep, memory)
            settle = options.settle.get(row.number) if before.status == "unsure" else None
            if before.lost and settle == "skip":
                keep(Standing(status="done"))
            else:
                keep(engine(Attempt(row.inputs, replace(before, lost=False), settle), keep))
            if before.run and before.run != memory.standing.run:
                close_run(self._executor.journal, before.run)
            if (done := next(finished)) < len(left):
                tell(Progress(self._command.name, done, len(left)))

        tell(Progress(self._command.name, 0, len(left)))
        Pool(options.jobs or DEFAULT_JOBS[options.engine], options.rate).run(
            [partial(run_row, row, memory) for row, memory in left],
            lambda: self._tell("Finishing the rows under way. Press Ctrl-C again to leave them."),
        )

    def _report(self, standings: list[Standing], earlier: set[int], stop: AgentError | None) -> Report:
        report = Report.of(self._command.name, list(zip(self._rows, standings, strict=True)), earlier, stop)
        self._executor.channel.tell(RunFinished(report.result))
        return report

    def _tell(self, text: str, level: Level = "warning") -> None:
        self._executor.channel.tell(Message(self._secrets.mask(text), level))

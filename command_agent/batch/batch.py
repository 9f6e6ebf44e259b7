"""A batch from start to end: check every row, find what is left, ask once, run."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import field, replace
from functools import partial
from itertools import count
from typing import Literal

from command_agent.batch.dates import Dates
from command_agent.batch.identity import default_digests, differences, key_of, path_inputs
from command_agent.batch.job import Attempt, Job, RowStatus, definitions_of, writers_of
from command_agent.batch.matching import match_rows, without
from command_agent.batch.pool import RowPool
from command_agent.batch.report import BatchReport, count_rows, describe_sample, how_to_settle, listed
from command_agent.batch.runner import Engine, RowRunner, SaveStatus
from command_agent.batch.runs import close_run, refreshed
from command_agent.batch.state import Alias, BatchState, SavedRow, open_state
from command_agent.batch.table import Row, read_rows, read_table
from command_agent.batch.targets import shared_targets
from command_agent.core.channel import confirm, require_yes
from command_agent.core.definition import walk
from command_agent.core.errors import AgentError, Invalid, Settle
from command_agent.core.events import Level, Message, Progress, RunFinished
from command_agent.core.frozen import frozen
from command_agent.core.secrets import Secrets
from command_agent.core.values import Json, abridge
from command_agent.execution.check import reachable
from command_agent.execution.executor import CommandExecutor
from command_agent.journal.storage import Rules

DEFAULT_JOBS = {"threads": 4, "temporal": 16}


@frozen(kw_only=True)
class BatchOptions:
    """The options of `batch`. `common` are the inputs of every row, and `settle` goes by row number."""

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
    """One start of a batch. It reads the table, matches it to the saved rows, and runs those left."""

    def __init__(self, executor: CommandExecutor, name: str, table: str, options: BatchOptions) -> None:
        self._executor, self._path, self._options = executor, table, options
        self._remote = options.engine == "temporal"
        self._secrets = Secrets(executor.registry.settings)
        # Kept apart from the others, which are masked before a row's digests are made.
        self._typed_secrets = Secrets().add_typed("", options.common)
        self._command = executor.registry.require(name)
        self._commands = reachable(self._command, executor.registry, needs_secrets=not self._remote)
        self._paths = path_inputs(self._command, self._commands)
        self._frame, self._dates = read_table(executor, table, options.sheet), Dates(self._command)
        self._rows = self._read_rows(self._dates, self._tell)
        if not self._rows:
            self._tell(f"{table} has no rows, so there is nothing to do.")

    def run(self) -> BatchReport:
        valid = [row for row in self._rows if not row.fault]
        for row, fault in shared_targets(valid, self._command.name, self._commands):
            row.fault = self._secrets.mask(fault)
        if faults := [f"Row {row.number}: {row.fault}" for row in self._rows if row.fault]:
            error = Invalid("\n".join([f"Nothing ran. Correct {count_rows(len(faults))}:", *faults]))
            return self._report([RowStatus() for _ in self._rows], set(), error)
        if unknown := [number for number in self._options.settle if not 1 <= number <= len(self._rows)]:
            raise Invalid(f"There is no row {unknown[0]}: the table has {count_rows(len(self._rows))}.")
        if self._remote:
            from command_agent.batch.remote import check_can_be_sent

            check_can_be_sent(self._commands, self._rows, self._secrets)
        journal, writes = self._executor.journal, bool(writers_of(self._commands))
        with open_state(journal, self._command.name, self._path, self._options.sheet, writes=writes) as state:
            saved_rows = self._load(state)
            afresh = self._options.afresh
            aliases = () if afresh else state.aliases(self._has_sheet)
            matched, used_up = self._match([] if afresh else saved_rows, aliases, state.dates())
            settle = {number: word for number, word in self._options.settle.items() if number not in used_up}
            self._options = replace(self._options, settle=settle)
            superseded = self._superseded(without(saved_rows, matched))
            pairs = list(zip(self._rows, matched, strict=True))
            earlier = {row.number for row, saved in pairs if saved.last.status == "done"}
            stop = None
            try:
                self._execute(state, pairs, superseded)
            except AgentError as error:
                stop = error
            report = self._report([saved.last for _, saved in pairs], earlier, stop)
        if self._options.dry_run and stop is None:
            report.result.status, report.result.error = "done", None
        return report

    def _read_rows(self, dates: Dates, warn: Callable[[str], None]) -> list[Row]:
        common = self._options.common
        return read_rows(self._frame, self._command, self._paths, common, dates, self._secrets, warn)

    def _load(self, state: BatchState) -> list[SavedRow]:
        """The saved rows as they stand now, with their paths in today's spelling."""
        saved_rows = state.load()
        respelled = {old: new for row in self._rows for old, new in row.respelled.items()}
        for saved in saved_rows:
            saved.last = refreshed(self._executor.journal, saved.last)
            for digests in (saved.digests, *saved.former):
                for name in self._paths & digests.keys():
                    digests[name] = respelled.get(digests[name], digests[name])
        return saved_rows

    def _has_sheet(self, title: str) -> bool:
        try:
            read_table(self._executor, self._path, title)
        except Invalid:
            return False
        return True

    def _match(
        self, saved_rows: list[SavedRow], aliases: Iterable[Alias], dates_before: Json
    ) -> tuple[list[SavedRow], set[int]]:
        """Match the rows to the saved ones, as `match_rows` does.

        An unfinished batch keeps its relative dates, unless none of its rows is left in the table.
        """
        defaults, moved = (
            default_digests(self._command, self._paths),
            self._dates.differences_from(dates_before),
        )
        if moved and any(saved.is_unfinished for saved in saved_rows):
            aliases, kept = list(aliases), Dates(self._command, dates_before)
            rows = self._read_rows(kept, lambda _: None)
            matched, used_up = match_rows(rows, saved_rows, aliases, defaults, self._options.settle)
            if any(saved.is_latest for saved in matched):
                dates = kept.differences_from(self._dates.used)
                self._tell(f"Until this batch is finished it keeps its dates: {dates}.")
                self._rows, self._dates = rows, kept
                return matched, used_up
        if moved and saved_rows:
            self._refuse_grown_table(saved_rows, defaults, dates_before)
            self._tell(f"Rows with another date than last time are new: {moved}.", "info")
        return match_rows(self._rows, saved_rows, aliases, defaults, self._options.settle)

    def _refuse_grown_table(self, saved_rows: list[SavedRow], defaults: dict[str, str], dates: Json) -> None:
        """Refuse a table that has grown, if an old row's relative date now stands for another day.

        The `today` in such a row may mean the day it ran, and running it again would repeat its writes.
        """
        done = {key_of(saved.digests, defaults) for saved in saved_rows if saved.is_latest and saved.has_run}
        pairs = zip(self._rows, self._read_rows(Dates(self._command, dates), lambda _: None), strict=True)
        old = [(row, then) for row, then in pairs if key_of(then.digests, defaults) in done]
        shared = {name for name in self._command.parameters if self._frame.find(name) is None}
        moved = [row.number for row, then in old if differences(row.digests, then.digests) - shared]
        moved = [number for number in moved if self._options.settle.get(number) != "redo"]
        if moved and len(old) < len(self._rows):
            raise Invalid(
                f"Nothing ran. Row {listed(moved)} ran when its date stood for another day, and the table "
                "has grown since.\nIf it is done, write its date in full. "
                "If not, pass --redo ROW for each, or --afresh to run every row."
            )

    def _superseded(self, gone: list[SavedRow]) -> list[str]:
        """The runs of rows that are gone, to be closed. A half-done row's stays open, as it may come back."""
        afresh = self._options.afresh
        if runs := [saved.last.run or "unknown" for saved in gone if saved.is_half_done]:
            fate = "Forgotten by --afresh" if afresh else "No longer in the table"
            self._tell(f"{fate}, but half done: {count_rows(len(runs))} (run {', '.join(abridge(runs))}).")
        unfinished = (saved.last for saved in gone if saved.last.status != "done")
        return [last.run for last in unfinished if last.run and (afresh or not last.wrote)]

    def _execute(self, state: BatchState, pairs: list[tuple[Row, SavedRow]], superseded: list[str]) -> None:
        left = [(row, saved) for row, saved in pairs if self._is_left(row, saved.last)]
        if corrected := [row.number for row, saved in left if saved.last.corrected]:
            self._tell(f"Corrected while half done, so going on after its writes: row {listed(corrected)}.")
        sample = self._secrets.mask(describe_sample(self._command, [self._masked(row) for row, _ in left]))
        if self._options.dry_run:
            self._tell(f"{sample}\nDry run: {count_rows(len(left))} would run.".lstrip(), "info")
            unsure = [row.number for row, saved in pairs if saved.last.status == "unsure"]
            if unsure := [number for number in unsure if number not in self._options.settle]:
                self._tell(f"{count_rows(len(unsure))} would stay unsure. {how_to_settle(unsure)}")
            return
        with self._open_engine() if left else nullcontext() as engine:
            job = self._job(approved=self._approve([row for row, _ in left], sample))
            for run in superseded:
                close_run(self._executor.journal, run)
            state.begin((saved for _, saved in pairs), self._dates.used, afresh=self._options.afresh)
            if engine:
                self._run_rows(partial(engine, job), state, left)

    def _is_left(self, row: Row, last: RowStatus) -> bool:
        if last.ticket and not self._remote:
            raise Invalid("Some rows were handed to Temporal. Finish the batch with --engine temporal.")
        if last.status == "unsure":
            return row.number in self._options.settle
        if row.number in self._options.settle:
            self._tell(f"Row {row.number} is not unsure, so there is nothing to settle.")
        return last.status != "done"

    def _open_engine(self) -> AbstractContextManager[Engine]:
        if not self._remote:
            return nullcontext(RowRunner(self._executor).attempt)
        from command_agent.batch.remote import open_remote

        return open_remote(self._executor.registry.settings)

    def _approve(self, rows: list[Row], sample: str) -> bool:
        """Ask once for all rows. Returns False, approving nothing, when nothing needs approval."""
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
        require_yes(
            answer, waiting=f"Running {what} needs approval.", refused="You said no, and nothing ran."
        )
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
        self,
        engine: Callable[[Attempt, SaveStatus], RowStatus],
        state: BatchState,
        left: list[tuple[Row, SavedRow]],
    ) -> None:
        options, finished, tell = self._options, count(1), self._executor.channel.tell

        def run_row(row: Row, saved: SavedRow) -> None:
            before, save = saved.last, partial(state.save, saved)
            settle = options.settle.get(row.number) if before.status == "unsure" else None
            if before.lost and settle == "skip":
                save(RowStatus(status="done"))
            else:
                save(engine(Attempt(row.inputs, replace(before, lost=False), settle), save))
            if before.run and before.run != saved.last.run:
                close_run(self._executor.journal, before.run)
            if (done := next(finished)) < len(left):
                tell(Progress(self._command.name, done, len(left)))

        tell(Progress(self._command.name, 0, len(left)))
        RowPool(options.jobs or DEFAULT_JOBS[options.engine], options.rate).run(
            [partial(run_row, row, saved) for row, saved in left],
            lambda: self._tell("Finishing the rows under way. Press Ctrl-C again to leave them."),
        )

    def _report(self, statuses: list[RowStatus], earlier: set[int], stop: AgentError | None) -> BatchReport:
        pairs = list(zip(map(self._masked, self._rows), statuses, strict=True))
        report = BatchReport.of(self._command.name, pairs, earlier, stop)
        self._executor.channel.tell(RunFinished(report.result))
        return report

    def _masked(self, row: Row) -> Row:
        return replace(row, shown=self._typed_secrets.mask(row.shown)) if self._typed_secrets.values else row

    def _tell(self, text: str, level: Level = "warning") -> None:
        self._executor.channel.tell(Message(self._secrets.mask(text), level))

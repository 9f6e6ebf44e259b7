"""What a batch shows: a sample of its calls before it runs, and each row's result afterwards."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from command_agent.batch.job import RowStatus
from command_agent.batch.table import Row
from command_agent.channels.terminal import one_line
from command_agent.commands.tables.frame import free_name
from command_agent.core.command import Command
from command_agent.core.definition import walk
from command_agent.core.errors import AgentError, Status
from command_agent.core.expressions import render, variables_in
from command_agent.core.result import Result, no_usage
from command_agent.core.values import Json, Table, abridge
from command_agent.plans.walking import with_defaults

_WORST_FIRST: tuple[Status, ...] = ("unsure", "failed", "waiting", "refused", "interrupted")

SAMPLE_ROWS = 3


@dataclass
class BatchReport:
    """A batch's result and each row's. `earlier` has the numbers of the rows done before this start."""

    result: Result
    rows: list[Json]
    earlier: set[int]

    @classmethod
    def of(
        cls, name: str, pairs: list[tuple[Row, RowStatus]], earlier: set[int], stop: AgentError | None
    ) -> "BatchReport":
        rows = [_entry(row, last, stop) for row, last in pairs]
        found = {row["status"] for row in rows}
        worst: Status = next((status for status in _WORST_FIRST if status in found), "done")
        status = stop.status if stop else worst
        usage = no_usage()
        for spent in (last.model for row, last in pairs if row.number not in earlier):
            for key in ("calls", "input_tokens", "output_tokens"):
                usage[key] += spent[key]
        lines = [str(stop)] if stop else []
        if status not in ("done", "invalid", "refused"):
            lines += _advice(rows, counted=stop is None)
        result = Result(status, route="named", command=name, model=usage, error="\n".join(lines) or None)
        return cls(result, rows, earlier)

    @property
    def summary(self) -> str:
        counts = Counter(row["status"] for row in self.rows)
        parts = [f"{count:,} {status}" for status, count in sorted(counts.items())]
        before = f" ({len(self.earlier):,} done earlier)" if self.earlier else ""
        return f"{count_rows(len(self.rows))}: {', '.join(parts) or 'nothing to do'}{before}."

    def table(self) -> Table:
        """The rows as a table, with a column for each input and each output."""
        taken = {"row", "status", "error", "run"}
        inputs, outputs = (
            {name: free_name(name, taken) for name in {n: 0 for row in self.rows for n in row[part]}}
            for part in ("inputs", "outputs")
        )
        flat = (
            {"row": row["row"], "status": row["status"]}
            | {column: row["inputs"].get(name) for name, column in inputs.items()}
            | {column: row["outputs"].get(name) for name, column in outputs.items()}
            | {"error": row["error"], "run": row["run"]}
            for row in self.rows
        )
        return Table(flat, ["row", "status", *inputs.values(), *outputs.values(), "error", "run"])


def count_rows(count: int) -> str:
    return f"{count:,} row{'s' * (count != 1)}"


def listed(items: Iterable[object]) -> str:
    return ", ".join(map(str, abridge(list(items), items=20)))


def how_to_settle(numbers: list[int]) -> str:
    return (
        f"Check row {listed(numbers)}. Then run the batch again with "
        "--redo ROW if the write did not happen, or --skip ROW if it did."
    )


def _entry(row: Row, last: RowStatus, stop: AgentError | None) -> Json:
    status = "interrupted" if last.status == "running" else last.status
    if status == "pending" and stop and stop.status in ("waiting", "refused"):
        status = stop.status
    return {
        "row": row.number,
        "inputs": row.shown,
        "status": "invalid" if row.fault else status,
        "outputs": last.outputs,
        "error": row.fault or last.error,
        "run": last.run,
    }


def _advice(rows: list[Json], *, counted: bool) -> list[str]:
    left = [row for row in rows if row["status"] != "done"]
    lines = [f"{len(left):,} of {count_rows(len(rows))} did not finish."] if counted else []
    if unsure := [row["row"] for row in left if row["status"] == "unsure"]:
        lines.append(how_to_settle(unsure))
    if len(unsure) < len(left):
        lines.append("Running the batch again does only what is left.")
    return lines


def describe_sample(command: Command, rows: list[Row]) -> str:
    lines = []
    for row in rows[:SAMPLE_ROWS]:
        lines += [f"Row {row.number}", *(f"  {line}" for line in _calls(command, row.shown))]
    if (rest := len(rows) - SAMPLE_ROWS) > 0:
        lines.append(f"… and {rest:,} more")
    return "\n".join(lines)


def _calls(command: Command, inputs: Json) -> list[str]:
    if command.definition is None:
        return [_call(command.name, inputs)]
    known = with_defaults(command.definition, inputs)
    return [
        _call(
            step.run,
            {name: _filled_in(template, known) for name, template in step.arguments.items()}
            | dict.fromkeys(step.fill, "(a model fills it)"),
        )
        + (f"  if {step.condition}" if step.condition else "")
        + (f"  for each of {one_line(step.for_each, 60)}" if step.for_each else "")
        for step in walk(command.definition.steps)
        if step.run
    ]


def _call(name: str, arguments: Json) -> str:
    return "  ".join([name, *(f"{key}={one_line(value, 60)}" for key, value in arguments.items())])


def _filled_in(template: Any, known: Json) -> Any:
    """The template with the inputs put in. One that depends on an earlier step stays as it is."""
    try:
        return render(template, known) if set(variables_in(template)) <= set(known) else template
    except AgentError:
        return template

"""A run's events as lines on the terminal."""

import threading
from typing import TYPE_CHECKING

from command_agent.channels.terminal import console, is_styled, one_line, printable, say, show_table
from command_agent.core import events
from command_agent.core.values import Json

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

_STYLES = {"info": "", "warning": "yellow", "error": "red"}

# The pieces of the latest text that was streamed. Like the terminal that shows it, it belongs to the process.
_streamed: list[str] = []


def take_streamed() -> str:
    """Return and forget the text that was streamed, so that a result need not print it again."""
    text = "".join(_streamed)
    _streamed.clear()
    return text


class Display:
    """Prints events. `quiet` leaves only warnings and errors. Bars and spinners need a terminal."""

    def __init__(self, quiet: bool = False) -> None:
        self._quiet = quiet
        self._lock = threading.RLock()
        self._live: Progress | None = None
        self._bars: dict[str, TaskID] = {}
        self._streaming = False
        self._planned: dict[str, list[Json]] = {}
        self._stepless: set[str] = set()

    def show(self, event: events.Event) -> None:
        if self._quiet and not (isinstance(event, events.Message) and event.level != "info"):
            return
        with self._lock:
            if isinstance(event, events.ModelText):
                self._stream(event.text)
            else:
                self._end_stream()
                self._show(event)

    def hide_steps(self, run: str) -> None:
        """Leave out this run's plan, and its steps once they are done."""
        self._stepless.add(run)

    def pause(self) -> None:
        """Clear the bars, so that a question can be asked. They return with the next event."""
        with self._lock:
            self._end_stream()
            if self._live:
                self._live.stop()
            self._live, self._bars = None, {}

    def _show(self, event: events.Event) -> None:
        match event:
            case events.Recalled(command, inputs):
                given = ", ".join(f"{name}={one_line(value, 60)}" for name, value in inputs.items())
                say(
                    "Recalled ",
                    (command, "bold"),
                    f" with {given}" if given else "",
                    ". Nothing was planned.",
                )
            case events.Planned(plan) if event.run not in self._stepless:
                self._show_plan(event.run, plan)
            case events.StepStarted(step, command) if "[" not in step:
                self._bar(step, f"{step}  {command}")
            case events.StepFinished(step, _, "done") if event.run in self._stepless:
                self._drop(step)
            case events.StepFinished(step, command, status) if "[" not in step or status != "done":
                self._drop(step)
                marks = {"done": ("✓ ", "green"), "waiting": ("? ", "yellow")}
                say(marks.get(status, ("✗ ", "red")), step, (f"  {command}", "dim"))
            case events.Progress(label, done, total) if done < total:
                self._bar(label, label, done, total)
            case events.Progress(label, _, total):
                self._drop(label)
                if "[" not in label:
                    say(("✓ ", "green"), label, (f"  {total:,} of {total:,}", "dim"))
            case events.Message(list(rows)):
                show_table(rows)
            case events.Message(str(text), level):
                say((text, _STYLES[level]))
            case events.RunFinished():
                self._planned.pop(event.run, None)
                self._stepless.discard(event.run)
                self.pause()

    def _show_plan(self, run: str, plan: Json) -> None:
        """Print a plan. When a planner goes on with a run, only the steps that it added are printed."""
        shown, steps = self._planned.get(run, []), plan["steps"]
        self._planned[run] = steps
        kept = next((n for n, step in enumerate(steps) if step not in shown[n : n + 1]), len(steps))
        if not kept:
            say(("Plan", "bold"))
            values = {k: v["value"] for k, v in plan.get("inputs", {}).items() if "value" in v}
            if values:
                say(("  " + ", ".join(f"{k} = {one_line(v, 60)}" for k, v in values.items()), "dim"))
        _show_steps(steps[kept:], first=kept + 1)

    def _bar(self, key: str, label: str, done: int = 0, total: int | None = None) -> None:
        if not is_styled():
            return
        if self._live is None:
            from rich import progress

            self._live = progress.Progress(
                progress.SpinnerColumn(),
                progress.TextColumn("{task.description}", markup=False),
                progress.BarColumn(),
                progress.TaskProgressColumn("{task.completed:,} of {task.total:,}"),
                progress.TimeElapsedColumn(),
                console=console(),
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._live.start()
        if key not in self._bars:
            self._bars[key] = self._live.add_task(printable(label), total=total)
        self._live.update(self._bars[key], completed=done)

    def _drop(self, key: str) -> None:
        if self._live and key in self._bars:
            self._live.remove_task(self._bars.pop(key))
        if not self._bars:
            self.pause()

    def _stream(self, text: str) -> None:
        # With several steps at work, their texts would interleave.
        if is_styled() and len(self._bars) <= 1:
            if not self._streaming:
                self.pause()
                _streamed.clear()
            self._streaming = True
            _streamed.append(text)
            say(text, end="")

    def _end_stream(self) -> None:
        if self._streaming:
            self._streaming = False
            say()


def _show_steps(steps: list[Json], indent: str = "  ", first: int = 1) -> None:
    for number, step in enumerate(steps, first):
        given = dict(step.get("with", {}))
        code = str(given.pop("code", "")) if step.get("run") == "python.compute" else ""
        arguments = [_as_typed(name, value) for name, value in given.items()]
        arguments += [f"{path}=(a model fills it)" for path in step.get("fill", ())]
        keys = ("for_each", "if", "else", "repeat", "list")
        control = [
            key if step[key] is True else f"{key} {one_line(step[key], 60)}" for key in keys if key in step
        ]
        say(
            f"{indent}{number}. {step['id']}: ",
            (step.get("run", "group"), "cyan"),
            " ",
            "  ".join(control + arguments),
        )
        for line in code.splitlines():
            say((f"{indent}   │ {line}", "dim"))
        _show_steps(step.get("steps", []), indent + "   ")
        for expectation in step.get("expect", ()):
            say((f"{indent}   expects {one_line(expectation['that'], 90)}", "dim"))


def _as_typed(name: str, value: object) -> str:
    """An argument as `name=value`. Signs and blanks are quoted, or `op=>` could not be read."""
    text = one_line(value, 60)
    return (
        f"{name}={text}" if not isinstance(value, str) or any(map(str.isalnum, text)) else f'{name}="{text}"'
    )

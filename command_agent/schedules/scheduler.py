"""Adding, removing and firing schedules, and listing the schedules and runs that need a person."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager, suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

from command_agent.agent import PlanningAgent
from command_agent.channels.unattended import UnattendedChannel
from command_agent.core.channel import confirm, require_yes
from command_agent.core.command import Command
from command_agent.core.errors import AgentError, Invalid
from command_agent.core.result import Result
from command_agent.core.secrets import Secrets, is_secret
from command_agent.core.settings import PREFIX, Settings
from command_agent.core.values import Json
from command_agent.execution import alerts
from command_agent.execution.check import reachable
from command_agent.journal import runs
from command_agent.journal.journal import Journal
from command_agent.registry.disk import locked
from command_agent.registry.registry import CommandRegistry
from command_agent.schedules import crontab
from command_agent.schedules import schedule as files
from command_agent.schedules.schedule import Schedule
from command_agent.schedules.times import check_cron

MAX_SCHEDULES = 1_000


def add(agent: PlanningAgent, name: str, cron: str, inputs: Json, allow: list[str]) -> Schedule:
    """Check the command and its inputs, show what will happen, and ask."""
    registry, cron = agent.registry, check_cron(cron)
    crontab.require()
    if len(files.ids(registry.home)) >= MAX_SCHEDULES:
        raise Invalid(f"A home has at most {MAX_SCHEDULES:,} schedules. Remove one first.")
    command = registry.require(name)
    _check_inputs(agent, command, inputs)
    commands = reachable(command, registry, needs_secrets=True)
    environment, left_out = _environment(registry, commands)
    schedule = Schedule(
        id=os.urandom(4).hex(),
        command=name,
        cron=cron,
        inputs=inputs,
        allow=allow,
        folder=str(registry.settings.folder),
        fired=datetime.now().astimezone().isoformat(),
        environment=environment,
    )
    if same := next((each for each in schedules(registry) if _job(each) == _job(schedule)), None):
        raise Invalid(f"Schedule {same.id} does this already.")
    detail = _describe(schedule, commands, left_out, registry)
    answer = confirm(agent.executor.channel, f"Schedule {name}?", detail=detail, assumed=True)
    require_yes(answer, waiting=f"{detail}\nNothing was scheduled.", refused="Nothing was scheduled.")
    with locked(registry.home, "schedules"):
        files.save(registry.home, replace(schedule, fired=datetime.now().astimezone().isoformat()))
        try:
            crontab.add_line(schedule.id, cron, registry.home)
        except AgentError:
            files.delete(registry.home, schedule.id)
            raise
    return schedule


def describe(schedule: Schedule, registry: CommandRegistry) -> str:
    """When it will run, and what is approved with nobody there."""
    commands = reachable(registry.require(schedule.command), registry, needs_secrets=False)
    return _describe(schedule, commands, _environment(registry, commands)[1], registry)


def remove(registry: CommandRegistry, id: str) -> None:
    with locked(registry.home, "schedules"):
        if id not in files.ids(registry.home):
            raise Invalid(f"There is no schedule {id!r}. `command-agent schedule list` shows them.")
        crontab.remove_line(id)
        files.delete(registry.home, id)


def problems(registry: CommandRegistry) -> list[str]:
    """The schedules that cannot fire, or were due and did not."""
    found, ids = [], files.ids(registry.home)
    try:
        installed = crontab.installed(ids)
    except AgentError as error:
        return [str(error)]
    for id in ids:
        try:
            schedule = files.load(registry.home, id)
            registry.require(schedule.command)
        except AgentError as error:
            found.append(f"Schedule {id}: {error}")
            continue
        if id not in installed:
            found.append(
                f"Schedule {id} ({schedule.command}) is not in your crontab. Remove it, and add it again."
            )
        elif due := schedule.missed():
            found.append(f"{_missed(schedule, due)} To run it now: command-agent schedule run {id}")
    return found


def schedules(registry: CommandRegistry) -> list[Schedule]:
    """Those whose file can be read. `problems` names the others."""
    found = []
    for id in files.ids(registry.home):
        with suppress(Invalid):
            found.append(files.load(registry.home, id))
    return found


def fire(id: str, open_agent: Callable[[], PlanningAgent]) -> Result:
    """Run a schedule now. The agent is opened once the folder and environment are the recorded ones."""
    home = Settings().home
    schedule, journal = files.load(home, id), Journal(Settings(home))
    late = schedule.missed()
    _update(home, id, fired=datetime.now().astimezone().isoformat())
    if late:
        _alert(journal, schedule, "missed a run", _missed(schedule, late), "It is running now.")
    if schedule.run and runs.status_of(journal, schedule.run) == "running" and journal.is_alive(schedule.run):
        # Waiting in line would pile runs up, and this one would not know if that one ended unsure.
        cause = f"Run {schedule.run} is still going."
        _alert(journal, schedule, "skipped a run", "Its last run is still going.", "See: command-agent runs")
        return Result("waiting", error=f"{cause} Schedule {id} starts no other until it has ended.")
    if not Path(schedule.folder).is_dir():
        result = Result("invalid", error=f"The folder of schedule {id}, {schedule.folder}, is gone.")
    else:
        with chdir(schedule.folder), _environment_of(schedule):
            agent = open_agent()
            # Another run might make the very write that may have been made.
            if schedule.run and [r.status for r in runs.results(journal, schedule.run)] == ["unsure"]:
                return agent.resume(schedule.run)
            agent = agent.using(agent.executor.channel, on_run=lambda run: _update(home, id, run=run.id))
            result = agent.run(schedule.command, schedule.inputs, allow=schedule.allow)
    if result.status in ("invalid", "declined"):
        cause = "Its command, inputs or folder no longer check out."
        _alert(journal, schedule, "could not start", cause, f"To see why: command-agent schedule run {id}")
    return result


def _update(home: Path, id: str, **changes: Any) -> None:
    with locked(home, "schedules"), suppress(Invalid):  # It may have been removed meanwhile.
        files.save(home, replace(files.load(home, id), **changes))


def _alert(journal: Journal, schedule: Schedule, what: str, cause: str, remedy: str) -> None:
    try:
        alerts.send(journal, f"schedule {schedule.id} {what}", f"{schedule.command} {what}", cause, remedy)
    except AgentError as error:
        print(error, file=sys.stderr)


@contextmanager
def _environment_of(schedule: Schedule) -> Iterator[None]:
    before = dict(os.environ)
    os.environ.update(schedule.environment)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def _check_inputs(agent: PlanningAgent, command: Command, inputs: Json) -> None:
    """They are stored as typed, so that "yesterday" is read anew at each run."""
    secrets = Secrets(agent.registry.settings)
    secrets.add_typed("", inputs)
    for name, value in inputs.items():
        if is_secret(name, command.parameters.get(name)) or secrets.found_in(value):
            raise Invalid(
                f"A schedule stores its inputs, and {name} is a secret. Have the command use "
                f"{{{{ secrets.NAME }}}}, and set {PREFIX}SECRET_NAME in {agent.registry.home / '.env'}."
            )
    checked = agent.using(UnattendedChannel()).run(command.name, inputs, dry_run=True)
    if checked.status != "done":
        raise Invalid(checked.error or "")


def _environment(registry: CommandRegistry, commands: dict[str, Command]) -> tuple[dict[str, str], list[str]]:
    """The settings in the environment that cron must be given, and the secret ones that it is not."""
    packs = [status.pack for status in registry.packs() if status.pack]
    declared = {
        name for pack in packs if any(c.name in commands for c in pack.commands) for name in pack.settings
    }
    names = {name for name in os.environ if name.startswith(PREFIX) or name in declared} - {f"{PREFIX}HOME"}
    secrets = Secrets(registry.settings)
    hidden = {n for n in names if n == alerts.SETTING or is_secret(n) or secrets.found_in(os.environ[n])}
    kept = {name: os.environ[name] for name in sorted({"PATH", *names} - hidden) if name in os.environ}
    return kept, sorted(name for name in hidden if not registry.settings.in_a_file(name))


def _describe(
    schedule: Schedule, commands: dict[str, Command], left_out: list[str], registry: CommandRegistry
) -> str:
    writers = [c for c in commands.values() if c.effect == "write" and not c.learned]
    waiting = [c.name for c in writers if c.always_asks and c.name not in schedule.allow]
    approved = [c.name for c in writers if not c.always_asks and c.name not in schedule.allow]
    lines = [
        f"{schedule.command} runs in {schedule.folder}, next on:",
        *(f"  {time:%a %Y-%m-%d %H:%M}" for time in schedule.next_times()),
        f"Approved unasked, as with --yes: {', '.join(approved)}." if approved else "",
        f"Approved whatever they do: {', '.join(schedule.allow)}." if schedule.allow else "",
        "" if writers else "It writes nothing.",
        f"Runs will wait for you at {', '.join(waiting)}, unless --allow covers the call." if waiting else "",
        f"cron will not have {', '.join(left_out)}. Put that in {registry.home / '.env'}."
        if left_out
        else "",
        crontab.advice(Path(schedule.folder)),
        alerts.advice(registry.settings),
    ]
    return "\n".join(filter(None, lines))


def _job(schedule: Schedule) -> tuple[object, ...]:
    return schedule.command, schedule.cron, schedule.inputs, schedule.folder


def _missed(schedule: Schedule, due: datetime) -> str:
    return (
        f"Schedule {schedule.id} ({schedule.command}) was due on {due:%a %Y-%m-%d %H:%M} and did not run. "
        "The machine may have been off, or cron stopped."
    )


def needs_attention(agent: PlanningAgent) -> list[Json]:
    """Each is `{status, run, message}`. A schedule's trouble has the status `schedule` and no run."""
    stopped = [
        {
            "status": result.status,
            "run": result.run,
            "message": f"Run {result.run} ({result.title}) is {result.status}.",
        }
        for result in runs.needing_attention(agent.executor.journal)
    ]
    return stopped + [{"status": "schedule", "run": None, "message": p} for p in problems(agent.registry)]


def attention_line(items: list[Json]) -> str:
    """One line, such as "Needs attention: 2 failed runs, 1 schedule." Empty if nothing does."""
    kinds = ["schedule" if item["run"] is None else f"{item['status']} run" for item in items]
    parts = [f"{kinds.count(kind)} {kind}{'s' * (kinds.count(kind) > 1)}" for kind in dict.fromkeys(kinds)]
    return f"Needs attention: {', '.join(parts)}." if parts else ""

"""Jobs that remember their earlier runs, through `last_run` or a command such as `items.new`.

Such a job has one unfinished run at most. Two would both take the same items for new.
"""

import json
import re
from dataclasses import replace
from datetime import datetime
from itertools import combinations
from pathlib import Path

from command_agent.core.definition import Definition, walk
from command_agent.core.errors import Failed, Waiting
from command_agent.core.secrets import Secrets
from command_agent.core.task import step_id_of
from command_agent.core.values import Json, as_text, sha256
from command_agent.execution.item_tracker import ItemTracker
from command_agent.execution.run import JobState, Run
from command_agent.journal import changes, history, runs
from command_agent.journal.record import Plan

MOST_ADDED_INPUTS = 3


def job_key(name: str, folder: Path, inputs: Json, secrets: Secrets) -> str:
    """`./a.csv` and `a.csv` are one input, and so are 7 and "7"."""
    given = {key: re.sub(r"^(\./)+", "", as_text(v)) for key, v in inputs.items() if v is not None}
    text = json.dumps([name, str(folder.resolve()), secrets.mask(given)], sort_keys=True)
    return sha256(text)


def unsaved_job_key(run: str) -> str:
    """A plan that is not yet a stored command is a job of its own."""
    return f"run {run}"


def remembering_steps(plan: Plan, definition: Definition) -> list[str]:
    return [step.id for step in walk(definition.steps) if step.run and plan.commands[step.run].remembers]


def remembers(plan: Plan, definition: Definition) -> bool:
    return definition.reads_last_run or bool(remembering_steps(plan, definition))


def stopped_run(run: Run, plan: Plan) -> str | None:
    """An earlier run of the plan's job that has written and then stopped, and so comes first."""
    if not (plan.command and plan.definition and remembers(plan, plan.definition)):
        return None
    other = history.holder(run.journal, _key(run, plan.command, plan.inputs))
    if not other or other == run.id or run.is_journaled or not _has_written(run, other):
        return None
    # One that a person said no to is theirs to resume or undo.
    return None if runs.status_of(run.journal, other) == "refused" or run.journal.is_alive(other) else other


def start_over(run: Run) -> None:
    """Have a resumed run that has written nothing read again, since what is new has changed meanwhile.

    A run that waits for an answer keeps what it showed, unless the job has run since.
    """
    plan = run.plan
    if (
        plan.command
        and plan.definition
        and remembers(plan, plan.definition)
        and not _has_written(run, run.id)
    ):
        is_current = history.holder(run.journal, _key(run, plan.command, plan.inputs)) == run.id
        if not (is_current and runs.status_of(run.journal, run.id) == "waiting"):
            run.update(task=replace(run.task, now=datetime.now().astimezone()))
            run.save(*run.log.keep_only((), {}))


def enter(run: Run, definition: Definition, name: str | None, inputs: Json, prefix: str = "") -> Json | None:
    """Make this run the job's current one, if it is a job that remembers. Returns its `last_run`."""
    if not prefix:
        run.items = ItemTracker()
    if not remembers(run.plan, definition):
        return None
    job = _key(run, name, inputs)
    if run.policy.rehearse:
        run.jobs[prefix] = JobState(job, remembering_steps(run.plan, definition))
        return _last_run(run, job)
    other, has_begun = history.holder(run.journal, job), any(a.startswith(prefix) for a in [*run.log.entries])
    if other != run.id and history.finisher(run.journal, job) == run.id:
        return history.last_run(run.journal, job, before=True)  # It died just as it finished.
    if other and other != run.id and (_has_written(run, other) or run.journal.is_alive(other)):
        raise Waiting(f"Run {other} of {name} is not finished, and comes first: command-agent resume {other}")
    if other != run.id:
        if has_begun and name and not run.plan.revised:
            raise Failed(f"{name} has run again since this run read what was new. Start it anew.")
        history.take(run.journal, job, run.id)
    run.jobs[prefix] = JobState(job, remembering_steps(run.plan, definition))
    return _last_run(run, job)


def _last_run(run: Run, job: str) -> Json | None:
    last: Json | None = run.secrets.unseal(history.last_run(run.journal, job))
    return last


def unhandled(run: Run, address: str, keys: list[str]) -> list[str]:
    """Each remembering step has keys of its own, by its place among them, which outlasts a renaming."""
    job = run.jobs[max((prefix for prefix in run.jobs if address.startswith(prefix)), key=len)]
    place = job.steps.index(step_id_of(address))
    hashed = {sha256(f"{place} {key}")[:32]: key for key in keys}
    new = history.pick(run.journal, job.key, None if run.policy.rehearse else run.id, hashed)
    run.log.choose(address, run.log.choice(address) | {"new": [each for each in hashed if each in new]})
    return [key for digest, key in hashed.items() if digest in new]


def leave(run: Run, outputs: Json, prefix: str = "") -> None:
    """Note a job's outputs. Once the whole run is done, so are all writes, and their items are handled."""
    if prefix in run.jobs:
        run.jobs[prefix].outputs = outputs
    if prefix or run.policy.rehearse:
        return
    still_new = _filtered_out(run) if run.jobs else []
    for job in {job.key: job for job in run.jobs.values()}.values():
        last = {"started": run.now.isoformat(timespec="seconds"), "outputs": job.outputs}
        history.finish(run.journal, job.key, run.id, run.secrets.seal(last), still_new)


def _filtered_out(run: Run) -> list[str]:
    """Empty if another agent or a replaced plan has written, since that may have been for any item."""
    writes = changes.writes(run.journal, run.id)
    is_all_seen = all(writer == run.id and address in run.calls for writer, address, *_ in writes)
    return run.items.filtered_out() if is_all_seen else []


def _key(run: Run, name: str | None, inputs: Json) -> str:
    """A job stays the same one when an edit gives its command a further input, and that has its default."""
    if not name:
        return unsaved_job_key(run.id)
    job, stored = job_key(name, run.folder, inputs, run.secrets), run.registry.resolve(name)
    if not stored or history.exists(run.journal, job):
        return job
    usual = [
        key for key, schema in stored.parameters.items() if schema.get("default", ...) == inputs.get(key)
    ]
    for added in (
        keys for size in range(1, MOST_ADDED_INPUTS + 1) for keys in combinations(usual[:20], size)
    ):
        former = job_key(name, run.folder, inputs | dict.fromkeys(added), run.secrets)
        if history.exists(run.journal, former):
            if run.policy.rehearse:
                return former
            history.rename(run.journal, former, job)
            break
    return job


def _has_written(run: Run, id: str) -> bool:
    return any(state != "failed" for *_, state in changes.writes(run.journal, id))

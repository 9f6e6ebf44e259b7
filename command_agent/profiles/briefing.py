"""Applying a profile to a run: to its task before it is planned, and to its outputs afterwards."""

import json
from dataclasses import replace
from typing import Any

from command_agent.core.definition import Definition
from command_agent.core.errors import Failed, Invalid
from command_agent.core.expressions import render
from command_agent.core.imports import import_object
from command_agent.core.schemas import conform, split_lists
from command_agent.core.task import Task
from command_agent.core.values import Json, as_text
from command_agent.execution.binding import note_secrets
from command_agent.execution.faults import as_agent_error
from command_agent.execution.inputs import ask_for_inputs
from command_agent.execution.run import Run
from command_agent.execution.scope import complete_inputs
from command_agent.profiles.profile import Profile, load_profile


def briefed_task(run: Run, profile: Profile) -> Task:
    """The run's task as the profile prepares it, with its inputs, outputs and instructions."""
    request, given = run.task.request, run.task.inputs
    if profile.prepare:
        prepared = _call_hook(run, "prepare", profile.prepare, request, dict(given))
        if not (isinstance(prepared, tuple) and [type(part) for part in prepared] == [str, dict]):
            raise Invalid(f"{profile.prepare} must return (request, inputs).")
        request, given = prepared
    given = _completed_inputs(run, profile, given)
    clock = {"now": run.now.isoformat(timespec="seconds"), "today": run.now.date().isoformat()}
    lines = [as_text(render(profile.brief, clock | dict.fromkeys(profile.inputs, "") | given))]
    if not profile.only_answers:
        lines += _planning_notes(run, profile)
    return replace(
        run.task,
        request=request,
        inputs=given,
        outputs=tuple(dict.fromkeys([*run.task.outputs, *profile.output_schema["required"]])),
        instructions="\n".join(filter(None, lines)),
    )


def checked_outputs(run: Run, profile: Profile, outputs: Json) -> Json:
    """The outputs as the profile reshapes them, held to its types."""
    if profile.reshape:
        reshaped = _call_hook(run, "reshape", profile.reshape, dict(outputs))
        outputs = reshaped if isinstance(reshaped, dict) else {"answer": reshaped}
    try:
        return conform(outputs, profile.output_schema | {"additionalProperties": True}, run.now.date())
    except Invalid as error:
        raise Failed(f"The outputs do not fit the profile of {profile.name}. {error}") from None


def _completed_inputs(run: Run, profile: Profile, given: Json) -> Json:
    typed = Definition(steps=(), inputs=profile.inputs)
    schema = typed.input_schema
    note_secrets(given, profile.inputs, run.secrets)
    missing = {name: profile.inputs[name] for name in schema["required"] if name not in given}
    given = given | ask_for_inputs(run, missing)
    declared = split_lists({name: value for name, value in given.items() if name in profile.inputs}, schema)
    given |= {
        name: v
        for name, v in complete_inputs(typed, declared, run.now, run.registry).items()
        if v is not None
    }
    note_secrets(given, profile.inputs, run.secrets)
    return given


def _planning_notes(run: Run, profile: Profile) -> list[str]:
    notes = [
        f'With agent.ask you can ask "{name}": {load_profile(run.registry.home, name).description}'
        for name in profile.agents
    ]
    notes += [
        f'Answer from the folder "{folder}": knowledge.search, then language.write, citing each source.'
        for folder in profile.knowledge
    ]
    return [*notes, f"The outputs must fit: {as_text(profile.outputs)}"] if profile.outputs else notes


def _call_hook(run: Run, key: str, path: str, *arguments: Any) -> Any:
    hook = import_object(path, run.registry.home)
    try:
        with as_agent_error():
            result = hook(*arguments)
    except Failed as error:
        raise Failed(f"The {key} hook of {run.caller.agent} ({path}) failed: {error}") from error.__cause__
    try:
        json.dumps(result)
    except (TypeError, ValueError):
        raise Invalid(f"{path} returned something that is not JSON.") from None
    return result

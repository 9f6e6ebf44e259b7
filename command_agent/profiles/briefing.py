"""What a profile does to a run: before it is planned, and after it has finished."""

import json
from typing import Any

from command_agent.core.definition import Definition
from command_agent.core.errors import Failed, Invalid
from command_agent.core.expressions import render
from command_agent.core.imports import import_object
from command_agent.core.schemas import conform, split_lists
from command_agent.core.values import as_text
from command_agent.execution.binding import note_secrets
from command_agent.execution.faults import as_agent_error
from command_agent.execution.preparation import ask_for_inputs
from command_agent.execution.run import Run
from command_agent.execution.scope import complete_inputs
from command_agent.profiles.profile import Profile, load_profile


def brief(run: Run, profile: Profile) -> None:
    record = run.record
    if profile.prepare:
        prepared = _call_hook(run, "prepare", profile.prepare, record.request, dict(record.given))
        if not (isinstance(prepared, tuple) and [type(part) for part in prepared] == [str, dict]):
            raise Invalid(f"{profile.prepare} must return (request, inputs).")
        record.request, record.given = prepared
    _complete_inputs(run, profile)
    record.wanted = list(dict.fromkeys([*record.wanted, *profile.output_schema["required"]]))
    clock = {"now": run.now.isoformat(timespec="seconds"), "today": run.now.date().isoformat()}
    lines = [as_text(render(profile.brief, clock | dict.fromkeys(profile.inputs, "") | record.given))]
    if not profile.only_answers:
        lines += _planning_notes(run, profile)
    record.instructions = "\n".join(filter(None, lines))


def debrief(run: Run, profile: Profile) -> None:
    """Reshape the outputs, then hold them to the profile's types."""
    if profile.reshape:
        reshaped = _call_hook(run, "reshape", profile.reshape, dict(run.outputs))
        run.outputs = reshaped if isinstance(reshaped, dict) else {"answer": reshaped}
    try:
        run.outputs = conform(
            run.outputs, profile.output_schema | {"additionalProperties": True}, run.now.date()
        )
    except Invalid as error:
        run.outputs = {}
        raise Failed(f"The outputs do not fit the profile of {profile.name}. {error}") from None


def _complete_inputs(run: Run, profile: Profile) -> None:
    record, typed = run.record, Definition(steps=(), inputs=profile.inputs)
    schema = typed.input_schema
    note_secrets(record.given, profile.inputs, run.secrets)
    ask_for_inputs(
        run, {name: profile.inputs[name] for name in schema["required"] if name not in record.given}
    )
    declared = split_lists(
        {name: value for name, value in record.given.items() if name in profile.inputs}, schema
    )
    record.given |= {
        name: value for name, value in complete_inputs(typed, declared, run).items() if value is not None
    }
    note_secrets(record.given, profile.inputs, run.secrets)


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
        raise Failed(f"The {key} hook of {run.record.agent} ({path}) failed: {error}") from error.__cause__
    try:
        json.dumps(result)
    except (TypeError, ValueError):
        raise Invalid(f"{path} returned something that is not JSON.") from None
    return result

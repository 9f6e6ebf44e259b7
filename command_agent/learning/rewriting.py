"""Changing a stored command without its file: in words, through the model planner, or by giving a default."""

from dataclasses import replace
from datetime import date

from command_agent.core.definition import Definition, walk
from command_agent.core.errors import AgentError, Invalid, ModelFailed, suggest
from command_agent.core.schemas import conform, split_lists
from command_agent.core.secrets import PLACEHOLDER, Secrets, is_secret
from command_agent.core.task import MARK, MAX_REQUEST_LENGTH, Task
from command_agent.core.values import Json, as_text
from command_agent.execution.context import CallContext
from command_agent.execution.executor import CommandExecutor, new_task
from command_agent.execution.run import Run
from command_agent.journal.record import Policy, Record
from command_agent.language.marks import unmark, write_phrasing
from command_agent.language.text import stands_alone
from command_agent.learning.literals import map_steps
from command_agent.learning.replacing import Replacement
from command_agent.planning.model import ModelPlanner
from command_agent.planning.model.prompts import prompt
from command_agent.planning.model.shapes import quoted
from command_agent.plans.slots import taught_values
from command_agent.recall.recaller import Recaller
from command_agent.registry.registry import CommandRegistry


def rewrite(executor: CommandExecutor, name: str, words: str) -> Replacement:
    """The model's new version of a stored command. No step runs, and nothing is saved."""
    old = _stored(executor.registry, name)
    if not words.strip() or len(words) > MAX_REQUEST_LENGTH:
        raise Invalid(f"Say what to change, in 1 to {MAX_REQUEST_LENGTH:,} characters.")
    outcome: list[Replacement | AgentError] = []

    def work(run: Run) -> None:
        try:
            outcome.append(_rewritten(run, old, words))
        except AgentError as error:
            outcome.append(error)

    result = executor.start(Record(task=new_task(words), policy=Policy(dry=True)), work)
    if outcome and isinstance(outcome[0], Replacement):
        return outcome[0]
    if result.status == "interrupted":
        raise KeyboardInterrupt
    raise outcome[0] if outcome and isinstance(outcome[0], AgentError) else Invalid(result.error or "")


def set_defaults(registry: CommandRegistry, name: str, values: Json) -> None:
    """An empty value takes the input's default away, so that it is asked for again."""
    inputs = _stored(registry, name).inputs
    for key, value in values.items():
        if key not in inputs:
            raise Invalid(f"{name} has no input {key!r}.{suggest(key, inputs)}")
        if is_secret(key, inputs[key]) or Secrets(registry.settings).add_typed(value).found_in(value):
            raise Invalid(f"{key} holds a secret, which is never stored in a command.")

    def change(stored: Definition) -> Definition:
        schema = stored.input_schema
        given = split_lists({key: value for key, value in values.items() if value != ""}, schema)
        read = conform(given, schema, date.today(), partial=True)
        changed = {
            key: {k: v for k, v in stored.inputs[key].items() if k not in ("default", "required")}
            # "Yesterday" stays in words, and is read on each run.
            | ({"default": (given if "format" in inputs[key] else read)[key]} if key in given else {})
            for key in values
        }
        return replace(stored, inputs=stored.inputs | changed)

    registry.update(name, change)


def _stored(registry: CommandRegistry, name: str) -> Definition:
    registry.path(name)
    definition = registry.require(name).definition
    if definition is None:
        raise Invalid(f"{name!r} is not a stored command.")
    return definition


def _rewritten(run: Run, old: Definition, words: str) -> Replacement:
    if not run.model.configured:
        raise Invalid(
            "Changing a command in words needs a model. Set COMMAND_AGENT_MODEL (as provider:name) and its "
            f"key, or edit the file: command-agent edit {old.name}"
        )
    registry, context = run.registry, CallContext(run)
    shown = map_steps(old.with_values(taught_values(old)), lambda step: step.as_written)
    example = unmark(old.phrasings[0], old.inputs)[0] if old.phrasings else old.description
    task = replace(
        run.task,
        request=prompt("change", request=MARK.sub(r"\1", example), change=words),
        instructions=prompt("rewrite", command=quoted(replace(shown, rejected=()).to_dict())),
        # It must not call the command that it replaces.
        allowed=(*(c.name for c in registry.native()), *(step.run for step in walk(old.steps) if step.run)),
    )
    with context.current():
        draft = ModelPlanner().plan(task, registry, context)
    if draft.unfinished:
        raise ModelFailed(f"The model wanted to run steps first, so {old.name} is unchanged. Say more.")
    plan = draft.plan
    inputs = {name: _input(name, entry, old, words, task) for name, entry in plan.inputs.items()}
    new = replace(old, steps=plan.steps, outputs=plan.outputs, inputs=inputs)
    new = replace(new, description=plan.description or old.description)
    new = replace(new, phrasings=_phrasings(plan, new, run.task, registry))
    if run.secrets.found_in(new.to_dict()) or PLACEHOLDER.search(as_text(new.to_dict())):
        raise Invalid("The new steps would hold a secret. Put it in a COMMAND_AGENT_SECRET_ setting instead.")
    cautions = ["the model has read a file's contents"] if draft.previewed else []
    return Replacement.of(old, new, registry, cautions)


def _input(name: str, entry: Json, old: Definition, words: str, task: Task) -> Json:
    """An input that stays keeps its schema. A value that the change itself says becomes a default."""
    value, schema = entry.get("value"), {key: part for key, part in entry.items() if key != "value"}
    if name in old.inputs:
        schema = old.inputs[name] | {key: schema[key] for key in ("enum", "x-words") if key in schema}
    is_new = name not in old.inputs or as_text(value) != taught_values(old).get(name)
    said = [as_text(value), *schema.get("x-words", {}).get(as_text(value), ())]
    is_said = any(stands_alone(text.casefold(), words.casefold()) for text in said if text)
    if is_secret(name, schema) or not (is_new and is_said):
        return schema
    free = {key: part for key, part in schema.items() if key != "const"}
    one = Definition(steps=(), inputs={name: free}).input_schema
    read = value if "format" in schema else conform({name: value}, one, task.now.date())[name]
    return schema | {"default": read} | ({"const": read} if "const" in schema else {})


def _phrasings(plan: Definition, new: Definition, task: Task, registry: CommandRegistry) -> tuple[str, ...]:
    """Only those that the model gives for the new steps, and that no other command answers to."""
    hidden = [name for name, entry in new.inputs.items() if is_secret(name, entry)]
    kept = []
    for phrasing in plan.phrasings:
        text, marks = unmark(phrasing, new.inputs)
        match = Recaller(registry).recall(replace(task, request=text)).match
        is_taken = match and match.sure and match.command != new.name
        if not is_taken and {name for _, name in MARK.findall(text)} <= new.outputs.keys():
            kept.append(write_phrasing(text, marks, hidden))
    return tuple(dict.fromkeys(kept))

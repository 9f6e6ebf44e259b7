"""Writing down what a taught run relied on, as `expect` entries that its replays test."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from command_agent.core.command import Command
from command_agent.core.definition import Definition, Step
from command_agent.core.filters import form_of
from command_agent.core.task import Call, Task, step_id_of
from command_agent.core.values import Json, is_bulky, leaves
from command_agent.execution.replies.judging import (
    LONGEST_REPORT,
    departure,
    first_clause,
    own_words,
    tests_of,
    without_echoes,
)
from command_agent.execution.replies.lists import items_in, payload
from command_agent.execution.replies.lookups import lookup_of
from command_agent.language.word_lists import word_set
from command_agent.registry.registry import CommandRegistry

MOST_WORDS = 8

_Test = tuple[str, str]


def with_assumptions(
    definition: Definition, calls: Sequence[Call], task: Task, registry: CommandRegistry
) -> Definition:
    """Add `expect` entries that held for every reply of the taught run. None quotes a reply's data."""
    known = [task.request, task.inputs, *(call.output for call in calls if not call.wrote)]

    def expecting(step: Step) -> Step:
        if step.steps:
            return replace(step, steps=tuple(map(expecting, step.steps)))
        command, own = registry.require(step.run), _calls_of(step, calls)
        is_tool = not command.learned and not registry.is_standard(step.run)
        if not own or not (is_tool or _is_lookup(own[0])):
            return step
        values = [call.output for call in own] if step.listing is None else _listed(step, own, command)
        counts = any(re.search(r"[=<]= ?1\b", each["that"]) for each in step.as_written.expect)
        tests = [] if counts else list(_one_match(step, values, definition, task))
        if is_tool and step.listing is None and not _tests_itself(step, definition):
            tests += _success(step, own, command, known) if own[0].wrote else _same_form(step, own[0].output)
        entries = [{"that": f"{{{{ {that} }}}}", "else": text, "learned": True} for that, text in tests]
        held = [
            e for e in entries if not any(departure(replace(step, expect=[e]), v, command) for v in values)
        ]
        return replace(step, expect=[*step.as_written.expect, *(held[:1] if own[0].wrote else held[::-1])])

    return replace(definition, steps=tuple(map(expecting, definition.steps)))


def _calls_of(step: Step, calls: Sequence[Call]) -> list[Call]:
    """The step's calls. A loop folded from several steps has none under its id, and takes its command's."""
    alike = [call for call in calls if call.command == step.run and call.output]
    own = [call for call in alike if step_id_of(call.address) == step.id]
    return own or [call for call in alike if call.wrote]


def _is_lookup(call: Call) -> bool:
    """Whether it is given many items and gives one, as a filter that is used as a lookup does."""
    sizes = [[len(v) for v in part.values() if isinstance(v, list)] for part in (call.arguments, call.output)]
    return not call.wrote and max(sizes[0], default=0) > 1 and 1 in sizes[1]


def _listed(step: Step, calls: Sequence[Call], command: Command) -> list[Any]:
    """The step's value in each round of the loops around it. Further pages have an index of their own."""
    rounds: dict[str, list[Any]] = {}
    for call in calls:
        items = items_in(call.output, step.listing or {}, command, lambda record: len(record) > 1)
        rounds.setdefault(call.address.rpartition("/")[0], []).extend(items)
    return list(rounds.values())


def _tests_itself(step: Step, definition: Definition) -> bool:
    """Whether the plan compares the reply or tests its type, and so handles more than one kind of reply."""
    compares = rf"\b{step.id}\.(?:result|text)\s*(?:[=!]=|(?:not )?in\b)|\bin {step.id}\.(?:result|text)\b"
    pattern = rf"{compares}|\bis (?:not )?(?:string|mapping)\b|\bisinstance\("
    return any(re.search(pattern, test) for test in tests_of(step, [definition]))


def _one_match(step: Step, values: list[Any], definition: Definition, task: Task) -> Iterator[_Test]:
    for value in values:
        if lookup := lookup_of(step, value, definition, task.request):
            bound, words = ("<=", "at most") if lookup.may_be_empty else ("==", "exactly")
            yield f"{lookup.path} | length {bound} 1", f"This command needs {words} one match."
            return


def _same_form(step: Step, output: Json) -> Iterator[_Test]:
    """A test that the reply is still a list, or still data. Its contents and length may change."""
    value = payload(output)
    if isinstance(value, list):
        yield f"{_path(step, output)} | form == 'list'", "When this was taught, the reply was a list."
    elif isinstance(value, dict):
        test = f"{step.id}.result is not string" if value is output else f"{step.id}.data is defined"
        yield test, "When this was taught, the reply was data and not words."


def _success(step: Step, calls: Sequence[Call], command: Command, known: list[Any]) -> Iterator[_Test]:
    """Tests that a write reports success as it did when taught, the strictest first."""
    output = calls[0].output
    value, path = payload(output), _path(step, output)
    key = ""
    if isinstance(value, dict) and len(value) <= 4:
        key = next((key for key in ("status", "message") if isinstance(value.get(key), str)), "")
    if key or isinstance(value, str):
        contents = _words_in(known) - _own_words(command)
        replies = [(payload(call.output), call) for call in calls]
        texts = [(reply.get(key) if isinstance(reply, dict) else reply, call) for reply, call in replies]
        said = [_fixed_words(str(text), call, contents) for text, call in texts]
        shared = [word for word in said[0] if all(word in other for other in said)]
        if any(map(_is_outcome, shared)):  # The rest may be a name or a setting that the tool chose.
            shared = [w for w in shared if _is_outcome(w) or w.lower() in own_words(command.name)]
        elif key == "message":
            shared = []
        if words := " ".join(shared):
            text = f"When this was taught, success was reported as '{words}'."
            yield f"{path}{f'.{key}' if key else ''} | says('{words}')", text
    if value is True:
        yield f"{path} == true", "When this was taught, success was reported as true."
    elif isinstance(value, dict | list):
        yield from _same_form(step, output)
    elif form_of(value) != "words":
        yield f"{path} | form != 'words'", "When this was taught, success was not reported in words."


def _fixed_words(text: str, call: Call, contents: set[str]) -> list[str]:
    """The words that another success would have too: no id, name, quotation, count or echo."""
    tokens = first_clause(without_echoes(text[:LONGEST_REPORT], call.arguments)).replace(",", " ").split()
    if len(tokens) == 1 and not _is_outcome(tokens[0]):
        return []  # One word may be an id.
    contents = contents | _words_in(call.arguments) - own_words(call.command)
    return [
        word
        for at, word in enumerate(tokens)
        if word.isalpha()
        and (at == 0 or (word.islower() and not tokens[at - 1].isdigit()))
        and (word.lower() not in contents or word.lower() in word_set("succeeding"))
    ][:MOST_WORDS]


def _is_outcome(word: str) -> bool:
    return word.lower() in word_set("succeeding") or word.endswith("ed")


def _own_words(command: Command) -> set[str]:
    return own_words(f"{command.name} {command.description}")


def _words_in(value: Any) -> set[str]:
    texts = (leaf for leaf in leaves(value) if isinstance(leaf, str) and not is_bulky(leaf))
    return {word for text in texts for word in re.findall(r"[^\W\d_]+", text[:LONGEST_REPORT].lower())}


def _path(step: Step, output: Json) -> str:
    value = payload(output)
    if value is output:
        return step.id
    return f"{step.id}.{next(key for key in ('result', 'data', 'text') if key in output)}"

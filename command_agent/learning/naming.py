"""Names for inputs and commands, and a command's description."""

import keyword
import re
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from itertools import count

from command_agent.core.definition import Definition, walk
from command_agent.core.expressions import BUILT_IN_VARIABLES
from command_agent.core.secrets import is_secret
from command_agent.core.task import MARK
from command_agent.core.values import as_decimal, as_text
from command_agent.language.kinds import inferred_kind
from command_agent.language.tokens import read_words
from command_agent.language.vocabulary import LIGHT, PREPOSITIONS
from command_agent.language.word_lists import word_set
from command_agent.learning.literals import Constant
from command_agent.learning.variables import Variable
from command_agent.plans.walking import flatten
from command_agent.registry.registry import CommandRegistry

_RESERVED = {*BUILT_IN_VARIABLES, *keyword.kwlist, "true", "false", "none", "null", "range", "namespace"}
_RESERVED |= {"loop", "self", "item"}
_COMPARISONS = ("<", "<=", ">", ">=")


def name_inputs(variables: Sequence[Variable], plan: Definition, registry: CommandRegistry) -> None:
    """Name each variable that has no name, after the part that it plays."""
    used = {*plan.inputs, *_RESERVED, *(name for step in walk(plan.steps) for name in (step.id, step.item))}
    unnamed = sorted((v for v in variables if not v.name), key=lambda v: v.places[:1])
    roles = [_role(variable, registry) for variable in unnamed]
    for variable, role in zip(unnamed, roles, strict=True):
        verb = _verb(variable.uses[0]) if variable.uses else ""
        verbs = {
            _verb(v.uses[0]) for v, other in zip(unnamed, roles, strict=True) if other == role and v.uses
        }
        telling = verb and (
            (role in used and roles.count(role) == 1) or (variable.is_field and len(verbs) > 1)
        )
        stem = f"{verb}_{role}" if telling else role
        variable.name = next(name for name in numbered(stem, "_") if name not in used)
        used.add(variable.name)


def numbered(stem: str, separator: str) -> Iterator[str]:
    yield stem
    yield from (f"{stem}{separator}{number}" for number in count(2))


def describe(phrasing: str, inputs: Collection[str]) -> str:
    """The request as one line, with each value replaced by its input's name."""
    text = MARK.sub(lambda mark: f"<{mark[2]}>" if mark[2] in inputs else mark[1], phrasing)
    line = " ".join(text.split()).rstrip(".")
    return line[:1].upper() + (line[1:] if len(line) <= 200 else line[1:199] + "…")


def suggest_name(definition: Definition) -> str:
    """What its steps do, as in filter-sum-write. For a single action, the request's first telling words."""
    calls = [step for step in walk(definition.steps) if "." in step.run]
    verbs = [as_text(step.arguments.get("function", step.run.rpartition(".")[2])) for step in calls]
    if (
        len(
            actions := [
                verb for verb in dict.fromkeys(verbs) if re.fullmatch("[a-z]{1,20}", verb) and verb != "read"
            ]
        )
        > 1
    ):
        return "-".join(actions[:4])
    words = [word for word in read_words(MARK.sub(" ", definition.phrasings[0])) if not word.filler]
    parts = [
        word.said.replace(" ", "-")
        for word in words
        if word.said not in PREPOSITIONS | LIGHT | word_set("unnamed")
    ]
    telling = [part for part in dict.fromkeys(parts) if re.fullmatch(r"[a-z][a-z-]{1,20}", part)]
    return "-".join(telling[:4]) or "chore"


def _role(variable: Variable, registry: CommandRegistry) -> str:
    use = next((use for use in variable.uses if use.form == "whole" and use.step), None)
    role = _role_of_argument(use) if use else ""
    if variable.kind and not use:
        role = variable.kind.input_name({"x-exists": "folder"})  # The path in a longer path is a folder.
    if variable.needed == "secret":
        return role if is_secret(role) else "secret"
    if len(role) > 2 and not role.startswith("arg") and not is_secret(role):
        return role
    if isinstance(variable.value, list):
        return "items"
    kind = inferred_kind([as_text(variable.value)], registry.kinds(), datetime.now())
    return kind.input_name({}) if kind else "text"


def _role_of_argument(use: Constant) -> str:
    arguments = use.step.arguments.values() if use.step else ()
    if (
        use.refers_to == "content"
        and as_decimal(use.value) is not None
        and any(a in _COMPARISONS for a in arguments)
    ):
        return "threshold"
    if use.refers_to == "field" and use.argument == "by":
        return "group_by"
    if use.kind and use.refers_to:
        plural = isinstance(use.value, list) and len(use.value) > 1 and use.refers_to != "content"
        return use.kind.input_name(flatten(use.schema.get("items")) or use.schema) + "s" * plural
    if use.argument == "for_each":
        return "items"
    return re.sub(r"\W+", "_", use.argument, flags=re.ASCII).strip("_0123456789")


def _verb(use: Constant) -> str:
    return (
        re.sub(r"\W", "_", use.step.run.rpartition(".")[2], flags=re.ASCII).lstrip("0123456789")
        if use.step
        else ""
    )

"""Names for inputs and commands, and a command's description."""

import keyword
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import count

from command_agent.core.definition import Definition, walk
from command_agent.core.expressions import BUILT_IN_VARIABLES
from command_agent.core.secrets import is_secret
from command_agent.core.task import MARK
from command_agent.core.values import as_decimal, as_text
from command_agent.language.tokens import read_words
from command_agent.language.vocabulary import LIGHT, PREPOSITIONS
from command_agent.learning.literals import Constant
from command_agent.learning.variables import Variable
from command_agent.plans.walking import flatten

_RESERVED = {*BUILT_IN_VARIABLES, *keyword.kwlist, "true", "false", "none", "null", "range", "namespace"}
_RESERVED |= {"loop", "self", "item"}
_DULL = PREPOSITIONS | LIGHT | {"are", "where", "that", "which", "what", "do", "does", "did", "we", "read"}
_ROLES = {"path": "folder", "cell": "value", "column": "column"}
_COMPARISONS = ("<", "<=", ">", ">=")


def name_inputs(variables: Sequence[Variable], taken: Collection[str]) -> None:
    """Name each variable that has no name, after the part that it plays."""
    used = {*taken, *_RESERVED, *(variable.name for variable in variables)}
    unnamed = sorted((v for v in variables if not v.name), key=lambda v: v.places[:1])
    roles = [_role(variable) for variable in unnamed]
    for variable, role in zip(unnamed, roles, strict=True):
        verb = _verb(variable.uses[0]) if variable.uses else ""
        verbs = {
            _verb(v.uses[0]) for v, other in zip(unnamed, roles, strict=True) if other == role and v.uses
        }
        telling = verb and (
            (role in used and roles.count(role) == 1) or (role == "column" and len(verbs) > 1)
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
    calls = [step for step in walk(definition.steps) if "." in step.run and not step.run.endswith(".read")]
    verbs = [as_text(step.arguments.get("function", step.run.rpartition(".")[2])) for step in calls]
    if len(actions := [verb for verb in dict.fromkeys(verbs) if re.fullmatch("[a-z]{1,20}", verb)]) > 1:
        return "-".join(actions[:4])
    words = [word for word in read_words(MARK.sub(" ", definition.phrasings[0])) if not word.filler]
    parts = [word.said.replace(" ", "-") for word in words if word.said not in _DULL]
    telling = [part for part in dict.fromkeys(parts) if re.fullmatch(r"[a-z][a-z-]{1,20}", part)]
    return "-".join(telling[:4]) or "chore"


def _role(variable: Variable) -> str:
    use = next((use for use in variable.uses if use.form == "whole" and use.step), None)
    role = _role_of_argument(use) if use else _ROLES.get(variable.format, "")
    if variable.needed == "secret":
        return role if is_secret(role) else "secret"
    return _role_of_value(variable) if len(role) < 3 or role.startswith("arg") or is_secret(role) else role


def _role_of_argument(use: Constant) -> str:
    arguments = use.step.arguments if use.step else {}
    schema = flatten(use.schema.get("items")) or use.schema
    plural = "s" if isinstance(use.value, list) and len(use.value) > 1 else ""
    if schema.get("format") == "path":
        kinds = {"folder": "folder", None: "target"}
        return kinds.get(schema.get("x-exists"), "source") + plural
    if schema.get("format") == "column":
        return "group_by" if use.argument == "by" else f"column{plural}"
    if schema.get("format") == "cell":
        ordered = any(value in _COMPARISONS for value in arguments.values())
        return "threshold" if ordered and as_decimal(use.value) is not None else "value"
    if use.argument == "for_each":
        return "items"
    return re.sub(r"\W+", "_", use.argument, flags=re.ASCII).strip("_0123456789")


def _role_of_value(variable: Variable) -> str:
    if isinstance(variable.value, list):
        return "items"
    text = as_text(variable.value)
    shapes = {r"\d{4}-\d\d.*": "date", r"\.\w+": "extension", r"https?:.*": "url", r"\S*\*\S*": "pattern"}
    shapes[r"\S+\.[A-Za-z]\w*"] = "file"
    if as_decimal(text) is not None:
        return "number"
    return next((role for shape, role in shapes.items() if re.fullmatch(shape, text)), "text")


def _verb(use: Constant) -> str:
    return (
        re.sub(r"\W", "_", use.step.run.rpartition(".")[2], flags=re.ASCII).lstrip("0123456789")
        if use.step
        else ""
    )

"""Constants derived from an input: rewriting them as expressions, or finding that they cannot be."""

import ast
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from pathlib import PurePosixPath
from typing import Any

from command_agent.core.expressions import Expression
from command_agent.core.numbers import EVERYDAY_NUMBERS, read_number
from command_agent.core.patterns import lazy_compile
from command_agent.core.request import PLAIN_WORD
from command_agent.core.values import as_decimal, as_text
from command_agent.language.months import month_of
from command_agent.language.tokens import bounded, fold, split_list
from command_agent.language.vocabulary import DATA, FUNCTION_WORDS
from command_agent.language.word_lists import word_set
from command_agent.learning.literals import Constant, Pieces
from command_agent.learning.variables import Variable
from command_agent.plans.walking import variables_read

# Text with these in it is probably code, in which another value could mean something else altogether.
_CODE = lazy_compile(r"""[\\^$|]|\.[*+]|[=(]\s*["']""")
_FILE_NAME = lazy_compile(r"(\S|\S.*\S)\.[A-Za-z]\w{0,7}")


def follow(constant: Constant, variables: Sequence[Variable], said: bool) -> Pieces | None:
    """The constant as text and expressions over the variables. One that is `said` must equal a variable."""
    if constant.form == "key":
        return None
    variables = [variable for variable in variables if not _is_branch(variable, constant)]
    equal = [variable for variable in variables if variable.equals(constant.value)]
    if constant.form == "source":
        return [Expression(variable.name) for variable in equal if variable.needed][:1] or None
    if len(equal) > 1:
        equal = [variable for variable in equal if constant in variable.uses] or equal
    if equal and _may_stand_for(equal[0], constant) and (len(equal) == 1 or equal[0].needed):
        return [Expression(equal[0].name)]
    if said or not isinstance(constant.value, str) or constant.is_name:
        return None
    sources: dict[str, str] = {}
    for variable in variables:
        if not _CODE.search(constant.value) or variable.needed == "secret":
            sources = dict(_spellings(variable, constant)) | sources
    if not sources:
        return None
    pattern = "|".join(bounded(text) for text in sorted(sources, key=len, reverse=True))
    parts = re.split(f"({pattern})", constant.value)
    pieces = [Expression(sources[part]) if index % 2 else part for index, part in enumerate(parts) if part]
    return pieces if len(parts) > 1 else None


def depends_on(variable: Variable, constant: Constant, pieces: Pieces | None, declared: bool) -> bool:
    """Whether something of the variable's value would stay behind in what is left of the constant.

    It takes more evidence to overrule a model that `declared` the input.
    """
    if _is_branch(variable, constant) or (declared and _is_hint_on_items(variable, constant)):
        return False
    written = all(use.refers_to == "file" and "x-exists" not in use.schema for use in variable.uses)
    if variable.uses and written and _is_about_content(constant, variable):
        return False
    if constant.is_program and not pieces:
        return _code_depends_on(variable, constant, declared)
    cells = [use.step for use in variable.uses if use.refers_to == "content"]
    if constant.refers_to == "field" and constant.step in cells:
        return False  # VAN-2 in the column `van`. Recall takes no cell that this column lacks.
    rest = [piece for piece in pieces if isinstance(piece, str)] if pieces else [constant.value]
    return _holds(variable, rest, constant, declared)


def _code_depends_on(variable: Variable, code: Constant, declared: bool) -> bool:
    """Only the literals that the result is made from count: no name, comment, docstring or error message."""
    try:
        nodes = list(ast.walk(ast.parse(code.value)))
    except (SyntaxError, ValueError, RecursionError):
        return _holds(variable, [code.value], code, declared)
    ignored = {
        part for node in nodes for root in _unrelated(node, variable, declared) for part in ast.walk(root)
    }
    literals = [
        node.value
        for node in nodes
        if isinstance(node, ast.Constant) and type(node.value) in (str, int, float) and node not in ignored
    ]
    if variable.is_target:  # A new file is named after what the code makes, not the other way round.
        literals = [literal for literal in literals if as_text(variable.value) in as_text(literal)]
    return _holds(variable, literals, code, declared)


def _unrelated(node: ast.AST, variable: Variable, declared: bool) -> list[ast.AST]:
    """The parts of a node whose literals say nothing about the variable."""
    is_file = isinstance(variable.value, str) and _FILE_NAME.fullmatch(variable.value)
    match node:
        case ast.Raise(ast.AST() as message) | ast.Assert(_, ast.AST() as message):
            return [message]
        case ast.Module(body) | ast.FunctionDef(body=body):
            return [s for s in body[:-1] if isinstance(s, ast.Expr) and isinstance(s.value, ast.Constant)]
        case ast.Slice() if declared:
            return [node]  # day[:10]
        case ast.Subscript(_, key) | ast.Call(ast.Attribute(_, "get"), [key, *_]) if is_file:
            is_word = isinstance(key, ast.Constant) and as_text(key.value).isidentifier()
            return [key] if is_word and not month_of([variable.value]) else []  # members.csv, row['members']
        case ast.Compare(left, _, others):
            sides = [left, *others]
            if any(isinstance(side, ast.Name) and side.id == variable.name for side in sides):
                # In row['paid'] == state the input is a cell, so the key is no copy of it.
                return [side.slice for side in sides if isinstance(side, ast.Subscript)]
    return []


def _holds(variable: Variable, rest: Sequence[Any], constant: Constant, declared: bool) -> bool:
    """Whether the `rest` of a constant holds the variable's value, a word of it or a number made from it."""
    values = variable.value if isinstance(variable.value, list) else [variable.value]
    texts = [as_text(value) for value in values]
    lefts = [as_text(part) for part in rest if not isinstance(part, list)]
    if (number := as_decimal(variable.value)) is not None:
        everyday = declared and (number in EVERYDAY_NUMBERS or _is_unit_factor(number, constant))
        return not everyday and any(
            _holds_number(variable, left.casefold(), constant, declared) for left in lefts
        )
    return any(
        _shares_words(text.casefold(), left.casefold(), constant) and (not declared or _repeats(text, left))
        for text in texts
        for left in lefts
    )


def _is_unit_factor(number: Decimal, constant: Constant) -> bool:
    """Code that works with times holds a 60, whether or not a meeting lasts 60 minutes."""
    return constant.is_program and any(number in sizes for sizes in DATA["smaller_units"].values())


def _is_branch(variable: Variable, constant: Constant) -> bool:
    """Whether the constant only selects a branch for the input, as in `mode == 'over'`."""
    if variable.declared is None or not constant.step or variable.name not in variables_read(constant.step):
        return False
    return "enum" in variable.declared or (constant.form == "operand" and variable.equals(constant.value))


def _is_hint_on_items(variable: Variable, constant: Constant) -> bool:
    """Whether it is a hint on how to treat one item, such as "total", of a list that the step reads."""
    is_hint = constant.argument == "hint" or "x-hint" in constant.schema
    is_hint = is_hint and isinstance(variable.value, list)
    return is_hint and constant.step is not None and variable.name in variables_read(constant.step)


def _repeats(text: str, left: str) -> bool:
    """Whether a constant has all the words of the text or of an item that it lists, or a name from it."""
    if _FILE_NAME.fullmatch(text):
        return True
    words = set(PLAIN_WORD.findall(left))
    items = ({*PLAIN_WORD.findall(fold(item))} - FUNCTION_WORDS or {fold(item)} for item in split_list(text))
    names = {word for word in PLAIN_WORD.findall(text) if not word.islower()}
    return bool(names & words) or any(item <= {word.casefold() for word in words} for item in items)


def _is_about_content(constant: Constant, target: Variable) -> bool:
    """Whether the constant is content that the file is named after, as with "Report" in report.md."""
    return constant.refers_to != "file" and as_text(target.value) not in as_text(constant.value)


def _holds_number(variable: Variable, left: str, constant: Constant, declared: bool) -> bool:
    """The number itself, or what a planner makes of it: 20% as 0.2 or 1.2, 3 hours as 180, a fifth as 4."""
    number = Decimal(as_text(variable.value))
    made = {number * factor for factor in DATA["smaller_units"].get(variable.unit.removesuffix("s"), ())}
    if number % 100 or variable.unit in word_set("percent"):
        made |= {number / 100, 1 + number / 100, 1 - number / 100}
    if (constant.form != "whole" and not declared) or constant.argument == "skip":
        made |= {number - 1, number + 1}
    made -= set(map(Decimal, EVERYDAY_NUMBERS))
    found = {Decimal(digits) for digits in re.findall(r"(?<![^\W_])(?<!\d\.)\d+(?:\.\d+)?", left)}
    in_words = number > 2 and any(read_number(word) == number for word in re.findall(r"[a-z-]+", left))
    return in_words or not found.isdisjoint(made | {abs(number)})


def _shares_words(text: str, left: str, constant: Constant) -> bool:
    if "enum" in constant.schema:
        return False
    is_key = constant.refers_to == "field" or constant.form == "key"
    if _FILE_NAME.fullmatch(text):
        if is_key:
            return False  # A file is often named after one of its columns.
        if constant.argument == "hint":
            return PurePosixPath(text).name in left
        text = text.rpartition(".")[0]
        if text in FUNCTION_WORDS and len(text) < 3 and constant.refers_to != "file":
            return False  # The "a" of "Add a note" is not a.txt.
        left = re.sub(r"\{[{%].*?[}%]\}", " ", left)  # nor is a template's variable
        stem, shown = {*PLAIN_WORD.findall(PurePosixPath(text).name)}, {*PLAIN_WORD.findall(left)}
        if constant.refers_to != "file" and stem - shown and all(map(str.isalpha, stem & shown)):
            return False  # The label "only in bank" does not come from bank-2026-04.csv.
    elif constant.argument == "hint" or (is_key and " " in text):
        return re.search(bounded(text).replace(r"\ ", "[ _-]"), left) is not None
    words = {word for word in PLAIN_WORD.findall(text) if len(word) > 2}
    words = (words - FUNCTION_WORDS if " " in text else words) or {text}
    # A backslash and a letter are a regular expression's own: \bERROR\b.
    others = PLAIN_WORD.findall(re.sub(r"\\\w", " ", left))
    stems = () if is_key else tuple(word for word in words if len(word) > 3)  # acme, in AcmeCorp
    return any(other in words or other.startswith(stems) for other in others)


def _may_stand_for(variable: Variable, constant: Constant) -> bool:
    """Whether an equal constant is this variable, and not by chance: a short value, or an option's name."""
    if "enum" in constant.schema:
        return all("enum" in use.schema for use in variable.uses) and variable.declared is None
    if variable.declared is not None and not variable.places:
        return variable.needed == "secret" or len(as_text(constant.value)) > 2
    return True


def _spellings(variable: Variable, constant: Constant) -> Iterator[tuple[str, str]]:
    """Each text that can be made from the variable, with the expression that makes it. Later ones win."""
    name, value = variable.name, variable.value
    if isinstance(value, list | dict | bool | None):
        return
    text = as_text(value)
    if variable.is_field:
        only_in_formula = constant.value.count(f"`{text}`") == len(re.findall(bounded(text), constant.value))
        yield from [(text, name)] if only_in_formula else []
        return
    if not text or (not variable.places and variable.needed != "secret" and len(text) < 3):
        return
    if isinstance(value, str) and len(text) > 2:
        yield from ((text.lower(), f"{name} | lower"), (text.upper(), f"{name} | upper"))
    yield text, name
    if _FILE_NAME.fullmatch(text) and "://" not in text and constant.refers_to == "file":
        path, base = PurePosixPath(text), f"{name}.split('/')[-1]"
        if path.stem:
            yield str(path.with_suffix("")), f"{name}.rsplit('.', 1)[0]"
            if "/" in text or "/" in constant.value:
                yield path.stem, f"{base}.rsplit('.', 1)[0]"
        if f"/{path.name}" in constant.value or "/" in text:
            yield path.name, base

"""Making a constant follow the inputs that it was built from, or finding that it cannot."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from pathlib import PurePosixPath

from command_agent.core.expressions import Expression
from command_agent.core.values import as_decimal, as_text
from command_agent.language.numbers import EVERYDAY_NUMBERS, read_number
from command_agent.language.vocabulary import FUNCTION_WORDS
from command_agent.learning.literals import Constant, Pieces
from command_agent.learning.variables import Variable, bounded

_SMALLER_UNITS = {"minute": (60,), "hour": (60, 3600), "day": (24,), "week": (7,), "year": (12, 365)}
# Text with these in it is probably code, in which another value could mean something else altogether.
_CODE = re.compile(r"""[\\^$|]|\.[*+]|[=(]\s*["']""")
_FILE_NAME = re.compile(r"(\S|\S.*\S)\.[A-Za-z]\w{0,7}")


def follow(constant: Constant, variables: Sequence[Variable], said: bool) -> Pieces | None:
    """The constant as text and expressions over the variables. One that the request `said` is its own."""
    if constant.form == "fixed":
        return None
    equal = [variable for variable in variables if variable.equals(constant.value)]
    if constant.form == "verbatim":
        return [Expression(variable.name) for variable in equal if variable.needed][:1] or None
    if len(equal) > 1:
        equal = [variable for variable in equal if constant in variable.uses] or equal
    if equal and _may_stand_for(equal[0], constant) and (len(equal) == 1 or equal[0].needed):
        return [Expression(equal[0].name)]
    if said or not isinstance(constant.value, str) or _is_name(constant):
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


def leaks(variable: Variable, constant: Constant, pieces: Pieces | None) -> bool:
    """Whether something of the variable's value would stay behind in what is left of the constant."""
    written = all(
        use.schema.get("format") == "path" and "x-exists" not in use.schema for use in variable.uses
    )
    if variable.uses and written and _is_about_content(constant, variable):
        return False
    cells = [use.step for use in variable.uses if use.schema.get("format") == "cell"]
    if constant.schema.get("format") == "column" and constant.step in cells:
        return False  # VAN-2 in the column `van`. Recall takes no cell that this column lacks.
    rest = [piece for piece in pieces if isinstance(piece, str)] if pieces else [constant.value]
    values = variable.value if isinstance(variable.value, list) else [variable.value]
    texts = [as_text(value).casefold() for value in values]
    for left in (as_text(part).casefold() for part in rest if not isinstance(part, list)):
        if as_decimal(variable.value) is not None:
            if _holds_number(variable, left, constant):
                return True
        elif any(_shares_words(text, left, constant) for text in texts):
            return True
    return False


def _is_about_content(constant: Constant, target: Variable) -> bool:
    """A new file is named after what goes into it, not the other way round: report.md, titled "Report"."""
    return constant.schema.get("format") != "path" and as_text(target.value) not in as_text(constant.value)


def _holds_number(variable: Variable, left: str, constant: Constant) -> bool:
    """The number itself, or what a planner makes of it: 20% as 0.2 or 1.2, 3 hours as 180, a fifth as 4."""
    number = Decimal(as_text(variable.value))
    made = {number * factor for factor in _SMALLER_UNITS.get(variable.unit.removesuffix("s"), ())}
    if number % 100 or variable.unit in ("%", "percent", "per"):
        made |= {number / 100, 1 + number / 100, 1 - number / 100}
    if constant.form != "whole" or constant.argument == "skip":
        made |= {number - 1, number + 1}
    made -= set(map(Decimal, EVERYDAY_NUMBERS))
    found = {Decimal(digits) for digits in re.findall(r"(?<![^\W_])(?<!\d\.)\d+(?:\.\d+)?", left)}
    in_words = number > 2 and any(read_number(word) == number for word in re.findall(r"[a-z-]+", left))
    return in_words or not found.isdisjoint(made | {abs(number)})


def _shares_words(text: str, left: str, constant: Constant) -> bool:
    if "enum" in constant.schema:
        return False
    is_key = constant.schema.get("format") == "column" or constant.form == "fixed"
    if _FILE_NAME.fullmatch(text):
        if is_key:
            return False  # A file is often named after one of its columns.
        if constant.argument == "hint":
            return PurePosixPath(text).name in left
        text = text.rpartition(".")[0]
        if text in FUNCTION_WORDS and len(text) < 3 and constant.schema.get("format") != "path":
            return False  # The "a" of "Add a note" is not a.txt.
        left = re.sub(r"\{[{%].*?[}%]\}", " ", left)  # nor is a template's variable
    elif constant.argument == "hint" or (is_key and " " in text):
        return re.search(bounded(text).replace(r"\ ", "[ _-]"), left) is not None
    words = {word for word in re.findall(r"[^\W_]+", text) if len(word) > 2}
    words = (words - FUNCTION_WORDS if " " in text else words) or {text}
    # A backslash and a letter are a regular expression's own: \bERROR\b.
    others = re.findall(r"[^\W_]+", re.sub(r"\\\w", " ", left))
    stems = () if is_key else tuple(word for word in words if len(word) > 3)  # acme, in AcmeCorp
    return any(other in words or other.startswith(stems) for other in others)


def _is_name(constant: Constant) -> bool:
    return "enum" in constant.schema or constant.schema.get("format") == "column"


def _may_stand_for(variable: Variable, constant: Constant) -> bool:
    """A value given beside the request is not every 1 in the plan, nor a word the option of that name."""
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
    if "column" in (variable.format, *(use.schema.get("format") for use in variable.uses)):
        only_in_formula = constant.value.count(f"`{text}`") == len(re.findall(bounded(text), constant.value))
        yield from [(text, name)] if only_in_formula else []
        return
    if not text or (not variable.places and variable.needed != "secret" and len(text) < 3):
        return
    if isinstance(value, str) and len(text) > 2:
        yield from ((text.lower(), f"{name} | lower"), (text.upper(), f"{name} | upper"))
    yield text, name
    if _FILE_NAME.fullmatch(text) and "://" not in text and constant.schema.get("format") == "path":
        path, base = PurePosixPath(text), f"{name}.split('/')[-1]"
        if path.stem:
            yield str(path.with_suffix("")), f"{name}.rsplit('.', 1)[0]"
            if "/" in text or "/" in constant.value:
                yield path.stem, f"{base}.rsplit('.', 1)[0]"
        if f"/{path.name}" in constant.value or "/" in text:
            yield path.name, base

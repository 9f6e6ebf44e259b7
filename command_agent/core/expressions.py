"""`{{ expressions }}` inside arguments: finding, checking and rendering them."""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

from command_agent.core.errors import Failed, Invalid, suggest
from command_agent.core.frozen import frozen
from command_agent.core.patterns import lazy_compile
from command_agent.core.references import Reference, describe_missing
from command_agent.core.values import as_text, leaves, map_leaves

BUILT_IN_VARIABLES = ("now", "today", "secrets", "last_run")

_TOKEN = lazy_compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[{}]""", re.DOTALL)
_REFERENCE = lazy_compile(r"(?!(?:[Tt]rue|[Ff]alse|[Nn]one|null)\b)[A-Za-z_]\w*(\.[A-Za-z_]\w*)*", re.ASCII)


class Verbatim(str):
    """A text whose braces are for the command that it is passed to, so it holds no expressions."""


class Program(Verbatim):
    """Python source."""


@frozen
class Expression:
    source: str

    @property
    def path(self) -> list[str] | None:
        """The variable and keys of a plain reference such as `load.rows`. These need no Jinja."""
        return self.source.split(".") if _REFERENCE.fullmatch(self.source) else None

    def variables(self) -> set[str]:
        if path := self.path:
            return {path[0]}
        from command_agent.core.sandbox import variables_of

        return variables_of(self.source)

    def uses(self) -> list[Reference]:
        if path := self.path:
            return [Reference(path[0], tuple(path[1:]), "")]
        from command_agent.core.sandbox import uses_of

        return list(uses_of(self.source))

    def needed_keys(self) -> set[tuple[str, str]]:
        """Each `variable.key` that it reads, unless it provides for one being absent."""
        if path := self.path:
            return {(path[0], path[1])} if path[1:] else set()
        from command_agent.core.sandbox import keys_of

        return (
            set() if re.search(r"\b(d|default|defined|undefined|if)\b", self.source) else keys_of(self.source)
        )

    def evaluate(self, variables: Mapping[str, Any]) -> Any:
        if path := self.path:
            return self._follow(path, variables)
        from command_agent.core.sandbox import evaluate

        return evaluate(self.source, variables)

    def _follow(self, path: list[str], value: Any) -> Any:
        for depth, key in enumerate(path):
            if not isinstance(value, Mapping) or key not in value:
                owner = ".".join(path[:depth])
                fault = (
                    describe_missing(owner, value, key)
                    if depth
                    else f"{key!r} is undefined.{suggest(key, value)}"
                )
                raise Failed(f"In {{{{ {self.source} }}}}: {fault}")
            value = value[key]
        return value


@lru_cache(maxsize=4096)
def split(text: str) -> tuple[str | Expression, ...]:
    """A string as its runs of exact text and its expressions."""
    parts: list[str | Expression] = []
    position = 0
    while (start := text.find("{{", position)) >= 0:
        end = _closing(text, start + 2)
        parts += [text[position:start], Expression(text[start + 2 : end].strip())]
        position = end + 2
    return tuple(part for part in [*parts, text[position:]] if part != "")


def render(template: Any, variables: Mapping[str, Any]) -> Any:
    """Evaluate the expressions in a value. One that is a whole string keeps its type."""

    def render_leaf(leaf: Any) -> Any:
        if not _has_braces(leaf):
            return str(leaf) if isinstance(leaf, Verbatim) else leaf
        if expression := sole_expression(leaf):
            return expression.evaluate(variables)
        return "".join(part if isinstance(part, str) else _in_text(part, variables) for part in split(leaf))

    return map_leaves(render_leaf, template)


def sole_expression(template: Any) -> Expression | None:
    parts = split(template) if _has_braces(template) else ()
    return parts[0] if len(parts) == 1 and isinstance(parts[0], Expression) else None


def expressions_in(template: Any) -> list[Expression]:
    texts = filter(_has_braces, leaves(template))
    return [part for text in texts for part in split(text) if isinstance(part, Expression)]


def variables_in(template: Any) -> set[str]:
    """The variables that a value's expressions read. Raises `Invalid` for one that does not parse."""
    return {name for expression in expressions_in(template) for name in expression.variables()}


def literal(value: Any) -> Any:
    """A template that renders to exactly this value, even if it holds `{{`."""
    return map_leaves(lambda leaf: _escape(leaf) if isinstance(leaf, str) else leaf, value)


def rewrite(template: Any, change: Callable[[Expression], str]) -> Any:
    """The template with each expression's source replaced."""

    def rewrite_leaf(leaf: Any) -> Any:
        if not _has_braces(leaf):
            return leaf
        return "".join(part if isinstance(part, str) else f"{{{{ {change(part)} }}}}" for part in split(leaf))

    return map_leaves(rewrite_leaf, template)


def _has_braces(leaf: Any) -> bool:
    return isinstance(leaf, str) and "{{" in leaf and not isinstance(leaf, Verbatim)


def _escape(text: str) -> str:
    return re.sub(r"\{{2,}", lambda braces: f"{{{{ '{braces[0]}' }}}}", text)


def _in_text(expression: Expression, variables: Mapping[str, Any]) -> str:
    value = expression.evaluate(variables)
    if value is None:
        raise Failed(f"{{{{ {expression.source} }}}} is null, so it cannot be part of a text.")
    return as_text(value)


def _closing(text: str, start: int) -> int:
    """Where the expression ends: the first `}}` outside its own strings and braces."""
    depth = 0
    for token in _TOKEN.finditer(text, start):
        if token[0] == "}" and depth == 0 and text.startswith("}}", token.start()):
            return token.start()
        depth += {"{": 1, "}": -1}.get(token[0], 0)
    raise Invalid(
        f"{text[start - 2 : start + 40]!r} has no closing }}}}. For the braces, write {{{{ '{{{{' }}}}."
    )


def as_template(source: str) -> str:
    """A fill's `from` entry names a variable, with or without braces."""
    return source if "{{" in source else f"{{{{ {source} }}}}"

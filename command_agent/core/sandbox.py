"""Jinja2 restricted to JSON values, exact arithmetic and bounded work."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from jinja2 import StrictUndefined, Template, TemplateError, TemplateSyntaxError, Undefined, nodes
from jinja2.environment import TemplateExpression
from jinja2.parser import Parser
from jinja2.runtime import Context, LoopContext
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.utils import Namespace
from jinja2.visitor import NodeTransformer

from command_agent.core import filters
from command_agent.core.errors import Failed, Invalid
from command_agent.core.references import Reference, describe_missing

MAX_EXPRESSION = 2_000
MAX_TEMPLATE = 100_000
MAX_SECONDS = 5

_TEXT_METHODS = {
    *("split", "rsplit", "splitlines", "strip", "lstrip", "rstrip", "removeprefix", "removesuffix"),
    *("lower", "upper", "title", "capitalize", "startswith", "endswith", "count", "find", "isdigit"),
}
_MAPPING_METHODS = ("keys", "values", "items", "get")


class _Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset(filters.ARITHMETIC)

    def getattr(self, obj: Any, attribute: str) -> Any:
        if isinstance(obj, str) and attribute in ("replace", "join"):
            method: Callable[..., str] = filters.replace if attribute == "replace" else filters.join_with
            return lambda *arguments: method(obj, *arguments)
        is_loop_state = isinstance(obj, LoopContext | Namespace) or (
            isinstance(obj, tuple) and attribute in ("grouper", "list")
        )
        if is_loop_state or (isinstance(obj, str) and attribute in _TEXT_METHODS):
            return super().getattr(obj, attribute)
        return self.getitem(obj, attribute)

    def getitem(self, obj: Any, argument: Any) -> Any:
        if isinstance(obj, Undefined):
            return obj
        key: Any = str(argument) if isinstance(obj, Mapping) else argument
        if isinstance(obj, Mapping | list | tuple | str):
            try:
                return obj[key]
            except (LookupError, TypeError):
                pass
        return self.undefined(hint=describe_missing("the value", obj, key))

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        return filters.calculate(operator, left, right)

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        filters.check_time()
        return super().call(context, function, *args, **kwargs)


class _Bounder(NodeTransformer):
    """Sends loops, `~` and comparisons, which the sandbox cannot intercept, through our own functions."""

    def visit_For(self, node: nodes.For) -> nodes.Node:
        self.generic_visit(node)
        node.iter = nodes.Filter(node.iter, "timed", [], [], None, None)
        return node

    def visit_Call(self, node: nodes.Call) -> nodes.Node:
        """Only a call means the method: `a.items` alone is still the key."""
        self.generic_visit(node)
        method = node.node
        if isinstance(method, nodes.Getattr) and method.attr in _MAPPING_METHODS:
            arguments = [nodes.Const(method.attr), *node.args]
            return nodes.Filter(method.node, "mapping_method", arguments, [], None, None)
        return node

    def visit_Concat(self, node: nodes.Concat) -> nodes.Node:
        self.generic_visit(node)
        return nodes.Filter(nodes.List(node.nodes), "join", [], [], None, None)

    def visit_Compare(self, node: nodes.Compare) -> nodes.Node:
        self.generic_visit(node)
        left = node.expr
        whole: nodes.Expr | None = None
        for operand in node.ops:
            test = nodes.Test(left, operand.op, [operand.expr], [], None, None)
            left, whole = operand.expr, nodes.And(whole, test) if whole else test
        return whole or node


_ENVIRONMENT = _Sandbox(
    undefined=StrictUndefined, optimized=False, keep_trailing_newline=True, finalize=filters.as_bounded_text
)
_ENVIRONMENT.filters = {name: _ENVIRONMENT.filters[name] for name in filters.JINJA_FILTERS} | filters.FILTERS
_ENVIRONMENT.tests.update(filters.COMPARISONS)
_ENVIRONMENT.globals = {name: _ENVIRONMENT.globals[name] for name in ("range", "namespace")} | {"null": None}
_ENVIRONMENT.concat = filters.join  # type: ignore[method-assign]


def variables_of(source: str) -> set[str]:
    return set(_compile_expression(source)[1])


def keys_of(source: str) -> set[tuple[str, str]]:
    tree = nodes.Template([Parser(_ENVIRONMENT, source, state="variable").parse_expression()])
    methods = {id(call.node) for call in tree.find_all(nodes.Call)}
    read = (node for node in tree.find_all(nodes.Getattr) if id(node) not in methods)
    return {
        (node.node.name, node.attr)
        for node in read
        if isinstance(node.node, nodes.Name) and node.node.name != "null"
    }


def uses_of(source: str) -> Iterator[Reference]:
    _compile_expression(source)  # For its error, if it does not parse.
    return _uses(Parser(_ENVIRONMENT, source, state="variable").parse_expression(), "")


def _uses(node: nodes.Node, applied: str) -> Iterator[Reference]:
    keys: list[str | int] = []
    base = node
    while isinstance(base, nodes.Getattr | nodes.Getitem):
        if isinstance(base, nodes.Getattr):
            keys.insert(0, base.attr)
        elif isinstance(base.arg, nodes.Const):
            keys.insert(0, base.arg.value)
        elif isinstance(base.arg, nodes.Neg) and isinstance(base.arg.node, nodes.Const):
            keys.insert(0, -1)
        else:
            break
        base = base.node
    if isinstance(base, nodes.Name):
        yield Reference(base.name, tuple(keys), applied)
        return
    for child in node.iter_child_nodes():
        if isinstance(node, nodes.Call) and child is node.node and isinstance(child, nodes.Getattr):
            yield from _uses(child.node, "other")  # A method's name is no key.
        elif isinstance(node, nodes.Filter) and child is node.node:
            yield from _uses(child, node.name)
        else:
            is_test = isinstance(node, nodes.Not) or (isinstance(node, nodes.CondExpr) and child is node.test)
            yield from _uses(child, "if" if is_test else "other")


def evaluate(source: str, variables: Mapping[str, Any]) -> Any:
    expression, names = _compile_expression(source)
    with _limits(f"{{{{ {source} }}}}"):
        return filters.as_json(expression({name: variables[name] for name in names if name in variables}))


def render_template(source: str, variables: Mapping[str, Any]) -> str:
    template = _compile_template(source)
    with _limits("the template"):
        return template.render(variables)


@lru_cache(maxsize=1024)
def _compile_expression(source: str) -> tuple[TemplateExpression, set[str]]:
    with _compiling(source, MAX_EXPRESSION, f"{{{{ {source[:100]} }}}}"):
        parser = Parser(_ENVIRONMENT, source, state="variable")
        value = parser.parse_expression()
        if not parser.stream.eos:
            parser.fail(f"unexpected {parser.stream.current.value!r}")
        tree = _bounded(nodes.Template([nodes.Assign(nodes.Name("result", "store"), value)]))
        functions = {id(call.node) for call in tree.find_all(nodes.Call)}
        read = (node for node in tree.find_all(nodes.Name) if node.ctx == "load")
        names = {node.name for node in read if id(node) not in functions and node.name != "null"}
        return TemplateExpression(_ENVIRONMENT.from_string(tree), undefined_to_none=False), names


@lru_cache(maxsize=64)
def _compile_template(source: str) -> Template:
    with _compiling(source, MAX_TEMPLATE, "The template"):
        return _ENVIRONMENT.from_string(_bounded(_ENVIRONMENT.parse(source)))


def _bounded(tree: nodes.Template) -> nodes.Template:
    _Bounder().visit(tree).set_lineno(1).set_environment(_ENVIRONMENT)
    return tree


@contextmanager
def _compiling(source: str, limit: int, what: str) -> Iterator[None]:
    if len(source) > limit:
        raise Invalid(f"{what} is over the limit of {limit:,} characters.")
    try:
        yield
    except TemplateSyntaxError as error:
        raise Invalid(f"{what} cannot be read: {str(error.message).rstrip('.')}.") from None
    except (RecursionError, SyntaxError, MemoryError, ValueError):
        raise Invalid(f"{what} nests too deeply.") from None


@contextmanager
def _limits(what: str) -> Iterator[None]:
    token = filters.DEADLINE.set(time.monotonic() + MAX_SECONDS)
    try:
        yield
    except ZeroDivisionError:
        raise Failed(f"In {what}: division by zero.") from None
    except ArithmeticError:
        raise Failed(f"In {what}: a number is too large, or undefined.") from None
    except (TemplateError, TypeError, ValueError, LookupError, AttributeError, RecursionError) as error:
        raise Failed(f"In {what}: {str(error).rstrip('.')}.") from None
    finally:
        filters.DEADLINE.reset(token)

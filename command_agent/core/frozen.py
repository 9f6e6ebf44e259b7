"""Frozen dataclasses that are quick to define.

`dataclass` compiles six methods for each class, which was a fifth of a stored command's whole run.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any, TypeVar, dataclass_transform, overload

Class = TypeVar("Class", bound=type)


@overload
def frozen(cls: Class, /) -> Class: ...
@overload
def frozen(*, kw_only: bool) -> Callable[[Class], Class]: ...
@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(cls: Any = None, /, *, kw_only: bool = False) -> Any:
    """`dataclass(frozen=True)`, with `==`, `hash` and `repr` as closures that need no compiling."""
    if cls is None:
        return lambda cls: _freeze(cls, kw_only)
    return _freeze(cls, kw_only)


def _freeze(cls: Any, kw_only: bool) -> Any:
    cls.__doc__ = cls.__doc__ or cls.__name__  # Otherwise `dataclass` works out a signature for it.
    cls = dataclass(frozen=True, eq=False, repr=False, kw_only=kw_only)(cls)
    values = attrgetter("__class__", *(each.name for each in fields(cls) if each.compare))
    methods = {
        "__eq__": lambda self, other: (
            values(self) == values(other) if type(other) is type(self) else NotImplemented
        ),
        "__hash__": lambda self: hash(values(self)),
        "__repr__": _repr,
    }
    for name in methods.keys() - vars(cls).keys():
        setattr(cls, name, methods[name])
    return cls


def _repr(self: Any) -> str:
    shown = (f"{each.name}={getattr(self, each.name)!r}" for each in fields(self) if each.repr)
    return f"{type(self).__qualname__}({', '.join(shown)})"

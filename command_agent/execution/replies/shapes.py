"""The shapes of the replies that the user's tools have given: keys and types, never contents.

A shape is a JSON object with an entry for each variant that was seen. A scalar variant, such as `str`, holds
null. `list` and `map` hold the shape of their values, and `record` holds a shape for each key.
"""

import re
from collections.abc import Callable, Iterable, MutableMapping
from itertools import islice
from typing import Any

from command_agent.core.context import Context
from command_agent.core.patterns import lazy_compile
from command_agent.core.values import Json, as_decimal

FORMAT = 1

SHAPES_OWNER = "command-agent/reply-shapes"
_SAMPLE = 50
_MOST_KEYS = 60
_DEEPEST = 5
_FIELD = lazy_compile(r"[^\W\d][\w /-]{0,39}|[@$]\w{1,39}")
_CODE_NAME = lazy_compile(r"[a-z_][A-Za-z_]*\d?")
_DATE = lazy_compile(r"\d{4}-\d\d-\d\d(?:([T ])\d\d:\d\d[\d:.+Z-]*)?")

Shape = Json


class ReplyShapes:
    """Kept in the journal's storage, by command name."""

    def __init__(self, storage: MutableMapping[str, Any]) -> None:
        self._storage = storage
        self._noted: dict[str, Shape] = {}

    @classmethod
    def of(cls, context: Context) -> "ReplyShapes":
        return cls(context.storage(SHAPES_OWNER))

    def get(self, name: str) -> Shape:
        """Empty if the command has never replied. A newer format counts as that, and is left alone."""
        stored = self._storage.get(name) or {}
        return dict(stored["shape"]) if stored.get("format") == FORMAT else {}

    def note(self, name: str, reply: Any, mask: Callable[[Shape], Shape]) -> None:
        """`mask` hides secrets, in case one is a key."""
        if (latest := mask(shape_of(reply))) == self._noted.get(name):
            return
        self._noted[name] = latest
        stored = self._storage.get(name) or {"format": FORMAT, "shape": {}}
        if stored["format"] != FORMAT:
            return
        if (shape := merged([stored["shape"], latest])) != stored["shape"]:
            self._storage[name] = {"format": FORMAT, "shape": shape}


def shape_of(value: Any, depth: int = 0, in_list: bool = False) -> Shape:
    if isinstance(value, list):
        items = value[:_SAMPLE] if depth < _DEEPEST else ()
        return {"list": merged(shape_of(item, depth + 1, in_list=True) for item in items)}
    if not isinstance(value, dict):
        return {_scalar(value): None}
    if depth >= _DEEPEST:
        return {"map": {}}
    parts = {key: shape_of(value[key], depth + 1) for key in islice(value, _MOST_KEYS + 1)}
    return {"map": merged(parts.values())} if _keys_are_data(parts, in_list) else {"record": parts}


def merged(shapes: Iterable[Shape]) -> Shape:
    whole: Shape = {}
    for shape in shapes:
        for variant, inner in shape.items():
            known = whole.get(variant) or {}
            if variant == "record":
                inner = known | {key: merged([known.get(key, {}), part]) for key, part in inner.items()}
            elif inner is not None:
                inner = merged([known, inner])
            whole[variant] = inner
    if len(whole.get("record", ())) > _MOST_KEYS:
        whole["map"] = merged([whole.get("map", {}), *whole.pop("record").values()])
    return whole


def describe(shape: Shape) -> str:
    """As in `{result: [{id: str}]|str}`."""
    texts = []
    for variant, inner in sorted(shape.items(), key=lambda pair: (pair[1] is None, pair[0])):
        if variant == "record":
            texts.append(f"{{{', '.join(f'{key}: {describe(part)}' for key, part in inner.items())}}}")
        elif variant in ("list", "map"):
            texts.append(
                f"[{describe(inner)}]" if variant == "list" else f"{{*: {describe(inner) or 'any'}}}"
            )
        else:
            texts.append(variant)
    return "|".join(texts)


def lists_in(shape: Shape) -> list[Shape]:
    """The item shapes of the lists that a reply has been, inside its wrapper."""
    wrapped = shape.get("record", {})
    return [wrapped[key]["list"] for key in ("result", "data") if "list" in wrapped.get(key, {})]


def is_item(record: Json, shape: Shape) -> bool:
    """Whether the replies of this shape have listed records like this one."""
    return any(record.keys() <= item.get("record", {}).keys() for item in lists_in(shape))


def _keys_are_data(parts: dict[str, Shape], in_list: bool) -> bool:
    """Dates, ids and names as keys are contents. The keys of a list's rows are its columns."""
    if len(parts) > _MOST_KEYS or not all(
        _FIELD.fullmatch(key) and not re.search(r"\d{3}", key) for key in parts
    ):
        return True
    alike = len({tuple(part) for part in parts.values()}) == 1
    return alike and not in_list and not any(map(_CODE_NAME.fullmatch, parts))


def _scalar(value: Any) -> str:
    if not isinstance(value, str):
        return "null" if value is None else "bool" if isinstance(value, bool) else "num"
    if date := _DATE.fullmatch(value):
        return f"'Y-M-D{date[1]}H:M:S'" if date[1] else "'Y-M-D'"
    return "numeric str" if as_decimal(value) is not None and not re.match(r"0\d", value) else "str"

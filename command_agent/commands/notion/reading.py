"""Notion's property values as plain ones, in the form that writing takes back."""

from collections.abc import Collection
from typing import Any

from command_agent.commands.notion.api import Notion
from command_agent.commands.notion.text import plain
from command_agent.core.errors import Failed
from command_agent.core.values import Json

_REFERENCES_SHOWN = 25
_LISTED_ONE_BY_ONE = ("title", "rich_text", "relation", "people")


def page_values(notion: Notion, page: Json, columns: Collection[str] | None = None) -> Json:
    """The values of these columns, by default all. A value that Notion did not compute stops the run."""
    values = {}
    for name in page["properties"] if columns is None else columns:
        try:
            values[name] = plain_value(_whole(notion, page, page["properties"][name]))
        except _NotComputed as kind:
            raise Failed(
                f"Notion gives no value for the column {name!r} of {page['url']}: it is {kind}. "
                "Simplify that formula or rollup, or name the other columns in `columns`."
            ) from None
    return values


class _NotComputed(Exception):
    pass


def plain_value(typed: Json) -> Any:
    if (kind := typed["type"]) in ("unsupported", "incomplete"):
        raise _NotComputed(kind)
    value = typed.get(kind)
    if value is None:
        return None
    if kind in ("title", "rich_text"):
        return plain(value)
    if kind in ("formula", "rollup"):
        return plain_value(value)
    if kind == "array":
        return [plain_value(item) for item in value]
    if isinstance(value, list):
        return [_item(kind, item) for item in value]
    return _item(kind, value) if isinstance(value, dict) else value


def _item(kind: str, value: Json) -> Any:
    match kind:
        case "date":
            return "/".join(filter(None, (value["start"], value.get("end"))))
        case "files":
            return value[value["type"]].get("url")
        case "unique_id":
            return f"{value['prefix']}-{value['number']}" if value.get("prefix") else value["number"]
        case "verification":
            return value["state"] == "verified"
        case "place":
            return {key: value.get(key) for key in ("lat", "lon", "name", "address")}
    return value.get("name") or value.get("id")


def _whole(notion: Notion, page: Json, value: Json) -> Json:
    """A property's full value. A page object holds, and computes from, only its first 25 references."""
    kind, path = value["type"], f"pages/{page['id']}/properties/{value['id']}"
    if kind in ("formula", "rollup") and any(map(_is_partial, page["properties"].values())):
        return notion.get(path) if kind == "formula" else _whole_rollup(notion, path)
    return value | {kind: [item[kind] for item in notion.each("GET", path)]} if _is_partial(value) else value


def _is_partial(value: Json) -> bool:
    """Whether the value may be cut short. Only a relation says so; people and mentions are counted."""
    pieces = value.get("title") or value.get("rich_text") or ()
    references = len(value.get("people", ())) + sum(piece.get("type") == "mention" for piece in pieces)
    return bool(value.get("has_more")) or references >= _REFERENCES_SHOWN


def _whole_rollup(notion: Notion, path: str) -> Json:
    """The last page of the listing has the result. The items of a rollup that is a list come one by one."""
    replies = list(notion.replies("GET", path))
    if (rollup := replies[-1]["property_item"]["rollup"])["type"] != "array":
        return dict(rollup)
    items = [item for reply in replies for item in reply["results"]]
    listed = [i | {i["type"]: [i[i["type"]]]} if i["type"] in _LISTED_ONE_BY_ONE else i for i in items]
    return {"type": "array", "array": listed}

"""Notion's property values as plain ones, in the form that writing takes back."""

from typing import Any

from command_agent.commands.notion.api import Notion
from command_agent.commands.notion.text import plain
from command_agent.core.values import Json

_REFERENCES_SHOWN = 25


def page_values(notion: Notion, page: Json) -> Json:
    return {name: plain_value(_whole(notion, page, value)) for name, value in page["properties"].items()}


def plain_value(typed: Json) -> Any:
    kind = typed["type"]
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
    """A page shows only the first references of a property; the rest take requests of their own."""
    kind = value["type"]
    if not (value.get("has_more") or (kind == "people" and len(value[kind]) >= _REFERENCES_SHOWN)):
        return value
    items = notion.each("GET", f"pages/{page['id']}/properties/{value['id']}")
    return value | {kind: [item[kind] for item in items]}

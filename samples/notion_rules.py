"""What Notion's API accepts as property values and filters, for the sample server."""

import operator
import uuid
from datetime import datetime
from typing import Any

Json = dict[str, Any]

LISTS = ("title", "rich_text", "multi_select", "people", "relation", "files")
_LENGTHS = {"url": 2000, "email": 200, "phone_number": 200}
_ORDERED = {
    "greater_than": operator.gt,
    "greater_than_or_equal_to": operator.ge,
    "less_than": operator.lt,
    "less_than_or_equal_to": operator.le,
    "after": operator.gt,
    "on_or_after": operator.ge,
    "before": operator.lt,
    "on_or_before": operator.le,
}


class Refusal(Exception):
    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status


def require(holds: object, message: str, status: int = 400) -> None:
    if not holds:
        raise Refusal(message, status)


def new_id() -> str:
    return str(uuid.uuid4())


def short(text: str, most: int) -> str:
    units = len(text.encode("utf-16-le")) // 2
    require(units <= most, f"Text length should be ≤ {most}, instead was {units}.")
    return text


def few(items: list[Json]) -> list[Json]:
    require(isinstance(items, list), "The value should be an array.")
    require(len(items) <= 100, f"Array length should be ≤ 100, instead was {len(items)}.")
    return items


def rich_text(pieces: list[Json]) -> list[Json]:
    return [
        piece | {"type": "text", "plain_text": short(piece["text"]["content"], 2000)} for piece in few(pieces)
    ]


def plain(pieces: list[Json]) -> str:
    return "".join(piece["plain_text"] for piece in pieces)


def stored(column: Json, value: Any, known: dict[str, Json]) -> Any:
    """A written value as Notion gives it back. `known` holds the users and pages by id."""
    kind = column["type"]
    if kind in ("title", "rich_text"):
        return rich_text(value)
    if kind in LISTS:
        return [_item(column, item, known) for item in few(value)]
    require(
        value is not None or kind not in ("checkbox", "verification"), f"{column['name']} cannot be null."
    )
    return None if value is None else _item(column, value, known)


def _item(column: Json, value: Any, known: dict[str, Json]) -> Any:
    kind, wrong = column["type"], f"{column['name']} is expected to be {column['type']}."
    match kind:
        case "select" | "multi_select" | "status":
            return _option(column, value["name"])
        case "people" | "relation":
            found = known.get(str(uuid.UUID(value["id"])), {})
            require(found.get("object") == ("user" if kind == "people" else "page"), wrong)
            return found if kind == "people" else {"id": found["id"]}
        case "files":
            short(value["external"]["url"], 2000)
            return value | {"type": "external", "name": short(value["name"], 100)}
        case "date":
            require(all(datetime.fromisoformat(end) for end in value.values() if end), wrong)
            return {"start": value["start"], "end": value.get("end"), "time_zone": None}
        case "number" | "checkbox":
            require(type(value) in ((int, float) if kind == "number" else (bool,)), wrong)
        case "url" | "email" | "phone_number":
            require(short(value, _LENGTHS[kind]), f"{column['name']} should be populated or null.")
        case "place":
            require(abs(value["lat"]) <= 90 and abs(value["lon"]) <= 180, wrong)
        case "verification":
            require(value["state"] in ("verified", "unverified"), wrong)
        case _:
            raise Refusal(f"{column['name']} is read-only.")
    return value


def _option(column: Json, name: str) -> Json:
    options = column[column["type"]]["options"]
    require("," not in name, f"Invalid select option, commas not allowed: {name}")
    if not any(option["name"] == name for option in options):
        require(column["type"] != "status", f"Invalid status option: {name}")
        options.append({"id": new_id(), "name": short(name, 100)})
    return dict(next(option for option in options if option["name"] == name))


def comparable(typed: Json) -> Any:
    kind, value = typed["type"], typed[typed["type"]]
    if kind in ("title", "rich_text"):
        return plain(value)
    if isinstance(value, list):
        return [item["id" if kind in ("people", "relation") else "name"] for item in value]
    return value.get("name") or value.get("start") if isinstance(value, dict) else value


def matches(page: Json, condition: Json) -> bool:
    if "and" in condition:
        return all(matches(page, part) for part in few(condition["and"]))
    if kind := condition.get("timestamp"):
        value = page[kind]
    else:
        name = condition["property"]
        typed = next(typed for key, typed in page["properties"].items() if name in (key, typed["id"]))
        kind, value = typed["type"], comparable(typed)
    ((test, operand),) = condition[kind].items()
    if test in ("equals", "does_not_equal") and not isinstance(value, list):
        return bool((value == operand) == (test == "equals"))
    if test in ("contains", "does_not_contain"):
        return bool((operand in (value or "")) == (test == "contains"))
    if test in ("is_empty", "is_not_empty"):
        return bool((value in (None, "", [])) == (test == "is_empty"))
    require(test in _ORDERED, f"{test} is not a {kind} filter.")
    return value is not None and bool(_ORDERED[test](value, operand))

"""Plain values as Notion's property values and query conditions."""

from datetime import date, datetime
from functools import cached_property
from typing import Any
from urllib.parse import unquote

from command_agent.commands.notion.api import Notion, id_in
from command_agent.commands.notion.columns import WRITABLE
from command_agent.commands.notion.databases import Database, folded, options, same_name
from command_agent.commands.notion.text import rich
from command_agent.core.errors import Failed, Invalid
from command_agent.core.patterns import lazy_compile
from command_agent.core.schemas import conform
from command_agent.core.values import Json, as_text

_TIME = lazy_compile(r"\d{4}-\d\d-\d\d[T ]\d\d:")
_RANGE = lazy_compile(r"(\d{4}-[^/]+)/(\d{4}-[^/]+)")
_CLEARED: Json = {"title": [], "rich_text": [], "checkbox": False, "verification": {"state": "unverified"}}
_TIMESTAMPS = ("created_time", "last_edited_time")


class Encoder:
    def __init__(self, notion: Notion, database: Database) -> None:
        self.notion = notion
        self.database = database

    def properties(self, values: Json) -> Json:
        """The values as Notion takes them. Nulls are left out: a model gives null for what is unknown."""
        given = [(self.database.column(name), value) for name, value in values.items() if value is not None]
        return {column["name"]: {column["type"]: self._value(column, value)} for column, value in given}

    def conditions(self, name: str, wanted: Any) -> list[Json]:
        column = self.database.column(name)
        kind = column["type"]
        target = {"timestamp": kind} if kind in _TIMESTAMPS else {"property": column["name"]}
        return [target | {kind: test} for test in self._tests(column, wanted)]

    def _tests(self, column: Json, wanted: Any) -> list[Json]:
        kind = column["type"]
        if isinstance(wanted, dict):
            return [{operator: operand} for operator, operand in wanted.items()]
        if wanted in (None, "", []):
            return [{"equals": False} if kind == "checkbox" else {"is_empty": True}]
        if kind not in WRITABLE or kind in ("files", "place", "verification"):
            raise Failed(f"{column['name']} is a {kind} column. Give it one of Notion's own conditions.")
        if kind in ("title", "rich_text"):
            return [{"equals": as_text(wanted)}]
        value = self._value(column, wanted)
        if isinstance(value, list):
            return [{"contains": item.get("id") or item["name"]} for item in value]
        if kind == "date" and "end" in value:
            return [{"on_or_after": value["start"]}, {"on_or_before": value["end"]}]
        return [{"equals": value.get("name") or value["start"] if isinstance(value, dict) else value}]

    def _value(self, column: Json, value: Any) -> Any:
        name, kind = column["name"], column["type"]
        if kind not in WRITABLE:
            raise Failed(f"{name} is a {kind} column, which cannot be written. Leave it out.")
        if value in ("", []):
            return [] if WRITABLE[kind]["type"] == "array" else _CLEARED.get(kind)
        if WRITABLE[kind]["type"] == "array" and not isinstance(value, list):
            # Only an option can hold no comma; a title, name or URL may.
            value = as_text(value).split(",") if kind == "multi_select" else [value]
        value = self._conform(name, value, WRITABLE[kind])
        if isinstance(value, list):
            items = [self._item(column, item.strip()) for item in value if item.strip()]
            return list({as_text(item): item for item in items}.values())
        return self._item(column, value)

    def _item(self, column: Json, value: Any) -> Any:
        match column["type"]:
            case "title" | "rich_text":
                return rich(value)
            case "select" | "multi_select" | "status":
                return {"name": _option(column, value.strip())}
            case "date":
                ends = found.groups() if (found := _RANGE.fullmatch(value)) else [value]
                moments = [self._moment(column["name"], end.strip()) for end in ends]
                return dict(zip(("start", "end"), moments, strict=False))
            case "people":
                return {"id": id_in(value) or self._member(column, value)}
            case "relation":
                return {"id": id_in(value) or self._related(column, value)}
            case "files":
                return _file(column, value)
            case "verification":
                return {"state": "verified" if value else "unverified"}
        return value

    def _conform(self, name: str, value: Any, schema: Json) -> Any:
        today: date = self.notion.context.now.date()
        try:
            return conform({name: value}, {"properties": {name: schema}}, today)[name]
        except Invalid as error:
            raise Failed(str(error)) from None

    def _moment(self, name: str, text: str) -> Any:
        if not _TIME.match(text):
            return self._conform(name, text, {"format": "date"})
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            raise Failed(f"{name}: {text!r} is not a time. Write it like 2026-03-01T14:30.") from None
        # Notion would take a time without an offset for UTC.
        return (moment if moment.tzinfo else moment.astimezone()).isoformat()

    @cached_property
    def _members(self) -> list[Json]:
        return list(self.notion.each("GET", "users"))

    def _member(self, column: Json, who: str) -> str:
        found = [
            user
            for user in self._members
            if folded(who)
            in (folded(user.get("name") or ""), folded(user.get("person", {}).get("email") or ""))
        ]
        return _only(found, column, f"members of the workspace are called {who!r}. Give an email or an id")

    def _related(self, column: Json, title: str) -> str:
        path = f"data_sources/{column['relation']['data_source_id']}/query"
        found = self.notion.each("POST", path, {"filter": {"property": "title", "title": {"equals": title}}})
        return _only(list(found), column, f"related pages are called {title!r}. Give a link or an id")


def _only(found: list[Json], column: Json, problem: str) -> str:
    if len(found) != 1:
        raise Failed(f"{column['name']}: {len(found) or 'no'} {problem}.")
    return str(found[0]["id"])


def _option(column: Json, name: str) -> str:
    """The option's name, spelt as the column has it, so that another letter case adds no new option."""
    known = options(column)
    if found := same_name(name, known):
        return found
    if column["type"] == "status":
        raise Failed(f"{column['name']} has no status {name!r}. It has: {', '.join(known)}.")
    if "," in name:
        raise Failed(f"{column['name']}: Notion allows no comma in an option, and {name!r} has one.")
    return name


def _file(column: Json, url: str) -> Json:
    if not url.lower().startswith(("http://", "https://")):
        raise Failed(f"{column['name']} takes the URLs of files, and {url!r} is not one.")
    name = unquote(url.partition("?")[0].rstrip("/").rpartition("/")[2])
    return {"name": name[-50:], "external": {"url": url}}

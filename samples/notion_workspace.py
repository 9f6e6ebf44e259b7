"""A Notion workspace in memory: the state and endpoints of the sample server."""

import re
import uuid
from copy import deepcopy
from datetime import UTC, datetime
from typing import Any

from notion_rules import LISTS, Json, comparable, few, matches, new_id, plain, require, rich_text, stored


class Workspace:
    """`objects` holds every user, database, data source and page by id; `blocks` each page's paragraphs."""

    def __init__(self, address: str) -> None:
        self.address = address
        self.objects: dict[str, Json] = {}
        self.blocks: dict[str, list[str]] = {}
        self.most_rows = 10_000
        self.most_blocks_read = 20_000

    def add_user(self, name: str, email: str) -> Json:
        return self._add("user", {"name": name, "type": "person", "person": {"email": email}})

    def add_database(self, title: str, columns: Json, container: str | None = None) -> Json:
        """A data source. A column is a type, or (type, options), or ("relation", a data source's id)."""
        database = self.objects[container] if container else self._add("database", {"data_sources": []})
        fields = {
            "title": rich_text([{"text": {"content": title}}]),
            "parent": {"type": "database_id", "database_id": database["id"]},
            "url": database["url"],
            "properties": {name: _column(name, kind) for name, kind in columns.items()},
        }
        source = self._add("data_source", fields)
        database["data_sources"].append({"id": source["id"], "name": title})
        return source

    def all(self, kind: str) -> list[Json]:
        return [found for found in self.objects.values() if found["object"] == kind]

    def text(self, page: str) -> str:
        return "\n\n".join(self.blocks[page])

    def show(self, page: str) -> str:
        found = self._find("page", page)
        values = [f"{name}: {comparable(typed)}" for name, typed in found["properties"].items()]
        return "\n".join([*values, "", self.text(found["id"])])

    def answer(self, method: str, path: list[str], data: Json) -> Json | None:
        match method, *path:
            case "POST", "search":
                return self._search(data)
            case "GET", "users":
                return _listing(self.all("user"), data)
            case "GET", "databases" | "data_sources" as kind, found:
                return self._find(kind.removesuffix("s"), found)
            case "POST", "data_sources", source, "query":
                return self._query(self._find("data_source", source), data)
            case "POST", "pages":
                return _shown(self.create(data))
            case _, "pages" | "blocks", page, *_:
                return self._answer_page([method, path[0], *path[2:]], self._find("page", page), data)
        return None

    def _answer_page(self, route: list[str], page: Json, data: Json) -> Json | None:
        blocks = self.blocks[page["id"]]
        match route:
            case "GET", "pages":
                return _shown(page)
            case "GET", "pages", "markdown":
                lines = [re.sub(r"[\\*~`$\[\]<>{}|^]", r"\\\g<0>", b).replace("\n", "<br>") for b in blocks]
                markdown = "\n".join(lines[: self.most_blocks_read])
                return {"markdown": markdown, "truncated": len(lines) > self.most_blocks_read}
            case "GET", "pages", "properties", wanted:
                typed = next(typed for typed in page["properties"].values() if typed["id"] == wanted)
                return _listing([typed | {typed["type"]: item} for item in typed[typed["type"]]], data)
            case "PATCH", "pages":
                page["properties"] |= self._values(self.objects[page["parent"]["data_source_id"]], data)
                return _shown(page)
            case "PATCH", "blocks", "children":
                blocks += _paragraphs(data["children"])
                return _listing([], {})
        return None

    def create(self, data: Json) -> Json:
        parent = data["parent"]
        if "data_source_id" not in parent:
            sources = self._find("database", parent["database_id"])["data_sources"]
            require(len(sources) == 1, "The database has several data sources.")
            parent = {"data_source_id": sources[0]["id"]}
        require("markdown" not in data, "The sample server takes children, not markdown.")
        source = self._find("data_source", parent["data_source_id"])
        blocks, now = _paragraphs(data.get("children", [])), datetime.now(UTC).isoformat()
        empty = {name: _empty(column, now) for name, column in source["properties"].items()}
        fields = {
            "parent": {"type": "data_source_id", "data_source_id": source["id"]},
            "properties": empty | self._values(source, data),
            "created_time": now,
        }
        page = self._add("page", fields)
        self.blocks[page["id"]] = blocks
        return page

    def _values(self, source: Json, data: Json) -> Json:
        # On a copy, so that a refused request adds no option.
        columns, values = deepcopy(source["properties"]), {}
        for name, given in data.get("properties", {}).items():
            require(name in columns, f"{name} is not a property that exists.")
            kind = columns[name]["type"]
            value = stored(columns[name], given[kind], self.objects)
            values[name] = {"id": columns[name]["id"], "type": kind, kind: value}
        source["properties"] = columns
        return values

    def _search(self, data: Json) -> Json:
        kind = data["filter"]["value"]
        require(kind == "data_source", "The sample server searches only for data_source.")
        words = data.get("query", "").lower()
        return _listing([found for found in self.all(kind) if words in plain(found["title"]).lower()], data)

    def _query(self, source: Json, data: Json) -> Json:
        pages = [page for page in self.all("page") if page["parent"]["data_source_id"] == source["id"]]
        pages = [page for page in pages if matches(page, data.get("filter", {"and": []}))]
        for order in reversed(data.get("sorts", [])):
            keys = {page["id"]: comparable(page["properties"][order["property"]]) for page in pages}
            filled = [page for page in pages if keys[page["id"]] is not None]
            filled.sort(key=lambda page: keys[page["id"]], reverse=order["direction"] == "descending")
            pages = filled + [page for page in pages if keys[page["id"]] is None]
        listing = _listing([_shown(page) for page in pages[: self.most_rows]], data)
        cut = len(pages) > self.most_rows and not listing["has_more"]
        return listing | {"request_status": {"type": "incomplete" if cut else "complete"}}

    def _add(self, kind: str, fields: Json) -> Json:
        made = new_id()
        url = f"{self.address}/{made.replace('-', '')}"
        self.objects[made] = {"object": kind, "id": made, "url": url, "in_trash": False} | fields
        return self.objects[made]

    def _find(self, kind: str, wanted: str) -> Json:
        found = self.objects.get(str(uuid.UUID(wanted)), {})
        require(found.get("object") == kind, f"Could not find {kind} with ID: {wanted}.", 404)
        return found


def _column(name: str, described: str | tuple[str, Any]) -> Json:
    kind, detail = (described, ()) if isinstance(described, str) else described
    settings: Json = {"data_source_id": detail} if kind == "relation" else {}
    if kind in ("select", "multi_select", "status"):
        settings = {"options": [{"id": new_id(), "name": option} for option in detail]}
    return {"id": "title" if kind == "title" else new_id()[:8], "name": name, "type": kind, kind: settings}


def _empty(column: Json, now: str) -> Json:
    kind = column["type"]
    value = [] if kind in LISTS else {"checkbox": False, "created_time": now}.get(kind)
    return {"id": column["id"], "type": kind, kind: value}


def _paragraphs(children: list[Json]) -> list[str]:
    return [plain(rich_text(block["paragraph"]["rich_text"])) for block in few(children)]


def _shown(page: Json) -> Json:
    """A page shows only the first 25 references of a property."""
    properties = dict(page["properties"])
    for name, typed in properties.items():
        if (kind := typed["type"]) in ("people", "relation"):
            more = {"has_more": len(typed[kind]) > 25} if kind == "relation" else {}
            properties[name] = typed | {kind: typed[kind][:25]} | more
    return page | {"properties": properties}


def _listing(results: list[Json], data: Json) -> Json:
    start, count = int(data.get("start_cursor", 0)), int(data.get("page_size", 100))
    require(1 <= count <= 100, "page_size should be ≤ 100.")
    more = start + count < len(results)
    cursor = str(start + count) if more else None
    return {
        "object": "list",
        "results": results[start : start + count],
        "has_more": more,
        "next_cursor": cursor,
    }

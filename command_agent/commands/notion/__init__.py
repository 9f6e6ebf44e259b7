"""Notion databases and pages, with plain values by column name."""

from itertools import islice
from typing import Annotated, Any, TypedDict

from command_agent.commands.notion import api, proposals
from command_agent.commands.notion.api import Notion, connect
from command_agent.commands.notion.databases import (
    Database,
    database_of,
    open_database,
    open_page,
    page_title,
)
from command_agent.commands.notion.reading import page_values
from command_agent.commands.notion.text import batches, size
from command_agent.commands.notion.writing import Encoder
from command_agent.core.errors import Failed, Unsure
from command_agent.core.functions import command
from command_agent.core.kinds import Keywords, Rows
from command_agent.core.pack import Pack
from command_agent.core.values import Json, Table

DatabaseName = Annotated[str, Keywords({"description": "name, id or link", "minLength": 1})]
PageId = Annotated[str, Keywords({"description": "id or link"})]
Properties = Annotated[dict[str, Any], Keywords({"description": "plain values by column name"})]
Limit = Annotated[int, Keywords({"minimum": 1})]


class Page(TypedDict):
    id: str
    url: str


class FoundDatabase(Page):
    title: str
    columns: dict[str, str]


class ReadPage(Page):
    title: str
    properties: dict[str, Any]
    text: str
    truncated: bool


class Queried(TypedDict):
    rows: Rows


@command(name="notion.find_database", effect="read")
def find_database(database: DatabaseName) -> FoundDatabase:
    """Find a Notion database and the types of its columns."""
    with connect() as notion:
        found = open_database(notion, database)
    columns = {name: column["type"] for name, column in found.columns.items()}
    return {"id": found.id, "url": found.url, "title": found.title, "columns": columns}


@command(name="notion.insert", preview=proposals.preview_insert)
def insert(database: DatabaseName, properties: Properties, text: str = "") -> Page:
    """Save a new page in a Notion database. A fill of `properties` fits its columns by itself.

    Args:
        text: the page's body, kept exactly
    """
    with connect() as notion:
        found = open_database(notion, database)
        body = {
            "parent": {"data_source_id": found.id},
            "properties": Encoder(notion, found).properties(properties),
        }
        parts = batches(text, taken=size(body))
        check = f"Look for the new page in {found.title!r} ({found.url})."
        page = notion.write("POST", "pages", body | {"children": parts[0]}, check=check, gives=("id", "url"))
        _add_rest(notion, page, parts, undo="Delete that page")
    return {"id": page["id"], "url": page["url"]}


@command(name="notion.query", effect="read")
def query(
    database: DatabaseName,
    where: dict[str, Any] | None = None,
    sort: str | None = None,
    descending: bool = False,
    limit: Limit | None = None,
    columns: list[str] | None = None,
) -> Queried:
    """List a Notion database's pages as rows of its columns, page_id and page_url.

    Args:
        where: by column, a value or a Notion condition like {"before": DATE}
        sort: a column
        columns: only these; by default all
    """
    with connect() as notion:
        found = open_database(notion, database)
        encoder = Encoder(notion, found)
        body: Json = {"page_size": min(limit or api.PAGE_SIZE, api.PAGE_SIZE)}
        if where:
            body["filter"] = {"and": [test for pair in where.items() for test in encoder.conditions(*pair)]}
        if sort:
            direction = "descending" if descending else "ascending"
            body["sorts"] = [{"property": found.column(sort)["name"], "direction": direction}]
        names = _names(found, columns)
        results = notion.each("POST", f"data_sources/{found.id}/query", body)
        # A wiki also lists the databases inside it.
        pages = islice((result for result in results if result["object"] == "page"), limit)
        rows = [
            page_values(notion, page, names) | {"page_id": page["id"], "page_url": page["url"]}
            for page in pages
        ]
    return {"rows": Table(rows, dict.fromkeys([*(names or found.columns), "page_id", "page_url"]))}


@command(name="notion.read", effect="read")
def read(page: PageId, columns: list[str] | None = None, partial: bool = False) -> ReadPage:
    """Read a Notion page's properties, and its text as Markdown.

    Args:
        columns: only these properties; by default all
        partial: accept a text that Notion gives only a part of
    """
    with connect() as notion:
        found = open_page(notion, page)
        content = notion.get(f"pages/{found['id']}/markdown")
        if content["truncated"] and not partial:
            raise Failed(
                f"Notion gives only a part of {found['url']}: it is very long, or holds pages that are not "
                "shared with the integration. Split or share it, or pass partial=true to take that part."
            )
        names = _names(database_of(notion, found), columns) if columns else None
        return {
            "id": found["id"],
            "url": found["url"],
            "title": page_title(found),
            "properties": page_values(notion, found, names),
            "text": content["markdown"],
            "truncated": content["truncated"],
        }


@command(name="notion.update", preview=proposals.preview_update)
def update(page: PageId, properties: Properties) -> Page:
    """Change some properties of a Notion page; "" clears one."""
    with connect() as notion:
        found = open_page(notion, page)
        body = {"properties": Encoder(notion, database_of(notion, found)).properties(properties)}
        notion.write(
            "PATCH", f"pages/{found['id']}", body, check=f"Look at the properties of {found['url']}."
        )
    return {"id": found["id"], "url": found["url"]}


@command(name="notion.append", preview=proposals.preview_append)
def append(page: PageId, text: str) -> Page:
    """Add text to the end of a Notion page."""
    with connect() as notion:
        found = open_page(notion, page)
        parts = batches(text)
        if text:
            _add_blocks(notion, found, parts[0])
        _add_rest(notion, found, parts, undo="Remove what was added")
    return {"id": found["id"], "url": found["url"]}


def _names(database: Database, columns: list[str] | None) -> list[str] | None:
    return [database.column(name)["name"] for name in columns] if columns else None


def _add_blocks(notion: Notion, page: Json, blocks: list[Json]) -> None:
    check = f"Look at the end of {page['url']}."
    notion.write("PATCH", f"blocks/{page['id']}/children", {"children": blocks}, check=check)


def _add_rest(notion: Notion, page: Json, parts: list[list[Json]], *, undo: str) -> None:
    """Append the parts after the first. That one is written already, so any failure is `Unsure`."""
    for done, blocks in enumerate(parts[1:], start=1):
        try:
            _add_blocks(notion, page, blocks)
        except (Failed, Unsure) as error:
            raise Unsure(
                f"{page['url']} got {done} of the text's {len(parts)} parts, then: {error} "
                f"{undo} before redoing the step, or finish it by hand and skip the step."
            ) from None
        notion.context.progress("Writing to Notion", done + 1, len(parts))


insert.schema_for = lambda arguments: proposals.schema_with_columns(insert.input_schema, arguments)
update.schema_for = lambda arguments: proposals.schema_with_columns(update.input_schema, arguments)

pack = Pack(
    name="notion",
    description="Read and write Notion databases and pages",
    commands=[find_database, insert, query, read, update, append],
    settings={
        api.TOKEN: "The token of a Notion integration that the databases are shared with",
        api.URL: "Another address for Notion's API, such as the sample server's",
        api.TIMEOUT: f"Seconds to wait for an answer from Notion ({api.DEFAULT_TIMEOUT})",
    },
)

"""Finding a database or a page. What people call a database is a data source in Notion's API."""

from collections.abc import Iterable

from command_agent.commands.notion.api import Notion, id_in
from command_agent.commands.notion.text import plain
from command_agent.core.errors import Failed, Unavailable, suggest
from command_agent.core.frozen import frozen
from command_agent.core.values import Json


@frozen
class Database:
    id: str
    title: str
    url: str
    columns: dict[str, Json]

    def column(self, name: str) -> Json:
        found = same_name(name, self.columns)
        if found is None:
            raise Failed(
                f"{self.title!r} has no column {name!r}.{suggest(name, self.columns)} "
                f"Its columns: {', '.join(self.columns)}."
            )
        return self.columns[found]


def folded(name: str) -> str:
    return " ".join(name.casefold().split())


def same_name(name: str, names: Iterable[str]) -> str | None:
    """The name itself, or else the only one that differs just in letter case and spacing."""
    alike = [other for other in names if folded(other) == folded(name)]
    return name if name in alike else alike[0] if len(alike) == 1 else None


def options(column: Json) -> list[str]:
    return [option["name"] for option in (column.get(column["type"]) or {}).get("options", ())]


def open_database(notion: Notion, reference: str) -> Database:
    found = id_in(reference)
    source = _by_id(notion, found) if found else _by_title(notion, reference)
    return Database(source["id"], plain(source["title"]), source["url"], source["properties"])


def open_page(notion: Notion, reference: str) -> Json:
    if (found := id_in(reference)) is None:
        raise Failed(f"{reference!r} is not a page's id or link. notion.query gives each row's page_id.")
    return notion.get(f"pages/{found}")


def page_title(page: Json) -> str:
    return "".join(plain(value["title"]) for value in page["properties"].values() if value["type"] == "title")


def database_of(notion: Notion, page: Json) -> Database:
    """The page's database. A page outside any is treated as one with a single column, its title."""
    if source := page["parent"].get("data_source_id"):
        return open_database(notion, source)
    return Database(page["id"], page_title(page), page["url"], {"title": {"name": "title", "type": "title"}})


def _by_id(notion: Notion, found: str) -> Json:
    try:
        return notion.get(f"data_sources/{found}")
    except Unavailable:
        raise
    except Failed:
        # A link holds the id of the container, not of the data source.
        sources = notion.get(f"databases/{found}")["data_sources"]
    if len(sources) != 1:
        listed = ", ".join(f"{source['name']!r} ({source['id']})" for source in sources)
        raise Failed(f"That database has {len(sources)} data sources. Give the id of one: {listed}.")
    return notion.get(f"data_sources/{sources[0]['id']}")


def _by_title(notion: Notion, title: str) -> Json:
    """The one data source with exactly this title. Notion's search also returns similar ones."""
    search = {"query": " ".join(title.split()), "filter": {"property": "object", "value": "data_source"}}
    hits = [
        hit if "title" in hit else notion.get(f"data_sources/{hit['id']}")
        for hit in notion.each("POST", "search", search)
        if not hit.get("in_trash")
    ]
    same = [hit for hit in hits if folded(plain(hit["title"])) == folded(title)]
    if len(same) > 1:
        listed = ", ".join(f"{hit['id']} ({hit['url']})" for hit in same)
        raise Failed(f"{len(same)} Notion databases are called {title!r}. Give the id of one: {listed}.")
    if not same:
        close = ", ".join(repr(plain(hit["title"])) for hit in hits[:5])
        raise Failed(
            f"No Notion database is called {title!r}.{f' Close: {close}.' if close else ''} "
            "Share it with the integration under Connections, or give its link."
        )
    return notion.get(f"data_sources/{same[0]['id']}")

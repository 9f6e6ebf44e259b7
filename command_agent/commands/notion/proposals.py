"""What precedes a write: the schema that a model fills, and the preview that a person approves."""

from typing import Any

from command_agent.commands.notion.api import connect
from command_agent.commands.notion.columns import properties_schema
from command_agent.commands.notion.databases import database_of, open_database, open_page, options, page_title
from command_agent.commands.notion.reading import page_values
from command_agent.commands.notion.writing import Encoder
from command_agent.core.values import Json, as_text


def schema_with_columns(schema: Json, arguments: Json) -> Json:
    """A command's input schema, with `properties` narrowed to the database that the arguments name."""
    with connect() as notion:
        if "database" in arguments:
            columns = properties_schema(open_database(notion, as_text(arguments["database"])), new=True)
        elif "page" in arguments:
            page = open_page(notion, as_text(arguments["page"]))
            columns = properties_schema(database_of(notion, page), new=False)
        else:
            return schema
    return schema | {"properties": schema["properties"] | {"properties": columns}}


def preview_insert(arguments: Json) -> str:
    with connect() as notion:
        database = open_database(notion, arguments["database"])
        lines = _changes(Encoder(notion, database), arguments["properties"], {})
    text = ["", arguments["text"]] if arguments.get("text") else []
    return "\n".join([f"A new page in {database.title} ({database.url})", *lines, *text])


def preview_update(arguments: Json) -> str:
    with connect() as notion:
        page = open_page(notion, arguments["page"])
        encoder = Encoder(notion, database_of(notion, page))
        before = page_values(notion, page, encoder.properties(arguments["properties"]))
        lines = _changes(encoder, arguments["properties"], before)
    return "\n".join([f"Changes to {page_title(page)} ({page['url']})", *lines])


def preview_append(arguments: Json) -> str:
    with connect() as notion:
        page = open_page(notion, arguments["page"])
    return f"At the end of {page_title(page)} ({page['url']})\n\n{arguments['text']}"


def _changes(encoder: Encoder, values: Json, before: Json) -> list[str]:
    lines = []
    for given, value in values.items():
        for name, encoded in encoder.properties({given: value}).items():
            old = f"{_shown(before[name])} → " if name in before else ""
            added = _new_options(encoder.database.columns[name], encoded)
            lines.append(f"{name}: {old}{_shown(value)}" + (f" (new options: {added})" if added else ""))
    return lines


def _shown(value: Any) -> str:
    if value in (None, "", []):
        return "(empty)"
    return ", ".join(map(as_text, value)) if isinstance(value, list) else as_text(value)


def _new_options(column: Json, encoded: Json) -> str:
    """The options that this value would add to the database's column, for the preview."""
    chosen = [encoded["select"]] if encoded.get("select") else encoded.get("multi_select", [])
    return ", ".join(option["name"] for option in chosen if option["name"] not in options(column))

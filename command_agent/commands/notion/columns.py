"""The plain value that each writable type of column takes, as JSON Schema for a model to fill."""

from command_agent.commands.notion.databases import Database, options
from command_agent.core.values import Json

_NAMES: Json = {"type": "array", "items": {"type": "string"}}
_MOST_OPTIONS_SHOWN = 100

WRITABLE: dict[str, Json] = {
    "title": {"type": "string", "description": "The page's title"},
    "rich_text": {"type": "string"},
    "number": {"type": "number"},
    "checkbox": {"type": "boolean"},
    "select": {"type": "string", "description": "A short label with no comma"},
    "status": {"type": "string"},
    "multi_select": _NAMES | {"description": "Short labels with no commas"},
    "date": {"type": "string", "description": "ISO 8601 date or time; START/END for a range"},
    "url": {"type": "string", "description": "A URL"},
    "email": {"type": "string", "description": "An email address"},
    "phone_number": {"type": "string", "description": "A phone number"},
    "people": _NAMES | {"description": "Names or emails of workspace members; null unless asked for"},
    "relation": _NAMES | {"description": "Titles or ids of related pages; null unless asked for"},
    "files": _NAMES | {"description": "URLs of files"},
    "verification": {"type": "boolean", "description": "Whether it is verified; null unless asked for"},
    "place": {
        "type": "object",
        "properties": {
            "lat": {"type": "number"},
            "lon": {"type": "number"},
            "name": {"type": ["string", "null"]},
            "address": {"type": ["string", "null"]},
        },
        "required": ["lat", "lon"],
        "additionalProperties": False,
    },
}


def properties_schema(database: Database, *, new: bool) -> Json:
    """The writable columns' schema. All but a new page's title may be null, so a model invents nothing."""
    writable = {name: column for name, column in database.columns.items() if column["type"] in WRITABLE}
    required = [name for name, column in writable.items() if new and column["type"] == "title"]
    unknown = "null where the data does not say" if new else "null for those that stay as they are"
    return {
        "type": "object",
        "description": f"The columns of a page in the Notion database {database.title!r}; {unknown}",
        "properties": {
            name: _column_schema(column) if name in required else _nullable(_column_schema(column))
            for name, column in writable.items()
        },
        "required": required,
        "additionalProperties": False,
    }


def _column_schema(column: Json) -> Json:
    schema, known = WRITABLE[column["type"]], options(column)
    notes = [column.get("description"), schema.get("description")]
    if known and column["type"] != "multi_select" and len(known) <= _MOST_OPTIONS_SHOWN:
        schema, notes = {"type": "string", "enum": known}, notes[:1]
    elif known:
        notes.append(f"Prefer these where they fit: {'; '.join(known[:_MOST_OPTIONS_SHOWN])}")
    return schema | ({"description": ". ".join(filter(None, notes))} if any(notes) else {})


def _nullable(schema: Json) -> Json:
    choices = {"enum": [*schema["enum"], None]} if "enum" in schema else {}
    return schema | {"type": [schema["type"], "null"]} | choices

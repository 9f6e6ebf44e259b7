"""The `items.new` command."""

from typing import Any, TypedDict

from command_agent.core.context import Context
from command_agent.core.errors import Failed
from command_agent.core.functions import command
from command_agent.core.kinds import Rows
from command_agent.core.pack import Pack
from command_agent.core.values import Table, as_text


class New(TypedDict):
    rows: Rows
    count: int


@command(name="items.new", effect="read", remembers=True)
def new(context: Context, rows: Rows, key: str | list[str] | None = None) -> New:
    """Keep only the new items: those that no earlier run of this command has handled.

    Args:
        rows: Any list. An item counts as handled once its writes are done
        key: The field or fields that tell one item from another, such as id. Without it, the whole item
    """
    fields = [key] if isinstance(key, str) else key or []
    items: dict[str, Any] = {}
    for number, row in enumerate(rows, 1):
        name = as_text([_part(row, field, number) for field in fields] if fields else row)
        if items.setdefault(name, row) != row:
            raise Failed(f"Two different items have the key {name[:200]}. Choose one that tells them apart.")
    kept = [items[name] for name in context.unhandled(list(items))]
    if isinstance(rows, Table):
        kept = Table(kept, rows.columns, rows.decimal, rows.places)
    return {"rows": kept, "count": len(kept)}


def _part(row: Any, field: str, number: int) -> str:
    """One field of an item's key, as text so that 7 from an API and "7" from a table are one key."""
    value = row.get(field) if isinstance(row, dict) else None
    if value is None or not as_text(value).strip():
        has = f" It has: {', '.join(row)}." if isinstance(row, dict) else ""
        raise Failed(f"Item {number} has no {field}, so it cannot be told from others.{has}")
    return as_text(value)


pack = Pack(name="items", description="Keep only what a command has not handled before", commands=[new])

"""An MCP tool's schemas and results, in the shapes that commands have."""

import json
from contextlib import suppress
from typing import Any

from command_agent.core.errors import Failed
from command_agent.core.values import Json

_UNTYPED_OUTPUT = {
    "type": "object",
    "properties": {
        "text": {"type": "string", "description": "The text that the tool returned."},
        "data": {"description": "That text as a value, only if it is JSON."},
        "attachments": {
            "type": "array",
            "description": "Images, audio and resources, only if there are any.",
        },
    },
    "required": ["text"],
}


def input_schema(tool: Json) -> Json:
    """Closed unless it says otherwise: servers silently drop an argument that is misspelt or was renamed."""
    schema: Json = tool["inputSchema"]
    is_open = "properties" not in schema or {"allOf", "anyOf", "oneOf", "$ref"} & set(schema)
    return schema if is_open else {"additionalProperties": False} | schema


def output_schema(tool: Json) -> Json:
    schema: Json = tool.get("outputSchema") or _UNTYPED_OUTPUT
    return schema if schema.get("type") == "object" else {"type": "object", "properties": {"result": {}}}


def output_of(name: str, tool: Json, result: Json) -> Any:
    """The keys depend on the tool and never on the data, so that a learned command can rely on them."""
    blocks = result.get("content", [])
    texts = [block["text"] for block in blocks if block["type"] == "text"]
    if result.get("isError"):
        raise Failed(f"{name} failed: {' '.join(texts)[:2000] or 'the server gave no reason.'}")
    if tool.get("outputSchema") and "structuredContent" in result:
        return result["structuredContent"]
    output: Json = {"text": "\n".join(texts)}
    if "structuredContent" in result:
        output["data"] = result["structuredContent"]
    elif texts and all(text.lstrip().startswith(("{", "[")) for text in texts):
        with suppress(ValueError, RecursionError):
            values = [json.loads(text, parse_constant=str) for text in texts]
            output["data"] = values[0] if len(values) == 1 else values
    if attachments := [block for block in blocks if block["type"] != "text"]:
        output["attachments"] = attachments
    return output

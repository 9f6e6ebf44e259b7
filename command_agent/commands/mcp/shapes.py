"""An MCP tool's schemas and results, in the shapes that commands have."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from command_agent.core.errors import Failed, Unsure
from command_agent.core.values import Json

_UNTYPED_OUTPUT = {
    "type": "object",
    "properties": {
        "text": {"type": "string", "description": "The text that the tool returned."},
        "data": {"description": "That text as a value, only if it is JSON."},
        "results": {"type": "array", "description": "`data` as a list, also of one item or none."},
        "message": {"type": "string", "description": "What the tool said, only if `text` is a file it sent."},
        "attachments": {
            "type": "array",
            "description": "Images, audio and resources, only if there are any.",
        },
    },
    "required": ["text"],
}


def input_schema(tool: Json) -> Json:
    """The tool's schema, with the arguments of its `allOf`, `anyOf`, `oneOf` and `$ref` listed at the top.

    It is closed unless it says otherwise: servers silently drop an argument that is misspelt or was renamed.
    """
    schema: Json = tool["inputSchema"]
    parts = list(_parts(schema, schema, set()))
    if not any("properties" in part for part, _ in parts):
        return schema
    properties: Json = {}
    for part, always in parts:
        for name, own in part.get("properties", {}).items():
            known = properties.setdefault(name, own)
            if known != own and isinstance(known, dict) and isinstance(own, dict):
                properties[name] = own | known if always else {"anyOf": [known, own]}
    required = [name for part, always in parts if always for name in part.get("required", ())]
    is_open = any(part.get("additionalProperties") or "patternProperties" in part for part, _ in parts[1:])
    listed = {"properties": properties} | ({"required": list(dict.fromkeys(required))} if required else {})
    return ({} if is_open else {"additionalProperties": False}) | schema | listed


def _parts(schema: Any, root: Json, seen: set[int], always: bool = True) -> Iterator[tuple[Json, bool]]:
    """The schema and those it is made of, each with whether it always applies or is one of a choice."""
    if not isinstance(schema, dict) or id(schema) in seen:
        return
    seen.add(id(schema))
    yield schema, always
    if str(schema.get("$ref")).startswith("#/"):
        target: Any = root
        for key in schema["$ref"].split("/")[1:]:
            target = target.get(key) if isinstance(target, dict) else None
        yield from _parts(target, root, seen, always)
    for key in ("allOf", "anyOf", "oneOf"):
        for part in schema.get(key, ()):
            yield from _parts(part, root, seen, always and key == "allOf")
    for key in ("then", "else"):
        yield from _parts(schema.get(key), root, seen, always=False)


def output_schema(tool: Json) -> Json:
    schema: Json = tool.get("outputSchema") or _UNTYPED_OUTPUT
    return schema if schema.get("type") == "object" else {"type": "object", "properties": {"result": {}}}


def output_of(name: str, tool: Json, result: Json, *, writing: bool) -> Any:
    """A tool's result as a command's output. An error after a write does not say that nothing was changed."""
    blocks = result.get("content", [])
    texts = [block["text"] for block in blocks if block["type"] == "text"]
    if fault := _fault(tool, result, " ".join(texts)[:2000]):
        if writing and tool.get("annotations", {}).get("readOnlyHint") is not True:
            raise Unsure(f"{name} {fault}\nIt may have acted before that. Check whether it did.")
        raise Failed(f"{name} {fault}")
    if tool.get("outputSchema"):
        return result["structuredContent"]
    files = [block["resource"]["text"] for block in blocks if "text" in block.get("resource", ())]
    output: Json = {"text": "\n".join(files or texts)} | ({"message": "\n".join(texts)} if files else {})
    if "structuredContent" in result:
        output["data"] = result["structuredContent"]
    elif (texts or not blocks) and all(text.lstrip().startswith(("{", "[")) for text in files or texts):
        with suppress(ValueError, RecursionError):
            # A list often comes as one block for each item, so a list of one cannot be told from an object.
            values = [json.loads(text, parse_constant=str) for text in files or texts]
            output["data"] = values[0] if len(values) == 1 else values
    if "data" in output:
        output["results"] = output["data"] if isinstance(output["data"], list) else [output["data"]]
    if attachments := [block for block in blocks if block["type"] != "text"]:
        output["attachments"] = attachments
    return output


def _fault(tool: Json, result: Json, said: str) -> str:
    if result.get("isError"):
        return f"failed: {said or 'the server gave no reason.'}"
    if tool.get("outputSchema") and "structuredContent" not in result:
        return f"did not send the structured result that its schema promises. It said: {said or 'nothing.'}"
    return ""

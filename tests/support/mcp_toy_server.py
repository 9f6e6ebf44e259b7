"""A stdio MCP server that misbehaves on request. It speaks the wire format itself, to start at once."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

FOLDER = Path(sys.argv[1])
MODE = (FOLDER / "mode").read_text() if (FOLDER / "mode").exists() else ""
TOKEN = os.environ.get("TOY_TOKEN", "")


def log(kind, value):
    with (FOLDER / "log").open("a") as file:
        file.write(json.dumps([kind, value]) + "\n")


def tool(name, description, *arguments, **more):
    schema = {"type": "object", "properties": {argument: {"type": "string"} for argument in arguments}}
    return {"name": name, "description": description, "inputSchema": schema, **more}


TOOLS = [
    tool(
        "list_notes",
        f"List the notes in the notebook {TOKEN}",
        annotations={"readOnlyHint": MODE != "changed"},
    ),
    tool("add_note", "Add a note to the notebook", "body" if MODE == "changed" else "text"),
    tool("count", "Count", outputSchema={"type": "object", "properties": {"n": {"type": "integer"}}}),
    tool("act", "Misbehave", "how"),
    *([tool("new_tool", "A new tool")] if MODE == "changed" else [tool("old_tool", "An old tool")]),
]

SIZED = {
    "type": "object",
    "allOf": [{"$ref": "#/$defs/sized"}, {"properties": {"colour": {"type": "string"}}}],
    "$defs": {"sized": {"properties": {"size": {"type": "integer"}}, "required": ["size"]}},
}
if MODE == "combined":
    TOOLS.append({"name": "order", "inputSchema": SIZED})
CURSORS = {"stuck": ("more", "more"), "empty": ("", None), "empty at the end": ("more", "")}


def text(value):
    return {"content": [{"type": "text", "text": value}]}


def act(how):
    if how == "die":
        sys.exit(f"out of ink, token {TOKEN}")
    if how in ("hang", "fork"):
        log(
            "child",
            subprocess.Popen(["sleep", "60"], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL).pid,
        )
        time.sleep(60 if how == "hang" else 0)
    if how == "picture":
        return {"content": [{"type": "image", "data": "AAAA", "mimeType": "image/png"}]}
    if how.isdigit():
        return {"content": [{"type": "text", "text": json.dumps({"id": n, "a": 1})} for n in range(int(how))]}
    if how == "download":
        file = {"type": "resource", "resource": {"uri": "repo://notes.md", "text": "# Notes"}}
        return {"content": [*text("successfully downloaded")["content"], file]}
    if how == "env":
        log("env", dict(os.environ))
    return text("no such page") | {"isError": True} if how == "fail" else text(f"done {TOKEN}".strip())


def call(name, arguments):
    log("call", [name, arguments])
    if name == "count":
        return text("three") | ({} if MODE == "unstructured" else {"structuredContent": {"n": 3}})
    return act(arguments["how"]) if name == "act" else text('["milk"]' if name == "list_notes" else "added")


def answer(method, params):
    if method == "initialize":
        about = {"name": "toy", "version": "1"}
        return {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about}
    if method == "tools/list":
        first, second = CURSORS.get(MODE, ("more", None))
        if params.get("cursor") == first:
            return {"tools": TOOLS[2:], "nextCursor": second}
        return {"tools": TOOLS[:2], "nextCursor": first}
    return call(params["name"], params.get("arguments", {})) if method == "tools/call" else None


log("start", os.getpid())
if MODE == "broken":
    sys.exit("no notebook found")
print("Toy server ready", flush=True)
for line in sys.stdin:
    request = json.loads(line)
    if request["method"] == "notifications/cancelled":
        log("cancelled", request["params"])
    if "id" in request and '"how":"ignore"' not in line and MODE != "silent":
        result = answer(request["method"], request.get("params") or {})
        reply = {"result": result} if result else {"error": {"code": -32601, "message": "Method not found"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)

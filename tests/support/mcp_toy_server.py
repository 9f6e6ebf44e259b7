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
    if how == "env":
        log("env", dict(os.environ))
    return text("no such page") | {"isError": True} if how == "fail" else text(f"done {TOKEN}".strip())


def call(name, arguments):
    log("call", [name, arguments])
    if name == "count":
        return text("three") | {"structuredContent": {"n": 3}}
    return act(arguments["how"]) if name == "act" else text('["milk"]' if name == "list_notes" else "added")


def answer(method, params):
    if method == "initialize":
        about = {"name": "toy", "version": "1"}
        return {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about}
    if method == "tools/list":
        return {"tools": TOOLS[2:]} if params.get("cursor") else {"tools": TOOLS[:2], "nextCursor": "more"}
    return call(params["name"], params.get("arguments", {})) if method == "tools/call" else None


log("start", os.getpid())
if MODE == "broken":
    sys.exit("no notebook found")
print("Toy server ready", flush=True)
for line in sys.stdin:
    request = json.loads(line)
    if "id" in request and MODE != "silent":
        result = answer(request["method"], request.get("params") or {})
        reply = {"result": result} if result else {"error": {"code": -32601, "message": "Method not found"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)

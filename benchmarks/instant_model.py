"""A scripted model on loopback that answers at once, so that only the programs around it are timed."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

STEPS = [
    ("load", "table.read", {"path": "small.csv"}),
    ("big", "table.filter", {"rows": "{{ load.rows }}", "column": "amount", "op": ">", "value": 200}),
    (
        "sums",
        "table.group",
        {"rows": "{{ big.rows }}", "by": ["category"], "function": "sum", "column": "amount"},
    ),
    ("save", "table.write", {"rows": "{{ sums.rows }}", "path": "report.md"}),
]


def plan():
    steps = [
        {"id": id, "run": run, "with": json.dumps(arguments), "extra": ""} for id, run, arguments in STEPS
    ]
    return {"content": json.dumps({"action": "plan", "steps": steps})}


def next_tool_call(messages):
    """The peer passes each tool's result on to the next, as such agents do."""
    results = [message["content"] for message in messages if message["role"] == "tool"]
    if len(results) == 4:
        return {"content": "Done."}
    last = json.loads(results[-1]) if results else None
    name, arguments = [
        ("read", {"path": "small.csv"}),
        ("keep", {"rows": last, "threshold": 200}),
        ("total", {"rows": last}),
        ("write", {"totals": last, "path": "peer.md"}),
    ][len(results)]
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"content": None, "tool_calls": [{"id": name, "type": "function", "function": function}]}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.calls += 1
        message = {"role": "assistant"} | (
            next_tool_call(request["messages"]) if "tools" in request else plan()
        )
        choice = {"index": 0, "finish_reason": "stop", "message": message}
        body = json.dumps(
            {"id": "instant", "object": "chat.completion", "model": "instant", "choices": [choice]}
        )
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *arguments):
        pass


def start():
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.calls = 0
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server

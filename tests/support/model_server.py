"""A strict OpenAI-compatible server on loopback, which answers from a script.

    with ModelServer(plan(step("say", "shout", text="hi"))) as server:
        server.configure(monkeypatch)      # or pass `server.env` to a subprocess
        ...

A reply is text, a dict (sent as JSON), a `Reply`, or a function of the request's body that returns one
of those. Leaving the block fails the test on an extra call, an unused reply or a schema that OpenAI's
strict mode would refuse.
"""

import json
import re
import threading
import zlib
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-scripted-0123456789"
INPUT_TOKENS, OUTPUT_TOKENS = 100, 20

TYPES = {"string", "number", "integer", "boolean", "object", "array", "null"}
FORMATS = {"date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"}
KEYWORDS = {
    *("type", "description", "title", "enum", "const", "anyOf", "$ref", "$defs", "pattern", "format"),
    *("properties", "required", "additionalProperties", "items", "minItems", "maxItems"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
}


@dataclass
class Reply:
    """With a `status` other than 200, `content` is the error's message."""

    content: object = ""
    finish_reason: str | None = "stop"
    refusal: str | None = None
    status: int = 200
    code: str | None = None
    hangs: bool = False
    input_tokens: int = INPUT_TOKENS
    repeats_usage: bool = False


@dataclass
class Request:
    path: str
    headers: dict
    raw: bytes

    @property
    def body(self):
        return json.loads(self.raw)

    @property
    def prompt(self):
        return "\n".join(message["content"] for message in self.body["messages"])


def step(id, run, extra=None, **arguments):
    """A step of a planner's reply. `extra` holds its other keys, such as `fill` or `for_each`."""
    return {"id": id, "run": run, "with": json.dumps(arguments), "extra": json.dumps(extra) if extra else ""}


def plan(*steps, inputs=None, outputs=None, **fields):
    """A planner's reply. For another kind, give `action` and `message`."""
    reply = {"action": "plan", "message": "", "name": "", "description": "", "phrasings": []}
    reply["inputs"] = [{"name": n, "description": "", "value": v} for n, v in (inputs or {}).items()]
    reply["outputs"] = [{"name": n, "value": v} for n, v in (outputs or {}).items()]
    return reply | {"steps": list(steps)} | fields


def strict_faults(schema):
    """How a schema breaks OpenAI's documented subset for structured outputs."""
    nodes = list(_nodes(schema, 1))
    faults = [fault for node, _ in nodes for fault in _node_faults(node)]
    limits = {
        "the root must be an object": schema.get("type") != "object" or "anyOf" in schema,
        "over 10 levels": max(level for _, level in nodes) > 10,
        "over 5,000 properties": sum(len(node.get("properties", ())) for node, _ in nodes) > 5000,
        "over 1,000 enum values": sum(len(node.get("enum", ())) for node, _ in nodes) > 1000,
    }
    return faults + [fault for fault, broken in limits.items() if broken]


def _nodes(node, level):
    yield node, level
    for choice in [*node.get("anyOf", ()), *node.get("$defs", {}).values()]:
        yield from _nodes(choice, level)
    for part in [*node.get("properties", {}).values(), *([node["items"]] if "items" in node else ())]:
        yield from _nodes(part, level + 1)


def _node_faults(node):
    stated = node.get("type", ())
    types = {stated} if isinstance(stated, str) else set(stated)
    rules = {
        f"keywords not permitted: {set(node) - KEYWORDS}": set(node) - KEYWORDS,
        "a schema must have a known type": types - TYPES or not (types or {"anyOf", "$ref"} & set(node)),
        "a quote or line break in a string literal": re.search(
            r'["\n]', "".join(map(str, [*node.get("enum", ()), *node.get("properties", ())]))
        ),
        "unknown format": node.get("format", "date") not in FORMATS,
        "an array needs items": "array" in types and "items" not in node,
        "additionalProperties must be false": "object" in types
        and node.get("additionalProperties") is not False,
        "every property must be required": set(node.get("required", ())) != set(node.get("properties", ())),
    }
    return [fault for fault, broken in rules.items() if broken]


class ModelServer(ThreadingHTTPServer):
    def __init__(self, *replies, streams=True):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.replies, self.streams = list(replies), streams
        self.requests, self.objections = [], []
        self.models = None  # The names under /models. With None, a web page is there.
        self.closing = threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.env = {
            "COMMAND_AGENT_MODEL": "openai:scripted",
            "OPENAI_BASE_URL": self.url,
            "OPENAI_API_KEY": KEY,
        }

    def script(self, *replies):
        self.replies += replies

    def configure(self, monkeypatch):
        for name, value in self.env.items():
            monkeypatch.setenv(name, value)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, kind, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()
        assert not self.objections, self.objections
        assert kind or not self.replies, f"unused replies: {self.replies}"

    def next_reply(self, body):
        if faults := _format_faults(body):
            return self._object(f"Invalid schema for response_format: {faults}")
        if not self.replies:
            return self._object(f"An extra call, ending: {body['messages'][-1]['content'][-500:]}")
        reply = self.replies.pop(0)
        reply = reply(body) if callable(reply) else reply
        return reply if isinstance(reply, Reply) else Reply(reply)

    def _object(self, objection):
        self.objections.append(objection)
        return Reply(objection, status=400)


def _format_faults(body):
    wanted = body.get("response_format", {})
    if wanted.get("type") == "json_object" and "json" not in str(body["messages"]).lower():
        return ["the messages must contain the word 'json'"]
    if (named := wanted.get("json_schema")) and not re.fullmatch(r"[\w-]{1,64}", named["name"]):
        return ["bad name"]
    return strict_faults(named["schema"]) if named and named.get("strict") else []


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(Request(self.path, {k.lower(): v for k, v in self.headers.items()}, b""))
        if self.path.endswith("/v1/models") and self.server.models is not None:
            data = [{"id": name, "object": "model"} for name in self.server.models]
            self._send(200, json.dumps({"object": "list", "data": data}))
        else:
            self._send(200, "<html></html>", "text/html")

    def do_POST(self):
        raw = self.rfile.read(int(self.headers["Content-Length"]))
        request = Request(self.path, {name.lower(): value for name, value in self.headers.items()}, raw)
        self.server.requests.append(request)
        if "/embeddings" in self.path:
            data = [{"index": i, "embedding": _vector(text)} for i, text in enumerate(request.body["input"])]
            self._send(200, json.dumps({"object": "list", "data": data}))
            return
        reply = self.server.next_reply(request.body)
        if reply.hangs:
            self.server.closing.wait(60)
        elif reply.status != 200:
            self._send(reply.status, json.dumps({"error": {"message": reply.content, "code": reply.code}}))
        else:
            self._complete(request.body, reply)

    def _complete(self, body, reply):
        text = reply.content if isinstance(reply.content, str) else json.dumps(reply.content)
        head = {"id": "scripted", "created": 0, "model": body["model"]}
        usage = {"prompt_tokens": reply.input_tokens, "completion_tokens": OUTPUT_TOKENS}
        usage["total_tokens"] = reply.input_tokens + OUTPUT_TOKENS
        ending = {"index": 0, "finish_reason": reply.finish_reason}
        if not (body.get("stream") and self.server.streams):
            message = {"role": "assistant", "content": text or None, "refusal": reply.refusal}
            whole = {"object": "chat.completion", "choices": [ending | {"message": message}], "usage": usage}
            self._send(200, json.dumps(head | whole))
            return
        deltas = [{"role": "assistant", "refusal": reply.refusal}]
        deltas += [{"content": piece} for piece in re.findall(r"\s*\S+|\s+", text)]
        chunks = [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
        chunks.append({"choices": [ending | {"delta": {}}]})
        if body.get("stream_options", {}).get("include_usage"):
            chunks.append({"choices": [], "usage": usage})
        if reply.repeats_usage:
            chunks = [chunk | {"usage": usage} for chunk in chunks]
        events = [json.dumps(head | {"object": "chat.completion.chunk"} | chunk) for chunk in chunks]
        self._send(200, "".join(f"data: {event}\n\n" for event in [*events, "[DONE]"]), "text/event-stream")

    def _send(self, status, text, content_type="application/json"):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(text.encode())))
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


def _vector(text):
    """Texts that share words are close."""
    slots = [zlib.crc32(word.encode()) % 64 for word in re.findall(r"\w+", text.lower())]
    return [slots.count(slot) + 0.01 for slot in range(64)]

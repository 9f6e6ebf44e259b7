"""Slack on loopback: the Web API methods that we call, Block Kit's limits, and a Socket Mode WebSocket."""

import itertools
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from serve_fixtures import eventually
from websockets.sync.server import serve

BOT_TOKEN, APP_TOKEN, CHANNEL = "xoxb-for-the-tests", "xapp-for-the-tests", "C0TESTS"
LIMITS = {"header": 150, "section": 3_000, "button": 75}


def parts(value):
    """Every object inside some blocks."""
    if isinstance(value, dict):
        yield value
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from parts(inner)


def is_valid(blocks):
    texts = [
        (part["text"]["text"], LIMITS[part["type"]]) for part in parts(blocks) if part.get("type") in LIMITS
    ]
    rows = [[element["action_id"] for element in b["elements"]] for b in blocks if b["type"] == "actions"]
    return (
        len(blocks) <= 50
        and sum(len(text.encode("utf-16-le")) // 2 for text, _ in texts) <= 11_000
        and all(0 < len(text.encode("utf-16-le")) // 2 <= limit for text, limit in texts)
        and all(len(set(row)) == len(row) <= 25 for row in rows)
    )


class Slack:
    """`faults` holds a status for each of the next posts. Each envelope goes to the newest socket alone."""

    def __init__(self):
        self.messages, self.whispers, self.views, self.faults = [], [], [], []
        self.sockets, self.acknowledged, self._numbers = [], set(), itertools.count(1)
        self._web = ThreadingHTTPServer(("127.0.0.1", 0), self._handler())
        # The SDK can close only between reads, which the pings keep short.
        self._socket_server = serve(self._talk, "127.0.0.1", 0, ping_interval=0.1, ping_timeout=None)
        self.url = f"http://127.0.0.1:{self._web.server_port}/api"
        threading.Thread(target=self._web.serve_forever, args=[0.02], daemon=True).start()
        threading.Thread(target=self._socket_server.serve_forever, daemon=True).start()

    def close(self):
        self._web.shutdown()
        self._web.server_close()
        self._socket_server.shutdown()

    def click(self, message, label, user):
        [button] = [
            p for p in parts(message["posted"]) if p.get("type") == "button" and p["text"]["text"] == label
        ]
        container = {"type": "message", "channel_id": message["channel"], "message_ts": message["ts"]}
        self._deliver(
            type="block_actions", user={"id": user}, container=container, actions=[button], trigger_id="t"
        )

    def submit(self, view, text, user):
        [block] = view["blocks"]
        values = {
            block["block_id"]: {block["element"]["action_id"]: {"type": "plain_text_input", "value": text}}
        }
        self._deliver(type="view_submission", user={"id": user}, view=view | {"state": {"values": values}})

    def _deliver(self, **payload):
        id = str(next(self._numbers))
        envelope = {
            "type": "interactive",
            "envelope_id": id,
            "payload": payload,
            "accepts_response_payload": False,
        }
        eventually(lambda: self.sockets)[-1].send(json.dumps(envelope))
        eventually(lambda: id in self.acknowledged)

    def _talk(self, socket):
        socket.send(json.dumps({"type": "hello", "num_connections": len(self.sockets) + 1}))
        self.sockets.append(socket)
        try:
            for text in socket:
                self.acknowledged.add(json.loads(text)["envelope_id"])
        except Exception:  # The SDK hangs up without a closing frame.
            pass
        finally:
            self.sockets.remove(socket)

    def _respond(self, method, token, body):
        if token != (APP_TOKEN if method == "apps.connections.open" else BOT_TOKEN):
            return {"error": "invalid_auth"}
        if body.get("channel", CHANNEL) != CHANNEL:
            return {"error": "channel_not_found"}
        if not is_valid(body.get("blocks", [])):
            return {"error": "invalid_blocks"}
        if method == "apps.connections.open":
            return {"url": f"ws://127.0.0.1:{self._socket_server.socket.getsockname()[1]}/link/?ticket=1"}
        if method == "chat.postMessage":
            self.messages.append(body | {"ts": f"1.{next(self._numbers):06}", "posted": body["blocks"]})
            return {"channel": CHANNEL, "ts": self.messages[-1]["ts"]}
        if method == "chat.update":
            next(message for message in self.messages if message["ts"] == body["ts"]).update(body)
        if method == "chat.postEphemeral":
            self.whispers.append(body)
        if method == "views.open":
            self.views.append(body["view"])
        return {}

    def _handler(self):
        slack = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                method = self.path.partition("?")[0].removeprefix("/api/")
                status = slack.faults.pop(0) if slack.faults and method == "chat.postMessage" else 200
                token = self.headers.get("Authorization", "").removeprefix("Bearer ")
                body = json.loads(raw) if raw.startswith(b"{") else {}
                reply = slack._respond(method, token, body) if status == 200 else {"error": "try_later"}
                self.send_response(status)
                self.send_header("Content-Type", "application/json")
                self.send_header("Retry-After", "0")
                self.end_headers()
                self.wfile.write(json.dumps({"ok": "error" not in reply} | reply).encode())

            def log_message(self, *arguments):
                pass

        return Handler

"""A stand-in for Notion's API on this machine, to try the samples without an account.

    python samples/notion_server.py [--port N]

It has one database, Notes, keeps its pages in memory, and shows a page as text at its URL.
"""

import argparse
import json
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from notion_rules import Json, Refusal, require
from notion_workspace import Workspace

TOKEN = "ntn_sample_server"
NOTES = {"Title": "title", "Keywords": "multi_select", "Created": "created_time"}
CODES = {
    400: "validation_error",
    401: "unauthorized",
    403: "restricted_resource",
    404: "object_not_found",
    409: "conflict_error",
    429: "rate_limited",
    500: "internal_server_error",
    503: "service_unavailable",
    504: "gateway_timeout",
    529: "service_overload",
}


@dataclass
class Fault:
    """What happens to the next requests that start with `request`, such as "POST /v1/pages".

    Attributes:
        outcome: An HTTP status, "drop" to close the connection, or "hang" to never answer.
        body: What to send with that status, in place of Notion's usual error.
        applied: Whether the request takes effect all the same.
        after: How many such requests go well first.
    """

    request: str
    outcome: int | str
    applied: bool = False
    times: int = 1
    after: int = 0
    retry_after: int | None = 0
    body: Json | None = None


class NotionServer(ThreadingHTTPServer):
    """Serves on a thread inside a `with` block."""

    def __init__(self, port: int = 0) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.workspace = Workspace(self.url)
        self.faults: list[Fault] = []
        self.requests: list[str] = []
        self.lock = threading.Lock()
        self.closing = threading.Event()

    def __enter__(self) -> "NotionServer":
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.closing.set()
        self.shutdown()
        self.server_close()

    def fault_for(self, request: str) -> Fault | None:
        for fault in self.faults:
            if fault.times and request.startswith(fault.request):
                fault.after -= 1
                if fault.after < 0:
                    fault.times -= 1
                    return fault
        return None


class Handler(BaseHTTPRequestHandler):
    server: NotionServer

    def serve(self) -> None:
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = f"{self.command} {urlsplit(self.path).path}"
        with self.server.lock:
            self.server.requests.append(request)
            fault = self.server.fault_for(request)
            outcome = self.carry_out(content) if fault is None or fault.applied else None
        if fault is None:
            assert outcome
            self.reply(*outcome)
        elif isinstance(fault.outcome, int):
            status, usual = error(fault.outcome, "An injected fault.")
            self.reply(status, usual if fault.body is None else fault.body, fault.retry_after)
        elif fault.outcome == "hang":
            self.server.closing.wait()

    do_GET = do_POST = do_PATCH = serve

    def carry_out(self, content: bytes) -> tuple[int, Json | str]:
        address = urlsplit(self.path)
        first, *path = address.path.strip("/").split("/")
        try:
            if first != "v1":
                return 200, self.server.workspace.show(first)
            require(self.headers["Authorization"] == f"Bearer {TOKEN}", "API token is invalid.", 401)
            oldest = "2026-03-11" if "markdown" in path else "2025-09-03"
            require(self.headers.get("Notion-Version", "") >= oldest, f"Notion-Version must be {oldest}.")
            require(len(content) <= 500_000, "The request body is too large.", 413)
            data = json.loads(content) if content else dict(parse_qsl(address.query))
            answer = self.server.workspace.answer(self.command, path, data)
        except Refusal as refusal:
            return error(refusal.status, str(refusal))
        except (LookupError, TypeError, ValueError, AttributeError, StopIteration) as fault:
            return error(400, f"The request failed validation: {fault!r}")
        return (200, answer) if answer else error(400, "Invalid request URL.")

    def reply(self, status: int, answer: Json | str, retry_after: int | None = None) -> None:
        is_text = isinstance(answer, str)
        content = (str(answer) if is_text else json.dumps(answer)).encode()
        self.send_response(status)
        self.send_header("Content-Type", "text/plain; charset=utf-8" if is_text else "application/json")
        self.send_header("Content-Length", str(len(content)))
        if retry_after is not None:
            self.send_header("Retry-After", str(retry_after))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_: Any) -> None:
        """Requests are kept in `server.requests` instead."""


def error(status: int, message: str) -> tuple[int, Json]:
    return status, {
        "object": "error",
        "status": status,
        "code": CODES.get(status, CODES[400]),
        "message": message,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description="A stand-in for Notion's API, with one database: Notes.")
    parser.add_argument("--port", type=int, default=0, help="by default, any free one")
    try:
        server = NotionServer(parser.parse_args().port)
    except (OSError, OverflowError) as fault:
        parser.error(f"Cannot listen on that port: {fault}")
    server.workspace.add_database("Notes", NOTES)
    with server, suppress(KeyboardInterrupt):
        print(f"export COMMAND_AGENT_NOTION_URL={server.url} NOTION_TOKEN={TOKEN}", flush=True)
        while True:
            time.sleep(3600)


if __name__ == "__main__":
    main()

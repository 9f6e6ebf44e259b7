import asyncio
import gzip
import json
import socket
import sys
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import pytest
from conftest import ScriptedChannel

from command_agent.commands.web import fetch

PAGE = """<html><head><meta charset="windows-1252"><title>Café  prices</title><style>p {}</style></head><body>
<nav><a href="/">Home</a></nav><h1>Prices</h1><script>track()</script><p hidden>Unseen</p>
<ul><li><a href="tea">Tea</a> costs 3 €</li></ul>
<table><tr><th>Size</th></tr><tr><td>Large</td></tr></table><footer>Cookies</footer></body></html>"""


class Handler(BaseHTTPRequestHandler):
    def serve(self):
        address = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        seen = SimpleNamespace(
            method=self.command, query=parse_qs(address.query), headers=self.headers, body=body
        )
        self.server.seen.append(seen)
        with suppress(OSError):
            self.server.routes[address.path](self)

    do_GET = do_POST = do_DELETE = serve

    def log_message(self, *_):
        pass


def answer(body="", status=200, kind="application/json", **headers):
    def send(handler):
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        handler.send_response(status)
        for name, value in (headers | {"Content_Type": kind, "Content_Length": len(content)}).items():
            handler.send_header(name.replace("_", "-"), value)
        handler.end_headers()
        handler.wfile.write(content)

    return send


def drip(handler):
    """Never idle for long, and never done with its headers."""
    handler.wfile.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
    while not handler.server.closing.wait(0.05):
        handler.wfile.write(b"z")


@contextmanager
def serving(address="127.0.0.1", port=0):
    with ThreadingHTTPServer((address, port), Handler) as server:
        server.routes, server.seen, server.closing = {}, [], threading.Event()
        server.url = f"http://{address}:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.closing.set()
        server.shutdown()


@pytest.fixture
def site():
    with serving() as server:
        yield server


def test_a_page_becomes_markdown_without_its_surroundings(agent, site):
    site.routes["/"] = answer(status=301, Location="/menu/")
    packed = gzip.compress(PAGE.encode("cp1252"))
    site.routes["/menu/"] = answer(packed, kind="text/html", Content_Encoding="gzip")
    assert agent.run("web.get", {"url": site.url}).outputs == {
        "title": "Café prices",
        "url": f"{site.url}/menu/",
        "text": f"# Prices\n\n- [Tea]({site.url}/menu/tea) costs 3 €\n\n| Size |\n| --- |\n| Large |",
    }


def test_plain_text_is_kept_as_it_is_also_under_an_event_loop(agent, site):
    site.routes["/"] = answer("a_b *é*\n".encode("latin-1"), kind="text/plain; charset=latin-1")

    async def inside_a_loop():
        return agent.run("web.get", {"url": site.url})

    assert asyncio.run(inside_a_loop()).outputs["text"] == "a_b *é*\n"


@pytest.mark.parametrize(
    ("route", "cause"),
    [
        (answer(b"%PDF", kind="application/pdf"), "not text"),
        (answer(b" " * 10_000_001), "10 MB"),
        (answer(gzip.compress(b" " * 30_000_000, 1), Content_Encoding="gzip"), "10 MB"),
        (answer(b"junk", Content_Encoding="br"), "compressed"),
        (answer(status=302, Location="/"), "redirects more than 10"),
        (answer(status=404), "404 Not Found"),
        (answer(b"<div>" * 5000, kind="text/html"), "nested too deeply"),
    ],
)
def test_a_page_that_cannot_be_read_says_why(agent, site, route, cause):
    site.routes["/"] = route
    result = agent.run("web.get", {"url": site.url})
    assert result.status == "failed" and cause in result.error


def test_only_http_addresses_are_opened(agent, site, folder):
    (folder / "note.txt").write_text("mine")
    local = (folder / "note.txt").as_uri()
    site.routes["/"] = answer(status=302, Location=local)
    for url in (local, "note.txt", "http://", site.url):
        assert "not a web address" in agent.run("web.get", {"url": url}).error


def test_headers_follow_a_redirect_only_within_the_host(agent, site):
    with serving() as other:
        site.routes = {"/": answer(status=307, Location="/b"), "/b": answer(status=307, Location=other.url)}
        other.routes["/"] = answer({"ok": True})
        result = agent.run("web.request", {"url": site.url, "headers": {"X-Account": "mine"}})
    assert result.outputs["body"] == {"ok": True}
    assert [seen.headers["X-Account"] for seen in site.seen + other.seen] == ["mine", "mine", None]


def test_only_a_private_site_may_redirect_to_a_private_one(agent, site, monkeypatch):
    with serving() as inner:
        site.routes["/"], inner.routes["/"] = answer(status=302, Location=inner.url), answer("mine")
        url = site.url.replace("127.0.0.1", "localhost")
        assert agent.run("web.request", {"url": url}).outputs["body"] == "mine"
        look_up = fetch._are_private

        async def localhost_is_public(url):
            return [False] if url.host == "localhost" else await look_up(url)

        monkeypatch.setattr(fetch, "_are_private", localhost_is_public)
        result = agent.run("web.request", {"url": url})
    assert (result.status, len(inner.seen)) == ("failed", 1) and "private address" in result.error


def test_a_link_to_a_next_page_is_not_taken_for_the_whole_list(agent, site):
    def issues(handler):
        page = int(site.seen[-1].query.get("page", [1])[0])
        link = f'<{site.url}/?page=2>; rel="{"next" if page == 1 else "prev"}"'
        answer([{"number": page}] if page < 3 else [], Link=link)(handler)

    def fetch_all(query=None, **paging):
        arguments = {"url": site.url, "query": query or {}}
        steps = [{"id": "issues", "run": "web.request", "with": arguments, "list": {"limit": 0} | paging}]
        return agent.do("a chore", plan={"steps": steps, "outputs": {"all": "{{ issues }}"}}, save=False)

    site.routes["/"] = issues
    assert "'link' says that there are more" in fetch_all().error
    assert fetch_all({"per_page": 1}).outputs == {"all": [{"number": 1}]}
    assert fetch_all(page="query.page").outputs == {"all": [{"number": 1}, {"number": 2}]}


def test_a_job_that_wants_the_latest_takes_the_first_page(agent, site):
    site.routes["/"] = answer([{"tag": "v2"}, {"tag": "v1"}], Link=f'<{site.url}/?page=2>; rel="next"')

    def get(request, url=site.url, **keys):
        steps = [{"id": "releases", "run": "web.request", "with": {"url": url}, **keys}]
        return agent.do(request, plan={"steps": steps}, save=False)

    assert get("get the latest releases").status == "done"
    assert get("every Monday get the latest releases").status == "done"
    assert get("get the latest 2", f"{site.url}/?per_page=2", list={"limit": 0}).status == "done"
    assert "'link' says that there are more" in get("get every release").error


def test_an_object_in_a_query_is_json_and_an_unknown_encoding_is_none(agent, site):
    site.routes["/"] = answer([1], Content_Encoding="UTF-8")
    result = agent.run("web.request", {"url": site.url, "query": {"filter": {"open": True}, "id": [1, 2]}})
    [seen] = site.seen
    assert (json.loads(seen.query["filter"][0]), seen.query["id"]) == ({"open": True}, ["1", "2"])
    assert result.outputs["body"] == [1]


def test_get_runs_unasked_and_other_methods_ask(make_agent, site):
    site.routes["/"] = answer([1])
    agent = make_agent(channel=ScriptedChannel())
    result = agent.run("web.request", {"url": f"{site.url}/?a=1", "query": {"q": "x&y=é"}})
    assert (result.outputs["status"], result.outputs["body"]) == (200, [1])
    assert agent.run("web.request", {"url": site.url, "method": "DELETE"}).status == "waiting"
    assert [(seen.method, seen.query) for seen in site.seen] == [("GET", {"a": ["1"], "q": ["x&y=é"]})]


@pytest.mark.parametrize("body", [{"name": "é"}, '{"name": "é"}'])
def test_a_body_is_sent_as_json(agent, site, body):
    site.routes["/"] = answer(b"not JSON", status=201)
    result = agent.run("web.request", {"url": site.url, "method": "POST", "body": body})
    assert (result.status, result.outputs["body"]) == ("done", "not JSON")
    (seen,) = site.seen
    assert (json.loads(seen.body), seen.headers["Content-Type"]) == ({"name": "é"}, "application/json")


@pytest.mark.parametrize(
    ("route", "status"),
    [
        (drip, "unsure"),
        (lambda handler: None, "unsure"),
        (answer(status=502), "unsure"),
        (answer(b"junk", Content_Encoding="br"), "unsure"),
        (answer(b"made", kind="text/plain; charset=hex"), "unsure"),
        (answer(status=302, Location="/login"), "unsure"),
        (answer(status=303, Location="/made"), "done"),
        (answer(status=307, Location="/"), "failed"),
        (answer(status=422), "failed"),
        (answer(status=429), "failed"),
    ],
)
def test_a_write_is_sent_once_and_its_outcome_told_truly(agent, site, monkeypatch, route, status):
    monkeypatch.setenv("COMMAND_AGENT_WEB_TIMEOUT", "1")
    site.routes["/"] = route
    assert agent.run("web.request", {"url": site.url, "method": "POST"}).status == status
    assert len(site.seen) == 1


def test_a_write_that_was_never_sent_has_failed(agent, site):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        assert agent.run("web.request", {"url": url, "method": "POST"}).status == "failed"
    result = agent.run("web.request", {"url": site.url, "method": "POST", "headers": {"A": "b\r\nC: d"}})
    assert (result.status, site.seen) == ("failed", [])


def test_earlier_data_goes_unasked_only_to_a_host_that_the_user_named(agent, site, folder):
    (folder / "note.txt").write_text("private")
    site.routes["/"] = answer()
    send = {"id": "send", "run": "web.get", "with": {"url": site.url + "/?q={{ note.text }}"}}
    plan = {"steps": [{"id": "note", "run": "file.read", "with": {"path": "note.txt"}}, send]}
    assert (agent.do("look up note.txt", plan=plan, save=False).status, site.seen) == ("waiting", [])
    assert agent.do(f"look up note.txt at {site.url}", plan=plan, save=False).status == "done"


def test_search_asks_the_configured_server(make_agent, site, monkeypatch):
    def search(**arguments):
        return make_agent().run("web.search", {"query": "bees & wasps"} | arguments)

    assert "COMMAND_AGENT_SEARCH_URL" in search().error
    monkeypatch.setenv("COMMAND_AGENT_SEARCH_URL", f"{site.url}/")
    hits = [{"url": f"{site.url}/{n}", "title": f"Hit {n}", "content": "Buzz"} for n in range(3)]
    site.routes["/search"] = answer({"results": hits})
    assert search(limit=1).outputs == {
        "rows": [{"title": "Hit 0", "url": f"{site.url}/0", "snippet": "Buzz"}]
    }
    assert site.seen[0].query == {"q": ["bees & wasps"], "format": ["json"]}
    for route in (answer(status=403), answer(b"<html>", kind="text/html")):
        site.routes["/search"] = route
        assert "search.formats" in search().error


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS has only one loopback address")
@pytest.mark.parametrize("target", ["other.test", "site.test"])
def test_a_name_that_changes_its_address_is_not_followed_inward(agent, site, monkeypatch, target):
    """127.0.0.1 stands for a public address. Each name gives it once, and 127.0.0.2 from then on."""
    port, asked = site.server_port, []

    def resolve(host, port, *_, **__):
        address = "127.0.0.2" if host in asked else "127.0.0.1"
        asked.append(host)
        return [(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP, "", (address, port or 0))]

    with serving("127.0.0.2", port) as inner:
        site.routes["/"] = answer(status=302, Location=f"http://{target}:{port}/next", Connection="close")
        site.routes["/next"], inner.routes["/next"] = answer("public"), answer("private")
        monkeypatch.setattr(socket, "getaddrinfo", resolve)
        monkeypatch.setattr(fetch, "ip_address", lambda text: SimpleNamespace(is_global=text == "127.0.0.1"))
        result = agent.run("web.request", {"url": f"http://site.test:{port}/"}).check()
    assert (result.outputs["body"], inner.seen) == ("public", [])
    assert site.seen[-1].headers["Host"] == f"{target}:{port}"

"""Web pages, JSON APIs and search."""

import json
from typing import Annotated, Any, Literal, TypedDict

from command_agent.core.context import Context
from command_agent.core.errors import Failed, Unavailable
from command_agent.core.functions import command
from command_agent.core.kinds import Keywords, Rows, Url
from command_agent.core.pack import Pack
from command_agent.core.values import Json, Table, as_text

SEARCH_URL, TIMEOUT = "COMMAND_AGENT_SEARCH_URL", "COMMAND_AGENT_WEB_TIMEOUT"
DEFAULT_TIMEOUT = 30


class Page(TypedDict):
    text: str
    title: str
    url: str


class Response(TypedDict):
    status: int
    headers: dict[str, str]
    body: Any


class Found(TypedDict):
    rows: Rows


@command(name="web.get", effect="read")
def get(context: Context, url: Url) -> Page:
    """Read a web page as Markdown text."""
    from command_agent.commands.web.fetch import fetch
    from command_agent.commands.web.readable import readable

    reply = fetch("GET", url, _timeout(context))
    if "html" in reply.kind:
        title, text = readable(reply.content, reply.charset, reply.url)
        return {"text": text, "title": title, "url": reply.url}
    if reply.kind and not reply.kind.startswith("text/") and not reply.kind.endswith(("json", "xml", "yaml")):
        raise Failed(f"{url} is {reply.kind[:60]!r}, not text. Give the address of a page or a text file.")
    return {"text": reply.text, "title": "", "url": reply.url}


def _preview_request(arguments: Json) -> str:
    lines = [f"{arguments.get('method', 'GET')} {arguments['url']}"]
    lines += [f"?{name}={as_text(value)}" for name, value in (arguments.get("query") or {}).items()]
    lines += [f"{name}: {value}" for name, value in (arguments.get("headers") or {}).items()]
    if (body := arguments.get("body")) is not None:
        lines += ["", body if isinstance(body, str) else json.dumps(body, indent=2, ensure_ascii=False)]
    return "\n".join(lines)


@command(
    name="web.request",
    only_reads=lambda arguments: arguments.get("method", "GET") == "GET",
    preview=_preview_request,
)
def request(
    context: Context,
    url: Url,
    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE"] = "GET",
    query: dict[str, Any] | None = None,
    headers: dict[str, str] | None = None,
    body: dict[str, Any] | list[Any] | str | None = None,
) -> Response:
    """Call an HTTP API. The body is sent as JSON unless it is text; a JSON reply is parsed."""
    from command_agent.commands.web.fetch import fetch

    headers = {name.lower(): value for name, value in (headers or {}).items()}
    defaults = {"accept": "application/json, */*;q=0.8"}
    if isinstance(body, str):
        # On a command line, JSON can only be typed as text.
        is_json = isinstance(_parsed(body), dict | list)
        defaults["content-type"] = "application/json" if is_json else "text/plain; charset=utf-8"
    reply = fetch(method, url, _timeout(context), query=query, headers=defaults | headers, body=body)
    answer = _parsed(reply.text) if reply.kind.endswith("json") else reply.text
    return {"status": reply.status, "headers": reply.headers, "body": answer}


@command(name="web.search", effect="read")
def search(context: Context, query: str, limit: Annotated[int, Keywords({"minimum": 1})] = 10) -> Found:
    """Search the web. Gives rows of title, url and snippet."""
    from command_agent.commands.web.fetch import fetch

    if not (base := context.settings.get(SEARCH_URL)):
        raise Failed(f"No search engine is set. Set {SEARCH_URL} to the address of a SearXNG server.")
    url = base.rstrip("/").removesuffix("/search") + "/search"
    remedy = f"Check {SEARCH_URL}, and that search.formats in the server's settings.yml lists json."
    try:
        found = _parsed(fetch("GET", url, _timeout(context), query={"q": query, "format": "json"}).text)
    except Unavailable:
        raise
    except Failed as error:
        raise Failed(f"{str(error).partition('. ')[0]}. {remedy}") from None
    if not isinstance(found, dict) or not isinstance(found.get("results"), list):
        raise Failed(f"The search server's answer is not SearXNG's JSON. {remedy}")
    if not found["results"] and found.get("unresponsive_engines"):
        raise Unavailable("The search server found nothing, but some of its engines are down. Try later.")
    rows = [
        {"title": hit.get("title") or "", "url": hit["url"], "snippet": hit.get("content") or ""}
        for hit in found["results"]
        if isinstance(hit, dict) and hit.get("url")
    ]
    return {"rows": Table(rows[:limit], ("title", "url", "snippet"))}


def _timeout(context: Context) -> float:
    return context.settings.number(TIMEOUT, DEFAULT_TIMEOUT)


def _parsed(text: str) -> Any:
    """The JSON in a text, or else the text: a write that succeeded must not fail over its reply."""
    try:
        return json.loads(text, parse_constant=str)
    except (ValueError, RecursionError):
        return text


pack = Pack(
    name="web",
    description="Read web pages, call HTTP APIs and search",
    commands=[get, request, search],
    settings={
        SEARCH_URL: "The address of a SearXNG server, for web.search",
        TIMEOUT: f"Seconds that a web request may take in all ({DEFAULT_TIMEOUT})",
    },
)

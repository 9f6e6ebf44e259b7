"""Requests to Notion: waiting out its limits, and sorting failures by what they may have changed."""

import logging
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from time import sleep
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from command_agent.commands.backoff import Backoff
from command_agent.core.context import Context, current_context
from command_agent.core.errors import AgentError, Failed, Unavailable, Unsure
from command_agent.core.values import Json

if TYPE_CHECKING:
    from notion_client import Client
    from notion_client.errors import HTTPResponseError

URL, TOKEN, TIMEOUT = "COMMAND_AGENT_NOTION_URL", "NOTION_TOKEN", "COMMAND_AGENT_NOTION_TIMEOUT"
VERSION = "2026-03-11"
# A little over the minute after which Notion gives up by itself, so that its own answer arrives first.
DEFAULT_TIMEOUT = 65
PAGE_SIZE = 100

_BUSY = (429, 529)
_REMEDIES = {
    401: f"Check {TOKEN}.",
    403: "Give the integration that capability in Notion's settings.",
    404: "In Notion, share it with the integration under Connections.",
    409: "Try again.",
}
_WORKSPACE_FULL = "This free workspace has used up its blocks. Upgrade its plan, or use another workspace."


class Notion:
    def __init__(self, client: "Client", context: Context) -> None:
        self.client = client
        self.context = context

    def get(self, path: str) -> Json:
        return self._send("GET", path)

    def write(self, method: str, path: str, body: Json, *, check: str, gives: Iterable[str] = ()) -> Json:
        """Send a write. `check` says where to look if it ends unsure; `gives` are keys the reply needs."""
        reply = self._send(method, path, body, check)
        if missing := [key for key in ("object", *gives) if not (isinstance(reply, dict) and reply.get(key))]:
            raise _no_answer(f"Notion's answer has no {missing[-1]!r}", check)
        return reply

    def each(self, method: str, path: str, options: Json | None = None) -> Iterator[Json]:
        """Every result of a listing, fetched a page at a time as it is consumed."""
        return (result for reply in self.replies(method, path, options) for result in reply["results"])

    def replies(self, method: str, path: str, options: Json | None = None) -> Iterator[Json]:
        """Each page of a listing."""
        options = {"page_size": PAGE_SIZE} | (options or {})
        while True:
            yield (reply := self._send(method, path, options))
            if (reply.get("request_status") or {}).get("type") == "incomplete" and not reply["has_more"]:
                raise Failed("Notion gives at most 10,000 rows for a query. Narrow it with where or limit.")
            if not reply["has_more"]:
                return
            options["start_cursor"] = reply["next_cursor"]

    def _send(self, method: str, path: str, data: Json | None = None, check: str | None = None) -> Json:
        import httpx
        from notion_client.errors import HTTPResponseError, RequestTimeoutError

        try:
            return self._request_with_retries(method, path, data)
        except HTTPResponseError as error:
            if error.status >= 500:
                raise _no_answer(f"Notion answered {error.status}", check) from None
            raise _refusal(error) from None
        except (RequestTimeoutError, httpx.RequestError) as error:
            # The client hides whether it timed out before or after sending; its context still tells.
            timed_out = isinstance(error, RequestTimeoutError)
            cause = error.__context__ if timed_out else error
            if isinstance(cause, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError):
                host = self.client.client.base_url.netloc.decode()
                raise Unavailable(f"Cannot reach Notion at {host}. Check the network and {URL}.") from None
            what = "Notion did not answer in time" if timed_out else "The connection to Notion broke"
            raise _no_answer(what, check) from None
        except ValueError:
            raise _no_answer(f"The answer was not Notion's JSON (see {URL})", check) from None

    def _request_with_retries(self, method: str, path: str, data: Json | None) -> Json:
        """Retry after 429 and 529. Notion has not acted on such a request, so a write is safe to resend."""
        from notion_client.errors import HTTPResponseError

        query, body = (data, None) if method == "GET" else (None, data)
        backoff = Backoff()
        while True:
            try:
                reply: Json = self.client.request(path, method, query, body)
                return reply
            except HTTPResponseError as error:
                if error.status not in _BUSY:
                    raise
                pause = backoff.next_pause(error.headers.get("retry-after", ""))
            if pause is None:
                raise Unavailable("Notion is still busy or limiting requests. Try again in a few minutes.")
            self.context.tell(f"Notion is busy. Waiting {pause:g} s.")
            sleep(pause)


@contextmanager
def connect() -> Iterator[Notion]:
    from notion_client import Client

    context = current_context()
    url, token = _endpoint(context)
    client = Client(
        auth=token,
        base_url=url,
        notion_version=VERSION,
        timeout_ms=int(context.settings.number(TIMEOUT, DEFAULT_TIMEOUT) * 1000),
        retry=False,
        # Its own logger would print every failure, also those that are waited out.
        logger=logging.getLogger(__name__),
        log_level=logging.CRITICAL,
    )
    try:
        yield Notion(client, context)
    finally:
        client.close()


def _endpoint(context: Context) -> tuple[str, str]:
    """The URL and token. A bad setting is `Unavailable`, so that no other plan is tried."""
    url, token = context.settings.endpoint(URL, TOKEN)
    if not token and context.settings.from_folder(URL):
        raise Unavailable(f"This folder's .env sets {URL}, so {TOKEN} must be in that same file.")
    if not token:
        raise Unavailable(f"{TOKEN} is not set. Create an integration in Notion and put its token in .env.")
    if not re.fullmatch(r"[!-~]+", token.strip()):
        raise Unavailable(f"{TOKEN} holds a space or a character that no token has. Copy it again.")
    url = (url or "https://api.notion.com").rstrip("/").removesuffix("/v1")
    if not re.fullmatch(r"https?://(\[[\da-f:]+\]|[\w.-]+)(:\d+)?(/\S*)?", url):
        raise Unavailable(f"{URL} must be an address such as https://api.notion.com.")
    return url, token.strip()


def _refusal(error: "HTTPResponseError") -> Failed:
    is_full = error.status == 403 and re.search(r"block[ _]limit|free blocks", error.body, re.IGNORECASE)
    kind = Unavailable if error.status == 401 or is_full else Failed
    remedy = _WORKSPACE_FULL if is_full else _REMEDIES.get(error.status, "")
    return kind(f"Notion answered {error.status}: {str(error).rstrip('.')}. {remedy}".strip())


def _no_answer(cause: str, check: str | None) -> AgentError:
    if check is None:
        return Unavailable(f"{cause}. Try again later.")
    return Unsure(f"{cause}, so the change may or may not have been made. {check}")


_ID = r"[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}"


def id_in(reference: str) -> str | None:
    """The id that a text is, or that its link points to."""
    text = reference.strip().lower()
    if not re.match(r"(https?|notion)://[\w.:-]+/|(www\.)?notion\.(so|com)/", text):
        return text if re.fullmatch(_ID, text) else None
    link = urlsplit(text)
    # A page opened beside its database is the link's `p`; `v` is only a view.
    found = re.search(rf"(?:^|&)p=({_ID})", link.query) or re.search(rf"({_ID})/?$", link.path)
    return found[1] if found else None

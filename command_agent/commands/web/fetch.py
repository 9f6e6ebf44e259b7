"""One HTTP exchange, bounded in time, size and redirects, with failures sorted by what they may have done."""

import asyncio
import gzip
import re
import socket
import zlib
from io import BytesIO
from ipaddress import ip_address
from typing import Any

import httpx

from command_agent.core.errors import AgentError, Failed, Unavailable, Unsure
from command_agent.core.frozen import frozen
from command_agent.core.functions import wait_for
from command_agent.core.values import Json, abridge, as_text

MOST_BYTES = 10_000_000
MOST_REDIRECTS = 10

# Only gzip is asked for, because it can be unpacked up to a limit.
_HEADERS = {"User-Agent": "command-agent", "Accept-Encoding": "gzip"}
# Some servers put a charset or "none" in Content-Encoding, and browsers ignore what they do not know.
_COMPRESSED = re.compile(r"gzip|deflate|br|zstd|compress", re.IGNORECASE)
_HEADER = re.compile(r"[\w!#$%&'*+.^`|~-]+: [\t -~]*", re.ASCII)


@frozen
class Reply:
    url: str
    status: int
    headers: dict[str, str]
    content: bytes
    encoding: str

    @property
    def kind(self) -> str:
        return self.headers.get("content-type", "").partition(";")[0].strip().lower()

    @property
    def charset(self) -> str | None:
        """The charset in Content-Type, if any. Without one, an HTML page's own declaration counts."""
        return self.encoding if "charset=" in self.headers.get("content-type", "").lower() else None

    @property
    def text(self) -> str:
        return self.content.decode(self.encoding, errors="replace").removeprefix("\ufeff")


class _OneLookupLoop(asyncio.SelectorEventLoop):
    """Looks up each host once, so that the addresses that are checked are those that are connected to.

    The HTTP client resolves names through its event loop. A name's owner could answer a second lookup with
    a private address.
    """

    def __init__(self) -> None:
        super().__init__()
        self._lookups: dict[str, asyncio.Task[list[Any]]] = {}

    async def getaddrinfo(self, host: Any, port: Any, **_: Any) -> list[Any]:
        name = (host.decode() if isinstance(host, bytes) else host).lower()
        if name not in self._lookups:
            lookup = super().getaddrinfo(name.encode(), None, type=socket.SOCK_STREAM)
            self._lookups[name] = self.create_task(lookup)
        found = await self._lookups[name]
        return [(*kind, (address[0], int(port or 0), *address[2:])) for *kind, address in found]


def fetch(
    method: str,
    url: str,
    timeout: float,
    *,
    query: Json | None = None,
    headers: Json | None = None,
    body: Any = None,
) -> Reply:
    request = _request(method, url, query or {}, headers or {}, body)

    def exchange() -> Reply:
        # httpx times each read. Only asyncio can time the whole exchange, which a slow server could drag out.
        with asyncio.Runner(loop_factory=_OneLookupLoop) as runner:
            return runner.run(_exchange(request, timeout))

    reply: Reply = wait_for(asyncio.to_thread(exchange)) if _loop_is_running() else exchange()
    _check_status(request, reply)
    return reply


def _loop_is_running() -> bool:
    try:
        return bool(asyncio.get_running_loop())
    except RuntimeError:
        return False


def _request(method: str, url: str, query: Json, headers: Json, body: Any) -> httpx.Request:
    for name, value in headers.items():
        if not _HEADER.fullmatch(f"{name}: {value.strip()}"):
            raise Failed(f"The header {name!r} must be one line of ASCII text.")
    sent = httpx.Headers(_HEADERS)
    sent.update({name: value.strip() for name, value in headers.items()})
    content: Json = {"content": body} if isinstance(body, str) else {"json": body}
    try:
        address = httpx.URL(url.strip())
        # httpx would write an object as Python prints it.
        given = {name: as_text(v) if isinstance(v, dict) else v for name, v in query.items() if v is not None}
        address = address.copy_merge_params(given) if given else address
        return httpx.Request(method, _checked(address), headers=sent, **content)
    except (httpx.InvalidURL, ValueError) as error:
        raise Failed(f"Cannot make a request to {url!r}: {str(error).rstrip('.')}.") from None


def _checked(url: httpx.URL) -> httpx.URL:
    if url.scheme not in ("http", "https") or not url.host or not 0 <= (url.port or 0) < 2**16:
        raise Failed(f"{str(url)!r} is not a web address. Give one like https://example.com/page.")
    return url


async def _exchange(request: httpx.Request, timeout: float) -> Reply:
    # Connecting gives up first, so that a host that was never reached is known to have got nothing.
    limits = httpx.Timeout(None, connect=timeout / 2)
    try:
        async with httpx.AsyncClient(timeout=limits) as client, asyncio.timeout(timeout):
            return await _follow(client, request)
    except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
        reason = f" ({error})" if str(error) else ""
        raise Unavailable(f"Cannot reach {_host(request)}{reason}. Check the address and network.") from None
    except TimeoutError:
        raise _broken_off(request, f"did not finish answering in {timeout:g} s", Unavailable) from None
    except (httpx.RequestError, httpx.InvalidURL):
        raise _broken_off(request, "broke off its answer or garbled it", Unavailable) from None


async def _follow(client: httpx.AsyncClient, request: httpx.Request) -> Reply:
    for _ in range(MOST_REDIRECTS + 1):
        response = await client.send(request, stream=True)
        try:
            if response.next_request is None or request.method != "GET":
                return await _read(request, response)
        finally:
            await response.aclose()
        source, request = request, _redirected(client, request, response.next_request)
        await _refuse_redirect_inward(source, request)
    raise Failed(f"{_host(request)} redirects more than {MOST_REDIRECTS} times. Check the address.")


async def _refuse_redirect_inward(source: httpx.Request, target: httpx.Request) -> None:
    """Refuse a redirect from a public host to a private one, which would read the user's network."""
    if source.url.host == target.url.host or not any(await _are_private(target.url)):
        return
    if not all(await _are_private(source.url)):
        raise Failed(
            f"{_host(source)} redirects to {_host(target)}, which is a local or private address. "
            f"If you mean to read it, ask for {target.url.copy_with(userinfo=b'')} itself."
        )


async def _are_private(url: httpx.URL) -> list[bool]:
    """Whether each of the host's addresses is private. One that only a proxy can look up is public."""
    try:
        found = await asyncio.get_running_loop().getaddrinfo(url.raw_host, None, type=socket.SOCK_STREAM)
    except OSError:
        return [False]
    return [not ip_address(address[0]).is_global for *_, address in found]


def _redirected(client: httpx.AsyncClient, old: httpx.Request, new: httpx.Request) -> httpx.Request:
    """The next request. Another host gets none of our headers; httpx would drop only Authorization."""
    before, after = old.url, _checked(new.url)
    same_place = before.netloc == after.netloc and after.scheme in (before.scheme, "https")
    return new if same_place else client.build_request("GET", after, headers=_HEADERS)


async def _read(request: httpx.Request, response: httpx.Response) -> Reply:
    content = bytearray()
    async for chunk in response.aiter_raw():
        content += chunk
        if len(content) > MOST_BYTES:
            break
    if 0 < len(content) <= MOST_BYTES and _COMPRESSED.search(response.headers.get("content-encoding", "")):
        try:
            content = bytearray(gzip.GzipFile(fileobj=BytesIO(content)).read(MOST_BYTES + 1))
        except (OSError, EOFError, zlib.error):
            raise _broken_off(request, "sent compressed data that is not readable as gzip", Failed) from None
    if len(content) > MOST_BYTES:
        raise _broken_off(request, f"sent more than the limit of {MOST_BYTES // 10**6} MB", Failed)
    headers = {name: value for name, value in response.headers.items() if name != "set-cookie"}
    url = str(request.url.copy_with(userinfo=b""))
    return Reply(url, response.status_code, headers, bytes(content), response.encoding or "utf-8")


def _check_status(request: httpx.Request, reply: Reply) -> None:
    # "See Other" is how a server says that it has carried out a write.
    if reply.status < 300 or reply.status in (303, 304):
        return
    answer = f"answered {reply.status} {httpx.codes.get_reason_phrase(reply.status)}".strip()
    said = "" if "html" in reply.kind else as_text(abridge(" ".join(reply.text.split()), 300))
    detail = f"\nIt points to: {reply.headers['location']}" if "location" in reply.headers else ""
    detail += f"\nIt said: {said}" if said else ""
    if reply.status >= 500 or reply.status == 302:
        raise _broken_off(request, answer, Unavailable, detail)
    if reply.status in (408, 429):
        raise Unavailable(f"{_host(request)} {answer}. Try again later.{detail}")
    remedy = "Check the credentials" if reply.status in (401, 403) else "Check the address and the request"
    raise Failed(f"{_host(request)} {answer}. {remedy}.{detail}")


def _broken_off(request: httpx.Request, what: str, for_reads: type[Failed], detail: str = "") -> AgentError:
    """The error for an exchange that broke off: `for_reads` for a GET, and otherwise `Unsure`."""
    if request.method == "GET":
        remedy = "Try again later" if for_reads is Unavailable else "Use another address"
        return for_reads(f"{_host(request)} {what}. {remedy}.{detail}")
    return Unsure(f"{_host(request)} {what}. Check there whether the {request.method} took effect.{detail}")


def _host(request: httpx.Request) -> str:
    return request.url.netloc.decode()

"""A step's `list`: calling a command until it has given all its items, or failing if that cannot be known."""

import json
import re
from collections.abc import Callable
from datetime import datetime, timedelta
from itertools import count
from typing import Any

from command_agent.core.command import Command
from command_agent.core.errors import Failed
from command_agent.core.patterns import lazy_compile
from command_agent.core.values import Json, as_decimal, leaves, placed
from command_agent.execution.replies.lists import at_path, items_in, payload

MAX_CALLS = 1000

# No search gives fewer than this at a time, so a shorter reply is whole.
_LEAST_LIMIT = 3

_MOMENT = lazy_compile(r"(\d{4}-\d\d-\d\d(?:([T ])\d\d:\d\d(:\d\d)?)?)(?:\.\d+)?(Z|[+-]\d\d:?\d\d)?")

_MORE = lazy_compile(r"(?i)has_?more|has_?next(?:_?page)?|more|(?:is_?)?truncated")
_NEXT = lazy_compile(r"(?i)next(?:_?(?:cursor|page|page_?token|token|offset|url|link))?")
_NEXT_LINK = lazy_compile(r"""(?i);\s*rel\s*=\s*(?:"[\w ]*)?\bnext\b""")
_IN_QUERY = lazy_compile(r"[?&][\w$-]+=(\d+)(?=[&#]|$)")

# Makes the step's call with these arguments changed, and gives the reply. The number counts the calls.
Call = Callable[[Json, int], Any]


def fetch_all(
    options: Json,
    command: Command,
    arguments: Json,
    call: Call,
    is_item: Callable[[Json], bool] = lambda record: False,
) -> list[Any]:
    """Every item, by the paging that `options` names. `arguments` are those of the first call, rendered."""
    numbers = count()

    def fetch(changes: Json) -> tuple[Any, list[Any]]:
        if (number := next(numbers)) >= MAX_CALLS:
            raise Failed(f"There were still more items after {MAX_CALLS:,} calls. Narrow the search.")
        changed = arguments
        for path, value in changes.items():
            changed = placed(changed, path.split("."), value)
        names = {path.split(".")[0] for path in changes}
        reply = call({name: changed[name] for name in names}, number)
        return reply, items_in(reply, options, command, is_item)

    if "cursor" in options:
        return _by_cursor(options, fetch)
    if "page" in options or "offset" in options:
        return _by_number(options, command, arguments, fetch)
    if "split" in options:
        return _by_range(options, arguments, fetch)
    reply, items = fetch({})
    if (key := says_more(reply)) and not asks_for_as_many(arguments, reply):
        raise Failed(more_remains(key))
    if _is_full(items, options):
        raise Failed(
            f"It gave {len(items)} items, the most that it gives at once, so there may be more. "
            "Narrow the search."
        )
    return items


def says_more(reply: Any) -> str | None:
    """The key by which a page of items says that another follows. A flag overrules a cursor."""
    page = payload(reply)
    headers = reply.get("headers") if page is not reply else None
    if isinstance(headers, dict) and _NEXT_LINK.search(str(headers.get("link"))):
        # An HTML page links to the next article in the same way.
        return "link" if isinstance(page, list | dict) else None
    if (
        not isinstance(page, dict)
        or "id" in page
        or not any(isinstance(part, list) for part in page.values())
    ):
        return None
    fields = [pair for part in (page, *page.values()) if isinstance(part, dict) for pair in part.items()]
    flags = {key: value for key, value in fields if _MORE.fullmatch(key) and isinstance(value, bool)}
    cursors = {key: value for key, value in fields if _NEXT.fullmatch(key) and isinstance(value, str | int)}
    return next((key for key, value in (flags or cursors).items() if value), None)


def asks_for_as_many(arguments: Json, reply: Any) -> bool:
    """Whether the call names the size of the page that it got, as in "the latest 5"."""
    page = payload(reply)
    sizes = {
        len(part) for part in (page.values() if isinstance(page, dict) else [page]) if isinstance(part, list)
    }
    values = [*leaves(arguments)]
    values += [size for text in values if isinstance(text, str) for size in _IN_QUERY.findall(text)]
    return any(as_decimal(value) in sizes for value in values)


def more_remains(key: str) -> str:
    return (
        f"Its reply's {key!r} says that there are more items. Fetch them with `cursor` or `page` in `list`."
    )


_Fetch = Callable[[Json], tuple[Any, list[Any]]]


def _by_cursor(options: Json, fetch: _Fetch) -> list[Any]:
    reply, page = fetch({})
    items, used = list(page), []
    # An absent cursor means the end, so a misnamed one would pass the first page off as all.
    if at_path(reply, options["next"]) is ... and page and (_is_full(page, options) or _has_cursor(reply)):
        raise Failed(f"Its reply has no {options['next']!r}, though there may be more items.")
    while (cursor := at_path(reply, options["next"])) not in (..., None, "", False):
        if cursor in used:
            raise Failed("It gave the same cursor twice, so not all items can be fetched.")
        used.append(cursor)
        reply, page = fetch({options["cursor"]: cursor})
        items += page
    if (key := says_more(reply)) and _MORE.fullmatch(key):
        raise Failed(f"Its reply's {key!r} says that there are more items, but {options['next']!r} is empty.")
    return items


def _has_cursor(reply: Any) -> bool:
    return isinstance(reply, dict) and any(
        _has_cursor(part) if isinstance(part, dict) else part and re.search("(?i)next|cursor|more", key)
        for key, part in reply.items()
    )


def _by_number(options: Json, command: Command, arguments: Json, fetch: _Fetch) -> list[Any]:
    """Until a page is empty. A short one proves nothing, as a service may give fewer than was asked."""
    name, by_page = options.get("page") or options["offset"], "page" in options
    given = as_decimal(at_path(arguments, name))
    schema = command.parameters.get(name, {})
    starts_at_zero = not by_page or schema.get("default", schema.get("minimum")) == 0
    position = int(not starts_at_zero) if given is None else int(given)
    items: list[Any] = []
    previous = None
    while page := fetch({name: position})[1]:
        if page == previous:
            raise Failed(f"It gave the same items for another {name}, so not all items can be fetched.")
        items += page
        position, previous = position + (1 if by_page else len(page)), page
    return items


def _by_range(options: Json, arguments: Json, fetch: _Fetch) -> list[Any]:
    """Divide the range while replies are full. Items that two replies share are kept once.

    With no `limit`, the first reply may be full. It was, if narrower ranges give items that it lacks.
    """
    names = options["split"]
    ends = [at_path(arguments, name) for name in names]
    scale, first = _Scale(*ends), fetch({})[1]
    limit = options.get("limit") or max(len(first), _LEAST_LIMIT)
    if len(first) < limit:
        return first
    found: dict[str, Any] = {}
    seen: set[str] = set()
    crowded, pending = None, [(scale.start, scale.end)]
    while pending:
        start, end = pending.pop()
        # The range's own ends keep their spelling, which may be finer than the scale.
        bounds = [
            ends[0] if start == scale.start else scale.write(start),
            ends[1] if end == scale.end else scale.write(end),
        ]
        items = first if bounds == ends and not seen else fetch(dict(zip(names, bounds, strict=True)))[1]
        seen.update(map(_identity, items))
        if len(items) >= limit and start < end:
            pending += reversed(
                _parts(start, end, [at for at in map(scale.read, leaves(items)) if at is not None])
            )
        else:
            found |= {_identity(item): item for item in items}
            crowded = start if len(items) >= limit else crowded
    if not options.get("limit") and len(seen) <= len(first):
        return first
    if crowded is not None:
        raise Failed(
            f"It gave {limit} items for {scale.write(crowded)} alone, the most that it gives at once, "
            "so there may be more. Narrow the search."
        )
    if seen - found.keys():
        raise Failed(f"Narrowing {' and '.join(names)} lost some items, so not all items can be fetched.")
    return list(found.values())


def _parts(start: int, end: int, values: list[int]) -> list[tuple[int, int]]:
    """Two narrower ranges, divided where the items' own values say that the range is crowded.

    They share their middle, so that nothing is lost if the command leaves out one end of a range.
    """
    if end - start == 1:
        return [(start, start), (end, end)]
    near = sorted(min(max(at, start + 1), end - 1) for at in values if start <= at <= end)
    middle = near[len(near) // 2] if near else (start + end) // 2
    return [(start, middle), (middle, end)]


class _Scale:
    """The dates, times or whole numbers of a range as integers, and back in the spelling of its start."""

    def __init__(self, start: Any, end: Any) -> None:
        self._moment = _MOMENT.fullmatch(start) if isinstance(start, str) else None
        _, separator, seconds, _ = self._moment.groups() if self._moment else [None] * 4
        self._unit = timedelta(seconds=1 if seconds else 60 if separator else 86_400)
        first, last = self.read(start), self.read(end)
        if first is None or last is None:
            raise Failed(
                "`split` needs both ends of its range in `with`, as ISO dates, times or whole numbers."
            )
        self.start, self.end = first, last

    def read(self, value: Any) -> int | None:
        if not self._moment:
            number = as_decimal(value)
            return int(number) if number is not None and number == int(number) else None
        found = _MOMENT.fullmatch(value) if isinstance(value, str) else None
        try:
            return (datetime.fromisoformat(found[1]) - datetime.min) // self._unit if found else None
        except ValueError:
            return None

    def write(self, position: int) -> int | str:
        if not self._moment:
            return position
        text = (datetime.min + position * self._unit).isoformat(self._moment[2] or "T")
        return text[: len(self._moment[1])] + (self._moment[4] or "")


def _is_full(items: list[Any], options: Json) -> bool:
    return 0 < int(options.get("limit", 0)) <= len(items)


def _identity(item: Any) -> str:
    return json.dumps(item, sort_keys=True)

"""A step's `list`: the items in a command's reply, whatever form the reply takes."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from command_agent.core.command import Command
from command_agent.core.errors import Failed
from command_agent.core.patterns import lazy_compile
from command_agent.core.request import name_words
from command_agent.core.values import Json, abridge, as_text

# "No events found." The noun must name what the command looks for, which "No API key found." does not.
_NONE_FOUND = lazy_compile(
    r"""(?: (?:found|there\ (?:are|were))\ (?:no|0)\ (?:[\w-]+\ ){0,2}?(?P<first>\w+)
          | (?:no|0)\ (?:[\w-]+\ ){0,2}?(?P<second>\w+)\ (?:(?:was|were)\ )?(?:found|match\w*|exists?)
          | (?:no|0)\ (?:matching\ )?(?P<third>\w+)
          | (?:nothing|none)\ (?:was\ )?(?:found|match\w*)
        ) (?:\ (?:for|in|on|with|matching|between|that|the|your)\ [^:\n]*)? [.!]?""",
    re.IGNORECASE | re.VERBOSE,
)
_ANY_ITEMS = "results matches items records rows entries hits data"
_LONGEST_SENTENCE = 300
# An address, id, path or URL. A plain word or a sentence may as well be an error.
_BARE_VALUE = lazy_compile(r"(?=\S*(?:[\d@/]|\w\.\w))\S*[^\s:]")
_ERROR_START = lazy_compile(r"(?i)err(or)?[\W_\d]|[45]\d\d\Z")


def items_in(reply: Any, options: Json, command: Command, is_item: Callable[[Json], bool]) -> list[Any]:
    """A list as it is, one item as a list of one, and "none found" as an empty list.

    Anything else fails, because an error that was read as "no items" would make a job skip its work and
    succeed. `is_item` says whether the command is known to give lists of records like this one.
    """
    _refuse_error(reply)
    path = options.get("from")
    value = payload(reply)
    if path not in (None, ".") and not isinstance(value, str | None):
        value = at_path(reply, path)
        if value is ...:
            raise Failed(f"Its reply has no {path!r} to take the items from. {_keys(payload(reply))}".strip())
    if isinstance(value, list):
        return value
    if isinstance(value, str):
        return _items_in_text(value.strip(), options, command)
    if isinstance(value, dict) and value:
        _refuse_error(value)
        lists = list(_list_paths(value))
        if lists and path is None and not is_item(value):
            if len(value) == 1 and lists[0] in value:
                return list(value[lists[0]])
            raise Failed(
                f"Its reply may be one item, or hold the items under {' or '.join(map(repr, lists))}. "
                "Say which with `from` in `list`: that key, or . for the reply itself."
            )
    return [] if value in (None, {}) else [value]


def at_path(reply: Any, path: str) -> Any:
    """What is at a dotted path, with or without the reply's wrapper, or `...` if nothing is."""
    for value in (reply, payload(reply)):
        for key in path.split("."):
            value = value.get(key, ...) if isinstance(value, Mapping) else ...
        if value is not ...:
            return value
    return ...


def payload(reply: Any) -> Any:
    """The reply without its wrapper: `result`, an MCP tool's `text` and `data`, or an HTTP response."""
    if isinstance(reply, dict) and set(reply) == {"result"}:
        return reply["result"]
    if isinstance(reply, dict) and {"text"} <= set(reply) <= {"text", "data", "results", "attachments"}:
        return reply.get("data", reply["text"])
    if isinstance(reply, dict) and set(reply) == {"status", "headers", "body"}:
        return reply["body"]
    return reply


def _list_paths(record: Json) -> Iterator[str]:
    for key, part in record.items():
        if isinstance(part, list):
            yield key
        elif isinstance(part, dict):
            yield from (f"{key}.{path}" for path in _list_paths(part))


def _items_in_text(text: str, options: Json, command: Command) -> list[Any]:
    if text in ("", "[]", options.get("none", "").strip()) or says_none_found(text, command):
        return []
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if all(_BARE_VALUE.fullmatch(line) and not _ERROR_START.match(line) for line in lines):
        return list(lines)
    raise Failed(f"It gave no list, but said: {abridge(text, 300)!r}")


def says_none_found(text: str, command: Command) -> bool:
    found = _NONE_FOUND.fullmatch(text.strip()) if len(text) <= _LONGEST_SENTENCE else None
    if found is None:
        return False
    noun = found["first"] or found["second"] or found["third"]
    # Only the first sentence: later ones speak of arguments and errors too.
    about = re.split(r"[.\n]", command.description, maxsplit=1)[0]
    named = stems(f"{command.name} {_ANY_ITEMS}")
    return noun is None or stems(noun) <= (named | stems(about) if noun.endswith("s") else named)


def stems(text: str) -> set[str]:
    return {re.sub(r"(?:ies|es|[sey])$", "", word) for word in name_words(text)}


def _refuse_error(value: Any) -> None:
    if isinstance(value, dict) and (
        value.get("error") or value.get("errors") or any(value.get(key) is False for key in ("ok", "success"))
    ):
        raise Failed(f"It gave no list, but an error: {abridge(as_text(abridge(value)), 300)!r}")


def _keys(value: Any) -> str:
    return f"It has: {', '.join(list(value)[:20])}." if isinstance(value, dict) else ""

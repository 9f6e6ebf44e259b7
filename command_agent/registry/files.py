"""Reading one command file, and writing it again with the user's comments and layout kept."""

import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from command_agent.core.definition import Definition
from command_agent.core.documents import MAX_CHARACTERS, dump_document, parse_document, yaml
from command_agent.core.errors import Invalid
from command_agent.core.patterns import lazy_compile
from command_agent.core.system import read_utf8

SUFFIX = ".yaml"

_NAME = lazy_compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,99}")


def is_name(name: str) -> bool:
    return _NAME.fullmatch(name) is not None


def check_name(name: str) -> None:
    if not is_name(name):
        raise Invalid(
            f"{name!r} cannot name a stored command. Use up to 100 letters, digits, '-' and '_', "
            "starting with a letter or digit."
        )


def read_text(path: Path) -> str:
    """With its own line ends, so that a kept version is the same file."""
    return read_utf8(path, MAX_CHARACTERS + 1)


def parse(text: str, path: Path) -> Definition:
    """A file with no `name` takes the file's."""

    def build(document: Any) -> Definition:
        definition = Definition.from_dict(document)
        if definition.name not in ("", path.stem):
            raise Invalid(
                f"Its name is {definition.name!r} but the file's is {path.stem!r}. Make them the same.",
                ["name"],
            )
        return replace(definition, name=path.stem)

    return parse_document(text, str(path), build)


def render(definition: Definition, old_text: str = "") -> str:
    """Comments, quotes and order stay. A comment that cannot keep its place moves to the end."""
    document = json.loads(json.dumps(definition.to_dict()))
    try:
        parse_document(old_text, "", Definition.from_dict)
    except Invalid:
        return dump_document(document)
    source = old_text.replace("\r\n", "\n")
    text = dump_document(_merge(yaml("rt").load(source), document))
    if not _means(text, definition):
        # Changing an anchored value in place also changes its aliases.
        text = dump_document(document)
    text += "".join(f"{comment}\n" for comment in _comments(source) if comment not in text)
    return text.replace("\n", "\r\n") if "\r\n" in old_text else text


def _means(text: str, definition: Definition) -> bool:
    with suppress(Invalid):
        return parse_document(text, "", Definition.from_dict) == definition
    return False


def _merge(old: Any, new: Any) -> Any:
    if isinstance(old, dict) and isinstance(new, dict):
        return _merge_mapping(old, new)
    if isinstance(old, list) and isinstance(new, list):
        return _merge_list(old, new)
    return old if old == new and isinstance(old, bool) == isinstance(new, bool) else new


def _merge_mapping(old: Any, new: dict[str, Any]) -> Any:
    for key in [key for key in old if key not in new]:
        del old[key]
    for position, (key, value) in enumerate(new.items()):
        if key in old:
            old[key] = _merge(old[key], value)
        else:
            old.insert(position, key, value)
    return old


def _merge_list(old: Any, new: list[Any]) -> Any:
    """Comments are held by position, so each must follow its item."""
    places = {_identity(item): place for place, item in enumerate(old)}
    origins = [places.pop(_identity(item), None) for item in new]
    items = [item if at is None else _merge(old[at], item) for item, at in zip(new, origins, strict=True)]
    comments = dict(old.ca.items)
    old.clear()
    old.extend(items)
    old.ca.items.clear()
    old.ca.items.update({place: comments[at] for place, at in enumerate(origins) if at in comments})
    return old


def _identity(item: Any) -> str:
    return json.dumps(item["id"] if isinstance(item, dict) and "id" in item else item, default=str)


def _comments(text: str) -> list[str]:
    """What follows a `#` outside every scalar."""
    from ruamel.yaml.tokens import ScalarToken

    outside = list(text)
    for token in yaml("safe").scan(text):
        if isinstance(token, ScalarToken):
            start, end = token.start_mark.index, token.end_mark.index
            outside[start:end] = "\n" * (end - start)
    return [line[line.index("#") :].rstrip() for line in "".join(outside).split("\n") if "#" in line]

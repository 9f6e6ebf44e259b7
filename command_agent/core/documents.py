"""YAML 1.2 files as JSON values, within limits, and with the line of any fault."""

import io
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from command_agent.core.errors import Invalid, suggest
from command_agent.core.schemas import first_error
from command_agent.core.system import read_utf8
from command_agent.core.values import Json

if TYPE_CHECKING:
    from ruamel.yaml import YAML

MAX_CHARACTERS = 1_000_000
MAX_VALUES = 100_000
MAX_DEPTH = 50

Built = TypeVar("Built")


def read_document(path: Path, build: Callable[[Any], Built]) -> Built:
    return parse_document(read_utf8(path, MAX_CHARACTERS + 1), str(path), build)


def parse_document(text: str, source: str, build: Callable[[Any], Built]) -> Built:
    """Parse YAML and hand it to `build`. Any `Invalid` starts with `source` and the line."""
    from ruamel.yaml.error import YAMLError

    if len(text) > MAX_CHARACTERS:
        raise Invalid(f"{source} is over the limit of {MAX_CHARACTERS:,} characters.")
    try:
        document = yaml("safe").load(text)
    except (YAMLError, ValueError, TypeError) as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or str(error).partition("\n")[0]
        hint = _remedy(text, mark.line) if mark else ""
        raise Invalid(f"{source}{f', line {mark.line + 1}' if mark else ''}: {problem}.{hint}") from None
    try:
        check_size(document)
        return build(document)
    except Invalid as error:
        raise Invalid(f"{source}, line {line_of(text, error.location)}: {error}") from None


def dump_document(document: Any) -> str:
    """YAML for a JSON value, or for a document loaded by `yaml("rt")`, whose comments are kept."""
    stream = io.StringIO()
    parser = yaml("rt")
    # The table is shared by the class, so this parser gets its own.
    parser.representer.yaml_representers = parser.representer.yaml_representers | {str: _represent_text}
    parser.dump(document, stream)
    return stream.getvalue()


def _represent_text(representer: Any, text: str) -> Any:
    """Several lines, such as code, become a block, unless a block would not read back the same."""
    lines = text.rstrip("\n").split("\n")
    as_block = len(lines) > 1 and lines[0][:1].strip() and all(line.isprintable() for line in lines)
    style = "|" if as_block and not text.endswith("\n\n") else None
    return representer.represent_scalar("tag:yaml.org,2002:str", text, style=style)


def difference(before: str, after: str) -> str:
    from difflib import unified_diff

    return "\n".join(
        unified_diff(before.splitlines(), after.splitlines(), "before", "after", lineterm="", n=2)
    )


def yaml(kind: str) -> "YAML":
    """A "safe" parser gives plain values; an "rt" one keeps comments and layout."""
    from ruamel.yaml import YAML

    parser = YAML(typ=kind, pure=True)
    parser.max_depth = MAX_DEPTH
    parser.width = 4096
    parser.preserve_quotes = True
    parser.indent(mapping=2, sequence=4, offset=2)
    parser.representer.ignore_aliases = lambda data: True
    # Dates stay text, as in JSON. The table is shared by the class, so this parser gets its own.
    constructor = parser.constructor
    constructor.yaml_constructors = constructor.yaml_constructors | {
        "tag:yaml.org,2002:timestamp": lambda _, node: node.value
    }
    return parser


def line_of(text: str, location: Sequence[str | int]) -> int:
    """The line of the deepest part of `location` that the document has."""
    node, line = yaml("safe").compose(text), 0
    for part in location:
        if node.id == "mapping" and (pair := next((p for p in node.value if p[0].value == part), None)):
            line, node = pair[0].start_mark.line, pair[1]
        elif node.id == "sequence" and isinstance(part, int) and part < len(node.value):
            node = node.value[part]
            line = node.start_mark.line
    return line + 1


def check_size(document: Any) -> None:
    """Counts values as they unfold, so that a tree of YAML aliases is refused before it is walked."""
    pending: list[tuple[Any, tuple[str | int, ...]]] = [(document, ())]
    count = 0
    while pending:
        value, location = pending.pop()
        if isinstance(value, dict | list):
            count += len(value)
            if count > MAX_VALUES or len(location) > MAX_DEPTH:
                raise Invalid(f"It holds over {MAX_VALUES:,} values, or nests over {MAX_DEPTH} deep.")
            if isinstance(value, dict) and not all(isinstance(key, str) for key in value):
                raise Invalid('Keys must be text. Put quotes around numbers and "{{ }}".', location)
            parts = value.items() if isinstance(value, dict) else enumerate(value)
            pending.extend((part, (*location, key)) for key, part in parts)
        elif not isinstance(value, str | int | float | None):
            raise Invalid(f"Only JSON values are allowed, not {type(value).__name__}.", location)


def check_format(document: Any, newest: int) -> None:
    if not isinstance(document, dict):
        raise Invalid("It must hold keys and values, starting with `format: 1`.")
    version = document.get("format")
    if isinstance(version, str):
        raise Invalid("Write the format as a bare number: `format: 1`.", ["format"])
    if isinstance(version, int) and version > newest:
        raise Invalid(
            f"It has format {version}, and this version reads up to {newest}. Upgrade command-agent.",
            ["format"],
        )


def check_document(document: Any, schema: Json) -> None:
    if (error := first_error(document, schema)) is None:
        return
    location = list(error.absolute_path)
    if error.validator == "additionalProperties" and isinstance(error.schema, dict):
        known, instance = error.schema["properties"], error.instance
        assert isinstance(instance, dict)
        key = next(key for key in instance if key not in known and repr(key) in error.message)
        raise Invalid(f"Unknown key {key!r}.{suggest(key.lower(), known)}", [*location, key])
    where = f"{'.'.join(map(str, location))}: " if location else ""
    raise Invalid(f"{where}{error.message[:300]}.", location)


def _remedy(text: str, number: int) -> str:
    line = "".join(text.splitlines()[number : number + 1])
    if line.lstrip(" ").startswith("\t"):
        return " Indent with spaces, not tabs."
    needs_quotes = any(opening in line for opening in (": {{", "- [", ": ["))
    return ' Put quotes around a value that starts with "{{" or "[".' if needs_quotes else ""

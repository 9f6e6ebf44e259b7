"""Anything that a step can run."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from command_agent.core.definition import Definition
from command_agent.core.values import Json

Effect = Literal["read", "write"]


@dataclass(kw_only=True, eq=False)
class Command:
    """A named, described call with JSON in and out.

    Attributes:
        call: Takes the validated arguments. A result that is not a dict becomes `{"result": ...}`.
        effect: A write asks first.
        phrasings: Requests that mean this command, with `[words](argument)` marking a value.
        pure: The output depends only on the arguments and the files they name, so a large one is
            recomputed on resume instead of being copied into the journal.
        interactive: It talks to the user, so a step is kept even where nothing uses its output.
        remembers: It calls `context.unhandled`, so each run of its job must finish before the next.
            Its argument `key`, if it has one, names the fields that tell its items apart.
        merges: A row that it gives may stand for several, so the new items that it drops count as handled.
        always_asks: Neither `--yes` nor an "always" rule approves it; only `--allow` does.
        only_reads: Whether this call of a writing command changes nothing, as with an HTTP GET.
        preview: What this call would write, as text or a unified diff.
        paths: The files this call touches beyond its `format: path` arguments.
        cautions: Reasons why this call needs a person even with `--yes`, each a clause that can follow
            "because". It runs before the approval on every route, and may raise `Failed` to refuse the call.
        replaces: The files whose whole content this call replaces. The executor asks before one is lost
            that the run has not read, unless the user named it for that or the argument `overwrite` is true.
        keeps: The files among its paths that lose nothing, as when it appends to or copies from them.
        schema_for: A narrower input schema, given the arguments known so far, for a model to fill.
        veto: Why these values, captured from a request, cannot be meant. It may get only some arguments.
        definition: The steps of a stored command, which has them in place of `call`.
    """

    name: str
    description: str = ""
    call: Callable[[Json], Any] | None = None
    input_schema: Json = field(default_factory=lambda: {"type": "object"})
    output_schema: Json = field(default_factory=lambda: {"type": "object"})
    effect: Effect = "write"
    phrasings: Sequence[str] = ()
    pure: bool = False
    interactive: bool = False
    remembers: bool = False
    merges: bool = False
    always_asks: bool = False
    only_reads: Callable[[Json], bool] | None = None
    preview: Callable[[Json], str] | None = None
    paths: Callable[[Json], Sequence[str]] | None = None
    cautions: Callable[[Json], Iterable[str]] | None = None
    replaces: Callable[[Json], Sequence[str]] | None = None
    keeps: Callable[[Json], Sequence[str]] | None = None
    schema_for: Callable[[Json], Json] | None = None
    veto: Callable[[Json], str | None] | None = None
    definition: Definition | None = None

    def __post_init__(self) -> None:
        if self.effect not in ("read", "write"):
            raise ValueError(f"{self.name}: effect is 'read' or 'write', not {self.effect!r}")
        if self.call is None and self.definition is None:
            raise ValueError(f"{self.name}: a command needs `call`")

    @classmethod
    def stored(cls, definition: Definition) -> "Command":
        """Its `effect` decides nothing: approval belongs to the calls inside it."""
        return cls(
            name=definition.name,
            description=definition.description,
            input_schema=definition.input_schema,
            output_schema={"type": "object", "properties": {name: {} for name in definition.outputs}},
            phrasings=definition.phrasings,
            definition=definition,
        )

    @property
    def learned(self) -> bool:
        return self.definition is not None

    @property
    def parameters(self) -> dict[str, Json]:
        """Each argument's schema, by name."""
        properties = self.input_schema.get("properties", {})
        return {name: schema if isinstance(schema, dict) else {} for name, schema in properties.items()}

    def writes(self, arguments: Json) -> bool:
        return self.effect == "write" and not (self.only_reads and self.only_reads(arguments))

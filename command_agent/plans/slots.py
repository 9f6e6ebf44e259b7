"""The kind of each input of a stored command, from its schema, its uses and its examples."""

from datetime import datetime
from functools import lru_cache

from command_agent.core.definition import Definition, walk
from command_agent.core.expressions import sole_expression
from command_agent.core.kinds import Commands, Slot, Use
from command_agent.core.schemas import types_of
from command_agent.core.secrets import is_secret
from command_agent.core.values import Json, as_text
from command_agent.language.kinds import inferred_kind, stated_kind
from command_agent.language.marks import NO_EXAMPLE, unmark
from command_agent.language.text import TEXT
from command_agent.language.tokens import split_list
from command_agent.plans.walking import arguments_of, flatten


def slots_of(definition: Definition, registry: Commands, now: datetime) -> dict[str, Slot]:
    uses: dict[str, list[Use]] = {name: [] for name in definition.inputs}
    for step in walk(definition.steps):
        for path, value, schema in arguments_of(step, registry):
            if (expression := sole_expression(value)) and expression.source in uses:
                uses[expression.source].append(Use(step, str(path[0]), schema))
    examples = _examples(definition.phrasings, frozenset(definition.inputs))
    return {
        name: _slot(name, flatten(entry), uses[name], examples[name], registry, now)
        for name, entry in definition.inputs.items()
    }


def taught_values(definition: Definition) -> dict[str, str]:
    """The words for each input when the command was taught: its first example, else its default."""
    examples = _examples(definition.phrasings, frozenset(definition.inputs))
    values = {
        name: next((e for e in examples[name] if e != entry.get("description")), entry.get("default"))
        for name, entry in definition.inputs.items()
        if not is_secret(name, entry)
    }
    return {name: as_text(value) for name, value in values.items() if value is not None}


@lru_cache(maxsize=256)
def _examples(phrasings: tuple[str, ...], inputs: frozenset[str]) -> dict[str, list[str]]:
    examples: dict[str, list[str]] = {name: [] for name in inputs}
    for phrasing in phrasings:
        text, marks = unmark(phrasing, inputs)
        for mark in marks:
            if (example := text[mark.start : mark.end]) != NO_EXAMPLE:
                examples[mark.name].append(example)
    return examples


def _slot(
    name: str, entry: Json, uses: list[Use], examples: list[str], registry: Commands, now: datetime
) -> Slot:
    # In `[the page's title](title)` the words describe a value, and are no example of one.
    examples = [example for example in examples if example != entry.get("description")]
    # The first use decides whether a file must exist: a later step may read what this one writes.
    fed = uses[0].schema if uses else {}
    schema = {k: v for k, v in fed.items() if k in ("format", "x-exists", "x-words", "enum", "items")} | entry
    types = types_of(entry) or types_of(fed)
    if many := "array" in types and "string" not in types:
        schema = flatten(fed.get("items")) | flatten(schema.get("items"))
        types, examples = types_of(schema), [item for example in examples for item in split_list(example)]
    secret, kinds = is_secret(name, entry), registry.kinds()
    stated = TEXT if secret else stated_kind(schema | {"type": list(types)}, kinds)
    seen = inferred_kind(examples, kinds, now) if stated is None or stated.yields_to else None
    inferred = seen if seen and (stated is None or seen.name in stated.yields_to) else None
    return Slot(
        name=name,
        kind=inferred or stated or TEXT,
        schema=schema,
        examples=(*examples,),
        uses=(*uses,),
        many=many,
        secret=secret,
        inferred=inferred is not None,
    )

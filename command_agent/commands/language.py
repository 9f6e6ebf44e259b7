"""Commands in which a language model reads or writes a text. None of them changes anything."""

from typing import Annotated, Any, TypedDict

from command_agent.core.context import Context
from command_agent.core.errors import Invalid
from command_agent.core.functions import command
from command_agent.core.kinds import Keywords
from command_agent.core.pack import Pack
from command_agent.core.values import Json

_FIELD_FORMATS = "Give dates as YYYY-MM-DD, amounts as numbers, ids as text, and null for what it lacks."


class Text(TypedDict):
    text: str


class Extracted(TypedDict):
    result: Any


class Label(TypedDict):
    result: str


@command(name="language.summarize", effect="read")
def summarize(context: Context, text: Any, instructions: str = "") -> Text:
    """Summarize a text or a table with a language model.

    Args:
        text: What to summarize.
        instructions: The length, focus or style, such as "three bullet points".
    """
    instruction = f"Summarize `text` briefly and faithfully, in its own language. {instructions}"
    return {"text": context.model.generate(instruction.strip(), {"text": text})}


@command(name="language.extract", effect="read")
def extract(
    context: Context,
    text: Any,
    fields: list[str] | None = None,
    schema: Json | None = None,
    instructions: Annotated[str, Keywords({"x-hint": True})] = "",
) -> Extracted:
    """Extract structured data from a text with a language model.

    Args:
        text: What to read.
        fields: Names of the values to find, best given as an input. The result is one row of them.
        schema: For any other result, its JSON Schema; an array of objects gives rows.
        instructions: What to look for, if the schema leaves it open.
    """
    if fields and schema is None:
        value = {"type": ["string", "number", "null"]}
        names = list(dict.fromkeys(fields))
        schema = {"type": "object", "properties": dict.fromkeys(names, value), "required": names}
        instructions = f"{_FIELD_FORMATS} {instructions}"
    elif fields or schema is None:
        raise Invalid("Give either `fields` or `schema`.")
    _check_schema(schema)
    instruction = f"Extract from `text` what the schema describes, keeping to what it says. {instructions}"
    return {"result": context.model.generate(instruction.strip(), {"text": text}, schema)}


@command(name="language.classify", effect="read")
def classify(
    context: Context,
    text: Any,
    labels: Annotated[list[str], Keywords({"minItems": 2})],
    instructions: str = "",
) -> Label:
    """Choose the one label that best fits a text, with a language model.

    Args:
        text: What to classify.
        labels: The labels to choose from.
        instructions: What the labels mean.
    """
    choice = {"type": "string", "enum": list(dict.fromkeys(labels))}
    schema = {"type": "object", "properties": {"label": choice}, "required": ["label"]}
    instruction = f"Choose the label that best fits `text`. {instructions}"
    return {"result": context.model.generate(instruction.strip(), {"text": text}, schema)["label"]}


@command(name="language.write", effect="read")
def write(context: Context, instructions: str, text: Any = None) -> Text:
    """Draft, translate or rewrite a text, or answer a question about one, with a language model.

    Args:
        instructions: What to write.
        text: The material to work from.
    """
    return {"text": context.model.generate(instructions, {} if text is None else {"text": text})}


def _check_schema(schema: Json) -> None:
    from jsonschema import Draft202012Validator, SchemaError

    example = '{"type": "object", "properties": {"total": {"type": "number"}}}'
    try:
        Draft202012Validator.check_schema(schema)
    except SchemaError as error:
        raise Invalid(f"schema: {error.message}. Write a JSON Schema, such as {example}.") from None
    if not {"type", "properties", "enum", "anyOf", "oneOf", "$ref"} & set(schema):
        raise Invalid(f"schema: it names no type. Write a JSON Schema, such as {example}.")


pack = Pack(
    name="language",
    description="Summarize, extract, classify and write with a language model",
    commands=[summarize, extract, classify, write],
    settings={
        "COMMAND_AGENT_MODEL": "The language model, as provider:name.",
        "COMMAND_AGENT_FILL_MODEL": "A cheaper model for these commands and for `fill`.",
    },
)

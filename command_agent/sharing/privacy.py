"""What an export would give away: secrets, and the values that earlier requests left in a command."""

import re
from dataclasses import replace

from command_agent.core.definition import Definition
from command_agent.core.errors import Invalid
from command_agent.core.secrets import PLACEHOLDER, Secrets, is_secret
from command_agent.core.task import MARK
from command_agent.core.values import Json, as_text, leaves

BLANK = "…"


def without_secrets(definition: Definition, secrets: Secrets) -> Definition:
    """A secret input loses its values. A known secret anywhere else is for the owner to remove."""
    inputs = {
        name: _without(entry, "default", "value", "examples") if is_secret(name, entry) else entry
        for name, entry in definition.inputs.items()
    }
    hidden = {name: BLANK for name, entry in inputs.items() if is_secret(name, entry)}
    cleaned = replace(definition, inputs=inputs, phrasings=_blank_marks(definition, hidden))
    if secrets.found_in(document := cleaned.to_dict()):
        name = PLACEHOLDER.findall(as_text(secrets.mask(document)))[0]
        raise Invalid(
            f"{definition.name} holds the value of the secret {name}, so it was not exported. "
            f"Put {{{{ secrets.NAME }}}} in its place: command-agent edit {definition.name}"
        )
    return cleaned


def example_values(definition: Definition) -> list[str]:
    """The marked words of its phrasings, but for those that only describe their input."""
    marks = (mark for phrasing in definition.phrasings for mark in MARK.findall(phrasing))
    return list(dict.fromkeys(words for words, name in marks if _is_example(definition, words, name)))


def blanked(definition: Definition) -> Definition:
    """A mark gets its input's description, which recall takes for no example.

    Defaults stay, because they decide what a run does.
    """
    inputs = {
        name: {"description": name.replace("_", " ")} | _without(entry, "value", "examples")
        for name, entry in definition.inputs.items()
    }
    blanks = {name: re.sub(r"[\[\]]", "", str(entry["description"])) for name, entry in inputs.items()}
    return replace(definition, inputs=inputs, phrasings=_blank_marks(definition, blanks), rejected=())


def still_held(values: list[str], definitions: list[Definition]) -> list[str]:
    """Those of the values that stand somewhere else, such as in a default or a description."""
    text = "\n".join(str(leaf) for d in definitions for leaf in leaves(_without(d.to_dict(), "format")))
    return [value for value in values if re.search(rf"(?<!\w){re.escape(value)}(?!\w)", text)]


def _blank_marks(definition: Definition, blanks: dict[str, str]) -> tuple[str, ...]:
    def blank(mark: re.Match[str]) -> str:
        words, name = mark.groups()
        return (
            f"[{blanks[name]}]({name})"
            if name in blanks and _is_example(definition, words, name)
            else mark[0]
        )

    return tuple(dict.fromkeys(MARK.sub(blank, phrasing) for phrasing in definition.phrasings))


def _is_example(definition: Definition, words: str, name: str) -> bool:
    return name in definition.inputs and words not in ("", BLANK, definition.inputs[name].get("description"))


def _without(entry: Json, *keys: str) -> Json:
    return {key: value for key, value in entry.items() if key not in keys}

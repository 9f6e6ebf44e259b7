"""What may be sent to a Temporal server, whose history anyone with access can read."""

import json

from command_agent.batch.job import definitions_of
from command_agent.batch.table import Row
from command_agent.core.command import Command
from command_agent.core.definition import walk
from command_agent.core.errors import Invalid
from command_agent.core.expressions import expressions_in
from command_agent.core.secrets import SECRET_PREFIX, Secrets
from command_agent.core.values import map_leaves
from command_agent.execution.binding import note_secrets

# With a carried run, a job stays under the 2 MB that Temporal takes in one payload.
MAX_CHARACTERS = 500_000

_REMEDY = f"Write {{{{ secrets.NAME }}}} in the command, and set {SECRET_PREFIX}NAME on each worker."


def check_can_travel(commands: dict[str, Command], rows: list[Row], known: Secrets) -> None:
    """Raises `Invalid` if a secret would travel, or more than fits."""
    for name, definition in definitions_of(commands).items():
        written, document = Secrets(), definition.to_dict()
        defaults = {key: entry.get("default") for key, entry in definition.inputs.items()}
        note_secrets(defaults, definition.inputs, written)
        for step in (step for step in walk(definition.steps) if step.run):
            constants = map_leaves(lambda leaf: None if expressions_in(leaf) else leaf, step.arguments)
            note_secrets(constants, commands[step.run].parameters, written)
        if written.values or known.found_in(document):
            raise Invalid(f"{name} holds a secret, which Temporal's history would keep. {_REMEDY}")
    shared = len(json.dumps([definition.to_dict() for definition in definitions_of(commands).values()]))
    for row in rows:
        shown = Secrets().add_typed("", row.inputs).mask(row.shown)
        if secret := [name for name, value in row.inputs.items() if shown[name] != value]:
            raise Invalid(f"The input {secret[0]} is secret, and Temporal's history would keep it. {_REMEDY}")
        if shared + len(json.dumps(row.inputs)) > MAX_CHARACTERS:
            raise Invalid(
                f"Row {row.number} and its command are over the limit of {MAX_CHARACTERS:,} characters "
                "for Temporal. Put long texts in files that the workers can read."
            )

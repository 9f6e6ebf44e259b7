"""An Agent Skill: a folder whose SKILL.md tells another agent how to run a command."""

import re

from command_agent.core.definition import Definition
from command_agent.core.documents import dump_document

LONGEST_NAME, LONGEST_DESCRIPTION = 64, 1_024

_INSTRUCTIONS = """\
# {name}

Run this, with a quoted value for each input:

```sh
command-agent run {call} --json
```

```text
{usage}
```

If there is no command named `{name}`, ask the user to run `command-agent import` on the file `{name}.yaml` in this
skill's folder. It shows them what the command can do.

The result is one JSON document. Act on its `status`:

| Status | What to do |
|---|---|
| `done` | Use `outputs`. |
| `waiting` | A step needs the user's approval. Show them `error`, which says how to go on. Add `--yes` or `--allow` only if they tell you to. |
| `unsure` | A write may have happened. Do not run it again; show the user `error`. |
| Any other | `error` gives the cause and the remedy. |
"""  # noqa: E501


def skill_name(name: str) -> str:
    """The name as skills allow it: only lower-case letters, digits and single hyphens."""
    return re.sub(r"[^a-z0-9]+", "-", name.lower())[:LONGEST_NAME].strip("-")


def skill_text(definition: Definition, usage: str) -> str:
    description = " ".join(definition.description.split()) or f"Run the stored command {definition.name}"
    header = {
        "name": skill_name(definition.name),
        "description": description[:LONGEST_DESCRIPTION],
        "compatibility": "Needs the command-agent program on PATH.",
    }
    call = " ".join([definition.name, *(f"{name}='…'" for name in definition.input_schema["required"])])
    body = _INSTRUCTIONS.format(name=definition.name, call=call, usage=usage.replace("```", "'''"))
    return f"---\n{dump_document(header)}---\n\n{body}"

"""Values that would change what a step means, and which no flag or answer lets through."""

import os

from command_agent.core.command import Command
from command_agent.core.definition import Step
from command_agent.core.errors import Failed
from command_agent.core.patterns import lazy_compile
from command_agent.core.values import as_text
from command_agent.execution.binding import Bound
from command_agent.execution.files.paths import paths_of
from command_agent.execution.scope import Scope

_OPTION = lazy_compile(r"-(?![\d.]*$)")


def refuse_empty_path(command: Command, step: Step, bound: Bound) -> None:
    if "" in paths_of(command, bound.arguments) and "" not in step.arguments.values():
        raise Failed("A path is empty. For the working folder, give '.'.")


def refuse_options(command: Command, step: Step, scope: Scope, bound: Bound) -> None:
    """In a command line, neither data nor a file's name may turn into an option."""
    for name, schema in command.parameters.items():
        template = step.arguments.get(name)
        if not schema.get("x-command-line") or name in bound.edits or template is None:
            continue
        words, written = bound.arguments[name], as_text(template)
        one_by_one = isinstance(template, list) and len(template) == len(words)
        for index, word in enumerate(words):
            if word == "--" and (not one_by_one or template[index] == "--"):
                break
            own = as_text(template[index]) if one_by_one else written
            is_spelled = own.startswith("-") or f"'{word}'" in own or f'"{word}"' in own
            if not _OPTION.match(word) or is_spelled:
                continue
            is_data = scope.origin(template[index] if one_by_one else template) == "an earlier step"
            if is_data or os.path.lexists(scope.run.path(word)):
                raise Failed(
                    f"{words[0]} would take the value {word!r} for an option. "
                    'In the step, put "--" before it, or "./" in front of a file\'s name.'
                )
